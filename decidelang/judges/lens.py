"""The lens model: how each judge's ratings, and their linear and residual parts, relate to the criterion."""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.panel import Panel
from decidelang.stats.least_squares import centred, defined_mean, quotient, unfitted

FIGURES = ("achievement", "g", "rs", "re", "c", "linear_accuracy", "residual_accuracy")
_NOTHING_LEFT = 1e-12


class Lens(NamedTuple):
    """`figures` has a value for each judge. `shifts` has, for each case, how leaving it out moves the judges' mean."""

    figures: dict[str, Array]
    shifts: dict[str, Array]

    def mean(self, figure: str) -> float:
        return float(defined_mean(self.figures[figure]))


def lens(panel: Panel, criterion: Array) -> Lens:
    """Each judge on that judge's own cases. Dropping a case changes sums of squares by a known amount, so nothing is
    refitted for the jackknife."""
    figures = {name: np.full(panel.judges, np.nan) for name in FIGURES}
    shifts = {name: np.zeros(len(panel.cases)) for name in ("achievement", "linear_accuracy", "residual_accuracy")}
    for block in panel.blocks:
        design, cases = panel.design(block), block.cases.shape[1]
        if cases < 3:
            continue
        ratings, truth = panel.rating[block.cells], criterion[block.cases][..., None]
        total = _products(centred(ratings)[0], centred(truth)[0])
        residual = _products(design.residuals(ratings), design.residuals(truth))
        total_sums, residual_sums = total.sum(-2, keepdims=True), residual.sum(-2, keepdims=True)
        total_sums *= panel.describable[block.judges][:, None]
        whole = _figures(total_sums, residual_sums, total_sums)
        without = _figures(
            total_sums - total * cases / (cases - 1),
            residual_sums - residual * quotient(1.0, unfitted(design.leverage), 0.0),
            total_sums,
        )
        for name in figures:
            figures[name][block.judges] = whole[name][:, 0]
        for name in shifts:
            np.add.at(shifts[name], block.cases, np.nansum(without[name] - whole[name], -1))
    return Lens(figures, {name: quotient(s, int(np.isfinite(figures[name]).sum())) for name, s in shifts.items()})


def _products(rating: Array, truth: Array) -> Array:
    return np.stack(np.broadcast_arrays(rating * rating, truth * truth, rating * truth))


def _figures(total: Array, residual: Array, scale: Array) -> dict[str, Array]:
    """From sums of squares and products, each stacked as rating, criterion, and the two together."""

    def lengths(sums: Array) -> Array:
        return np.sqrt(sums[:2] * (sums[:2] > _NOTHING_LEFT * np.abs(scale[:2])))

    fitted = total - residual
    (rating, truth), (policy, ecology), (departure, unknown) = lengths(total), lengths(fitted), lengths(residual)
    shared_linear, shared_residual = fitted[2] * (ecology > 0), residual[2] * (unknown > 0)
    figures = (
        quotient(total[2], rating * truth),
        quotient(shared_linear, policy * ecology),
        quotient(policy, rating),
        quotient(ecology, truth),
        quotient(shared_residual, departure * unknown),
        quotient(shared_linear, policy * truth),
        quotient(shared_residual, departure * truth),
    )
    defined = (rating * truth > 0) & (scale[0] * scale[1] > 0)
    exact = (np.where(np.abs(value) > 1 - _NOTHING_LEFT, np.sign(value), value) for value in figures)
    return {name: np.where(defined, value, np.nan) for name, value in zip(FIGURES, exact)}


def jackknife_error(shifts: Array) -> float:
    """The standard error of a figure, from how it moves as each case is left out."""
    return float(np.sqrt((len(shifts) - 1) * shifts.var()))
