"""Every move of a design, to list designs from or, at one point, as the columns of an integer program."""

from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from decidelang.accuracy.design.problem import EXITS, Designs, Problem, Proof
from decidelang.accuracy.joint import find_patterns
from decidelang.core.vector import Array

SUM = np.eye(9)
"""A row for each sum that a design's moves add to. Without targets, LOSS includes the tests' hurdles."""
TP, FN, OPEN_PRESENT, FP, TN, OPEN_ABSENT, COST, TESTS, LOSS = range(len(SUM))
UNDECIDED = SUM[OPEN_PRESENT] + SUM[OPEN_ABSENT]
RIGHT_AND_WRONG = {"sens": (TP, FN), "spec": (TN, FP), "ppv": (TP, FP), "npv": (TN, FN)}


class Program:
    """Each move leaves a `state`, leads to the states `onward` (or -1), and `adds` to the sums TP ... LOSS.

    `allowed` marks the moves that a design may make. `in_order` are enough of them to make any set of calls that a
    design can make, whatever the cost. Each point has states of its own, and starts from the state of its number.
    A list is given up past `most_listed` designs for each point.
    """

    def __init__(self, problem: Problem, most_listed: float = np.inf) -> None:
        self.problem, self.points = problem, len(problem.joint)
        self.most_listed = most_listed * self.points
        self._sizes = [people.size for people in problem.people]
        self._starts, self._earlier_twins = np.cumsum([0, *self._sizes]), _earlier_twins(problem)
        levels = [self._moves(depth) for depth in range(problem.depth + 1)]
        self._levels = [slice(*ends) for ends in pairwise(np.cumsum([0, *(len(level[0]) for level in levels)]))]
        self.state, self.onward, self.adds, self.allowed, first = map(np.hstack, zip(*levels))
        order_matters = problem.on_data or problem.depth < len(problem.columns)
        self.in_order = self.allowed if order_matters else self.allowed & first
        self.states, self.no_test = int(self._starts[-1]), np.arange(len(self.state)) == self._sizes[0]

    @cached_property
    def flow(self) -> Any:
        """(states, moves): 1 where a move leaves a state, and -1 where it leads to it."""
        from scipy import sparse

        moves, steps = np.arange(len(self.state)), np.nonzero(self.onward >= 0)
        signs = np.repeat([1.0, -1.0], [len(moves), len(steps[1])])
        entries = np.concatenate([self.state, self.onward[steps]]), np.concatenate([moves, steps[1]])
        return sparse.csc_array((signs, entries), shape=(self.states, len(moves)))

    def reached(self, allowed: Array) -> list[Array]:
        """For each level, the allowed moves that such moves can lead to: state by state, a negative call first."""
        levels, is_reached = [], np.arange(self.states + 1) < self.points
        for level, size in zip(self._levels, self._sizes):
            by_kind = np.arange(level.start, level.stop).reshape(-1, size)
            moves = by_kind[[1, 0, *range(2, len(by_kind))]].T.ravel()
            levels.append(moves[allowed[moves] & is_reached[self.state[moves]]])
            is_reached[self.onward[:, levels[-1]]] = True
        return levels

    def _moves(self, depth: int) -> tuple[Array, ...]:
        problem, (present, absent) = self.problem, self.problem.amounts[depth][:2]
        count = EXITS + (len(problem.levels[depth].tests) if depth < problem.depth else 0)
        branches, shape = max((len(level.onward) for level in problem.levels), default=2), (count, *present.shape)
        adds, onward = np.zeros((len(SUM), *shape)), np.full((branches, *shape), -1)
        allowed, first = np.tile(problem.viable[depth], (count, 1, 1)), np.ones(shape, dtype=bool)
        allowed[2] &= problem.goal.cap > 0
        for call in range(EXITS):
            adds[[TP + call, FP + call], call] = present, absent
        if count > EXITS:
            level, people = problem.levels[depth], problem.people[depth]
            tests, cuts = level.tests[:, level.sets], level.cuts[:, level.sets]
            real = np.arange(branches)[:, None, None] <= np.bitwise_count(cuts)
            below = self._starts[depth + 1] + level.onward[..., None] * self.points + np.arange(self.points)
            onward[:, EXITS:] = np.where(real[..., None], below, -1)
            is_first_twin = self._earlier_twins[tests] & np.bitwise_or.reduce(1 << tests) == 0
            allowed[EXITS:] &= problem.viable[depth + 1][level.onward].all(0) & (is_first_twin & (cuts > 0))[..., None]
            first[EXITS:] = allowed[EXITS:].cumsum(0) == 1
            adds[COST, EXITS:] = problem.costs.tests.T[problem.columns[tests]] * people
            adds[TESTS, EXITS:] = people
            gaps_count_as = [FN, FP] if problem.goal.gaps_are_errors else [OPEN_PRESENT, OPEN_ABSENT]
            adds[gaps_count_as, EXITS:] = problem.gaps(depth) if problem.has_gaps else 0
            adds[LOSS, EXITS:] = problem.hurdles(depth) if problem.on_data and not problem.goal.targets else 0
        costs, undecided = problem.costs, adds[OPEN_PRESENT] + adds[OPEN_ABSENT]
        adds[LOSS] += adds[FN] * costs.miss + adds[FP] * costs.false_alarm + undecided * costs.inconclusive
        state = np.tile(self._starts[depth] + np.arange(present.size), count)
        return state, onward.reshape(branches, -1), adds.reshape(len(SUM), -1), allowed.ravel(), first.ravel()

    def least_with_each(self, weights: Array, allowed: Array) -> tuple[Array, Array]:
        """For each column of `weights` (moves, any), a row: its least sum over the designs of allowed moves that make
        each move, and over those from each state."""
        through, least = np.where(allowed[:, None], weights, np.inf), np.zeros((self.states + 1, weights.shape[1]))
        for moves, start, size in reversed(list(zip(self._levels, self._starts, self._sizes))):
            through[moves] += least[self.onward[:, moves]].sum(0)
            least[start : start + size] = through[moves].reshape(-1, size, least.shape[1]).min(0)
        by_way_of = np.where(np.arange(len(least))[:, None] == 0, least, np.inf)
        for moves in self._levels:
            through[moves] += (by_way_of - np.where(np.isinf(least), 0, least))[self.state[moves]]
            onward = self.onward[:, moves]
            branch, move = np.nonzero(onward >= 0)
            slots = onward[branch, move, None] * least.shape[1] + np.arange(least.shape[1])
            np.minimum.at(by_way_of.ravel(), slots.ravel(), through[moves][move].ravel())
        return through.T, least.T

    def designs(self, chosen: Array, proofs: list[Proof]) -> Designs:
        """Those that make the `chosen` moves."""
        moves = [chosen[level].reshape(-1, size).argmax(0) for level, size in zip(self._levels, self._sizes)]
        return self.problem.follow(lambda depth, states, points: moves[depth][states * self.points + points], proofs)


def _earlier_twins(problem: Problem) -> Array:
    """For each test, a bit for each earlier one that is just like it, and so may as well be given first."""
    joint, columns, prices = problem.joint, problem.columns, problem.costs.tests[0]
    twins, table = np.zeros(len(columns), dtype=int), np.concatenate([joint.present, joint.absent])
    for first, second in () if problem.on_data or len(joint) > 1 else combinations(range(len(columns)), 2):
        pair, swapped = columns[[first, second]], joint.patterns.copy()
        swapped[:, pair] = swapped[:, pair[::-1]]
        alike = np.allclose(table[:, find_patterns(swapped, joint.patterns)], table, rtol=1e-10, atol=0)
        alike &= problem.runs[first] == problem.runs[second]
        twins[second] |= int(alike and prices[pair[0]] == prices[pair[1]]) << first
    return twins
