"""The one driver of `where`, `by` and sweeps, so that a verb answers for one group of rows at one point."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.notes import Method, Note, warning
from decidelang.core.progress import tracked
from decidelang.core.quantities import SHARED
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Deferred, Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Cell, cell_text
from decidelang.core.words import counted, listing, quoted
from decidelang.data.dataset import Dataset, RowExpression
from decidelang.data.subset import Subset
from decidelang.language.sweeps import Grid, Swept, free_name
from decidelang.session.invocation import Invocation
from decidelang.session.state import State
from decidelang.syntax import nodes

Group = dict[str, Cell]
MAX_GROUPS, MAX_POINTS = 100, 2000
GROUPS = Method("Groups", "Each group was judged by itself. No test of a difference between groups was made.")
SWEEPS = Method(
    "Sweeps",
    "Every figure was worked out anew, and every rule refitted, at each point of the sweep. A crossing between two"
    " points is placed by linear interpolation.",
)
_MOST_ROWS_SHOWN = 28


def answer(call: Invocation) -> Result | None:
    """Run a statement; a question, on the rows that it chooses."""
    if not call.statement.query:
        return call.statement.run(call)
    if not (subset := _subset(call)):
        return _answered(call, lambda: call.statement.run(call))
    whole = call.state.dataset()
    data = _where(call, subset, whole)
    result = _by(call, subset, data) if subset.by else _on_rows(call, subset, data)
    call.session.state = replace(call.state, data=replace(whole, latent=call.state.dataset().latent), subset=Subset())
    return result


def _answered(call: Invocation, run: Callable[[], Result | None]) -> Result:
    """With the claims that were made for it, and the labels of its topic's columns."""
    call.families = []
    result = run()
    assert result is not None
    families, call.families = call.families, []
    withheld = not result.verdict and any(note.key == "incorporation" for note in result.notes)
    claims = [] if withheld else [claim for family in families for claim in family.claims]
    methods = [*result.methods, *(each for family in families for each in family.methods)]
    return replace(
        result,
        claims=Table.stacked([result.claims, Claim.table(claims)]) if claims else result.claims,
        methods=[*methods, SWEEPS] if result.axes and not result.groups else methods,
        quantities={**SHARED, **call.statement.quantities, **result.quantities},
    )


def _subset(call: Invocation) -> Subset:
    """A statement may have a `by` of its own, which chooses no rows."""
    asked = {word: values for word, values in call.lists.items() if word not in call.statement.options}
    by: dict[str, RowExpression] = {}
    for item in asked.get("by", ()):
        for node in item.arguments if isinstance(item, nodes.Call) and item.function.name == "c" else [item]:
            with located(node.span):
                if isinstance(node, nodes.Group | nodes.Call):
                    expression = call.state.row_expression(node.inner if isinstance(node, nodes.Group) else node)
                    name = expression.text
                elif node.span.text == "outcome" and (outcome := _outcome_to_group_by(call.state.dataset())):
                    expression, name = RowExpression(outcome.node, outcome.variables), outcome.text
                else:
                    expression = RowExpression(nodes.Name(node.span, name := call.column(node)), {})
                if by.setdefault(name, expression) is not expression:
                    raise DecideError(f"`{name}` is named twice.", "Name each one once.")
    return Subset(call.state.row_expression(asked["where"][0]) if "where" in asked else None, tuple(by.items()))


def _outcome_to_group_by(data: Dataset) -> RowExpression | None:
    return None if data.fitting.table.find("outcome") or data.follow_up else data.outcome


def _on_rows(call: Invocation, subset: Subset, data: Dataset) -> Result:
    call.session.state = replace(call.state, data=data, subset=subset)
    return _answered(call, lambda: call.statement.run(call))


def _where(call: Invocation, subset: Subset, data: Dataset) -> Dataset:
    if subset.where is None:
        return data
    sheets, only = [], f"Only where {subset.where.text}"
    for sheet in data.sheets:
        met = subset.met(sheet)
        if not (kept := np.count_nonzero(met == POSITIVE)):
            problem = f"No row of {sheet.name} meets this condition."
            raise DecideError(problem, "Check it against `summary(data)`.", subset.where.node.span)
        unknown = np.count_nonzero(met == MISSING)
        gaps = f"; it is unknown in {unknown:,}, which are left out" if unknown else ""
        call.note(warning("where", f"{only}: {kept:,} of the {len(met):,} rows of {sheet.name}{gaps}.", f"{only}."))
        sheets.append(replace(sheet, keep=met == POSITIVE))
    return data.with_sheets(sheets)


