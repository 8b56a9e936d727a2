"""A formula as a learner, in two steps: encode the predictors as measured, and regress the outcome on them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.formulas.encoding import Encoding, Spelling
from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Procedure
from decidelang.accuracy.strategy import INCONCLUSIVE, Fitted
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, figure
from decidelang.engine.cases import Cases, Column
from decidelang.engine.learner import Predicted, Training
from decidelang.stats.arithmetic import shares
from decidelang.stats.logistic import logit, probability
from decidelang.stats.rows import distinct_rows

_FEWEST_FOR_NEAR_FOLDS = 5000


class Encoded(NamedTuple):
    """The distinct complete cases of a formula, in an order of their own, so that no other column changes a fit.

    `row` is each cell's place among the `examples`, whose weights add up to the cases; -1 for a cell with a gap.
    """

    encoding: Encoding
    examples: Examples
    row: Array
    cases: Cases
    """Those that are learned from."""


@dataclass(frozen=True, eq=False)
class FormulaLearner:
    """`code` is how a script writes each predictor, and `costs` are at one point. A `base_rate` shifts the log odds.

    Learners with the same `recipe` share what they learn, which neither costs nor a base rate change. Gaps in the
    cases that it is judged on get so many `imputations`. One that `is_given` has nothing to learn.
    """

    name: str
    code: Mapping[str, str]
    procedure: Procedure
    costs: Costs
    base_rate: float | None = None
    recipe: Hashable = field(default_factory=object)
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    imputations: int = 0
    is_given: bool = False

    @property
    def slow(self) -> bool:
        return not self.procedure.batched

    def learns(self, cases: Cases) -> bool:
        return not self.is_given

    def fit(self, training: Training) -> "FormulaFit":
        cases, _, own = training
        columns = (cases.columns[name] for name in self.code)
        key = *columns, *self.code.items(), repr(self.spellings), self.is_given, own.tobytes()
        encoded = cases.plan.once(key, partial(self._encoded, cases, own), len(cases) * len(self.code))
        return FormulaFit(self, training, encoded)

    def with_both_groups(self, cases: Cases) -> Cases:
        if not len(cases) or not (self.is_given or np.ptp(cases.outcome.codes)):
            usable = f"of the {counted(cases.size, 'case')} that it can use, none differ in what is to be predicted"
            remedy = "Leave out any predictors that are mostly missing."
            raise NotApplicable(f"`{self.name}` has nothing to learn: {usable}.", remedy)
        return cases

    def _encoded(self, cases: Cases, own: Array) -> Encoded:
        complete, plan = cases.complete(self.code), cases.plan
        learned = self.with_both_groups(cases.take(complete & own))
        encoding = Encoding.of(learned, self.code, self.spellings)
        values = encoding.values(cases)
        usable = np.flatnonzero(~np.isnan(values).any(1))
        keys = [cases.outcome.key, *(cases.columns[name].key for name in sorted(self.code))]
        keys += [] if plan.people is None else [(plan.people, int(plan.people.max()) + 1)]
        first, kind = distinct_rows((codes[usable], size) for codes, size in keys)
        row, cells = np.full(len(cases), -1, dtype=np.int32), usable[first]
        row[usable] = kind
        weight = np.bincount(row[complete & own], learned.plan.counts * learned.plan.relative_weight, len(cells))
        people, outcome = None if plan.people is None else plan.people[cells], cases.outcome
        values, aim = values.T.take(cells, 1).T, outcome.numbers[cells]
        examples = Examples(values, encoding.terms, aim, weight, outcome.yes_no, people, plan.seed)
        return Encoded(encoding, examples, row, learned)


class Completion(NamedTuple):
    """The cases that were learned from, without gaps, and the `weights` that they give. A row is so many cases, its
    `counts`, of one `cell`."""

    cell: Array
    counts: Array
    values: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class FormulaFit:
    """All but `held_out` are for a batch of one."""

    learner: FormulaLearner
    training: Training
    encoded: Encoded

    @property
    def threshold(self) -> float:
        return float(self.learner.costs.threshold[0])

    @cached_property
    def examples(self) -> Examples:
        """Those that are learned from."""
        every = self.encoded.examples
        return every if every.weight.all() else every.take(every.weight > 0)

    @cached_property
    def equation(self) -> Equation:
        def learned() -> Equation:
            counts = self._amounts(self.training.counts)[0][self.encoded.examples.weight > 0]
            return Equation.learned(self.learner.procedure, self.examples, counts)

        return self.training.once(("equation", self.learner.recipe, *self._columns), learned)

    @property
    def imputed(self) -> int:
        """How many of its cases had a gap filled."""
        return 0

    def completions(self) -> list[Completion]:
        """For a weighted sum; one for each imputation."""
        (encoding, _, _, cases), weights = self.encoded, self.equation.score.weights
        assert weights is not None
        return [Completion(np.arange(len(cases)), cases.plan.counts, encoding.values(cases), weights)]

    def replicated_weights(self) -> Array | None:
        """(replicates, weights), where Rubin's rules are not enough."""
        return None

    @cached_property
    def shift(self) -> float:
        """What moves the log odds to a stated base rate."""
        return float(self._shifts[0])

    @property
    def described(self) -> Fitted:
        words = f"positive when its probability is above {figure(self.threshold, 4)}"
        return Fitted(lambda values: self.of_values(values).call, lambda: words)

    @property
    def learned_from(self) -> tuple[Cases, bool] | None:
        """Its cases, as a rule gives them. Those with gaps are imputed or were left out before."""
        return None if self.learner.is_given else (self.encoded.cases, False)

    def predict(self, cases: Cases) -> Predicted:
        """A case that lacks a predictor gets no answer."""
        return self.of_values(self.encoded.encoding.values(cases))

    def of_values(self, values: Array) -> Predicted:
        """From the terms' values, a row a case."""
        score, used = np.full(len(values), np.nan), self.equation.score.used
        if (known := ~np.isnan(values).any(1)).any():
            score[known] = self.equation.score.of(values[known])
        if self.equation.score.scale == "log_odds":
            score = score.round(12)  # Near 0, rounding error would pass for small units and break ties.
        read = self._predictors_read(np.ones((1, values.shape[1]), dtype=bool) if used is None else used[None])
        fit = np.zeros(len(values), dtype=int)
        rising = -score if self.equation.line[1] < 0 and not self.learner.procedure.fixed else score
        return self._predicted(self.equation.linear(score) + self.shift, rising, read, fit)

    def held_out(self) -> Predicted:
        """To save room, a large study's are not kept for other costs, and its cases rank by their risks."""
        (cases, folds, _), key = self.training, ("held out", self.learner.recipe, *self._columns)
        if cases.plan.is_large:
            linear, score, used = self._held_out()
        else:
            linear, score, used = self.training.once(key, self._held_out, 2 * folds.fold.size)
        fit, by_risk = folds.fit, cases.plan.is_large and cases.outcome.yes_no and not self.learner.procedure.fixed
        return self._predicted(linear + self._shifts[fit], None if by_risk else score, self._predictors_read(used), fit)

    def _held_out(self) -> tuple[Array, Array, Array]:
        folds, (_, examples, row, cases) = self.training.folds, self.encoded
        weights, row = self._amounts(self.training.mass), row[folds.cell]
        weights *= examples.weight.sum() / cases.plan.mass.sum()
        counts = None if self.learner.procedure.batched else self._amounts(self.training.counts)
        examples, wanted = replace(examples, near=self._near), np.broadcast_arrays(folds.fit, row.clip(0))
        linear, score, used = in_folds(self.learner.procedure, examples, weights, counts, wanted=wanted)
        linear[:, row < 0] = score[:, row < 0] = np.nan
        return linear, score.round(9, out=score), used

    @property
    def _near(self) -> Array | None:
        """The logistic weights from all the cases, where there are so many that every fold's are near them."""
        if not self.learner.procedure.batched or len(self.encoded.cases) < _FEWEST_FOR_NEAR_FOLDS:
            return None
        whole = replace(self, training=Training.whole(self.training.cases, self.training.own)).equation.score
        return whole.weights if whole.estimated == "likelihood" and not whole.separated else None

    @property
    def _columns(self) -> list[Column]:
        return [self.training.cases.columns[name] for name in self.learner.code]

    def _amounts(self, of: Callable[[Array, int], Array]) -> Array:
        """(fits, examples), from the training's `counts` or `mass`."""
        return of(self.encoded.row + 1, len(self.encoded.examples.aim) + 1)[:, 1:]

    @property
    def _shifts(self) -> Array:
        if self.learner.base_rate is None or self.learner.is_given or not self.encoded.examples.yes_no:
            return np.zeros(self.training.folds.fits)
        by_round = self.training.mass(self.training.cases.plan.group, 2).reshape(self.training.folds.rounds, -1, 2)
        rates = shares(by_round.sum(1))[:, 0].repeat(by_round.shape[1])
        return logit(self.learner.base_rate) - logit(rates.clip(1e-12, 1 - 1e-12))

    def _predictors_read(self, terms_used: Array) -> Array:
        starts = np.cumsum([0, *(len(each.terms) for each in self.encoded.encoding.each[:-1])])
        return np.logical_or.reduceat(terms_used, starts, axis=-1)

    def _predicted(self, linear: Array, score: Array | None, read: Array, fit: Array) -> Predicted:
        yes_no = self.encoded.examples.yes_no
        expected = probability(linear) if yes_no else linear
        call = np.where(np.isnan(linear), np.int8(INCONCLUSIVE), yes_no & (expected > self.threshold + TOLERANCE))
        used, cost = read.sum(1, dtype=np.int16), read @ self.learner.costs.tests[0]
        return Predicted(call, used[fit], cost[fit], score, expected)
