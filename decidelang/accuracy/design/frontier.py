"""The least loss at each level of testing cost, at one point."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.find import effort, least_total
from decidelang.accuracy.design.problem import EXITS, Plan, Problem
from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.score import CALLS
from decidelang.core.vector import TOLERANCE, Array

MOST_STATES_FOR_EVERY_STEP = 3**5


class Corner(NamedTuple):
    """The best design when testing is weighed by `thrift`. On data, `loss` includes the tests' hurdles."""

    effort: float
    loss: float
    thrift: float
    plan: Plan


def corners(problem: Problem, most: int) -> list[Corner]:
    """Up to `most` designs, cheapest first, that are best at some exchange rate between cost and loss.

    The best design at the rate that makes two known ones equal either lies between them or shows that none does.
    """
    prices, costs = effort(problem.costs.tests[0]), problem.costs[0]

    def corner(thrift: float) -> Corner:
        plan, total = least_total(problem, thrift)
        spent = float(plan.given[0] @ prices)
        return Corner(spent, float(total[0]) - thrift * spent, thrift, plan)

    never_pays = float(2 * min(costs.miss, costs.false_alarm) / prices[prices > 0].min())
    found = [corner(thrift) for thrift in (never_pays, *([1.0] if costs.tests.any() else []), 0.0)]
    found = sorted({round(one.effort, 9): one for one in found}.values(), key=lambda one: one.effort)
    gaps = list(pairwise(found))
    for _ in range(most - len(found)):
        if not gaps:
            break
        gaps.sort(key=lambda gap: (gap[1].effort - gap[0].effort) * (gap[0].loss - gap[1].loss))
        cheap, dear = gaps.pop()
        between = corner(max(0.0, cheap.loss - dear.loss) / (dear.effort - cheap.effort))
        if cheap.effort + TOLERANCE < between.effort < dear.effort - TOLERANCE:
            found.append(between)
            gaps += [(cheap, between), (between, dear)]
    return sorted(found, key=lambda one: one.effort)


def every_step(problem: Problem) -> Plan:
    """From declared figures, every design that no other beats on both cost and loss, cheapest first, as points.

    Each state keeps its own such designs, as rows: the calls in each group, then the share given each test.
    """
    costs, tests = problem.costs[0], len(problem.joint.tests)
    spending = np.concatenate([np.zeros(2 * EXITS), effort(costs.tests)])
    losing = np.array([0, costs.miss, costs.inconclusive, costs.false_alarm, 0, costs.inconclusive, *[0] * tests])

    @cache
    def unbeaten(depth: int, state: int) -> tuple[Array, list[Tree]]:
        calls = [1, 0, 2] if problem.goal.abstains else [1, 0]
        rows = np.zeros((len(calls), len(losing)))
        for group, amount in enumerate(problem.amounts[depth][:, state, 0]):
            rows[range(len(calls)), group * EXITS + np.array(calls)] = amount
        trees: list[Tree] = [CALLS[call] for call in calls]
        for option in problem.options(depth, state):
            joined: Array = np.zeros((1, len(losing)))
            branches: list[tuple[Tree, ...]] = [()]
            for below in option.below:
                more, their_trees = unbeaten(depth + 1, below)
                sums = (np.add.outer(joined @ by, more @ by).ravel() for by in (spending, losing))
                first, second = np.divmod(_unbeaten(*sums), len(more))
                joined = joined[first] + more[second]
                branches = [(*branches[one], their_trees[other]) for one, other in zip(first, second)]
            joined[:, 2 * EXITS + option.test] = problem.people[depth][state, 0]
            rows = np.concatenate([rows, joined])
            trees += [Step.of(option.test, option.cuts, own) for own in branches]
        kept = _unbeaten(rows @ spending, rows @ losing)
        return rows[kept], [trees[row] for row in kept]

    rows, trees = unbeaten(0, 0)
    calls, given = np.split(rows, [2 * EXITS], axis=1)
    return Plan(trees, np.arange(len(trees)), calls.reshape(-1, 2, EXITS).swapaxes(0, 1), given)


def _unbeaten(spent: Array, lost: Array) -> Array:
    """The places of the designs that lose less than every cheaper one. Rounding error settles no tie."""
    spent, lost = (np.round(part / max(part.max(), 1e-300), 12) for part in (spent, lost))
    order = np.lexsort((lost, spent))
    return order[np.append(True, lost[order][1:] < np.minimum.accumulate(lost[order])[:-1] - 2e-12)]
