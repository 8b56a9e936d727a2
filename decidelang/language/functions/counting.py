"""Counting how often values occur together."""

import math

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, cell_text
from decidelang.language.coding import labelled, numbers
from decidelang.language.expressions import Scope
from decidelang.language.function import function
from decidelang.language.grouping import ranks
from decidelang.language.operators import common_length
from decidelang.language.sweeps import free_name
from decidelang.syntax.nodes import Member, Node

MAX_COUNTS = 100_000
_MOST_ACROSS = 10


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
    weights = of_cases.sampling_weights(x)
    counts = np.bincount(cells, None if weights is None else numbers(scope.settled(weights)), math.prod(shape))
    values = [column.take(np.unique(each, return_index=True)[1]) for column, each in zip(columns, codes)]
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
