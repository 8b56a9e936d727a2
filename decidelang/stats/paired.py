"""The paired t test over judges, and estimates that vary with both the cases and the judges."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.core.quantities import interval_columns
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.tails import SMALLEST_P, t_quantile, two_sided_p


class PairedTest(NamedTuple):
    t: float
    df: float
    p_value: float


class StudentEstimate(NamedTuple):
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
        return two_sided_p(self.value / at_zero, self.df) if self.testable else math.nan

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
        return interval_columns(name, (self.value, *self.interval(level)))


def paired_test(differences: Array) -> PairedTest:
    """NaN where there is one difference, or they are all alike."""
    df = len(differences) - 1
    if df < 1 or differences.std() < TOLERANCE:
        return PairedTest(np.nan, df if df > 0 else np.nan, np.nan)
    t = float(differences.mean() / differences.std(ddof=1) * math.sqrt(df + 1))
    return PairedTest(t, df, two_sided_p(t, df))


def mean_over_judges(figures: Array, own: Array, by_case: float, case_df: float) -> StudentEstimate:
    """The mean of the judges' figures. `by_case` is its variance over new cases, and `own` that of each figure."""
    judges = len(figures)
    if judges < 2:
        return StudentEstimate(float(figures[0]) if judges else math.nan, math.sqrt(by_case), case_df)
    spread, noise = float(figures.var(ddof=1)) / judges, max(float(own.mean()) - by_case, 0) / (judges - 1)
    return over_cases_and_judges(float(figures.mean()), by_case, case_df, spread, noise, judges - 1)


def over_cases_and_judges(
    value: float, by_case: float, case_df: float, spread: float, noise: float, judge_df: int
) -> StudentEstimate:
    """A figure for new cases and new judges, whose t is about the mean of theirs by variance (Cochran and Cox).

    `spread` is its variance as the judges' differences show it. Of that, `noise` is already counted in `by_case`.
    """
    by_judge = max(spread - noise, 0)
    total, doubt = by_case + by_judge, by_case / case_df + math.sqrt(spread * by_judge) / max(judge_df, 1)
    return StudentEstimate(
        value, math.sqrt(total), max(total / doubt, min(case_df, max(judge_df, 1))) if doubt else case_df
    )
