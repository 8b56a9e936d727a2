"""The one driver of `where`, `by` and sweeps, so that a verb answers for one group of rows at one point."""

import math
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.notes import Method, Note, warning
from decidelang.core.progress import tracked
from decidelang.core.quantities import SHARED
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Deferred, Table, free_name
from decidelang.core.vector import MISSING, POSITIVE, Array, Cell, Vector, cell_text
from decidelang.core.words import counted, listing, quoted
from decidelang.data.dataset import Dataset, RowExpression
from decidelang.data.subset import Subset
from decidelang.language.sweeps import Grid, Swept
from decidelang.session.invocation import Invocation, distinct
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
_MOST_FITTED, _VALUES_A_FIT = 12_000_000, 10_000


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
    methods = [*result.methods, *call.methods, *(each for family in families for each in family.methods)]
    return replace(
        result,
        claims=Table.stacked([result.claims, Claim.table(claims)]) if claims else result.claims,
        methods=[*methods, SWEEPS] if result.axes and not result.groups else methods,
        quantities={**SHARED, **call.statement.quantities, **result.quantities},
    )


def _subset(call: Invocation) -> Subset:
    """A statement may have a `by` of its own, which chooses no rows."""
    asked = {word: values for word, values in call.lists.items() if word not in call.statement.options}
    items: list[nodes.Node] = []
    for item in asked.get("by", ()):
        items += item.arguments if isinstance(item, nodes.Call) and item.function.name == "c" else [item]
    by = tuple(_grouping(call, node) for node in items)
    distinct((name, node) for (name, _), node in zip(by, items))
    return Subset(call.state.row_expression(asked["where"][0]) if "where" in asked else None, by)


def _grouping(call: Invocation, node: nodes.Node) -> tuple[str, RowExpression]:
    """With the name of its column in the answer."""
    with located(node.span):
        data = call.state.dataset()
        if isinstance(node, nodes.Group | nodes.Call):
            expression = call.state.bracketed(node)
            return expression.text, expression
        if node.span.text == "outcome" and data.outcome and not (data.follow_up or call.state.table.find("outcome")):
            return data.outcome.text, RowExpression(data.outcome.node, data.outcome.variables)
        return (name := call.column(node)), RowExpression(nodes.Name(node.span, name), {})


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
        call.warn("where", f"{only}: {kept:,} of the {len(met):,} rows of {sheet.name}{gaps}.", f"{only}.")
        sheets.append(replace(sheet, keep=met == POSITIVE))
    return data.with_sheets(sheets)


def _by(call: Invocation, subset: Subset, data: Dataset) -> Result:
    of_rows, values = subset.groups(data.sheets)
    kept = np.concatenate([of[sheet.chosen] for of, sheet in zip(of_rows, data.sheets)])
    numbers, names = np.flatnonzero(np.bincount(kept + 1)[1:]), list(map(quoted, values.columns))
    if not 0 < len(numbers) <= MAX_GROUPS:
        have = f"have {counted(len(numbers), 'combination')}" if names[1:] else f"has {counted(len(numbers), 'value')}"
        problem = f"{listing(names)} {have}; `by` takes from 1 to the limit of {MAX_GROUPS} groups."
        raise DecideError(problem, "Make fewer with a condition, as in `by (age > 50)`.", call.options["by"].span)
    if ungrouped := np.count_nonzero(kept == MISSING):
        call.warn("no_group", f"Left out for having no {listing(names, 'or')}: {counted(ungrouped, 'row')}.")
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
    return stacked.adding(methods=[GROUPS])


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
        return answer_at(grid).adding(notes=sweep_notes(state, grid, np.ones(1, dtype=bool)))
    check_points(grid, MAX_POINTS // call.questions)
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
        with_view = {tuple(row.values()) for row in view.table.select(stacked.axes[: len(grid.points)]).rows()}
        table, part = some_points(view.table, max(len(with_view), 1))
        views.append(view._replace(table=table, title="; ".join(filter(None, [view.title, part]))))
    notes = [*first.notes, *sweep_notes(state, grid, possible)]
    stacked = replace(stacked, views=views, notes=notes, pictures=first.pictures)
    return replace(stacked, blocks=first.blocks, verdict=first.verdict) if len(grid) == 1 else stacked


def check_points(grid: Grid, limit: int = MAX_POINTS) -> None:
    check_limit(len(grid), limit, "sweep points", "Use a coarser sweep.", "on these data")


def check_fits(grid: Grid, values: int, groups: int) -> None:
    """Keep to about a minute a regression that is cross-validated at each point, on so many rows times predictors."""
    check_points(grid, min(MAX_POINTS, max(1, _MOST_FITTED // (_VALUES_A_FIT * groups + values))))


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
    names = (f"({name})" if set(name) & set("<=>&|") else name for name in values)
    return ", ".join(f"{name} = {cell_text(value)}" for name, value in zip(names, values.values()))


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
    claims = [(value, result.claims) for value, result in answers if len(result.claims)]
    return Result(
        stack([(value, result.table) for value, result in answers]),
        Deferred({name: partial(stacked_extra, name) for name in extras}),
        [View(stack(tables), *words) for words, tables in _matching_views(answers)],
        axes=(*leading(answers[0][0], first.table), *first.axes),
        claims=stack(claims) if claims else first.claims,
        on_paper={screen: paper for _, result in answers for screen, paper in result.on_paper.items()},
        quantities={name: each for _, result in answers for name, each in result.quantities.items()},
        methods=list(dict.fromkeys(each for _, result in answers for each in result.methods)),
    )


def _side_by_side(answers: list[tuple[Group, Result]]) -> Result:
    """The groups' answers as one. What holds in every group is said once."""

    def said(part: str, led: Callable[[str, Any], Any]) -> list[Any]:
        parts = [(_label(group), getattr(result, part)) for group, result in answers]
        common = [each for each in parts[0][1] if all(each in own for _, own in parts)]
        return [led(label, each) for label, own in parts for each in own if each not in common] + common

    return replace(
        _stacked(answers),
        blocks=said("blocks", "{}:\n{}".format),
        verdict=said("verdict", "{}: {}".format),
        notes=said("notes", lambda label, note: note if note.code else note._replace(text=f"{label}: {note.text}")),
        groups={_label(value): result for value, result in answers},
    )


def _matching_views(answers: list[tuple[Group, Result]]) -> Iterator[tuple[Any, list[tuple[Group, Table]]]]:
    """The words of each view, and its table in each answer that has it. Views with the same words go by their order.

    A column that one answer's view has is not missing in the others: it just did not seem worth showing there.
    """
    matched: dict[tuple[Any, int], list[tuple[Group, Table]]] = {}
    names: dict[tuple[Any, int], dict[str, Vector]] = {}
    for group, result in answers:
        words = [view[1:] for view in result.shown]
        for place, view in enumerate(result.shown):
            key = words[place], words[:place].count(words[place])
            whole = result.table if len(view.table) == len(result.table) else view.table
            matched.setdefault(key, []).append((group, whole.with_columns(view.table.columns)))
            names.setdefault(key, {}).update(view.table.columns)
    return ((key[0], [(group, table.select(names[key])) for group, table in found]) for key, found in matched.items())
