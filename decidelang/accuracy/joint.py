"""The joint table, which declared figures, data, sweeps, folds and simulated worlds all become."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.vector import MISSING, Array
from decidelang.engine.grades import Grades, sizes_of
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.rows import distinct_rows, sum_by


@dataclass(frozen=True, eq=False)
class Joint:
    """Result patterns, their probability in each group, and a base rate.

    `patterns` has a row a pattern and a column a test, holding POSITIVE (1), NEGATIVE (0) or MISSING (-1). `present`
    and `absent` have one value a pattern on their last axis, and sum to 1. Any axis before that is a batch of tables,
    which `base_rate` shares. From data, `cases` has on its last axis the number of cases with and without the target.
    Under sampling weights, `counts` has those two numbers for each pattern, since the shares no longer give them.
    Where cases come in clusters, `design_effect` of them say as much as one independent case.
    The column of a test that has `grades` holds their places instead, from 0 up, or MISSING.
    """

    tests: tuple[str, ...]
    patterns: Array
    present: Array
    absent: Array
    base_rate: Array
    cases: Array | None = None
    counts: Array | None = None
    design_effect: float = 1.0
    grades: Mapping[str, Grades] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.base_rate)

    def __getitem__(self, points: int | slice | Array) -> "Joint":
        batched = {name: getattr(self, name) for name in ("present", "absent", "base_rate", "cases", "counts")}
        taken: dict[str, Any] = {name: np.asarray(each[points]) for name, each in batched.items() if each is not None}
        return replace(self, **taken)

    @property
    def groups(self) -> Array:
        """(2, ..., patterns): `present` and `absent`."""
        return np.stack([self.present, self.absent])

    @property
    def sizes(self) -> tuple[int, ...]:
        return sizes_of(self.tests, self.grades)

    @property
    def names(self) -> list[str]:
        """`+-?` for each pattern or, with grades, `high, -, ?`."""
        if not self.grades:
            return pattern_names(self.patterns)
        words = [(*(self.grades[test].words if test in self.grades else "-+"), "?") for test in self.tests]
        return [", ".join(own[result] for own, result in zip(words, row)) for row in self.patterns.tolist()]

    @property
    def pattern_cases(self) -> Array:
        """From data, (2, patterns): the cases that show each pattern, with the target and without."""
        assert self.cases is not None
        return np.stack([self.present, self.absent], -2) * self.cases[..., None] if self.counts is None else self.counts

    @property
    def with_target(self) -> Array:
        """The share of all people who show each pattern and have the target."""
        return self.base_rate[..., None] * self.present

    @property
    def without_target(self) -> Array:
        return (1 - self.base_rate[..., None]) * self.absent

    @property
    def posterior(self) -> Array:
        """The probability of the target given each pattern; NaN for a pattern that cannot occur."""
        return updated(self.base_rate[..., None], self.present, self.absent)

    def shows(self, test: str) -> Array:
        """(patterns, results): whether each pattern has each of a test's results, from the lowest."""
        column = self.tests.index(test)
        return self.patterns[:, column, None] == np.arange(self.sizes[column])

    def by_result(self, test: str) -> Array:
        """(2, ..., results): the share of each group that has each of a test's results. Gaps are the rest."""
        return self.groups @ self.shows(test).astype(float)

    @cached_property
    def margins(self) -> Array:
        """(results, 2, ..., tests): the same for every test."""
        groups, results = self.groups, range(max(self.sizes, default=2))
        return np.stack([groups @ (self.patterns == result).astype(float) for result in results])

    @property
    def chances(self) -> Array:
        """The `margins` among the cases that have a result."""
        return ratio(self.margins, self.margins.sum(0))

    @property
    def naive(self) -> Array:
        """The posterior by chained Bayes."""
        return updated(self.base_rate[..., None], *if_independent(self.chances, self.patterns))

    @property
    def _yes_no_margins(self) -> Array:
        for test in self.grades:
            raise NotApplicable(f"`{test}` has grades, and this needs yes or no.", "Declare it at one cut-off.")
        return self.margins

    @property
    def sens(self) -> Array:
        """Each test's sensitivity among the cases where it gave a result."""
        misses, hits = self._yes_no_margins[:, 0]
        return ratio(hits, hits + misses)

    @property
    def spec(self) -> Array:
        rejections, alarms = self._yes_no_margins[:, 1]
        return ratio(rejections, alarms + rejections)

    def validity(self, by: str = "phi") -> Array:
        """Each test's validity. A gap carries no information, so a test counts for less the more it is missing."""
        (misses, rejections), (hits, alarms) = self._yes_no_margins
        rate = self.base_rate[..., None]
        tp, fp, fn, tn = rate * hits, (1 - rate) * alarms, rate * misses, (1 - rate) * rejections
        if by == "accuracy":
            return tp + tn
        if by == "youden":
            return np.nan_to_num(self.sens + self.spec - 1) * (tp + fp + fn + tn)
        check_validity(by)
        return np.nan_to_num(phi(tp, fp, fn, tn)) * np.sqrt(tp + fp + fn + tn)

    def margin(self, tests: Sequence[str]) -> tuple["Joint", Array]:
        """The table of some of the tests, and where each of this table's patterns went in it."""
        if tuple(tests) == self.tests:
            return self, np.arange(len(self.patterns))
        patterns, went = distinct_patterns(self.patterns[:, [self.tests.index(test) for test in tests]])
        grades = {test: self.grades[test] for test in tests if test in self.grades}
        return replace(self.regrouped(patterns, went), tests=tuple(tests), grades=grades), went

    def regrouped(self, patterns: Array, place: Array) -> "Joint":
        """With those who show each pattern moved to its `place` among others, which may differ from table to table."""
        present, absent = (sum_by(place, group, len(patterns)) for group in (self.present, self.absent))
        counts = None if self.counts is None else sum_by(place[..., None, :], self.counts, len(patterns))
        return replace(self, patterns=patterns, present=present, absent=absent, counts=counts)

    def with_patterns(self, kept: Array) -> "Joint":
        """With only some of its patterns, at the probabilities that they had."""
        counts = None if self.counts is None else self.counts[..., kept]
        present, absent = self.present[..., kept], self.absent[..., kept]
        return replace(self, patterns=self.patterns[kept], present=present, absent=absent, counts=counts)

    def complete(self) -> "Joint":
        """The table of the cases with no missing result, at the base rate that holds among them."""
        whole = (self.patterns != MISSING).all(1)
        if whole.all():
            return self
        table = self.with_patterns(whole)
        kept = np.stack([table.present.sum(-1), table.absent.sum(-1)], -1)
        cases = None if self.cases is None else self.cases * kept
        rate = np.where(kept.all(-1), updated(self.base_rate, kept[..., 0], kept[..., 1]), self.base_rate)
        return replace(table, present=shares(table.present), absent=shares(table.absent), base_rate=rate, cases=cases)

    def if_independent(self) -> "Joint":
        """The table that tests with these margins would have if they were independent within each group."""
        present, absent = if_independent(self.chances, self.patterns)
        return replace(self, present=present, absent=absent)


