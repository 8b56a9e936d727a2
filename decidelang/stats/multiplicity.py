"""Allowing for having looked more than once."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.tails import normal_quantile, two_sided_p


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def widened(self, error: float, level: float) -> "Estimate":
        """By a further, independent standard error."""
        below, above = (math.hypot(self.value - end, normal_quantile(level) * error) for end in (self.low, self.high))
        return Estimate(self.value, self.value - below, self.value + above)

    def p_value(self, level: float) -> float:
        """Against 0, as the side of the interval that faces it implies."""
        if abs(self.value) <= TOLERANCE:
            return 1.0
        reach = self.value - (self.low if self.value > 0 else self.high)
        return two_sided_p(normal_quantile(level) * self.value / reach) if reach else 0.0


def holm(p_values: Sequence[float] | Array) -> Array:
    """P values adjusted for having made all these comparisons; NaN ones do not count."""
    values = np.asarray(p_values, dtype=float)
    order = np.argsort(values)
    remaining = np.count_nonzero(~np.isnan(values)) - np.arange(len(values))
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(values[order] * remaining))
    return adjusted


def p_over_looks(p_value: float | Array, looks: int) -> Array:
    """A p value that allows for the same question having been asked `looks` times (Bonferroni)."""
    return np.minimum(1.0, np.asarray(p_value, dtype=float) * looks)


def level_over_looks(level: float, looks: int) -> float:
    """The level of each of `looks` intervals that together hold at `level`."""
    return 1 - (1 - level) / looks


class CorrelatedLooks:
    """Looks at the same people, and how many independent ones they amount to (max-t; Westfall and Young 1993).

    Each look is added as its draws from resamples that are common to them all.
    """

    def __init__(self) -> None:
        self._largest: Array | float = 0.0
        self._distinct: set[bytes] = set()

    def add(self, draws: Array) -> None:
        known = draws[np.isfinite(draws)]
        if len(known) > 1 and (spread := known.std()) > TOLERANCE:
            size = np.nan_to_num(np.abs(draws - known.mean()) / spread, posinf=0)
            self._largest = np.maximum(self._largest, size)
            self._distinct.add(size[:16].round(6).tobytes())

    def independent(self, level: float) -> float:
        """How many independent looks would need as large a statistic for all to hold at this level."""
        most = len(self._distinct)
        if most <= 1:
            return 1.0
        each = two_sided_p(float(np.quantile(self._largest, level)))
        return min(max(math.log(level) / math.log1p(-max(each, 1e-300)), 1.0), most)


def adjusted(found: Estimate, p_value: float, looks: float, level: float) -> tuple[Estimate, float]:
    """A difference's interval and p value, allowing for independent `looks` (Sidak).

    The interval excludes 0 just when the p value is below 1 - level: where they would disagree, its end is the test's.
    """
    value, low, high = found
    if math.isnan(value + low + high + p_value):
        return Estimate(value, math.nan, math.nan), math.nan
    if low <= 0 <= high:
        p_value = max(p_value, 1 - level)
    together = p_value if 1 in (looks, p_value) else -math.expm1(looks * math.log1p(-p_value))
    needed, sign = normal_quantile(level ** (1 / looks)), math.copysign(1, value)
    near, far = sorted(sign * (value + (end - value) * needed / normal_quantile(level)) for end in (low, high))
    if (near > 0) != (together < 1 - level):
        reached = -NormalDist().inv_cdf(max(p_value, 1e-300) / 2)
        near = abs(value) * (1 - needed / max(reached, needed / 2))
    return Estimate(value, *sorted((sign * near, sign * far))), together
