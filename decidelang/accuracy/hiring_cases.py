"""Taking the best share of the cases in a file: the ways of ranking them as one learner, and what each gains."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.hiring import WAYS, majority
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import FISHER_Z, LOGIT, Wilson
from decidelang.engine.learner import Predicted, Predictions, Training
from decidelang.engine.means import BaseRate, Means, overall
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.least_squares import Basis
from decidelang.stats.terms import Terms, covariances

_OFFSET = 10.0
"""Keeps means away from 0, where `Means` could not take their derivatives."""
_SCALES = {"validity": FISHER_Z, "ppv": LOGIT, "sens": LOGIT, "spec": LOGIT}


def scores_of(cases: Cases) -> Array:
    return np.column_stack([column.numbers for column in cases.columns.values()])


def standardised(cases: Cases, by: Cases) -> Cases:
    """With standard scores, by the means and sds of some cases."""
    columns = {}
    for name, column in cases.columns.items():
        mean = np.average(known := by.columns[name].numbers, weights=by.plan.mass)
        sd = np.sqrt(np.average((known - mean) ** 2, weights=by.plan.mass))
        columns[name] = replace(column, levels=(column.levels - mean) / sd)
    return replace(cases, columns=columns)


class Rankings:
    """Learns from standard scores: its `score` is the regression's, and its `values` are each test's direction."""

    name, slow = "select", False

    def learns(self, cases: Cases) -> bool:
        return True

    def fit(self, training: Training) -> "_Fit":
        cases, aim = training.cases, training.cases.outcome.numbers
        terms = Terms(np.column_stack([scores_of(cases), aim - aim.mean()]))
        covariance = covariances(terms.products(training.mass(np.arange(len(cases)), len(cases))))[1]
        among, with_aim = covariance[:, :-1, :-1], covariance[:, -1, :-1]
        return _Fit(training, np.where(with_aim < 0, -1, 1).astype(np.int8), Basis(among).weights(with_aim))


class _Fit(NamedTuple):
    training: Training
    signs: Array
    slopes: Array

    def held_out(self) -> Predicted:
        cases, folds, _ = self.training
        fitted = np.einsum("ek,rek->re", scores_of(cases)[folds.cell], self.slopes.take(folds.fit, 0))
        return Predicted(score=fitted, values=self.signs.take(folds.fit, 0))

    def predict(self, cases: Cases) -> Predicted:
        return Predicted(score=scores_of(cases) @ self.slopes[0], values=self.signs.repeat(len(cases), 0))


@dataclass(frozen=True, eq=False)
class Gains:
    """From taking a share of the cases, by a test or one of WAYS. Of a numeric criterion, the best `rate` succeed."""

    predictions: Predictions
    costs: Array
    taken: float
    rate: BaseRate | None
    worth: float

    @property
    def yes_no(self) -> bool:
        return self.predictions.cases.outcome.yes_no

    @property
    def succeed(self) -> float:
        """The share of everyone; NaN if nothing says who succeeds."""
        return self.rate.value if self.rate else self.predictions.cases.base_rate if self.yes_no else np.nan

    def estimates(self, rule: str, names: Iterable[str]) -> dict[str, Estimate]:
        """With the `cost`, which has no interval."""
        made = self.predictions
        if rule != "regression" and (made.values == made.values[0, 0]).all():  # Every round then ranks alike.
            made = replace(made.in_rounds(slice(1)), refit=made.refit)
        means = Means(made, partial(self._values, rule), self._figures, self.rate if self.yes_no else None, _SCALES)
        return {name: self._at_ends(name, means[name]) for name in names} | {"cost": Estimate(means.point["cost"])}

    def _at_ends(self, name: str, estimate: Estimate) -> Estimate:
        """A share of 0 or 1 has no standard error, so it has Wilson's interval."""
        cases, among = self.predictions.cases, {"ppv": self.taken, "sens": self.succeed, "spec": 1 - self.succeed}
        if name not in among or estimate.value not in (0, 1):
            return estimate
        groups = zip((cases.present, ~cases.present), (self.succeed, 1 - self.succeed) if self.yes_no else (1,))
        size = min(cases.plan.effective_size(cells) / share for cells, share in groups)
        return estimate.with_intervals(*estimate.intervals, Wilson(estimate.value, size * among[name]))

    def _turned(self, made: Predictions, rule: str) -> Array:
        """(tests, rounds, entries): the scores that a rule reads, with high ones good."""
        tests = zip(made.cases.columns.items(), np.moveaxis(made.values, -1, 0))
        return np.array([own.numbers[made.folds.cell] * signs for (test, own), signs in tests if rule in (test, *WAYS)])

    def _ranking(self, rule: str, made: Predictions) -> Array:
        if rule == "regression":
            return made.score
        turned = self._turned(made, rule)
        if rule == "vote":
            return np.sort(turned, 0)[-majority(len(turned))]
        return turned.min(0) if rule == "hurdles" else turned.sum(0)

    def _values(self, rule: str, made: Predictions) -> list[Array]:
        """A cut-off that takes a fixed share moves with the sample. Terms whose mean is 0 put that in the influence."""
        weight, score, outcome = shares(made.weight), self._ranking(rule, made).round(9), made.cases.outcome.numbers
        outcome = outcome if self.yes_no else (outcome - outcome.mean()) / outcome.std()
        y = np.broadcast_to(outcome[made.folds.cell], score.shape)
        if self.rate and self.yes_no:
            weight = self.succeed * shares(weight * y) + (1 - self.succeed) * shares(weight * (1 - y))
        chosen, near = _best(score, weight, self.taken)

        def among_chosen(value: Array) -> Array:
            return value * chosen - np.vecdot(near, value)[:, None] * (chosen - self.taken)

        hits = gained = among_chosen(y)
        if self.rate and not self.yes_no:
            success, borderline = _best(y, weight, self.succeed)
            hits = among_chosen(success) - np.vecdot(borderline, chosen)[:, None] * (success - self.succeed)
        spent = np.full(score.shape, self.costs @ [rule in (test, *WAYS) for test in made.cases.columns])
        if rule == "hurdles" and self.costs.any():
            lowest_so_far = np.minimum.accumulate(self._turned(made, rule)[:-1]).round(9)
            passed = lowest_so_far >= score.min(1, keepdims=True, initial=np.inf, where=chosen > 0)
            spent = self.costs[0] + np.tensordot(self.costs[1:], passed, 1)
        return [*(one + _OFFSET for one in (score, score**2, y, y**2, score * y, gained, hits)), spent]

    def _figures(self, means: Array, rates: Array) -> Mapping[str, Array]:
        *shifted, cost = overall(means, rates)
        x, xx, y, yy, xy, gained, hits = np.array(shifted) - _OFFSET
        sd, succeed, taken = np.sqrt(np.abs(yy - y * y)), y if self.yes_no else self.succeed, self.taken
        mean_z = ratio(gained / taken - y, sd)
        found = {"ppv": hits / taken, "sens": ratio(hits, succeed), "spec": 1 - ratio(taken - hits, 1 - succeed)}
        # A figure that misses an end of its range by rounding error would have a huge logit.
        found = {name: share.round(12).clip(0, 1) for name, share in found.items()}
        found["validity"] = ratio(xy - x * y, np.sqrt(np.abs(xx - x * x)) * sd).round(12).clip(-1, 1)
        return found | {"mean_z": mean_z, "cost": cost, "utility": self.worth * mean_z - cost / taken}


def _best(score: Array, weight: Array, share: float) -> tuple[Array, Array]:
    """(rounds, entries): the part of each that is in the best share, with ties divided; and weights near that edge."""
    best, near, reach = np.empty(weight.shape), np.empty(weight.shape), min(share, 1 - share) / 2
    for place, (own, mass) in enumerate(zip(score, weight)):
        rank = np.unique(-own, return_inverse=True)[1]
        tied = np.bincount(rank, mass).clip(1e-300)
        ahead = tied.cumsum() - tied
        inside, fewer, more = (((cut - ahead) / tied).clip(0, 1) for cut in (share, share - reach, share + reach))
        best[place], near[place] = inside[rank], (more - fewer)[rank]
    return best, shares(near * weight)
