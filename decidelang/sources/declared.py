"""Evidence from declared tests. Where a test says how uncertain its table is, the figures get intervals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from decidelang.accuracy.declared_tests import MAX_LINKED, DeclaredTests
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures, further_figures, score
from decidelang.accuracy.strategy import Decisions, Fitted
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Method, Note, assumption, method, paragraph
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import POSITIVE, Array
from decidelang.core.words import listing, percent
from decidelang.engine.estimate import Estimate
from decidelang.engine.grades import sizes_of
from decidelang.language.sweeps import MAX_CELLS, Swept, check_size
from decidelang.session.driver import possible_points
from decidelang.session.models import Combination, NamedModel, alone, is_alone
from decidelang.session.state import NormedTest, State, StatedTable, TableTest
from decidelang.sources import declared_tables
from decidelang.sources.correlations import check_tabling
from decidelang.sources.declared_tables import counted_table, declared_tests, dependence_notes, independent_sets
from decidelang.sources.evidence import Batch, Evidence, Line, Row, laid_out
from decidelang.sources.grading import GradedTest

if TYPE_CHECKING:
    from decidelang.accuracy.optimism import Chosen
    from decidelang.sources.observed import Observed

MAX_TESTS = 20
DECLARED = Method(
    "Declared figures",
    "Rows scored as exact take the declared figures as known, so they carry no sampling error. Tests are"
    " independent within each group unless the script links them.",
)
NORMAL_SCORES = Method(
    "Declared figures",
    "Linked tests were taken to be multivariate normal scores, each cut in two, with the stated correlations or the"
    " tetrachoric correlations that give the stated phis. Unstated correlations maximise the determinant. Each table"
    " was then tilted, by least relative entropy, to meet every stated figure exactly.",
)
OPTIMISM = paragraph(
    "Rules chosen from published figures",
    "A rule that chooses among uncertain figures favours those that erred upwards, so it was chosen again in tables"
    " moved towards each draw. Its optimism, the covariance of its calls with the tables' errors, was taken off its"
    " figures (the little bootstrap). Its intervals hold at once for all the rules and cut-offs that might have been"
    " chosen.",
    "Breiman L (1992). The little bootstrap and other methods for dimensionality selection in regression: X-fixed"
    " prediction error. Journal of the American Statistical Association 87, 738-754.",
    "Berk R, Brown L, Buja A, Zhang K, Zhao L (2013). Valid post-selection inference. Annals of Statistics 41,"
    " 802-837.",
)
DRAWS = Method(
    "Intervals",
    "Figures that rest on counts or published uncertainty have percentile intervals, from draws of each study's table"
    " (for counts, under Jeffreys' prior) with the rule's decisions held fixed.",
)
TARGETS = ("sens", "spec", "ppv", "npv")


class Declared(Evidence):
    allows_for_choice = True

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str], needs_sens: bool = True) -> None:
        super().__init__(state, tests, axes)
        for test in tests:
            if needs_sens and isinstance(state.tests[test], NormedTest):
                remedy = f"That serves `positives` alone; here it needs `test {test} sens ... spec ...`."
                raise DecideError(f"`{test}` is known only by its spec.", remedy)
        self._base_rate, self._only_counting = declared_tables.declared_base_rate(state), not needs_sens
        self._most_linked = max(map(len, declared_tables.bearing_sets(state, tests)), default=0)
        self._stated = declared_tables.stated_with_links(state, tests, self.grid.point(0))
        self._uncertain = [test for test in tests if self._stated[test].block.draw]
        self.uncertain = bool(self._uncertain)
        self.settings_differ = any(self._stated[test].block.draw_elsewhere for test in tests)
        self._chosen: dict[NamedModel, dict[int, Chosen]] = {}
        self._scored, self._counted, self._redrawn = cache(self._score), cache(self._own_counts), cache(self._redraw)
        self._estimates, self._drawn = lru_cache(4)(self._estimate), lru_cache(2)(DeclaredTests.joint)

    @cached_property
    def declarations(self) -> list[tuple[slice, DeclaredTests]]:
        """The declarations as numbers, a part of the grid at a time."""
        check_size(len(self.grid), linked := 2 ** min(self._most_linked, MAX_LINKED))
        parts = chunks(len(self.grid), min(max(self._patterns(self.tests), linked), 2**MAX_TESTS))
        check_tabling(self.state, self.tests, self.grid, len(parts), self._only_counting)
        return [(part, declared_tests(self.state, self.tests, self.grid[part], self._base_rate)) for part in parts]

    @cached_property
    def possible(self) -> Array:
        return possible_points(self.state, self.grid, np.concatenate([each.possible for _, each in self.declarations]))

    @property
    def base_rate(self) -> Array:
        return self.grid.numbers(self._base_rate)

    def _patterns(self, tests: Sequence[str]) -> int:
        return math.prod(sizes_of(tests, self.grades))

    def table_size(self, tests: Sequence[str]) -> float:
        return len(self.grid) * self._patterns(tests) if self._patterns(tests) <= 2**MAX_TESTS else np.inf

    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        remedy = "Name fewer, with a correlation for every pair of them, or use `positives`."
        check_limit(self._most_linked, MAX_LINKED, "tests linked by correlations", remedy, "here")
        check_limit(len(tests), MAX_TESTS, "declared tests at once", "Name fewer tests.")
        check_limit(self._patterns(tests), 2**MAX_TESTS, "patterns", "Name fewer tests, or merge some of the grades.")
        check_size(len(self.grid), self._patterns(tests))
        for part, declared_set in tracked(self.declarations, "Sweeping"):
            if len(kept := np.flatnonzero(self.possible[part])):
                joint, at = declared_set.joint(tests), self.grid[part][kept]
                joint = joint if len(kept) == len(joint) else joint[kept]
                yield Batch(part.start + kept, at, joint, self.costs(tests, at))

    def meanings(self, tests: Sequence[str]) -> Iterator[tuple[Batch, Figures]]:
        for batch in self.batches(tests):
            yield batch, {name: getattr(batch.joint, name) for name in ("present", "absent", "posterior", "naive")}

    def row(self, model: NamedModel, figures: Figures) -> Row:
        fitted, scored = self._scored(model)[1], "observed" if set(model.tests) & set(self._uncertain) else "exact"
        scored = "corrected" if model in self._corrected else scored
        return Row(model, model.name, dict(figures), scored, fitted if len(self.grid) == 1 else None)

    @property
    def _corrected(self) -> list[NamedModel]:
        return [model for model, at in self._chosen.items() if any(each.corrected for each in at.values())]

    def figures(self, model: NamedModel) -> Figures:
        return self._scored(model)[0]

    def line(self, model: NamedModel, point: int, compared: bool = False, also: Sequence[str] = ()) -> Line:
        line = super().line(model, point, compared, also)
        if self.settings_differ:
            new = self.chosen(model)[point].estimates(self.drawn_tables(model.tests, point, elsewhere=True), DRAWS)
            line |= self.columns_of({f"{name}_next": new[name] for name in TARGETS})
        yes_no = set(self._uncertain) - self.grades.keys()
        if is_alone(model) and model.name in yes_no and (counted := self._counted(model.name, (POSITIVE,))):
            line |= counted.scored(alone(model.name), point).accuracy.counts
        return line

    def estimates(self, model: NamedModel, point: int, compared: bool = False) -> Mapping[str, Estimate]:
        return self._estimates(model, point)

    def _estimate(self, model: NamedModel, point: int) -> Mapping[str, Estimate]:
        """A rule whose calls are those of a test with counts of its own has that test's score intervals."""
        if not self.uncertain:
            at = {name: values[[point]] for name, values in self.figures(model).items()}
            at |= further_figures(at, self.base_rate[[point]]) | {"total": at["loss"] + at["cost"]}
            return {name: Estimate(float(values[0])) for name, values in at.items()}
        chosen = self.chosen(model)[point]
        found = chosen.estimates(self.drawn_tables(model.tests, point), DRAWS)
        if not chosen.corrected and (by_one := self._by_one_test(chosen)):
            test, counted = by_one
            own = counted.estimates(alone(test), point)
            others = ("tests_used", "cost", "total", "misses", "false_alarms", "inconclusive")
            names = [name for name in found if not name.startswith(others)]
            found |= {name: found[name].with_intervals(*own[name].intervals) for name in names}
        return found

    def _by_one_test(self, chosen: "Chosen") -> "tuple[str, Observed] | None":
        """The test with counts of its own whose results alone give these calls, and its counts at those results."""
        calls = chosen.decisions.calls[0]
        for test, results in zip(chosen.table.tests, chosen.table.patterns.T):
            positive = np.unique(results[calls == POSITIVE])
            alike = (calls == np.isin(results, positive)).all() and 0 < np.count_nonzero(calls) < len(calls)
            if alike and (counted := self._counted(test, tuple(positive.tolist()))):
                return test, counted
        return None

    def _own_counts(self, test: str, positive: tuple[int, ...]) -> "Observed | None":
        """The evidence of a test's own counts, if it has any, with these results as its positive ones."""
        from decidelang.sources.observed import Observed

        state, stated = self.state, self.state.tests[test]
        if isinstance(stated, GradedTest) and stated.counted:
            marked = np.isin(np.arange(len(stated.grades)), positive)
            table = StatedTable((test,), stated.cells @ np.column_stack([marked, ~marked]), counted=True)
            state = replace(state, tests={test: TableTest(table)})
        elif positive != (POSITIVE,) or not counted_table(state, [test]):
            return None
        return Observed(state, (), [test], frozenset(self.grid.points))

    def calls_key(self, model: NamedModel, point: int) -> bytes:
        drawn = self.chosen(model)[point].on(self.drawn_tables(model.tests, point)[:8])
        return np.round([drawn[name] for name in ("sens", "spec", "cost")], 9).tobytes()

    def chosen(self, model: NamedModel) -> "dict[int, Chosen]":
        """A combination's decisions at each possible point; none if every figure is exact."""
        self._scored(model)
        return self._chosen[model]

    def _score(self, model: NamedModel) -> tuple[Figures, Fitted]:
        assert isinstance(model, Combination)
        self.used_by(model)
        parts, chosen = list[tuple[Array | int, Figures]](), dict[int, "Chosen"]()
        for batch in self.batches(model.tests):
            decisions, fitted = batch.fit(model)
            parts.append((batch.points, score(batch.joint, decisions, batch.costs)))
            chosen.update(self._at_each_point(model, batch, decisions) if self.uncertain else ())
        parts += [(np.array([point]), score(*each[:3])) for point, each in chosen.items() if each.corrected]
        self._chosen[model] = chosen
        return laid_out(parts, len(self.grid)), fitted

    def _at_each_point(self, made: Combination, batch: Batch, decisions: Decisions) -> "Iterator[tuple[int, Chosen]]":
        from decidelang.accuracy.optimism import Chosen

        uncertain = set(made.tests) & set(self._uncertain) if self.allows_for_choice else set()
        for place, point in enumerate(batch.points.tolist()):
            here, own = slice(place, place + 1), [min(place, len(decisions.calls) - 1)]
            fixed = Decisions(decisions.calls[own], None if decisions.used is None else decisions.used[own])
            chosen, strategy = Chosen(batch.joint[here], fixed, batch.costs[here]), made.strategy(batch.at[here])
            if strategy.learns and uncertain:
                drawn = self.drawn_tables(made.tests, point)
                chosen = chosen.allowing_for_choice(batch.strategy(made, here), drawn, self.settings.level)
            cuts = sum(len(self.grades[test]) - 1 for test in uncertain & self.grades.keys() - strategy.graded)
            yield point, chosen._replace(candidates=max(chosen.candidates, cuts))

    def in_draws(self, model: NamedModel, point: int, elsewhere: bool = False) -> Figures:
        """Its figures in each of the `drawn_tables`, with its decisions held fixed."""
        return self.chosen(model)[point].on(self.drawn_tables(model.tests, point, elsewhere))

    def drawn_tables(self, tests: Sequence[str], point: int, elsewhere: bool = False) -> Joint:
        """Tables that the evidence leaves plausible: on average or, `elsewhere`, in a new setting."""
        return self._drawn(self.redrawn(point, self._patterns(tests), elsewhere), tuple(tests))

    def redrawn(self, point: int, cells: int, elsewhere: bool = False) -> DeclaredTests:
        """The declarations in each draw, from which so many `cells` are to be worked out."""
        draws, cells = self.settings.resamples, max(cells, 50, 2**self._most_linked * self._most_linked**2)
        remedy = "Use fewer tests or sweep points, lower `set resamples`, or declare the tests by `sens` and `spec`."
        check_limit(len(self.grid) * draws * cells, MAX_CELLS, "cells", remedy, "for intervals")
        return self._redrawn(point, elsewhere)

    def _redraw(self, point: int, elsewhere: bool) -> DeclaredTests:
        declared_set = declared_tests(self.state, self.tests, self.grid.point(point), self._base_rate)
        return declared_set.resampled(self.settings.resamples, self.settings.seed, elsewhere)

    @property
    def assumes_independence(self) -> bool:
        return any(len(sets) > 1 for sets in independent_sets(self.declarations[0][1], self.tests))

    @property
    def proviso(self) -> str:
        linked = any(len(sets) < len(self.tests) for sets in independent_sets(self.declarations[0][1], self.tests))
        return "If the tests are otherwise independent, " if linked and self.assumes_independence else super().proviso

    def methods(self) -> list[Method]:
        own = dict.fromkeys(each for stated in self._stated.values() for each in stated.methods)
        chosen = any(each.corrected or each.candidates > 1 for at in self._chosen.values() for each in at.values())
        parts = self.declarations[0][1].parts
        normal = any(link.of_scores or len(part.tests) > 2 for part in parts for link in part.links)
        found = [DECLARED, *([NORMAL_SCORES] if normal else []), *own, *super().methods()]
        return [*found, OPTIMISM] if chosen else found

    def _best_cut(self, test: str) -> str:
        from decidelang.accuracy.best_cuts import written_cuts

        cuts = {cut for batch in self.batches([test]) for cut in written_cuts(batch.joint, batch.costs, test)}
        return min(cuts) if len(cuts) == 1 else f"{test} varies along the sweep"

    def assumptions(self, intervals: bool = True) -> list[Note]:
        notes = list(dict.fromkeys(note for stated in self._stated.values() for note in stated.notes))
        if not isinstance(self._base_rate, Swept):
            notes.append(assumption("base_rate", f"The base rate is {percent(self._base_rate, 4)}."))
        if cuts := "; ".join(self._best_cut(test) for test in self.grades if test in self._as_yes_no):
            goal = "the least loss" if self.stated_costs else "the highest Youden index"
            notes.append(assumption("cutoffs", f"Cut for {goal}: {cuts}."))
        notes += dependence_notes(self.state, self.declarations[0][1], self.tests)
        exact = [test for test in self.tests if not (intervals and test in self._uncertain)]
        if self._uncertain and exact:
            notes.append(assumption("taken_as_exact", f"The figures of {listing(exact)} are taken as exact."))
        if self._uncertain and intervals:
            text = f"Intervals are {percent(self.settings.level)}, from the studies behind {listing(self._uncertain)}."
            notes.append(method("intervals", text))
        if corrected := [model.name for model in self._corrected]:
            text = f"Choosing by uncertain figures flatters a rule; that is taken out of {listing(corrected)}."
            notes.append(assumption("optimism", text))
        return notes + self.sweep_notes()
