"""The ways in which a design may branch on a test."""

from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array

MOST_GRADES_SPLIT_FREELY = 5
BRANCHES_OF_A_LONG_SCALE = 3


class Runs(NamedTuple):
    """Each of the `ways` of branching is some of the `runs`, from the highest: a lowest and a highest result each."""

    runs: tuple[tuple[int, int], ...]
    ways: tuple[tuple[int, ...], ...]

    @property
    def size(self) -> int:
        return self.runs[0][1] + 1

    def cuts(self, way: tuple[int, ...]) -> int:
        """A bit for the lowest result of each run but the last."""
        return sum(1 << self.runs[run][0] for run in way[:-1])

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
    return Runs(tuple(places), tuple(ways))


YES_NO = runs_of(2, False)
