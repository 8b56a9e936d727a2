"""Functions that summarise a vector. As in R, one missing value makes the answer NA unless `na.rm = TRUE`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.language.coding import numbers, yes_no
from decidelang.language.expressions import Scope
from decidelang.language.function import Function, function
from decidelang.language.operators import logical
from decidelang.language.sweeps import free_name
from decidelang.syntax.nodes import Node

_MOST_CORRELATED = 100
_BY_RANK = {"min": 0, "median": 0.5, "max": 1}
_WEIGHTED = "Columns are weighted by any `sampling`."
_NA_RM = "It is NA if any value is missing, unless `na.rm = TRUE`."


def _is_true(flag: Vector | bool) -> bool:
    codes = yes_no(Vector.of(flag), "na.rm", "Write `na.rm = TRUE`.")
    return bool(len(codes) and codes[0] == POSITIVE)


def _by_rank(x: Vector, share: float, na_rm: bool, weights: Array | None) -> Vector:
    """The grade, date or value that has this share of the others below it. Between two grades, the lower."""
    x.refuse_doubt()
    assert x.scale is not None
    order = np.flatnonzero(~x.missing)[np.argsort(x.values[~x.missing])]
    if not len(order) or (len(order) < len(x) and not na_rm):
        return x.looked_up(np.array([MISSING]))
    at = float(weighted_quantile(np.arange(len(order)), np.array(share), None if weights is None else weights[order]))
    pair = x.take(order[[math.floor(at), math.ceil(at)]])
    if x.scale.name == "limited" and (pair.values[0] != pair.values[1] or not x.scale.sides[pair.values[0]]):
        return Vector.of(numbers(pair).mean())
    if x.scale.name == "date":
        return Vector.dates(pair.by_level(x.scale.points).mean(keepdims=True))
    return pair.take(slice(1))


def weighted_quantile(values: Array, shares: Array, weights: Array | None) -> Array:
    """R's default. With unequal weights, the least value with that share of the weight at or below it, as in survey."""
    if weights is None or len(values) < 2 or np.isnan(values).any() or not np.ptp(weights):
        return np.quantile(values, shares) if len(values) else np.full(shares.shape, np.nan)
    order = np.argsort(values)
    below = weights[order].cumsum()
    return values[order][np.searchsorted(below, shares * below[-1] * (1 - 1e-12))]


def _variance(values: Array, weights: Array | None) -> float:
    squares = (values - np.average(values, weights=weights)) ** 2
    return float(np.average(squares, weights=weights)) * len(values) / (len(values) - 1)


def _used(values: Array, weights: Array | None, na_rm: Vector | bool) -> tuple[Array, Array | None]:
    """Without any cases that weigh nothing or are to be left out for a gap."""
    used = ~np.isnan(values) | (not _is_true(na_rm))
    used &= True if weights is None else weights > 0
    return values[used], None if weights is None else weights[used]


def _summary(name: str, compute: Callable[..., Any], doc: str, fewest: int = 1, pools: bool = False) -> Function:
    """One that `pools` takes several vectors and no weights."""

    def summarise(vectors: list[Vector], na_rm: Vector | bool, weights: Array | None = None) -> float | Vector:
        if name in _BY_RANK and any(vector.scale for vector in vectors) and (whole := Vector.joined(vectors)).scale:
            return _by_rank(whole, _BY_RANK[name], _is_true(na_rm), weights)
        values, weights = _used(np.concatenate([np.zeros(0), *map(numbers, vectors)]), weights, na_rm)
        return np.nan if len(values) < fewest else float(compute(values) if pools else compute(values, weights))

    def of_one(x: Vector, *, na_rm: Vector | bool = False, weights: Array | None = None) -> float | Vector:
        return summarise([x], na_rm, weights)

    def of_many(*x: Vector, na_rm: Vector | bool = False) -> float | Vector:
        return summarise(list(x), na_rm)

    doc = f"{doc}\n\n{_NA_RM}" if pools else f"{doc}\n\n{_NA_RM} {_WEIGHTED}"
    return function(name, "summary", f"{name}(c(2, 4, 9))", doc)(of_many if pools else of_one)


