"""The best design at each point of a batch, by whichever search its goal needs."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.lattice import count_moves
from decidelang.accuracy.design.listing import TooMany
from decidelang.accuracy.design.memo import Memo
from decidelang.accuracy.design.problem import Plan, Problem, Proof
from decidelang.accuracy.design.search import least_total
from decidelang.accuracy.design.targets import cheapest, cheapest_of_all, is_short, least_with_cap
from decidelang.accuracy.joint import Joint
from decidelang.core.chunks import chunks
from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE

_CELLS_A_LISTED_MOVE = 150
_MOST_SEARCHED_SLOWLY = 10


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
