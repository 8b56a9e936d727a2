"""A weighted table of cases, and the effective size behind each of its proportions."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.intervals import CLOPPER_PEARSON, WILSON, Wilson
from decidelang.stats.arithmetic import ratio


@dataclass(frozen=True, eq=False)
class Tally:
    """A table of cases: for each slot their number, total weight and total squared weight. If the cases are
    independent and weigh the same, those are one array.

    `products` (slots, slots) sums, over any clusters, the product of a cluster's weights in two slots. `saved` is what
    estimating the weights takes off the slots' covariance. In each cluster, the cases of a slot are a
    multiple of `copies`. With readers or imputations, `crossed` gives any variance and degrees of freedom that
    follow from each slot's influence. `sampled` (3, slots) sums the powers 0, 1 and 2 of any sampling weights.
    """

    cases: Array
    mass: Array
    square: Array
    heaviest: float
    products: Array | None
    saved: Array
    copies: int
    crossed: Callable[[Array], tuple[Array, float] | None] | None = None
    sampled: Array | None = None

    def proportion(self, part: list[int], whole: list[int]) -> Wilson:
        """The share of the mass in some slots that lies in a part of them, at its effective sample size."""
        total, method = float(self.mass[whole].sum()), WILSON
        if self.sampled is not None:
            cases, weights, squares = self.sampled[:, whole].sum(1)
            method = CLOPPER_PEARSON if cases * squares > weights**2 * (1 + TOLERANCE) else WILSON
        if not total:
            return Wilson(math.nan, 0.0, method=method)
        share = float(self.mass[part].sum()) / total
        if self.square is self.mass:
            return Wilson(share, total)
        influence = self.influence(part, whole)
        variance = float(self.square @ influence**2 - influence @ self.saved @ influence)
        alone = share * (1 - share) / variance if 0 < share < 1 and variance > 0 else total / self.heaviest
        if self.products is None:
            return Wilson(share, alone, method=method)
        clusters = total**2 / float(self.products[np.ix_(whole, whole)].sum())
        if not 0 < share < 1 or clusters < 2:
            return Wilson(share, min(clusters, alone), method=method)
        if crossed := self.crossed and self.crossed(influence):
            return Wilson(share, share * (1 - share) / crossed[0].item(), crossed[1], (0.0, alone), method=method)
        variance = max(float(influence @ self.products @ influence), 1e-300) * clusters / (clusters - 1)
        return Wilson(share, share * (1 - share) / variance, clusters - 1, (clusters, alone), method=method)

    def influence(self, part: list[int], whole: list[int]) -> Array:
        """Of a unit of mass in each slot on a proportion."""
        total, influence = self.mass[whole].sum(), np.zeros(len(self.mass))
        influence[whole] = -self.mass[part].sum() / total
        influence[part] += 1
        return influence / total

    @property
    def covariances(self) -> list[Array]:
        """Of the slots' masses: by case and then, if any, by cluster."""
        return [np.diag(self.square), *([] if self.products is None else [self.products])]

    def drawn(self, possible: Array, draws: int, seed: int) -> Array:
        """(draws, slots): the masses under Jeffreys' prior, half a case in each `possible` slot of either group.

        The first half of the slots are one group's. That case weighs at least what is usual in its group.
        """
        mass, square = self.mass.reshape(2, -1), self.square.reshape(2, -1)
        usual = ratio(square.sum(1), mass.sum(1))[:, None]
        half = np.where(mass > 0, np.maximum(ratio(square, mass), usual), self.heaviest)
        half = (half * (possible | mass.any(0)) * mass.any(1, keepdims=True)).ravel()
        mass, square = self.mass + half / 2, self.square + half**2 / 2
        unit, drawn = ratio(square, mass)[filled := mass > 0], np.zeros((draws, len(mass)), order="F")
        drawn[:, filled] = np.random.default_rng(seed).standard_gamma(mass[filled] / unit, (draws, len(unit))) * unit
        if not self.saved.any():
            return drawn
        error = np.sqrt(np.where(square > 0, square, 1.0))
        left, axes = np.linalg.eigh(np.eye(len(mass)) - self.saved / np.outer(error, error))
        shrunk = (drawn - mass) / error @ (axes * np.sqrt(left.clip(0))) @ axes.T * error
        return np.maximum(mass + shrunk, 0) * filled
