import math
from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.increment import cohen_label
from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result, View
from decidelang.core.words import figure, fixed, listing
from decidelang.session.answers.scoreboard import some_points
from decidelang.session.declared_tables import counted_table
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.samples import row_expression
from decidelang.session.state import DataTest, Test, ValidityTest
from decidelang.session.statement import statement
from decidelang.syntax.nodes import Node
from decidelang.topics.dependence.increment_declared import Increment, from_correlations, from_figures

_GAIN = ("r2_base", "r2_full", "delta_r2", "f2")


@statement(
    syntax="increment TESTS over TESTS",
    example="test A validity .31\ntest B validity .52\ncorrelate A B overall .1\nincrement B over A",
    options={"over": "the tests that are already in use"},
    lists=("over",),
    first="test",
    rest="test",
    query=True,
)
def run(call: Invocation) -> Result:
    """Incremental validity: how much more of the outcome's variance is explained once some tests are added.

    It gives R2 before and after, their difference, and Cohen's f2 with its label. It works from tests' figures, from
    validities and overall correlations alone, and from data, where any numeric or text column may be named and there
    is an F test. A gain in R2 belongs to a weighted sum of the results; `compare` shows what a vote would gain.
    """
    if "over" not in call.options:
        raise DecideError("`increment` needs `over`, and the tests that are already in use.", call.statement.usage)
    items = [*call.lists["over"], *call.names]
    names = call.distinct_names(items, "the name of a test")
    tests = {name: _predictor(call, name, node) for name, node in zip(names, items)}
    base, added = names[: -len(call.names)], names[-len(call.names) :]
    from_data = [name for name, test in tests.items() if isinstance(test, DataTest)]
    if 0 < len(from_data) < len(names):
        raise DecideError(
            f"Predictors from the data ({listing(from_data)}) cannot be set beside declared tests"
            f" ({listing(name for name in names if name not in from_data)}).",
            "Name predictors of one kind.",
        )
    grid, figures, notes, proviso = _increment(call, tests, added, base)
    columns = {name: figures[name] for name in _GAIN} | {"label": cohen_label(figures["f2"])} | figures
    table, axes = grid.table(columns, np.arange(len(grid)))
    shown, title = some_points(table, len(grid))
    views = [View(shown.select(name for name in shown.columns if name != "n"), title)]
    verdict = [_in_words(table.rows()[0], added, base, proviso, call.state.settings.level)] if len(grid) == 1 else []
    return unless_circular(Result(table, views=views, verdict=verdict, notes=notes, axes=axes), call.state, names)


def _predictor(call: Invocation, name: str, node: Node) -> Test:
    """A declared test or, failing that, a column as it was measured."""
    state = call.state
    if name in state.tests or state.data is None:
        return state.test(name, node.span)
    with located(node.span):
        state.data.fitting.table.name_of(name)
        return DataTest(row_expression(node, state), learns_cut=True)


def _increment(call: Invocation, tests: dict[str, Test], added: Sequence[str], base: Sequence[str]) -> Increment:
    state = call.state
    if from_data := {name: test for name, test in tests.items() if isinstance(test, DataTest)}:
        from decidelang.topics.dependence.increment_on_data import from_rows

        return from_rows(state, from_data, len(base))
    if state.data is not None and state.data.fitting.keep is not None:
        problem = f"`by` and `where` pick rows, but {listing(tests)} did not come from the data."
        raise DecideError(problem, "Leave them out.")
    if any(isinstance(test, ValidityTest) for test in tests.values()):
        return from_correlations(state, added, base)
    if table := counted_table(state, list(tests)):
        from decidelang.topics.dependence.increment_on_data import from_counts

        return from_counts(state, table, added, base)
    return from_figures(state, added, base)


def _in_words(row: dict, added: Sequence[str], base: Sequence[str], proviso: str, level: float) -> str:
    lead = f"{proviso}adding" if proviso else "Adding"
    change = f"{lead} {listing(added)} to {listing(base)}"
    if not row["delta_r2"]:
        return f"{change} explains nothing more: R2 stays at {figure(row['r2_base'] or 0)}."
    sentence = f"{change} raises R2 from {figure(row['r2_base'])} to {figure(row['r2_full'])}, a {row['label']} gain"
    if row.get("p_value") is None or math.isnan(row["p_value"]):
        return f"{sentence}."
    p = "p < 0.001" if row["p_value"] < 0.001 else f"p = {fixed(row['p_value'])}"
    chance = "more than chance would give" if row["p_value"] < 1 - level else "but one that chance could explain"
    return f"{sentence}, {chance} (F({row['df1']:.0f}, {row['df2']:.0f}) = {figure(row['f'], 2)}, {p})."
