"""A column of words: plain text, grades or dates."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from decidelang.core.scales import Place, Scale, ScaleName, date_words, place_by_rule
from decidelang.core.spelling import case_matters
from decidelang.core.vector import MISSING, Vector
from decidelang.core.words import listing
from decidelang.files.cells import MOST_GRADES, NUMBER, quoted
from decidelang.files.column import EXCEL_ERRORS, PLAIN_GAPS, Column, Doubt
from decidelang.files.dates import ORDERS, a_century_earlier, is_settled, possible_orders, readings

PROGRAM_GAPS = frozenset({".", "NaN", "nan", "<NA>"})
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_ISO_LINES = re.compile(r"(?:(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]{5,15}Z?)?\n)++")
_FULL_YEAR = re.compile("[0-9]{4}")
_ID = re.compile(r"(?:.*[\W_])?[Ii][Dd]|.*[a-z]I[Dd]|(?i:(?:pat|patient|subj|subject|record|case|sample|person)id)")


def as_text(column: Column, doubt: Doubt | None = None) -> Vector:
    column = replace(column, cells=column.cells.spelt_out())
    codes, texts = column.cells.used, list(map(column.cells.texts.__getitem__, column.cells.used))
    gaps, lines = (PLAIN_GAPS | EXCEL_ERRORS) - column.real | column.missing, "\n".join(["", *texts, ""])
    folded = lines.casefold()
    if any(f"\n{gap.casefold()}\n" in folded for gap in gaps | PROGRAM_GAPS):
        absent = {code for code, text in zip(codes, texts) if text.casefold() in gaps or text in PROGRAM_GAPS}
        column.remark_on_gaps(sorted(absent))
        texts = [text for code, text in zip(codes, texts) if code not in absent]
        codes = [code for code in codes if code not in absent]
    in_one_case = lines == folded or (lines.isascii() and lines == lines.upper())
    distinct = len(texts) if in_one_case else len(set(map(str.casefold, texts)))
    repeats = distinct < len(texts)
    cased = repeats and _keeps_case(column, texts, distinct)
    if spelling := _spellings(column, texts, cased, repeats):
        vector = column.as_words({code: spelling.get(text, text) for code, text in zip(codes, texts)})
    else:
        lookup = np.full(len(column.cells.texts), MISSING, dtype=np.int32)
        lookup[codes] = np.arange(len(texts))
        vector = Vector("text", lookup[column.cells.codes], tuple(texts))
    return replace(vector, doubt=doubt, real=column.real, cased=cased)


def _keeps_case(column: Column, texts: list[str], distinct: int) -> bool:
    """Whether letter case tells values apart, as it does among genotypes and may among ids."""
    if case_matters(texts):
        column.remark("the values are read as genotypes, so letter case counts.")
        return True
    all_but_unique = distinct >= 10 and 4 * distinct > 3 * np.count_nonzero(column.cells.codes)
    if not (all_but_unique or _ID.fullmatch(column.name)):
        return False
    first: dict[str, str] = {}
    twin = next(text for text in texts if first.setdefault(text.casefold(), text) != text)
    pair = f"{quoted(first[twin.casefold()])} and {quoted(twin)}"
    column.remark(f"{pair} differ only in letter case, and are kept apart. If they are one, correct the file.")
    return True


def _spellings(column: Column, texts: list[str], cased: bool, repeats: bool) -> dict[str, str]:
    """For each text that is only another spelling of a value, that value."""
    whole = "\n".join([*texts, ""])
    if not repeats and whole.isascii() and "  " not in whole and ".\n" not in whole:
        return {}
    keys = texts if cased else list(map(str.casefold, texts))
    plain = list(map(_without_slips, keys))
    chosen = dict(zip(plain[::-1], texts[::-1]))
    chosen |= {key: text for key, tidy, text in zip(keys[::-1], plain[::-1], texts[::-1]) if key == tidy}
    spelling = {text: chosen[key] for text, key in zip(texts, plain) if chosen[key] != text}
    if spelling:
        odd, others = next(iter(spelling)), len(spelling) - 1
        more = f", and likewise {others:,} more" if others else ""
        column.remark(f"{quoted(odd)} is read as {quoted(spelling[odd])}{more}.")
    return spelling


def _without_slips(text: str) -> str:
    """Text without what a typist adds by accident: a full stop after a word, doubled spaces, full-width letters."""
    if not text.isascii():
        text = text.translate(_NARROW)
    if "  " in text:
        text = " ".join(text.split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def as_grades(column: Column) -> Vector | Doubt | None:
    """Pluses or titres. A column of only + and - is yes and no."""
    if not column.words or len(column.texts) + len(column.cells.distinct_numbers) > MOST_GRADES:
        return None
    column = replace(column, cells=column.cells.spelt_out())
    entries = column.texts
    names: tuple[ScaleName, ...] = ("pluses", "titres")
    for name in names:
        places = {code: place for code, text in entries.items() if (place := place_by_rule(name, text))}
        others = [code for code in entries if code not in places]
        grades = {entries[code] for code, place in places.items() if place.point and code in column.words}
        if not grades or all(place.point in (0, 1) and "1" not in entries[code] for code, place in places.items()):
            continue
        if not _are_dilutions(name, list(places.values())):
            continue
        if strays := column.unexplained(others, loosely=True):
            are_signs = all(set(entries[code]) <= set("+-?") for code in strays)
            if len(grades) > 1 and not are_signs and column.rows(places) > column.rows(strays):
                return column.stray_doubt(strays, "a grade")
            continue
        column.remark_on_gaps(code for code in column.cells.used if code not in places)
        words = {place: entries[code] for code, place in reversed(places.items())}
        scale = Scale.of(name, {word: place for place, word in words.items()})
        column.remark(f"the grades, in rising order, are {listing(scale.words, most=8)}.")
        return column.as_words({code: words[place] for code, place in places.items()}).on(scale)
    return None


def _are_dilutions(name: ScaleName, places: list[Place]) -> bool:
    """1:40 beside 1:80 is a titre; beside 1:41 it is a time, or a risk."""
    points = sorted({place.point for place in places} - {0})
    return name != "titres" or all(high >= 1.2 * low for low, high in pairwise(points))


def as_timestamps(column: Column) -> Vector | None:
    """A long column of ISO dates, all converted at once."""
    cells = column.cells
    if (
        len(cells.used) < 2000
        or cells.numbers is not None
        or not _ISO_LINES.fullmatch(cells.texts[cells.used[1000]] + "\n")
    ):
        return None
    if not _ISO_LINES.fullmatch("\n".join([*column.texts.values(), ""])):
        return None
    try:
        moments = np.array([text.removesuffix("Z") for text in column.texts.values()], dtype="datetime64[s]")
    except ValueError:
        return None
    column.remark_on_gaps(set(cells.used) - column.texts.keys())
    return Vector.dates(column.numbers(dict(zip(column.texts, (moments.astype(float) / 86_400).tolist()))))


class Dates:
    """By code, the readings of each of a column's texts that can be a date, and the orders that fit them all."""

    def __init__(self, column: Column) -> None:
        words, self.column = column.words, column
        has_some = any(map(readings, list(words.values())[:: len(words) // 20 + 1]))
        self.found = {code: found for code, text in words.items() if has_some and (found := readings(text))}
        self.unsettled = {code: found for code, found in self.found.items() if not is_settled(found)}
        by_text = {words[code]: found for code, found in self.unsettled.items()}
        self.orders = possible_orders(by_text) if by_text else list(ORDERS)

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
        if (earlier := a_century_earlier(short)) is None:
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
