"""Which rule loses least, and where one overtakes another."""

import numpy as np

from decidelang.core.vector import TOLERANCE, Array


def least(losses: Array) -> Array:
    """(points, rules): those with the least loss."""
    return losses <= losses.min(1, keepdims=True) + TOLERANCE


def crossing(values: Array, losses: Array, winners: Array) -> float:
    """Where the winners' losses at two points meet, by a straight line; NaN if they do not cross between them."""
    leaving, arriving = winners[0] & ~winners[1], winners[1] & ~winners[0]
    if not (leaving.any() and arriving.any()):
        return np.nan
    gap_left, gap_right = losses[:, arriving.argmax()] - losses[:, leaving.argmax()]
    if not gap_left > 0 > gap_right:
        return np.nan
    return float(values[0] + (values[1] - values[0]) * gap_left / (gap_left - gap_right))
