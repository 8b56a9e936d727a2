"""The weights of a fitted formula, with their standard errors where they were estimated in the usual way."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.calibration import variance_as_drawn
from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.accuracy.formulas.imputed import ImputedFit
from decidelang.core.notes import Method
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.folds import Folds
from decidelang.engine.intervals import Limits, interval_method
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


class Weights:
    """The intercept comes first in all but `terms` and their `values` in the cases that were learned from.

    `spread` is about how much their sum varies, and `df` is for that sum; after imputation each weight has its own.
    Those not `kept` were fixed in advance or `dropped`. Log odds are those at any stated base rate.
    """

    def __init__(self, fit: FormulaFit, learned: Array) -> None:
        self._fit, score, size = fit, fit.equation.score, len(learned)
        self.terms = score.derived.terms if score.derived else fit.examples.terms
        self.values = score.weighed(fit.examples.values)
        self.weights = np.append(learned[0] + fit.shift * (score.scale == "log_odds"), learned[1:])
        self.kept = np.ones(size, dtype=bool) if score.kept is None else score.kept
        self.dropped, self.spread = ~self.kept & (self.weights == 0), float(np.std(self.values @ learned[1:])) or 1.0
        self.weights[negligible(self.weights, self.values, self.spread)] = 0
        self.errors, self._dfs = np.full(size, np.nan), np.full(size, math.inf)
        if score.estimated:
            self._covariances, self._dfs[self.kept] = _pooled(fit, learned, self.kept)
            self.errors[self.kept] = np.sqrt(np.diagonal(self._covariances, 0, 1, 2).max(0))
        self.df = float(self._dfs.min())
        small = len(self.terms) <= _MOST_PROFILED and self.values.size * len(self.terms) ** 2 <= _MOST_WORK
        self.profiled = score.separated and score.estimated and not fit.imputed and small

    @staticmethod
    def of(fit: FormulaFit) -> "Weights | None":
        """None if the score is not a weighted sum."""
        return None if (learned := fit.equation.score.weights) is None else Weights(fit, learned)

    def estimates(self) -> list[Estimate]:
        """After Firth's fit they have profile intervals; Wald's hold as well under weights or clusters."""
        found = [Estimate.with_error(*each) for each in zip(self.weights, self.errors, self._dfs)]
        if not self.profiled:
            return found
        fit, train, kept = self._fit, self._fit.examples, self.kept
        own = np.append(self.weights[0] - fit.shift, self.weights[1:])
        cases = self.values[:, kept[1:]], train.weight * train.aim, train.weight * (1 - train.aim)
        for place, term in enumerate(np.flatnonzero(kept)):
            profile = FirthProfile(*cases, self.values @ (own * ~kept)[1:], own[kept], place)
            interval = _Profiled(profile, self.errors[term], 0.0 if term else fit.shift)
            wald = () if fit.cases.plan.is_simple else found[term].intervals
            found[term] = found[term].with_intervals(interval, *wald)
        return found

    def errors_of_sums(self, values: Array) -> Array:
        """The standard error of the weighted sum of each row of the terms' values."""
        rows = np.insert(values, 0, 1, axis=1)[:, self.kept]
        return np.sqrt(((rows @ self._covariances) * rows).sum(2).max(0).clip(0))


def negligible(weights: Array, values: Array, spread: float) -> Array:
    """Marks the weights that add no more than rounding error to a sum which varies by about so much."""
    return np.abs(weights) * np.append(1, np.maximum(values.max(0), -values.min(0))) <= 1e-12 * spread


def _pooled(fit: FormulaFit, weights: Array, kept: Array) -> tuple[Array, Array | float]:
    """(estimates, kept, kept): covariances, of which any sum takes the one that gives it most; and degrees of freedom.
    After imputation they are by Rubin's (1987) rules, and Barnard and Rubin's (1999)."""
    if not isinstance(fit, ImputedFit):
        entries = Folds.none(fit.cases.plan.counts, fit.cases.plan.mass)
        return _covariances(fit, entries, fit.encoding.values(fit.cases.columns), weights, kept)
    each = fit.equation.by_imputation
    found = (_covariances(fit, fit.imputer.whole, one.values, own, kept) for one, own in zip(fit.imputations(), each))
    covariances, dfs = zip(*found)
    between = (1 + 1 / len(each)) * np.atleast_2d(np.cov([own[kept] for own in each], rowvar=False))
    total = np.mean(covariances, 0) + between
    lost = (np.diagonal(between) / np.diagonal(total, 0, 1, 2).max(0).clip(1e-300)).clip(1e-9, 1 - 1e-9)
    complete = min(*dfs, max(1, fit.cases.size - int(kept.sum())))
    observed = (complete + 1) / (complete + 3) * complete * (1 - lost)
    df = (1 / (lost**2 / (len(each) - 1) + 1 / observed)).clip(1)
    if fit.cases.plan.people is None:
        return total, df
    return np.append(total, [np.atleast_2d(np.cov(fit.replicated_weights()[:, kept].T))], 0), df


def _covariances(fit: FormulaFit, entries: Folds, values: Array, weights: Array, kept: Array) -> tuple[Array, float]:
    """The model's own; and the sandwich's too for weights, clusters, or least squares on yes or no."""
    cases, score, cell, (counts,) = fit.cases, fit.equation.score, entries.cell, entries.counts
    plan, aim, values = cases.plan, cases.outcome.numbers[cell], score.weighed(values)
    (terms, back), fitted = Terms.standardised(values[:, kept[1:]]), weights[0] + values @ weights[1:]
    weight, df, by_likelihood = counts * plan.relative_weight[cell], math.inf, score.scale == "log_odds"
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
