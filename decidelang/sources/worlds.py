"""Evidence from simulated worlds. They are too many to keep every figure, so they are scored a chunk at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import STATISTICS, UNANSWERED, Figures, score
from decidelang.accuracy.worlds import LARGEST_CELL, RANGES, WorldLimits, Worlds
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, assumption, method
from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, figure, listing
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.models import Combination, NamedModel, is_alone, tests_of
from decidelang.session.state import State
from decidelang.sources.evidence import Batch, Conditions, Objective

_LOWER_IS_BETTER = ("lr_neg", "loss", "inconclusive", "tests_used", "cost", "total")
_WORLDS_A_CHUNK = 1 << 14


class WorldRule(NamedTuple):
    """A combination as it scores, or as it would if each world's tests were independent."""

    combination: Combination
    if_independent: bool = False

    @property
    def name(self) -> str:
        return f"{self.combination.name} if independent" if self.if_independent else self.combination.name


class Simulated(Conditions):
    def __init__(self, state: State, models: Sequence[NamedModel]) -> None:
        super().__init__(state, tests_of(models), state.axes_in_use.union(*(model.axes for model in models)))
        assert state.worlds is not None
        self.worlds = state.worlds
        if state.data is not None and state.data.fitting.keep is not None:
            raise DecideError(
                "`by` and `where` pick rows of the data, and simulated worlds have none.",
                "Keep the result and pick from its details: `subset(details(r), base_rate == .1)`.",
            )
        remedy = "Use a coarser sweep, or fewer worlds with `draws`."
        check_limit(len(self.grid) * len(self.worlds), MAX_CELLS, "worlds, over all the sweep's points,", remedy)
        self.objective = Objective.of(self)
        self.statistics = [name for name in STATISTICS if name not in UNANSWERED]
        self.statistics += ["total"] if self.objective.counts_tests else []
        self._in_each_kind = lru_cache(len(models))(self._score_kinds)

    def assumptions(self) -> list[Note]:
        equal = "Each counts equally, so the shares describe this grid, not how often real tests win."
        text = f"{how_many_worlds(self.worlds)}. {equal}"
        return [assumption("worlds", text, text), kept_when(self.worlds.limits), *self.sweep_notes()]

    def chunks(self, doing: str) -> Iterator[tuple[slice, Batch]]:
        """Some of the worlds at a time, at one point of any sweep."""
        for point, start in tracked([*product(self.points, range(0, len(self.worlds), _WORLDS_A_CHUNK))], doing):
            which = slice(start, min(start + _WORLDS_A_CHUNK, len(self.worlds)))
            yield which, self._batch(point, self.worlds.joint(which))

    def _batch(self, point: int, joint: Joint) -> Batch:
        at, everywhere = self.grid.point(point), np.zeros(len(joint), dtype=int)
        return Batch(everywhere + point, at, joint, self.costs(joint.tests, at)[everywhere])

    def in_each_world(self, contender: WorldRule, which: slice, batch: Batch) -> Figures:
        """A contender's figures in each world of a chunk. Those that depend only on the margins are found once."""
        if not (contender.if_independent or is_alone(contender.combination)):
            return self._scored(contender.combination, batch)
        examples, kind = self.worlds.kinds
        if len(examples) * 8 > len(self.worlds):
            return self._scored(contender.combination, batch._replace(joint=batch.joint.if_independent()))
        figures = self._in_each_kind(contender.combination, int(batch.points[0]))
        return {name: figures[name].take(kind[which]) for name in self.statistics}

    def _score_kinds(self, combination: Combination, point: int) -> Figures:
        return self._scored(combination, self._batch(point, self.worlds.joint(self.worlds.kinds[0]).if_independent()))

    def _scored(self, combination: Combination, batch: Batch) -> Figures:
        arguments, keywords = combination.settled(batch.at)
        combination, tests = replace(combination, arguments=tuple(arguments), keywords=keywords), combination.tests
        if tests != batch.joint.tests:
            costs = batch.costs.of_tests([batch.joint.tests.index(test) for test in tests])
            batch = batch._replace(joint=batch.joint.margin(tests)[0], costs=costs)
        figures = score(batch.joint, batch.fit(combination)[0], batch.costs)
        return figures | {"total": figures["loss"] + figures["cost"]} if self.objective.counts_tests else figures


@dataclass
class Moments:
    """Sums are taken about the first chunk's first value, so that a constant has a spread of exactly 0."""

    count: int = 0
    origin: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def add(self, values: Array) -> None:
        if len(values):
            self.origin = self.origin if self.count else float(values[0])
            shifted = values - self.origin
            self.count += len(values)
            self.total += float(shifted.sum())
            self.squares += float(np.einsum("i,i", shifted, shifted))

    @property
    def mean(self) -> float:
        return self.origin + self.total / self.count if self.count else math.nan

    @property
    def sd(self) -> float:
        if self.count < 2:
            return math.nan
        return math.sqrt(max(0.0, self.squares - self.total**2 / self.count) / (self.count - 1))


@dataclass
class Summary:
    """One statistic of one rule. Infinite and undefined values are counted and left out."""

    values: Moments = field(default_factory=Moments)
    differences: Moments = field(default_factory=Moments)
    seen: int = 0
    infinite: int = 0
    lower: int = 0
    higher: int = 0
    comparable: bool = True

    def add(self, values: Array, reference: Array | None = None) -> None:
        """A statistic that has no `reference` in some worlds is compared in none."""
        self.comparable &= reference is not None
        self.values.add(finite := _finite(values))
        self.seen += len(values)
        self.infinite += int(np.count_nonzero(np.isinf(values))) if len(finite) < len(values) else 0
        if reference is values:
            self.differences.count += len(finite)
        elif reference is not None:
            with np.errstate(invalid="ignore"):
                difference = _finite(values - reference)
            self.differences.add(difference)
            self.lower += int(np.count_nonzero(difference < -TOLERANCE))
            self.higher += int(np.count_nonzero(difference > TOLERANCE))

    def row(self, statistic: str) -> dict[str, float]:
        differences = self.differences if self.comparable else Moments()
        compared = differences.count or math.nan
        worse, better = (self.higher, self.lower) if statistic in _LOWER_IS_BETTER else (self.lower, self.higher)
        level = compared > 0 and not (worse or better)
        return {
            "worlds": self.values.count,
            "mean": self.values.mean,
            "sd": self.values.sd,
            "diff_mean": 0.0 if level else differences.mean,
            "diff_sd": 0.0 if level else differences.sd,
            "worse": worse / compared,
            "same": (compared - worse - better) / compared,
            "better": better / compared,
            "infinite": self.infinite,
            "undefined": self.seen - self.values.count - self.infinite,
        }


def _finite(values: Array) -> Array:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]


def kept_when(limits: WorldLimits) -> Note:
    ranges = listing(f"{word} {' to '.join(figure(end, 6) for end in getattr(limits, word))}" for word in RANGES)
    steps = f"Each pattern's probability runs from 0 to {LARGEST_CELL} in steps of {figure(1 / limits.steps, 4)}."
    return method("world_limits", f"{steps} A world is kept with {ranges}, and no test at exactly chance.")


def how_many_worlds(worlds: Worlds) -> str:
    count = counted(len(worlds), "simulated world")
    if worlds.seed is None:
        return f"{count}: all that the grid holds"
    return f"{count} drawn at random from the grid (seed {worlds.seed})"
