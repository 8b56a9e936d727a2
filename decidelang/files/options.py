"""What a user can say about a file, and what reading it gives."""

from dataclasses import dataclass
from typing import NamedTuple

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Array


@dataclass(frozen=True)
class ReadOptions:
    """
    `sheet` is a name, or a position from 1. `decimal` settles values such as 1,234. `missing` lists further codes for
    no result. `header` is the number of the row that holds the column names, or 0 if none does.
    """

    sheet: str | int | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    header: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DecideError(f'"{self.decimal}" is not a decimal mark.', 'Write `decimal "."` or `decimal ","`.')
        if self.header is not None and self.header < 0:
            raise DecideError(
                "`header` cannot be negative.", "Give the number of the row with the column names, or 0 if none has."
            )


class Loaded(NamedTuple):
    """`row_numbers` gives each row's number as a spreadsheet program would show it."""

    table: Table
    notes: list[str]
    row_numbers: Array
