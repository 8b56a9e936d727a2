"""The cheapest design that meets targets or, where none does, the one that comes nearest."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.goal import DEPTH_ON_DATA, MAX_TESTS_WITH_TARGETS
from decidelang.accuracy.design.listing import Listing
from decidelang.accuracy.design.problem import Plan, Problem, Proof
from decidelang.accuracy.design.program import (
    COST,
    HURDLE,
    OPEN_ABSENT,
    OPEN_PRESENT,
    RIGHT_AND_WRONG,
    TESTS,
    Program,
)
from decidelang.accuracy.design.solver import Solution, minimise, shadow_prices
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import TOLERANCE, Array

_MOST_RETRIES = 8
_FIRST_TRIED = 80

Targets = Mapping[str, float]


class _Limit(NamedTuple):
    """The chosen moves' values in `row` must add up to `floor` or more."""

    row: Array
    floor: float


def cheapest(problem: Problem, in_bulk: bool = False) -> tuple[Plan, Proof]:
    """Ties in cost go to fewer tests, and then to less loss. `in_bulk`, a long search on data is refused."""
    targets = dict(problem.goal.targets)
    listing = Listing.of(problem)
    if listing is None and problem.on_data and problem.depth > DEPTH_ON_DATA and in_bulk:
        raise NotApplicable(
            f"With targets, these data allow too many designs of {problem.depth} tests a person to search in every"
            " fold.",
            f"Use `depth {DEPTH_ON_DATA}` or fewer tests, or score it on a second file with `validate`.",
        )
    if listing:
        shortfalls = listing.shortfalls(targets)
        if math.isinf(least := float(shortfalls.min())):
            return least_with_cap(problem)[0], Proof(math.inf)
        return listing.cheapest(shortfalls <= least + TOLERANCE * bool(least)), Proof(least)
    program = Program(problem)
    chosen, shortfall, nearest_proven = _nearest(program, targets, {})
    if chosen is None:
        return _least_with_cap(program)[0], Proof(math.inf, nearest_proven)
    if shortfall and problem.depth == MAX_TESTS_WITH_TARGETS and not problem.on_data:
        # Other calls come exactly as near only by coincidence, and ruling that out takes most of a minute.
        program.keep_calls_of(chosen)
    limits = _limits(program, {name: least - shortfall for name, least in targets.items()})
    prices = problem.costs.tests[0, problem.columns]
    objectives = [program.adds[COST]] if prices.any() else []
    objectives += [program.adds[TESTS]] if len(set(prices)) > 1 or not objectives else []
    chosen, proven, bound = _in_turn(program, [*objectives, program.loss], limits, chosen)
    return program.plan(chosen), Proof(shortfall, proven and nearest_proven, bound if nearest_proven else math.nan)


def least_with_cap(problem: Problem) -> tuple[Plan, Proof]:
    """The least loss plus cost, with no more than the allowed share inconclusive."""
    return _least_with_cap(Program(problem))


def _least_with_cap(program: Program) -> tuple[Plan, Proof]:
    objectives = [program.loss + program.adds[COST] + program.adds[HURDLE], program.adds[TESTS]]
    no_test = np.arange(len(program.loss)) == 1
    chosen, proven, bound = _in_turn(program, objectives, _limits(program, {}), no_test)
    return program.plan(chosen), Proof(0.0, proven, bound)


def highest(problem: Problem, figure: str) -> float:
    """The most that a figure can reach while the other targets are met; NaN if they cannot be, or it is unproven."""
    others = {name: least for name, least in problem.goal.targets if name != figure}
    if listing := Listing.of(problem):
        least = listing.shortfalls({figure: 1.0})[listing.shortfalls(others) == 0].min(initial=np.inf)
        return 1 - float(least) if math.isfinite(least) else math.nan
    chosen, shortfall, proven = _nearest(Program(problem), {figure: 1.0}, others)
    return 1 - shortfall if chosen is not None and proven else math.nan


def _in_turn(
    program: Program, objectives: list[Array], limits: list[_Limit], chosen: Array
) -> tuple[Array, bool, float]:
    """Improves on `chosen` by the first objective, and settles ties by the others. The proof is of the first."""
    allowed, proofs = program.allowed, []
    for objective in objectives:
        rows, floors = _stacked(limits)
        prices = shadow_prices(objective, program.flow, rows, floors, allowed)
        bounds = program.least_with_each(objective - prices @ rows, allowed) + prices @ floors
        chosen, proven, bound = _improved(program, objective, limits, bounds, chosen)
        proofs.append((proven, bound))
        limits = [*limits, _Limit(-objective, -(objective @ chosen) * (1 + TOLERANCE))]
        allowed = _promising(bounds, objective @ chosen)
    return chosen, *proofs[0]


