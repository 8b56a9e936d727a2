"""A formula as a learner, in two steps: encode the predictors as measured, and regress the outcome on them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.formulas.encoding import Encoding, Spelling
from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Procedure
from decidelang.accuracy.strategy import INCONCLUSIVE, Fitted
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, figure
from decidelang.engine.cases import Cases
from decidelang.engine.learner import Predicted, Training
from decidelang.stats.arithmetic import shares
from decidelang.stats.logistic import logit, probability
from decidelang.stats.rows import distinct_rows

_FEWEST_FOR_NEAR_FOLDS = 5000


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
        return FormulaFit(self, training)


class FormulaFit:
    """Learns from its `cases`, once for each `_identity`. All but `held_out` are for a batch of one."""

    imputed = False

    def __init__(self, learner: FormulaLearner, training: Training) -> None:
        self.learner, self.training, (everyone, _, own) = learner, training, training
        columns = tuple(everyone.columns[name] for name in learner.code)
        self._identity: Hashable = learner.recipe, columns
        key = columns, *learner.code.items(), repr(learner.spellings), learner.is_given, own.tobytes()
        encoded = everyone.plan.once(key, self._encoded, len(everyone) * len(learner.code))
        self.cases, self.encoding, self._distinct, self._row = encoded

    def _with_both_groups(self, cases: Cases) -> Cases:
        if not len(cases) or not (self.learner.is_given or np.ptp(cases.outcome.codes)):
            usable = f"of the {counted(cases.size, 'case')} that it can use, none differ in what is to be predicted"
            remedy = "Leave out any predictors that are mostly missing."
            raise NotApplicable(f"`{self.learner.name}` has nothing to learn: {usable}.", remedy)
        return cases

    def _encoded(self) -> tuple[Cases, Encoding, Examples, Array]:
        """The examples are the distinct complete cells, in an order of their own, so that no other column changes a
        fit. Last comes each cell's row among them; -1 for a cell with a gap."""
        (everyone, _, own), code = self.training, self.learner.code
        learned, outcome, people = everyone.complete(code) & own, everyone.outcome, everyone.plan.people
        cases = self._with_both_groups(everyone.take(learned))
        encoding = Encoding(cases, code, self.learner.spellings)
        values = encoding.values(everyone.columns)
        usable = np.flatnonzero(~np.isnan(values).any(1))
        keys = [outcome.key, *(everyone.columns[name].key for name in sorted(code))]
        keys += [] if people is None else [(people, int(people.max()) + 1)]
        first, kind = distinct_rows((codes[usable], size) for codes, size in keys)
        row, cells = np.full(len(everyone), -1, dtype=np.int32), usable[first]
        row[usable] = kind
        weight = np.bincount(row[learned], cases.plan.counts * cases.plan.relative_weight, len(cells))
        values, aim = values.T.take(cells, 1).T, outcome.numbers[cells]
        cluster = None if people is None else people[cells]
        distinct = Examples(values, encoding.terms, aim, weight, outcome.yes_no, cluster, cases.plan.seed)
        return cases, encoding, distinct, row

    @property
    def threshold(self) -> float:
        return float(self.learner.costs.threshold[0])

    @cached_property
    def examples(self) -> Examples:
        """Those that are learned from."""
        return self._distinct if self._distinct.weight.all() else self._distinct.take(self._distinct.weight > 0)

    @cached_property
    def equation(self) -> Equation:
        return self.training.once(("equation", self._identity), self._learned)

    def _learned(self) -> Equation:
        counts = self._amounts(self.training.counts)[0][self._distinct.weight > 0]
        return Equation.learned(self.learner.procedure, self.examples, counts)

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
        return None if self.learner.is_given else (self.cases, False)

    def predict(self, cases: Cases) -> Predicted:
        """A case that lacks a predictor gets no answer."""
        return self.of_values(self.encoding.values(cases.columns))

    def of_values(self, values: Array) -> Predicted:
        """From the terms' values, a row a case."""
        score, used = np.full(len(values), np.nan), self.equation.score.used
        if (known := ~np.isnan(values).any(1)).any():
            score[known] = self.equation.score.of(values[known])
        if self.equation.score.scale == "log_odds":
            score = score.round(12)  # Near 0, rounding error would pass for small units and break ties.
        used = np.broadcast_to(True if used is None else used, (1, values.shape[1]))
        rising = -score if self.equation.line[1] < 0 and not self.learner.procedure.fixed else score
        return self._predicted(self.equation.linear(score) + self.shift, rising, used, np.zeros(len(values), dtype=int))

    def held_out(self) -> Predicted:
        """To save room, a large study's are not kept for other costs, and only their log odds are held."""
        (cases, folds, _), key = self.training, ("held out", self._identity)
        if cases.plan.is_large:
            linear, score, used = self._held_out()
        else:
            linear, score, used = self.training.once(key, self._held_out, 2 * folds.fold.size)
        fit = folds.fit
        made = self._predicted(linear := linear + self._shifts[fit], score, used, fit)
        if cases.plan.is_large and cases.outcome.yes_no and not self.learner.procedure.fixed:
            return made._replace(score=None, expected=None, log_odds=linear.astype(np.float32))
        return made

    def _held_out(self) -> tuple[Array, Array, Array]:
        folds, weights = self.training.folds, self._amounts(self.training.mass)
        weights *= self._distinct.weight.sum() / self.cases.plan.mass.sum()
        row = self._row[folds.cell]
        counts = None if self.learner.procedure.batched else self._amounts(self.training.counts)
        examples, wanted = replace(self._distinct, near=self._near), np.broadcast_arrays(folds.fit, row.clip(0))
        linear, score, used = in_folds(self.learner.procedure, examples, weights, counts, wanted=wanted)
        linear[:, row < 0] = score[:, row < 0] = np.nan
        return linear, score.round(9, out=score), used

    @property
    def _near(self) -> Array | None:
        """The logistic weights from all the cases, where there are so many that every fold's are near them."""
        if not self.learner.procedure.batched or len(self.cases) < _FEWEST_FOR_NEAR_FOLDS:
            return None
        whole = FormulaFit(self.learner, Training.whole(self.training.cases, self.training.own)).equation.score
        return whole.weights if whole.estimated and whole.scale == "log_odds" and not whole.separated else None

    def _amounts(self, of: Callable[[Array, int], Array]) -> Array:
        """(fits, examples), from the training's `counts` or `mass`."""
        return of(self._row + 1, len(self._distinct.aim) + 1)[:, 1:]

    @property
    def _shifts(self) -> Array:
        if self.learner.base_rate is None or self.learner.is_given or not self.cases.outcome.yes_no:
            return np.zeros(self.training.folds.fits)
        by_round = self.training.mass(self.training.cases.plan.group, 2).reshape(self.training.folds.rounds, -1, 2)
        rates = shares(by_round.sum(1))[:, 0].repeat(by_round.shape[1])
        return logit(self.learner.base_rate) - logit(rates.clip(1e-12, 1 - 1e-12))

    def _predicted(self, linear: Array, score: Array, terms_used: Array, fit: Array) -> Predicted:
        starts = np.cumsum([0, *(len(each.terms) for each in self.encoding.each[:-1])])
        read = np.logical_or.reduceat(terms_used, starts, axis=-1)
        yes_no = self.cases.outcome.yes_no
        expected = probability(linear) if yes_no else linear
        call = np.where(np.isnan(linear), np.int8(INCONCLUSIVE), yes_no & (expected > self.threshold + TOLERANCE))
        used, cost = read.sum(1, dtype=np.int16), read @ self.learner.costs.tests[0]
        return Predicted(call, used[fit], cost[fit], score, expected)
