"""Sorting rows into groups by the values of some columns."""

from collections.abc import Sequence

import numpy as np

from decidelang.core.vector import MISSING, POSITIVE, Array, Vector, firsts_and_places
from decidelang.language.operators import compare


def ranks(column: Vector) -> Array:
    """Each row's place among the column's values in order, from 0; MISSING where it has none."""
    known, codes = ~gaps if (gaps := column.missing).any() else slice(None), np.full(len(column), MISSING)
    firsts, places = firsts_and_places(present := column.values[known])
    values = present[firsts]
    if column.kind == "number" and len(values) > 1 and (values != values.round()).any():
        tied = compare("==", Vector.of(values[1:]), Vector.of(values[:-1])).values == POSITIVE
        places = np.r_[0, np.cumsum(~tied)][places]
    elif column.kind == "text" and not column.scale:
        places = np.argsort(np.argsort(np.array(column.levels, dtype=object)[values]))[places]
    codes[known] = places
    return codes


def crossed(codes: Sequence[Array]) -> tuple[Array, Array]:
    """Each row's group, MISSING where any of its codes is; and the first row of each group. Groups are in order."""
    rows = np.flatnonzero(np.all([one != MISSING for one in codes], axis=0))
    groups = np.zeros(len(rows), dtype=np.int64)
    for one in codes:
        firsts, groups = firsts_and_places(groups * (int(one.max(initial=0)) + 1) + one[rows])
    every = np.full(len(codes[0]), MISSING)
    every[rows] = groups
    return every, rows[firsts]


def is_id(column: Vector) -> bool:
    """Whether it gives each row a word or whole number of its own."""
    values = np.sort(column.values)
    return not column.missing.any() and bool((values == values.round()).all() and (values[1:] != values[:-1]).all())
