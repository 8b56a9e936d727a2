"""The best design at each point of a batch, by whichever search its goal needs."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import LEAST_LOSS, YOUDEN, CutAim
from decidelang.accuracy.design.goal import DEPTH_ON_DATA, Goal
from decidelang.accuracy.design.lattice import count_moves, level_sizes
from decidelang.accuracy.design.listing import TooMany
from decidelang.accuracy.design.problem import Designs, Memo, Problem, Proof
from decidelang.accuracy.design.targets import cheapest, cheapest_of_all
from decidelang.accuracy.joint import Joint
from decidelang.core.errors import NotApplicable
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import TOLERANCE, Array

_CELLS_A_MOVE, _CELLS_A_LISTED_MOVE = 3, 200
_MOST_STATES_LISTED_WHOLE, _MOST_WITH_INCONCLUSIVE_EXITS = 3**4, 3**3
_MOST_SEARCHED_SLOWLY, _MOST_SHORT_SEARCHED_SLOWLY, _MOST_LISTED_AT_EACH_CUT = 10, 40, 300_000
_NUDGE = 1e-11
"""Added to each test's price, as a share of the cheaper error, so that ties go to fewer tests."""
_ROUNDING = 1e-14
_FOR_COSTS = [LEAST_LOSS, CutAim(by_loss=0.5), YOUDEN]
_TILTED = [CutAim(odds=odds**power) for odds in (2.0, 4.0, 16.0) for power in (1, -1)]
_SHARES_OF_THE_WORK = (1.0, 0.75, 0.5)
"""One test must meet a target alone; each of two independent ones may miss the square root of what it allows."""
_FOUND: Memo[Designs] = Memo(512)
"""`compare`, `patterns` and `bounds` each ask again for the searches that `design` made."""


def find(joint: Joint, costs: Costs, goal: Goal, trying_cuts: bool = False) -> Designs:
    goal.check_size(joint.sizes, joint.cases is not None)
    whole = Problem(joint, costs, goal)
    cells = _CELLS_A_MOVE if not goal.constrained else _CELLS_A_LISTED_MOVE * (4 if goal.targets and goal.cap else 1)
    batches = chunks(len(joint), cells * count_moves(whole.runs, whole.depth))
    parts = (whole[part] for part in tracked(batches, "Designing"))
    if goal.constrained:
        return Designs.joined([_constrained(part, _most_listed(whole, trying_cuts)) for part in parts])
    return Designs.joined([least_total(part, goal.thrift)[0] for part in parts])


def _most_listed(problem: Problem, trying_cuts: bool) -> float | None:
    """Where the other searches would take minutes, how long a list of designs may be before it is refused."""
    if not (problem.on_data and problem.goal.targets):
        return None
    if problem.depth <= DEPTH_ON_DATA and max(problem.joint.sizes) <= 2:
        return np.inf if len(problem.joint) > _MOST_SHORT_SEARCHED_SLOWLY else None
    in_bulk = len(problem.joint) > _MOST_SEARCHED_SLOWLY
    return _MOST_LISTED_AT_EACH_CUT if in_bulk and trying_cuts else np.inf if in_bulk or problem.goal.cap else None


def _constrained(problem: Problem, most_listed: float | None) -> Designs:
    joint, costs = problem.joint, problem.costs
    table = joint.patterns, joint.present, joint.absent, joint.base_rate, joint.cases, joint.counts
    prices = costs.miss, costs.false_alarm, costs.inconclusive, costs.tests
    label = problem.goal, joint.sizes, joint.design_effect
    return _FOUND.recall(label, (*table, *prices), partial(_searched, problem, most_listed))


