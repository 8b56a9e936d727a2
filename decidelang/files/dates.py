"""Dates as people write them. The order of day and month is never guessed."""

import datetime
import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import numpy as np

from decidelang.core.scales import EPOCH, date_words
from decidelang.core.vector import Vector
from decidelang.core.words import listing
from decidelang.files.cells import NUMBER, quoted
from decidelang.files.column import Column, Doubt
from decidelang.files.options import ORDERS

_ISO_LINES = re.compile(r"(?:(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]{5,15}Z?)?\n)++")
_FULL_YEAR = re.compile("[0-9]{4}")
_MANY_YEARS = 10
_DATE = re.compile(
    r"(?:[^\W\d]{3,9},? (?=.*[^\W\d]{3}))?"
    r"(?P<day>[0-9]{1,4}(?P<mark>[-/.]) ?[0-9]{1,2}(?P=mark) ?[0-9]{1,4}"
    r"|[0-9]{1,4}(?:st|nd|rd|th)?[-/. ]{0,2}(?:de |of )?[^\W\d]{3,10}[-/., ]{0,2}(?:de )?[0-9]{2,4}"
    r"|[^\W\d]{3,10}[-/. ]{1,2}[0-9]{1,2}(?:st|nd|rd|th)?[-/, ]{1,2}[0-9]{2,4})"
    r"(?:(?:,? |[T:])(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9])(?:[.,][0-9]+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?)?",
    re.IGNORECASE,
)
_MONTHS = [
    re.compile(names)
    for names in (
        r"jan(?:uary?|v|vier|uari|eiro)?|ene(?:ro)?|gen(?:naio)?",
        r"feb(?:ruary?|ruari|rero|braio)?|fev(?:r|rier|ereiro)?",
        r"mar(?:ch|s|z|zo|co)?|mrz|mrt|maart",
        r"a[pbv]r(?:ile?)?",
        r"ma[yi]o?|mei|mag(?:gio)?",
        r"jun(?:e|i|io|ho)?|juin|giu(?:gno)?",
        r"jul(?:y|i|io|ho)?|juil(?:let)?|lug(?:lio)?",
        r"aug(?:ust|ustus)?|aout|ago(?:sto)?",
        r"se(?:p|pt|t)(?:t?i?emb(?:er|re|ro))?",
        r"o[cktu]t(?:[ou]b(?:er|re|ro))?",
        r"nov(?:i?emb(?:er|re|ro))?",
        r"d[ei][cz](?:i?emb(?:er|re|ro))?",
    )
]
Readings = dict[str, float]


def readings(text: str) -> Readings:
    """Days since 1970 by each of ORDERS in which this is a date. A date that names its month is the same in all."""
    parts = _DATE.fullmatch(text) if len(text) < 50 else None
    if parts is None:
        return {}
    if not parts["hour"]:
        return _day_readings(parts["day"])
    hour = int(parts["hour"]) % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else int(parts["hour"])
    seconds = 3600 * hour + 60 * int(parts["minute"]) + int(parts["second"] or 0)
    return {order: day + seconds / 86_400 for order, day in _day_readings(parts["day"]).items() if hour < 25}


@lru_cache(maxsize=4096)
def _day_readings(text: str) -> Readings:
    figures = re.findall("[0-9]+", text)
    if len(figures) == 2:
        plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
        words = re.findall("[a-z]{3,}", re.sub("(?<=[0-9])(?:st|nd|rd|th)", " ", plain))
        month = next((n for n, names in enumerate(_MONTHS, 1) if words and names.fullmatch(words[0])), 0)
        day, year = figures[::-1] if len(figures[0]) == 4 else figures
        found = dict.fromkeys(ORDERS, _days(year, str(month), day))
    elif len(figures[0]) == 4:
        found = dict.fromkeys(ORDERS, _days(*figures))
    else:
        first, second, third = figures
        found = {"dmy": _days(third, second, first), "mdy": _days(third, first, second), "ymd": _days(*figures)}
    return {order: days for order, days in found.items() if days is not None}


def _days(year: str, month: str, day: str) -> float | None:
    """A year of two digits is the latest that is not after next year. The year 9999 is a code, not a date."""
    latest = datetime.date.today().year + 1
    number = latest - (latest - int(year)) % 100 if len(year) == 2 else int(year)
    try:
        days = (datetime.datetime(number, int(month), int(day)) - EPOCH).days
    except ValueError:
        return None
    return days if 1582 < number < 2200 and len(day) < 3 else None


def _a_century_earlier(days: dict[int, float]) -> dict[int, float] | None:
    """Of dates with years of two digits: those that were put a century too late, moved back; None if that is in doubt.

    Years run on without a long break, so the oldest people are not born just after next year and long after the rest.
    """
    moments = {code: EPOCH + datetime.timedelta(day) for code, day in days.items()}
    years = sorted({moment.year for moment in moments.values()})
    breaks = sorted((later - year, year) for year, later in pairwise([*years, *(first + 100 for first in years[:1])]))
    if len(years) < 2 or 2 * (years[0] + 100 - years[-1]) >= breaks[-1][0]:
        return {}
    if len(years) < _MANY_YEARS or breaks[-1][0] < 3 * breaks[-2][0]:
        return None
    moved = {code: moment for code, moment in moments.items() if moment.year > breaks[-1][1]}
    return {code: days[code] - 36_525 + (moment < datetime.datetime(2000, 3, 1)) for code, moment in moved.items()}


