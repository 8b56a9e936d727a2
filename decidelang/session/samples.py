"""Turns loaded rows, or a stated table of counts, into a sample; and says how they were read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from decidelang.accuracy.patterns import all_patterns
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError, located
from decidelang.core.notes import Note, warning
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.core.words import as_code, counted, listing
from decidelang.language import coding
from decidelang.language.sweeps import Points, Swept
from decidelang.session.checked_after import strata_of
from decidelang.session.clusters import clusters_of
from decidelang.session.dataset import Sheet
from decidelang.session.grading import grades_among, in_bands
from decidelang.session.row_expression import RowExpression
from decidelang.session.state import DataTest, State, StatedTable
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Literal, Node

_MOST_BLANKS_BESIDE_ONE_GROUP = 0.1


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


def outcome_codes(expression: RowExpression, sheet: Sheet) -> Array:
    remedy = "Say which value means that the condition is present, for example `outcome {}`."
    with located(expression.node.span):
        return coding.yes_no(sheet.values(expression), expression.text, remedy)


def check_outcome(expression: RowExpression, sheet: Sheet) -> None:
    codes = outcome_codes(expression, sheet)
    present, absent, blank = (int(np.count_nonzero(codes == code)) for code in (POSITIVE, NEGATIVE, MISSING))
    with located(expression.node.span):
        _check_some_outcome(present + absent, sheet)
        if not (present and absent) and blank >= _MOST_BLANKS_BESIDE_ONE_GROUP * len(codes):
            text, known, left = expression.text, "yes" if present else "no", "no" if present else "yes"
            raise DecideError(
                f"`{text}` is {known} in {counted(present + absent, 'row')} of {sheet.name} and blank in {blank:,};"
                f" it is never {left}.",
                f"If a blank means {left}, write `outcome {'!' * bool(present)}is.na({text})`. If those were not"
                f" checked, leave them out first: `load subset(data, !is.na({text}))`.",
            )


def test_values(name: str, test: DataTest, sheet: Sheet, point: Points) -> Vector:
    """A test's results in each kept row or, if its cut-off is to be learned, its numbers or text."""
    vector, written = sheet.values(test.expression, point), as_code(name)
    with located(test.expression.node.span):
        if not test.learns_cut:
            remedy = (
                f"Say what is positive, as in `test {written} = {{}}`, or let the data choose: `test {written} cut"
                " best`."
            )
            if vector.scale and vector.scale.graded:
                remedy += f" To keep every grade: `test {written} cut each`."
            _refuse_ticks(written, test.expression, sheet)
            return Vector("logical", coding.yes_no(vector, test.expression.text, remedy))
        vector.refuse_doubt()
    if vector.scale:
        return vector.ranked()
    results = coding.try_yes_no(vector) if vector.kind != "number" else None
    if results is not None:
        return Vector("number", Vector("logical", results).floats())
    return coding.without_no_results(vector) if vector.kind == "text" else vector


def _refuse_ticks(name: str, expression: RowExpression, sheet: Sheet) -> None:
    """A column that is only ever ticked or left blank would have no negatives, and so a perfect sensitivity."""
    if not isinstance(expression.node, nodes.Name) or expression.axes:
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


def weighted_sample(state: State, sheet: Sheet, columns: Mapping[str, Vector], outcome: Array) -> Sample:
    """With the sheet's counts, weights and clusters."""
    weight, stratum = sampling_weights(sheet, outcome), strata_of(state.dataset(), sheet, outcome)
    return Sample.of(columns, outcome, sheet.counts(), weight, clusters_of(state, sheet), stratum)


def sample_of(state: State, sheet: Sheet, point: Points) -> Sample:
    """Every test from the data is included, so that each gets the same folds whatever it is shown beside."""
    outcome = outcome_codes(outcome_expression(state), sheet)
    tests = {
        name: test_values(name, test, sheet, point) for name, test in state.tests.items() if isinstance(test, DataTest)
    }
    tests |= in_bands(state, tests, sheet, point)
    sample = weighted_sample(state, sheet, tests, outcome)
    _check_some_outcome(sum(sample.cases), sheet)
    return sample.with_grades(grades_among(state, tests))


def _check_some_outcome(cases: int, sheet: Sheet) -> None:
    if not cases:
        rows = f"{'the chosen rows of ' if sheet.keep is not None else ''}{sheet.name}"
        raise DecideError(f"No case in {rows} has an outcome.", "Check the column with `summary(data)`.")


def sample_of_counts(table: StatedTable) -> Sample:
    patterns = np.tile(all_patterns(len(table.tests)), (2, 1))
    outcome = np.repeat(np.array([POSITIVE, NEGATIVE], dtype=np.int8), table.cells.shape[1])
    return Sample.of(
        {name: Vector("logical", column) for name, column in zip(table.tests, patterns.T)}, outcome, table.cells.ravel()
    )


def positive_when(expression: RowExpression, sheet: Sheet) -> str:
    """What a yes/no expression takes as positive, in words."""
    if isinstance(expression.node, nodes.Name):
        vector = sheet.all_rows(expression)
        return f"{expression.text} is {coding.positive_values(vector, coding.yes_no(vector, expression.text))}"
    return expression.text + _other_side(expression, sheet)


def _other_side(expression: RowExpression, sheet: Sheet) -> str:
    """Where a column of categories is compared with some of them, the several others that count as negative."""
    node = expression.node
    if not isinstance(node, nodes.Binary) or node.operator not in ("==", "!=", "%in%") or expression.axes:
        return ""
    name = sheet.scope(expression.variables).column_named(node.left)
    if name is None:
        return ""
    others = coding.occurring(
        coding.labelled(sheet.table.columns[name]).take(sheet.all_rows(expression).values == NEGATIVE)
    )
    return f", against {listing(others, most=6)}" if len(others) > 1 else ""


def one_group_notes(state: State, sample: Sample) -> list[Note]:
    if min(sample.cases):
        return []
    who, figure = ("every row", "sens") if sample.cases[0] else ("no row", "spec")
    condition = positive_when(outcome_expression(state), state.dataset().sheets[-1])
    text = f"Only {figure} can be estimated, as {condition} in {who}; whatever needs both groups is NA."
    return [warning("one_group", text, f"Only {figure} can be estimated.")]


def row_expression(node: Node, state: State) -> RowExpression:
    """An expression over the loaded rows, checked by evaluating it."""
    sheet, expression = state.dataset().fitting, RowExpression(node, state.variables)
    if isinstance(node, Literal) and isinstance(node.value, str):
        problem = "This is text in quotes, where a column is needed."
        raise DecideError(problem, f"Write the name without them: {as_code(node.value)}", node.span)
    value = sheet.evaluate(expression)
    return replace(expression, axes=value.axes) if isinstance(value, Swept) else expression


def first_point(expression: RowExpression, state: State) -> Points:
    return {axis: state.axes[axis][:1] for axis in expression.axes}
