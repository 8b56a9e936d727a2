"""The rows that `where` and `by` choose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import located
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector
from decidelang.core.words import listing
from decidelang.data.dataset import RowExpression, Sheet
from decidelang.language.coding import comparable_text, labelled, yes_no
from decidelang.language.grouping import crossed, ranks
from decidelang.syntax.nodes import Binary, Group, Node


class Subset(NamedTuple):
    """`by` has each column or expression under its heading."""

    where: RowExpression | None = None
    by: tuple[tuple[str, RowExpression], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.where or self.by)

    @property
    def expressions(self) -> list[RowExpression]:
        return [*filter(None, [self.where]), *(expression for _, expression in self.by)]

    def met(self, sheet: Sheet) -> Array:
        """Whether each row meets the condition: POSITIVE, NEGATIVE or MISSING."""
        if self.where is None:
            return np.full(len(sheet.table), POSITIVE, dtype=np.int8)
        with located(self.where.node.span):
            return yes_no(sheet.all_rows(self.where), self.where.text)

    def groups(self, sheets: Sequence[Sheet]) -> tuple[list[Array], Table]:
        """Each row's group in each sheet, whatever the condition; and a row for each group that has its values.

        Spellings that match are one group, and words for no result are in none.
        """
        if not self.by:
            return [np.zeros(len(sheet.table), dtype=int) for sheet in sheets], Table({"": [0]})
        columns = {}
        for name, expression in self.by:
            with located(expression.node.span):
                parts = [sheet.all_rows(expression) for sheet in sheets]
                for part in (part for part in parts if part.suspects):
                    part.refuse_doubt()
            columns[name] = labelled(parts[0]) if len(parts) == 1 else Vector.joined([*map(labelled, parts)])
        groups, firsts = crossed([_sorted_codes(column) for column in columns.values()])
        return np.split(groups, np.cumsum([len(each.table) for each in sheets])[:-1]), Table(columns).take(firsts)

    def __str__(self) -> str:
        where = [f"where {self.where.text}"] if self.where else []
        return " and ".join([*where, *([f"for each {listing(name for name, _ in self.by)}"] if self.by else [])])


def _sorted_codes(column: Vector) -> Array:
    groups, firsts = crossed([ranks(comparable_text(column))])
    return np.append(ranks(column.take(firsts)), MISSING)[groups]


def conditions_in(node: Node) -> list[Node]:
    """Those that must all hold."""
    if isinstance(node, Group):
        return conditions_in(node.inner)
    if isinstance(node, Binary) and node.operator in ("&", "&&"):
        return [*conditions_in(node.left), *conditions_in(node.right)]
    return [node]
