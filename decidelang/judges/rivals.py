"""The scores that the judges' rivals give to cases whose criterion they have not seen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import paragraph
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
POOLING = paragraph(
    "Pooling",
    "The weighted mean gives standardised ratings the weight r / (1 - r²) for a validity of r in the training"
    " folds. The best few are a case's five most valid judges there, or the better half of fewer than ten. The"
    " validity of a crowd is that of each judge with others drawn from this panel, on that judge's cases."
    " Intervals of crowds, and of one pool against another, are for this panel on new cases.",
    "Mannes AE, Soll JB, Larrick RP (2014). The wisdom of select crowds. Journal of Personality and Social"
    " Psychology 107, 276-299.",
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


class Rivals:
    """Makes the rivals of a `panel`. `cases` are those with a criterion, as every other question has them, and `cell`
    is the place there of each of the panel's, or -1."""

    def __init__(self, panel: Panel, truth: Criterion, cases: Cases, cell: Array, folds: int, repeats: int) -> None:
        self.panel, self.cases, self.cell, self.folds, self.repeats = panel, cases, cell, folds, repeats
        self.criterion = truth._replace(values=np.where(cell < 0, np.nan, truth.values))
        self._rated = np.isin(np.arange(len(cases)), cell)
        self._whole = self.criterion.known[None] * 1.0
        self._everyone = np.ones(panel.judges, dtype=bool)

    def of_cases(self, values: Array) -> Array:
        """From a value a cell along the last axis; 0 for a case with no criterion."""
        return np.where(self.cell < 0, 0, values[..., self.cell])

    def replicated(self, influence: Array) -> Array:
        """How far a figure moves in each bootstrap replicate, from each case's influence on it."""
        return self.of_cases(self.cases.plan.bootstrap_weights - 1) @ influence

    def learned(self, name: str, scorer: Scorer, slow: bool = False, is_formula: bool = True) -> Rival:
        learner = _ByWeights(name, scorer, self, slow)
        predictions = cross_validated(learner, self.cases, self._rated, self.folds, self.repeats)
        return self.predicted(predictions, lambda: scorer(self._whole)[0], is_formula)

    def predicted(self, predictions: Predictions, fitted: Callable[[], Array], is_formula: bool = True) -> Rival:
        """A case with no criterion gets its score as `fitted` to all the others."""
        predictions, known = predictions.among(self._rated), self.criterion.known
        place, folds, counts = (np.cumsum(self._rated) - 1)[self.cell], predictions.folds, predictions.cases.plan.counts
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

    def _merits(self, train: Array) -> Array:
        """(fits, judges): each judge's validity under each row of the cases' weights, or -2 for none."""
        return np.nan_to_num(self.criterion.in_training(self.panel.ratings, train), nan=-2).round(12)

    def best_judge(self, among: Array) -> Rival:
        """In each fold, the ratings of whoever did best on the other cases, less a standard error for having rated few.

        If that is one judge in every fold and replicate, nothing was learned that could have come out otherwise.
        """
        panel, ever = self.panel, set[int]()
        standard = panel.rating if panel.yes_no else panel.ratings.standardised(panel.rating)
        error = quotient(1.0, np.sqrt(panel.per_judge(self.criterion.known[panel.case])), 0.0)

        def scorer(weights: Array) -> Array:
            picks = np.argmax(np.where(among, self._merits(weights) - error, -9), 1)
            ever.update(picks.tolist())
            picked, place = np.unique(picks, return_inverse=True)
            scores, cells = np.full((len(picked), len(panel.cases)), np.nan), np.isin(panel.judge, picked)
            scores[np.searchsorted(picked, panel.judge[cells]), panel.case[cells]] = standard[cells]
            return scores[place]

        rival = self.learned("the best judge", scorer, is_formula=False)
        return rival if len(ever) > 1 else rival._replace(learning=None)

    def with_composite(self, terms: Array, formula: Scorer | None, slow: bool, wider: Scorer | None = None) -> Rival:
        """The composite comes in two parts, one linear in the formula's `terms` and the rest. For least squares that is
        the same as adding it to the terms, and it serves any other weighted sum too. A forest fits its own cases so
        well that it would leave the composite nothing, so it comes as a `wider` formula that has that as a term.
        """
        design, rating = Design(terms), self.panel.composite.rating
        rest = design.residuals(rating[:, None])[:, 0]

        def stacked(train: Array) -> tuple[Array, Array]:
            scores = formula(train) if formula else self._regression(terms, train) @ terms.T
            columns = np.stack(np.broadcast_arrays(within_training(scores, train)[0], rest, rating - rest), axis=-1)
            weights = self._regression(columns, train)
            together, factor = within_training((columns @ weights[..., None])[..., 0], train)
            return together, weights[:, 1:] * factor

        def without(kept: Array) -> Array:
            change = _composite_change(self.panel, kept)
            return of_rest * change + (of_linear - of_rest) * design.basis @ (design.basis.T @ change)

        ((of_rest, of_linear),) = stacked(self._whole)[1]
        scorer = wider or (lambda train: stacked(train)[0])
        return self.learned("the formula with the composite", scorer, slow)._replace(without=without)

    def _regression(self, columns: Array, weights: Array) -> Array:
        """(fits, terms): by logistic regression for a yes/no criterion, and otherwise by least squares."""
        aim = np.nan_to_num(self.criterion.values)
        if self.criterion.yes_no:
            return logistic(columns, weights * aim, weights * (1 - aim)).weights[:, 1:]
        return least_squares(columns, aim, weights)[0][:, 1:]

    def median(self) -> Rival:
        ratings, judge = side_by_side(self.panel, self.panel.levelled)

        def pooled(kept: Array) -> Array:
            ordered = np.sort(np.where(kept[judge], ratings, np.nan))
            last = np.maximum(np.isfinite(ordered).sum(1, keepdims=True) - 1, 0)
            return np.take_along_axis(ordered, np.hstack([last // 2, (last + 1) // 2]), 1).mean(1)

        whole = pooled(self._everyone)
        return Rival(whole[None], lambda kept: np.nan_to_num(pooled(kept) - whole))

    def weighted(self) -> Rival:
        """Standardised ratings, weighted by r / (1 - r^2) for a validity of r in training: the best weights for judges
        who err independently. One with no validity there gets next to none."""
        panel = self.panel
        values = (panel.levelled - panel.levelled.mean()) * quotient(1.0, panel.sds, 0.0)[panel.judge]
        if panel.complete:
            values -= panel.judge_means(values)[panel.judge]

        def weights(merit: Array, judge: Array) -> Array:
            r = merit.clip(0, 0.99)
            return (r / (1 - r**2) + 1e-6)[judge]

        return self._by_merit("the judges' weights", values, weights)

    def best_few(self) -> Rival:
        """The mean of a case's five best judges in training (Mannes, Soll and Larrick 2014), or of the better half."""
        panel, last = self.panel, np.minimum((np.bincount(self.panel.case)[:, None] + 1) // 2, _FEW) - 1
        values = panel.deviations if panel.complete and not panel.yes_no else panel.levelled - panel.levelled.mean()

        def weights(merit: Array, judge: Array) -> Array:
            own = merit[judge]
            return own >= -np.take_along_axis(np.sort(-own), last, 1)

        return self._by_merit("the best few judges", values, weights)

    def _by_merit(self, name: str, values: Array, weights: Callable[[Array, Array], Array]) -> Rival:
        """`weights` takes each judge's merit, with a last one for no judge, and each case's judges."""
        ratings, judge = side_by_side(self.panel, values, 0.0)

        def pooled(merit: Array, kept: Array = self._everyone) -> Array:
            own = weights(np.append(np.where(kept, merit, -3), -3), judge) * np.append(kept, False)[judge]
            return quotient((own * ratings).sum(1), own.sum(1))

        rival = self.learned(name, lambda train: np.array([*map(pooled, self._merits(train))]), is_formula=False)
        (whole,) = self._merits(self._whole)
        of_all = pooled(whole)
        return rival._replace(without=lambda kept: np.nan_to_num(pooled(whole, kept) - of_all))


class _ByWeights:
    """A scorer as a learner, which is also its own fit."""

    def __init__(self, name: str, scorer: Scorer, rivals: Rivals, slow: bool) -> None:
        self.name, self.scorer, self.rivals, self.slow = name, scorer, rivals, slow

    def learns(self, cases: Cases) -> bool:
        return True

    def fit(self, training: Training) -> "_ByWeights":
        (cases, folds, _), case = training, np.zeros(len(training.cases) + 1, dtype=int)
        case[self.rivals.cell] = np.arange(len(self.rivals.cell))
        weights = self.rivals.of_cases(training.mass(np.arange(len(cases)), len(cases)) / cases.plan.counts)
        self._scores = self.scorer(weights)[folds.fit, case[folds.cell]]
        return self

    def held_out(self) -> Predicted:
        return Predicted(score=self._scores.round(9))

    def predict(self, cases: Cases) -> Predicted:
        raise NotImplementedError("a judge's rival is scored on the panel's own cases")


def _composite_change(panel: Panel, kept: Array) -> Array:
    cells = kept[panel.judge]
    without = quotient(panel.per_case(panel.levelled * cells), panel.per_case(cells))
    return np.nan_to_num(without - panel.composite.rating)


def composite(panel: Panel) -> Rival:
    return Rival(panel.composite.rating[None], lambda kept: _composite_change(panel, kept))


def model_of_composite(panel: Panel) -> Rival:
    """Each case from the linear model of the other cases' composite. It never sees the criterion."""
    design, target = Design(panel.cases.cues), panel.composite.rating[:, None]
    scale = quotient(1.0, float(np.linalg.norm(design.basis.T @ target)), 0.0)
    scores, basis = np.nan_to_num(left_out_scores(design, target).T), design.basis
    return Rival(scores, lambda kept: basis @ (basis.T @ _composite_change(panel, kept)) * scale)


def slots(panel: Panel) -> Array:
    """Each cell's place among those of its case, in order of judge."""
    raters, places = np.bincount(panel.case), np.empty(len(panel.case), dtype=int)
    places[np.argsort(panel.case, kind="stable")] = np.arange(len(places)) - (raters.cumsum() - raters).repeat(raters)
    return places


def side_by_side(panel: Panel, values: Array, gap: float = np.nan) -> tuple[Array, Array]:
    """(cases, most judges of a case): the value in each slot, and whose it is, or -1."""
    slot = slots(panel)
    cell = np.full((len(panel.cases), slot.max() + 1), -1)
    cell[panel.case, slot] = np.arange(len(slot))
    return np.append(values, gap)[cell], np.append(panel.judge, -1)[cell]
