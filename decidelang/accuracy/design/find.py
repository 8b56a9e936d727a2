"""The best design at each point of a batch, by whichever search its goal needs."""

from contextlib import suppress
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.lattice import count_moves
from decidelang.accuracy.design.listing import TooMany
from decidelang.accuracy.design.problem import Memo, Plan, Problem, Proof
from decidelang.accuracy.design.targets import cheapest, cheapest_of_all, is_short, least_with_cap
from decidelang.accuracy.joint import Joint
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import TOLERANCE, Array

_CELLS_A_LISTED_MOVE = 150
_MOST_SEARCHED_SLOWLY = 10
_NUDGE = 1e-11
"""Added to each test's price, as a share of the cheaper error, so that ties go to fewer tests."""
_ROUNDING = 1e-14


class Found(NamedTuple):
    plan: Plan
    proofs: list[Proof]

    @staticmethod
    def joined(parts: "list[Found]") -> "Found":
        return Found(Plan.joined([part.plan for part in parts]), [proof for part in parts for proof in part.proofs])


_FOUND: Memo[Found] = Memo(512)
"""`compare`, `patterns` and `bounds` each ask again for the searches that `design` made."""


def find(joint: Joint, costs: Costs, goal: Goal) -> Found:
    goal.check_size(joint.sizes, joint.cases is not None)
    whole = Problem(joint, costs, goal)
    cells = count_moves(whole.runs, whole.depth) * (_CELLS_A_LISTED_MOVE if goal.constrained else 1)
    parts = (whole[part] for part in tracked(chunks(len(joint), cells), "Designing"))
    if goal.constrained:
        return Found.joined([_constrained(part, len(joint) > _MOST_SEARCHED_SLOWLY) for part in parts])
    return Found(Plan.joined([least_total(part, goal.thrift)[0] for part in parts]), [Proof()] * len(joint))


def find_without(problem: Problem, test: int) -> Found:
    """At one point, the best design that never gives this test."""
    goal = problem.goal._replace(without=test)
    if goal.constrained:
        return find(problem.joint, problem.costs, goal)
    return Found(least_total(Problem(problem.joint, problem.costs, goal, problem))[0], [Proof()])


def _constrained(problem: Problem, in_bulk: bool) -> Found:
    joint, costs = problem.joint, problem.costs
    table = joint.patterns, joint.present, joint.absent, joint.base_rate, joint.cases, joint.counts
    prices = costs.miss, costs.false_alarm, costs.inconclusive, costs.tests
    label = problem.goal, joint.sizes, joint.design_effect
    return _FOUND.recall(label, (*table, *prices), partial(_searched, problem, in_bulk))


def _searched(problem: Problem, in_bulk: bool) -> Found:
    points = range(len(problem.joint))
    if problem.goal.targets and is_short(problem):
        with suppress(TooMany):
            return Found(*cheapest_of_all(problem))
    if len(points) > 1:
        return Found.joined([_constrained(problem[point : point + 1], in_bulk) for point in points])
    if problem.goal.targets:
        plan, proof = cheapest(problem, in_bulk)
    else:
        plan, proof = least_total(problem)[0], Proof()
        if plan.calls[..., 2].sum() > (problem.goal.inconclusive or 0) + TOLERANCE:
            plan, proof = least_with_cap(problem)
    return Found(plan, [proof])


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
