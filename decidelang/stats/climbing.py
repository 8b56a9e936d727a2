"""Newton's method within bounds, for many likelihoods at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array

Surface = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From the parameters of some of the problems, and which those are: their heights, gradients and Hessians."""

_MOST_STEPS = 200
_LONGEST_STEP = 1.0


class Summit(NamedTuple):
    at: Array
    height: Array


def climb(surface: Surface, start: Array, low: Array, high: Array, tolerance: float = 1e-10) -> Summit:
    """The maximum above each row of `start`. A parameter whose bounds are equal is held there."""
    low, high = np.broadcast_to(low, start.shape), np.broadcast_to(high, start.shape)
    at, going, radius = start.clip(low, high), np.arange(len(start)), np.full(len(start), _LONGEST_STEP)
    height, slope, curve = surface(at, going)
    for _ in range(_MOST_STEPS):
        here, uphill = at[going], slope[going]
        free = ~((here <= low[going]) & (uphill <= 0) | (here >= high[going]) & (uphill >= 0))
        step = _step(uphill * free, curve[going] * (free[:, None] & free[:, :, None]), radius[going]) * free
        worthwhile = ((step * uphill).sum(1) > tolerance) & (radius[going] > tolerance**0.5)
        going, step = going[worthwhile], step[worthwhile]
        if not len(going):
            break
        tried = (at[going] + step).clip(low[going], high[going])
        found = surface(tried, going)
        rose = found[0] > height[going]
        for kept, new in zip((at, height, slope, curve), (tried, *found)):
            kept[going[rose]] = new[rose]
        shorter = np.minimum(radius[going], np.abs(step).max(1)) / 4
        radius[going] = np.where(rose, np.minimum(2 * radius[going], _LONGEST_STEP), shorter)
    return Summit(at, height)


def _step(slope: Array, curve: Array, radius: Array) -> Array:
    """Uphill along every principal direction, even where the surface is flat or bends upwards."""
    bends, directions = np.linalg.eigh(curve)
    along = (slope[:, None] @ directions)[:, 0]
    lengths = along / np.maximum(np.abs(bends), np.abs(along) / radius[:, None] + 1e-9)
    return (directions @ lengths[..., None])[..., 0]
