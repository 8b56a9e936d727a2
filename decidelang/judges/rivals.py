"""The scores that the judges' rivals give to cases whose criterion they have not seen."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases
from decidelang.engine.discrimination import discrimination
from decidelang.engine.estimate import Estimate
from decidelang.engine.learner import Predicted, Predictions, Training, cross_validated
from decidelang.judges.crossval import left_out_scores, within_training
from decidelang.judges.panel import Panel
from decidelang.judges.validity import Criterion, Ratings
from decidelang.stats.least_squares import Design, least_squares, quotient
from decidelang.stats.logistic import logistic
from decidelang.stats.rows import sum_by

Scorer = Callable[[Array], Array]
"""From a row of the cases' weights for each fit, to every case's score in each."""
_FEW = 5
POOLING = Method(
    "Pooling",
    "The weighted mean gives standardised ratings the weight r / (1 - r²) for a validity of r in the training"
    " folds. The best few are a case's five most valid judges there, or the better half of fewer than ten. The"
    " validity of a crowd is that of each judge with others drawn from this panel, on that judge's cases."
    " Intervals of crowds, and of one pool against another, are for this panel on new cases.",
    (
        "Mannes AE, Soll JB, Larrick RP (2014). The wisdom of select crowds. Journal of Personality and Social"
        " Psychology 107, 276-299.",
    ),
)


class Rival(NamedTuple):
    """`scores` has a row for each repeat of the folds and a column a case, NaN where there is none.

    `without` gives the change in the scores from keeping only the judges who are marked. `learning` is how far being
    learned again moves its figure in each bootstrap replicate. A formula has its `validity` as any question gives it,
    and each case's `influence` on that.
    """

    scores: Array
    without: Callable[[Array], Array] | None = None
    learning: Array | None = None
    validity: Estimate | None = None
    influence: Array | None = None


class RivalFormula(NamedTuple):
    """It scores from its `columns`. One that is no weighted sum can be fitted `with_further` values as one more."""

    columns: Array
    fit: Scorer
    slow: bool = False
    with_further: Callable[[Array, Array], Array] | None = None


class PanelCases(NamedTuple):
    """The `cases` with a criterion as every other question has them, and the `cell` of each of the panel's, or -1."""

    cases: Cases
    cell: Array
    criterion: Criterion
    folds: int
    repeats: int

    @property
    def rated(self) -> Array:
        """Marks the cells that hold the panel's cases."""
        return np.bincount(self.cell + 1, minlength=len(self.cases) + 1)[1:] > 0

    def of_cases(self, values: Array) -> Array:
        """From a value a cell along the last axis; 0 for a case with no criterion."""
        return np.where(self.cell < 0, 0, values[..., self.cell])

    def replicated(self, influence: Array) -> Array:
        """How far a figure moves in each bootstrap replicate, from each case's influence on it."""
        return self.of_cases(self.cases.plan.bootstrap_weights - 1) @ influence

    def rival(self, name: str, scorer: Scorer, slow: bool = False, is_formula: bool = True) -> Rival:
        learner = _ByWeights(name, scorer, self, slow)
        predictions = cross_validated(learner, self.cases, self.rated, self.folds, self.repeats)
        return self.as_rival(predictions, lambda: scorer(self.criterion.known[None] * 1.0)[0], is_formula)

    def as_rival(self, predictions: Predictions, fitted: Callable[[], Array], is_formula: bool = True) -> Rival:
        """A case with no criterion gets its score as `fitted` to all the others."""
        predictions, known = predictions.among(self.rated), self.criterion.known
        place, folds, counts = (np.cumsum(self.rated) - 1)[self.cell], predictions.folds, predictions.cases.plan.counts
        scores = (sum_by(folds.cell, predictions.score * folds.counts, len(counts)) / counts)[:, place]
        if not known.all():
            whole = fitted()
            factor = quotient(float(np.nanstd(scores[:, known])), float(np.nanstd(whole[known])), 0.0)
            scores[:, ~known] = np.nanmean(scores[:, known]) + (whole[~known] - np.nanmean(whole[known])) * factor
        if is_formula and (validity := discrimination(predictions)).influence is not None:
            influence, refits = np.where(known, validity.influence.scores[place], 0), validity.refits
            learning = None if refits is None else refits - self.replicated(influence)[: len(refits)]
            return Rival(scores, None, learning, validity, influence)
        again = predictions.refits
        assert again is not None
        replicate, entry = scored = np.nonzero(~np.isnan(again.score))
        ratings = Ratings(again.folds.rounds, replicate, entry, again.score[scored])
        truth = again.cases.outcome.numbers[again.folds.cell[entry]]
        refits = self.criterion.figures(ratings, truth, again.weight[scored])[0]
        influence = np.mean([self.criterion(Ratings.by_one(each)).mean(np.ones(1, bool))[1:] for each in scores], 0)
        return Rival(scores, learning=refits - self.replicated(influence)[: len(refits)])


