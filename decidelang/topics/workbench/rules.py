from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement


@statement(syntax="rules", example="rules")
def run(call: Invocation) -> Result:
    """List the rules that can combine tests: the built-in ones, those of plugins, and your own."""
    rules = call.session.rules.values()
    table = Table.from_rows(
        [{"rule": r.name, "syntax": r.syntax, "meaning": r.summary, "origin": r.origin} for r in rules]
    )
    several_origins = len({rule.origin for rule in rules}) > 1
    view = View(table.select(["rule", "meaning", *(["origin"] if several_origins else [])]))
    return Result(table, views=[view], remarks=["`help NAME` gives a rule's arguments and an example."])
