"""Who wins where along a sweep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.answers.crossings import NO_WINNER, TIED, Change, changes_along, label, through_ties
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import figure, listing
from decidelang.language.sweeps import Grid

UNKNOWABLE = "No rule can be called better: these data cannot give their loss."
_MOST_CHANGES_TOLD = 4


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
        along = (changes_along(self.grid, axis, self.winners, self.losses, self.names) for axis in self.grid.points)
        return [change for changes in along for change in changes]

    @property
    def winner_names(self) -> Vector:
        """Who wins at each point; missing where the losses are unknown."""
        packed = np.ascontiguousarray(np.packbits(self.winners, axis=1))
        _, firsts, kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        labels = Vector.of([label(self.winners[first], self.names) for first in firsts])
        return Vector("text", np.where(np.isnan(self.losses).any(1), MISSING, labels.values[kinds]), labels.levels)

    def in_words(self, lead: str, exactly: list[Change] | None = None) -> tuple[str, Table]:
        """A sentence, and a table with a row for each change of winner. Only changes known `exactly` get a value."""
        changes = through_ties(self.changes) if exactly is None else exactly
        columns = ("axis", "from", "to", "after", "before", "crossing")
        table = Table.from_rows(changes) if changes else Table({name: np.zeros(0) for name in columns})
        winners = self.winners[~np.isnan(self.losses).any(1)]
        if not len(winners):
            return UNKNOWABLE, table
        if not winners.any():
            return f"{lead}{'there' if lead else 'There'} is {NO_WINNER} at any point.", table
        if not changes and (winners == winners[0]).all():
            return f"{lead}{self._wins(label(winners[0], self.names))} at every point.", table
        if len(self.grid.points) == 1 and 0 < len(changes) <= _MOST_CHANGES_TOLD:
            steps = [f"{self._wins(change['to'])} from {_where(change, exactly is not None)}" for change in changes]
            first = f"{self._wins(changes[0]['from'])} at the lowest {changes[0]['axis']}"
            first = first if lead or changes[0]["from"] != NO_WINNER else first[0].upper() + first[1:]
            return f"{lead}{first}; {'; '.join(steps)}.", table
        kinds, counts = np.unique(winners, axis=0, return_counts=True)
        ranked = sorted(zip(counts, map(tuple, kinds)), reverse=True)
        tallies = listing((f"{self._wins(label(kind, self.names))} at {count:,}" for count, kind in ranked), most=5)
        return f"{lead}{'of' if lead else 'Of'} {len(winners):,} points, {tallies}; `changes` has the borders.", table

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
