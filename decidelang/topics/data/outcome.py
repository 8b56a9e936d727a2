from dataclasses import replace

from decidelang.core.errors import DecideError
from decidelang.session.invocation import Invocation
from decidelang.session.samples import check_outcome, row_expression
from decidelang.session.statement import statement


@statement(
    syntax='outcome COLUMN\noutcome COLUMN == "VALUE"',
    example='load "data/weiner.csv" weights n\noutcome disease\ntest exercise pain\ncombine all',
    defines=True,
)
def run(call: Invocation) -> None:
    """Say which cases truly have the target: a yes/no column, or a condition on the columns.

    Rows with no outcome are left out and counted. If there is no reference standard, `latent` estimates accuracy
    without one.
    """
    if call.definition is None:
        raise DecideError("`outcome` needs a column.", call.statement.usage)
    data, expression = call.state.dataset(), row_expression(call.definition, call.state)
    for sheet in data.sheets:
        check_outcome(expression, sheet)
    call.update(data=replace(data, outcome=expression))
