from decidelang.core.errors import DecideError
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.declaring import declare


@statement(
    syntax='criterion COLUMN\ncriterion COLUMN == "VALUE"',
    example="simulate judges judges 8 cases 200\nderive ill = criterion > 0\ncriterion ill\nlens",
    defines=True,
)
def run(call: Invocation) -> None:
    """Say what the judges were trying to predict: a column of numbers or of yes/no, or an expression of the columns.

    It has one value for each case, and should be high where ratings are meant to be. With no
    `outcome`, it is also what `formula` and `increment` predict.
    """
    if call.definition is None:
        raise DecideError("`criterion` needs a column.", call.statement.usage)
    declare(call, call.state.dataset().judging._replace(criterion=call.state.row_expression(call.definition)))
