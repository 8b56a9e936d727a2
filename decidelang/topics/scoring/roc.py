from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError, located
from decidelang.core.notes import assumption
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import listing, percent, significant
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Grid, axes_of
from decidelang.render.pictures.parts import Choices
from decidelang.session.driver import over_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import formulas_among, tests_of
from decidelang.sources.choice import refuse_rows_chosen
from decidelang.sources.reading import Reading, outcome_expression, predicts_number, test_values
from decidelang.sources.score_tests import BINORMAL, ScoreTest, weighing_costs
from decidelang.sources.study import Study
from decidelang.stats.normal import below
from decidelang.syntax.nodes import Node
from decidelang.topics.scores.pictures import of_groups
from decidelang.topics.scoring.areas import Ranking, areas
from decidelang.topics.scoring.pictures import of_roc


@statement(
    syntax="roc [MARKERS]",
    example='load "data/clinic.csv"\noutcome ill\nroc marker score',
    rest="column",
    query=True,
)
def run_roc(call: Invocation) -> Result:
    """The area under each marker's ROC curve, its direction and best cut-off, and paired differences from the first.

    A marker is a numeric column, a test declared with `cut best` or a formula; with none named, all such tests are
    used. Higher values count as positive unless the data clearly show the opposite. The extra table `differences` has
    every pair, and `points` the sensitivity and specificity at every cut-off, thinned evenly past 10,000 a marker
    over any sweep. Tests declared by `mean` and `sd` need no data.
    """
    state = call.state
    names = call.distinct_names(call.names, "the name of a column")
    scores = [name for name, test in state.tests.items() if isinstance(test, ScoreTest)]
    if set(names) & set(scores) or (scores and not names and state.data is None):
        return _of_scores(call, names or scores)
    state.dataset()
    kept = {formula.name: formula for formula in formulas_among(state.models.values())}
    markers = {name: _marker(call, name, node) for name, node in zip(names, call.names) if name not in kept}
    from_data = {name: test for name, test in state.tests.items() if isinstance(test, DataTest)}
    if not names:
        markers = {n: DataTest(test.expression, True) for n, test in from_data.items() if _is_numeric(call, n, test)}
        names = list(markers or kept)
    if not names:
        raise DecideError("`roc` needs markers.", "Name numeric columns, as in `roc ddimer leukocytes`.")
    formulas = [kept[name] for name in names if name not in markers]
    if not formulas:
        outcome_expression(state)
    elif predicts_number(data := state.dataset()):
        problem = f"`{data.target.text}` is a number, so `{formulas[0].name}` has no ROC curve."
        raise DecideError(problem, "Declare an `outcome` that is yes or no.")
    named = [name for name in markers if name in from_data and from_data[name].learns_cut]
    yes_no = {name: test for name, test in from_data.items() if not test.learns_cut}
    state = replace(state, tests=yes_no | markers, correlations={})
    telling = frozenset().union(*(each.expression.axes for each in markers.values()), *(each.axes for each in formulas))
    readings, axes = [Reading.of_test(state, name) for name in markers], state.axes_in_use | telling
    points = len(Grid.crossing(state.axes, axes))

    def at(point: Grid) -> Result:
        study = Study(state, formulas, named, point, readings)
        return areas(call, study, [Ranking.of(study, kept.get(name) or name) for name in names], points)

    return unless_circular(over_points(call, at, axes, telling), state, [*markers, *tests_of(formulas)])


def _is_numeric(call: Invocation, name: str, test: DataTest) -> bool:
    sheet, point = call.state.dataset().fitting, call.state.first_point(test.expression)
    return test.learns_cut and test_values(name, test, sheet, point).kind != "text"


def _marker(call: Invocation, name: str, node: Node) -> DataTest:
    test, table = call.state.tests.get(name), call.state.dataset().fitting.table
    with located(node.span):
        if not (isinstance(test, DataTest) and (test.learns_cut or not table.find(name))):
            test = DataTest(call.state.row_expression(node), learns_cut=True)
        if not _is_numeric(call, name, marker := DataTest(test.expression, learns_cut=True)):
            problem = f"`{name}` is text, which has no order to draw a curve along."
            raise DecideError(problem, f"Use `test {name} cut best`.")
    return marker


def _of_scores(call: Invocation, names: Sequence[str]) -> Result:
    """Of scores that are known by their means and sds."""
    state, known = call.state, weighing_costs(call.state)
    tests = {name: test for name in names if isinstance(test := known.get(name), ScoreTest)}
    if others := [name for name in names if name not in tests]:
        problem = f"{listing(others)} cannot be set beside {listing(tests)}, known by means and sds."
        raise DecideError(problem, "Ask about one kind at a time.")
    refuse_rows_chosen(state, tests)
    axes = axes_of(figure for test in tests.values() for figure in test._replace(cost=0.0))
    grid = Grid.crossing(state.axes, axes)
    possible = np.asarray(np.isfinite([test.curves(grid).area for test in tests.values()]).all(0))
    return over_points(call, partial(_binormal_areas, tests), axes, (), possible)


def _binormal_areas(tests: Mapping[str, ScoreTest], at: Grid) -> Result:
    scores, rows, points = {name: (test.curves(at), float(test.cutoff(at)[0])) for name, test in tests.items()}, [], []
    for name, (curves, cut) in scores.items():
        direction, (sens, alarms) = ">=" if curves.sign[0] > 0 else "<", below(curves.deviates(np.array(cut)))[:, 0]
        row = {"test": name, "auc": float(curves.area[0]), "direction": direction, "cutoff": cut}
        rows.append(row | {"sens": sens, "spec": 1 - alarms, "scored": "exact"})
        cuts = np.sort(curves.sign * (curves.means + curves.sds * np.linspace(-5, 5, 101)).ravel()) * curves.sign
        sens, alarms = below(curves.deviates(cuts))
        points.append(Table({"marker": name, "cutoff": cuts, "sens": sens, "spec": 1 - alarms, "direction": direction}))
    table = Table.from_rows(rows)
    cuts_shown = [f"{row['direction']} {significant(cut, 5)}" for row, (_, cut) in zip(rows, scores.values())]
    shown = table.with_columns({"cut-off": cuts_shown}).select(["test", "auc", "cut-off", "sens", "spec"])
    best = int(table["auc"].argmax())

    def pictures(result: Result) -> Choices:
        curves = of_roc([partial(dict, sens=each["sens"], spec=each["spec"]) for each in points], result)
        return curves if at.points else {"groups": partial(of_groups, scores), **curves}

    ranks = f"ranks a person with the condition ahead of one without {percent(table['auc'][best])} of the time"
    return Result(
        table,
        {"points": Table.stacked(points)},
        [View(shown, "", "Area under each curve")],
        verdict=[f"{rows[best]['test']} {'does best: it ' if rows[1:] else ''}{ranks}."],
        notes=[assumption("binormal", "Each score is taken to be normal in both groups, and its figures as exact.")],
        methods=[BINORMAL],
        pictures=pictures,
    )
