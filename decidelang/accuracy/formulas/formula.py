"""A formula as a learner: predictors as measured, a method, a probability, and a call at the costs' threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Procedure
from decidelang.accuracy.formulas.measures import Measures
from decidelang.accuracy.learner import Predictions
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.strategy import INCONCLUSIVE, Fitted
from decidelang.accuracy.training import Training
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import MISSING, POSITIVE, TOLERANCE, Array
from decidelang.core.words import counted, figure
from decidelang.stats.arithmetic import ratio
from decidelang.stats.logistic import logit, probability

AIM = " aim"
"""The name under which a sample holds an aim that is a number. Its outcome then only balances the folds."""


class Material(NamedTuple):
    """The cells that have every predictor, as a sample and as examples whose weights add up to the cases."""

    complete: Array
    sample: Sample
    measures: Measures
    examples: Examples


@dataclass(frozen=True, eq=False)
class FormulaPredictor:
    """`shift` moves the log odds to a stated base rate. `prices` has what each predictor costs."""

    material: Material
    equation: Equation
    shift: float
    threshold: float
    prices: Array

    @property
    def measures(self) -> Measures:
        return self.material.measures

    @property
    def fitted(self) -> Fitted:
        """What it decides are rows of the terms' values."""
        words = f"positive when its probability is above {figure(self.threshold, 4)}"
        return Fitted(lambda values: self.of_values(values).call, lambda: words, from_complete_cases=True)

    def predict(self, cases: Sample) -> Predictions:
        """A case that lacks a predictor gets no answer. For a numeric aim, `probability` is the expected number."""
        return self.of_values(self.measures.values(cases))

    def of_values(self, values: Array) -> Predictions:
        """From the terms' values, a row a case."""
        score, used = np.full(len(values), np.nan), self.equation.score.used
        if (known := ~np.isnan(values).any(1)).any():
            score[known] = self.equation.score.of(values[known])
        read = _predictors_read(self.measures, np.ones(values.shape[1], dtype=bool) if used is None else used)
        given, cost = (np.full(len(score), part) for part in (np.int16(read.sum()), read @ self.prices))
        linear = self.equation.linear(score) + self.shift
        return _predictions(linear, score, given, cost, self.equation.yes_no, self.threshold)


@dataclass(frozen=True, eq=False)
class Formula:
    """`code` is how a script writes a predictor, where that is not its name."""

    name: str
    predictors: tuple[str, ...]
    procedure: Procedure
    seed: int = 1
    code: Mapping[str, str] = field(default_factory=dict)

    def learns_from(self, sample: Sample) -> bool:
        return True

    def fit(self, training: Training) -> FormulaPredictor:
        material = self.material(training)
        learn = partial(Equation.learned, self.procedure, material.examples, material.sample.counts)
        equation = self._once(training, "equation", learn)
        shift = float(self._shifts(training, FoldBatch.whole(training.sample))[0])
        return FormulaPredictor(material, equation, shift, float(training.costs.threshold[0]), self._prices(training))

    def held_out(self, training: Training, batch: FoldBatch) -> Predictions:
        """The scores are those of `in_folds`, which can be compared from fold to fold."""
        material = self.material(training)
        linear, score, read = self._once(training, batch.first, partial(self._held_out, material, batch))
        given, cost = read.sum(1, dtype=np.int16)[batch.fold], (read @ self._prices(training))[batch.fold]
        linear = linear + self._shifts(training, batch)[batch.fold]
        return _predictions(linear, score, given, cost, material.examples.yes_no, float(training.costs.threshold[0]))

    def material(self, training: Training) -> Material:
        return self._once(training, "material", partial(self.material_of, training.sample))

    def _once(self, training: Training, what: object, work: Any) -> Any:
        """Neither costs nor a base rate change what is learned, so a sweep of them learns it once."""
        if (self, what) not in training.kept:
            training.kept[self, what] = work()
        return training.kept[self, what]

    def material_of(self, whole: Sample) -> Material:
        complete = np.logical_and.reduce([whole.codes[name] != MISSING for name in self.predictors])
        sample = whole if complete.all() else whole.take(complete)
        if not min(sample.cases):
            raise NotApplicable(
                f"`{self.name}` has nothing to learn: of the {counted(sum(sample.cases), 'case')} with every predictor,"
                " none differ in what is to be predicted.",
                "Leave out any predictors that are mostly missing.",
            )
        measures, yes_no = Measures.of(sample, self.predictors, self.code), AIM not in sample.codes
        aim = (sample.outcome == POSITIVE) * 1.0 if yes_no else sample.markers[AIM].levels[sample.codes[AIM]]
        weight = sample.mass * sample.counts.sum() / sample.mass.sum() / sample.copies
        examples = Examples(measures.values(sample), measures.terms, aim, weight, yes_no, sample.cluster, self.seed)
        return Material(complete, sample, measures, examples)

    def _held_out(self, material: Material, batch: FoldBatch) -> tuple[Array, Array, Array]:
        complete, examples = material.complete, material.examples
        counts = batch.training(np.arange(len(complete)), len(complete))[0]
        counts = counts if complete.all() else counts[:, complete]
        made = in_folds(self.procedure, examples, counts * (examples.weight / material.sample.counts), counts)
        known, row = complete[batch.cell], (np.cumsum(complete) - 1)[batch.cell]
        linear, score = (np.where(known, part[batch.fold, row], np.nan) for part in (made.linear, made.score))
        return linear, score.round(9), _predictors_read(material.measures, made.used)

    def _shifts(self, training: Training, batch: FoldBatch) -> Array:
        if training.base_rate is None or AIM in training.sample.codes:
            return np.zeros(batch.size)
        mass = batch.training((training.sample.outcome != POSITIVE).astype(np.int8), 2)[1]
        return logit(training.base_rate) - logit(ratio(mass[:, 0], mass.sum(1)).clip(1e-12, 1 - 1e-12))

    def _prices(self, training: Training) -> Array:
        return training.costs_of(self.predictors).tests[0]


def _predictors_read(measures: Measures, terms_used: Array) -> Array:
    starts = np.cumsum([0, *(len(measure.terms) for measure in measures.each[:-1])])
    return np.logical_or.reduceat(terms_used, starts, axis=-1)


def _predictions(linear: Array, score: Array, used: Array, cost: Array, yes_no: bool, threshold: float) -> Predictions:
    expected = probability(linear) if yes_no else linear
    call = np.where(np.isnan(linear), np.int8(INCONCLUSIVE), yes_no & (expected > threshold + TOLERANCE))
    return Predictions(call, used, cost, score, expected)
