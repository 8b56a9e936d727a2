"""SPSS, Stata and SAS hold dates and durations as numbers, which only a column's display format tells apart."""

import re

import numpy as np

from decidelang.core.vector import Array, Vector

_DAY = 86_400
_FROM_1582, _FROM_1960 = -141_428, -3653

# For each program, formats with the number of their units in a day and the day that they count from.
_DATES = {
    "SPSS": [(r"[AEJS]?DATE\d|DATETIME|YMDHMS|QYR|MOYR|WKYR", _DAY, _FROM_1582)],
    "Stata": [(r"%-?t?d", 1, _FROM_1960), (r"%-?t[cC]", 1000 * _DAY, _FROM_1960)],
    "SAS": [
        (r"DATETIME|DATEAMPM|DT[A-Z]+|MDYAMPM|NLDATM|(?:[EB]|IS)8601D[TZXN]", _DAY, _FROM_1960),
        (
            r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|YYQ|MONYY|YYMON|(?:WEEK|WORD)DAT|NLDATE|EURDF(?!DT)|JULIAN|(?:[EB]|IS)8601DA",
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
