"""How many people are in each state of the lattice."""

import math
from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.design.lattice import has_grades, level_sizes
from decidelang.accuracy.design.runs import YES_NO, Runs
from decidelang.core.chunks import chunks
from decidelang.core.vector import MISSING, Array
from decidelang.stats.rows import sum_by

_LARGEST_CUBE = 1 << 21


def totals(patterns: Array, amounts: Array, tests: Sequence[Runs], depth: int) -> list[Array]:
    """Amounts of shape (kinds, points, patterns) summed into each level's (kinds, states, points).

    A pattern with a missing result belongs to no state that holds that test.
    """
    kinds, points, _ = amounts.shape
    gaps, sizes = bool((patterns == MISSING).any()), level_sizes(tests, depth)
    widths = [test.size + gaps for test in tests]
    if math.prod(widths) <= min(_LARGEST_CUBE, len(patterns) * sum(sizes) // 64 + len(patterns)):
        highest = np.array([test.size - 1 for test in tests], dtype=np.int64)
        cell = (highest - patterns) @ np.array([math.prod(widths[at + 1 :]) for at in range(len(tests))], dtype=int)
        levels = _from_cube(sum_by(cell, amounts, math.prod(widths)).transpose(0, 2, 1), tests, widths, depth)
    else:
        levels = [np.zeros((kinds, size, points)) for size in sizes]
        for point in range(points):
            seen = np.flatnonzero(amounts[:, point].any(0))
            for part in chunks(len(seen), sum(sizes[: max(1, depth)])):
                found = from_rows(patterns[seen[part]], amounts[:, point, seen[part]], tests, depth)
                for level, sums in zip(levels, found):
                    level[..., point] += sums
    if has_grades(tests):
        levels[1:] = [np.pad(level, ((0, 0), (0, 1), (0, 0))) for level in levels[1:]]
    return levels


def _from_cube(cube: Array, tests: Sequence[Runs], widths: Sequence[int], depth: int) -> list[Array]:
    """Takes the tests in turn: each set so far either leaves the test out, or gains it."""
    kinds, _, points = cube.shape
    levels = [cube.reshape(kinds, 1, -1)]
    for test, width in zip(tests, widths):
        split = [level.reshape(kinds, level.shape[1], width, -1) for level in levels]
        without = [sum((level[:, :, result] for result in range(1, width)), level[:, :, 0]) for level in split]
        holding = test.holding(test.size - 1 - np.arange(width)).astype(float)
        by_run = (level[:, :, :2] if test == YES_NO else holding @ level for level in split[:depth])
        gaining = [level.reshape(kinds, -1, level.shape[3]) for level in by_run]
        both = [np.concatenate(pair, axis=1) for pair in zip(without[1:], gaining)]
        levels = [without[0], *both, *gaining[len(both) :]]
    return [level.reshape(kinds, -1, points) for level in levels]


def from_rows(patterns: Array, amounts: Array, tests: Sequence[Runs], depth: int) -> list[Array]:
    """For many tests and few patterns. The sets whose last test is `t` extend the first sets of the level before."""
    rows = len(patterns)
    shows = [test.holding(results) for test, results in zip(tests, patterns.T)]
    weighted = [(shown[:, None] * amounts).reshape(-1, rows) for shown in shows]
    members, levels = np.ones((1, rows), dtype=bool), [amounts.sum(1)[:, None]]
    before = [1] * len(tests)
    for given in range(depth):
        extended = list(enumerate(before))[given:]
        inside = members.astype(float)
        sums = [(inside[:states] @ weighted[test].T).reshape(-1, len(amounts)) for test, states in extended]
        levels.append(np.concatenate(sums).T)
        if given + 1 < depth:
            grown = [(members[:states, None] & shows[test]).reshape(-1, rows) for test, states in extended]
            members, before = np.concatenate(grown), np.cumsum([0] * (given + 1) + [*map(len, grown)])[:-1].tolist()
    return levels
