"""One rule's figures on the cases, at one point of a sweep."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.complete import FIGURES, Completed, as_complete, completed
from decidelang.accuracy.estimates import Estimates, Estimator, with_intervals
from decidelang.accuracy.learner import Calls, Predictor
from decidelang.accuracy.optimism import cut_off_wander
from decidelang.accuracy.rule_learner import RuleLearner, RulePredictor
from decidelang.accuracy.score import Figures
from decidelang.accuracy.strategy import Strategy
from decidelang.accuracy.study import Study
from decidelang.accuracy.uncertain_rate import allowing_for_rate
from decidelang.core.vector import MISSING, POSITIVE
from decidelang.session.evidence.by_design import MissingByDesign

_UNKNOWABLE = with_intervals(dict.fromkeys(FIGURES, math.nan), {})


@dataclass(eq=False)
class Scoring:
    """`rates` is the interval of the base rate, where that is a stated one which the data have moved."""

    study: Study
    by_design: MissingByDesign
    estimator: Estimator
    rates: tuple[float, float] | None
    strategy: Strategy
    calls: Calls
    predictor: Predictor

    def estimates(self, by_itself: bool, with_gaps: bool) -> Estimates:
        """A test `by_itself` is scored among those it was meant for. `with_gaps` adds the figures without any."""
        calls, estimator, tests = self.calls, self.estimator, self.strategy.tests
        if by_itself:
            calls, rate = self.by_design.among_those_given(tests[0], calls)
            estimator = replace(estimator, base_rate=rate)
        found = estimator.of(calls, RuleLearner(self.strategy).looks(self.study.sample))
        if calls is self.calls:
            found = allowing_for_rate(found, estimator, self.rates, lambda other: other.of(calls))
        if calls.on_own_cases is not None:
            differs = calls.call != calls.on_own_cases.call[calls.cell]
            found["_unsettled"] = float(calls.cases @ differs / calls.cases.sum())
            found["_wander"] = cut_off_wander(*self.study.sample.independent) if self._is_one_cut else 0.0
        if RuleLearner(self.strategy).learns_from(self.study.sample):
            found |= self._cases_fitted()
        if with_gaps and self._has_gaps:
            whole = self._completed
            return found | as_complete(
                allowing_for_rate(whole.estimates(estimator), estimator, self.rates, whole.estimates)
                if whole
                else _UNKNOWABLE
            )
        return found | (as_complete(found) if with_gaps else {})

    def against(self, reference: "Scoring") -> Estimates:
        def paired(estimator: Estimator) -> Estimates:
            return estimator.paired(self.calls, reference.calls)

        found = allowing_for_rate(paired(self.estimator), self.estimator, self.rates, paired)
        if reference is not self:
            return found
        own = {name: found[name.removesuffix("_low").removesuffix("_high")] for name in found}
        return own | {name: math.nan for name in found if name.endswith("p_value")}

    def draws(self, with_gaps: bool) -> Figures:
        drawn = self.estimator.draws(self.calls)
        whole = drawn
        if with_gaps and self._has_gaps:
            unknowable = {name: drawn[name] * np.nan for name in FIGURES}
            whole = self._completed.draws(self.estimator) if self._completed else unknowable
        return {name: drawn[name] for name in FIGURES} | (as_complete(whole) if with_gaps else {})

    @property
    def _is_one_cut(self) -> bool:
        if not isinstance(self.predictor, RulePredictor) or len(self.strategy.tests) > 1:
            return False
        return any(len(self.study.sample.markers[test].levels) > 2 for test in self.predictor.cutoffs)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool((self.study.results(self.study.scored, self.strategy.tests) == MISSING).any())

    @cached_property
    def _completed(self) -> Completed | None:
        if not isinstance(self.predictor, RulePredictor):
            return None
        return completed(self.study, self.predictor, self.calls, *self.by_design.reasons_for_gaps(self.strategy.tests))

    def _cases_fitted(self) -> Estimates:
        """How many cases the rule learned from, and how many with some results it could not use."""
        sample = self.study.sample
        known = self.study.results(sample, self.strategy.tests) != MISSING
        needs_all = self.predictor.fitted.from_complete_cases or not self.strategy.handles_missing
        used = known.all(1) if needs_all and self.strategy.learns else known.any(1)
        cells = {
            "n_fitted": used,
            "_fitted_present": used & (sample.outcome == POSITIVE),
            "_unused": known.any(1) & ~used,
        }
        return {name: sample.counts @ marked for name, marked in cells.items()}
