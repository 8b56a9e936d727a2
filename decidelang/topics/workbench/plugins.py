from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import listing
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement

_KINDS = ("rule", "model", "method", "statement")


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
            **{f"{kind}s": ", ".join(plugin.offers.get(kind, ())) for kind in _KINDS},
            "status": "working" if not plugin.problems else "partly working" if plugin.offers else "failed",
        }
        for plugin in registry.plugins
    ]
    table = Table.from_rows(rows)
    adds = [
        listing((name for kind in _KINDS for name in plugin.offers.get(kind, ())), most=30)
        for plugin in registry.plugins
    ]
    view = View(table.select(["plugin", "origin", "status"]).with_columns({"adds": adds}))
    return Result(table, views=[view], notes=[warning("plugin_problem", text) for text in registry.problems])
