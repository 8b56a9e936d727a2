"""A table's cells as people read them, on a screen or in a paper."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector, cell_text
from decidelang.core.words import figure, fixed, p_figure, significant, steadied
from decidelang.render.pictures.lettering import line
from decidelang.render.pictures.shapes import Interval

_LEADING_ZERO = re.compile(r"(?<![\d.])0(?=\.)")


class Column(NamedTuple):
    """`intervals` has a text for each cell when the table had `_low` and `_high` columns for this one.

    A `label` column says which row this is, and is repeated where a wide table is split. `under` has a second
    line for each cell.
    """

    name: str
    cells: list[str]
    numeric: bool
    intervals: list[str] | None = None
    label: bool = False
    under: list[str] | None = None

    def on_one_line(self) -> "Column":
        cells = [f"{cell} ({ends})" if ends else cell for cell, ends in zip(self.cells, self.intervals or ())]
        return self._replace(cells=cells or self.cells, intervals=None)

    def with_under(self, separator: str) -> list[str]:
        return [separator.join(filter(None, pair)) for pair in zip(self.cells, self.under or ())] or self.cells


def in_pieces(
    columns: Sequence[Column], lead: list[Column], fits: Callable[[list[Column]], bool]
) -> list[list[Column]]:
    """A wide table in pieces that each fit, and each start with its `lead`."""
    pieces = [list(lead)]
    for column in columns[len(lead) :]:
        if len(pieces[-1]) > len(lead) and not fits([*pieces[-1], column]):
            pieces.append(list(lead))
        pieces[-1].append(column)
    return pieces


def estimates_in(table: Table) -> dict[str, Interval | None]:
    """Each column that is not the end of an interval, with its interval if it has one."""
    numeric = {name for name, vector in table.columns.items() if vector.kind == "number"}
    paired = {name: (f"{name}_low", f"{name}_high") for name in numeric if {f"{name}_low", f"{name}_high"} <= numeric}
    intervals = {name: (table[low], table[high]) for name, (low, high) in paired.items()}
    ends = set().union(*paired.values())
    return {name: intervals.get(name) for name in table.columns if name not in ends}


def labels_in(table: Table, axes: tuple[str, ...]) -> list[str]:
    """The leading columns that say which row this is."""
    figures = (n for n, (name, v) in enumerate(table.columns.items()) if v.kind == "number" and name not in axes)
    return list(table.columns)[: min(next(figures, len(table.columns)), len(axes) + 2)]


def words_of(vector: Vector) -> list[str]:
    return [line(cell_text(cell)) for cell in vector.cells()]


def shown_values(vector: Vector, interval: Interval | None) -> Array:
    return vector.values if interval is None else np.array([*map(steadied, vector.values, *interval)])


def columns_of(table: Table, result: Result) -> list[Column]:
    """For a screen. A result with no `quantities` holds the user's own numbers, however small, not computed ones."""
    digits, axes, quantities = result.digits, result.axes, result.quantities
    labels, columns = labels_in(table, axes), []
    by_style: dict[str, Callable[[float], str]]
    by_style = {"exact": significant, "p": partial(p_figure, digits=digits), "count": partial(figure, digits=1)}
    for name, interval in estimates_in(table).items():
        vector, style = table.columns[name], quantities[name].style if name in quantities else "number"
        if vector.kind != "number":
            written = style == "exact"
            columns.append(Column(line(name), words_of(vector), written, label=name in labels and not written))
            continue
        style, values = "exact" if name in axes else style, shown_values(vector, interval)
        decimals = 0 if style == "number" and not interval and np.array_equal(values, values.round(), True) else digits
        write = by_style.get(style, partial(fixed, digits=decimals, computed=bool(quantities)))
        intervals = interval and _intervals(*interval, write if style == "count" else partial(fixed, digits=digits))
        columns.append(Column(line(name), [*map(write, values.tolist())], True, intervals, name in labels))
    return columns


def _intervals(lows: Array, highs: Array, write: Callable[[float], str]) -> list[str]:
    dash = " to " if (lows < 0).any() else "-"
    pairs = zip(lows.tolist(), highs.tolist())
    return ["" if low != low else _LEADING_ZERO.sub("", f"{write(low)}{dash}{write(high)}") for low, high in pairs]
