"""Settle what each column holds, and say what was assumed on the way."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from decidelang.core.scales import signed
from decidelang.core.vector import Array, Vector
from decidelang.core.words import listing
from decidelang.core.yes_no import NO_RESULT_WORDS
from decidelang.files.cells import Cells
from decidelang.files.column import PLAIN_GAPS, Column, Origin
from decidelang.files.dates import Readings, readings
from decidelang.files.number_columns import as_numbers, certain_marks, for_one_column, without_codes
from decidelang.files.numerals import numeral
from decidelang.files.options import ReadOptions
from decidelang.files.text_columns import as_dates, as_grades, as_text, as_timestamps, dates_in, orders_of

SAMPLE_ROWS = 2000
_NO_CELLS = Cells(np.zeros(0, dtype=np.int8), [""])


class ColumnReader:
    """Types the columns of one table together, as one can show another's decimal mark or order of day and month."""

    def __init__(self, source: str, row_numbers: Array, options: ReadOptions, separator: str = "") -> None:
        self._origin = Origin(source, row_numbers, options, separator)

    def vectors(self, columns: Mapping[str, Cells | Vector]) -> dict[str, Vector]:
        """A vector for each column. One that is a vector already is only searched for codes for missing."""
        raw = [Column(name, cells, self._origin) for name, cells in columns.items() if isinstance(cells, Cells)]
        vectors = {column.name: as_text(column) for column in raw if _plainly_text(column)}
        vectors |= {column.name: times for column in raw if (times := as_timestamps(column)) is not None}
        raw = [column for column in raw if column.name not in vectors]
        numeric = [
            one for one in raw if not one.words or len(one.words) <= len(one.numerals) + len(one.cells.distinct_numbers)
        ]
        marks = certain_marks(found for column in numeric for found in column.numerals.values())
        dates = {column.name: dates_in(column) for column in raw}
        orders = {found[0] for column in raw if len(found := orders_of(column, dates[column.name])) == 1}
        vectors |= {column.name: _vector(column, marks, dates[column.name], orders) for column in raw}
        for name, vector in columns.items():
            if isinstance(vector, Vector):
                column = Column(name, _NO_CELLS, self._origin)
                vectors[name] = without_codes(column, vector) if vector.kind == "number" else vector
        return {name: _sparing_others(name, vectors) for name in columns}

    def remark(self, sentence: str, column: str) -> None:
        """Note something once for all the columns that it applies to."""
        self._origin.remarks[sentence][column] = None

    @property
    def notes(self) -> list[str]:
        return [f"In {_named(columns)}, {sentence}" for sentence, columns in self._origin.remarks.items()]


def _plainly_text(column: Column) -> bool:
    """Spares a long column of names a search for numbers and dates."""
    cells = column.cells
    if len(cells.texts) < SAMPLE_ROWS:
        return False
    filled = np.flatnonzero(cells.codes)
    sample = [cells.text(row) for row in filled[:: len(filled) // SAMPLE_ROWS + 1].tolist()]
    words = [text for text in sample if not column.is_gap(text)]
    return 20 * sum(bool(numeral(signed(text)[1]) or readings(text)) for text in words[:200]) < len(words[:200])


def _vector(column: Column, marks: set[str], dates: dict[int, Readings], orders: set[str]) -> Vector:
    cells = column.cells
    only_gaps = not column.texts and cells.numbers is None
    if only_gaps and any(cells.texts[code].casefold() in NO_RESULT_WORDS - PLAIN_GAPS for code in cells.used):
        return as_text(column)
    for reading in (
        lambda: as_dates(column, dates, orders),
        lambda: as_grades(column),
        lambda: as_numbers(column, marks),
    ):
        if (found := reading()) is not None:
            return found if isinstance(found, Vector) else as_text(column, found)
    return as_text(column)


def _sparing_others(name: str, vectors: dict[str, Vector]) -> Vector:
    vector = vectors[name]
    for other in vectors.values() if vector.suspects else ():
        if other.kind == "number" and np.isin(other.values, list({*vector.suspects} - {*other.suspects})).any():
            return for_one_column(name, vector)
    return vector


def cells_of(vector: Vector) -> Cells | Vector:
    """A column of a table, to be typed afresh. An order that was stated, which the words do not show, is kept."""
    if vector.kind != "text" or (vector.scale and vector.scale.name in ("ordered", "date")):
        return vector
    cells = Cells.of([*(vector.scale.saved() if vector.scale else vector.levels), ""])
    return replace(cells, codes=cells.codes[vector.values])


def _named(columns: Iterable[str]) -> str:
    return listing((f"`{name}`" for name in columns), most=6)
