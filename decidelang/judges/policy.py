"""Each judge's linear policy: standardised weights, and how the explained variance divides among the cues."""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.panel import Panel
from decidelang.stats.least_squares import centred, quotient, transposed


class Policies(NamedTuple):
    """`weight` and `importance` have a row a judge and a column a cue; `r2` has a value a judge."""

    weight: Array
    importance: Array
    r2: Array


def policies(panel: Panel) -> Policies:
    weight, importance = np.full((2, panel.judges, len(panel.cases.names)), np.nan)
    r2 = np.full(panel.judges, np.nan)
    for block in panel.blocks:
        design = panel.design(block)
        deviations, _, squares = centred(panel.rating[block.cells])
        per_length = quotient(1.0, np.sqrt(squares) * panel.describable[block.judges])[:, None, :]
        weights = design.slopes(deviations) * np.sqrt(design.squares)[..., None] * per_length
        explained = _relative_weights(design.correlations, weights, panel.cases.text_cues)
        total = explained.sum(-2, keepdims=True)
        shares = quotient(explained, total * (total > 1e-12))
        weight[block.judges] = transposed(np.where(design.kept[..., None], weights, np.nan))
        importance[block.judges] = transposed(np.where(design.squares[..., None] > 0, shares, np.nan))
        r2[block.judges] = total[:, 0]
    return Policies(weight, importance, r2)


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
