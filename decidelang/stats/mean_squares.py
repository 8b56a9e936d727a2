"""Intervals for sums and ratios of independent mean squares, by the modified large-sample method of Ting et al."""

import math
from itertools import product
from typing import NamedTuple

from decidelang.core.vector import Array
from decidelang.stats.tails import f_quantile

_ENDLESS = 1e12


class MeanSquares(NamedTuple):
    values: Array
    df: Array

    def limits(self, weights: Array, level: float) -> tuple[float, float]:
        """Of the weighted sum of their expectations."""
        return self._lowest(weights, level), -self._lowest(-weights, level)

    def ratio_limits(self, top: Array, bottom: Array, level: float) -> tuple[float, float]:
        """Of one weighted sum over another, where that lies within 1 of 0. With two squares it is the F interval."""
        return self._lowest_ratio(top, bottom, level), -self._lowest_ratio(-top, bottom, level)

    def _lowest_ratio(self, top: Array, bottom: Array, level: float) -> float:
        high = float(top @ self.values / (bottom @ self.values))
        low = min(high, -1.0)
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (middle, high) if self._lowest(top - middle * bottom, level) > 0 else (low, middle)
        return high

    def _lowest(self, weights: Array, level: float) -> float:
        terms, df, tail = (weights * self.values).tolist(), self.df.tolist(), (1 - level) / 2
        rising, falling = ([at for at, term in enumerate(terms) if sign * term > 0] for sign in (1, -1))
        slack = {at: 1 - 1 / f_quantile(1 - tail, df[at], _ENDLESS) for at in rising}
        slack |= {at: 1 / f_quantile(tail, df[at], _ENDLESS) - 1 for at in falling}
        variance = sum((share * terms[at]) ** 2 for at, share in slack.items())
        for up, down in product(rising, falling):
            f = f_quantile(1 - tail, df[up], df[down])
            variance -= ((f - 1) ** 2 - (slack[up] * f) ** 2 - slack[down] ** 2) / f * terms[up] * terms[down]
        return sum(terms) - math.sqrt(max(variance, 0))
