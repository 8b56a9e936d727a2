"""Evidence from cases: a loaded file, or a stated table of counts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from decidelang.accuracy.bayes import updated
from decidelang.accuracy.cut_aim import CutAim
from decidelang.accuracy.estimates import Estimator
from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.grades import sizes_of
from decidelang.accuracy.patterns import distinct_patterns
from decidelang.accuracy.sample import Marker, Sample, aligned
from decidelang.accuracy.score import Figures
from decidelang.accuracy.study import Study
from decidelang.accuracy.uncertain_rate import farther_shares
from decidelang.core.notes import Method, Note, assumption, method, warning
from decidelang.core.progress import tracked
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted, percent
from decidelang.language.sweeps import MAX_CELLS, Grid, Points
from decidelang.session.checked_after import SELECTIVE_CHECKING
from decidelang.session.combination import Combination, is_alone
from decidelang.session.dataset import Sheet
from decidelang.session.declared_tables import counted_table
from decidelang.session.evidence import data_notes
from decidelang.session.evidence.base import Batch, Evidence, Row, spread
from decidelang.session.evidence.by_design import MissingByDesign
from decidelang.session.evidence.case_checks import MAX_POINTS, MAX_TESTS, check_points, check_same_kinds, check_tests
from decidelang.session.evidence.scoring import Scoring
from decidelang.session.evidence.verification import Verification
from decidelang.session.methods import CLUSTERS, CROSS_VALIDATION, INTERVALS, VALIDATION, WITHOUT_GAPS
from decidelang.session.samples import sample_of, sample_of_counts
from decidelang.session.state import DataTest, Settings, State
from decidelang.syntax.nodes import Name

_MOST_CALLS_KEPT = 10_000_000


class Observed(Evidence):
    on_cases = True

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tests, axes)
        self._table, self._cut_tests = counted_table(state, tests), self.tests
        self._from_data = {
            name: test for name, test in state.tests.items() if isinstance(test, DataTest) and not self._table
        }
        self.tests_follow_sweep = any(test.expression.axes for test in self._from_data.values())
        self.from_file = not self._table
        self.validated = self.from_file and state.dataset().validation is not None
        rows = len(state.dataset().fitting.table) if self.tests_follow_sweep else 1
        check_points(self.grid, min(MAX_POINTS, MAX_CELLS // rows))
        self._kept: dict[tuple[Combination, int], Scoring] = {}
        self._calls_kept = 0
        self._draws: dict[tuple[Combination, int], Figures] = {}
        self._rows: dict[Combination, Row] = {}
        self._recut: dict[Combination, Observed] = {}

    @cached_property
    def studies(self) -> dict[int, tuple[Study, MissingByDesign]]:
        """At each possible point, the study of the cases with an outcome, and what is missing from it by design."""
        state, settings = self._state, self._state.settings
        studies: dict[int, tuple[Study, MissingByDesign]] = {}
        sheets = [None] if self._table else state.dataset().sheets
        points = np.flatnonzero(self.possible).tolist()
        distinct = [self.grid.point(point).points for point in (points if self.tests_follow_sweep else points[:1])]
        along = [aligned([self._sample(sheet, at) if sheet else self._counts for at in distinct]) for sheet in sheets]
        for step, point in enumerate(points):
            at = self.grid.point(point)
            if self.tests_follow_sweep or not studies:
                whole = [samples[step] for samples in along]
                fitting, *validation = (sample.verified for sample in whole)
                check_same_kinds(fitting, validation)
                folds = cache(partial(make_folds, fitting, settings.folds, settings.repeats, settings.seed))
                costs, other = self.costs(list(fitting.codes), at), next(iter(validation), None)
                study = Study(fitting, costs, folds, None, state.costs is not None, other)
            rate = None if state.base_rate is None else float(at.numbers(state.base_rate)[0])
            study = replace(study.at(self.costs(list(fitting.codes), at), rate), targets=self._targets(at))
            checked = [Verification(study, sample, state, sheet, at.points) for sample, sheet in zip(whole, sheets)]
            studies[point] = study, MissingByDesign(study, checked)
        return studies

    def _targets(self, at: Grid) -> dict[str, CutAim]:
        aimed = {name: test for name, test in self._from_data.items() if test.target}
        return {name: CutAim(**{test.target: float(at.numbers(test.at_least)[0])}) for name, test in aimed.items()}

    def _sample(self, sheet: Sheet, point: Points) -> Sample:
        return sample_of(self._state, sheet, point)

    @property
    def _counts(self) -> Sample:
        assert self._table is not None
        return sample_of_counts(self._table)

    @property
    def first(self) -> tuple[Study, MissingByDesign]:
        """At the first possible point."""
        return next(iter(self.studies.values()))

    @property
    def _each_study(self) -> list[Study]:
        return [study for study, _ in self.studies.values()]

    @property
    def base_rate(self) -> Array:
        own = self.first[0].scored.base_rate
        return self.grid.numbers(own if self._state.base_rate is None else self._state.base_rate)

    def table_size(self, tests: Sequence[str]) -> float:
        cells = min(math.prod(size + 1.0 for size in sizes_of(tests, self.grades)), len(self.first[0].sample.counts))
        return len(self.grid) * cells if len(tests) <= MAX_TESTS else np.inf

    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        check_tests(tests)
        for point, (study, _) in self.studies.items():
            table = study.table(tests, graded=tests)
            yield Batch(np.array([point]), self.grid.point(point), table, study.costs_of(tests))

    def scored_batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        for batch, study in zip(self.batches(tests), self._each_study):
            if study.validation:
                batch = batch._replace(joint=study.table(tests, study.scored, tests), train=batch.joint)
            yield batch

    def unseen_batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        for batch, study in zip(self.batches(tests), self._each_study):
            yield batch._replace(joint=study.held_out_table(tests, tests), train=batch.joint)

    @property
    def biased(self) -> bool:
        return self.first[1].fitting.bias is not None

    def with_cuts_of(self, combination: Combination) -> "Observed":
        if combination not in self._recut:
            studies = {}
            for point, (study, by_design) in self.studies.items():
                strategy = combination.strategy(self.grid.point(point))
                if strategy.cut_search:
                    by_design.refuse_learning(strategy)
                studies[point] = study.with_cuts_of(strategy), by_design
            self._recut[combination] = self
            if studies != self.studies:
                recut = self._recut[combination] = copy(self)
                recut.studies, recut._kept, recut._draws, recut._rows, recut._recut = studies, {}, {}, {}, {}
        return self._recut[combination]

    def check_reached(self, test: str, earlier: Mapping[str, bool | int]) -> None:
        study, by_design = self.first

        def sign(name: str, grade: int) -> bool:
            return bool(study.cutoffs[name].results(Marker(np.array(self.grades[name].points), True), np.array(grade)))

        by_design.check_reached(test, {n: r if isinstance(r, bool) else sign(n, r) for n, r in earlier.items()})

    def meaning(self, batch: Batch) -> Figures:
        study, by_design = self.studies[int(batch.points[0])]
        figures, tests = super().meaning(batch), batch.joint.tests
        sample, results = study.held_out(tests, tests)
        place = distinct_patterns(results)[1]
        cases, low, high = self.estimator(study).posteriors(sample, place)
        if rates := self.rate_limits(batch.at):
            by_rate = (updated(rate, figures["present"][0], figures["absent"][0]) for rate in rates)
            ends = zip((low, high), by_rate)
            low, high = (farther_shares(figures["posterior"][0], limit, other) for limit, other in ends)
        naive = figures.pop("naive")
        figures |= {"posterior_low": low, "posterior_high": high, "naive": naive, "n": cases.round(9)}
        if study.scored.cluster is not None:
            figures["clusters"] = sample.clusters_in(place)
        if not min(study.scored.cases):
            unknown = ("posterior", "naive", "absent" if study.scored.cases[0] else "present")
            figures |= {name: figures[name] * np.nan for name in figures if name.startswith(unknown)}
        return by_design.patterns_without_biased(figures, tests, batch.joint.patterns)

    def score(self, combination: Combination, reference: Combination | None = None) -> Row:
        check_tests(combination.tests)
        self.used_by(combination)
        parts = []
        for point, (_, by_design) in tracked(list(self.studies.items()), "Sweeping"):
            scoring = self.scoring(combination, point)
            if is_alone(combination) and reference is not None:
                by_design.refuse_comparing(combination.tests[0])
            estimates = scoring.estimates(is_alone(combination) and reference is None, self._with_gaps)
            if reference is not None:
                estimates |= scoring.against(scoring if reference is combination else self.scoring(reference, point))
                if (combination, point) not in self._kept:
                    self._draws[combination, point] = scoring.draws(self._with_gaps)
            parts.append((point, by_design.without_biased(estimates, scoring.strategy)))
        name = self.first[1].label(combination.name) if is_alone(combination) else combination.name
        figures = spread(parts, len(self.grid))  # type: ignore[arg-type]
        fitted = scoring.predictor.fitted if len(self.grid) == 1 else None
        self._rows[combination] = Row(combination, name, figures, scoring.calls.scored, fitted)
        return self._rows[combination]

    def drawn(self, combination: Combination, point: int) -> Figures:
        return self._draws.get((combination, point)) or self.scoring(combination, point).draws(self._with_gaps)

    @cached_property
    def _with_gaps(self) -> bool:
        samples = {study.scored: study for study in self._each_study}
        return any((study.results(sample, self.tests) == MISSING).any() for sample, study in samples.items())

    @property
    def _scored(self) -> set[str]:
        return {row.scored for row in self._rows.values()}

    @property
    def conditions(self) -> dict[str, str]:
        written = {name: test.expression for name, test in self._from_data.items()}
        return {name: each.text for name, each in written.items() if not isinstance(each.node, Name)}

    def scoring(self, combination: Combination, point: int) -> Scoring:
        """Kept while there is room: a long sweep over many cases makes more calls than memory holds."""
        if (combination, point) in self._kept:
            return self._kept[combination, point]
        scoring = self._new_scoring(combination, point)
        if len(self.grid) == 1 or self._calls_kept < _MOST_CALLS_KEPT:
            self._kept[combination, point] = scoring
            self._calls_kept += len(scoring.calls.call)
        return scoring

    def _new_scoring(self, combination: Combination, point: int) -> Scoring:
        (study, by_design), at = self.studies[point], self.grid.point(point)
        strategy = combination.strategy(at)
        by_design.refuse_learning(strategy)
        return Scoring(study, by_design, self.estimator(study), self.rate_limits(at), strategy, *study.score(strategy))

    def estimator(self, study: Study) -> Estimator:
        return Estimator(study.costs, study.base_rate, self.settings.level, self.settings.resamples, self.settings.seed)

    def rate_limits(self, at: Grid) -> tuple[float, float] | None:
        """Of a stated base rate that choosing rows has moved."""
        if (moved := self._state.moved_rate) is None:
            return None
        low, high = (float(updated(at.numbers(moved.stated), ratio, 1)[0]) for ratio in (moved.low, moved.high))
        return low, high

    @property
    def _cut_or_fixed(self) -> list[str]:
        """The tests, but for those that have been read only by their grades."""
        return [test for test in self._cut_tests if test not in self.grades or test in self._as_yes_no]

    @property
    def extra(self) -> dict[str, Table]:
        rows = [
            (point, test, study.cutoffs[test])
            for point, (study, _) in self.studies.items()
            for test in self._cut_or_fixed
            if test in study.sample.markers
        ]
        if not rows:
            return {}
        columns = {
            "test": [test for _, test, _ in rows],
            "direction": [cut.direction for _, _, cut in rows],
            "cutoff": [cut.value for _, _, cut in rows],
            "positive_when": [cut.written(self._from_data[test].expression.operand) for _, test, cut in rows],
        }
        return {"cutoffs": self.grid.table(columns, np.array([point for point, _, _ in rows]))[0]}

    def cases_used(self) -> list[Note]:
        study, by_design = self.first
        if self._table is None:
            return [*by_design.notes(self.tests), *data_notes.rows_notes(self._state, by_design.samples)]
        present, absent = study.sample.cases
        text = f"From the counts of {counted(present + absent, 'case')}, {present:,} with {self.outcome}."
        return [assumption("rows", text)]

    def methods(self) -> list[Method]:
        scorings = {"cross-validated": CROSS_VALIDATION, "validation": VALIDATION}
        used = [each for scored, each in scorings.items() if scored in self._scored]
        used += [CLUSTERS] * bool(self.first[0].scored.clusters)
        used += [SELECTIVE_CHECKING] * bool(self.first[0].scored.strata)
        return [INTERVALS, *used, *[WITHOUT_GAPS] * bool(self._rows and self._with_gaps)]

    def assumptions(self) -> list[Note]:
        study, settings, notes = self.first[0], self.settings, self.cases_used()
        if self._table is None:
            tests = {name: self._from_data[name] for name in self._cut_tests}
            notes += data_notes.test_notes(self._state, tests, self._each_study, self._cut_or_fixed) if tests else []
            for made in self._rows:
                if (recut := self.with_cuts_of(made)) is not self:
                    cuts = data_notes.cuts_written(
                        {n: tests[n] for n in made.tests if n not in self.grades}, recut._each_study
                    )
                    notes.append(warning("own_cutoffs", f"{made.name} has cut-offs of its own: {cuts}."))
        notes += data_notes.fitted_notes(self._rows.values(), self.outcome)
        notes += data_notes.base_rate_notes(self._state, study.scored)
        if "cross-validated" in self._scored:
            notes.append(data_notes.cross_validation_note(study))
            notes.append(method("folds", f"Folds: {counted(settings.repeats, 'repeat')}, seed {settings.seed}."))
        if self._scored:
            kind = method if settings.level == Settings().level else assumption
            notes.append(kind("intervals", f"Intervals are {percent(settings.level)}."))
        return notes + self.sweep_notes()
