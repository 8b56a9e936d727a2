"""Choosing moves by integer programming (HiGHS), quietly and with a limit on the work."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.errors import NotApplicable
from decidelang.core.vector import Array

MAX_NODES = 500
"""Work is limited in nodes of the search, not in seconds, so that every machine gives the same answer."""
MAX_SECONDS = 60
_SCALE = 1e4


class Solution(NamedTuple):
    """`chosen` marks the moves made, if any set will do. No set has an objective below `bound`."""

    chosen: Array | None
    proven: bool
    bound: float


def minimise(
    objective: Array, flow: Any, rows: Array, floors: Array, allowed: Array, margins: list[Array] | None = None
) -> Solution:
    """The allowed moves that form a tree (`flow`), keep `rows @ chosen >= floors`, and have the least objective.

    With `margins`, the least of `margins @ chosen` is taken off the objective.
    """
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    kept = np.flatnonzero(allowed)
    flow, rows, objective = flow[:, kept], rows[:, kept], objective[kept]
    if margins:
        flow = sparse.hstack([flow, sparse.csc_array((flow.shape[0], 1))], format="csc")
        rows = np.block([[rows, np.zeros((len(rows), 1))], [np.array(margins)[:, kept], -np.ones((len(margins), 1))]])
        objective, floors = np.append(objective, -1.0), np.append(floors, np.zeros(len(margins)))
    whole, start = np.arange(len(objective)) < len(kept), np.arange(flow.shape[0]) == 0
    row_scale = _SCALE / np.abs(rows).max(1, initial=1e-100)
    scale = _SCALE / np.abs(objective).max(initial=1e-100)
    constraints = [
        LinearConstraint(flow, start, start),
        LinearConstraint(rows * row_scale[:, None], floors * row_scale),
    ]
    with _silenced():
        found = milp(
            objective * scale,
            integrality=whole.astype(int),
            bounds=Bounds(np.where(whole, 0.0, -1.0), 1.0),
            constraints=constraints,
            options={"mip_rel_gap": 0, "node_limit": MAX_NODES, "time_limit": MAX_SECONDS},
        )
    if "Time limit" in found.message:
        raise NotApplicable(
            f"The search for this design was stopped at the limit of {MAX_SECONDS} seconds.",
            "Name fewer tests, or cap the tests that a person gets, as in `depth 3`.",
        )
    if found.x is None:
        return Solution(None, found.status == 2, -np.inf)
    chosen = np.zeros(len(allowed), dtype=bool)
    chosen[kept] = found.x[whole] > 0.5
    return Solution(chosen, found.status == 0, found.mip_dual_bound / scale)


def shadow_prices(objective: Array, flow: Any, rows: Array, floors: Array, allowed: Array) -> Array:
    """What each row's floor adds to the objective if designs may be mixed. Any prices from 0 up give a true bound."""
    from scipy.optimize import linprog

    kept, start = np.flatnonzero(allowed), (np.arange(flow.shape[0]) == 0).astype(float)
    scale = 1 / np.abs(rows[:, kept]).max(1, initial=1e-100)
    found = linprog(objective[kept], -rows[:, kept] * scale[:, None], -floors * scale, flow[:, kept], start)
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
