"""A rule as a learner, in three steps: cut the markers, tabulate the results, and decide each pattern."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import CutAim, Cutoff, Cuts, graded_column, results_by
from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.joint import Joint, distinct_patterns
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, TOLERANCE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.grades import sizes_of
from decidelang.engine.learner import Fit, Learner, Predicted, Training
from decidelang.stats.arithmetic import shares
from decidelang.stats.rows import distinct_rows, sum_by


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A rule as fitted on `table` and `costs` (batches of one), with the cut-offs of those tests that have any."""

    strategy: Strategy
    table: Joint
    costs: Costs
    cutoffs: Mapping[str, Cutoff] = field(default_factory=dict)

    @cached_property
    def fitted(self) -> Fitted:
        return self.strategy.fitted_on(self.table, self.costs)

    def decide(self, patterns: Array) -> Decisions:
        return self.strategy.decided(self.fitted, patterns, self.table.sizes)

    def as_read(self, table: Joint) -> Array:
        """The patterns of a table of its tests, with any grades that it does not read at their cut-offs."""
        patterns = table.patterns.copy()
        for results, test in zip(patterns.T, table.tests):
            if (grades := table.grades.get(test)) and test in self.cutoffs:
                results[:] = self.cutoffs[test].results(graded_column(results, grades))
        return patterns

    def results(self, cases: Cases, tests: Sequence[str] = ()) -> Array:
        """(cells, tests): of these tests, or else of all its own."""
        return results_by({**self.cutoffs, **self.table.grades}, cases, tests or self.strategy.tests)


@dataclass(frozen=True, eq=False)
class RuleLearner:
    """`costs` are at one point, and `base_rate` is any that is stated for the cases that the rule learns from.

    A test's cut-off is learned from everyone, whichever cases the rule has, unless the rule chooses its own.
    """

    strategy: Strategy
    cutter: Cutter
    costs: Costs
    base_rate: float | None = None

    @property
    def name(self) -> str:
        return self.strategy.name

    @property
    def slow(self) -> bool:
        return self.strategy.learns and (self.strategy.searches or not self.strategy.batched)

    def learns(self, cases: Cases) -> bool:
        return self.strategy.learns or bool(self.markers(cases))

    def markers(self, cases: Cases) -> list[str]:
        """The tests whose cut-offs are learned."""
        graded = cases.grades(self.strategy.graded)
        return [test for test in self.strategy.tests if not cases.columns[test].yes_no and test not in graded]

    def cells_a_fit(self, cases: Cases) -> int:
        """About how many results each fit of a batch reads. It decides the patterns of all the others too, and with
        many cut-offs few of those are the same."""
        tests = len(self.strategy.tests)
        return tests * min(2**tests, 4 * len(cases)) if self.markers(cases) else 0

    def fit(self, training: Training) -> "RuleFit":
        search, markers = self.strategy.cut_search, self.markers(training.cases)
        if not (search and markers and (aims := search.aims(self.costs.stated))):
            everyone = training._replace(own=np.ones_like(training.own))
            return RuleFit(self, training, {test: self.cutter.cuts(everyone, test) for test in markers})
        cutter = self.cutter._replace(base_rate=self.base_rate)

        def cut_for(aim: CutAim) -> RuleFit:
            return RuleFit(self, training, {test: cutter.cuts(training, test, aim) for test in markers})

        least, best = np.full(training.folds.fits, np.inf), np.zeros(training.folds.fits, dtype=int)
        for number, aim in enumerate(tracked(aims, "Trying cut-offs")):
            if not len(fits := np.flatnonzero(least > 0)):
                break
            faults = search.faults(cut_for(aim).tables[fits], self.costs.repeated(len(fits)))
            better = faults < least[fits] * (1 - TOLERANCE)
            least[fits[better]], best[fits[better]] = faults[better], number
        return cut_for(CutAim(*np.array(aims)[best].T))

    def then(self, step: "Callable[[RuleFit], Fit]") -> Learner:
        """A learner that takes each fit a step further."""
        return _Extended(self.name, self.slow, self.learns, lambda training: step(self.fit(training)))


