"""Evidence from cases when some of what is scored is a formula, for an aim that is yes or no."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.complete import Completed
from decidelang.accuracy.estimates import Estimates
from decidelang.accuracy.formulas.agreement import performance
from decidelang.accuracy.formulas.formula import FormulaPredictor
from decidelang.accuracy.formulas.gaps import completed
from decidelang.accuracy.formulas.validity import Validity, answered
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note
from decidelang.language.sweeps import Points
from decidelang.session import measured
from decidelang.session.combination import Combination, tests_of
from decidelang.session.dataset import Sheet
from decidelang.session.evidence.observed import Observed
from decidelang.session.evidence.scoring import Scoring
from decidelang.session.formula import KeptFormula, formulas_among, rules_among
from decidelang.session.formula_notes import FORMULAS, gap_notes
from decidelang.session.measured_checks import refuse_biased
from decidelang.session.predictors import Predictors
from decidelang.session.state import DataTest, State


@dataclass(eq=False)
class FormulaScoring(Scoring):
    def estimates(self, by_itself: bool, with_gaps: bool) -> Estimates:
        found = super().estimates(by_itself, with_gaps)
        return found | performance(self.calls, self.study.base_rate, self.estimator.level)

    def against(self, reference: Scoring) -> Estimates:
        found = super().against(reference)
        if isinstance(reference, FormulaScoring):
            own, theirs = map(Validity.of, answered(self.calls, reference.calls))
            gap = own.against(theirs, self.estimator.level)
            found |= {name: value for name, value in gap.items() if name != "p_value"}
        return found

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.calls.score).any()) if self.calls.score is not None else False

    @cached_property
    def _completed(self) -> Completed | None:
        assert isinstance(self.predictor, FormulaPredictor)
        return completed(self.calls, self.predictor.measures)


class WithFormulas(Observed):
    def __init__(
        self,
        state: State,
        combinations: Sequence[Combination],
        tests: Sequence[str] = (),
        markers: Mapping[str, DataTest] | None = None,
    ) -> None:
        formulas = formulas_among(combinations)
        if measured.aim_is_number(state):
            raise DecideError(
                f"`{measured.aim_of(state).text}` is a number, so `{formulas[0].name}` makes no yes/no call.",
                "Declare an `outcome` that is yes or no.",
            )
        self.predictors = Predictors(state, formulas, markers or {})
        state, cut = self.predictors.state, tuple(dict.fromkeys([*tests, *tests_of(rules_among(combinations))]))
        axes = state.axes_in_use.union(*(combination.axes for combination in combinations))
        super().__init__(state, tuple(dict.fromkeys([*cut, *tests_of(formulas)])), axes)
        self._cut_tests = cut

    def learned(self, formula: KeptFormula, point: int) -> tuple[Calls, FormulaPredictor]:
        """Its calls, scores and probabilities on unseen cases, and the formula as learned from every case."""
        scoring = self.scoring(formula, point)
        assert isinstance(scoring.predictor, FormulaPredictor)
        return scoring.calls, scoring.predictor

    def _sample(self, sheet: Sheet, point: Points) -> Sample:
        return self.predictors.sample(sheet, point)

    def _new_scoring(self, combination: Combination, point: int) -> Scoring:
        if not isinstance(combination, KeptFormula):
            return super()._new_scoring(combination, point)
        (study, by_design), at = self.studies[point], self.grid.point(point)
        _ = self.predictor_notes
        learner = self.predictors.learner(combination, at)
        strategy = replace(combination.strategy(at), tests=learner.predictors)
        by_design.refuse_learning(strategy)
        if bias := by_design.fitting.bias:
            refuse_biased(self.outcome, bias)
        return FormulaScoring(
            study, by_design, self.estimator(study), self.rate_limits(at), strategy, *study.score(learner)
        )

    @cached_property
    def predictor_notes(self) -> list[Note]:
        study = self.first[0]
        samples = [study.sample, *filter(None, [study.validation])]
        return [*self.predictors.notes(samples), *gap_notes(study.scored, list(self.predictors.keys.values()))]

    def assumptions(self) -> list[Note]:
        return [*super().assumptions(), *self.predictor_notes]

    def methods(self) -> list[Method]:
        return [*super().methods(), FORMULAS]
