import math
from dataclasses import replace

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.session.evidence.observed import Observed
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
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

    A marker is a numeric column, or a test declared with `cut best`; with none named, all such tests are used. Higher
    values count as positive unless the data clearly show the opposite. The extra table `differences` has every pair.
    """
    state = call.state
    state.dataset()
    names = call.distinct_names(call.names, "the name of a column")
    markers = {name: _marker(call, name, node) for name, node in zip(names, call.names)}
    from_data = {name: test for name, test in state.tests.items() if isinstance(test, DataTest)}
    markers = markers or {name: test for name, test in from_data.items() if _is_numeric(call, name, test)}
    if not markers:
        raise DecideError("`roc` needs markers.", "Name numeric columns, as in `roc ddimer leukocytes`.")
    fixed = {name: test for name, test in from_data.items() if not test.learns_cut}
    state = replace(state, tests=fixed | markers, correlations={})
    axes = {axis for marker in markers.values() for axis in marker.expression.axes}
    points = math.prod(len(state.axes[axis]) for axis in axes)
    result = areas(Observed(state, list(markers), state.axes_in_use), call.looks, points)
    return unless_circular(result, state, markers)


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
