"""Resamples of a study's people. A draw weighs them the same whatever is asked of it, so draws can be compared."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.core.vector import Array
from decidelang.stats.resampling import weights_of


class Resampler:
    """Draws are common to a sample, to those taken from it, and to those `aligned` with it."""

    def __init__(self, sample: Sample, draws: int, seed: int) -> None:
        source = sample.source
        self._shifts, column, loading = weights_of(source.units, draws, seed)
        if sample.cluster is not None or source.cell_of_unit is None:
            unit = sample.origin if sample.cluster is None else sample.cluster
            self._cell: Array | slice = slice(None)
            cases = sample.counts
        else:
            cell = sample.places(source.cell_of_unit)
            unit = np.flatnonzero(cell >= 0)
            self._cell, cases = cell[unit], source.units.sizes[unit]
        self._mass = cases * (1.0 if sample.weight is None else sample.weight[self._cell])
        self._column, self._moved = column[unit], self._mass * loading[unit]
        self._strata = sample.counted_strata

    def tables(self, slot: Array, slots: int) -> Array:
        """(draws, slots): the mass in each slot, given the slot of each cell."""
        slot, columns = slot[self._cell], self._shifts.shape[1]
        moved = np.bincount(self._column.astype(np.int64) * slots + slot, self._moved, columns * slots)
        shifted = self._shifts @ (moved.reshape(columns, slots) - self._held_back(self._mass, slot, slots))
        return np.maximum(np.bincount(slot, self._mass, slots) + shifted, 0)

    def totals(self, columns: Iterable[Array]) -> Array:
        """(draws, columns): the sum over cases of each column, which has a value a cell, by the cases' weights."""
        sums, moved = [], []
        for values in columns:
            sums.append(self._mass @ values[self._cell])
            own = np.bincount(self._column, self._moved * values[self._cell], self._shifts.shape[1])
            moved.append(own - np.ravel(self._held_back(self._mass * values[self._cell])))
        return np.array(sums) + self._shifts @ np.transpose(moved)

    def _held_back(self, values: Array, slot: Array | int = 0, slots: int = 1) -> Array | float:
        """(columns, slots): a stratum's size was counted among everyone, so it varies less than its checked cases'."""
        if not (strata := self._strata):
            return 0.0
        return self._by_stratum.T @ strata.totals(self._cell, values, slot, slots)

    @cached_property
    def _by_stratum(self) -> Array:
        """(strata, columns). A stratum that is only partly here is left to vary in full."""
        strata, columns = self._strata, self._shifts.shape[1]
        assert strata is not None
        whole = np.isclose(strata.totals(self._cell, self._mass)[:, 0], strata.everyone)
        held = whole * (1 - np.sqrt(1 - strata.unchecked)) / np.maximum(strata.everyone, 1)
        return strata.totals(self._cell, self._moved, self._column, columns) * held[:, None]
