"""Long runs of regular rows, split by Arrow. Only calls that do not make Arrow import pandas are used."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.csv

from decidelang.core.vector import Array
from decidelang.files.cells import ColumnBuilder, GridBuilder

SAMPLE_LINES = 2000
MANY_TEXTS = 20_000
_ENCODED = pa.dictionary(pa.int32(), pa.string())
_UNAMBIGUOUS = r"^-?(0([.,][0-9]+)?|[1-9][0-9]{0,14}([.,]([0-9]{1,2}|[0-9]{4,}))?)$"

Splitter = Callable[[str], list[list[str]]]


def add_in_bulk(builder: GridBuilder, block: str, separator: str, split: Splitter) -> bool:
    """Add a row for each line, exactly as `split` would. False, with nothing added, if the lines are irregular."""
    lines = block[: 100 * SAMPLE_LINES].split("\n")[:-1][:SAMPLE_LINES]
    if len(lines) < 2 or any(line.count('"') % 2 for line in lines):
        return False
    try:
        if 3 * len(set(lines)) < len(lines) and _add_repeated_lines(builder, block, split):
            return True
        return _add_columns(builder, block, separator, split("\n".join(lines)))
    except pa.ArrowInvalid:
        return False


def _read(block: str, types: list[pa.DataType], separator: str, quote: str | bool) -> list[pa.ChunkedArray]:
    names = [str(position) for position in range(len(types))]
    return pyarrow.csv.read_csv(
        pa.BufferReader(block.encode()),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict(zip(names, types)), check_utf8=False),
    ).columns


def _add_repeated_lines(builder: GridBuilder, block: str, split: Splitter) -> bool:
    """A file of yes/no results has few distinct lines, and each needs splitting only once."""
    lines = _read(block, [_ENCODED], "\x1f", quote=False)[0].combine_chunks()
    distinct = lines.dictionary.to_pylist()
    if any(line.count('"') % 2 for line in distinct):
        return False
    rows = split("\n".join([*distinct, ""]))
    if len(rows) != len(distinct):
        return False
    builder.add(rows, order=_array(lines.indices).astype(np.intp))
    return True


def _add_columns(builder: GridBuilder, block: str, separator: str, sample: list[list[str]]) -> bool:
    has_quotes = '"' in block
    if not separator.isascii() or separator == " " or (has_quotes and (f'{separator} "' in block or '  "' in block)):
        return False
    types = [pa.string() if 2 * len(set(cells)) > len(cells) else _ENCODED for cells in zip(*filter(None, sample))]
    if not types:
        return False
    sources = _read(block, types, separator, quote='"')
    if has_quotes and (len(sources[0]) != block.count("\n") or _has_open_quote(sources[-1]) or '\n "' in block):
        return False
    builder.grow(np.full(len(sources[0]), len(types), dtype=np.int32))
    for column, source in zip(builder.columns, sources):
        column.add_codes(_codes(column, source.combine_chunks()))
    for column in builder.columns[len(types) :]:
        column.add_codes(np.zeros(len(sources[0]), dtype=np.int8))
    return True


def _has_open_quote(last_column: pa.ChunkedArray) -> bool:
    """A quotation mark left open at the end of a chunk takes in that chunk's last newline."""
    return any(chunk[-1].as_py().endswith("\n") for chunk in last_column.chunks if len(chunk))


def _codes(column: ColumnBuilder, texts: pa.Array) -> Array:
    if texts.type == _ENCODED:
        return _codes(column, texts.dictionary).take(_array(texts.indices))
    codes = _codes_of_many(column, texts) if len(texts) > MANY_TEXTS else column.text_codes(texts.to_pylist())
    return np.asarray(codes, dtype=column.code_type)


def _codes_of_many(column: ColumnBuilder, texts: pa.StringArray) -> Array:
    """Numbers that can be read in only one way are converted here, which spares making a Python string of each."""
    import pyarrow.compute as compute

    is_number = compute.match_substring_regex(texts, _UNAMBIGUOUS)
    numbers = texts.filter(is_number)
    letters = numbers.buffers()[2].to_pybytes() if len(numbers) else b""
    marks = {mark for mark in ".," if mark.encode() in letters}
    column.marks |= marks
    if len(marks) == 1 and len(numbers) < len(texts):
        is_number = compute.match_substring_regex(texts, rf"^-?(0|[1-9][0-9]{{0,14}})([{min(marks)}][0-9]+)?$")
        numbers = texts.filter(is_number)
    if "," in marks:
        numbers = compute.replace_substring(numbers, ",", ".")
    others = texts.filter(compute.invert(is_number)).dictionary_encode()
    chosen = _array(is_number.cast(pa.uint8())).astype(bool)
    codes = np.empty(len(texts), dtype=np.int32)
    if len(numbers):
        codes[chosen] = column.number_codes(_array(numbers.cast(pa.float64())))
    if len(others):
        codes[~chosen] = np.array(column.text_codes(others.dictionary.to_pylist()))[_array(others.indices)]
    return codes


def _array(values: pa.Array) -> Array:
    return np.from_dlpack(values)