class _ByWeights(NamedTuple):
    """A scorer as a learner and, given its `training`, as a fit."""

    name: str
    scorer: Scorer
    panel: PanelCases
    slow: bool
    training: Training | None = None

    def learns(self, cases: Cases) -> bool:
        return True

    def fit(self, training: Training) -> "_ByWeights":
        return self._replace(training=training)

    def held_out(self) -> Predicted:
        assert self.training is not None
        (cases, folds, _), case = self.training, np.zeros(len(self.training.cases) + 1, dtype=int)
        case[self.panel.cell] = np.arange(len(self.panel.cell))
        weights = self.panel.of_cases(self.training.mass(np.arange(len(cases)), len(cases)) / cases.plan.counts)
        return Predicted(score=self.scorer(weights)[folds.fit, case[folds.cell]].round(9))

    def predict(self, cases: Cases) -> Predicted:
        raise NotImplementedError("a judge's rival is scored on the panel's own cases")


def _composite_change(panel: Panel, kept: Array) -> Array:
    cells = kept[panel.judge]
    without = quotient(panel.per_case(panel.levelled * cells), panel.per_case(cells))
    return np.nan_to_num(without - panel.composite.rating)


def composite(panel: Panel) -> Rival:
    return Rival(panel.composite.rating[None], partial(_composite_change, panel))


def model_of_composite(panel: Panel) -> Rival:
    """Each case from the linear model of the other cases' composite. It never sees the criterion."""
    design, target = Design(panel.cases.cues), panel.composite.rating[:, None]
    scale = quotient(1.0, float(np.linalg.norm(design.basis.T @ target)), 0.0)
    scores, basis = np.nan_to_num(left_out_scores(design, target).T), design.basis
    return Rival(scores, lambda kept: basis @ (basis.T @ _composite_change(panel, kept)) * scale)


def merits(panel: Panel, cases: PanelCases, train: Array) -> Array:
    """(fits, judges): each judge's validity under each row of the cases' weights, or -2 for none."""
    return np.nan_to_num(cases.criterion.in_training(panel.ratings, train), nan=-2).round(12)


def best_judge(panel: Panel, cases: PanelCases, among: Array) -> Rival:
    """In each fold, the ratings of whoever did best on the other cases, less a standard error for having rated few.

    If that is one judge in every fold and replicate, nothing was learned that could have come out otherwise.
    """
    standard = panel.rating if panel.yes_no else panel.ratings.standardised(panel.rating)
    error, ever = quotient(1.0, np.sqrt(panel.per_judge(cases.criterion.known[panel.case])), 0.0), set[int]()

    def scorer(weights: Array) -> Array:
        picks = np.argmax(np.where(among, merits(panel, cases, weights) - error, -9), 1)
        ever.update(picks.tolist())
        picked, place = np.unique(picks, return_inverse=True)
        scores, cells = np.full((len(picked), len(panel.cases)), np.nan), np.isin(panel.judge, picked)
        scores[np.searchsorted(picked, panel.judge[cells]), panel.case[cells]] = standard[cells]
        return scores[place]

    rival = cases.rival("the best judge", scorer, is_formula=False)
    return rival if len(ever) > 1 else rival._replace(learning=None)


def with_composite(formula: RivalFormula, panel: Panel, cases: PanelCases) -> Rival:
    """The composite comes in two parts, one linear in the formula's columns and the rest. For least squares that is the
    same as adding it to the columns, and it serves any other weighted sum too. A forest fits its own cases so well that
    it would leave the composite nothing, so it is given that as a column.
    """
    criterion, rating, terms = cases.criterion, panel.composite.rating, formula.columns
    design, further = Design(terms), formula.with_further
    rest = design.residuals(rating[:, None])[:, 0]

    def stacked(train: Array) -> tuple[Array, Array]:
        scores = _regression_weights(terms, criterion, train) @ terms.T if further else formula.fit(train)
        columns = np.stack(np.broadcast_arrays(within_training(scores, train)[0], rest, rating - rest), axis=-1)
        weights = _regression_weights(columns, criterion, train)
        together, factor = within_training((columns @ weights[..., None])[..., 0], train)
        return together, weights[:, 1:] * factor

    ((of_rest, of_linear),) = stacked(criterion.known[None] * 1.0)[1]

    def without(kept: Array) -> Array:
        change = _composite_change(panel, kept)
        return of_rest * change + (of_linear - of_rest) * design.basis @ (design.basis.T @ change)

    scorer = (lambda train: further(train, rating)) if further else lambda train: stacked(train)[0]
    return cases.rival("the formula with the composite", scorer, formula.slow)._replace(without=without)


