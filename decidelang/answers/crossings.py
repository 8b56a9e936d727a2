"""Where along a sweep the winner changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decidelang.accuracy.winners import crossing, least
from decidelang.core.errors import DecideError
from decidelang.core.vector import Array
from decidelang.language.sweeps import Grid
from decidelang.session.models import NamedModel, rules_among
from decidelang.sources.evidence import Evidence
from decidelang.sources.objective import Objective

NO_WINNER = "no clear winner"
TIED = " & "
_OF_THE_STEP = ("from", "to", "after", "before", "crossing")
_MOST_PINNED = 12
_ZOOMS, _STEPS_A_ZOOM = 3, 16
_MOST_PATTERNS_ZOOMED = 4096

Change = dict[str, Any]


def label(winners: Array | tuple[bool, ...], names: Sequence[str]) -> str:
    return TIED.join(name for name, wins in zip(names, winners) if wins) or NO_WINNER


def pinned(
    evidence: Evidence, combinations: Sequence[NamedModel], changes: list[Change], objective: Objective
) -> list[Change] | None:
    """On exact figures along one axis, the changes found by closer and closer grids between the points: the losses are
    curves, and a third rule may win in between. None where that is slow or, as for a whole number, impossible."""
    grid = evidence.grid
    if len(grid.points) > 1 or 2 ** len(evidence.tests) > _MOST_PATTERNS_ZOOMED:
        return None
    if any(made.strategy(grid).cut_search for made in rules_among(combinations)):
        return None
    ((axis, values),) = grid.points.items()

    def closer(change: Change) -> list[Change]:
        between = np.linspace(change["after"], change["before"], _STEPS_A_ZOOM + 1)
        near = evidence.along(axis, between, combinations)
        losses = np.column_stack([objective.read(near.figures(made))["objective"] for made in combinations])
        return changes_along(near.grid, axis, least(losses), losses, [made.name for made in combinations])

    for _ in range(_ZOOMS):
        if len(changes) > _MOST_PINNED:
            return None
        try:
            changes = [part for change in changes for part in closer(change)]
        except DecideError:
            return None
    changes = through_ties(changes)
    for change in changes:
        low, high = change["after"], change["before"]
        if np.isnan(change["crossing"]):
            change["crossing"] = next((end for end in (low, high) if end in values), (low + high) / 2)
        change["after"], change["before"] = values[values <= low].max(), values[values >= high].min()
    return changes


def through_ties(changes: list[Change]) -> list[Change]:
    """A tie at a single point, between the winners on either side of it, is one change and not two."""
    merged: list[Change] = []
    for change in changes:
        last, tied = merged[-1] if merged else None, set(change["from"].split(TIED))
        if (
            last is None
            or last["before"] != change["after"]
            or any(last.get(name) != value for name, value in change.items() if name not in _OF_THE_STEP)
            or not tied >= {*last["from"].split(TIED), *change["to"].split(TIED)}
        ):
            merged.append(change)
        elif merged.pop()["from"] != change["to"]:
            merged.append({**last, "to": change["to"], "after": last["before"], "crossing": last["before"]})
    return merged


def changes_along(grid: Grid, axis: str, winners: Array, losses: Array, names: Sequence[str]) -> list[Change]:
    """One for each pair of neighbouring points with different winners."""
    values, found = grid.points[axis], []
    lefts, rights = grid.neighbours(axis, ~np.isnan(losses.sum(1)))
    differ = (winners[lefts] != winners[rights]).any(1)
    for left, right in zip(lefts[differ], rights[differ]):
        held = {name: other[left] for name, other in grid.points.items() if name != axis}
        sides, step = (label(winners[left], names), label(winners[right], names)), [left, right]
        step_figures = (*sides, *values[step], crossing(values[step], losses[step], winners[step]))
        found.append({"axis": axis, **held, **dict(zip(_OF_THE_STEP, step_figures))})
    return found
