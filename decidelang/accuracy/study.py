"""Rules on data. Whatever is learned (cut-offs, the best test, weights) is scored on cases that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cut_aim import LEAST_LOSS, YOUDEN, CutAim, CutSearch
from decidelang.accuracy.cuts import Cutoff, NumberCuts, TextCuts, learn_cuts
from decidelang.accuracy.folds import Folds
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import distinct_patterns, sum_by
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.core.chunks import chunks
from decidelang.core.errors import NotApplicable
from decidelang.core.progress import tracked
from decidelang.core.vector import NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.core.words import counted
from decidelang.stats.arithmetic import shares


class Calls(NamedTuple):
    """A rule's calls, as entries: `cases` cases of cell `cell` got `call`, from `used` tests costing `cost`.

    Under repeated cross-validation a case is spread over several entries, whose counts add up to 1.
    """

    sample: Sample
    scored: str
    cell: Array
    cases: Array
    call: Array
    used: Array
    cost: Array
    on_own_cases: "Calls | None" = None
    """Beside cross-validated calls, those of the rule that was fitted on every case."""

    def among(self, cells: Array) -> "Calls":
        entries, cell = cells[self.cell], np.cumsum(cells) - 1
        cases, call, used, cost = (part[entries] for part in (self.cases, self.call, self.used, self.cost))
        own = self.on_own_cases and self.on_own_cases.among(cells)
        return Calls(self.sample.take(cells), self.scored, cell[self.cell[entries]], cases, call, used, cost, own)

    def beside(self, other: "Calls") -> "Calls":
        """These calls on the entries of `other`, where that has more of them."""
        if self.scored == "cross-validated" or other.scored != "cross-validated":
            return self
        cell = other.cell
        return Calls(self.sample, self.scored, cell, other.cases, self.call[cell], self.used[cell], self.cost[cell])


@dataclass(eq=False)
class Study:
    """`costs` is at one point, with a test cost for each test of the sample. Without `base_rate` the sample's holds.

    `aim` is set once a rule has chosen the cut-offs.
    """

    sample: Sample
    costs: Costs
    folds: Callable[[], Folds]
    base_rate: float | None = None
    cut_by_loss: bool = False
    validation: Sample | None = None
    aim: CutAim | None = None
    _fold_cuts: dict[tuple[str, int], NumberCuts | TextCuts] = field(default_factory=dict, init=False)
    _aims: dict[tuple[CutSearch, tuple[str, ...], int | None], CutAim] = field(default_factory=dict)
    """What each search found. It does not depend on `aim`, so a study with other cut-offs shares it."""

    @property
    def scored(self) -> Sample:
        return self.validation or self.sample

    @cached_property
    def cutoffs(self) -> dict[str, Cutoff]:
        """Each marker's cut-off, learned on every case."""
        return {name: self.cutoff(name) for name in self.sample.markers}

    def cutoff(self, test: str, rising: bool | None = None) -> Cutoff:
        return self._cuts(test, self.sample.mass[None], rising).cutoff()

    def beaten_by_no_test(self, test: str) -> bool:
        """Whether calling everyone the same has less loss than a test at its cut-off, among those with a result."""
        table, costs = self.table([test])[0], self.costs[0]
        positive, negative = (table.patterns[:, 0] == result for result in (POSITIVE, NEGATIVE))
        lead = table.with_target * costs.miss - table.without_target * costs.false_alarm
        return bool(lead @ positive < -TOLERANCE or lead @ negative > TOLERANCE)

    def with_cuts_of(self, strategy: Strategy) -> "Study":
        """With the cut-offs that a rule chooses on every case; this very study if they are the tests' own."""
        best = self._best_aim(strategy, self.sample.counts[None], None)
        if best is None:
            return self
        chosen = replace(self, aim=CutAim(*(float(np.ravel(part)[0]) for part in best)))
        return self if all(chosen.cutoffs.get(test) == self.cutoffs.get(test) for test in strategy.tests) else chosen

    def _best_aim(self, strategy: Strategy, training: Array, chunk: int | None) -> CutAim | None:
        """For each row of counts in a chunk of folds, or for all the cases; None if the rule has no say."""
        search, tests = strategy.cut_search, strategy.tests
        if not (search and set(tests) & self.sample.markers.keys() and (tried := search.aims(self.cut_by_loss))):
            return None
        if (known := self._aims.get((search, tests, chunk))) is not None:
            return known
        least, best = np.full(len(training), np.inf), np.zeros(len(training), dtype=int)
        for number, aim in enumerate(tracked(tried, "Trying cut-offs")):
            if not len(rows := np.flatnonzero(least > 0)):
                break
            table = self._table(tests, *self._fold_patterns(tests, training[rows], aim), training[rows])
            faults = search.faults(table, self.costs_of(tests, len(rows)))
            better = faults < least[rows] * (1 - TOLERANCE)
            least[rows[better]], best[rows[better]] = faults[better], number
        return self._aims.setdefault((search, tests, chunk), CutAim(*np.array(tried)[best].T))

    def results(self, sample: Sample, tests: Sequence[str]) -> Array:
        """(cells, tests): the results in any sample of the same tests, by the cut-offs learned here."""
        columns = [
            (
                self.cutoffs[test].results(sample.markers[test], sample.codes[test])
                if test in sample.markers
                else sample.codes[test]
            )
            for test in tests
        ]
        return np.column_stack(columns)

    def table(self, tests: Sequence[str], sample: Sample | None = None) -> Joint:
        """The joint table of every case here or in another sample, as a batch of one."""
        sample = sample or self.sample
        patterns, place = distinct_patterns(self.results(sample, tests))
        return replace(self, sample=sample)._table(tests, patterns, place, sample.counts[None])

    def costs_of(self, tests: Sequence[str], points: int = 1) -> Costs:
        return self.costs.of_tests([list(self.sample.codes).index(test) for test in tests])[np.zeros(points, dtype=int)]

    def fit(self, strategy: Strategy, sample: Sample) -> tuple[Calls, Fitted]:
        """Fit on every case here and call the cases of `sample`."""
        patterns, place = distinct_patterns(self.results(sample, strategy.tests))
        decisions, fitted = strategy.apply(self.table(strategy.tests), self.costs_of(strategy.tests), patterns)
        made = self._picked(decisions, np.zeros_like(place), place, strategy.tests)
        return Calls(sample, "observed", np.arange(len(place)), sample.counts.astype(float), *made), fitted

    def score(self, strategy: Strategy) -> tuple[Calls, Fitted]:
        """Calls on cases that the rule has not seen, and the rule as fitted on every case."""
        calls, fitted = self.with_cuts_of(strategy).fit(strategy, self.scored)
        if self.validation is not None:
            return calls._replace(scored="validation"), fitted
        learns = strategy.learns or any(test in self.sample.markers for test in strategy.tests)
        return (self._cross_validated(strategy)._replace(on_own_cases=calls) if learns else calls), fitted

    def _cross_validated(self, strategy: Strategy) -> Calls:
        sample, tests = self.sample, strategy.tests
        if min(sample.cases) < 2:
            raise NotApplicable(
                f"`{strategy.name}` learns from the data, and one group has only {counted(min(sample.cases), 'case')}.",
                "It takes two in each group to score it on a case it has not seen; use fixed tests with `any` or"
                " `all`.",
            )
        folds, cells, parts = self.folds(), len(sample.counts), []
        fixed = None if set(tests) & sample.markers.keys() else distinct_patterns(self.results(sample, tests))
        for chunk in tracked(chunks(folds.total, cells * 2), f"Cross-validating {strategy.name}"):
            entries, size = folds.entries(chunk), chunk.stop - chunk.start
            fold, cell = (folds.fold[entries] - chunk.start).astype(np.int64), folds.cell[entries]
            training = sample.counts - np.bincount(fold * cells + cell, folds.cases[entries], size * cells).reshape(
                size, cells
            )
            patterns, place = fixed or self._fold_patterns(
                tests, training, self._best_aim(strategy, training, chunk.start), chunk.start
            )
            decisions, _ = strategy.apply(self._table(tests, patterns, place, training), self.costs_of(tests, size))
            parts.append(self._picked(decisions, fold, np.broadcast_to(place, (size, cells))[fold, cell], tests))
        call, used, cost = map(np.concatenate, zip(*parts))
        return Calls(sample, "cross-validated", folds.cell, folds.cases / folds.repeats, call, used, cost)

    def _fold_patterns(
        self, tests: Sequence[str], training: Array, aim: CutAim | None, chunk: int = 0
    ) -> tuple[Array, Array]:
        """Without an aim the cut-offs are the same for every rule, and are kept by chunk."""
        known = self._fold_cuts if aim is None else {}
        results = np.empty((len(tests), *training.shape), dtype=np.int8)
        for row, test in enumerate(tests):
            codes = self.sample.codes[test]
            if test in self.sample.markers and (test, chunk) not in known:
                known[test, chunk] = self._cuts(test, self._weighted(training), aim=aim)
            results[row] = known[test, chunk].results(codes) if test in self.sample.markers else codes
        patterns, place = distinct_patterns(results.reshape(len(tests), -1).T)
        return patterns, place.reshape(training.shape)

    def _weighted(self, counts: Array) -> Array:
        return counts if self.sample.weight is None else counts * self.sample.weight

    def _by_group(self, place: Array, mass: Array, size: int) -> tuple[Array, Array, Array]:
        """The mass at each place with and without the target, and the base rate that applies."""
        both = sum_by(place + size * (self.sample.outcome != POSITIVE), mass, 2 * size)
        present, absent = both[:, :size], both[:, size:]
        rate = present.sum(1) / both.sum(1) if self.base_rate is None else np.full(len(mass), self.base_rate)
        return present, absent, rate

    def _cuts(
        self, test: str, mass: Array, rising: bool | None = None, aim: CutAim | None = None
    ) -> NumberCuts | TextCuts:
        marker = self.sample.markers[test]
        present, absent, rate = self._by_group(self.sample.codes[test] + 1, mass, len(marker.levels) + 1)
        aim = aim or self.aim or (LEAST_LOSS if self.cut_by_loss else YOUDEN)
        stake = aim.stake(rate * self.costs.miss, (1 - rate) * self.costs.false_alarm)
        return learn_cuts(marker, present[:, 1:], absent[:, 1:], stake, rising, (aim.sens, aim.spec))

    def _table(self, tests: Sequence[str], patterns: Array, place: Array, counts: Array) -> Joint:
        present, absent, rate = self._by_group(place, self._weighted(counts), len(patterns))
        with_target = counts @ (self.sample.outcome == POSITIVE).astype(float)
        cases = np.stack([with_target, counts.sum(1) - with_target], axis=-1)
        each = None if self.sample.weight is None else np.stack(self._by_group(place, counts, len(patterns))[:2], 1)
        return Joint(tuple(tests), patterns, shares(present), shares(absent), rate, cases, each)

    def _picked(
        self, decisions: Decisions, fold: Array, place: Array, tests: Sequence[str]
    ) -> tuple[Array, Array, Array]:
        prices = self.costs_of(tests).tests[0]
        fold = fold if len(decisions.calls) > 1 else np.zeros_like(fold)
        used = np.ones((1, 1, len(tests)), dtype=bool) if decisions.used is None else decisions.used
        given, cost = used.sum(-1, dtype=np.int8), np.einsum("...k,k->...", used, prices)
        call, given, cost = (
            np.broadcast_to(part, decisions.calls.shape)[fold, place] for part in (decisions.calls, given, cost)
        )
        return call, given, cost
