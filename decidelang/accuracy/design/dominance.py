"""The designs that no other from the same state beats in every respect."""

import numpy as np

from decidelang.core.vector import Array

_ROUNDING = 1e-14
_RIVALS_AT_ONCE = 48


def unbeaten(group: Array, spending: Array, faults: Array) -> Array:
    """In order of group and then of each row of `spending`: the places of those that have less of some row of `faults`
    than each earlier one of their group. Rounding error settles nothing."""
    scaled = (spending / np.maximum(spending.max(1, keepdims=True, initial=0), 1e-300)).round(12)
    order = np.lexsort([faults.sum(0), *scaled[::-1], group])
    group, faults = group[order], faults[:, order]
    allowance = _ROUNDING * np.abs(faults).max(1, initial=0)
    left, kept = np.arange(len(order)), np.zeros(len(order), dtype=bool)
    while len(left):
        rank = np.arange(len(left)) - np.searchsorted(group[left], group[left])
        row, width = np.cumsum(rank == 0) - 1, int(rank.max()) + 1
        rivals = min(_RIVALS_AT_ONCE, width)
        laid_out = np.full((row[-1] + 1, width), np.inf)
        beats = np.arange(rivals)[:, None] < np.arange(width)
        for fault, slack in zip(faults, allowance):
            laid_out[row, rank] = fault[left]
            beats = beats & (laid_out[:, :rivals, None] - slack <= laid_out[:, None])
        stands = ~np.logical_or.reduce(beats, 1)[row, rank]
        kept[left[stands & (rank < rivals)]] = True
        left = left[stands & (rank >= rivals)]
    return order[kept]
