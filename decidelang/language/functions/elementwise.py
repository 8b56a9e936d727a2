"""Functions that give one value for each element, or each row, of their arguments."""

from collections.abc import Callable

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import TOLERANCE, Array, Vector
from decidelang.language.coding import numbers, without_no_results
from decidelang.language.function import Function, function
from decidelang.language.operators import choose, logical


def _of_one(name: str, compute: Callable[[Array], Array], doc: str, example: str) -> Function:
    return function(name, "elements", example, doc)(lambda x: compute(numbers(x)))


def _across(name: str, compute: Callable[[Array], Array], doc: str, fewest: int = 1) -> Function:
    example = f"{name}(c(1, 5), c(3, 2))"

    @function(name, "elements", example, f"{doc} across the arguments, row by row; NA where any of them is.")
    def across(*columns: Vector) -> Array:
        if len(columns) < fewest:
            raise DecideError(f"`{name}` needs at least {fewest} columns or vectors.", f"Write it as `{example}`.")
        return compute(np.stack(np.broadcast_arrays(*map(numbers, columns))))

    return across


absolute = _of_one("abs", np.abs, "The size of each number, without its sign.", "abs(-.3)")
sqrt = _of_one("sqrt", np.sqrt, "The square root; NA for a negative number.", "sqrt(.49)")
log2 = _of_one("log2", np.log2, "The logarithm to base 2, which rises by 1 with each doubling.", "log2(8)")
log10 = _of_one("log10", np.log10, "The logarithm to base 10.", "log10(1000)")
exp = _of_one("exp", np.exp, "The number e raised to each power.", "exp(1)")
floor = _of_one("floor", np.floor, "Each number rounded down.", "floor(2.7)")
ceiling = _of_one("ceiling", np.ceil, "Each number rounded up.", "ceiling(2.1)")
plogis = _of_one("plogis", lambda x: np.exp(-np.logaddexp(0, -x)), "The probability for each log odds.", "plogis(-1.2)")
qlogis = _of_one("qlogis", lambda p: np.log(p) - np.log1p(-p), "The log odds of each probability.", "qlogis(.2)")
pmin = _across("pmin", lambda rows: rows.min(0), "The smallest value")
pmax = _across("pmax", lambda rows: rows.max(0), "The largest value")
row_sum = _across("row_sum", lambda rows: rows.sum(0), "The sum")
row_mean = _across("row_mean", lambda rows: rows.mean(0), "The mean")
row_sd = _across("row_sd", lambda rows: rows.std(0, ddof=1), "The standard deviation", fewest=2)
ifelse = function("ifelse", "elements", 'ifelse(c(.2, .8) > .5, "high", "low")')(choose)


@function("log", "elements", "log(100, base = 10)")
def log(x: Vector, base: Vector | None = None) -> Array:
    """The natural logarithm, or the logarithm to `base`; NA for a negative number."""
    return np.log(numbers(x)) if base is None else np.log10(numbers(x)) / np.log10(numbers(base))


@function("pnorm", "elements", "pnorm(1.96)")
def pnorm(x: Vector, mean: Vector | int = 0, sd: Vector | int = 1) -> Array:
    """The share of a normal distribution below each number."""
    from scipy.special import ndtr

    return ndtr((numbers(x) - numbers(mean)) / _spread(sd))


@function("qnorm", "elements", "qnorm(.975)")
def qnorm(x: Vector, mean: Vector | int = 0, sd: Vector | int = 1) -> Array:
    """The number with each share of a normal distribution below it."""
    from scipy.special import ndtri

    return numbers(mean) + _spread(sd) * ndtri(numbers(x))


def _spread(sd: Vector | int) -> Array:
    return np.where(numbers(sd) < 0, np.nan, numbers(sd))


@function("round", "elements", "round(.28739, 2)")
def rounded(x: Vector, digits: Vector | int = 0) -> Array:
    """Each number to `digits` decimals, as in R 4: to the nearer neighbour as it is stored, or else the even one."""
    scale, size = 10.0 ** np.clip(np.trunc(numbers(digits)), -300, 300), np.abs(values := numbers(x))
    lower, upper = np.floor(size * scale), np.ceil(size * scale)
    under, over = size - lower / scale, upper / scale - size
    nearer = np.where((under < over) | ((under == over) & (lower % 2 == 0)), lower, upper)
    return np.where(upper > 1e15, values, np.copysign(nearer / scale, values))


@function("at_limit", "elements", "mean(at_limit(c(5, 8, 14)))")
def at_limit(x: Vector) -> Array:
    """Numbers, with each value past a limit counted as that limit: <5 as 5.

    A word given to `below` or `above` counts as the lowest or highest number in the column.
    """
    if x.scale is None or x.scale.name != "limited":
        return numbers(x)
    x.refuse_doubt()
    points, finite = x.scale.points, x.scale.points[np.isfinite(x.scale.points)]
    ends = (finite.min(), finite.max()) if len(finite) else (np.nan, np.nan)
    return x.by_level(np.clip(points, *ends))


@function("is.na", "elements", "is.na(c(1, NA))")
def is_na(x: Vector) -> Array:
    """TRUE where a value is missing, or is a word for no result such as "indeterminate"."""
    return without_no_results(x).missing


@function("near", "elements", "near(.784, .78, tol = .01)")
def near(a: Vector, b: Vector, tol: Vector | float = TOLERANCE) -> Vector:
    """TRUE where `a` and `b` differ by no more than `tol`."""
    left, right, allowed = numbers(a), numbers(b), numbers(tol)
    close = (left == right) | (np.abs(left - right) <= allowed * (1 + TOLERANCE))
    return logical(close, np.isnan(left) | np.isnan(right))
