"""Fitting a rule on a batch of joint tables and deciding patterns with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import CutAim
from decidelang.accuracy.joint import Joint, all_patterns, distinct_patterns
from decidelang.core.errors import NotApplicable, check_limit
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import MISSING, Array

INCONCLUSIVE = MISSING
MAX_COMPLETIONS = 1 << 21


class Decisions(NamedTuple):
    """`calls` is POSITIVE, NEGATIVE or INCONCLUSIVE for each pattern; `used` marks the tests read (None: all).

    Either may have the batch axis of the training table in front, or be the same for the whole batch.
    """

    calls: Array
    used: Array | None = None

    @staticmethod
    def stacked(parts: "list[Decisions]", tests: int) -> "Decisions":
        if len(parts) == 1:
            return parts[0]
        calls = np.concatenate([part.calls for part in parts])
        if all(part.used is None for part in parts):
            return Decisions(calls)
        used = [np.ones((*part.calls.shape, tests), dtype=bool) if part.used is None else part.used for part in parts]
        return Decisions(calls, np.concatenate(used))


@dataclass(frozen=True)
class Fitted:
    """A fitted rule. `describe` says how to apply it by hand; it and `notes` are read only off one table."""

    decide: Callable[[Array], Any]
    describe: Callable[[], str] | None = None
    notes: Sequence[str] = ()
    search: Any = None
    """What a design's search found."""
    from_complete_cases: bool = False
    """Whether a rule that is given gaps learned only from the cases that have none."""


class CutSearch(Protocol):
    """How a rule chooses its markers' cut-offs for itself."""

    def aims(self, has_costs: bool) -> list[CutAim]:
        """Those to try, in order of preference; none to keep the cut-offs that the tests have by themselves."""

    def faults(self, train: Joint, costs: Costs) -> Array:
        """How badly the rule does on each table of a batch. At 0 the search stops."""


@dataclass(frozen=True)
class Strategy:
    """A rule with its arguments and tests settled. What `fit` returns decides patterns as `Decisions`.

    It reads the grades of the `graded` tests, where they have any. The others must come to it as yes or no.
    """

    name: str
    tests: tuple[str, ...]
    fit: Callable[[Joint, Costs], Fitted]
    learns: bool = True
    batched: bool = False
    handles_missing: bool = False
    cut_search: CutSearch | None = None
    graded: frozenset[str] = frozenset()
    most_refits: int | None = None
    """On how many draws of uncertain figures it may be fitted again, if each fit is slow."""

    @property
    def searches(self) -> bool:
        return self.cut_search is not None

    def fitted_on(self, train: Joint, costs: Costs) -> Fitted:
        """Fit on a batch of one table."""
        return self.fit((train if self.handles_missing else train.complete())[0], costs[0])

    def decided(self, fitted: Fitted, patterns: Array, sizes: Sequence[int]) -> Decisions:
        """What one fit makes of some patterns, with a batch axis of 1."""
        return _Asked(self, patterns, sizes).decided_by(fitted, 1)

    def apply(self, train: Joint, costs: Costs, patterns: Array | None = None) -> tuple[Decisions, Fitted]:
        """Fit on each table of a batch over this strategy's tests, and decide `patterns` (by default, the table's own).

        The decisions have one batch axis, of the batch's length or 1. The fit returned is the last one made.
        """
        asked = _Asked(self, train.patterns if patterns is None else patterns, train.sizes)
        if not self.handles_missing:
            train = train.complete()
        points: Sequence[int | slice] = range(len(train) if self.learns else 1)
        if self.batched and len(points) > 1:
            points = chunks(len(train), max(len(asked.patterns), len(train.patterns)) * len(self.tests))
        parts = []
        for point in tracked(points, f"Fitting {self.name}"):
            fitted = self.fit(train[point], costs[point])
            parts.append(asked.decided_by(fitted, 1 if isinstance(point, int) else len(train.base_rate[point])))
        return Decisions.stacked(parts, len(self.tests)), fitted


class _Asked:
    """Some patterns as a rule is given them. One that knows nothing of gaps gets every way of filling those."""

    def __init__(self, strategy: Strategy, patterns: Array, sizes: Sequence[int]) -> None:
        self.patterns, self._place = patterns, None
        if strategy.handles_missing or not (gaps := patterns == MISSING).any():
            return
        ways = np.where(gaps, sizes, 1.0).prod(1)
        remedy, where = "Use fewer tests, or leave out those that are mostly missing.", f"for `{strategy.name}`"
        check_limit(ways.sum(), MAX_COMPLETIONS, "ways of filling in missing results", remedy, where, NotApplicable)
        filled = np.repeat(patterns, ways.astype(int), axis=0)
        kinds, kind = distinct_patterns(gaps.view(np.int8))
        filling = cache(lambda lacking: all_patterns(lacking).ravel())
        fillings = [filling(tuple(compress(sizes, row))) for row in kinds.tolist()]
        filled[filled == MISSING] = np.concatenate([fillings[own] for own in kind.tolist()])
        self.patterns, self._place = distinct_patterns(filled)
        self._starts = (np.cumsum(ways) - ways).astype(int)

    def decided_by(self, fitted: Fitted, tables: int) -> Decisions:
        """With a batch axis of so many tables. A pattern with gaps has a call only if all its fillings agree."""
        calls, used = fitted.decide(self.patterns)
        calls = np.broadcast_to(calls, (tables, calls.shape[-1]))
        used = None if used is None else np.broadcast_to(used, (*calls.shape, used.shape[-1]))
        if self._place is None:
            return Decisions(calls, used)
        calls = calls[:, self._place]
        low, high = (extreme.reduceat(calls, self._starts, axis=1) for extreme in (np.minimum, np.maximum))
        used = None if used is None else np.logical_or.reduceat(used[:, self._place], self._starts, axis=1)
        return Decisions(np.where(low == high, low, np.int8(INCONCLUSIVE)), used)
