"""`derive` and `outcome`: expressions of the loaded columns."""

import math
import re
from dataclasses import replace

from decidelang.core.errors import DecideError
from decidelang.core.vector import NEGATIVE
from decidelang.core.words import as_code, listing
from decidelang.data.checked_after import MAX_STRATA
from decidelang.data.dataset import DataTest, FollowUp, Outcome, RowExpression, Sheet, names_read
from decidelang.data.shapes import words_of
from decidelang.language.coding import try_yes_no
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import State
from decidelang.sources.reading import check_outcome
from decidelang.sources.reasons import check_reasons
from decidelang.syntax.nodes import Name, Node

_NAMES_FOLLOW_UP = re.compile(
    r"(fu|follow ?up|surv(ival)?|os|[rdp]fs|event)? ?(time|years|months|days)|follow ?up|time to .+"
)
_MOST_PLANNED_TIMES = 12


@statement(
    syntax="derive NAME = EXPRESSION",
    example='load "data/weiner.csv" weights n\nderive positives = row_sum(exercise, pain)\nhead(data)',
    first="new",
    defines=True,
)
def run_derive(call: Invocation) -> None:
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
    changed = [who for who, each in readers.items() if _differs(call.state, each, before.fitting, after.fitting)]
    call.update(data=after)
    if changed:
        reads = "reads" if len(changed) == 1 else "read"
        call.warn("derive_changes", f"This changes {listing(changed)}, which {reads} `{name}`.")


def _differs(state: State, expression: RowExpression, before: Sheet, after: Sheet) -> bool:
    read = filter(None, map(after.table.find, names_read(expression.node)))
    if all(before.table.columns.get(name) is after.table.columns[name] for name in read):
        return False
    try:
        old, new = (sheet.all_rows(expression, state.first_point(expression)) for sheet in (before, after))
    except DecideError:
        return True
    return bool(expression.axes) or old.cells() != new.cells()


@statement(
    syntax='outcome COLUMN\noutcome COLUMN == "VALUE"\noutcome COLUMN checked_after COLUMNS\n'
    "outcome COLUMN time COLUMN at TIME",
    example='load "data/weiner.csv" weights n\noutcome disease\ntest exercise pain\ncombine all',
    options={
        "checked_after": f"the columns or tests that decided who was checked, making up to {MAX_STRATA} groups",
        "not_after": "columns that go with being checked, but did not decide it",
        "time": "the column with each case's time to the event, or else to when it was last seen",
        "at": "the time by which the event counts, in the same unit",
    },
    lists=("checked_after", "not_after"),
    defines=True,
)
def run_outcome(call: Invocation) -> None:
    """Say which cases truly have the condition: a yes/no column, or a condition on the columns.

    Rows with no outcome are left out and counted. If there is no reference standard, `latent` estimates accuracy
    without one.

    Where the reference standard was used mainly after certain results, `checked_after` names what the choice rested on.
    Each checked case then stands for all who are like it in that (Begg and Greenes), in every question.

    With follow-up of unequal length, `outcome died time years at 5` is death within five years. Those last seen alive
    before then are censored, and the rest stand for them by Kaplan-Meier weights. Competing risks are not allowed for.
    """
    if call.definition is None:
        raise DecideError("`outcome` needs a column.", call.statement.usage)
    data, expression = call.state.dataset(), call.state.row_expression(call.definition)
    reasons = tuple(_reason(call, expression, node) for node in call.lists.get("checked_after", ()))
    outcome = Outcome(expression.node, expression.variables, expression.axes, reasons, _follow_up(call))
    data = replace(data, outcome=outcome)
    for sheet in data.sheets:
        check_outcome(data, sheet)
        if reasons:
            check_reasons(data, sheet, call.columns(call.lists.get("not_after", ())))
    call.update(data=data)
    if not outcome.follow_up and (name := _length_of_follow_up(outcome, data.fitting)):
        line = f"outcome {outcome.text} time {as_code(name)} at TIME"
        call.remark(f"If `{name}` is the time to this outcome, write `{line}`; as it is, any censored count as no.")


def _length_of_follow_up(outcome: Outcome, sheet: Sheet) -> str | None:
    """A column that is named as one, and takes many values among those without the outcome."""
    for name, column in sheet.table.columns.items():
        if _NAMES_FOLLOW_UP.fullmatch(words_of(name)):
            times = column.values[try_yes_no(sheet.all_rows(outcome)) == NEGATIVE]
            if len(set(times[:1000].tolist())) > _MOST_PLANNED_TIMES:
                return name
    return None


def _follow_up(call: Invocation) -> FollowUp | None:
    if not (given := call.options.keys() & {"time", "at"}):
        return None
    if len(given) < 2:
        raise DecideError("`time` and `at` go together.", "Write it as `outcome died time years at 5`.", call.span)
    if "checked_after" in call.options:
        remedy = "Make one column of weights that allows for the checking, and `load` with `sampling`."
        raise DecideError("Follow-up and `checked_after` cannot both be allowed for.", remedy, call.span)
    node, at = call.options["time"], call.number(call.options["at"], "The time")
    if not 0 < at < math.inf:
        raise DecideError("The time must be above 0.", "Write it as `at 5`.", call.options["at"].span)
    return FollowUp(call.state.bracketed(node), at)


def _reason(call: Invocation, outcome: RowExpression, node: Node) -> RowExpression:
    """A test stands for its result, and any other name for its column."""
    test = call.state.tests.get(node.name) if isinstance(node, Name) else None
    fixed = test.expression if isinstance(test, DataTest) and not test.learns_cut else None
    reason = fixed or call.state.bracketed(node)
    data = call.state.dataset()
    if reason.axes:
        raise DecideError("The choice of whom to check cannot follow a sweep.", "Name the column instead.", node.span)
    if data.columns_behind(reason) & data.columns_behind(outcome):
        remedy = "Name what was known when the choice was made."
        raise DecideError("The choice of whom to check cannot have rested on the outcome.", remedy, node.span)
    return reason
