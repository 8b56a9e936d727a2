"""Everything that can be known about a person part-way through testing.

A state is a set of tests with a run of results for each. Level `d` holds the states with `d` tests: the sets in order
of their bit masks and, within a set, the runs counted up with the last test's changing fastest. Where tests have
grades, each level but the first ends with a state that nobody is in, to which the branches that a test lacks lead.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.tree import YES_NO, Runs
from decidelang.core.vector import Array


class Level(NamedTuple):
    """The ways on from a level. `onward` is (branches, options, states): the states of the next level.

    `tests` and `cuts` say which test each option gives and how it branches, as `Step.of` takes them; a state's column
    there is its number shifted right by `shift`. A state with few options repeats its first, with no cuts.
    """

    onward: Array
    tests: Array
    cuts: Array
    shift: int


def has_grades(tests: Sequence[Runs]) -> bool:
    return any(test != YES_NO for test in tests)


def level_sizes(tests: Sequence[Runs], depth: int) -> list[int]:
    """Without the state that nobody is in."""
    sizes = [1] + [0] * depth
    for test in tests:
        sizes[1:] = [size + fewer * len(test.runs) for size, fewer in zip(sizes[1:], sizes)]
    return sizes


def count_moves(tests: Sequence[Runs], depth: int) -> int:
    """About how much work a search is, and how much room it takes."""
    sizes = level_sizes(tests, depth)
    if not has_grades(tests):
        return sum(sizes) * len(tests)
    options, branches = sum(len(test.ways) for test in tests), max(len(test.ways[-1]) for test in tests)
    return sum(sizes[:-1]) * options * branches + sizes[-1]


@lru_cache(maxsize=2)
def lattice(tests: tuple[Runs, ...], depth: int) -> tuple[Level, ...]:
    """Every level but the last, from which there is no way on."""
    if has_grades(tests):
        return tuple(_graded_level(tests, given) for given in range(depth))
    levels, masks, bits = [], np.zeros(1, dtype=np.int64), 1 << np.arange(len(tests), dtype=np.int64)
    for given in range(depth):
        lacking = np.nonzero(masks[:, None] & bits == 0)[1].reshape(len(masks), -1).T
        larger = np.sort(masks | bits[lacking], axis=None)[:: given + 1]
        first_state = np.searchsorted(larger, masks | bits[lacking]) << (given + 1)
        later_tests = np.bitwise_count(masks >> lacking).astype(np.int64)
        results, place = np.arange(2**given), np.arange(given + 1)[:, None]
        with_gap = (results >> place << (place + 1)) | (results & ((1 << place) - 1))
        onward = np.empty((2, *lacking.shape, 2**given), dtype=np.int64)
        np.add(first_state[..., None], with_gap[later_tests], out=onward[0])
        np.add(onward[0], (1 << later_tests)[..., None], out=onward[1])
        levels.append(Level(onward.reshape(2, len(lacking), -1), lacking, np.broadcast_to(2, lacking.shape), given))
        masks = larger
    return tuple(levels)


def _graded_level(tests: tuple[Runs, ...], given: int) -> Level:
    (masks, starts), (larger, larger_starts) = _sets(tests, given), _sets(tests, given + 1)
    own = np.repeat(np.arange(len(masks)), np.diff(starts))
    mask, within, nobody = masks[own], np.arange(len(own)) - starts[own], larger_starts[-1]
    lacks = [mask >> test & 1 == 0 for test in range(len(tests))]
    options = int(sum(lacking * len(test.ways) for lacking, test in zip(lacks, tests)).max())  # type: ignore[union-attr]
    shape = options, len(own) + (given > 0)
    onward = np.full((max(len(test.ways[-1]) for test in tests), *shape), nobody, dtype=np.int32)
    which, cuts = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int32)
    filled, later = np.zeros(len(own), dtype=int), np.diff(starts)[own]
    for number, (test, lacking) in enumerate(zip(tests, lacks)):
        later = np.where(lacking, later, later // len(test.runs))
        states = np.flatnonzero(lacking)
        before, after = np.divmod(within[states], step := later[states])
        first = larger_starts[np.searchsorted(larger, mask[states] | 1 << number)]
        first += before * len(test.runs) * step + after
        for way in test.ways:
            onward[: len(way), filled[states], states] = first + np.array(way)[:, None] * step
            which[filled[states], states], cuts[filled[states], states] = number, test.cuts(way)
            filled[states] += 1
    return Level(np.where(cuts > 0, onward, onward[:, :1]), np.where(cuts > 0, which, which[0]), cuts, 0)


def _sets(tests: tuple[Runs, ...], given: int) -> tuple[Array, Array]:
    """The bit masks of a level's sets; and where the states of each start, and the last one's end."""
    members = np.array(list(combinations(range(len(tests)), given)), dtype=np.int64)
    masks, sizes = (1 << members).sum(1), np.array([len(test.runs) for test in tests])[members].prod(1)
    order = np.argsort(masks)
    return masks[order], np.append(0, sizes[order].cumsum())
