"""Areas under ROC curves, with DeLong's variances, or Obuchowski's for clusters."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.accuracy.spread import Spread, design_effect, saved_by_strata
from decidelang.core.vector import MISSING, POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ranked, shares
from decidelang.stats.intervals import UNDEFINED, Interval
from decidelang.stats.resampling import effective_count
from decidelang.stats.tails import normal_quantile

FEWEST_FOR_DELONG = 20
_MOST_CURVE_POINTS = 2000
_placed: WeakKeyDictionary[Sample, dict[str, Array]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Area:
    """`placements` is, for each cell, the share of the other group that it is correctly ranked against."""

    sample: Sample
    placements: Array

    @staticmethod
    def of(sample: Sample, test: str, rising: bool) -> "Area":
        """`sample` has no gap in the test. Ties count a half."""
        known = _placed.setdefault(sample, {})
        if test not in known:
            known[test] = _placements(sample, sample.codes[test], len(sample.markers[test].levels))
        return Area(sample, known[test] if rising else 1 - known[test])

    @staticmethod
    def of_scores(sample: Sample, scores: Array) -> "Area":
        """From a score for each cell, higher ones speaking for the target."""
        levels, rank = ranked(scores)
        return Area(sample, _placements(sample, rank, len(levels)))

    def __sub__(self, other: "Area") -> "Area":
        return Area(self.sample, self.placements - other.placements)

    @cached_property
    def estimate(self) -> float:
        if min(self.sample.cases) == 0:
            return math.nan
        area = float(np.average(self.placements, weights=self.sample.mass * (self.sample.outcome == POSITIVE)))
        return float(round(area)) if abs(area - round(area)) < 1e-12 else area

    @cached_property
    def spread(self) -> Spread:
        """By cluster, its degrees of freedom are Satterthwaite's over the two groups.

        Under selective checking they are his over the cases, since a few heavy ones can make most of the variance.
        """
        sample = self.sample
        if min(sample.independent) < 2:
            return Spread(math.nan)
        deviations = [mass * (self.placements - self.estimate) / mass.sum() for mass in self._masses]
        if sample.cluster is None or sample.clusters is None:
            squares = sum(deviations) ** 2 / sample.counts
            few_heavy = sample.strata and self._error_of_cases > TOLERANCE
            df = 2 * np.sum(squares) ** 2 / np.sum(squares**2 / sample.counts) if few_heavy else math.inf
            return Spread(self._error_of_cases, float(df))
        present, absent = (np.bincount(sample.cluster, deviation) for deviation in deviations)
        counts = np.array([*sample.independent, sample.clusters])
        parts = np.array([present @ present, absent @ absent, 2 * present @ absent]) * counts / (counts - 1)
        degrees = [max(1.0, effective_count(np.bincount(sample.cluster, mass)) - 1) for mass in self._masses]
        df = parts[:2].sum() ** 2 / (parts[:2] ** 2 / degrees).sum() if parts[:2].any() else min(degrees)
        return Spread(math.sqrt(max(0, parts.sum())), float(min(df, sample.clusters - 1)))

    @cached_property
    def _error_of_cases(self) -> float:
        """DeLong's, as if there were no clusters."""
        sample, variance = self.sample, 0.0
        if min(sample.independent) < 2:
            return math.nan
        for mass, cases in zip(self._masses, np.array(sample.cases) / sample.copies):
            squares = (mass * (self.placements - self.estimate) / mass.sum()) ** 2 / sample.counts
            variance += squares.sum() * sample.copies * cases / (cases - 1)
        deviations = sum(mass * (self.placements - self.estimate) / mass.sum() for mass in self._masses)
        return math.sqrt(max(0.0, variance - saved_by_strata(sample, np.reshape(deviations, (-1, 1)))[0, 0]))

    def reach(self, level: float) -> float:
        """Half the width of the symmetric interval, which clusters never make smaller."""
        return max(self.spread.reach(level), Spread(self._error_of_cases).reach(level))

    @property
    def p_value(self) -> float:
        """Of a difference between areas, against 0."""
        spreads = [spread for spread in (self.spread, Spread(self._error_of_cases)) if spread.error > TOLERANCE]
        same = 1.0 if self.estimate == 0 else math.nan
        return max((spread.p_value(self.estimate) for spread in spreads), default=same)

    def interval(self, level: float) -> Interval:
        """DeLong's, stretched to the score interval where a group is too small, or too well separated, for it.

        Weights and clusters skew the estimate more than that allows for, so it then also holds the interval on logits.
        """
        area, sample = self.estimate, self.sample
        if math.isnan(area):
            return UNDEFINED
        half = float(np.nan_to_num(Spread(self._error_of_cases).reach(level)))
        ends = [max(0.0, area - half), min(1.0, area + half)]
        if half > TOLERANCE and 0 < area < 1 and (sample.cluster is not None or sample.weight is not None):
            stretch = math.exp(min(50.0, self.reach(level) / (area * (1 - area))))
            ends += [area * factor / (area * factor + 1 - area) for factor in (1 / stretch, stretch)]
        if half <= TOLERANCE or sample.strata or min(self._effective_cases) < FEWEST_FOR_DELONG:
            ends += [self._score_limit(0.0, level), self._score_limit(1.0, level)]
        return min(ends), max(ends)

    @property
    def _masses(self) -> list[Array]:
        present = self.sample.outcome == POSITIVE
        return [self.sample.mass * present, self.sample.mass * ~present]

    @cached_property
    def _effective_cases(self) -> list[float]:
        sample, sizes = self.sample, []
        for mass in self._masses:
            size = mass.sum() ** 2 / (mass**2 / sample.counts).sum()
            if sample.cluster is not None:
                clusters = effective_count(np.bincount(sample.cluster, mass))
                varies = np.ptp(self.placements[mass > 0]) > TOLERANCE and clusters >= 2
                size = max(clusters, size / design_effect(sample, self.placements, mass > 0) if varies else 0)
            sizes.append(round(size, 6))
        return sizes

    def _score_limit(self, far: float, level: float) -> float:
        """Newcombe's limit on the side of `far`, with Hanley and McNeil's variance."""
        present, absent = self._effective_cases
        near, others = self.estimate, (present + absent) / 2 - 1
        for _ in range(50):
            area = (near + far) / 2
            variance = (
                area * (1 - area) * (1 + others * ((1 - area) / (2 - area) + area / (1 + area))) / (present * absent)
            )
            near, far = (
                (area, far) if (area - self.estimate) ** 2 <= normal_quantile(level) ** 2 * variance else (near, area)
            )
        return near


