"""The lens model: how each judge's ratings, and their linear and residual parts, relate to the criterion."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.estimate import Estimate
from decidelang.judges.crossval import left_out_scores
from decidelang.judges.logistic_policy import logistic_fits
from decidelang.judges.panel import GANZACH, JudgesAlike, Panel
from decidelang.judges.validity import Criterion, correlation_influence
from decidelang.stats.least_squares import Design, centred, correlation, defined_mean, quotient, unfitted
from decidelang.stats.logistic import probability
from decidelang.stats.tails import t_quantiles

FIGURES = ("achievement", "g", "rs", "re", "c", "linear_accuracy", "residual_accuracy")
ACCURACIES = ("achievement", "linear_accuracy", "residual_accuracy")
_NOTHING_LEFT = 1e-12
_ByBlock = Iterator[tuple[dict[str, Array], dict[str, Array]]]
"""For each block, its judges' figures, and how far leaving out each case moves them."""
_TUCKER = (
    "Tucker LR (1964). A suggested alternative formulation in the developments by Hursch, Hammond, and Hursch, and by"
    " Hammond, Hursch, and Todd. Psychological Review 71, 528-530."
)
LENS_MODEL = Method(
    "Lens model",
    "Achievement, the correlation of ratings with the criterion, is split by the lens model equation into a"
    " part that is linear in the cues and a residual part. The criterion's own model was scored by"
    " leave-one-out. Intervals and p values come from a jackknife over cases, and so speak of these judges.",
    (_TUCKER, GANZACH),
)
LENS_OF_CALLS = Method(
    "Lens model",
    "Achievement is the correlation of a judge's yes/no answers with the criterion. Policies are logistic"
    " regressions, as is the model of a yes/no criterion. When set against a judge, the model of the judge and"
    " the leave-one-out linear model of the criterion said yes as often as that judge did. Intervals are by the"
    " delta method over cases, and so speak of these judges.",
    (_TUCKER, GANZACH),
)


class Lens(NamedTuple):
    """`figures` has a value for each judge, and `errors` its standard error on `df` degrees of freedom.

    `shifts` has, for each case or group of cases, how leaving it out moves the judges' mean.
    """

    figures: dict[str, Array]
    errors: dict[str, Array]
    df: Array
    shifts: dict[str, Array]

    def mean(self, figure: str) -> float:
        return float(defined_mean(self.figures[figure]))

    def estimate(self, figure: str) -> Estimate:
        return jackknifed(self.mean(figure), self.shifts[figure])

    def intervals(self, figure: str, level: float) -> Array:
        """Each judge's two limits, worked out on Fisher's scale."""
        r = np.clip(self.figures[figure], -1 + _NOTHING_LEFT, 1 - _NOTHING_LEFT)
        margin = t_quantiles(level, self.df) * self.errors[figure] / (1 - r**2)
        return np.tanh(np.arctanh(r) + np.array([-margin, margin]))


def lens(panel: Panel, criterion: Array) -> Lens:
    """Each judge on that judge's own cases."""
    figures = {name: np.full(panel.judges, np.nan) for name in (*FIGURES, "cv_re")}
    errors = {name: np.full(panel.judges, np.nan) for name in ACCURACIES}
    shifts = {name: np.zeros(len(panel.cases)) for name in (*ACCURACIES, "cv_re")}
    blocks = [block for block in panel.blocks if block.cases.shape[1] > 2]
    for block, (whole, moves) in zip(blocks, (_of_calls if panel.yes_no else _of_ratings)(panel, blocks, criterion)):
        for name in figures:
            figures[name][block.judges] = whole[name][:, 0]
        for name in errors:
            errors[name][block.judges] = np.sqrt((block.cases.shape[1] - 1) * moves[name].var(1))
        for name in shifts:
            np.add.at(shifts[name], block.cases, moves[name].sum(-1))
    shifts = {name: quotient(moved, int(np.isfinite(figures[name]).sum())) for name, moved in shifts.items()}
    return Lens(figures, errors, panel.sizes - 1, shifts)


def _of_ratings(panel: Panel, blocks: list[JudgesAlike], criterion: Array) -> _ByBlock:
    """Dropping a case changes sums of squares by a known amount, so nothing is refitted for the jackknife."""
    for block in blocks:
        design, cases, truth = panel.design(block), block.cases.shape[1], criterion[block.cases][..., None]
        total, residual = case_products(design, panel.rating[block.cells], truth)
        total_sums, residual_sums = total.sum(-2, keepdims=True), residual.sum(-2, keepdims=True)
        total_sums *= panel.describable[block.judges][:, None]
        whole = lens_figures(total_sums, residual_sums, total_sums)
        in_fit = residual * quotient(1.0, unfitted(design.leverage), 0.0)
        without = lens_figures(total_sums - total * cases / (cases - 1), residual_sums - in_fit, total_sums)
        moves = {name: np.nan_to_num(without[name] - whole[name]) for name in (*ACCURACIES, "re")}
        held_out = np.nan_to_num(correlation(left_out_scores(design, truth), truth))
        whole["cv_re"] = held_out[:, None] + 0 * whole["re"]
        # The square of cv_re is that of re less a constant, so it moves further by their ratio.
        moves["cv_re"] = moves["re"] * quotient(whole["re"], np.maximum(whole["cv_re"], whole["re"] / 2), 0.0)
        yield whole, moves


