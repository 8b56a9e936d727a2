"""Old names of what a Dataset now gives."""

from typing import NamedTuple

from decidelang.core.table import Table
from decidelang.data.dataset import Dataset, RowExpression

columns_behind = Dataset.columns_behind


class Lineage(NamedTuple):
    table: Table

    def read_by(self, expression: RowExpression) -> list[str]:
        return expression.columns_in(self.table)
