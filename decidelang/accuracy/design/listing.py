"""Targets met by listing every design that no other beats in every respect. For short designs this is far quicker
than an integer program, which matters when each fold of a cross-validation needs one."""

from collections.abc import Mapping
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.problem import EXITS, Option, Plan, Problem
from decidelang.accuracy.design.program import (
    COST,
    FN,
    FP,
    OPEN_ABSENT,
    OPEN_PRESENT,
    RIGHT_AND_WRONG,
    TESTS,
    TN,
    TP,
    rows_of_gaps,
)
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.arithmetic import ratio

MOST_IN_A_STATE = 50_000
MOST_KEPT = 1200
MOST_DESIGNS = 1_500_000
_BLOCK = 500
_ROUNDING = 1e-14


class _TooMany(Exception):
    pass


class _Designs(NamedTuple):
    """A column a design. `sums` has the rows TP ... TESTS; `moves` its first move, and its design in each branch."""

    sums: Array
    moves: Array

    def take(self, columns: Array) -> "_Designs":
        return _Designs(self.sums[:, columns], self.moves[:, columns])


class Listing:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._gaps = [problem.gaps(depth)[..., 0] for depth in range(problem.depth)]
        self._branches = max((len(level.onward) for level in problem.levels), default=2)
        self._from = cache(self._designs)
        self._sums = self._from(0, 0).sums

    @staticmethod
    def of(problem: Problem) -> "Listing | None":
        """None if there are too many designs to list."""
        try:
            return Listing(problem)
        except _TooMany:
            return None

    def shortfalls(self, targets: Mapping[str, float]) -> Array:
        """For each design, the most by which it misses a target; infinite if a figure is undefined."""
        worst = np.zeros(self._sums.shape[1])
        for name, least in targets.items():
            right, wrong = (self._sums[row] for row in RIGHT_AND_WRONG[name])
            worst = np.maximum(worst, least - np.where(right + wrong > 0, ratio(right, right + wrong), -np.inf))
        return np.where(worst > TOLERANCE, worst, 0.0)

    def cheapest(self, among: Array) -> Plan:
        """Ties go to fewer tests, and then to less loss."""
        costs, places = self._problem.costs[0], np.flatnonzero(among)
        sums = self._sums[:, places]
        undecided = sums[OPEN_PRESENT] + sums[OPEN_ABSENT]
        loss = sums[FN] * costs.miss + sums[FP] * costs.false_alarm + undecided * costs.inconclusive
        best = np.ones(len(places), dtype=bool)
        for measure in (sums[COST], sums[TESTS], loss):
            best &= measure <= measure[best].min() * (1 + TOLERANCE)
        moves: dict[tuple[int, int], int] = {}
        waiting = [(0, 0, int(places[best][0]))]
        for depth, state, design in waiting:
            moves[depth, state], *onward = self._from(depth, state).moves[:, design].tolist()
            if moves[depth, state] >= EXITS:
                below = self._problem.levels[depth].onward[:, moves[depth, state] - EXITS, state].tolist()
                waiting += [(depth + 1, one, own) for one, own in zip(below, onward) if own >= 0]
        return self._problem.follow(
            lambda depth, states, _: np.array([moves.get((depth, one), 0) for one in states.tolist()])
        )

    def _designs(self, depth: int, state: int) -> _Designs:
        problem, calls = self._problem, [1, 0, 2] if self._problem.goal.abstains else [1, 0]
        parts = [_Designs(np.zeros((TESTS + 1, len(calls))), np.array([calls] * (1 + self._branches)))]
        for group, amount in zip((TP, FP), problem.amounts[depth][:2, state, 0]):
            parts[0].sums[np.add(group, calls), range(len(calls))] = amount
        room = MOST_IN_A_STATE if depth else MOST_DESIGNS
        for option in problem.options(depth, state):
            parts.append(self._giving(depth, state, option, room))
            room -= parts[-1].sums.shape[1]
        designs = _Designs(*(np.concatenate(part, axis=1) for part in zip(*parts)))
        undecided = designs.sums[OPEN_PRESENT] + designs.sums[OPEN_ABSENT]
        if undecided.any():
            designs = designs.take(undecided <= (problem.goal.inconclusive or 0) + TOLERANCE)
        return designs.take(_unbeaten(designs.sums)) if depth else designs

    def _giving(self, depth: int, state: int, option: Option, room: int) -> _Designs:
        problem, people = self._problem, self._problem.people[depth][state, 0]
        designs = _Designs(np.zeros((TESTS + 1, 1)), np.full((1 + self._branches, 1), -1, dtype=np.int16))
        designs.sums[rows_of_gaps(problem), 0] = self._gaps[depth][:, option.number, state]
        designs.sums[[COST, TESTS], 0] = people * problem.costs.tests[0, option.test], people
        designs.moves[0] = EXITS + option.number
        for branch, below in enumerate(option.below):
            if branch > 1:
                designs = designs.take(_unbeaten(designs.sums))
            more = self._from(depth + 1, below).sums
            if designs.sums.shape[1] * more.shape[1] > room:
                raise _TooMany
            moves = designs.moves.repeat(more.shape[1], axis=1)
            moves[1 + branch] = np.tile(np.arange(more.shape[1]), designs.sums.shape[1])
            designs = _Designs((designs.sums[:, :, None] + more[:, None]).reshape(len(more), -1), moves)
        return designs


def _unbeaten(sums: Array) -> Array:
    """The designs for which no earlier one, by cost and then by tests, makes calls at least as good in every way."""
    faults = [sums[FN], sums[FP]]
    if (undecided := sums[OPEN_PRESENT] + sums[OPEN_ABSENT]).any():
        faults += [undecided, -sums[TP], -sums[TN]]
    spending = [(sums[row] / max(sums[row].max(), 1e-300)).round(12) for row in (TESTS, COST)]
    order = np.lexsort([sum(faults), *spending])
    limits = [(fault, fault + _ROUNDING * np.abs(fault).max()) for fault in faults]
    kept = order[:0]
    for block in np.split(order, range(_BLOCK, len(order), _BLOCK)):
        block = block[~_no_worse(limits, kept, block).any(1)]
        earlier = np.tri(len(block), k=-1, dtype=bool)
        kept = np.append(kept, block[~(earlier & _no_worse(limits, block, block)).any(1)])
        if len(kept) > MOST_KEPT:
            raise _TooMany
    return kept


def _no_worse(faults: list[tuple[Array, Array]], rivals: Array, designs: Array) -> Array:
    """(designs, rivals): whether the rival has no more of any fault, give or take rounding error."""
    return reduce(np.logical_and, (fault[rivals] <= at_most[designs, None] for fault, at_most in faults))
