from dataclasses import replace

from decidelang.core.errors import DecideError
from decidelang.data.checked_after import MAX_STRATA
from decidelang.data.dataset import DataTest, Outcome, RowExpression
from decidelang.data.lineage import columns_behind
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.sources.reading import check_outcome
from decidelang.syntax.nodes import Group, Name, Node


@statement(
    syntax='outcome COLUMN\noutcome COLUMN == "VALUE"\noutcome COLUMN checked_after COLUMNS',
    example='load "data/weiner.csv" weights n\noutcome disease\ntest exercise pain\ncombine all',
    options={"checked_after": f"the columns or tests that decided who was checked, making up to {MAX_STRATA} groups"},
    lists=("checked_after",),
    defines=True,
)
def run(call: Invocation) -> None:
    """Say which cases truly have the condition: a yes/no column, or a condition on the columns.

    Rows with no outcome are left out and counted. If there is no reference standard, `latent` estimates accuracy
    without one.

    Where the reference standard was used mainly after certain results, `checked_after` names what the choice rested on.
    Each checked case then stands for all who are like it in that (Begg and Greenes), in every question.
    """
    if call.definition is None:
        raise DecideError("`outcome` needs a column.", call.statement.usage)
    data, expression = call.state.dataset(), call.state.row_expression(call.definition)
    reasons = tuple(_reason(call, expression, node) for node in call.lists.get("checked_after", ()))
    outcome = Outcome(expression.node, expression.variables, expression.axes, reasons)
    for sheet in data.sheets:
        check_outcome(outcome, sheet)
    call.update(data=replace(data, outcome=outcome))


def _reason(call: Invocation, outcome: RowExpression, node: Node) -> RowExpression:
    """A test stands for its result, and any other name for its column."""
    test = call.state.tests.get(node.name) if isinstance(node, Name) else None
    fixed = test.expression if isinstance(test, DataTest) and not test.learns_cut else None
    reason = fixed or call.state.row_expression(node.inner if isinstance(node, Group) else node)
    data = call.state.dataset()
    if reason.axes:
        raise DecideError("The choice of whom to check cannot follow a sweep.", "Name the column instead.", node.span)
    if columns_behind(data, reason) & columns_behind(data, outcome):
        remedy = "Name what was known when the choice was made."
        raise DecideError("The choice of whom to check cannot have rested on the outcome.", remedy, node.span)
    return reason
