"""A regression of one value a case on suspected sources, given the cues, with its tests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.judges.crossval import Candidate
from decidelang.judges.panel import GANZACH, Panel
from decidelang.stats.least_squares import Design, quotient, unfitted
from decidelang.stats.logistic import probability
from decidelang.stats.tails import SMALLEST_P, t_quantile

_PROBES, _LEAST_DOUBT = 8, 0.01
SOURCES = Method(
    "Sources of the communal residual",
    "The communal residual of a case is the judges' mean departure from their own linear models. It was"
    " regressed on the cues and the suspected sources by least squares, with one row a case. Intervals and the"
    " overall test use the larger of the usual standard errors and robust (HC3) ones. The share explained is"
    " the adjusted R².",
    (GANZACH,),
)


class Explanation(NamedTuple):
    """Each array has a value a source, NaN for one that is constant or that the cues and earlier sources determine.

    The cautious figures let some cases be noisier than others (HC3): `widening` is how many times the usual standard
    error each source then has, if that is more, and `cautious_p` is for them all.
    """

    beta: Array
    partial_r: Array
    p_value: Array
    widening: Array
    r2: float
    adjusted_r2: float
    f: float
    df1: int
    df2: int
    overall_p: float
    cautious_p: float

    def intervals(self, level: float) -> Array:
        """Limits of `partial_r` on Fisher's scale, which leave out zero just where the cautious t test does."""
        margin = np.arcsinh(t_quantile(level, self.df2) * self.widening / np.sqrt(self.df2))
        return np.tanh(np.arctanh(np.clip(self.partial_r, -1 + 1e-12, 1 - 1e-12)) + np.array([-margin, margin]))

    def estimate(self, source: int) -> Estimate:
        return Estimate.with_limits(float(self.partial_r[source]), lambda level: self.intervals(level)[:, source])


def explanation(target: Array, sources: Array, cues: Array, uneven: bool = False) -> Explanation:
    """If the cases are known to be `uneven` in their noise, every p value is the cautious one."""
    from scipy.special import fdtrc

    linear = Design(cues)
    column, design = linear.residuals(target[:, None]), Design(linear.residuals(sources))
    residuals = design.residuals(column)
    total, left = float((column**2).sum()), float((residuals**2).sum())
    df1 = int(design.parameters) - 1
    df2 = len(target) - int(linear.parameters) - df1
    slopes = np.where(design.kept, design.slopes(column)[:, 0], np.nan)
    variances = (design.to_basis**2).sum(1)
    added = quotient(slopes**2, variances)
    noise = quotient(residuals**2, unfitted(design.leverage + linear.leverage - 1 / len(target)) ** 2, left / df2)
    robust = (design.to_basis @ design.basis.T) ** 2 @ noise[:, 0]
    widening = np.sqrt(np.maximum(quotient(robust, variances * left / df2, 1.0), 1))
    each_f = quotient(added, left / df2, np.inf) / (widening**2 if uneven else 1) + 0 * slopes
    f = float(quotient(max(total - left, 0) / df1, left / df2, np.inf))
    basis = design.basis[:, design.kept]
    sandwich, directions = np.linalg.eigh(basis.T @ (noise * basis))
    cautious_f = min(f, float(quotient((directions.T @ basis.T @ column)[:, 0] ** 2, sandwich, np.inf).mean()))
    f = cautious_f if uneven else f
    return Explanation(
        slopes * np.sqrt(design.squares / total),
        np.sign(slopes) * np.sqrt(quotient(added, added + left)),
        np.maximum(fdtrc(1, df2, each_f), SMALLEST_P),
        widening,
        max(1 - left / total, 0.0),
        1 - left / df2 / (total / (df1 + df2)),
        f,
        df1,
        df2,
        *(max(float(fdtrc(df1, df2, each)), SMALLEST_P) for each in (f, cautious_f)),
    )


def on_log_odds(panel: Panel, known: Array, residual: Array, sources: Array, cues: Array) -> tuple[Array, Array, Array]:
    """The same regression for yes/no answers, which a source can move only as far as the case was in doubt: one step of
    iteratively reweighted least squares from the judges' own fits."""
    chance = probability(panel.of_logistic("log_odds"))
    doubt = panel.per_case(chance * (1 - chance) * panel.informative)[known] / panel.per_case(panel.informative)[known]
    root = np.sqrt(np.maximum(doubt, _LEAST_DOUBT))[:, None]
    return residual / root[:, 0], root * (sources - sources.mean(0)), np.hstack([root, root * (cues - cues.mean(0))])


def learns_from_residuals(model: Candidate) -> bool:
    """Whether the model's terms change when the ratings keep their linear part and get other residuals.

    Terms that do would be sure to explain the residuals that they were made from.
    """
    cases = model.cases
    if not model.specification.learns or cases.composite is None:
        return False
    linear, unseen = Design(cases.cues), replace(cases, composite=None)
    fitted = cases.composite - linear.residuals(cases.composite[:, None])[:, 0]
    others = linear.residuals(np.random.default_rng(0).normal(0, 2 * cases.composite.std(), (len(cases), _PROBES)))
    for residual in others.T:
        terms = model.specification.form(replace(cases, composite=fitted + residual)).features(unseen)
        if terms.shape != model.terms.shape or (np.abs(terms - model.terms) > 1e-7 * np.abs(terms).max(0)).any():
            return True
    return False


def learned_apart(model: Candidate, seed: int) -> tuple[Candidate, Array]:
    """The model as it is learned from a random half of the cases, and its terms in the other half; NaN in the first.

    Swapping the halves and pooling them would use each residual twice, and find twice too many sources.
    """
    learning = np.random.default_rng([seed, len(model.cases)]).permutation(len(model.cases)) % 2 == 0
    learned = Candidate(model.specification, model.cases.take(learning, with_composite=True))
    return learned, np.where(learning[:, None], np.nan, learned.form.features(model.cases.take(slice(None))))
