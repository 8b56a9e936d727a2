"""A design with the people who reach each part of it: as plain data, as a table of exits, and as a flowchart."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np

from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.joint import Joint
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted, percent
from decidelang.stats.arithmetic import ratio
from decidelang.topics.design.as_rule import ANSWERS

NO_RESULT = "no result"
MOST_LINES = 80
_KEYS = {"+": "positive", "-": "negative", "?": "missing"}

Node = dict[str, Any]


class Flow(NamedTuple):
    """Who reaches a test or an exit. `figures` has `share`, `posterior` and, on data, `n`, a value a point.

    `branches` are under what is written after the test's name: `+`, `-`, `?` or, for grades, such as ` 2 to 4`.
    """

    label: str
    figures: dict[str, Array]
    branches: dict[str, "Flow"]


def flow_of(tree: Tree, joint: Joint, held: Array) -> Flow:
    """On data a posterior keeps only the share `held` of its distance from the base rate.

    That distance is proportional to Youden's index, so the calls then have the predictive values of unseen cases.
    """
    amounts = [joint.with_target, joint.without_target]
    amounts += [] if joint.cases is None else [joint.pattern_cases.sum(1)]
    stacked = np.stack(amounts)

    def visit(node: Tree | None, rows: Array) -> Flow:
        present, absent, *cases = stacked[..., rows].sum(-1)
        figures = {"share": (present + absent).round(15), "posterior": ratio(present, present + absent)}
        if len(rows) == len(joint.patterns):
            figures["share"] = np.ones(len(joint))
        if cases:
            fitted = figures["posterior"]
            expected = fitted + (1 - held) * (joint.base_rate - fitted)
            figures |= {"posterior": expected, "n": cases[0].round(), "posterior_fitted": fitted}
        if not isinstance(node, Step):
            return Flow(NO_RESULT if node is None else ANSWERS[node], figures, {})
        results, grades = joint.patterns[rows, node.test], joint.grades.get(joint.tests[node.test])
        branches = {}
        for lowest, highest, onward in [*node.branches(joint.sizes[node.test]), (MISSING, MISSING, None)]:
            if len(part := rows[(lowest <= results) & (results <= highest)]):
                sign = f" {grades.span(lowest, highest)}" if grades and lowest != MISSING else "-+?"[lowest]
                branches[sign] = visit(onward, part)
        return Flow(joint.tests[node.test], figures, branches)

    return visit(tree, np.arange(len(joint.patterns)))


def exits(flow: Flow, path: str = "") -> Iterator[tuple[str, Flow]]:
    """Each exit with the results that lead to it, such as `A+ B-`."""
    if not flow.branches:
        yield path.strip() or "no test", flow
    for sign, branch in flow.branches.items():
        comma = "," if sign not in _KEYS and bool(branch.branches) else ""
        yield from exits(branch, f"{path} {flow.label}{sign}{comma}")


def as_data(flow: Flow, place: int, conditions: Mapping[str, str]) -> Node:
    """The design at one point as nested dictionaries.

    Every node has `share` (of all people, those who reach it), `posterior` (of those, the share who have it) and,
    on data, `n` (the cases). An exit also has `decision`: "positive", "negative" or "inconclusive". A test also has
    `test` (its name), `cutoff` (what counts as positive, such as "marker >= 2.5", or "") and the nodes `positive` and
    `negative`; where some cases have no result for it, it has a third node, `missing`, with the decision "no result".
    In place of the first two, a graded test has `grades`, with a node for each run of them, such as "2 to 4".
    """
    figures = {name: float(values[place]) for name, values in flow.figures.items()}
    if not flow.branches:
        return {"decision": flow.label, **figures}
    below = {sign: as_data(branch, place, conditions) for sign, branch in flow.branches.items()}
    branches = {_KEYS[sign]: node for sign, node in below.items() if sign in _KEYS}
    if grades := {sign.strip(): node for sign, node in below.items() if sign not in _KEYS}:
        return {"test": flow.label, "cutoff": "", **figures, "grades": grades, **branches}
    return {"test": flow.label, "cutoff": conditions.get(flow.label, ""), **figures, **branches}


def branches_of(node: Node) -> dict[str, Node]:
    """Under what is written after the test's name."""
    grades = {f" {span}": below for span, below in node.get("grades", {}).items()}
    return grades | {sign: node[key] for sign, key in _KEYS.items() if key in node}


def flowchart(tree: Node, title: str) -> str:
    """In ASCII. A long design is drawn to as many tests as fit."""
    lines = list(_lines(tree))
    depth = max(level for level, _, _ in lines)
    while sum(level <= depth for level, _, _ in lines) > MOST_LINES:
        depth -= 1
    rows = [[title, "people", "posterior", *(["cases"] if "n" in tree else [])]]
    for level, text, node in lines:
        if level <= depth:
            hidden = sum("decision" in below for _, _, below in _lines(node)) if level == depth else 1
            more = f" ... ({counted(hidden, 'exit')})" if hidden > 1 else ""
            cases = [f"{node['n']:,.0f}"] if "n" in node else []
            rows.append([text + more, percent(node["share"]), percent(node["posterior"]), *cases])
    widths = [max(map(_width, column)) for column in zip(*rows)]
    drawn = [
        "  ".join([first + " " * (widths[0] - _width(first)), *map(str.rjust, rest, widths[1:])])
        for first, *rest in rows
    ]
    key = dict.fromkeys(f"{node['test']}+ means {node['cutoff']}" for _, _, node in lines if node.get("cutoff"))
    if len(rows) <= len(lines):
        key[f"Only the first {counted(depth, 'test')} are drawn; `depth {depth}` finds the best design that short."] = (
            None
        )
    return "\n".join([*drawn, *([""] if key else []), *key])


def _width(text: str) -> int:
    return len(text) + sum(east_asian_width(letter) in "WF" for letter in text)


def _lines(node: Node, lead: str = "", indent: str = "", level: int = 0) -> Iterator[tuple[int, str, Node]]:
    if "decision" in node:
        yield level, lead + (NO_RESULT if node["decision"] == NO_RESULT else node["decision"].upper()), node
        return
    yield level, f"{lead}give {node['test']}", node
    branches = branches_of(node)
    for sign, below in branches.items():
        joint, onward = ("`- ", "   ") if sign == [*branches][-1] else ("|- ", "|  ")
        yield from _lines(below, f"{indent}{joint}{node['test']}{sign}: ", indent + onward, level + 1)
