"""The rows that `predict` is asked about, read as the loaded ones were.

Each column is put under the loaded one, so that a file of one patient has the same codings, grades and summaries.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.table import Table, free_name
from decidelang.core.vector import MISSING, Array, Vector, cell_text
from decidelang.core.words import counted, listing, quoted, significant
from decidelang.data.dataset import Lineage, RowExpression, Sheet
from decidelang.files.number_columns import codes_beside
from decidelang.language.coding import comparable_text, labelled, occurring, try_yes_no, without_no_results
from decidelang.language.expressions import Counting
from decidelang.language.grouping import ranks
from decidelang.session.invocation import Invocation
from decidelang.session.state import State
from decidelang.sources.loading import sheet_of
from decidelang.syntax.nodes import names_in


class AbsentColumn(DecideError):
    """The new rows lack a column that is asked for."""


class NewCases:
    """`given` is what the option `on` names; if it has every column that was loaded, it is weighted by the same ones.
    `read` gathers those of its columns that have been used."""

    def __init__(self, call: Invocation) -> None:
        if "on" not in call.options:
            name = call.names[0].span.text
            raise DecideError("`predict` needs the cases to predict for.", f'Write `predict {name} on "new.csv"`.')
        data, self._state, self._node = call.state.data, call.state, call.options["on"]
        self.given = sheet_of(call, data.fitting.missing_codes if data else None, self._node, keeps_weights=True)
        laid_out_alike = data and all(map(self.given.table.find, data.lineage.table.columns))
        if data and laid_out_alike and not any(self.given.counting.columns):
            weights, sampling = (name and self.given.table.find(name) for name in data.fitting.counting.columns[:2])
            self.given = replace(self.given, weights=weights, sampling=sampling)
        self._call = call
        self.groups = {self.given.table.find(node.span.text) for node in call.lists.get("by", ())}
        self.read: dict[str, Vector] = {}
        self.notes: list[Note] = []
        self._lineage = data.lineage if data else Lineage(call.state.table)
        if self._derived_already():
            self._lineage = Lineage(self._lineage.table)
        self._columns: dict[tuple[str, int], Vector] = {}
        self._numbers: dict[str, Vector] = {}

    def column(self, name: str) -> Vector:
        """As it is in the new rows."""
        if (found := self.given.table.find(name)) is None:
            remedy = f"Add it, blank where it is not known. It has {listing(self.given.table.columns)}."
            raise AbsentColumn(f"There is no column `{name}` in {self.given.name}.", remedy, self._node.span)
        return self.read.setdefault(found, self.given.table.columns[found])

    def has(self, expression: RowExpression) -> bool:
        try:
            self.under_loaded(expression)
        except AbsentColumn:
            return False
        return True

    def under_loaded(self, expression: RowExpression, lineage: Lineage | None = None) -> Sheet:
        """The loaded rows and then the new ones, with the columns that an expression reads."""
        lineage, loaded = lineage or self._lineage, self._state.dataset().fitting
        columns = {name: self._stacked(name, lineage) for name in expression.columns_in(lineage.table)}
        numbers = np.concatenate([loaded.row_numbers, self.given.row_numbers])
        table = Table(columns or {"": numbers})
        return Sheet(self.given.name, table, numbers, fitted_on=lineage.table, fitted_weights=loaded.counting)

    def own(self, stacked: Vector) -> Vector:
        """The new rows' part of a value that `under_loaded` gave."""
        return stacked.take(slice(len(self._lineage.table), None))

    def like(self, state: State, expressions: Sequence[RowExpression]) -> Array:
        """The new rows in which each expression has a value that it has in the state's chosen rows."""
        rows = np.ones(len(self.given.table), dtype=bool)
        for expression in expressions:
            groups = ranks(comparable_text(self.under_loaded(expression).all_rows(expression)))
            loaded, new = np.split(groups, [len(self._lineage.table)])
            rows &= np.isin(new, loaded[state.dataset().fitting.chosen])
        return rows

    def answered(self, rows: Array, answers: Mapping[str, Any]) -> Table:
        """The rows as given, less the columns of `by`, and then the answers for them. Kept, they have their weights."""
        counts, sampling, copies = (name and free_name(name, answers) for name in self.given.counting.columns)
        self._call.counting = Counting(counts, sampling, copies)
        given = self.given.table.without(*filter(None, self.groups)).take(rows)
        return given.renamed({name: free_name(name, answers) for name in given.columns}).with_columns(answers)

    def outside(self, state: State, rows: Array) -> list[Note]:
        """A warning of the numbers, in these rows, that lie beyond those that were learned from."""
        beyond = []
        for name, both in self._numbers.items():
            loaded = state.dataset().fitting.kept(both.take(slice(len(self._lineage.table)))).values
            low, high, new = np.fmin.reduce(loaded), np.fmax.reduce(loaded), self.own(both).values[rows]
            if count := ((new < low) | (new > high)).sum():
                beyond.append(f"{name} ({significant(low)} to {significant(high)}) in {counted(count, 'row')}")
        text = f"Outside the range that was learned from: {listing(beyond, most=4)}."
        return [warning("out_of_range", text)] if beyond else []

    def _stacked(self, name: str, lineage: Lineage) -> Vector:
        if (key := (name, len(lineage.steps))) not in self._columns:
            self._columns[key] = self._derived(name, lineage) or self._under(name, lineage.table.columns[name])
        return self._columns[key]

    def _derived(self, name: str, lineage: Lineage) -> Vector | None:
        """None for a loaded column, and for a derived one that is given without what it is derived from."""
        if (origin := lineage.origin(name)) is None:
            return None
        try:
            values = self.under_loaded(*origin).all_rows(origin[0])
        except AbsentColumn:
            if self.given.table.find(name):
                return None
            raise
        self.notes.append(assumption(f"derived:{name}", f"Derived as before: {name} = {origin[0].text}."))
        return values

    def _under(self, name: str, loaded: Vector) -> Vector:
        new = self.column(name)
        new.refuse_doubt()
        if new.labels != loaded.labels and (_kind(loaded) != "numbers" or loaded.labels):
            new = labelled(new)
        if new.kind == "text":
            new = without_no_results(replace(new, real=new.real | loaded.real))
        new = _as_codes(new, loaded) if loaded.labels else replace(new, labels={})
        if new.kind == loaded.kind == "number" and (codes := codes_beside(new, loaded)):
            code = cell_text(codes[0])
            raise DecideError(
                f"`{name}` is {code} in {self.given.name}, far outside the loaded values.",
                f"If that is a code for missing, add `missing {code}` to `predict`; if it is real, add `real {code}`.",
                self._node.span,
            )
        both = Vector.joined([loaded, new])
        if _kind(loaded) == "categories":
            return self._without_unseen(name, replace(both, scale=None), len(loaded))
        if _kind(both) != _kind(loaded):
            strays = [value for value in occurring(new) if value not in occurring(loaded)]
            raise DecideError(
                f"`{name}` holds {_kind(loaded)} in the loaded data, but {listing(strays, most=4)} in"
                f" {self.given.name}.",
                "Code it alike in both, or add `missing` with the values that mean no result.",
                self._node.span,
            )
        if both.scale and both.scale.sides.any():
            seen = np.unique(both.values[: len(loaded)][~loaded.missing])
            return replace(both, scale=replace(both.scale, learned=frozenset(both.levels[at] for at in seen)))
        return self._numbers.setdefault(name, both) if both.kind == "number" else both

    def _without_unseen(self, name: str, both: Vector, start: int) -> Vector:
        codes = comparable_text(both).values
        unseen = ~np.isin(codes, codes[:start]) & (codes != MISSING)
        if unseen.any():
            values = listing(occurring(both.take(unseen)), most=4)
            text = f"Never seen in the loaded data, so taken as not known: {quoted(name)} is {values} in"
            self.notes.append(warning("unseen_category", f"{text} {counted(unseen.sum(), 'row')}."))
        return replace(both, values=np.where(unseen, MISSING, both.values))

    def _derived_already(self) -> bool:
        """Whether these rows were taken from the loaded table after `derive` had written over a column."""
        now, before, given = self._lineage.table, self._lineage.as_loaded, self.given.table

        def among(name: str, table: Table) -> bool:
            return set(given.column(name).cells()) - {None} <= set(table.columns[name].cells())

        changed = [name for name in before.columns if self._lineage.origin(name) and given.find(name)]
        return any(name.name == "data" for name in names_in(self._node)) or (
            all(among(name, now) for name in changed) and not all(among(name, before) for name in changed)
        )


def _as_codes(new: Vector, loaded: Vector) -> Vector:
    """Words as the codes that they label in the loaded column, by spelling or as yes and no."""
    if new.kind == "number":
        return replace(new, labels=loaded.labels)
    words, codes = Vector.of(list(loaded.labels.values())), np.array(list(loaded.labels))
    own, theirs = try_yes_no(new), try_yes_no(words)
    if own is None or theirs is None:
        theirs, own = np.split(comparable_text(Vector.joined([words, new])).values, [len(words)])
    same = (own[:, None] == theirs) & ~new.missing[:, None]
    if (~same.any(1) & ~new.missing).any():
        raise DecideError(
            f"Some of {listing(occurring(new), most=4)} are not among the labels {listing(occurring(words), most=6)}.",
            "Code the column as in the loaded data, or add `missing` with the values that mean no result.",
        )
    return Vector("number", np.where(same.any(1), codes[same.argmax(1)], np.nan), labels=loaded.labels)


def _kind(column: Vector) -> str:
    if try_yes_no(column) is not None:
        return "yes or no"
    if column.scale and column.scale.name != "limited":
        return "grades" if column.scale.graded else "dates"
    return "categories" if column.kind == "text" and not column.scale else "numbers"
