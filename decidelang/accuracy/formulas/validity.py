"""How well scores rank cases that they were not learned from: the area under the ROC curve, or a correlation.

Cross-validation varies more from study to study than its cases alone suggest, because each case is also learned from:
up to twice as much where nothing is there to learn. `instability` says how much of that second variance to add.
"""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.formula import AIM
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.roc import FEWEST_FOR_DELONG, Area
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.spread import Spread, spread_of
from decidelang.core.vector import POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.intervals import UNDEFINED, Interval
from decidelang.stats.logistic import logit, probability

_MOST_CURVE_POINTS = 2000
_SQUARED_Z_OF_LUCK = 10
_MOST_ADDED_TO_A_DIFFERENCE = 2


def instability(apparent: float, held_out: float, apparent_error: float, error: float) -> float:
    """From 0 to 1, given how far above chance a figure is on the cases learned from and on others.

    It is the greatest of three signs: the share that is lost out of sample; how easily luck could give the apparent
    figure, since a lucky predictor wins in every fold and loses nothing; and how far apart the two figures are, either
    way, since the final formula may have made a choice that most folds did not. The constants are from simulation.
    """
    if not apparent > 0:
        return 1.0
    lost = apparent - held_out
    signs = lost / apparent, _SQUARED_Z_OF_LUCK * (apparent_error / apparent) ** 2, ratio(lost, error) ** 2 / 2
    return float(np.nan_to_num(np.array(signs, dtype=float)).max().clip(0, 1))


class Validity(NamedTuple):
    """`influence` has a value a cell: an area's placements, or a correlation's influence.

    `of_learning` is the variance that cross-validation adds to that of the cases.
    """

    sample: Sample
    estimate: float
    influence: Array
    of_learning: float = 0.0

    @staticmethod
    def of(calls: Calls) -> "Validity":
        """`calls` has a score for every case."""
        found = _correlation(calls) if AIM in calls.sample.codes else _area(calls)
        if calls.on_own_cases is None:
            return found
        own, chance = Validity.of(calls.on_own_cases), 0.0 if found.name == "r" else 0.5
        errors = own.spread.error, found.spread.error
        share = instability(own.estimate - chance, found.estimate - chance, *errors)
        return found._replace(of_learning=share * float(np.nan_to_num(errors).max()) ** 2)

    @property
    def name(self) -> str:
        return "r" if AIM in self.sample.codes else "auc"

    @property
    def spread(self) -> Spread:
        """From the cases alone."""
        if math.isnan(self.estimate):
            return Spread(math.nan)
        if self.name == "auc":
            return Area(self.sample, self.influence).spread
        spread, cases = spread_of(self.sample, self.influence), sum(self.sample.cases)
        return Spread(spread.error * math.sqrt(cases / max(1, cases - 3)), min(2 * spread.df, max(1, cases - 3)))

    def interval(self, level: float) -> Interval:
        if math.isnan(self.estimate):
            return UNDEFINED
        spread = self.spread
        reach = spread._replace(error=math.sqrt(spread.error**2 + self.of_learning)).reach(level)
        if self.name == "r":
            return _around((1 + self.estimate) / 2, reach / 2, -1)
        low, high = Area(self.sample, self.influence).interval(level)
        if not self.of_learning or not 0 < self.estimate < 1:
            return low, high
        wide = _around(self.estimate, reach, 0)
        ample = reach > TOLERANCE and min(self.sample.independent) >= FEWEST_FOR_DELONG
        return wide if ample else (min(low, wide[0]), max(high, wide[1]))

    def against(self, other: "Validity", level: float) -> dict[str, float]:
        """This less another on the same cases, with its interval and `p_value`."""
        gap = Validity(self.sample, self.estimate - other.estimate, self.influence - other.influence)
        spread, name = gap.spread, f"{self.name}_diff"
        further = min(self.of_learning + other.of_learning, _MOST_ADDED_TO_A_DIFFERENCE * spread.error**2)
        spread = spread._replace(error=math.sqrt(spread.error**2 + further))
        if not spread.error > TOLERANCE:
            same = abs(gap.estimate) <= TOLERANCE
            ends = 0.0 if same else math.nan
            return {name: 0.0 if same else gap.estimate, f"{name}_low": ends, f"{name}_high": ends, "p_value": ends + 1}
        reach, most = spread.reach(level), 2 if self.name == "r" else 1
        low, high = max(-most, gap.estimate - reach), min(most, gap.estimate + reach)
        return {name: gap.estimate, f"{name}_low": low, f"{name}_high": high, "p_value": spread.p_value(gap.estimate)}


