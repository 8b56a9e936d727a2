from decidelang.core.errors import DecideError
from decidelang.core.notes import Note
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement

_ORDER = ("warning", "assumption", "recipe", "method", "hint")


@statement(
    syntax="why [RESULT]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncompare ttb vote\nwhy",
    first="value",
    optional=True,
)
def run(call: Invocation) -> Result:
    """Explain a result, or else the last one: all that it assumes, how to apply each fitted rule, and its methods."""
    result = call.scope.result(call.names[0]) if call.names else call.state.last
    if result is None:
        raise DecideError("There is no result to explain.", "Ask a question first, such as `compare`.")
    notes = sorted(result.notes, key=lambda note: _ORDER.index(note.kind))
    said = [*(note.text for note in notes), *(f"{title}. {text}" for title, text, _ in result.methods)]
    said = said or ["This table is as it was computed or loaded; nothing was assumed."]
    return Result(Table(), views=(), notes=[Note("why", "warning", text) for text in said])