def check_validity(by: str) -> None:
    if by not in ("phi", "accuracy", "youden"):
        raise DecideError(f"Validity cannot be measured by {by!r}.", 'Use "phi", "accuracy" or "youden".')


def phi(tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (fn + tn)) * np.sqrt((tp + fn) * (fp + tn)))


def updated(base_rate: Array | float, present: Array | float, absent: Array | float) -> Array:
    """Bayes' theorem: the probability after a finding that is this likely in each group; NaN if it cannot occur."""
    hits = np.multiply(base_rate, present)
    return ratio(hits, hits + np.multiply(1 - base_rate, absent))


def if_independent(chances: Array, patterns: Array) -> Array:
    """(2, ..., patterns): each pattern's chance in each group, from the tests' `chances`. A gap is skipped."""
    or_missing = np.concatenate([chances, np.ones_like(chances[:1])])
    product = np.ones((len(patterns), *chances.shape[1:-1]))
    for test, results in enumerate(patterns.T):
        product *= or_missing[..., test].take(results, 0)
    return np.moveaxis(product, 0, -1)


def all_patterns(tests: int | Sequence[int]) -> Array:
    """Every complete pattern of so many yes/no tests, or of tests with so many results each, from the highest to the
    lowest: ++ +- -+ --."""
    sizes = tests if isinstance(tests, Sequence) else [2] * tests
    patterns = np.empty((math.prod(sizes), len(sizes)), dtype=np.int8, order="F")
    for test, size in enumerate(sizes):
        results = np.arange(size, dtype=np.int8)[::-1]
        patterns[:, test] = np.tile(np.repeat(results, math.prod(sizes[test + 1 :])), math.prod(sizes[:test]))
    return patterns


def distinct_patterns(results: Array) -> tuple[Array, Array]:
    """The distinct rows of `results`, in the order of `all_patterns` with missing last, and each row's place there."""
    top = int(results.max(initial=1))
    first, place = distinct_rows((top - column, top + 2) for column in results.T)
    return results[first], place


def find_patterns(wanted: Array, among: Array) -> Array:
    """Where each wanted pattern is among the others, or -1."""
    if wanted is among:
        return np.arange(len(among))
    patterns, place = distinct_patterns(np.concatenate([among, wanted]))
    row = np.full(len(patterns), -1)
    row[place[: len(among)]] = np.arange(len(among))
    return row[place[len(among) :]]


def pattern_names(patterns: Array) -> list[str]:
    """`+-+`, with `?` for a missing result."""
    signs = np.where(patterns == MISSING, ord("?"), np.where(patterns, ord("+"), ord("-"))).astype(np.uint32)
    return np.ascontiguousarray(signs).view(f"U{patterns.shape[1]}").ravel().tolist()
