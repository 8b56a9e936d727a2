"""A study's cases, with equal ones merged, so that later work depends on neither their number nor their order."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.scales import Scale
from decidelang.core.vector import MISSING, Array, Vector, folded
from decidelang.engine.censoring import Censoring
from decidelang.engine.crossing import Crossing
from decidelang.engine.grades import Grades
from decidelang.engine.plan import Plan, Strata
from decidelang.stats.arithmetic import ranked
from decidelang.stats.rows import distinct_rows

_NO_AND_YES = np.array([0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Column:
    """`codes` are places among the `levels`, which are the distinct values in order; MISSING marks a gap.

    Unless it is `yes_no` it is a marker, whose cut-off is still to be learned. Some rules read its `grades` instead.
    """

    codes: Array
    levels: Array
    yes_no: bool = False
    scale: Scale | None = None
    grades: Grades | None = None

    @staticmethod
    def of(vector: Vector, grades: Grades | None = None) -> "Column":
        if vector.kind == "logical":
            return Column(vector.values, _NO_AND_YES, True)
        known = ~vector.missing
        if vector.kind == "text":
            used, rank = np.unique(vector.values[known], return_inverse=True)
            words = [vector.levels[place] for place in used.tolist()]
            order = sorted(range(len(words)), key=lambda place: (folded(words[place]), words[place]))
            levels, rank = np.array(words, dtype=object)[order], np.argsort(order)[rank]
        else:
            levels, rank = ranked(vector.values[known])
        codes = np.full(len(vector), MISSING, dtype=np.int32)
        codes[known] = rank
        return Column(codes, levels, False, vector.scale, grades)

    @property
    def numeric(self) -> bool:
        return self.levels.dtype != object

    @property
    def numbers(self) -> Array:
        """Each value, or NaN."""
        return np.append(self.levels, np.nan)[self.codes]

    @property
    def scores(self) -> Array:
        """In the order of its values: the codes, which need no sorting, unless NaN must mark some gaps."""
        return self.numbers if (self.codes == MISSING).any() else self.codes.astype(np.int32, copy=False)

    @property
    def key(self) -> tuple[Array, int]:
        """As `distinct_rows` takes it."""
        return self.codes + 1, len(self.levels) + 1

    def take(self, rows: Array) -> "Column":
        return replace(self, codes=self.codes[rows])


class Sampling(NamedTuple):
    """What is declared of the rows: how many cases each stands for, their sampling weight, and their cluster.

    With each row's `stratum`, the cases that have an outcome are weighted to stand for all in theirs. Under
    follow-up they stand for the censored, by how many times of censoring each `outlasted`. `reader` names each row's
    reader or, if `imputed`, its copy.
    """

    counts: Array | None = None
    weight: Array | None = None
    cluster: Vector | None = None
    stratum: Array | None = None
    seed: int = 1
    reader: Vector | None = None
    imputed: bool = False
    outlasted: Array | None = None


class Merged(NamedTuple):
    """Rows as cells: the plan, a row of each cell, and each row's cell (-1 for a row that stands for no case)."""

    plan: Plan
    row: Array
    cell: Array


def merged(keys: Sequence[tuple[Array, int]], outcome: Column, sampling: Sampling) -> Merged:
    """Rows are one cell if they agree in the outcome, the keys and their sampling. Cells are in that order."""
    counts, weight, cluster, stratum, seed, reader, imputed, outlasted = sampling
    named, readers = (None if each is None else Column.of(each) for each in (cluster, reader))
    design = (Column.of(Vector.of(each)) for each in (weight, stratum, outlasted) if each is not None)
    keys = [outcome.key, *keys, *(each.key for each in (*design, readers) if each)]
    people = None if named is None else _numbered(named, keys)
    row, cell = distinct_rows(keys if people is None else [*keys, (people, int(people.max()) + 1)])
    totals = np.bincount(cell, counts, len(row)).astype(np.int64)
    if not totals.all():
        row = row[totals > 0]
        cell = np.where(totals > 0, np.cumsum(totals > 0) - 1, -1)[cell]
        totals = totals[totals > 0]
    codes, strata = outcome.codes[row], None
    weight, people = (None if each is None else each[row] for each in (weight, people))
    if stratum is not None:
        of_cell = stratum[row]
        strata = Strata(of_cell, np.bincount(of_cell, totals * (codes >= 0)), np.bincount(of_cell, totals))
        weight = np.where(codes >= 0, (strata.everyone / strata.checked.clip(1))[strata.of_cell], 1.0)
    group = (codes <= 0) & outcome.yes_no
    plan = Plan(totals, group.astype(np.int8), weight, people, strata, seed, _sampled=weight)
    if named:
        plan = replace(plan, _cluster_names=named.levels)
    if readers:
        plan = replace(plan, _crossing=Crossing(readers.codes[row].astype(np.int32), readers.levels, imputed))
    if outlasted is not None:
        censored = (codes == MISSING) & (outlasted[row] >= 0)
        plan = replace(plan, _censoring=Censoring.of(outlasted[row], censored, plan.mass))
    return Merged(plan.reweighed(codes != MISSING), row, cell)


