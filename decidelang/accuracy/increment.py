"""Incremental validity: how much more of the outcome's variance some predictors explain than others do alone.

A matrix here holds covariances or correlations of the predictors and, last, the outcome, behind a batch axis.
"""

from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures
from decidelang.core.vector import TOLERANCE, Array, Vector
from decidelang.stats.arithmetic import ratio
from decidelang.stats.least_squares import Basis

GAIN = ("r2_base", "r2_full", "delta_r2", "f2")
_COHEN = {"negligible": 0.0, "small": 0.02, "medium": 0.15, "large": 0.35}
_MOST_STEPS = 200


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
