"""How one group's results go together, fitted by EM to patterns with gaps that are taken to be missing at random.

The whole table is fitted where there are cases enough to fill it. Otherwise it is a mixture of a few classes, in each
of which the tests are independent: that still lets them go together, and its size grows only in step with their number.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.joint import all_patterns, distinct_patterns
from decidelang.core.vector import MISSING, NEGATIVE, Array
from decidelang.stats.arithmetic import shares

_MOST_LISTED = 2**8
_COMPLETE_CASES_A_CELL = 2
_TRACE_A_CELL = 1e-3
_CASES_A_CLASS = (100, 1000)
_SMOOTHING = 0.1
_STEPS, _SETTLED = 500, 1e-9
_STEPS_OF_CLASSES, _PATTERNS_FITTED = 100, 5000
_FILLINGS = (10_000, 200_000)


def fills_table(patterns: Array, cases: Array, sizes: Sequence[int]) -> bool:
    """Whether enough cases have every result to fit the whole table."""
    cells, complete = math.prod(sizes), cases @ (patterns != MISSING).all(1)
    return len(sizes) == 1 or (cells <= _MOST_LISTED and complete >= _COMPLETE_CASES_A_CELL * cells)


def _fitting(patterns: Array, complete: Array) -> Array:
    """(patterns, complete): whether each pattern could be each complete one."""
    results = range(int(complete.max()) + 1)
    shown = [np.hstack([each == result for result in results]).astype(float) for each in (patterns, complete)]
    return shown[0] @ shown[1].T == shown[0].sum(1, keepdims=True)


class _Table(NamedTuple):
    complete: Array
    chances: Array

    @staticmethod
    def fit(patterns: Array, cases: Array, sizes: Sequence[int]) -> "_Table":
        complete = all_patterns(sizes)
        fits, chances = _fitting(patterns, complete).astype(float), shares(np.ones(len(complete)))
        for _ in range(_STEPS):
            before, chances = chances, shares(chances * ((cases / (fits @ chances)) @ fits) + _TRACE_A_CELL)
            if np.abs(chances - before).max() < _SETTLED:
                break
        return _Table(complete, chances)

    def of_complete(self, complete: Array) -> Array:
        return self.chances

    def scores(self, patterns: Array) -> Array:
        return shares(_fitting(patterns, self.complete) * self.chances) - self.chances

    def prior_information(self) -> Array:
        scores = self.scores(self.complete)
        return _TRACE_A_CELL * (scores.T @ scores + 1 / len(scores))


class _Classes(NamedTuple):
    """`positive` is (classes, results): the chance of each result above the lowest: that `result` of that `test`."""

    sizes: Array
    positive: Array
    test: Array
    result: Array

    @staticmethod
    def fit(patterns: Array, cases: Array, sizes: Sequence[int]) -> "_Classes":
        classes = 2 + int(np.searchsorted(_CASES_A_CLASS, cases.sum()))
        if len(patterns) > _PATTERNS_FITTED:
            cases = np.random.default_rng(0).multinomial(_PATTERNS_FITTED, shares(cases))
            patterns, cases = patterns[cases > 0], cases[cases > 0]
        test = np.repeat(np.arange(len(sizes)), np.subtract(sizes, 1))
        result, size = np.concatenate([np.arange(1, own) for own in sizes]), np.take(sizes, test)
        yes, known = (patterns[:, test] == result).astype(float), (patterns[:, test] != MISSING).astype(float)
        margins = (cases @ yes + 1 / size) / (cases @ known + 1)
        at_least = margins @ ((test[:, None] == test) & (result[:, None] >= result))
        tilt = np.geomspace(0.5, 2, classes)[:, None]
        start = at_least**tilt - (at_least - margins).clip(0) ** tilt
        model = _Classes(shares(np.ones(classes)), start, test, result)
        for _ in range(_STEPS_OF_CLASSES):
            members = shares(model.by_class(patterns)).T * cases
            positive = (members @ yes + _SMOOTHING * margins) / (members @ known + _SMOOTHING)
            model = _Classes(shares(members.sum(1) + _SMOOTHING), positive, test, result)
        return model

    def by_class(self, patterns: Array) -> Array:
        above_lowest = np.add.reduceat(self.positive, np.flatnonzero(self.result == 1), axis=1)
        logs = (patterns[:, self.test] == self.result) @ np.log(self.positive).T
        logs += (patterns == NEGATIVE) @ np.log1p(-above_lowest).T
        return self.sizes * np.exp(np.maximum(logs, -700))

    def of_complete(self, complete: Array) -> Array:
        return self.by_class(complete).sum(1)

    def scores(self, patterns: Array) -> Array:
        members = shares(self.by_class(patterns))
        results = patterns[:, None, self.test]
        off = (results != MISSING) * ((results == self.result) - self.positive)
        return np.hstack([members - self.sizes, (members[..., None] * off).reshape(len(patterns), -1)])

    def prior_information(self) -> Array:
        return _SMOOTHING * np.eye(self.sizes.size + self.positive.size)

    def filled(self, patterns: Array, owner: Array) -> Array:
        """A completion, at random, of the pattern of each `owner`."""
        rng, members = np.random.default_rng(0), shares(self.by_class(patterns)).cumsum(1)
        at_least = self.positive @ ((self.test[:, None] == self.test) & (self.result[:, None] >= self.result))
        at_least = at_least[(rng.random((len(owner), 1)) > members[owner, :-1]).sum(1)]
        reached = rng.random((len(owner), patterns.shape[1]))[:, self.test] < at_least
        drawn = np.add.reduceat(reached, np.flatnonzero(self.result == 1), axis=1, dtype=np.int8)
        return np.where(patterns[owner] == MISSING, drawn, patterns[owner])


class Filling(NamedTuple):
    """`weights` (patterns, complete) has each pattern's chance of being each of the `complete` ones.

    `pull` (patterns, parameters) is how one case of a pattern moves the model, and `effect` (parameters, complete) how
    that moves the number of cases expected to have each complete pattern.
    """

    complete: Array
    weights: Any
    pull: Array
    effect: Array

    def influence(self, values: Array) -> Array:
        """From values of the complete patterns, what a case of each pattern tells of their mean.

        That is the value expected of the case, plus what the case does to the values expected of the others. The mean
        over the fitted cases is EM's estimate, its variance is that estimate's, and the mean over held-out cases is a
        fair score for values that were learned without them (the efficient influence function).
        """
        return self.weights @ values + self.pull @ (self.effect @ values)


class GapModel:
    """From one group's distinct patterns, and the number of cases that show each."""

    def __init__(self, patterns: Array, cases: Array, sizes: Sequence[int]) -> None:
        self._patterns, self._cases, self._sizes = patterns, cases, sizes
        kind = _Table if fills_table(patterns, cases, sizes) else _Classes
        self._model: _Table | _Classes = kind.fit(patterns, cases, sizes)

    def filling(self, wanted: Array) -> tuple[Filling, Array]:
        """For these patterns and the fitted ones; and where each wanted one is among them."""
        patterns, place = distinct_patterns(np.concatenate([wanted, self._patterns]))
        cases = np.bincount(place[len(wanted) :], self._cases, len(patterns))
        complete, weights, unbiased = self._completions(patterns, cases)
        scores, complete_scores = self._model.scores(patterns), self._model.scores(complete)
        information = (scores.T * cases) @ scores + self._model.prior_information()
        expected = (weights @ complete_scores) * (cases * unbiased)[:, None]
        moved = complete_scores.T * (weights.T @ (cases * unbiased)) - (weights.T @ expected).T
        return Filling(complete, weights, scores @ np.linalg.inv(information), moved), place[: len(wanted)]

    def _completions(self, patterns: Array, cases: Array) -> tuple[Array, Any, Array | float]:
        """All of them or, of many tests, a sample; then also the factor that makes a covariance over it unbiased."""
        model = self._model
        if isinstance(model, _Table) or math.prod(self._sizes) <= _MOST_LISTED:
            complete = all_patterns(self._sizes)
            return complete, shares(_fitting(patterns, complete) * model.of_complete(complete)), 1.0
        from scipy.sparse import csr_array

        tries = np.maximum(2, shares(cases) * np.clip(2 * cases.sum(), *_FILLINGS)).astype(int)
        owner = np.repeat(np.arange(len(patterns)), tries)
        complete, place = distinct_patterns(model.filled(patterns, owner).astype(np.int8))
        return complete, csr_array((1 / tries[owner], (owner, place))), tries / (tries - 1)
