"""Every move of a design at one point, as the columns of an integer program."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.problem import EXITS, Plan, Problem
from decidelang.accuracy.design.totals import totals
from decidelang.accuracy.design.tree import decide
from decidelang.accuracy.patterns import find_patterns
from decidelang.accuracy.score import CALLS
from decidelang.core.vector import Array

TP, FN, OPEN_PRESENT, FP, TN, OPEN_ABSENT, COST, TESTS, HURDLE = range(9)
RIGHT_AND_WRONG = {"sens": (TP, FN), "spec": (TN, FP), "ppv": (TP, FP), "npv": (TN, FN)}


def rows_of_gaps(problem: Problem) -> list[int]:
    return [FN, FP] if problem.goal.gaps_are_errors else [OPEN_PRESENT, OPEN_ABSENT]


class _Moves(NamedTuple):
    """`adds` is what each move adds to TP ... HURDLE; `onward` the states that it leads to, or -1."""

    state: Array
    onward: Array
    adds: Array
    allowed: Array
    first: Array


class Program:
    """`allowed` marks the moves that a design may make. `in_order` are enough of them to make any set of calls that a
    design can make, whatever the cost."""

    def __init__(self, problem: Problem) -> None:
        from scipy import sparse

        self.problem = problem
        self._sizes = [len(people) for people in problem.people]
        self._starts = np.cumsum([0, *self._sizes])
        self._earlier_twins = _earlier_twins(problem)
        levels = [self._moves(depth) for depth in range(problem.depth + 1)]
        self._ends = np.cumsum([len(level.state) for level in levels])
        state, onward, self.adds, self.allowed, first = (np.concatenate(part, axis=-1) for part in zip(*levels))
        order_matters = problem.on_data or problem.depth < len(problem.columns)
        self.in_order = self.allowed if order_matters else self.allowed & first
        self._state, self._onward = state, onward
        moves, steps = np.arange(len(state)), np.nonzero(onward >= 0)
        signs = np.repeat([1.0, -1.0], [len(moves), len(steps[1])])
        entries = np.concatenate([state, onward[steps]]), np.concatenate([moves, steps[1]])
        self.flow = sparse.csc_array((signs, entries), shape=(self._starts[-1], len(moves)))
        costs = problem.costs[0]
        self.loss = (
            np.array([0, costs.miss, costs.inconclusive, costs.false_alarm, 0, costs.inconclusive]) @ self.adds[:6]
        )

    def _moves(self, depth: int) -> _Moves:
        problem, size = self.problem, self._sizes[depth]
        count = EXITS + (len(problem.levels[depth].tests) if depth < problem.depth else 0)
        branches = max((len(level.onward) for level in problem.levels), default=2)
        adds, onward = np.zeros((9, count, size)), np.full((branches, count, size), -1)
        allowed, first = np.tile(problem.viable[depth][:, 0], (count, 1)), np.ones((count, size), dtype=bool)
        allowed[2] &= problem.goal.abstains
        for call in range(EXITS):
            adds[[TP + call, FP + call], call] = problem.amounts[depth][:2, :, 0]
        if count > EXITS:
            level, people = problem.levels[depth], problem.people[depth][:, 0]
            tests, cuts = (part.repeat(1 << level.shift, axis=1) for part in (level.tests, level.cuts))
            real = np.arange(branches)[:, None, None] <= np.bitwise_count(cuts)
            onward[:, EXITS:] = np.where(real, self._starts[depth + 1] + level.onward, -1)
            allowed[EXITS:] &= problem.viable[depth + 1][level.onward, 0].all(0) & (cuts > 0)
            allowed[EXITS:] &= self._earlier_twins[tests] & np.bitwise_or.reduce(1 << tests) == 0
            first[EXITS:] = allowed[EXITS:].cumsum(0) == 1
            adds[COST, EXITS:] = problem.costs.tests[0, problem.columns[tests]] * people
            adds[TESTS, EXITS:] = people
            adds[HURDLE, EXITS:] = problem.hurdles(depth)[..., 0] if problem.on_data else 0
            adds[rows_of_gaps(problem), EXITS:] = problem.gaps(depth)[..., 0]
        state = np.tile(self._starts[depth] + np.arange(size), count)
        return _Moves(state, onward.reshape(branches, -1), adds.reshape(9, -1), allowed.ravel(), first.ravel())

    def least_with_each(self, weights: Array, allowed: Array) -> Array:
        """For each move, the least sum of `weights` over the designs of allowed moves that make it."""
        levels = [slice(start, end) for start, end in zip([0, *self._ends], self._ends)]
        through, onward_least = np.where(allowed, weights, np.inf), np.append(np.full(self._starts[-1], np.inf), 0.0)
        for moves in reversed(levels):
            through[moves] += onward_least[self._onward[:, moves]].sum(0)
            np.minimum.at(onward_least, self._state[moves], through[moves])
        by_way_of = np.append(onward_least[0], np.full(self._starts[-1], np.inf))
        for moves in levels:
            state = self._state[moves]
            through[moves] += by_way_of[state] - np.nan_to_num(onward_least[state], posinf=0.0)
            for onward in self._onward[:, moves]:
                np.minimum.at(by_way_of, onward, through[moves])
        return through

    def keep_calls_of(self, chosen: Array) -> None:
        """From here on, allow only designs that call every pattern as this one does."""
        joint, plan = self.problem.joint, self.plan(chosen)
        calls = decide(plan.trees[plan.which[0]], joint.patterns).calls
        otherwise = np.stack([(joint.present + joint.absent) * (calls != call) for call in CALLS])
        clashes = totals(joint.patterns[:, self.problem.columns], otherwise, self.problem.runs, self.problem.depth)
        for start, clash in zip([0, *self._ends], clashes):
            self.allowed[start : start + clash.size] &= clash.ravel() == 0

    def plan(self, chosen: Array) -> Plan:
        levels = np.split(chosen, self._ends[:-1])
        moves = [level.reshape(-1, size).argmax(0) for level, size in zip(levels, self._sizes)]
        return self.problem.follow(lambda depth, states, points: moves[depth][states])


def _earlier_twins(problem: Problem) -> Array:
    """For each test, a bit for each earlier one that is just like it, and so may as well be given first."""
    joint, columns, prices = problem.joint, problem.columns, problem.costs.tests[0]
    twins, table = np.zeros(len(columns), dtype=int), np.concatenate([joint.present, joint.absent])
    for first, second in () if problem.on_data else combinations(range(len(columns)), 2):
        pair, swapped = columns[[first, second]], joint.patterns.copy()
        swapped[:, pair] = swapped[:, pair[::-1]]
        alike = np.allclose(table[:, find_patterns(swapped, joint.patterns)], table, rtol=1e-10, atol=0)
        alike &= problem.runs[first] == problem.runs[second]
        twins[second] |= int(alike and prices[pair[0]] == prices[pair[1]]) << first
    return twins
