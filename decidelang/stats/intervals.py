"""Confidence intervals and tests for proportions."""

import math

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.tails import normal_quantile

Interval = tuple[float, float]
UNDEFINED: Interval = (math.nan, math.nan)


def wilson(share: float, cases: float, level: float) -> Interval:
    if not cases > 0:
        return UNDEFINED
    pull = normal_quantile(level) ** 2 / cases
    centre, half = share + pull / 2, math.sqrt(pull * (share * (1 - share) + pull / 4))
    return 0.0 if share == 0 else (centre - half) / (1 + pull), 1.0 if share == 1 else (centre + half) / (1 + pull)


def ratio_interval(top: float, top_cases: float, bottom: float, bottom_cases: float, level: float) -> Interval:
    """Koopman's score interval for the ratio of two independent shares. It is finite at one end when either is 0."""
    if not (top_cases > 0 and bottom_cases > 0 and top + bottom > 0):
        return UNDEFINED
    limit = normal_quantile(level)

    def score(log_ratio: float) -> float:
        ratio = math.exp(log_ratio)
        events = top * top_cases + bottom * bottom_cases
        linear = ratio * (top_cases + bottom * bottom_cases) + top * top_cases + bottom_cases
        root = math.sqrt(max(0.0, linear**2 - 4 * (top_cases + bottom_cases) * ratio * events))
        fitted_bottom = 2 * events / (linear + root)
        fitted_top = ratio * fitted_bottom
        variance = (
            fitted_top * (1 - fitted_top) / top_cases + ratio**2 * fitted_bottom * (1 - fitted_bottom) / bottom_cases
        )
        return (top - ratio * bottom) / math.sqrt(max(variance, 1e-300))

    def crossing(target: float) -> float:
        low, high = -50.0, 50.0
        for _ in range(56):
            middle = (low + high) / 2
            low, high = (middle, high) if score(middle) > target else (low, middle)
        return math.exp(low)

    return crossing(limit) if top else 0.0, crossing(-limit) if bottom else math.inf


def percentile_interval(draws: Array, estimate: float, level: float) -> Interval:
    """The middle of the draws, stretched if need be to hold the estimate."""
    draws = np.sort(draws[~np.isnan(draws)])
    if math.isnan(estimate) or not len(draws):
        return UNDEFINED
    tail = int((1 - level) / 2 * (len(draws) - 1))
    return min(float(draws[tail]), estimate), max(float(draws[-1 - tail]), estimate)


def tail_p(differences: Array) -> float:
    """Twice the share of draws on the rarer side of zero."""
    known = differences[~np.isnan(differences)]
    return min(1.0, 2 * (min(np.count_nonzero(known <= 0), np.count_nonzero(known >= 0)) + 1) / (len(known) + 1))


def mcnemar(gained: float, lost: float) -> float:
    """The exact two-sided p value. Counts averaged over repeats are rounded toward each other."""
    fewer, more = math.ceil(min(gained, lost) - 1e-6), math.floor(max(gained, lost) + 1e-6)
    total = fewer + more
    if fewer >= more:
        return 1.0
    log_last = math.lgamma(total + 1) - math.lgamma(fewer + 1) - math.lgamma(more + 1) - total * math.log(2)
    steps = np.arange(min(fewer, 40 + 20 * math.isqrt(total)))
    return min(1.0, 2 * math.exp(log_last) * (1 + float(np.cumprod((fewer - steps) / (more + 1 + steps)).sum())))
