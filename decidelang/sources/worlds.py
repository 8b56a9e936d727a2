"""Evidence from simulated worlds. They are too many to keep every figure, so they are scored a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures, score
from decidelang.accuracy.summaries import Summary
from decidelang.accuracy.worlds import LARGEST_CELL, WorldLimits, Worlds
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, method
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.core.words import counted, figure, listing
from decidelang.language.sweeps import MAX_CELLS, Swept
from decidelang.session.models import Combination, NamedModel, is_alone, plain
from decidelang.session.state import State
from decidelang.sources.evidence import Batch, Evidence, Row
from decidelang.sources.objective import Objective

LOWER_IS_BETTER = ("lr_neg", "loss", "inconclusive", "tests_used", "cost", "total")
SUMMARISED = ("sens", "spec", "ppv", "npv", "accuracy", "lr_pos", "lr_neg", "youden", "phi", *LOWER_IS_BETTER[1:-1])
_WORLDS_A_CHUNK = 1 << 14


class WorldRule(NamedTuple):
    """A combination as it scores, or as it would if each world's tests were independent."""

    combination: Combination
    if_independent: bool = False

    @property
    def name(self) -> str:
        return f"{self.combination.name} if independent" if self.if_independent else self.combination.name


class Simulated(Evidence):
    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tests, axes)
        assert state.worlds is not None
        self.worlds = state.worlds
        if state.data is not None and state.data.fitting.keep is not None:
            raise DecideError(
                "`by` and `where` pick rows of the data, and simulated worlds have none.",
                "Keep the result and pick from its details: `subset(details(r), base_rate == .1)`.",
            )
        if len(self.grid) * len(self.worlds) > MAX_CELLS:
            raise DecideError(
                f"{len(self.grid):,} sweep points in {len(self.worlds):,} worlds are past the limit of {MAX_CELLS:,}.",
                "Use a coarser sweep, or fewer worlds with `draws`.",
            )
        self.objective = Objective.of(self)
        self._summarised = (*SUMMARISED, *(["total"] if self.objective.counts_tests else []))
        self._if_independent: dict[Combination, tuple[int, Figures]] = {}

    @property
    def base_rate(self) -> Array:
        return np.full(len(self.grid), np.take(self.worlds.limits.base_rates, self.worlds.rate).mean())

    def table_size(self, tests: Sequence[str]) -> float:
        return len(self.grid) * len(self.worlds) * 2.0 ** len(tests)

    def assumptions(self) -> list[Note]:
        return [*world_notes(self.worlds), *self.sweep_notes()]

    def chunks(self, doing: str) -> Iterator[tuple[slice, Batch]]:
        """Some of the worlds at a time, at one point of any sweep."""
        starts, points = range(0, len(self.worlds), _WORLDS_A_CHUNK), np.flatnonzero(self.possible).tolist()
        for point, start in tracked([(point, start) for point in points for start in starts], doing):
            which = slice(start, min(start + _WORLDS_A_CHUNK, len(self.worlds)))
            yield which, self._batch(point, self.worlds.joint(which))

    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        return (self._on(tests, batch) for _, batch in self.chunks("Going through the worlds"))

    def _batch(self, point: int, joint: Joint) -> Batch:
        at, everywhere = self.grid.point(point), np.zeros(len(joint), dtype=int)
        return Batch(everywhere + point, at, joint, self.costs(joint.tests, at)[everywhere])

    def _on(self, tests: Sequence[str], batch: Batch) -> Batch:
        if tuple(tests) == batch.joint.tests:
            return batch
        costs = batch.costs.of_tests([batch.joint.tests.index(test) for test in tests])
        return batch._replace(joint=batch.joint.margin(tests)[0], costs=costs)

    def in_each_world(self, contender: WorldRule, which: slice, batch: Batch) -> Figures:
        """A contender's figures in each world of a chunk. Those that depend only on the margins are found once."""
        if not (contender.if_independent or is_alone(contender.combination)):
            return self._scored(contender.combination, batch)
        (examples, kind), point = self.worlds.kinds, int(batch.points[0])
        if len(examples) * 8 > len(self.worlds):
            return self._scored(contender.combination, batch._replace(joint=batch.joint.if_independent()))
        if self._if_independent.get(contender.combination, (None,))[0] != point:
            each_kind = self._batch(point, self.worlds.joint(examples).if_independent())
            self._if_independent[contender.combination] = point, self._scored(contender.combination, each_kind)
        figures = self._if_independent[contender.combination][1]
        return {name: figures[name].take(kind[which]) for name in self._summarised}

    def _scored(self, combination: Combination, batch: Batch) -> Figures:
        def settled(value: object) -> object:
            return plain(value.at(batch.at.points)) if isinstance(value, Swept) else value

        keywords = {name: settled(value) for name, value in combination.keywords.items()}
        combination = replace(combination, arguments=tuple(map(settled, combination.arguments)), keywords=keywords)
        batch = self._on(combination.tests, batch)
        figures = score(batch.joint, batch.fit(combination)[0], batch.costs)
        return figures | {"total": figures["loss"] + figures["cost"]} if self.objective.counts_tests else figures

    def summaries(
        self, contenders: Sequence[WorldRule], excused: Callable[[WorldRule, DecideError], bool] = lambda *_: False
    ) -> dict[WorldRule, list[dict[str, Summary]]]:
        """Each contender's statistics at each point, set against the first's. One that fails may be `excused`."""
        found = {
            contender: [
                {name: Summary(name not in LOWER_IS_BETTER) for name in self._summarised} for _ in range(len(self.grid))
            ]
            for contender in contenders
        }
        for which, batch in self.chunks("Scoring the worlds"):
            reference: Figures = {}
            for contender in list(found):
                try:
                    figures = self.in_each_world(contender, which, batch)
                except DecideError as error:
                    if not excused(contender, error):
                        raise
                    del found[contender]
                    continue
                reference = reference or figures
                for name, summary in found[contender][batch.points[0]].items():
                    summary.add(figures[name], reference[name])
        return found

    def score(self, model: NamedModel, compared: bool = False, also: Sequence[str] = ()) -> Row:
        """The mean of each figure over the worlds."""
        assert isinstance(model, Combination)
        points = self.summaries([WorldRule(model)])[WorldRule(model)]
        return Row(
            model, model.name, {name: np.array([at[name].values.mean for at in points]) for name in SUMMARISED}, "exact"
        )


def world_notes(worlds: Worlds) -> list[Note]:
    text = (
        f"{how_many_worlds(worlds)}. Each counts equally, so the shares describe this grid, not how often real"
        " tests"
        " win."
    )
    return [assumption("worlds", text, text), kept_when(worlds.limits)]


def kept_when(limits: WorldLimits) -> Note:
    ranges = listing(
        f"{word} {' to '.join(figure(end, 6) for end in getattr(limits, word))}"
        for word in ("sens", "spec", "validity", "correlation")
    )
    return method(
        "world_limits",
        f"Each pattern's probability runs from 0 to {LARGEST_CELL} in steps of {figure(1 / limits.steps, 4)}. A world"
        f" is kept with {ranges}, and no test at exactly chance.",
    )


def how_many_worlds(worlds: Worlds) -> str:
    count = counted(len(worlds), "simulated world")
    if worlds.seed is None:
        return f"{count}: all that the grid holds"
    return f"{count} drawn at random from the grid (seed {worlds.seed})"
