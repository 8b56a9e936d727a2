"""Reading a column as yes/no or as numbers, without guessing."""

from weakref import WeakKeyDictionary

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import (
    MISSING,
    NEGATIVE,
    NO_RESULT_WORDS,
    POSITIVE,
    UNKNOWN_WORDS,
    Array,
    Vector,
    cell_text,
    folded,
)
from decidelang.core.words import listing, quoted

_YES = ("1", "true", "yes", "y", "pos", "positive", "+")
_NO = ("0", "false", "no", "n", "neg", "negative", "-")
_WORDS = dict.fromkeys(_YES, POSITIVE) | dict.fromkeys(_NO, NEGATIVE) | dict.fromkeys(NO_RESULT_WORDS, MISSING)
_READ: WeakKeyDictionary[Vector, Array | None] = WeakKeyDictionary()


def labelled(vector: Vector) -> Vector:
    """A number column with value labels as the text of those labels; any other column as it is."""
    if vector.kind != "number" or not vector.labels:
        return vector
    values, place = np.unique(vector.values, return_inverse=True)
    return Vector.of([None if v != v else vector.labels.get(v, cell_text(v)) for v in values.tolist()]).take(place)


def occurring(vector: Vector) -> list[str]:
    """The distinct values of a column, as they would be typed."""
    values = np.unique(vector.values[~vector.missing])
    return [f'"{cell}"' if isinstance(cell, str) else cell_text(cell) for cell in _like(vector, values).cells()]


def _like(vector: Vector, values: Array) -> Vector:
    return Vector(vector.kind, values, vector.levels)


def without_no_results(vector: Vector) -> Vector:
    """Text with words such as "indeterminate" made missing."""
    codes = [MISSING if folded(level) in UNKNOWN_WORDS else code for code, level in enumerate(vector.levels)]
    return _like(vector, np.array([*codes, MISSING], dtype=np.int32)[vector.values])


def try_yes_no(vector: Vector) -> Array | None:
    """The column as POSITIVE, NEGATIVE and MISSING, if its coding leaves no doubt. Labels outrank numbers."""
    if vector not in _READ:
        _READ[vector] = _as_yes_no(vector)
    return _READ[vector]


def _as_yes_no(vector: Vector) -> Array | None:
    if vector.kind == "logical":
        return vector.values
    if vector.kind == "text":
        codes = np.array([*(_WORDS.get(folded(level), 2) for level in vector.levels), MISSING], dtype=np.int8)
        results = codes[vector.values]
        return None if (codes == 2).any() and (results == 2).any() else results
    if any(folded(label) in _WORDS for label in vector.labels.values()):
        by_label = try_yes_no(labelled(vector))
        if by_label is not None or any(_contradicts(*pair) for pair in vector.labels.items()):
            return by_label
    positive, negative = vector.values == 1, vector.values == 0
    if np.count_nonzero(positive) + np.count_nonzero(negative) == len(vector):
        return positive.view(np.int8)
    missing = vector.missing
    return positive.view(np.int8) - missing.view(np.int8) if (positive | negative | missing).all() else None


def _contradicts(value: float, label: str) -> bool:
    return _WORDS.get(folded(label), value) != value


def yes_no(vector: Vector, name: str, remedy: str = "") -> Array:
    """As `try_yes_no`, but any other coding is an error. `remedy` has `{}` where the comparison goes."""
    results = try_yes_no(vector)
    if results is not None:
        return results
    shown = labelled(vector)
    if vector.doubt:
        raise DecideError(*vector.doubt)
    words = {value: folded(value.strip('"')) for value in occurring(shown)}
    values = [value for value, word in words.items() if word not in NO_RESULT_WORDS]
    strays = [value for value in values if words[value] not in _WORDS]
    if vector.kind == "number" and len(values) > 4:
        comparison = f"{name} >= {cell_text(float(f'{np.nanmedian(vector.values):.3g}'))}"
    else:
        likeliest = min(values, key=lambda value: (words[value] not in _YES, words[value] in UNKNOWN_WORDS))
        comparison = f"{name} == {likeliest}"
    remedy = (remedy or "Say which value counts as positive, for example `{}`.").replace("{}", comparison)
    if {POSITIVE, NEGATIVE} <= {_WORDS.get(word) for word in words.values()} and 0 < len(strays) <= 4:
        codes = strays[0] if len(strays) == 1 else f"c({', '.join(strays)})"
        remedy = f"If {listing(strays, 'or')} means no result, add `missing {codes}` to `load`. Otherwise: {remedy}"
    raise DecideError(f"{quoted(name)} is not coded as yes and no: its values are {listing(values, most=8)}.", remedy)


def positive_values(vector: Vector, results: Array) -> str:
    """What was taken as positive in a column that `yes_no` read."""
    if vector.kind == "number" and not vector.labels:
        return "1"
    if vector.kind == "text":
        return listing((f'"{level}"' for level in vector.levels if folded(level) in _YES), "or") or '"yes"'
    return listing(occurring(labelled(vector).take(results == POSITIVE)), "or") or "TRUE"


def numbers(vector: Vector, name: str = "This") -> Array:
    """The column as floats; yes/no words count as 1 and 0."""
    if vector.kind != "text":
        return vector.floats()
    results = try_yes_no(vector)
    if results is not None:
        return Vector("logical", results).floats()
    if vector.doubt:
        raise DecideError(*vector.doubt)
    raise DecideError(
        f"{name} is text ({listing(occurring(vector), most=4)}), where numbers are needed.",
        "Use a numeric column, or compare the text with `==` to get yes and no.",
    )
