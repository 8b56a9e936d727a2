"""`by` and `where`: asking a question of some rows, or of each group of rows in turn."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.notes import Method, Note, warning
from decidelang.core.progress import tracked
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Cell, Vector, cell_text
from decidelang.core.words import counted
from decidelang.language.coding import labelled, yes_no
from decidelang.language.operators import comparable_text, compare
from decidelang.language.sweeps import free_name
from decidelang.session.dataset import Dataset, Sheet
from decidelang.session.invocation import Invocation
from decidelang.session.samples import row_expression

MAX_GROUPS = 100
GROUPS = Method("Groups", "Each group was analysed by itself. No test of a difference between groups was made.")


def run_on_subsets(call: Invocation) -> Result:
    data = whole = call.state.dataset()
    if "where" in call.options:
        data = _where(call, data)
    result = _by(call, data) if "by" in call.options else _run(call, data)
    call.update(data=whole)
    return result


def _run(call: Invocation, data: Dataset) -> Result:
    call.update(data=data)
    result = call.answer()
    assert result is not None
    return result


def _keeping(data: Dataset, rows: Callable[[Sheet], Array]) -> Dataset:
    return data.with_sheets([replace(s, keep=rows(s) if s.keep is None else rows(s) & s.keep) for s in data.sheets])


def _where(call: Invocation, data: Dataset) -> Dataset:
    node = call.options["where"]
    expression = row_expression(node, call.state)
    with located(node.span):
        data = _keeping(data, lambda sheet: yes_no(sheet.all_rows(expression), expression.text) == POSITIVE)
    for sheet in data.sheets:
        kept, unknown = (
            len(sheet.kept(Vector.of(sheet.row_numbers))),
            (yes_no(sheet.all_rows(expression), expression.text) == MISSING).sum(),
        )
        if not kept:
            raise DecideError(
                f"No row of {sheet.name} meets this condition.", "Check it against `summary(data)`.", node.span
            )
        gaps = f"; it is unknown in {unknown:,}, which are left out" if unknown else ""
        only = f"Only where {expression.text}"
        call.note(
            warning("where", f"{only}: {kept:,} of the {len(sheet.table):,} rows of {sheet.name}{gaps}.", f"{only}.")
        )
    return data


def _by(call: Invocation, data: Dataset) -> Result:
    node = call.options["by"]
    with located(node.span):
        name = data.fitting.table.name_of(call.name(node, "the name of a column"))
        column = Vector.joined([labelled(sheet.column(name)) for sheet in data.sheets])
    comparable = comparable_text(column)
    known = np.flatnonzero(~comparable.missing)
    firsts = known[np.unique(comparable.values[known], return_index=True)[1]]
    if not 0 < len(firsts) <= MAX_GROUPS:
        problem = (
            f"`{name}` has {counted(len(firsts), 'value')}; `by` takes from 1 to the limit of {MAX_GROUPS} groups."
        )
        raise DecideError(problem, f"Make groups first, as in `derive high = {name} > 50`.", node.span)
    if len(known) < len(column):
        call.note(f"Left out for having no `{name}`: {counted(len(column) - len(known), 'row')}.")
    answers, failures = [], []
    call.looks = len(firsts)
    for value in tracked(sorted(column.take(firsts).cells()), f"Answering by {name}"):  # type: ignore[type-var]
        told, call.group = len(call.notes), cell_text(value)
        try:
            result = _run(call, _group(data, name, value))
        except DecideError as error:
            failures.append(error)
            call.notes[told:] = [f"No answer for {name} = {cell_text(value)}. {error.message}"]
        else:
            answers.append((value, replace(result, notes=list(dict.fromkeys([*call.notes[told:], *result.notes])))))
            del call.notes[told:]
    if not answers:
        raise failures[0]
    return _stacked(name, answers)


def _group(data: Dataset, name: str, value: Cell) -> Dataset:
    def rows(sheet: Sheet) -> Array:
        column, wanted = labelled(sheet.table.column(name)), Vector.of(value)
        return compare("==", comparable_text(column, wanted), comparable_text(wanted, column)).values == POSITIVE

    return _keeping(data, rows)


def _stacked(by: str, answers: list[tuple[Cell, Result]]) -> Result:
    first = answers[0][1]
    column = free_name(by, first.table.columns)

    def stack(tables: list[tuple[Cell, Table]]) -> Table:
        return Table.stacked([Table({free_name(by, t.columns): [v] * len(t), **t.columns}) for v, t in tables])

    def said(part: Callable[[Result], Sequence[str]], joiner: str = " ") -> list[str]:
        common = [text for text in part(first) if all(text in part(result) for _, result in answers)]
        own = [f"{by} = {cell_text(v)}:{joiner}{text}" for v, r in answers for text in part(r) if text not in common]
        return own + common

    def stacked_extra(name: str) -> Table:
        return stack([(value, result.extra[name]) for value, result in answers if name in result.extra])

    extras = dict.fromkeys(name for _, result in answers for name in result.extra)
    views = [_keyed(result.shown) for _, result in answers]
    keys = dict.fromkeys(key for keyed in views for key in keyed)
    return Result(
        stack([(value, result.table) for value, result in answers]),
        Deferred({name: partial(stacked_extra, name) for name in extras}),
        [View(stack(_filled_in(answers, [keyed.get(key) for keyed in views])), *key[0]) for key in keys],
        said(lambda result: result.blocks, "\n"),
        said(lambda result: result.verdict),
        _notes(by, answers),
        (column, *first.axes),
        groups={f"{by} = {cell_text(value)}": result for value, result in answers},
        quantities={name: each for _, result in answers for name, each in result.quantities.items()},
        methods=list(dict.fromkeys([*(each for _, result in answers for each in result.methods), GROUPS])),
    )


def _notes(by: str, answers: list[tuple[Cell, Result]]) -> list[Note]:
    """What holds in every group is said once."""
    common = [note for note in answers[0][1].notes if all(note in result.notes for _, result in answers)]
    own = [(value, note) for value, result in answers for note in result.notes if note not in common]
    return [n if n.code else n._replace(text=f"{by} = {cell_text(value)}: {n.text}") for value, n in own] + common


def _filled_in(answers: list[tuple[Cell, Result]], views: list[Table | None]) -> list[tuple[Cell, Table]]:
    """A column that one group's view has is not missing in the others: it just did not seem worth showing there."""
    names = list(dict.fromkeys(name for view in views if view is not None for name in view.columns))
    filled = []
    for (value, result), view in zip(answers, views):
        if view is not None:
            whole = result.table.columns if len(view) == len(result.table) else {}
            filled.append((value, Table({**whole, **view.columns}).select(names)))
    return filled


def _keyed(views: Sequence[View]) -> dict[tuple[Any, int], Table]:
    """Each view by its words, and by how many before it have those words."""
    return {(view[1:], [v[1:] for v in views[:n]].count(view[1:])): view.table for n, view in enumerate(views)}
