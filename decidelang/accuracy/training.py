"""The cases that something is learned from, and the cut-offs and joint tables that they give, in any batch of folds."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cut_aim import LEAST_LOSS, YOUDEN, CutAim, CutSearch
from decidelang.accuracy.cut_candidates import Levels
from decidelang.accuracy.cuts import Cutoff, NumberCuts, TextCuts, results_by
from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.folds import Folds
from decidelang.accuracy.grades import Grades, sizes_of
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import distinct_patterns, distinct_rows, sum_by
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.spread import typical_design_effect
from decidelang.core.vector import POSITIVE, Array
from decidelang.stats.arithmetic import shares

_CUTS_BEFORE_THINNING = 3


class FoldTables(NamedTuple):
    """Each fold's training table. Cells of one `kind` always get the same results; `place` is (folds, kinds)."""

    joint: Joint
    kind: Array
    place: Array


@dataclass(eq=False)
class Training:
    """`costs` is at one point, with a test cost for each test of the sample. Without `base_rate` the sample's holds.

    `aim` is set once a rule has chosen the cut-offs, but for tests with `targets` of their own.
    `kept` holds what was worked out from the cases and folds alone, for every point of a sweep; what is put there must
    not grow with the number of points.
    """

    sample: Sample
    costs: Costs
    folds: Callable[[], Folds]
    base_rate: float | None = None
    cut_by_loss: bool = False
    aim: CutAim | None = field(default=None, kw_only=True)
    targets: Mapping[str, CutAim] = field(default_factory=dict, kw_only=True)
    kept: dict[Hashable, Any] = field(default_factory=dict, kw_only=True)
    searched: dict[tuple[CutSearch, tuple[str, ...], int | None], CutAim] = field(default_factory=dict, kw_only=True)
    """What each rule's search for cut-offs found at this point."""

    def __post_init__(self) -> None:
        if self.kept.get("sample") is not self.sample:
            self.kept, self.searched = {"sample": self.sample}, {}

    @cached_property
    def cutoffs(self) -> dict[str, Cutoff]:
        """Each marker's cut-off, learned on every case."""
        return {name: self.cutoff(name) for name in self.sample.markers}

    def cutoff(self, test: str, rising: bool | None = None) -> Cutoff:
        return self._cuts(test, FoldBatch.whole(self.sample), None, rising).cutoff()

    def results(self, sample: Sample, tests: Sequence[str], graded: Collection[str] = ()) -> Array:
        """(cells, tests): the results in any sample of the same tests, by the cut-offs learned here.

        Here and below, those of the `graded` tests that have grades keep them.
        """
        return results_by({**self.cutoffs, **self.sample.grades(graded)}, sample, tests)

    def costs_of(self, tests: Sequence[str], points: int = 1) -> Costs:
        return self.costs.of_tests([list(self.sample.codes).index(test) for test in tests])[np.zeros(points, dtype=int)]

    def table(self, tests: Sequence[str], sample: Sample | None = None, graded: Collection[str] = ()) -> Joint:
        """The joint table of every case here or in another sample, as a batch of one."""
        sample = sample or self.sample
        patterns, place = distinct_patterns(self.results(sample, tests, graded))
        joint = self._joint(tests, patterns, place, sample.outcome, sample.counts[None], sample.mass[None])
        return replace(joint, grades=self._grades(tests, graded))

    def fold_tables(
        self, tests: Sequence[str], batch: FoldBatch, aim: CutAim | None = None, graded: Collection[str] = ()
    ) -> FoldTables:
        """With cut-offs learned afresh in each fold, for `aim` or else as the tests have them."""
        sample, grades = self.sample, self._grades(tests, graded)
        cuts = {test: self._cuts(test, batch, aim) for test in tests if test in sample.markers and test not in grades}
        fixed = {test: each.results(sample.markers[test], sample.codes[test]) for test, each in grades.items()}
        codes = {**sample.codes, **fixed}
        columns = (
            cuts[test].bands(codes[test]) if test in cuts else (codes[test] + 1, size + 1)
            for test, size in zip(tests, sizes_of(tests, grades))
        )
        first, kind = distinct_rows([(sample.outcome + 1, 3), *columns])
        results = np.empty((len(tests), batch.size if cuts else 1, len(first)), dtype=np.int8)
        for row, test in enumerate(tests):
            results[row] = cuts[test].results(codes[test][first]) if test in cuts else codes[test][first]
        patterns, place = distinct_patterns(results.reshape(len(tests), -1).T)
        place = np.broadcast_to(place.reshape(-1, len(first)), (batch.size, len(first)))
        joint = self._joint(tests, patterns, place, sample.outcome[first], *batch.training(kind, len(first)))
        return FoldTables(replace(joint, grades=grades), kind, place)

    def _grades(self, tests: Sequence[str], graded: Collection[str]) -> dict[str, Grades]:
        return self.sample.grades(test for test in tests if test in graded)

    def _joint(
        self, tests: Sequence[str], patterns: Array, place: Array, outcome: Array, counts: Array, mass: Array
    ) -> Joint:
        def by_group(values: Array) -> Array:
            size = len(patterns)
            return sum_by(place + size * (outcome != POSITIVE), values, 2 * size).reshape(-1, 2, size)

        weighed = by_group(mass)
        each = None if self.sample.weight is None else by_group(counts)
        present, absent = weighed[:, 0], weighed[:, 1]
        cases = (weighed if each is None else each).sum(-1)
        rate, effect = self._rate(present, absent), typical_design_effect(self.sample)
        return Joint(tuple(tests), patterns, shares(present), shares(absent), rate, cases, each, effect)

    def _rate(self, present: Array, absent: Array) -> Array:
        if self.base_rate is not None:
            return np.full(len(present), self.base_rate)
        return present.sum(1) / (present.sum(1) + absent.sum(1))

    def _cuts(
        self, test: str, batch: FoldBatch, aim: CutAim | None, rising: bool | None = None
    ) -> NumberCuts | TextCuts:
        """The last cuts of each marker are kept, and serve again while what they were learned for stays the same."""
        aim = self.targets.get(test) or aim or self.aim or (LEAST_LOSS if self.cut_by_loss else YOUDEN)
        prices = (self.costs.miss, self.costs.false_alarm, self.base_rate or 0) if np.any(aim.by_loss) else ()
        asked = rising, *(np.asarray(part, dtype=float).tobytes() for part in (*aim, *prices))
        last, cuts, times = self.kept.get(("cuts", test, batch.first), (None, None, 0))
        if asked != last:
            levels = self._levels(
                test, batch, thinned=times >= _CUTS_BEFORE_THINNING and not np.any(aim.sens + aim.spec)
            )
            rate = self._rate(levels.present, levels.absent)
            stake = aim.stake(rate * self.costs.miss, (1 - rate) * self.costs.false_alarm)
            cuts = levels.cuts(stake, rising, (aim.sens, aim.spec))
            self.kept["cuts", test, batch.first] = asked, cuts, times + 1
        return cuts

    def _levels(self, test: str, batch: FoldBatch, thinned: bool) -> Levels:
        key = "levels", test, batch.first
        if thinned and key in self.kept:
            return self.kept[key]
        levels = Levels.of(batch, test)
        return self.kept.setdefault(key, levels.thinned()) if thinned and levels.worth_thinning else levels
