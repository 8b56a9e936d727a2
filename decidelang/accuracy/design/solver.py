"""Choosing moves by integer programming (HiGHS), quietly and with a limit on the work."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.program import Program
from decidelang.core.vector import TOLERANCE, Array

MAX_NODES = 500
"""Work is limited in nodes of the search, not in seconds, so that every machine gives the same answer."""
_MOST_RETRIES = 8
_FIRST_TRIED = 80
_SCALE = 1e4


class Limit(NamedTuple):
    """The chosen moves' values in `row` must add up to `floor` or more."""

    row: Array
    floor: float


class Solution(NamedTuple):
    """`chosen` marks the moves made, if any set will do. No set has an objective below `bound`."""

    chosen: Array | None
    proven: bool
    bound: float


def in_turn(program: Program, objectives: Array, limits: list[Limit], chosen: Array) -> tuple[Array, bool, float]:
    """Improves on `chosen` by the first objective, and settles ties by the others. The proof is of the first.

    No design with a move does better than that move's bound. So the most promising few are tried first, and what
    they reach rules out most of the rest.
    """
    allowed, proofs = program.allowed, []
    for objective in objectives:
        rows, floors = map(np.array, zip(*limits))
        prices = shadow_prices(program, objective, rows, floors, allowed)
        bounds = program.least_with_each((objective - prices @ rows)[:, None], allowed)[0][0] + prices @ floors
        ranked, tried, best = np.sort(bounds[np.isfinite(bounds)]), _FIRST_TRIED, float(objective @ chosen)
        while True:
            some = _promising(bounds, min(ranked[min(tried, len(ranked) - 1)], best))
            found = solved(program, objective, limits, some)
            if found.chosen is not None and objective @ found.chosen <= best:
                chosen, best = found.chosen, float(objective @ found.chosen)
            if (some >= (allowed := _promising(bounds, best))).all():
                break
            tried = len(ranked) if found.chosen is not None and tried > _FIRST_TRIED else 3 * tried
        bound = max(ranked[0], found.bound)
        proofs.append((bool((found.proven and found.chosen is not None) or bound >= best), bound))
        limits = [*limits, Limit(-objective, -best * (1 + TOLERANCE))]
    return chosen, *proofs[0]


def _promising(bounds: Array, best: float) -> Array:
    return bounds <= best * (1 + 1e-7) + 1e-12


def solved(
    program: Program, objective: Array, limits: list[Limit], allowed: Array, margins: Sequence[Array] = ()
) -> Solution:
    """The allowed moves that form a tree, keep the limits, and have the least objective, less the least of any
    `margins`. The solver has tolerances of its own, so an answer that just misses a limit is ruled out."""
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    # One more variable, after the moves, is held below every margin.
    kept, start = np.flatnonzero(allowed), np.arange(program.states) == 0
    is_move = np.arange(len(kept) + 1) < len(kept)
    tree = LinearConstraint(sparse.hstack([program.flow[:, kept], sparse.csc_array((len(start), 1))]), start, start)
    costs = np.append(objective[kept], -1.0 if margins else 0.0)
    scale, bounds = _SCALE / np.abs(costs).max(initial=1e-100), Bounds(is_move - 1.0, 1.0)
    for _ in range(_MOST_RETRIES):
        rows, floors = map(np.array, zip(*limits, *(Limit(margin, 0.0) for margin in margins)))
        rows = np.column_stack([rows[:, kept], [0] * len(limits) + [-1] * len(margins)])
        row_scale = _SCALE / np.abs(rows).max(1, initial=1e-100)
        constraints = [tree, LinearConstraint(rows * row_scale[:, None], floors * row_scale)]
        options = {"mip_rel_gap": 0, "node_limit": MAX_NODES}
        with _silenced():
            found = milp(costs * scale, integrality=is_move, bounds=bounds, constraints=constraints, options=options)
        if found.x is None:
            return Solution(None, found.status == 2, -np.inf)
        chosen = np.isin(np.arange(len(allowed)), kept[found.x[:-1] > 0.5])
        if all(row @ chosen >= floor for row, floor in limits):
            return Solution(chosen, found.status == 0, found.mip_dual_bound / scale)
        limits = [*limits, Limit(-chosen.astype(float), 1.0 - chosen.sum())]
    return Solution(None, False, found.mip_dual_bound / scale)


def shadow_prices(program: Program, objective: Array, rows: Array, floors: Array, allowed: Array) -> Array:
    """What each row's floor adds to the objective if designs may be mixed. Any prices from 0 up give a true bound."""
    from scipy.optimize import linprog

    kept, start = np.flatnonzero(allowed), (np.arange(program.states) == 0).astype(float)
    scale = 1 / np.abs(rows[:, kept]).max(1, initial=1e-100)
    found = linprog(objective[kept], -rows[:, kept] * scale[:, None], -floors * scale, program.flow[:, kept], start)
    return (-found.ineqlin.marginals * scale).clip(0) if found.success else np.zeros(len(rows))


@contextmanager
def _silenced() -> Iterator[None]:
    """HiGHS writes stray lines through C's own standard output, whatever its options say."""
    c_library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    c_library.fflush(None)
    kept = os.dup(1)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        c_library.fflush(None)
        os.dup2(kept, 1)
        os.close(kept)
