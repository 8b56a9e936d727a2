"""Taking the best share of the cases in a file: the ways of ranking them as one learner, and what each gains."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.hiring import majority
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import FISHER_Z, LOGIT, Wilson
from decidelang.engine.learner import Predicted, Predictions, Training
from decidelang.engine.means import BaseRate, Means, overall
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.least_squares import least_squares

_OFFSET = 10.0
"""Keeps means away from 0, where `Means` could not take their derivatives."""
_SCALES = {"validity": FISHER_Z, "ppv": LOGIT, "sens": LOGIT, "spec": LOGIT}


class Rankings(NamedTuple):
    """Learns each test's direction, and the regression's weights. `centre` and `unit` make standard scores."""

    tests: Sequence[str]
    centre: Array
    unit: Array
    name: str = "select"
    slow: bool = False

    def learns(self, cases: Cases) -> bool:
        return True

    def standard(self, cases: Cases) -> Array:
        return (np.column_stack([cases.columns[test].numbers for test in self.tests]) - self.centre) / self.unit

    def fit(self, training: Training) -> "_Fit":
        return _Fit(self.standard, training)


class _Fit:
    """Its `values` rank the cases by each test, and then by each of the WAYS."""

    def __init__(self, standard: Callable[[Cases], Array], training: Training) -> None:
        cases, self.standard, self.folds = training.cases, standard, training.folds
        self.scores, aim = standard(cases), cases.outcome.numbers
        weight = training.mass(np.arange(len(cases)), len(cases))
        self.signs = np.where((weight * (aim - shares(weight) @ aim[:, None])) @ self.scores < 0, -1.0, 1.0)
        self.slopes = least_squares(self.scores, aim, weight)[0][:, 1:]

    def held_out(self) -> Predicted:
        return self._ranked(self.scores[self.folds.cell], self.folds.fit)

    def predict(self, cases: Cases) -> Predicted:
        return self._ranked(self.standard(cases), np.zeros(len(cases), dtype=int))

    def _ranked(self, scores: Array, fit: Array) -> Predicted:
        turned = scores * self.signs[fit]
        ordered, fitted = np.sort(turned), (scores * self.slopes[fit]).sum(-1)
        ways = turned.sum(-1), fitted, ordered[..., 0], ordered[..., -majority(scores.shape[-1])]
        return Predicted(values=np.concatenate([turned, np.stack(ways, -1)], -1).round(9))


def _best(score: Array, weight: Array, share: float) -> tuple[Array, Array]:
    """(rounds, entries): the part of each that is in the best share, with ties divided; and weights near that edge."""
    found, reach = [], min(share, 1 - share) / 2
    for own, mass in zip(np.broadcast_to(score, weight.shape), weight):
        rank = np.unique(-own, return_inverse=True)[1]
        tied = np.bincount(rank, mass)
        parts = (np.array([[share], [share - reach], [share + reach]]) - tied.cumsum() + tied) / tied.clip(1e-300)
        found.append(parts.clip(0, 1)[:, rank])
    best, fewer, more = np.stack(found, 1)
    return best, shares((more - fewer) * weight)


def gains(predictions: Predictions, row: int, costs: Array, taken: float, rate: BaseRate | None, worth: float) -> Means:
    """The figures of one ranking. With a numeric criterion, the best `rate` of the cases succeed.

    A cut-off that takes a fixed share moves with the sample. Terms whose mean is 0 put that into the influence.
    """
    tests, yes_no = len(costs), predictions.cases.outcome.yes_no
    outcome = predictions.cases.outcome.numbers
    outcome = outcome if yes_no else (outcome - outcome.mean()) / outcome.std()

    def values(each: Predictions) -> list[Array]:
        weight, score = shares(each.weight), each.values[..., row]
        y = np.broadcast_to(outcome[each.folds.cell], score.shape)
        if rate and yes_no:
            weight = rate.value * shares(weight * y) + (1 - rate.value) * shares(weight * (1 - y))
        chosen, near = _best(score, weight, taken)

        def among_chosen(value: Array) -> Array:
            return value * chosen - (near * value).sum(1, keepdims=True) * (chosen - taken)

        hits = among_chosen(y)
        if rate and not yes_no:
            success, borderline = _best(y, weight, rate.value)
            hits = among_chosen(success) - (borderline * chosen).sum(1, keepdims=True) * (success - rate.value)
        spent = np.full(score.shape, costs[row] if row < tests else costs.sum())
        if row == tests + 2:
            cut = np.where(chosen > 0, score, np.inf).min(1)[:, None, None]
            spent = costs[0] + (np.minimum.accumulate(each.values[..., : tests - 1], -1) >= cut) @ costs[1:]
        return [*(one + _OFFSET for one in (score, score**2, y, y**2, score * y, among_chosen(y), hits)), spent]

    def figures(means: Array, rates: Array) -> Mapping[str, Array]:
        *shifted, cost = overall(means, rates)
        x, xx, y, yy, xy, gained, hits = np.array(shifted) - _OFFSET
        sd, succeed = np.sqrt(np.abs(yy - y * y)), y if yes_no else rate.value if rate else np.nan
        mean_z = ratio(gained / taken - y, sd)
        found = {"ppv": hits / taken, "sens": ratio(hits, succeed), "spec": 1 - ratio(taken - hits, 1 - succeed)}
        return {
            # A figure that misses an end of its range by rounding error would have a huge logit.
            "validity": ratio(xy - x * y, np.sqrt(np.abs(xx - x * x)) * sd).round(12).clip(-1, 1),
            **{name: share.round(12).clip(0, 1) for name, share in found.items()},
            "mean_z": mean_z,
            "cost": cost,
            "utility": worth * mean_z - cost / taken,
        }

    return Means(predictions, values, figures, rate if yes_no else None, _SCALES)


def estimate_of(name: str, found: Means, taken: float, rate: float) -> Estimate:
    """One of the `gains`. A share of 0 or 1 has no standard error, so it has Wilson's interval."""
    estimate, cases, among = found[name], found.cases, {"ppv": taken, "sens": rate, "spec": 1 - rate}
    if name not in among or estimate.value not in (0, 1):
        return estimate
    groups = [(cases.present, rate), (~cases.present, 1 - rate)] if cases.outcome.yes_no else [(np.array(True), 1)]
    size = min(cases.plan.effective_size(cells) / share for cells, share in groups)
    return estimate.with_intervals(*estimate.intervals, Wilson(estimate.value, size * among[name]))
