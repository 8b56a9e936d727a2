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
from decidelang.files.column import Column, Doubt, Origin
from decidelang.files.numerals import Numeral, numeral
from decidelang.files.options import listed_for

Numerals = dict[int, Numeral]
_NINES = [float("9" * digits) for digits in range(2, 10)] + [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_FELLOWS = [float(digit * size) for digit in "678" for size in range(2, 7)]
_FELLOWS += [float("9" * size + digit) for digit in "5678" for size in range(1, 6)]
_CODES = frozenset(sign * code for code in (*_NINES, *_FELLOWS, 7, 8, 9) for sign in (1, -1)) | {-1.0}
FEWEST_OTHERS = 5


def certain_marks(numerals: Iterable[Numeral]) -> set[str]:
    return {one.mark for one in numerals if one.mark and one.otherwise is None}


def as_numbers(column: Column, file_marks: set[str]) -> Vector | Doubt | None:
    """The vector; or what stands in its way; or None, if these are not numbers."""
    cells, limits = column.cells, _limits(column)
    others = [code for code in column.words if code not in limits]
    has_numbers = bool(column.numerals) or cells.numbers is not None
    if not has_numbers and (others or len(limits) == 1) and not (limits and not column.unexplained(others)):
        return None
    if strays := column.unexplained(others):
        numeric = column.rows([*column.numerals, *limits]) + int(np.count_nonzero(cells.codes < 0))
        measured = len(strays) <= 3 and len(column.numerals) + len(cells.distinct_numbers) > 3 * len(strays) + 1
        return column.stray_doubt(strays, "a number", True) if measured or numeric >= column.rows(strays) else None
    numerals = column.numerals | {code: found for code, (_, found) in limits.items() if math.isfinite(found.value)}
    values = _values(column, numerals, file_marks)
    if doubt := _mark_doubt(column, numerals, values) or _unit_doubt(column, numerals) or _identifier_doubt(column):
        return doubt
    column.remark_on_gaps(code for code in cells.used if code not in numerals and code not in limits)
    if any(values[code] != one.value for code, one in numerals.items()):
        column.remark("a mark before three digits is read as a thousands separator.")
    if any(one.unit == "%" for one in numerals.values()):
        column.remark("percentages are read as shares, so 45% is 0.45.")
    plain = Vector("number", column.numbers({code: values[code] for code in column.numerals}))
    if column.missing or cells.numbers is not None or limits or _could_be_code(np.array(list(values.values()))):
        plain = without_codes(column, plain)
    if not limits:
        return plain
    places = {code: Place(values.get(code, found.value), SIDES[sign]) for code, (sign, found) in limits.items()}
    return _with_limits(column, doubting_codes(column.origin, column.name, {column.name: plain}), places)


def _limits(column: Column) -> dict[int, tuple[str, Numeral]]:
    """The sign and the number of each text such as <5 or 90+. A limit in words is infinitely far."""
    options, limits = column.origin.options, {}
    below, above = listed_for(column.name, options.below), listed_for(column.name, options.above)
    for code, text in column.words.items():
        sign, rest = signed(text)
        if text.casefold() in below | above:
            sign, rest = "<" if text.casefold() in below else ">", "limit"
        elif not sign and text.endswith("+") and _is_top(column, text[:-1].strip()):
            sign, rest = ">=", text[:-1].strip()
        if sign and (found := numeral(rest)):
            limits[code] = sign, found
        elif sign and rest[:1].isalpha() and not rest.endswith(">"):
            limits[code] = sign[0], Numeral(math.inf if sign[0] == ">" else -math.inf)
    return limits


def _is_top(column: Column, text: str) -> bool:
    numbers = chain((one.value for one in column.numerals.values()), column.cells.distinct_numbers[-1:])
    return text.isdecimal() and len(column.words) < 20 and max(numbers, default=0) <= float(text)


def _with_limits(column: Column, plain: Vector, limits: dict[int, Place]) -> Vector:
    signs, words, places = {side: sign for sign, side in SIDES.items()}, {}, dict[str, Place]()
    for code, place in limits.items():
        text = column.cells.texts[code]
        in_figures = math.isfinite(place.point) and not text.endswith("+")
        words[code] = signs[place.side] + cell_text(place.point) if in_figures else text
        words[code] = next((word for word in places if word.casefold() == words[code].casefold()), words[code])
        places[words[code]] = place
    distinct, positions = np.unique(plain.values, return_inverse=True)
    measured = Vector.of(Vector.of(distinct).as_text()) if not plain.missing.all() else Vector("text", np.array([-1]))
    scale = Scale.of("limited", places | dict(zip(measured.levels, map(Place, distinct.tolist()))))
    codes = np.maximum(measured.on(scale).values[positions], column.as_words(words).on(scale).values)
    return Vector("text", codes, scale.words, doubt=plain.doubt, scale=scale)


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


def _values(column: Column, numerals: Numerals, file_marks: set[str]) -> dict[int, float]:
    """The value of each numeral, leaving out those such as 1,234 that nothing settles."""
    own, stated, separator = certain_marks(numerals.values()), column.origin.options.decimal, column.origin.separator
    grouping = set() if column.cells.numbers is not None else {one.mark for one in numerals.values() if one.grouped}
    if stated:
        marks = {stated}
    elif separator == ",":
        marks = own or (set() if file_marks == {","} else {"."})
    else:
        marks = own or file_marks or (set() if separator == ";" else {"."})
    values = {}
    for code, one in numerals.items():
        if one.otherwise is None or marks == {one.mark}:
            values[code] = one.value
        elif len(marks) == 1 and (stated or marks <= grouping):
            values[code] = one.otherwise
    return values


def _mark_doubt(column: Column, numerals: Numerals, values: dict[int, float]) -> Doubt | None:
    if len(values) == len(numerals):
        return None
    code, place = column.first(numerals.keys() - values.keys())
    one = numerals[code]
    small, large, other = cell_text(one.value), cell_text(one.otherwise), "," if one.mark == "." else "."
    return (
        f"{place}, which could mean {small} or {large}.",
        f'Add `decimal "{one.mark}"` to `load` for {small}, or `decimal "{other}"` for {large}.',
    )


def _unit_doubt(column: Column, numerals: Numerals) -> Doubt | None:
    units = {one.unit for one in numerals.values() if one.value} | ({""} if column.cells.numbers is not None else set())
    if len(units) < 2 or ("%" not in units and len(units - {""}) < 2):
        return None
    unit = "%" if "%" in units else max(units)
    _, place = column.first(code for code, one in numerals.items() if one.unit == unit)
    return f"{place}, but other numbers there have no {unit} sign.", "Write the whole column in one unit."


def _identifier_doubt(column: Column) -> Doubt | None:
    """Identifiers that differ must stay different, which as numbers 01 and 1, or two long ones, would not."""
    texts = column.cells.texts
    remedy = "The column can serve as an identifier. To calculate with it, correct the value in the file."
    large = (code for code, one in column.numerals.items() if abs(one.value) >= 2**53)
    if long := [code for code in large if texts[code].lstrip("+-").isdigit() and abs(int(texts[code])) > 2**53]:
        return f"{column.first(long)[1]}, which has too many digits to be held as a number.", remedy
    whole = {code: one.value for code, one in column.numerals.items() if texts[code].isdigit()}
    if not any(texts[code][0] == "0" and len(texts[code]) > 1 for code in whole):
        return None
    spellings = {value: cell_text(value) for value in column.cells.distinct_numbers.tolist()}
    for code, value in whole.items():
        if (other := spellings.setdefault(value, texts[code])) != texts[code]:
            return f"{column.first([code])[1]}, which may or may not be the same as {other}.", remedy
    return None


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
