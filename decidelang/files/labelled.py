"""SPSS and Stata files, with their value labels and their own codes for missing values."""

import io
from typing import Any

import numpy as np
import pyreadstat

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import listing
from decidelang.files.cells import Cells, exact_decimals, plain_cell, tidy
from decidelang.files.columns import ColumnReader
from decidelang.files.options import Loaded, ReadOptions


def read_labelled(data: bytes, name: str, program: str, options: ReadOptions) -> Loaded:
    read = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    try:
        content, about = read(io.BytesIO(data), user_missing=True, output_format="dict")
    except Exception:
        raise DecideError(
            f"{name} is damaged, or was not saved by {program}.", f"Save it again from {program}, or export it as CSV."
        ) from None
    height = min(map(len, content.values()), default=0)
    if not height:
        raise DecideError(f"{name} has column names but no rows of data.", "Check that the whole table was saved.")
    row_numbers = np.arange(1, height + 1)
    column_reader = ColumnReader(name, row_numbers, options)
    columns = {
        tidy(str(column)): _column(column, list(values)[:height], about, column_reader)
        for column, values in content.items()
    }
    return Loaded(Table(column_reader.vectors(columns)), column_reader.notes, row_numbers)


def _column(name: str, values: list[Any], about: Any, column_reader: ColumnReader) -> Cells | Vector:
    storage = about.readstat_variable_types.get(name)
    ranges, tags = about.missing_ranges.get(name, []), about.missing_user_values.get(name, [])

    labels = {value: tidy(label) for value, label in about.variable_value_labels.get(name, {}).items()}

    def is_missing(value: Any) -> bool:
        comparable = [one for one in ranges if type(one["lo"]) is type(value)]
        return value in tags or any(one["lo"] <= value <= one["hi"] for one in comparable)

    labels = {value: label for value, label in labels.items() if not is_missing(value)}
    if (ranges or tags) and (absent := {value for value in set(values) if is_missing(value)}):
        codes = sorted(f".{value}" if value in tags else cell_text(plain_cell(value)) for value in absent)
        column_reader.remark(f"what the file marks as missing ({listing(codes, most=6)}) is read as no result.", name)
        values = [None if value in absent else value for value in values]
    if storage == "string" and labels:
        column_reader.remark("the values are replaced by their labels.", name)
        values = [labels.get(value, value) for value in values]
    if not set(map(type, values)) <= {int, float, type(None)}:
        return Cells.of(map(plain_cell, values))
    numbers = np.array(values, dtype=np.float64)
    named = {float(value): label for value, label in labels.items() if not isinstance(value, str)}
    return Vector("number", exact_decimals(numbers) if storage == "float" else numbers, labels=named)
