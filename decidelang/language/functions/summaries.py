"""Functions that summarise a vector. As in R, one missing value makes the answer NA unless `na.rm = TRUE`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table, free_name
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.language.coding import numbers, yes_no
from decidelang.language.expressions import Scope
from decidelang.language.function import Function, function
from decidelang.language.operators import logical
from decidelang.language.weights import Sample, end_to_end, of_cases
from decidelang.syntax.nodes import Node

_MOST_CORRELATED = 100
_BY_RANK = {"min": 0, "median": 0.5, "max": 1}
_OF_THE_SAMPLE = ("sum", "min", "max")
_NA_RM = "It is NA if any value is missing, unless `na.rm = TRUE`."


def _is_true(flag: Vector | bool) -> bool:
    codes = yes_no(Vector.of(flag), "na.rm", "Write `na.rm = TRUE`.")
    return bool(len(codes) and codes[0] == POSITIVE)


def _sample(vectors: Sequence[Vector], values: Array, na_rm: Vector | bool, as_sampled: bool = False) -> Sample:
    sample = Sample.of(values, end_to_end(vectors))
    return (sample.as_sampled if as_sampled else sample).among(~np.isnan(values) if _is_true(na_rm) else True)


def _by_rank(x: Vector, ranks: Sample, share: float) -> Vector:
    """The grade, date or value that has this share of the others below it. Between two grades, the lower."""
    x.refuse_doubt()
    assert x.scale is not None
    if np.isnan(rank := ranks.quantile(share)):
        return x.looked_up(np.array([MISSING]))
    low, high = int(ranks.values[ranks.values <= rank].max()), int(ranks.values[ranks.values >= rank].min())
    pair = replace(x, values=np.array([low, high]))
    if x.scale.name == "limited" and (low != high or not x.scale.sides[low]):
        return Vector.of(numbers(pair).mean())
    if x.scale.name == "date":
        return Vector.dates(pair.by_level(x.scale.points).mean(keepdims=True))
    return pair.take(slice(1))


def _summary(name: str, compute: Callable[[Sample], Any], doc: str, fewest: int = 1, pools: bool = False) -> Function:
    """One that `pools` takes several vectors."""

    def of_many(*x: Vector, na_rm: Vector | bool = False) -> float | Vector:
        if name in _BY_RANK and any(vector.scale for vector in x) and (whole := Vector.joined(list(x))).scale:
            return _by_rank(whole, _sample(x, whole.floats(), na_rm, name in _OF_THE_SAMPLE), _BY_RANK[name])
        sample = _sample(x, np.concatenate([np.zeros(0), *map(numbers, x)]), na_rm, name in _OF_THE_SAMPLE)
        return np.nan if np.ceil(sample.cases) < fewest else float(compute(sample))

    def of_one(x: Vector, *, na_rm: Vector | bool = False) -> float | Vector:
        return of_many(x, na_rm=na_rm)

    return function(name, "summary", f"{name}(c(2, 4, 9))", f"{doc}\n\n{_NA_RM}")(of_many if pools else of_one)


_TOTAL = "The sum; of yes/no values, how many are TRUE. With `sampling w`, the population's is `sum(w * x)`."
total = _summary("sum", Sample.total, _TOTAL, fewest=0, pools=True)
smallest = _summary("min", lambda x: x.values.min(), "The smallest value.", pools=True)
largest = _summary("max", lambda x: x.values.max(), "The largest value.", pools=True)
mean = _summary("mean", Sample.mean, "The mean; of yes/no values, the share that are TRUE.")
median = _summary("median", lambda x: x.quantile(0.5), "The middle value.")
sd = _summary("sd", lambda x: np.sqrt(x.variance()), "The sample standard deviation.", fewest=2)
var = _summary("var", Sample.variance, "The sample variance.", fewest=2)


@function("length", "summary", "length(1:5)")
def length(x: Vector) -> float:
    """How many values there are, missing ones included. Under `sampling`, it is the size of the sample."""
    return Sample.of(x.values, end_to_end([x])).cases


@function("quantile", "summary", "quantile(1:10, c(.25, .75))")
def quantile(x: Vector, probs: Vector | None = None, *, na_rm: Vector | bool = False) -> Array:
    """The values below which the shares `probs` lie (R's default method); without `probs`, the quartiles and ends."""
    sample = _sample([x], numbers(x), na_rm)
    wanted = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise DecideError("`probs` must lie between 0 and 1.", "Write the 90th percentile as `.9` or `90%`.")
    return sample.quantile(wanted)


@np.errstate(all="ignore")
def _correlations(columns: list[Vector], na_rm: Vector | bool) -> Array:
    """Of each pair of columns, from sums over the rows in which both are known."""
    rows = Sample.of_rows(columns, len(columns[0])).among()
    values = np.stack([numbers(column)[rows.values] for column in columns])
    known, spoilt = np.isfinite(values), (np.isinf(values) if _is_true(na_rm) else ~np.isfinite(values))
    values -= values.sum(1, where=known, keepdims=True) / known.sum(1, keepdims=True)
    values[~known] = 0
    counted = known * rows.weights
    total, sums, squares = counted @ known.T, values @ counted.T, values**2 @ counted.T
    covariance = (values * counted) @ values.T - sums * sums.T / total
    variance = squares - sums**2 / total
    spread = np.sqrt(np.where((variance > 1e-12 * squares) & ~spoilt.any(1)[:, None], variance, np.nan))
    return (covariance / (spread * spread.T)).clip(-1, 1)


@function("cor", "summary", "cor(c(1, 2, 3, 4), c(1, 3, 2, 4))")
def cor(x: Vector, y: Vector, *, na_rm: Vector | bool = False) -> float:
    """Pearson's correlation, which for two yes/no columns is phi; `na.rm = TRUE` uses the complete pairs.

    `cor(data)` gives it for each pair of a table's columns of numbers.
    """
    if len(x) != len(y):
        raise DecideError(f"Lengths {len(x):,} and {len(y):,} do not match.", "`cor` needs values in pairs.")
    return _correlations([x, y], na_rm)[0, 1]


def _of_table(scope: Scope, x: Node, *, na_rm: Node | None = None) -> Result:
    columns = {
        name: each for name, each in scope.for_summaries().result(x).table.columns.items() if each.kind != "text"
    }
    if not 1 < len(columns) <= _MOST_CORRELATED:
        problem = f"`cor` takes from 2 to the limit of {_MOST_CORRELATED} columns of numbers."
        raise DecideError(problem, "Choose some, as in `cor(subset(data, select = c(a, b, c)))`.")
    matrix = _correlations([*columns.values()], na_rm is not None and scope.vector(na_rm))
    return Result(Table({free_name("column", columns): [*columns], **dict(zip(columns, matrix))}))


cor = replace(cor, of_table=Function(_of_table, "cor", takes="syntax"))


@function("all", "summary", "all(c(.8, .9) > .5)")
def every(x: Vector) -> Vector:
    """TRUE when every value is TRUE."""
    codes = yes_no(of_cases(x), "x")
    return logical(np.array([NEGATIVE not in codes]), NEGATIVE not in codes and MISSING in codes)


@function("any", "summary", "any(c(.2, .9) > .5)")
def some(x: Vector) -> Vector:
    """TRUE when at least one value is TRUE."""
    codes = yes_no(of_cases(x), "x")
    return logical(np.array([POSITIVE in codes]), POSITIVE not in codes and MISSING in codes)
