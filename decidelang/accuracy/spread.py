"""Sampling error by formula, allowing for weights and clusters. Clusters never make it smaller."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from decidelang.accuracy.patterns import distinct_rows
from decidelang.accuracy.sample import Sample
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.stats.intervals import Interval, ratio_interval
from decidelang.stats.resampling import effective_count
from decidelang.stats.tails import normal_quantile, t_quantile, two_sided_p

Slots = list[int]
_typical: WeakKeyDictionary[Sample, float] = WeakKeyDictionary()


class Spread(NamedTuple):
    """A standard error, and its degrees of freedom."""

    error: float
    df: float = math.inf

    def reach(self, level: float) -> float:
        return t_quantile(level, self.df) * self.error

    def p_value(self, estimate: float) -> float:
        return two_sided_p(estimate / self.error, self.df) if self.error else math.nan


@dataclass(frozen=True, eq=False)
class Tally:
    """For each slot of a table: its cases, their total weight, and their total squared weight.

    `products` (slots, slots) sums, over any clusters, the product of a cluster's weights in two slots.
    `saved` (slots, slots) is what estimating the weights in strata takes off the slots' covariance.
    """

    cases: Array
    mass: Array
    square: Array
    heaviest: float
    products: Array | None = None
    saved: Array | None = None

    @staticmethod
    def of(sample: Sample, slot: Array, slots: int, cell: Array, cases: Array) -> "Tally":
        """From entries: `cases` cases of cell `cell` lie in slot `slot`."""
        counted = np.bincount(slot, cases, slots).round(9)
        mass, square, heaviest = counted, counted, 1.0
        if sample.weight is not None:
            weight, heaviest = sample.weight[cell], float(sample.weight.max())
            cases = cases * weight
            mass, square = np.bincount(slot, cases, slots), np.bincount(slot, cases * weight, slots)
        if sample.cluster is None:
            strata = sample.strata
            saved = strata.saved(strata.totals(cell, cases, slot, slots)) if strata else None
            return Tally(counted, mass, square, heaviest, saved=saved)
        used, products, clusters = np.flatnonzero(mass), np.zeros((slots, slots)), len(sample.source.units.sizes)
        place = (np.cumsum(mass > 0) - 1).clip(0)[slot] * clusters + sample.cluster[cell]
        table = np.bincount(place, cases, max(1, len(used)) * clusters).reshape(-1, clusters)[: len(used)]
        products[np.ix_(used, used)] = table @ table.T
        return Tally(counted, mass, square * sample.copies, heaviest * sample.copies, products)

    def share(self, part: Slots, whole: Slots, level: float) -> tuple[float, float]:
        """A share, and the number of independent, unweighted cases that would estimate it as precisely.

        With clusters that comes from the ratio estimator's variance, and is cut by (z / t)^2 for that variance being
        estimated (Korn and Graubard). It lies between the number of clusters and the number without clusters.
        """
        total = float(self.mass[whole].sum())
        if total == 0:
            return math.nan, 0.0
        share, alone = float(self.mass[part].sum()) / total, self._without_clusters(part, whole)
        if self.products is None:
            return share, alone
        clusters = total**2 / self.products[np.ix_(whole, whole)].sum()
        if share in (0, 1) or clusters < 2:
            return share, min(clusters, alone)
        influence = self._influence(part, whole)
        variance = max(influence @ self.products @ influence, 1e-300) * clusters / (clusters - 1)
        size = share * (1 - share) / variance * (normal_quantile(level) / t_quantile(level, clusters - 1)) ** 2
        return share, float(min(max(size, clusters), alone))

    def ratio_interval(self, top: tuple[Slots, Slots], bottom: tuple[Slots, Slots], level: float) -> Interval:
        """Of one share over another. Clusters that have cases in both make the two go together."""
        (first, first_size), (second, second_size) = self.share(*top, level), self.share(*bottom, level)
        if self.products is not None and first > 0 and second > 0:
            one, other = self._influence(*top) / first, self._influence(*bottom) / second
            apart = one @ self.products @ one + other @ self.products @ other
            together = (one - other) @ self.products @ (one - other)
            gain = min(float(apart / together), 2.0) if min(apart, together) > 0 else 1.0
            first_size = min(first_size * gain, self._without_clusters(*top))
            second_size = min(second_size * gain, self._without_clusters(*bottom))
        elif self.saved is not None and 0 < first < 1 and 0 < second < 1:
            one, other = self._influence(*top) / first, self._influence(*bottom) / second
            gain = (self._variance(one) + self._variance(other)) / self._variance(one - other)
            first_size, second_size = first_size * gain, second_size * gain
        return ratio_interval(first, first_size, second, second_size, level)

    def design_effect(self) -> float:
        """How many times over, on average, clusters raise the variance of a slot's share (Rao and Scott)."""
        everything = list(range(len(self.mass)))
        varying = [slot for slot in everything if 0 < self.mass[slot] < self.mass.sum()]
        if self.products is None or not varying:
            return 1.0
        influences = [self._influence([slot], everything) for slot in varying]
        return max(1.0, float(np.mean([each @ self.products @ each / (self.square @ each**2) for each in influences])))

    def _influence(self, part: Slots, whole: Slots) -> Array:
        total, influence = self.mass[whole].sum(), np.zeros(len(self.mass))
        influence[whole] = -self.mass[part].sum() / total
        influence[part] += 1
        return influence / total

    def _without_clusters(self, part: Slots, whole: Slots) -> float:
        total = float(self.mass[whole].sum())
        share = float(self.mass[part].sum()) / total
        if share in (0, 1):
            return total / self.heaviest
        return share * (1 - share) / self._variance(self._influence(part, whole))

    def _variance(self, influence: Array) -> float:
        """Without clusters."""
        return float(self.square @ influence**2 - (0 if self.saved is None else influence @ self.saved @ influence))


