"""Judges' and cases' ids, numbered in an order that does not depend on the order of the rows."""

import re
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import MISSING, Array, Vector, cell_text, folded

_DIGITS = re.compile(r"([0-9]+)")


class Ids(NamedTuple):
    """`codes` has each row's position in `values`, or MISSING."""

    codes: Array
    values: Vector

    def name(self, code: int) -> str:
        return cell_text(self.values.take(slice(code, code + 1)).cells()[0])


def natural_order(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sorting key that puts "case 2" before "case 10"."""
    parts = _DIGITS.split(folded(text))
    return [(len(part.lstrip("0")), part.lstrip("0")) if n % 2 else part for n, part in enumerate(parts)], text


def ids_of(column: Vector) -> Ids:
    known, codes = ~column.missing, np.full(len(column), MISSING)
    distinct, places = np.unique(column.values[known], return_inverse=True)
    if column.kind != "text":
        codes[known] = places
        return Ids(codes, Vector(column.kind, distinct))
    texts = [column.levels[level].strip() for level in distinct.tolist()]
    numbers = {text: number for number, text in enumerate(sorted(set(texts), key=natural_order))}
    codes[known] = np.array([numbers[text] for text in texts], dtype=int)[places]
    return Ids(codes, Vector("text", np.arange(len(numbers)), tuple(numbers)))
