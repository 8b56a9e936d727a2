"""The combinations that statements name: making, keeping and forgetting them, and which of them are compared."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from decidelang.core.errors import DecideError, NotApplicable, Span, located, unknown
from decidelang.core.notes import method, warning
from decidelang.core.words import listing
from decidelang.language.expressions import Scope
from decidelang.language.sweeps import Swept
from decidelang.plugin.extension import PluginFault
from decidelang.plugin.rule import Rule
from decidelang.session.invocation import Invocation
from decidelang.session.models import (
    Combination,
    Formula,
    NamedModel,
    alone,
    formulas_among,
    is_alone,
    plain,
    rules_among,
    tests_of,
)
from decidelang.session.state import CopiedTest, FigureTest, TableTest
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


def _beside(combination: Named, existing: Mapping[str, NamedModel]) -> Named:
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
        combination = _beside(combination, call.state.models)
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
        call.warn("tests_forgotten", f"{why}, so {listing(gone)} and {built} no longer stand.")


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
        call.warn("copied_test", f"{listing(others)} {are} with the same figures as {name}.")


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


class RulesCompared(NamedTuple):
    """The first contender is the reference. `unasked` ones were added by a bare `compare`, and may drop out."""

    call: Invocation
    contenders: list[NamedModel]
    tests: tuple[str, ...]
    unasked: list[NamedModel]
    spans: dict[NamedModel, Span]

    @contextmanager
    def scoring(self, model: NamedModel) -> Iterator[None]:
        """A model that cannot be scored is an error, unless nobody asked for it: then it leaves the `contenders`."""
        try:
            with located(self.spans.get(model)):
                yield
        except (NotApplicable, PluginFault) as error:
            if model not in self.unasked:
                raise
            self.contenders.remove(model)
            kind = warning if isinstance(error, PluginFault) else method  # A rule that does not suit is no news.
            self.call.note(kind("rule_left_out", f"Left out: {error.message}"))


def rules_compared(call: Invocation) -> RulesCompared:
    """What a `compare` statement sets against what."""
    made, formulas = list(call.state.models.values()), formulas_among(call.state.models.values())
    chosen = [found for node in call.names if (found := made_under(node, call.state.models))] if call.names[1:] else []
    tests = tests_of(rules_among(chosen) or rules_among(made))
    tests = tests or (tuple(call.state.tests) if formulas else call.tests(()))
    named = {_named(call, node, tests): node.span for node in call.names}
    reference = next(iter(named)) if named else _rule_on(call, "ttb", tests) if tests else formulas[0]
    rules = call.session.rules if tests and not named else {}
    every = [_rule_on(call, name, tests) for name in rules if _suits(rules[name], tests)]
    of_named = [set(rule.tests) for rule in named if not is_alone(rule)]
    earlier = [each for each in made if len(named) < 2 or set(each.tests) in of_named]
    by_name: dict[str, NamedModel] = {}
    for contender in (reference, *earlier, *named, *every):
        by_name.setdefault(contender.name, contender)
    if len(contenders := list(by_name.values())) < 2:
        remedy = (
            f"Make a combination first (`combine vote`), name a rule too (`compare {reference.name} vote`), or write"
            " `compare` alone."
        )
        remedy = remedy if tests else "Make another `formula` first, or declare tests and `combine` them."
        raise DecideError(f"There is nothing to set against `{reference.name}`.", remedy)
    _note_tests_left_out(call, contenders, tests)
    unasked = [each for each in contenders[1:] if each in every and each not in made]
    return RulesCompared(call, contenders, tests, unasked, named)


def _note_tests_left_out(call: Invocation, contenders: list[NamedModel], tests: tuple[str, ...]) -> None:
    rules = [contender for contender in rules_among(contenders) if not is_alone(contender)]
    formulas = formulas_among(contenders)
    unlike = any(set(formula.tests) != set(tests_of([*rules, *formulas])) for formula in formulas)
    takes = {f: "chooses from" if "items" in f.keywords or f.method.name == "best" else "uses" for f in formulas}
    if unlike and (uses := [f"{f.name} {takes[f]} {listing(f.tests, most=8)}" for f in formulas if not f.given]):
        call.warn("predictors_of_formulas", f"{'; '.join(uses)}.")
    if partial := [f"{rule.name} uses {listing(rule.tests)}" for rule in rules if set(rule.tests) != set(tests)]:
        call.warn("tests_of_rules", f"{'; '.join(partial)}.")
    if rules and (unused := [test for test in call.state.tests if test not in tests_of(contenders)]):
        them = "it" if len(unused) == 1 else "them"
        call.warn("tests_left_out", f"Not included, as no rule here uses {them}: {listing(unused)}.")


def made_under(node: Node, made: Mapping[str, NamedModel]) -> NamedModel | None:
    """The combination of this name. `ttb` stands for the best of whichever tests are being compared."""
    written = "".join(node.span.text.strip("`\"'").split())
    found = next((combination for name, combination in made.items() if "".join(name.split()) == written), None)
    return None if isinstance(found, Combination) and node.span.text == found.rule.name == "ttb" else found


def _named(call: Invocation, node: Node, tests: tuple[str, ...]) -> NamedModel:
    """A combination, a rule or a single test, in that order of preference."""
    if found := made_under(node, made := call.state.models):
        return found
    if node.span.text == "ttb" and "ttb" in made:
        return _rule_on(call, "ttb", tests)
    if isinstance(node, nodes.Name) and node.name in call.state.tests and node.name not in call.session.rules:
        return alone(node.name)
    if not tests and (name := name_called(call, node)) not in call.session.rules:
        raise unknown("formula", name, made, node.span)
    return combination_of(call, node, tests or call.tests(()), [*made, *call.state.tests])


def _rule_on(call: Invocation, name: str, tests: tuple[str, ...]) -> NamedModel:
    rule, made = call.session.rules[name], call.state.models
    combination = _beside(Combination(name=name, rule=rule, tests=rule.tests or tests, subset=call.state.subset), made)
    return made.get(combination.name, combination)


def _suits(rule: Rule, tests: tuple[str, ...]) -> bool:
    sized = rule.min_tests <= len(tests) <= (rule.max_tests or len(tests))
    return not rule.needs_arguments and (set(rule.tests) <= set(tests) if rule.tests else sized)
