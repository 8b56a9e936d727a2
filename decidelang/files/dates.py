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
from decidelang.files.column import Column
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


def _a_century_earlier(column: Column, days: dict[str, float]) -> dict[str, float]:
    """Those dates with years of two digits that were put a century too late, moved back.

    Years run on without a long break, so the oldest people are not born just after next year and long after the rest.
    """
    moments = {text: EPOCH + datetime.timedelta(day) for text, day in days.items() if not _FULL_YEAR.search(text)}
    years = sorted({moment.year for moment in moments.values()})
    breaks = sorted((later - year, year) for year, later in pairwise([*years, *(first + 100 for first in years[:1])]))
    if len(years) < 2 or 2 * (years[0] + 100 - years[-1]) >= breaks[-1][0]:
        return {}
    if len(years) < _MANY_YEARS or breaks[-1][0] < 3 * breaks[-2][0]:
        latest = max(moments, key=moments.__getitem__)
        raise column.doubt(
            [latest], "and the other dates leave its century in doubt", "Write the years with four digits."
        )
    moved = {text: moment for text, moment in moments.items() if moment.year > breaks[-1][1]}
    return {text: days[text] - 36_525 + (moment < datetime.datetime(2000, 3, 1)) for text, moment in moved.items()}


def as_timestamps(column: Column) -> Vector | None:
    """A column of ISO dates, all converted at once."""
    if column.cells.numbers is not None or not _ISO_LINES.fullmatch("\n".join([*column.texts, ""])):
        return None
    try:
        moments = np.array([text.removesuffix("Z") for text in column.texts], dtype="datetime64[s]")
    except ValueError:
        return None
    return Vector.dates(column.numbers(dict(zip(column.texts, (moments.astype(float) / 86_400).tolist()))))


class Dates:
    """The readings of each of a column's texts that can be a date, and the orders that fit them all.

    A date is `unsettled` if the order makes a difference to it.
    """

    def __init__(self, column: Column) -> None:
        words, self.column = column.words, column
        has_some = any(map(readings, words[:: len(words) // 20 + 1]))
        self.found = {text: found for text in words if has_some and (found := readings(text))}
        self.unsettled = {
            text: found for text, found in self.found.items() if len(found) < len(ORDERS) or len({*found.values()}) > 1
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
        has_hyphens = any("-" in text for text in self.unsettled)
        return orders if has_hyphens else [order for order in orders if order != "ymd"] or orders

    def vector(self, file_orders: set[str]) -> Vector | None:
        """`file_orders` are those that the file's other columns are certain to have."""
        if not self.found:
            return None
        column, cells = self.column, self.column.cells
        strays = column.strays(self.found, loosely=True)
        if column.rows(self.found) <= column.rows(strays) + np.count_nonzero(cells.codes == NUMBER):
            return None
        if cells.numbers is not None:
            number = cells.text(int(cells.codes.argmin()))
            raise column.spelt_out().doubt([number], "where a date is expected", "Correct it in the file.")
        if strays:
            raise column.stray_doubt(strays, "a date")
        order = self._order(file_orders)
        if wrong := [text for text, found in self.found.items() if order not in found]:
            raise column.doubt(wrong, f"which is no date with the {ORDERS[order]}", "Write all the dates one way.")
        if self._half_converted():
            problem = "as text among dates whose day and month a spreadsheet seems to have swapped"
            raise column.doubt(
                self.unsettled, problem, "Load the file that the dates first came from, or correct them."
            )
        days = {text: found[order] for text, found in self.found.items()}
        days |= (earlier := _a_century_earlier(column, days))
        vector = Vector.dates(column.numbers(days))
        if earlier or (self.unsettled and order != column.origin.options.dates):
            example = column.first(earlier or self.unsettled)
            column.remark(f"{quoted(example)} is read as {date_words([days[example]])[0]}.")
        return vector

    def _order(self, file_orders: set[str]) -> str:
        """The one that is stated or shown. If none fits every date, the one that fits most."""
        dates, orders, stated = self.found, self.orders, self.column.origin.options.dates
        if stated and (len(orders) != 1 or all(stated in found for found in dates.values())):
            return stated
        if len(file_orders) == 1 and file_orders <= set(orders):
            orders = list(file_orders)
        if self.unsettled and len(orders) > 1:
            text = self.column.first(text for text, found in dates.items() if found[orders[0]] != found[orders[1]])
            meant = date_words([dates[text][order] // 1 for order in orders])
            choices = listing((f'`dates "{order}"` if it is {day}' for order, day in zip(orders, meant)), "or")
            problem = "and nothing shows which is the day and which the month"
            raise self.column.doubt([text], problem, f"To `load`, add {choices}.")
        return orders[0] if orders else max(ORDERS, key=lambda order: sum(order in found for found in dates.values()))

    def _half_converted(self) -> bool:
        """A spreadsheet set to the other order swaps day and month where it can, and leaves the other dates as text."""
        if not self.unsettled or any({"dmy", "mdy"} <= found.keys() for found in self.unsettled.values()):
            return False
        converted = [self.found[text]["ymd"] for text in self.found.keys() - self.unsettled.keys() if text[4:5] == "-"]
        return len(converted) > 2 and all(int(word[8:10]) <= 12 for word in date_words(converted))
