"""Which rule loses least, and where one overtakes another."""

from collections.abc import Mapping

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.arithmetic import ratio


def least(losses: Array) -> Array:
    """(points, rules): those with the least loss."""
    return losses <= losses.min(1, keepdims=True) + TOLERANCE


def crossing(values: Array, losses: Array, winners: Array) -> float:
    """Where the winners' losses at two points meet, by a straight line; NaN if they do not cross between them."""
    leaving, arriving = winners[0] & ~winners[1], winners[1] & ~winners[0]
    if not (leaving.any() and arriving.any()):
        return np.nan
    gap_left, gap_right = losses[:, arriving.argmax()] - losses[:, leaving.argmax()]
    if not gap_left > 0 > gap_right:
        return np.nan
    return float(values[0] + (values[1] - values[0]) * gap_left / (gap_left - gap_right))


def break_even(more: Mapping[str, Array], unanswered_price: Array | None) -> Array:
    """The cost of a miss, in false alarms, at which two rules tie; NaN if the same one is better at any cost.

    `more` has how many more `misses`, `false_alarms` and `inconclusive` calls one rule has a person, and what more it
    `spends`, in false alarms. Without a price, no answer costs as much as the cheaper error.
    """
    misses, unanswered = more["misses"], more["inconclusive"]
    rest = more["false_alarms"] + more["spends"]
    saved = -rest - unanswered * (1 if unanswered_price is None else unanswered_price)
    if unanswered_price is None:
        cheap_miss = (ratio(saved, misses) < 1) & (np.abs(unanswered) > TOLERANCE)
        saved, misses = np.where(cheap_miss, -rest, saved), np.where(cheap_miss, misses + unanswered, misses)
    tie = (saved * misses > 0) & (np.minimum(np.abs(saved), np.abs(misses)) > TOLERANCE / 1000)
    return np.where(tie, ratio(saved, misses), np.nan)
