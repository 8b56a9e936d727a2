"""The weights of a fitted formula, with their standard errors where they were estimated in the usual way."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.calibration import variance_as_drawn
from decidelang.accuracy.formulas.examples import Term
from decidelang.accuracy.formulas.formula import Completion, FormulaFit
from decidelang.core.notes import Method
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import Interval, Limits, interval_method
from decidelang.stats.least_squares import Basis
from decidelang.stats.logistic import FirthProfile, probability
from decidelang.stats.rows import column_sums
from decidelang.stats.tails import normal_quantile, two_sided_p
from decidelang.stats.terms import Terms, covariances

_MOST_PROFILED, _MOST_WORK = 60, 3e8
"""Terms, and cases times their cube."""
PROFILE = interval_method(
    "The predictors separated the two groups, so the weights are Firth's, with intervals and P values from the profile"
    " of the penalised likelihood.",
    "Heinze G, Schemper M (2002). A solution to the problem of separation in logistic regression. Statistics in"
    " Medicine 21, 2409-2419.",
)


class _Profiled(NamedTuple):
    """An interval from a profile, moved by any `shift` to a stated base rate."""

    profile: FirthProfile
    error: float
    shift: float
    method: Method = PROFILE

    def limits(self, level: float) -> Limits:
        low, high = (self.profile.reaching(side * normal_quantile(level), self.error) for side in (-1, 1))
        return low + self.shift, high + self.shift

    def p_value(self, null: float) -> float:
        return two_sided_p(self.profile.deviate(null - self.shift))


class Weights(NamedTuple):
    """The intercept comes first in all but `terms` and their `values` in the cases that were learned from."""

    terms: tuple[Term, ...]
    values: Array
    weights: Array
    kept: Array
    errors: Array
    df: float
    """For a sum of the weights. Each has its own in `dfs`, which differ after imputation."""
    dfs: Array
    covariances: Array
    """(estimates, kept, kept), of which any sum takes the one that gives it most; empty without standard errors."""

    @staticmethod
    def of(fit: FormulaFit) -> "Weights | None":
        """None if the score is not a weighted sum. Log odds are those at any stated base rate."""
        score, examples = fit.equation.score, fit.examples
        if score.weights is None:
            return None
        terms, values = examples.terms, examples.values
        if score.derived is not None:
            terms, values = score.derived.terms, score.derived.of(values).astype(float)
        weights, kept = score.weights.copy(), np.ones(len(terms) + 1, dtype=bool) if score.kept is None else score.kept
        errors, dfs, each = np.full(len(weights), np.nan), np.full(len(weights), math.inf), np.zeros((0, 0, 0))
        if score.estimated:
            each, dfs[kept] = _pooled(fit, kept)
            errors[kept] = np.sqrt(np.diagonal(each, 0, 1, 2).max(0))
        weights[0] += fit.shift * (score.scale == "log_odds")
        return Weights(terms, values, weights, kept, errors, float(dfs.min()), dfs, each)

    def estimates(self, fit: FormulaFit) -> list[Estimate]:
        """After Firth's fit they have profile intervals; Wald's hold as well under weights or clusters."""
        found = [Estimate.with_error(*each) for each in zip(self.weights, self.errors, self.dfs)]
        if not self.profiled(fit):
            return found
        train, kept = fit.examples, self.kept
        own = np.append(self.weights[0] - fit.shift, self.weights[1:])
        cases = self.values[:, kept[1:]], train.weight * train.aim, train.weight * (1 - train.aim)
        for place, term in enumerate(np.flatnonzero(kept)):
            profile = FirthProfile(*cases, self.values @ (own * ~kept)[1:], own[kept], place)
            wald = () if fit.encoded.cases.plan.is_simple else found[term].intervals
            own_interval: Interval = _Profiled(profile, self.errors[term], 0.0 if term else fit.shift)
            found[term] = found[term].with_intervals(own_interval, *wald)
        return found

    def profiled(self, fit: FormulaFit) -> bool:
        score = fit.equation.score
        small = len(self.terms) <= _MOST_PROFILED and self.values.size * len(self.terms) ** 2 <= _MOST_WORK
        return score.separated and bool(score.estimated) and not fit.imputed and small

    def errors_of_sums(self, values: Array) -> Array:
        """The standard error of the weighted sum of each row of the terms' values."""
        rows = np.insert(values, 0, 1, axis=1)[:, self.kept]
        return np.sqrt(((rows @ self.covariances) * rows).sum(2).max(0).clip(0))


