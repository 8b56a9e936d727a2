from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, hint, method
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import as_code, listing
from decidelang.render.pictures import picture_names
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement

_MOST_LISTED = 6


@statement(
    syntax="why [RESULT]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncompare ttb vote\nwhy",
    first="value",
    optional=True,
)
def run(call: Invocation) -> Result:
    """Explain a result, or else the last one: all that it assumes, how to apply each fitted rule, and its methods.

    An answer prints its warnings, and each assumption when it first applies. `why` prints everything, and names the
    result's other tables and its pictures.
    """
    result = call.scope.result(call.names[0]) if call.names else call.state.last
    if result is None:
        raise DecideError("There is no result to explain.", "Ask a question first, such as `compare`.")
    kept = {name: value.table for name, value in call.state.variables.items() if isinstance(value, Result)}
    name = next((as_code(name) for name, table in kept.items() if table is result.table), "")
    notes = [*result.notes, *_what_else(result, name)]
    if not notes and not result.methods:
        notes = [method("nothing_assumed", "This table is as it was computed or loaded; nothing was assumed.")]
    return Result(Table(), views=(), notes=notes, methods=result.methods, is_explanation=True)


def _what_else(result: Result, name: str) -> list[Note]:
    said = []
    if result.extra:
        keeping = "" if name else f"After `r <- {result.command} ...`, "
        tables = listing(f"`{name or 'r'}${table}`" for table in result.extra)
        said.append(hint("tables", f"{keeping}{'there' if keeping else 'There'} is more in {tables}."))
    if pictures := picture_names(result):
        plots = (f"`{' '.join(filter(None, ['plot', name, picture]))}`" for picture in pictures)
        said.append(hint("pictures", f"For a picture: {listing(plots, 'or', _MOST_LISTED)}."))
    return said
