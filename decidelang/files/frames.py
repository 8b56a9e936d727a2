"""Tables to and from pandas, typed by the same rules as files."""

import numpy as np
import pandas as pd

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Vector
from decidelang.files.cells import Cells, exact_decimals, plain_cell, tidy
from decidelang.files.columns import ColumnReader
from decidelang.files.options import ReadOptions


def from_frame(frame: pd.DataFrame) -> Table:
    """A named index becomes a column; an unnamed one is dropped."""
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named_levels:
        frame = frame.reset_index(named_levels)
    columns: dict[str, Cells | Vector] = {}
    for label, series in frame.items():
        parts = label if isinstance(label, tuple) else (label,)
        name = "_".join(filter(None, (tidy(str(part)) for part in parts)))
        if name in columns:
            raise DecideError(f"The data frame has two columns called `{name}`.", "Give each a name of its own.")
        columns[name] = _column(series)
    return Table(ColumnReader("the data frame", np.arange(1, len(frame) + 1), ReadOptions()).vectors(columns))


def _column(series: pd.Series) -> Cells | Vector:
    kind = series.dtype.kind
    if kind == "b" or (series.dtype == object and pd.api.types.infer_dtype(series) == "boolean"):
        return Vector("logical", series.astype("boolean").astype("Int8").to_numpy(dtype=np.int8, na_value=MISSING))
    if kind in "iuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        if str(series.dtype).lower() in ("float32", "float[pyarrow]"):
            return Vector("number", exact_decimals(numbers))
        if kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return Vector("number", numbers)
    if series.dtype == object:
        return Cells.of("" if absent else plain_cell(value) for value, absent in zip(series, series.isna()))
    positions, distinct = series.factorize()
    return Cells.of([*map(plain_cell, distinct), ""]).take(positions)


def to_frame(table: Table) -> pd.DataFrame:
    """Numbers are floats with NaN for missing, yes/no values are nullable booleans, and text is strings."""
    columns: dict[str, object] = {}
    for name, vector in table.columns.items():
        if vector.kind == "logical":
            columns[name] = pd.arrays.BooleanArray(vector.values > 0, vector.missing)
        else:
            columns[name] = vector.array()
    return pd.DataFrame(columns, copy=True)
