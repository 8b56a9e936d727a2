"""Everything that can be known about a person part-way through testing, and how many people are in each such state.

A state is a set of tests with their results. Level `d` holds the states with `d` tests: the sets in order of their
bit masks and, within a set, the results in the order of `all_patterns`.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.patterns import sum_by
from decidelang.core.chunks import chunks
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array

_LARGEST_CUBE = 1 << 21


class Level(NamedTuple):
    """The ways on from a level. `tests` is (options, sets): each test that a set lacks, in order.

    `positive` and `negative` are (options, states): the state of the next level that each result leads to.
    """

    tests: Array
    positive: Array
    negative: Array


def count_states(tests: int, depth: int) -> int:
    return sum(math.comb(tests, given) * 2**given for given in range(depth + 1))


@lru_cache(maxsize=2)
def lattice(tests: int, depth: int) -> tuple[Level, ...]:
    """Every level but the last, from which there is no way on."""
    levels, masks, bits = [], np.zeros(1, dtype=np.int64), 1 << np.arange(tests, dtype=np.int64)
    for given in range(depth):
        lacking = np.nonzero(masks[:, None] & bits == 0)[1].reshape(len(masks), -1).T
        larger = np.sort(masks | bits[lacking], axis=None)[:: given + 1]
        first_state = np.searchsorted(larger, masks | bits[lacking]) << (given + 1)
        later_tests = np.bitwise_count(masks >> lacking).astype(np.int64)
        results, place = np.arange(2**given), np.arange(given + 1)[:, None]
        with_gap = (results >> place << (place + 1)) | (results & ((1 << place) - 1))
        positive = first_state[..., None] + with_gap[later_tests]
        negative = positive + (1 << later_tests)[..., None]
        levels.append(Level(lacking, positive.reshape(len(lacking), -1), negative.reshape(len(lacking), -1)))
        masks = larger
    return tuple(levels)


def totals(patterns: Array, amounts: Array, depth: int) -> list[Array]:
    """Amounts of shape (kinds, points, patterns) summed into each level's (kinds, states, points).

    A pattern with a missing result belongs to no state that holds that test.
    """
    kinds, points, _ = amounts.shape
    tests, width = patterns.shape[1], 3 if (patterns == MISSING).any() else 2
    if width**tests <= min(_LARGEST_CUBE, len(patterns) * count_states(tests, depth) // 64 + len(patterns)):
        cell = (1 - patterns.astype(np.int64)) @ width ** np.arange(tests)[::-1]
        return _from_cube(sum_by(cell, amounts, width**tests).transpose(0, 2, 1), tests, width, depth)
    levels = [np.zeros((kinds, math.comb(tests, given) * 2**given, points)) for given in range(depth + 1)]
    for point in range(points):
        seen = np.flatnonzero(amounts[:, point].any(0))
        for part in chunks(len(seen), count_states(tests, max(0, depth - 1))):
            for level, found in zip(levels, from_rows(patterns[seen[part]], amounts[:, point, seen[part]], depth)):
                level[..., point] += found
    return levels


def _from_cube(cube: Array, tests: int, width: int, depth: int) -> list[Array]:
    """Takes the tests in turn: each set so far either leaves the test out, or gains it."""
    kinds, _, points = cube.shape
    levels = [cube.reshape(kinds, 1, -1)]
    for _ in range(tests):
        split = [level.reshape(kinds, level.shape[1], width, -1) for level in levels]
        without = [sum((level[:, :, result] for result in range(1, width)), level[:, :, 0]) for level in split]
        gaining = [level[:, :, :2].reshape(kinds, -1, level.shape[3]) for level in split[:depth]]
        both = [np.concatenate(pair, axis=1) for pair in zip(without[1:], gaining)]
        levels = [without[0], *both, *gaining[len(both) :]]
    return [level.reshape(kinds, -1, points) for level in levels]


def from_rows(patterns: Array, amounts: Array, depth: int) -> list[Array]:
    """For many tests and few patterns. The sets whose last test is `t` extend the first sets of the level before."""
    rows, tests = patterns.shape
    shows = np.stack([patterns.T == POSITIVE, patterns.T == NEGATIVE], axis=1)
    weighted = (shows[:, :, None] * amounts).reshape(tests, -1, rows)
    members, levels = np.ones((1, rows), dtype=bool), [amounts.sum(1)[:, None]]
    for given in range(depth):
        extended = [(test, math.comb(test, given) * 2**given) for test in range(given, tests)]
        inside = members.astype(float)
        sums = np.concatenate([inside[:states] @ weighted[test].T for test, states in extended])
        levels.append(sums.reshape(-1, len(amounts)).T)
        if given + 1 < depth:
            members = np.concatenate([members[:states, None] & shows[test] for test, states in extended])
            members = members.reshape(-1, rows)
    return levels
