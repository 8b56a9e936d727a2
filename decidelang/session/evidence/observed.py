"""Evidence from cases: a loaded file, or a stated table of counts."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from decidelang.accuracy.estimates import Estimates, Estimator
from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.patterns import distinct_patterns
from decidelang.accuracy.sample import Sample, aligned
from decidelang.accuracy.score import Figures
from decidelang.accuracy.strategy import Fitted
from decidelang.accuracy.study import Study
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, assumption, method, warning
from decidelang.core.progress import tracked
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import counted, percent
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.combination import Combination, is_alone
from decidelang.session.declared_tables import counted_table
from decidelang.session.evidence import data_notes
from decidelang.session.evidence.base import Batch, Evidence, Row, spread
from decidelang.session.evidence.by_design import MissingByDesign
from decidelang.session.evidence.verification import Verification
from decidelang.session.methods import CROSS_VALIDATION, INTERVALS, VALIDATION
from decidelang.session.samples import sample_of, sample_of_counts
from decidelang.session.state import DataTest, Settings, State
from decidelang.syntax.nodes import Name

MAX_TESTS = 60
MAX_POINTS = 2000


class Observed(Evidence):
    on_cases = True

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tests, axes)
        self._table = counted_table(state, tests)
        self._from_data = {
            name: test for name, test in state.tests.items() if isinstance(test, DataTest) and not self._table
        }
        self.tests_follow_sweep = any(test.expression.axes for test in self._from_data.values())
        self.validated = not self._table and state.dataset().validation is not None
        rows = len(state.dataset().fitting.table) if self.tests_follow_sweep else 1
        if len(self.grid) > min(MAX_POINTS, MAX_CELLS // rows):
            limit = min(MAX_POINTS, MAX_CELLS // rows)
            raise DecideError(
                f"{len(self.grid):,} sweep points are past the limit of {limit:,} on these data.",
                "Use a coarser sweep.",
            )
        self._calls: dict[tuple[Combination, int], tuple[Calls, Fitted]] = {}
        self._scored: set[str] = set()
        self._recut: dict[Combination, Observed] = {}

    @cached_property
    def studies(self) -> dict[int, tuple[Study, MissingByDesign]]:
        """At each possible point, the study of the cases with an outcome, and what is missing from it by design."""
        state, settings = self.state, self.state.settings
        studies: dict[int, tuple[Study, MissingByDesign]] = {}
        sheets = [None] if self._table else state.dataset().sheets
        points = np.flatnonzero(self.possible).tolist()
        distinct = [self.grid.point(point).points for point in (points if self.tests_follow_sweep else points[:1])]
        along = [
            aligned([sample_of(state, sheet, at) if sheet else self._counts for at in distinct]) for sheet in sheets
        ]
        for step, point in enumerate(points):
            at = self.grid.point(point)
            if self.tests_follow_sweep or not studies:
                whole = [samples[step] for samples in along]
                fitting, *validation = (sample.verified for sample in whole)
                _check_same_kinds(fitting, validation)
                folds = cache(partial(make_folds, fitting, settings.folds, settings.repeats, settings.seed))
                costs, other = self.costs(list(fitting.codes), at), next(iter(validation), None)
                study = Study(fitting, costs, folds, None, state.costs is not None, other)
            rate = None if state.base_rate is None else float(at.numbers(state.base_rate)[0])
            study = study.at(self.costs(list(fitting.codes), at), rate)
            checked = [Verification(study, sample, state, sheet, at.points) for sample, sheet in zip(whole, sheets)]
            studies[point] = study, MissingByDesign(study, checked)
        return studies

    @property
    def _counts(self) -> Sample:
        assert self._table is not None
        return sample_of_counts(self._table)

    @property
    def _first(self) -> tuple[Study, MissingByDesign]:
        return next(iter(self.studies.values()))

    @property
    def _each_study(self) -> list[Study]:
        return [study for study, _ in self.studies.values()]

    @property
    def base_rate(self) -> Array:
        own = self._first[0].scored.base_rate
        return self.grid.numbers(own if self.state.base_rate is None else self.state.base_rate)

    def table_size(self, tests: Sequence[str]) -> float:
        cells = min(3.0 ** len(tests), len(self._first[0].sample.counts))
        return len(self.grid) * cells if len(tests) <= MAX_TESTS else np.inf

    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        _check_size(tests)
        for point, (study, _) in self.studies.items():
            yield Batch(np.array([point]), self.grid.point(point), study.table(tests), study.costs_of(tests))

    def scored_batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        for batch, study in zip(self.batches(tests), self._each_study):
            yield (
                batch._replace(joint=study.table(tests, study.scored), train=batch.joint) if study.validation else batch
            )

    @property
    def biased(self) -> bool:
        return self._first[1].fitting.bias is not None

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
                recut.studies, recut._calls, recut._scored, recut._recut = studies, {}, set(), {}
        return self._recut[combination]

    def check_reached(self, test: str, earlier: Mapping[str, bool]) -> None:
        self._first[1].check_reached(test, earlier)

    def meaning(self, batch: Batch) -> Figures:
        (study, by_design), settings = self.studies[int(batch.points[0])], self.state.settings
        figures, place = super().meaning(batch), distinct_patterns(study.results(study.scored, batch.joint.tests))[1]
        estimator = Estimator(study.costs, study.base_rate, settings.level, settings.resamples, settings.seed)
        cases, low, high = estimator.posteriors(study.scored, place)
        naive = figures.pop("naive")
        figures |= {"posterior_low": low, "posterior_high": high, "naive": naive, "n": cases}
        if study.scored.cluster is not None:
            figures["clusters"] = study.scored.clusters_in(place)
        if not min(study.scored.cases):
            unknown = ("posterior", "naive", "absent" if study.scored.cases[0] else "present")
            figures |= {name: figures[name] * np.nan for name in figures if name.startswith(unknown)}
        return by_design.patterns_without_biased(figures, batch.joint.tests, batch.joint.patterns)

    def score(self, combination: Combination, reference: Combination | None = None) -> Row:
        _check_size(combination.tests)
        parts = [
            (point, self._estimates(combination, reference, point)) for point in tracked(list(self.studies), "Sweeping")
        ]
        calls, fitted = self._called(combination, parts[0][0])
        self._scored.add(calls.scored)
        name = self._first[1].label(combination.name) if is_alone(combination) else combination.name
        figures = spread(parts, len(self.grid))  # type: ignore[arg-type]
        return Row(combination, name, figures, calls.scored, fitted if len(self.grid) == 1 else None)

    def drawn(self, combination: Combination, point: int) -> Figures:
        study, settings = self.studies[point][0], self.settings
        estimator = Estimator(study.costs, study.base_rate, settings.level, settings.resamples, settings.seed)
        return estimator.draws(self._called(combination, point)[0])

    @property
    def conditions(self) -> dict[str, str]:
        written = {name: test.expression for name, test in self._from_data.items()}
        return {name: each.text for name, each in written.items() if not isinstance(each.node, Name)}

    def _called(self, combination: Combination, point: int) -> tuple[Calls, Fitted]:
        if (combination, point) not in self._calls:
            study, by_design = self.studies[point]
            strategy = combination.strategy(self.grid.point(point))
            by_design.refuse_learning(strategy)
            calls, predictor = study.score(strategy)
            self._calls[combination, point] = calls, predictor.fitted
        return self._calls[combination, point]

    def _estimates(self, combination: Combination, reference: Combination | None, point: int) -> Estimates:
        (study, by_design), settings = self.studies[point], self.state.settings
        estimator = Estimator(study.costs, study.base_rate, settings.level, settings.resamples, settings.seed)
        calls = self._called(combination, point)[0]
        if is_alone(combination) and reference is not None:
            by_design.refuse_comparing(combination.tests[0])
        elif is_alone(combination):
            calls, rate = by_design.among_those_given(combination.tests[0], calls)
            estimator = replace(estimator, base_rate=rate)
        marker = study.sample.markers.get(combination.tests[0])
        estimates = estimator.of(
            calls, one_cut_off=len(combination.tests) == 1 and marker is not None and marker.numeric
        )
        if calls.on_own_cases is not None:
            differs = calls.call != calls.on_own_cases.call[calls.cell]
            estimates["_unsettled"] = float(calls.cases @ differs / calls.cases.sum())
        if reference is not None:
            paired = estimator.paired(calls, self._called(reference, point)[0])
            estimates |= (
                paired if reference is not combination else {name: _against_itself(name, paired) for name in paired}
            )
        return by_design.without_biased(estimates, combination.strategy(self.grid.point(point)))

    @property
    def extra(self) -> dict[str, Table]:
        rows = [
            (point, test, study.cutoffs[test])
            for point, (study, _) in self.studies.items()
            for test in self.tests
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

    def cases_used(self) -> list[Any]:
        study, by_design = self._first
        if self._table is None:
            return [*by_design.notes(self.tests), *data_notes.rows_notes(self.state, by_design.samples)]
        present, absent = study.sample.cases
        text = f"From the counts of {counted(present + absent, 'case')}, {present:,} with {self.outcome}."
        return [assumption("rows", text)]

    def methods(self) -> list[Method]:
        scorings = {"cross-validated": CROSS_VALIDATION, "validation": VALIDATION}
        return [INTERVALS, *(used for scored, used in scorings.items() if scored in self._scored)]

    def assumptions(self) -> list[Any]:
        study, settings, notes = self._first[0], self.settings, self.cases_used()
        if self._table is None:
            tests = {name: self._from_data[name] for name in self.tests}
            notes += data_notes.test_notes(self.state, tests, self._each_study)
            for made in dict.fromkeys(combination for combination, _ in self._calls):
                if (recut := self.with_cuts_of(made)) is not self:
                    cuts = data_notes.cuts_written({name: tests[name] for name in made.tests}, recut._each_study)
                    notes.append(warning("own_cutoffs", f"{made.name} has cut-offs of its own: {cuts}."))
        notes += data_notes.base_rate_notes(self.state, study.scored)
        if "cross-validated" in self._scored:
            folds = f"{study.folds().total // settings.repeats}-fold cross-validation"
            notes.append(assumption("cross_validated", f"What was learned is scored on unseen cases ({folds})."))
            notes.append(method("folds", f"Folds: {counted(settings.repeats, 'repeat')}, seed {settings.seed}."))
        if self._scored:
            kind = method if settings.level == Settings().level else assumption
            notes.append(kind("intervals", f"Intervals are {percent(settings.level)}."))
        return notes + self.sweep_notes()


def _against_itself(name: str, paired: Estimates) -> float:
    if name.endswith("p_value"):
        return np.nan
    return paired[name.removesuffix("_low").removesuffix("_high")]


def _check_size(tests: Sequence[str]) -> None:
    if len(tests) > MAX_TESTS:
        raise DecideError(
            f"{len(tests)} tests from data at once are past the limit of {MAX_TESTS}.", "Name fewer tests."
        )


def _check_same_kinds(fitting: Sample, validation: list[Sample]) -> None:
    for name, marker in fitting.markers.items():
        if not len(marker.levels):
            raise DecideError(
                f"`{name}` has no values, so no cut-off can be learned.",
                "Choose rows that have some.",
            )
        if any(other.markers[name].numeric != marker.numeric for other in validation):
            raise DecideError(f"`{name}` holds numbers in one file and text in the other.", "Code it alike in both.")
