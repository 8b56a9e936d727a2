"""A study's cases, with identical ones merged, so that later work depends on neither their number nor their order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.grades import Grades
from decidelang.accuracy.patterns import distinct_rows
from decidelang.accuracy.strata import Strata
from decidelang.core.scales import Scale
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector, folded
from decidelang.stats.arithmetic import ranked
from decidelang.stats.resampling import Units


class Marker(NamedTuple):
    """A test whose cut-off is still to be learned: its distinct values, in order. Some rules read its `grades`."""

    levels: Array
    numeric: bool
    scale: Scale | None = None
    grades: Grades | None = None


class MergedRows(NamedTuple):
    """How the rows were merged, before any cells were taken: each row's cell and count, and what is resampled.

    Without clusters, the cases of a unit all lie in its `cell_of_unit`.
    """

    cells: int
    cell_of_row: Array
    counts: Array | None
    units: Units
    cell_of_unit: Array | None = None
    strata: Strata | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """Each array has one value a cell, a cell being a distinct kind of case.

    `codes` holds a yes/no test's results, or a marker's positions in its levels; MISSING marks a gap in either.
    `counts` is the number of cases in each cell, and `weight` the sampling weight of each of those cases.
    Where cases are not independent, a cell lies within one `cluster`. `origin` is its place among the source's cells.
    """

    codes: Mapping[str, Array]
    markers: Mapping[str, Marker]
    outcome: Array
    counts: Array
    weight: Array | None
    cluster: Array | None
    origin: Array
    source: MergedRows
    split_from: "Sample | None" = None

    @staticmethod
    def of(
        tests: Mapping[str, Vector],
        outcome: Array,
        counts: Array | None = None,
        weight: Array | None = None,
        cluster: Vector | None = None,
        stratum: Array | None = None,
    ) -> "Sample":
        """From rows. A logical vector is a yes/no test; numbers and text are markers.

        With each row's `stratum`, the cases with an outcome are weighted to stand for all in theirs.
        """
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
        if stratum is not None:
            columns.append((stratum, int(stratum.max()) + 1))
        people = None if cluster is None else _numbered(cluster, columns)
        first, cell = distinct_rows(columns if people is None else [*columns, (people, int(people.max()) + 1)])
        totals = np.bincount(cell, counts, len(first)).astype(np.int64)
        outcome, weight, people = outcome[first], _at(weight, first), _at(people, first)
        strata = None if stratum is None else Strata.of(stratum[first], totals, outcome != MISSING)
        if strata:
            weight = np.where(outcome == MISSING, 1.0, strata.weight[strata.of_cell])
        units = Units(totals) if people is None else _clusters(people, outcome, totals * _or_one(weight))
        source = MergedRows(len(first), cell.astype(np.min_scalar_type(-len(first) - 1)), counts, units, strata=strata)
        codes = {name: values[first] for name, values in codes.items()}
        sample = Sample(codes, markers, outcome, totals, weight, people, np.arange(len(first)), source)
        return sample if totals.all() else sample.take(totals > 0)

    def with_grades(self, grades: Mapping[str, Grades]) -> "Sample":
        graded = {test: self.markers[test]._replace(grades=each) for test, each in grades.items()}
        return replace(self, markers={**self.markers, **graded})

    def grades(self, tests: Iterable[str]) -> dict[str, Grades]:
        """Of those among the tests that have any."""
        return {test: grades for test in tests if (marker := self.markers.get(test)) and (grades := marker.grades)}

    def take(self, cells: Array) -> "Sample":
        return replace(
            self,
            codes={name: values[cells] for name, values in self.codes.items()},
            outcome=self.outcome[cells],
            counts=self.counts[cells],
            weight=_at(self.weight, cells),
            cluster=_at(self.cluster, cells),
            origin=self.origin[cells],
        )

    def split(self, cells: Array, counts: Array) -> "Sample":
        """With each cell's cases shared out, in fractions, among its places in `cells`."""
        return replace(self.take(cells), counts=counts, split_from=self)

    def places(self, source_cells: Array) -> Array:
        """Where each of the source's cells is in this sample, or -1."""
        place = np.full(self.source.cells, -1)
        place[self.origin] = np.arange(len(self.origin))
        return place[source_cells]

    @property
    def cell_of_row(self) -> Array:
        """For each row that the sample was made from, its cell, or -1 if it has been left out."""
        return self.places(self.source.cell_of_row)

    @property
    def verified(self) -> "Sample":
        """The cases whose outcome is known."""
        return self.take(self.outcome != MISSING) if MISSING in self.outcome else self

    @cached_property
    def strata(self) -> Strata | None:
        """Those that the weights were estimated in, for these cells."""
        return self.source.strata and self.source.strata._replace(of_cell=self.source.strata.of_cell[self.origin])

    @property
    def counted_strata(self) -> Strata | None:
        """The strata, where their known sizes make estimates more precise; with clusters that is not relied on."""
        return self.strata if self.cluster is None else None

    @cached_property
    def mass(self) -> Array:
        return self.counts * _or_one(self.weight)

    @cached_property
    def cases(self) -> tuple[int, int]:
        """How many cases have the target, and how many do not."""
        return int(self.counts @ (self.outcome == POSITIVE)), int(self.counts @ (self.outcome == NEGATIVE))

    @cached_property
    def clusters(self) -> int | None:
        return None if self.cluster is None else int(np.count_nonzero(np.bincount(self.cluster)))

    def clusters_in(self, group: Array) -> Array:
        """How many clusters have cases in each group, given each cell's group."""
        assert self.cluster is not None
        first = distinct_rows([(group, int(group.max()) + 1), (self.cluster, int(self.cluster.max()) + 1)])[0]
        return np.bincount(group[first])

    @cached_property
    def independent(self) -> tuple[int, int]:
        """How many clusters, or else cases, have the target, and how many have a case without it."""
        if self.cluster is None:
            return self.cases
        present, absent = (np.bincount(self.cluster[self.outcome == outcome]) for outcome in (POSITIVE, NEGATIVE))
        return int(np.count_nonzero(present)), int(np.count_nonzero(absent))

    @cached_property
    def copies(self) -> int:
        """How many times over every case stands in its cluster. Such copies tell nothing new."""
        if self.split_from:
            return self.split_from.copies
        return 1 if self.cluster is None else max(1, int(np.gcd.reduce(self.counts)))

    @property
    def base_rate(self) -> float:
        return float(self.mass[self.outcome == POSITIVE].sum() / self.mass[self.outcome != MISSING].sum())


