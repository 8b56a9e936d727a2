"""Division and shares that stay quiet when there is nothing to divide by."""

import numpy as np

from decidelang.core.vector import Array


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """Division in which 0/0 is NaN and anything else over 0 is infinite, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(np.divide(top, bottom))


def shares(mass: Array) -> Array:
    """`mass` scaled to sum to 1 along its last axis, or zeros where there is none."""
    total = mass.sum(-1, keepdims=True)
    return mass / np.where(total == 0, 1, total)
