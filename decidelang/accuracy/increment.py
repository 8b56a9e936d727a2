"""Incremental validity: how much more of the outcome's variance some predictors explain than others do alone.

A matrix here holds covariances or correlations of the predictors and, last, the outcome, behind a batch axis.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures
from decidelang.core.vector import TOLERANCE, Array, Vector
from decidelang.engine.cases import Cases
from decidelang.stats.arithmetic import ratio
from decidelang.stats.least_squares import Basis, least_squares
from decidelang.stats.logistic import deviance, logistic, probability
from decidelang.stats.terms import Terms, covariances

GAIN = ("r2_base", "r2_full", "delta_r2", "f2")
_COHEN = {"negligible": 0.0, "small": 0.02, "medium": 0.15, "large": 0.35}
_MOST_STEPS = 200
_FEWEST_EXPECTED = 5
_EVENTS_A_WEIGHT = 10
"""Cochran's (1954) and Peduzzi's (1996) rules for when a chi-square can be trusted."""


def table_moments(joint: Joint, tests: Sequence[str]) -> Array:
    results = joint.patterns[:, [joint.tests.index(test) for test in tests]].astype(float)
    everyone, size = joint.with_target + joint.without_target, len(tests)
    products = np.empty((size + 1, size + 1, len(joint)))
    for test in range(size):
        products[test, :size] = (results * results[:, test, None]).T @ everyone.T
    products[size, :size] = products[:size, size] = results.T @ joint.with_target.T
    products[size, size] = joint.base_rate
    means = products[np.arange(size + 1), np.arange(size + 1)]
    products -= means[:, None] * means[None, :]
    products[np.abs(products) < 1e-15] = 0
    return np.moveaxis(products, -1, 0)


def r_squared(matrix: Array, base: int) -> tuple[Array, Array]:
    """R2 from the first `base` predictors, and from all."""
    added = Basis(matrix[:, :-1, :-1]).coordinates(matrix[:, -1, :-1]) ** 2
    r2 = ratio(np.stack([added[:, :base].sum(1), added.sum(1)]), matrix[:, -1, -1])
    before, after = np.where(r2 > 1 - 1e-12, 1.0, np.where(r2 < 1e-14, 0.0, r2))
    return before, after


def gain(r2_base: Array, r2_full: Array) -> Figures:
    delta = np.where(r2_full - r2_base < 1e-14, 0.0, r2_full - r2_base)
    return dict(zip(GAIN, (r2_base, r2_full, delta, ratio(delta, 1 - r2_full))))


def labelled(figures: Figures) -> dict[str, Array | Vector]:
    """The GAIN, the label of its f2 by Cohen's convention, and the other figures."""
    place = np.searchsorted(list(_COHEN.values()), figures["f2"] + TOLERANCE, side="right") - 1
    label = Vector("text", np.where(np.isnan(figures["f2"]), -1, place), tuple(_COHEN))
    return {**{name: figures[name] for name in GAIN}, "label": label, **figures}


def completed(matrix: Array, stated: Array) -> Array:
    """Correlation matrices with the entries not marked `stated` filled in by maximum entropy.

    Where no positive definite matrix has the stated entries, the result is NaN.
    """
    known = np.abs(matrix[:, stated]).max(1) <= 1 + TOLERANCE
    whole = np.where(known[:, None, None] & stated, matrix, np.eye(len(stated)))
    if not stated.all():
        whole = _greatest_determinant(whole, stated)
    definite = np.linalg.eigvalsh(whole)[:, 0] > TOLERANCE
    return np.where((known & definite)[:, None, None], whole, np.nan)


