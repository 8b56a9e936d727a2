from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement


@statement(syntax="plugins", example="plugins")
def run(call: Invocation) -> Result:
    """List the plugins, where each comes from, what it adds, and anything wrong with it.

    A plugin is a Python package installed with pip, or a file given on the command line with `--plugin FILE.py`.
    """
    registry = call.session.registry
    registry.collect_all()
    rows = [
        {
            "plugin": plugin.name,
            "origin": plugin.origin,
            "rules": ", ".join(plugin.offers.get("rule", ())),
            "models": ", ".join(plugin.offers.get("model", ())),
            "methods": ", ".join(plugin.offers.get("method", ())),
            "status": "working" if not plugin.problems else "partly working" if plugin.offers else "failed",
        }
        for plugin in registry.plugins
    ]
    table = Table.from_rows(rows)
    adds = [", ".join(filter(None, (row["rules"], row["models"], row["methods"]))) for row in rows]
    view = View(table.select(["plugin", "origin", "status"]).with_columns({"adds": adds}))
    return Result(table, views=[view], notes=[warning("plugin_problem", text) for text in registry.problems])
