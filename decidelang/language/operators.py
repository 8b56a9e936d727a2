"""R's operators on vectors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.scales import Scale
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array, Vector
from decidelang.core.words import listing
from decidelang.language.coding import labelled, numbers, occurring, yes_no
from decidelang.language.ordering import as_pluses, as_written, date_arithmetic, placed, whole_days
from decidelang.language.sweeps import MAX_CELLS
from decidelang.stats.arithmetic import equal

ARITHMETIC: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def common_length(*vectors: Vector) -> int:
    lengths = list(dict.fromkeys(len(vector) for vector in vectors if len(vector) != 1))
    if len(lengths) > 1:
        remedy = "Vectors that are used together must have the same length, or length 1."
        raise DecideError(f"Lengths {listing(f'{length:,}' for length in lengths)} do not match.", remedy)
    return lengths[0] if lengths else 1


def check_length(length: float) -> None:
    if not length <= MAX_CELLS:
        remedy = "Use a larger step or a shorter range."
        raise DecideError(f"A vector cannot be longer than the limit of {MAX_CELLS:,}.", remedy)


def logical(truth: Array, missing: Array | bool = False) -> Vector:
    return Vector("logical", np.where(missing, np.int8(MISSING), truth).astype(np.int8, copy=False))


def one_number(vector: Vector, what: str) -> float:
    if len(vector) != 1 or vector.kind != "number" or vector.missing[0]:
        found = f"{len(vector):,} values" if len(vector) != 1 else (occurring(vector) or ["NA"])[0]
        raise DecideError(f"{what} must be one number, not {found}.", "Give a single number.")
    return float(vector.values[0])


def arithmetic(operator: str, left: Vector, right: Vector) -> Vector:
    common_length(left, right)
    left, right = as_written(left), as_written(right)
    if left.is_date or right.is_date:
        return date_arithmetic(operator, left, right)
    for column, other in ((left, right), (right, left)) if operator in "+-" else ():
        if column.labels and len(other) == 1 and other.values[0]:
            _refuse_recoding(column)
    with np.errstate(all="ignore"):
        return Vector("number", ARITHMETIC[operator](numbers(left), numbers(right)))


def _refuse_recoding(column: Vector) -> None:
    """`1 - x` may be meant to turn round codes that their labels have turned round already."""
    meant = numbers(column)
    if not np.array_equal(meant, column.values, equal_nan=True):
        yes = (occurring(labelled(column).take(meant == POSITIVE)) or ['"yes"'])[0]
        problem = "This column's labels say yes and no, and its codes are not 1 for yes and 0 for no."
        raise DecideError(problem, f"It needs no recoding: use it as it is, or write `x == {yes}`.")


def connective(operator: str, left: Array, right: Array) -> Array:
    """`&` or `|` on codes, missing only where the other side does not settle it."""
    settles = np.int8(NEGATIVE if operator == "&" else POSITIVE)
    return np.where((left == settles) | (right == settles), settles, np.minimum(left, right))


def negated(codes: Array) -> Array:
    return np.where(codes == MISSING, codes, 1 - codes)


def connected(operator: str, left: Vector, right: Vector) -> Vector:
    common_length(left, right)
    return Vector("logical", connective(operator, left.values, right.values))


def compare_numbers(operator: str, left: Array, right: Array) -> Array:
    same = equal(left, right)
    if operator in ("==", "!="):
        return same if operator == "==" else ~same
    beyond = left < right if "<" in operator else left > right
    return beyond | same if "=" in operator else beyond & ~same


def compare(operator: str, left: Vector, right: Vector) -> Vector:
    common_length(left, right)
    if left.kind != right.kind and not (left.scale or right.scale):
        left, right = as_written(left), as_written(right)
    if scale := left.scale or right.scale or (operator[0] in "<>" and as_pluses(left, right)):
        return _compare_on(scale, operator, left, right)
    _refuse_doubts(operator, left, right)
    left, right = _alike(left, right)
    if left.kind != "text":
        return logical(compare_numbers(operator, left.floats(), right.floats()), left.missing | right.missing)
    if operator not in ("==", "!="):
        remedy = 'Use `==`, `!=` or `%in%`, or give it an order, as in `ordered(x, c("low", "mid", "high"))`.'
        raise DecideError(f"Text has no order, so `{operator}` cannot compare it.", remedy)
    return logical((left.values == right.among(left.levels)) == (operator == "=="), left.missing | right.missing)


def _refuse_doubts(operator: str, left: Vector, right: Vector) -> None:
    """A column in doubt has no order. One that may hold codes for missing can be asked only for those codes."""
    for column, other in ((left, right), (right, left)):
        asks_for_codes = other.kind == "number" and np.isin(other.values, column.suspects).all()
        if operator not in ("==", "!=", "%in%") or (column.suspects and not asks_for_codes):
            column.refuse_doubt()


def _compare_on(scale: Scale, operator: str, left: Vector, right: Vector) -> Vector:
    """A value past a limit is compared as all that it could be: no result, unless they all give one answer."""
    (a, a_side), (b, b_side) = placed(left, scale), placed(right, scale)
    if scale.name == "date":
        a, b = whole_days(a, b)
    level = equal(a, b)
    if operator in ("==", "!=") and any(len(one) == 1 and side.any() for one, side in ((a, a_side), (b, b_side))):
        # `x == "<5"` asks what was recorded.
        return logical((level & (a_side == b_side)) == (operator == "=="), np.isnan(a) | np.isnan(b))
    a_side, b_side = (np.where(np.isinf(point), 0, side) for point, side in ((a, a_side), (b, b_side)))
    under, over = (a < b) & ~level, (a > b) & ~level
    could_be = {"<": under | (a_side < 0) | (b_side > 0), ">": over | (a_side > 0) | (b_side < 0)}
    touching = level & (np.abs(a_side) < 2) & (np.abs(b_side) < 2)
    could_be["="] = np.where(level, touching | (a_side * b_side > 0), could_be["<"] & could_be[">"])
    holds = "<>" if operator == "!=" else operator
    true = np.any([possible for sign, possible in could_be.items() if sign in holds], axis=0)
    false = np.any([possible for sign, possible in could_be.items() if sign not in holds], axis=0)
    return logical(true, (true & false) | np.isnan(a) | np.isnan(b))


def member(left: Vector, right: Vector) -> Vector:
    """`%in%`. Unlike R's it is NA for a missing value, so that a gap never becomes a negative."""
    if left.scale:
        levels = replace(left, values=np.append(np.arange(len(left.levels)), MISSING))
        codes = np.full(len(levels), NEGATIVE, dtype=np.int8)
        known = right.take(~right.missing).distinct()
        for at in range(len(known)):
            codes = connective("|", codes, compare("==", levels, known.take(slice(at, at + 1))).values)
        codes[-1] = POSITIVE if right.missing.any() else MISSING
        return Vector("logical", codes[left.values])
    _refuse_doubts("%in%", left, right)
    left, right = _alike(left, right)
    if left.kind == "text":
        found = np.isin(left.values, right.among(left.levels))
    else:
        values, choices = left.floats(), np.append(np.sort(right.floats()), np.nan)
        place = np.searchsorted(choices, values)
        found = equal(values, choices[place]) | equal(values, choices[place - 1])
    return logical(found | left.missing) if right.missing.any() else logical(found, left.missing)


