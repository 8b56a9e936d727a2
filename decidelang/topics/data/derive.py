from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.core.words import listing
from decidelang.data.dataset import DataTest, RowExpression, Sheet
from decidelang.data.lineage import names_read
from decidelang.session.invocation import Invocation
from decidelang.session.state import State
from decidelang.session.statement import statement


@statement(
    syntax="derive NAME = EXPRESSION",
    example='load "data/weiner.csv" weights n\nderive positives = row_sum(exercise, pain)\nhead(data)',
    first="new",
    defines=True,
)
def run(call: Invocation) -> None:
    """Add a column that is computed from the others, or replace one. The file itself is never changed.

    A validation file gets the same column, with any summary such as `median(x)` taken from the first file. Tests
    and an outcome that read the column change with it, and are named.
    """
    name = call.name(call.names[0])
    if call.definition is None:
        raise DecideError(f"`{name}` needs a definition.", f"Write it as `derive {name} = chol / age`.")
    before = call.state.dataset()
    after = before.with_column(name, call.state.row_expression(call.definition))
    readers = {f"`{test}`": each.expression for test, each in call.state.tests.items() if isinstance(each, DataTest)}
    readers |= {"the outcome": before.outcome} if before.outcome else {}
    changed = [who for who, reads in readers.items() if _differs(call.state, reads, before.fitting, after.fitting)]
    call.update(data=after)
    if changed:
        text = f"This changes {listing(changed)}, which {'reads' if len(changed) == 1 else 'read'} `{name}`."
        call.note(warning("derive_changes", text))


def _differs(state: State, expression: RowExpression, before: Sheet, after: Sheet) -> bool:
    read = [(before.table.find(name), after.table.find(name)) for name in names_read(expression.node)]
    pairs = [(old and before.table.columns[old], after.table.columns[new]) for old, new in read if new]
    if all(old is new for old, new in pairs):
        return False
    try:
        old, new = (sheet.all_rows(expression, state.first_point(expression)) for sheet in (before, after))
    except DecideError:
        return True
    return bool(expression.axes) or old.cells() != new.cells()
