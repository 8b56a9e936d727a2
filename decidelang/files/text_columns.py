"""A column of words: plain text or grades."""

import re
from itertools import pairwise

import numpy as np

from decidelang.core.scales import Scale, ScaleName, place_by_rule
from decidelang.core.spelling import case_matters
from decidelang.core.vector import MISSING, Vector
from decidelang.core.words import listing
from decidelang.files.cells import MOST_GRADES, quoted
from decidelang.files.column import EXCEL_ERRORS, PLAIN_GAPS, Column

PROGRAM_GAPS = frozenset({".", "NaN", "nan", "<NA>"})
_GRADED: tuple[ScaleName, ...] = ("pluses", "titres")
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_ID = re.compile(r"(?:.*[\W_])?[Ii][Dd]|.*[a-z]I[Dd]|(?i:(?:pat|patient|subj|subject|record|case|sample|person)id)")


def as_text(column: Column) -> Vector:
    column = column.spelt_out()
    codes, texts = column.cells.used, column.held
    gaps, lines = (PLAIN_GAPS | EXCEL_ERRORS) - column.real | column.missing, "\n".join(["", *texts, ""])
    folded = lines.casefold()
    if any(f"\n{gap.casefold()}\n" in folded for gap in gaps | PROGRAM_GAPS):
        absent = dict.fromkeys(text for text in texts if text.casefold() in gaps or text in PROGRAM_GAPS)
        column.remark_on_gaps(absent)
        codes = [code for code, text in zip(codes, texts) if text not in absent]
        texts = [text for text in texts if text not in absent]
    in_one_case = lines == folded or (lines.isascii() and lines == lines.upper())
    distinct = len(texts) if in_one_case else len(set(map(str.casefold, texts)))
    repeats = distinct < len(texts)
    cased = repeats and _keeps_case(column, texts, distinct)
    words = Vector("text", np.arange(len(texts)), tuple(texts))
    if spelling := _spellings(column, texts, cased, repeats):
        words = Vector.text(spelling.get(text, text) for text in texts)
    lookup = np.full(len(column.cells.texts), MISSING, dtype=np.int32)
    lookup[codes] = words.values
    return Vector("text", lookup[column.cells.codes], words.levels, real=column.real, cased=cased)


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


def as_grades(column: Column) -> Vector | None:
    """Pluses or titres. A column of only + and - is yes and no."""
    if not column.words or len(column.texts) + len(column.cells.distinct_numbers) > MOST_GRADES:
        return None
    column = column.spelt_out()
    for name in _GRADED:
        places = {text: place for text in column.texts if (place := place_by_rule(name, text))}
        grades = [text for text, place in places.items() if place.point and text in column.words]
        if not grades or all(place.point in (0, 1) and "1" not in text for text, place in places.items()):
            continue
        points = sorted({place.point for place in places.values()} - {0})
        if name == "titres" and any(high < 1.2 * low for low, high in pairwise(points)):
            continue  # 1:40 beside 1:80 is a titre; beside 1:41 it is a time, or a risk.
        if strays := column.strays(places, loosely=True):
            are_signs = set("".join(strays)) <= set("+-?")
            if len(grades) > 1 and not are_signs and column.rows(places) > column.rows(strays):
                raise column.stray_doubt(strays, "a grade")
            continue
        column.remark_on_gaps(text for text in column.held if text not in places)
        words = {place: text for text, place in reversed(places.items())}
        scale = Scale.of(name, {word: place for place, word in words.items()})
        column.remark(f"the grades, in rising order, are {listing(scale.words, most=8)}.")
        return column.as_words({text: words[place] for text, place in places.items()}).on(scale)
    return None
