"""Numbers, names and lists as they are written in sentences and tables."""

import math
import re
from collections.abc import Iterable
from typing import SupportsFloat

RESERVED = frozenset({"if", "else", "TRUE", "FALSE", "NA", "Inf"})
_PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))[\w.]*")


def listing(items: Iterable[object], last: str = "and", most: int = 12) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: SupportsFloat, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{float(count):,.0f} {plural or noun + 's'}"


def quoted(code: str) -> str:
    """Code in a message: in backticks, unless it has its own."""
    return code if "`" in code else f"`{code}`"


def as_code(name: str) -> str:
    """A name as it must be typed in a script."""
    return name if _PLAIN_NAME.fullmatch(name) and name not in RESERVED else f"`{name}`"


def fixed(value: float, digits: int = 3) -> str:
    """A figure to `digits` decimals, or as many more as it takes not to show 0 or 1 for a figure that is neither."""
    if math.isnan(value):
        return "NA"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    size = abs(value)
    if size >= 1e15 or 0 < size < min(1e-5, 10.0**-digits):
        return f"{value:.1e}"
    while digits < 17 and size not in (0, 1) and round(size, digits) in (0, 1):
        digits += 1
    return f"{value + 0.0:.{digits}f}"


def figure(value: float, digits: int = 3) -> str:
    """A figure in a sentence: as `fixed`, without trailing zeros."""
    text = fixed(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def percent(share: float, digits: int = 1) -> str:
    """A share as a percentage that keeps two digits below 1%, and is never 0% or 100% unless it is exactly that."""
    if not math.isfinite(share):
        return fixed(share)
    if digits and 0 < abs(share) < 0.01:
        digits = min(12, max(digits, -1 - math.floor(math.log10(abs(share)))))
    while digits < 12 and abs(share) not in (0, 1) and round(abs(share) * 100, digits) in (0, 100):
        digits += 1
    text = f"{share * 100 + 0.0:.{digits}f}"
    return f"{text.rstrip('0').rstrip('.') if '.' in text else text}%"


def crowd(base_rate: float) -> int:
    """How many people to speak of, so that both groups have at least ten."""
    return 10 ** min(9, max(3, math.ceil(1 - math.log10(min(base_rate, 1 - base_rate)) - 1e-9)))


def people(count: float) -> str:
    """A count of people, never 0 unless it is."""
    return "fewer than 1" if 0 < count < 0.5 else "none" if count == 0 else f"{count:,.0f}"
