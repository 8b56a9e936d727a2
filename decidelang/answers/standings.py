"""Who wins where along a sweep."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, TOLERANCE, Array, Vector
from decidelang.core.words import figure, listing
from decidelang.language.sweeps import Grid
from decidelang.session.models import NamedModel, rules_among
from decidelang.sources.evidence import Evidence, Objective
from decidelang.stats.rows import distinct_rows

UNKNOWABLE = "No rule can be called better: these data cannot give their loss."
_MOST_CHANGES_TOLD = 4
NO_WINNER = "no clear winner"
TIED = " & "
_OF_THE_STEP = ("from", "to", "after", "before", "crossing")
_MOST_PINNED = 12
_ZOOMS, _STEPS_A_ZOOM = 3, 16
_MOST_PATTERNS_ZOOMED = 4096

Change = dict[str, Any]


class Standings(NamedTuple):
    """`losses` and `winners` are (points, rules). If `tested`, a rule has only been shown to beat the first.

    Unless `crowned`, the least loss is only the fewest errors, which may not be worth the price of the tests.
    """

    grid: Grid
    names: Sequence[str]
    losses: Array
    winners: Array
    tested: bool = False
    crowned: bool = True

    @property
    def changes(self) -> list[Change]:
        """One for each pair of neighbouring points with different winners."""
        found = []
        for axis, values in self.grid.points.items():
            steps = np.column_stack(self.grid.neighbours(axis, ~np.isnan(self.losses.sum(1))))
            for step in steps[(self.winners[steps[:, 0]] != self.winners[steps[:, 1]]).any(1)]:
                held = {name: other[step[0]] for name, other in self.grid.points.items() if name != axis}
                crossing = _crossing(values[step], self.losses[step], self.winners[step])
                of_step = zip(_OF_THE_STEP, (*map(self._label, self.winners[step]), *values[step], crossing))
                found.append({"axis": axis, **held, **dict(of_step)})
        return found

    @property
    def winner_names(self) -> Vector:
        """Who wins at each point; missing where the losses are unknown."""
        firsts, kinds = distinct_rows((column, 2) for column in self.winners.T)
        labels = Vector.of([self._label(self.winners[first]) for first in firsts])
        return Vector("text", np.where(np.isnan(self.losses).any(1), MISSING, labels.values[kinds]), labels.levels)

    def in_words(self, lead: str, exactly: list[Change] | None = None) -> tuple[str, Table]:
        """A sentence, and a table with a row for each change of winner. Only changes known `exactly` get a value."""
        changes = _through_ties(self.changes) if exactly is None else exactly
        table = Table.from_rows(changes) if changes else Table(dict.fromkeys(("axis", *_OF_THE_STEP), np.zeros(0)))
        if np.isnan(self.losses).any(1).all():
            return UNKNOWABLE, table
        words = self._who_wins(changes, exactly is not None)
        is_ours = words.startswith(("there is", "of "))  # A rule's name keeps its own case.
        return (words[0].upper() + words[1:] if is_ours and not lead else lead + words), table

    def _who_wins(self, changes: list[Change], exact: bool) -> str:
        if len(self.grid.points) == 1 and 0 < len(changes) <= _MOST_CHANGES_TOLD:
            steps = "; ".join(f"{self._wins(change['to'])} from {_where(change, exact)}" for change in changes)
            return f"{self._wins(changes[0]['from'])} at the lowest {changes[0]['axis']}; {steps}."
        named = self.winner_names
        codes, counts = np.unique(named.values[~named.missing], return_counts=True)
        if len(codes) == 1 and not changes:
            winner = named.levels[codes[0]]
            return f"{self._wins(winner)} at {'any' if winner == NO_WINNER else 'every'} point."
        ranked = sorted(zip(counts, codes), reverse=True)
        tallies = listing((f"{self._wins(named.levels[code])} at {count:,}" for count, code in ranked), most=5)
        return f"of {counts.sum():,} points, {tallies}; `changes` has the borders."

    def _label(self, winners: Array) -> str:
        return TIED.join(name for name, wins in zip(self.names, winners) if wins) or NO_WINNER

    def _wins(self, winner: str) -> str:
        if winner == NO_WINNER:
            return f"there is {winner}"
        several, who = TIED in winner, listing(winner.split(TIED), most=4)
        beaten = self.names[0] if self.tested and winner != self.names[0] else ""
        if several and not beaten:
            return f"{who} tie"
        if self.crowned:
            return f"{who} win{'' if several else 's'}{beaten and f' over {beaten}'}"
        calls = f"fewer errors than {beaten}" if beaten else "the fewest errors"
        return f"{who} make{'' if several else 's'} {calls}"


def _where(change: Change, exact: bool) -> str:
    if change["after"] == change["before"]:
        return f"{change['axis']} = {figure(change['after'], 4)}"
    if exact:
        return f"about {change['axis']} = {figure(change['crossing'], 4)}"
    return f"somewhere between {figure(change['after'], 4)} and {figure(change['before'], 4)}"


def pinned(
    evidence: Evidence, combinations: Sequence[NamedModel], changes: list[Change], objective: Objective
) -> list[Change] | None:
    """On exact figures along one axis, the changes found by closer and closer grids between the points: the losses are
    curves, and a third rule may win in between. None where that is slow or, as for a whole number, impossible."""
    grid, state = evidence.grid, evidence.state
    if len(grid.points) > 1 or 2 ** len(evidence.tests) > _MOST_PATTERNS_ZOOMED:
        return None
    if any(made.strategy(grid).cut_search for made in rules_among(combinations)):
        return None
    ((axis, values),) = grid.points.items()

    def closer(change: Change) -> list[Change]:
        between = np.linspace(change["after"], change["before"], _STEPS_A_ZOOM + 1)
        near = type(evidence)(replace(state, axes={**state.axes, axis: between}), evidence.tests, frozenset([axis]))
        losses = np.column_stack([objective.read(near.figures(made))["objective"] for made in combinations])
        return Standings(near.grid, [made.name for made in combinations], losses, least(losses)).changes

    for _ in range(_ZOOMS):
        if len(changes) > _MOST_PINNED:
            return None
        try:
            changes = [part for change in changes for part in closer(change)]
        except DecideError:
            return None
    changes = _through_ties(changes)
    for change in changes:
        low, high = change["after"], change["before"]
        if np.isnan(change["crossing"]):
            change["crossing"] = next((end for end in (low, high) if end in values), (low + high) / 2)
        change["after"], change["before"] = values[values <= low].max(), values[values >= high].min()
    return changes


def _through_ties(changes: list[Change]) -> list[Change]:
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


def least(losses: Array) -> Array:
    """(points, rules): those with the least loss."""
    return losses <= losses.min(1, keepdims=True) + TOLERANCE


def _crossing(values: Array, losses: Array, winners: Array) -> float:
    """Where the winners' losses at two points meet, by a straight line; NaN if they do not cross between them."""
    leaving, arriving = winners[0] & ~winners[1], winners[1] & ~winners[0]
    gap_left, gap_right = losses[:, arriving.argmax()] - losses[:, leaving.argmax()]
    if not (leaving.any() and arriving.any() and gap_left > 0 > gap_right):
        return np.nan
    return float(values[0] + (values[1] - values[0]) * gap_left / (gap_left - gap_right))
