"""The models that a statement names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.table import Table
from decidelang.judges.cases import Cases
from decidelang.judges.crossval import Candidate
from decidelang.session.combination import plain
from decidelang.session.invocation import Invocation
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

_EINHORN = ("conjunctive", "disjunctive", "logarithmic", "exponential")


def candidate_of(call: Invocation, node: Node, cases: Cases, taken: Sequence[str] = ()) -> Candidate:
    """The model that `node` names or calls, set up on the cases, under a name that is not `taken`."""
    called = node if isinstance(node, nodes.Call) else None
    name = called.function.name if called else call.name(node, "a model")
    models, columns = call.session.registry.models, call.state.dataset().fitting.table
    if name not in models:
        if name in _EINHORN:
            remedy = "In the decidelang clone, run `pip install ./plugins/decidelang-einhorn`."
            raise DecideError(f"The model `{name}` comes with the plugin decidelang-einhorn.", remedy, node.span)
        if columns.find(name):
            remedy = f"Declare it with `cues`, and then name a model: `{call.statement.verb} linear`."
            raise DecideError(f"`{name}` is a column, not a model.", remedy, node.span)
        raise unknown("model", name, models, node.span)
    labels = [label for label in (_label(node, short=True), _label(node, short=False)) if label not in taken]
    if not labels:
        raise DecideError(f"`{node.span.text}` is named twice.", "Name each one once.", node.span)
    names = Table({column: column for column in columns.columns})
    scope = replace(call.state.scope(), table=names, by_row=True)

    def argument(value: Node) -> Any:
        return plain(scope.vector(value))

    with located(node.span):
        arguments = [argument(value) for value in called.arguments] if called else []
        keywords = {keyword.name: argument(keyword.value) for keyword in called.keywords} if called else {}
        return Candidate(models[name].specification(labels[0], arguments, keywords), cases)


def _label(node: Node, short: bool) -> str:
    """As written, except that in the `short` form a named list is known by its name."""
    if not isinstance(node, nodes.Call):
        return getattr(node, "name", "")
    parts = [part.span.text for part in node.arguments]
    parts += [k.name if short and isinstance(k.value, nodes.Call) else k.span.text for k in node.keywords]
    return f"{node.function.name}({' '.join(', '.join(parts).split())})" if parts else node.function.name