def aligned(samples: Sequence[Sample]) -> list[Sample]:
    """Samples of the same rows, made to share their resamples: a unit is then the cases that none tells apart."""
    first = samples[0]
    if all(sample.source is first.source for sample in samples):
        return list(samples)
    if first.cluster is not None:
        return [replace(each, source=each.source._replace(units=first.source.units)) for each in samples]
    rows, unit = distinct_rows((each.source.cell_of_row, each.source.cells) for each in samples)
    units = Units(np.bincount(unit, first.source.counts))
    return [
        replace(each, source=each.source._replace(units=units, cell_of_unit=each.source.cell_of_row[rows]))
        for each in samples
    ]


def _at(values: Array | None, cells: Array) -> Array | None:
    return None if values is None else values[cells]


def _or_one(weight: Array | None) -> Array | float:
    return 1.0 if weight is None else weight


def _clusters(cluster: Array, outcome: Array, mass: Array) -> Units:
    present, absent = (np.bincount(cluster, mass * (outcome == group)) for group in (POSITIVE, NEGATIVE))
    return Units(np.ones(len(present)), np.stack([present, absent]))


def _numbered(cluster: Vector, columns: list[tuple[Array, int]]) -> Array:
    """Each row's cluster, in an order that the rows' own does not change. A row that names none is alone in one."""
    known, codes = ~cluster.missing, np.empty(len(cluster), dtype=np.int32)
    values = cluster.values[known]
    if cluster.kind == "text":
        values = np.argsort(np.argsort(np.array(cluster.levels, dtype=object)))[values]
    named, codes[known] = np.unique(values, return_inverse=True)
    if not known.all():
        kinds = distinct_rows((column[~known], size) for column, size in columns)[1]
        codes[~known] = len(named) + np.argsort(np.argsort(kinds))
    return codes


def _ranked(vector: Vector) -> tuple[Marker, Array]:
    known = ~vector.missing
    if vector.kind == "text":
        # The order of the values decides the folds, which letter case must not change.
        levels, rank = np.unique(vector.values[known], return_inverse=True)
        levels = np.array(vector.levels, dtype=object)[levels]
        keys = [(folded(level), level) for level in levels.tolist()]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        levels, rank = levels[order], np.argsort(order)[rank]
    else:
        levels, rank = ranked(vector.values[known])
    codes = np.full(len(vector), MISSING, dtype=np.int32)
    codes[known] = rank
    return Marker(levels, vector.kind == "number", vector.scale), codes
