"""Some folds that are learned at once."""

from typing import NamedTuple

import numpy as np

from decidelang.accuracy.folds import Folds
from decidelang.accuracy.sample import Sample
from decidelang.core.chunks import chunks
from decidelang.core.vector import Array


class FoldBatch(NamedTuple):
    """`size` folds, as entries: `cases` cases of cell `cell` are held out of the batch's fold number `fold`.

    `first` is where the batch starts among all the folds. It is None for the one "fold" that holds nothing out.
    """

    sample: Sample
    first: int | None
    size: int
    fold: Array
    cell: Array
    cases: Array

    @staticmethod
    def all_of(sample: Sample, folds: Folds) -> "list[FoldBatch]":
        batches = []
        for chunk in chunks(folds.total, len(sample.counts) * 2):
            fold, cell, cases = (part[folds.entries(chunk)] for part in (folds.fold, folds.cell, folds.cases))
            batches.append(FoldBatch(sample, chunk.start, chunk.stop - chunk.start, fold - chunk.start, cell, cases))
        return batches

    @staticmethod
    def whole(sample: Sample) -> "FoldBatch":
        nothing = np.zeros(0, dtype=np.int32)
        return FoldBatch(sample, None, 1, nothing, nothing, nothing)

    def training(self, group: Array, groups: int) -> tuple[Array, Array]:
        """(folds, groups): the number and the weight of each fold's training cases, given each cell's group."""
        sample, slots = self.sample, self.fold.astype(np.int64) * groups + group[self.cell]

        def left(of_cells: Array, of_entries: Array) -> Array:
            held = np.bincount(slots, of_entries, self.size * groups).reshape(self.size, groups)
            return np.bincount(group, of_cells, groups) - held

        counts = left(sample.counts, self.cases)
        if sample.weight is None:
            return counts, counts
        return counts, np.where(counts > 0, left(sample.mass, self.cases * sample.weight[self.cell]), 0)
