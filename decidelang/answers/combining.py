"""Making, keeping and forgetting the combinations that statements name."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from decidelang.accuracy.score import shares_of_everyone
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import warning
from decidelang.core.words import crowd, hundredths, listing, people, percent
from decidelang.language.expressions import Scope
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination, Formula, NamedModel, plain, rules_among
from decidelang.session.state import CopiedTest, FigureTest, TableTest
from decidelang.sources.evidence import Evidence, Row
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

Named = TypeVar("Named", bound=NamedModel)


def name_called(call: Invocation, node: Node, what: str = "a rule") -> str:
    return node.function.name if isinstance(node, nodes.Call) else call.name(node, what)


def called(
    call: Invocation, node: Node, scope: Scope, refusing_tests: bool = False
) -> tuple[str, tuple[Any, ...], dict[str, Any]]:
    """A name or a call as it is written, and its arguments as a plugin receives them."""
    if not isinstance(node, nodes.Call):
        return call.name(node), (), {}
    name = node.function.name

    def argument(given: Node) -> Any:
        if refusing_tests and (text := given.span.text) in call.state.tests and text not in call.state.variables:
            remedy = f"Name the tests after the rule, without brackets: `combine {name} {text} ...`."
            raise DecideError(f"`{text}` is a test, not an argument of `{name}`.", remedy, given.span)
        value = scope.operand(given)
        return value if isinstance(value, Swept) else plain(value)

    written = ", ".join(" ".join(part.span.text.split()) for part in (*node.arguments, *node.keywords))
    keywords = {keyword.name: argument(keyword.value) for keyword in node.keywords}
    return f"{name}({written})" if written else name, tuple(map(argument, node.arguments)), keywords


def combination_of(call: Invocation, node: Node, tests: Sequence[str], others: Sequence[str] = ()) -> Combination:
    """The rule that `node` names or calls, on `tests`. `others` are further names that would have been accepted."""
    name, rules = name_called(call, node), call.session.rules
    if name not in rules:
        if name in call.state.tests:
            remedy = f"Name a rule first: `combine vote {name} ...`."
            raise DecideError(f"`{name}` is a test, not a rule.", remedy, node.span)
        raise unknown("rule", name, [*rules, *others], node.span)
    label, arguments, keywords = called(call, node, call.state.scope(by_point=True), refusing_tests=True)
    with located(node.span):
        (rule := rules[name]).check_arguments(arguments, keywords)
    tests, subset = rule.tests or tuple(tests), call.state.subset
    return Combination(name=label, rule=rule, tests=tests, arguments=arguments, keywords=keywords, subset=subset)


def beside(combination: Named, existing: Mapping[str, NamedModel]) -> Named:
    """The combination under a name that does not displace the same rule on other tests, or a formula."""
    holder = existing.get(combination.name)
    if holder is None or (set(holder.tests) == set(combination.tests) and not isinstance(holder, Formula)):
        return combination
    return replace(combination, name=f"{combination.name}({','.join(combination.tests)})")


def remember(call: Invocation, combination: Named) -> Named:
    """Keep a model of the chosen rows as the latest one, under the name that `as` gives or else its own."""
    if "as" in call.options:
        node = call.options["as"]
        name = node.value if isinstance(node, nodes.Literal) and isinstance(node.value, str) else call.name(node)
        if name in call.state.tests:
            raise DecideError(f"`{name}` is already the name of a test.", "Choose another name after `as`.", node.span)
        combination = replace(combination, name=name)
    else:
        combination = beside(combination, call.state.models)
    combination = replace(combination, subset=call.state.subset)
    earlier = {name: kept for name, kept in call.state.models.items() if name != combination.name}
    call.update(models={**earlier, combination.name: combination})
    return combination


def refuse_name_of_rule(call: Invocation, name: str, node: Node) -> None:
    if name in call.state.models or name in call.state.rules:
        raise DecideError(f"`{name}` is already the name of a rule or combination.", "Choose another name.", node.span)


def leave_worlds(call: Invocation) -> None:
    """A declared base rate or test takes the place of any simulated worlds."""
    if call.state.worlds is not None:
        forget_tests(call, call.state.worlds.tests, "This ends the simulated worlds")
        call.update(worlds=None)


def forget_tests(call: Invocation, gone: Sequence[str], why: str) -> None:
    """Drop some tests, with every rule, combination and correlation that uses one, and every formula."""
    state, lost = call.state, set(gone)
    call.update(
        tests={name: test for name, test in state.tests.items() if name not in lost},
        rules={name: own for name, own in state.rules.items() if lost.isdisjoint(own.tests or ())},
        models={made.name: made for made in rules_among(state.models.values()) if lost.isdisjoint(made.tests)},
        correlations={pair: phi for pair, phi in state.correlations.items() if lost.isdisjoint(pair)},
    )
    if gone:
        built = f"what was built on {'it' if len(gone) == 1 else 'them'}"
        call.note(warning("tests_forgotten", f"{why}, so {listing(gone)} and {built} no longer stand."))


def _copy_lone_test(call: Invocation) -> None:
    """When the only test is one capital letter, other single capitals are further tests with the same figures."""
    if len(call.state.tests) != 1:
        return
    ((name, test),) = call.state.tests.items()
    others = [other for other in call.distinct_names(call.names[1:], "the name of a test") if other != name]
    if not others or not all(len(word) == 1 and word.isupper() for word in (name, *others)):
        return
    if isinstance(test, FigureTest | TableTest):
        call.update(tests={**call.state.tests, **dict.fromkeys(others, CopiedTest(name))})
        are = "is taken to be a further test" if len(others) == 1 else "are taken to be further tests"
        call.note(warning("copied_test", f"{listing(others)} {are} with the same figures as {name}."))


def declared_combination(call: Invocation) -> Combination:
    """The rule that a statement names first, on the tests that it names next; it is kept as the latest."""
    rule_node, *test_nodes = call.names
    combination = combination_of(call, rule_node, ())
    _copy_lone_test(call)
    tests = call.tests(test_nodes)
    if combination.rule.tests is None:
        combination = replace(combination, tests=tests)
    elif test_nodes and set(tests) != set(combination.tests):
        problem = f"`{combination.name}` is written for {listing(combination.tests)}."
        raise DecideError(problem, f"Leave the tests out: `combine {combination.name}`.", test_nodes[0].span)
    return remember(call, combination)


def _of_those(have: float, lack: float) -> str:
    if not have + lack:
        return ""
    if have and lack and people(have) == people(have + lack):
        return f" and {percent(have / (have + lack))} of those have it"
    return f" and {people(have)} of those {'has' if 0 < have < 1.5 else 'have'} it"


def rough_range(low: float, high: float) -> str:
    ends = ("nearly 0%" if end < 0.005 else "nearly 100%" if end > 0.995 else percent(end, 0) for end in (low, high))
    return f"from {' to '.join(ends)}"


def in_new_setting(at: dict[str, float], level: float) -> str:
    if math.isnan(at.get("sens_next_low", math.nan) + at.get("spec_next_low", math.nan)):
        return ""
    sens, spec = (rough_range(at[f"{side}_next_low"], at[f"{side}_next_high"]) for side in ("sens", "spec"))
    expected = f"sensitivity {sens} and specificity {spec} ({percent(level)} prediction)"
    return f" That is on average; in a new setting, expect {expected}."


def frequencies(evidence: Evidence, row: Row, name: str = "") -> dict[str, str]:
    """The sentence for one point, and a paper's; none for a sweep, or where the figures are unknown.

    A cross-validated figure belongs to the way of learning, and not to the cut-offs or weights that are printed.
    """
    at = {column: float(values[0]) for column, values in row.figures.items()}
    if len(evidence.grid) > 1 or math.isnan(at["loss"]):
        return {}
    rate = float(evidence.base_rate[0])
    size = crowd(rate)
    (tp, fn, _), (fp, tn, _) = size * shares_of_everyone(at, rate)
    positive = f"{people(tp + fp)} test positive" + _of_those(tp, fp)
    negative = f"{people(fn + tn)} test negative" + _of_those(fn, tn)
    undecided = f"; {people(size * at['inconclusive'])} get no answer" if at["inconclusive"] else ""
    who = f"{row.name} learned this way" if row.scored == "cross-validated" and not name else name or row.name
    elsewhere = in_new_setting(at, evidence.settings.level)
    halves = [
        f"{word} is {hundredths(at[side])}%"
        + (f" ({hundredths(at[f'{side}_low'])} to {hundredths(at[f'{side}_high'])})" if f"{side}_low" in at else "")
        for side, word in (("sens", "sensitivity"), ("spec", "specificity"))
        if not math.isnan(at[side])
    ]
    halves += [f"{percent(at['inconclusive'])} get no answer"] if at["inconclusive"] else []
    screen = f"With {who}, of {size:,} people, {positive}; {negative}{undecided}.{elsewhere}"
    return {screen: f"With {who}, {listing(halves)}.{elsewhere}"}