def _searched(problem: Problem, most_listed: float | None) -> Designs:
    goal, points, states = problem.goal, len(problem.joint), sum(level_sizes(problem.runs, problem.depth))
    if not goal.targets and (best := least_total(problem)[0]).calls[..., 2].sum(0).max() <= goal.cap + TOLERANCE:
        return best
    most = _MOST_WITH_INCONCLUSIVE_EXITS if goal.targets and goal.cap else _MOST_STATES_LISTED_WHOLE
    if problem.on_data or states <= most:
        with suppress(TooMany):
            return cheapest_of_all(problem, most_listed or np.inf)
    if points > 1:
        each = tracked(range(points), "Designing")
        return Designs.joined([_constrained(problem[point : point + 1], most_listed) for point in each])
    if most_listed:
        designs, depth = f"designs of {problem.depth} tests a person", min(DEPTH_ON_DATA, problem.depth - 1)
        other = "allow fewer to be `inconclusive`" if goal.cap else "score it on a second file with `validate`"
        remedy = f"Use `depth {depth}` or fewer tests, or {other}."
        raise NotApplicable(f"With targets, these data allow too many {designs} to search.", remedy)
    return cheapest(problem)


def effort(prices: Array) -> Array:
    """What testing is measured in: the tests' costs or, where all are free, their number."""
    return np.where(prices.any(-1, keepdims=True), prices, 1.0)


def least_total(problem: Problem, thrift: float | None = None) -> tuple[Designs, Array]:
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
        onward = prices[level.tests[:, level.sets[states]], points] * (present + absent)
        for branch in level.onward:
            onward += below[branch[:, states], points]
        if friction is not None:
            onward += friction[depth][:, states, points]
        first_best = np.argmax(onward <= least * (1 + _ROUNDING), axis=0)
        return np.where(least < problem.stopping[depth][states, points], 3 + first_best, moves)

    return problem.follow(choose, [Proof()] * len(problem.joint)), totals[0][0]


def _least_totals(problem: Problem, prices: Array) -> list[Array]:
    """For each level, the least loss plus cost still to come in each state."""
    totals = [problem.stopping[-1]]
    for depth in reversed(range(problem.depth)):
        level, below, people = problem.levels[depth], totals[0], problem.people[depth]
        least = problem.stopping[depth].copy()
        onward, part = np.empty_like(least), np.empty_like(least)
        for option, tests in enumerate(level.tests) if (prices.min(0) * people < least).any() else ():
            prices[tests].take(level.sets, axis=0, out=onward, mode="clip")
            onward *= people
            for branch in level.onward[:, option]:
                onward += below.take(branch, axis=0, out=part, mode="clip")
            if problem.friction is not None:
                onward += problem.friction[depth][option]
            np.minimum(least, onward, out=least)
        totals.insert(0, least)
    return totals


class DesignCuts(NamedTuple):
    """The cut-offs to try. The one that suits a test used alone is often too extreme for a step in a sequence, and too
    moderate for a demanding target."""

    goal: Goal

    def aims(self, has_costs: bool) -> list[CutAim]:
        if not self.goal.targets:
            return _FOR_COSTS * has_costs
        sens, spec = (dict(self.goal.targets).get(name, 0.0) for name in ("sens", "spec"))
        floors = [1 - (1 - max(sens, spec)) ** share for share in _SHARES_OF_THE_WORK if sens or spec]
        return [YOUDEN, *(CutAim(sens=at) if sens >= spec else CutAim(spec=at) for at in floors), *_TILTED]

    def faults(self, train: Joint, costs: Costs) -> Array:
        """With targets, any design that meets them is better than any that does not; then the cheaper is. One
        that gives only the cheapest tests is good enough."""
        found = find(train, costs, self.goal, trying_cuts=True)
        figures = found.figures(train.base_rate, costs)
        if not self.goal.targets:
            return figures["loss"] + figures["cost"]
        shortfalls = np.array([proof.shortfall for proof in found.proofs])
        avoidable = np.maximum(figures["cost"] - costs.tests.min(-1) * figures["tests_used"] - TOLERANCE, 0)
        price = figures["cost"] / np.maximum(costs.tests.sum(-1), TOLERANCE)
        return np.where(shortfalls > 0, 2 + shortfalls, price * (avoidable > 0))