def answered(*each: Calls) -> list[Calls]:
    """Calls on one sample, among the cases that all of them give a score."""
    cells = np.ones(len(each[0].sample.counts), dtype=bool)
    for calls in each:
        assert calls.score is not None
        cells[calls.cell[np.isnan(calls.score)]] = False
    return [calls if cells.all() else calls.among(cells) for calls in each]


def curve(calls: Calls) -> tuple[Array, Array]:
    """Sensitivity and specificity at each cut-off of the scores, pooled over any folds and thinned evenly."""
    assert calls.score is not None
    levels, rank = np.unique(-calls.score, return_inverse=True)
    absent = calls.sample.outcome[calls.cell] != POSITIVE
    both = shares(np.bincount(rank + len(levels) * absent, mass_of(calls), 2 * len(levels)).reshape(2, len(levels)))
    kept = np.linspace(0, len(levels), min(len(levels) + 1, _MOST_CURVE_POINTS)).round().astype(int)
    sens, alarms = np.insert(both.cumsum(1), 0, 0, axis=1)[:, kept].clip(0, 1)
    return sens, 1 - alarms


def mass_of(calls: Calls) -> Array:
    """The weight of each entry."""
    return calls.cases if calls.sample.weight is None else calls.cases * calls.sample.weight[calls.cell]


def _around(share: float, reach: float, floor: float) -> Interval:
    """An interval that is symmetric in the logit of a share, stretched to run from `floor` to 1."""
    half = float(ratio(reach, share * (1 - share))) if 0 < share < 1 else 0.0
    low, high = floor + (1 - floor) * probability(logit(share) + np.array([-half, half]))
    return float(low), float(high)


def _area(calls: Calls) -> Validity:
    """Cases are ranked only against those of their own fold, since each fold's formula has a level of its own."""
    sample, present, mass = calls.sample, calls.sample.outcome[calls.cell] == POSITIVE, mass_of(calls)
    assert calls.score is not None
    if not min(sample.cases):
        return Validity(sample, math.nan, np.zeros(len(sample.counts)))
    if calls.fold is None:
        area = Area.of_scores(sample, calls.score)
        return Validity(sample, area.estimate, area.placements)
    fold = calls.fold if np.bincount(calls.fold, present) @ np.bincount(calls.fold, ~present) else calls.fold * 0
    order = np.argsort(calls.score)
    order = order[np.argsort(fold[order].astype(np.min_scalar_type(fold.max())), kind="stable")]
    fold, score, present, weight = fold[order], calls.score[order], present[order], mass[order]
    new = np.append(True, (score[1:] != score[:-1]) | (fold[1:] != fold[:-1]))
    tie = np.cumsum(new) - 1

    def under(group: Array) -> tuple[Array, Array]:
        """For each entry, the group's weight in its fold: below it, with half of what is tied, and in all."""
        tied, whole = np.bincount(tie, weight * group), np.bincount(fold, weight * group)
        return (tied.cumsum() - tied / 2)[tie] - (whole.cumsum() - whole)[fold], whole[fold]

    (absent_under, absent_all), (present_under, present_all) = under(~present), under(present)
    right = np.where(present, absent_under, present_all - present_under)
    met = np.where(present, absent_all, present_all)
    pairs = float((weight * present) @ met)
    estimate = float((weight * present) @ right) / pairs
    estimate = round(estimate, 0 if min(estimate, 1 - estimate) < TOLERANCE else 12)
    moved = np.empty(len(order))
    moved[order] = (right - estimate * met) / pairs * np.where(present, weight @ present, weight @ ~present)
    return Validity(sample, estimate, estimate + calls.by_cell(moved))


def _correlation(calls: Calls) -> Validity:
    sample, mass = calls.sample, mass_of(calls)
    assert calls.score is not None
    standard: list[Array] = []
    for values in (calls.score, sample.markers[AIM].levels[sample.codes[AIM]][calls.cell]):
        if not len(values) or values.min() == values.max():
            return Validity(sample, 0.0 if len(values) and not standard else math.nan, np.zeros(len(sample.counts)))
        deviations = values - np.average(values, weights=mass)
        standard.append(deviations / np.sqrt(np.average(deviations**2, weights=mass)))
    score, aim = standard
    r = float(np.clip(round(np.average(score * aim, weights=mass), 12), -1, 1))
    return Validity(sample, r, calls.by_cell(score * aim - r * (score**2 + aim**2) / 2) / mass.sum())
