from dataclasses import replace

from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.core.words import listing
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination
from decidelang.session.statement import statement
from decidelang.topics.declare.own_rules import own_rule


@statement(
    syntax="rule NAME = EXPRESSION",
    example="base_rate .1\ntest A B C sens .9 spec .9\n"
    "rule who = if (!A) negative else if (B & C) positive else inconclusive\ncombine who",
    first="new",
    defines=True,
)
def run(call: Invocation) -> None:
    """A rule of your own: an expression over tests, read left to right, that stops as soon as the answer is fixed.

    It may use `!`, `&`, `|`, `if ... else`, sums such as `A + B + C >= 2`, other rules of your own, and the answers
    positive, negative and inconclusive. A graded test is compared with its grades, as in `wells >= "mid"`.
    """
    node, state = call.names[0], call.state
    name = call.name(node)
    if call.definition is None:
        raise DecideError(f"The rule `{name}` needs a definition.", f"Write it as `rule {name} = A & (B | C)`.")
    if name in state.tests or name in call.session.registry.rules:
        holder = "a test" if name in state.tests else "a built-in or plugin rule"
        raise DecideError(f"`{name}` is already the name of {holder}.", "Choose another name.", node.span)
    rule, repeated = own_rule(name, call.definition, state)
    if repeated:
        text = f"`{name}` can read {listing(repeated)} twice, and gets the same result both times."
        remedy = "A real repeat is a test of its own: declare it, and `correlate` it with the first."
        call.note(warning("read_twice", f"{text} {remedy}"))
    combinations = {
        label: replace(made, rule=rule, tests=rule.tests or made.tests)
        if isinstance(made, Combination) and made.rule is state.rules.get(name)
        else made
        for label, made in state.models.items()
    }
    call.update(rules={**state.rules, name: rule}, models=combinations)
