"""A formula as learned from every loaded case, ready for new ones."""

from dataclasses import replace

import numpy as np

from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.formulas.weights import Weights
from decidelang.accuracy.sample import Sample
from decidelang.core.notes import Note
from decidelang.core.vector import Array
from decidelang.core.words import as_code
from decidelang.session import measured
from decidelang.session.evidence.data_notes import base_rate_notes
from decidelang.session.evidence.of_numbers import OfNumbers
from decidelang.session.evidence.with_formulas import WithFormulas
from decidelang.session.formula import KeptFormula
from decidelang.session.state import DataTest, State
from decidelang.stats.logistic import probability
from decidelang.stats.tails import t_quantile
from decidelang.topics.bedside.finishing import learned_from, refuse_biased, refuse_sweep


class FinishedFormula:
    """`tests` has its predictors, by their names in a sample. Its terms' code calls each "NAME as measured"."""

    def __init__(self, state: State, formula: KeptFormula) -> None:
        self.made, self.yes_no = formula, not measured.aim_is_number(state)
        self.evidence = WithFormulas(state, [formula]) if self.yes_no else OfNumbers(state, [formula])
        evidence, predictors = self.evidence, self.evidence.predictors
        refuse_sweep(evidence.grid, formula.name)
        learner = predictors.learner(formula, evidence.grid)
        code = {key: as_code(key.removesuffix(AS_MEASURED) + AS_MEASURED) for key in learner.predictors}
        learner = replace(learner, code=code)
        if isinstance(evidence, WithFormulas):
            study, by_design = evidence.first
            by_design.refuse_learning(replace(formula.strategy(evidence.grid), tests=learner.predictors))
            refuse_biased(by_design.fitting)
        else:
            study = evidence.study(0)
        self._measured = predictors.notes([study.sample])
        self.predictor, self.state, self.sample = learner.fit(study), predictors.state, study.sample
        tests = {key: self.state.tests[key] for key in learner.predictors}
        self.tests = {key: test for key, test in tests.items() if isinstance(test, DataTest)}

    def assumptions(self) -> list[Note]:
        notes = [*learned_from(self.state, self.made, self.predictor.material.sample), *self._measured]
        return notes + base_rate_notes(self.state, self.sample) * self.yes_no

    @property
    def read(self) -> list[str]:
        """The predictors that make a difference."""
        used, measures = self.predictor.equation.score.used, self.predictor.measures
        owners = [measure.name for measure in measures.each for _ in measure.terms]
        return list(dict.fromkeys(name for term, name in enumerate(owners) if used is None or used[term]))

    def values(self, cases: Sample) -> Array:
        """The terms in each cell. A predictor that is not `read` need not be there."""
        measures, usual = self.predictor.measures.each, self.predictor.material.examples.values[:1]
        others = np.split(usual.repeat(len(cases.counts), 0), np.cumsum([len(m.terms) for m in measures])[:-1], 1)
        return np.hstack([m.values(cases) if m.name in cases.codes else other for m, other in zip(measures, others)])

    def interval(self, values: Array, scores: Array) -> tuple[Array, Array]:
        """Wald's, where the weights were estimated on the scale of the aim; otherwise NaN."""
        equation, reach = self.predictor.equation, np.full(len(scores), np.nan)
        learned, known = equation.score, ~np.isnan(scores)
        if learned.estimated and learned.scale != "any" and known.any() and (weights := Weights.of(self.predictor)):
            terms = learned.derived.of(values[known]) if learned.derived else values[known]
            reach[known] = t_quantile(self.state.settings.level, weights.df) * weights.errors_of_sums(terms * 1.0)
        low, high = (equation.linear(scores) + self.predictor.shift + sign * reach for sign in (-1, 1))
        return (probability(low), probability(high)) if self.yes_no else (low, high)
