"""Where the columns of the loaded table came from, so that the same steps can be taken for a new case."""

from typing import NamedTuple

from decidelang.core.table import Table
from decidelang.session.dataset import Dataset, Derivation
from decidelang.session.incorporation import names_read
from decidelang.session.row_expression import RowExpression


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
