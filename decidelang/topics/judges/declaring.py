"""What `judges`, `cues` and `criterion` share: lists of columns, and checking what is declared against the data."""

from collections.abc import Sequence
from dataclasses import replace

from decidelang.core.errors import DecideError, located
from decidelang.session.invocation import Invocation
from decidelang.session.judging import Judging
from decidelang.syntax.nodes import Name, Node
from decidelang.topics.judges.layout import Layout


def column_of(call: Invocation, node: Node) -> str:
    with located(node.span):
        return call.state.dataset().fitting.table.name_of(call.name(node, "the name of a column"))


def columns_of(call: Invocation, nodes: Sequence[Node]) -> tuple[str, ...]:
    """Named columns, where `a to d` stands for those from a to d in the order of the file."""
    places = {name: place for place, name in enumerate(call.state.dataset().fitting.table.columns)}
    order = list(places)
    found: dict[str, None] = {}
    ranging = False
    for position, node in enumerate(nodes):
        if isinstance(node, Name) and node.name == "to" and not node.quoted and found and not ranging:
            if position == len(nodes) - 1:
                raise DecideError("`to` needs a last column after it.", "Write it as `J1 to J29`.", node.span)
            ranging = True
            continue
        names = [column_of(call, node)]
        if ranging:
            first, last = next(reversed(found)), names[0]
            if places[last] < places[first]:
                raise DecideError(
                    f"`{last}` comes before `{first}` in the file.", "Name them the other way round.", node.span
                )
            names, ranging = order[places[first] + 1 : places[last] + 1], False
            stem = _stem(first)
            if stem != first and stem == _stem(last) and (strays := [name for name in names if _stem(name) != stem]):
                problem = (
                    f"`{strays[0]}` lies between `{first}` and `{last}` in the file, but is not one of that series."
                )
                raise DecideError(problem, "Write two ranges around it, or name it by itself if it belongs.", node.span)
        for name in names:
            if name in found:
                raise DecideError(f"`{name}` is named twice.", "Name each one once.", node.span)
            found[name] = None
    return tuple(found)


def _stem(name: str) -> str:
    return name.rstrip("0123456789")


def declare(call: Invocation, judging: Judging) -> Layout:
    """Keep the declarations if the data bear out those that changed."""
    data = call.state.dataset()
    before, criterion = data.judging, judging.criterion
    criterion_column = criterion and data.fitting.scope(criterion.variables).column_named(criterion.node)
    for name, role in (*((cue, "a cue") for cue in judging.cues), (criterion_column, "the criterion")):
        if name in judging.ratings:
            raise DecideError(f"`{name}` cannot be both {role} and a judge's ratings.", "Leave it out of one.")
    if criterion_column in judging.cues:
        raise DecideError(f"`{criterion_column}` cannot be both a cue and the criterion.", "Leave it out of `cues`.")
    layout = Layout(data.fitting, judging)
    for cue in judging.cues if (judging.case, judging.cues) != (before.case, before.cues) else ():
        layout.columns(cue)
    if criterion is not None:
        layout.criterion(criterion)
    call.notes += layout.notes
    call.update(data=replace(data, judging=judging))
    return layout
