"""The formula, combination or design that a statement names."""

from decidelang.core.errors import unknown
from decidelang.core.notes import Note, warning
from decidelang.session.combination import Combination, alone
from decidelang.session.formula import KeptFormula
from decidelang.session.invocation import Invocation
from decidelang.session.rules_compared import made_under
from decidelang.session.state import State
from decidelang.syntax.nodes import Name, Node
from decidelang.topics.bedside.finished_formula import FinishedFormula
from decidelang.topics.bedside.finished_rule import FinishedRule


def kept_as(state: State, node: Node) -> Combination | None:
    """The formula, combination, design or single test of this name."""
    by_name = state.combinations.get(node.span.text)
    if found := by_name or made_under(node, dict(state.combinations)):
        return found
    return alone(node.name) if isinstance(node, Name) and node.name in state.tests else None


def named(call: Invocation, node: Node) -> Combination:
    if found := kept_as(call.state, node):
        return found
    remedy = "Make it first, with `formula`, `combine` or `design`."
    raise unknown("formula, combination or design", node.span.text, call.state.combinations, node.span, remedy)


def finished(state: State, made: Combination) -> FinishedFormula | FinishedRule:
    return FinishedFormula(state, made) if isinstance(made, KeptFormula) else FinishedRule(state, made)


def on_rows_learned_from(call: Invocation, made: Combination) -> list[Note]:
    """A warning where they are not those for which it was shown, so that its figures differ."""
    chosen = bool(call.options.keys() & {"by", "where"})
    if chosen == made.shown_for_some_rows:
        return []
    text = (
        f"{made.name} is learned here from all the rows, not as under `by` or `where`; `load subset(...)` keeps some."
    )
    if chosen:
        text = f"{made.name} is learned again from the chosen rows alone. To pick among predictions, use `subset`."
    return [warning("other_rows", text)]
