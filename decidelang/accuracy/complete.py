"""A rule's figures had every test given a result."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decidelang.accuracy.cuts import results_by
from decidelang.accuracy.estimates import Estimates, Estimator, with_intervals
from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.gap_model import GapModel, fills_table
from decidelang.accuracy.grades import sizes_of
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.optimism import widened
from decidelang.accuracy.patterns import distinct_patterns
from decidelang.accuracy.resampler import Resampler
from decidelang.accuracy.rule_learner import RuleLearner, RulePredictor
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.score import Figures, figures
from decidelang.accuracy.spread import spread_of
from decidelang.accuracy.strategy import Decisions
from decidelang.accuracy.study import Study
from decidelang.core.quantities import ENDS
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.intervals import percentile_interval, wilson
from decidelang.stats.tails import normal_quantile

FIGURES = ("sens", "spec", "loss", "cost")
_GROUPS = (POSITIVE, NEGATIVE)
_EXPECTED_IF_BY_CHANCE = 5
_TRACE_OF_A_CASE = 0.02
_MOST_DOUBT = 1.2


def as_complete(found: Mapping[str, Array] | Estimates) -> dict:
    """Those of FIGURES, and their intervals, under the names that they have without gaps."""
    names = [(name, end) for name in FIGURES for end in ENDS if name + end in found]
    return {f"{name}_complete{end}": found[name + end] for name, end in names}


@dataclass(frozen=True, eq=False)
class Completed:
    """`worth` is (cells, 3): what a case tells of the shares of positive and negative calls, and of the cost.

    `in_sample` is the same for the rule fitted on every case, where `worth` is cross-validated. `seen` is how many
    cases in each group surely bear on the rule, and `doubt` how many times too small its errors look, for the model
    having been fitted to these very cases.
    """

    sample: Sample
    worth: Array
    in_sample: Array | None
    seen: Array
    doubt: Array

    def estimates(self, estimator: Estimator) -> Estimates:
        point, drawn = self._point(self.worth, estimator), self._resampled(estimator)
        intervals = {name: percentile_interval(drawn[name], point[name], estimator.level) for name in point}
        for name, size in zip(("sens", "spec"), self._sizes(estimator.level)):
            intervals[name] = wilson(point[name], size, estimator.level)
        found = with_intervals(point, intervals)
        if self.in_sample is None:
            return found
        return widened(found, self._point(self.in_sample, estimator) | {"cost": point["cost"]}, estimator.level)

    def draws(self, estimator: Estimator) -> Figures:
        """In the sample's common resamples, stretched towards the figures in sample as the intervals are."""
        drawn = self._resampled(estimator)
        if self.in_sample is None:
            return drawn
        point, own = (self._point(worth, estimator) for worth in (self.worth, self.in_sample))
        stretch = np.maximum(self._own_random(estimator.seed + 1).normal(size=estimator.resamples), 0)
        return {name: drawn[name] + stretch * (own[name] - point[name]) for name in drawn}

    @cached_property
    def _members(self) -> Array:
        return np.array([self.sample.outcome == group for group in _GROUPS])

    def _own_random(self, seed: int) -> "np.random.Generator":
        """The same for rules that make the same calls, and unrelated for any others."""
        return np.random.default_rng([seed, zlib.crc32((self.worth[:, :2].round(6) + 0.0).tobytes())])

    def _point(self, worth: Array, estimator: Estimator) -> Estimates:
        mass = self._members * self.sample.mass
        means = ratio(mass @ worth, mass.sum(1, keepdims=True))
        none = np.abs(means[:, :2]) * np.array(self.sample.cases)[:, None] < _TRACE_OF_A_CASE
        means[:, :2] = np.where(none, 0, np.where(none[:, ::-1] & (means[:, :2] > 0.999), 1, means[:, :2]))
        found = _figures(means[None], mass.sum(1)[None], estimator)
        return {name: float(values[0]) for name, values in found.items()}

    def _resampled(self, estimator: Estimator) -> Figures:
        """One more case of each call is drawn into each group, so that a few results that agree prove nothing."""
        columns = (member * values for member in self._members for values in (*self.worth.T, 1.0))
        totals = Resampler(self.sample, estimator.resamples, estimator.seed).totals(columns).reshape(-1, 2, 4)
        means, sizes = ratio(totals[..., :3], totals[..., 3:]), np.array(self._sizes(estimator.level))[:, None]
        means += (self.doubt[:, None] - 1) * (means - means.mean(0))
        more = self._own_random(estimator.seed).exponential(size=(len(means), 2, 2))
        means[..., :2] = (sizes * means[..., :2].clip(0, 1) + more) / (sizes + more.sum(-1, keepdims=True))
        return _figures(means, totals[..., 3], estimator)

    def _sizes(self, level: float) -> list[float]:
        """In each group, the number of cases with every result that would tell as much."""
        sizes, decided = [], self.worth[:, :2].sum(1)
        for member, seen, doubt, cases in zip(self._members, self.seen, self.doubt, self.sample.cases):
            mass = self.sample.mass * member
            share = float(ratio(mass @ self.worth[:, 0], mass @ decided))
            if min(share, 1 - share) * seen >= 0.5:
                influence = member * (self.worth[:, 0] - share * decided) / (mass @ decided)
                error = doubt * spread_of(self.sample, influence).reach(level) / normal_quantile(level)
                seen = min(cases, share * (1 - share) / error**2) if error else seen
            sizes.append(float(seen))
        return sizes


