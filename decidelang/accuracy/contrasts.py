"""Figures that are built from a rule's others, and their intervals."""

import math
from collections.abc import Mapping

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import percentile_interval
from decidelang.stats.multiplicity import Estimate

_LEAST_SHARE_OF_VARIANCE = 0.8


def by_analogy(value: float, draws: Array, like: Estimate, draws_like: Array, level: float) -> Estimate:
    """A figure's interval from its draws, with whatever a related figure's interval has that the draws of that lack.

    That is the allowance for empty cells and for unstable learning. A figure that differs from the related one by a
    constant gets the same interval, shifted.
    """
    own, related = percentile_interval(draws, value, level), percentile_interval(draws_like, like.value, level)
    reach = []
    for end, drawn, stated in zip(own, related, (like.low, like.high)):
        square, lacking = (end - value) ** 2, (stated - like.value) ** 2 - (drawn - like.value) ** 2
        reach.append(math.sqrt(max(square + np.nan_to_num(lacking), _LEAST_SHARE_OF_VARIANCE * square)))
    return Estimate(value, value - reach[0], value + reach[1])


def break_even(more: Mapping[str, Array], unanswered_price: Array | None, lean: Array | None = None) -> Array:
    """The cost of a miss, in false alarms, at which two rules tie; NaN if the same one is better at any cost.

    `more` has how many more `misses`, `false_alarms` and `unanswered` one rule has a person, and what more it `spends`,
    in false alarms. Without a price, no answer costs as much as the cheaper error. For resamples, `lean` is the sign
    of the estimate's `misses`, and a draw in which the rules never tie gives 0 or infinity.
    """
    misses, unanswered = more["misses"], more["unanswered"]
    rest = more["false_alarms"] + more["spends"]
    saved = -rest - unanswered * (1 if unanswered_price is None else unanswered_price)
    if unanswered_price is None:
        cheap_miss = (ratio(saved, misses) < 1) & (np.abs(unanswered) > TOLERANCE)
        saved, misses = np.where(cheap_miss, -rest, saved), np.where(cheap_miss, misses + unanswered, misses)
    if lean is not None:
        return ratio(np.maximum(saved * lean, 0), np.maximum(misses * lean, 0))
    tie = (saved * misses > 0) & (np.minimum(np.abs(saved), np.abs(misses)) > TOLERANCE / 1000)
    return np.where(tie, ratio(saved, misses), np.nan)
