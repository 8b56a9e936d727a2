"""A sheet's cells before anything is known of what they mean. Each distinct text is held, and looked at, once."""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, repeat, zip_longest
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import listing
from decidelang.files.guarding import unguarded

BLANK = 0
PIECE = 2**15
MOST_CELLS = 500_000_000
FEW = 20
_MOSTLY_DISTINCT = 350
_NOT_PLAIN = {
    mark: re.compile(rf"\n(?!-?(?:0|[1-9][0-9]{{0,14}}+)(?:[{mark}][0-9]++)?+(?:e-[0-9][0-9])?+\n)([^\n]*)(?=\n)")
    for mark in ".,"
}
_ANY_MARK = {mark: re.compile(rf"[{mark}][0-9]+\n") for mark in ".,"}
_CERTAIN_MARK = {
    mark: re.compile(rf"[{mark}](?:(?![0-9]{{3}}\n)|(?<=[-\n]0.)|(?<=[0-9]{{4}}.))[0-9]+\n") for mark in ".,"
}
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
    counts from the end of `numbers`, the cells that are already known to be numbers.
    """

    codes: Array
    texts: list[str]
    numbers: Array = field(default_factory=lambda: np.zeros(0))

    @staticmethod
    def of(cells: Iterable[str | float]) -> "Cells":
        builder = ColumnBuilder()
        builder.add(list(cells))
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
    def __init__(self, blanks: int = 0, decimal: str | None = None) -> None:
        self._decimal = decimal
        self._positions: dict[str, int] = defaultdict(count(1).__next__, {"": BLANK})
        self._parts = [np.zeros(blanks, dtype=np.int8)]
        self._numbers = [np.zeros(0)]
        self._number_count = 0

    def add(self, cells: Sequence[str | float]) -> None:
        self._parts.append(self._codes(cells))

    def add_texts(self, texts: Sequence[str], order: Array | None = None) -> None:
        """Add the texts, or those at the positions in `order`, where one may come many times."""
        codes = self._of_measurements(texts) if len(set(texts[:400])) > _MOSTLY_DISTINCT else None
        codes = self._text_codes(texts) if codes is None else codes
        self._parts.append(codes if order is None else codes.take(order))

    def _text_codes(self, texts: Sequence[str]) -> Array:
        codes = np.fromiter(map(self._positions.__getitem__, texts), np.int32, len(texts))
        return codes.astype(np.min_scalar_type(-len(self._positions)), copy=False)

    def _number_codes(self, numbers: Array) -> Array:
        self._numbers.append(numbers)
        self._number_count += len(numbers)
        return np.arange(len(numbers) - self._number_count - 1, -self._number_count - 1, -1, dtype=np.int32)

    def _codes(self, cells: Sequence[str | float]) -> Array:
        distinct = dict.fromkeys(cells)
        texts = [cell for cell in distinct if isinstance(cell, str)]
        numbers = [cell for cell in distinct if not isinstance(cell, str)]
        codes: dict[str | float, int] = dict(zip(texts, self._text_codes(texts).tolist()))
        codes.update(zip(numbers, self._number_codes(np.array(numbers, dtype=float)).tolist()))
        return np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))

    def _of_measurements(self, texts: Sequence[str]) -> Array | None:
        """Plain numbers are converted all at once, but for one that stays text to show their decimal mark."""
        lines = "\n".join(["", *texts, ""])
        mark = self._decimal or ("," if lines.count(",", 0, 4000) > lines.count(".", 0, 4000) else ".")
        if len(set(_NOT_PLAIN[mark].findall(lines, 0, 4000))) > FEW or lines.count("\n") != len(texts) + 1:
            return None
        if len(odd := set(_NOT_PLAIN[mark].findall(lines))) > FEW:
            return None
        blanked = dict.fromkeys((other.replace(mark, ".") for other in odd), "nan")
        pointed = texts if mark == "." else lines.replace(",", ".").split("\n")[1:-1]
        numbers = np.array(list(map(blanked.get, pointed, pointed)) if odd else pointed, dtype=float)
        if mark in lines and (shown := _CERTAIN_MARK[mark].search(lines) or _ANY_MARK[mark].search(lines)):
            numbers[lines.count("\n", 1, shown.end() - 1)] = np.nan
        codes, rows = self._number_codes(numbers), np.flatnonzero(np.isnan(numbers))
        codes[rows] = self._text_codes([texts[row] for row in rows.tolist()])
        return codes

    def finished(self) -> Cells:
        texts, numbers = list(self._positions), np.concatenate(self._numbers)[::-1]
        cells, whole = Cells(np.concatenate(self._parts), texts, numbers), "".join(texts)
        tidied = list(map(str.strip if whole.isascii() and "'" not in whole else tidy, texts))
        if tidied == texts:
            return cells
        positions = {text: at for at, text in enumerate(dict.fromkeys(tidied))}
        lookup = np.array([*map(positions.__getitem__, tidied), *range(-len(numbers), 0)], dtype=cells.codes.dtype)
        return Cells(cells.looked_up(lookup), list(positions), numbers)


@dataclass(frozen=True, eq=False)
class CellGrid:
    """A whole sheet, titles and all. For a text file, `widths` counts each row's fields, blank or not, and
    `quotes_labels` says that the rows start with text in quotation marks, as R's row names do."""

    name: str
    columns: list[Cells]
    widths: Array | None = None
    separator: str = ""
    quotes_labels: bool = False

    def row(self, index: int) -> list[str]:
        return [column.text(index) for column in self.columns]


