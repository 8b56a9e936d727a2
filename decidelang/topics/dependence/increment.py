from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from decidelang.accuracy.increment import GAIN, gain, labelled, r_squared, table_moments
from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError
from decidelang.core.notes import paragraph
from decidelang.core.result import Result, View
from decidelang.core.words import figure, listing
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Grid
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import State, ValidityTest
from decidelang.sources.choice import refuse_rows_chosen
from decidelang.sources.declared import Declared
from decidelang.sources.declared_tables import counted_table
from decidelang.sources.evidence import laid_out
from decidelang.sources.grading import refuse_grades
from decidelang.sources.reading import measured
from decidelang.sources.validities import validity_matrices
from decidelang.topics.dependence.pictures import of_increment

_INCREMENT = paragraph(
    "Incremental validity",
    "R2 is the squared multiple correlation of the outcome with the tests. The effect size f2 is the gain"
    " in R2 over one minus the full R2; Cohen calls .02 small, .15 medium and .35 large. On cases, the added"
    " tests were tested by the likelihood ratio of two nested logistic regressions (linear ones, for a numeric"
    " criterion). Where few events were expected, the larger of its p value and the score test's was taken;"
    " sampling weights and clusters were allowed for by Rao and Scott's correction. The area under the ROC"
    " curve, or the correlation, is that of each regression on cases it had not learned from.",
    "Rao JNK, Scott AJ (1984). On chi-squared tests for multiway contingency tables with cell proportions"
    " estimated from survey data. Annals of Statistics 12, 46-60.",
)


@statement(
    syntax="increment TESTS over TESTS",
    example="test A validity .31\ntest B validity .52\ncorrelate A B overall .1\nincrement B over A",
    options={"over": "the tests that are already in use"},
    lists=("over",),
    first="test",
    rest="test",
    query=True,
)
def run_increment(call: Invocation) -> Result:
    """Incremental validity: what some tests add to those already in use.

    From tests' figures, or from validities and overall correlations alone, it gives R2 before and after. On data, where
    any column may be named, a likelihood-ratio test says whether they add anything, and the AUC on unseen cases how
    much; for a `criterion` that is a number, the correlation. The gain belongs to a weighted sum of the results:
    `compare` shows what a vote would gain.
    """
    if "over" not in call.options:
        raise DecideError("`increment` needs `over`, and the tests that are already in use.", call.statement.usage)
    items, worlds = [*call.lists["over"], *call.names], call.state.worlds
    if worlds is not None and {node.span.text for node in items} <= set(worlds.tests):
        from decidelang.answers.in_worlds import increment_in_worlds

        return increment_in_worlds(call)
    names = call.distinct_names(items, "the name of a test")
    state, base, added = call.state, names[: -len(call.names)], names[-len(call.names) :]
    tests = {
        name: state.test(name, node.span) if name in state.tests or not state.data else measured(state, name, node.span)
        for name, node in zip(names, items)
    }
    from_data = {name: test for name, test in tests.items() if isinstance(test, DataTest)}
    if from_data and (others := listing(name for name in names if name not in from_data)):
        problem = f"Predictors from the data ({listing(from_data)}) cannot be set beside declared tests ({others})."
        raise DecideError(problem, "Name predictors of one kind.")
    if not from_data:
        refuse_rows_chosen(state, tests)
    refuse_grades(state, () if from_data else tests, "increment")
    table = None if from_data else counted_table(state, names)
    if table or from_data:
        from decidelang.topics.dependence.increment_on_data import from_counts, from_rows

        result = from_counts(call, table, added, base) if table else from_rows(call, from_data, added, base)
    else:
        result = _declared(state, added, base)
    caption = f"What {listing(added)} {'adds' if len(added) == 1 else 'add'} to {listing(base)}"
    views, methods = [view._replace(caption=caption) for view in result.shown], [_INCREMENT, *result.methods]
    return unless_circular(replace(result, views=views, methods=methods, pictures=of_increment), call.state, names)


def _declared(state: State, added: Sequence[str], base: Sequence[str]) -> Result:
    """From the tests' figures or, if some are known only by their validity, from correlations."""
    tests, grid = [*base, *added], Grid.crossing(state.axes, state.axes_in_use)
    if any(isinstance(state.tests[test], ValidityTest) for test in tests):
        matrices, notes = validity_matrices(state, tests, grid)
        figures = gain(*r_squared(matrices, len(base)))
        proviso = "If the tests are otherwise unrelated, " if notes[0].key == "unstated_correlation" else ""
    else:
        evidence = Declared(state, tests, state.axes_in_use)
        moments = ((batch.points, table_moments(batch.joint, tests)) for batch in evidence.batches(tests))
        figures = laid_out([(points, gain(*r_squared(each, len(base)))) for points, each in moments], len(grid))
        notes, proviso = evidence.assumptions(intervals=False), evidence.proviso
    table, axes = grid.table(labelled(figures))
    change = f"{f'{proviso}adding' if proviso else 'Adding'} {listing(added)} to {listing(base)}"
    verdict = [_in_words(change, table.rows()[0])] if len(grid) == 1 else []
    views = [View(*some_points(table.select([*axes, *GAIN]), len(grid)))]
    return Result(table, views=views, verdict=verdict, notes=notes, axes=axes)


def _in_words(change: str, row: dict[str, Any]) -> str:
    if not row["delta_r2"]:
        return f"{change} explains nothing more: R2 stays at {figure(row['r2_base'] or 0)}."
    size = "below small" if row["label"] == "negligible" else row["label"]
    return (
        f"{change} raises R2 from {figure(row['r2_base'])} to {figure(row['r2_full'])}. Its f2 is {size} on Cohen's"
        " scale (small from 0.02, medium from 0.15, large from 0.35)."
    )
