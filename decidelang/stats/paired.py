"""Student's t: the paired test over judges, and estimates that vary with both the cases and the judges."""

import math
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import TOLERANCE, Array

SMALLEST_P = 1e-300


class PairedTest(NamedTuple):
    t: float
    df: float
    p_value: float


class Estimate(NamedTuple):
    """A figure with its standard error. Without an error to speak of, it has no interval and no p value.

    Where its variance would be greater if the true figure were, by `growth` for each unit, the interval and the test
    take the variance at the value tried, as Wilson's do.
    """

    value: float
    error: float
    df: float
    growth: float = 0.0

    @property
    def testable(self) -> bool:
        return bool(self.error > TOLERANCE * min(abs(self.value), 1) and self.df >= 1 and math.isfinite(self.value))

    @property
    def p_value(self) -> float:
        at_zero = math.sqrt(max(self.error**2 - self.growth * self.value, SMALLEST_P))
        return two_sided_t(self.value / at_zero, self.df) if self.testable else math.nan

    def interval(self, level: float) -> tuple[float, float]:
        t = t_quantile(level, self.df) if self.testable else math.nan
        shift = t * t * self.growth / 2
        margin = math.hypot(t * self.error, shift)
        return self.value + shift - margin, self.value + shift + margin

    def direction(self, level: float) -> int:
        """1 or -1 if the interval lies on that side of zero, else 0."""
        low, high = self.interval(level)
        return int(low > 0) - int(high < 0)

    def columns(self, name: str, level: float) -> dict[str, float]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), (self.value, *self.interval(level))))


def paired_test(differences: Array) -> PairedTest:
    """NaN where there is one difference, or they are all alike."""
    df = len(differences) - 1
    if df < 1 or differences.std() < TOLERANCE:
        return PairedTest(np.nan, df if df > 0 else np.nan, np.nan)
    t = float(differences.mean() / differences.std(ddof=1) * math.sqrt(df + 1))
    return PairedTest(t, df, two_sided_t(t, df))


def mean_over_judges(figures: Array, own: Array, by_case: float, case_df: float) -> Estimate:
    """The mean of the judges' figures. `by_case` is its variance over new cases, and `own` that of each figure."""
    judges = len(figures)
    if judges < 2:
        return Estimate(float(figures[0]) if judges else math.nan, math.sqrt(by_case), case_df)
    spread, noise = float(figures.var(ddof=1)) / judges, max(float(own.mean()) - by_case, 0) / (judges - 1)
    return over_cases_and_judges(float(figures.mean()), by_case, case_df, spread, noise, judges - 1)


def over_cases_and_judges(
    value: float, by_case: float, case_df: float, spread: float, noise: float, judge_df: int
) -> Estimate:
    """A figure for new cases and new judges, whose t is about the mean of theirs by variance (Cochran and Cox).

    `spread` is its variance as the judges' differences show it. Of that, `noise` is already counted in `by_case`.
    """
    by_judge = max(spread - noise, 0)
    total, doubt = by_case + by_judge, by_case / case_df + math.sqrt(spread * by_judge) / max(judge_df, 1)
    return Estimate(value, math.sqrt(total), max(total / doubt, min(case_df, max(judge_df, 1))) if doubt else case_df)


def two_sided_t(t: float, df: float) -> float:
    """Student's tail area as an integral over the angle atan(t / sqrt(df)).

    Importing scipy for this one number would take longer than fitting thousands of judges.
    """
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
    t = NormalDist().inv_cdf((1 + level) / 2)
    for _ in range(100):
        density = _density_scale(df) / math.sqrt(df) * (1 + t * t / df) ** (-(df + 1) / 2)
        step = (two_sided_t(t, df) - (1 - level)) / (2 * density)
        t += step
        if abs(step) < 1e-9 * t:
            break
    return t


def t_quantiles(level: float, df: Array) -> Array:
    """NaN where there are no degrees of freedom."""
    distinct, places = np.unique(df, return_inverse=True)
    return np.array([t_quantile(level, each) if each >= 1 else np.nan for each in distinct.tolist()])[places]


def _density_scale(df: float) -> float:
    return math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(math.pi)


@cache
def _quadrature() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(48)
