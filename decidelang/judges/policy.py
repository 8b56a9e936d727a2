"""Each judge's linear policy: standardised weights, and how the explained variance divides among the cues."""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.judges.gain import mean_over_judges
from decidelang.judges.panel import Panel
from decidelang.stats.least_squares import Design, centred, quotient, transposed
from decidelang.stats.tails import SMALLEST_P, t_quantile


class Policies(NamedTuple):
    """`r2` and `df` have a value a judge; the rest have a row a judge and a column a cue.

    `raw_weight` and its standard error `se` are in the units of the rating and the cue, and `unit` standardises them.
    """

    weight: Array
    importance: Array
    r2: Array
    raw_weight: Array
    se: Array
    unit: Array
    df: Array


def policies(panel: Panel) -> Policies:
    raw, se, unit, importance = np.full((4, panel.judges, len(panel.cases.names)), np.nan)
    r2 = np.full(panel.judges, np.nan)
    noise = np.sqrt(quotient(panel.per_judge(panel.linear.residual**2), panel.linear.spare))
    for block in panel.blocks:
        design = panel.design(block)
        deviations, _, squares = centred(panel.rating[block.cells])
        per_length = quotient(1.0, np.sqrt(squares) * panel.describable[block.judges])[:, None, :]
        slopes, units = design.slopes(deviations), np.sqrt(design.squares)[..., None] * per_length
        explained = _relative_weights(design.correlations, slopes * units, panel.cases.text_cues)
        total = explained.sum(-2, keepdims=True)
        shares = quotient(explained, total * (total > 1e-12))
        unit[block.judges] = transposed(np.where(design.kept[..., None], units, np.nan))
        raw[block.judges] = transposed(slopes)
        se[block.judges] = noise[block.judges][..., None] * np.sqrt((design.to_basis**2).sum(-1))[:, None]
        importance[block.judges] = transposed(np.where(design.squares[..., None] > 0, shares, np.nan))
        r2[block.judges] = total[:, 0]
    raw[np.isnan(unit)] = se[np.isnan(unit)] = np.nan
    return Policies(raw * unit, importance, r2, raw, se, unit, panel.linear.spare)


def weights_table(judges: Policies, composite: Policies, among: Array, factor: Array, level: float) -> dict[str, Array]:
    """Weights with their intervals and tests: a row a judge, then the mean of those `among`, then the composite.

    Judges' rows are put back on the scale that they used before their ratings were multiplied by `factor`.
    """
    from scipy.special import stdtr, stdtrit

    def rows(standardised: bool) -> Array:
        own, pooled = (
            np.stack(np.broadcast_arrays(p.raw_weight * unit, p.se * unit, p.df[:, None]))
            for p, unit in ((p, p.unit if standardised else 1.0) for p in (judges, composite))
        )
        mean = np.array(
            [_mean_weight(own[:, among, cue], pooled[:, 0, cue]).student[:3] for cue in range(own.shape[-1])]
        )
        back = np.sign(factor) if standardised else 1 / factor
        own[:2] *= np.stack([back, np.abs(back)])[..., None]
        return np.concatenate([own, mean.T[:, None], pooled], axis=1)

    table: dict[str, Array] = {}
    for name in ("weight", "raw_weight"):
        value, se, df = rows(name == "weight")
        distinct, places = np.unique(df, return_inverse=True)
        margin = se * stdtrit(distinct, (1 + level) / 2)[places].reshape(df.shape)
        table |= {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}
    return table | {"se": se, "p_value": np.maximum(2 * stdtr(df, -quotient(np.abs(value), se)), SMALLEST_P)}


def applied(cues: Array, ratings: Array, new: Array, level: float) -> Array:
    """The rating that a linear policy gives each `new` case, and its two limits.

    A case has none if it lacks a cue, or has a value or a mix of values that the cases rated say nothing of.
    """
    design, target = Design(cues), ratings[:, None]
    deviations = new - design.mean
    coordinates, df = deviations @ design.to_basis, len(cues) - int(design.parameters)
    astray = np.abs(coordinates @ (design.basis.T @ (cues - design.mean)) - deviations)
    known = (astray <= 1e-6 * (np.abs(deviations) + np.abs(cues).max(0))).all(1)
    expected = np.where(known, ratings.mean() + (deviations @ design.slopes(target))[:, 0], np.nan)
    variance = (design.residuals(target) ** 2).sum() / df * (1 / len(cues) + (coordinates**2).sum(1))
    return expected + np.array([[0], [-1], [1]]) * t_quantile(level, df) * np.sqrt(variance)


def _mean_weight(judges: Array, composite: Array) -> Estimate:
    """Each has weights, their standard errors and degrees of freedom. The composite's weight varies with the cases as
    the judges' mean does."""
    weights, errors, df = judges[:, ~np.isnan(judges[0])]
    if len(weights) == 1:
        return Estimate.with_error(weights[0], errors[0], df[0])
    return mean_over_judges(weights, errors**2, composite[1] ** 2, max(composite[2], 1))


def _relative_weights(correlations: Array, weights: Array, sets: list[slice]) -> Array:
    """Johnson's relative weights: what the nearest uncorrelated cues explain, handed back to the real ones.

    The terms of a text cue are first made uncorrelated among themselves, and then go as a set, so that their total
    does not depend on which value they are set against.
    """
    correlations, weights = correlations.copy(), weights.copy()
    for own in sets:
        within = correlations[..., own, own]
        weights[..., own, :], apart = _power(within, 0.5) @ weights[..., own, :], _power(within, -0.5)
        correlations[..., own, :] = apart @ correlations[..., own, :]
        correlations[..., own] = correlations[..., own] @ apart
    root = _power(correlations, 0.5)
    stand_ins = root @ weights
    by_set = sum((root[..., own] @ stand_ins[..., own, :]) ** 2 for own in sets)
    for own in sets:
        stand_ins[..., own, :] = 0
    return root**2 @ stand_ins**2 + by_set


def _power(matrices: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrices)
    powers = np.maximum(values, 1e-12) ** exponent * (values > 1e-12)
    return (vectors * powers[..., None, :]) @ transposed(vectors)
