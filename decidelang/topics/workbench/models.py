from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement


@statement(syntax="models", example="models")
def run(call: Invocation) -> Result:
    """List the models of judgment that `fit` can use: the built-in ones and those of plugins."""
    models = call.session.registry.models.values()
    table = Table.from_rows(
        [{"model": m.name, "syntax": m.syntax, "meaning": m.summary, "origin": m.origin} for m in models]
    )
    several_origins = len({model.origin for model in models}) > 1
    view = View(table.select(["model", "meaning", *(["origin"] if several_origins else [])]))
    return Result(table, views=[view], remarks=["`help NAME` gives a model's arguments and an example."])
