"""The cheapest design that meets targets, where there are too many designs to list them all.

Put any price on each target's margin, and dynamic programming gives a cost that no design which meets them can go
below, whatever part of it is already settled (Lagrangian relaxation). So only the parts that could keep within a budget
at many such prices are listed, and the budget is raised until some design meets the targets within it.
"""

from collections.abc import Mapping

import numpy as np

from decidelang.accuracy.design.listing import Listing, Sieve
from decidelang.accuracy.design.program import OPEN_ABSENT, OPEN_PRESENT, SUMS, Program, margin
from decidelang.accuracy.design.solver import shadow_prices
from decidelang.core.vector import TOLERANCE, Array

_SETS_OF_PRICES = 64
_RISE_OF_THE_BUDGET = 0.025
_ALLOWANCE = 1e-7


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
