"""Listing every design that no other beats in every respect, from the last test back, a level at a time."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.program import FN, FP, RIGHT_AND_WRONG, SUM, TN, TP, UNDECIDED, Program
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.arithmetic import ratio

MOST_DESIGNS = 1_500_000
MOST_IN_A_STATE = 50_000
_MOST_PAIRS_SIFTED = 10_000_000
_CELLS_SIFTED_AT_ONCE = 20_000
_PAIRS_WORTH_A_SORT = 4
_ROUNDING = 1e-14
_RIVALS_AT_ONCE = 512
_BITS = np.packbits(np.eye(_RIVALS_AT_ONCE + 1, _RIVALS_AT_ONCE, -1, dtype=bool), 1).view(np.uint64)
"""A row with no bit set, and then one with each rival's."""
_FIRST = _BITS.cumsum(0)


class TooMany(Exception):
    pass


class Sieve(NamedTuple):
    """Several bounds, each of which a design worth listing must keep.

    A bound weighs the sums by a row of `weights`, and `least` (bounds, states) is the least that this can come to from
    each state. The branches of a move may together exceed theirs by the move's `room` (bounds, moves).
    """

    weights: Array
    least: Array
    room: Array


class _Designs(NamedTuple):
    """A column a design: its sums TP ... LOSS, its first move and, for each branch, its design of the next level."""

    sums: Array
    move: Array
    below: Array

    def take(self, columns: Array) -> "_Designs":
        return _Designs(*(part.take(columns, -1) for part in self))


class Listing:
    """`spending` and `faults` have rows of weights for the sums: one design beats another if it has no more of any
    fault, and comes first by spending. The faults are by default whatever any target could hold against it."""

    def __init__(
        self, program: Program, allowed: Array, spending: Array, faults: Array | None = None, sieve: Sieve | None = None
    ) -> None:
        self._program, self._spending, self._sieve = program, spending, sieve
        abstains = (UNDECIDED @ program.adds)[allowed].any()
        self._cap = program.problem.goal.cap + TOLERANCE if abstains else None
        more = [UNDECIDED, -SUM[TP], -SUM[TN]] if abstains else []
        self._faults = np.array([SUM[FN], SUM[FP], *more]) if faults is None else faults
        self._levels = [_Designs(np.zeros((len(SUM), 0)), np.zeros(0, dtype=int), np.zeros((0, 0), dtype=int))]
        for depth, moves in reversed(list(enumerate(program.reached(allowed)))):
            designs = self._making(moves, self._levels[0])
            self._levels.insert(0, self._unbeaten(designs, program.state[designs.move]) if depth else designs)
        self.sums, self.point = self._levels[0].sums, program.state[self._levels[0].move]
        self.size = sum(len(level.move) for level in self._levels)

    def shortfalls(self, targets: Mapping[str, float]) -> Array:
        """For each design, the most by which it misses a target; infinite if a figure is undefined."""
        worst = np.zeros(self.sums.shape[1])
        for name, least in targets.items():
            right, wrong = (self.sums[row] for row in RIGHT_AND_WRONG[name])
            worst = np.maximum(worst, least - np.where(right + wrong > 0, ratio(right, right + wrong), -np.inf))
        return np.where(worst > TOLERANCE, worst, 0.0)

    def least(self, values: Array, among: Array | slice = slice(None)) -> Array:
        """For each point, the least of a value that some of the designs have."""
        least = np.full(self._program.points, np.inf)
        np.minimum.at(least, self.point[among], values)
        return least

    def best(self, among: Array, objectives: Array) -> Array:
        """Marks the moves of each point's design with the least of the first objective, and in a tie of the next."""
        places = np.flatnonzero(among)
        for objective in objectives:
            measure = objective @ self.sums[:, places]
            places = places[measure <= self.least(measure, places)[self.point[places]] * (1 + TOLERANCE)]
        return self.moves(places[np.unique(self.point[places], return_index=True)[1]])

    def moves(self, designs: Array) -> Array:
        chosen = np.zeros(len(self._program.state), dtype=bool)
        for level, below in pairwise(self._levels):
            chosen[level.move[designs]] = True
            designs = level.below[:, designs].ravel()
            designs = designs[designs < len(below.move)]
        return chosen

    def _unbeaten(self, designs: _Designs, group: Array) -> _Designs:
        if np.bincount(group).max(initial=0) > MOST_IN_A_STATE * (10 if self._sieve or len(self._faults) == 1 else 1):
            raise TooMany
        return designs.take(unbeaten(group, self._spending @ designs.sums, self._faults @ designs.sums))

    def _making(self, moves: Array, below: _Designs) -> _Designs:
        """Each move with each choice of a design for its branches. A branch that it lacks has one that adds nothing."""
        program, sieve = self._program, self._sieve
        states = np.append(program.state[below.move], program.states)
        sums, counts = np.hstack([below.sums, np.zeros((len(SUM), 1))]), np.bincount(states)
        starts, undecided = counts.cumsum() - counts, UNDECIDED @ sums
        designs = _Designs(program.adds[:, moves], moves, np.zeros((0, len(moves)), dtype=int))
        excess = sieve and sieve.weights @ sums - sieve.least[:, states]
        for branch, onward in enumerate(program.onward):
            if branch > 1:
                designs = self._unbeaten(designs, np.cumsum(np.diff(designs.move, prepend=-1) != 0))
            state = onward[designs.move]
            if sieve and excess is not None:
                room = sieve.room[:, designs.move] - sum(excess[:, earlier] for earlier in designs.below)
                first, second = _sifted(starts[state], counts[state], room, excess, starts[states])
            else:
                first, second = _pairs(starts[state], counts[state], min(MOST_DESIGNS, program.most_listed))
            if self._cap is not None:
                within = (UNDECIDED @ designs.sums)[first] + undecided[second] <= self._cap
                first, second = first[within], second[within]
            made = designs.take(first)
            designs = _Designs(made.sums + sums.take(second, 1), made.move, np.vstack([made.below, second]))
        return designs


