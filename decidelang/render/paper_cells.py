"""A table's cells as a journal prints them: `88.0% (84.1 to 91.1)`, with `264/300` under it."""

import math
from collections.abc import Callable

import numpy as np

from decidelang.core.quantities import Quantity, Style
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.core.words import figure, fixed, hundredths, p_figure, percent, significant, visible
from decidelang.render.cells import Column, columns_of, estimates_in, labels_in, words_of

_TRUTHS = {"TRUE": "Yes", "FALSE": "No"}


def paper_columns(table: Table, result: Result, digits: int) -> list[Column]:
    """The columns of one of the result's views, less the counts that its fractions show.

    A table of the user's own keeps its names and numbers.
    """
    if not result.quantities:
        return [column.on_one_line() for column in columns_of(table, digits, result.axes, {})]
    labels, columns = labels_in(table, result.axes), {}
    counts = {name for quantity in result.quantities.values() for name in quantity.of}
    counted = table if counts & table.columns.keys() else _matching_rows(table, labels, result.table)
    told: set[str] = set()
    for name, interval in estimates_in(table).items():
        vector, quantity = table.columns[name], quantity_of(name, result)
        if vector.kind != "number":
            columns[name] = Column(visible(quantity.label), _words(vector), False, label=name in labels)
            continue
        values = vector.values
        written = _writer(quantity.style, np.r_[values, *(interval or ())], digits)
        unit = "%" if quantity.style == "share" else ""
        cells = [written(value) + unit * math.isfinite(value) for value in values.tolist()]
        heading = quantity.label + (", % points" if quantity.style == "points" else "")
        if interval and not np.isnan(interval[0]).all():
            heading += f" ({percent(result.level, 2)} {quantity.interval})"
            cells = [
                cell if math.isnan(low) else f"{cell} ({written(low)} to {written(high)})"
                for cell, low, high in zip(cells, *(end.tolist() for end in interval))
            ]
        cells = [cell.replace("-", "−").replace("Inf", "∞") for cell in cells]
        under = _fractions(values, quantity, counted, counts) if quantity.of else None
        columns[name] = Column(visible(heading), cells, True, label=name in labels, under=under)
        told.update(quantity.of if under and all(under) else ())
    told = told if told >= counts & columns.keys() else set()
    return [column for name, column in columns.items() if name not in told]


def quantity_of(name: str, result: Result) -> Quantity:
    known = result.quantities.get(name)
    if name in result.axes:
        return known if known and known.style == "share" else Quantity(known.label if known else name, "exact")
    return known or Quantity(name)


def _words(vector: Vector) -> list[str]:
    words = words_of(vector)
    return [_TRUTHS.get(word, word) for word in words] if vector.kind == "logical" else words


def _writer(style: Style, values: Array, digits: int) -> Callable[[float], str]:
    finite = values[np.isfinite(values)]
    match style:
        case "points":
            return lambda value: fixed(round(100 * value, max(1, digits - 2)) or 100 * value, max(1, digits - 2))
        case "share":
            return lambda value: hundredths(value, max(1, digits - 2))
        case "ratio":
            return lambda value: fixed(value, 1 if value >= 10 else 2 if value >= 0.1 or value == 0 else 3)
        case "count":
            return lambda value: f"{value:,.0f}" if value.is_integer() else figure(value, 1)
        case "p":
            return p_figure
        case "exact":
            return significant
    return lambda value: fixed(value, 0 if style == "number" and (finite == finite.round()).all() else digits)


def _fractions(shares: Array, quantity: Quantity, counted: Table | None, every_count: set[str]) -> list[str] | None:
    """Only where a share is exactly that fraction of whole cases, which weights or a stated base rate undo."""
    if counted is None or not all(name in counted for name in quantity.of):
        return None
    counts = np.array([counted[name] for name in quantity.of], dtype=float)
    part, total = counts[0], counts.sum(0)
    whole = np.all([counted[name] == counted[name].round() for name in every_count if name in counted], axis=0)
    exact = whole & (total > 0) & (np.abs(shares * total - part) < 1e-9 * total)
    texts = [f"{a:,.0f}/{b:,.0f}" if holds else "" for a, b, holds in zip(part, total, exact)]
    return texts if any(texts) else None


def _matching_rows(view: Table, labels: list[str], whole: Table) -> Table | None:
    """The rows of the whole table that the view's labels name, if each names one."""
    if not labels or not all(name in whole for name in labels):
        return None
    theirs, ours = (list(zip(*(table.columns[name].cells() for name in labels))) for table in (whole, view))
    row_of = {key: row for row, key in enumerate(theirs)}
    if len(row_of) < len(theirs) or not all(key in row_of for key in ours):
        return None
    return whole.take(np.array([row_of[key] for key in ours], dtype=int))
