import math
from dataclasses import replace

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.session.evidence.observed import Observed
from decidelang.session.formula import KeptFormula, formulas_among
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.measured import with_aim
from decidelang.session.samples import first_point, row_expression, test_values
from decidelang.session.state import DataTest
from decidelang.session.statement import statement
from decidelang.syntax.nodes import Node
from decidelang.topics.scoring.areas import areas


@statement(
    syntax="roc [MARKERS]",
    example='load "data/clinic.csv"\noutcome ill\nroc marker score',
    first="column",
    rest="column",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """The area under each marker's ROC curve, its direction and best cut-off, and paired differences from the first.

    A marker is a numeric column, a test declared with `cut best` or a formula; with none named, all such tests are
    used. Higher values count as positive unless the data clearly show the opposite. The extra table `differences` has
    every pair, and `points` the sensitivity and specificity at every cut-off, thinned evenly past 10,000 a marker
    over any sweep.
    """
    state = call.state
    state.dataset()
    names = call.distinct_names(call.names, "the name of a column")
    kept = {formula.name: formula for formula in formulas_among(state.combinations.values())}
    markers = {name: _marker(call, name, node) for name, node in zip(names, call.names) if name not in kept}
    if formulas := [kept[name] for name in names if name in kept]:
        return _with_formulas(call, names, formulas, markers)
    from_data = {name: test for name, test in state.tests.items() if isinstance(test, DataTest)}
    markers = markers or {
        n: DataTest(test.expression, True) for n, test in from_data.items() if _is_numeric(call, n, test)
    }
    if not markers and kept:
        return _with_formulas(call, list(kept), list(kept.values()), {})
    if not markers:
        raise DecideError("`roc` needs markers.", "Name numeric columns, as in `roc ddimer leukocytes`.")
    fixed = {name: test for name, test in from_data.items() if not test.learns_cut}
    state = replace(state, tests=fixed | markers, correlations={})
    axes = {axis for marker in markers.values() for axis in marker.expression.axes}
    points = math.prod(len(state.axes[axis]) for axis in axes)
    result = areas(
        Observed(state, list(markers), state.axes_in_use), {name: name for name in markers}, call.looks, points
    )
    return unless_circular(result, state, markers)


def _with_formulas(
    call: Invocation, names: list[str], formulas: list[KeptFormula], markers: dict[str, DataTest]
) -> Result:
    from decidelang.session.evidence.with_formulas import WithFormulas

    evidence = WithFormulas(call.state, formulas, markers=markers)
    sources: dict[str, str | KeptFormula] = {formula.name: formula for formula in formulas}
    sources |= evidence.predictors.marker_keys
    varies = evidence.tests_follow_sweep or any(formula.axes for formula in formulas)
    result = areas(evidence, {name: sources[name] for name in names}, call.looks, len(evidence.grid) if varies else 1)
    result = replace(
        result, notes=[*result.notes, *(note for note in evidence.predictor_notes if note.key != "no_value")]
    )
    return unless_circular(result, with_aim(call.state), [*evidence.tests, *markers])


def _is_numeric(call: Invocation, name: str, test: DataTest) -> bool:
    if not test.learns_cut:
        return False
    return (
        test_values(name, test, call.state.dataset().fitting, first_point(test.expression, call.state)).kind != "text"
    )


def _marker(call: Invocation, name: str, node: Node) -> DataTest:
    declared = call.state.tests.get(name)
    with located(node.span):
        if isinstance(declared, DataTest) and (
            declared.learns_cut or not call.state.dataset().fitting.table.find(name)
        ):
            marker = DataTest(declared.expression, learns_cut=True)
        else:
            marker = DataTest(row_expression(node, call.state), learns_cut=True)
        if not _is_numeric(call, name, marker):
            raise DecideError(
                f"`{name}` is text, which has no order to draw a curve along.", f"Use `test {name} cut best`."
            )
    return marker