def _greatest_determinant(matrix: Array, stated: Array) -> Array:
    """Damped Newton on the inverse, which is 0 wherever the matrix is unstated. Zeros where there is no solution."""
    i, j = np.nonzero(np.triu(stated))
    found, rows = np.zeros_like(matrix), np.arange(len(matrix))
    inverse = np.tile(np.eye(len(stated)), (len(matrix), 1, 1))
    for _ in range(_MOST_STEPS):
        fit = np.linalg.inv(inverse)
        gap = fit[:, i, j] - matrix[rows][:, i, j]
        curvature = fit[:, i[:, None], i] * fit[:, j[:, None], j] + fit[:, i[:, None], j] * fit[:, j[:, None], i]
        step = np.linalg.solve(curvature + 1e-15 * np.eye(len(i)), gap[..., None])[..., 0]
        distance = np.sqrt(np.abs(2 * (step * gap).sum(1)))
        change = np.zeros_like(inverse)
        change[:, i, j] = step / (1 + distance[:, None])
        inverse += change + change.swapaxes(1, 2)
        settled = np.abs(gap).max(1) < 1e-12
        found[rows[settled]] = fit[settled]
        going = ~settled & (np.abs(inverse).max((1, 2)) < 1e7)
        rows, inverse = rows[going], inverse[going]
        if not len(rows):
            break
    return found