def pattern_tallies(sample: Sample, place: Array, slots: Sequence[int], size: int) -> tuple[list[Tally], Array]:
    """The distinct tallies of having a pattern or not, and which is each pattern's. `place` is each cell's pattern.

    `slots` are those of the cases with the pattern, with and without the target, and then of the other cases.
    """
    patterns, absent = int(place.max()) + 1, sample.outcome != POSITIVE
    weight = np.ones(len(place)) if sample.weight is None else sample.weight
    layout = np.zeros((4, size))
    layout[np.arange(4), list(slots)] = 1
    parts = []
    for power in range(3):
        own = np.bincount(place * 2 + absent, sample.counts * weight**power, 2 * patterns).reshape(patterns, 2)
        parts.append((np.hstack([own, own.sum(0) - own]) @ layout)[:, None])
    if sample.cluster is not None:
        layout[:2] -= layout[2:]
        parts.append(layout.T @ _pattern_products(sample, sample.cluster, place, patterns) @ layout)
    kinds, kind = np.unique(np.concatenate(parts, axis=1), axis=0, return_inverse=True)
    copies, heaviest = sample.copies, float(weight.max())
    tallies = [Tally(t[0], t[1], t[2] * copies, heaviest * copies, t[3:] if len(t) > 3 else None) for t in kinds]
    return tallies, kind.ravel()


def _pattern_products(sample: Sample, cluster: Array, place: Array, patterns: int) -> Array:
    """(patterns, 4, 4): sums of products of a cluster's mass with the pattern in each group, and its mass in each."""
    first, pair = distinct_rows([(place, patterns), (cluster, int(cluster.max()) + 1)])
    groups = [sample.mass * (sample.outcome == POSITIVE), sample.mass * (sample.outcome != POSITIVE)]
    whole = np.array([np.bincount(cluster, mass) for mass in groups])
    columns = [*(np.bincount(pair, mass) for mass in groups), *whole[:, cluster[first]]]
    products = np.array([[np.bincount(place[first], a * b, patterns) for a in columns] for b in columns]).T
    products[:, 2:, 2:] = whole @ whole.T
    return products


