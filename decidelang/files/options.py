"""What a user can say about a file, and what reading it gives."""

from dataclasses import dataclass
from typing import NamedTuple

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Array, folded
from decidelang.files.numerals import numeral

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
Listed = tuple[str | tuple[str, str], ...]
"""Values for every column, or pairs of a column's name and a value for that column alone."""


@dataclass(frozen=True)
class ReadOptions:
    """
    `sheet` is a name, or a position from 1. `header` is the number of the row that holds the column names, or 0 if none
    does. `decimal` settles values such as 1,234, and `dates` those such as 01/04/2024. `missing` lists further codes
    for no result, `real` values that only look like such codes, and `below` and `above` words for past a limit.
    """

    sheet: str | int | None = None
    decimal: str | None = None
    missing: Listed = ()
    header: int | None = None
    encoding: str | None = None
    dates: str | None = None
    real: Listed = ()
    below: Listed = ()
    above: Listed = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DecideError(f'"{self.decimal}" is not a decimal mark.', 'Write `decimal "."` or `decimal ","`.')
        if self.dates not in (None, *ORDERS):
            raise DecideError(
                f'"{self.dates}" is not an order of day, month and year.', 'Write `dates "dmy"`, `"mdy"` or `"ymd"`.'
            )
        for word in (*self.below, *self.above):
            if numeral(code := word if isinstance(word, str) else word[1]):
                remedy = f"For a number that is a code, write `derive x = ifelse(x == {code}, Inf, x)`, or `-Inf`."
                raise DecideError("`below` and `above` take words, not numbers.", remedy)
        if self.header is not None and self.header < 0:
            raise DecideError(
                "`header` cannot be negative.", "Give the number of the row with the column names, or 0 if none has."
            )


def listed_for(column: str, values: Listed) -> frozenset[str]:
    pairs = (value if isinstance(value, tuple) else (column, value) for value in values)
    return frozenset(folded(value) for name, value in pairs if folded(name) == folded(column))


class Loaded(NamedTuple):
    """`row_numbers` gives each row's number as a spreadsheet program would show it.

    `weight` names the column that the file itself says to weight by.
    """

    table: Table
    notes: list[str]
    row_numbers: Array
    weight: str | None = None
