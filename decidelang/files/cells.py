"""A sheet's cells before anything is known of what they mean. Each distinct text is held, and looked at, once."""

import datetime
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count

import numpy as np

from decidelang.core.errors import check_limit
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import listing
from decidelang.files.guarding import unguarded

BLANK, NUMBER = 0, -1
UNCALCULATED = "#UNCALCULATED"
MOST_CELLS = 500_000_000
MOST_GRADES = 60
_RUN = 2**16
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad")) | dict.fromkeys(b"\xa0", " ")


def tidy(text: str) -> str:
    """A cell as its author saw it: no outer spaces, no invisible marks, no apostrophe that only guards a formula."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return unguarded(text.strip())


def plain_cell(value: object) -> str | float:
    """A value from a workbook, a statistics file or pandas as text or a number. Dates become ISO text."""
    if value is None or type(value) is str:
        return value or ""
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


def looked_up(values: Array, places: Array) -> Array:
    """`values[places]`. For millions, it is several times as quick in short runs and on two threads."""
    if len(places) < 32 * _RUN:
        return values.take(places)
    from concurrent.futures import ThreadPoolExecutor

    found = np.empty(len(places), values.dtype)

    def fill(starts: Array) -> None:
        for run in (slice(start, start + _RUN) for start in starts):
            values.take(places[run], out=found[run], mode="wrap")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, np.array_split(np.arange(0, len(places), _RUN), 2)))
    return found


@dataclass(frozen=True, eq=False)
class Cells:
    """
    One column. A code is a position in `texts`, or it is NUMBER, for a cell that is already known to be one. If there
    are such cells, `numbers` has a place for every row. Once `joined`, the texts are distinct and start with the blank.
    """

    codes: Array
    texts: list[str]
    numbers: Array | None = None

    @staticmethod
    def of(cells: Iterable[str | float]) -> "Cells":
        cells = list(cells)
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells], dtype=float)
        return Cells.joined([Cells.as_typed([cell for cell in cells if isinstance(cell, str)])]).among(numbers)

    @staticmethod
    def as_typed(texts: Sequence[str]) -> "Cells":
        positions = defaultdict(count(1).__next__, {"": BLANK})
        codes = np.fromiter(map(positions.__getitem__, texts), np.int32, len(texts))
        return Cells(codes.astype(np.min_scalar_type(-len(positions))), list(positions))

    @staticmethod
    def joined(parts: "Sequence[Cells]") -> "Cells":
        """One under another, with their texts made tidy."""
        texts = [text for part in parts for text in part.texts]
        only_need_stripping = (letters := "".join(texts)).isascii() and "'" not in letters
        whole = Cells.as_typed(list(map(str.strip if only_need_stripping else tidy, texts)))
        lookups = np.split(whole.codes, np.cumsum([len(part.texts) for part in parts]))
        codes = np.concatenate([np.append(new, np.int8(NUMBER)).take(part.codes) for part, new in zip(parts, lookups)])
        if all(part.numbers is None for part in parts):
            return Cells(codes, whole.texts)
        numbers = [np.full(len(part.codes), np.nan) if part.numbers is None else part.numbers for part in parts]
        return Cells(codes, whole.texts, np.concatenate(numbers))

    def among(self, numbers: Array) -> "Cells":
        """A column of these numbers, with a cell of this one in the place of each NaN."""
        codes = np.full(len(numbers), NUMBER, dtype=self.codes.dtype)
        codes[np.isnan(numbers)] = self.codes
        return Cells(codes, self.texts, numbers if len(numbers) > len(self.codes) else None)

    def take(self, rows: Array | slice) -> "Cells":
        codes = self.codes[rows] if isinstance(rows, slice) else looked_up(self.codes, rows)
        return Cells(codes, self.texts, self.numbers[rows] if self.numbers is not None and NUMBER in codes else None)

    def text(self, row: int) -> str:
        code = self.codes[row]
        return self.texts[code] if code >= 0 or self.numbers is None else cell_text(float(self.numbers[row]))

    @cached_property
    def used(self) -> list[int]:
        """The codes of the texts that some row holds, the blank apart."""
        if len(self.texts) <= 8:
            return [code for code in range(1, len(self.texts)) if code in self.codes]
        return np.flatnonzero(np.bincount(self.codes[self.codes > BLANK])).tolist()

    @cached_property
    def distinct_numbers(self) -> Array:
        return np.zeros(0) if self.numbers is None else np.unique(self.numbers[self.codes == NUMBER])

    def holding(self, texts: Iterable[str]) -> Array:
        """Which rows hold one of these texts."""
        wanted = set(texts)
        return np.isin(self.codes, [code for code, text in enumerate(self.texts) if text in wanted])

    def spelt_out(self) -> "Cells":
        """With its numbers as texts."""
        if self.numbers is None:
            return self
        rows, codes = self.codes == NUMBER, self.codes.astype(np.int32)
        spelt = Cells.as_typed([*self.texts, *map(cache(cell_text), self.numbers[rows].tolist())])
        codes[rows] = spelt.codes[len(self.texts) :]
        return Cells(codes, spelt.texts)


@dataclass(frozen=True, eq=False)
class CellGrid:
    """A whole sheet, titles and all. For a text file, `widths` counts each row's fields, blank or not, and
    `quotes_labels` says that the rows start with text in quotation marks, as R's row names do."""

    name: str
    columns: list[Cells]
    widths: Array | None = None
    separator: str = ""
    quotes_labels: bool = False

    @property
    def height(self) -> int:
        return len(self.columns[0].codes) if self.columns else 0

    def row(self, index: int) -> list[str]:
        return [column.text(index) for column in self.columns]


def check_size(name: str, height: int, width: int, most: int = MOST_CELLS) -> None:
    remedy = "Delete any stray cells far from the table, or save only the columns that you need."
    check_limit(height * width, most, "cells", remedy, f"in {name}, which spans {height:,} rows and {width:,} columns")