def _figures(means: Array, mass: Array, estimator: Estimator) -> Figures:
    """From (tables, 2, 3) means of `worth` in each group, and the groups' masses."""
    decided = np.nan_to_num(means[..., :2]).clip(0, 1).round(12)
    undecided = np.where((rest := 1 - decided.sum(-1, keepdims=True)) > 1e-9, rest, 0)
    present, absent = shares(np.concatenate([decided, undecided], -1)).swapaxes(0, 1)
    both = bool(mass.any(0).all())
    rate = np.full(len(mass), estimator.base_rate) if estimator.base_rate and both else shares(mass)[:, 0]
    cost = np.nan_to_num(means[..., 2]).clip(0)
    found = figures(present, absent, rate, estimator.costs) | {"cost": rate * cost[:, 0] + (1 - rate) * cost[:, 1]}
    return {name: found[name] * (1 if both or name != "loss" else math.nan) for name in FIGURES}


def completed(
    study: Study, predictor: RulePredictor, calls: Calls, prompting: Sequence[str], untested: Array
) -> Completed | None:
    """None if the figures are unknowable.

    `prompting` are tests on whose results the gaps depend. `untested` marks the cells in which, by design, one of the
    rule's tests is never given.
    """
    sample, own = study.scored, predictor.strategy.tests
    results = results_by({**study.cutoffs, **predictor.readings}, sample, list(sample.codes))
    sizes = sizes_of(list(sample.codes), predictor.table.grades)
    columns = [list(sample.codes).index(test) for test in dict.fromkeys([*own, *prompting, *sample.codes])]
    groups = [np.flatnonzero(sample.outcome == group) for group in _GROUPS]
    if not all(fills_table(results[cells], sample.counts[cells], sizes) for cells in groups if len(cells)):
        columns = columns[: len({*own, *prompting})]
    results, prices = results[:, columns], predictor.costs.tests[0]
    worth, seen, doubt, models = np.zeros((len(results), 3)), np.zeros(2), np.ones(2), []
    for place, cells in enumerate(groups):
        if not len(cells):
            continue
        known, counts = results[cells, : len(own)] != MISSING, sample.counts[cells]
        cases = shares(sample.mass[cells]) * counts.sum()
        model = _model(study, place, {column: sizes[column] for column in columns}, results[cells], cases)
        filling, where = model.filling(results[cells])
        values = _values(predictor.decide(filling.complete[:, : len(own)]), prices)
        expected = (filling.weights @ values[:, :2])[where]
        in_doubt = np.abs(expected - expected.round()).max(1) > 1e-12
        if (in_doubt & (untested[cells] | _never_together(known, counts))).any():
            return None
        worth[cells] = filling.worth(values)[where]
        surely = min((counts @ known).min(), counts @ ~in_doubt) if in_doubt.any() else counts.sum()
        seen[place] = max(1, surely * sample.independent[place] / counts.sum())
        if in_doubt.any():
            doubt[place] = min(
                _MOST_DOUBT, 1 + (len(columns) - 1) / max(1, counts @ (results[cells] != MISSING).all(1))
            )
        models.append((_GROUPS[place], model))
    if calls.on_own_cases is None:
        return Completed(sample, worth, None, seen, doubt)
    return Completed(sample, _held_out(study, predictor, results, models), worth, seen, doubt)


