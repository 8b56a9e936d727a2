"""A design as a rule, so that it is scored, compared, swept and cross-validated like any other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design.find import DesignCuts, find
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.tree import Step, Tree, decide
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted, Strategy
from decidelang.core.errors import DecideError
from decidelang.core.vector import NEGATIVE, POSITIVE, Array
from decidelang.core.words import as_code
from decidelang.engine.grades import Grades
from decidelang.language.sweeps import Grid
from decidelang.plugin.rule import Rule
from decidelang.session.models import Combination
from decidelang.sources.declared import TARGETS

ANSWERS = {POSITIVE: "positive", NEGATIVE: "negative", INCONCLUSIVE: "inconclusive"}
_LONGEST_DESCRIPTION = 400


def _best_sequence(train: Joint, costs: Costs, **asked: Any) -> Fitted:
    """The best sequence of tests, each chosen in the light of earlier results."""
    batch: Any = slice(None) if train.base_rate.ndim else np.newaxis
    goal = _goal(asked)
    found = find(train[batch], costs[batch], goal if goal.thrift is None else goal.relaxed)

    def decisions(patterns: Array) -> Decisions:
        if len(found.trees) == 1:
            return decide(found.first, patterns)
        calls, used = map(np.stack, zip(*(decide(tree, patterns) for tree in found.trees)))
        return Decisions(calls[found.which], used[found.which])

    def describe() -> str:
        written = expression(found.first, train.tests, train.grades)
        return written if len(written) <= _LONGEST_DESCRIPTION else "follow the flowchart that `design` gave"

    proof = found.proofs[0]
    notes = ["The design does not meet its targets: it is the nearest that there is."] if proof.shortfall else []
    notes += [] if proof.proven else ["The search for a design reached its limit, so a better one may exist."]
    return Fitted(decisions, describe, notes, found)


class _ChoosingCuts(Rule):
    def strategy(
        self, name: str, tests: Sequence[str], arguments: Sequence[Any] = (), keywords: Mapping[str, Any] | None = None
    ) -> Strategy:
        search = DesignCuts(_goal(keywords or {})._replace(thrift=None))
        refits = search.goal.most_draws(len(tests))
        return replace(super().strategy(name, tests, arguments, keywords), cut_search=search, most_refits=refits)


design = _ChoosingCuts(_best_sequence, "design", example="design", batched=True, handles_missing=True, graded=True)


def goal_at(combination: Combination, at: Grid) -> Goal:
    """What a design is asked to do at the first of these points."""
    return _goal(combination.settled(at)[1])


def _goal(asked: Mapping[str, Any]) -> Goal:
    for name in (*TARGETS, "inconclusive"):
        if name in asked and (asked[name] is None or not -1e-12 <= asked[name] <= 1 + 1e-12):
            raise DecideError(f"`{name}` leaves the range 0 to 1 along the sweep.", "Sweep it within that range.")
    targets = tuple((name, float(asked[name])) for name in TARGETS if name in asked)
    return Goal(targets, **{name: value for name, value in asked.items() if name not in TARGETS})


def expression(tree: Tree, tests: Sequence[str], grades: Mapping[str, Grades]) -> str:
    """The tree as a `rule` statement reads it: the same calls, from the same tests in the same order."""
    names = [f"`{test}`" if test in ANSWERS.values() else as_code(test) for test in tests]

    def written(node: Tree) -> str:
        if not isinstance(node, Step):
            return ANSWERS[node]
        name, positive, negative = names[node.test], node.positive, node.negative
        opposite = f"!{name}"
        if own := grades.get(tests[node.test]):
            name, opposite = f"{name} {own.at_least(node.cut)}", f"{name} {own.at_most(node.cut - 1)}"
        if (positive, negative) == (POSITIVE, NEGATIVE):
            return name
        if isinstance(positive, Step) and not isinstance(negative, Step):
            name, positive, negative = opposite, negative, positive
        inner = f"({text})" if (text := written(positive)).startswith("if (") else text
        return f"if ({name}) {inner} else {written(negative)}"

    return written(tree)
