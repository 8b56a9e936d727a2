"""Graded tests for a rule that wants yes or no: each is read at the best cut of the table that the rule learns from."""

from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import LEAST_LOSS, YOUDEN, Levels, NumberCuts, graded_column, learn_cuts
from decidelang.accuracy.joint import Joint, all_patterns, distinct_patterns
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.core.vector import Array
from decidelang.core.words import as_code
from decidelang.stats.arithmetic import shares


def best_cut(table: Joint, costs: Costs, test: str) -> NumberCuts:
    """For each table of a batch, as `cut best` would learn it."""
    grades, aim = table.grades[test], LEAST_LOSS if costs.stated else YOUDEN
    weight = aim.weight_of_sens(table.base_rate * costs.miss, (1 - table.base_rate) * costs.false_alarm)
    cuts = learn_cuts(Levels(graded_column(np.arange(len(grades)), grades), *shares(table.by_result(test))), weight)
    assert isinstance(cuts, NumberCuts)
    return cuts


def written_cuts(table: Joint, costs: Costs, test: str) -> set[str]:
    """Each that is best for some table of the batch, as it would be typed."""
    cuts = best_cut(table, costs, test)
    distinct = np.unique(np.array(cuts[1:]), axis=1)
    return {NumberCuts(cuts.marker, *one[:, None]).cutoff().written(as_code(test)) for one in distinct.T}


def at_best_cuts(strategy: Strategy, table: Joint) -> Strategy:
    """The strategy as one that takes tables like this one; itself, if it reads every grade that they have."""
    uncut = [test for test in strategy.tests if test in table.grades and test not in strategy.graded]
    if not uncut:
        return strategy

    def fit(train: Joint, costs: Costs) -> Fitted:
        single = train.base_rate.ndim == 0
        batch: Any = np.newaxis if single else slice(None)
        train, costs = train[batch], costs[batch]
        cuts = {test: best_cut(train, costs, test) for test in uncut}
        yes_no = _merged(train, cuts)

        def decide(patterns: Array) -> Decisions:
            asked, place = distinct_patterns(_read(patterns, train, cuts))
            calls, used = strategy.apply(yes_no, costs, asked)[0]
            at = (0, place) if single else (np.arange(len(calls))[:, None], place.reshape(len(train), -1))
            return Decisions(calls[at], None if used is None else used[at])

        return replace(strategy.fitted_on(yes_no, costs), decide=decide) if single else Fitted(decide)

    return replace(strategy, fit=fit, learns=True, handles_missing=True, graded=frozenset(strategy.tests))


def _read(patterns: Array, train: Joint, cuts: dict[str, NumberCuts]) -> Array:
    """(tables * patterns, tests): the results under each table's cuts."""
    results = np.repeat(patterns[None], len(train), axis=0).astype(np.int8)
    for test, cut in cuts.items():
        column = train.tests.index(test)
        results[..., column] = cut.results(patterns[:, column])
    return results.reshape(-1, len(train.tests))


def _merged(train: Joint, cuts: dict[str, NumberCuts]) -> Joint:
    grades = {test: each for test, each in train.grades.items() if test not in cuts}
    results = _read(train.patterns, train, cuts)
    every = all_patterns(replace(train, grades=grades).sizes) if train.cases is None else results[:0]
    patterns, place = distinct_patterns(np.concatenate([every, results]))
    return replace(train.regrouped(patterns, place[len(every) :].reshape(len(train), -1)), grades=grades)
