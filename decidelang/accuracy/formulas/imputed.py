"""A formula where predictors have gaps: learned from imputations of them, and judged on imputations of its own."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from decidelang.accuracy.formulas.encoding import Encoding
from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Score, weighted_sum
from decidelang.accuracy.formulas.formula import FormulaFit, FormulaLearner
from decidelang.accuracy.formulas.imputation import Imputer
from decidelang.core.errors import NotApplicable
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array
from decidelang.engine.cases import Cases, Column
from decidelang.engine.folds import Folds
from decidelang.engine.learner import Predicted, Predictions, Training

_REPLICATES = 100


class ImputingLearner(FormulaLearner):
    """For cases with gaps. Those of their columns that are not predictors help to impute."""

    @property
    def slow(self) -> bool:
        return True

    def fit(self, training: Training) -> "ImputedFit":
        return ImputedFit(self, training)


def _imputer(cases: Cases, learner: FormulaLearner) -> Imputer:
    key = "imputer", learner.imputations, *sorted(learner.code), *cases.columns.values()
    make = partial(Imputer, cases, list(learner.code), learner.imputations)
    return cases.plan.once(key, make, len(cases) * len(cases.columns) * learner.imputations // 2)


class ImputedFit(FormulaFit):
    """Its `examples` are the first of its `imputations`."""

    imputed = True

    def __init__(self, learner: FormulaLearner, training: Training) -> None:
        self.learner, self.training = learner, training
        self.cases = self._with_both_groups(training.cases.take(training.own))
        self.imputer = imputer = _imputer(self.cases, learner)
        self.encoding, self._identity = Encoding(self.cases, learner.code, learner.spellings), (learner.recipe, imputer)
        self.examples = self._filled(imputer.whole.cell, imputer.whole.weight[0], next(imputer.imputed()))

    def _filled(self, cell: Array, weight: Array, columns: Mapping[str, Column]) -> Examples:
        """Of some entries, from their imputed `columns`."""
        plan, outcome, values = self.cases.plan, self.cases.outcome, self.encoding.values(columns)
        weight = weight * (plan.counts @ plan.relative_weight) / plan.mass.sum()
        cluster = None if plan.people is None else plan.people[cell]
        return Examples(values, self.encoding.terms, outcome.numbers[cell], weight, outcome.yes_no, cluster, plan.seed)

    def imputations(self) -> list[Examples]:
        return [replace(self.examples, values=self.encoding.values(columns)) for columns in self.imputer.imputed()]

    def replicated_weights(self) -> Array:
        """(replicates, weights). A cluster's rows are imputed one by one, so Rubin's rules would count them as
        independent. Imputing within each bootstrap replicate does not (Bartlett and Hughes 2020)."""
        imputer, rng = self.imputer, np.random.default_rng([self.cases.plan.seed, 7])
        folds = imputer.whole._replace(weight=np.array([imputer.resampled(rng) for _ in range(_REPLICATES)]))
        each = [self._filled(folds.cell, *one) for one in zip(folds.weight, imputer.in_replicates(folds))]
        return np.array(_by_rubins_rules(self.equation, each).by_imputation)

    def _learned(self) -> Equation:
        each, counts, procedure = self.imputations(), self.imputer.whole.counts[0], self.learner.procedure
        found = Equation.learned(procedure, each[0], counts)
        if found.score.weights is None:
            rest = [Equation.learned(procedure, one, counts) for one in tracked(each[1:], "Fitting")]
            return _averaged([found, *rest])
        if found.score.derived or not found.score.estimated:
            found = Equation.learned(procedure, *_stacked(each, counts, self.imputer.gaps[self.imputer.whole.cell]))
        return _by_rubins_rules(found, each) if found.score.estimated else found

    def _held_out(self) -> tuple[Array, Array, Array]:
        """Each fit has an imputation of its own. Cases that are not learned from get no answer if they have a gap."""
        (everyone, folds, own), plan, imputer = self.training, self.cases.plan, self.imputer
        ours, values = own[folds.cell], self.encoding.values(everyone.columns)[folds.cell]
        cell, answered = (np.cumsum(own) - 1)[folds.cell[ours]], ours | ~np.isnan(values).any(1)
        (linear, score), used = np.full((2, *folds.fold.shape), np.nan), []
        rng = np.random.default_rng([plan.seed, 6, zlib.crc32(folds.fold[:, ours].astype(np.int16).tobytes())])
        weights, counts = (np.broadcast_to(each, folds.fold.shape)[:, ours] for each in (folds.weight, folds.counts))
        for fit in tracked(range(folds.fits), f"Imputing and fitting {self.learner.name}"):
            turn, fold = divmod(fit, max(folds.size, 1))
            scored = answered & (folds.fold[turn] == fold)
            held = scored[ours] & (folds.size > 0)
            examples = self._filled(cell, weights[turn], imputer.redrawn(cell, weights[turn], held, rng))
            if folds.size:
                values[scored & ours] = examples.values[held]
            else:
                # A replicate's own imputations would bear out its fit, so it is judged on those of the study itself.
                as_drawn = counts[turn] * plan.case_weight[cell]
                values[ours] = self.encoding.values(imputer.redrawn(cell, as_drawn, held, rng))
            learned = (examples.weight * ~held)[None], (counts[turn] * ~held)[None]
            made = in_folds(self.learner.procedure, examples, *learned, values[scored])
            linear[turn, scored], score[turn, scored] = made.linear[0, len(cell) :], made.score[0, len(cell) :]
            used.append(made.used[0])
        return linear, score.round(9), np.array(used)


def _stacked(each: list[Examples], counts: Array, gaps: Array) -> tuple[Examples, Array]:
    """A case with a gap has a row for each imputation, with its share of the weight and in one cluster (Wood, White
    and Royston 2008)."""
    first, rows = each[0], np.append(np.flatnonzero(~gaps), np.tile(np.flatnonzero(gaps), len(each)))
    cluster = np.arange(len(gaps)) if first.cluster is None else first.cluster
    shared = replace(first, weight=first.weight / np.where(gaps, len(each), 1), cluster=cluster).take(rows)
    return replace(shared, values=np.vstack([first.values[~gaps], *(one.values[gaps] for one in each)])), counts[rows]


def _averaged(each: list[Equation]) -> Equation:
    """The mean of their log odds, or of their expected numbers."""
    used = [one.score.used for one in each if one.score.used is not None]
    score = Score(
        lambda values: np.mean([one.linear(one.score.of(values)) for one in each], 0),
        "log_odds" if each[0].yes_no else "expected",
        np.any(used, 0) if len(used) == len(each) else None,
    )
    return each[0]._replace(score=score, line=np.array([0.0, 1.0]))


def _by_rubins_rules(equation: Equation, each: list[Examples]) -> Equation:
    """The same terms are weighed in each imputation, and their weights averaged."""
    score, separated, lines = equation.score, False, []
    assert score.weights is not None
    kept = np.ones(len(score.weights), dtype=bool) if score.kept is None else score.kept

    def weighing(weights: Array) -> Score:
        return score._replace(of=weighted_sum(weights, score.derived).of, weights=weights)

    by_imputation = [score.weights * ~kept for _ in each]
    for weights, one in zip(by_imputation, each):
        values, train = score.weighed(one.values), replace(one, yes_no=score.scale == "log_odds")
        weights[kept], _, separates = train.regression(values[:, kept[1:]], values @ weights[1:])
        separated |= separates
        lines.append(Equation.of(weighing(weights), one).line)
    pooled = weighing(np.mean(by_imputation, 0))._replace(separated=separated)
    return equation._replace(score=pooled, line=np.mean(lines, 0), by_imputation=by_imputation)


def judged_with_gaps(fit: FormulaFit, cases: Cases, scored: str) -> Predictions | None:
    """On cases that it did not learn from, whose gaps are imputed from themselves alone; None if they cannot be.

    The rounds are the imputations, and the refits impute anew in each bootstrap replicate.
    """
    learner, encoding, columns = fit.learner, fit.encoding, dict(cases.columns)
    unseen = np.zeros(len(cases), dtype=bool)
    for each in encoding.each:
        column = columns[each.name]
        if (new := np.isnan(each.values(column)[:, 0]) & (column.codes != MISSING)).any():
            columns[each.name], unseen = replace(column, codes=np.where(new, MISSING, column.codes)), unseen | new
    try:
        imputer = _imputer(replace(cases, columns=columns), learner)
    except NotApplicable:
        return None

    def predictions(folds: Folds, imputed: Iterable[Mapping[str, Column]]) -> Predictions:
        rounds = (np.where(unseen[folds.cell, None], np.nan, encoding.values(each)) for each in imputed)
        made = [fit.of_values(values).mapped(lambda part: part[None]) for values in rounds]
        return Predictions(cases, folds, Predicted.joined(made, 0), scored)

    @cache
    def refit() -> Predictions:
        folds = cases.plan.whole_replicates(False).written_out(imputer.gaps)
        return predictions(folds, imputer.in_replicates(folds))

    rounds = imputer.whole._replace(fold=imputer.whole.fold.repeat(learner.imputations, 0))
    return replace(predictions(rounds, imputer.imputed()), refit=refit)
