"""Puts together everything that `design` gives back."""

from dataclasses import replace
from itertools import count

import numpy as np

from decidelang.core.result import Result
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import as_code, counted, listing
from decidelang.session.answers.frequencies import frequencies
from decidelang.session.answers.scoreboard import scoreboard
from decidelang.session.evidence.base import Evidence, Row
from decidelang.session.state import DataTest
from decidelang.syntax import nodes
from decidelang.topics.design import wording
from decidelang.topics.design.along_sweep import DesignsFound
from decidelang.topics.design.as_rule import expression
from decidelang.topics.design.chart import as_data, flowchart
from decidelang.topics.design.notes import design_notes
from decidelang.topics.design.tradeoffs import TRAINING, Tradeoffs

MOST_DRAWN = 6


def report(evidence: Evidence, row: Row, taken: set[str], group: str, own_cuts: bool) -> Result:
    """`taken` are the names that a pasted rule may not have. With `own_cuts`, its tests must be pasted too;
    where there are several designs, each gets tests of its own.

    `detail["tree"]` is the design as `chart.as_data` describes it. Under a sweep it is the first design, and
    `detail["trees"]` has each one that is drawn, by its title.
    """
    result, swept_designs = scoreboard(evidence, [replace(row, fitted=None)]), DesignsFound(evidence, row)
    swept, goal, tests = len(evidence.grid) > 1, swept_designs.parts[0].goal, row.combination.tests
    trees, blocks = {}, []
    for number, tree in enumerate(swept_designs.trees[:MOST_DRAWN], 1):
        point, flow = swept_designs.first_flow(number - 1)
        title = f"{row.name} {number}, at {evidence.grid.label(point)}" if swept else row.name
        cuts, tag = swept_designs.cuts[number - 1], "_".join(filter(None, [group, str(number) * swept]))
        trees[title] = as_data(flow, 0, _conditions(evidence) | cuts)
        pasted = {test: _free_name(f"{test}_{tag}", taken) if tag else test for test in cuts if own_cuts or tag}
        lines = [_declaration(evidence, point, test, name, cuts[test]) for test, name in pasted.items()]
        name = _free_name(f"{row.name.partition('(')[0]}_{tag or 'rule'}", taken)
        lines.append(f"rule {as_code(name)} = {expression(tree, [pasted.get(test, test) for test in tests])}")
        blocks += [flowchart(trees[title], title), "\n".join(lines)]

    notes, extra = design_notes(swept_designs), {"exits": swept_designs.exits()}
    if len(swept_designs.trees) > MOST_DRAWN:
        notes.append(
            f"The first {MOST_DRAWN} of {len(swept_designs.trees):,} designs are drawn; `designs` has them all."
        )
    tradeoffs = Tradeoffs(swept_designs)
    if len(evidence.grid) > tradeoffs.most_points:
        notes.append(
            f"With these tests, `frontier` and `worth` come only for up to {counted(tradeoffs.most_points, 'point')}."
        )
    else:
        extra |= tradeoffs.tables()
        if tradeoffs.scored == TRAINING:
            notes.append("To save time, `frontier` and `worth` are scored on the training cases, which flatter them.")
    status = {"meets_targets": swept_designs.whether(lambda proof: not proof.shortfall)} if goal.targets else {}
    status |= {"proven": swept_designs.whether(lambda proof: proof.proven)} if goal.constrained else {}
    if evidence.grid.points:
        written = Vector.of([*(expression(tree, tests) for tree in swept_designs.trees), None]).take(
            swept_designs.which
        )
        columns = {
            "number": np.where(swept_designs.which < 0, np.nan, swept_designs.which + 1),
            **status,
            "design": written,
        }
        if any(swept_designs.cuts):
            columns["positive_when"] = Vector.of([*("; ".join(c.values()) for c in swept_designs.cuts), None]).take(
                swept_designs.which
            )
        extra |= {
            "designs": evidence.grid.table(columns, np.arange(len(evidence.grid)))[0],
            "changes": swept_designs.changes(),
        }
    told = replace(row, name=wording.LEARNED_THIS_WAY) if row.scored == "cross-validated" else row
    tables = f"After `r <- design`, there is more in {listing(f'`r${name}`' for name in extra)}."
    return replace(
        result,
        table=result.table.with_columns(status),
        extra={**result.extra, **extra},
        blocks=blocks,
        verdict=wording.sweep_verdict(swept_designs)
        if swept
        else [*wording.verdict(swept_designs), *frequencies(evidence, told)],
        notes=[*notes, *result.notes, *([] if goal.targets else [evidence.cost_note()]), tables],
        detail={**result.detail, "tree": next(iter(trees.values())), "trees": trees},
    )


def _free_name(wanted: str, taken: set[str]) -> str:
    return next(name for number in count(1) if (name := wanted + f"_{number}" * (number > 1)) not in taken)


def _conditions(evidence: Evidence) -> dict[str, str]:
    """What counts as positive, for the tests from data that are more than a yes/no column."""
    return {
        name: test.expression.text
        for name, test in evidence.state.tests.items()
        if isinstance(test, DataTest) and not isinstance(test.expression.node, nodes.Name)
    }


def _declaration(evidence: Evidence, point: int, test: str, name: str, condition: str) -> str:
    cost = float(evidence.costs([test], evidence.grid.point(point)).tests[0, 0])
    return f"test {as_code(name)} = {condition}" + f" cost {cell_text(cost)}" * bool(cost)
