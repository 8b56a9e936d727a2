"""Numbers as people write them: decimal commas, thousands separators, percent and currency signs."""

import re
from typing import NamedTuple

from decidelang.core.scales import signed

_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(?:\.([0-9]+))?")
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
    if plain := _PLAIN.fullmatch(text):
        whole, decimals = plain.groups("")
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
