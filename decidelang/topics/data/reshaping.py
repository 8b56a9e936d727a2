"""Changing what a row is, and what then still stands; and `pivot_longer`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.combining import forget_tests
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.labels import Label
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import as_code, counted, listing
from decidelang.data.dataset import DataTest, Judging, Reshaping, RowExpression, Sheet
from decidelang.language.coding import labelled, try_yes_no
from decidelang.language.grouping import is_id
from decidelang.language.sweeps import MAX_CELLS, free_name
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.syntax.nodes import names_in

Change = Callable[[Sheet, list[str]], Sheet]
"""Makes the new sheet, and adds to the remarks."""


def refuse_weights(sheet: Sheet, names: Sequence[str]) -> None:
    if name := next((name for name in names if name in (sheet.weights, sheet.sampling, sheet.cluster)), None):
        problem = f"`{name}` was named to `load` as weights or clusters, so it must stay as it is."
        raise DecideError(problem, "Leave it out.")


def check_size(rows: float, columns: int) -> None:
    remedy = "Keep fewer columns first, with `load subset(data, select = c(...))`."
    check_limit(rows * columns, MAX_CELLS, f"cells, in {rows:,.0f} rows of {columns:,} columns,", remedy)


def reshape(call: Invocation, change: Change, row_is: str, needs: Sequence[str]) -> Result | None:
    """Change the loaded table, and any later validation file that has the columns that the change `needs`."""
    data, verb = call.state.dataset(), call.statement.verb
    if data.validation:
        remedy = "Load the data again, and reshape before you validate; the second file is then reshaped too."
        raise DecideError(f"`{verb}` cannot follow `validate`.", remedy)
    before, remarks = data.fitting.table, list[str]()
    sheet = change(data.fitting, remarks)

    def stands(expression: RowExpression | None) -> bool:
        used = [before.find(name.name) for name in names_in(expression.node)] if expression else []
        return all(name is None or name in sheet.table for name in used)

    columns = listing(sheet.table.columns, most=20)
    call.remarks += [f"Now {counted(len(sheet.table), 'row')}, one for each {row_is}: {columns}.", *remarks]
    tests = call.state.tests.items()
    gone = [name for name, test in tests if isinstance(test, DataTest) and not stands(test.expression)]
    forget_tests(call, gone, "The columns have changed")
    if lapsed := ([] if stands(data.outcome) else ["`outcome`"]) + (["`judges`"] if data.judging != Judging() else []):
        call.remark(f"Declare {listing(lapsed)} again, for the new columns.")
    step = Reshaping(before, lambda other: change(other, []) if all(map(other.table.find, needs)) else other)
    outcome = data.outcome if stands(data.outcome) else None
    call.update(data=replace(data, fitting=sheet, outcome=outcome, derived=(*data.derived, step), judging=Judging()))
    return Result(sheet.table) if call.kept else None


@statement(
    syntax="pivot_longer FIRST to LAST [names NAME] [values NAME]",
    example='load "data/clinic.csv"\npivot_longer rapid scan names assay values result\nhead(data)',
    options={
        "names": "a name for what will hold the old columns' names; name unless stated",
        "values": "a name for what will hold their values; value unless stated",
    },
    first="column",
    rest="column",
)
def run_pivot_longer(call: Invocation) -> Result | None:
    """Stack some columns into one, as a survey export with a row a judge and a column a case needs.

    Each row becomes a row for each of those columns, and its other columns are repeated. The rows that came from one
    row count as one cluster. If no column tells the old rows apart, their numbers are added as `row`.
    """
    stacked, sheet = call.columns(call.names), call.state.dataset().fitting
    refuse_weights(sheet, stacked)
    names, values = (
        call.name(call.options[word]) if word in call.options else word[:-1] for word in ("names", "values")
    )
    taken = [name.casefold() for name in sheet.table.columns if name not in stacked]
    for option, name in (("names", names), ("values", values)):
        if name.casefold() in taken:
            remedy = f"Choose another name, as in `{option} {as_code(f'{name}2')}`."
            raise DecideError(f"There would be two columns called `{name}`.", remedy)
        taken.append(name.casefold())
    return reshape(call, partial(_longer, stacked, names, values), f"old row and {names}", stacked)


def _longer(stacked: list[str], names: str, values: str, sheet: Sheet, remarks: list[str]) -> Sheet:
    counts = sheet.counts()
    cases = len(sheet.table) if counts is None else counts.sum()
    check_size(cases * len(stacked), len(sheet.table.columns) - len(stacked) + 2)
    if counts is not None and sheet.weights:
        remarks.append(f"Each case that `{sheet.weights}` counted now has rows of its own.")
        once = replace(sheet, table=sheet.table.with_columns({sheet.weights: 1.0}))
        sheet = once.take(np.repeat(np.arange(len(counts)), counts.astype(int)))
    table = sheet.table
    parts = [table.column(name) for name in stacked]
    others = table.without(*map(table.name_of, stacked)).columns
    source_row = sheet.source_row or next((name for name, column in others.items() if is_id(column)), None)
    if source_row not in others:
        source_row = free_name("row", [*others, names, values])
        others = {source_row: Vector.of(np.arange(1, len(table) + 1)), **others}
    row, part = np.divmod(np.arange(len(table) * len(parts)), len(parts))
    words = {name: each.label.text for name, each in zip(stacked, parts) if each.label.text}
    whose = replace(Vector.of(stacked), label=Label(values=words))
    new = {names: whose.take(part), values: _end_to_end(stacked, parts).take(part * len(table) + row)}
    longer = Table(others).take(row).with_columns(new)
    return replace(sheet, table=longer, row_numbers=sheet.row_numbers[row], source_row=source_row)


def _end_to_end(stacked: list[str], parts: list[Vector]) -> Vector:
    """Yes and no keep their meaning, however each column codes them."""
    filled = {name: part for name, part in zip(stacked, parts) if not part.missing.all()}
    if len({(part.kind, tuple(part.labels.items())) for part in filled.values()}) < 2:
        return Vector.joined(parts)
    results = [try_yes_no(part) for part in parts]
    if all(each is not None for each in results):
        return Vector("logical", np.concatenate(results))  # type: ignore[arg-type]
    return Vector.joined([part if each is None else labelled(part) for part, each in zip(parts, results)])
