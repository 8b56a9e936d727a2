"""The paired t test over judges."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import TOLERANCE, Array

SMALLEST_P = 1e-300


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
    return PairedTest(t, df, two_sided_t(t, df))


def two_sided_t(t: float, df: int) -> float:
    """Student's tail area as an integral over the angle atan(t / sqrt(df)).

    Importing scipy for this one number would take longer than fitting thousands of judges.
    """
    edge = math.atan2(math.sqrt(df), abs(t))
    # The integrand, sin(angle) ** (df - 1), is below e^-40 of its peak before `start`.
    start = math.asin(math.sin(edge) * math.exp(-40 / (df - 1))) if df > 1 else 0.0
    nodes, weights = np.polynomial.legendre.leggauss(48)
    angles = start + (edge - start) * (nodes + 1) / 2
    scale = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(math.pi)
    area = scale * (edge - start) * float(weights @ np.sin(angles) ** (df - 1))
    return min(max(area, SMALLEST_P), 1.0)
