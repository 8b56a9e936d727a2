"""Allowing for having looked more than once."""

from collections.abc import Sequence

import numpy as np

from decidelang.core.vector import Array


def holm(p_values: Sequence[float] | Array) -> Array:
    """P values adjusted for having made all these comparisons; NaN ones do not count."""
    values = np.asarray(p_values, dtype=float)
    order = np.argsort(values)
    remaining = np.count_nonzero(~np.isnan(values)) - np.arange(len(values))
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(values[order] * remaining))
    return adjusted