def _by(call: Invocation, subset: Subset, data: Dataset) -> Result:
    of_rows, values = subset.groups(data.sheets)
    kept = np.concatenate([of[sheet.chosen] for of, sheet in zip(of_rows, data.sheets)])
    numbers, names = np.flatnonzero(np.bincount(kept + 1)[1:]), list(map(quoted, values.columns))
    if not 0 < len(numbers) <= MAX_GROUPS:
        have = f"have {counted(len(numbers), 'combination')}" if names[1:] else f"has {counted(len(numbers), 'value')}"
        raise DecideError(
            f"{listing(names)} {have}; `by` takes from 1 to the limit of {MAX_GROUPS} groups.",
            "Make fewer with a condition, as in `by (age > 50)`.",
            call.options["by"].span,
        )
    if ungrouped := np.count_nonzero(kept == MISSING):
        call.note(warning("no_group", f"Left out for having no {listing(names, 'or')}: {counted(ungrouped, 'row')}."))
    answers, bases, failures, call.questions = [], {}, [], len(numbers)
    groups = [*zip(numbers, values.take(numbers).rows())]
    for number, group in tracked(groups, f"Answering by {listing(values.columns)}"):
        told, call.group = len(call.notes), ", ".join(map(cell_text, group.values()))
        sheets = [replace(sheet, keep=sheet.chosen & (of == number)) for sheet, of in zip(data.sheets, of_rows)]
        try:
            result = _on_rows(call, subset, data.with_sheets(sheets))
        except DecideError as error:
            failures.append(error)
            call.notes[told:] = [warning("no_answer", f"No answer for {_label(group)}. {error.message}")]
        else:
            answers.append((group, replace(result, notes=list(dict.fromkeys([*call.notes[told:], *result.notes])))))
            bases[_label(group)] = call.for_groups
            del call.notes[told:]
    if not answers:
        raise failures[0]
    stacked, call.questions = _side_by_side(answers), 1
    if (compare := call.between_groups) and len(answers) > 1:
        return _answered(call, lambda: compare(stacked, bases))
    return replace(stacked, methods=[*stacked.methods, GROUPS])


def over_points(
    call: Invocation,
    answer_at: Callable[[Grid], Result],
    axes: Container[str],
    telling: Container[str] = (),
    consistent: Array | bool = True,
) -> Result:
    """The answers at each point of some axes. Along those that are `telling`, each is another chance to find something.

    A sweep has the notes and pictures of its first point, and no verdict.
    """
    state = call.state
    if not (grid := Grid.crossing(state.axes, axes)).points:
        result = answer_at(grid)
        return replace(result, notes=[*result.notes, *sweep_notes(state, grid, np.ones(1, dtype=bool))])
    check_points(grid)
    answers, questions, possible = [], call.questions, possible_points(state, grid, consistent)
    call.questions *= math.prod(len(state.axes[axis]) for axis in grid.points if axis in telling)
    try:
        for point in tracked(np.flatnonzero(possible).tolist(), "Sweeping"):
            at = grid.point(point)
            values: Group = {axis: at.points[axis].item() for axis in at.points}
            answers.append((values, _answered(call, partial(answer_at, at))))
    finally:
        call.questions = questions
    stacked, first = _stacked(answers), answers[0][1]
    views = []
    for view in stacked.shown:
        table, part = some_points(view.table, len(answers))
        views.append(view._replace(table=table, title="; ".join(filter(None, [view.title, part]))))
    notes = [*first.notes, *sweep_notes(state, grid, possible)]
    stacked = replace(stacked, views=views, notes=notes, pictures=first.pictures)
    return replace(stacked, blocks=first.blocks, verdict=first.verdict) if len(grid) == 1 else stacked