def measured(sample: Sample, *tests: str) -> Sample:
    """The cases that have a value for each of the tests."""
    has = np.logical_and.reduce([sample.codes[test] != MISSING for test in tests])
    return sample if has.all() else sample.take(has)


def directions(sample: Sample, test: str, level: float, scored_elsewhere: bool) -> list[bool]:
    """Whether higher values count as positive; then, if the data lean the other way but not clearly, that way too.

    Taking whichever direction scores better on the same cases would lift every useless marker above chance.
    """
    area = Area.of(measured(sample, test), test, rising=True)
    if not area.estimate < 0.5:
        return [True]
    return [False] if scored_elsewhere or area.interval(level)[1] < 0.5 else [True, False]


def paired(
    sample: Sample, first: tuple[str, list[bool]], second: tuple[str, list[bool]], level: float
) -> dict[str, float]:
    """The first marker's area less the second's, on the cases that have both. Each comes with its `directions`.

    The interval and the p value hold whichever of them is right.
    """
    both, found = measured(sample, first[0], second[0]), []
    for one, other in product(first[1], second[1]):
        gap = Area.of(both, first[0], one) - Area.of(both, second[0], other)
        half = gap.reach(level) if gap.reach(level) > TOLERANCE else math.nan
        found.append((gap.estimate, gap.estimate - half, gap.estimate + half, gap.p_value))
    estimates, lows, highs, p_values = np.array(found).clip(-1, 1).T
    p = 1.0 if estimates.min() < 0 < estimates.max() else p_values.max()
    return {
        "auc_diff": estimates[0],
        "auc_diff_low": lows.min(),
        "auc_diff_high": highs.max(),
        "p_value": p,
        "n_paired": sum(both.cases),
    }


def curve(sample: Sample, test: str, rising: bool) -> tuple[Array, Array]:
    """Sensitivity and specificity at each cut-off, thinned evenly if there are very many."""
    by_level = _by_level(sample, sample.codes[test], len(sample.markers[test].levels))
    sens, alarms = (np.append(0, (group[::-1] if rising else group).cumsum()) for group in by_level)
    kept = np.linspace(0, len(sens) - 1, min(len(sens), _MOST_CURVE_POINTS)).round().astype(int)
    return sens[kept].clip(0, 1), (1 - alarms[kept]).clip(0, 1)


def points(levels: Array, rank: Array, present: Array, mass: Array, rising: bool, most: int) -> dict[str, Array]:
    """Sensitivity and specificity with each level as the cut-off, which is itself positive, and with none positive.

    Past the `most` cut-offs, they are thinned evenly.
    """
    order, size = slice(None, None, 1 if rising else -1), len(levels)
    both = np.bincount(rank + size * ~present, mass, 2 * size).reshape(2, size)[:, order]
    seen = both.any(0)
    kept = np.linspace(0, seen.sum(), min(seen.sum() + 1, most)).round().astype(int)
    below = np.pad(shares(both[:, seen]).cumsum(1), ((0, 0), (1, 0)))[:, kept].round(12)
    missed, cleared = np.where(both.any(1, keepdims=True), below, np.nan)
    cutoffs = np.append(levels[order][seen], np.inf if rising else -np.inf)
    return {"cutoff": cutoffs[kept], "sens": 1 - missed, "spec": cleared}


def _placements(sample: Sample, rank: Array, levels: int) -> Array:
    present, absent = _by_level(sample, rank, levels)
    beats, beaten_by = absent.cumsum() - absent / 2, 1 - present.cumsum() + present / 2
    return np.where(sample.outcome == POSITIVE, beats[rank], beaten_by[rank])


def _by_level(sample: Sample, rank: Array, levels: int) -> Array:
    absent = sample.outcome != POSITIVE
    return shares(np.bincount(rank + levels * absent, sample.mass, 2 * levels).reshape(2, levels))
