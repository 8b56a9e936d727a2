"""Fitting a method, and putting its score on the scale of the aim: on all the cases, or in each of some folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.formulas.examples import Examples, Procedure, Score, Term
from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.stats.least_squares import quotient
from decidelang.stats.logistic import logit

_MOST_ROWS_WRITTEN_OUT = 200_000
_ARRAYS_A_FOLD, _FEWEST_FOLDS_AT_ONCE = 2, 10


class Equation(NamedTuple):
    """`line` is the intercept and slope that turn a score into log odds, or into the aim itself if that is a number.

    Estimated weights that were pooled over imputations come with each one's own, `by_imputation`.
    """

    score: Score
    line: Array
    yes_no: bool
    half_a_case: float
    by_imputation: Sequence[Array] = ()

    @staticmethod
    def learned(procedure: Procedure, train: Examples, counts: Array | None = None) -> "Equation":
        """`counts`, the number of cases that each row stands for, lets them be written out for a method that asks."""
        if not procedure.batched and counts is not None:
            times = (counts > 0) if procedure.counts or counts.sum() > _MOST_ROWS_WRITTEN_OUT else counts
            train = replace(train, weight=quotient(train.weight, times, 0.0))
            train = train.take(np.repeat(np.arange(len(times)), times.astype(int)))
        return Equation.of(procedure.fit(train), train)

    @staticmethod
    def of(score: Score, train: Examples) -> "Equation":
        line = np.array([0.0, 1.0])
        if score.scale == "any":
            line, _, _ = train.regression(np.broadcast_to(score.of(train.values), train.weight.shape)[..., None])
        return Equation(score, line, train.yes_no, 0.5 / (train.cases + 1))

    def linear(self, scores: Array, fit: Any = np.s_[:, None]) -> Array:
        """Log odds, or the expected number. A probability of exactly 0 or 1 is moved in by half a case.

        In a batch the scores have a row for each fit, unless each one's `fit` is given.
        """
        if self.yes_no and self.score.scale == "expected":
            scores = logit(np.where(scores % 1 == 0, np.abs(scores - self.half_a_case), scores))
        intercept, slope = (each[fit] if each.ndim else each for each in self.line.T)
        return intercept + slope * scores

    def code(self, terms: Sequence[Term]) -> str:
        """`linear` as a script computes it from these terms, or nothing if it cannot."""
        score = self.score
        if score.weights is None or (self.yes_no and score.scale == "expected"):
            return ""
        intercept, *weights = (score.weights * self.line[1]).tolist()
        used = [(weight, term.code) for weight, term in zip(weights, score.derived.terms if score.derived else terms)]
        if not all(code for weight, code in used if weight):
            return ""
        parts = (f"{'-' if weight < 0 else '+'} {abs(weight):.10g} * {code}" for weight, code in used if weight)
        return f"({' '.join([f'{intercept + self.line[0]:.10g}', *parts])})"


class InFolds(NamedTuple):
    """(folds, cases): each fold's `linear` prediction, and its score; and (folds, terms), the terms that it reads.

    Scores are standardised and rise with the aim, so that they can be pooled without any fold's own intercept.
    A fixed score is left as it is.
    """

    linear: Array
    score: Array
    used: Array


def in_folds(
    procedure: Procedure,
    examples: Examples,
    weights: Array,
    counts: Array | None = None,
    others: Array | None = None,
    wanted: Sequence[Array] | None = None,
) -> InFolds:
    """Fit once for each row of `weights` (folds, cases), which is 0 for the cases held out, and predict every case;
    and after them any with the values `others`. Given the folds and cases `wanted`, predictions have their shape."""
    values = examples.values if others is None else np.vstack([examples.values, others])
    shape = wanted[0].shape if wanted else (len(weights), len(values))
    made = InFolds(np.empty(shape), np.empty(shape), np.empty((len(weights), len(examples.terms)), bool))
    share = np.pad(examples.weight / examples.weight.sum(), (0, len(values) - len(examples.values)))
    size = max(chunks(len(weights), _ARRAYS_A_FOLD * len(share))[0].stop, _FEWEST_FOLDS_AT_ONCE)
    size = size if procedure.batched else 1
    for start in range(0, len(weights), size):
        folds = slice(start, start + size) if procedure.batched else start
        train = replace(examples, weight=weights[folds])
        equation = Equation.learned(procedure, train, train.weight > 0 if counts is None else counts[folds])
        scores = np.broadcast_to(equation.score.of(values), (len(weights[start : start + size]), len(values)))
        mean, scale = _standardising(scores, share, equation.line[..., 1])
        place: Any = slice(start, start + size)
        fit: Any = np.s_[:, None]
        if wanted:
            place = ... if size >= len(weights) else (start <= wanted[0]) & (wanted[0] < start + size)
            fit = wanted[0][place] - start
            scores = scores.take(fit * len(values) + wanted[1][place])
        made.linear[place] = equation.linear(scores, fit)
        made.score[place] = scores if procedure.fixed else (scores - mean[fit]) * scale[fit]
        made.used[folds] = True if equation.score.used is None else equation.score.used
    return made


def _standardising(scores: Array, share: Array, slope: Array) -> tuple[Array, Array]:
    """Each fit's mean, and the factor that gives its scores an SD of 1 and makes them rise with the aim."""
    mean, variance = scores @ share, np.zeros(len(scores))
    for cases in chunks(len(share), 64 * len(scores)):
        variance += (scores[:, cases] - mean[:, None]) ** 2 @ share[cases]
    sds = np.sqrt(variance)
    return mean, quotient(np.where(slope < 0, -1, 1), sds * (sds > 1e-12 * np.abs(scores[:, 0])), 0.0)
