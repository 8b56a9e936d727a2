"""Predictors as they were measured, and the aim that they predict: the outcome, or a criterion that may be a number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from decidelang.accuracy.formulas.formula import AIM
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError, located
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_code
from decidelang.language import coding
from decidelang.language.operators import comparable_text
from decidelang.language.sweeps import Points
from decidelang.session.clusters import cluster_columns
from decidelang.session.dataset import Sheet
from decidelang.session.row_expression import RowExpression
from decidelang.session.samples import first_point, row_expression, test_values, weighted_sample
from decidelang.session.state import DataTest, State, Test
from decidelang.syntax.nodes import Name, Node


def predictor(state: State, name: str, node: Node) -> Test:
    """A declared test or, failing that, a column as it was measured."""
    if name in state.tests or state.data is None:
        return state.test(name, node.span)
    with located(node.span):
        state.data.fitting.table.name_of(name)
        return DataTest(row_expression(Name(span=node.span, name=name), state), learns_cut=True)


def measured_values(name: str, test: DataTest, sheet: Sheet, point: Points) -> Vector:
    """Yes or no, numbers, or categories. A test whose cut-off is learned is taken as it was measured."""
    vector = test_values(name, test, sheet, point)
    if vector.labels and np.isin(vector.values[~vector.missing], list(vector.labels)).all():
        vector = coding.without_no_results(coding.labelled(vector))
    with located(test.expression.node.span):
        if vector.scale and vector.scale.name == "limited":
            raise DecideError(
                f"`{name}` has values past a limit, which are not numbers that can be weighed.",
                f"Count each at its limit, with `derive {as_code(name)} = at_limit({test.expression.text})`, or cut it"
                " with `test`.",
            )
        if vector.kind == "number" and np.isinf(vector.values).any():
            where = sheet.place(int(np.argmax(np.isinf(vector.values))))
            raise DecideError(f"`{name}` is infinite in {where}.", "A weighted sum needs finite numbers.")
    return comparable_text(vector) if vector.kind == "text" else vector


def with_aim(state: State) -> State:
    """With the criterion as the outcome, if none is declared."""
    data = state.dataset()
    if data.outcome is not None:
        return state
    if data.judging.criterion is None:
        remedy = (
            "Say which column holds the truth: `outcome diagnosis` for yes or no, or `criterion grade` for a number."
        )
        raise DecideError("No outcome is declared.", remedy)
    return replace(state, data=replace(data, outcome=data.judging.criterion))


def aim_of(state: State) -> RowExpression:
    aim = with_aim(state).dataset().outcome
    assert aim is not None
    return aim


def aim_is_number(state: State) -> bool:
    data, aim = state.dataset(), aim_of(state)
    if aim is not data.judging.criterion:
        return False
    values = data.fitting.all_rows(aim)
    return (
        values.kind != "logical"
        and coding.try_yes_no(values) is None
        and (values.kind == "number" or bool(values.scale))
    )


def aim_values(state: State, sheet: Sheet) -> Array:
    """In each kept row, the number, or 1 or 0; NaN where it is not known."""
    aim = aim_of(state)
    with located(aim.node.span):
        if not aim_is_number(state):
            verb = "criterion" if aim is state.dataset().judging.criterion else "outcome"
            remedy = f"Say which value means yes, for example `{verb} {{}}`."
            return Vector("logical", coding.yes_no(sheet.values(aim), aim.text, remedy)).floats()
        values = coding.numbers(sheet.values(aim), f"`{aim.text}`")
        if np.isinf(values).any():
            where = sheet.place(int(np.argmax(np.isinf(values))))
            raise DecideError(f"`{aim.text}` is infinite in {where}.", "A weighted sum needs finite numbers.")
        return values


def measured_sample(state: State, sheet: Sheet, columns: Mapping[str, Vector]) -> Sample:
    """Of these columns and the aim. A number is held as AIM, and its upper half is the outcome, to balance folds."""
    aim, counts = aim_values(state, sheet), sheet.counts()
    known = ~np.isnan(aim)
    if aim_is_number(state):
        columns = {**columns, AIM: Vector("number", aim)}
        levels, place = np.unique(aim[known], return_inverse=True)
        under = np.bincount(place, None if counts is None else counts[known]).cumsum()
        aim = aim > (levels[np.argmin(np.abs(under - under[-1] / 2))] if len(levels) else 0)
    outcome = np.where(known, aim, MISSING).astype(np.int8)
    return weighted_sample(state, sheet, columns, outcome)


def with_a_row_a_case(state: State, tests: Sequence[DataTest]) -> State:
    """A panel has a row for each rating. Where nothing that is asked about differs within a case, one row is kept."""
    data = state.dataset()
    if data.judging.case is None:
        return state
    expressions = [aim_of(state), *(test.expression for test in tests)]
    return replace(state, data=data.with_sheets([_a_row_a_case(state, sheet, expressions) for sheet in data.sheets]))


def _a_row_a_case(state: State, sheet: Sheet, expressions: Sequence[RowExpression]) -> Sheet:
    name = sheet.table.find(state.dataset().judging.case or "")
    if name is None or sheet.weights is not None:
        return sheet
    rows = np.arange(len(sheet.table)) if sheet.keep is None else np.flatnonzero(sheet.keep)
    cases = sheet.column(name)
    case = np.where(cases.missing, len(rows) + np.arange(len(rows)), np.unique(cases.values, return_inverse=True)[1])
    columns = np.array([sheet.values(each, first_point(each, state)).floats() for each in expressions])
    order = np.argsort(np.isnan(columns).sum(0), kind="stable")
    _, first, of_row = np.unique(case[order], return_index=True, return_inverse=True)
    fullest = order[first]
    if ((columns[:, order] != columns[:, fullest[of_row]]) & ~np.isnan(columns[:, order])).any():
        return sheet
    keep = np.zeros(len(sheet.table), dtype=bool)
    keep[rows[fullest]] = True
    return replace(sheet, keep=keep, cluster="" if cluster_columns(state, sheet) == (name,) else sheet.cluster)
