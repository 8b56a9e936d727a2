"""Where the columns of the loaded table came from, so that the same steps can be taken for a new case."""

from collections.abc import Iterator
from typing import NamedTuple

from decidelang.core.table import Table
from decidelang.data.dataset import Dataset, Derivation, Outcome, RowExpression
from decidelang.syntax.nodes import Member, Name, Node


class Lineage(NamedTuple):
    """The table as it stood after some `steps`, which are those since its rows last changed."""

    table: Table
    steps: tuple[Derivation, ...] = ()

    @staticmethod
    def of(data: Dataset) -> "Lineage":
        steps: list[Derivation] = []
        for step in data.derived:
            steps = [*steps, step] if isinstance(step, Derivation) else []
        return Lineage(data.fitting.table, tuple(steps))

    @property
    def as_loaded(self) -> Table:
        return self.steps[0].before if self.steps else self.table

    def read_by(self, expression: RowExpression) -> list[str]:
        """The columns that an expression looks up."""
        names = (name for name in names_read(expression.node) if name in self.table or name not in expression.variables)
        return list(dict.fromkeys(filter(None, map(self.table.find, names))))

    def origin(self, column: str) -> "tuple[RowExpression, Lineage] | None":
        """What a column was derived by, and from; None if it was loaded."""
        for place, step in reversed(list(enumerate(self.steps))):
            if (step.before.find(step.name) or step.name) == column:
                return step.expression, Lineage(step.before, self.steps[:place])
        return None


def columns_behind(data: Dataset, *expressions: RowExpression) -> frozenset[str]:
    """The columns of the file that some expressions are computed from."""
    derived: dict[str, frozenset[str]] = {}

    def behind(each: RowExpression, table: Table) -> frozenset[str]:
        return frozenset().union(*(derived.get(column, {column}) for column in Lineage(table).read_by(each)))

    for step in (step for step in data.derived if isinstance(step, Derivation)):
        derived[step.before.find(step.name) or step.name] = behind(step.expression, step.before)
    times = [each.follow_up.time for each in expressions if isinstance(each, Outcome) and each.follow_up]
    return frozenset().union(*(behind(each, data.fitting.table) for each in (*expressions, *times)))


def names_read(node: Node) -> Iterator[str]:
    """The names that an expression looks up, with `data$x` read as `x`."""
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Member):
        yield from names_read(node.column if node.target.span.text == "data" else node.target)
    else:
        for role, value in vars(node).items():
            for part in value if isinstance(value, tuple) else [value]:
                if isinstance(part, Node) and role != "function":
                    yield from names_read(part)