class Nested:
    """Two regressions on the terms' `values` in the same cells: one on the first `base` terms, and one on them all.

    Terms that those before them do not determine are `informative`.
    """

    def __init__(self, cases: Cases, values: Array, base: int) -> None:
        self.cases, self.base, self._plan = cases, base, (plan := cases.plan)
        self._weight, self._counts = plan.counts * plan.relative_weight, plan.counts / plan.copies
        self._terms = Terms.standardised(np.column_stack([values, cases.outcome.numbers]))[0]
        """The intercept, the predictors' terms and, last, the outcome."""
        self.informative = Basis(self.moments()[0, :-1, :-1]).kept
        self._df = int(self.informative[base:].sum())
        self._left = float(plan.counts.sum() - self.informative.sum() - 1)

    @cached_property
    def _by_group(self) -> Array:
        weights = self._weight * np.stack([self.cases.outcome.numbers, 1 - self.cases.outcome.numbers])
        return self._terms.products(weights / weights.sum(1, keepdims=True))

    def moments(self, base_rate: Array | None = None) -> Array:
        """Covariances of the terms and the aim, in the sample or in a population with each of these base rates."""
        if base_rate is None:
            return covariances(self._terms.products(self._weight[None]))[1]
        rate = base_rate[:, None, None]
        return covariances(rate * self._by_group[0] + (1 - rate) * self._by_group[1])[1]

    @cached_property
    def _residuals(self) -> list[Array]:
        """Of least squares, before and after."""
        values, aim = self._terms.columns[:, 1:-1], self._terms.columns[:, -1]
        fits = (least_squares(part, aim, self._weight)[0] for part in (values[:, : self.base], values))
        residuals = (aim - fit[0] - values[:, : len(fit) - 1] @ fit[1:] for fit in fits)
        return [each * (np.abs(each).max() > 1e-9) for each in residuals]

    def _added(self, weight: Array) -> Array:
        """(cells, directions): what the added terms hold beyond the base, orthonormal under these weights."""
        mean, covariance = covariances(self._terms.products(weight[None])[0, :-1, :-1])
        basis = Basis(covariance * weight.sum())
        return (self._terms.columns[:, 1:-1] - mean) @ basis.to_basis[:, self.base :][:, basis.kept[self.base :]]

    def _sandwich(self, scores: Array, weight: Array) -> Array:
        return self._plan.covariance(scores * (weight / self._plan.mass)[:, None])

    def _between(self, added: Array, weight: Array, before: Array, after: Array) -> Array:
        """Sum of outer products of the units' scores, averaged over the score and Wald tests' models."""
        return (self._sandwich(added * before[:, None], weight) + self._sandwich(added * after[:, None], weight)) / 2

    def f_test(self) -> dict[str, float]:
        """Of the gain in R2, in the sample as it was drawn. With weights or clusters it is Wald's, by the sandwich."""
        from scipy.special import fdtrc

        df1, df2, weight, cases = self._df, self._left, self._weight, float(self._plan.counts.sum())
        before, after = self._residuals
        if df1 == 0 or df2 < 1 or not before.any():
            f = math.nan
        elif not after.any():
            f = math.inf
        else:
            added = self._added(weight)
            gain = (weight * before) @ added
            if self._plan.is_simple:
                covariance = np.eye(df1) * (weight @ after**2) / df2
            else:
                covariance = self._sandwich(added * after[:, None], weight)
                covariance *= cases / (cases - 1) if self._plan.clusters is None else 1
            f = float(gain @ Basis(covariance).inverse @ gain) / df1
            df2 = min(df2, (self._plan.clusters or math.inf) - 1)
        return {"f": f, "df1": df1, "df2": df2, "p_value": float(fdtrc(df1, df2, f))}

    def likelihood_ratio(self) -> dict[str, float]:
        """Whether the added terms tell anything more. There is no test if the base leaves them nothing to vary in."""
        df, left = self._df, self._left
        if df == 0 or left < 1:
            return {"chi2": 0.0 if left >= 1 else math.nan, "lr_p_value": math.nan}
        return self._of_yes_no(df) if self.cases.outcome.yes_no else self._of_numbers(df, left)

    def _of_yes_no(self, df: int) -> dict[str, float]:
        """Where few events are expected the test errs by itself, on the other side from the score test: both must pass.

        Odds ratios do not depend on how each group was sampled, so only the weights within a group count.
        """
        aim, values, counts = self.cases.outcome.numbers, self._terms.columns[:, 1:-1], self._counts
        group = aim.astype(int)
        weight = self._plan.mass * (np.bincount(group, counts) / np.bincount(group, self._plan.mass))[group]
        yes, no = weight * aim, weight * (1 - aim)
        fits = (logistic(part, yes, no, firth=False).weights for part in (values[:, : self.base], values))
        before, after = (fit[0] + values[:, : len(fit) - 1] @ fit[1:] for fit in fits)
        chi2 = max(0.0, round(float(deviance(before, yes, no) - deviance(after, yes, no)), 9))
        information = weight * probability(before) * probability(-before)
        added, terms = self._added(information), int(self.informative.sum()) + 1
        statistic, few_expected = chi2, information @ (added**2).sum(1) ** 2 > df / _FEWEST_EXPECTED
        if few_expected or min(yes.sum(), no.sum()) < _EVENTS_A_WEIGHT * terms or not self._plan.is_simple:
            score = (weight * (aim - probability(before))) @ added
            statistic = min(chi2, float(score @ score) * max(0.0, 1 - self.base / counts.sum()))
        if self._plan.is_simple:
            return {"chi2": chi2, "lr_p_value": _tail(statistic, np.eye(df), math.inf)}
        by_model = (added.T * information * weight / counts) @ added
        by_sandwich = self._between(added, weight, aim - probability(before), aim - probability(after))
        effects = max(by_model, by_sandwich, key=np.trace)
        return {"chi2": chi2, "lr_p_value": _tail(statistic, effects, self._plan.df)}

    def _of_numbers(self, df: int, left: float) -> dict[str, float]:
        """The F test, unless the errors are larger where the added terms vary most."""
        weight, counts, (before, after) = self._weight, self._counts, self._residuals
        if not after.any():
            return {"chi2": math.inf, "lr_p_value": 0.0} if before.any() else {"chi2": 0.0, "lr_p_value": math.nan}
        left = max(1.0, counts.sum() - (self._plan.counts.sum() - left))
        unexplained, added = float(weight @ after**2), self._added(weight)
        gain = float((((weight * before) @ added) ** 2).sum())
        by_model = (added.T * weight**2 / counts) @ added
        by_sandwich = self._between(added, weight, before, after) * counts.sum() / unexplained
        effects, left_df = max(by_model, by_sandwich, key=np.trace), min(left, self._plan.df)
        chi2 = float(counts.sum() * math.log1p(gain / unexplained))
        return {"chi2": chi2, "lr_p_value": _tail(gain / unexplained * left, effects, left_df)}


def _tail(statistic: float, effects: Array, left: float) -> float:
    """Rao and Scott's p value for a chi-square whose parts have the eigenvalues of `effects` as their variances."""
    from scipy.special import chdtrc, fdtrc

    total = float(np.trace(effects))
    if not total > 0:
        return 1.0
    df = total**2 / float((effects**2).sum())
    return float(chdtrc(df, statistic / total * df) if math.isinf(left) else fdtrc(df, left, statistic / total))
