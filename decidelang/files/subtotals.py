"""Rows inside a table that only sum up the rows above them."""

import re

import numpy as np

from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector

MOST_SUBTOTALS = 5000
_HINTS = ("total", "sum", "mean", "average", "mittelwert", "moyenne")
_LABEL = re.compile(r"(?:.* )?(?:(?:sub-?)?totals?|sum|(?:zwischen)?summe|mean|average|mittelwert|moyenne)\b.*", re.I)
_PLAIN_LABEL = re.compile(r"(?:sub-?)?totals?:?", re.IGNORECASE)


def subtotal_rows(table: Table) -> Array:
    """A row is one if its label says so and its figures bear that out, or if it says "Subtotal" among numbers."""
    for name, column in table.columns.items():
        words = "\n".join(column.levels).lower()
        if not any(hint in words for hint in _HINTS):
            continue
        rows = np.flatnonzero(np.isin(column.values, _codes(column, _LABEL)))
        if not 0 < len(rows) <= min(MOST_SUBTOTALS, len(table) // 3):
            continue
        others = [other for label, other in table.columns.items() if label != name]
        figures = [other.values for other in others if other.kind == "number"]
        if figures and _add_up(np.column_stack(figures), rows):
            return rows
        if column.doubt and (plain := _codes(column, _PLAIN_LABEL)):
            return np.flatnonzero(np.isin(column.values, plain))
    return np.zeros(0, dtype=int)


def _codes(column: Vector, label: re.Pattern[str]) -> list[int]:
    return [code for code, level in enumerate(column.levels) if label.fullmatch(level)]


def _add_up(figures: Array, rows: Array) -> bool:
    """Whether each row holds sums or means of three or more rows above it, beyond coincidence."""
    is_case, start, telling = np.isin(np.arange(len(figures)), rows, invert=True), 0, 0
    for row in rows.tolist():
        start = int(rows[rows < row].max(initial=-1)) + 1 if is_case[row - 1] else start
        given = ~np.isnan(figures[row])
        blocks = (figures[first:row][is_case[first:row]][:, given] for first in (start, 0))
        if not given.any() or not any(_sums_up(block, figures[row, given]) for block in blocks):
            return False
        telling += int((figures[start:row][is_case[start:row]][:, given] != figures[row, given]).all(0).sum())
    return telling > 1


def _sums_up(block: Array, figures: Array) -> bool:
    with np.errstate(all="ignore"):
        sums = np.nansum(block, 0)
        means = sums / np.isfinite(block).sum(0)
        as_shown = [np.abs(means.round(digits) - figures) for digits in (1, 2, 3, 4)]
        return len(block) > 2 and bool(
            (np.isclose(figures, sums) | np.isclose(figures, means) | (np.min(as_shown, 0) < 1e-9)).all()
        )
