"""Numbers, names and lists as they are written in sentences and tables."""

import math
import re
from collections.abc import Iterable
from typing import SupportsFloat

RESERVED = frozenset({"if", "else", "TRUE", "FALSE", "NA", "Inf"})
_PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))[\w.]*")
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_ROUNDING_ERROR = 1e-13


def visible(text: str) -> str:
    """Text with control characters spelt out, so that a name or a value cannot act on the terminal."""
    return _UNPRINTABLE.sub(lambda match: " " if match.group() == "\t" else ascii(match.group())[1:-1], text)


def listing(items: Iterable[object], last: str = "and", most: int = 12) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def code_listing(names: Iterable[str], last: str = "and", most: int = 12) -> str:
    """As `listing`, each in backticks."""
    return listing(map(quoted, names), last, most)


def counted(count: SupportsFloat, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{float(count):,.0f} {plural or noun + 's'}"


def uncapitalised(label: str) -> str:
    """A label for the middle of a sentence. An abbreviation, a symbol or somebody's name keeps its capital."""
    first = label.partition(" ")[0]
    return label[0].lower() + label[1:] if first[1:2].islower() and "'" not in first else label


def quoted(code: str) -> str:
    """Code in a message: in backticks, unless it has its own."""
    return code if "`" in code else f"`{code}`"


def as_typed(values: list[str]) -> str:
    """One value as it is, and several in `c()`."""
    return values[0] if len(values) == 1 else f"c({', '.join(values)})"


def as_code(name: str) -> str:
    """A name as it must be typed in a script."""
    return name if _PLAIN_NAME.fullmatch(name) and name not in RESERVED else f"`{name}`"


def _tidied(value: float, computed: bool = True) -> float:
    """Without what arithmetic leaves in the last places. Only a `computed` figure can be such an error and no more."""
    return 0.0 if computed and abs(value) < _ROUNDING_ERROR else float(f"{value:.13g}") if abs(value) < 1e12 else value


def fixed(value: float, digits: int = 3, computed: bool = True) -> str:
    """A figure to `digits` decimals, or as many more as it takes not to show 0 or 1 for a figure that is neither."""
    if math.isnan(value):
        return "NA"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    value = _tidied(value, computed) if digits < 13 else value
    size = abs(value)
    if size >= 1e15 or 0 < size < min(1e-5, 10.0**-digits):
        return f"{value:.1e}"
    while digits < 17 and size not in (0, 1) and round(size, digits) in (0, 1):
        digits += 1
    return f"{value + 0.0:.{digits}f}"


def steadied(value: float, low: float, high: float) -> float:
    """0 or 1, for an estimate that misses it by nothing beside the width of its interval, which spans it."""
    near = (at for at in (0.0, 1.0) if low < at < high and abs(value - at) < 1e-3 * min(at - low, high - at))
    return next(near, value)


def figure(value: float, digits: int = 3) -> str:
    """A figure in a sentence: as `fixed`, without trailing zeros."""
    text = fixed(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def significant(value: float, digits: int = 6) -> str:
    """A number that is not a figure of ours, such as a cut-off: whole numbers in full, and never 1 unless it is."""
    if not math.isfinite(value):
        return fixed(value)
    value = _tidied(value, computed=False) + 0.0 if digits < 13 else value
    text = f"{value:.{digits}g}"
    return repr(value).removesuffix(".0") if value.is_integer() or abs(float(text)) == 1 else text


def p_figure(p: float, digits: int = 3) -> str:
    """A p value in a table."""
    least = 10.0 ** -max(digits, 3)
    return f"<{least:.{max(digits, 3)}f}" if p < least else "NA" if math.isnan(p) else f"{p:.{max(digits, 3)}f}"


def p_phrase(p: float) -> str:
    """A p value in a sentence."""
    return "p < 0.001" if p < 0.001 else f"p = {p_figure(p)}"


def percent(share: float, digits: int = 1) -> str:
    """A share as a percentage that keeps two digits below 1%, and is never 0% or 100% unless it is exactly that."""
    if not math.isfinite(share):
        return fixed(share)
    share = _tidied(share)
    if digits and 0 < abs(share) < 0.01:
        digits = min(12, max(digits, -1 - math.floor(math.log10(abs(share)))))
    while digits < 12 and abs(share) not in (0, 1) and round(abs(share), digits + 2) in (0, 1):
        digits += 1
    text = f"{round(share, digits + 2) * 100 + 0.0:.{digits}f}"  # Rounded as the share is in a table.
    return f"{text.rstrip('0').rstrip('.') if '.' in text else text}%"


def hundredths(share: float, decimals: int = 1) -> str:
    """A percentage as a journal prints it, with its trailing zeros and without its sign."""
    whole, _, part = percent(share, decimals).removesuffix("%").partition(".")
    return f"{whole}.{part.ljust(decimals, '0')}" if math.isfinite(share) else whole


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else fixed(value)


def crowd(base_rate: float) -> int:
    """How many people to speak of, so that both groups have at least ten."""
    rarer = min(base_rate, 1 - base_rate) if 0 < base_rate < 1 else 0.5
    return 10 ** min(9, max(3, math.ceil(1 - math.log10(rarer) - 1e-9)))


def people(count: float) -> str:
    """A count of people, never 0 unless it is."""
    count = _tidied(count)
    return "fewer than 1" if 0 < count < 0.5 else "none" if count == 0 else f"{count:,.0f}"
