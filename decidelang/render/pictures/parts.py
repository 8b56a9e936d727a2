"""What the descriptions of pictures share."""

from collections.abc import Callable, Sequence

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.quantities import SHARED, Quantities
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array, cell_text
from decidelang.core.words import listing, percent
from decidelang.render.pictures.lettering import short, together
from decidelang.render.pictures.shapes import Axis, Chart, Interval, Mark, Picture, Ranges, Series

Choices = dict[str, Callable[[], Picture]]
"""A result's pictures by name, each made only when it is asked for."""

MOST_PANELS = 12
MOST_ROWS = 40
SHARE = (0.0, 1.0)


def label_of(column: str, quantities: Quantities = SHARED) -> str:
    known = quantities.get(column) or SHARED.get(column)
    return known.label if known else short(column)


def axis_of(column: str, quantities: Quantities = SHARED) -> Axis:
    known = quantities.get(column) or SHARED.get(column)
    return Axis(label_of(column, quantities), SHARE if known and known.style in ("share", "area") else None)


def interval_of(table: Table, column: str) -> Interval | None:
    if f"{column}_low" not in table or np.isnan(table[f"{column}_low"]).all():
        return None
    return table[f"{column}_low"], table[f"{column}_high"]


def intervals_note(result: Result, drawn_as: str) -> str:
    return f"{drawn_as} show {percent(result.level)} confidence intervals."


def nothing_to_draw() -> DecideError:
    problem = "There is nothing to draw, because none of these figures is a finite number."
    return DecideError(problem, "The result's notes say why.")


def require_figures(*arrays: Array) -> None:
    """For figures that a picture cannot be worked out without. One that comes out blank is refused anyway."""
    if not any(np.isfinite(values).any() for values in arrays):
        raise nothing_to_draw()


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


def dot_picture(
    result: Result,
    key: str,
    *columns: str,
    table: Table | None = None,
    title: str = "",
    caption: Sequence[str] = (),
    axis: Axis | None = None,
    reference: float | None = None,
) -> Picture:
    """A panel for each column of the result's table, or of another: a dot and any interval, in rows named by `key`."""
    whole = result.table if table is None else table
    shown, left_out = first_rows(whole, "rows")
    rows, panels = [short(cell_text(cell)) for cell in shown.columns[key].cells()], []
    for column in columns:
        mark = Mark("", shown[column], interval_of(shown, column))
        panels.append(Ranges(axis or axis_of(column, result.quantities), rows, [mark], reference=reference))
    intervals = [intervals_note(result, "Lines")] if any(panel.marks[0].interval for panel in panels) else []
    title = title or f"{label_of(columns[0], result.quantities)} by {key}"
    return Picture(title, panels, [*caption, *left_out, *intervals, *undecided_note(shown)])


def roc_chart(series: Sequence[Series], extent: float = 1) -> Chart:
    """ROC space, or as much of it as lies within `extent` of the perfect corner."""
    across, up = Axis("1 - specificity (false alarm rate)", (0, extent)), Axis("Sensitivity", (1 - extent, 1))
    return Chart(across, up, series, diagonal="chance")
