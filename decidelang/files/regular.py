"""The regular lines of a long text file, read by numpy or pandas in the forms that the lines before them have shown."""

import io
from typing import Any

import numpy as np

from decidelang.core.vector import Array
from decidelang.files.cells import ColumnBuilder, GridBuilder

_PIECE = 2**16
Part = list[Array | None]
"""For some lines, each column's numbers or texts; None if its cells were taken for something else."""


def add_regular(builder: GridBuilder, block: str, try_numpy: bool) -> bool:
    """Add the lines if each is a full row. A column with a number that could mean anything else is added as texts."""
    columns, separator, data = builder.columns, builder.separator, block.encode(errors="replace")
    letters = np.frombuffer(data, np.uint8)
    ends_cell = letters == ord("\n")
    height = np.count_nonzero(ends_cell)
    ends_cell |= letters == ord(separator)
    if b'"' in data:
        ends_cell &= ~np.logical_xor.accumulate(letters == ord('"'))
    if np.count_nonzero(ends_cell) != height * len(columns):
        return False
    if zeros := _leading_zeros(data, separator):
        for at in np.unique(np.searchsorted(np.flatnonzero(ends_cell), zeros) % len(columns)):
            columns[at].mark = None
    try:
        parts = (try_numpy and _by_numpy(block, columns, separator)) or _by_pandas(data, columns, separator)
        by_column = list(zip(columns, *parts, strict=True))
    except ValueError:
        return False
    if misread := [column for column, *pieces in by_column if not all(map(_is_exact, pieces))]:
        for column in misread:
            column.mark = None
        return add_regular(builder, block, try_numpy)
    if sum(map(len, by_column[0][1:])) != height:
        return False
    builder.grow(np.full(height, len(columns)))
    for column, *pieces in by_column:
        gaps = [column.gap]
        for cells in pieces:
            if cells.dtype == float:
                column.add_numbers(cells, gaps)
            else:
                column.add_texts(cells.tolist())
    return True


def _leading_zeros(data: bytes, separator: str) -> list[int]:
    """Where a cell starts as 007 does, after any space or quotation mark. As an identifier, that is not 7."""
    found = [0] if data.startswith(b"0") and data[:2].isdigit() else []
    for start in range(0, len(data), _PIECE):  # Small arrays are much quicker to make.
        letters = np.frombuffer(data[start : start + _PIECE + 2], np.uint8)
        before, first, second = letters[:-2], letters[1:-1], letters[2:]
        starts_cell = (before <= ord('"')) | (before == ord(separator))
        is_padded = starts_cell & (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
        found += (start + 1 + np.flatnonzero(is_padded)).tolist()
    return found


def _is_exact(cells: Array | None) -> bool:
    """As a number, an identifier of over 15 digits loses some."""
    return cells is not None and (cells.dtype != float or not (abs(cells) >= 1e15).any())


def _by_numpy(block: str, columns: list[ColumnBuilder], separator: str) -> list[Part]:
    """Nothing unless the lines have no quotation marks, and no decimals are missing."""
    lines = block.split("\n")[:-1]
    if '"' in block or separator == " " or any(column.mark == "," for column in columns) or not all(lines):
        return []
    forms = [("", float if column.mark else object) for column in columns]
    try:
        part = np.loadtxt(lines, forms, delimiter=separator, comments=None, unpack=True, ndmin=1)
    except ValueError:
        return []
    return [] if any(cells.dtype == float and np.isnan(cells).any() for cells in part) else [list(part)]


def _by_pandas(data: bytes, columns: list[ColumnBuilder], separator: str) -> list[Part]:
    from concurrent.futures import ThreadPoolExecutor

    import pandas as pd

    decimal = max(".,", key=[column.mark for column in columns].count)
    gaps = {at: [column.gap] for at, column in enumerate(columns) if column.mark in (decimal, "")}
    options: dict[str, Any] = {
        "dtype": {at: object for at in range(len(columns)) if at not in gaps},
        "dtype_backend": "numpy_nullable",
        "na_values": gaps,
        "keep_default_na": False,
        "skipinitialspace": True,
        "skip_blank_lines": False,
        "low_memory": False,
        # Since 3.1, pandas always finds the nearest number.
        **({"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}),
    }

    def cells(series: Any, column: ColumnBuilder) -> Array | None:
        """Among whole numbers, 1.000 may be a thousand."""
        if series.dtype.kind == "O":
            return series.to_numpy(object, na_value=column.gap) if series.name in gaps else series.to_numpy()
        return series.to_numpy(float, na_value=np.nan) if series.dtype.kind in ("if" if column.mark else "i") else None

    def read(lines: bytes) -> Part:
        frame = pd.read_csv(io.BytesIO(lines), sep=separator, decimal=decimal, header=None, engine="c", **options)
        return [cells(series, column) for (_, series), column in zip(frame.items(), columns, strict=True)]

    middle = data.find(b"\n", len(data) // 2) + 1
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(read, filter(None, (data[:middle], data[middle:]))))
