"""The scores that the judges' rivals give to cases whose criterion they have not seen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.panel import Panel
from decidelang.judges.splitting import left_out_fits, standard_scores
from decidelang.judges.validity import Criterion, Scored
from decidelang.stats.least_squares import Design, least_squares, quotient
from decidelang.stats.logistic import logistic


class Rival(NamedTuple):
    """`scores` has a row for each repeat of the folds and a column a case, NaN where there is none.

    `fitted` has the scores of a fit with so many `terms` to every case. `follows` gives the change in the scores that a
    change in the composite would make.
    """

    scores: Array
    fitted: Array | None = None
    terms: int = 1
    follows: Callable[[Array], Array] | None = None


class RivalFormula(NamedTuple):
    """`fit` takes a row of 0/1 weights for each fit and gives, likewise, every case's score from its `columns`.

    One that is no weighted sum can also be fitted `with_further` values as one more column.
    """

    columns: Array
    fit: Callable[[Array], Array]
    with_further: Callable[[Array, Array], Array] | None = None


class CaseFolds(NamedTuple):
    """`fold` has a row a repeat and a column a case, and names a row of `train`, whose last row has every case."""

    fold: Array
    train: Array

    @staticmethod
    def of(criterion: Criterion, folds: int, repeats: int, seed: int) -> "CaseFolds":
        """The cases of a yes/no criterion, and those without one, are dealt evenly."""
        cases, rng = len(criterion.values), np.random.default_rng([seed, len(criterion.values)])
        folds, kind = min(folds, cases), np.where(criterion.known, criterion.values * criterion.yes_no, 2)
        fold = np.argsort(np.argsort(kind + rng.random((repeats, cases)) / 2)) % folds
        train = (fold[:, None] != np.arange(folds)[:, None]).reshape(-1, cases)
        return CaseFolds(
            fold + folds * np.arange(repeats)[:, None], np.vstack([train, np.ones(cases, bool)]) & criterion.known
        )

    def held_out(self, scores: Array) -> Array:
        return np.take_along_axis(scores, self.fold, 0)

    def standardised(self, scores: Array) -> tuple[Array, Array]:
        """Each fit's scores among those of its own training cases, and the factor that this took.

        Left as they are, scores pooled over folds run against a criterion that nothing predicts.
        """
        shares = self.train / self.train.sum(1, keepdims=True)
        means = (scores * shares).sum(1, keepdims=True)
        variances = ((scores - means) ** 2 * shares).sum(1, keepdims=True)
        factor = quotient(1.0, np.sqrt(variances * (variances > 1e-20 * means**2)), 0.0)
        return (scores - means) * factor, factor


def ratings_of(panel: Panel) -> Scored:
    return Scored(panel.judges, panel.judge, panel.case, panel.rating)


def composite(panel: Panel) -> Rival:
    return Rival(panel.composite.rating[None], follows=lambda change: change)


def model_of_composite(panel: Panel) -> Rival:
    """Each case from the linear model of the other cases' composite. It never sees the criterion."""
    design, target = Design(panel.cases.cues), panel.composite.rating[:, None]
    scale = quotient(1.0, float(np.linalg.norm(design.basis.T @ target)), 0.0)
    scores = standard_scores(left_out_fits(design, target), target)
    return Rival(np.nan_to_num(scores.T), follows=lambda change: design.basis @ (design.basis.T @ change) * scale)


def best_judge(panel: Panel, criterion: Criterion, folds: CaseFolds, among: Array) -> Rival:
    """In each fold, the ratings of whoever did best on the other cases. One who rated few must do so by more."""
    ratings = ratings_of(panel)
    standard, picks = ratings.standardised(panel.rating), []
    doubt = quotient(1 - criterion.chance, np.sqrt(panel.per_judge(criterion.known[panel.case])))
    for train in np.split(folds.train[:-1], len(folds.fold)):
        merit = np.nan_to_num(criterion.in_training(ratings, train) - doubt, nan=-2)
        picks.append(np.argmax(np.where(among, merit.round(12), -3), 1))
    picked = np.concatenate(picks)[folds.fold]
    scores = np.full(picked.shape, np.nan)
    for repeat, judge in zip(scores, picked):
        own = judge[panel.case] == panel.judge
        repeat[panel.case[own]] = standard[own]
    return Rival(scores)


def formula_rivals(formula: RivalFormula, panel: Panel, criterion: Criterion, folds: CaseFolds) -> tuple[Rival, Rival]:
    """The formula, and the formula with the composite.

    The composite comes in two parts, one linear in the formula's columns and the rest. For least squares that is the
    same as adding it to the columns, and it serves any other weighted sum too. A forest fits its own cases so well that
    it would leave the composite nothing, so it is given that as a column.
    """
    if formula.with_further:
        plain = formula_rivals(regression_on(formula.columns, criterion), panel, criterion, folds)
        fits = formula.fit(folds.train * 1.0), formula.with_further(folds.train * 1.0, panel.composite.rating)
        alone, both = (folds.held_out(folds.standardised(fit)[0]) for fit in fits)
        return Rival(alone), Rival(both, follows=plain[1].follows)
    scores, design = folds.standardised(formula.fit(folds.train * 1.0))[0], Design(formula.columns)
    rest = design.residuals(panel.composite.rating[:, None])[:, 0]
    columns = np.stack(np.broadcast_arrays(scores, rest, panel.composite.rating - rest), axis=-1)
    weights = _regression_weights(columns, criterion, folds.train * 1.0)
    together, factor = folds.standardised((columns @ weights[..., None])[..., 0])
    of_rest, of_linear = weights[-1, 1:] * factor[-1]

    def follows(change: Array) -> Array:
        return of_rest * change + (of_linear - of_rest) * design.basis @ (design.basis.T @ change)

    terms = max(int(design.parameters) - 1, 1)
    with_composite = Rival(folds.held_out(together), together[-1], terms + 1, follows)
    return Rival(folds.held_out(scores), scores[-1], terms), with_composite


def regression_on(columns: Array, criterion: Criterion) -> RivalFormula:
    return RivalFormula(columns, lambda weights: _regression_weights(columns, criterion, weights) @ columns.T)


def _regression_weights(columns: Array, criterion: Criterion, weights: Array) -> Array:
    """(fits, terms): by logistic regression for a yes/no criterion, and otherwise by least squares."""
    aim = np.nan_to_num(criterion.values)
    if criterion.yes_no:
        return logistic(columns, weights * aim, weights * (1 - aim)).weights[:, 1:]
    return least_squares(columns, aim, weights)[0][:, 1:]
