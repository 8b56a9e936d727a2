"""Evidence from declared tests. Where a test says how uncertain its table is, the figures get intervals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from decidelang.accuracy.declared_draws import Chosen
from decidelang.accuracy.declared_tests import DeclaredTests
from decidelang.accuracy.grades import sizes_of
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures, differences, score
from decidelang.accuracy.strategy import Decisions, Fitted
from decidelang.core.chunks import chunks
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, method
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.core.words import listing, percent
from decidelang.language.sweeps import MAX_CELLS, Swept, check_size
from decidelang.session.combination import Combination, alone, is_alone
from decidelang.session.declared_tables import (
    counted_table,
    declared_base_rate,
    declared_tests,
    linked_sets,
    stated_with_links,
)
from decidelang.session.evidence.base import Batch, Evidence, Row, spread
from decidelang.session.evidence.dependence_notes import dependence_notes, independent_sets
from decidelang.session.methods import DECLARED, INTERVALS
from decidelang.session.state import State

MAX_TESTS = 20
TARGETS = ("sens", "spec", "ppv", "npv")
LUCK = Method(
    "Rules chosen from published figures",
    "A rule that chooses among uncertain figures chooses partly the luckiest. It was therefore chosen again on tables"
    " moved towards each draw, and scored on tables moved away from it, whose errors are uncorrelated with theirs"
    " (data fission). Its figures were lowered by the mean loss, and its intervals allow for that correction.",
)


class Declared(Evidence):
    takes_out_luck = True

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tests, axes)
        self._base_rate = declared_base_rate(state)
        self._axes = axes
        self._most_linked = max(map(len, linked_sets(state, tests)), default=0)
        self._stated = stated_with_links(state, tests, self.grid.point(0))
        self._uncertain = [test for test in tests if self._stated[test].block.draw]
        self.settings_differ = any(self._stated[test].block.draw_elsewhere for test in tests)
        self._rows: dict[Combination, tuple[Figures, Fitted]] = {}
        self._chosen: dict[Combination, dict[int, Chosen]] = {}
        self._redrawn: dict[tuple[int, bool], DeclaredTests] = {}

    @cached_property
    def declarations(self) -> list[tuple[slice, DeclaredTests]]:
        """The declarations as numbers, a part of the grid at a time."""
        check_size(len(self.grid), 2**self._most_linked)
        parts = chunks(len(self.grid), min(max(self._patterns(self.tests), 2**self._most_linked), 2**MAX_TESTS))
        return [(part, declared_tests(self._state, self.tests, self.grid[part], self._base_rate)) for part in parts]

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
        if self._patterns(tests) > 2**MAX_TESTS:
            problem = f"These tests' grades make {self._patterns(tests):,} patterns; the limit is {2**MAX_TESTS:,}."
            raise DecideError(problem, "Name fewer tests, or merge some levels.")
        check_size(len(self.grid), self._patterns(tests))

    def _patterns(self, tests: Sequence[str]) -> int:
        return math.prod(sizes_of(tests, self.grades))

    def table_size(self, tests: Sequence[str]) -> float:
        return len(self.grid) * self._patterns(tests) if self._patterns(tests) <= 2**MAX_TESTS else np.inf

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
        if reference is not None:
            figures = figures | differences(figures, self._scored(reference)[0])
        if self._uncertain:
            figures = self._with_intervals(combination, reference, figures)
        scored = "observed" if set(combination.tests) & set(self._uncertain) else "exact"
        scored = "corrected" if combination in self._corrected else scored
        return Row(combination, combination.name, figures, scored, fitted if len(self.grid) == 1 else None)

    def drawn(self, combination: Combination, point: int) -> Figures:
        if not self._uncertain:
            return {}
        return self.chosen(combination)[point].draws(self.drawn_tables(combination.tests, point), self.settings.seed)

    def chosen(self, combination: Combination) -> dict[int, Chosen]:
        """A combination's decisions at each possible point; none if every figure is exact."""
        self._scored(combination)
        return self._chosen[combination]

    @property
    def _corrected(self) -> list[Combination]:
        return [made for made, at in self._chosen.items() if any(chosen.luck.any() for chosen in at.values())]

    def _scored(self, combination: Combination) -> tuple[Figures, Fitted]:
        if combination not in self._rows:
            self.used_by(combination)
            parts = []
            chosen: dict[int, Chosen] = {}
            for batch in self.batches(combination.tests):
                decisions, fitted = batch.fit(combination)
                parts.append((batch.points, score(batch.joint, decisions, batch.costs)))
                chosen |= dict(self._at_each_point(combination, batch, decisions)) if self._uncertain else {}
            parts += [(np.array([point]), each.figures) for point, each in chosen.items() if each.luck.any()]
            self._rows[combination], self._chosen[combination] = (spread(parts, len(self.grid)), fitted), chosen
        return self._rows[combination]

    def _at_each_point(self, made: Combination, batch: Batch, decisions: Decisions) -> Iterator[tuple[int, Chosen]]:
        for place, point in enumerate(batch.points.tolist()):
            here, own = slice(place, place + 1), [min(place, len(decisions.calls) - 1)]
            fixed = Decisions(decisions.calls[own], None if decisions.used is None else decisions.used[own])
            strategy, drawn = batch.strategy(made, here), self.drawn_tables(made.tests, point)
            chooses_only_cuts = not made.strategy(batch.at[here]).learns
            if chooses_only_cuts or not self.takes_out_luck or set(made.tests).isdisjoint(self._uncertain):
                strategy = replace(strategy, learns=False)
            yield point, Chosen.of(strategy, batch.joint[here], fixed, batch.costs[here], drawn)

    def drawn_tables(self, tests: Sequence[str], point: int, elsewhere: bool = False) -> Joint:
        """Tables that the evidence leaves plausible: on average or, `elsewhere`, in a new setting."""
        cells = max(self._patterns(tests), 50, 2**self._most_linked * self._most_linked**2)
        if len(self.grid) * self.settings.resamples * cells > MAX_CELLS:
            raise DecideError(
                f"Intervals for so many tests and sweep points are past the limit of {MAX_CELLS:,} cells.",
                "Use fewer of either, lower `set resamples`, or declare the tests by `sens` and `spec`.",
            )
        if (point, elsewhere) not in self._redrawn:
            declared_set = declared_tests(self._state, self.tests, self.grid.point(point), self._base_rate)
            self._redrawn[point, elsewhere] = declared_set.resampled(
                self.settings.resamples, self.settings.seed, elsewhere
            )
        return self._redrawn[point, elsewhere].joint(tests)

    def _with_intervals(self, combination: Combination, reference: Combination | None, figures: Figures) -> Figures:
        from decidelang.accuracy.estimates import with_intervals
        from decidelang.stats.intervals import percentile_interval, tail_p

        parts, counted = [], cache(self._by_its_counts)
        for point, chosen in self._chosen[combination].items():
            here, draws = {name: float(at[point]) for name, at in figures.items()}, self.drawn(combination, point)
            if reference is not None:
                draws |= differences(draws, self.drawn(reference, point))
            intervals = {name: percentile_interval(draws[name], here[name], self.settings.level) for name in here}
            found = with_intervals(here, intervals) | ({"_p": tail_p(draws["loss_diff"])} if reference else {})
            if self.settings_differ:
                new = chosen.draws(self.drawn_tables(combination.tests, point, elsewhere=True), self.settings.seed)
                ranges = {f"{n}_next": percentile_interval(new[n], here[n], self.settings.level) for n in TARGETS}
                found |= with_intervals({f"{name}_next": here[name] for name in TARGETS}, ranges)
            own = counted(test) if (test := chosen.same_as_test) else {}
            shared = [name for name in own if name in found and not name.startswith(("tests_used", "cost"))]
            parts.append(
                (point, found | {name: own[name][point] for name in (own if is_alone(combination) else shared)})
            )
        return spread(parts, len(self.grid))  # type: ignore[arg-type]

    def _by_its_counts(self, test: str) -> Figures:
        """A test's figures and score intervals, if it has counts of its own."""
        from decidelang.session.evidence.observed import Observed

        if not counted_table(self._state, [test]):
            return {}
        return Observed(self._state, [test], self._axes).score(alone(test)).figures

    @property
    def assumes_independence(self) -> bool:
        return any(len(independent_sets(self.declarations[0][1], self.tests, group)) > 1 for group in (0, 1))

    @property
    def proviso(self) -> str:
        declared_set = self.declarations[0][1]
        linked = any(len(independent_sets(declared_set, self.tests, group)) < len(self.tests) for group in (0, 1))
        return "If the tests are otherwise independent, " if linked and self.assumes_independence else super().proviso

    def methods(self) -> list[Method]:
        own = dict.fromkeys(each for stated in self._stated.values() for each in stated.methods)
        by_counts = any(not self._stated[test].methods for test in self._uncertain)
        return [DECLARED, *own, *[INTERVALS] * by_counts, *[LUCK] * bool(self._corrected)]

    def _cut_notes(self) -> list[Note]:
        if not (tests := [test for test in self.grades if test in self._as_yes_no]):
            return []
        from decidelang.accuracy.best_cuts import written_cuts

        cuts = []
        for test in tests:
            own = {cut for batch in self.batches([test]) for cut in written_cuts(batch.joint, batch.costs, test)}
            cuts.append(min(own) if len(own) == 1 else f"{test} varies along the sweep")
        goal = "the least loss" if self.stated_costs else "the highest Youden index"
        return [assumption("cutoffs", f"Cut for {goal}: {'; '.join(cuts)}.")]

    def assumptions(self, intervals: bool = True) -> list[Note]:
        notes = list(dict.fromkeys(note for stated in self._stated.values() for note in stated.notes))
        if not isinstance(self._base_rate, Swept):
            notes.append(assumption("base_rate", f"The base rate is {percent(self._base_rate, 4)}."))
        notes += [*self._cut_notes(), *dependence_notes(self._state, self.declarations[0][1], self.tests)]
        exact = [test for test in self.tests if not (intervals and test in self._uncertain)]
        if self._uncertain and exact:
            notes.append(assumption("taken_as_exact", f"The figures of {listing(exact)} are taken as exact."))
        if self._uncertain and intervals:
            text = f"Intervals are {percent(self.settings.level)}, from the studies behind {listing(self._uncertain)}."
            notes.append(method("intervals", text))
        if corrected := [made.name for made in self._corrected]:
            text = f"The luck of choosing among studies is taken out of {listing(corrected)}."
            notes.append(assumption("luck", text))
        return notes + self.sweep_notes()
