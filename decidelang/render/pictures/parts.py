"""What the descriptions of pictures share."""

from collections.abc import Callable, Sequence

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.quantities import SHARED, Quantities
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import listing, percent
from decidelang.render.pictures.lettering import short, together
from decidelang.render.pictures.shapes import Axis, Interval, Mark, Picture, Ranges

Choices = dict[str, Callable[[], Picture]]
"""A result's pictures by name, each made only when it is asked for."""

MOST_PANELS = 12
MOST_ROWS = 40
SHARE = (0.0, 1.0)


def label_of(column: str, quantities: Quantities = SHARED) -> str:
    return quantities[column].label if column in quantities else short(column)


def axis_of(column: str, quantities: Quantities = SHARED) -> Axis:
    is_share = column in quantities and quantities[column].style in ("share", "area")
    return Axis(label_of(column, quantities), SHARE if is_share else None)


def interval_of(table: Table, column: str) -> Interval | None:
    if f"{column}_low" not in table or np.isnan(table[f"{column}_low"]).all():
        return None
    return table[f"{column}_low"], table[f"{column}_high"]


def intervals_note(result: Result, drawn_as: str) -> str:
    return f"{drawn_as} show {percent(result.level)} confidence intervals."


def require_figures(*arrays: Array) -> None:
    if not any(np.isfinite(values).any() for values in arrays):
        problem = "There is nothing to draw, because none of these figures is a finite number."
        raise DecideError(problem, "The result's notes say why.")


def not_drawn(names: Sequence[object] | Array) -> list[str]:
    return [f"Not drawn, for lack of a figure: {together(names)}."] if len(names) else []


def undecided_note(table: Table) -> list[str]:
    """A rule that abstains looks better than it is, unless the picture says how often it does."""
    if "inconclusive" not in table or "rule" not in table:
        return []
    rules, most = table.columns["rule"], np.zeros(len(table.columns["rule"].levels))
    np.fmax.at(most, rules.values, table["inconclusive"])
    up_to = "up to " if len(np.unique(rules.values)) < len(table) else ""
    order = np.argsort(-most, kind="stable")
    shares = [f"{short(rules.levels[n])} {up_to}{percent(most[n])}" for n in order if most[n]]
    return [f"Figures are among decided cases; inconclusive: {listing(shares, most=8)}."] if shares else []


def alike(values: Sequence[Array] | Array) -> list[list[int]]:
    """The positions of the values, in groups that are equal throughout and so would hide one another."""
    groups: list[list[int]] = []
    for place, these in enumerate(values):
        twins = (group for group in groups if np.allclose(values[group[0]], these, 0, TOLERANCE, equal_nan=True))
        if group := next(twins, None):
            group.append(place)
        else:
            groups.append([place])
    return groups


def first_rows(table: Table, what: str) -> tuple[Table, list[str]]:
    if len(table) <= MOST_ROWS:
        return table, []
    return table.take(slice(MOST_ROWS)), [f"Only the first {MOST_ROWS} of {len(table):,} {what} are drawn."]


def dots(table: Table, key: str, column: str, reference: float | None = None, title: str = "") -> Ranges:
    """One figure for each row of a table, with its interval if it has one."""
    mark = Mark("", table[column], interval_of(table, column))
    return Ranges(axis_of(column), [short(name) for name in table[key]], [mark], reference=reference, title=title)


def dot_picture(result: Result, key: str, column: str) -> Picture:
    table, caption = first_rows(result.table, "rows")
    require_figures(np.minimum(table[column], 0))
    if interval_of(table, column):
        caption.append(intervals_note(result, "Lines"))
    return Picture(f"{label_of(column)} by {key}", [dots(table, key, column)], caption + undecided_note(table))
