"""Settle what each column holds, and say what was assumed on the way."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from decidelang.core.labels import Label
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.core.words import code_listing
from decidelang.core.yes_no import NO_RESULT_WORDS
from decidelang.files.cells import UNCALCULATED, Cells
from decidelang.files.column import PLAIN_GAPS, Column, Doubt, Origin
from decidelang.files.dates import Dates, as_timestamps, readings
from decidelang.files.number_columns import as_numbers, certain_marks, doubting_codes, without_codes
from decidelang.files.numerals import is_figure
from decidelang.files.options import Loaded, ReadOptions
from decidelang.files.text_columns import as_grades, as_text

SAMPLE_ROWS = 2000
_RECALCULATE = (
    "Open the file in a spreadsheet program, recalculate (Ctrl+Shift+F9 in LibreOffice) and save it. "
    "If the formulas really are all 0, paste them as values."
)


def typed(origin: Origin, columns: Mapping[str, Cells | Vector], labels: Mapping[str, Label] | None = None) -> Loaded:
    """Columns are typed together, as one can show another's decimal mark or order of day and month.

    One that is a vector already is only searched for codes for missing.
    """
    raw = [Column(name, cells, origin) for name, cells in columns.items() if isinstance(cells, Cells)]
    vectors = {column.name: quick for column in raw if (quick := _at_a_glance(column))}
    dates = [Dates(column) for column in raw if column.name not in vectors]
    numeric = [each.column for each in dates if _mostly_numbers(each.column)]
    marks = certain_marks(one for column in numeric for one in column.numerals.values())
    orders = {each.orders[0] for each in dates if len(each.orders) == 1}
    vectors |= {each.column.name: _vector(each, marks, orders) for each in dates}
    for name, vector in columns.items():
        if isinstance(vector, Vector):
            is_number = vector.kind == "number"
            vectors[name] = without_codes(Column(name, Cells.of([]), origin), vector) if is_number else vector
    for name, label in (labels or {}).items():
        vectors[name] = replace(vectors[name], label=label)
    notes = [f"In {code_listing(names, most=6)}, {said}" for said, names in origin.remarks.items()]
    return Loaded(Table({name: doubting_codes(origin, name, vectors) for name in columns}), notes, origin.row_numbers)


def _mostly_numbers(column: Column) -> bool:
    return not column.words or len(column.words) <= len(column.numerals) + len(column.cells.distinct_numbers)


def _at_a_glance(column: Column) -> Vector | None:
    """Spares a long column of names or of ISO dates a search of each text."""
    if len(column.cells.texts) < SAMPLE_ROWS or UNCALCULATED in column.cells.texts:
        return None
    filled = np.flatnonzero(column.cells.codes)
    sample = map(column.cells.text, filled[:: len(filled) // SAMPLE_ROWS + 1].tolist())
    texts = [text for text in sample if not column.is_gap(text)][:200]
    numbers_and_dates = sum(is_figure(text) or bool(readings(text)) for text in texts)
    return as_text(column) if 20 * numbers_and_dates < len(texts) else as_timestamps(column)


def _vector(dates: Dates, marks: set[str], orders: set[str]) -> Vector:
    column = dates.column
    only_gaps = not column.texts and column.cells.numbers is None
    if only_gaps and any(text.casefold() in NO_RESULT_WORDS - PLAIN_GAPS for text in column.held):
        return as_text(column)
    try:
        if UNCALCULATED in column.words:
            column.remark("the formulas seem never to have been calculated.")
            raise column.doubt([UNCALCULATED], "for a formula that seems never to have been calculated", _RECALCULATE)
        found = dates.vector(orders) or as_grades(column) or as_numbers(column, marks)
    except Doubt as doubt:
        return replace(as_text(column), doubt=doubt.args)
    return as_text(column) if found is None else found


def retyped(table: Table, name: str, options: ReadOptions, rows: Array | None = None) -> Loaded:
    """A table whose columns are settled afresh, as those of a file would be. `rows` are its rows' numbers there."""
    origin = Origin(name, np.arange(1, len(table) + 1) if rows is None else rows, options)
    labels = {column: vector.label for column, vector in table.columns.items()}
    return typed(origin, {column: _cells_of(vector) for column, vector in table.columns.items()}, labels)


def _cells_of(vector: Vector) -> Cells | Vector:
    """An order that was stated, which the words do not show, is kept."""
    if vector.kind != "text" or (vector.scale and vector.scale.name in ("ordered", "date")):
        return vector
    return Cells.of([*(vector.scale.saved() if vector.scale else vector.levels), ""]).take(vector.values)
