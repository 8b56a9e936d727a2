"""Values of loaded rows carry those rows' weights wherever they go, so that every summary of them is weighted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector, cell_text
from decidelang.language.sweeps import Swept

MAX_CASES = 999_999_999
COUNTS, SAMPLING, COPY = range(3)
_ONCE = np.array([1.0, 1.0, 0.0])
_CLASH = np.array([-np.inf, -np.inf, 0.0])
"""The weights of a value that was made from rows whose weights differ."""
Rule = Callable[[Sequence[bool]], bool]
"""Whether a result is weighted by hand, given which of its operands are."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted(Vector):
    """`weights` has a row for each value: how many cases it is, the sampling weight of each of those, and which
    imputed copy it is in, from 1.

    `by_hand` says, of each of the three, that the values hold it already: `sum(w * x)` is not weighted twice, and
    `sum(y & copy == 1)` is not averaged over the copies.
    """

    weights: Array
    by_hand: tuple[bool, ...] = (False, False, False)

    def take(self, rows: Array | slice) -> "Weighted":
        return replace(self, values=self.values[rows], weights=self.weights[rows])

    @property
    def still_to_apply(self) -> Array:
        return np.where(self.by_hand, _ONCE, self.weights) if any(self.by_hand) else self.weights


def once(length: int) -> Array:
    """The weights of values that each stand only for themselves."""
    return np.repeat(_ONCE[:, None], length, 1).T


def weighted(vector: Vector, weights: Array | None, by_hand: Sequence[bool] = Weighted.by_hand) -> Vector:
    return vector if weights is None else Weighted(**vars(unweighted(vector)), weights=weights, by_hand=tuple(by_hand))


def unweighted(value: Any) -> Any:
    """A vector, table or swept value without any weights."""
    if isinstance(value, Weighted):
        return Vector(**{name: each for name, each in vars(value).items() if name not in ("weights", "by_hand")})
    if isinstance(value, Swept) and not value.vectorised:
        return replace(value, at=lambda points: unweighted(value.at(points)))
    if isinstance(value, Result) and any(isinstance(each, Weighted) for each in value.table.columns.values()):
        return replace(value, table=Table({name: unweighted(each) for name, each in value.table.columns.items()}))
    return value


def end_to_end(vectors: Sequence[Vector]) -> Array | None:
    """The weights of vectors that are joined. A value that comes from no row stands only for itself."""
    if not any(isinstance(each, Weighted) for each in vectors):
        return None
    return np.concatenate([each.still_to_apply if isinstance(each, Weighted) else once(len(each)) for each in vectors])


def side_by_side(result: Vector, operands: Sequence[Vector], rule: Rule = any) -> Vector:
    """A result with the weights of the operands that it was made from, element by element. Only a number can be
    weighted by hand."""
    if not (found := [each for each in operands if isinstance(each, Weighted) and len(each) == len(result)]):
        return result
    weights = found[0].weights
    for other in (each.weights for each in found[1:]):
        if (differ := (weights != other) & ~(np.isnan(weights) & np.isnan(other))).any():
            if len(result) == 1:
                return result
            weights = np.where(differ, _CLASH, weights)
    counts, sampling, copy = zip(*(each.by_hand for each in found))
    is_number = result.kind == "number"
    return weighted(result, weights, (is_number and rule(counts), is_number and rule(sampling), any(copy)))


def row_for_row(function: Callable[..., Vector], rule: Rule = any) -> Callable[..., Vector]:
    """A function that gives a value for each row of its operands, made to pass their weights on."""

    def passing_on(*operands: Vector) -> Vector:
        if Weighted not in map(type, operands):
            return function(*operands)
        return side_by_side(function(*map(unweighted, operands)), operands, rule)

    return passing_on


def refuse_clash(weights: Array) -> None:
    if np.isneginf(weights).any():
        problem = "This pairs values whose rows have different weights."
        raise DecideError(problem, "Take them from the same rows, in the same order and under the same weights.")


