"""Results and errors for a terminal. Users' text is never read as markup."""

import os
import re
import shutil
from textwrap import TextWrapper
from typing import IO, Literal

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from decidelang.core.errors import DecideError
from decidelang.core.result import Remark, Result, View
from decidelang.core.table import Table
from decidelang.core.vector import cell_text
from decidelang.render.cells import Column, columns_of, visible
from decidelang.render.located import excerpt

WIDTH = 80
MOST_ROWS = 80
_ROWS_AT_EACH_END = 15
_MOST_VALUES = 200
_GAP = 2
_CODE = re.compile("`[^`]+`")
_WIDEST_LABEL = 24
_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


class TextOutput:
    def __init__(self, stream: IO[str]) -> None:
        width = min(100, max(40, shutil.get_terminal_size().columns)) if stream.isatty() else WIDTH
        styles: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
        self.console = _Console(
            file=stream,
            width=width,
            color_system=styles,
            markup=False,
            emoji=False,
            highlight=False,
            force_jupyter=False,
        )

    def show(self, item: Result | Remark, digits: int) -> None:
        if isinstance(item, Remark):
            self._paragraph(item.text, "dim")
        elif item.command == "print" and list(item.table.columns) == ["value"]:
            self._vector(item.table, digits)
        else:
            self._result(item, digits)

    def error(self, error: DecideError) -> None:
        place = f"{error.place}: " if error.span else ""
        headline = Text.assemble((visible(place), "bold"), ("error: ", "bold red"), visible(error.message))
        self.console.print(headline, soft_wrap=not self.console.is_terminal)
        if error.span:
            source, carets = excerpt(error.span)
            self._line(Text(f"    {source}\n    ").append(carets, "bold red"))
        if error.remedy:
            self._paragraph(error.remedy)

    def _line(self, text: Text) -> None:
        self.console.print(text, soft_wrap=True)

    def _paragraph(self, text: str, style: str = "", bullet: str = "") -> None:
        """Wrapped to the width, but never inside a short piece of code."""
        joined = _CODE.sub(lambda code: code[0].replace(" ", "\0") if len(code[0]) < 60 else code[0], visible(text))
        wrapper = TextWrapper(
            self.console.width, bullet, " " * len(bullet), break_long_words=False, break_on_hyphens=False
        )
        self._line(Text("\n".join(map(wrapper.fill, joined.split("\n"))).replace("\0", " "), style))

    def _vector(self, table: Table, digits: int) -> None:
        vector = table.columns["value"]
        cells = vector.take(slice(_MOST_VALUES)).cells()
        words = [_significant(cell, max(digits, 7)) if isinstance(cell, float) else cell_text(cell) for cell in cells]
        more = [f"... ({len(vector):,} values)"] if len(vector) > _MOST_VALUES else []
        self._paragraph((" " if vector.kind != "text" else ", ").join(words + more) if words else "(no values)")

    def _result(self, result: Result, digits: int) -> None:
        for view in result.shown:
            if view.table.columns:
                self._view(view, digits, result.axes)
        for block in result.blocks:
            self._line(Text(visible(block) + "\n"))
        for sentence in result.verdict:
            self._paragraph(sentence, "bold")
        for note in result.printed_notes:
            self._paragraph(note.text, "dim", "- ")
        if result.verdict or result.printed_notes:
            self.console.print()

    def _view(self, view: View, digits: int, axes: tuple[str, ...]) -> None:
        table, hidden = view.table, 0
        if len(table) > MOST_ROWS:
            hidden = len(table) - 2 * _ROWS_AT_EACH_END
            table = table.take(np.r_[:_ROWS_AT_EACH_END, -_ROWS_AT_EACH_END:0])
        if view.title:
            self._paragraph(view.title, "italic")
        for columns in _side_by_side(columns_of(table, digits, axes), axes, self.console.width):
            self._table(columns, hidden)
        if hidden:
            self._paragraph(
                f'{hidden:,} of {len(view.table):,} rows are not shown; `write "table.csv"` saves them all.\n', "dim"
            )

    def _table(self, columns: list[Column], hidden: int) -> None:
        table = RichTable(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), border_style="dim")
        for column in columns:
            table.add_column(
                Text(column.name),
                justify="right" if column.numeric else "left",
                no_wrap=column.numeric,
                overflow="fold",
            )
        for row in range(len(columns[0].cells)):
            if hidden and row == _ROWS_AT_EACH_END:
                table.add_row("...")
            table.add_row(*(_cell(column, row) for column in columns))
        lines = [
            Text.assemble(*((s.text, s.style or "") for s in line))
            for line in self.console.render_lines(table, pad=False)
        ]
        for line in lines:
            line.rstrip()
        self._line(Text("\n").join([*lines, Text()]))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def _significant(value: float, digits: int) -> str:
    """Never 1 for a figure that is not, and whole numbers in full."""
    text = f"{value:.{digits}g}"
    return cell_text(value) if value.is_integer() or abs(float(text)) == 1 or not np.isfinite(value) else text


def _cell(column: Column, row: int) -> Text:
    text = Text(column.cells[row])
    return text.append(f"\n{column.intervals[row]}", "dim") if column.intervals and column.intervals[row] else text


def _width(column: Column) -> int:
    longest = max(map(cell_len, [column.name, *column.cells, *(column.intervals or ())]))
    return (longest if column.numeric else min(longest, _WIDEST_LABEL)) + _GAP


def _side_by_side(columns: list[Column], axes: tuple[str, ...], width: int) -> list[list[Column]]:
    """The columns in groups that each fit the width, with the leading labels repeated in every group."""
    labels = next((n for n, column in enumerate(columns) if column.numeric and column.name not in axes), len(columns))
    lead = columns[: min(labels, len(axes) + 2)]
    lead = lead if sum(map(_width, lead)) < width * 2 // 3 else []
    groups = [list(lead)]
    for column in columns[len(lead) :]:
        if len(groups[-1]) > len(lead) and sum(map(_width, [*groups[-1], column])) - _GAP > width:
            groups.append(list(lead))
        groups[-1].append(column)
    return groups
