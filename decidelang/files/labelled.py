"""SPSS, Stata and SAS files, with their value labels, dates and their own codes for missing values."""

import io
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyreadstat

from decidelang.core.errors import DecideError
from decidelang.core.labels import Label
from decidelang.core.vector import Array, Vector, cell_text
from decidelang.core.words import listing
from decidelang.files.cells import Cells, exact_decimals, plain_cell, tidy
from decidelang.files.column import Origin
from decidelang.files.columns import typed
from decidelang.files.options import Loaded, ReadOptions

_READERS = {".zsav": "sav", ".xpt": "xport"}
_HEADER_BYTES, _WEIGHT_AT = 176, 76
_DAY = 86_400
_FROM_1582, _FROM_1960 = -141_428, -3653

# For each program, formats with the number of their units in a day and the day that they count from.
_DATES = {
    "SPSS": [(r"[AEJS]?DATE\d|DATETIME|YMDHMS|QYR|MOYR|WKYR", _DAY, _FROM_1582)],
    "Stata": [(r"%-?t?d", 1, _FROM_1960), (r"%-?t[cC]", 1000 * _DAY, _FROM_1960)],
    "SAS": [
        (r"DATETIME|DATEAMPM|DT[A-Z]+|MDYAMPM|NLDATM|(?:[EB]|IS)8601D[TZXN]", _DAY, _FROM_1960),
        (
            r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|YYQ|MON(?:YY|TH|NAME)|YYMON|WEEK|WORDDAT|NLDATE|EURDF(?!DT)|JUL(?:IAN|DAY)"
            r"|YEAR|QTR|DAY|DOWNAME|(?:[EB]|IS)8601DA",
            1,
            _FROM_1960,
        ),
    ],
}
# Formats of durations and times of day, with the number of their units in a second.
_DURATIONS = {
    "SPSS": (r"[DM]?TIME", 1),
    "Stata": (r"%-?t[cC][HhMSs:.aAmp_]+$", 1000),
    "SAS": (r"TIME|HHMM|MMSS|HOUR|TOD|(?:[EB]|IS)8601T", 1),
}
_STATA_PERIODS = {"w": 52, "m": 12, "q": 4, "h": 2}


def read_labelled(data: bytes, name: str, ending: str, program: str, options: ReadOptions) -> Loaded:
    read = getattr(pyreadstat, f"read_{_READERS.get(ending, ending[1:])}")
    wanted: dict[str, object] = {} if ending in (".xpt", ".por") else {"user_missing": True}
    wanted |= {"encoding": options.encoding} if options.encoding and ending != ".por" else {}
    try:
        content, about = read(io.BytesIO(data), output_format="dict", disable_datetime_conversion=True, **wanted)
    except Exception as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error):
            remedy = 'Name its encoding to `load`, such as `encoding "cp1252"` for Western European text.'
            raise DecideError(f"The text in {name} is not in the encoding that was expected.", remedy) from None
        raise DecideError(
            f"{name} is damaged, has a password, or was not saved by {program}.",
            f"Save it again from {program}, or export it as CSV.",
        ) from None
    height = min(map(len, content.values()), default=0)
    origin = Origin.counted(name, height, options)
    columns = {tidy(str(one)): _column(one, list(content[one])[:height], about, program, origin) for one in content}
    labels = {tidy(one): Label(tidy(text)) for one in content if (text := about.column_names_to_labels.get(one))}
    numeric = [tidy(one) for one in content if about.readstat_variable_types[one] != "string"]
    weight = _stored_weight(data, numeric) if data.startswith(b"$FL") else None
    return typed(origin, columns, labels)._replace(weight=weight)


def with_labels(
    name: str, values: list[Any], labels: Mapping[Any, str], absent: Mapping[Any, str], origin: Origin
) -> Cells | Vector:
    """`absent` has the values that the file marks as missing, each as it is written."""
    if absent:
        codes = listing(sorted(absent.values()), most=6)
        origin.remark(f"what the file marks as missing ({codes}) is read as no result.", name)
        values = [None if value in absent else value for value in values]
    labels = {value: tidy(label) for value, label in labels.items() if value not in absent}
    if set(map(type, values)) <= {int, float, type(None)}:
        named = {float(value): label for value, label in labels.items() if not isinstance(value, str)}
        return Vector("number", np.array(values, dtype=np.float64), labels=named)
    if labels:
        origin.remark("the values are replaced by their labels.", name)
    return Cells.of(plain_cell(labels.get(value, value)) for value in values)


def _column(name: str, values: list[Any], about: Any, program: str, origin: Origin) -> Cells | Vector:
    ranges, tags = about.missing_ranges.get(name, []), about.missing_user_values.get(name, [])

    def is_missing(value: Any) -> bool:
        comparable = [one for one in ranges if type(one["lo"]) is type(value)]
        return value in tags or any(one["lo"] <= value <= one["hi"] for one in comparable)

    labels = {code: label for code, label in about.variable_value_labels.get(name, {}).items() if not is_missing(code)}
    found = filter(is_missing, set(values)) if ranges or tags else ()
    absent = {value: f".{value}" if value in tags else cell_text(plain_cell(value)) for value in found}
    column = with_labels(name, values, labels, absent, origin)
    if isinstance(column, Cells):
        return column
    if about.readstat_variable_types.get(name) == "float":
        column = Vector("number", exact_decimals(column.values), labels=column.labels)
    time = as_time(column.values, program, about.original_variable_types.get(name) or "")
    if time is not None and time.kind == "number":
        origin.remark("times are read as seconds.", name)
    return column if time is None else time


def _stored_weight(data: bytes, numeric: Sequence[str]) -> str | None:
    """The column that SPSS was told to weight by, which the library does not pass on.

    The header gives its place among the records that follow, one for each 8 bytes of a row. See "System File Format"
    in the PSPP Developers Guide.
    """
    order = "<" if data[64] else ">"
    (wanted,), at, seen = struct.unpack_from(f"{order}i", data, _WEIGHT_AT), _HEADER_BYTES, 0
    for place in range(1, wanted + 1):
        record, width, has_label, missing_codes = struct.unpack_from(f"{order}4i", data, at)
        if record != 2:
            break
        if width == 0 and place == wanted:
            return numeric[seen]
        at, seen = at + 32, seen + (width == 0)
        at += 4 + (struct.unpack_from(f"{order}i", data, at)[0] + 3) // 4 * 4 if has_label else 0
        at += 8 * abs(missing_codes)
    return None


def as_time(values: Array, program: str, display: str) -> Vector | None:
    """Dates, or a duration in seconds; None for any other format."""
    durations, per_second = _DURATIONS[program]
    if re.match(durations, display):
        return Vector.of(values / per_second)
    for formats, per_day, first_day in _DATES[program]:
        if re.match(formats, display):
            return Vector.dates(values / per_day + first_day)
    period = re.match(r"%-?t([wmqh])", display)
    return Vector.dates(_first_days(values, _STATA_PERIODS[period[1]])) if period else None


def _first_days(periods: Array, per_year: int) -> Array:
    """Of Stata's weeks, months, quarters or half-years since 1960. Its weeks start afresh each January."""
    years, part = np.divmod(np.nan_to_num(periods).clip(-1e6, 1e6).astype(int), per_year)
    months, days = (0, 7 * part) if per_year == 52 else (12 // per_year * part, 0)
    starts = ((years - 10) * 12 + months).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return np.where(np.isnan(periods), np.nan, starts + days)
