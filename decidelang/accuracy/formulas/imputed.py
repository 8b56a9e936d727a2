"""A formula where predictors have gaps: learned from imputations of them, and judged on imputations of its own."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from decidelang.accuracy.formulas.encoding import Encoding
from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Score, weighted_sum
from decidelang.accuracy.formulas.formula import Completion, Encoded, FormulaFit, FormulaLearner
from decidelang.accuracy.formulas.imputation import Imputer
from decidelang.core.errors import NotApplicable
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array
from decidelang.engine.cases import Cases, Column
from decidelang.engine.folds import Folds
from decidelang.engine.learner import Predicted, Predictions, Training
from decidelang.stats.least_squares import least_squares
from decidelang.stats.logistic import logistic

_REPLICATES = 100


@dataclass(frozen=True, eq=False)
class ImputingLearner(FormulaLearner):
    """For cases with gaps. Those of their columns that are not predictors help to impute."""

    @property
    def slow(self) -> bool:
        return True

    def fit(self, training: Training) -> "ImputedFit":
        cases = self.with_both_groups(training.cases.take(training.own))
        imputer, encoding = _imputer(cases, self), Encoding.of(cases, self.code, self.spellings)
        first = _examples(encoding, cases, imputer.whole.cell, imputer.whole.weight[0], imputer.imputed(0))
        return ImputedFit(self, training, Encoded(encoding, first, np.zeros(0), cases), imputer)


def _imputer(cases: Cases, learner: FormulaLearner) -> Imputer:
    key = "imputer", learner.imputations, *sorted(learner.code), *cases.columns.values()
    make = partial(Imputer, cases, list(learner.code), learner.imputations)
    return cases.plan.once(key, make, len(cases) * len(cases.columns) * learner.imputations // 2)


def _values(encoding: Encoding, cases: Cases, codes: Mapping[str, Array]) -> Array:
    def of_levels() -> list[Array]:
        columns = ((each, cases.columns[each.name]) for each in encoding.each)
        return [each.values(replace(column, codes=np.arange(len(column.levels)))).T for each, column in columns]

    tables = cases.plan.once((encoding, *cases.columns.values()), of_levels)
    return np.vstack([table.take(codes[each.name], 1) for each, table in zip(encoding.each, tables)]).T


def _examples(encoding: Encoding, cases: Cases, cell: Array, weight: Array, codes: Mapping[str, Array]) -> Examples:
    plan, outcome = cases.plan, cases.outcome
    weight = weight * (plan.counts @ plan.relative_weight) / plan.mass.sum()
    people = None if plan.people is None else plan.people[cell]
    values = _values(encoding, cases, codes)
    return Examples(values, encoding.terms, outcome.numbers[cell], weight, outcome.yes_no, people, plan.seed)


@dataclass(frozen=True, eq=False)
class ImputedFit(FormulaFit):
    """Its `examples` are the first imputation."""

    imputer: Imputer

    @property
    def imputed(self) -> int:
        return int(self.encoded.cases.plan.counts @ self.imputer.gaps)

    @property
    def equation(self) -> Equation:
        return self._pooled[0]

    def completions(self) -> list[Completion]:
        whole = self.imputer.whole
        return [
            Completion(whole.cell, whole.counts[0], each.values, own) for each, own in zip(self._each, self._pooled[1])
        ]

    def replicated_weights(self) -> Array | None:
        """A cluster's rows are imputed one by one, so Rubin's rules would count them as independent. Imputing within
        each bootstrap replicate does not (Bartlett and Hughes 2020)."""
        (encoding, _, _, cases), imputer = self.encoded, self.imputer
        if cases.plan.people is None:
            return None
        rng = np.random.default_rng([cases.plan.seed, 7])
        folds = imputer.whole._replace(weight=np.array([imputer.resampled(rng) for _ in range(_REPLICATES)]))
        each = zip(folds.weight, imputer.in_replicates(folds))
        return _by_rubins_rules(self.equation, [_examples(encoding, cases, folds.cell, *one) for one in each])[1]

    @property
    def _each(self) -> list[Examples]:
        encoding, first, _, cases = self.encoded
        codes = map(self.imputer.imputed, range(self.imputer.imputations))
        return [replace(first, values=_values(encoding, cases, each)) for each in codes]

    @cached_property
    def _pooled(self) -> tuple[Equation, Array]:
        return self.training.once(("pooled", self.learner.recipe, self.imputer), self._pool)

    def _pool(self) -> tuple[Equation, Array]:
        """The equation, and each imputation's own weights if they were estimated in the usual way."""
        each, counts, procedure = self._each, self.imputer.whole.counts[0], self.learner.procedure
        found = Equation.learned(procedure, each[0], counts)
        if found.score.weights is None:
            rest = [Equation.learned(procedure, one, counts) for one in tracked(each[1:], "Fitting")]
            return _averaged([found, *rest]), np.zeros(0)
        if found.score.derived or not found.score.estimated:
            found = Equation.learned(procedure, *_stacked(each, counts, self.imputer.gaps[self.imputer.whole.cell]))
        return _by_rubins_rules(found, each) if found.score.estimated else (found, np.zeros(0))

    @property
    def _columns(self) -> list[Column]:
        return [*self.training.cases.columns.values()]

    def _held_out(self) -> tuple[Array, Array, Array]:
        """Each fit has an imputation of its own. Cases that are not learned from get no answer if they have a gap."""
        (everyone, folds, own), (encoding, _, _, cases) = self.training, self.encoded
        ours, (linear, score) = own[folds.cell], np.full((2, *folds.fold.shape), np.nan)
        others = encoding.values(everyone)[folds.cell[~ours]]
        known = ~np.isnan(others).any(1)
        entries = np.append(np.flatnonzero(ours), np.flatnonzero(~ours)[known])
        cell, used = (np.cumsum(own) - 1)[folds.cell[ours]], np.ones((folds.fits, len(encoding.terms)), dtype=bool)
        rng = np.random.default_rng([cases.plan.seed, 6, zlib.crc32(folds.fold[:, ours].astype(np.int16).tobytes())])
        weights, counts = (np.broadcast_to(each, folds.fold.shape)[:, ours] for each in (folds.weight, folds.counts))
        for fit in tracked(range(folds.fits), f"Imputing and fitting {self.learner.name}"):
            turn, fold = divmod(fit, max(folds.size, 1))
            scored = folds.fold[turn, entries] == fold
            held = scored[: len(cell)] & (folds.size > 0)
            examples = _examples(
                encoding, cases, cell, weights[turn], self.imputer.redrawn(cell, weights[turn], held, rng)
            )
            learned = (examples.weight * ~held)[None], (counts[turn] * ~held)[None]
            further, place = others[known], np.flatnonzero(scored)
            if not folds.size:
                # A replicate's own imputations would bear out its fit, so it is judged on those of the study itself.
                codes = self.imputer.redrawn(cell, counts[turn] * cases.plan.case_weight[cell], held, rng)
                further, place = np.vstack([_values(encoding, cases, codes), further]), place + len(cell)
            made = in_folds(self.learner.procedure, examples, *learned, further)
            linear[turn, entries[scored]], score[turn, entries[scored]] = made.linear[0, place], made.score[0, place]
            used[fit] = made.used[0]
        return linear, score.round(9), used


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


