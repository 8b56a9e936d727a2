"""Values on a scale in expressions: where each lies, and the arithmetic of dates."""

from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.scales import Place, Scale, place_by_rule
from decidelang.core.vector import Array, Vector
from decidelang.core.words import listing
from decidelang.core.yes_no import says_no_result
from decidelang.language.coding import labelled, numbers, without_no_results


def as_written(vector: Vector) -> Vector:
    """One text such as "2024-04-01" as that date; anything else as it is."""
    if vector.scale or len(vector) != 1 or len(vector.levels) != 1 or vector.missing[0]:
        return vector
    place = place_by_rule("date", vector.levels[0])
    return vector if place is None else Vector.dates(np.array([place.point]))


def as_pluses(left: Vector, right: Vector) -> Scale | None:
    """The scale of text that could all be grades, as in a file where nobody has more than one plus."""
    words = [level for level in (*left.levels[:50], *right.levels[:50]) if not says_no_result(level)]
    places = {word: place for word in words if (place := place_by_rule("pluses", word))}
    both_text = left.kind == right.kind == "text"
    return Scale.of("pluses", places) if both_text and places.keys() == set(words) else None


def placed(vector: Vector, scale: Scale) -> tuple[Array, Array]:
    """Each value's point on a scale, NaN where missing, and the side of that point on which it lies."""
    vector.refuse_doubt()
    if scale.name == "ordered":
        vector = labelled(vector)
    if vector.kind != "text":
        if scale.name in ("limited", "pluses", "titres") or vector.missing.all():
            return vector.floats(), np.zeros(len(vector))
        if scale.name == "date":
            remedy = 'Write a date in quotes: "2024-04-01". To a spreadsheet\'s day numbers, add "1899-12-30".'
            raise DecideError("A number is not a date.", remedy)
        vector = vector.worded()
    own = vector.scale
    if own is None or not (own is scale or own.name == scale.name != "ordered"):
        vector = without_no_results(vector).worded()
        places = [_place(word, scale) for word in vector.levels]
        own = replace(scale, points=np.array([p.point for p in places]), sides=np.array([p.side for p in places]))
    return vector.by_level(own.points), vector.by_level(own.sides)


def _place(word: str, scale: Scale) -> Place:
    if place := scale.place(word):
        return place
    if scale.name == "date":
        raise DecideError(f'"{word}" is not a date.', 'Write the year, month and day in quotes, as in "2024-04-01".')
    if scale.name == "limited":
        raise DecideError(f'"{word}" is not a number.', "Compare this column with a number.")
    grades = listing((f'"{grade}"' for grade in scale.words), most=20)
    raise DecideError(f'"{word}" is not one of the grades.', f"They are {grades}.")


def whole_days(left: Array, right: Array) -> tuple[Array, Array]:
    """A date with no time stands for the whole of its day."""
    timed = all(np.any(side % 1 > 0) for side in (left, right))
    return (left, right) if timed else (np.floor(left), np.floor(right))


def date_arithmetic(operator: str, left: Vector, right: Vector) -> Vector:
    """The days between two dates, or a date some days from another."""
    date, other = (left, right) if left.is_date else (right, left)
    assert date.scale is not None
    days = date.by_level(date.scale.points)
    if operator == "-" and other.kind == "text":
        between = days - placed(other, date.scale)[0]
        return Vector("number", between if date is left else -between)
    if other.kind != "text" and (operator == "+" or (operator == "-" and date is left)):
        return Vector.dates(days + numbers(other) * (1 if operator == "+" else -1))
    raise DecideError(f"`{operator}` cannot be used on dates in this way.", "Subtract two dates, or add days to one.")
