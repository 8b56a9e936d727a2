"""Several names at once: `A to B`, the columns or tests from A to B in their order; or a variable that holds names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from decidelang.core.errors import DecideError, Span, located, unknown
from decidelang.core.vector import Vector
from decidelang.core.words import as_code
from decidelang.session.state import State
from decidelang.syntax.nodes import Call, Name, Node, Run

_LONGEST_SPELT_OUT = 6
_ACROSS_COLUMNS = ("row_sum", "row_mean", "row_sd", "pmin", "pmax")


def among_names(items: Sequence[Node], state: State) -> list[Node]:
    """A statement's names, with each run written out."""
    found: list[Node] = []
    rest = iter(items)
    for item in rest:
        if isinstance(item, Name) and item.span.text == "to" and found and isinstance(first := found[-1], Name):
            last = next(rest, None)
            if not isinstance(last, Name):
                raise DecideError("`to` needs a last column after it.", "Write it as `J1 to J29`.", item.span)
            found[-1:] = _written_out(Run(item.span, first, last), state)
        else:
            found.append(item)
    return found


def held_names(node: Node, state: State) -> list[Node]:
    """The columns, tests or models whose names a variable holds; or else just the node."""

    def is_known(name: str | None) -> bool:
        return name is not None and (name in state.tests or name in state.models or bool(state.table.find(name)))

    held = state.variables.get(node.name) if isinstance(node, Name) and not is_known(node.name) else None
    if not isinstance(held, Vector) or held.kind != "text" or not any(map(is_known, held.as_text())):
        return [node]
    return _spelt_out(node.span, [name or "NA" for name in held.as_text()])


def in_calls(node: Node, state: State) -> Node:
    """The node with each run among a function's arguments written out; the very same node if it has none."""
    changed: dict[str, Any] = {}
    for role, old in vars(node).items():
        if isinstance(old, Node) and (new := in_calls(old, state)) is not old:
            changed[role] = new
        elif isinstance(old, tuple) and not isinstance(old, Span):
            parts = (_written_out(part, state) if isinstance(part, Run) else [in_calls(part, state)] for part in old)
            if isinstance(node, Call) and node.function.name in _ACROSS_COLUMNS:
                parts = (held_names(one, state) for part in parts for one in part)
            if (flat := tuple(one for part in parts for one in part)) != old:
                changed[role] = flat
    return replace(node, **changed) if changed else node


def _written_out(run: Run, state: State) -> list[Node]:
    if run.first.name == run.last.name:
        return [run.first]
    with located(run.first.span.through(run.last.span)):
        between = _between(run.first.name, run.last.name, state)
    return [run.first, *_spelt_out(run.span, between), run.last]


def _spelt_out(span: Span, names: list[str]) -> list[Node]:
    """In the place of some text. Each name gets a text of its own, so that a message can point to it."""
    source, start, found = span.source, span.start, list[Node]()
    spelt = source._replace(text=f"{source.text[:start]}{' '.join(map(as_code, names))}{source.text[span.end :]}")
    for name in names:
        end = start + len(as_code(name))
        found.append(Name(Span(spelt, start, end), name, quoted=True))
        start = end + 1
    return found


def _between(first: str, last: str, state: State) -> list[str]:
    table = state.table
    if table.find(first) and table.find(last):
        order, first, last = list(table.columns), table.name_of(first), table.name_of(last)
    elif first in state.tests and last in state.tests:
        order = list(state.tests)
    elif state.data:
        raise unknown("column", last if table.find(first) else first, table.columns)
    else:
        raise DecideError("`to` stands for a run of columns, but no data are loaded.", "Name each one.")
    if order.index(last) <= order.index(first):
        raise DecideError(f"`{last}` does not come after `{first}`.", "Name the earlier one first.")
    between, stem = order[order.index(first) + 1 : order.index(last)], _stem(first)
    if stem != first and stem == _stem(last) and (strays := [name for name in between if _stem(name) != stem]):
        problem = f"`{strays[0]}` lies between `{first}` and `{last}` in the file, but is not one of that series."
        raise DecideError(problem, "Write two ranges around it, or name it by itself if it belongs.")
    return between


def shortened(names: Iterable[str]) -> list[str]:
    """With each long numbered series as it can be typed: `Q1 to Q40`."""
    series = [list(members) for _, members in groupby(names, _stem)]
    return [name for run in series for name in ([f"{run[0]} to {run[-1]}"] if len(run) > _LONGEST_SPELT_OUT else run)]


def _stem(name: str) -> str:
    return name.rstrip("0123456789")
