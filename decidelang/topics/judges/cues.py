from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.declaring import declare


@statement(
    syntax="cues COLUMNS\ncues FIRST to LAST",
    example="simulate judges judges 8 cases 200\ncues X1 to X3 X7\npolicy",
    first="column",
    rest="column",
)
def run(call: Invocation) -> None:
    """Name the columns that describe each case to the judges. They replace any cues named before.

    A cue holds numbers, yes/no or text, and has one value for each case. Text gets a term for each value but the first.
    A case with a missing cue is left out and counted.
    """
    declare(call, call.state.dataset().judging._replace(cues=tuple(call.columns(call.names))))
