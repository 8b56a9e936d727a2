"""The cases behind a question at one point of a sweep: those that models learn from, and those that are judged."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import CutAim, Cutoff, results_by
from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.selection import rate_among
from decidelang.accuracy.strategy import Strategy
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Array, Vector
from decidelang.data.dataset import DataTest, Sheet
from decidelang.data.subset import Subset, conditions_in
from decidelang.engine.cases import Cases, Column
from decidelang.engine.means import BaseRate
from decidelang.language.coding import comparable_text
from decidelang.language.functions.vectors import as_factor
from decidelang.language.grouping import ranks
from decidelang.language.sweeps import Grid
from decidelang.session.models import Combination, Formula, NamedModel, formulas_among, rules_among, tests_of
from decidelang.session.state import State
from decidelang.sources import reading
from decidelang.sources.declared_tables import counted_table
from decidelang.sources.reading import Reading, Rows, read_rows, sampling_of, target_values
from decidelang.syntax.nodes import Call, Group, Node, Unary


class Part(NamedTuple):
    """One model under a name: the loaded rows that it learns from, and the scored rows that it answers for."""

    own: Array
    members: Array


class StudyCases:
    """A model learns from the rows that its own statement chose, and a marker's cut-off from all. The question's rows
    only choose the `cases` that are judged.

    `markers` are further columns, with nothing to learn. The columns of the cases are known by their `Reading`.
    With `every_case`, rows that differ in any column are never merged.
    """

    def __init__(
        self,
        state: State,
        models: Sequence[NamedModel] = (),
        tests: Sequence[str] = (),
        at: Grid | None = None,
        markers: Iterable[Reading] = (),
        every_case: bool = False,
    ) -> None:
        self.state, self.at, self.models = state, at or Grid(), list(models)
        tests = list(dict.fromkeys([*tests, *tests_of(rules_among(models))]))
        self.counts = counted_table(state, tests) if tests else None
        self._parts: dict[Subset | None, list[Part]] = {}
        self.made_for: list[str] = []
        self.ungrouped = 0
        if self.counts is not None:
            self.tests: dict[str, Hashable] = {name: name for name in self.counts.tests}
            self.readings: list[Reading] = []
            everyone = reading.cases_of_counts(self.counts, state.settings.seed)
            self._chosen = np.ones(len(everyone), dtype=bool)
            self.fitting = self.scored = Rows(Sheet("", Table(), self._chosen), everyone, np.arange(len(everyone)))
        else:
            if tests:
                reading.outcome_expression(state)
            declared = {name: Reading.of_test(state, name) for name in tests}
            predictors = (each for model in formulas_among(models) for each in self.readings_of(model).values())
            self.tests, self.readings = {**declared}, list(dict.fromkeys([*declared.values(), *predictors, *markers]))
            self._read(every_case)
        self._parts[None] = [Part(self.fitting.cell >= 0, self._chosen)]
        self.everyone = self.scored.everyone.subgroup(self.chosen_cells)
        self.cases = self.everyone.with_outcome
        if not len(self.cases) and len(self.with_incomplete):
            remedy = "Leave out `impute 0`, or predictors that are mostly missing."
            raise NotApplicable("No case has every predictor.", remedy)

    def _read(self, every_case: bool) -> None:
        data = self.state.dataset()
        subsets = {each: None for model in self.models if (each := self.subset_of(model)) is not None}
        self._chosen = self._judged_rows(data.sheets[-1])
        parts = []
        for subset in subsets:
            self._parts[subset] = own = [part for part in self._parts_of(subset) if (part.members & self._chosen).any()]
            grouped = np.any([np.zeros_like(self._chosen), *(part.members for part in own)], axis=0)
            if subset.by and not own:
                problem = f"A model here was made {subset}, and none of these rows is in one of its groups."
                raise NotApplicable(problem, "Make it again without `by`.")
            self.ungrouped += int((self._chosen & ~grouped).sum())
            self._chosen = self._chosen & grouped
            parts += own
        cuts = any(each.test.learns_cut for each in self.readings if each in self.tests.values())
        judged = data.fitting.chosen if data.validation else self._chosen
        masks = [judged, *(part.own for part in parts)]
        members = [self._chosen, *(part.members for part in parts)]
        imputes = any(
            model.imputations and sheet.table.columns[name].missing.any()
            for model in formulas_among(self.models)
            for test in model.predictors.values()
            for sheet in data.sheets
            for name in test.expression.columns_in(sheet.table)
        )
        learned = None if every_case or imputes or data.across else cuts or bool(subsets)
        rows = np.any(masks, axis=0) | cuts
        masks += [] if data.validation else members
        self.fitting = self.scored = self._rows(data.fitting, rows, masks, learned)
        if data.validation:
            self.scored = self._rows(data.validation, self._chosen, members, None if imputes else False)

    def _rows(self, sheet: Sheet, rows: Array, masks: list[Array], learned: bool | None) -> Rows:
        """Where anything is missing, every declared test is read too: its results may be why."""
        state, sheet = self.state, replace(sheet, keep=None if rows.all() else rows)
        one_each = any(each.predictor for each in self.readings) and reading.a_row_a_case(state, sheet, self.readings)
        sheet, masks = (one_each[0], []) if one_each else (sheet, [mask for mask in masks if not mask[rows].all()])
        found = read_rows(state, sheet, self.readings, masks, self.at.points, learned)
        if not found.everyone.complete().all() or not found.known.all():
            tests = (name for name, test in state.tests.items() if isinstance(test, DataTest))
            known = (Reading.of_test(state, name) for name in tests)
            readable = (each for each in known if each.test.expression.axes <= {*self.at.points})
            if further := [each for each in readable if each not in self.readings]:
                found = read_rows(state, sheet, [*self.readings, *further], masks, self.at.points, learned)
        return found._replace(cell=found.cell[one_each[1]]) if one_each else found

    @cached_property
    def _strategy(self) -> Callable[[Combination], Strategy]:
        return cache(methodcaller("strategy", self.at))

    def subset_of(self, model: NamedModel) -> Subset | None:
        """The rows that it learns from; None if it learns nothing but its tests' cut-offs."""
        learns = not isinstance(model, Combination) or self._strategy(model).learns
        return model.subset if learns else None

    def parts(self, model: NamedModel) -> list[Part]:
        return self._parts[None if self.counts else self.subset_of(model)]

    def _judged_rows(self, sheet: Sheet) -> Array:
        """Models are judged where they were all made, unless that is nowhere or the question chooses by the same."""
        data, rows = self.state.dataset(), sheet.chosen
        asked = data.columns_behind(*self.state.subset.expressions)
        for subset in (model.subset for model in self.models):
            if subset.where is not None and data.columns_behind(subset.where).isdisjoint(asked):
                rows = rows & (subset.met(sheet) == POSITIVE)
                self.made_for.append(subset.where.text)
        if not rows.any():
            rows, self.made_for = sheet.chosen, []
        return rows

    def _parts_of(self, subset: Subset) -> list[Part]:
        sheets = self.state.dataset().sheets
        if not subset:
            return [Part(*(np.ones(len(sheet.table), dtype=bool) for sheet in (sheets[0], sheets[-1])))]
        if subset is self.state.subset:
            return [Part(sheets[0].chosen, sheets[-1].chosen)]
        groups, met = subset.groups(sheets)[0], subset.met(sheets[0]) == POSITIVE
        numbers = np.flatnonzero(np.bincount(groups[0][met] + 1)[1:]).tolist()
        return [Part(met & (groups[0] == number), groups[-1] == number) for number in numbers]

    @property
    def validated(self) -> bool:
        return self.scored is not self.fitting

    @cached_property
    def loaded(self) -> Cases:
        """The cases of the loaded file that anything here learns from, or that are judged."""
        return self.fitting.everyone.with_outcome

    @cached_property
    def chosen(self) -> Cases:
        """The cases of the loaded file that the question chooses."""
        return self.loaded.take(self._of_loaded(self.state.dataset().fitting.chosen)) if self.validated else self.cases

    @cached_property
    def chosen_cells(self) -> Array:
        """Marks the cells of the scored sheet that are `everyone`. Under `impute 0` they are the complete ones."""
        needing = (each for each in formulas_among(self.models) if each.imputations == 0)
        needed = [one for each in needing for one in self.readings_of(each).values()]
        return self.scored.cells(self._chosen) & self.scored.everyone.complete(needed)

    @property
    def with_incomplete(self) -> Cases:
        """The `cases`, and any that `impute 0` leaves out."""
        return self.scored.everyone.subgroup(self.scored.cells(self._chosen)).with_outcome

    @cached_property
    def judged(self) -> Array:
        """Marks the cells of the scored sheet that are the `cases`."""
        return self.scored.known & self.chosen_cells

    @cached_property
    def _all_centres(self) -> Column | None:
        """Under `validate across`, of every cell of the loaded file, with an outcome or not."""
        if self.counts is not None or (across := self.state.dataset().across) is None:
            return None
        return self.fitting.column(as_factor(self.fitting.sheet.all_rows(across)))

    @cached_property
    def centres(self) -> Column | None:
        """Of the `loaded` cases."""
        return self._all_centres and self._all_centres.take(self.fitting.known)

    def in_centre(self, code: int) -> Cases:
        """Those of the `cases`, weighed by the centre's own censoring and readers."""
        assert self._all_centres
        return self.everyone.subgroup(self._all_centres.codes[self.chosen_cells] == code).with_outcome

    def among_everyone(self, rows: Array) -> Array:
        """Marks the cells of `everyone` that hold these rows of the scored sheet."""
        return self.scored.cells(rows)[self.chosen_cells]

    @cached_property
    def judged_among_loaded(self) -> Array:
        """Marks the `loaded` cases that are the `cases`; none if those are a second file's."""
        return np.zeros(len(self.loaded), dtype=bool) if self.validated else self.judged[self.fitting.known]

    def _of_loaded(self, rows: Array) -> Array:
        return self.fitting.cells(rows)[self.fitting.known]

    def readings_of(self, model: NamedModel) -> Mapping[str, Any]:
        if isinstance(model, Formula):
            return {name: Reading(name, test, True) for name, test in model.predictors.items()}
        return {name: self.tests[name] for name in model.tests}

    @cached_property
    def stated_rate(self) -> float | None:
        rate = self.state.base_rate if self.cases.outcome.yes_no else None
        return None if rate is None else float(self.at.numbers(rate)[0])

    @cached_property
    def rate(self) -> BaseRate | None:
        """The base rate of the judged cases, for predictive values and loss; None for their own."""
        stated = self.scored.sheet.base_rate or self.stated_rate
        return self.in_chosen_rows(stated, None if formulas_among(self.models) else self.readings)

    @cached_property
    def rate_of_risks(self) -> BaseRate | None:
        """Likewise for calibration and net benefit: the whole file is reweighed to it before rows are chosen."""
        return self.in_chosen_rows(self.scored.sheet.base_rate if self.validated else self.stated_rate, None)

    def in_chosen_rows(self, stated: float | None, tests: Sequence[Reading] | None) -> BaseRate | None:
        subsets = [self.state.subset, *(each.subset for each in self.models)]
        return None if stated is None else rate_in(self.state, self.scored, self._chosen, subsets, stated, tests)

    def costs(self, tests: Sequence[str]) -> Costs:
        return self._costs(tuple(tests))

    @cached_property
    def _costs(self) -> Callable[[tuple[str, ...]], Costs]:
        """A question that no cost bears on, as about a number, does not follow the axes along which they vary."""
        return cache(partial(self.state.costs_at, at=Grid({**self.state.start_of_sweep.points, **self.at.points})))

    @cached_property
    def cutter(self) -> Cutter:
        aimed = (each for each in self.readings if each.test.target)
        targets = {name: CutAim(**{test.target: float(self.at.numbers(test.at_least)[0])}) for name, test, _ in aimed}
        return Cutter(self.costs(()), self.stated_rate, targets)

    @cached_property
    def cutoffs(self) -> dict[str, Cutoff]:
        """Of the tests that learn one."""
        cases = self.loaded.only(self.tests)
        return {name: self.cutter.cutoff(cases, name) for name, each in cases.columns.items() if not each.yes_no}

    def results(self, cases: Cases, tests: Sequence[str], graded: bool = False) -> Array:
        """(cells, tests): at the tests' own cut-offs or, if `graded`, by any grades."""
        cases = cases.only({name: self.tests[name] for name in tests})
        return results_by({**self.cutoffs, **(cases.grades(tests) if graded else {})}, cases, tests)