class GridBuilder:
    def __init__(self, name: str, decimal: str | None = None) -> None:
        self.name, self.height, self._decimal = name, 0, decimal
        self._columns: list[ColumnBuilder] = []
        self._widths: list[Array] = [np.zeros(0, dtype=np.int8)]

    def add(self, rows: Sequence[Sequence[str | float]]) -> None:
        for column, cells in self._grown(np.fromiter(map(len, rows), np.int32), zip_longest(*rows, fillvalue="")):
            column.add(cells)

    def add_texts(self, rows: Sequence[Sequence[str]], order: Array | None = None) -> None:
        """Add the rows, or those at the positions in `order`, where one may come many times."""
        widths = np.fromiter(map(len, rows), np.int32)
        for column, texts in self._grown(widths, zip_longest(*rows, fillvalue=""), order):
            column.add_texts(texts, order)

    def add_columns(self, columns: list[list[str]], order: Array | None) -> None:
        for column, texts in self._grown(np.full(len(columns[0]), len(columns)), columns, order):
            column.add_texts(texts, order)

    def _grown(
        self, widths: Array, columns: Iterable[Sequence[Any]], order: Array | None = None
    ) -> Iterator[tuple[ColumnBuilder, Sequence[Any]]]:
        """Make room for rows of these widths, and pair each column with its new cells."""
        width, height = max(len(self._columns), int(widths.max(initial=0))), len(widths if order is None else order)
        check_size(self.name, self.height + height, width)
        self._columns += [ColumnBuilder(self.height, self._decimal) for _ in range(width - len(self._columns))]
        self.height += height
        widths = widths.astype(np.min_scalar_type(-width - 2))
        self._widths.append(widths if order is None else widths.take(order))
        return zip(self._columns, chain(columns, repeat([""] * len(widths))))

    def finished(self, separator: str = "") -> CellGrid:
        widths = np.concatenate(self._widths) if separator else None
        return CellGrid(self.name, [column.finished() for column in self._columns], widths, separator)


def check_size(name: str, height: int, width: int, most: int = MOST_CELLS) -> None:
    if height * width > most:
        raise DecideError(
            f"{name} spans {height:,} rows and {width:,} columns, which is past the limit of {most:,} cells.",
            "Delete any stray cells far from the table, or save only the columns that you need.",
        )
