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
from decidelang.core.words import counted, listing, quoted
from decidelang.language.coding import labelled, yes_no
from decidelang.language.grouping import crossed, ranks
from decidelang.language.operators import comparable_text
from decidelang.language.sweeps import free_name
from decidelang.session.dataset import Dataset, Sheet
from decidelang.session.invocation import Invocation
from decidelang.session.samples import row_expression
from decidelang.session.subset_rates import rate_of_chosen_rows
from decidelang.syntax import nodes

Group = dict[str, Cell]
MAX_GROUPS = 100
GROUPS = Method("Groups", "Each group was analysed by itself. No test of a difference between groups was made.")


def run_on_subsets(call: Invocation) -> Result:
    data = whole = call.state.dataset()
    if "where" in call.options:
        data = _where(call, data)
    result = _by(call, data) if "by" in call.options else _run(call, data)
    call.update(data=replace(whole, latent=call.state.dataset().latent))
    return result


def _run(call: Invocation, data: Dataset) -> Result:
    call.update(data=data)
    with rate_of_chosen_rows(call):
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
    columns = _by_columns(call, data)
    groups, firsts = crossed([_sorted_codes(column) for column in columns.values()])
    named = listing(map(quoted, columns))
    if not 0 < len(firsts) <= MAX_GROUPS:
        have = (
            f"have {counted(len(firsts), 'combination')}"
            if len(columns) > 1
            else f"has {counted(len(firsts), 'value')}"
        )
        raise DecideError(
            f"{named} {have}; `by` takes from 1 to the limit of {MAX_GROUPS} groups.",
            "Make fewer with a condition, as in `by (age > 50)`.",
            call.options["by"].span,
        )
    if ungrouped := np.count_nonzero(groups == MISSING):
        lacking = listing(map(quoted, columns), "or")
        call.note(warning("no_group", f"Left out for having no {lacking}: {counted(ungrouped, 'row')}."))
    of_rows = _of_all_rows(data, groups)
    answers, failures = [], []
    call.looks = len(firsts)
    for number, values in enumerate(tracked(Table(columns).take(firsts).rows(), f"Answering by {listing(columns)}")):
        told, call.group = len(call.notes), ", ".join(map(cell_text, values.values()))
        try:
            result = _run(
                call, data.with_sheets([replace(s, keep=of == number) for s, of in zip(data.sheets, of_rows)])
            )
        except DecideError as error:
            failures.append(error)
            call.notes[told:] = [warning("no_answer", f"No answer for {_label(values)}. {error.message}")]
        else:
            answers.append((values, replace(result, notes=list(dict.fromkeys([*call.notes[told:], *result.notes])))))
            del call.notes[told:]
    if not answers:
        raise failures[0]
    result = _stacked(answers)
    if call.between_groups and len(answers) > 1:
        return call.between_groups(call, replace(result, methods=[each for each in result.methods if each != GROUPS]))
    return result


def _by_columns(call: Invocation, data: Dataset) -> dict[str, Vector]:
    """What each item after `by` is in the kept rows of every sheet, end to end."""
    columns: dict[str, Vector] = {}
    for item in call.lists["by"]:
        for node in item.arguments if isinstance(item, nodes.Call) and item.function.name == "c" else [item]:
            with located(node.span):
                if isinstance(node, nodes.Group | nodes.Call):
                    expression = row_expression(node.inner if isinstance(node, nodes.Group) else node, call.state)
                    name, parts = expression.text, [sheet.values(expression) for sheet in data.sheets]
                else:
                    name = call.column(node)
                    parts = [sheet.column(name) for sheet in data.sheets]
                for part in parts:
                    if part.suspects:
                        part.refuse_doubt()
                if name in columns:
                    raise DecideError(f"`{name}` is named twice.", "Name each one once.")
            columns[name] = labelled(parts[0]) if len(parts) == 1 else Vector.joined([*map(labelled, parts)])
    return columns


def _sorted_codes(column: Vector) -> Array:
    """Spellings that match are one group, and words for no result are in none."""
    groups, firsts = crossed([ranks(comparable_text(column))])
    return np.append(ranks(column.take(firsts)), MISSING)[groups]


def _of_all_rows(data: Dataset, groups: Array) -> list[Array]:
    """The group of every row in each sheet, given those of the kept rows."""
    kept = np.concatenate([np.ones(len(s.table), dtype=bool) if s.keep is None else s.keep for s in data.sheets])
    every = np.full(len(kept), MISSING, dtype=np.int16)
    every[kept] = groups
    return np.split(every, [len(data.fitting.table)])


def _label(values: Group) -> str:
    """As in `sex = f, (age > 50) = TRUE`."""
    return ", ".join(
        f"{f'({name})' if set(name) & set('<=>&|') else name} = {cell_text(value)}" for name, value in values.items()
    )


def _stacked(answers: list[tuple[Group, Result]]) -> Result:
    first = answers[0][1]

    def leading(values: Group, table: Table) -> dict[str, list[Cell]]:
        return {free_name(name, table.columns): [value] * len(table) for name, value in values.items()}

    def stack(tables: list[tuple[Group, Table]]) -> Table:
        return Table.stacked([Table({**leading(values, table), **table.columns}) for values, table in tables])

    def said(part: Callable[[Result], Sequence[str]], joiner: str = " ") -> list[str]:
        common = [text for text in part(first) if all(text in part(result) for _, result in answers)]
        own = [f"{_label(v)}:{joiner}{text}" for v, r in answers for text in part(r) if text not in common]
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
        _notes(answers),
        (*leading(answers[0][0], first.table), *first.axes),
        groups={_label(value): result for value, result in answers},
        quantities={name: each for _, result in answers for name, each in result.quantities.items()},
        methods=list(dict.fromkeys([*(each for _, result in answers for each in result.methods), GROUPS])),
    )


def _notes(answers: list[tuple[Group, Result]]) -> list[Note]:
    """What holds in every group is said once."""
    common = [note for note in answers[0][1].notes if all(note in result.notes for _, result in answers)]
    own = [(value, note) for value, result in answers for note in result.notes if note not in common]
    return [n if n.code else n._replace(text=f"{_label(value)}: {n.text}") for value, n in own] + common


def _filled_in(answers: list[tuple[Group, Result]], views: list[Table | None]) -> list[tuple[Group, Table]]:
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
