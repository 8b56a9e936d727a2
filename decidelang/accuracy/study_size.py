"""How many people a study of accuracy needs. The first axis of every array is the group: with the target, without."""

import math
from statistics import NormalDist

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.logistic import logit
from decidelang.stats.tails import normal_quantile

SOUND_SLOPE = 0.9
"""Riley et al.'s (2019) criterion: the shrinkage to be expected should be no more than a tenth."""
SURE = 0.9
_HALVINGS = 40
_MOST_TIMES_OVER = 50


def whole(people: Array) -> Array:
    return np.ceil(people - 1e-7)


def for_margin(share: Array, margin: Array | float, level: float) -> Array:
    """The size, not yet whole, at which Wilson's interval around a share has this half-width."""
    linear_term = share * (1 - share) - 2 * margin**2
    root = np.sqrt(linear_term**2 + margin**2 * (1 - 4 * margin**2))
    return normal_quantile(level) ** 2 * (linear_term + root) / (2 * margin**2)


def to_be_sure(share: Array, found: Array, margin: float, level: float) -> Array:
    """The people with whom the share SURE of studies meet the margin in both groups.

    `found` is the share of all people who count in each group. Both it and `share` come out differently in each study.
    """
    from scipy.special import ndtr, ndtri

    def chance(people: Array) -> Array:
        counted, z_sure = people * found, ndtri(SURE)
        nearer_half = np.maximum(np.abs(share - 0.5) - z_sure * np.sqrt(ratio(share * (1 - share), counted)), 0)
        needed = for_margin(share, margin, level)
        more = (for_margin(0.5 + nearer_half, margin, level) - needed) / z_sure
        return ndtr(ratio(counted - needed, np.sqrt(counted * (1 - found) + more**2))).prod(0)

    low = ratio(whole(for_margin(share, margin, level)), found).max(0)
    high = _MOST_TIMES_OVER * low
    with np.errstate(invalid="ignore"):
        for _ in range(_HALVINGS):
            enough = chance(middle := (low + high) / 2) >= SURE
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return whole(high)


def for_power(differ: Array, gap: Array, power: float, level: float) -> Array:
    """Connor's size, not yet whole, for McNemar's two-sided test; infinite where there is no `gap` between two rules'
    figures. They `differ` on this share of people."""
    sds = np.sqrt(np.maximum([differ, differ - gap**2], 0))
    size = ratio(normal_quantile(level) * sds[0] + NormalDist().inv_cdf(power) * sds[1], gap) ** 2
    return np.where(gap == 0, np.inf, size)


def for_exact_test(size: Array, gap: Array) -> Array:
    """The exact test asks for a lead of about one more case than the chi-squared test does."""
    with np.errstate(invalid="ignore"):
        return np.where(gap == 0, np.inf, size / 4 * (1 + np.sqrt(1 + ratio(4, size * gap))) ** 2)


def for_shrinkage(terms: float, r2: float, shrinkage: float) -> float:
    return terms / ((shrinkage - 1) * math.log(max(1 - r2 / shrinkage, 1e-300)))


def largest_r2(rate: float) -> float:
    return 1 - (rate**rate * (1 - rate) ** (1 - rate)) ** 2


def r2_of_area(area: float, rate: float) -> float:
    """What Riley, Van Calster and Collins (2021) simulate, by quadrature."""
    apart, (points, weights) = math.sqrt(2) * normal_quantile(2 * area - 1), np.polynomial.hermite_e.hermegauss(80)

    def misfit(log_odds: Array) -> float:
        return float(weights @ np.logaddexp(0, -(log_odds + apart * points + apart**2 / 2)) / weights.sum())

    left = rate * misfit(logit(rate)) + (1 - rate) * misfit(-logit(rate))
    return 1 - (1 - largest_r2(rate)) * math.exp(2 * left)
