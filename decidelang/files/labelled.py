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
_FROM_1582, _FROM_1960 = -141_428, -3653

# The formats of durations and times of day; of dates held in seconds; and of Stata's and SAS's dates held in days.
_DURATIONS = {
    "SPSS": r"[DM]?TIME",
    "Stata": r"%-?t[cC][HhMSs:.aAmp_]+$",
    "SAS": r"TIME|HHMM|MMSS|HOUR|TOD|(?:[EB]|IS)8601T",
}
_IN_SECONDS = {
    "SPSS": r"[AEJS]?DATE\d|DATETIME|YMDHMS|QYR|MOYR|WKYR",
    "Stata": r"%-?t[cC]",
    "SAS": r"DATETIME|DATEAMPM|DT[A-Z]+|MDYAMPM|NLDATM|(?:[EB]|IS)8601D[TZXN]",
}
_IN_DAYS = (
    r"%-?t?d|DDMMYY|MMDDYY|YYMM|MMYY|YYQ|MONYY|YYMON|WORDDAT|NLDATE|EURDF(?!DT)|(?:[EB]|IS)8601DA"
    r"|(?:DATE|MONTH|MONNAME|WEEK(?:DAT[EX]|DAY|[UVW])|JUL(?:IAN|DAY)|YEAR|QTRR?|DAY|DOWNAME)(?![A-Z_])"
)
_STATA_PERIODS = {"w": 52, "m": 12, "q": 4, "h": 2}
Ranges = list[tuple[Any, Any]]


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
    origin: Origin, name: str, values: list[Any], labels: Mapping[Any, str], ranges: Ranges, tags: Sequence[str] = ()
) -> Cells | Vector:
    """The file marks as missing the values within `ranges`, and `tags`, which are letters among numbers."""

    def is_marked(value: Any) -> bool:
        comparable = ((low, high) for low, high in ranges if isinstance(low, str) == isinstance(value, str))
        return value in tags or any(low <= value <= high for low, high in comparable)

    if (ranges or tags) and (absent := set(filter(is_marked, set(values) - {None}))):
        codes = sorted(f".{value}" if value in tags else cell_text(value) for value in absent)
        origin.remark(f"what the file marks as missing ({listing(codes, most=6)}) is read as no result.", name)
        values = [None if value in absent else value for value in values]
    labels = {value: tidy(label) for value, label in labels.items() if not is_marked(value)}
    if set(map(type, values)) <= {int, float, type(None)}:
        named = {float(value): label for value, label in labels.items() if not isinstance(value, str)}
        return Vector("number", np.array(values, dtype=np.float64), labels=named)
    if labels:
        origin.remark("the values are replaced by their labels.", name)
    return Cells.of(plain_cell(labels.get(value, value)) for value in values)


def _column(name: str, values: list[Any], about: Any, program: str, origin: Origin) -> Cells | Vector:
    ranges = [(one["lo"], one["hi"]) for one in about.missing_ranges.get(name, [])]
    labels, tags = about.variable_value_labels.get(name, {}), about.missing_user_values.get(name, [])
    column = with_labels(origin, name, values, labels, ranges, tags)
    if isinstance(column, Cells):
        return column
    numbers = exact_decimals(column.values) if about.readstat_variable_types.get(name) == "float" else column.values
    display, per_second = about.original_variable_types.get(name) or "", 1000 if program == "Stata" else 1
    if re.match(_DURATIONS[program], display):
        origin.remark("times are read as seconds.", name)
        return Vector.of(numbers / per_second)
    if re.match(_IN_SECONDS[program], display):
        return Vector.dates(numbers / (86_400 * per_second) + (_FROM_1582 if program == "SPSS" else _FROM_1960))
    if program != "SPSS" and re.match(_IN_DAYS, display):
        return Vector.dates(numbers + _FROM_1960)
    if period := re.match(r"%-?t([wmqh])", display):
        return Vector.dates(_first_days(numbers, _STATA_PERIODS[period[1]]))
    return Vector("number", numbers, labels=column.labels)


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


def _first_days(periods: Array, per_year: int) -> Array:
    """Of Stata's weeks, months, quarters or half-years since 1960. Its weeks start afresh each January."""
    years, part = np.divmod(np.nan_to_num(periods).clip(-1e6, 1e6).astype(int), per_year)
    months, days = (0, 7 * part) if per_year == 52 else (12 // per_year * part, 0)
    starts = ((years - 10) * 12 + months).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return np.where(np.isnan(periods), np.nan, starts + days)
