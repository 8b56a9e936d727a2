"""Tails and quantiles of the normal, t and F distributions. Importing scipy for them would double a short run."""

import math
from functools import cache, lru_cache

import numpy as np

from decidelang.core.vector import Array

SMALLEST_P = 1e-300
_AS_GOOD_AS_NORMAL = 1e7
"""Degrees of freedom past which rounding error is more than the difference."""


@lru_cache(4096)
def normal_quantile(level: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf((1 + level) / 2)


def two_sided_p(t: float, df: float = math.inf) -> float:
    """Of a normal deviate or, given `df`, of Student's t, by an integral over the angle atan(t / sqrt(df))."""
    if df > _AS_GOOD_AS_NORMAL:
        return math.erfc(abs(t) / math.sqrt(2))
    edge = math.atan2(math.sqrt(df), abs(t))
    # The integrand, sin(angle) ** (df - 1), is below e^-40 of its peak before `start`.
    start = math.asin(math.sin(edge) * math.exp(-40 / (df - 1))) if df > 1 else 0.0
    nodes, weights = _quadrature()
    angles = start + (edge - start) * (nodes + 1) / 2
    area = _density_scale(df) * (edge - start) * float(weights @ np.sin(angles) ** (df - 1))
    return min(max(area, SMALLEST_P), 1.0)


@lru_cache(4096)
def t_quantile(level: float, df: float) -> float:
    """The t that holds `level` between itself and its negative, by Newton's method from the normal one."""
    t = normal_quantile(level)
    if df > _AS_GOOD_AS_NORMAL:
        return t
    for _ in range(100):
        density = _density_scale(df) / math.sqrt(df) * (1 + t * t / df) ** (-(df + 1) / 2)
        step = (two_sided_p(t, df) - (1 - level)) / (2 * density)
        t += step
        if abs(step) < 1e-9 * t:
            break
    return t


def t_quantiles(level: float, df: Array) -> Array:
    """NaN where there are no degrees of freedom."""
    distinct, places = np.unique(df, return_inverse=True)
    return np.array([t_quantile(level, each) if each >= 1 else np.nan for each in distinct.tolist()])[places]


@lru_cache(4096)
def f_quantile(below: float, top_df: float, bottom_df: float) -> float:
    log_odds, probabilities = _log_odds_of_beta(top_df / 2, bottom_df / 2, 8001)
    return float(np.exp(np.interp(below, probabilities, log_odds))) * bottom_df / top_df


def _density_scale(df: float) -> float:
    return math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(math.pi)


@cache
def _quadrature() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(48)


def beta_quantiles(a: float, b: float, deviates: Array) -> Array:
    """Those that match some normal deviates. A parameter of 0 puts all the mass at that end."""
    if not (a and b):
        return np.full(len(deviates), float(a > 0))
    log_odds, below = _log_odds_of_beta(a, b, 401)
    return 1 / (1 + np.exp(-np.interp([math.erfc(-z / math.sqrt(2)) / 2 for z in deviates.tolist()], below, log_odds)))


def _log_odds_of_beta(a: float, b: float, points: int) -> tuple[Array, Array]:
    """A grid of the log odds of a beta variable, and the probability below each, by adding up their density."""
    steps, widths = _stretched_grid(points)
    logs = math.log(a / b) + math.sqrt(1 / a + 1 / b) * steps
    density = a * logs - (a + b) * np.logaddexp(0, logs)
    mass = np.exp(density - density.max()) * widths
    return logs, (mass.cumsum() - mass / 2) / mass.sum()


@cache
def _stretched_grid(points: int) -> tuple[Array, Array]:
    even = np.linspace(-4, 4, points)
    return np.sinh(even), np.cosh(even)
