"""Goals that tie a design's branches together: targets, and a cap on inconclusive results.

With targets the best design is the cheapest that meets them or, where none does, that comes nearest. With a cap alone
it has the least loss plus cost. A short design is picked from a list of all, and a longer one from those that pass a
sieve. Where even they are too many, it is left to an integer program.
"""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from decidelang.accuracy.design.listing import Listing, Sieve, TooMany
from decidelang.accuracy.design.problem import Designs, Problem, Proof
from decidelang.accuracy.design.program import COST, LOSS, RIGHT_AND_WRONG, SUM, TESTS, UNDECIDED, Program
from decidelang.accuracy.design.solver import Limit, in_turn, shadow_prices, solved
from decidelang.core.vector import TOLERANCE, Array

Targets = Mapping[str, float]

_CHEAPEST = SUM[[COST, TESTS, LOSS]]
_LEAST_TOTAL = np.array([SUM[LOSS] + SUM[COST], SUM[TESTS]])
_SETS_OF_PRICES = 64
_FIRST_SLACK, _SLOWEST_RISE, _SHORT_LIST = 0.002, 0.1, 400
_ALLOWANCE = 1e-7


def cheapest_of_all(problem: Problem, most_listed: float = np.inf) -> Designs:
    """At each point of a batch, as `cheapest` finds it at one. May raise `TooMany`."""
    program, objectives = Program(problem, most_listed), _CHEAPEST if problem.goal.targets else _LEAST_TOTAL
    listing = Listing(program, program.allowed, objectives[:2], None if problem.goal.targets else UNDECIDED[None])
    shortfalls = listing.shortfalls(dict(problem.goal.targets))
    least = listing.least(shortfalls)
    if np.isinf(least).any():
        if len(least) > 1:
            raise TooMany
        return _without_targets(problem, Proof(math.inf))
    nearest = shortfalls <= (least + TOLERANCE * (least > 0))[listing.point]
    return program.designs(listing.best(nearest, objectives), [*map(Proof, least.tolist())])


def cheapest(problem: Problem) -> Designs:
    """Ties in cost go to fewer tests, and then to less loss."""
    program, targets, prices = Program(problem), dict(problem.goal.targets), problem.costs.tests[0, problem.columns]
    telling = np.array([prices.any(), len(set(prices)) > 1 or not prices.any(), True])
    objectives = _CHEAPEST[telling] if targets else _LEAST_TOTAL
    chosen, proof = _nearest(program, targets, {}) if targets else (program.no_test, Proof())
    if chosen is None:
        return _without_targets(problem, proof)
    eased = {name: least - proof.shortfall for name, least in targets.items()}
    with suppress(TooMany):
        return program.designs(_sifted(program, objectives, eased, chosen), [proof])
    chosen, proven, bound = in_turn(program, objectives @ program.adds, _limits(program, eased), chosen)
    return program.designs(chosen, [Proof(proof.shortfall, proven, bound) if proof.proven else proof])


def _without_targets(problem: Problem, proof: Proof) -> Designs:
    """For where no design gives every figure that has a target, as hardly any test can be given."""
    goal = problem.goal._replace(targets=(), inconclusive=problem.goal.cap)
    return cheapest_of_all(Problem(problem.joint, problem.costs, goal))._replace(proofs=[proof])


def highest(problem: Problem, figure: str) -> float:
    """The most that a figure can reach while the other targets are met; NaN if they cannot be, or it is unproven."""
    others = {name: least for name, least in problem.goal.targets if name != figure}
    chosen, proof = _nearest(Program(problem), {figure: 1.0}, others)
    return 1 - proof.shortfall if chosen is not None and proof.proven else math.nan


