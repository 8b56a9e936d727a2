"""Everything that can be known about a person part-way through testing, and how many people each holds for.

A state is a set of tests with a run of results for each. Level `d` holds the states with `d` tests: the sets in order
of their bit masks and, within a set, the runs counted up with the last test's changing fastest. Each level ends with
a state that nobody is in, to which the branches that a test lacks lead.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from decidelang.core.progress import chunks
from decidelang.core.vector import MISSING, Array
from decidelang.stats.rows import sum_by

MOST_GRADES_SPLIT_FREELY = 5
BRANCHES_OF_A_LONG_SCALE = 3
_LARGEST_CUBE = 1 << 21


class Runs(NamedTuple):
    """Each of the `ways` of branching is some of the `runs`, from the highest: a lowest and a highest result each."""

    size: int
    runs: tuple[tuple[int, int], ...]
    ways: tuple[tuple[int, ...], ...]

    def holding(self, results: Array) -> Array:
        """(runs, results): whether each run holds each result. None holds a gap."""
        lowest, highest = np.array(self.runs, dtype=np.int8).T[..., None]
        return (lowest <= results) & (results <= highest)


@cache
def runs_of(size: int, on_data: bool) -> Runs:
    """With exact figures each result may as well have its own branch. Cases are few, so neighbours may share one."""
    most = size if size <= MOST_GRADES_SPLIT_FREELY else BRANCHES_OF_A_LONG_SCALE
    counts = range(1, most) if on_data else [size - 1]
    edges = [(size, *cuts, 0) for count in counts for cuts in combinations(range(size - 1, 0, -1), count)]
    places: dict[tuple[int, int], int] = {}
    ways = [tuple(places.setdefault((low, high - 1), len(places)) for high, low in pairwise(own)) for own in edges]
    return Runs(size, tuple(places), tuple(ways))


class Level(NamedTuple):
    """The ways on from a level. `onward` is (branches, options, states): the states of the next level.

    `tests` and `cuts` are (options, sets): which test each option gives and how it branches, as `Step.of` takes them.
    A set with few options repeats its first, with no cuts. `sets` has each state's.
    """

    onward: Array
    tests: Array
    cuts: Array
    sets: Array


def level_sizes(tests: Sequence[Runs], depth: int) -> list[int]:
    """Without the state that nobody is in."""
    sizes = [1] + [0] * depth
    for test in tests:
        sizes[1:] = [size + fewer * len(test.runs) for size, fewer in zip(sizes[1:], sizes)]
    return sizes


def count_moves(tests: Sequence[Runs], depth: int) -> int:
    """About how much work a search is, and how much room it takes."""
    *inner, last = level_sizes(tests, depth)
    ways = [way for test in tests for way in test.ways]
    return sum(inner) * len(ways) * max(map(len, ways), default=0) + last


@lru_cache(maxsize=2)
def lattice(tests: tuple[Runs, ...], depth: int) -> tuple[Level, ...]:
    """Every level but the last, from which there is no way on."""
    sets = (_sets(tests, given) for given in range(depth + 1))
    return tuple(_level(tests, *own, *larger) for own, larger in pairwise(sets))


def _sets(tests: Sequence[Runs], given: int) -> tuple[Array, Array]:
    """The bit masks of a level's sets; and where the states of each start, and the last one's end."""
    members = np.array(list(combinations(range(len(tests)), given)), dtype=np.int64)
    masks, sizes = (1 << members).sum(1), np.array([len(test.runs) for test in tests])[members].prod(1)
    order = np.argsort(masks)
    return masks[order], np.append(0, sizes[order].cumsum()).astype(np.int32)


def _level(tests: Sequence[Runs], masks: Array, starts: Array, larger: Array, larger_starts: Array) -> Level:
    """A state's place in its set has a digit for each test's run, and giving a test puts in one more."""
    ways = [(number, test.runs, way) for number, test in enumerate(tests) for way in test.ways]
    test_of = np.array([number for number, _, _ in ways])
    cuts_of = np.array([sum(1 << runs[run][0] for run in way[:-1]) for _, runs, way in ways])
    branches_of = np.array(list(zip_longest(*(way for _, _, way in ways), fillvalue=-1)), dtype=np.int32)
    bases, nobody = np.array([len(test.runs) for test in tests], dtype=np.int32), larger_starts[-1]

    has = masks >> np.arange(len(tests))[:, None] & 1 == 1
    way = np.argsort(has[test_of], axis=0, kind="stable")[: (~has[test_of]).sum(0).max()]
    real = ~np.take_along_axis(has, test_of[way], 0)
    way = np.where(real, way, way[0])
    test, branches = test_of[way], branches_of[:, way]
    step = np.take_along_axis(np.where(has, bases[:, None], 1)[::-1].cumprod(0, np.int32)[::-1], test, 0)
    first = np.where(branches < 0, nobody, larger_starts[np.searchsorted(larger, masks | 1 << test)] + branches * step)

    sets = np.append(np.repeat(np.arange(len(masks)), np.diff(starts)), 0)
    place = np.arange(len(sets), dtype=np.int32) - starts[sets]
    onward = first.take(sets, 2)
    onward += place + place // step.take(sets, 1) * (step * (bases[test] - 1)).take(sets, 1)
    onward[..., -1] = nobody
    return Level(np.minimum(onward, nobody, out=onward), test, cuts_of[way] * real, sets)


def totals(patterns: Array, amounts: Array, tests: Sequence[Runs], depth: int) -> list[Array]:
    """Amounts of shape (kinds, points, patterns) summed into each level's (kinds, states, points).

    A pattern with a missing result belongs to no state that holds that test.
    """
    kinds, points, _ = amounts.shape
    if not (occur := amounts.any((0, 1))).all():
        patterns, amounts = patterns[occur], amounts[..., occur]
    gaps, sizes = bool((patterns == MISSING).any()), level_sizes(tests, depth)
    widths, levels = [test.size + gaps for test in tests], [np.zeros((kinds, size + 1, points)) for size in sizes]
    if math.prod(widths) <= min(_LARGEST_CUBE, len(patterns) * sum(sizes) // 64 + len(patterns)):
        highest = np.array([test.size - 1 for test in tests], dtype=np.int64)
        cell = (highest - patterns) @ np.array([math.prod(widths[at + 1 :]) for at in range(len(tests))], dtype=int)
        # A few points at a time stay in the processor's cache.
        for some in chunks(points, 32 * kinds * math.prod(widths)):
            cube = sum_by(cell, amounts[:, some], math.prod(widths)).transpose(0, 2, 1)
            for level, sums in zip(levels, _from_cube(cube, tests, widths, depth)):
                level[:, :-1, some] = sums.reshape(kinds, -1, cube.shape[-1])
        return levels
    shows = np.vstack([np.empty((0, len(patterns)), dtype=bool), *map(Runs.holding, tests, patterns.T)])
    for kind, point in np.ndindex(kinds, points):
        seen = np.flatnonzero(amounts[kind, point])
        for rows in (seen[part] for part in chunks(len(seen), sum(sizes[: max(1, depth - 1)]) * len(shows) // 8)):
            for level, sums in zip(levels, from_rows(shows.take(rows, 1), amounts[kind, point, rows], tests, depth)):
                level[kind, :-1, point] += sums
    return levels


def _from_cube(cube: Array, tests: Sequence[Runs], widths: Sequence[int], depth: int) -> list[Array]:
    """Takes the tests in turn: each set so far either leaves the test out, or gains it."""
    levels = [cube.reshape(len(cube), 1, -1)]
    for test, width in zip(tests, widths):
        split = [level.reshape(len(cube), level.shape[1], width, -1) for level in levels]
        without = [sum((level[:, :, result] for result in range(1, width)), level[:, :, 0]) for level in split]
        holding = test.holding(test.size - 1 - np.arange(width)).astype(float)
        by_run = (level[:, :, :2] if test.size == 2 else holding @ level for level in split[:depth])
        gaining = [level.reshape(len(cube), -1, level.shape[3]) for level in by_run]
        both = [np.concatenate(pair, axis=1) for pair in zip(without[1:], gaining)]
        levels = [without[0], *both, *gaining[len(both) :]]
    return levels


def from_rows(shows: Array, amounts: Array, tests: Sequence[Runs], depth: int) -> list[Array]:
    """For many tests and few patterns; `shows` (runs, patterns) marks those in each run of each test.

    The sets whose last test is `t` extend the states that come `before` it in the level above. Those states come in
    `blocks` of (states, patterns), one for each last test, and the deepest blocks are made only as they are used.
    """
    runs = [slice(*ends) for ends in pairwise(np.cumsum([0, *(len(test.runs) for test in tests)]).tolist())]
    shows, levels, before = shows.astype(float), [amounts.sum()], [1] * len(tests)
    blocks: Iterable[Array] = [amounts[None]]
    for given in range(1, depth + 1):
        blocks, sums = list(blocks) if given < depth else blocks, np.empty((before[-1], len(shows)))
        for start, block, own in zip([0, *before], blocks, runs):
            sums[start : start + len(block), own.start :] = block @ shows[own.start :].T
        parts = [sums[:end, own].ravel() for end, own in zip(before, runs)]
        levels.append(np.concatenate(parts))
        if given < depth:
            blocks = _extended(np.concatenate(list(blocks)), before, [shows[own] for own in runs])
            before = np.cumsum([0, *map(len, parts)])[:-1].tolist()
    return levels


def _extended(members: Array, before: list[int], shows: list[Array]) -> Iterator[Array]:
    yield members[:0]
    yield from ((members[:end, None] * own).reshape(-1, own.shape[1]) for end, own in zip(before, shows))
