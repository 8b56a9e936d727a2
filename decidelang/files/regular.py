"""The regular lines of a long text file, read by pandas in the forms that the lines before them have shown."""

import io
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from decidelang.core.vector import Array
from decidelang.files.cells import GridBuilder

_AS_WRITTEN: dict[str, Any] = {
    "engine": "c",
    "header": None,
    "keep_default_na": False,
    "skipinitialspace": True,
    "skip_blank_lines": False,
    "low_memory": False,
    "dtype_backend": "numpy_nullable",
    # Since 3.1, pandas always finds the nearest number.
    **({"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}),
}


def add_regular(builder: GridBuilder, block: bytes, separator: str) -> bool:
    """Add the lines if each is a full row, and if no number in them could mean anything else."""
    columns, letters = builder.columns, np.frombuffer(block, np.uint8)
    height, between = np.count_nonzero(letters == ord("\n")), letters == ord(separator)
    if b'"' in block:
        between &= ~np.logical_xor.accumulate(letters == ord('"'))
    if np.count_nonzero(between) != height * (len(columns) - 1):
        return False
    marks = [column.mark for column in columns]
    decimal = max(".,", key=marks.count)
    numeric = {decimal, ""} if "" in marks and not _has_leading_zero(letters, separator) else {decimal}
    gaps = {at: [column.gap] for at, column in enumerate(columns) if column.mark in numeric}
    as_text = {at: object for at in range(len(columns)) if at not in gaps}
    options = {"sep": separator, "decimal": decimal, "dtype": as_text, "na_values": gaps, **_AS_WRITTEN}
    middle = block.find(b"\n", len(block) // 2) + 1
    parts = block[:middle], block[middle:]
    try:
        with ThreadPoolExecutor(2) as pool:
            frames = list(pool.map(lambda half: pd.read_csv(io.BytesIO(half), **options), filter(None, parts)))
    except ValueError:
        return False
    halves = [[series.array for _, series in frame.items()] for frame in frames]
    if sum(map(len, frames)) != height or any(
        len(half) != len(marks) or any(map(_is_doubtful, half, marks)) for half in halves
    ):
        return False
    builder.grow(np.full(height, len(columns), dtype=np.int32))
    for half in halves:
        for at, (column, cells) in enumerate(zip(columns, half)):
            if cells.dtype.kind in "if":
                column.add_numbers(cells.to_numpy(float, na_value=np.nan), gaps[at])
            elif at in gaps or column.is_varied:
                column.add_texts(cells.to_numpy(object, na_value=gaps.get(at, [""])[0]).tolist())
            else:
                order, texts = pd.factorize(np.asarray(cells))
                column.add_texts(texts.tolist(), order)
    return True


def _has_leading_zero(letters: Array, separator: str) -> bool:
    """Whether a cell starts as 007 does, which as an identifier is not 7."""
    is_digit = (letters >= ord("0")) & (letters <= ord("9"))
    zeros = np.flatnonzero((letters[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2])
    starts_one = letters[0] == ord("0") and is_digit[1]
    return bool(starts_one or np.isin(letters[zeros], [*map(ord, f'\n "{separator}')]).any())


def _is_doubtful(cells: pd.api.extensions.ExtensionArray, mark: str | None) -> bool:
    """Among whole numbers, 1.000 may be a thousand; and long ones lose digits."""
    kind = cells.dtype.kind
    is_long = kind == "i" and np.abs(cells.to_numpy(float, na_value=0)).max() >= 1e15
    return is_long or kind in "bu" or (kind == "f" and not mark)
