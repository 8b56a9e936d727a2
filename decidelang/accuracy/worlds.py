"""Simulated worlds: every base rate and pair of joint tables on a grid that keeps within some limits, or a sample."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from decidelang.accuracy.dependence import phi_of
from decidelang.accuracy.joint import Joint, all_patterns, phi
from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.rows import distinct_rows

Range = tuple[float, float]
Pairings = tuple[Array, ...]
"""Base rates, the two groups' tables, and the number of ways in which each pairing's tests can be put in order."""

TEST_NAMES = "ABCDE"
LARGEST_CELL = 0.8
RANGES = {"sens": 0, "spec": 0, "validity": -1, "correlation": -1}
"""The limits that are ranges, and the lowest end that each can have."""
MAX_WORLDS = 5_000_000
_MOST_TABLES = 1_000_000
_MOST_PAIRINGS = 400_000_000
_PAIRINGS_A_CHUNK = 1 << 20
_TABLES_A_ROUND = 1 << 16
_MOST_PARTNERS = 100
_TRIAL_ROUNDS, _MOST_ROUNDS = 20, 2000
_MOST_DRAWS_A_PAIRING = 2
_WIDEN = "Widen `sens`, `spec`, `validity` or `correlation`"


def _inside(values: Array, limits: Range) -> Array:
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

    def allowed(self, tables: Array, present: bool) -> "GroupTables":
        """Those of one group's tables whose cells and margins are within the limits."""
        positive = np.arange(self.steps + 1) / self.steps
        fits = _inside(positive, self.sens) if present else _inside(1 - positive, self.spec)
        tables = tables[fits[self.positives(tables)].all(1)]
        return GroupTables(self, tables[tables.max(1, initial=0) <= LARGEST_CELL * self.steps + TOLERANCE])

    @cached_property
    def ranks(self) -> Array:
        """[base rate, true positives, false positives]: a test's rank by validity from 1 up; 0 if it is not kept."""
        share, rate = np.arange(self.steps + 1) / self.steps, np.array(self.base_rates)[:, None, None]
        sens, alarms = share[:, None], share[None, :]
        validity = phi(rate * sens, (1 - rate) * alarms, rate * (1 - sens), (1 - rate) * (1 - alarms))
        kept = _inside(validity, self.validity) & _inside(sens, self.sens) & _inside(1 - alarms, self.spec)
        kept &= (sens != 0.5) | (alarms != 0.5)
        distinct, place = np.unique(validity[kept], return_inverse=True)
        ranks = np.zeros(validity.shape, dtype=np.int32)
        ranks[kept] = np.cumsum(np.diff(distinct, prepend=-np.inf) > TOLERANCE)[place]
        return ranks


class GroupTables:
    """One group's tables, and the steps in which each test is positive, and `both` of each pair, a table a column."""

    def __init__(self, limits: WorldLimits, tables: Array) -> None:
        self.tables = tables
        self.positives = np.ascontiguousarray(limits.positives(tables).T)
        both = np.array([limits.patterns[:, a] & limits.patterns[:, b] for a, b in limits.pairs], dtype=np.float32)
        self.both = (both @ tables.T).astype(np.uint8, order="C")

    @cached_property
    def kinds(self) -> tuple[Array, Array]:
        """A table for each distinct set of margins, and which set each table has."""
        return distinct_rows((column, int(column.max(initial=0)) + 1) for column in self.positives)


