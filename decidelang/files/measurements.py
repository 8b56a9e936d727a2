"""A long run of plain numbers, converted as it is read. That spares each a place among the column's distinct texts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array

SAMPLE = 400
_MOST_WORDS = 20
PLAIN = {
    mark: rf"-?(?:(?:0|[1-9][0-9]{{0,14}})(?:[{mark}][0-9]+)?|[{mark}][0-9]+)(?:[eE][-+][0-9][0-9])?" for mark in ".,"
}
"""As a number, 007 would be 7, and an identifier of over 15 digits would lose some."""
_NOT_PLAIN = {mark: re.compile(rf"\n(?!{plain}\n)(.*)(?=\n)") for mark, plain in PLAIN.items()}
_CERTAIN_MARK = {mark: re.compile(rf"[{mark}](?:(?![0-9]{{3}}\n)|(?<=[-\n]0.)|(?<=[0-9]{{4}}.))[0-9]") for mark in ".,"}


class Measurements(NamedTuple):
    """`numbers` is NaN for a cell that stays text. `mark` is their decimal mark, or "" if none of them has one."""

    numbers: Array
    mark: str


def measurements(texts: Sequence[str], decimal: str | None, fewest: int) -> Measurements | None:
    """Nothing unless over `fewest` of the first texts differ, and nearly all are plain numbers.

    One number stays text, to show the decimal mark: if possible one that, unlike 1.234, leaves no doubt of it.
    """
    if len(set(texts[:SAMPLE])) <= fewest:
        return None
    lines = "\n".join(["", *texts, ""])
    mark = decimal or ("," if lines.count(",", 0, 4000) > lines.count(".", 0, 4000) else ".")
    if len(set(_NOT_PLAIN[mark].findall(lines, 0, 4000))) > _MOST_WORDS or lines.count("\n") != len(texts) + 1:
        return None
    if len(words := set(_NOT_PLAIN[mark].findall(lines))) > _MOST_WORDS:
        return None
    blanked = {word.replace(mark, "."): "nan" for word in words}
    pointed = texts if mark == "." else lines.replace(",", ".").split("\n")[1:-1]
    numbers = np.array(list(map(blanked.get, pointed, pointed)) if words else pointed, dtype=float)
    lines = _NOT_PLAIN[mark].sub("\n", lines) if mark in "".join(words) else lines
    if shown := _CERTAIN_MARK[mark].search(lines) or re.search(f"[{mark}][0-9]", lines):
        numbers[lines.count("\n", 1, shown.start())] = np.nan
    return Measurements(numbers, mark if shown else "")
