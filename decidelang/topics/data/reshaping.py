"""What the statements that change what a row is have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from decidelang.answers.combining import forget_tests
from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.words import counted, listing
from decidelang.data.dataset import DataTest, Judging, Reshaping, RowExpression, Sheet
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.invocation import Invocation
from decidelang.syntax.nodes import names_in


class Reshaped(NamedTuple):
    sheet: Sheet
    remarks: list[str]


def refuse_weights(sheet: Sheet, names: Sequence[str]) -> None:
    if name := next((name for name in names if name in (sheet.weights, sheet.sampling, sheet.cluster)), None):
        raise DecideError(
            f"`{name}` was named to `load` as weights or clusters, so it must stay as it is.", "Leave it out."
        )


def check_size(rows: float, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        problem = f"This would make {rows:,.0f} rows of {columns:,} columns, past the limit of {MAX_CELLS:,} cells."
        raise DecideError(problem, "Keep fewer columns first, with `load subset(data, select = c(...))`.")


def reshape(call: Invocation, change: Callable[[Sheet], Reshaped], row_is: str, needs: Sequence[str]) -> Result | None:
    """Change the loaded table, and any later validation file that has the columns that the change `needs`."""
    data, verb = call.state.dataset(), call.statement.verb
    if data.validation:
        remedy = "Load the data again, and reshape before you validate; the second file is then reshaped too."
        raise DecideError(f"`{verb}` cannot follow `validate`.", remedy)
    before, (sheet, remarks) = data.fitting.table, change(data.fitting)

    def stands(expression: RowExpression | None) -> bool:
        used = [before.find(name.name) for name in names_in(expression.node)] if expression else []
        return all(name is None or name in sheet.table for name in used)

    call.remark(
        f"Now {counted(len(sheet.table), 'row')}, one for each {row_is}: {listing(sheet.table.columns, most=20)}."
    )
    call.remarks += remarks
    tests = call.state.tests.items()
    gone = [name for name, test in tests if isinstance(test, DataTest) and not stands(test.expression)]
    forget_tests(call, gone, "The columns have changed")
    if lapsed := ([] if stands(data.outcome) else ["`outcome`"]) + (["`judges`"] if data.judging != Judging() else []):
        call.remark(f"Declare {listing(lapsed)} again, for the new columns.")
    step = Reshaping(before, lambda other: change(other).sheet if all(map(other.table.find, needs)) else other)
    outcome = data.outcome if stands(data.outcome) else None
    call.update(data=replace(data, fitting=sheet, outcome=outcome, derived=(*data.derived, step), judging=Judging()))
    return Result(sheet.table) if call.kept else None
