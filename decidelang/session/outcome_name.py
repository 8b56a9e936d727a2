"""What to call the outcome in a sentence."""

import re

from decidelang.core.vector import POSITIVE
from decidelang.core.yes_no import meanings
from decidelang.session.state import State
from decidelang.syntax.nodes import Binary, Literal, Name

_RESULT_OF = re.compile(r"(?:(.+?)[ _.])?results?", re.IGNORECASE)


def outcome_name(state: State) -> str:
    """Words that can follow "with" and "without": `sepsis` for both `sepsis == 1` and `diagnosis == "sepsis"`."""
    outcome = state.data.outcome if state.data else None
    if outcome is None:
        return "the condition"
    node = outcome.node
    if isinstance(node, Name):
        return _of_column(node.name)
    if isinstance(node, Binary) and node.operator == "==" and isinstance(node.left, Name):
        value = node.right.value if isinstance(node.right, Literal) else None
        if value == 1 or (isinstance(value, str) and meanings([value]) == [POSITIVE]):
            return _of_column(node.left.name)
        if isinstance(value, str) and len(value) > 2:
            return value
    return outcome.text


def _of_column(name: str) -> str:
    """People "without PCR result" would be those who were never tested."""
    named = _RESULT_OF.fullmatch(name)
    return name if named is None else f"a positive {named[1]}" if named[1] else "the condition"
