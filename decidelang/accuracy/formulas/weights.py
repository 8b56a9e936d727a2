"""The weights of a fitted formula, with their standard errors where they were estimated in the usual way."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.examples import Term
from decidelang.accuracy.formulas.formula import FormulaPredictor
from decidelang.accuracy.spread import covariance_of, degrees_of
from decidelang.core.vector import Array
from decidelang.stats.least_squares import Basis
from decidelang.stats.logistic import probability
from decidelang.stats.terms import Terms, covariances


class Weights(NamedTuple):
    """The intercept comes first in all but `terms` and their `values` in the cases that were learned from."""

    terms: tuple[Term, ...]
    values: Array
    weights: Array
    kept: Array
    errors: Array
    df: float
    covariance: Array
    """Of the weights that are kept; empty unless they have standard errors."""

    @staticmethod
    def of(predictor: FormulaPredictor) -> "Weights | None":
        """None if the score is not a weighted sum. Log odds are those at any stated base rate."""
        score, examples = predictor.equation.score, predictor.material.examples
        if score.weights is None:
            return None
        terms, values = examples.terms, examples.values
        if score.derived is not None:
            terms, values = score.derived.terms, score.derived.of(values).astype(float)
        weights, kept = score.weights.copy(), np.ones(len(terms) + 1, dtype=bool) if score.kept is None else score.kept
        errors, df, covariance = np.full(len(weights), np.nan), math.inf, np.zeros((0, 0))
        if score.estimated:
            covariance, df = _covariance(predictor, values[:, kept[1:]], weights[0] + values @ weights[1:])
            errors[kept] = np.sqrt(np.diagonal(covariance))
        weights[0] += predictor.shift * (score.scale == "log_odds")
        return Weights(terms, values, weights, kept, errors, df, covariance)

    def errors_of_sums(self, values: Array) -> Array:
        """The standard error of the weighted sum of each row of the terms' values."""
        rows = np.insert(values, 0, 1, axis=1)[:, self.kept]
        return np.sqrt(((rows @ self.covariance) * rows).sum(1).clip(0))


def _covariance(predictor: FormulaPredictor, values: Array, fitted: Array) -> tuple[Array, float]:
    """The model's own. The sandwich's, if they are larger, for weights, clusters, or least squares on yes or no."""
    sample, examples = predictor.material.sample, predictor.material.examples
    (terms, back), weight, df = Terms.standardised(values), examples.weight, math.inf
    by_likelihood = predictor.equation.score.estimated == "likelihood"
    if by_likelihood:
        residual, variance = examples.aim - probability(fitted), probability(fitted) * probability(-fitted)
        dispersion = 1.0
    else:
        residual, variance, df = (
            examples.aim - fitted,
            np.ones(len(fitted)),
            max(1.0, round(weight.sum()) - terms.width),
        )
        dispersion = float(weight @ residual**2) / df
    total = float(weight @ variance)
    mean, covariance = covariances(terms.products((weight * variance)[None])[0])
    inverse = np.zeros((terms.width, terms.width))
    inverse[0, 0], inverse[1:, 1:] = 1 / total, Basis(covariance * total).inverse
    centring = np.eye(terms.width)
    centring[0, 1:] = -mean
    bread = back @ centring @ inverse
    found = bread @ (back @ centring).T * dispersion
    if sample.weight is not None or sample.cluster is not None or (examples.yes_no and not by_likelihood):
        scores = terms.columns @ centring * (residual * weight / sample.mass)[:, None]
        sandwich = bread @ covariance_of(sample, scores) @ bread.T
        found = sandwich + np.diag(np.diagonal(found - sandwich).clip(0))
        df = min(df, degrees_of(sample) if sample.clusters is None else max(1, sample.clusters - 1))
    return found, df