def _pairs(starts: Array, counts: Array, most: float) -> tuple[Array, Array]:
    """Each place, with each of so many numbers from its start."""
    if counts.sum() > most:
        raise TooMany
    first = np.repeat(np.arange(len(counts)), counts)
    return first, np.arange(len(first)) + (starts - counts.cumsum() + counts)[first]


def _sifted(starts: Array, counts: Array, room: Array, excess: Array, runs: Array) -> tuple[Array, Array]:
    """Those `_pairs` in which the second's excess is within the first's room, by every bound.

    `runs` has the start of each second's run. Once a run is sorted by a bound, those that keep it come first, so each
    first is paired only with those that keep its strictest bound. The more pairs there are, the more bounds are sorted.
    """
    tried = slice(1 + counts.sum() // (_PAIRS_WORTH_A_SORT * (len(starts) + len(runs))))
    top = excess.max() + 1
    keys, ceilings = excess[tried] + 2 * top * runs, room[tried].clip(-top / 2, top) + 2 * top * starts
    order = keys.argsort(1)
    ends = np.array([key[ranked].searchsorted(most, "right") for key, ranked, most in zip(keys, order, ceilings)])
    fitting = np.where((counts > 0) & (room >= 0).all(0), ends.min(0) - starts, 0)
    first, place = _pairs(starts + ends.argmin(0) * len(runs), fitting, _MOST_PAIRS_SIFTED)
    second, done = order.ravel()[place], 0
    while done < len(room) and len(first):
        bounds = slice(done, done + max(1, _CELLS_SIFTED_AT_ONCE // len(first)))
        within = (excess[bounds].take(second, 1) <= room[bounds].take(first, 1)).all(0)
        first, second, done = first[within], second[within], bounds.stop
    if len(first) > MOST_DESIGNS:
        raise TooMany
    return np.divmod(np.sort(first * len(runs) + second), len(runs))


def unbeaten(group: Array, spending: Array, faults: Array) -> Array:
    """In order of group and then of each row of `spending`: the places of those that have less of some row of `faults`
    than each earlier one of their group. Rounding error settles nothing.

    The first few that are left are rivals to the rest of their groups, which have a bit for each that beats them.
    """
    keys = np.vstack([faults.sum(0), spending[::-1]])
    order = np.lexsort([*(keys / np.abs(keys).max(1, keepdims=True, initial=1e-300)).round(12), group])
    group, faults, allowance = group[order], faults[:, order], _ROUNDING * np.abs(faults).max(1, initial=0)
    left, kept = np.arange(len(order)), np.zeros(len(order), dtype=bool)
    while len(rivals := left[:_RIVALS_AT_ONCE]):
        tried = left[: left.searchsorted(group.searchsorted(group[rivals[-1]], "right"))]
        earlier, of_other_groups = rivals.searchsorted(tried), group[rivals].searchsorted(group[tried])
        beaten_by = _FIRST.take(earlier, 0) ^ _FIRST.take(of_other_groups, 0)
        for fault, slack in zip(faults, allowance):
            ranked = fault[rivals].argsort()
            no_worse = fault[rivals[ranked]].searchsorted(fault[tried] + slack, "right")
            beaten_by &= _BITS[np.append(0, ranked + 1)].cumsum(0).take(no_worse, 0)
        standing = tried[~beaten_by.any(1)]
        kept[standing[standing <= rivals[-1]]] = True
        standing = standing[standing > rivals[-1]]
        left = left[len(tried) - len(standing) :]
        left[: len(standing)] = standing
    return order[kept]
