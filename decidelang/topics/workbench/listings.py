"""`plugins`, `rules` and `models`: what can be used."""

from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import listing
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement

_KINDS = ("rule", "model", "method", "statement")


@statement(syntax="plugins", example="plugins")
def run_plugins(call: Invocation) -> Result:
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


@statement(syntax="rules", example="rules")
def run_rules(call: Invocation) -> Result:
    """List the rules that can combine tests: the built-in ones, those of plugins, and your own."""
    rules = call.session.rules.values()
    table = Table.from_rows(
        [{"rule": r.name, "syntax": r.syntax, "meaning": r.summary, "origin": r.origin} for r in rules]
    )
    several_origins = len({rule.origin for rule in rules}) > 1
    view = View(table.select(["rule", "meaning", *(["origin"] if several_origins else [])]))
    return Result(table, views=[view], remarks=["`help NAME` gives a rule's arguments and an example."])


@statement(syntax="models", example="models")
def run_models(call: Invocation) -> Result:
    """List the models of judgment that `fit` can use: the built-in ones and those of plugins."""
    models = call.session.registry.models.values()
    table = Table.from_rows(
        [{"model": m.name, "syntax": m.syntax, "meaning": m.summary, "origin": m.origin} for m in models]
    )
    several_origins = len({model.origin for model in models}) > 1
    view = View(table.select(["model", "meaning", *(["origin"] if several_origins else [])]))
    return Result(table, views=[view], remarks=["`help NAME` gives a model's arguments and an example."])
