"""The tests, combinations and formulas that a statement names."""

from decidelang.answers.combining import combination_of, name_called
from decidelang.answers.rules_compared import made_under
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import warning
from decidelang.core.words import listing
from decidelang.data.dataset import DataTest
from decidelang.session.invocation import Invocation, distinct
from decidelang.session.models import Formula, NamedModel, alone
from decidelang.session.state import ValidityTest
from decidelang.syntax.nodes import Node

MOST_NAMED = 100
_DECLARE = "Declare it first, with `test`, `combine` or `formula`."


def named_rules(call: Invocation) -> list[NamedModel]:
    """With no names, every test and all that has been made of them; beside data, only what comes from the data."""
    rules = [_named(call, node) for node in call.names] or _everything(call)
    distinct((rule.name, node) for rule, node in zip(rules, call.names))
    if len(rules) > MOST_NAMED:
        raise DecideError(f"{len(rules):,} tests and rules are past the limit of {MOST_NAMED}.", "Name fewer.")
    return rules


def _named(call: Invocation, node: Node) -> NamedModel:
    state = call.state
    if made := made_under(node, dict(state.models)) or state.models.get(node.span.text):
        return made
    name = name_called(call, node)
    if name in call.session.rules and name not in state.tests:
        return combination_of(call, node, call.tests(()))
    if name not in state.tests and not (state.data and state.data.fitting.table.find(name)):
        raise unknown("test or combination", name, [*state.tests, *state.models], node.span, _DECLARE)
    return alone(call.tests([node])[0])


def _everything(call: Invocation) -> list[NamedModel]:
    state = call.state
    tests = state.tests if state.models else call.tests(())
    rules = [*map(alone, tests), *state.models.values()]

    def from_data(rule: NamedModel) -> bool:
        return isinstance(rule, Formula) or all(isinstance(state.tests[test], DataTest) for test in rule.tests)

    kept = [rule for rule in rules if from_data(rule)]
    kept = kept or [rule for rule in rules if not isinstance(state.tests.get(rule.name), ValidityTest)] or rules
    if others := [rule.name for rule in rules if rule not in kept]:
        call.note(warning("left_out", f"Left out for having another kind of evidence: {listing(others)}."))
    return kept
