"""Results as HTML fragments, for reports and notebooks. Users' text is always escaped."""

import re
from html import escape

import numpy as np

from decidelang.core.result import Result, View
from decidelang.render.cells import Column, columns_of, visible

MOST_ROWS = 200
MOST_COLUMNS = 60
_ROWS_AT_EACH_END = 25


def result_html(result: Result, digits: int) -> str:
    """The views, blocks, verdict and notes. It needs no style sheet, though its classes allow one."""
    parts = [table_html(view, digits, result.axes) for view in result.shown if view.table.columns]
    parts += [f"<pre>{escaped(block)}</pre>" for block in result.blocks]
    parts += [f'<p class="verdict"><strong>{prose(sentence)}</strong></p>' for sentence in result.verdict]
    if result.notes:
        parts.append(f'<ul class="notes">{"".join(f"<li>{prose(note.text)}</li>" for note in result.notes)}</ul>')
    # The last two classes keep a notebook's MathJax from reading `$` in a name as mathematics.
    return "\n".join(['<div class="decidelang tex2jax_ignore mathjax_ignore">', *parts, "</div>"])


def escaped(text: str) -> str:
    return escape(visible(text))


def prose(text: str) -> str:
    """A sentence, with what it has in backticks set as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", escaped(text))


def table_html(view: View, digits: int, axes: tuple[str, ...] = ()) -> str:
    table, cut = view.table, len(view.table) > MOST_ROWS
    if cut:
        table = table.take(np.r_[:_ROWS_AT_EACH_END, -_ROWS_AT_EACH_END:0])
    every = columns_of(table, digits, axes)
    columns = every[:MOST_COLUMNS]
    head = "".join(f'<th scope="col"{_aligned(column)}>{escape(column.name)}</th>' for column in columns)
    rows = [f"<tr>{''.join(_cell(column, row) for column in columns)}</tr>" for row in range(len(table))]
    hidden = []
    if cut:
        rows.insert(_ROWS_AT_EACH_END, f'<tr><td colspan="{len(columns)}" style="text-align:center">...</td></tr>')
        hidden.append(f"{len(view.table) - len(table):,} of {len(view.table):,} rows")
    if len(every) > len(columns):
        hidden.append(f"{len(every) - len(columns):,} of {len(every):,} columns")
    caption = f"<caption>{escaped(view.title)}</caption>" if view.title else ""
    lines = [
        f'<div class="table"><table>{caption}<thead><tr>{head}</tr></thead><tbody>',
        *rows,
        "</tbody></table></div>",
    ]
    if hidden:
        lines.append(f'<p class="hidden-rows">{" and ".join(hidden)} are not shown; <code>write</code> saves them.</p>')
    return "\n".join(lines)


def _aligned(column: Column) -> str:
    return ' class="number" style="text-align:right"' if column.numeric else ' style="text-align:left"'


def _cell(column: Column, row: int) -> str:
    interval = f"<br><small>{column.intervals[row]}</small>" if column.intervals and column.intervals[row] else ""
    return f"<td{_aligned(column)}>{escape(column.cells[row])}{interval}</td>"
