"""Simulated worlds: every base rate and pair of joint tables on a grid that keeps within some limits, or a sample."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from decidelang.accuracy.dependence import phi_of
from decidelang.accuracy.joint import Joint, phi
from decidelang.accuracy.patterns import all_patterns
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.rows import distinct_rows

Range = tuple[float, float]

TEST_NAMES = "ABCDE"
LARGEST_CELL = 0.8
RANGES = {"sens": 0, "spec": 0, "validity": -1, "correlation": -1}
"""The limits that are ranges, and the lowest end that each can have."""


def inside(values: Array, limits: Range) -> Array:
    return (values >= limits[0] - TOLERANCE) & (values <= limits[1] + TOLERANCE)


@dataclass(frozen=True)
class WorldLimits:
    """Which worlds are kept. A table holds whole numbers that sum to `steps`. The defaults are McGrath's."""

    tests: int = 3
    steps: int = 10
    base_rates: tuple[float, ...] = (0.02, 0.1, 0.3, 0.5)
    sens: Range = (0.5, 0.9)
    spec: Range = (0.5, 0.9)
    validity: Range = (0.1, 0.7)
    correlation: Range = (0.0, 0.7)

    @cached_property
    def patterns(self) -> Array:
        return all_patterns(self.tests)

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.tests), 2))

    def positives(self, tables: Array) -> Array:
        """(tables, tests): the steps in which each test is positive."""
        return (tables @ self.patterns.astype(np.float32)).astype(np.uint8)

    def both_positive(self, tables: Array) -> Array:
        """(tables, pairs): the steps in which both tests of each pair are positive."""
        both = np.column_stack([self.patterns[:, a] & self.patterns[:, b] for a, b in self.pairs])
        return (tables @ both.astype(np.float32)).astype(np.uint8)

    def allowed(self, tables: Array, present: bool) -> Array:
        """Those of one group's tables whose cells and margins are within the limits."""
        positive = np.arange(self.steps + 1) / self.steps
        fits = inside(positive, self.sens) if present else inside(1 - positive, self.spec)
        tables = tables[fits[self.positives(tables)].all(1)]
        return tables[tables.max(1, initial=0) <= LARGEST_CELL * self.steps + TOLERANCE]

    @cached_property
    def ranks(self) -> Array:
        """[base rate, true positives, false positives]: a test's rank by validity from 1 up; 0 if it is not kept."""
        share, rate = np.arange(self.steps + 1) / self.steps, np.array(self.base_rates)[:, None, None]
        sens, alarms = share[:, None], share[None, :]
        validity = phi(rate * sens, (1 - rate) * alarms, rate * (1 - sens), (1 - rate) * (1 - alarms))
        kept = inside(validity, self.validity) & inside(sens, self.sens) & inside(1 - alarms, self.spec)
        kept &= (sens != 0.5) | (alarms != 0.5)
        distinct, place = np.unique(validity[kept], return_inverse=True)
        ranks = np.zeros(validity.shape, dtype=np.int32)
        ranks[kept] = np.cumsum(np.diff(distinct, prepend=-np.inf) > TOLERANCE)[place]
        return ranks


class GroupTables:
    """One group's tables, with the margins that the limits are checked on."""

    def __init__(self, limits: WorldLimits, tables: Array) -> None:
        self.tables = tables
        self.positives = np.ascontiguousarray(limits.positives(tables).T)
        self.both = np.ascontiguousarray(limits.both_positive(tables).T)

    @cached_property
    def kinds(self) -> tuple[Array, Array]:
        """A table for each distinct set of margins, and which set each table has."""
        return distinct_rows((column, int(column.max(initial=0)) + 1) for column in self.positives)


def correlated_as_asked(
    limits: WorldLimits, rate: float, groups: tuple[GroupTables, GroupTables], rows: tuple[Array, Array]
) -> Array:
    """Which of some pairings of the two groups' tables have every overall phi within the limits, by position."""
    weights, kept = (rate / limits.steps, (1 - rate) / limits.steps), np.arange(len(rows[0]))
    first, second = groups
    for pair, (one, other) in enumerate(limits.pairs):
        sides = [(first.positives[test], second.positives[test]) for test in (one, other)]
        a, b, both = (
            (present * weights[0])[rows[0]] + (absent * weights[1])[rows[1]]
            for present, absent in (*sides, (first.both[pair], second.both[pair]))
        )
        fits = np.flatnonzero(inside((both - a * b) / np.sqrt(a * (1 - a) * b * (1 - b)), limits.correlation))
        kept, rows = kept[fits], (rows[0][fits], rows[1][fits])
    return kept


@dataclass(frozen=True, eq=False)
class Worlds:
    """A world is a base rate, by its place in the limits, and a row of each group's tables.

    `seed` is set when the worlds are a sample.
    """

    limits: WorldLimits
    groups: tuple[GroupTables, GroupTables]
    rate: Array
    present: Array
    absent: Array
    seed: int | None = None

    def __len__(self) -> int:
        return len(self.rate)

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(TEST_NAMES[: self.limits.tests])

    def joint(self, which: slice | Array) -> Joint:
        limits, groups = self.limits, zip(self.groups, (self.present, self.absent))
        present, absent = (group.tables.take(rows[which], axis=0) / limits.steps for group, rows in groups)
        return Joint(self.tests, limits.patterns, present, absent, np.take(limits.base_rates, self.rate[which]))

    @cached_property
    def kinds(self) -> tuple[Array, Array]:
        """A world for each distinct base rate with its sensitivities and specificities, and which each world has."""
        columns = [(self.rate.astype(np.int32), len(self.limits.base_rates))]
        for group, rows in zip(self.groups, (self.present, self.absent)):
            columns.append((group.kinds[1][rows].astype(np.int32), len(group.kinds[0])))
        return distinct_rows(columns)

    def description(self, joint: Joint) -> dict[str, Array]:
        """What sets each of some worlds apart."""
        figures = {"validity": joint.validity(), "sens": joint.sens, "spec": joint.spec}
        columns = {"base_rate": joint.base_rate}
        for name, values in figures.items():
            columns |= {f"{test}.{name}": values[:, place].round(12) for place, test in enumerate(self.tests)}
        everyone, results = joint.with_target + joint.without_target, joint.patterns.T.astype(float)
        for a, b in self.limits.pairs:
            overall = phi_of(everyone @ results[a], everyone @ results[b], everyone @ (results[a] * results[b]))
            columns[f"{self.tests[a]}_{self.tests[b]}.phi"] = overall.round(12)
        return columns
