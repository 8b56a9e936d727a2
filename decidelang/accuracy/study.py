"""Learners on data. Whatever is learned (cut-offs, the best test, weights) is scored on cases that it has not seen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.learner import Calls, Learner, Predictor, check_both_groups, cross_validated
from decidelang.accuracy.patterns import distinct_patterns
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.score import COMPARED, Figures, figures, settled
from decidelang.accuracy.strategy import Strategy
from decidelang.accuracy.training import Training
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import shares


@dataclass(eq=False)
class Study(Training):
    """The cases to learn from, and any others to score on."""

    validation: Sample | None = None

    @property
    def scored(self) -> Sample:
        return self.validation or self.sample

    def at(self, costs: Costs, base_rate: float | None) -> "Study":
        """The same cases at another point of a sweep. What the point does not change is learned once."""
        return replace(self, costs=costs, base_rate=base_rate, searched={})

    def with_cuts_of(self, strategy: Strategy) -> "Study":
        """With the cut-offs that a rule chooses on every case; this very study if they are the tests' own."""
        return RuleLearner(strategy).recut(self)

    def beaten_by_no_test(self, test: str) -> bool:
        """Whether calling everyone the same has less loss than a test at its cut-off, among those with a result."""
        table, costs = self.table([test])[0], self.costs[0]
        positive, negative = (table.patterns[:, 0] == result for result in (POSITIVE, NEGATIVE))
        lead = table.with_target * costs.miss - table.without_target * costs.false_alarm
        return bool(lead @ positive < -TOLERANCE or lead @ negative > TOLERANCE)

    def held_out(self, tests: Sequence[str], graded: Collection[str] = ()) -> tuple[Sample, Array]:
        """The scored cases and their results, each by cut-offs that were learned without it."""
        cut = self.sample.markers.keys() - self.sample.grades(graded).keys()
        if self.validation or cut.isdisjoint(tests) or min(self.sample.independent) < 2:
            return self.scored, self.results(self.scored, tests, graded)
        folds, parts = self.folds(), []
        for batch in FoldBatch.all_of(self.sample, folds):
            joint, kind, place = self.fold_tables(tests, batch, graded=graded)
            parts.append(joint.patterns[place[batch.fold, kind[batch.cell]]])
        return self.sample.split(folds.cell, folds.cases / folds.repeats), np.concatenate(parts)

    def held_out_table(self, tests: Sequence[str], graded: Collection[str] = ()) -> Joint:
        sample, results = self.held_out(tests, graded)
        joint = self._joint(tests, *distinct_patterns(results), sample.outcome, sample.counts[None], sample.mass[None])
        return replace(joint, grades=self._grades(tests, graded))

    def luck(self, strategy: Strategy) -> Figures:
        """How much higher each figure is on the cases learned from than on others, among those with every result."""
        calls = self.score(strategy)[0].among((self.results(self.scored, strategy.tests) != MISSING).all(1))

        def of(made: Calls) -> Figures:
            slot = 3 * (made.sample.outcome[made.cell] != POSITIVE) + 1 - made.call
            mass = np.bincount(slot, made.cases * (made.sample.mass / made.sample.counts)[made.cell], 6)
            rate = self.scored.base_rate if self.base_rate is None else self.base_rate
            return figures(shares(mass[None, :3]), shares(mass[None, 3:]), np.array([rate]), self.costs)

        unseen, own = of(calls), of(calls.on_own_cases or calls)
        return {name: settled(np.nan_to_num(own[name] - unseen[name])) for name in (*COMPARED, "inconclusive")}

    def score(self, learner: Learner | Strategy) -> tuple[Calls, Predictor]:
        """Calls on cases that the learner has not seen, and what it learns from every case."""
        learner = RuleLearner(learner) if isinstance(learner, Strategy) else learner
        check_both_groups(learner, self.sample)
        predictor = learner.fit(self)
        calls = Calls.of(predictor, self.scored, "validation" if self.validation else "observed")
        if not self.validation and learner.learns_from(self.sample):
            calls = cross_validated(learner, self)._replace(on_own_cases=calls)
        return calls, predictor
