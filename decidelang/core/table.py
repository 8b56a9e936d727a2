"""Named columns of one length: a loaded file, or the answer to a question."""

from collections import UserDict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, unknown
from decidelang.core.vector import Array, Cell, Vector, folded
from decidelang.core.words import code_listing

ENDS = ("", "_low", "_high")
"""What follows a figure's name in its own column, and in those of its interval."""


def with_intervals(names: Iterable[str]) -> list[str]:
    return [name + end for name in names for end in ENDS]


def interval_columns(name: str, values: Iterable[Any]) -> dict[str, Any]:
    """A figure, its lower limit and its upper limit, under their names."""
    return {name + end: value for end, value in zip(ENDS, values)}


def free_name(axis: str, taken: Iterable[str]) -> str:
    """The column for an axis: its own name, unless a figure has that."""
    return f"{axis}_value" if axis in taken else axis


class Table:
    def __init__(self, columns: Mapping[str, Any] | None = None) -> None:
        """Each column is anything that `Vector.of` takes; a single value is repeated down the table."""
        vectors = {name: Vector.of(content) for name, content in (columns or {}).items()}
        lengths = {len(vector) for vector in vectors.values()}
        if len(lengths - {1}) > 1:
            raise ValueError(f"columns of different lengths: {sorted(lengths)}")
        self._length = max(lengths - {1}, default=len(lengths))
        self.columns: dict[str, Vector] = {
            name: vector if len(vector) == self._length else vector.take(np.zeros(self._length, dtype=int))
            for name, vector in vectors.items()
        }

    @staticmethod
    def from_rows(rows: Sequence[Mapping[str, Any]]) -> "Table":
        names = dict.fromkeys(name for row in rows for name in row)
        return Table({name: [row.get(name) for row in rows] for name in names})

    @staticmethod
    def stacked(tables: Sequence["Table"]) -> "Table":
        """The tables one under another; a column that one lacks is missing there."""
        if len(tables) == 1:
            return tables[0]
        names = dict.fromkeys(name for table in tables for name in table.columns)
        return Table({name: Vector.joined([table._or_missing(name) for table in tables]) for name in names})

    def _or_missing(self, name: str) -> Vector:
        return self.columns[name] if name in self else Vector.of(np.full(len(self), np.nan))

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        return self.columns[name].array()

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.columns)}>"

    def find(self, name: str) -> str | None:
        """The column called `name` or, failing that, the one that differs only in case or outer spaces."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if folded(column) == folded(name)]
        if len(matches) > 1:
            choices = code_listing(matches, "or")
            raise DecideError(f"`{name}` could mean the column {choices}.", "Type the name exactly.")
        return matches[0] if matches else None

    def name_of(self, name: str) -> str:
        """As `find`, but a name that matches no column is an error."""
        found = self.find(name)
        if found is None:
            raise unknown("column", name, self.columns)
        return found

    def column(self, name: str) -> Vector:
        return self.columns[self.name_of(name)]

    def take(self, rows: Array | slice) -> "Table":
        return Table({name: vector.take(rows) for name, vector in self.columns.items()})

    def select(self, names: Iterable[str]) -> "Table":
        """Those of the named columns that the table has, in the order named."""
        return Table({name: self.columns[name] for name in names if name in self.columns})

    def figures(self, *names: str) -> "Table":
        """As `select`, each with its interval if it has one."""
        return self.select(with_intervals(names))

    def without(self, *names: str) -> "Table":
        return self.select(name for name in self.columns if name not in names)

    def renamed(self, names: Mapping[str, str]) -> "Table":
        return Table({names.get(name, name): vector for name, vector in self.columns.items()})

    def with_columns(self, columns: Mapping[str, Any]) -> "Table":
        return Table({**self.columns, **columns})

    def rows(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row)) for row in zip(*(vector.cells() for vector in self.columns.values()))]


class Deferred(UserDict[str, Any]):
    """Tables that are slow to make and seldom read. Each is given as a function, and made when first asked for."""

    def __getitem__(self, name: str) -> Table:
        if callable(self.data[name]):
            self.data[name] = self.data[name]()
        return self.data[name]
