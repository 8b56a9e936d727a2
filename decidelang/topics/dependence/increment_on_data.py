"""Incremental validity from cases: loaded rows, or a stated table of counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from decidelang.accuracy.increment import gain, r_squared
from decidelang.accuracy.increment_cases import Predictor, Regression
from decidelang.accuracy.score import Figures
from decidelang.accuracy.selection import conditions, only_after, run_more_after, uneven
from decidelang.core.chunks import chunks
from decidelang.core.errors import DecideError, located
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector
from decidelang.core.words import counted, listing, percent
from decidelang.language import coding
from decidelang.language.operators import comparable_text
from decidelang.language.sweeps import Grid, Points, Swept, axes_of
from decidelang.session import samples
from decidelang.session.evidence.base import spread
from decidelang.session.evidence.observed import MAX_POINTS
from decidelang.session.samples import first_point
from decidelang.session.state import DataTest, State, StatedTable
from decidelang.topics.dependence.increment_declared import Increment

MAX_COLUMNS = 200


def from_counts(state: State, table: StatedTable, added: Sequence[str], base: Sequence[str]) -> Increment:
    sample, grid = samples.sample_of_counts(table), _grid(state, frozenset())
    before, more = ([Predictor(sample.codes[test].astype(float)) for test in tests] for tests in (base, added))
    regression = Regression(before, more, sample.outcome == POSITIVE, sample.counts.astype(float))
    notes = [
        f"From the counts of {counted(sample.counts.sum(), 'case')}.",
        *_cautions(state, regression, [*base, *added]),
    ]
    return Increment(grid, _figures(state, regression, grid), notes)


def from_rows(state: State, tests: Mapping[str, DataTest], base: int) -> Increment:
    """The first `base` of the tests are the base. One that learns its cut-off is used as it was measured."""
    axes = frozenset().union(*(test.expression.axes for test in tests.values()))
    grid = _grid(state, axes)
    if axes and len(grid) > MAX_POINTS:
        problem = f"{len(grid):,} sweep points are past the limit of {MAX_POINTS:,} on data."
        raise DecideError(problem, "Use a coarser sweep.")
    parts = []
    notes: list[str] = []
    for points in tracked([slice(n, n + 1) for n in range(len(grid))] if axes else [slice(None)], "Sweeping"):
        regression, said = _regression(state, tests, base, grid[points].point(0).points)
        parts.append((np.arange(len(grid))[points], _figures(state, regression, grid[points])))
        notes = notes or said
    return Increment(grid, spread(parts, len(grid)), notes)


def _grid(state: State, axes: frozenset[str]) -> Grid:
    axes |= axes_of([state.base_rate])
    return Grid.crossing({name: values for name, values in state.axes.items() if name in axes})


def _figures(state: State, regression: Regression, at: Grid) -> Figures:
    rates = at.numbers(regression.base_rate if state.base_rate is None else state.base_rate)
    rates = np.where((rates > 0) & (rates < 1), rates, np.nan)
    parts = [
        (np.arange(part.start, part.stop), gain(*r_squared(regression.moments(rates[part]), regression.base_width)[0]))
        for part in chunks(len(rates), (len(regression.informative) + 2) ** 2)
    ]
    return spread(parts, len(at)) | {name: np.full(len(at), value) for name, value in regression.f_test().items()}


def _regression(state: State, tests: Mapping[str, DataTest], base: int, point: Points) -> tuple[Regression, list[str]]:
    sheet, expression = state.dataset().fitting, samples.outcome_expression(state)
    outcome, counts = samples.outcome_codes(expression, sheet), sheet.counts()
    counts = np.ones(len(outcome)) if counts is None else counts
    columns = {name: _column(state, name, test, point) for name, test in tests.items()}
    sampling = samples.sampling_weights(sheet, outcome)
    _refuse_selection(state, columns, outcome, counts, sampling is not None, point)
    complete = (outcome != MISSING) & (counts > 0) & ~np.any([column.missing for column in columns.values()], axis=0)
    has_target, left_out = outcome[complete] == POSITIVE, counts[~complete].sum()
    present, absent = counts[complete] @ has_target, counts[complete] @ ~has_target
    if not (present and absent):
        raise DecideError(
            f"Of the rows that have the outcome and every predictor, {present:,.0f} have the target and {absent:,.0f}"
            " do not; `increment` needs both kinds.",
            "Check what `outcome` takes as positive, and leave out predictors that are mostly missing.",
        )
    predictors = {name: _predictor(name, column.take(complete)) for name, column in columns.items()}
    _check_size(predictors, present + absent)
    ordered, weights = list(predictors.values()), None if sampling is None else sampling[complete]
    regression = Regression(ordered[:base], ordered[base:], has_target, counts[complete], weights)
    unit = "row" if sheet.weights is None else "case"
    gaps = (
        f"; {counted(left_out, unit)} with a missing value {'is' if left_out == 1 else 'are'} left out of both models"
    )
    notes = [
        (
            f"Used {counted(present + absent, unit)} of {sheet.name}: {present:,.0f} with the target"
            f" ({samples.positive_when(expression, sheet)}) and {absent:,.0f} without{gaps if left_out else ''}."
        ),
        f"Taken as: {'; '.join(f'{name} {_kind(columns[name], p)}' for name, p in predictors.items())}.",
        *_cautions(state, regression, [name for name, p in predictors.items() for _ in range(p.width)]),
    ]
    if sheet.sampling:
        notes.append(f"Cases are weighted by `{sheet.sampling}`, so F is Wald's, with the sandwich covariance.")
    if state.dataset().validation:
        notes.append(f"`increment` describes {sheet.name} alone, not the validation file.")
    return regression, notes


def _column(state: State, name: str, test: DataTest, point: Points) -> Vector:
    sheet = state.dataset().fitting
    vector = samples.test_values(name, test, sheet, point)
    if vector.kind == "number" and (results := coding.try_yes_no(vector)) is not None:
        return Vector("logical", results)
    if vector.labels and np.isin(vector.values[~vector.missing], list(vector.labels)).all():
        vector = coding.without_no_results(coding.labelled(vector))
    with located(test.expression.node.span):
        if vector.kind == "number" and np.isinf(vector.values).any():
            where = sheet.place(int(np.argmax(np.isinf(vector.values))))
            raise DecideError(f"`{name}` is infinite in {where}.", "A regression needs finite numbers.")
    return comparable_text(vector) if vector.kind == "text" else vector


def _predictor(name: str, column: Vector) -> Predictor:
    if column.kind != "text":
        return Predictor(column.floats())
    levels, codes = np.unique(column.values, return_inverse=True)
    if len(levels) == len(codes) > 2:
        raise DecideError(f"`{name}` is different text in every row.", "An identifier predicts nothing; leave it out.")
    return Predictor(codes, len(levels)) if len(levels) > 1 else Predictor(np.zeros(len(codes)))


def _kind(column: Vector, predictor: Predictor) -> str:
    if column.kind == "text":
        return f"in {counted(max(1, predictor.categories), 'category', 'categories')}"
    return "yes or no" if column.kind == "logical" else "a number, with no cut-off"


def _check_size(predictors: Mapping[str, Predictor], cases: float) -> None:
    columns = sum(predictor.width for predictor in predictors.values())
    remedy = "Use fewer predictors, or group the values of a text column with `derive`."
    if columns > MAX_COLUMNS:
        raise DecideError(f"These predictors need {columns:,} weights, past the limit of {MAX_COLUMNS}.", remedy)
    if cases < columns + 2:
        problem = f"{counted(cases, 'complete case')} cannot test {counted(columns, 'weight')}: any would fit exactly."
        raise DecideError(problem, remedy)


def _refuse_selection(
    state: State, columns: Mapping[str, Vector], outcome: Array, counts: Array, weighted: bool, point: Points
) -> None:
    """Complete rows stand for everyone only if the gaps were not made by design."""
    if (outcome != MISSING).all() and not any(column.missing.any() for column in columns.values()):
        return
    sheet = state.dataset().fitting
    results = {
        name: samples.test_values(name, test, sheet, {**first_point(test.expression, state), **point}).values
        for name, test in state.tests.items()
        if isinstance(test, DataTest) and not test.learns_cut
    }
    for name, column in columns.items():
        numbers = column.floats()
        high = numbers > np.nanmedian(numbers) if column.kind == "number" and not column.missing.all() else False
        results[name] = column.values if column.kind == "logical" else np.where(column.missing, MISSING, high)
    names, table, checked = list(results), np.column_stack(list(results.values())), outcome != MISSING
    found = next((found for found in uneven(conditions(names, table), checked, counts) if found.clear), None)
    if found and not weighted:
        raise DecideError(
            f"The outcome was checked in {percent(found.after, 0)} of cases after {found.label} but in"
            f" {percent(found.otherwise, 0)} of the others, which would bias R2.",
            'Give each checked case one over its chance of being checked in a column: `load "..." sampling COLUMN`.',
        )
    for name in columns:
        if only := only_after(run_more_after(names.index(name), names, table[checked], counts[checked])):
            raise DecideError(
                f"`{name}` was run only after {only[0].label}, so what it adds in everyone else is unknown.",
                "Ask about those people alone, with `where`.",
            )


def _cautions(state: State, regression: Regression, owners: Sequence[str]) -> list[str]:
    """`owners` names the predictor behind each column."""
    notes = [
        "R2 is fitted and scored on the same cases, so any predictor raises it a little; the F test allows for that."
    ]
    useful = {name for name, counts in zip(owners, regression.informative) if counts}
    if idle := [name for name in dict.fromkeys(owners) if name not in useful]:
        notes.append(f"Constant, or fixed by the other predictors, and so not counted: {listing(idle)}.")
    own = percent(regression.base_rate)
    if state.base_rate is None:
        return [*notes, f"The base rate is the sample's, {own}."]
    stated = (
        "the swept base rate"
        if isinstance(state.base_rate, Swept)
        else f"the stated base rate, {percent(state.base_rate, 4)}"
    )
    return [*notes, f"R2 is at {stated}; the F test is of the sample as drawn, at {own}."]
