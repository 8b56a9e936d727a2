"""Finding, for each row of one table, the row of another that has the same key."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from decidelang.core.spelling import matching_in
from decidelang.core.vector import MISSING, Array, Vector


def keys(left: Sequence[Vector], right: Sequence[Vector]) -> tuple[Array, Array]:
    """A small number for each row of the two tables, equal where all the columns are, and MISSING where one is."""
    combined = np.zeros(len(left[0]) + len(right[0]))
    for pair in zip(left, right):
        codes = _numbered(np.concatenate(comparable(*pair)))
        combined = _numbered(combined * len(combined) + codes)
    numbers = np.nan_to_num(combined, nan=MISSING).astype(int)
    return numbers[: len(left[0])], numbers[len(left[0]) :]


def _numbered(values: Array) -> Array:
    return np.where(np.isnan(values), np.nan, np.searchsorted(np.unique(values), values))


def comparable(left: Vector, right: Vector) -> tuple[Array, Array]:
    """Two columns as numbers that are equal where the values match. Against numbers, text is the number it spells."""
    if left.kind != "text" or right.kind != "text":
        return _spelt_numbers(left), _spelt_numbers(right)
    if left.scale and right.scale and left.scale.name == right.scale.name == "date":
        return left.by_level(left.scale.points), right.by_level(right.scale.points)
    numbers: dict[str, int] = {}
    key = matching_in(left, right)

    def coded(column: Vector) -> Array:
        found = [numbers.setdefault(key(text), len(numbers)) for text in column.levels]
        return np.array([*found, np.nan])[column.values]

    return coded(left), coded(right)


def _spelt_numbers(column: Vector) -> Array:
    if column.kind != "text":
        return column.floats()
    numbers = np.full(len(column.levels) + 1, np.nan)
    for place, text in enumerate(column.levels):
        with suppress(ValueError):
            numbers[place] = float(text)
    return numbers[column.values]
