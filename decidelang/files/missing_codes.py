"""Numbers that stand for a missing value: those whose label says so, and those such as 999 that look as if they do."""

from collections.abc import Mapping

import numpy as np

from decidelang.core.vector import MISSING, Array
from decidelang.core.yes_no import may_say_no_result, meanings

_NINES = [float("9" * digits) for digits in range(2, 10)] + [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_FELLOWS = [float(digit * size) for digit in "678" for size in range(2, 7)]
_FELLOWS += [float("9" * size + digit) for digit in "5678" for size in range(1, 6)]
_CODES = frozenset(sign * code for code in (*_NINES, *_FELLOWS, 7, 8, 9) for sign in (1, -1)) | {-1.0}
FEWEST_OTHERS = 5


def labelled_missing(labels: Mapping[float, str], values: Array) -> list[float]:
    """The codes whose label means no result.

    "Refused" does so on a scale whose points have no labels, or on a code set apart from the rest, but not as one of
    the categories 1, 2, 3. On a measurement, so does any label on a far code that does not speak of a number.
    """
    said = dict(zip(labels, meanings(list(labels.values()))))
    bare = np.unique(values[~np.isnan(values) & ~np.isin(values, list(labels))])
    doubtful = [code for code, label in labels.items() if said[code] == MISSING or may_say_no_result(label)]
    rest = [*bare.tolist(), *(code for code in labels if code not in doubtful)]
    codes = [code for code in doubtful if said[code] == MISSING or len(bare) or _is_apart(code, rest)]
    far = suspected_codes(values[~np.isin(values, codes)]) if len(bare) > 2 else []
    return codes + [code for code in far if code in labels and not any(map(str.isdigit, labels[code]))]


def _is_apart(code: float, others: list[float]) -> bool:
    return len(others) > 1 and (code < min(0, *others) or code > max(others) + 1 or (code > 6 and code > max(others)))


def could_be_code(values: Array) -> bool:
    """Whether the least or the greatest of these has the form of a code."""
    return bool(len(values) and {np.fmin.reduce(values), np.fmax.reduce(values)} & _CODES)


def suspected_codes(values: Array, real: tuple[float, ...] = ()) -> list[float]:
    """The values at either end that have the form of a code and lie far outside all the others."""
    if not could_be_code(values):
        return []
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_code = np.isin(distinct, [code for code in _CODES if code not in real])
    lows, highs = _run(is_code & (distinct < 0)), _run((is_code & (distinct > 0))[::-1])
    found: list[float] = []
    for size in range(highs, 0, -1):
        if _far_above(distinct[-size:], counts[-size:].sum(), distinct[lows:-size], counts[lows:-size].sum()):
            found = distinct[-size:].tolist()
            break
    end = len(distinct) - len(found)
    for size in range(lows, 0, -1):
        if _far_below(distinct[:size], counts[:size].sum(), distinct[size:end], counts[size:end].sum()):
            return distinct[:size].tolist() + found
    return found


def _run(truths: Array) -> int:
    return int(np.append(truths, False).argmin())


def _far_above(codes: Array, times: int, others: Array, rows: int) -> bool:
    if rows < FEWEST_OTHERS or not (np.isin(codes, [9, *_NINES]).any() or (times > 2 and codes[0] > 9)):
        return False
    largest = np.abs(others).max()
    if codes[0] <= 9:
        is_item = rows >= 20 and not (others % 1).any()
        return is_item and codes[0] >= 1.6 * largest and (largest <= 2 or (times > 1 and largest <= 5))
    return codes[0] > 2 * largest or (times > 2 and len(others) >= 10 and codes[0] > 1.25 * largest)


def _far_below(codes: Array, times: int, others: Array, rows: int) -> bool:
    if rows < FEWEST_OTHERS:
        return False
    if others[0] < 0:
        return codes[-1] <= -77 and -codes[-1] > 2 * np.abs(others).max()
    if codes[-1] == -1:
        return len(codes) > 1 and codes[-2] <= -7 if others[0] == 0 else times > 1 and len(others) > 2
    return codes[-1] <= -77 or (rows >= 20 and (times > 1 or others[-1] <= 9))
