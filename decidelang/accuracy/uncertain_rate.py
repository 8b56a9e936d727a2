"""Intervals that allow for a base rate which is itself an estimate."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from decidelang.accuracy.estimates import Estimates, Estimator
from decidelang.core.vector import Array
from decidelang.stats.intervals import Interval
from decidelang.stats.tails import normal_quantile, two_sided_p

_PROBABILITIES = ("ppv", "npv", "accuracy")
_FEW_DRAWS = 20


def allowing_for_rate(
    found: Estimates, estimator: Estimator, rates: Interval | None, figures: Callable[[Estimator], Estimates]
) -> Estimates:
    """Adds to each end, in squares, how far the figure moves over the base rate's interval (Zou and Donner's MOVER)."""
    if rates is None:
        return found
    ends = [figures(replace(estimator, base_rate=rate, resamples=_FEW_DRAWS)) for rate in rates]
    wider = dict(found)
    for name in (name for name in found if f"{name}_low" in found):
        moved = [end[name] for end in ends]
        if not max(moved) - min(moved) > 1e-12:
            continue
        for side, other in ((f"{name}_low", min(*moved, found[name])), (f"{name}_high", max(*moved, found[name]))):
            wider[side] = _farther(found[name], found[side], other, name in _PROBABILITIES)
    if 0 < found.get("p_value", 0) < 1 and found["loss_diff"]:
        value, side = found["loss_diff"], "loss_diff_low" if found["loss_diff"] > 0 else "loss_diff_high"
        if wider[side] != found[side]:
            z = normal_quantile(estimator.level) * value / (value - wider[side])
            wider["p_value"] = max(found["p_value"], two_sided_p(z))
    return wider


def farther_shares(values: Array, limits: Array, others: Array) -> Array:
    """One end of the intervals of some probabilities, given what they are at that end of the base rate's."""
    return np.array([_farther(*each, as_odds=True) for each in zip(values, limits, others)])


def _farther(value: float, limit: float, other: float, as_odds: bool) -> float:
    if not as_odds:
        return value + math.copysign(math.hypot(limit - value, other - value), limit + other - 2 * value)
    if not all(0 < share < 1 for share in (value, limit, other)):
        return max(limit, other, key=lambda end: abs(end - value))
    value, limit, other = (math.log(share / (1 - share)) for share in (value, limit, other))
    return 1 / (1 + math.exp(-_farther(value, limit, other, False)))
