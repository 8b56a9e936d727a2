"""A learner's figures had every test given a result, taking results to be missing at random."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.gap_model import GapModel
from decidelang.accuracy.joint import distinct_patterns
from decidelang.accuracy.rule_learner import RuleFit
from decidelang.accuracy.score import Figures, figures, further_figures
from decidelang.accuracy.strategy import Decisions
from decidelang.core.notes import Method
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import AMOUNT, CLOPPER_PEARSON, SHARE, WILSON, Wilson
from decidelang.engine.learner import Predicted, Predictions, Training, answered
from decidelang.engine.means import BaseRate, Means, overall
from decidelang.stats.arithmetic import ratio, shares

FIGURES = ("sens", "spec", "loss", "cost")
WITHOUT_GAPS = Method(
    "Missing results",
    "The complete figures are those that a rule would have had if every test had given a result. The joint table of"
    " each group was estimated by the EM algorithm, taking results to be missing at random given the outcome and the"
    " other results; where too few cases had every result to fill it, it was a mixture of up to four classes. Intervals"
    " and cross-validation use the estimate's influence function.",
)
_SCALES = {"sens": SHARE, "spec": SHARE, "loss": AMOUNT, "cost": AMOUNT, "total": AMOUNT}
_EXPECTED_IF_BY_CHANCE = 5
_TRACE_OF_A_CASE = 0.02


class Completed:
    """The predictions' `values` are what each case tells of the share of positive calls, that of negative calls, and
    the cost; and its weight in those. `seen` is how many cases in each group surely bear on the figures."""

    def __init__(self, predictions: Predictions, costs: Costs, rate: BaseRate | None, seen: Sequence[float]) -> None:
        self._costs, self._seen, self._sizes = costs, seen, np.array(predictions.cases.sizes)
        self._means = Means(predictions, lambda each: [*np.moveaxis(each.values, -1, 0)], self._figures, rate, _SCALES)

    def __getitem__(self, name: str) -> Estimate:
        """A share has its interval at the number of cases with every result that would tell as much.

        For a lone test that is just the number who have a result; otherwise it is an estimate.
        """
        found = self._means[name]
        if name not in ("sens", "spec") or math.isnan(share := found.value):
            return found
        group, (_, error, df, *_) = int(name == "spec"), replace(found, refits=None).student
        seen, method = max(1.0, self._seen[group]), WILSON if len(self._means.cases.columns) == 1 else CLOPPER_PEARSON
        if min(share, 1 - share) * seen < 0.5 or not error:
            return found.with_intervals(Wilson(share, seen, method=method))
        size = share * (1 - share) / error**2
        return found.with_intervals(Wilson(share, size, df, (0, self._sizes[group]), method=method))

    def _figures(self, means: Array, rate: Array) -> Figures:
        told = np.nan_to_num(ratio(means[..., :3], means[..., 3:]))
        decided = told[..., :2].clip(0, 1)
        decided *= decided * self._sizes[:, None] >= _TRACE_OF_A_CASE
        undecided = (1 - decided.sum(-1, keepdims=True)) * (self._sizes[:, None] > 0)
        undecided *= undecided * self._sizes[:, None] >= 2 * _TRACE_OF_A_CASE
        calls = shares(np.concatenate([decided, undecided], -1))
        found = figures(calls[:, 0], calls[:, 1], rate, self._costs)
        found |= further_figures(found, rate) | {"cost": overall(told[..., 2:].clip(0), rate)[0]}
        found["loss"] = found["loss"] if self._sizes.all() else np.full(len(rate), np.nan)
        return found | {"total": found["loss"] + found["cost"]}


class CompletingFit(NamedTuple):
    """Learns those values. Each case tells its expected value and what it does to the others': the efficient influence
    function. Further columns of its cases are tests on which the gaps depend."""

    fit: RuleFit

    def predict(self, cases: Cases) -> Predicted:
        results = _with_further(self.fit.rule.results(cases), cases)
        return Predicted(values=self._told(cases, results, np.arange(len(cases)), 0, self.fit.rule.decide)[0])

    def held_out(self) -> Predicted:
        cases, folds, own = self.fit.training
        whole = self.fit.learner.fit(Training.whole(cases, own)).rule.results(cases)
        cell, held = np.tile(folds.cell, folds.rounds), self.fit.tables.patterns[self.fit.held_out_patterns.ravel()]
        told = self._told(cases, _with_further(whole, cases), cell, folds.fit.ravel(), self.fit.decisions, held)[0]
        return Predicted(values=told.reshape(*folds.fold.shape, -1))

    def seen(self, cases: Cases, untested: Array) -> list[float] | None:
        """None if the figures are unknowable. By design, the cells marked `untested` never get one of the tests."""
        own = self.fit.rule.results(cases)
        settled = self._told(cases, _with_further(own, cases), np.arange(len(cases)), 0, self.fit.rule.decide)[1]
        seen = []
        for cells, units in zip((cases.present, ~cases.present), cases.plan.units_by_group):
            known, counts, sure = own[cells] != MISSING, cases.plan.counts[cells], settled[cells]
            if not sure.all() and (untested[cells & ~settled].any() or _never_together(known, counts)):
                return None
            surely = counts.sum() if sure.all() else min((counts @ known).min(), counts @ sure)
            seen.append(float(surely * units / max(counts.sum(), 1)))
        return seen

    def _told(
        self,
        cases: Cases,
        results: Array,
        cell: Array,
        fit: Array | int,
        decide: Callable[[Array], Decisions],
        held: Array | None = None,
    ) -> tuple[Array, Array]:
        """For entries of some cells, each in a fit: the four values, and whether the call is the same however the gaps
        are filled. The gaps are modelled on the cells' `results`; the entries have any `held` in place of the
        rule's."""
        tests, prices = len(self.fit.learner.strategy.tests), self.fit.learner.costs.tests[0]
        sizes = (*self.fit.tables.sizes, *[2] * (results.shape[1] - tests))
        asked = results[cell] if held is None else np.hstack([held, results[cell, tests:]])
        groups = [group for group in (cases.present, ~cases.present) if group.any()]
        fillings = [_gap_model(cases, group, results, sizes).filling(asked[group[cell]]) for group in groups]
        patterns, back = distinct_patterns(np.concatenate([each.complete[:, :tests] for each, _ in fillings]))
        calls, used = decide(patterns)
        cost = np.full(calls.shape, prices.sum()) if used is None else np.einsum("...k,k->...", used, prices)
        values = np.stack([calls.T == POSITIVE, calls.T == NEGATIVE, cost.T], -1).reshape(len(patterns), -1)
        told, settled = np.ones((len(cell), 4)), np.ones(len(cell), dtype=bool)
        for group, (filling, where), own in zip(groups, fillings, np.split(back, [len(fillings[0][0].complete)])):
            each, entries = filling.influence(values[own]).reshape(len(filling.pull), -1, 3), group[cell]
            told[entries, :3] = each[where, np.minimum(np.broadcast_to(fit, len(cell))[entries], each.shape[1] - 1)]
            expected = (filling.weights @ values[own, :2])[where]
            settled[entries] = np.abs(expected - expected.round()).max(1) <= 1e-12
        return told, settled


