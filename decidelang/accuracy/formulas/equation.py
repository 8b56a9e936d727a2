"""Fitting a method, and putting its score on the scale of the aim: on all the cases, or in each of some folds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.examples import Examples, Procedure, Score
from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.stats.least_squares import least_squares, quotient
from decidelang.stats.logistic import logistic, logit, probability

_MOST_ROWS_WRITTEN_OUT = 200_000
_AS_IT_IS = np.array([0.0, 1.0])
_ARRAYS_A_FOLD = 2


class Equation(NamedTuple):
    """`line` is the intercept and slope that turn a score into log odds, or into the aim itself if that is a number."""

    score: Score
    line: Array
    yes_no: bool
    half_a_case: float

    @staticmethod
    def learned(procedure: Procedure, train: Examples, counts: Array | None = None) -> "Equation":
        """`counts`, the number of cases that each row stands for, lets them be written out for a method that asks."""
        if not procedure.batched and counts is not None:
            times = (counts > 0) if procedure.counts or counts.sum() > _MOST_ROWS_WRITTEN_OUT else counts
            train = replace(train, weight=quotient(train.weight, times, 0.0))
            train = train.take(np.repeat(np.arange(len(times)), times.astype(int)))
        score, line = procedure.fit(train), _AS_IT_IS
        if score.scale == "any":
            scores = np.broadcast_to(score.of(train.values), train.weight.shape)[..., None]
            if train.yes_no:
                line = logistic(scores, train.weight * train.aim, train.weight * (1 - train.aim)).weights
            else:
                line = least_squares(scores, train.aim, train.weight)[0]
        return Equation(score, line, train.yes_no, 0.5 / (train.cases + 1))

    def linear(self, scores: Array) -> Array:
        """Log odds, or the expected number. A probability of exactly 0 or 1 is moved in by half a case."""
        if self.yes_no and self.score.scale == "expected":
            scores = logit(np.where(scores % 1 == 0, np.abs(scores - self.half_a_case), scores))
        return self.line[..., :1] + self.line[..., 1:] * scores

    def expected(self, values: Array) -> Array:
        """For each row of values, the probability, or the expected number."""
        linear = self.linear(self.score.of(values))
        return probability(linear) if self.yes_no else linear


class InFolds(NamedTuple):
    """(folds, cases): each fold's `linear` prediction, and its score; and (folds, terms), the terms that it reads.

    Scores are standardised and rise with the aim, so that they can be pooled without any fold's own intercept.
    """

    linear: Array
    score: Array
    used: Array


def in_folds(procedure: Procedure, examples: Examples, weights: Array, counts: Array | None = None) -> InFolds:
    """Fit once for each row of `weights` (folds, cases), which is 0 for the cases held out, and predict every case."""
    made = InFolds(
        np.empty(weights.shape), np.empty(weights.shape), np.empty((len(weights), len(examples.terms)), bool)
    )
    share = examples.weight / examples.weight.sum()
    for folds in chunks(len(weights), _ARRAYS_A_FOLD * len(share)) if procedure.batched else range(len(weights)):
        train = replace(examples, weight=weights[folds])
        equation = Equation.learned(procedure, train, (weights > 0 if counts is None else counts)[folds])
        scores = equation.score.of(examples.values)
        made.linear[folds] = equation.linear(scores)
        made.used[folds] = True if equation.score.used is None else equation.score.used
        deviations = scores - (scores @ share)[..., None]
        sds = np.sqrt(deviations**2 @ share)[..., None]
        varies = sds > 1e-12 * np.abs(scores[..., :1])
        made.score[folds] = deviations * quotient(np.where(equation.line[..., 1:] < 0, -1, 1), sds * varies, 0.0)
    return made
