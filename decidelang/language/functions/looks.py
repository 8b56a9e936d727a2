"""Functions that show what a vector or table holds."""

import math

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector, cell_text, firsts_and_places
from decidelang.core.words import counted, listing
from decidelang.language.coding import labelled, without_no_results
from decidelang.language.expressions import Scope
from decidelang.language.function import function
from decidelang.language.functions.summaries import weighted_quantile
from decidelang.language.functions.tables import EXAMPLE_TABLE
from decidelang.language.grouping import ranks
from decidelang.language.operators import common_length
from decidelang.language.sweeps import Value, free_name
from decidelang.syntax.nodes import Member, Node

MAX_COUNTS = 100_000
_MOST_ACROSS = 10
_QUARTILES = np.array([0.25, 0.5, 0.75])


@function("table", "syntax", 'table(c("a", "a", "b"), c(TRUE, FALSE, TRUE))')
def table(scope: Scope, x: Node, *others: Node) -> Result:
    """How many cases have each value, or each combination of values. Missing values are counted too.

    What is kept has a column for each argument, and the count `n`, which under `sampling` is the total weight.
    """
    of_cases, names = scope.for_summaries(x), list[str]()
    columns = [labelled(of_cases.vector(node)) for node in (x, *others)]
    if not (length := common_length(*columns)):
        raise DecideError("There are no values to count.", "See whether the selection matches anything.")
    for node in (x, *others):
        names.append(free_name(node.column.name if isinstance(node, Member) else _text(scope, node), names))
    codes = [np.where(each == MISSING, each.max() + 1, each) for each in map(ranks, columns)]
    shape = [int(each.max()) + 1 for each in codes]
    if math.prod(shape) > MAX_COUNTS:
        raise DecideError(f"This table is past the limit of {MAX_COUNTS:,} counts.", "Count groups: `table(x > 50)`.")
    cells = np.broadcast_to(np.ravel_multi_index(tuple(np.broadcast_arrays(*codes)), shape), length)
    counts = np.bincount(cells, of_cases.row_weights(x, scope.weights.sampling), math.prod(shape))
    values = [column.take(firsts_and_places(each)[0]) for column, each in zip(columns, codes)]
    places = np.unravel_index(np.arange(len(counts)), shape)
    tidy = {name: distinct.take(at) for name, distinct, at in zip(names, values, places)}
    result = Table({**tidy, free_name("n", names): counts})
    if len(shape) != 2 or shape[1] > _MOST_ACROSS:
        return Result(result)
    crosswise = {names[0]: values[0]}
    for cell, column in zip(values[1].cells(), counts.reshape(shape).T):
        crosswise[free_name(cell_text(cell), crosswise)] = column
    return Result(result, views=[View(Table(crosswise), f"{names[0]} down, {names[1]} across")])


def _text(scope: Scope, node: Node) -> str:
    return scope.column_named(node) or " ".join(node.span.text.split())


def _columns(scope: Scope, x: Node, value: Value) -> dict[str, Vector]:
    return value.table.columns if isinstance(value, Result) else {x.span.text: scope.settled(value)}


@function("str", "syntax", EXAMPLE_TABLE + "str(t)")
def structure(scope: Scope, x: Node) -> Result:
    """What each column of a table holds, with its first values and any label."""
    columns = _columns(scope, x, scope.value(x))
    rows = [
        {
            "column": name,
            "kind": column.scale.name if column.scale else column.kind,
            "first values": ", ".join(map(cell_text, column.take(slice(5)).cells())),
            **({"label": column.label.heading(name)} if column.label.text or column.label.unit else {}),
        }
        for name, column in columns.items()
    ]
    size = f"{counted(max(map(len, columns.values()), default=0), 'row')} of {counted(len(columns), 'column')}"
    return Result(table := Table.from_rows(rows), views=[View(table, size)])


@function("summary", "syntax", EXAMPLE_TABLE + "summary(t)")
def summary(scope: Scope, x: Node) -> Result:
    """For a vector, or each column of a table: how many values are missing, and their spread or what they are.

    Columns are weighted by any `weights` and `sampling`. Of a kept formula, as in R, it is that formula's figures and
    weights.
    """
    value = scope.value(x)
    if isinstance(value, Result) and value.command == "formula" and not value.axes:
        return value
    found = [scope.row_weights(x, name, isinstance(value, Result)) for name in scope.weights]
    rows = [
        {"column": name, **(_summarised(column) if name in scope.weights else _summarised(column, *found))}
        for name, column in _columns(scope, x, value).items()
    ]
    lost = listing((f"`{name}`" for name, each in zip(scope.weights, found) if name and each is None), "or")
    unweighted = warning("unweighted", f"These values are not weighted by {lost}.")
    return Result(Table.from_rows(rows), notes=[unweighted] if lost and scope.reads_data(x) else [])


@np.errstate(all="ignore")
def _summarised(column: Vector, counts: Array | None = None, sampling: Array | None = None) -> dict[str, object]:
    is_known, cases = ~without_no_results(column).missing, np.ones(len(column)) if counts is None else counts
    row: dict[str, object] = {"n": cases @ is_known, "missing": cases @ ~is_known}
    weights = cases if sampling is None else cases * sampling
    known = column.take(used := is_known & (weights > 0))
    if column.suspects:
        return row | {"values": f"in doubt: {listing(map(cell_text, column.suspects), 'or')} may mean missing"}
    if column.kind == "text" or not len(known):
        return row | {"values": _in_words(known)} if len(known) else row
    values = known.floats()
    if counts is None or (sampling is not None and np.ptp(sampling[used])):
        q1, middle, q3 = weighted_quantile(values, _QUARTILES, weights[used])
    else:
        q1, middle, q3 = _counted_quartiles(values, counts[used])
    mean = np.average(values, weights=weights[used])
    return row | {"min": values.min(), "q1": q1, "median": middle, "mean": mean, "q3": q3, "max": values.max()}


def _counted_quartiles(values: Array, counts: Array) -> Array:
    """R's default, were each value repeated so many times."""
    order = np.argsort(values)
    rank = _QUARTILES * (counts.sum() - 1)
    low, high = values[order][np.searchsorted(counts[order].cumsum(), [np.floor(rank), np.ceil(rank)], "right")]
    return np.where(low == high, low, low + (high - low) * (rank % 1))


def _in_words(text: Vector) -> str:
    values = text.distinct().as_text()
    if text.scale is None:
        return ("in doubt: " if text.doubt else "") + listing(values, most=6)
    return " < ".join(map(str, values)) if text.scale.graded and len(values) < 9 else f"{values[0]} to {values[-1]}"