def degrees_of(sample: Sample) -> float:
    """One less than the effective number of clusters in the group that has fewer; infinite without clusters."""
    if sample.cluster is None:
        return math.inf
    groups = (np.bincount(sample.cluster, sample.mass * (sample.outcome == group)) for group in (POSITIVE, NEGATIVE))
    return max(1.0, min((effective_count(group) for group in groups if group.any()), default=0) - 1)


def covariance_of(sample: Sample, scores: Array) -> Array:
    """(k, k): the covariance of the weighted sums of `scores` (cells, k), each of which sums to about 0."""
    sums = scores * sample.mass[:, None]
    if sample.cluster is None or sample.clusters is None:
        return (sums.T / sample.counts) @ sums - saved_by_strata(sample, sums)
    sums = np.column_stack([np.bincount(sample.cluster, column) for column in sums.T])
    return sums.T @ sums * sample.clusters / max(1, sample.clusters - 1)


def spread_of(sample: Sample, influence: Array) -> Spread:
    """Of the weighted sum of `influence`, which has a value a cell and sums to 0."""
    variance = max(float(covariance_of(sample, influence[:, None])[0, 0]), _variance_of_cases(sample, influence))
    return Spread(math.sqrt(variance), degrees_of(sample))


def design_effect(sample: Sample, values: Array, among: Array | None = None) -> float:
    """How many times over clusters raise the variance of the mean of `values` in the cells marked `among`."""
    if sample.cluster is None or not (mass := sample.mass * (1 if among is None else among)).any():
        return 1.0
    influence = (values - np.average(values, weights=mass)) * (mass > 0)
    alone = _variance_of_cases(sample, influence) / sample.copies
    return spread_of(sample, influence).error ** 2 / alone if alone else 1.0


def design_effect_on_results(sample: Sample, results: Array) -> float:
    """How many cases say as much about the shares of positive results as one independent, unweighted case."""
    if sample.cluster is None and sample.weight is None:
        return 1.0
    given, positive, mass = results != MISSING, results == POSITIVE, sample.mass
    off = given * (positive - mass @ positive / (mass @ given))
    if sample.cluster is None:
        variance = (mass**2 / sample.counts) @ (off**2).sum(1)
    else:
        variance = sum((np.bincount(sample.cluster, mass * column) ** 2).sum() for column in off.T)
    return float(max(sample.copies, variance / (mass @ (off**2).sum(1) * mass.sum() / sample.counts.sum())))


def typical_design_effect(sample: Sample) -> float:
    """The mean over the tests' tables by outcome, with a marker halved at its middle value."""
    if sample.cluster is None or not sample.codes:
        return 1.0
    if sample not in _typical:
        effects, cells = [], np.arange(len(sample.counts))
        for name, codes in sample.codes.items():
            middle = len(sample.markers[name].levels) // 2 if name in sample.markers else POSITIVE
            slot = (sample.outcome == POSITIVE) * 2 + (codes >= middle)
            effects.append(Tally.of(sample, slot, 4, cells, sample.counts).design_effect())
        _typical[sample] = float(np.mean(effects)) * sample.copies
    return _typical[sample]


def _variance_of_cases(sample: Sample, influence: Array) -> float:
    saved = float(saved_by_strata(sample, (sample.mass * influence)[:, None])[0, 0])
    return max(0.0, float((sample.mass**2 / sample.counts) @ influence**2) * sample.copies - saved)


def saved_by_strata(sample: Sample, sums: Array) -> Array:
    """(k, k): what estimating the weights takes off the covariance of the totals of `sums` (cells, k)."""
    if not (strata := sample.counted_strata):
        return np.zeros((sums.shape[1],) * 2)
    return strata.saved(np.hstack([strata.totals(slice(None), column) for column in sums.T]))
