"""The regular lines of a long text file, read by numpy or pandas in the forms that the lines before them have shown."""

import io
from typing import Any

import numpy as np

from decidelang.core.vector import Array
from decidelang.files.cells import GridBuilder


def add_plain(builder: GridBuilder, block: str, separator: str) -> bool:
    """Add the lines if each is a full row with no quotation marks, and no decimals are missing."""
    marks, lines = [column.mark for column in builder.columns], block.split("\n")[:-1]
    if '"' in block or separator == " " or "," in marks or not all(lines):
        return False
    forms = [("", float if mark else object) for mark in marks]
    try:
        parsed = np.loadtxt(lines, forms, delimiter=separator, comments=None, unpack=True, ndmin=1)
    except ValueError:
        return False
    if any(mark and np.isnan(cells).any() for mark, cells in zip(marks, parsed)):
        return False
    builder.grow(np.full(len(lines), len(marks)))
    for column, cells in zip(builder.columns, parsed):
        if column.mark:
            column.add_numbers(cells, [])
        else:
            column.add_texts(cells.tolist())
    return True


def add_regular(builder: GridBuilder, block: bytes, separator: str) -> bool:
    """Add the lines if each is a full row, and if no number in them could mean anything else."""
    columns, letters = builder.columns, np.frombuffer(block, np.uint8)
    height, between = np.count_nonzero(letters == ord("\n")), letters == ord(separator)
    if b'"' in block:
        between &= ~np.logical_xor.accumulate(letters == ord('"'))
    if np.count_nonzero(between) != height * (len(columns) - 1):
        return False
    from concurrent.futures import ThreadPoolExecutor

    import pandas as pd

    marks = [column.mark for column in columns]
    decimal = max(".,", key=marks.count)
    numeric = {decimal, ""} if "" in marks and not _has_leading_zero(letters, separator) else {decimal}
    gaps = {at: [column.gap] for at, column in enumerate(columns) if column.mark in numeric}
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

    def read(lines: bytes) -> list[Any]:
        frame = pd.read_csv(io.BytesIO(lines), sep=separator, decimal=decimal, header=None, engine="c", **options)
        return [series.array for _, series in frame.items()]

    middle = block.find(b"\n", len(block) // 2) + 1
    try:
        with ThreadPoolExecutor(2) as pool:
            halves = list(pool.map(read, filter(None, (block[:middle], block[middle:]))))
    except ValueError:
        return False
    if sum(len(half[0]) for half in halves) != height or not all(_as_expected(half, marks) for half in halves):
        return False
    builder.grow(np.full(height, len(columns)))
    for at, column in enumerate(columns):
        for cells in (half[at] for half in halves):
            if cells.dtype.kind in "if":
                column.add_numbers(cells.to_numpy(float, na_value=np.nan), gaps[at])
            elif at in gaps:
                column.add_texts(cells.to_numpy(object, na_value=gaps[at][0]).tolist())
            else:
                column.add_texts(np.asarray(cells).tolist())
    return True


def _has_leading_zero(letters: Array, separator: str) -> bool:
    """Whether a cell starts as 007 does, which as an identifier is not 7."""
    is_digit = (letters >= ord("0")) & (letters <= ord("9"))
    zeros = np.flatnonzero((letters[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2])
    starts_one = letters[0] == ord("0") and is_digit[1]
    return bool(starts_one or np.isin(letters[zeros], [*map(ord, f'\n "{separator}')]).any())


def _as_expected(columns: list[Any], marks: list[str | None]) -> bool:
    """Among whole numbers, 1.000 may be a thousand; and long ones lose digits."""
    return len(columns) == len(marks) and all(
        abs(cells.to_numpy(float, na_value=0)).max() < 1e15 if kind == "i" else kind == "O" or (kind == "f" and mark)
        for cells, mark, kind in zip(columns, marks, (cells.dtype.kind for cells in columns))
    )
