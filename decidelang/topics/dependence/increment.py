from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.increment import cohen_label
from decidelang.core.errors import DecideError
from decidelang.core.result import Result, View
from decidelang.core.words import listing
from decidelang.session.answers.scoreboard import some_points
from decidelang.session.declared_tables import counted_table
from decidelang.session.grading import refuse_grades
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.measured import predictor
from decidelang.session.state import DataTest, Test, ValidityTest
from decidelang.session.statement import statement
from decidelang.topics.dependence.increment_declared import Increment, from_correlations, from_figures
from decidelang.topics.dependence.increment_verdict import of_cases, of_figures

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
    """Incremental validity: what some tests add to those already in use.

    From tests' figures, or from validities and overall correlations alone, it gives R2 before and after. On data, where
    any column may be named, a likelihood-ratio test says whether they add anything, and the AUC on unseen cases how
    much; for a `criterion` that is a number, the correlation. The gain belongs to a weighted sum of the results:
    `compare` shows what a vote would gain.
    """
    if "over" not in call.options:
        raise DecideError("`increment` needs `over`, and the tests that are already in use.", call.statement.usage)
    items = [*call.lists["over"], *call.names]
    names = call.distinct_names(items, "the name of a test")
    tests = {name: predictor(call.state, name, node) for name, node in zip(names, items)}
    base, added = names[: -len(call.names)], names[-len(call.names) :]
    from_data = [name for name, test in tests.items() if isinstance(test, DataTest)]
    if 0 < len(from_data) < len(names):
        raise DecideError(
            f"Predictors from the data ({listing(from_data)}) cannot be set beside declared tests"
            f" ({listing(name for name in names if name not in from_data)}).",
            "Name predictors of one kind.",
        )
    grid, figures, notes, proviso, looks = _increment(call, tests, added, base)
    columns = {name: figures[name] for name in _GAIN} | {"label": cohen_label(figures["f2"])} | figures
    table, axes = grid.table({n: v for n, v in columns.items() if not n.startswith("_")}, np.arange(len(grid)))
    shown, title = some_points(table, len(grid))
    if "lr_p_value" in figures:
        measure = "auc" if "auc_diff" in figures else "r"
        own = (f"{measure}_{part}" for part in ("base", "full", "diff", "diff_low", "diff_high"))
        shown = shown.select([*axes, *own, "lr_p_value"])
        verdict = of_cases(figures, grid, listing(added), listing(base), call.state.settings.level, looks)
    else:
        shown = shown.select([*axes, *_GAIN])
        verdict = of_figures(table.rows()[0], listing(added), listing(base), proviso) if len(grid) == 1 else []
    views = [View(shown, title, f"What {listing(added)} add{'s' * (len(added) == 1)} to {listing(base)}")]
    return unless_circular(Result(table, views=views, verdict=verdict, notes=notes, axes=axes), call.state, names)


def _increment(call: Invocation, tests: dict[str, Test], added: Sequence[str], base: Sequence[str]) -> Increment:
    state = call.state
    if from_data := {name: test for name, test in tests.items() if isinstance(test, DataTest)}:
        from decidelang.topics.dependence.increment_on_data import from_rows

        return from_rows(state, from_data, added, base, call.looks)
    if state.data is not None and state.data.fitting.keep is not None:
        problem = f"`by` and `where` pick rows, but {listing(tests)} did not come from the data."
        raise DecideError(problem, "Leave them out.")
    refuse_grades(state, tests, "increment")
    if any(isinstance(test, ValidityTest) for test in tests.values()):
        return from_correlations(state, added, base)
    if table := counted_table(state, list(tests)):
        from decidelang.topics.dependence.increment_on_data import from_counts

        return from_counts(state, table, added, base, call.looks)
    return from_figures(state, added, base)
