"""The cheapest design that meets targets or, where none does, the one that comes nearest."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.goal import DEPTH_ON_DATA, MAX_TESTS_WITH_TARGETS
from decidelang.accuracy.design.lattice import level_sizes
from decidelang.accuracy.design.listing import Listing, Sieve, TooMany
from decidelang.accuracy.design.problem import Plan, Problem, Proof
from decidelang.accuracy.design.program import (
    COST,
    LOSS,
    OPEN_ABSENT,
    OPEN_PRESENT,
    RIGHT_AND_WRONG,
    SUMS,
    TESTS,
    Program,
    margin,
)
from decidelang.accuracy.design.solver import Solution, minimise, shadow_prices
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import TOLERANCE, Array

_MOST_RETRIES = 8
_FIRST_TRIED = 80
_MOST_STATES_LISTED_WHOLE = 3**4
_OBJECTIVES = np.eye(SUMS)[[COST, TESTS, LOSS]]

Targets = Mapping[str, float]
_SETS_OF_PRICES = 64
_RISE_OF_THE_BUDGET = 0.025
_ALLOWANCE = 1e-7


class _Limit(NamedTuple):
    """The chosen moves' values in `row` must add up to `floor` or more."""

    row: Array
    floor: float


def is_short(problem: Problem) -> bool:
    """Whether to try listing every design."""
    return problem.on_data or sum(level_sizes(problem.runs, problem.depth)) <= _MOST_STATES_LISTED_WHOLE


def cheapest_of_all(problem: Problem) -> tuple[Plan, list[Proof]]:
    """At each point of a batch, as `cheapest` finds it at one. May raise `TooMany`."""
    program = Program(problem)
    listing = Listing(program, program.allowed, _OBJECTIVES[:2])
    shortfalls = listing.shortfalls(dict(problem.goal.targets))
    least = listing.least(shortfalls)
    if np.isinf(least).any():
        if len(least) > 1:
            raise TooMany
        return _least_with_cap(program)[0], [Proof(math.inf)]
    nearest = shortfalls <= (least + TOLERANCE * (least > 0))[listing.point]
    return program.plan(listing.best(nearest, _OBJECTIVES)), [*map(Proof, least.tolist())]


def cheapest(problem: Problem, in_bulk: bool = False) -> tuple[Plan, Proof]:
    """Ties in cost go to fewer tests, and then to less loss. `in_bulk`, a long search on data is refused."""
    program, targets = Program(problem), dict(problem.goal.targets)
    prices = problem.costs.tests[0, problem.columns]
    objectives = _OBJECTIVES[np.array([prices.any(), len(set(prices)) > 1 or not prices.any(), True])]
    if problem.on_data and (problem.depth > DEPTH_ON_DATA or problem.graded) and in_bulk:
        raise NotApplicable(
            f"With targets, these data allow too many designs of {problem.depth} tests a person to search in every"
            " fold.",
            f"Use `depth {min(DEPTH_ON_DATA, problem.depth - 1)}` or fewer tests, or score it on a second file with"
            " `validate`.",
        )
    chosen, shortfall, nearest_proven = _nearest(program, targets, {})
    if chosen is None:
        return _least_with_cap(program)[0], Proof(math.inf, nearest_proven)
    eased = {name: least - shortfall for name, least in targets.items()}
    with suppress(TooMany):
        return program.plan(sifted(program, objectives, eased, chosen)), Proof(shortfall, nearest_proven)
    if shortfall and problem.depth == MAX_TESTS_WITH_TARGETS and not problem.on_data:
        # Other calls come exactly as near only by coincidence, and ruling that out takes most of a minute.
        program.keep_calls_of(chosen)
    chosen, proven, bound = _in_turn(program, objectives @ program.adds, _limits(program, eased), chosen)
    return program.plan(chosen), Proof(shortfall, proven and nearest_proven, bound if nearest_proven else math.nan)


def least_with_cap(problem: Problem) -> tuple[Plan, Proof]:
    """The least loss plus cost, with no more than the allowed share inconclusive."""
    return _least_with_cap(Program(problem))


def _least_with_cap(program: Program) -> tuple[Plan, Proof]:
    adds = program.adds
    objectives = np.array([adds[LOSS] + adds[COST] + program.hurdles, adds[TESTS]])
    no_test = np.arange(len(program.state)) == 1
    chosen, proven, bound = _in_turn(program, objectives, _limits(program, {}), no_test)
    return program.plan(chosen), Proof(0.0, proven, bound)


def highest(problem: Problem, figure: str) -> float:
    """The most that a figure can reach while the other targets are met; NaN if they cannot be, or it is unproven."""
    others = {name: least for name, least in problem.goal.targets if name != figure}
    chosen, shortfall, proven = _nearest(Program(problem), {figure: 1.0}, others)
    return 1 - shortfall if chosen is not None and proven else math.nan


