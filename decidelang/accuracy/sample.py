"""A study's cases, with identical ones merged, so that later work depends on neither their number nor their order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.patterns import distinct_rows
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector, folded


class Marker(NamedTuple):
    """A test whose cut-off is still to be learned: its distinct values, in order."""

    levels: Array
    numeric: bool


@dataclass(frozen=True, eq=False)
class Sample:
    """Each array has one value a cell, a cell being a distinct kind of case.

    `codes` holds a yes/no test's results, or a marker's positions in its levels; MISSING marks a gap in either.
    `counts` is the number of cases in each cell, and `weight` the sampling weight of each of those cases.
    """

    codes: Mapping[str, Array]
    markers: Mapping[str, Marker]
    outcome: Array
    counts: Array
    weight: Array | None = None

    @staticmethod
    def of(
        tests: Mapping[str, Vector], outcome: Array, counts: Array | None = None, weight: Array | None = None
    ) -> "Sample":
        """From rows. A logical vector is a yes/no test; numbers and text are markers."""
        codes, markers = {}, {}
        for name, vector in tests.items():
            codes[name] = vector.values
            if vector.kind != "logical":
                markers[name], codes[name] = _ranked(vector)
        columns = [(outcome + 1, 3)]
        columns += [(code + 1, len(markers[name].levels) + 1 if name in markers else 3) for name, code in codes.items()]
        if weight is not None:
            distinct, rank = np.unique(weight, return_inverse=True)
            columns.append((rank, len(distinct)))
        first, cell = distinct_rows(columns)
        totals = np.bincount(cell, counts, len(first)).astype(np.int64)
        cells = Sample(codes, markers, outcome, outcome, weight).take(first)
        return replace(cells, counts=totals).take(totals > 0)

    def take(self, cells: Array) -> "Sample":
        codes = {name: values[cells] for name, values in self.codes.items()}
        weight = None if self.weight is None else self.weight[cells]
        return Sample(codes, self.markers, self.outcome[cells], self.counts[cells], weight)

    @property
    def verified(self) -> "Sample":
        """The cases whose outcome is known."""
        return self.take(self.outcome != MISSING) if MISSING in self.outcome else self

    @cached_property
    def mass(self) -> Array:
        return self.counts * (1.0 if self.weight is None else self.weight)

    @cached_property
    def cases(self) -> tuple[int, int]:
        """How many cases have the target, and how many do not."""
        return int(self.counts @ (self.outcome == POSITIVE)), int(self.counts @ (self.outcome == NEGATIVE))

    @property
    def base_rate(self) -> float:
        return float(self.mass[self.outcome == POSITIVE].sum() / self.mass[self.outcome != MISSING].sum())


def _ranked(vector: Vector) -> tuple[Marker, Array]:
    known = ~vector.missing
    levels, rank = np.unique(vector.values[known], return_inverse=True)
    if vector.kind == "text":
        # The order of the values decides the folds, which letter case must not change.
        levels = np.array(vector.levels, dtype=object)[levels]
        keys = [(folded(level), level) for level in levels.tolist()]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        levels, rank = levels[order], np.argsort(order)[rank]
    codes = np.full(len(vector), MISSING, dtype=np.int32)
    codes[known] = rank
    return Marker(levels, vector.kind == "number"), codes
