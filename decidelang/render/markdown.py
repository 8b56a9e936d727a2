"""Results as Markdown."""

import re

from decidelang.core.result import Remark, Result, View
from decidelang.render.cells import columns_of, visible

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")


def markdown(item: Result | Remark, digits: int) -> str:
    if isinstance(item, Remark):
        return f"{escaped(item.text)}\n\n"
    parts = [_table(view, digits, item.axes) for view in item.shown if view.table.columns]
    parts += ["\n".join(f"    {line}" for line in visible(block).splitlines()) for block in item.blocks]
    parts += [f"**{escaped(sentence)}**" for sentence in item.verdict]
    parts += ["\n".join(f"- {escaped(note.text)}" for note in item.notes)] if item.notes else []
    return "".join(f"{part}\n\n" for part in parts)


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).replace("\n", " "))


def _table(view: View, digits: int, axes: tuple[str, ...]) -> str:
    columns = columns_of(view.table, digits, axes)
    cells = [
        [f"{cell} ({interval})" if interval else cell for cell, interval in zip(column.cells, column.intervals)]
        if column.intervals
        else column.cells
        for column in columns
    ]
    rows = [[escaped(column.name) for column in columns], ["---:" if column.numeric else ":---" for column in columns]]
    rows += [[*map(escaped, row)] for row in zip(*cells)]
    title = f"*{escaped(view.title)}*\n\n" if view.title else ""
    return title + "\n".join(f"| {' | '.join(row)} |" for row in rows)
