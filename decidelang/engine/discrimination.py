"""How well scores rank cases: the one area under the ROC curve and, for a numeric outcome, the one correlation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.influence import LINEARISATION, Influence
from decidelang.engine.intervals import (
    ANY,
    FISHER_Z,
    LOGIT,
    SHARE,
    SIGNED_SHARE,
    Limits,
    Student,
    bisected,
    interval_method,
)
from decidelang.engine.learner import Predictions, Training, answered
from decidelang.stats.arithmetic import ranked, ratio, run_starts, shares, sorting_order
from decidelang.stats.tails import normal_quantile, two_sided_p

CHANCE = {"auc": 0.5, "r": 0.0}
_FEWEST_FOR_DELONG = 20

DELONG = interval_method(
    "Areas under the ROC curve, and their paired differences, have DeLong's variance.",
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated receiver"
    " operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.",
)
NEWCOMBE = interval_method(
    "With few cases in a group, an area's interval reaches at least as far as Newcombe's score interval.",
    "Newcombe RG (2006). Confidence intervals for an effect size measure based on the Mann-Whitney statistic. Part 2:"
    " asymptotic methods and evaluation. Statistics in Medicine 25, 559-573.",
)
FISHER = interval_method("Correlations have intervals on Fisher's z, with standard errors by the delta method.")


def measure_of(cases: Cases) -> str:
    return "auc" if cases.outcome.yes_no else "r"


def discrimination(predictions: Predictions) -> Estimate:
    """The area, or the correlation, among the cases that have a score."""
    (predictions,) = answered(predictions)
    cases, score = predictions.cases, predictions.score
    find = partial(_area if cases.outcome.yes_no else _correlation, predictions)
    if predictions.refit or predictions.folds is not Training.whole(cases).folds:
        return find()
    return cases.plan.once(("discrimination", cases.outcome, score.tobytes()), find, 2 * score.size)


def difference(first: Predictions, second: Predictions) -> Estimate:
    """The first's discrimination less the second's, on the cases to which both give a score."""
    own, theirs = map(discrimination, answered(first, second))
    return replace(own - theirs, scale=SIGNED_SHARE if first.cases.outcome.yes_no else ANY)


def pairs(within: Array, score: Array, present: Array, weight: Array) -> tuple[Array, Array]:
    """For each entry, the weight of the other group that it is rightly ranked against, ties counting half, and all the
    weight of that group. Entries are set only against those with the same number `within`, such as a fold or a judge.

    An area is the first over the second, each summed over one group by weight (Mann and Whitney 1947).
    """
    tie = _ties(within, score)
    (tied, rival), (whole, rivals) = (_by_group(each, present, weight) for each in (tie, within))
    # Those without the outcome are counted up from the start of their `within`, and those with it down from its end.
    lower, ends = tied.cumsum(1), whole.cumsum(1)
    lower -= np.divide(tied, 2, out=tied)
    lower[1] *= -1
    ends[0] = whole[0] - ends[0]
    return lower.ravel()[rival] + ends.ravel()[rivals], whole.ravel()[rivals]


def _by_group(kind: Array, present: Array, weight: Array) -> tuple[Array, Array]:
    """(2, kinds): the weight without the outcome and with it; and each entry's kind in the other group, flattened."""
    kinds = kind.max() + np.int32(1)
    return np.bincount(kind + kinds * present, weight, 2 * kinds).reshape(2, -1), kind + kinds * ~present


def below(within: Array, score: Array, *weights: Array) -> Iterator[tuple[Array, Array]]:
    """By each weight: that of the entries with a lower score, ties counting half, and that of all with its `within`."""
    tie = _ties(within, score)
    for weight in weights:
        tied, whole = np.bincount(tie, weight), np.bincount(within, weight)
        yield (tied.cumsum() - tied / 2)[tie] - (whole.cumsum() - whole)[within], whole[within]


def _ties(within: Array, score: Array) -> Array:
    """Numbers the entries in order of `within` and then of score, and equal ones alike."""
    if score.dtype == np.int32 and not within.any() and np.ptp(score) < 2 * len(score):
        return score - score.min()
    order, tie = sorting_order(score), np.empty(len(score), dtype=np.int32)
    within = within.astype(np.min_scalar_type(within.max()))
    if within.any():
        order = order[np.argsort(within[order], kind="stable")]
    starts = run_starts(score[order])
    starts[np.flatnonzero(np.diff(within[order])) + 1] = True
    tie[order] = starts.cumsum(dtype=np.int32) - 1
    return tie


def _pairs_in_folds(predictions: Predictions) -> Callable[[Predictions], Array]:
    """Gives the `pairs` of some of its rounds, as (2, rounds, entries). Each fold's model has a level of its own, so
    cases meet only those of their own fold, unless no fold has both groups. So has each reader."""
    folds, present = predictions.folds, predictions.present
    reader = predictions.cases.plan.ranked_within[folds.cell].astype(np.int32) * max(folds.size, 1)
    in_each = (np.bincount(reader + folds.fold[0], folds.weight[0] * group) for group in (present, ~present))
    by_fold = folds.fold.any() and np.dot(*in_each)

    def of_rounds(some: Predictions) -> Array:
        rounds = zip(some.folds.fold, some.score, some.weight)
        return np.stack([pairs(reader + fold if by_fold else reader, x, present, own) for fold, x, own in rounds], 1)

    return of_rounds


