"""Turns loaded rows, or a stated table of counts, into cases."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.joint import all_patterns
from decidelang.core.errors import DecideError, Span, located
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.core.words import as_code, counted, figure
from decidelang.data import clusters
from decidelang.data.checked_after import strata_of
from decidelang.data.dataset import Dataset, DataTest, RowExpression, Sheet
from decidelang.engine.cases import Cases, Column, Sampling, merged
from decidelang.language import coding
from decidelang.language.coding import comparable_text
from decidelang.language.grouping import is_id
from decidelang.language.sweeps import Points
from decidelang.session.models import Formula
from decidelang.session.state import State, StatedTable
from decidelang.sources.grading import banded, grades_of
from decidelang.syntax.nodes import Name

_MOST_BLANKS_BESIDE_ONE_GROUP = 0.1
_MOST_ROWS_KEPT_APART, _CASES_A_CELL_TO_MERGE = 20_000, 20
_MOST_COLUMNS_KEPT = 300


def outcome_expression(state: State) -> RowExpression:
    data = state.dataset()
    if data.outcome is None:
        otherwise = (
            "Latent classes stand in for it in `combine`, `compare`, `posterior` and `design`, but not here."
            if data.latent
            else "If there is no reference standard, see `help latent`."
        )
        remedy = f"Say which column holds the truth, as in `outcome diagnosis`. {otherwise}"
        raise DecideError("No outcome is declared.", remedy)
    return data.outcome


def check_outcome(data: Dataset, sheet: Sheet) -> None:
    expression, follow_up, codes = data.target, data.follow_up, target_values(data, sheet).values
    if follow_up and NEGATIVE not in codes and MISSING in codes and not (follow_up.times(sheet) > follow_up.at).any():
        longest = figure(np.nanmax(follow_up.times(sheet), initial=0), 6)
        problem = f"Nobody in {sheet.name} was followed to {figure(follow_up.at, 6)}; the longest is {longest}."
        raise DecideError(problem, f"Give `at` in the units of `{follow_up.time.text}`.", follow_up.time.node.span)
    present, absent, blank = (int(np.count_nonzero(codes == code)) for code in (POSITIVE, NEGATIVE, MISSING))
    with located(expression.node.span):
        check_some_outcome(present + absent, sheet)
        if not (follow_up or (present and absent)) and blank >= _MOST_BLANKS_BESIDE_ONE_GROUP * len(codes):
            text, known, left = expression.text, "yes" if present else "no", "no" if present else "yes"
            raise DecideError(
                f"`{text}` is {known} in {counted(present + absent, 'row')} of {sheet.name} and blank in {blank:,};"
                f" it is never {left}.",
                f"If a blank means {left}, write `outcome {'!' if present else ''}is.na({text})`. If those were not"
                f" checked, leave them out first: `load subset(data, !is.na({text}))`.",
            )


def test_values(name: str, test: DataTest, sheet: Sheet, point: Points) -> Vector:
    """A test's results in each kept row or, if its cut-off is to be learned, its numbers or text."""
    vector, written = sheet.values(test.expression, point), as_code(name)
    with located(test.expression.node.span):
        if not test.learns_cut:
            remedy = f"Say what is positive, as in `test {written} = {{}}`, "
            remedy += f"or let the data choose: `test {written} cut best`."
            if vector.scale and vector.scale.graded:
                remedy += f" To keep every grade: `test {written} cut each`."
            _refuse_ticks(written, test.expression, sheet)
            return Vector("logical", coding.yes_no(vector, test.expression.text, remedy))
        vector.refuse_doubt()
    if vector.scale:
        return vector.ranked()
    if vector.kind != "number" and (results := coding.try_yes_no(vector)) is not None:
        return Vector("number", Vector("logical", results).floats())
    return coding.without_no_results(vector)


def _refuse_ticks(name: str, expression: RowExpression, sheet: Sheet) -> None:
    """A column that is only ever ticked or left blank would have no negatives, and so a perfect sensitivity."""
    if not isinstance(expression.node, Name) or expression.axes:
        return
    text, column = expression.text, sheet.all_rows(expression)
    codes = coding.try_yes_no(column)
    if codes is None or NEGATIVE in codes[:1000] or NEGATIVE in codes or POSITIVE not in codes:
        return
    if (blank := int(column.missing.sum())) >= _MOST_BLANKS_BESIDE_ONE_GROUP * len(codes):
        yes = coding.occurring(coding.labelled(column).take(codes == POSITIVE))[0]
        raise DecideError(
            f"`{text}` is blank in {counted(blank, 'row')} of {sheet.name}, and is never negative.",
            f"If a blank means negative, write `test {name} = !is.na({text})`. If it means no result, write"
            f" `test {name} = {text} == {yes}`.",
        )


