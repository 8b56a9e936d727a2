"""A column of numbers, some of which may be limits or codes for missing."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from decidelang.core.scales import SIDES, Place, Scale, signed
from decidelang.core.vector import MISSING, Array, Vector, cell_text
from decidelang.core.words import as_code, as_typed, listing
from decidelang.core.yes_no import may_say_no_result, meanings
from decidelang.files.cells import NUMBER
from decidelang.files.column import Column, Origin
from decidelang.files.numerals import Numeral, numeral
from decidelang.files.options import listed_for

Numerals = dict[str, Numeral]
_NINES = [float("9" * digits) for digits in range(2, 10)] + [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_FELLOWS = [float(digit * size) for digit in "678" for size in range(2, 7)]
_FELLOWS += [float("9" * size + digit) for digit in "5678" for size in range(1, 6)]
_CODES = frozenset(sign * code for code in (*_NINES, *_FELLOWS, 7, 8, 9) for sign in (1, -1)) | {-1.0}
FEWEST_OTHERS = 5


def certain_marks(numerals: Iterable[Numeral]) -> set[str]:
    return {one.mark for one in numerals if one.mark and one.otherwise is None}


def as_numbers(column: Column, file_marks: set[str]) -> Vector | None:
    cells, limits = column.cells, _limits(column)
    has_numbers = bool(column.numerals) or cells.numbers is not None
    if not has_numbers and column.words and not limits:
        return None
    numerals = column.numerals | limits
    if strays := column.strays(numerals):
        numeric = column.rows(numerals) + np.count_nonzero(cells.codes == NUMBER)
        measured = len(strays) <= 3 and len(column.numerals) + len(cells.distinct_numbers) > 3 * len(strays) + 1
        if has_numbers and (measured or numeric >= column.rows(strays)):
            raise column.stray_doubt(strays, "a number", limits=True)
        return None
    values = _values(column, numerals, file_marks)
    _check_units(column, numerals)
    _check_identifiers(column)
    vector = Vector("number", column.numbers(values | dict.fromkeys(limits, np.nan)))
    if any(values[text] != one.value for text, one in numerals.items()):
        column.remark("a mark before three digits is read as a thousands separator.")
    if any(one.unit == "%" for one in numerals.values()):
        column.remark("percentages are read as shares, so 45% is 0.45.")
    if column.missing or cells.numbers is not None or limits or _could_be_code(np.array(list(values.values()))):
        vector = without_codes(column, vector)
    if not limits:
        return vector
    places = {text: Place(values[text], SIDES[limit.sign]) for text, limit in limits.items()}
    return _with_limits(column, doubting_codes(column.origin, column.name, {column.name: vector}), places)


def _limits(column: Column) -> Numerals:
    """The texts such as <5 or 90+, each with its sign. A limit in words is infinitely far."""
    options, limits = column.origin.options, {}
    below, above = listed_for(column.name, options.below), listed_for(column.name, options.above)
    for text in column.words:
        sign, rest = signed(text)
        if text.casefold() in below | above:
            sign, rest = "<" if text.casefold() in below else ">", "limit"
        elif not sign and text.endswith("+") and _is_top(column, text[:-1].strip()):
            sign, rest = ">=", text[:-1].strip()
        if sign and (found := numeral(rest)):
            limits[text] = found._replace(sign=sign)
        elif sign and rest[:1].isalpha() and not rest.endswith(">"):
            limits[text] = Numeral(math.inf if sign[0] == ">" else -math.inf, sign=sign[0])
    return limits


def _is_top(column: Column, text: str) -> bool:
    numbers = chain((one.value for one in column.numerals.values()), column.cells.distinct_numbers[-1:])
    return text.isdecimal() and len(column.words) < 20 and max(numbers, default=0) <= float(text)


def _with_limits(column: Column, numbers: Vector, limits: dict[str, Place]) -> Vector:
    """Numbers and limits as words on one scale. Each limit gets one spelling: "< 5.0" is "<5", and "<lod" "<LOD"."""
    signs, words, spellings = {side: sign for sign, side in SIDES.items()}, {}, dict[str, str]()
    for text, place in limits.items():
        in_figures = math.isfinite(place.point) and not text.endswith("+")
        word = signs[place.side] + cell_text(place.point) if in_figures else text
        words[text] = spellings.setdefault(word.casefold(), word)
    measured, places = numbers.worded(), {words[text]: place for text, place in limits.items()}
    scale = Scale.of("limited", places | {word: Place(float(word)) for word in measured.levels})
    codes = np.maximum(measured.among(scale.words), column.as_words(words).among(scale.words))
    return Vector("text", codes, scale.words, doubt=numbers.doubt, scale=scale)


def without_codes(column: Column, vector: Vector) -> Vector:
    """Numbers without the codes that are known to mean missing, and with any that look like one as suspects."""
    values, labels, real = vector.values, vector.labels, _numbers_among(column.real)
    codes = _numbers_among(column.missing)
    if labels:
        kept = {code: label for code, label in labels.items() if label.casefold() not in column.real}
        codes += tuple(code for code, label in labels.items() if label.casefold() in column.missing)
        codes += tuple(code for code in labelled_missing(kept, values) if code not in real)
    for code in dict.fromkeys(codes):
        if (coded := values == code).any():
            label = f' ("{labels[code]}")' if code in labels else ""
            column.remark(f"{cell_text(code)}{label} is read as no result.")
            values = np.where(coded, np.nan, values)
    labels = {code: label for code, label in labels.items() if code not in codes}
    suspects = tuple(suspected_codes(values, real))
    return replace(vector, values=values, labels=labels, doubt=None, suspects=suspects, real=column.real)


def codes_beside(new: Vector, known: Vector) -> list[float]:
    """The numbers in a few new rows that look like codes for missing beside those already known."""
    real = _numbers_among(new.real | known.real)
    found = suspected_codes(np.concatenate([known.values, new.values]), real)
    return [code for code in found if code in new.values and code not in known.values]


def _numbers_among(texts: Iterable[str]) -> tuple[float, ...]:
    return tuple(found.value for text in sorted(texts) if (found := numeral(text)))


def doubting_codes(origin: Origin, name: str, vectors: Mapping[str, Vector]) -> Vector:
    """One of the vectors, with a doubt about any suspects. The remedy spares columns in which those are real values."""
    vector = vectors[name]
    if not vector.suspects:
        return vector
    coded, codes = np.isin(vector.values, vector.suspects), [cell_text(code) for code in vector.suspects[::-1]]
    span = f"{cell_text(np.nanmin(vector.values[~coded]))} to {cell_text(np.nanmax(vector.values[~coded]))}"
    rows = f"{coded.sum():,} rows, from row" if coded.sum() > 1 else "row"
    numeric = (other for other in vectors.values() if other.kind == "number")
    is_real = any(np.isin(other.values, list({*vector.suspects} - {*other.suspects})).any() for other in numeric)
    missing = f"c({as_code(name)} = {as_typed(codes)})" if is_real else as_typed(codes)
    doubt = (
        f"`{name}` runs from {span}, but has {listing(codes, 'or')} in {rows} {origin.row_numbers[coded.argmax()]} of "
        f"{origin.name}.",
        f"If that is a code for missing, add `missing {missing}` to `load`; if it is a real value, add "
        f"`real {as_typed(codes)}`.",
    )
    return replace(vector, doubt=doubt)


def _values(column: Column, numerals: Numerals, file_marks: set[str]) -> dict[str, float]:
    """The value of each numeral. One such as 1,234 is in doubt unless something settles the decimal mark."""
    own, stated, separator = certain_marks(numerals.values()), column.origin.options.decimal, column.origin.separator
    grouping = set() if column.cells.numbers is not None else {one.mark for one in numerals.values() if one.grouped}
    if stated:
        marks = {stated}
    elif separator == ",":
        marks = own or (set() if file_marks == {","} else {"."})
    else:
        marks = own or file_marks or (set() if separator == ";" else {"."})
    unlike = {text: one.otherwise for text, one in numerals.items() if one.otherwise and marks != {one.mark}}
    if unlike and not (len(marks) == 1 and (stated or marks <= grouping)):
        one = numerals[column.first(unlike)]
        small, large, other = cell_text(one.value), cell_text(one.otherwise), "," if one.mark == "." else "."
        remedy = f'Add `decimal "{one.mark}"` to `load` for {small}, or `decimal "{other}"` for {large}.'
        raise column.doubt(unlike, f"which could mean {small} or {large}", remedy)
    return {text: unlike.get(text, one.value) for text, one in numerals.items()}


def _check_units(column: Column, numerals: Numerals) -> None:
    units = {one.unit for one in numerals.values() if 0 < abs(one.value) < math.inf}
    units |= set() if column.cells.numbers is None else {""}
    if len(units) > 1 and ("%" in units or len(units - {""}) > 1):
        unit = "%" if "%" in units else max(units)
        marked = (text for text, one in numerals.items() if one.unit == unit)
        raise column.doubt(
            marked, f"but other numbers there have no {unit} sign", "Write the whole column in one unit."
        )


def _check_identifiers(column: Column) -> None:
    """Identifiers that differ must stay different, which as numbers 01 and 1, or two long ones, would not."""
    remedy = "The column can serve as an identifier. To calculate with it, correct the value in the file."
    large = (text for text, one in column.numerals.items() if abs(one.value) >= 2**53)
    if long := [text for text in large if text.lstrip("+-").isdigit() and abs(int(text)) > 2**53]:
        raise column.doubt(long, "which has too many digits to be held as a number", remedy)
    whole = {text: one.value for text, one in column.numerals.items() if text.isdigit()}
    if any(text[0] == "0" and len(text) > 1 for text in whole):
        spellings = {value: cell_text(value) for value in column.cells.distinct_numbers.tolist()}
        for text, value in whole.items():
            if (other := spellings.setdefault(value, text)) != text:
                raise column.doubt([text], f"which may or may not be the same as {other}", remedy)


def labelled_missing(labels: Mapping[float, str], values: Array) -> list[float]:
    """The codes whose label means no result.

    "Refused" does so on a scale whose points have no labels, or on a code set apart from the rest, but not as one of
    the categories 1, 2, 3. On a measurement, so does any label on a far code that does not speak of a number.
    """
    said = dict(zip(labels, meanings(list(labels.values()))))
    bare = np.unique(values[~np.isnan(values) & ~np.isin(values, list(labels))])
    doubtful = [code for code, label in labels.items() if said[code] == MISSING or may_say_no_result(label)]
    rest = [*bare.tolist(), *(code for code in labels if code not in doubtful)]
    codes = [code for code in doubtful if said[code] == MISSING or len(bare) or _is_apart(code, rest)]
    far = suspected_codes(values[~np.isin(values, codes)]) if len(bare) > 2 else []
    return codes + [code for code in far if code in labels and not any(map(str.isdigit, labels[code]))]


def _is_apart(code: float, others: list[float]) -> bool:
    return len(others) > 1 and (code < min(0, *others) or code > max(others) + 1 or (code > 6 and code > max(others)))


def _could_be_code(values: Array) -> bool:
    """Whether the least or the greatest of these has the form of a code."""
    return bool(len(values) and {np.fmin.reduce(values), np.fmax.reduce(values)} & _CODES)


def suspected_codes(values: Array, real: tuple[float, ...] = ()) -> list[float]:
    """The values at either end that have the form of a code and lie far outside all the others."""
    if not _could_be_code(values):
        return []
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_code = np.isin(distinct, [code for code in _CODES if code not in real])
    lows, highs = (np.cumprod(end).sum() for end in (is_code & (distinct < 0), (is_code & (distinct > 0))[::-1]))
    found: list[float] = []
    for size in range(highs, 0, -1):
        if _far_above(distinct[-size:], counts[-size:].sum(), distinct[lows:-size], counts[lows:-size].sum()):
            found = distinct[-size:].tolist()
            break
    end = len(distinct) - len(found)
    for size in range(lows, 0, -1):
        if _far_below(distinct[:size], counts[:size].sum(), distinct[size:end], counts[size:end].sum()):
            return distinct[:size].tolist() + found
    return found


def _far_above(codes: Array, times: int, others: Array, rows: int) -> bool:
    if rows < FEWEST_OTHERS or not (np.isin(codes, [9, *_NINES]).any() or (times > 2 and codes[0] > 9)):
        return False
    largest = np.abs(others).max()
    if codes[0] <= 9:
        is_item = rows >= 20 and not (others % 1).any()
        return is_item and codes[0] >= 1.6 * largest and (largest <= 2 or (times > 1 and largest <= 5))
    return codes[0] > 2 * largest or (times > 2 and len(others) >= 10 and codes[0] > 1.25 * largest)


def _far_below(codes: Array, times: int, others: Array, rows: int) -> bool:
    if rows < FEWEST_OTHERS:
        return False
    if others[0] < 0:
        return codes[-1] <= -77 and -codes[-1] > 2 * np.abs(others).max()
    if codes[-1] == -1:
        return len(codes) > 1 and codes[-2] <= -7 if others[0] == 0 else times > 1 and len(others) > 2
    return codes[-1] <= -77 or (rows >= 20 and (times > 1 or others[-1] <= 9))