def _by_rubins_rules(equation: Equation, each: list[Examples]) -> tuple[Equation, Array]:
    """The same terms are weighed in each imputation, and their weights averaged."""
    score, separated = equation.score, False
    assert score.weights is not None
    kept = np.ones(len(score.weights), dtype=bool) if score.kept is None else score.kept
    terms = score.derived.of if score.derived else np.asarray
    weights, lines = np.tile(score.weights * ~kept, (len(each), 1)), []
    for own, one in zip(weights, each):
        values = terms(one.values).astype(float)
        fixed, free = values @ own[1:], values[:, kept[1:]]
        if score.estimated == "likelihood":
            fit = logistic(free, one.weight * one.aim, one.weight * (1 - one.aim), fixed)
            own[kept], separated = fit.weights, separated or bool(fit.separated)
        else:
            own[kept] = least_squares(free, one.aim - fixed, one.weight)[0]
        lines.append(Equation.of(score, weighted_sum(own)(values) if score.scale == "any" else None, one).line)
    mean = weights.mean(0)
    score = score._replace(of=lambda values: weighted_sum(mean)(terms(values)), weights=mean, separated=separated)
    return equation._replace(score=score, line=np.mean(lines, 0)), weights


def judged_with_gaps(fit: FormulaFit, cases: Cases, scored: str) -> Predictions | None:
    """On cases that it did not learn from, whose gaps are imputed from themselves alone; None if they cannot be.

    The rounds are the imputations, and the refits impute anew in each bootstrap replicate.
    """
    learner, encoding, columns = fit.learner, fit.encoded.encoding, dict(cases.columns)
    unseen = np.zeros(len(cases), dtype=bool)
    for each in encoding.each:
        column = columns[each.name]
        if (new := np.isnan(each.values(column)[:, 0]) & (column.codes != MISSING)).any():
            columns[each.name], unseen = replace(column, codes=np.where(new, MISSING, column.codes)), unseen | new
    try:
        imputer = _imputer(replace(cases, columns=columns), learner)
    except NotApplicable:
        return None

    def predictions(folds: Folds, codes: list[dict[str, Array]]) -> Predictions:
        rounds = (np.where(unseen[folds.cell, None], np.nan, _values(encoding, cases, each)) for each in codes)
        made = [fit.of_values(values).mapped(lambda part: part[None]) for values in rounds]
        return Predictions(cases, folds, Predicted.joined(made, 0), scored)

    @cache
    def refit() -> Predictions:
        folds = cases.plan.whole_replicates(False).written_out(imputer.gaps)
        return predictions(folds, imputer.in_replicates(folds))

    rounds = imputer.whole._replace(fold=imputer.whole.fold.repeat(learner.imputations, 0))
    return replace(predictions(rounds, [*map(imputer.imputed, range(learner.imputations))]), refit=refit)
