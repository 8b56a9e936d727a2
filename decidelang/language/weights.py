"""Values of loaded rows carry those rows' weights wherever they go, so that every summary of them is weighted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.language.sweeps import Swept

BY_HAND = np.nan
"""Stands for the weight of the weights themselves, and of arithmetic on them: `sum(w * x)` is not weighted twice.
Whatever is made from the numbers of imputed copies is likewise not averaged over the copies."""
_ONCE = np.array([1.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted(Vector):
    """`weights` has a row for each value: how many cases it is, the sampling weight of each of those, and which
    imputed copy it is in, from 1."""

    weights: Array

    def take(self, rows: Array | slice) -> "Weighted":
        return replace(self, values=self.values[rows], weights=self.weights[rows])


def once(length: int) -> Array:
    """The weights of values that each stand only for themselves."""
    return np.repeat(_ONCE[:, None], length, 1).T


def weighted(vector: Vector, weights: Array | None) -> Vector:
    return vector if weights is None else Weighted(**vars(unweighted(vector)), weights=weights)


def unweighted(value: Any) -> Any:
    """A vector, table or swept value without any weights."""
    if isinstance(value, Weighted):
        return Vector(**{name: each for name, each in vars(value).items() if name != "weights"})
    if isinstance(value, Swept) and not value.vectorised:
        return replace(value, at=lambda points: unweighted(value.at(points)))
    if isinstance(value, Result) and any(isinstance(each, Weighted) for each in value.table.columns.values()):
        return replace(value, table=Table({name: unweighted(each) for name, each in value.table.columns.items()}))
    return value


def of_some_weight(vector: Vector) -> Vector:
    """The values that stand for anybody, without their weights."""
    if not isinstance(vector, Weighted):
        return vector
    return unweighted(vector.take(np.flatnonzero(vector.weights[:, :2].all(1))))


def columns_of_weights(table: Table) -> dict[str, str]:
    """Those that hold the weights that a table's other columns carry, by the option of `load` that names them."""
    carrying = {name: each for name, each in table.columns.items() if isinstance(each, Weighted)}
    found = {}
    for place, option in enumerate(("weights", "sampling")):
        for name, column in carrying.items():
            others = (each.weights[:, place] for each in carrying.values())
            if np.isnan(column.weights[:, place]).all() and any((np.fmax(column.values, 0) == w).all() for w in others):
                found[option] = name
    return found


def end_to_end(vectors: Sequence[Vector]) -> Array | None:
    """The weights of vectors that are joined. A value that comes from no row stands only for itself."""
    if not any(isinstance(each, Weighted) for each in vectors):
        return None
    return np.concatenate([each.weights if isinstance(each, Weighted) else once(len(each)) for each in vectors])


def side_by_side(vectors: Sequence[Vector], length: int, is_arithmetic: bool = False) -> Array | None:
    """The weights of vectors that are used together, element by element."""
    found = [each.weights for each in vectors if isinstance(each, Weighted) and len(each) == length]
    if is_arithmetic and len(found) > 1:
        return np.where(np.isnan(found).any(0), BY_HAND, found[0])
    weights = next((each for each in found if is_arithmetic or not np.isnan(each[:, :2]).any()), None)
    if weights is not None and any(np.isnan(each[:, 2]).any() for each in found):
        return weights * [1, 1, BY_HAND]
    return weights


def row_for_row(function: Callable[..., Vector]) -> Callable[..., Vector]:
    """A function that gives a value for each row of its operands, made to pass their weights on."""

    def passing_on(*operands: Vector) -> Vector:
        if Weighted not in map(type, operands):
            return function(*operands)
        result = function(*map(unweighted, operands))
        return weighted(result, side_by_side(operands, len(result), result.kind == "number"))

    return passing_on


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
        counts, sampling, copy = np.where(np.isnan(weights), _ONCE, weights).T
        if copy.any():
            counts = counts / np.where(copy, np.count_nonzero(np.bincount(copy.astype(int))[1:]), 1)
        return Sample(values, counts, sampling)

    @property
    def weights(self) -> Array:
        return self.counts * self.sampling

    @property
    def cases(self) -> float:
        """Without the rounding error of adding up shares."""
        return round(float(self.counts.sum()), 6)

    def among(self, marked: Array | bool = True) -> "Sample":
        """Those that are marked and weigh something."""
        used = marked & (self.counts > 0) & (self.sampling > 0)
        return self if used.all() else Sample(self.values[used], self.counts[used], self.sampling[used])

    def total(self) -> float:
        """Of the cases in the sample, whatever the scale of their sampling weights."""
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
