"""A sheet's cells before anything is known of what they mean. Each distinct text is held, and looked at, once."""

import datetime
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, repeat, zip_longest

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import listing
from decidelang.files.guarding import unguarded
from decidelang.files.numerals import numeral

BLANK, NUMBER = 0, -1
MOST_CELLS = 500_000_000
MOST_GRADES = 60
_FEW, _SAMPLE = 20, 400
_NOT_PLAIN = {
    mark: re.compile(
        rf"\n(?!-?(?:0|[1-9][0-9]{{0,14}}+|(?=[{mark}]))(?:[{mark}][0-9]++)?+(?:[eE][-+][0-9][0-9])?+\n)(.*)(?=\n)"
    )
    for mark in ".,"
}
_CERTAIN_MARK = {mark: re.compile(rf"[{mark}](?:(?![0-9]{{3}}\n)|(?<=[-\n]0.)|(?<=[0-9]{{4}}.))[0-9]") for mark in ".,"}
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


@dataclass(frozen=True, eq=False)
class Cells:
    """
    One column. A code is a position in `texts`, which are tidy and start with the blank; or it is NUMBER, for a cell
    that is already known to be one. If there are such cells, `numbers` has a place for every row.
    """

    codes: Array
    texts: list[str]
    numbers: Array | None = None

    @staticmethod
    def of(cells: Iterable[str | float]) -> "Cells":
        cells = list(cells)
        builder = ColumnBuilder(len(cells))
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells], dtype=float)
        builder.add_numbers(numbers, [cell for cell in cells if isinstance(cell, str)])
        return builder.finished()

    def take(self, rows: Array | slice) -> "Cells":
        codes = self.codes[rows]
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

    def holding(self, codes: Iterable[int]) -> Array:
        """Which rows hold one of these texts."""
        return np.isin(self.codes, list(codes))

    def spelt_out(self) -> "Cells":
        """With its numbers as texts."""
        if self.numbers is None:
            return self
        rows, codes, positions = self.codes == NUMBER, self.codes.astype(np.int32), _positions(self.texts)
        distinct, first, places = np.unique(self.numbers[rows], return_index=True, return_inverse=True)
        in_turn = np.argsort(first)
        spelt = np.array([positions[cell_text(number)] for number in distinct[in_turn].tolist()])
        codes[rows] = spelt[np.argsort(in_turn)][places]
        return Cells(codes, list(positions))


def _positions(texts: Sequence[str]) -> dict[str, int]:
    """The place of each of these distinct texts. Any other that is looked up takes the next place."""
    return defaultdict(count(len(texts)).__next__, zip(texts, count()))


