"""The best design at each point of a batch, by whichever search its goal needs."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.lattice import count_moves
from decidelang.accuracy.design.problem import Plan, Problem, Proof
from decidelang.accuracy.design.search import least_total
from decidelang.accuracy.design.targets import cheapest, least_with_cap
from decidelang.accuracy.joint import Joint
from decidelang.core.chunks import chunks
from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE


class Found(NamedTuple):
    plan: Plan
    proofs: list[Proof]

    @staticmethod
    def joined(parts: "list[Found]") -> "Found":
        return Found(Plan.joined([part.plan for part in parts]), [proof for part in parts for proof in part.proofs])


def find(joint: Joint, costs: Costs, goal: Goal) -> Found:
    goal.check_size(joint.sizes, joint.cases is not None)
    if goal.constrained:
        points = tracked(range(len(joint)), "Designing")
        return Found.joined(
            [_constrained(_Request.of(joint[p : p + 1], costs[p : p + 1], goal, len(joint) > 10)) for p in points]
        )
    whole = Problem(joint, costs, goal._replace(without=None))
    parts = tracked(chunks(len(joint), count_moves(whole.runs, whole.depth)), "Designing")
    plans = [least_total(Problem(joint[part], costs[part], goal), goal.thrift)[0] for part in parts]
    return Found(Plan.joined(plans), [Proof()] * len(joint))


def find_without(problem: Problem, test: int) -> Found:
    """At one point, the best design that never gives this test."""
    goal = problem.goal._replace(without=test)
    if goal.constrained:
        return find(problem.joint, problem.costs, goal)
    return Found(least_total(Problem(problem.joint, problem.costs, goal, problem))[0], [Proof()])


@dataclass(frozen=True)
class _Request:
    """Integer programs are slow, and `compare`, `patterns` and `bounds` each ask for the same ones again."""

    key: Hashable
    problem: Problem = field(compare=False)
    in_bulk: bool = field(compare=False)

    @staticmethod
    def of(joint: Joint, costs: Costs, goal: Goal, in_bulk: bool) -> "_Request":
        table = (
            joint.patterns,
            joint.present,
            joint.absent,
            joint.base_rate,
            joint.cases,
            joint.counts,
            joint.design_effect,
        )
        parts = (*table, costs.miss, costs.false_alarm, costs.inconclusive, costs.tests)
        key = tuple(None if part is None else np.asarray(part).tobytes() for part in parts)
        return _Request((goal, joint.sizes, key), Problem(joint, costs, goal), in_bulk)


@lru_cache(maxsize=512)
def _constrained(request: _Request) -> Found:
    problem = request.problem
    if problem.goal.targets:
        plan, proof = cheapest(problem, request.in_bulk)
    else:
        plan, proof = least_total(problem)[0], Proof()
        if plan.calls[..., 2].sum() > (problem.goal.inconclusive or 0) + TOLERANCE:
            plan, proof = least_with_cap(problem)
    return Found(plan, [proof])