def _nearest(program: Program, targets: Targets, held: Targets) -> tuple[Array | None, Proof]:
    """The moves whose worst shortfall from `targets` is least while `held` are met.

    Only the sets of calls of yes/no tests with no inconclusive exits are quick to list, so for others the solver is
    first asked for any that will do. Where there are too many, this is Dinkelbach's method for ratios: ask by how much
    every figure can beat the last design's shortfall, weighing each by its denominator there, until it is by nothing.
    """
    nothing, allowed, problem = np.zeros(len(program.state)), program.in_order, program.problem
    if problem.goal.cap or problem.on_data or problem.joint.grades:
        met = solved(program, nothing, _limits(program, {**held, **targets}), allowed).chosen
        if met is not None:
            return met, Proof()
    with suppress(TooMany):
        listing = Listing(program, allowed, SUM[:0])
        shortfalls = np.where(listing.shortfalls(held) == 0, listing.shortfalls(targets), np.inf)
        least = float(shortfalls.min(initial=np.inf))
        return listing.best(shortfalls == least, SUM[:0]) if least < np.inf else None, Proof(least)
    fixed = _limits(program, {**held, **dict.fromkeys(targets, 0.0)})
    found, chosen, shortfall = solved(program, nothing, fixed, allowed), None, math.inf
    while found.chosen is not None:
        sums = program.adds @ found.chosen
        decided = {name: sums[list(RIGHT_AND_WRONG[name])].sum() for name in targets}
        worst = max(least - sums[RIGHT_AND_WRONG[name][0]] / decided[name] for name, least in targets.items())
        if worst <= TOLERANCE:
            return found.chosen, Proof()
        if worst >= shortfall - TOLERANCE:
            break
        chosen, shortfall = found.chosen, worst
        margins = [_margin(name, least - shortfall) @ program.adds / decided[name] for name, least in targets.items()]
        found = solved(program, nothing, fixed, allowed, margins)
    return chosen, Proof(shortfall, found.proven and (found.chosen is None) == (chosen is None))


def _margin(figure: str, least: float) -> Array:
    """Weights that make the sums come to 0 or more just when the figure is `least` or more."""
    right, wrong = SUM[list(RIGHT_AND_WRONG[figure])]
    return (1 - least) * right - least * wrong


def _limits(program: Program, targets: Targets) -> list[Limit]:
    """Each target is met by a figure that is defined, and the inconclusive share is within its cap."""
    limits = [Limit(-UNDECIDED @ program.adds, -program.problem.goal.cap - TOLERANCE)]
    for name, least in targets.items():
        limits.append(Limit(program.adds[list(RIGHT_AND_WRONG[name])].any(0).astype(float), 1.0))
        limits.append(Limit(_margin(name, least - TOLERANCE) @ program.adds, 0.0))
    return limits


def _sifted(program: Program, objectives: Array, targets: Targets, known: Array) -> Array:
    """The moves of the best design, given those of one that meets the targets. May raise `TooMany`.

    Prices on the targets give costs that no design with a given part can go below (Lagrangian relaxation). Only the
    parts that could keep within a budget are listed, and the budget rises until a design meets the targets: the longer
    the list, the more slowly.
    """
    limits = [(_margin(name, least - TOLERANCE), 0.0) for name, least in targets.items()]
    limits += [(-UNDECIDED, -cap - TOLERANCE)] if (cap := program.problem.goal.cap) else []
    (margins, floors), objective = map(np.array, zip(*limits)), objectives[0] @ program.adds
    rows, enough = margins @ program.adds, float(objective @ known)
    # The prices at which the bound is highest for whole designs, and others ever further from them.
    best = shadow_prices(program, objective, rows, floors, program.allowed)
    best = np.maximum(best, 0.1 * enough / np.abs(rows).max(1, initial=1e-100))
    draws = np.random.default_rng(0).normal(size=(_SETS_OF_PRICES, len(best)))
    prices = best * np.exp(draws * np.linspace(0, 1, _SETS_OF_PRICES)[:, None] ** 0.5 * 1.5)
    weights = objectives[0] - prices @ margins
    through, least = program.least_with_each((weights @ program.adds).T, program.allowed)
    bounds, floor = through + (prices @ floors)[:, None], float((least[:, 0] + prices @ floors).max(initial=0))
    rounding, slack = 1e-12 * np.abs(weights).max(1, keepdims=True), _FIRST_SLACK * (floor + enough / 25)
    while True:
        budget = min(enough, floor + slack)
        room = budget * (1 + _ALLOWANCE) + rounding - bounds
        listing = Listing(program, (room >= 0).all(0), objectives, -margins, Sieve(weights, least, room))
        if (meets := listing.shortfalls(targets) == 0).any():
            enough = min(enough, float((objectives[0] @ listing.sums[:, meets]).min()))
        if enough <= budget * (1 + TOLERANCE):
            return listing.best(meets, objectives) if meets.any() else known
        slack *= 1 + max(_SLOWEST_RISE, math.sqrt(_SHORT_LIST / max(listing.size, _SHORT_LIST)))
