"""Linear scores over test results: least squares, logistic regression, and where to cut them."""

from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.least_squares import least_squares
from decidelang.stats.logistic import logit, ridged

_RIDGE = 1e-10
_SEPARATED_LOG_ODDS = 12.0
# `optimal` falls back on `logistic`, so a bare `compare` asks for each fit twice running.
_last_solved: list[tuple[tuple[Array, ...], Array]] = []


def steps(patterns: Array, sizes: Sequence[int]) -> Array:
    """A column for each result of each test but its lowest: whether the result is that or higher. A gap is neither."""
    tests = np.repeat(np.arange(len(sizes)), np.subtract(sizes, 1)) if max(sizes) > 2 else slice(None)
    return (patterns[:, tests] >= np.concatenate([np.arange(1, size) for size in sizes])).view(np.int8)


def scores_of(weights: Array, patterns: Array, sizes: Sequence[int]) -> Array:
    return weights[..., :1] + weights[..., 1:] @ steps(patterns, sizes).T


def regression_weights(table: Joint) -> Array:
    """The intercept and weights that predict the outcome. A test that earlier ones determine gets none."""
    everyone = table.with_target + table.without_target
    return least_squares(table.patterns.astype(float), np.nan_to_num(table.posterior), everyone)[0]


def logistic_weights(table: Joint) -> Array:
    """The intercept and a weight for each of the `steps`, in log odds, with a ridge that keeps them finite."""
    rate = table.base_rate.reshape(-1, 1)
    yes, no = (mass.reshape(len(rate), -1) / (rate * (1 - rate)) for mass in (table.with_target, table.without_target))
    problem = steps(table.patterns, table.sizes), yes, no
    weights = next((found for earlier, found in _last_solved if all(map(np.array_equal, problem, earlier))), None)
    if weights is None:
        weights = ridged(*problem, _RIDGE)
        _last_solved[:] = [(problem, weights)]
    return weights.reshape(*table.base_rate.shape, -1).copy()


def separated(table: Joint, weights: Array) -> bool:
    """Whether some pattern occurs in one group only and the model has run off to certainty about it."""
    log_odds = scores_of(weights, table.patterns, table.sizes) - logit(table.base_rate)[..., None]
    return bool((((table.present == 0) != (table.absent == 0)) & (np.abs(log_odds) > _SEPARATED_LOG_ODDS)).any())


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