class RuleFit:
    """Each fit's cuts, and the `tables` of its training cases by them."""

    def __init__(self, learner: RuleLearner, training: Training, cuts: Mapping[str, Cuts]) -> None:
        self.learner, self.training, self._cuts = learner, training, cuts
        cases, tests = training.cases, learner.strategy.tests
        grades = cases.grades(test for test in tests if test in learner.strategy.graded)
        codes = {t: grades[t].results(cases.columns[t]) if t in grades else cases.columns[t].codes for t in tests}
        sizes = zip(tests, sizes_of(tests, grades))
        bands = (cuts[t].bands(codes[t]) if t in cuts else (codes[t] + 1, size + 1) for t, size in sizes)
        first, self._kind = distinct_rows([(cases.plan.group, 2), *bands])
        results = np.empty((len(tests), training.folds.fits if cuts else 1, len(first)), dtype=np.int8)
        for row, test in zip(results, tests):
            row[:] = cuts[test].results(codes[test][first]) if test in cuts else codes[test][first]
        patterns, place = distinct_patterns(results.reshape(len(tests), -1).T)
        self._place = place.reshape(-1, len(first))
        counts = training.counts(self._kind, len(first))
        mass = counts if training.folds.weight is training.folds.counts else training.mass(self._kind, len(first))
        table = tabulated(tests, patterns, self._place, cases.plan.group[first], counts, mass, learner.base_rate)
        self.tables = replace(table, grades=grades, design_effect=_design_effect(training, tests))

    @property
    def held_out_patterns(self) -> Array:
        """(rounds, entries): each entry's place among the tables' patterns, by the cuts of its own fit."""
        folds = self.training.folds
        kind = self._kind.take(folds.cell)
        if len(self._place) == 1:
            return np.broadcast_to(self._place.take(kind), folds.fold.shape)
        return self._place.take(folds.fit * self._place.shape[1] + kind)

    def decisions(self, patterns: Array | None = None) -> Decisions:
        """Of each fit, on these patterns or else on the tables' own."""
        return self.learner.strategy.apply(self.tables, self.learner.costs.repeated(len(self.tables)), patterns)[0]

    def held_out(self) -> Predicted:
        return self._predicted(self.decisions(), self.training.folds.fit, self.held_out_patterns)

    @cached_property
    def rule(self) -> FittedRule:
        """Of a batch of one."""
        cutoffs = {test: cuts.cutoff() for test, cuts in self._cuts.items()}
        seen = np.flatnonzero(self.tables.present[0] + self.tables.absent[0])
        return FittedRule(self.learner.strategy, self.tables.with_patterns(seen), self.learner.costs, cutoffs)

    @property
    def described(self) -> Fitted:
        return self.rule.fitted

    @property
    def learned_from(self) -> tuple[Cases, bool] | None:
        """Its cases, and whether it had to leave out others that have some result; None if it learns nothing."""
        cases, strategy = self.training.cases.take(self.training.own), self.learner.strategy
        if not self.learner.learns(cases):
            return None
        if MISSING not in self.tables.patterns:
            return cases, False
        known = self.rule.results(cases) != MISSING
        needs_all = strategy.learns and (self.described.from_complete_cases or not strategy.handles_missing)
        used = known.all(1) if needs_all else known.any(1)
        return cases.take(used), bool((known.any(1) & ~used).any())

    def predict(self, cases: Cases) -> Predicted:
        patterns, place = distinct_patterns(self.rule.results(cases))
        return self._predicted(self.rule.decide(patterns), np.zeros_like(place), place)

    def _predicted(self, decisions: Decisions, fit: Array, place: Array) -> Predicted:
        prices, calls = self.learner.costs.tests[0], decisions.calls
        used = np.ones((1, 1, len(prices)), dtype=bool) if decisions.used is None else decisions.used
        cost = np.einsum("...k,k->...", used, prices) if prices.any() else np.zeros(1, dtype=np.int8)
        parts = calls, used.sum(-1, dtype=np.int8), cost
        slot = place + fit * calls.shape[1] if len(calls) > 1 else place
        return Predicted(*(np.broadcast_to(part, calls.shape).take(slot) for part in parts))


def tabulated(
    tests: Sequence[str], patterns: Array, place: Array, group: Array, counts: Array, mass: Array, rate: float | None
) -> Joint:
    """A table for each row of `counts` and `mass`, whose columns are kinds of case, each with a pattern `place`."""
    slot, weighted = place + len(patterns) * group.astype(int), not np.array_equal(counts, mass)
    weighed = sum_by(slot, mass, 2 * len(patterns)).reshape(len(mass), 2, -1)
    each = sum_by(slot, counts, 2 * len(patterns)).reshape(weighed.shape) if weighted else weighed
    rates = shares(weighed.sum(2))[:, 0] if rate is None else np.full(len(mass), rate)
    present, absent = shares(weighed[:, 0]), shares(weighed[:, 1])
    return Joint(tuple(tests), patterns, present, absent, rates, each.sum(2), each if weighted else None)


def _design_effect(training: Training, tests: Sequence[str]) -> float:
    """Of any clusters, on the tests' tables by outcome, with a marker halved at its middle value."""
    cases = training.cases.take(training.own)
    if not cases.plan.clusters:
        return 1.0
    columns = [cases.columns[test] for test in tests]
    slots = (2 * cases.plan.group + (each.codes >= len(each.levels) // 2) for each in columns)
    return cases.plan.once(tuple(columns), lambda: cases.plan.design_effect(np.hstack([np.eye(4)[s] for s in slots])))


class _Extended(NamedTuple):
    name: str
    slow: bool
    learns: Callable[..., bool]
    fit: Callable[..., Fit]


class ResultsAsRead(NamedTuple):
    """Its `values` are each case's results, by the cut-offs that the rule has."""

    fit: RuleFit

    def held_out(self) -> Predicted:
        return Predicted(values=self.fit.tables.patterns[self.fit.held_out_patterns])

    def predict(self, cases: Cases) -> Predicted:
        return Predicted(values=self.fit.rule.results(cases))
