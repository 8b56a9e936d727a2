"""Decide whether each column holds numbers or text, and say what was assumed on the way."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from decidelang.core.spelling import case_matters
from decidelang.core.vector import MISSING, Array, Vector, cell_text
from decidelang.core.words import listing
from decidelang.core.yes_no import NO_RESULT_WORDS
from decidelang.files.cells import Cells, quoted
from decidelang.files.numerals import Numeral, is_bound, numeral
from decidelang.files.options import ReadOptions

PLAIN_GAPS = frozenset({"", "na", "n/a"})
EXCEL_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"})
PROGRAM_GAPS = frozenset({".", "NaN", "nan", "<NA>"})
NUMBER_GAPS = NO_RESULT_WORDS | EXCEL_ERRORS | {"nan", "null", ".", "<na>", "n.a."}
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
EXACT_DIGITS = 15
SAMPLE_ROWS = 2000

Doubt = tuple[str, str]
Numerals = dict[int, Numeral]


class ColumnReader:
    """Types the columns of one table. They are taken together, as one column can show another's decimal mark."""

    def __init__(self, source: str, row_numbers: Array, options: ReadOptions, separator: str = "") -> None:
        self._source, self._row_numbers, self._options, self._separator = source, row_numbers, options, separator
        self._codes = {code.strip().casefold() for code in options.missing}
        self._code_values = [found.value for code in self._codes if (found := numeral(code)) and not found.otherwise]
        self._file_marks: set[str] = set()
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)
        self._doubts: list[tuple[str, str]] = []

    def vectors(self, columns: Mapping[str, Cells | Vector]) -> dict[str, Vector]:
        """A vector for each column. One that is a vector already only loses the user's codes for no result."""
        raw = {name: cells for name, cells in columns.items() if isinstance(cells, Cells)}
        parsed = {name: self._parsed(cells) for name, cells in raw.items() if not self._plainly_text(cells)}
        for name, (numerals, words) in parsed.items():
            if len(words) <= len(numerals) + len(raw[name].numbers):
                self._file_marks |= _marks(raw[name], numerals)
        vectors = {}
        for name, column in columns.items():
            if isinstance(column, Vector):
                is_number = column.kind == "number"
                vectors[name] = replace(column, values=self._uncoded(name, column.values)) if is_number else column
            else:
                vectors[name] = (
                    self._vector(name, column, *parsed[name]) if name in parsed else self._text(name, column)
                )
        return vectors

    def remark(self, sentence: str, column: str) -> None:
        """Note something once for all the columns that it applies to."""
        self._remarks[sentence][column] = None

    @property
    def notes(self) -> list[str]:
        notes = [f"In {_named(columns)}, {sentence}" for sentence, columns in self._remarks.items()]
        notes += [f"{message} The column is kept as text." for _, message in self._doubts[:3]]
        if others := [name for name, _ in self._doubts[3:]]:
            notes.append(f"Also kept as text, for values that are not plain numbers: {_named(others)}.")
        return notes

    def _plainly_text(self, cells: Cells) -> bool:
        """Spares a long column of names a search for numbers."""
        if len(cells.texts) < SAMPLE_ROWS:
            return False
        filled = np.flatnonzero(cells.codes)
        sample = [cells.text(row) for row in filled[:: len(filled) // SAMPLE_ROWS + 1].tolist()]
        return not any(numeral(text) or is_bound(text) or self._is_gap(text) for text in sample)

    def _is_gap(self, text: str) -> bool:
        return text.casefold() in NUMBER_GAPS or text.casefold() in self._codes

    def _parsed(self, cells: Cells) -> tuple[Numerals, list[int]]:
        """The codes of the texts that are numbers, and of those that are neither numbers nor gaps."""
        found = {code: numeral(cells.texts[code]) for code in cells.used if not self._is_gap(cells.texts[code])}
        return {code: one for code, one in found.items() if one}, [code for code, one in found.items() if not one]

    def _vector(self, name: str, cells: Cells, numerals: Numerals, words: list[int]) -> Vector:
        if words:
            return self._text(name, cells, self._word_doubt(name, cells, numerals, words))
        has_numbers = bool(numerals) or cells.has_numbers
        if not has_numbers and any(cells.texts[code].casefold() in NO_RESULT_WORDS - PLAIN_GAPS for code in cells.used):
            return self._text(name, cells)
        values = self._values(cells, numerals)
        doubt = (
            self._mark_doubt(name, cells, numerals, values)
            or self._unit_doubt(name, cells, numerals)
            or self._identifier_doubt(name, cells, numerals)
        )
        if doubt:
            return self._text(name, cells, doubt)
        self._remark_on_numbers(name, cells, numerals, values)
        lookup = np.concatenate([np.full(len(cells.texts), np.nan), cells.numbers])
        lookup[list(values)] = list(values.values())
        return Vector("number", self._uncoded(name, cells.looked_up(lookup)))

    def _values(self, cells: Cells, numerals: Numerals) -> dict[int, float]:
        """The value of each numeral, leaving out those such as 1,234 that nothing settles."""
        own = _marks(cells, numerals)
        grouping = {one.mark for one in numerals.values() if one.grouped}
        if self._options.decimal:
            marks = {self._options.decimal}
        elif self._separator == ",":
            marks = own or (set() if self._file_marks == {","} else {"."})
        else:
            marks = own or self._file_marks or (set() if self._separator == ";" else {"."})
        values = {}
        for code, one in numerals.items():
            if one.otherwise is None or marks == {one.mark}:
                values[code] = one.value
            elif len(marks) == 1 and (self._options.decimal or marks <= grouping):
                values[code] = one.otherwise
        return values

    def _uncoded(self, name: str, values: Array) -> Array:
        for code in self._code_values:
            if (coded := values == code).any():
                self.remark(f'"{cell_text(code)}" is read as no result.', name)
                values = np.where(coded, np.nan, values)
        return values

    def _remark_on_numbers(self, name: str, cells: Cells, numerals: Numerals, values: dict[int, float]) -> None:
        for code in cells.used:
            if code not in numerals:
                self._remark_on_gap(name, cells.texts[code])
        if "," in _marks(cells, numerals) and self._separator != ";" and not self._options.decimal:
            self.remark("commas are read as decimal marks.", name)
        if any(one.grouped or values[code] != one.value for code, one in numerals.items()):
            self.remark("thousands separators are ignored.", name)
        if any(one.unit == "%" for one in numerals.values()):
            self.remark("percentages are read as shares, so 45% is 0.45.", name)
        if any(_is_padded(cells.texts[code]) for code in numerals):
            self.remark("leading zeros are dropped, so 007 is 7.", name)

    def _remark_on_gap(self, name: str, text: str) -> None:
        if text.casefold() not in PLAIN_GAPS:
            shown = text.casefold() if text.casefold() in NO_RESULT_WORDS else text
            self.remark(f"{quoted(shown)} is read as no result.", name)

    def _text(self, name: str, cells: Cells, doubt: Doubt | None = None) -> Vector:
        entries = {code: cells.texts[code] for code in cells.used}
        if len(cells.numbers):
            held = np.unique(cells.codes[cells.codes < 0])[::-1]
            entries.update(zip(held.tolist(), map(cell_text, cells.numbers[held].tolist())))
        gaps = PLAIN_GAPS | EXCEL_ERRORS | self._codes
        positions: dict[str, int] = {}
        levels: list[str] = []
        targets, merged = [], ""
        texts, keys = entries.values(), list(map(str.casefold, entries.values()))
        cased = len(set(keys)) < len(keys) and case_matters([t for t, key in zip(texts, keys) if key not in gaps])
        if cased:
            self.remark("the values are read as genotypes, so letter case counts.", name)
        for text, key in zip(texts, keys):
            if key in gaps or text in PROGRAM_GAPS:
                self._remark_on_gap(name, text)
                targets.append(MISSING)
                continue
            key = text if cased else key
            position = positions.setdefault(plain := _without_slips(key), len(levels))
            if position == len(levels):
                levels.append(text)
            elif text.casefold() != levels[position].casefold():
                odd, levels[position] = (levels[position], text) if key == plain else (text, levels[position])
                self.remark(f"{quoted(odd)} is read as {quoted(levels[position])}.", name)
            elif not merged and text != levels[position]:
                merged = f"letter case is ignored, so {quoted(text)} is {quoted(levels[position])}."
            targets.append(position)
        if merged:
            self.remark(next((known for known in self._remarks if known.startswith("letter case is")), merged), name)
        if doubt:
            self._doubts.append((name, doubt[0]))
        lookup = np.full(len(cells.texts) + len(cells.numbers), MISSING, dtype=np.int32)
        lookup[list(entries)] = targets
        return Vector("text", cells.looked_up(lookup), tuple(levels), doubt=doubt)

    def _first(self, name: str, cells: Cells, codes: Iterable[int]) -> tuple[int, str]:
        """The first of these texts in the column, and the start of a sentence that points to it."""
        row = int(cells.holding(codes).argmax())
        place = f"Row {self._row_numbers[row]} of {self._source} has {quoted(cells.text(row))} in column `{name}`"
        return int(cells.codes[row]), place

    def _word_doubt(self, name: str, cells: Cells, numerals: Numerals, words: list[int]) -> Doubt | None:
        bounds = [code for code in words if is_bound(cells.texts[code])]
        if not numerals and not len(cells.numbers):
            return None
        odd = int(cells.holding(words).sum())
        numeric = int((cells.holding([*numerals, *bounds]) | (cells.codes < 0)).sum())
        if numeric < odd - int(cells.holding(bounds).sum()):
            return None
        code, place = self._first(name, cells, words)
        others = f" ({odd:,} rows in all are not numbers)" if odd > 1 else ""
        if code in bounds:
            return (
                f"{place}, which is a limit and not a number{others}.",
                "Replace each limit in the file with the number to use for it, such as the limit itself or half of it.",
            )
        spelt = [f'"{cells.texts[word]}"' for word in words[:5] if word not in bounds]
        codes = spelt[0] if len(spelt) == 1 else f"c({', '.join(spelt)})"
        correct = "Correct it in the file, or delete the row if it is not a case."
        can_be_typed = spelt and len(codes) < 100 and codes.isprintable() and codes.count('"') == 2 * len(spelt)
        return (
            f"{place}, where a number is expected{others}.",
            f"{correct} If it means no result, add `missing {codes}` to `load`."
            if can_be_typed
            else f"{correct} If there is no result, empty the cell.",
        )

    def _mark_doubt(self, name: str, cells: Cells, numerals: Numerals, values: dict[int, float]) -> Doubt | None:
        if len(values) == len(numerals):
            return None
        code, place = self._first(name, cells, numerals.keys() - values.keys())
        one = numerals[code]
        small, large = cell_text(one.value), cell_text(one.otherwise)
        return (
            f"{place}, which could mean {small} or {large}.",
            f'Add `decimal "{one.mark}"` to `load` for {small}, or `decimal "{_other(one.mark)}"` for {large}.',
        )

    def _unit_doubt(self, name: str, cells: Cells, numerals: Numerals) -> Doubt | None:
        units = {one.unit for one in numerals.values() if one.value} | ({""} if cells.has_numbers else set())
        if len(units) < 2 or ("%" not in units and len(units - {""}) < 2):
            return None
        unit = "%" if "%" in units else max(units)
        _, place = self._first(name, cells, (code for code, one in numerals.items() if one.unit == unit))
        return f"{place}, but other numbers there have no {unit} sign.", "Write the whole column in one unit."

    def _identifier_doubt(self, name: str, cells: Cells, numerals: Numerals) -> Doubt | None:
        """Identifiers that differ must stay different, which as numbers 01 and 1, or two long ones, would not."""
        remedy = "The column can serve as an identifier. To calculate with it, correct the value in the file."
        whole = {code: one.value for code, one in numerals.items() if cells.texts[code].isdigit()}
        if long := [code for code, value in whole.items() if _is_inexact(cells.texts[code], value)]:
            return f"{self._first(name, cells, long)[1]}, which has too many digits to be held as a number.", remedy
        if not any(_is_padded(cells.texts[code]) for code in whole):
            return None
        spellings = {value: cell_text(value) for value in cells.numbers.tolist()}
        for code, value in whole.items():
            if (other := spellings.setdefault(value, cells.texts[code])) != cells.texts[code]:
                return f"{self._first(name, cells, [code])[1]}, which may or may not be the same as {other}.", remedy
        return None


def _marks(cells: Cells, numerals: Numerals) -> set[str]:
    """The decimal marks that a column is certain to use."""
    return {one.mark for one in numerals.values() if one.mark and one.otherwise is None} | cells.marks


def _without_slips(text: str) -> str:
    """Text without what a typist adds by accident: a full stop after a word, doubled spaces, full-width letters."""
    if not text.isascii():
        text = text.translate(_NARROW)
    if "  " in text:
        text = " ".join(text.split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _is_padded(text: str) -> bool:
    return text[0] == "0" and len(text) > 1 and text.isdigit()


def _is_inexact(digits: str, value: float) -> bool:
    return len(digits) > EXACT_DIGITS and (math.isinf(value) or value > 2**53)


def _named(columns: Iterable[str]) -> str:
    return listing((f"`{name}`" for name in columns), most=6)