def rate_in(
    state: State, rows: Rows, chosen: Array, subsets: Sequence[Subset], stated: float, tests: Sequence[Reading] | None
) -> BaseRate:
    """The rate in the rows of a sheet that some `subsets` have `chosen`. Asking for a value to be there never moves it.

    Given the `tests`, only conditions on a test's result move it, and it is taken to hold for any other group as it is.
    Without, the whole file is reweighed to it.
    """
    if chosen.all() or (tests is not None and not any(subsets)):
        return BaseRate(stated)
    sheet = rows.sheet.all_kept()
    if ((population := _population(state, sheet, subsets, chosen, tests)) == chosen).all():
        return BaseRate(stated)
    sheet, chosen = replace(sheet, keep=population), chosen[population]
    outcome = target_values(state.dataset(), sheet)
    sampling = sampling_of(state, sheet, outcome)
    if sampling.weight is None and sampling.stratum is None and outcome.missing.any():
        if outcome.missing[~chosen].all():
            raise DecideError(
                "Only the chosen rows have an outcome, so the data cannot say how choosing them moves the base rate.",
                "Write `base_rate NA` to use theirs.",
            )
        sampling = sampling._replace(stratum=chosen.astype(int))
    cases = Cases.of({"chosen": Vector.of(chosen)}, outcome, sampling)[0].with_outcome
    return rate_among(cases, cases.columns["chosen"].codes == POSITIVE, stated)


def _population(
    state: State, sheet: Sheet, subsets: Sequence[Subset], chosen: Array, tests: Sequence[Reading] | None
) -> Array:
    """The rows that would have been kept but for the conditions that move the rate."""
    data, rows = state.dataset(), np.ones(len(sheet.table), dtype=bool)
    declared = [*state.tests.values(), *(each.test for each in tests or () if not each.predictor)]
    results = {name for x in declared if isinstance(x, DataTest) for name in data.columns_behind(x.expression)}
    wheres = (each.where for each in subsets if each.where)
    conditions = [replace(where, node=node) for where in wheres for node in conditions_in(where.node)]
    for expression in (*conditions, *(column for each in subsets for _, column in each.by)):
        of_no_test = tests is not None and data.columns_behind(expression).isdisjoint(results)
        if of_no_test or _asks_if_missing(expression.node):
            groups = ranks(comparable_text(sheet.all_rows(expression)))
            rows &= np.isin(groups, groups[chosen])
    return rows


def _asks_if_missing(node: Node) -> bool:
    if isinstance(node, Group | Unary):
        return _asks_if_missing(node.inner if isinstance(node, Group) else node.operand)
    return isinstance(node, Call) and node.function.name == "is.na"
