"""Widening a cross-validated interval to allow for how unstable the learning is.

Cross-validation scores many slightly different rules, while the user takes away the one fitted on every case. An
interval that counts only the cases misses that rule's true figure too often, nearly always on the side of its figure on
its own cases. The gap between the two figures is added to that side as a further standard error.
"""

import math
from collections.abc import Mapping, Sequence

from decidelang.core.vector import TOLERANCE
from decidelang.stats.tails import normal_quantile, two_sided_p

_RATIOS = ("lr_pos", "lr_neg")
_RANGES = {"loss": (0.0, math.inf), "loss_diff": (-math.inf, math.inf)}
_CHANCE = {"youden": 0.0, "phi": 0.0, "lr_pos": 1.0}
_P_VALUES = {"loss_diff": "p_value", "sens_diff": "sens_p_value", "spec_diff": "spec_p_value"}


def widened(estimates: Mapping[str, float], on_own_cases: Mapping[str, float], level: float) -> dict[str, float]:
    """A p value rises to match when it is the side toward zero that moves."""
    wider, z = dict(estimates), normal_quantile(level)
    for name, own in on_own_cases.items():
        value = estimates[name]
        if not abs(own - value) > TOLERANCE:
            continue
        end = f"{name}_high" if own > value else f"{name}_low"
        if name in _RATIOS:
            wider[end] = _moved_ratio(value, estimates[end], own, z)
            continue
        signed = name in ("youden", "phi") or name.endswith("_diff")
        wider[end] = _moved(value, estimates[end], own, z, _RANGES.get(name, (-1.0 if signed else 0.0, 1.0)))
        if name in _P_VALUES and (own - value) * value < 0:
            wider[_P_VALUES[name]] = max(estimates[_P_VALUES[name]], two_sided_p(z * value / (value - wider[end])))
    return wider


def _moved(value: float, limit: float, own: float, z: float, bounds: tuple[float, float]) -> float:
    reach = math.copysign(math.hypot(limit - value, z * (own - value)), own - value)
    return min(max(value + reach, bounds[0]), bounds[1])


def _moved_ratio(value: float, limit: float, own: float, z: float) -> float:
    if not all(0 < ratio < math.inf for ratio in (value, limit, own)):
        return max(limit, own) if own > value else min(limit, own)
    return math.exp(_moved(math.log(value), math.log(limit), math.log(own), z, (-700, 700)))


def holding_chance(
    estimates: Mapping[str, float], own_youden: float, sizes: Sequence[float], level: float, looks: float
) -> dict[str, float]:
    """For one marker's learned cut-off: intervals that reach chance, if noise could well have given as good a cut-off.

    A split that noise happens to favour is found again in every fold, so cross-validation alone vouches for it too
    often. The best Youden index over all cut-offs is the Kolmogorov-Smirnov statistic, whose null range is known.
    `sizes` are the effective sizes of the two groups. A rule that learns from grades has more to choose among, which
    counts as so many `looks`.
    """
    present, absent = sizes
    rarity = -math.log((1 - level) / 4 / looks)
    if not (present and absent) or own_youden > math.sqrt(rarity / 2 * (1 / present + 1 / absent)):
        return dict(estimates)
    lows = {f"{name}_low": min(estimates[f"{name}_low"], chance) for name, chance in _CHANCE.items()}
    return {**estimates, **lows, "lr_neg_high": max(estimates["lr_neg_high"], 1.0)}


def cut_off_wander(present: int, absent: int) -> float:
    """About the sd, over studies of this size, of the sens or spec at a marker's best cut-off.

    A best cut settles only as the cube root of the cases (Chernoff 1964). The constant is from simulating normal
    groups 1.35 sd apart, and is the part that cross-validated intervals leave out.
    """
    return 0.26 * (1 / present + 1 / absent) ** (1 / 3)