total = _summary("sum", np.sum, "The sum; of yes/no values, how many are TRUE.", fewest=0, pools=True)
smallest = _summary("min", np.min, "The smallest value.", pools=True)
largest = _summary("max", np.max, "The largest value.", pools=True)
mean = _summary("mean", lambda x, w: np.average(x, weights=w), "The mean; of yes/no values, the share that are TRUE.")
median = _summary(
    "median", lambda x, w: np.median(x) if w is None else weighted_quantile(x, np.array(0.5), w), "The middle value."
)
sd = _summary("sd", lambda x, w: np.sqrt(_variance(x, w)), "The sample standard deviation.", fewest=2)
var = _summary("var", _variance, "The sample variance.", fewest=2)


@function("length", "summary", "length(1:5)")
def length(x: Vector) -> int:
    """How many values there are, missing ones included."""
    return len(x)


@function("quantile", "summary", "quantile(1:10, c(.25, .75))")
def quantile(
    x: Vector, probs: Vector | None = None, *, na_rm: Vector | bool = False, weights: Array | None = None
) -> Array:
    """The values below which the shares `probs` lie (R's default method); without `probs`, the quartiles and ends."""
    values, weights = _used(numbers(x), weights, na_rm)
    wanted = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise DecideError("`probs` must lie between 0 and 1.", "Write the 90th percentile as `.9` or `90%`.")
    return weighted_quantile(values, wanted, weights)


@np.errstate(all="ignore")
def _correlations(columns: list[Vector], na_rm: Vector | bool, weights: Array | None) -> Array:
    """Of each pair of columns, from sums over the rows in which both are known."""
    values = np.stack([numbers(column) for column in columns])
    if weights is not None:
        values, weights = values[:, weights > 0], weights[weights > 0]
    known, spoilt = np.isfinite(values), (np.isinf(values) if _is_true(na_rm) else ~np.isfinite(values))
    values -= values.sum(1, where=known, keepdims=True) / known.sum(1, keepdims=True)
    values[~known] = 0
    counted = known * (1.0 if weights is None else weights)
    total, sums, squares = counted @ known.T, values @ counted.T, values**2 @ counted.T
    covariance = (values * counted) @ values.T - sums * sums.T / total
    variance = squares - sums**2 / total
    spread = np.sqrt(np.where((variance > 1e-12 * squares) & ~spoilt.any(1)[:, None], variance, np.nan))
    return (covariance / (spread * spread.T)).clip(-1, 1)


@function("cor", "summary", "cor(c(1, 2, 3, 4), c(1, 3, 2, 4))")
def cor(x: Vector, y: Vector, *, na_rm: Vector | bool = False, weights: Array | None = None) -> float:
    """Pearson's correlation, which for two yes/no columns is phi; `na.rm = TRUE` uses the complete pairs.

    `cor(data)` gives it for each pair of a table's columns of numbers.
    """
    if len(x) != len(y):
        raise DecideError(f"Lengths {len(x):,} and {len(y):,} do not match.", "`cor` needs values in pairs.")
    return _correlations([x, y], na_rm, weights)[0, 1]


def _of_table(scope: Scope, x: Node, *, na_rm: Node | None = None) -> Result:
    of_cases = scope.for_summaries(x)
    columns = {name: each for name, each in of_cases.result(x).table.columns.items() if each.kind != "text"}
    if not 1 < len(columns) <= _MOST_CORRELATED:
        problem = f"`cor` takes from 2 to the limit of {_MOST_CORRELATED} columns of numbers."
        raise DecideError(problem, "Choose some, as in `cor(subset(data, select = c(a, b, c)))`.")
    weights = of_cases.row_weights(x, scope.weights.sampling, of_table=True)
    matrix = _correlations([*columns.values()], na_rm is not None and scope.vector(na_rm), weights)
    return Result(Table({free_name("column", columns): [*columns], **dict(zip(columns, matrix))}))


cor = replace(cor, of_table=Function(_of_table, "cor", takes="syntax"))


@function("all", "summary", "all(c(.8, .9) > .5)")
def every(x: Vector) -> Vector:
    """TRUE when every value is TRUE."""
    codes = yes_no(x, "x")
    return logical(np.array([NEGATIVE not in codes]), NEGATIVE not in codes and MISSING in codes)


@function("any", "summary", "any(c(.2, .9) > .5)")
def some(x: Vector) -> Vector:
    """TRUE when at least one value is TRUE."""
    codes = yes_no(x, "x")
    return logical(np.array([POSITIVE in codes]), POSITIVE not in codes and MISSING in codes)
