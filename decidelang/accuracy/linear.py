"""Linear scores over test results: least squares, logistic regression, and where to cut them."""

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.core.vector import TOLERANCE, Array

RIDGE = 1e-10
_NEWTON_STEPS = 100
_SEPARATED_LOG_ODDS = 12.0


def with_intercept(patterns: Array) -> Array:
    return np.column_stack([np.ones(len(patterns)), patterns])


def _weighted_products(design: Array, weights: Array) -> Array:
    return (design.T * weights[..., None, :]) @ design


def least_squares(table: Joint) -> Array:
    """The intercept and weights that predict the outcome. Tests that copy each other share their weight."""
    mass = table.with_target + table.without_target
    total = np.maximum(mass.sum(-1, keepdims=True), 1e-300)
    results = table.patterns.astype(float)
    means, outcome = mass @ results / total, table.with_target.sum(-1, keepdims=True) / total
    covariance = _weighted_products(results, mass / total) - means[..., None] * means[..., None, :]
    covariance[np.abs(covariance) < 1e-15] = 0
    with_outcome = table.with_target @ results / total - means * outcome
    weights = (np.linalg.pinv(covariance, rcond=1e-12, hermitian=True) @ with_outcome[..., None])[..., 0]
    return np.concatenate([outcome - (weights * means).sum(-1, keepdims=True), weights], axis=-1)


def logistic_weights(table: Joint) -> Array:
    """The intercept and weights on the log-odds scale, by Newton's method with a ridge that keeps them finite."""
    design = with_intercept(table.patterns)
    rate = table.base_rate.reshape(-1, 1)
    scale = rate * (1 - rate)
    yes, no = (mass.reshape(len(rate), -1) / scale for mass in (table.with_target, table.without_target))
    start = np.zeros((len(rate), design.shape[1]))
    start[:, :1] = np.log(rate / (1 - rate))

    def deviance(weights: Array, rows: Array) -> Array:
        log_odds = weights @ design.T
        misfit = yes[rows] * np.logaddexp(0, -log_odds) + no[rows] * np.logaddexp(0, log_odds)
        return misfit.sum(1) + RIDGE / 2 * ((weights - start[rows]) ** 2).sum(1)

    weights, rows = start.copy(), np.arange(len(rate))
    current = deviance(weights, rows)
    for _ in range(_NEWTON_STEPS):
        log_odds = weights[rows] @ design.T
        p, q = probability(log_odds), probability(-log_odds)
        gradient = (yes[rows] * q - no[rows] * p) @ design - RIDGE * (weights[rows] - start[rows])
        curvature = _weighted_products(design, (yes[rows] + no[rows]) * p * q) + RIDGE * np.eye(design.shape[1])
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        unsettled = (step * gradient).sum(1) > 1e-16
        for _ in range(40):
            reached = deviance(weights[rows] + step, rows)
            overshot = reached > current + 1e-12
            if not overshot.any():
                break
            step[overshot] /= 2
        weights[rows] += step
        rows, current = rows[unsettled], reached[unsettled]
        if not len(rows):
            break
    return weights.reshape(*table.base_rate.shape, -1)


def separated(table: Joint, weights: Array) -> bool:
    """Whether some pattern occurs in one group only and the model has run off to certainty about it."""
    log_odds = weights @ with_intercept(table.patterns).T - np.log(table.base_rate / (1 - table.base_rate))[..., None]
    return bool((((table.present == 0) != (table.absent == 0)) & (np.abs(log_odds) > _SEPARATED_LOG_ODDS)).any())


def probability(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))


def least_loss_cut(scores: Array, table: Joint, costs: Costs) -> tuple[Array, Array]:
    """The highest score to call negative and the lowest to call positive, among the patterns that occur.

    Either is infinite when nobody gets that call. Among equally good cuts the highest is taken.
    """
    threshold = costs.threshold[..., None]
    gain = table.with_target * (1 - threshold) - table.without_target * threshold
    scores = np.where(table.with_target + table.without_target > 0, scores, -np.inf)
    order = np.argsort(-scores, axis=-1, kind="stable")
    edge = np.ones((*gain.shape[:-1], 1))
    ranked = np.concatenate([edge * np.inf, np.take_along_axis(scores, order, -1), edge * -np.inf], axis=-1)
    gained = np.concatenate([edge * 0, np.take_along_axis(gain, order, -1).cumsum(-1)], axis=-1)
    gained[ranked[..., :-1] <= ranked[..., 1:] + TOLERANCE] = -np.inf
    slack = TOLERANCE / (costs.miss + costs.false_alarm)[..., None]
    best = np.argmax(gained >= gained.max(-1, keepdims=True) - np.maximum(slack, 1e-15), axis=-1)[..., None]
    return np.take_along_axis(ranked, best + 1, -1)[..., 0], np.take_along_axis(ranked, best, -1)[..., 0]
