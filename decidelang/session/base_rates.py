"""Reading a base rate from a statement."""

from decidelang.core.errors import DecideError
from decidelang.language.sweeps import Figure
from decidelang.session.invocation import Invocation
from decidelang.syntax.nodes import Node


def share(call: Invocation, node: Node, what: str = "base_rate") -> Figure:
    rate = call.figure(node, what, 0, 1)
    if rate in (0, 1):
        everyone = "nobody" if rate == 0 else "everybody"
        remedy = "Give a share between 0 and 1; one in a hundred is `1%` or `.01`."
        raise DecideError(
            f"A base rate of {rate:g} means that {everyone} has the condition, so no test can help.",
            remedy,
            node.span,
        )
    return rate