def check_points(grid: Grid, limit: int = MAX_POINTS) -> None:
    if len(grid) > limit:
        problem = f"{len(grid):,} sweep points are past the limit of {limit:,} on these data."
        raise DecideError(problem, "Use a coarser sweep.")


def possible_points(state: State, grid: Grid, consistent: Array | bool = True) -> Array:
    if not (possible := state.sensible(grid) & consistent).any():
        raise DecideError("The declarations are impossible at every point of the sweep.", "Check them with `show`.")
    return possible


def sweep_notes(state: State, grid: Grid, possible: Array) -> list[Note]:
    idle = (name for name in state.axes if name not in grid.points and isinstance(state.variables.get(name), Swept))
    notes = [warning("unused_axis", f"Nothing here uses the axis `{name}`.") for name in idle]
    if len(impossible := np.flatnonzero(~possible)):
        where = f"{len(impossible):,} of the {len(grid):,} points, first at {grid.label(impossible[0])}"
        notes.append(warning("impossible_points", f"The declarations are impossible at {where}; those are NA."))
    return notes


def some_points(table: Table, points: int) -> tuple[Table, str]:
    """Of a table with equally many rows for each point, as many evenly spaced points as suit a screen."""
    each = max(1, len(table) // points)
    room = max(3, _MOST_ROWS_SHOWN // each)
    if points <= room:
        return table, ""
    chosen = np.linspace(0, points - 1, min(room, 9)).round().astype(int)
    title = f"{len(chosen)} of {points:,} points (the table has them all)"
    return table.take((chosen[:, None] * each + np.arange(each)).ravel()), title


def _label(values: Group) -> str:
    """As in `sex = f, (age > 50) = TRUE`."""
    return ", ".join(
        f"{f'({name})' if set(name) & set('<=>&|') else name} = {cell_text(value)}" for name, value in values.items()
    )


def _stacked(answers: list[tuple[Group, Result]]) -> Result:
    """The tables of several answers, each led by the values of its group or point."""
    first = answers[0][1]

    def leading(values: Group, table: Table) -> dict[str, list[Cell]]:
        return {free_name(name, table.columns): [value] * len(table) for name, value in values.items()}

    def stack(tables: list[tuple[Group, Table]]) -> Table:
        return Table.stacked([Table({**leading(values, table), **table.columns}) for values, table in tables])

    def stacked_extra(name: str) -> Table:
        return stack([(value, result.extra[name]) for value, result in answers if name in result.extra])

    extras = dict.fromkeys(name for _, result in answers for name in result.extra)
    views = [_keyed(result.shown) for _, result in answers]
    keys = dict.fromkeys(key for keyed in views for key in keyed)
    claims = [(value, result.claims) for value, result in answers if len(result.claims)]
    return Result(
        stack([(value, result.table) for value, result in answers]),
        Deferred({name: partial(stacked_extra, name) for name in extras}),
        [View(stack(_filled_in(answers, [keyed.get(key) for keyed in views])), *key[0]) for key in keys],
        axes=(*leading(answers[0][0], first.table), *first.axes),
        claims=stack(claims) if claims else first.claims,
        on_paper={screen: paper for _, result in answers for screen, paper in result.on_paper.items()},
        quantities={name: each for _, result in answers for name, each in result.quantities.items()},
        methods=list(dict.fromkeys(each for _, result in answers for each in result.methods)),
    )


def _side_by_side(answers: list[tuple[Group, Result]]) -> Result:
    """The groups' answers as one. What holds in every group is said once."""

    def said(part: Callable[[Result], Sequence[Any]], led: Callable[[str, Any], Any]) -> list[Any]:
        common = [each for each in part(answers[0][1]) if all(each in part(result) for _, result in answers)]
        return [led(_label(v), each) for v, result in answers for each in part(result) if each not in common] + common

    return replace(
        _stacked(answers),
        blocks=said(lambda result: result.blocks, "{}:\n{}".format),
        verdict=said(lambda result: result.verdict, "{}: {}".format),
        notes=said(
            lambda result: result.notes, lambda label, n: n if n.code else n._replace(text=f"{label}: {n.text}")
        ),
        groups={_label(value): result for value, result in answers},
    )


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
