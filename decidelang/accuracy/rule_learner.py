"""Cut-offs, then a joint table, then a rule, as one learner."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cut_aim import CutAim
from decidelang.accuracy.cuts import Cutoff, results_by
from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.grades import Grades, sizes_of
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.learner import Predictions
from decidelang.accuracy.patterns import distinct_patterns
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.accuracy.training import FoldTables, Training
from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE, Array

AnyTraining = TypeVar("AnyTraining", bound=Training)


@dataclass(frozen=True, eq=False)
class RulePredictor:
    """A rule as fitted on `table` and `costs` (batches of one), with the cut-offs of those tests that have any."""

    strategy: Strategy
    table: Joint
    costs: Costs
    cutoffs: Mapping[str, Cutoff]
    fitted: Fitted

    @staticmethod
    def of(strategy: Strategy, table: Joint, costs: Costs, cutoffs: Mapping[str, Cutoff]) -> "RulePredictor":
        own = {test: cutoffs[test] for test in strategy.tests if test in cutoffs and test not in table.grades}
        return RulePredictor(strategy, table, costs, own, strategy.fitted_on(table, costs))

    def decide(self, patterns: Array) -> Decisions:
        return self.strategy.decided(self.fitted, patterns, self.table.sizes)

    @property
    def readings(self) -> dict[str, Cutoff | Grades]:
        """How each marker gives its results, as `results_by` takes them."""
        return {**self.cutoffs, **self.table.grades}

    def predict(self, cases: Sample) -> Predictions:
        patterns, place = distinct_patterns(results_by(self.readings, cases, self.strategy.tests))
        return _picked(self.decide(patterns), np.zeros_like(place), place, self.costs)


@dataclass(frozen=True)
class RuleLearner:
    strategy: Strategy

    @property
    def name(self) -> str:
        return self.strategy.name

    def learns_from(self, sample: Sample) -> bool:
        return self.strategy.learns or bool(self._cut_in(sample))

    def looks(self, sample: Sample) -> float:
        """How many ways noise has to seem telling: one for a lone marker, one for each pattern of graded tests."""
        tests, marker = self.strategy.tests, sample.markers.get(self.strategy.tests[0])
        if len(tests) == 1:
            return float(marker is not None and marker.numeric)
        grades = sample.grades(self.strategy.graded)
        return min(math.prod(sizes_of(tests, grades)), sum(sample.independent)) * bool(grades)

    def _cut_in(self, sample: Sample) -> list[str]:
        """The tests whose cut-offs are learned."""
        graded = sample.grades(self.strategy.graded)
        return [test for test in self.strategy.tests if test in sample.markers and test not in graded]

    def fit(self, training: Training) -> RulePredictor:
        recut, tests = self.recut(training), self.strategy.tests
        table = recut.table(tests, graded=self.strategy.graded)
        return RulePredictor.of(self.strategy, table, recut.costs_of(tests), recut.cutoffs)

    def held_out(self, training: Training, batch: FoldBatch) -> Predictions:
        tests = self.strategy.tests
        joint, kind, place = self.fold_tables(training, batch)
        decisions, _ = self.strategy.apply(joint, training.costs_of(tests, batch.size))
        return _picked(decisions, batch.fold, place[batch.fold, kind[batch.cell]], training.costs_of(tests))

    def fold_tables(self, training: Training, batch: FoldBatch) -> FoldTables:
        """Each fold's training table, by the cut-offs that the rule would have there."""
        return training.fold_tables(self.strategy.tests, batch, self._best_aim(training, batch), self.strategy.graded)

    def recut(self, training: AnyTraining) -> AnyTraining:
        """With the cut-offs that the rule chooses on every case; the very same object if they are the tests' own."""
        best = self._best_aim(training, FoldBatch.whole(training.sample))
        if best is None:
            return training
        chosen = replace(training, aim=CutAim(*(float(np.ravel(part)[0]) for part in best)))
        same = all(chosen.cutoffs[test] == training.cutoffs[test] for test in self._cut_in(training.sample))
        return training if same else chosen

    def _best_aim(self, training: Training, batch: FoldBatch) -> CutAim | None:
        """For each fold; None if the rule has no say in the cut-offs."""
        search, tests = self.strategy.cut_search, self.strategy.tests
        if not search or not self._cut_in(training.sample):
            return None
        if not (tried := search.aims(training.cut_by_loss)):
            return None
        if (known := training.searched.get((search, tests, batch.first))) is not None:
            return known
        least, best = np.full(batch.size, np.inf), np.zeros(batch.size, dtype=int)
        for number, aim in enumerate(tracked(tried, "Trying cut-offs")):
            if not len(rows := np.flatnonzero(least > 0)):
                break
            table = training.fold_tables(tests, batch, aim, self.strategy.graded).joint[rows]
            faults = search.faults(table, training.costs_of(tests, len(rows)))
            better = faults < least[rows] * (1 - TOLERANCE)
            least[rows[better]], best[rows[better]] = faults[better], number
        return training.searched.setdefault((search, tests, batch.first), CutAim(*np.array(tried)[best].T))


def _picked(decisions: Decisions, fold: Array, place: Array, costs: Costs) -> Predictions:
    prices = costs.tests[0]
    used = np.ones((1, 1, len(prices)), dtype=bool) if decisions.used is None else decisions.used
    parts = decisions.calls, used.sum(-1, dtype=np.int8), np.einsum("...k,k->...", used, prices)
    slot = place + fold.astype(np.int64) * decisions.calls.shape[1] if len(decisions.calls) > 1 else place
    return Predictions(*(np.broadcast_to(part, decisions.calls.shape).ravel()[slot] for part in parts))