def _area(predictions: Predictions) -> Estimate:
    cases, plan = predictions.cases, predictions.cases.plan
    if not min(cases.sizes):
        return UNKNOWN
    (right, met), reader = predictions.cell_means(_pairs_in_folds(predictions)), plan.ranked_within
    agreeing, totals = (np.bincount(reader, plan.mass * cases.present * each) for each in (right, met))
    if not (readers := np.count_nonzero(totals)):
        return UNKNOWN
    area = float(np.nanmean(areas := ratio(agreeing, totals)))
    area = round(area, 0 if min(area, 1 - area) < TOLERANCE else 12)
    areas = np.where((totals > 0) & (readers > 1), areas, area)
    scores = (right - areas[reader] * met) / totals.clip(1e-300)[reader]
    scores += ratio(areas - area, np.bincount(reader, plan.mass))[reader]
    influence = Influence(plan, scores / readers, method=LINEARISATION if plan.readers else DELONG)
    refits = None
    if again := predictions.refits:
        paired, present = _pairs_in_folds(again), again.present
        refits = again.by_round(lambda some: ratio(*np.vecdot(paired(some), some.weight * present)))
    intervals = influence.intervals(area, SHARE)[:1]
    intervals += () if plan.is_simple or plan.readers else influence.intervals(area, LOGIT)
    sizes = [plan.effective_size(group) for group in (cases.present, ~cases.present)]
    if min(sizes) < _FEWEST_FOR_DELONG or not influence.varies:
        intervals += (_ScoreInterval(area, sizes[0], sizes[1]),)
    return Estimate(area, intervals, SHARE, influence, refits=refits)


class _ScoreInterval(NamedTuple):
    """Newcombe's (2006) method 5, with Hanley and McNeil's variance at the area tried."""

    area: float
    present: float
    absent: float
    method: Method = NEWCOMBE

    def _deviate(self, tried: float) -> float:
        others = (self.present + self.absent) / 2 - 1
        variance = tried * (1 - tried) * (1 + others * ((1 - tried) / (2 - tried) + tried / (1 + tried)))
        return abs(tried - self.area) / math.sqrt(max(variance / (self.present * self.absent), 1e-300))

    def limits(self, level: float) -> Limits:
        z = normal_quantile(level)
        low, high = (bisected(lambda tried: self._deviate(tried) <= z, self.area, far) for far in (0, 1))
        return low, high

    def p_value(self, null: float) -> float:
        return two_sided_p(self._deviate(null))


def correlations(within: Array, score: Array, outcome: Array, weight: Array) -> tuple[Array, Array]:
    """Pearson's r among the entries with each number `within`, and each entry's influence on its r for a unit of
    weight. It is NaN where either does not vary."""
    total = np.bincount(within, weight)

    def standard(values: Array) -> Array:
        mean = ratio(np.bincount(within, weight * values), total)
        variance = ratio(np.bincount(within, weight * (values - mean[within]) ** 2), total)
        return ratio(values - mean[within], np.sqrt(np.where(variance > 1e-24 * mean**2, variance, np.nan))[within])

    x, y = standard(score), standard(outcome)
    r = ratio(np.bincount(within, weight * x * y), total).round(12).clip(-1, 1)
    return r, np.nan_to_num(ratio(x * y - r[within] * (x * x + y * y) / 2, total[within]))


def _correlation(predictions: Predictions) -> Estimate:
    cases = predictions.cases
    if cases.size < 2 or not np.ptp(cases.outcome.codes):
        return UNKNOWN

    def found(made: Predictions, within: Array) -> tuple[Array, Array]:
        outcome = made.cases.outcome.numbers[made.folds.cell]
        r, influence = correlations(*map(np.ravel, np.broadcast_arrays(within, made.score, outcome, made.weight)))
        return np.nan_to_num(r), influence.reshape(made.score.shape)

    (r,), moved = found(predictions, np.array(0))
    again, df = predictions.refits, max(1, cases.size - 3)
    refits = None if again is None else found(again, np.arange(again.folds.rounds)[:, None])[0]
    scores = predictions.by_cell(moved) * len(moved) * math.sqrt((cases.size - 2) / df if cases.size > 3 else 1)
    influence = Influence(cases.plan, scores, method=FISHER)
    each = influence.intervals(float(r), FISHER_Z)
    intervals = tuple(one._replace(df=min(one.df, df)) for one in each if isinstance(one, Student))
    return Estimate(float(r), intervals, FISHER_Z, influence, refits=refits)


def curve(predictions: Predictions, scores: Array, most: int) -> dict[str, Array]:
    """Sensitivity and specificity with each score as the cut-off, which is itself positive, and with none positive.

    Rounds are pooled. Past the `most` cut-offs, they are thinned evenly.
    """
    levels, rank = ranked(scores.ravel())
    absent = np.broadcast_to(~predictions.present, scores.shape).ravel()
    both = np.bincount(rank + len(levels) * absent, predictions.weight.ravel(), 2 * len(levels)).reshape(2, -1)
    seen = both.any(0)
    kept = np.linspace(0, seen.sum(), min(seen.sum() + 1, most)).round().astype(int)
    below = np.pad(shares(both[:, seen]).cumsum(1), ((0, 0), (1, 0)))[:, kept].round(12)
    missed, cleared = np.where(both.any(1, keepdims=True), below, np.nan)
    return {"cutoff": np.append(levels[seen], np.inf)[kept], "sens": 1 - missed, "spec": cleared}
