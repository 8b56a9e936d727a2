"""What to call the outcome in a sentence."""

from decidelang.core.vector import POSITIVE
from decidelang.core.yes_no import meanings
from decidelang.session.state import State
from decidelang.syntax.nodes import Binary, Literal, Name


def outcome_name(state: State) -> str:
    """Words that can follow "with" and "without": `sepsis` for both `sepsis == 1` and `diagnosis == "sepsis"`."""
    outcome = state.data.outcome if state.data else None
    if outcome is None:
        return "the condition"
    node = outcome.node
    if isinstance(node, Name):
        return node.name
    if isinstance(node, Binary) and node.operator == "==" and isinstance(node.left, Name):
        value = node.right.value if isinstance(node.right, Literal) else None
        if value == 1 or (isinstance(value, str) and meanings([value]) == [POSITIVE]):
            return node.left.name
        if isinstance(value, str) and len(value) > 2:
            return value
    return outcome.text