def _in_turn(program: Program, objectives: Array, limits: list[_Limit], chosen: Array) -> tuple[Array, bool, float]:
    """Improves on `chosen` by the first objective, and settles ties by the others. The proof is of the first."""
    allowed, proofs = program.allowed, []
    for objective in objectives:
        rows, floors = _stacked(limits)
        prices = shadow_prices(objective, program.flow, rows, floors, allowed)
        bounds = program.least_with_each((objective - prices @ rows)[:, None], allowed)[0][0] + prices @ floors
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
        ceiling = min(ranked[min(tried, len(ranked) - 1)], objective @ chosen)
        allowed = _promising(bounds, ceiling)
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

    Where there are too many sets of calls to list, this is Dinkelbach's method for ratios: ask by how much every figure
    can beat the last design's shortfall, weighing each by its denominator there, until the answer is by nothing.
    """
    with suppress(TooMany):
        listing = Listing(program, program.in_order, _OBJECTIVES[:0])
        shortfalls = np.where(listing.shortfalls(held) == 0, listing.shortfalls(targets), np.inf)
        least = float(shortfalls.min(initial=np.inf))
        return listing.best(shortfalls == least, _OBJECTIVES[:0]) if least < np.inf else None, least, True
    nothing = np.zeros(len(program.state))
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
        margins = [margin(name, least - shortfall) @ program.adds / decided[name] for name, least in targets.items()]
        found = _solved(program, nothing, fixed, program.in_order, margins)
        if found.chosen is None or _shortfall(program, found.chosen, targets)[0] >= shortfall - TOLERANCE:
            return chosen, shortfall if shortfall > TOLERANCE else 0.0, found.proven and found.chosen is not None
        chosen = found.chosen


def _shortfall(program: Program, chosen: Array, targets: Targets) -> tuple[float, dict[str, float]]:
    sums = program.adds @ chosen
    decided = {name: sums[list(RIGHT_AND_WRONG[name])].sum() for name in targets}
    return max(least - sums[RIGHT_AND_WRONG[name][0]] / decided[name] for name, least in targets.items()), decided


def _limits(program: Program, targets: Targets) -> list[_Limit]:
    """Each target is met by a figure that is defined, and the inconclusive share is within its cap."""
    undecided = program.adds[OPEN_PRESENT] + program.adds[OPEN_ABSENT]
    limits = [_Limit(-undecided, -(program.problem.goal.inconclusive or 0.0) - TOLERANCE)]
    for name, least in targets.items():
        limits.append(_Limit(program.adds[list(RIGHT_AND_WRONG[name])].any(0).astype(float), 1.0))
        limits.append(_Limit(margin(name, least - TOLERANCE) @ program.adds, 0.0))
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


def sifted(program: Program, objectives: Array, targets: Mapping[str, float], known: Array) -> Array:
    """The moves of the best design, given those of one that meets the targets. May raise `TooMany`."""
    rows, floors = [margin(name, least - TOLERANCE) for name, least in targets.items()], [0.0] * len(targets)
    if cap := program.problem.goal.inconclusive:
        rows, floors = [*rows, -np.eye(SUMS)[[OPEN_PRESENT, OPEN_ABSENT]].sum(0)], [*floors, -cap - TOLERANCE]
    margins, enough = np.array(rows), float(objectives[0] @ program.adds @ known)
    prices = _prices(program, objectives[0], margins, np.array(floors), enough)
    weights = objectives[0] - prices @ margins
    through, least = program.least_with_each((weights @ program.adds).T, program.allowed)
    bounds, budget = through + (prices @ floors)[:, None], float((least[:, 0] + prices @ floors).max(initial=0))
    rounding = 1e-12 * np.abs(weights).max(1, keepdims=True)
    while True:
        budget = min(enough, budget * (1 + _RISE_OF_THE_BUDGET) + enough / 1000)
        room = budget * (1 + _ALLOWANCE) + rounding - bounds
        listing = Listing(program, (room >= 0).all(0), objectives, -margins, Sieve(weights, least, room))
        if (meets := listing.shortfalls(targets) == 0).any():
            enough = min(enough, float((objectives[0] @ listing.sums[:, meets]).min()))
        if enough <= budget * (1 + TOLERANCE):
            return listing.best(meets, objectives) if meets.any() else known


def _prices(program: Program, objective: Array, margins: Array, floors: Array, enough: float) -> Array:
    """Those at which the bound is highest for whole designs, and others ever further from them."""
    rows = margins @ program.adds
    best = shadow_prices(objective @ program.adds, program.flow, rows, floors, program.allowed)
    best = np.maximum(best, 0.1 * enough / np.abs(rows).max(1, initial=1e-100))
    draws = np.random.default_rng(0).normal(size=(_SETS_OF_PRICES, len(best)))
    return best * np.exp(draws * np.linspace(0, 1, _SETS_OF_PRICES)[:, None] ** 0.5 * 1.5)
