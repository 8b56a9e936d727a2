"""Finding the worlds that keep within the limits: all of them, or a uniform sample."""

import math

import numpy as np

from decidelang.accuracy.worlds import GroupTables, WorldLimits, Worlds, correlated_as_asked
from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.core.vector import Array

Pairings = tuple[Array, ...]
"""Base rates, the two groups' tables, and the number of ways in which each pairing's tests can be put in order."""

MAX_WORLDS = 5_000_000
_MOST_TABLES = 1_000_000
_MOST_PAIRINGS = 400_000_000
_PAIRINGS_A_CHUNK = 1 << 20
_TABLES_A_ROUND = 1 << 16
_MOST_PARTNERS = 100
_TRIAL_ROUNDS, _MOST_ROUNDS = 20, 2000
_MOST_DRAWS_A_PAIRING = 2
_WIDEN = "Widen `sens`, `spec`, `validity` or `correlation`"


def every_world(limits: WorldLimits) -> Worlds | None:
    """None if the grid is too large to list."""
    if math.comb(limits.steps + 2**limits.tests - 1, limits.steps) > _MOST_TABLES:
        return None
    tables = _all_tables(limits.steps, 2**limits.tests)
    groups = GroupTables(limits, limits.allowed(tables, True)), GroupTables(limits, limits.allowed(tables, False))
    present, absent = groups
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
        kept = correlated_as_asked(limits, limits.base_rates[rate], groups, (first, second))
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
            present, absent = (GroupTables(limits, limits.allowed(_drawn(limits, rng), side)) for side in (True, False))
            tables = min(len(present.tables), len(absent.tables))
            pool.append(_paired(limits, (present, absent), round(partners * tables), rng))
            orders = pool[-1][-1]
            yielded += np.minimum(orders, _MOST_DRAWS_A_PAIRING).sum()
            partners = min(_MOST_PARTNERS, partners * (tables + 1) / (len(orders) + 1))
            if len(pool) >= _TRIAL_ROUNDS and (reachable := yielded / len(pool) * _MOST_ROUNDS) < draws:
                raise _too_rare(draws, int(reachable))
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
        kept = correlated_as_asked(limits, limits.base_rates[rate], groups, (first, second))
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


def _too_rare(draws: int, reachable: int) -> DecideError:
    problem = f"Worlds within these limits are too rare, if there are any, to draw {draws:,} of them."
    fewer = f" About {10 ** int(np.log10(reachable)):,} `draws` are within reach." if reachable else ""
    return DecideError(problem, f"{_WIDEN}, or use a coarser `step`.{fewer}")
