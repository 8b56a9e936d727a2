"""Learners on data. Whatever is learned (cut-offs, the best test, weights) is scored on cases that it has not seen."""

from dataclasses import dataclass, replace

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.learner import Calls, Learner, Predictor, check_both_groups, cross_validated
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.strategy import Strategy
from decidelang.accuracy.training import Training
from decidelang.core.vector import NEGATIVE, POSITIVE, TOLERANCE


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

    def score(self, learner: Learner | Strategy) -> tuple[Calls, Predictor]:
        """Calls on cases that the learner has not seen, and what it learns from every case."""
        learner = RuleLearner(learner) if isinstance(learner, Strategy) else learner
        check_both_groups(learner, self.sample)
        predictor = learner.fit(self)
        calls = Calls.of(predictor, self.scored, "validation" if self.validation else "observed")
        if not self.validation and learner.learns_from(self.sample):
            calls = cross_validated(learner, self)._replace(on_own_cases=calls)
        return calls, predictor
