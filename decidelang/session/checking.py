"""Finds a script's errors without showing its results."""

from decidelang.core.errors import DecideError, Source, located
from decidelang.session.binding import bind
from decidelang.session.interpreter import Interpreter
from decidelang.session.topic import verbs
from decidelang.syntax import nodes
from decidelang.syntax.parser import parse


def errors_in(source: Source, session: Interpreter) -> list[DecideError]:
    """The first error that running the script meets, and every misspelt verb or option after it.

    Other errors after the first are not listed, because most would only follow from it.
    """
    errors: list[DecideError] = []
    statements = parse(source, verbs())
    assigned = {node.target.name for node in statements if isinstance(node, nodes.Assignment)}
    for node in statements:
        body = node.value if isinstance(node, nodes.Assignment) else node
        try:
            with located(node.span):
                if not errors:
                    session.execute(node)
                elif isinstance(body, nodes.Command) and (body.items or body.verb.name not in assigned):
                    bind(body, session.state)
        except DecideError as error:
            errors.append(error)
    return errors
