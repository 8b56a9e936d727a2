"""Evidence from simulated worlds. They are too many to keep every figure, so they are scored a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import STATISTICS, UNANSWERED, Figures, score
from decidelang.accuracy.summaries import Summary
from decidelang.accuracy.worlds import LARGEST_CELL, RANGES, WorldLimits, Worlds
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.notes import Note, assumption, method
from decidelang.core.progress import tracked
from decidelang.core.words import counted, figure, listing
from decidelang.language.sweeps import MAX_CELLS
from decidelang.plugin.extension import PluginFault
from decidelang.session.models import Combination, NamedModel, is_alone
from decidelang.session.state import State
from decidelang.sources.evidence import Batch, Conditions, Objective

LOWER_IS_BETTER = ("lr_neg", "loss", "inconclusive", "tests_used", "cost", "total")
SUMMARISED = tuple(name for name in STATISTICS if name not in UNANSWERED)
_WORLDS_A_CHUNK = 1 << 14


class WorldRule(NamedTuple):
    """A combination as it scores, or as it would if each world's tests were independent."""

    combination: Combination
    if_independent: bool = False

    @property
    def name(self) -> str:
        return f"{self.combination.name} if independent" if self.if_independent else self.combination.name


class Simulated(Conditions):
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
        (examples, kind), point = self.worlds.kinds, int(batch.points[0])
        if len(examples) * 8 > len(self.worlds):
            return self._scored(contender.combination, batch._replace(joint=batch.joint.if_independent()))
        if self._if_independent.get(contender.combination, (None,))[0] != point:
            each_kind = self._batch(point, self.worlds.joint(examples).if_independent())
            self._if_independent[contender.combination] = point, self._scored(contender.combination, each_kind)
        figures = self._if_independent[contender.combination][1]
        return {name: figures[name].take(kind[which]) for name in self._summarised}

    def _scored(self, combination: Combination, batch: Batch) -> Figures:
        arguments, keywords = combination.settled(batch.at)
        combination, tests = replace(combination, arguments=tuple(arguments), keywords=keywords), combination.tests
        if tests != batch.joint.tests:
            costs = batch.costs.of_tests([batch.joint.tests.index(test) for test in tests])
            batch = batch._replace(joint=batch.joint.margin(tests)[0], costs=costs)
        figures = score(batch.joint, batch.fit(combination)[0], batch.costs)
        return figures | {"total": figures["loss"] + figures["cost"]} if self.objective.counts_tests else figures

    def summaries(
        self, contenders: Sequence[WorldRule], unasked: Sequence[NamedModel], left_out: Callable[[DecideError], None]
    ) -> dict[WorldRule, list[dict[str, Summary]]]:
        """Each contender's statistics at each point, set against the first's. An `unasked` one may be left out."""

        def blank() -> dict[str, Summary]:
            return {name: Summary(name not in LOWER_IS_BETTER) for name in self._summarised}

        found = {contender: [blank() for _ in range(len(self.grid))] for contender in contenders}
        for which, batch in self.chunks("Scoring the worlds"):
            reference: Figures = {}
            for contender in list(found):
                try:
                    figures = self.in_each_world(contender, which, batch)
                except (NotApplicable, PluginFault) as error:
                    if contender.combination not in unasked:
                        raise
                    left_out(error)
                    del found[contender]
                    continue
                reference = reference or figures
                for name, summary in found[contender][batch.points[0]].items():
                    summary.add(figures[name], reference[name])
        return found


def kept_when(limits: WorldLimits) -> Note:
    ranges = listing(f"{word} {' to '.join(figure(end, 6) for end in getattr(limits, word))}" for word in RANGES)
    steps = f"Each pattern's probability runs from 0 to {LARGEST_CELL} in steps of {figure(1 / limits.steps, 4)}."
    return method("world_limits", f"{steps} A world is kept with {ranges}, and no test at exactly chance.")


def how_many_worlds(worlds: Worlds) -> str:
    count = counted(len(worlds), "simulated world")
    if worlds.seed is None:
        return f"{count}: all that the grid holds"
    return f"{count} drawn at random from the grid (seed {worlds.seed})"
