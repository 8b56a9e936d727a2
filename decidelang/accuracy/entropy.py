"""The table of greatest entropy that meets linear constraints, for a batch of right-hand sides at once.

Newton's method on the dual problem tells three cases apart. Inside the feasible region it converges. Outside, its
step becomes a proof that no table exists. On the boundary some cells keep falling while the rest settle: those are
set to exactly 0 and the fit starts again without them.
"""

import numpy as np

from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.arithmetic import shares

_MOST_STEPS = 400
_RIDGE = 1e-13
_VANISHED = 1e-11
_FALLING = -0.01
_LONGEST_FALL = 3.0


def most_even(start: Array, features: Array, targets: Array) -> Array:
    """(points, cells): the tables nearest to `start` in which the means of `features` (cells, m) are `targets`.

    A cell that is 0 in `start` stays 0. A point at which no table meets the targets is NaN.
    """
    tables = np.full(start.shape, np.nan)
    rows = np.flatnonzero(np.isfinite(targets).all(1) & (start.sum(1) > 0))
    for part in tracked(chunks(len(rows), features.size * 8), "Fitting the correlations"):
        tables[rows[part]] = _newton(shares(start[rows[part]]), features, targets[rows[part]])
    return tables


def _newton(start: Array, features: Array, targets: Array) -> Array:
    found, rows, table = np.full(start.shape, np.nan), np.arange(len(start)), start.copy()
    ridge = _RIDGE * np.eye(features.shape[1])
    for _ in range(_MOST_STEPS):
        means = table @ features
        gap = targets - means
        curvature = (features.T * table[:, None, :]) @ features - means[:, :, None] * means[:, None, :]
        step = np.linalg.solve(curvature + ridge, gap[..., None])[..., 0]
        move = np.where(start > 0, step @ features.T - (step * means).sum(1, keepdims=True), 0)
        promise, misfit = (step * gap).sum(1), np.abs(gap).max(1)

        outside = promise - move.max(1) > TOLERANCE * np.abs(step).max(1)
        falling = move < _FALLING
        settled = (np.abs(move).max(1) < 1e-7) | ((misfit < 1e-14) & ~falling.any(1))
        on_edge = (misfit < 10 * TOLERANCE) & falling.any(1) & ((table * falling).max(1) < _VANISHED)

        table = _advanced(table, move, promise)
        if on_edge.any():
            table[on_edge] = start[on_edge] = shares(start[on_edge] * ~falling[on_edge])
        fits = settled & (misfit < 1e-6) & ~outside
        found[rows[fits]] = table[fits]
        going = ~(outside | settled)
        if not going.any():
            return found
        if not going.all():
            rows, table, start, targets = rows[going], table[going], start[going], targets[going]
    near = np.abs(targets - table @ features).max(1) <= TOLERANCE
    found[rows[near]] = table[near]
    return found


def _advanced(table: Array, move: Array, promise: Array) -> Array:
    """The table after as much of the move in its logarithms as lowers the dual objective."""
    fall = np.where(table > _RIDGE, -move, 0).max(1)
    size = _LONGEST_FALL / np.maximum(fall, _LONGEST_FALL)
    rows = np.arange(len(table))
    for _ in range(60):
        growth = np.expm1(np.minimum(size[rows, None] * move[rows], 600))
        rows = rows[(table[rows] * growth).sum(1) > np.expm1(np.minimum(0.9 * size[rows] * promise[rows], 5)) + 1e-18]
        if not len(rows):
            break
        size[rows] /= 2
    return shares(np.where(table > 0, np.maximum(table * np.exp(np.minimum(size[:, None] * move, 600)), 1e-250), 0))
