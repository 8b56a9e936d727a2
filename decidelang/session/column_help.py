"""The columns that one kind of result has."""

from collections.abc import Mapping
from typing import NamedTuple


class ColumnHelp(NamedTuple):
    """`example` is a script that keeps, as `r`, a result that has every one of `columns` as a column or extra table."""

    source: str
    example: str
    columns: Mapping[str, str]

    @property
    def kind(self) -> str:
        return f"in the result of {self.source}"