class ColumnBuilder:
    """Measurements are converted as they come, if over `fewest` of the first differ. Then `mark` is the decimal mark of
    the latest, or "" for whole numbers, and `gap` the commonest word among them."""

    def __init__(self, most_rows: int, decimal: str | None = None, fewest: float = 0) -> None:
        self.mark: str | None = None
        self.gap = ""
        self._decimal, self._fewest, self._positions = decimal, fewest, _positions([""])
        self._parts, self._most_rows = list[Array](), most_rows

    @cached_property
    def _numbers(self) -> Array:
        return np.empty(self._most_rows)

    def add_numbers(self, numbers: Array, texts: Sequence[str]) -> None:
        """Each NaN stands for the next of the texts or, if there is only one, for that."""
        codes, start = self._codes(texts), sum(map(len, self._parts))
        self._numbers[start : start + len(numbers)] = numbers
        self._parts.append(np.full(len(numbers), NUMBER, dtype=codes.dtype))
        self._parts[-1][np.isnan(numbers)] = codes

    def add_texts(self, texts: Sequence[str], order: Array | None = None) -> None:
        """Add the texts, or those at the positions in `order`, where one may come many times."""
        self.mark, is_varied = None, len(set(texts[:_SAMPLE])) > self._fewest
        if is_varied and order is None and (numbers := self._measurements(texts)) is not None:
            self.add_numbers(numbers, [texts[row] for row in np.flatnonzero(np.isnan(numbers)).tolist()])
        else:
            self._parts.append(self._codes(texts) if order is None else self._codes(texts).take(order))

    def _codes(self, texts: Sequence[str]) -> Array:
        codes = np.fromiter(map(self._positions.__getitem__, texts), np.int32, len(texts))
        return codes.astype(np.min_scalar_type(-len(self._positions)), copy=False)

    def _measurements(self, texts: Sequence[str]) -> Array | None:
        """Plain numbers are converted all at once, but for one that stays text to show their decimal mark."""
        lines = "\n".join(["", *texts, ""])
        mark = self._decimal or ("," if lines.count(",", 0, 4000) > lines.count(".", 0, 4000) else ".")
        if len(set(_NOT_PLAIN[mark].findall(lines, 0, 4000))) > _FEW or lines.count("\n") != len(texts) + 1:
            return None
        if len(odd := Counter(_NOT_PLAIN[mark].findall(lines))) > _FEW:
            return None
        blanked = dict.fromkeys((other.replace(mark, ".") for other in odd), "nan")
        pointed = texts if mark == "." else lines.replace(",", ".").split("\n")[1:-1]
        numbers = np.array(list(map(blanked.get, pointed, pointed)) if odd else pointed, dtype=float)
        lines = _NOT_PLAIN[mark].sub("\n", lines) if mark in "".join(odd) else lines
        if shown := _CERTAIN_MARK[mark].search(lines) or re.search(f"[{mark}][0-9]", lines):
            numbers[lines.count("\n", 1, shown.start())] = np.nan
        self.mark = mark if shown else ""
        self.gap = next((text for text, _ in odd.most_common() if not numeral(text)), "")
        return numbers

    def finished(self) -> Cells:
        codes, texts = np.concatenate(self._parts), list(self._positions)
        numbers, whole = self._numbers[: len(codes)] if NUMBER in codes else None, "".join(texts)
        tidied = list(map(str.strip if whole.isascii() and "'" not in whole else tidy, texts))
        if tidied == texts:
            return Cells(codes, texts, numbers)
        positions = _positions([""])
        lookup = np.array([*map(positions.__getitem__, tidied), NUMBER], dtype=codes.dtype)
        return Cells(lookup[codes], list(positions), numbers)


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


class GridBuilder:
    def __init__(self, name: str, separator: str, new_column: Callable[[int], ColumnBuilder]) -> None:
        self.name, self.separator, self.height, self._new_column = name, separator, 0, new_column
        self.columns: list[ColumnBuilder] = []
        self._widths: list[Array] = [np.zeros(0, dtype=np.int8)]

    def add_texts(self, rows: Sequence[Sequence[str]], order: Array | None = None) -> None:
        """Add the rows, or those at the positions in `order`, where one may come many times."""
        self.grow(np.fromiter(map(len, rows), np.int32)[slice(None) if order is None else order])
        for column, texts in zip(self.columns, chain(zip_longest(*rows, fillvalue=""), repeat([""] * len(rows)))):
            column.add_texts(texts, order)

    def grow(self, widths: Array) -> None:
        """Make room for rows of these widths. Each column must then be given its new cells."""
        width = max(len(self.columns), int(widths.max(initial=0)))
        check_size(self.name, self.height + len(widths), width)
        for at in range(len(self.columns), width):
            self.columns.append(self._new_column(at))
            self.columns[at].add_texts([""], np.zeros(self.height, dtype=np.int8))
        self.height += len(widths)
        self._widths.append(widths.astype(np.min_scalar_type(-width - 2)))

    def finished(self, quotes_labels: bool) -> CellGrid:
        columns = [column.finished() for column in self.columns]
        return CellGrid(self.name, columns, np.concatenate(self._widths), self.separator, quotes_labels)


def check_size(name: str, height: int, width: int, most: int = MOST_CELLS) -> None:
    if height * width > most:
        raise DecideError(
            f"{name} spans {height:,} rows and {width:,} columns, which is past the limit of {most:,} cells.",
            "Delete any stray cells far from the table, or save only the columns that you need.",
        )