def sampling_weights(sheet: Sheet, outcome: Array) -> Array | None:
    if sheet.sampling is None:
        return None
    weight = coding.numbers(sheet.column(sheet.sampling), f"`{sheet.sampling}`")
    remedy = "Every row with an outcome needs a sampling weight above 0: one over its chance of being included."
    sheet.refuse(~(np.isfinite(weight) & (weight > 0)) & (outcome != MISSING), sheet.sampling, remedy)
    return np.where(outcome == MISSING, 1.0, weight)


def check_some_outcome(cases: int, sheet: Sheet) -> None:
    if not cases:
        rows = f"{'the chosen rows of ' if sheet.keep is not None else ''}{sheet.name}"
        raise DecideError(f"No case in {rows} has an outcome.", "Check the column with `summary(data)`.")


def measured_values(name: str, test: DataTest, sheet: Sheet, point: Points) -> Vector:
    """Yes or no, numbers, or categories. A test whose cut-off is learned is taken as it was measured."""
    vector = test_values(name, test, sheet, point)
    if _all_labelled(vector):
        vector = coding.without_no_results(coding.labelled(vector))
    with located(test.expression.node.span):
        if vector.scale and vector.scale.name == "limited":
            if vector.scale.sides.all():  # Nothing but limits, such as <65 and >=65: these are bands.
                return comparable_text(replace(sheet.values(test.expression, point), scale=None))
            raise DecideError(
                f"`{name}` has values past a limit, which are not numbers that can be weighed.",
                f"Count each at its limit, with `derive {as_code(name)} = at_limit({test.expression.text})`, cut it"
                " with `test`, or make categories of it with `factor`.",
            )
        _refuse_infinite(name, vector.values, sheet)
    return comparable_text(vector)


def _all_labelled(vector: Vector) -> bool:
    return bool(vector.labels and np.isin(vector.values[~vector.missing], list(vector.labels)).all())


def _refuse_infinite(name: str, values: Array, sheet: Sheet) -> None:
    if (infinite := np.isinf(values)).any():
        where = sheet.place(infinite.argmax())
        raise DecideError(f"`{name}` is infinite in {where}.", "A weighted sum needs finite numbers.")


def measured(state: State, name: str, span: Span) -> DataTest:
    """A predictor: the column of this name as it was measured or, failing that, the test."""
    table, declared = state.dataset().fitting.table, state.tests.get(name)
    if isinstance(declared, DataTest):
        if declared.learns_cut or not table.find(name) or isinstance(declared.expression.node, Name):
            return DataTest(declared.expression, declared.learns_cut)
    elif declared is not None and not table.find(name):
        problem = f"`{name}` is declared by its figures, and a formula learns from cases."
        raise DecideError(problem, "Use `combine`.", span)
    with located(span):
        table.name_of(name)
        expression = state.row_expression(Name(span=span, name=name))
        column = state.dataset().fitting.all_rows(expression)
    in_words = column.kind != "number" and not column.scale and coding.try_yes_no(column) is not None
    return DataTest(expression, not in_words)


def predicts_number(data: Dataset) -> bool:
    if data.outcome is not None:
        return False
    values = data.fitting.all_rows(data.target)
    return coding.try_yes_no(values) is None and (values.kind == "number" or bool(values.scale))


def target_values(data: Dataset, sheet: Sheet) -> Vector:
    """In each kept row, yes or no, or a number."""
    target = data.target
    with located(target.node.span):
        if not predicts_number(data):
            meaning, verb = ("that the condition is present", "outcome") if data.outcome else ("yes", "criterion")
            remedy = f"Say which value means {meaning}, for example `{verb} {{}}`."
            return Vector("logical", coding.yes_no(sheet.values(target), target.text, remedy))
        values = coding.numbers(sheet.values(target), f"`{target.text}`")
        _refuse_infinite(target.text, values, sheet)
    return Vector("number", values)


def sampling_of(state: State, sheet: Sheet, outcome: Vector) -> Sampling:
    """What is declared of the kept rows."""
    data, codes = state.dataset(), outcome.missing * np.int8(MISSING)
    people, outlasted = clusters.clusters_of(data, sheet), None
    if data.follow_up:
        clusters.refuse_repeated_rows(data, sheet, data.follow_up, people)
        outlasted = data.follow_up.outlasted(sheet, data.target)
    weight = sampling_weights(sheet, codes if outlasted is None else outlasted)
    stratum = strata_of(data, sheet, codes)
    reader, imputed = clusters.readers_of(data, sheet), bool(sheet.imputations)
    return Sampling(sheet.counts(), weight, people, stratum, state.settings.seed, reader, imputed, outlasted)


