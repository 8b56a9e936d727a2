"""Areas under ROC curves, with DeLong's variances."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.core.vector import MISSING, POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import shares
from decidelang.stats.intervals import UNDEFINED, Interval, normal_quantile, two_sided_p

FEWEST_FOR_DELONG = 20
_MOST_CURVE_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Area:
    """`placements` is, for each cell, the share of the other group that it is correctly ranked against."""

    sample: Sample
    placements: Array

    @staticmethod
    def of(sample: Sample, test: str, rising: bool) -> "Area":
        """`sample` has no gap in the test. Ties count a half."""
        codes = sample.codes[test]
        present, absent = _by_level(sample, test)
        beats, beaten_by = absent.cumsum() - absent / 2, 1 - present.cumsum() + present / 2
        placements = np.where(sample.outcome == POSITIVE, beats[codes], beaten_by[codes])
        return Area(sample, placements if rising else 1 - placements)

    def __sub__(self, other: "Area") -> "Area":
        return Area(self.sample, self.placements - other.placements)

    @cached_property
    def estimate(self) -> float:
        if min(self.sample.cases) == 0:
            return math.nan
        area = float(np.average(self.placements, weights=self.sample.mass * (self.sample.outcome == POSITIVE)))
        return float(round(area)) if abs(area - round(area)) < 1e-12 else area

    @cached_property
    def standard_error(self) -> float:
        sample, variance = self.sample, 0.0
        if min(sample.cases) < 2:
            return math.nan
        squares = sample.mass**2 / sample.counts * (self.placements - self.estimate) ** 2
        for group, cases in zip((sample.outcome == POSITIVE, sample.outcome != POSITIVE), sample.cases):
            variance += (squares * group).sum() / (sample.mass * group).sum() ** 2 * cases / (cases - 1)
        return math.sqrt(variance)

    def interval(self, level: float) -> Interval:
        """DeLong's, stretched to the score interval where a group is too small, or too well separated, for it."""
        if math.isnan(self.estimate):
            return UNDEFINED
        half = normal_quantile(level) * np.nan_to_num(self.standard_error)
        low, high = max(0.0, self.estimate - half), min(1.0, self.estimate + half)
        if half > TOLERANCE and min(self._effective_cases) >= FEWEST_FOR_DELONG:
            return low, high
        return min(low, self._score_limit(0.0, level)), max(high, self._score_limit(1.0, level))

    @cached_property
    def _effective_cases(self) -> list[float]:
        sample = self.sample
        if sample.weight is None:
            return list(sample.cases)
        groups = sample.outcome == POSITIVE, sample.outcome != POSITIVE
        return [sample.mass[group].sum() ** 2 / (sample.mass * sample.weight)[group].sum() for group in groups]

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
        estimate, error = gap.estimate, gap.standard_error
        if error > TOLERANCE:
            half, p = normal_quantile(level) * error, two_sided_p(estimate / error)
        else:
            half, p = math.nan, 1.0 if estimate == 0 else math.nan
        found.append((estimate, estimate - half, estimate + half, p))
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
    sens, alarms = (np.append(0, (group[::-1] if rising else group).cumsum()) for group in _by_level(sample, test))
    kept = np.linspace(0, len(sens) - 1, min(len(sens), _MOST_CURVE_POINTS)).round().astype(int)
    return sens[kept].clip(0, 1), (1 - alarms[kept]).clip(0, 1)


def _by_level(sample: Sample, test: str) -> tuple[Array, Array]:
    levels, present = len(sample.markers[test].levels), sample.outcome == POSITIVE
    both = shares(np.bincount(sample.codes[test] + levels * ~present, sample.mass, 2 * levels).reshape(2, levels))
    return both[0], both[1]