def _model(study: Study, group: int, sizes: Mapping[int, int], results: Array, cases: Array) -> GapModel:
    """The last model of some tests is kept, and serves other rules and points for as long as the cases are the same."""
    patterns, place = distinct_patterns(results)
    cases = np.bincount(place, cases)
    fitted_to, model = study.kept.get(key := ("gaps", group, *sizes.items()), (None, None))
    if fitted_to != (asked := (patterns.tobytes(), cases.tobytes())):
        model = GapModel(patterns, cases, list(sizes.values()))
        study.kept[key] = asked, model
    return model


def _never_together(known: Array, counts: Array) -> bool:
    """Whether nobody has some two results, or nobody has them all though chance would have given that to several."""
    by_chance = counts.sum() * np.prod(counts @ known / counts.sum())
    return not (known.T @ known).all() or (by_chance >= _EXPECTED_IF_BY_CHANCE and not known.all(1).any())


def _values(decisions: Decisions, prices: Array) -> Array:
    """(patterns, 3 for each fit): whether the call is positive, whether it is negative, and what it cost."""
    calls, used = decisions
    cost = np.full(calls.shape, prices.sum()) if used is None else np.einsum("...k,k->...", used, prices)
    return np.stack([calls.T == POSITIVE, calls.T == NEGATIVE, cost.T], -1).reshape(calls.shape[1], -1)


def _held_out(study: Study, predictor: RulePredictor, results: Array, models: list[tuple[int, GapModel]]) -> Array:
    """Each cell's mean worth to the rules, and under the cut-offs, that were learned without it."""
    sample, strategy, folds = study.sample, predictor.strategy, study.folds()
    tests, worth = strategy.tests, np.zeros((len(results), 3))
    for batch in FoldBatch.all_of(sample, folds):
        joint, kind, place = RuleLearner(strategy).fold_tables(study, batch)
        held = np.hstack([joint.patterns[place[batch.fold, kind[batch.cell]]], results[batch.cell, len(tests) :]])
        entries = [np.flatnonzero(sample.outcome[batch.cell] == group) for group, _ in models]
        fillings = [model.filling(held[some]) for (_, model), some in zip(models, entries)]
        asked, back = distinct_patterns(np.concatenate([each.complete[:, : len(tests)] for each, _ in fillings]))
        values = _values(strategy.apply(joint, study.costs_of(tests, batch.size), asked)[0], predictor.costs.tests[0])
        parts = np.split(back, [len(fillings[0][0].complete)])
        for (filling, where), some, own in zip(fillings, entries, parts):
            each = filling.worth(values[own]).reshape(len(filling.pull), -1, 3)
            told = each[where, np.minimum(batch.fold[some], each.shape[1] - 1)] * batch.cases[some, None]
            worth += np.column_stack([np.bincount(batch.cell[some], column, len(worth)) for column in told.T])
    return worth / (sample.counts[:, None] * folds.repeats)
