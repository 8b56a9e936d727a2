"""A design with the people who reach each part of it: as a table of exits, and as a flowchart."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.joint import Joint
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted, percent
from decidelang.render.pictures.lettering import width_of
from decidelang.stats.arithmetic import ratio
from decidelang.topics.design.as_rule import ANSWERS

NO_RESULT = "no result"
MOST_LINES = 80


class Flow(NamedTuple):
    """Who reaches a test or an exit. `figures` has `share`, `posterior` and, on data, `n`, a value a point.

    `branches` are under what is written after the test's name: `+`, `-`, `?` or, for grades, such as ` 2 to 4`.
    `cutoff` says what counts as positive, such as "marker >= 2.5".
    """

    label: str
    figures: dict[str, Array]
    branches: dict[str, "Flow"]
    cutoff: str = ""

    def percent(self, name: str) -> str:
        """At the first point."""
        return percent(float(self.figures[name][0]))


def flow_of(tree: Tree, joint: Joint, shrinkage: Array, conditions: Mapping[str, str]) -> Flow:
    """On data a posterior keeps only the share `shrinkage` of its distance from the base rate.

    That distance is proportional to Youden's index, so the calls then have the predictive values of unseen cases.
    """
    counts = [] if joint.cases is None else [joint.pattern_cases.sum(1)]
    stacked = np.stack([joint.with_target, joint.without_target, *counts])

    def visit(node: Tree | None, rows: Array) -> Flow:
        present, absent, *cases = stacked[..., rows].sum(-1)
        figures = {"share": (present + absent).round(15), "posterior": ratio(present, present + absent)}
        if len(rows) == len(joint.patterns):
            figures["share"] = np.ones(len(joint))
        if cases:
            fitted = figures["posterior"]
            expected = fitted + (1 - shrinkage) * (joint.base_rate - fitted)
            figures |= {"posterior": expected, "n": cases[0].round(), "posterior_fitted": fitted}
        if not isinstance(node, Step):
            return Flow(NO_RESULT if node is None else ANSWERS[node], figures, {})
        test, results, branches = joint.tests[node.test], joint.patterns[rows, node.test], {}
        grades = joint.grades.get(test)
        for lowest, highest, onward in [*node.branches(joint.sizes[node.test]), (MISSING, MISSING, None)]:
            if len(part := rows[(lowest <= results) & (results <= highest)]):
                sign = f" {grades.span(lowest, highest)}" if grades and lowest != MISSING else "-+?"[lowest]
                branches[sign] = visit(onward, part)
        return Flow(test, figures, branches, "" if grades else conditions.get(test, ""))

    return visit(tree, np.arange(len(joint.patterns)))


def exits(flow: Flow, path: str = "") -> Iterator[tuple[str, Flow]]:
    """Each exit with the results that lead to it, such as `A+ B-`."""
    if not flow.branches:
        yield path.strip() or "no test", flow
    for sign, branch in flow.branches.items():
        comma = "," if sign.startswith(" ") and branch.branches else ""
        yield from exits(branch, f"{path} {flow.label}{sign}{comma}")


def flowchart(whole: Flow, title: str) -> str:
    """In ASCII, at the first point. A long design is drawn to as many tests as fit."""
    lines = list(_lines(whole))
    depth = max(level for level, _, _ in lines)
    while sum(level <= depth for level, _, _ in lines) > MOST_LINES:
        depth -= 1
    rows = [[title, "people", "posterior", *(["cases"] if "n" in whole.figures else [])]]
    for level, text, flow in lines:
        if level <= depth:
            hidden = len([*exits(flow)]) if level == depth else 1
            more = f" ... ({counted(hidden, 'exit')})" if hidden > 1 else ""
            cases = [f"{flow.figures['n'][0]:,.0f}"] if "n" in flow.figures else []
            rows.append([text + more, flow.percent("share"), flow.percent("posterior"), *cases])
    first, *others = (max(map(width_of, column)) for column in zip(*rows))
    drawn = ["  ".join([text + " " * (first - width_of(text)), *map(str.rjust, rest, others)]) for text, *rest in rows]
    key = [*dict.fromkeys(f"{flow.label}+ means {flow.cutoff}" for _, _, flow in lines if flow.cutoff)]
    if len(rows) <= len(lines):
        key += [f"Only the first {counted(depth, 'test')} are drawn; `depth {depth}` finds the best design that short."]
    return "\n".join([*drawn, *([""] if key else []), *key])


def _lines(flow: Flow, lead: str = "", indent: str = "", level: int = 0) -> Iterator[tuple[int, str, Flow]]:
    text = f"give {flow.label}" if flow.branches else NO_RESULT if flow.label == NO_RESULT else flow.label.upper()
    yield level, lead + text, flow
    for sign, below in flow.branches.items():
        joint, onward = ("`- ", "   ") if sign == [*flow.branches][-1] else ("|- ", "|  ")
        yield from _lines(below, f"{indent}{joint}{flow.label}{sign}: ", indent + onward, level + 1)
