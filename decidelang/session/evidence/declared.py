"""Evidence from published figures. Where a study's counts stand behind them, the figures get intervals."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from decidelang.accuracy.declared_tests import DeclaredTests
from decidelang.accuracy.score import Figures, differences, score
from decidelang.accuracy.strategy import Decisions, Fitted
from decidelang.core.chunks import chunks
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.core.words import listing, percent
from decidelang.language.sweeps import MAX_CELLS, Swept, check_size
from decidelang.session.combination import Combination, is_alone
from decidelang.session.declared_tables import (
    counted_table,
    declared_base_rate,
    declared_tests,
    linked_sets,
)
from decidelang.session.evidence.base import Batch, Evidence, Row, spread
from decidelang.session.evidence.dependence_notes import dependence_notes, independent_sets
from decidelang.session.methods import DECLARED, INTERVALS
from decidelang.session.state import State

MAX_TESTS = 20


class Declared(Evidence):
    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tests, axes)
        self._base_rate = declared_base_rate(state)
        self._axes = axes
        self._most_linked = max(map(len, linked_sets(state, tests)), default=0)
        self._counted = [test for test in tests if counted_table(state, [test])]
        self._rows: dict[Combination, tuple[Figures, Fitted]] = {}
        self._draws: dict[Combination, Figures] = {}
        self._redrawn: dict[int, DeclaredTests] = {}

    @cached_property
    def declarations(self) -> list[tuple[slice, DeclaredTests]]:
        """The declarations as numbers, a part of the grid at a time."""
        check_size(len(self.grid), 2**self._most_linked)
        parts = chunks(len(self.grid), 2 ** min(max(len(self.tests), self._most_linked), MAX_TESTS))
        return [(part, declared_tests(self.state, self.tests, self.grid[part], self._base_rate)) for part in parts]

    def _consistent(self) -> Array:
        return np.concatenate([declared_set.possible for _, declared_set in self.declarations])

    @property
    def base_rate(self) -> Array:
        return self.grid.numbers(self._base_rate)

    def check_size(self, tests: Sequence[str]) -> None:
        if len(tests) > MAX_TESTS:
            raise DecideError(
                f"{len(tests)} declared tests at once are past the limit of {MAX_TESTS}.", "Name fewer tests."
            )
        check_size(len(self.grid), 2 ** len(tests))

    def table_size(self, tests: Sequence[str]) -> float:
        return len(self.grid) * 2.0 ** len(tests) if len(tests) <= MAX_TESTS else np.inf

    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        self.check_size(tests)
        for part, declared_set in tracked(self.declarations, "Sweeping"):
            kept = np.flatnonzero(self.possible[part])
            if len(kept):
                joint, at = declared_set.joint(tests), self.grid[part][kept]
                yield Batch(
                    part.start + kept, at, joint if len(kept) == len(joint) else joint[kept], self.costs(tests, at)
                )

    def score(self, combination: Combination, reference: Combination | None = None) -> Row:
        figures, fitted = self._scored(combination)
        draws = self._draws.get(combination, {})
        if reference is not None:
            figures = figures | differences(figures, self._scored(reference)[0])
            draws = draws and draws | differences(draws, self._draws[reference])
        if draws:
            figures = self._with_intervals(combination, figures, draws)
        scored = "observed" if set(combination.tests) & set(self._counted) else "exact"
        return Row(combination, combination.name, figures, scored, fitted if len(self.grid) == 1 else None)

    def _scored(self, combination: Combination) -> tuple[Figures, Fitted]:
        if combination not in self._rows:
            parts, draws = [], []
            for batch in self.batches(combination.tests):
                decisions, fitted = batch.fit(combination)
                parts.append((batch.points, score(batch.joint, decisions, batch.costs)))
                draws += self._redraw(batch, decisions) if self._counted else []
            self._rows[combination] = spread(parts, len(self.grid)), fitted
            if draws:
                self._draws[combination] = {name: np.stack([drawn[name] for drawn in draws]) for name in draws[0]}
        return self._rows[combination]

    def _redraw(self, batch: Batch, decisions: Decisions) -> list[Figures]:
        """At each point, how the rule as fitted there would score if the true figures were a little different."""
        settings, drawn = self.state.settings, []
        cells = max(len(batch.joint.patterns), 50, 2**self._most_linked * self._most_linked**2)
        if len(self.grid) * settings.resamples * cells > MAX_CELLS:
            raise DecideError(
                f"Intervals for so many tests and sweep points are past the limit of {MAX_CELLS:,} cells.",
                "Use fewer of either, lower `set resamples`, or declare the tests by `sens` and `spec`.",
            )
        for place, point in enumerate(batch.points.tolist()):
            if point not in self._redrawn:
                declared_set = declared_tests(self.state, self.tests, self.grid.point(point), self._base_rate)
                self._redrawn[point] = declared_set.resampled(settings.resamples, np.random.default_rng(settings.seed))
            here = [min(place, len(decisions.calls) - 1)]
            fixed = Decisions(decisions.calls[here], None if decisions.used is None else decisions.used[here])
            costs = batch.costs[np.full(settings.resamples, place)]
            drawn.append(score(self._redrawn[point].joint(batch.joint.tests), fixed, costs))
        return drawn

    def _with_intervals(self, combination: Combination, figures: Figures, draws: Figures) -> Figures:
        from decidelang.accuracy.estimates import with_intervals
        from decidelang.session.evidence.observed import Observed
        from decidelang.stats.intervals import percentile_interval, tail_p

        parts = []
        for place, point in enumerate(np.flatnonzero(self.possible)):
            here = {name: float(values[point]) for name, values in figures.items()}
            intervals = {
                name: percentile_interval(draws[name][place], here[name], self.state.settings.level) for name in here
            }
            doubt = {"_p": tail_p(draws["loss_diff"][place])} if "loss_diff" in here else {}
            parts.append((point, with_intervals(here, intervals) | doubt))
        figures = spread(parts, len(self.grid))  # type: ignore[arg-type]
        if is_alone(combination) and combination.tests[0] in self._counted:
            own = Observed(self.state, combination.tests, self._axes).score(combination).figures
            figures |= {name: np.where(self.possible, values, np.nan) for name, values in own.items()}
        return figures

    @property
    def assumes_independence(self) -> bool:
        return any(len(independent_sets(self.declarations[0][1], self.tests, group)) > 1 for group in (0, 1))

    @property
    def proviso(self) -> str:
        declared_set = self.declarations[0][1]
        linked = any(len(independent_sets(declared_set, self.tests, group)) < len(self.tests) for group in (0, 1))
        return "If the tests are otherwise independent, " if linked and self.assumes_independence else super().proviso

    def methods(self) -> list[Method]:
        return [DECLARED, *[INTERVALS] * bool(self._counted)]

    def assumptions(self, intervals: bool = True) -> list[str]:
        notes = []
        if not isinstance(self._base_rate, Swept):
            notes.append(f"The base rate is {percent(self._base_rate, 4)}.")
        notes += dependence_notes(self.state, self.declarations[0][1], self.tests)
        if self._counted and not intervals:
            notes.append(f"The figures of {listing(self._counted)} are taken as exact, though they come from counts.")
        elif self._counted:
            notes.append(
                f"The {percent(self.state.settings.level)} intervals allow for the size of the studies behind "
                f"{listing(self._counted)}; every other figure is taken as exact."
            )
        return notes + self.sweep_notes()
