"""`base_rate`, `costs` and `sweep`: the setting in which tests are used."""

import numpy as np

from decidelang.accuracy.costs import MAX_COST
from decidelang.answers.combining import leave_worlds
from decidelang.core.errors import DecideError, located
from decidelang.core.vector import Vector
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import ErrorCosts
from decidelang.syntax import nodes


@statement(
    syntax="base_rate SHARE", example="base_rate c(2%, 10%, 30%)\ntest A sens .9 spec .8\nposterior A+", first="value"
)
def run_base_rate(call: Invocation) -> None:
    """The share of the people tested who have the condition: the prevalence, or pre-test probability.

    Several values make an axis, so that every answer is given at each. On data it overrides the sample's own share,
    as a case-control study needs; `base_rate NA` goes back to that. It is the population's: a `where` or `by` on a
    test's result moves it by Bayes' theorem.
    """
    leave_worlds(call)
    node = call.names[0]
    value = call.scope.operand(node)
    is_swept = "base_rate" in call.state.variables
    axes = {name: values for name, values in call.state.axes.items() if name != "base_rate" or is_swept}
    if isinstance(value, Vector) and len(value) > 1:
        for rate in (numbers(value).min(), numbers(value).max()):
            call.rate(nodes.Literal(node.span, float(rate)))
        call.update(base_rate=Swept.along("base_rate"), axes={**axes, "base_rate": np.array(numbers(value))})
    elif isinstance(node, nodes.Literal) and node.value is None:
        call.update(base_rate=None, axes=axes)
    else:
        call.update(base_rate=call.rate(node), axes=axes)


@statement(
    syntax="costs miss COST false_alarm COST [inconclusive COST]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncosts miss 5 false_alarm 1\ncombine bayes",
    options={
        "miss": "the cost of calling someone negative who has the condition",
        "false_alarm": "the cost of calling someone positive who does not have it",
        "inconclusive": "the cost of giving no answer",
    },
)
def run_costs(call: Invocation) -> None:
    """What each kind of error costs, in the unit of the tests' own cost.

    An error that is not named costs 1, and an inconclusive result as much as the cheaper error. Rules that weigh
    evidence call a case positive when its probability exceeds false_alarm / (false_alarm + miss).
    """
    if not call.options:
        raise DecideError("`costs` needs at least one cost.", call.statement.usage)
    stated = {word: call.figure(node, word, 0, MAX_COST) for word, node in call.options.items()}
    for word in ("miss", "false_alarm"):
        if stated.get(word) == 0:
            remedy = "Give a cost above 0: if one error were free, there would be no reason to test."
            raise DecideError(f"`{word}` cannot cost nothing.", remedy, call.options[word].span)
    for word, earlier, default in zip(ErrorCosts._fields, call.state.costs or (), ErrorCosts()):
        if word not in stated and earlier != default:
            call.warn("costs_replaced", f"This replaces the earlier `costs`: `{word}` is back to its default.")
    call.update(costs=ErrorCosts(**stated))


@statement(
    syntax="sweep NAME in VALUES",
    example=(
        "base_rate .1\nsweep s in seq(.7, .95, by = .05)\ntest A sens s spec s\ntest B C sens .7 spec .7\ncompare ttb"
        " vote"
    ),
    first="new",
    defines=True,
)
def run_sweep(call: Invocation) -> None:
    """Make a name an axis: declarations that use it vary together, and every table gains a column for it.

    Several axes cross. Points at which the declarations are impossible give NA rows. `compare` says where the winner
    changes. Sweeping the name again moves everything that uses it.
    """
    name = call.name(call.names[0])
    if call.definition is None:
        remedy = f"Write it as `sweep {name} in seq(.5, .9, by = .1)`."
        raise DecideError(f"The axis `{name}` needs its values.", remedy)
    with located(call.definition.span):
        values = numbers(call.scope.vector(call.definition))
        if not len(values) or not np.isfinite(values).all():
            raise DecideError("An axis needs at least one value, and none missing or infinite.", "Check the values.")
    if name == "base_rate" and not isinstance(call.state.base_rate, Swept):
        text = "This makes an axis and declares nothing. To vary the base rate, write `base_rate c(...)`."
        call.warn("axis_only", text)
    call.update(axes={**call.state.axes, name: values}, variables={**call.state.variables, name: Swept.along(name)})
