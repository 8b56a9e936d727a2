"""Outcomes that were checked more often in some strata than in others, and what knowing the strata's sizes is worth.

A checked case stands for `everyone / checked` people of its stratum (Begg and Greenes). Those sizes were counted among
everyone, so an estimate varies less than it would if the same weights had been fixed in advance.
"""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array

_FEWEST_CHECKED = 10


class Strata(NamedTuple):
    """Each cell's stratum, and the cases in each stratum: those with an outcome, and all."""

    of_cell: Array
    checked: Array
    everyone: Array

    @staticmethod
    def of(of_cell: Array, counts: Array, is_checked: Array) -> "Strata":
        return Strata(of_cell, np.bincount(of_cell, counts * is_checked), np.bincount(of_cell, counts))

    @property
    def weight(self) -> Array:
        return self.everyone / np.maximum(self.checked, 1)

    @property
    def unchecked(self) -> Array:
        """The share of each stratum; 0 where too few were checked to show how much its cases differ."""
        return np.where(self.checked >= _FEWEST_CHECKED, 1 - self.checked / np.maximum(self.everyone, 1), 0.0)

    def totals(self, cell: Array | slice, values: Array, slot: Array | int = 0, slots: int = 1) -> Array:
        """(strata, slots): the sums of entries' values."""
        size = len(self.checked)
        return np.bincount(self.of_cell[cell] * slots + slot, values, size * slots).reshape(size, slots)

    def saved(self, totals: Array) -> Array:
        """(k, k): by how much the covariance of k weighted sums falls, given their `totals` in each stratum."""
        return (totals.T * (self.unchecked / np.maximum(self.checked, 1))) @ totals