def _promising(bounds: Array, best: float | Array) -> Array:
    return bounds <= best * (1 + 1e-7) + 1e-12


def _improved(
    program: Program, objective: Array, limits: list[_Limit], bounds: Array, chosen: Array
) -> tuple[Array, bool, float]:
    """No design with a move does better than that move's bound. So the most promising few are tried first, and what
    they reach rules out most of the rest."""
    ranked, tried = np.sort(bounds[np.isfinite(bounds)]), _FIRST_TRIED
    while True:
        reach = min(ranked[min(tried, len(ranked) - 1)], objective @ chosen)
        allowed = _promising(bounds, reach)
        found = _solved(program, objective, limits, allowed)
        if found.chosen is not None and objective @ found.chosen <= objective @ chosen:
            chosen = found.chosen
        if (allowed >= _promising(bounds, objective @ chosen)).all():
            bound = max(ranked[0], found.bound)
            return chosen, bool((found.proven and found.chosen is not None) or bound >= objective @ chosen), bound
        tried = len(ranked) if found.chosen is not None and tried > _FIRST_TRIED else 3 * tried


def _stacked(limits: list[_Limit]) -> tuple[Array, Array]:
    return np.array([limit.row for limit in limits]), np.array([limit.floor for limit in limits])


def _nearest(program: Program, targets: Targets, held: Targets) -> tuple[Array | None, float, bool]:
    """The moves whose worst shortfall from `targets` is least while `held` are met, that shortfall, and if proven.

    The figures are ratios, so this is Dinkelbach's method: ask by how much every figure can beat the last design's
    shortfall, weighing each by the last design's denominator, until the answer is by nothing.
    """
    nothing = np.zeros(len(program.loss))
    met = _solved(program, nothing, _limits(program, {**held, **targets}), program.in_order)
    if met.chosen is not None:
        return met.chosen, 0.0, True
    fixed = _limits(program, {**held, **dict.fromkeys(targets, 0.0)})
    best = _solved(program, nothing, fixed, program.in_order)
    if best.chosen is None:
        return None, math.inf, best.proven
    chosen = best.chosen
    while True:
        shortfall, decided = _shortfall(program, chosen, targets)
        margins = [_margin(program, name, least - shortfall) / decided[name] for name, least in targets.items()]
        found = _solved(program, nothing, fixed, program.in_order, margins)
        if found.chosen is None or _shortfall(program, found.chosen, targets)[0] >= shortfall - TOLERANCE:
            return chosen, shortfall if shortfall > TOLERANCE else 0.0, found.proven and found.chosen is not None
        chosen = found.chosen


def _shortfall(program: Program, chosen: Array, targets: Targets) -> tuple[float, dict[str, float]]:
    sums = program.adds @ chosen
    decided = {name: sums[list(RIGHT_AND_WRONG[name])].sum() for name in targets}
    return max(least - sums[RIGHT_AND_WRONG[name][0]] / decided[name] for name, least in targets.items()), decided


def _margin(program: Program, figure: str, least: float) -> Array:
    """What each move adds to a sum that is 0 or more just when the figure is `least` or more."""
    right, wrong = program.adds[list(RIGHT_AND_WRONG[figure])]
    return (1 - least) * right - least * wrong


def _limits(program: Program, targets: Targets) -> list[_Limit]:
    """Each target is met by a figure that is defined, and the inconclusive share is within its cap."""
    undecided = program.adds[OPEN_PRESENT] + program.adds[OPEN_ABSENT]
    limits = [_Limit(-undecided, -(program.problem.goal.inconclusive or 0.0) - TOLERANCE)]
    for name, least in targets.items():
        limits.append(_Limit(program.adds[list(RIGHT_AND_WRONG[name])].any(0).astype(float), 1.0))
        limits.append(_Limit(_margin(program, name, least - TOLERANCE), 0.0))
    return limits


def _solved(
    program: Program, objective: Array, limits: list[_Limit], allowed: Array, margins: list[Array] | None = None
) -> Solution:
    """With `margins`, the least of them is made as large as it can be.

    The solver has tolerances of its own, so each answer is checked, and one that just misses a limit is ruled out.
    """
    for _ in range(_MOST_RETRIES):
        rows, floors = _stacked(limits)
        found = minimise(objective, program.flow, rows, floors, allowed, margins)
        if found.chosen is None or (rows @ found.chosen >= floors).all():
            return found
        limits = [*limits, _Limit(-found.chosen.astype(float), 1.0 - found.chosen.sum())]
    return Solution(None, False, found.bound)