def _with_further(results: Array, cases: Cases) -> Array:
    return np.column_stack([results, *(column.codes for column in list(cases.columns.values())[results.shape[1] :])])


def _gap_model(cases: Cases, group: Array, results: Array, sizes: tuple[int, ...]) -> GapModel:
    patterns, place = distinct_patterns(results[group])
    counts = np.bincount(place, shares(cases.plan.mass[group]) * cases.plan.counts[group].sum())
    key = "gaps", sizes, patterns.tobytes(), counts.tobytes()
    return cases.plan.once(key, lambda: GapModel(patterns, counts, sizes), patterns.size)


def _never_together(known: Array, counts: Array) -> bool:
    """Whether nobody has some two results, or nobody has them all though chance would have given that to several."""
    by_chance = counts.sum() * np.prod(counts @ known / counts.sum())
    return not (known.T @ known).all() or (by_chance >= _EXPECTED_IF_BY_CHANCE and not known.all(1).any())


def among_answered(predictions: Predictions) -> tuple[Predictions, list[float]] | None:
    """For a formula that has no answer for some cases: its values in the rest, and their number; None if a group has
    none."""
    seen = answered(predictions)[0].cases

    def told(each: Predictions) -> Predicted:
        values = np.broadcast_arrays(each.call == POSITIVE, each.call == NEGATIVE, each.usage[1], 1.0)
        return Predicted(values=np.stack(values, -1) * ~np.isnan(each.score[..., None]))

    return (predictions.changed(told), [*seen.plan.units_by_group]) if min(seen.sizes) else None