def as_timestamps(column: Column) -> Vector | None:
    """A long column of ISO dates, all converted at once."""
    cells, used = column.cells, column.cells.used
    if len(used) < 2000 or cells.numbers is not None or not _ISO_LINES.fullmatch(cells.texts[used[1000]] + "\n"):
        return None
    if not _ISO_LINES.fullmatch("\n".join([*column.texts.values(), ""])):
        return None
    try:
        moments = np.array([text.removesuffix("Z") for text in column.texts.values()], dtype="datetime64[s]")
    except ValueError:
        return None
    column.remark_on_gaps(set(used) - column.texts.keys())
    return Vector.dates(column.numbers(dict(zip(column.texts, (moments.astype(float) / 86_400).tolist()))))


class Dates:
    """By code, the readings of each of a column's texts that can be a date, and the orders that fit them all.

    A date is `unsettled` if the order makes a difference to it.
    """

    def __init__(self, column: Column) -> None:
        words, self.column = column.words, column
        has_some = any(map(readings, list(words.values())[:: len(words) // 20 + 1]))
        self.found = {code: found for code, text in words.items() if has_some and (found := readings(text))}
        self.unsettled = {
            code: found for code, found in self.found.items() if len(found) < len(ORDERS) or len({*found.values()}) > 1
        }
        self.orders = self._possible_orders() if self.unsettled else list(ORDERS)

    def _possible_orders(self) -> list[str]:
        """Leaves out any that reads the dates as an earlier one does."""
        distinct: dict[tuple[float, ...], str] = {}
        for order in ORDERS:
            if all(order in found for found in self.unsettled.values()):
                distinct.setdefault(tuple(found[order] for found in self.unsettled.values()), order)
        orders = list(distinct.values())
        # Only between hyphens does a year of two digits come first.
        has_hyphens = any("-" in self.column.words[code] for code in self.unsettled)
        return orders if has_hyphens else [order for order in orders if order != "ymd"] or orders

    def vector(self, file_orders: set[str]) -> Vector | Doubt | None:
        """`file_orders` are those that the file's other columns are certain to have."""
        column, dates, unsettled, cells = self.column, self.found, self.unsettled, self.column.cells
        if not dates:
            return None
        strays = column.unexplained((code for code in column.texts if code not in dates), loosely=True)
        if column.rows(dates) <= column.rows([*strays, NUMBER]):
            return None
        if cells.numbers is not None:
            row = int(cells.codes.argmin())
            return f"{column.at(row, cells.text(row))}, where a date is expected.", "Correct it in the file."
        if strays:
            return column.stray_doubt(strays, "a date")
        orders, stated = self.orders, column.origin.options.dates
        if stated:
            orders = [stated] if all(stated in found for found in dates.values()) or len(orders) != 1 else orders
        elif len(file_orders) == 1 and file_orders <= set(orders):
            orders = list(file_orders)
        if unsettled and len(orders) > 1:
            code, place = column.first(c for c in unsettled if dates[c][orders[0]] != dates[c][orders[1]])
            meant = [date_words([dates[code][order] // 1])[0] for order in orders]
            choices = listing((f'`dates "{order}"` if it is {day}' for order, day in zip(orders, meant)), "or")
            return f"{place}, and nothing shows which is the day and which the month.", f"To `load`, add {choices}."
        return self._in_order(orders[0] if orders else max(ORDERS, key=lambda x: sum(x in f for f in dates.values())))

    def _in_order(self, order: str) -> Vector | Doubt:
        column, texts = self.column, self.column.cells.texts
        if wrong := [code for code, found in self.found.items() if order not in found]:
            place = column.first(wrong)[1]
            return f"{place}, which is no date with the {ORDERS[order]}.", "Write all the dates one way."
        if self._half_converted():
            place = column.first(self.unsettled)[1]
            problem = f"{place}, as text among dates whose day and month a spreadsheet seems to have swapped."
            return problem, "Load the file that the dates first came from, or correct them."
        days = {code: found[order] for code, found in self.found.items()}
        short = {code: day for code, day in days.items() if not _FULL_YEAR.search(texts[code])}
        if (earlier := _a_century_earlier(short)) is None:
            place = column.first([max(short, key=short.__getitem__)])[1]
            return f"{place}, and the other dates leave its century in doubt.", "Write the years with four digits."
        column.remark_on_gaps(code for code in column.cells.used if code not in days)
        days |= earlier
        if earlier or (self.unsettled and order != column.origin.options.dates):
            example = column.first(earlier or self.unsettled)[0]
            column.remark(f"{quoted(texts[example])} is read as {date_words([days[example]])[0]}.")
        return Vector.dates(column.numbers(days))

    def _half_converted(self) -> bool:
        """A spreadsheet set to the other order swaps day and month where it can, and leaves the other dates as text."""
        if not self.unsettled or any({"dmy", "mdy"} <= found.keys() for found in self.unsettled.values()):
            return False
        settled = self.found.keys() - self.unsettled.keys()
        converted = [self.found[code]["ymd"] for code in settled if self.column.cells.texts[code][4:5] == "-"]
        return len(converted) > 2 and all(int(word[8:10]) <= 12 for word in date_words(converted))