def _regression_weights(columns: Array, criterion: Criterion, weights: Array) -> Array:
    """(fits, terms): by logistic regression for a yes/no criterion, and otherwise by least squares."""
    aim = np.nan_to_num(criterion.values)
    if criterion.yes_no:
        return logistic(columns, weights * aim, weights * (1 - aim)).weights[:, 1:]
    return least_squares(columns, aim, weights)[0][:, 1:]


def slots(panel: Panel) -> Array:
    """Each cell's place among those of its case, in order of judge."""
    raters, places = np.bincount(panel.case), np.empty(len(panel.case), dtype=int)
    places[np.argsort(panel.case, kind="stable")] = np.arange(len(places)) - (raters.cumsum() - raters).repeat(raters)
    return places


def side_by_side(panel: Panel, values: Array, gap: float) -> Array:
    """(cases, most judges of a case): each value in its slot."""
    table = np.full((len(panel.cases), (slot := slots(panel)).max() + 1), gap, dtype=values.dtype)
    table[panel.case, slot] = values
    return table


def median(panel: Panel) -> Rival:
    ratings, judge = side_by_side(panel, panel.levelled, np.nan), side_by_side(panel, panel.judge, 0)

    def pooled(kept: Array) -> Array:
        ordered = np.sort(np.where(kept[judge], ratings, np.nan))
        last = np.maximum(np.isfinite(ordered).sum(1, keepdims=True) - 1, 0)
        return np.take_along_axis(ordered, np.hstack([last // 2, (last + 1) // 2]), 1).mean(1)

    whole = pooled(np.ones(panel.judges, dtype=bool))
    return Rival(whole[None], lambda kept: np.nan_to_num(pooled(kept) - whole))


def mean_of(panel: Panel, values: Array) -> Rival:
    """The composite of other values than the ratings, such as their log odds."""
    return composite(Panel.of(panel.judges, panel.cases, panel.judge, panel.case, values).with_levels_out())


def weighted(panel: Panel, cases: PanelCases) -> Rival:
    """Standardised ratings, weighted by r / (1 - r^2) for a validity of r in training: the best weights for judges who
    err independently. One with no validity there gets next to none."""

    def weights(merit: Array, judge: Array) -> Array:
        r = merit.clip(0, 0.99)
        return (r / (1 - r**2) + 1e-6)[judge]

    return _learned("the judges' weights", panel, cases, weights, standardised=True)


def best_few(panel: Panel, cases: PanelCases) -> Rival:
    """The mean of a case's five best judges in training (Mannes, Soll and Larrick 2014), or of the better half."""
    last = np.minimum((np.bincount(panel.case)[:, None] + 1) // 2, _FEW) - 1

    def weights(merit: Array, judge: Array) -> Array:
        own = merit[judge]
        return own >= -np.take_along_axis(np.sort(-own), last, 1)

    return _learned("the best few judges", panel, cases, weights, standardised=False)


def _learned(
    name: str, panel: Panel, cases: PanelCases, weights: Callable[[Array, Array], Array], standardised: bool
) -> Rival:
    """`weights` takes each judge's merit, with a last one for no judge, and each case's judges."""
    values = panel.levelled - panel.levelled.mean()
    if standardised:
        values = values * quotient(1.0, panel.sds, 0.0)[panel.judge]
        values -= panel.complete * panel.judge_means(values)[panel.judge]
    elif panel.complete and not panel.yes_no:
        values = panel.rating - panel.means[panel.judge]
    ratings, judge = side_by_side(panel, values, 0.0), side_by_side(panel, panel.judge, -1)

    def pooled(merit: Array, kept: Array) -> Array:
        own = weights(np.append(np.where(kept, merit, -3), -3), judge) * np.append(kept, False)[judge]
        return quotient((own * ratings).sum(1), own.sum(1))

    def scorer(train: Array) -> Array:
        return np.array([pooled(merit, everyone) for merit in merits(panel, cases, train)])

    everyone, (whole,) = np.ones(panel.judges, dtype=bool), merits(panel, cases, cases.criterion.known[None] * 1.0)
    rival, of_all = cases.rival(name, scorer, is_formula=False), pooled(whole, everyone)
    return rival._replace(without=lambda kept: np.nan_to_num(pooled(whole, kept) - of_all))
