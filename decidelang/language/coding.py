"""Reading a column as yes/no, as numbers, or as the words that it is compared with, without guessing."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from decidelang.core.errors import DecideError, closest
from decidelang.core.spelling import matching, matching_in
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector, cell_text, folded
from decidelang.core.words import as_code, as_typed, listing, quoted
from decidelang.core.yes_no import NOT_UNDERSTOOD, meanings, says_no_result, speaks_against

_DITTO = {'"', "''", "〃", "”", "„", "ditto", "idem", "ibid", "ibid.", "same", "as above", "-"}
_OTHER_ENCODINGS = ("cp1251", "cp1250", "cp1253", "cp1254", "cp1257", "mac_roman", "koi8_r")
_READ: WeakKeyDictionary[Vector, Array | None] = WeakKeyDictionary()


def labelled(vector: Vector) -> Vector:
    """A number column with value labels as the text of those labels; any other column as it is."""
    has_labels = vector.kind == "number" and vector.labels
    return replace(vector.worded(vector.labels), real=vector.real) if has_labels else vector


def occurring(vector: Vector) -> list[str]:
    """The distinct values of a column, as they would be typed."""
    cells = vector.distinct().cells()
    return [f'"{cell}"' if isinstance(cell, str) else cell_text(cell) for cell in cells if cell is not None]


def level_meanings(vector: Vector) -> Array:
    """What each level of a text column says. One that was declared `real` is never no result."""
    return _meanings(vector.levels, vector.real)


@lru_cache(maxsize=16)
def _meanings(levels: tuple[str, ...], real: frozenset[str]) -> Array:
    found = np.array(meanings(levels), dtype=np.int8)
    found[[at for at in np.flatnonzero(found == MISSING) if folded(levels[at]) in real]] = NOT_UNDERSTOOD
    found.flags.writeable = False
    return found


def without_no_results(vector: Vector) -> Vector:
    """With words such as "indeterminate" made missing."""
    if vector.kind != "text" or vector.scale:
        return vector
    no_result = np.append(level_meanings(vector), MISSING) == MISSING
    return replace(vector, values=np.where(no_result[vector.values], np.int32(MISSING), vector.values))


def try_yes_no(vector: Vector) -> Array | None:
    """The column as POSITIVE, NEGATIVE and MISSING, if its coding leaves no doubt. Labels outrank numbers."""
    if vector not in _READ:
        _READ[vector] = _as_yes_no(vector)
    return _READ[vector]


def _as_yes_no(vector: Vector) -> Array | None:
    if vector.kind == "logical":
        return vector.values
    if vector.scale and not (vector.scale.name == "ordered" and len(vector.levels) == 2):
        return None
    if vector.kind == "text":
        codes = np.append(level_meanings(vector), np.int8(MISSING))
        if vector.is_factor and codes[0] == POSITIVE:
            return None  # As yes and no it would lose the reference that was chosen for it.
        results = codes[vector.values]
        return None if NOT_UNDERSTOOD in codes and NOT_UNDERSTOOD in results else results
    if vector.labels:
        if (by_label := try_yes_no(labelled(vector))) is not None:
            return by_label
        if any(speaks_against(label, code) for code, label in vector.labels.items()):
            return None
    positive, missing = vector.values == 1, vector.missing
    is_coded = (positive | missing | (vector.values == 0)).all()
    return positive.view(np.int8) - missing.view(np.int8) if is_coded else None


def refuse_strays(column: Vector, name: str, named: Collection[str] = ()) -> None:
    """In a column of yes and no, a value that is not understood, and is not among those `named`, is an error."""
    if column.kind != "text" or column.scale:
        return
    if column.is_factor and all(level.lstrip("-").replace(".", "", 1).isdigit() for level in column.levels):
        return
    said = dict(zip(column.levels, level_meanings(column).tolist()))
    if not {POSITIVE, NEGATIVE} <= set(said.values()):
        return
    rows = dict(zip(column.levels, np.bincount(column.values + 1, minlength=len(said) + 1)[1:].tolist()))
    others = [level for level, meaning in said.items() if meaning == NOT_UNDERSTOOD and rows[level]]
    strays = [f'"{level}"' for level in others if level not in named and folded(level) not in column.real]
    yes = [level for level, meaning in said.items() if meaning == POSITIVE]
    # Among initials, country codes or numbers, Y, NO or 1 is no sign of a column of answers.
    by_chance = max(map(len, yes)) < 3 and 2 * sum(rows[level] for level in others) > sum(rows.values())
    if strays and not by_chance:
        codes, positives = as_typed(strays[:12]), as_typed([f'"{level}"' for level in (*yes, *others[:12])])
        raise DecideError(
            f"{quoted(name)} holds yes and no, but also {listing(strays, most=8)}.",
            f"If that means no result, add `missing {codes}` to `load`. If it is positive, write "
            f"`{name} %in% {positives}`. "
            f'If it is negative, add `real {codes}` to `load` and write `{name} == "{yes[0]}"`.',
        )


def yes_no(vector: Vector, name: str, remedy: str = "") -> Array:
    """As `try_yes_no`, but any other coding is an error. `remedy` has `{}` where the comparison goes."""
    results = try_yes_no(vector)
    if results is not None:
        return results
    vector.refuse_doubt()
    shown = labelled(vector)
    refuse_strays(shown, name)
    values = occurring(without_no_results(shown))
    if vector.scale and vector.scale.name != "limited":
        comparison = f"{name} >= {values[len(values) // 2] if values else 'NA'}"
    elif len(values) == 1 and vector.missing.any():
        comparison = f"!is.na({name})"
    elif vector.scale or (vector.kind == "number" and len(values) > 4):
        comparison = f"{name} >= {cell_text(float(f'{np.nanmedian(_measured(vector)):.3g}'))}"
    else:
        words = [value.strip('"') for value in values[:20]]
        likeliest = max(words, key=lambda word: speaks_against(word, NEGATIVE) - speaks_against(word, POSITIVE))
        comparison = f"{name} == {values[words.index(likeliest)]}"
    remedy = (remedy or "Say which value counts as positive, for example `{}`.").replace("{}", comparison)
    raise DecideError(f"{quoted(name)} is not coded as yes and no: its values are {listing(values, most=8)}.", remedy)


def _measured(vector: Vector) -> Array:
    scores = vector.ranked().values
    return scores[np.isfinite(scores)] if np.isfinite(scores).any() else np.zeros(1)


def positive_values(vector: Vector, results: Array) -> str:
    """What was taken as positive in a column that `yes_no` read."""
    if vector.kind == "number" and not vector.labels:
        return "1"
    if vector.kind == "text":
        yes = (level for level, meaning in zip(vector.levels, level_meanings(vector)) if meaning == POSITIVE)
        return listing((f'"{level}"' for level in yes), "or") or '"yes"'
    return listing(occurring(labelled(vector).take(results == POSITIVE)), "or") or "TRUE"


def numbers(given: Vector | float, name: str = "This") -> Array:
    """The column as floats; yes and no, as words or as value labels, count as 1 and 0."""
    vector = Vector.of(given)
    if (vector.kind == "text" or vector.labels) and (results := try_yes_no(labelled(vector))) is not None:
        return Vector("logical", results).floats()
    vector.refuse_doubt()
    if vector.kind != "text":
        return vector.floats()
    scale, code = vector.scale, "x" if " " in name or name == "This" else name.strip("`")
    if scale and scale.name == "limited":
        if not len(limits := vector.take(np.abs(vector.by_level(scale.sides)) > 0)):
            return vector.by_level(scale.points)
        problem = f"{name} has values past a limit ({listing(occurring(limits), most=4)}), which are not known exactly."
        raise DecideError(problem, f"Write `at_limit({code})` to count each as its limit.")
    if scale is None:
        holds = f"is text ({listing(occurring(vector), most=4)})"
        remedy = "Use a numeric column, or compare the text with `==` to get yes and no."
    elif scale.name == "date":
        holds, remedy = "holds dates", "Subtract one date from another for days."
    else:
        holds = f"holds grades ({listing(occurring(vector), most=5)})"
        remedy = f'Compare it with one of them, as in `{code} >= "{scale.words[-1]}"`.'
    raise DecideError(f"{name} {holds}, where numbers are needed.", remedy)


def says_nothing_new(column: Vector) -> Array:
    """Where a cell is blank, or has a ditto mark."""
    if column.kind != "text":
        return column.missing
    return np.array([*(level.strip().casefold() in ("", *_DITTO) for level in column.levels), True])[column.values]


def as_spelt_in(column: Vector, name: str, wanted: Vector, elsewhere: Vector | None) -> tuple[Vector, Vector]:
    """A text column and the values it is compared with, spelt as the column spells them.

    Yes/no words match by meaning, and words for no result become missing unless they are asked for. A value that
    never occurs is an error, unless it occurs `elsewhere` (the file that was fitted on) and this one has no new values.
    """
    if column.scale:
        return column, wanted
    column = labelled(column)
    if column.kind != "text":
        results = try_yes_no(wanted) if try_yes_no(column) is not None else None
        return column, wanted if results is None else Vector("logical", results)
    by_meaning = try_yes_no(column) is not None and (meant := try_yes_no(wanted)) is not None and MISSING not in meant
    fitted_on = labelled(elsewhere).levels if elsewhere else ()
    spellings = _spellings(column, name, wanted.levels, fitted_on, by_meaning)
    if by_meaning:
        return Vector("logical", yes_no(column, name)), Vector("logical", yes_no(wanted, name))
    wanted = wanted.worded(spellings)
    levels = replace(column, values=np.arange(len(column.levels)))
    said, is_wanted = level_meanings(column), levels.among(wanted.levels) != MISSING
    asked = set(said[is_wanted].tolist())
    if answers := asked & {POSITIVE, NEGATIVE}:
        refuse_strays(column, as_code(name), wanted.levels)
        if len(answers) == 1 and POSITIVE in said and NEGATIVE in said:
            alike = said == answers.pop()
            codes = np.where(alike, np.argmax(alike & is_wanted), levels.values)
            column = replace(column, values=np.append(codes, MISSING)[column.values])
    return column if MISSING in asked else without_no_results(column), wanted


def _spellings(
    column: Vector, name: str, values: Collection[str], fitted_on: Collection[str], by_meaning: bool
) -> dict[str, str]:
    """The column's spelling of each value that it has, but not as typed."""
    if not (strangers := set(values).difference(column.levels)):
        return {}
    key = str.strip if column.cased else matching([*column.levels, *fitted_on])
    spelling, earlier = {key(level): level for level in column.levels}, set(map(key, fitted_on))
    recoded = not by_meaning and not all(map(says_no_result, spelling.keys() - earlier))
    for value in values:
        if key(value) not in spelling and (recoded or key(value) not in earlier):
            column.refuse_doubt()
            _refuse_garbled(column, name, value)
            guess = f'Did you mean "{match}"? ' if (match := closest(value, column.levels)) else ""
            remedy = f"{guess}Its values are {listing(occurring(column), most=20)}."
            raise DecideError(f'"{value}" never occurs in `{name}`.', remedy)
    return {value: spelling.get(key(value), value) for value in strangers}


def _refuse_garbled(column: Vector, name: str, value: str) -> None:
    """Where the value is there after all, in a file that was taken to be Western European and is not."""
    for encoding in () if value.isascii() else _OTHER_ENCODINGS:
        for level in column.levels[:1000]:
            if level.encode("cp1252", "replace").decode(encoding, "replace").casefold() == value.casefold():
                problem = f'"{value}" never occurs in `{name}`, but "{level}" does: the file is in another encoding.'
                raise DecideError(problem, f'Add `encoding "{encoding}"` to `load`.')


def comparable_text(column: Vector, other: Vector | None = None) -> Vector:
    """A column as it is compared with another: case seldom counts, and words for no result are missing."""
    if column.kind != "text" or column.scale:
        return column
    key = matching_in(column, *([] if other is None else [other]))
    return Vector.text([*map(key, column.levels), None]).take(without_no_results(column).values)
