"""A sheet's cells before anything is known of what they mean. Each distinct text is held, and looked at, once."""

import datetime
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import listing
from decidelang.files.guarding import unguarded

BLANK = 0
PIECE = 2**15
MOST_CELLS = 500_000_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad")) | dict.fromkeys(b"\xa0", " ")


def tidy(text: str) -> str:
    """A cell as its author saw it: no outer spaces, no invisible marks, no apostrophe that only guards a formula."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return unguarded(text.strip())


def plain_cell(value: object) -> str | float:
    """A value from a workbook, a statistics file or pandas as text or a number. Dates become ISO text."""
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return cell_text(bool(value))
    if isinstance(value, float | np.floating):
        return "" if value != value else float(value)
    if isinstance(value, int | np.integer):
        return float(value) if abs(int(value)) <= 2**53 else str(value)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)


def exact_decimals(singles: Array) -> Array:
    """Single-precision numbers as the decimals that were typed: 5.1, not 5.099999904632568."""
    distinct, positions = np.unique(singles.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(np.float64)[positions]


def quoted(text: str, most: int = 40) -> str:
    """A cell for a message: short, on one line, and without control characters."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:most])
    return f'"{shown}{"..." if len(text) > most else ""}"'


def rows_named(numbers: Sequence[int] | Array) -> str:
    if len(numbers) == 1:
        return f"row {numbers[0]}"
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"rows {numbers[0]} to {numbers[-1]}"
    return f"rows {listing(numbers, most=6)}"


@dataclass(frozen=True, eq=False)
class Cells:
    """
    One column. A code from 0 up is a position in `texts`, which are tidy and start with the blank. A negative code
    counts from the end of `numbers`, the cells that are already known to be numbers. `marks` holds the decimal marks
    that those were written with.
    """

    codes: Array
    texts: list[str]
    numbers: Array = field(default_factory=lambda: np.zeros(0))
    marks: frozenset[str] = frozenset()

    @staticmethod
    def of(cells: Iterable[str | float]) -> "Cells":
        builder = ColumnBuilder()
        builder.add_codes(builder.codes(list(cells)))
        return builder.finished()

    def take(self, rows: Array | slice) -> "Cells":
        return replace(self, codes=self.codes[rows])

    @property
    def has_numbers(self) -> bool:
        return bool(len(self.numbers) and (self.codes < 0).any())

    def text(self, row: int) -> str:
        code = self.codes[row]
        return self.texts[code] if code >= 0 else cell_text(float(self.numbers[code]))

    @cached_property
    def used(self) -> list[int]:
        """The codes of the texts that some row holds, the blank apart."""
        if len(self.texts) <= 8:
            return [code for code in range(1, len(self.texts)) if code in self.codes[:PIECE] or code in self.codes]
        counts = np.bincount(np.maximum(self.codes, BLANK), minlength=1)
        return (np.flatnonzero(counts[1:]) + 1).tolist()

    def holding(self, codes: Iterable[int]) -> Array:
        """Which rows hold one of these texts."""
        wanted = np.zeros(len(self.texts) + len(self.numbers), dtype=bool)
        wanted[list(codes)] = True
        return self.looked_up(wanted)

    def looked_up(self, by_code: Array) -> Array:
        """`by_code[self.codes]`, in pieces that stay in the processor's cache."""
        out = np.empty(len(self.codes), dtype=by_code.dtype)
        for start in range(0, len(out), PIECE):
            by_code.take(
                self.codes[start : start + PIECE],
                out=out[start : start + PIECE],
                mode="clip" if not len(self.numbers) else "wrap",
            )
        return out


class ColumnBuilder:
    def __init__(self, blanks: int = 0) -> None:
        self.marks: set[str] = set()
        self._positions = {"": BLANK}
        self._parts = [np.zeros(blanks, dtype=np.int8)]
        self._numbers = [np.zeros(0)]
        self._number_count = 0

    def text_codes(self, texts: Iterable[str]) -> list[int]:
        positions = self._positions
        return [positions.setdefault(tidy(text), len(positions)) for text in texts]

    def number_codes(self, numbers: Array) -> Array:
        self._numbers.append(numbers)
        self._number_count += len(numbers)
        return np.arange(len(numbers) - self._number_count - 1, -self._number_count - 1, -1, dtype=np.int32)

    @property
    def code_type(self) -> np.dtype:
        return np.min_scalar_type(-max(len(self._positions), self._number_count))

    def add_codes(self, codes: Array) -> None:
        self._parts.append(codes)

    def codes(self, cells: Sequence[str | float]) -> Array:
        distinct = dict.fromkeys(cells)
        texts = [cell for cell in distinct if isinstance(cell, str)]
        numbers = [cell for cell in distinct if not isinstance(cell, str)]
        codes: dict[str | float, int] = dict(zip(texts, self.text_codes(texts)))
        codes.update(zip(numbers, self.number_codes(np.array(numbers, dtype=float)).tolist()))
        return np.fromiter(map(codes.__getitem__, cells), self.code_type, len(cells))

    def finished(self) -> Cells:
        numbers = np.concatenate(self._numbers)[::-1]
        return Cells(np.concatenate(self._parts), list(self._positions), numbers, frozenset(self.marks))


@dataclass(frozen=True, eq=False)
class CellGrid:
    """A whole sheet, titles and all. For a text file, `widths` counts each row's fields, blank or not."""

    name: str
    columns: list[Cells]
    widths: Array | None = None
    separator: str = ""

    def row(self, index: int) -> list[str]:
        return [column.text(index) for column in self.columns]


class GridBuilder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.columns: list[ColumnBuilder] = []
        self.height = 0
        self._widths = [np.zeros(0, dtype=np.int8)]

    def grow(self, widths: Array) -> None:
        """Make room for rows of these widths. The caller then adds their cells to every column."""
        width = max(len(self.columns), int(widths.max(initial=0)))
        check_size(self.name, self.height + len(widths), width)
        self.columns += [ColumnBuilder(self.height) for _ in range(width - len(self.columns))]
        self.height += len(widths)
        self._widths.append(widths.astype(np.min_scalar_type(-width - 2)))

    def add(self, rows: Sequence[Sequence[str | float]], order: Array | slice = slice(None)) -> None:
        """Add the rows, or those at the positions in `order`, where one may come many times."""
        widths = np.fromiter(map(len, rows), np.int32, len(rows))
        self.grow(widths.astype(np.min_scalar_type(widths.max(initial=0)))[order])
        for column, cells in zip_longest(self.columns, zip_longest(*rows, fillvalue="")):
            column.add_codes(column.codes(cells or [""] * len(rows))[order])

    def finished(self, separator: str = "") -> CellGrid:
        widths = np.concatenate(self._widths) if separator else None
        return CellGrid(self.name, [column.finished() for column in self.columns], widths, separator)


def check_size(name: str, height: int, width: int, most: int = MOST_CELLS) -> None:
    if height * width > most:
        raise DecideError(
            f"{name} spans {height:,} rows and {width:,} columns, which is past the limit of {most:,} cells.",
            "Delete any stray cells far from the table, or save only the columns that you need.",
        )
