"""The regular lines of a long text file, read by pyarrow.

Arrays pass between it and numpy as buffers, because its own conversions import pandas, which takes as long as the read.
"""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from decidelang.core.vector import Array
from decidelang.files.cells import MOST_GRADES, Cells
from decidelang.files.numerals import PLAIN, SAMPLE, measurements


def coded_lines(text: str) -> Cells:
    """Each whole line as a cell."""
    table = csv.read_csv(
        pa.py_buffer(text.encode()),
        csv.ReadOptions(column_names=["line"]),
        csv.ParseOptions(delimiter="\x01", quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(column_types={"line": pa.dictionary(pa.int32(), pa.string())}, check_utf8=False),
    )
    chunks = table["line"].unify_dictionaries().chunks
    order = np.concatenate([_to_numpy(chunk.indices, np.int32) for chunk in chunks], dtype=np.intp)
    return Cells(order, chunks[0].dictionary.to_pylist())


def release_memory() -> None:
    pa.default_memory_pool().release_unused()


def columns(lines: str, separator: str, decimal: str | None, verbatim: Collection[int]) -> list[Cells]:
    """Nothing unless each line is one row, all are of one width, and the csv module would split them alike."""
    has_spaces, has_quotes = " " in lines, '"' in lines
    if has_spaces and _skips_spaces(lines, separator):
        return []
    # A blank line is added, which a quotation mark that is left open takes in.
    data = (lines + ("\n" if lines.endswith("\n") else "\n\n")).encode(errors="replace")
    most_columns = data.count(separator.encode(), 0, data.find(b"\n")) + 1
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=len(data), autogenerate_column_names=True),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(column_types={f"f{at}": pa.string() for at in range(most_columns)}, check_utf8=False),
        )
    except ValueError:
        return []
    if has_quotes and len(table) != data.count(b"\n"):
        return []
    found = [column.chunk(0)[:-1] for column in table.columns]
    if has_spaces:
        found = [pc.ascii_ltrim(texts, " ") for texts in found]
    return [_coded(texts) if at in verbatim else _converted(texts, decimal) for at, texts in enumerate(found)]


def _skips_spaces(lines: str, separator: str) -> bool:
    """Whether the csv module, which skips the spaces that start a cell, would find other cells for that."""
    if separator == " ":
        return "  " in lines
    return ' "' in lines and bool(re.search(f'(?:^|[\n{re.escape(separator)}]) +"', lines))


def _coded(texts: pa.Array) -> Cells:
    coded = texts.dictionary_encode()
    codes = _to_numpy(coded.indices, np.int32).astype(np.min_scalar_type(-len(coded.dictionary) - 1))
    return Cells(codes, coded.dictionary.to_pylist())


def _converted(texts: pa.Array, decimal: str | None) -> Cells:
    """The first cells show whether these are measurements, and their decimal mark."""
    if not (found := measurements(texts[:SAMPLE].to_pylist(), decimal, MOST_GRADES)):
        return _coded(texts)
    first, mark = found
    numbers = _numbers(texts, mark)
    numbers[:SAMPLE] = first
    return _coded(_take(texts, np.flatnonzero(np.isnan(numbers)))).among(numbers)


def _numbers(texts: pa.Array, mark: str) -> Array:
    """NaN for all but plain numbers with this decimal mark or, if it is "", plain whole numbers."""
    starts = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1)
    initials = np.frombuffer(texts.buffers()[2], np.uint8).take(starts[:-1], mode="clip")
    rows = np.flatnonzero((initials <= ord("9")) & (np.diff(starts) > 0))
    figures = texts if len(rows) == len(texts) else _take(texts, rows)
    if mark == ",":
        figures = pc.replace_substring(pc.replace_substring(figures, ".", "?"), ",", ".")
    try:
        values = figures.cast(pa.float64() if mark else pa.int64())
    except ValueError:  # Only then is it worth looking at each cell.
        plain = pc.match_substring_regex(figures, f"^{PLAIN['.']}$" if mark else "^-?[0-9]{1,15}$")
        rows, values = rows[_to_numpy(pc.indices_nonzero(plain), np.int64)], figures.filter(plain).cast(pa.float64())
    numbers = np.full(len(texts), np.nan)
    numbers[rows] = _to_numpy(values, np.float64 if values.type == pa.float64() else np.int64)
    may_be_ids = (abs(numbers) >= 1e15) | ((initials == ord("0")) & (numbers == np.floor(numbers)))
    numbers[may_be_ids] = np.nan
    return numbers


def _to_numpy(values: pa.Array, dtype: type) -> Array:
    return np.frombuffer(values.buffers()[1], dtype, len(values))


def _take(texts: pa.Array, rows: Array) -> pa.Array:
    return texts.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)]))
