"""The conformance check for the methods of `formula`."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.formulas.examples import Examples, Procedure, Score
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import Array
from decidelang.plugin.method import FormulaMethod
from decidelang.testing.verdicts import check_declaration, require, trying

_CASES = 120


def check_method(method: FormulaMethod, /, *arguments: Any, **keywords: Any) -> None:
    """Fit a method, with these arguments, on invented cases, and check what it returns and what it declares.

    It is tried with a yes/no aim and with a number, and may refuse one. The predictors are x1 to x5: one takes both
    signs, one is large, one is a rating from 1 to 7, one is 0 or 1, and one is constant, as any may be in a fold.
    """
    __tracebackhide__ = True
    check_declaration(method, FormulaMethod, arguments, keywords)
    procedure = method.procedure(arguments, keywords)
    trials = [_Trial(method, procedure, _invented(0, yes_no), _invented(1, yes_no).values) for yes_no in (True, False)]
    trials = [trial for trial in trials if trial.applies]
    require(trials, method, "said that it applies neither to a yes/no aim nor to a number.")
    for trial in trials:
        trial.check_repeatable()
        trial.check_what_it_reports()
        trial.check_case_weights()


class _Trial(NamedTuple):
    """A method on one kind of aim, with the values of some `new` cases."""

    method: FormulaMethod
    procedure: Procedure
    train: Examples
    new: Array

    @property
    def _what(self) -> str:
        return f"on {_CASES} cases of x1 to x5, with {'a yes/no' if self.train.yes_no else 'a numeric'} aim"

    @property
    def applies(self) -> bool:
        with trying(self._what):
            try:
                self.procedure.fit(self.train)
            except NotApplicable:
                return False
        return True

    def fit(self, train: Examples, how: str = "") -> tuple[Score, Array]:
        with trying(self._what + how):
            score = self.procedure.fit(train)
            return score, score.of(self.new)

    def check_repeatable(self) -> None:
        score, scores = self.fit(self.train)
        advice = "gave different scores the second time. Anything random must start from `train.seed`."
        require(_same(self.fit(self.train)[1], scores), self.method, advice)
        for rows in (np.arange(_CASES)[:2:-2], np.array([1])):
            with trying(f"{self._what}, and asked about only some new cases"):
                some = score.of(self.new[rows])
            advice = "computes a case's score from the other cases given with it. Take any mean or scale from `train`."
            require(_same(some, scores[rows]), self.method, advice)

    def check_what_it_reports(self) -> None:
        score, scores = self.fit(self.train)
        if score.weights is not None:
            terms = self.new if score.derived is None else score.derived.of(self.new)
            advice = "gives weights that do not add up to its scores, so the printed formula would be wrong."
            require(_same(score.weights[0] + terms @ score.weights[1:], scores), self.method, advice)
        if score.used is not None:
            others = np.where(score.used, self.new, self.new[::-1])
            advice = "reports a term as not used, though its value changes the score."
            require(_same(score.of(others), scores), self.method, advice)

    def check_case_weights(self) -> None:
        train, plain = self.train, self.fit(self.train)[1]
        times = np.where((train.values[:, 3] > 0) == (train.aim > train.aim.mean()), 4, 1)
        weighted = self.fit(replace(train, weight=times * 1.0), ", and unequal weights")[1]
        repeated = self.fit(train.take(np.repeat(np.arange(_CASES), times)))[1]
        advice = "ignores `train.weight`, so it would be wrong under `sampling`."
        require(_same(repeated, plain) or not _same(weighted, plain), self.method, advice)
        if self.method.counts or self.method.batched:
            declared = "counts" if self.method.counts else "batched"
            advice = f"declares {declared}=True, but a weight of 4 does not give what four rows do."
            require(_same(weighted, repeated), self.method, advice)
        if self.method.batched:
            held_in = np.arange(_CASES) % 3 > 0
            batch = replace(train, weight=np.array([times, held_in], dtype=float))
            scores = self.fit(batch, ", and a batch of weights, as it declares batched=True")[1]
            each = np.array([weighted, self.fit(train.take(held_in))[1]])
            advice = "declares batched=True, but scores differently for a batch than for each training set."
            require(_same(np.broadcast_to(scores, each.shape), each), self.method, advice)


def _same(one: Array, other: Array) -> bool:
    return np.allclose(one, other, rtol=1e-5, atol=1e-6)


def _invented(seed: int, yes_no: bool) -> Examples:
    random = np.random.default_rng(seed)
    signed, large = random.normal(size=(2, _CASES))
    values = np.column_stack([signed, 100 + 15 * large, random.integers(1, 8, _CASES), random.integers(0, 2, _CASES)])
    aim = (values - values.mean(0)) / values.std(0) @ [1, -0.7, 0.4, 0.2] + random.normal(size=_CASES)
    return Examples.of(np.column_stack([values, np.full(_CASES, 3)]), aim > 0.3 if yes_no else aim)
