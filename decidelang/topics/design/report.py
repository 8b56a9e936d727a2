"""Puts together everything that `design` gives back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from decidelang.answers.frequencies import frequencies
from decidelang.answers.rule_pictures import About
from decidelang.answers.scoreboard import scoreboard
from decidelang.core.notes import Method, Note, method, recipe, warning
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, Table
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import as_code, counted
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination
from decidelang.sources.evidence import Evidence, Row
from decidelang.topics.design import wording
from decidelang.topics.design.along_sweep import DesignsFound
from decidelang.topics.design.as_rule import expression
from decidelang.topics.design.chart import as_data, flowchart
from decidelang.topics.design.notes import design_notes
from decidelang.topics.design.pictures import of_design
from decidelang.topics.design.tradeoffs import Tradeoffs

_DESIGN = Method(
    "Design",
    "A design chooses each test in the light of earlier results. Without targets it has the least expected loss"
    " plus cost of tests; with targets it is the cheapest that meets them. It never chooses at random. A test"
    " with grades may lead a different way from each, and is paid for once.",
)
MOST_DRAWN = 6
_FOR_NEW_CASES = "Paste {} into a script about new cases. These cases chose it, so they cannot score it."


def report(call: Invocation, evidence: Evidence, made: Combination, row: Row) -> Result:
    """A design with cut-offs of its own is pasted with its tests; of several designs, each gets tests of its own."""
    result, designs = scoreboard(evidence, [replace(row, fitted=None)], made), DesignsFound(evidence, made, row)
    own_cuts = evidence.has_own_cuts(made)
    swept, goal, tests = len(evidence.grid) > 1, designs.parts[0].goal, row.model.tests
    taken = {*call.state.tests, *call.state.models, *call.session.rules}
    trees, blocks, notes = {}, [], design_notes(designs)
    for number, tree in enumerate(designs.trees[:MOST_DRAWN], 1):
        point, flow = designs.first_flow(number - 1)
        title = f"{row.name} {number}, at {evidence.grid.label(point)}" if swept else row.name
        cuts, tag = designs.cuts[number - 1], "_".join(filter(None, [call.group, str(number) * swept]))
        trees[title] = as_data(flow, 0, evidence.conditions | cuts)
        pasted = {test: _free_name(f"{test}_{tag}", taken) if tag else test for test in cuts if own_cuts or tag}
        lines = [_declaration(evidence, point, test, name, cuts[test]) for test, name in pasted.items()]
        name = _free_name(f"{row.name.partition('(')[0]}_{tag or 'rule'}", taken)
        lines.append(
            f"rule {as_code(name)} = {expression(tree, [pasted.get(test, test) for test in tests], designs.grades)}"
        )
        blocks.append(flowchart(trees[title], title))
        if row.scored == "cross-validated":
            notes += [
                recipe("for_new_cases", _FOR_NEW_CASES.format(name)),
                Note("design_rule", "recipe", "\n".join(lines), code=True),
            ]
        else:
            blocks.append("\n".join(lines))
    if len(designs.trees) > MOST_DRAWN:
        text = f"The first {MOST_DRAWN} of {len(designs.trees):,} designs are drawn; `designs` has them all."
        notes.append(warning("designs_not_drawn", text))

    status = {"meets_targets": designs.where(designs.meets_targets())} if goal.targets else {}
    status |= {"proven": designs.where([proof.proven for proof in designs.proofs])} if goal.constrained else {}
    extra: dict[str, Callable[[], Table]] = {name: partial(result.extra.__getitem__, name) for name in result.extra}
    extra["exits"] = designs.exits
    tradeoffs = Tradeoffs(designs, call.state)
    if len(evidence.grid) <= tradeoffs.most_points:
        extra |= {"frontier": tradeoffs.frontier, "worth": tradeoffs.worth}
    else:
        text = (
            f"With these tests, `frontier` and `worth` come only for up to {counted(tradeoffs.most_points, 'point')}."
        )
        notes.append(method("no_tradeoffs", text))
    if evidence.grid.points:
        extra |= {"designs": partial(_along_sweep, designs, status), "changes": designs.changes}
    told = frequencies(evidence, row, wording.subject(designs) if row.scored == "cross-validated" else "")
    return replace(
        result,
        table=result.table.with_columns(status),
        extra=Deferred(extra),
        views=_views(result, designs),
        blocks=blocks,
        verdict=wording.sweep_verdict(designs) if swept else [*wording.verdict(designs), *told],
        notes=[*notes, *result.notes, *([] if goal.targets else [evidence.cost_note()])],
        methods=[result.methods[0], _DESIGN, *result.methods],
        pictures=partial(of_design, About.of(evidence, [row]), trees, bool(designs.parts[0].batch.costs.tests.any())),
    )


def _views(scored: Result, designs: DesignsFound) -> list[View]:
    """A screen gets one row a point, as the flowchart and the verdict say the rest."""
    table, title = some_points(scored.table, len(designs.grid))
    swept = len(designs.grid) > 1
    spent = ["loss", "cost" if (table["cost"] > 0).any() else "tests_used"] if swept or not designs.on_data else []
    figures = with_intervals(["sens", "spec", "ppv", "npv"])
    complete = [view for view in scored.shown_on("screen") if "sens_complete" in view.table]
    shown = table.select(
        [
            *scored.axes,
            *([] if swept else ["rule"]),
            *figures,
            *(["inconclusive"] if (table["inconclusive"] > 0).any() and not complete else []),
            *spent,
        ]
    )
    on_screen = [View(shown, title), *complete]
    on_paper = [view._replace(only="paper") for view in scored.shown_on("paper")]
    return [*(view._replace(only="screen") for view in on_screen), *on_paper]


def _along_sweep(designs: DesignsFound, status: dict[str, Vector]) -> Table:
    def by_design(texts: list[str]) -> Vector:
        return Vector.of([*texts, None]).take(designs.which)

    written = by_design([expression(tree, designs.row.model.tests, designs.grades) for tree in designs.trees])
    columns = {"number": np.where(designs.which < 0, np.nan, designs.which + 1), **status, "design": written}
    if any(designs.cuts):
        columns["positive_when"] = by_design(["; ".join(cuts.values()) for cuts in designs.cuts])
    return designs.grid.table(columns, np.arange(len(designs.grid)))[0]


def _free_name(wanted: str, taken: set[str]) -> str:
    return next(name for number in count(1) if (name := wanted + (f"_{number}" if number > 1 else "")) not in taken)


def _declaration(evidence: Evidence, point: int, test: str, name: str, condition: str) -> str:
    cost = float(evidence.costs([test], evidence.grid.point(point)).tests[0, 0])
    return f"test {as_code(name)} = {condition}" + (f" cost {cell_text(cost)}" if cost else "")
