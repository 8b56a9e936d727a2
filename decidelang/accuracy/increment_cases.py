"""Incremental validity from cases, with its F test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.increment import r_squared
from decidelang.core.chunks import chunks
from decidelang.core.vector import Array


class Predictor(NamedTuple):
    """Numbers, or codes from 0 for that many `categories`."""

    values: Array
    categories: int = 0

    @property
    def width(self) -> int:
        return self.categories - 1 if self.categories else 1


@dataclass(frozen=True, eq=False)
class Regression:
    """Complete rows. Each stands for `counts` cases, each of which has the `sampling` weight."""

    base: Sequence[Predictor]
    added: Sequence[Predictor]
    has_target: Array
    counts: Array
    sampling: Array | None = None

    @property
    def base_width(self) -> int:
        return sum(predictor.width for predictor in self.base)

    @cached_property
    def _mass(self) -> Array:
        return self.counts * (1.0 if self.sampling is None else self.sampling / self.sampling.max())

    @property
    def base_rate(self) -> float:
        return float(self._mass[self.has_target].sum() / self._mass.sum())

    def _designs(self) -> Iterator[tuple[slice, Array]]:
        """Some rows at a time: a column of ones, the predictors and the outcome."""
        predictors = [p if p.categories else Predictor(_scaled(p.values)) for p in (*self.base, *self.added)]
        for rows in chunks(len(self.counts), sum(predictor.width for predictor in predictors) + 2):
            columns = [
                values[rows, None] == np.arange(1, categories) if categories else values[rows]
                for values, categories in predictors
            ]
            yield rows, np.column_stack([np.ones(rows.stop - rows.start), *columns, self.has_target[rows]])

    @cached_property
    def _products(self) -> Array:
        """The mean products of the design's columns, with the target and without."""
        weights = [self._mass * group / (self._mass @ group) for group in (self.has_target, ~self.has_target)]
        return np.sum([[(x.T * weight[rows]) @ x for weight in weights] for rows, x in self._designs()], axis=0)

    def moments(self, base_rate: Array) -> Array:
        """Covariances in a population with each of these base rates."""
        rate = base_rate[:, None, None]
        products = rate * self._products[0] + (1 - rate) * self._products[1]
        return products[:, 1:, 1:] - products[:, 1:, :1] * products[:, :1, 1:]

    @cached_property
    def informative(self) -> Array:
        """Which of the predictors' columns those before them do not determine."""
        return r_squared(self.moments(np.array([self.base_rate])), self.base_width)[1][:, 0]

    def f_test(self) -> dict[str, float]:
        """Whether the added predictors add anything, in the sample as it was drawn."""
        from scipy.special import fdtrc

        ((before,), (after,)), _ = r_squared(self.moments(np.array([self.base_rate])), self.base_width)
        cases = float(self.counts.sum())
        df1, df2 = int(self.informative[self.base_width :].sum()), cases - self.informative.sum() - 1
        if df1 == 0 or df2 < 1 or before == 1:
            f = math.nan
        elif after == 1:
            f = math.inf
        else:
            f = (after - before) / df1 / ((1 - after) / df2) if self.sampling is None else self._wald(df1)
        return {"n": cases, "f": f, "df1": df1, "df2": df2, "p_value": float(fdtrc(df1, df2, f))}

    def _wald(self, added: int) -> float:
        """Wald's F with the sandwich covariance, which allows for sampling weights."""
        used = np.flatnonzero([True, *self.informative])
        products = (self.base_rate * self._products[0] + (1 - self.base_rate) * self._products[1]) * self._mass.sum()
        bread = np.linalg.inv(products[np.ix_(used, used)])
        weights, meat, cases = bread @ products[used, -1], np.zeros_like(bread), self.counts.sum()
        for rows, x in self._designs():
            scores = x[:, used] * ((x[:, -1] - x[:, used] @ weights) * self._mass[rows] / self.counts[rows])[:, None]
            meat += (scores.T * self.counts[rows]) @ scores
        covariance = (bread @ meat @ bread)[-added:, -added:] * cases / (cases - 1)
        return float(weights[-added:] @ np.linalg.pinv(covariance, hermitian=True) @ weights[-added:]) / added


def _scaled(values: Array) -> Array:
    """Centred and of modest size, so that sums of products lose no digits; a constant becomes exactly 0."""
    if values.min() == values.max():
        return np.zeros(len(values))
    values = values / np.abs(values).max()
    values = values - values.mean()
    return values / np.abs(values).max()
