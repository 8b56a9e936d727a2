"""One column on its way from cells to a vector: what is known of it, and how to speak of it."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array, Vector
from decidelang.core.words import as_typed, listing
from decidelang.core.yes_no import NO_RESULT_WORDS, may_say_no_result, says_no_result
from decidelang.files.cells import NUMBER, Cells, looked_up, quoted
from decidelang.files.numerals import Numeral, numeral
from decidelang.files.options import ReadOptions, listed_for

PLAIN_GAPS = frozenset({"", "na", "n/a"})
EXCEL_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"})
NUMBER_GAPS = NO_RESULT_WORDS | EXCEL_ERRORS | {"nan", "null", ".", "<na>", "n.a."}


class Doubt(Exception):
    """What stands in the way of a column's type, and the remedy. The column is left as text, which keeps them."""


@dataclass
class Origin:
    """The table that the columns come from, and what has been assumed about them so far."""

    name: str
    row_numbers: Array
    options: ReadOptions
    separator: str = ""
    remarks: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    @staticmethod
    def counted(name: str, height: int, options: ReadOptions) -> "Origin":
        """For a file that holds its column names apart from its rows."""
        if not height:
            raise DecideError(f"{name} has no rows of data.", "Check that the whole table was saved.")
        return Origin(name, np.arange(1, height + 1), options)

    def remark(self, sentence: str, column: str) -> None:
        """Note something once for all the columns that it applies to."""
        self.remarks[sentence][column] = None


@dataclass
class Column:
    name: str
    cells: Cells
    origin: Origin

    @cached_property
    def missing(self) -> frozenset[str]:
        return listed_for(self.name, self.origin.options.missing)

    @cached_property
    def real(self) -> frozenset[str]:
        return listed_for(self.name, self.origin.options.real)

    def is_gap(self, text: str) -> bool:
        key = text.casefold()
        return key in self.missing or (key in NUMBER_GAPS and key not in self.real)

    @cached_property
    def held(self) -> list[str]:
        """The texts that some row holds, the blank apart."""
        return list(map(self.cells.texts.__getitem__, self.cells.used))

    @cached_property
    def texts(self) -> list[str]:
        """Those that are not gaps."""
        return [text for text in self.held if not self.is_gap(text)]

    @cached_property
    def numerals(self) -> dict[str, Numeral]:
        return {text: found for text in self.texts if (found := numeral(text))}

    @cached_property
    def words(self) -> list[str]:
        """The texts that are not numbers."""
        return [text for text in self.texts if text not in self.numerals]

    def spelt_out(self) -> "Column":
        return self if self.cells.numbers is None else replace(self, cells=self.cells.spelt_out())

    def strays(self, understood: Container[str], loosely: bool = False) -> list[str]:
        """The texts that are neither understood nor a way to say that there is no result."""
        says = may_say_no_result if loosely else says_no_result
        others = (text for text in self.texts if text not in understood)
        return [text for text in others if text.casefold() in self.real or not says(text)]

    def rows(self, texts: Iterable[str]) -> int:
        return int(np.count_nonzero(self.cells.holding(texts)))

    def first(self, texts: Iterable[str]) -> str:
        """Of these texts, the one that is highest in the column."""
        return self.cells.text(int(self.cells.holding(texts).argmax()))

    def remark(self, sentence: str) -> None:
        self.origin.remark(sentence, self.name)

    def remark_on_gaps(self, gaps: Iterable[str]) -> None:
        texts = {text.casefold(): text for text in gaps}
        if shown := sorted(key if key in NO_RESULT_WORDS else texts[key] for key in texts.keys() - PLAIN_GAPS):
            verb = "is" if len(shown) == 1 else "are"
            self.remark(f"{listing(map(quoted, shown), most=5)} {verb} read as no result.")

    def doubt(self, texts: Iterable[str], problem: str, remedy: str) -> Doubt:
        """Points to the first row that holds one of these texts."""
        row = int(self.cells.holding(texts).argmax())
        place = f"Row {self.origin.row_numbers[row]} of {self.origin.name}"
        return Doubt(f"{place} has {quoted(self.cells.text(row))} in column `{self.name}`, {problem}.", remedy)

    def stray_doubt(self, strays: list[str], expected: str, limits: bool = False) -> Doubt:
        """For texts that do not belong among the others."""
        rows, typed = self.rows(strays), as_typed([f'"{text}"' for text in strays[:5]])
        remedy = "Correct it in the file or, if there is no result, empty the cell."
        if len(typed) < 100 and typed.isprintable() and '"' not in "".join(strays[:5]):
            past = f"`above {typed}` if it is too high to measure, `below {typed}` if too low, or " if limits else ""
            remedy = f"To `load`, add {past}`missing {typed}` if there is no result. If it is a slip, correct the file."
        if rows == 1 and self.cells.text(0) in strays:
            remedy = f"If that row gives units, delete it. Otherwise: {remedy}"
        others = f" ({rows:,} such rows)" if rows > 1 else ""
        return self.doubt(strays, f"where {expected} is expected{others}", remedy)

    def numbers(self, values: Mapping[str, float]) -> Array:
        """Each row's number, given those of some texts. The others are remarked on as gaps."""
        self.remark_on_gaps(text for text in self.held if text not in values)
        cells, lookup = self.cells, np.array([values.get(text, np.nan) for text in self.cells.texts], dtype=float)
        if cells.numbers is None:
            return looked_up(lookup, cells.codes)
        rows = np.flatnonzero(cells.codes != NUMBER)
        cells.numbers[rows] = lookup[cells.codes[rows]]
        return cells.numbers

    def as_words(self, words: Mapping[str, str]) -> Vector:
        """Text, given the word that some texts stand for. The others, and numbers, are missing."""
        return Vector.text([*map(words.get, self.cells.texts), None]).take(self.cells.codes)