def _correlated_as_asked(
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
        fits = np.flatnonzero(_inside((both - a * b) / np.sqrt(a * (1 - a) * b * (1 - b)), limits.correlation))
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


def every_world(limits: WorldLimits) -> Worlds | None:
    """None if the grid is too large to list."""
    if math.comb(limits.steps + 2**limits.tests - 1, limits.steps) > _MOST_TABLES:
        return None
    tables = _all_tables(limits.steps, 2**limits.tests)
    groups = present, absent = limits.allowed(tables, True), limits.allowed(tables, False)
    if not (len(present.tables) and len(absent.tables)):
        raise _none_kept()
    if len(present.tables) * len(absent.tables) * len(limits.base_rates) > _MOST_PAIRINGS:
        return None
    size, found, count = max(1, _PAIRINGS_A_CHUNK // len(absent.tables)), [], 0
    parts = [(rate, start) for rate in range(len(limits.base_rates)) for start in range(0, len(present.tables), size)]
    for rate, start in tracked(parts, "Listing worlds"):
        hits, alarms = present.positives[:, start : start + size, None], absent.positives[:, None, absent.kinds[0]]
        ranks = limits.ranks[rate][hits, alarms]
        in_order = (ranks[-1] > 0) & (ranks[:-1] >= ranks[1:]).all(0)
        first, second = np.divmod(np.flatnonzero(in_order.take(absent.kinds[1], axis=1)), len(absent.tables))
        first += start
        kept = _correlated_as_asked(limits, limits.base_rates[rate], groups, (first, second))
        found.append(np.array([np.full(len(kept), rate), first[kept], second[kept]], dtype=np.int32))
        if (count := count + len(kept)) > MAX_WORLDS:
            return None
    if not count:
        raise _none_kept()
    return Worlds(limits, groups, *np.hstack(found))


def _all_tables(steps: int, cells: int) -> Array:
    """Every way of sharing the steps among the cells."""
    tables, left = np.zeros((1, 0), dtype=np.uint8), np.array([steps])
    for _ in range(cells - 1):
        parent = np.repeat(np.arange(len(left)), left + 1)
        taken = np.arange(len(parent)) - (np.cumsum(left + 1) - left - 1)[parent]
        tables, left = np.column_stack([tables[parent], taken.astype(np.uint8)]), left[parent] - taken
    return np.column_stack([tables, left.astype(np.uint8)])


def sampled_worlds(limits: WorldLimits, draws: int, seed: int) -> Worlds:
    """Each draw is equally likely to be any kept world.

    Tables are drawn uniformly and paired, and the tests of a kept pairing are sorted by validity. Tied tests can be
    sorted in several ways, each a world of its own, so a pairing is weighted by that number. A table gets as many
    partners as make about one kept pairing, so that few draws share a table.
    """
    if not limits.ranks.any():
        raise _none_kept()
    rng, pool, yielded, partners = np.random.default_rng(seed), [], 0.0, 4.0
    for share in tracked(range(1, 101), "Drawing worlds"):
        while yielded < draws * share / 100:
            present, absent = (limits.allowed(_drawn(limits, rng), side) for side in (True, False))
            tables = min(len(present.tables), len(absent.tables))
            pool.append(_paired(limits, (present, absent), round(partners * tables), rng))
            orders = pool[-1][-1]
            yielded += np.minimum(orders, _MOST_DRAWS_A_PAIRING).sum()
            partners = min(_MOST_PARTNERS, partners * (tables + 1) / (len(orders) + 1))
            if len(pool) >= _TRIAL_ROUNDS and (reachable := int(yielded / len(pool) * _MOST_ROUNDS)) < draws:
                problem = f"Worlds within these limits are too rare, if there are any, to draw {draws:,} of them."
                fewer = f" About {10 ** int(np.log10(reachable)):,} `draws` are within reach." if reachable else ""
                raise DecideError(problem, f"{_WIDEN}, or use a coarser `step`.{fewer}")
    return _chosen(limits, pool, draws, rng, seed)


def _chosen(limits: WorldLimits, pool: list[Pairings], draws: int, rng: np.random.Generator, seed: int) -> Worlds:
    """A systematic sample of the pool by weight, each with its tests sorted by validity and ties broken at random."""
    rate, present, absent, orders = map(np.concatenate, zip(*pool))
    shuffled = rng.permutation(len(rate))
    marks = (np.arange(draws) + rng.random()) / draws * orders.sum()
    chosen = shuffled[np.searchsorted(orders[shuffled].cumsum(), marks)]
    chosen = chosen[np.argsort(rate[chosen], kind="stable")]
    rate, present, absent = rate[chosen], present[chosen], absent[chosen]
    ranks = limits.ranks[rate[:, None], limits.positives(present), limits.positives(absent)]
    order = np.argsort(rng.random(ranks.shape) - ranks, axis=1)
    cells = (1 << (limits.tests - 1 - order)).astype(np.uint8) @ (1 - limits.patterns.T).astype(np.uint8)
    first, second = (GroupTables(limits, np.take_along_axis(tables, cells, axis=1)) for tables in (present, absent))
    return Worlds(limits, (first, second), rate, np.arange(draws), np.arange(draws), seed)


def _paired(
    limits: WorldLimits, groups: tuple[GroupTables, GroupTables], pairings: int, rng: np.random.Generator
) -> Pairings:
    """The base rates and tables of those that are kept among some random pairings."""
    present, absent = groups
    by_rate = rng.multinomial(pairings, np.full(len(limits.base_rates), 1 / len(limits.base_rates)))
    found = []
    for rate, size in enumerate(by_rate):
        first, second = (rng.integers(max(1, len(group.tables)), size=size) for group in groups)
        for test in range(limits.tests):
            valid = limits.ranks[rate][present.positives[test][first], absent.positives[test][second]] > 0
            first, second = first[valid], second[valid]
        kept = _correlated_as_asked(limits, limits.base_rates[rate], groups, (first, second))
        ranks = limits.ranks[rate][present.positives[:, first[kept]], absent.positives[:, second[kept]]]
        orders = np.prod([(ranks[: test + 1] == ranks[test]).sum(0) for test in range(limits.tests)], axis=0)
        found.append((np.full(len(kept), rate), present.tables[first[kept]], absent.tables[second[kept]], orders))
    return tuple(map(np.concatenate, zip(*found)))


def _drawn(limits: WorldLimits, rng: np.random.Generator) -> Array:
    """Tables drawn uniformly from the grid. Polya's urn gives multinomial(steps, dirichlet(1)) without the floats."""
    cells, tables = 2**limits.tests, np.arange(_TABLES_A_ROUND)
    urn = np.empty((cells + limits.steps, _TABLES_A_ROUND), dtype=np.uint8)
    urn[:cells] = np.arange(cells)[:, None]
    counts = np.zeros((_TABLES_A_ROUND, cells), dtype=np.uint8)
    for size in range(cells, len(urn)):
        urn[size] = urn.ravel().take(rng.integers(size, size=_TABLES_A_ROUND) * _TABLES_A_ROUND + tables)
        counts.ravel()[tables * cells + urn[size]] += 1
    return counts


def _none_kept() -> DecideError:
    return DecideError("No world on this grid keeps within these limits.", f"{_WIDEN}, or use a finer `step`.")
