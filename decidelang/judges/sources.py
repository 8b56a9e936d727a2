"""A regression of one value a case on suspected sources, with its tests."""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.least_squares import Design, centred, quotient, unfitted
from decidelang.stats.paired import SMALLEST_P


class Explanation(NamedTuple):
    """Each array has a value a source, NaN for one that is constant or that earlier ones determine."""

    beta: Array
    partial_r: Array
    p_value: Array
    r2: float
    adjusted_r2: float
    f: float
    df1: int
    df2: int
    overall_p: float


def beyond_the_cues(target: Array, sources: Array, cues: Array) -> tuple[float, float]:
    """R2 and its p value when the part that is linear in the cues is first taken out of the target and the sources.

    The p value is the larger of the usual one and one that allows some cases to be noisier than others.
    """
    from scipy.special import fdtrc

    linear = Design(cues)
    column, design = linear.residuals(target[:, None]), Design(linear.residuals(sources))
    df1 = int(design.parameters) - 1
    df2 = len(target) - int(linear.parameters) - df1
    if not df1 or df2 < 1 or not column.any():
        return np.nan, np.nan
    residuals = design.residuals(column)
    left = min(float((residuals**2).sum() / (column**2).sum()), 1.0)
    noise = _noise(residuals, design.leverage + linear.leverage - 1 / len(target), df2)
    f = min(float(quotient((1 - left) * df2, left * df1, np.inf)), _robust_f(design, column, noise))
    return 1 - left, max(float(fdtrc(df1, df2, f)), SMALLEST_P)


def _noise(residuals: Array, leverage: Array, df: int) -> Array:
    """Each case's own variance (HC3), or the pooled one for a case that the fit passes through."""
    return quotient(residuals**2, unfitted(leverage) ** 2, float((residuals**2).sum()) / df)


def _robust_f(design: Design, column: Array, noise: Array) -> float:
    basis = design.basis[:, design.kept]
    variances, directions = np.linalg.eigh(basis.T @ (noise * basis))
    return float(quotient((directions.T @ basis.T @ column)[:, 0] ** 2, variances, np.inf).mean())


def explanation(target: Array, sources: Array, uneven: bool = False) -> Explanation:
    """If the cases are `uneven` in their noise, each test is the more cautious of the usual one and a robust one."""
    from scipy.special import fdtrc

    design, column = Design(sources), target[:, None]
    total, left = float(centred(column)[2][0]), float((design.residuals(column) ** 2).sum())
    df1, df2 = int(design.parameters) - 1, len(target) - int(design.parameters)
    slopes = np.where(design.kept, design.slopes(column)[:, 0], np.nan)
    added = quotient(slopes**2, (design.to_basis**2).sum(1))
    with np.errstate(divide="ignore", invalid="ignore"):
        each_f, f = added / (left / df2), np.float64(max(total - left, 0)) / df1 / (left / df2)
    if uneven:
        noise = _noise(design.residuals(column), design.leverage, df2)
        each_f = np.minimum(each_f, quotient(slopes**2, (design.to_basis @ design.basis.T) ** 2 @ noise[:, 0], np.inf))
        f = np.minimum(f, _robust_f(design, column, noise))
    return Explanation(
        slopes * np.sqrt(design.squares / total),
        np.sign(slopes) * np.sqrt(quotient(added, added + left)),
        np.maximum(fdtrc(1, df2, each_f), SMALLEST_P),
        max(1 - left / total, 0.0),
        1 - left / df2 / (total / (len(target) - 1)),
        float(f),
        df1,
        df2,
        max(float(fdtrc(df1, df2, f)), SMALLEST_P),
    )