def _of_calls(panel: Panel, blocks: list[JudgesAlike], criterion: Array) -> _ByBlock:
    """With logistic policies. A model that is set against a judge says yes as often as that judge did."""
    log_odds, unseen = panel.of_logistic("log_odds"), np.zeros(len(panel.rating))
    for block in blocks:
        unseen[block.cells] = left_out_scores(panel.design(block), criterion[block.cases][..., None])
    model, formula = (panel.ratings.dealt_by(scores)[1] for scores in (log_odds, unseen))
    for block in blocks:
        design, truth, said = panel.design(block), criterion[block.cases][..., None], panel.rating[block.cells]
        policy, left = probability(log_odds[block.cells]), panel.linear.residual[block.cells]
        unknown = design.residuals(truth)
        ecology = truth - unknown
        if Criterion.of(criterion).yes_no:
            ecology = probability(logistic_fits(design, truth, np.ones(truth.shape)).log_odds)
        against_truth = dict(zip((*ACCURACIES, "cv_re"), (said, model[block.cells], left, formula[block.cells])))
        pairs = {name: (values, truth) for name, values in against_truth.items()}
        pairs |= {"g": (policy, ecology), "rs": (policy, said), "re": (ecology, truth), "c": (left, truth - ecology)}
        defined = (panel.describable[block.judges] & np.isfinite(correlation(said, truth)))[:, None]
        whole = {name: np.where(defined, correlation(*pair)[:, None], np.nan) for name, pair in pairs.items()}
        moves = {name: -correlation_influence(values, truth) * defined for name, values in against_truth.items()}
        for name in (ACCURACIES[1], "cv_re"):
            # Calls that tied cases share vary less than any one way of dealing them out.
            spread = np.sqrt(quotient(centred(against_truth[name])[2], centred(said)[2], 0.0))[:, None]
            whole[name] = np.where(defined, np.nan_to_num(whole[name]) * spread, np.nan)
            moves[name] *= spread
        scale = np.sqrt(quotient(centred(unknown)[2], centred(truth)[2], 0.0))[:, None]
        moves[ACCURACIES[2]] = -correlation_influence(left, unknown) * scale * defined
        yield whole, moves


def difference(first: Lens, figure: str, second: Lens, other: str) -> Estimate:
    """One mean figure less another, for these judges on new cases."""
    return jackknifed(first.mean(figure) - second.mean(other), first.shifts[figure] - second.shifts[other])


def jackknifed(value: float, shifts: Array) -> Estimate:
    """A figure with its standard error, from how it moves as each case is left out."""
    error = float(np.sqrt((len(shifts) - 1) * shifts.var()))
    value, error = 0.0 if abs(value) < TOLERANCE else value, error if error > TOLERANCE else np.nan
    return Estimate.with_error(value, error, len(shifts) - 1)


def case_products(design: Design, ratings: Array, truth: Array) -> list[Array]:
    """Each case's part in the sums of squares and products: in all, and of the residuals."""
    pairs = (centred(ratings)[0], centred(truth)[0]), (design.residuals(ratings), design.residuals(truth))
    return [np.stack(np.broadcast_arrays(x * x, y * y, x * y)) for x, y in pairs]


def lens_figures(total: Array, residual: Array, scale: Array) -> dict[str, Array]:
    """From sums of squares and products, each stacked as rating, criterion, and the two together."""

    def lengths(sums: Array) -> Array:
        return np.sqrt(sums[:2] * (sums[:2] > _NOTHING_LEFT * np.abs(scale[:2])))

    fitted = total - residual
    (rating, truth), (policy, ecology), (departure, unknown) = lengths(total), lengths(fitted), lengths(residual)
    shared_linear, shared_residual = fitted[2] * (ecology > 0), residual[2] * (unknown > 0)
    figures = {
        "achievement": quotient(total[2], rating * truth),
        "g": quotient(shared_linear, policy * ecology),
        "rs": quotient(policy, rating),
        "re": quotient(ecology, truth),
        "c": quotient(shared_residual, departure * unknown),
        "linear_accuracy": quotient(shared_linear, policy * truth),
        "residual_accuracy": quotient(shared_residual, departure * truth),
    }
    defined = np.where((rating * truth > 0) & (scale[0] * scale[1] > 0), 1, np.nan)
    return {name: np.where(np.abs(r) > 1 - _NOTHING_LEFT, np.sign(r), r) * defined for name, r in figures.items()}
