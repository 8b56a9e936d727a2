"""Lawley's (1943) correction of a formula's figures, where a numeric criterion is known only for those chosen.

The regression on what the choice rested on is the same among the chosen as among everyone, so it is fitted in the
first and carried to the second.
"""

from collections.abc import Callable

import numpy as np

from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.influence import Influence
from decidelang.engine.intervals import ANY, FISHER_Z, LOG
from decidelang.engine.learner import Predictions
from decidelang.engine.plan import Plan
from decidelang.stats.arithmetic import ratio, shares

_SCALES = {"r": FISHER_Z, "rmse": LOG, "calibration_slope": ANY}
_STEP = 1e-6


def corrected(predictions: Predictions, place: Array, everyone: Plan, reasons: Array) -> dict[str, Estimate]:
    """The figures among `everyone`, of whose cells the predicted ones are at `place`. `reasons` is (cells, k)."""
    x = np.column_stack([np.ones(len(reasons)), (reasons - reasons.mean(0)) / reasons.std(0)])
    outcome = predictions.cases.outcome.numbers
    unit, centre = outcome.std(), outcome.mean()

    def columns(made: Predictions) -> Array:
        """(rounds, entries, k + 4): 1 and the reasons; then the score, the value expected and the criterion."""
        cell, score = made.folds.cell, (made.score - predictions.score.mean()) / (predictions.score.std() or 1)
        parts = *x[place[cell]].T, score, (made.expected - centre) / unit, (outcome[cell] - centre) / unit
        return np.stack(np.broadcast_arrays(*parts), -1)

    def figures(chosen: Array, everyones: Array) -> dict[str, Array]:
        found = _figures(chosen, everyones)
        return found | {"rmse": found["rmse"] * unit}

    values, refits = columns(predictions), None
    chosen = _products(values.reshape(-1, values.shape[-1]), predictions.weight.ravel())
    everyones = _products(x, everyone.mass)
    if again := predictions.refits:
        weights = everyone.bootstrap_weights[: again.folds.rounds] * everyone.mass
        refits = figures(_products(columns(again), again.weight), _products(x, weights))
    by_chosen = _influences(lambda moved: figures(moved, everyones), chosen, values)
    by_everyone = _influences(lambda moved: figures(chosen, moved), everyones, x)
    estimates = {}
    for name, value in figures(chosen, everyones).items():
        scores = by_everyone[name] / everyone.mass.sum()
        scores[place] += predictions.by_cell(by_chosen[name]) / predictions.cases.plan.mass.sum()
        influence = Influence(everyone, np.nan_to_num(scores))
        estimates[name] = Estimate.linearised(float(value), influence, _SCALES[name], refits[name] if refits else None)
    return estimates


def _products(values: Array, weight: Array) -> Array:
    """The mean product of each pair of columns."""
    return (values * shares(weight)[..., None]).swapaxes(-1, -2) @ values


def _figures(chosen: Array, everyones: Array) -> dict[str, Array]:
    size = everyones.shape[-1]
    slopes = np.linalg.pinv(chosen[..., :size, :size]) @ chosen[..., :size, size:]
    products = chosen[..., size:, size:] + slopes.swapaxes(-1, -2) @ (everyones - chosen[..., :size, :size]) @ slopes
    means = everyones[..., :1, :] @ slopes
    covariance = products - means.swapaxes(-1, -2) * means
    return {
        "r": ratio(covariance[..., 0, 2], np.sqrt(np.abs(covariance[..., 0, 0] * covariance[..., 2, 2]))).clip(-1, 1),
        "rmse": np.sqrt(np.abs(products[..., 1, 1] + products[..., 2, 2] - 2 * products[..., 1, 2])),
        "calibration_slope": ratio(covariance[..., 1, 2], covariance[..., 1, 1]),
    }


def _influences(figures: Callable[[Array], dict[str, Array]], products: Array, values: Array) -> dict[str, Array]:
    """Of each row of `values` on figures of their mean `products`, by the delta method."""
    steps = _STEP * np.eye(products.size).reshape(*products.shape, *products.shape)
    up, down = figures(products + steps), figures(products - steps)
    slopes = {name: (up[name] - down[name]) / (2 * _STEP) for name in up}
    return {name: (values @ slope * values).sum(-1) - (slope * products).sum() for name, slope in slopes.items()}
