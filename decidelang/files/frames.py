"""Tables to and from pandas, typed by the same rules as files."""

import numpy as np
import pandas as pd

from decidelang.core.errors import DecideError
from decidelang.core.scales import Scale
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Vector
from decidelang.files.cells import Cells, exact_decimals, plain_cell, tidy
from decidelang.files.column import Origin
from decidelang.files.columns import typed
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
    return typed(Origin("the data frame", np.arange(1, len(frame) + 1), ReadOptions()), columns).table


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
    if kind == "M" and isinstance(series.dtype, np.dtype | pd.DatetimeTZDtype):
        moments = series.dt.tz_localize(None).to_numpy(dtype="datetime64[s]")
        return Vector.dates((moments - np.datetime64(0, "s")) / np.timedelta64(1, "D"))
    if kind == "m":
        return Vector("number", series.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan) / 86_400)
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered and series.cat.categories.dtype.kind == "O":
        words = [tidy(str(word)) for word in series.cat.categories]
        return Vector.of([*words, None]).take(series.cat.codes.to_numpy()).on(Scale.stated(words))
    if series.dtype == object:
        return Cells.of("" if absent else plain_cell(value) for value, absent in zip(series, series.isna()))
    positions, distinct = series.factorize()
    return Cells.of([*map(plain_cell, distinct), ""]).take(positions)


def to_frame(table: Table) -> pd.DataFrame:
    """Numbers are floats with NaN for missing, yes/no values are nullable booleans, and text is strings.

    Dates are datetimes and grades ordered categories. A column with limits is text, such as "5" and "<5".
    """
    columns: dict[str, object] = {}
    for name, vector in table.columns.items():
        if vector.kind == "logical":
            columns[name] = pd.arrays.BooleanArray(vector.values > 0, vector.missing)
        elif vector.scale is None:
            columns[name] = vector.array()
        elif vector.scale.graded:
            columns[name] = pd.Categorical.from_codes(vector.values, pd.Index(vector.levels), ordered=True)
        elif vector.is_date:
            columns[name] = np.array([*vector.levels, "NaT"], dtype="datetime64[s]")[vector.values]
        else:
            columns[name] = np.array([*vector.scale.saved(), None], dtype=object)[vector.values]
    return pd.DataFrame(columns, copy=True)
