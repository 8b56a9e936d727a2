"""The design with the least loss plus cost, by dynamic programming from the last test back to the first."""

from functools import reduce

import numpy as np

from decidelang.accuracy.design.problem import Plan, Problem
from decidelang.core.vector import TOLERANCE, Array

_NUDGE = 1e-11
"""Added to each test's price, as a share of the cheaper error, so that ties go to fewer tests."""
_ROUNDING = 1e-14


def effort(prices: Array) -> Array:
    """What testing is measured in: the tests' costs or, where all are free, their number."""
    return np.where(prices.any(-1, keepdims=True), prices, 1.0)


def least_total(problem: Problem, thrift: float | None = None) -> tuple[Plan, Array]:
    """The best design at each point, and its total. Further ties go to a negative call, and to the first test named."""
    costs, friction = problem.costs, problem.friction
    prices = costs.tests if thrift is None else thrift * effort(costs.tests)
    prices = prices.T[problem.columns] + _NUDGE * np.minimum(costs.miss, costs.false_alarm)
    totals = _least_totals(problem, prices)

    def choose(depth: int, states: Array, points: Array) -> Array:
        present, absent = problem.amounts[depth][:2, states, points]
        positive, negative, undecided = problem.exit_losses(present, absent, points)
        decided = np.minimum(positive, negative)
        moves = np.where(undecided < decided * (1 - TOLERANCE), 2, negative <= positive * (1 + TOLERANCE))
        if depth == problem.depth:
            return moves
        level, below, least = problem.levels[depth], totals[depth + 1], totals[depth][states, points]
        onward = reduce(np.add, (below[branch[:, states], points] for branch in level.onward))
        onward += prices[level.tests[:, states >> level.shift], points] * (present + absent)
        if friction is not None:
            onward += friction[depth][:, states, points]
        first_best = np.argmax(onward <= least * (1 + _ROUNDING), axis=0)
        return np.where(least < problem.stopping[depth][states, points], 3 + first_best, moves)

    return problem.follow(choose), totals[0][0]


def _least_totals(problem: Problem, prices: Array) -> list[Array]:
    """For each level, the least loss plus cost still to come in each state."""
    totals = [problem.stopping[-1]]
    for depth in reversed(range(problem.depth)):
        level, below, least = problem.levels[depth], totals[0], problem.stopping[depth].copy()
        people = problem.people[depth].reshape(level.tests.shape[1], -1, len(problem.joint))
        onward, part = np.empty_like(least), np.empty_like(least)
        may_pay = (prices.min(0) * problem.people[depth] < least).any()
        for option, tests in enumerate(level.tests) if may_pay else ():
            below.take(level.onward[0, option], axis=0, out=onward, mode="clip")
            for branch in level.onward[1:, option]:
                onward += below.take(branch, axis=0, out=part, mode="clip")
            np.multiply(prices[tests][:, None], people, out=part.reshape(people.shape))
            onward += part
            if problem.friction is not None:
                onward += problem.friction[depth][option]
            np.minimum(least, onward, out=least)
        totals.insert(0, least)
    return totals
