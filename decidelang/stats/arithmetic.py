"""Division that stays quiet when there is nothing to divide by, and equality that overlooks rounding error."""

import numpy as np

from decidelang.core.vector import TOLERANCE, Array


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def ratio(top: Array | float, bottom: Array | float) -> Array:
    """Division in which 0/0 is NaN and anything else over 0 is infinite, without a warning."""
    return np.asarray(np.divide(top, bottom))


def shares(mass: Array) -> Array:
    """`mass` scaled to sum to 1 along its last axis, or zeros where there is none."""
    total = mass.sum(-1, keepdims=True)
    return mass / np.where(total == 0, 1, total)


def equal(left: Array, right: Array) -> Array:
    """Within 1e-9, or within a millionth of their size for two tiny numbers, so that small units still compare."""
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.asarray((left == right) | (np.abs(left - right) <= TOLERANCE))
        if not np.any((np.abs(right) < 1e-3) & (right != 0)):
            return near
        return near & ((left == right) | (left == 0) | (right == 0) | (np.abs(left - right) <= 1e-6 * np.abs(right)))


def run_starts(ordered: Array) -> Array:
    """Marks each of some rising numbers that is not `equal` to the one before."""
    starts = np.ones(len(ordered), dtype=bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.flatnonzero(starts[1:] & (np.diff(ordered) <= TOLERANCE))
    starts[near + 1] = ~equal(ordered[near], ordered[near + 1])
    return starts


def sorting_order(values: Array) -> Array:
    """As `np.argsort`, but quicker for many values that mostly differ in their leading digits.

    Sorting is several times as fast as `argsort`, so each value gives up its last bits to carry its place through a
    sort. The few that this leaves out of order are then put right.
    """
    if len(values) < 50_000 or len(np.unique(np.frexp(values[:: len(values) // 1000])[0].round(7))) < 950:
        return np.argsort(values)
    order, last_bits = values.astype(float).view(np.int64), (1 << len(values).bit_length()) - 1
    order ^= (order >> 63) & np.iinfo(np.int64).max  # So that the bits of negative numbers rise with them too.
    order &= ~last_bits
    order |= np.arange(len(values), dtype=np.int32)
    order.sort()
    order &= last_bits
    ordered = values[order]
    return order if (ordered[:-1] <= ordered[1:]).all() else order[np.argsort(ordered, kind="stable")]


def ranked(values: Array) -> tuple[Array, Array]:
    """The distinct numbers in order, with `equal` ones as one and rounding error taken off; and each value's place."""
    order, rank = sorting_order(values), np.empty(len(values), dtype=np.int32)
    starts = run_starts(ordered := values[order])
    levels, rank[order] = ordered.compress(starts), starts.cumsum(dtype=np.int32) - 1
    with np.errstate(invalid="ignore", over="ignore"):
        plain = levels.round(9)
        return np.where(np.abs(plain - levels) <= 1e-13 * np.abs(levels), plain, levels), rank


def effective_count(sizes: Array) -> float:
    """Kish's (1965) number of units of equal size that would say as much as these."""
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if sizes.any() else 0.0
