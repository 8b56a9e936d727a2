import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.notes import warning
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement


@statement(
    syntax="sweep NAME in VALUES",
    example=(
        "base_rate .1\nsweep s in seq(.7, .95, by = .05)\ntest A sens s spec s\ntest B C sens .7 spec .7\ncompare ttb"
        " vote"
    ),
    first="new",
    defines=True,
)
def run(call: Invocation) -> None:
    """Make a name an axis: declarations that use it vary together, and every table gains a column for it.

    Several axes cross. Points at which the declarations are impossible give NA rows. `compare` says where the winner
    changes. Sweeping the name again moves everything that uses it.
    """
    name = call.name(call.names[0])
    if call.definition is None:
        raise DecideError(
            f"The axis `{name}` needs its values.", f"Write it as `sweep {name} in seq(.5, .9, by = .1)`."
        )
    with located(call.definition.span):
        values = numbers(call.scope.vector(call.definition))
        if not len(values) or not np.isfinite(values).all():
            raise DecideError("An axis needs at least one value, and none missing or infinite.", "Check the values.")
    if name == "base_rate" and not isinstance(call.state.base_rate, Swept):
        text = "This makes an axis and declares nothing. To vary the base rate, write `base_rate c(...)`."
        call.note(warning("axis_only", text))
    call.update(axes={**call.state.axes, name: values}, variables={**call.state.variables, name: Swept.along(name)})
