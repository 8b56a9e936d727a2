"""One column on its way from cells to a vector: what is known of it, and how to speak of it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_typed, listing
from decidelang.core.yes_no import NO_RESULT_WORDS, may_say_no_result, says_no_result
from decidelang.files.cells import NUMBER, Cells, looked_up, quoted
from decidelang.files.numerals import Numeral, numeral
from decidelang.files.options import ReadOptions, listed_for

PLAIN_GAPS = frozenset({"", "na", "n/a"})
EXCEL_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"})
NUMBER_GAPS = NO_RESULT_WORDS | EXCEL_ERRORS | {"nan", "null", ".", "<na>", "n.a."}

Doubt = tuple[str, str]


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
    def texts(self) -> dict[int, str]:
        """By code, the texts that some row holds and that are not gaps."""
        return {code: text for code in self.cells.used if not self.is_gap(text := self.cells.texts[code])}

    @cached_property
    def numerals(self) -> dict[int, Numeral]:
        return {code: found for code, text in self.texts.items() if (found := numeral(text))}

    @cached_property
    def words(self) -> dict[int, str]:
        """The texts that are not numbers."""
        return {code: text for code, text in self.texts.items() if code not in self.numerals}

    def unexplained(self, codes: Iterable[int], loosely: bool = False) -> list[int]:
        """Those of these texts that are not a way to say that there is no result."""
        says, texts = may_say_no_result if loosely else says_no_result, self.cells.texts
        return [code for code in codes if texts[code].casefold() in self.real or not says(texts[code])]

    def rows(self, codes: Iterable[int]) -> int:
        return int(np.count_nonzero(self.cells.holding(codes)))

    def remark(self, sentence: str) -> None:
        self.origin.remark(sentence, self.name)

    def remark_on_gaps(self, codes: Iterable[int]) -> None:
        texts = {self.cells.texts[code].casefold(): self.cells.texts[code] for code in codes}
        shown = sorted(key if key in NO_RESULT_WORDS else texts[key] for key in texts.keys() - PLAIN_GAPS)
        if shown:
            verb = "is" if len(shown) == 1 else "are"
            self.remark(f"{listing(map(quoted, shown), most=5)} {verb} read as no result.")

    def at(self, row: int, cell: str) -> str:
        return f"Row {self.origin.row_numbers[row]} of {self.origin.name} has {cell} in column `{self.name}`"

    def first(self, codes: Iterable[int]) -> tuple[int, str]:
        """The first of these texts in the column, and the start of a sentence that points to it."""
        row = int(self.cells.holding(codes).argmax())
        return int(self.cells.codes[row]), self.at(row, quoted(self.cells.text(row)))

    def stray_doubt(self, codes: list[int], expected: str, limits: bool = False) -> Doubt:
        """For texts that do not belong among the others."""
        rows, typed = self.rows(codes), as_typed([f'"{self.cells.texts[code]}"' for code in codes[:5]])
        remedy = "Correct it in the file or, if there is no result, empty the cell."
        if len(typed) < 100 and typed.isprintable() and typed.count('"') == 2 * len(codes[:5]):
            past = f"`above {typed}` if it is too high to measure, `below {typed}` if too low, or " if limits else ""
            remedy = f"To `load`, add {past}`missing {typed}` if there is no result. If it is a slip, correct the file."
        if rows == 1 and self.cells.codes[0] in codes:
            remedy = f"If that row gives units, delete it. Otherwise: {remedy}"
        others = f" ({rows:,} such rows)" if rows > 1 else ""
        return f"{self.first(codes)[1]}, where {expected} is expected{others}.", remedy

    def numbers(self, values: dict[int, float]) -> Array:
        """Each row's number, given those of some texts."""
        cells, lookup = self.cells, np.full(len(self.cells.texts), np.nan)
        lookup[list(values)] = list(values.values())
        if cells.numbers is None:
            return looked_up(lookup, cells.codes)
        rows = np.flatnonzero(cells.codes != NUMBER)
        cells.numbers[rows] = lookup[cells.codes[rows]]
        return cells.numbers

    def as_words(self, words: dict[int, str]) -> Vector:
        """Text, given the word that some texts stand for. The others are missing."""
        levels = {word: at for at, word in enumerate(dict.fromkeys(words.values()))}
        lookup = np.full(len(self.cells.texts) + 1, MISSING, dtype=np.int32)
        lookup[list(words)] = [levels[word] for word in words.values()]
        return Vector("text", lookup[self.cells.codes], tuple(levels))
