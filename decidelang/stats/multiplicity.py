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


def p_over_looks(p_value: float | Array, looks: int) -> Array:
    """A p value that allows for the same question having been asked `looks` times (Bonferroni)."""
    return np.minimum(1.0, np.asarray(p_value, dtype=float) * looks)


def level_over_looks(level: float, looks: int) -> float:
    """The level of each of `looks` intervals that together hold at `level`."""
    return 1 - (1 - level) / looks