def _refuse(wrong: Array, weights: Array, option: str, allowed: str) -> None:
    if wrong.any():
        refuse_clash(weights)
        problem = f"The `{option}` column holds {cell_text(Vector.of(weights[wrong]).cells()[0])}."
        raise DecideError(problem, f"It takes {allowed}. Mend it with `derive`, or `load` without `{option}`.")


class Sample(NamedTuple):
    """Numbers, how many cases each is, and the sampling weight of each of those. A case's imputed copies share it."""

    values: Array
    counts: Array
    sampling: Array

    @staticmethod
    def of(values: Array, weights: Array | None) -> "Sample":
        if weights is None:
            ones = np.broadcast_to(1.0, len(values))
            return Sample(values, ones, ones)
        counts, sampling, copy = weights.T
        are_counts = (counts >= 0) & (counts <= MAX_CASES) & (counts == np.round(counts))
        _refuse(~are_counts, counts, "weights", f"whole numbers from 0 to {MAX_CASES:,}")
        if copy.any():
            counts = counts / np.where(copy, np.count_nonzero(np.bincount(copy.astype(int))[1:]), 1)
        return Sample(values, counts, sampling)

    @staticmethod
    def of_rows(vectors: Sequence[Vector], length: int) -> "Sample":
        """The positions in vectors that are read side by side."""
        positions = side_by_side(Vector.of(np.zeros(length)), vectors, all)
        return Sample.of(np.arange(length), end_to_end([positions]))

    @property
    def as_sampled(self) -> "Sample":
        """Standing for the cases in the sample, and not for the population."""
        return self._replace(sampling=np.broadcast_to(1.0, len(self.values)))

    @property
    def weights(self) -> Array:
        return self.counts * self.sampling

    @property
    def cases(self) -> float:
        """Without the rounding error of adding up shares."""
        return round(float(self.counts.sum()), 6)

    def among(self, marked: Array | bool = True) -> "Sample":
        """Those that are marked and weigh something."""
        _refuse((self.sampling < 0) | np.isinf(self.sampling), self.sampling, "sampling", "finite numbers, 0 or more")
        used = marked & (self.counts > 0) & (self.sampling > 0)
        return self if used.all() else Sample(self.values[used], self.counts[used], self.sampling[used])

    def total(self) -> float:
        total = (self.values * self.counts).sum()
        return float(f"{total:.13g}") if self.counts.min(initial=1) < 1 else total

    def mean(self) -> float:
        return (self.values * self.weights).sum() / self.weights.sum()

    def variance(self) -> float:
        """As survey's `svyvar`."""
        return self._replace(values=(self.values - self.mean()) ** 2).mean() * self.cases / (self.cases - 1)

    def quantile(self, shares: Array | float) -> Array:
        """R's default, were each value repeated by its count. With unequal sampling weights it is the least value with
        that share of the weight at or below it, as in survey."""
        if not len(self.values) or np.isnan(self.values).any():
            return np.full(np.shape(shares), np.nan)
        if np.ptp(self.sampling):
            order = np.argsort(self.values)
            below = self.weights[order].cumsum()
            return self.values[order][np.searchsorted(below, shares * below[-1] * np.where(shares < 1, 1 - 1e-12, 1))]
        rank = shares * max(self.cases - 1, 0)
        ends = np.array([np.floor(rank), np.ceil(rank)], dtype=int)
        if (self.counts == 1).all():
            low, high = np.sort(self.values)[ends]
        else:
            order = np.argsort(self.values)
            # Of the imputed copies that share a rank, the middle one stands for it; at either end, the outermost.
            below = np.select([shares == 0, shares == 1], [0, np.inf], ends + 0.499)
            low, high = self.values[order].take(np.searchsorted(self.counts[order].cumsum(), below), mode="clip")
        return np.where(low == high, low, low * (1 - rank % 1) + high * (rank % 1))


def of_cases(vector: Vector) -> Vector:
    """The values that some case in the sample has, without their weights."""
    if not isinstance(vector, Weighted):
        return vector
    return unweighted(vector).take(Sample.of_rows([vector], len(vector)).as_sampled.among().values)
