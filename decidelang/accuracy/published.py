"""Draws of a published share that give back its interval."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Draw
from decidelang.core.vector import Array
from decidelang.stats.tails import normal_quantile

PUBLISHED_LEVEL = 0.95
NEARLY_NEVER = 1e-9


class Share(NamedTuple):
    """An estimate that is as sure, downwards and upwards, as if it had been found in so many people."""

    estimate: float
    below: float
    above: float

    @staticmethod
    def within(estimate: float, low: float, high: float) -> "Share":
        """From an interval at `PUBLISHED_LEVEL`. An end that was rounded to 0 or 1 takes the other's size."""
        squared = normal_quantile(PUBLISHED_LEVEL) ** 2
        below, above = (squared * end * (1 - end) / max((end - estimate) ** 2, 1e-30) for end in (low, high))
        return Share(estimate, below or above, above or below)

    def at(self, deviates: Array) -> Array:
        """The ends of Wilson's interval at these normal deviates."""
        step = deviates / np.sqrt(np.where(deviates < 0, self.below, self.above))
        half_width = step * np.sqrt(self.estimate * (1 - self.estimate) + step**2 / 4)
        return ((self.estimate + step**2 / 2 + half_width) / (1 + step**2)).clip(NEARLY_NEVER, 1 - NEARLY_NEVER)


@lru_cache(maxsize=4)
def _normal_scores(draws: int) -> Array:
    from statistics import NormalDist

    return np.array([NormalDist().inv_cdf(place / (draws + 1)) for place in range(1, draws + 1)])


def even_deviates(draws: int, rng: "np.random.Generator") -> Array:
    """(2, draws): the normal scores in two random orders, so that one figure's interval owes nothing to the seed."""
    return rng.permuted(np.tile(_normal_scores(draws), (2, 1)), axis=1)


def tables_of(sens: Array, spec: Array) -> Array:
    """(2, tables, 2): one test's chances of each result, with the condition and without."""
    return np.stack([np.column_stack([sens, 1 - sens]), np.column_stack([1 - spec, spec])])


def draw_of_shares(sens: Share, spec: Share) -> Draw:
    def draw(draws: int, rng: "np.random.Generator") -> Array:
        deviates = even_deviates(draws, rng)
        return tables_of(sens.at(deviates[0]), spec.at(deviates[1]))

    return draw


def shares_of_ratios(lr_pos: Array, lr_neg: Array) -> tuple[Array, Array]:
    """Sens and spec; NaN unless one result raises the odds and the other lowers them."""
    possible = ((lr_pos - 1) * (lr_neg - 1) < 0) & (np.minimum(lr_pos, lr_neg) >= 0)
    apart = np.where(possible, lr_pos - lr_neg, np.nan)
    return lr_pos * (1 - lr_neg) / apart, (lr_pos - 1) / apart
