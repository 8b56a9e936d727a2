from decidelang.core.errors import DecideError
from decidelang.session.invocation import Invocation
from decidelang.session.samples import row_expression
from decidelang.session.statement import statement


@statement(
    syntax="derive NAME = EXPRESSION",
    example='load "data/weiner.csv" weights n\nderive positives = row_sum(exercise, pain)\nhead(data)',
    first="new",
    defines=True,
)
def run(call: Invocation) -> None:
    """Add a column that is computed from the others, or replace one. The file itself is never changed.

    A validation file gets the same column, with any summary such as `median(x)` taken from the first file.
    """
    name = call.name(call.names[0])
    if call.definition is None:
        raise DecideError(f"`{name}` needs a definition.", f"Write it as `derive {name} = chol / age`.")
    call.update(data=call.state.dataset().with_column(name, row_expression(call.definition, call.state)))
