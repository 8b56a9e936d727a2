"""Numbers as people write them: decimal commas, thousands separators, percent and currency signs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.core.scales import signed
from decidelang.core.vector import Array

_SIMPLE = re.compile(r"-?(0|[1-9][0-9]{0,14})(?:\.([0-9]+))?")
_DRESSED = re.compile(
    r"(?P<sign>[-+]?) ?(?:(?P<before>[$€£¥]) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,400}[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})? ?(?P<after>[%$€£¥]?)"
)
_FORMS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other}' ])(?:[0-9]{{3}}(?P=group)|[0-9]{{2}},)*[0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_LOOKALIKES = str.maketrans(
    "\u2212\u2013\u2010\u2011\u2019\u202f\u2009－．％０１２３４５６７８９", "----'  -.%0123456789"
)
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
SAMPLE = 400
_MOST_WORDS = 20
PLAIN = {
    mark: rf"-?(?:(?:0|[1-9][0-9]{{0,14}})(?:[{mark}][0-9]+)?|[{mark}][0-9]+)(?:[eE][-+][0-9][0-9])?" for mark in ".,"
}
"""As a number, 007 would be 7, and an identifier of over 15 digits would lose some."""
_NOT_PLAIN = {mark: re.compile(rf"\n(?!{plain}\n)(.*)(?=\n)") for mark, plain in PLAIN.items()}
_CERTAIN_MARK = {mark: re.compile(rf"[{mark}](?:(?![0-9]{{3}}\n)|(?<=[-\n]0.)|(?<=[0-9]{{4}}.))[0-9]") for mark in ".,"}


class Numeral(NamedTuple):
    """
    `mark` is the decimal mark that `value` was read with, or "" if it makes no difference. `grouped` says that there
    were thousands separators. `otherwise` is the value with the other decimal mark, where both are possible (1,234).
    A limit has a `sign`, such as "<".
    """

    value: float
    mark: str = ""
    grouped: bool = False
    otherwise: float | None = None
    unit: str = ""
    sign: str = ""


def numeral(text: str) -> Numeral | None:
    if simple := _SIMPLE.fullmatch(text):
        whole, decimals = simple.groups("")
        may_be_thousands = len(decimals) == 3 and len(whole) <= 3 and whole != "0"
        otherwise = float(text.replace(".", "")) if may_be_thousands else None
        return Numeral(float(text), "." if decimals else "", otherwise=otherwise)
    if not text.isascii():
        text = text.translate(_LOOKALIKES)
    parts = _DRESSED.fullmatch(text)
    if parts is None:
        return Numeral(float(text)) if text.isascii() and _INFINITY.fullmatch(text) else None
    digits, unit = parts["digits"], (parts["before"] or "") + parts["after"]
    sign = "-" if "-" in (parts["sign"], parts["late_sign"]) else ""
    exponent = int((parts["exponent"] or "e0")[1:]) - 2 * (unit == "%")
    readings = {}
    for mark, form in _FORMS.items():
        if (match := form.fullmatch(digits)) and match["group"] != mark:
            group = match["group"]
            bare = (digits.replace(group, "") if group else digits).replace(mark, ".")
            if bare.count(".") < 2 and "," not in bare and not (group and parts["exponent"]):
                readings[mark] = Numeral(float(f"{sign}{bare}e{exponent}"), mark, bool(group), None, unit)
    if len(readings) < 2:
        return next(iter(readings.values()), None)
    if "." not in digits and "," not in digits:
        return readings["."]._replace(mark="")
    decimal, thousands = (readings["."], readings[","]) if "." in digits else (readings[","], readings["."])
    return decimal._replace(otherwise=thousands.value)


def is_figure(text: str) -> bool:
    """Whether this is a number, or a laboratory's limit such as <0.01 or ~5."""
    return numeral(signed(text.removeprefix("~"))[1]) is not None


def measurements(texts: Sequence[str], decimal: str | None, fewest: int) -> tuple[Array, str] | None:
    """A long run of plain numbers converted at once, with NaN for what stays text; and their decimal mark, if any.

    Nothing unless over `fewest` of the first texts differ, and nearly all are plain numbers. One number stays text, to
    show the decimal mark: if possible one that, unlike 1.234, leaves no doubt of it.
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
    return numbers, mark if shown else ""