def content_order(vectors: Sequence[Vector], counts: Array | None) -> list[int]:
    """An order of some columns that depends on their values alone: by their mean square, and then by their mean."""

    def content(place: int) -> tuple[float, ...]:
        vector = vectors[place]
        values = np.nan_to_num(Column.of(vector).codes if vector.kind == "text" else vector.floats(), nan=-1)
        values = values.clip(-1e100, 1e100)
        return tuple(float(f"{np.average(each, weights=counts):.9g}") for each in (-(values**2.0), values))

    return sorted(range(len(vectors)), key=content if counts is None or counts.any() else None)


def _numbered(column: Column, keys: Sequence[tuple[Array, int]]) -> Array:
    """Each row's cluster, in an order that the rows' own does not change. A row that names none is alone in one."""
    codes, unnamed = column.codes.astype(np.int32), column.codes == MISSING
    if unnamed.any():
        kinds = distinct_rows((values[unnamed], size) for values, size in keys)[1]
        codes[unnamed] = len(column.levels) + np.argsort(np.argsort(kinds))
    return codes


@dataclass(frozen=True, eq=False)
class Cases:
    """Columns, an outcome that is yes or no or else a number, and a sampling plan. Each has a value a cell."""

    columns: Mapping[Any, Column]
    outcome: Column
    plan: Plan

    @staticmethod
    def of(
        vectors: Mapping[Any, Vector], outcome: Vector | None = None, sampling: Sampling | None = None
    ) -> "tuple[Cases, Array]":
        """From rows, whose outcome need not be known; and each row's cell."""
        columns = {name: Column.of(vector) for name, vector in vectors.items()}
        known = Column.of(outcome or Vector("logical", np.full(len(next(iter(vectors.values()))), MISSING, np.int8)))
        keys, sampling = [column.key for column in columns.values()], sampling or Sampling()
        order = content_order([*vectors.values()], sampling.counts)
        plan, row, cell = merged([keys[place] for place in order], known, sampling)
        return Cases({name: column.take(row) for name, column in columns.items()}, known.take(row), plan), cell

    def __len__(self) -> int:
        return len(self.plan.counts)

    def take(self, cells: Array) -> "Cases":
        """The cells marked."""
        if (plan := self.plan.take(cells)) is self.plan:
            return self

        def part(column: Column) -> Column:
            return plan.once(column, lambda: column.take(cells), len(plan.counts))

        return Cases({name: part(column) for name, column in self.columns.items()}, part(self.outcome), plan)

    def subgroup(self, cells: Array) -> "Cases":
        """The cells marked, as a population by itself: censoring, and who read how many, may differ in it."""
        if (part := self.take(cells)) is self:
            return self
        return replace(part, plan=part.plan.once("alone", lambda: part.plan.reweighed(part.known)))

    def reweighed_in(self, cells: Array) -> "Cases":
        """All the cells, with those marked weighted as a `subgroup` is."""
        key = "reweighed", np.packbits(cells).tobytes()
        plan = self.plan.once(key, lambda: self.plan.reweighed_in(cells, self.known))
        return self if plan is self.plan else replace(self, plan=plan)

    def only(self, keys: Mapping[str, Hashable]) -> "Cases":
        """With some of the columns, under the names that a learner knows them by."""
        return Cases({name: self.columns[key] for name, key in keys.items()}, self.outcome, self.plan)

    def complete(self, names: Iterable[Hashable] | None = None) -> Array:
        """Marks the cells that have a value in each of these columns, or else in all."""
        columns = self.columns.values() if names is None else (self.columns[name] for name in names)
        return reduce(np.logical_and, (each.codes != MISSING for each in columns), np.ones(len(self), dtype=bool))

    def grades(self, names: Iterable[str]) -> dict[str, Grades]:
        """Of those among the columns that have any."""
        return {name: grades for name in names if (grades := self.columns[name].grades)}

    @property
    def known(self) -> Array:
        """Marks the cells whose outcome is."""
        return self.outcome.codes != MISSING

    @property
    def with_outcome(self) -> "Cases":
        return self.take(self.known)

    @cached_property
    def present(self) -> Array:
        """Marks the cells that have the outcome or, if it is a number, a value of it."""
        return (self.plan.group == 0) & self.known

    def balanced_on(self, own: Array) -> Array:
        """The two groups that folds of the `own` cells are to share evenly: for a number, its lower and upper half."""
        if self.outcome.yes_no:
            return self.plan.group
        under = np.bincount(self.outcome.codes, self.plan.counts * own).cumsum()
        return (self.outcome.codes <= np.argmin(np.abs(under - under[-1] / 2))).astype(np.int8)

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """How many cases have the outcome, and how many are known not to."""
        groups = self.present, ~self.present & self.known
        present, absent = (math.ceil(self.plan.counts @ each / self.plan.imputations) for each in groups)
        return present, absent

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def base_rate(self) -> float:
        return float(self.plan.mass @ self.present / (self.plan.mass @ self.known))

    @property
    def size_columns(self) -> dict[str, int]:
        """`n`, and the numbers of any `clusters` and `readers`."""
        units = {"clusters": self.plan.clusters, "readers": self.plan.readers}
        return {"n": self.size} | {name: count for name, count in units.items() if count is not None}