def _pooled(fit: FormulaFit, kept: Array) -> tuple[Array, Array | float]:
    """The covariances by Rubin's (1987) rules, and Barnard and Rubin's (1999) degrees of freedom."""
    each = fit.completions()
    covariances, dfs = zip(*(_covariances(fit, one, kept) for one in each))
    if len(each) == 1:
        return covariances[0], dfs[0]
    between = (1 + 1 / len(each)) * np.atleast_2d(np.cov([one.weights[kept] for one in each], rowvar=False))
    total = np.mean(covariances, 0) + between
    lost = (np.diagonal(between) / np.diagonal(total, 0, 1, 2).max(0).clip(1e-300)).clip(1e-9, 1 - 1e-9)
    complete = min(*dfs, max(1, fit.encoded.cases.size - int(kept.sum())))
    observed = (complete + 1) / (complete + 3) * complete * (1 - lost)
    df = (1 / (lost**2 / (len(each) - 1) + 1 / observed)).clip(1)
    if (replicated := fit.replicated_weights()) is None:
        return total, df
    return np.append(total, [np.atleast_2d(np.cov(replicated[:, kept].T))], 0), df


def _covariances(fit: FormulaFit, completion: Completion, kept: Array) -> tuple[Array, float]:
    """The model's own; and the sandwich's too for weights, clusters, or least squares on yes or no."""
    cases, score, (cell, counts, values, weights) = fit.encoded.cases, fit.equation.score, completion
    plan, aim = cases.plan, cases.outcome.numbers[cell]
    values = values if score.derived is None else score.derived.of(values).astype(float)
    (terms, back), fitted = Terms.standardised(values[:, kept[1:]]), weights[0] + values @ weights[1:]
    weight, df, by_likelihood = counts * plan.relative_weight[cell], math.inf, score.estimated == "likelihood"
    if by_likelihood:
        residual, variance = aim - probability(fitted), probability(fitted) * probability(-fitted)
        as_drawn, dispersion = variance_as_drawn(cases, cases.present[cell], probability(fitted)), 1.0
    else:
        residual, variance = aim - fitted, np.ones(len(fitted))
        df = max(1.0, round(weight.sum()) - terms.width)
        as_drawn, dispersion = variance, float(weight @ residual**2) / df
    centring, inverse = _inverse_information(terms, weight * as_drawn)
    found = [back @ centring @ inverse @ (back @ centring).T * dispersion]
    if not plan.is_simple or (cases.outcome.yes_no and not by_likelihood):
        centring, inverse = _inverse_information(terms, weight * variance)
        bread = back @ centring @ inverse
        own = terms.columns @ centring * (residual * weight / counts)[:, None]
        mean = column_sums(cell, counts[:, None] * own) / plan.counts[:, None]
        scores, apart = mean * (plan.counts / plan.mass)[:, None], (own - mean[cell]) * (plan.people is None)
        found[0] += bread @ plan.between_imputations(scores) @ bread.T
        # Imputation can set apart the cases of one cell.
        found.append(bread @ (plan.covariance(scores) + apart.T @ apart) @ bread.T)
        df = min(df, max(1, (plan.clusters or math.inf) - 1), plan.df_of_weights(scores @ bread[1:].T))
    return np.array(found), df


def _inverse_information(terms: Terms, variance: Array) -> tuple[Array, Array]:
    """What centres the terms, and the inverse for the centred ones."""
    total = float(variance.sum())
    mean, covariance = covariances(terms.products(variance[None])[0])
    centring, inverse = np.eye(terms.width), np.zeros((terms.width, terms.width))
    centring[0, 1:] = -mean
    inverse[0, 0], inverse[1:, 1:] = 1 / total, Basis(covariance * total).inverse
    return centring, inverse
