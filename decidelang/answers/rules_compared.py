"""Works out what a `compare` statement sets against what."""

from typing import NamedTuple

from decidelang.answers.combining import beside, combination_of, name_called
from decidelang.core.errors import DecideError, Span, unknown
from decidelang.core.notes import Note, method, warning
from decidelang.core.words import listing
from decidelang.plugin.extension import PluginFault
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination, NamedModel, alone, formulas_among, is_alone, rules_among, tests_of
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node


class RulesCompared(NamedTuple):
    """The first contender is the reference. `unasked` ones were added by a bare `compare`, and may drop out."""

    contenders: list[NamedModel]
    tests: tuple[str, ...]
    unasked: list[NamedModel]
    spans: dict[NamedModel, Span]


def left_out(error: DecideError) -> Note:
    """A rule that does not suit the tests is no news; a faulty plugin is."""
    return (warning if isinstance(error, PluginFault) else method)("rule_left_out", f"Left out: {error.message}")


def rules_compared(call: Invocation) -> RulesCompared:
    made = dict(call.state.models)
    chosen = [found for node in call.names if (found := made_under(node, made))] if len(call.names) > 1 else []
    formulas = formulas_among(made.values())
    tests = tests_of(rules_among(chosen) or rules_among(made.values()))
    tests = tests or (tuple(call.state.tests) if formulas else call.tests(()))
    named = {_named(call, node, tests, made): node.span for node in call.names}
    reference = next(iter(named)) if named else _rule_on(call, "ttb", tests, made) if tests else formulas[0]
    every = [_rule_on(call, name, tests, made) for name in _rules_that_apply(call, tests) if tests and not named]
    unasked = [contender for contender in every if contender is not reference and contender not in made.values()]
    of_named = [set(rule.tests) for rule in named if not is_alone(rule)]
    earlier = [each for each in made.values() if len(named) < 2 or set(each.tests) in of_named]
    contenders: dict[str, NamedModel] = {}
    for contender in (reference, *earlier, *named, *unasked):
        contenders.setdefault(contender.name, contender)
    if len(contenders) < 2:
        remedy = (
            f"Make a combination first (`combine vote`), name a rule too (`compare {reference.name} vote`), or write"
            " `compare` alone."
        )
        remedy = remedy if tests else "Make another `formula` first, or declare tests and `combine` them."
        raise DecideError(f"There is nothing to set against `{reference.name}`.", remedy)
    _note_tests_left_out(call, list(contenders.values()), tests)
    return RulesCompared(list(contenders.values()), tests, [e for e in unasked if e in contenders.values()], named)


def _note_tests_left_out(call: Invocation, contenders: list[NamedModel], tests: tuple[str, ...]) -> None:
    rules = [contender for contender in rules_among(contenders) if not is_alone(contender)]
    formulas = formulas_among(contenders)
    unlike = any(set(formula.tests) != set(tests_of([*rules, *formulas])) for formula in formulas)
    takes = {f: "chooses from" if "items" in f.keywords or f.method.name == "best" else "uses" for f in formulas}
    if unlike and (uses := [f"{f.name} {takes[f]} {listing(f.tests, most=8)}" for f in formulas if not f.given]):
        call.note(warning("predictors_of_formulas", f"{'; '.join(uses)}."))
    if partial := [f"{rule.name} uses {listing(rule.tests)}" for rule in rules if set(rule.tests) != set(tests)]:
        call.note(warning("tests_of_rules", f"{'; '.join(partial)}."))
    if rules and (unused := [test for test in call.state.tests if test not in tests_of(contenders)]):
        them = "it" if len(unused) == 1 else "them"
        call.note(warning("tests_left_out", f"Not included, as no rule here uses {them}: {listing(unused)}."))


def made_under(node: Node, made: dict[str, NamedModel]) -> NamedModel | None:
    """The combination of this name. `ttb` stands for the best of whichever tests are being compared."""
    written = "".join(node.span.text.strip("`\"'").split())
    found = next((combination for name, combination in made.items() if "".join(name.split()) == written), None)
    return None if isinstance(found, Combination) and node.span.text == found.rule.name == "ttb" else found


def _named(call: Invocation, node: Node, tests: tuple[str, ...], made: dict[str, NamedModel]) -> NamedModel:
    """A combination, a rule or a single test, in that order of preference."""
    if found := made_under(node, made):
        return found
    if node.span.text == "ttb" and "ttb" in made:
        return _rule_on(call, "ttb", tests, made)
    if isinstance(node, nodes.Name) and node.name in call.state.tests and node.name not in call.session.rules:
        return alone(node.name)
    if not tests and (name := name_called(call, node)) not in call.session.rules:
        raise unknown("formula", name, made, node.span)
    return combination_of(call, node, tests or call.tests(()), [*made, *call.state.tests])


def _rule_on(call: Invocation, name: str, tests: tuple[str, ...], made: dict[str, NamedModel]) -> NamedModel:
    rule = call.session.rules[name]
    combination = beside(Combination(name=name, rule=rule, tests=rule.tests or tests, subset=call.state.subset), made)
    return made.get(combination.name, combination)


def _rules_that_apply(call: Invocation, tests: tuple[str, ...]) -> list[str]:
    return [
        name
        for name, rule in call.session.rules.items()
        if not rule.needs_arguments
        and set(rule.tests or ()) <= set(tests)
        and (rule.tests or rule.min_tests <= len(tests) <= (rule.max_tests or len(tests)))
    ]
