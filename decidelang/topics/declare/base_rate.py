import numpy as np

from decidelang.answers.combining import leave_worlds
from decidelang.core.vector import Vector
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.syntax import nodes


@statement(
    syntax="base_rate SHARE", example="base_rate c(2%, 10%, 30%)\ntest A sens .9 spec .8\nposterior A+", first="value"
)
def run(call: Invocation) -> None:
    """The share of the people tested who have the condition: the prevalence, or pre-test probability.

    Several values make an axis, so that every answer is given at each. On data it overrides the sample's own share,
    as a case-control study needs; `base_rate NA` goes back to that. It is the population's: a `where` or `by` on a
    test's result moves it by Bayes' theorem.
    """
    leave_worlds(call)
    node = call.names[0]
    value = call.scope.operand(node)
    axes = {
        name: values for name, values in call.state.axes.items() if name != "base_rate" or name in call.state.variables
    }
    if isinstance(value, Vector) and len(value) > 1:
        for rate in (numbers(value).min(), numbers(value).max()):
            call.rate(nodes.Literal(node.span, float(rate)))
        call.update(base_rate=Swept.along("base_rate"), axes={**axes, "base_rate": np.array(numbers(value))})
    elif isinstance(node, nodes.Literal) and node.value is None:
        call.update(base_rate=None, axes=axes)
    else:
        call.update(base_rate=call.rate(node), axes=axes)
