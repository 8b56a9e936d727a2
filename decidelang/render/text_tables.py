"""A table as lines of text that fit a width."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from decidelang.render.cells import Column, width_of
from decidelang.render.document import Tabulation

_GAP = 2
_WIDEST_LABEL = 24


class Line(NamedTuple):
    text: str
    style: str = ""


def table_lines(table: Tabulation, width: int) -> list[Line]:
    """Intervals stand beside their estimates where all then fits, and else under them. Wide tables are split."""
    beside = [_with_intervals_beside(column) for column in table.columns]
    fits = _span([_widest(column) for column in beside]) <= width
    groups = [beside] if fits else _side_by_side(table.columns, width)
    return [line for columns in groups for line in (*_lines(columns, table.gap, width), Line(""))]


def _with_intervals_beside(column: Column) -> Column:
    """The estimates stay in line with one another, under the column's name."""
    if not any(column.intervals or ()):
        return column._replace(intervals=None)
    room = max(map(len, column.cells))
    joined = column._replace(cells=[cell.rjust(room) for cell in column.cells]).on_one_line()
    widest = max(map(width_of, [joined.name, *joined.cells]))
    cells = [cell.ljust(widest) for cell in joined.cells]
    return joined._replace(name=joined.name.rjust(room).ljust(widest), cells=cells)


def _widest(column: Column) -> int:
    return max(map(width_of, [column.name, *column.cells, *(column.intervals or ())]))


def _narrowest(column: Column) -> int:
    return _widest(column) if column.numeric else min(_widest(column), _WIDEST_LABEL)


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _side_by_side(columns: Sequence[Column], width: int) -> list[list[Column]]:
    """The columns in groups that each fit the width, with the labels repeated in every group."""
    lead = [column for column in columns if column.label]
    lead = lead if _span([*map(_narrowest, lead)]) + _GAP < width * 2 // 3 else []
    groups, used = [list(lead)], [*map(_narrowest, lead)]
    for column in columns[len(lead) :]:
        used.append(_narrowest(column))
        if len(groups[-1]) > len(lead) and _span(used) > width:
            groups.append(list(lead))
            del used[len(lead) : -1]
        groups[-1].append(column)
    return groups


def _widths(columns: Sequence[Column], width: int) -> list[int]:
    """The widest columns of words give way until the table fits."""
    widths = [_widest(column) for column in columns]
    words = [n for n, column in enumerate(columns) if not column.numeric]
    for n in words:
        widths[n] = min(widths[n], width)
    while _span(widths) > width and words and widths[widest := max(words, key=widths.__getitem__)] > _WIDEST_LABEL // 2:
        widths[widest] -= 1
    return widths


def _lines(columns: Sequence[Column], gap: int | None, width: int) -> list[Line]:
    widths = _widths(columns, width)

    def row(cells: Sequence[str], style: str = "") -> list[Line]:
        folded = [_folded(cell, room) for cell, room in zip(cells, widths)]
        return [
            Line((" " * _GAP).join(map(_padded, pieces, widths, columns)).rstrip(), style)
            for pieces in zip_longest(*folded, fillvalue="")
        ]

    lines = [*row([column.name for column in columns], "bold"), Line("-" * _span(widths), "dim")]
    for n in range(len(columns[0].cells)):
        lines += ([Line("...")] if n == gap else []) + row([column.cells[n] for column in columns])
        if any(intervals := [column.intervals[n] if column.intervals else "" for column in columns]):
            lines += row(intervals, "dim")
    return lines


def _folded(text: str, room: int) -> list[str]:
    if width_of(text) <= room and "\n" not in text:
        return [text]
    from decidelang.render.pictures.lettering import wrapped

    return wrapped(text, room)


def _padded(text: str, room: int, column: Column) -> str:
    spaces = " " * (room - width_of(text))
    return spaces + text if column.numeric else text + spaces
