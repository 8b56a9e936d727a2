"""Functions that summarise a vector. As in R, one missing value makes the answer NA unless `na.rm = TRUE`."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.language.coding import numbers, yes_no
from decidelang.language.function import Function, function
from decidelang.language.operators import logical

_BY_RANK = {"min": 0, "median": 0.5, "max": 1}
_NA_RM = "It is NA if any value is missing, unless `na.rm = TRUE`."


def _is_true(flag: Vector | bool) -> bool:
    codes = yes_no(Vector.of(flag), "na.rm", "Write `na.rm = TRUE`.")
    return bool(len(codes) and codes[0] == POSITIVE)


def _values(vectors: list[Vector], na_rm: Vector | bool) -> Array:
    values = np.concatenate([np.zeros(0), *map(numbers, vectors)])
    return values[~np.isnan(values)] if _is_true(na_rm) else values


def _by_rank(x: Vector, share: float, na_rm: bool) -> Vector:
    """The grade, date or value that has this share of the others below it. Between two grades, the lower."""
    x.refuse_doubt()
    assert x.scale is not None
    rising = replace(x, values=np.sort(x.values[~x.missing]))
    if not len(rising) or (len(rising) < len(x) and not na_rm):
        return x.looked_up(np.array([MISSING]))
    at = share * (len(rising) - 1)
    pair = rising.take(np.array([math.floor(at), math.ceil(at)]))
    if x.scale.name == "limited" and (pair.values[0] != pair.values[1] or not x.scale.sides[pair.values[0]]):
        return Vector.of(numbers(pair).mean())
    if x.scale.name == "date":
        return Vector.dates(pair.by_level(x.scale.points).mean(keepdims=True))
    return pair.take(slice(1))


def _summary(name: str, compute: Callable[[Array], float], doc: str, fewest: int = 1, pools: bool = False) -> Function:
    def summarise(vectors: list[Vector], na_rm: Vector | bool) -> float | Vector:
        if name in _BY_RANK and any(vector.scale for vector in vectors) and (whole := Vector.joined(vectors)).scale:
            return _by_rank(whole, _BY_RANK[name], _is_true(na_rm))
        values = _values(vectors, na_rm)
        with np.errstate(all="ignore"):
            return compute(values) if len(values) >= fewest else np.nan

    def of_one(x: Vector, *, na_rm: Vector | bool = False) -> float | Vector:
        return summarise([x], na_rm)

    def of_many(*x: Vector, na_rm: Vector | bool = False) -> float | Vector:
        return summarise(list(x), na_rm)

    of_one.__doc__ = of_many.__doc__ = f"{doc}\n\n{_NA_RM}"
    return function(name, "summary", f"{name}(c(2, 4, 9))")(of_many if pools else of_one)


total = _summary("sum", np.sum, "The sum; of yes/no values, how many are TRUE.", fewest=0, pools=True)
smallest = _summary("min", np.min, "The smallest value.", pools=True)
largest = _summary("max", np.max, "The largest value.", pools=True)
mean = _summary("mean", np.mean, "The mean; of yes/no values, the share that are TRUE.")
median = _summary("median", np.median, "The middle value.")
sd = _summary("sd", lambda values: values.std(ddof=1), "The sample standard deviation.", fewest=2)
var = _summary("var", lambda values: values.var(ddof=1), "The sample variance.", fewest=2)


@function("length", "summary", "length(1:5)")
def length(x: Vector) -> int:
    """How many values there are, missing ones included."""
    return len(x)


@function("quantile", "summary", "quantile(1:10, c(.25, .75))")
def quantile(x: Vector, probs: Vector | None = None, *, na_rm: Vector | bool = False) -> Array:
    """The values below which the shares `probs` lie (R's default method); without `probs`, the quartiles and ends."""
    values, wanted = _values([x], na_rm), np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise DecideError("`probs` must lie between 0 and 1.", "Write the 90th percentile as `.9` or `90%`.")
    with np.errstate(all="ignore"):
        return np.quantile(values, wanted) if len(values) else np.full(len(wanted), np.nan)


@function("cor", "summary", "cor(c(1, 2, 3, 4), c(1, 3, 2, 4))")
def cor(x: Vector, y: Vector, *, na_rm: Vector | bool = False) -> float:
    """Pearson's correlation, which for two yes/no columns is phi; `na.rm = TRUE` uses the complete pairs."""
    if len(x) != len(y):
        raise DecideError(f"Lengths {len(x):,} and {len(y):,} do not match.", "`cor` needs values in pairs.")
    pairs = np.stack([numbers(x), numbers(y)])
    if _is_true(na_rm):
        pairs = pairs[:, ~np.isnan(pairs).any(0)]
    with np.errstate(all="ignore"):
        return np.corrcoef(pairs)[0, 1] if pairs.shape[1] > 1 and np.ptp(pairs, axis=1).all() else np.nan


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
