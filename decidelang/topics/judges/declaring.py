"""What `judges`, `cues` and `criterion` share: checking what is declared against the data."""

from dataclasses import replace

from decidelang.core.errors import DecideError
from decidelang.data.dataset import Judging
from decidelang.data.shapes import refuse_judges_in_rows
from decidelang.session.invocation import Invocation
from decidelang.topics.judges.layout import Layout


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
    if not judging.case:
        refuse_judges_in_rows(data.fitting.table, judging.ratings)
    layout = Layout(data.fitting, judging)
    for cue in judging.cues if (judging.case, judging.cues) != (before.case, before.cues) else ():
        layout.columns(cue)
    if criterion is not None:
        layout.criterion(criterion)
    call.remarks += layout.notes
    call.update(data=replace(data, judging=judging))
    return layout
