"""Functions that show what a vector or table holds."""

import math
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result, View
from decidelang.core.table import Table, free_name
from decidelang.core.vector import MISSING, Vector, cell_text, firsts_and_places
from decidelang.core.words import counted, listing
from decidelang.language.coding import labelled, without_no_results
from decidelang.language.expressions import Scope
from decidelang.language.function import function
from decidelang.language.functions.tables import EXAMPLE_TABLE
from decidelang.language.grouping import ranks
from decidelang.language.operators import common_length
from decidelang.language.sweeps import Value
from decidelang.language.weights import Sample, unweighted
from decidelang.syntax.nodes import Member, Node

MAX_COUNTS = 100_000
_MOST_ACROSS = 10


@function("table", "syntax", 'table(c("a", "a", "b"), c(TRUE, FALSE, TRUE))')
def table(scope: Scope, x: Node, *others: Node) -> Result:
    """How many cases have each value, or each combination of values. Missing values are counted too.

    What is kept has a column for each argument, and the count `n`, which under `sampling` is the total weight.
    """
    given, names = [scope.for_summaries().vector(node) for node in (x, *others)], list[str]()
    length = common_length(*given)
    rows = Sample.of_rows(given, length).among()
    if not len(rows.values):
        raise DecideError("There are no values to count.", "See whether the selection matches anything.")
    columns = [labelled(unweighted(each)).take(rows.values % len(each)) for each in given]
    for node in (x, *others):
        names.append(free_name(node.column.name if isinstance(node, Member) else _text(scope, node), names))
    codes = [np.where(each == MISSING, each.max() + 1, each) for each in map(ranks, columns)]
    shape = [int(each.max()) + 1 for each in codes]
    if math.prod(shape) > MAX_COUNTS:
        raise DecideError(f"This table is past the limit of {MAX_COUNTS:,} counts.", "Count groups: `table(x > 50)`.")
    counts = np.bincount(np.ravel_multi_index(codes, shape), rows.weights, math.prod(shape))
    counts = counts.round(6) if rows.counts.min() < 1 else counts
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
    value = replace(scope, keeps_weights=True).value(x)
    if isinstance(value, Result) and value.command == "formula" and not value.axes:
        return value
    columns = _columns(scope, x, value)
    return Result(Table.from_rows([{"column": name, **_summarised(column)} for name, column in columns.items()]))


@np.errstate(all="ignore")
def _summarised(column: Vector) -> dict[str, object]:
    is_known, rows = ~without_no_results(column).missing, Sample.of_rows([column], len(column))
    row: dict[str, object] = {
        "n": rows.counts[is_known].sum().round(6),
        "missing": rows.counts[~is_known].sum().round(6),
    }
    known = unweighted(column).take(rows.as_sampled.among(is_known).values)
    if column.suspects:
        return row | {"values": f"in doubt: {listing(map(cell_text, column.suspects), 'or')} may mean missing"}
    if column.kind == "text" or not len(known):
        return row | {"values": _in_words(known)} if len(known) else row
    sample, least, most = rows._replace(values=column.floats()).among(is_known), known.values.min(), known.values.max()
    q1, median, q3 = sample.quantile(np.array([0.25, 0.5, 0.75]))
    return row | {"min": float(least), "q1": q1, "median": median, "mean": sample.mean(), "q3": q3, "max": float(most)}


def _in_words(text: Vector) -> str:
    values = text.distinct().as_text()
    if text.scale is None:
        return ("in doubt: " if text.doubt else "") + listing(values, most=6)
    return " < ".join(map(str, values)) if text.scale.graded and len(values) < 9 else f"{values[0]} to {values[-1]}"