class Reading(NamedTuple):
    """A column of the cases: a test's results or, for a `predictor`, its values as they were measured."""

    name: str
    test: DataTest
    predictor: bool = False

    @staticmethod
    def of_test(state: State, name: str) -> "Reading":
        test = state.tests[name]
        assert isinstance(test, DataTest)
        return Reading(name, test._replace(cost=0.0))

    def values(self, sheet: Sheet, point: Points) -> Vector:
        if self.test.bands:
            with located(self.test.expression.node.span):
                return banded(sheet.values(self.test.expression, point), self.test.bands)
        if not self.predictor:
            return test_values(self.name, self.test, sheet, point)
        node, first = self.test.expression.node, sheet.fitted_on
        if isinstance(node, Name) and first and first.find(node.name) and not sheet.table.find(node.name):
            raise DecideError(f"{sheet.name} has no column `{node.name}`.", "It needs every predictor of the formula.")
        return measured_values(self.name, self.test, sheet, point)


class Rows(NamedTuple):
    """Some rows of a sheet as cases, among which are those with no outcome. `cell` has every row's, or -1."""

    sheet: Sheet
    everyone: Cases
    cell: Array

    @property
    def known(self) -> Array:
        """Marks the cells that have an outcome."""
        return self.everyone.known

    def column(self, vector: Vector) -> Column:
        """From a value for each row of the sheet, which is the same within a cell."""
        row = np.zeros(len(self.everyone) + 1, dtype=int)
        row[self.cell[::-1]] = np.arange(len(vector))[::-1]
        return Column.of(vector.take(row[:-1]))

    def cells(self, rows: Array) -> Array:
        """Marks the cells of the rows marked."""
        if rows.all():
            return np.ones(len(self.everyone), dtype=bool)

        def marked() -> tuple[Array, Array]:
            """Beside `cell`, so that its id stays its own."""
            return np.bincount(self.cell.compress(rows) + 1, minlength=len(self.everyone) + 1)[1:] > 0, self.cell

        return self.everyone.plan.once((id(self.cell), np.packbits(rows).tobytes()), marked, len(rows) // 64)[0]


def read_rows(
    state: State, sheet: Sheet, readings: Collection[Reading], masks: Sequence[Array], at: Points, learned: bool | None
) -> Rows:
    """The kept rows, in cells that no reading and none of the `masks` divide.

    A cell is the rows that are equal in every column of the file, so that the cells, and so the folds, are the same for
    every question. Only a large file is merged further, by the readings alone, and not if `learned` is None.
    """
    data, memo = state.dataset(), sheet.memo
    measures = data.columns_behind(*(each.test.expression for each in readings))
    sheet = clusters.with_people_settled(data, sheet, measures)
    design = sheet.counting, sheet.cluster, data.fitting.cluster, data.across, data.judging.judge, data.judging.case
    of = sheet.table, np.packbits(sheet.chosen).tobytes(), data.target, design, state.settings.seed
    if memo.get("of") != of or len(memo) > _MOST_COLUMNS_KEPT:
        memo.clear()
        memo["of"] = of

    def once(key: object, make: Callable[[], Any]) -> Any:
        return memo[key] if key in memo else memo.setdefault(key, make())

    def column(reading: Reading) -> Column:
        values, test = reading.values(sheet, at), reading.test
        return Column.of(values, grades_of(state, reading.name) if test.each_grade or test.bands else None)

    target = once("target", partial(target_values, data, sheet))
    outcome = once("outcome", partial(Column.of, target))
    sampling = once("plan", partial(sampling_of, state, sheet, target))
    may_change = {each for each in readings if each.test.expression.axes or each.test.each_grade}
    columns = {each: column(each) if each in may_change else once(each, partial(column, each)) for each in readings}
    keys = [each.key for each in columns.values()] + [(mask[sheet.kept_rows].view(np.int8), 2) for mask in masks]
    found = merged(keys, outcome, sampling) if len(target) > _MOST_ROWS_KEPT_APART and learned is not None else None
    if found is None or (learned and len(found.row) * _CASES_A_CELL_TO_MERGE > len(target)):
        kinds = once("kinds", partial(clusters.kinds_of_row, data, sheet))
        found = once("cells", partial(merged, [kinds], outcome, sampling))
        if any(((codes != codes[found.row][found.cell]) & (found.cell >= 0)).any() for codes, _ in keys):
            found = merged([kinds, *keys], outcome, sampling)
    plan, row, cell = found.plan, found.row, np.full(len(sheet.table), -1, dtype=np.int32)
    cell[sheet.kept_rows] = found.cell

    def of_cells(each: Column) -> Column:
        return plan.once(each, partial(each.take, row), len(target))

    return Rows(sheet, Cases({key: of_cells(each) for key, each in columns.items()}, of_cells(outcome), plan), cell)


def with_further(state: State, formula: Formula, cases: Cases, rows: Rows, cells: Array) -> Cases:
    """The cases, which are these `cells` of the `rows`, with the other columns that could tell of a predictor's gaps.

    They are those that were loaded, as they stood when the formula was made: a column derived later changes nothing.
    Those behind the outcome, its time included, and those that declare the design are left out.
    """
    data, sheet = formula.data, rows.sheet
    if sheet.told_apart_by:
        return cases
    table = data.fitting.table if sheet.fitted_on is None else sheet.table
    design = sheet.weights, sheet.sampling, sheet.imputations, sheet.source_row, clusters.reader_column(data, sheet)
    unusable = {*design, *clusters.cluster_columns(data, sheet), *data.columns_behind(data.target)}
    for test in formula.predictors.values():
        sources = [table.column(name) for name in data.columns_behind(test.expression) if table.find(name)]
        gaps = sheet.all_rows(test.expression, state.first_point(test.expression)).missing
        if (gaps & ~np.any([each.missing for each in sources], axis=0)).any():
            # A derivation made these gaps, so its source holds something else there, such as 0 for "not measured".
            unusable |= data.columns_behind(test.expression)

    def column(vector: Vector) -> Column:
        return rows.column(_as_measured(vector)).take(cells)

    further = {
        ("further", name): cases.plan.once(vector, partial(column, vector), len(cases))
        for name in sorted(data.lineage.as_loaded.columns)
        if name not in unusable and table.find(name) and _tells_of_cases(name, vector := table.column(name))
    }
    return replace(cases, columns={**cases.columns, **further})


def _tells_of_cases(name: str, column: Vector) -> bool:
    if column.doubt or clusters.names_people(name) or np.isinf(column.values).any():
        return False
    return not (column.kind == "number" and np.ptp(column.values) == len(column) - 1 and is_id(column))


def _as_measured(column: Vector) -> Vector:
    if (results := coding.try_yes_no(column)) is not None:
        return Vector("logical", results)
    if column.scale:
        scores = column.ranked().values
        return Vector("number", np.where(np.isfinite(scores), scores, np.nan))
    return comparable_text(coding.labelled(column) if _all_labelled(column) else column)


def a_row_a_case(state: State, sheet: Sheet, readings: Collection[Reading]) -> tuple[Sheet, Array] | None:
    """A panel has a row for each rating. Where nothing that is asked about differs within a case, one row is kept.

    With the sheet comes the row that stands for each of its rows.
    """
    data = state.dataset()
    name = sheet.table.find(data.judging.case or "")
    if name is None or sheet.weights is not None:
        return None
    rows, cases = np.flatnonzero(sheet.chosen), sheet.column(name)
    case = np.where(cases.missing, len(rows) + np.arange(len(rows)), np.unique(cases.values, return_inverse=True)[1])
    expressions = [data.target, *(each.test.expression for each in readings)]
    columns = np.array([sheet.values(each, state.first_point(each)).floats() for each in expressions])
    order = np.argsort(np.isnan(columns).sum(0), kind="stable")
    _, first, of_row = np.unique(case[order], return_index=True, return_inverse=True)
    fullest = order[first][of_row]
    if ((columns[:, order] != columns[:, fullest]) & ~np.isnan(columns[:, order])).any():
        return None
    stands_for = np.arange(len(sheet.table))
    stands_for[rows[order]] = rows[fullest]
    keep = np.bincount(rows[fullest], minlength=len(stands_for)) > 0
    sheet = replace(sheet, keep=keep, cluster="" if clusters.cluster_columns(data, sheet) == (name,) else sheet.cluster)
    return replace(sheet, told_apart_by=name), stands_for


def cases_of_counts(table: StatedTable, seed: int) -> Cases:
    patterns = np.tile(all_patterns(len(table.tests)), (2, 1))
    outcome = Vector.of(np.repeat([True, False], table.cells.shape[1]))
    columns = {name: Vector("logical", column) for name, column in zip(table.tests, patterns.T)}
    return Cases.of(columns, outcome, Sampling(table.cells.ravel(), seed=seed))[0]
