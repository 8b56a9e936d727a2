"""The paired t test over judges, and estimates that vary with both the cases and the judges."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.estimate import Estimate
from decidelang.stats.tails import two_sided_p


class PairedTest(NamedTuple):
    t: float
    df: float
    p_value: float


def paired_test(differences: Array) -> PairedTest:
    """NaN where there is one difference, or they are all alike."""
    df = len(differences) - 1
    if df < 1 or differences.std() < TOLERANCE:
        return PairedTest(np.nan, df if df > 0 else np.nan, np.nan)
    t = float(differences.mean() / differences.std(ddof=1) * math.sqrt(df + 1))
    return PairedTest(t, df, two_sided_p(t, df))


def mean_over_judges(figures: Array, own: Array, by_case: float, case_df: float) -> Estimate:
    """The mean of the judges' figures. `by_case` is its variance over new cases, and `own` that of each figure."""
    judges = len(figures)
    if judges < 2:
        return Estimate.with_error(float(figures[0]) if judges else math.nan, math.sqrt(by_case), case_df)
    between, noise = float(figures.var(ddof=1)) / judges, max(float(own.mean()) - by_case, 0) / (judges - 1)
    return over_cases_and_judges(float(figures.mean()), by_case, case_df, between, noise, judges - 1)


def over_cases_and_judges(
    value: float, by_case: float, case_df: float, between: float, noise: float, judge_df: int
) -> Estimate:
    """A figure for new cases and new judges, whose t is about the mean of theirs by variance (Cochran and Cox).

    `between` is its variance as the judges' differences show it. Of that, `noise` is already counted in `by_case`.
    """
    by_judge = max(between - noise, 0)
    total, inverse_df = by_case + by_judge, by_case / case_df + math.sqrt(between * by_judge) / max(judge_df, 1)
    return Estimate.with_error(
        value, math.sqrt(total), max(total / inverse_df, min(case_df, max(judge_df, 1))) if inverse_df else case_df
    )