def _alike(left: Vector, right: Vector) -> tuple[Vector, Vector]:
    """Both sides as text, or both as numbers."""
    if (left.kind == "text") == (right.kind == "text"):
        return left, right
    if left.kind != "text":
        return _alike(right, left)[::-1]
    if right.labels or (len(right) and right.missing.all()):
        return left, right.worded(right.labels)
    try:
        return Vector("number", left.by_level(np.array([*map(float, left.levels)]))), right
    except ValueError:
        return Vector("number", numbers(left, "One side of the comparison")), right


def sequence(left: Vector, right: Vector) -> Vector:
    start, stop = one_number(left, "The start of a range"), one_number(right, "The end of a range")
    check_length(abs(stop - start) + 1)
    steps = np.arange(int(abs(stop - start) + TOLERANCE) + 1)
    return Vector("number", start + steps if stop >= start else start - steps)


def choose(test: Vector, yes: Vector, no: Vector) -> Vector:
    """`yes` where `test` is TRUE, `no` where it is FALSE, and NA where it is missing."""
    length = common_length(test, yes, no)
    codes, rows = np.broadcast_to(yes_no(test, "The condition"), length), np.arange(length)
    of_yes, of_no = (0 if len(side) == 1 else rows for side in (yes, no))
    picks = np.where(codes == MISSING, MISSING, np.where(codes == POSITIVE, of_yes, len(yes) + of_no))
    chosen = Vector.joined([yes, no]).looked_up(picks)
    if chosen.suspects and not np.isin(chosen.values, chosen.suspects).any():
        return replace(chosen, doubt=None, suspects=())
    return chosen


def index(target: Vector, which: Vector) -> Vector:
    return target.take(rows_picked(which, len(target)))


def rows_picked(which: Vector, length: int) -> Array:
    """By conditions, by positions to keep, or by negative ones to drop."""
    if which.kind == "logical":
        if len(which) not in (1, length):
            raise DecideError(f"{len(which):,} conditions cannot pick from {length:,} values.", "Give one for each.")
        return np.flatnonzero(np.broadcast_to(which.values == POSITIVE, length))
    positions = numbers(which, "The position")
    outside = ~((np.abs(positions) >= 1) & (np.abs(positions) <= length) & (positions == np.round(positions)))
    if outside.any():
        problem = f"There is no position {positions[outside][0]:g} among {length:,} values."
        raise DecideError(problem, "Positions count from 1.")
    if (positions > 0).all():
        return positions.astype(int) - 1
    if (positions > 0).any():
        raise DecideError("Positions to keep and to drop cannot be mixed.", "Make them all positive or all negative.")
    return np.delete(np.arange(length), -positions.astype(int) - 1)


UNARY: dict[str, Callable[[Vector], Vector]] = {
    "!": lambda truth: Vector("logical", negated(truth.values)),
    "+": lambda vector: Vector("number", numbers(vector)),
    "-": lambda vector: Vector("number", -numbers(vector)),
}
BINARY: dict[str, Callable[[Vector, Vector], Vector]] = {
    **{operator: partial(arithmetic, operator) for operator in ARITHMETIC},
    **{operator: partial(compare, operator) for operator in COMPARISONS},
    **{operator: partial(connected, operator) for operator in "&|"},
    "%in%": member,
    ":": sequence,
}
