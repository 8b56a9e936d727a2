from dataclasses import replace
from functools import partial

from decidelang.answers.combining import combination_of, name_called
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.rule_pictures import About
from decidelang.answers.rules_compared import made_under
from decidelang.answers.scoreboard import scoreboard
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Method, warning
from decidelang.core.result import Result
from decidelang.core.words import listing
from decidelang.data.dataset import DataTest
from decidelang.session.invocation import Invocation, distinct
from decidelang.session.models import Formula, NamedModel, alone, is_alone
from decidelang.session.state import ValidityTest
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.observed import Observed
from decidelang.syntax.nodes import Node
from decidelang.topics.one_test.answer import quantities, verdict, views
from decidelang.topics.one_test.groups import GroupBasis, between_groups
from decidelang.topics.one_test.pictures import of_evaluate
from decidelang.topics.one_test.tables import IF_CALLED, extra_tables

_EVALUATION = Method(
    "Diagnostic accuracy",
    "Sensitivity and specificity are among cases with both a result and an outcome. Predictive values follow from"
    " Bayes' theorem at the base rate.",
)
_NO_RESULT = Method(
    "Diagnostic accuracy",
    "Cases with no result, other than those said not to have been tested, were also counted as all wrong and as all"
    " right.",
    about=("inconclusive",),
)
_IN_PEOPLE = Method("Diagnostic accuracy", "Numbers in 1,000 people take the base rate as given.", about=("tp",))
_STARD = Method(
    "Flow of participants",
    "The flow of participants follows STARD.",
    (
        "Bossuyt PM, Reitsma JB, Bruns DE, et al. (2015). STARD 2015: an updated list of essential items for reporting"
        " diagnostic accuracy studies. BMJ 351, h5527.",
    ),
)
MOST_NAMED = 100
_DECLARE = "Declare it first, with `test`, `combine` or `formula`."


@statement(
    syntax="evaluate [NAMES]",
    example='load "data/clinic.csv"\noutcome ill\ntest scan\nevaluate scan\nplot flow',
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run_evaluate(call: Invocation) -> Result:
    """How accurate each test, combination or formula is, as a paper reports it. With no names, all of them, up to 100.

    Extra tables: `counts` is the cross-table; `flow` follows everyone who was loaded, and `plot flow` draws STARD's
    diagram; `per_1000` has the results in 1,000 people at each base rate; `worst_case` counts every case with no result
    as wrong, and as right; `levels` has a graded test's likelihood ratios, and `readers` each reader's figures. Under
    `by`, `groups` tests whether sensitivity and specificity differ.
    """
    rules = named_rules(call)
    evidence = evidence_for(call.state, rules)
    rows = [evidence.score(rule, also=("dor", *IF_CALLED)) for rule in rules]
    plain = [{name: x for name, x in row.figures.items() if not name.startswith(IF_CALLED)} for row in rows]
    board = scoreboard(evidence, [replace(row, figures=figures) for row, figures in zip(rows, plain)])
    extra = extra_tables(call, evidence, rows)
    flow = [_STARD] if "flow" in extra and len(rows) == 1 and evidence.state.data else []
    scoring = [each for each in board.methods if each.title != "Accuracy"]
    result = replace(
        board,
        extra={**board.extra, **extra},
        verdict=(said := verdict(evidence, rows, extra)),
        on_paper=dict(zip(said, verdict(evidence, rows, extra, paper=True))),
        methods=[_EVALUATION, _NO_RESULT, _IN_PEOPLE, *flow, *scoring],
        quantities=quantities(evidence.outcome),
        pictures=partial(of_evaluate, About.of(evidence, rows)),
    )
    result = replace(result, views=views(call, evidence, result, all(map(is_alone, rules))))
    if isinstance(evidence, Observed):
        call.compare_groups(partial(between_groups, call), GroupBasis.of(evidence, rules))
    return unless_circular(result, call.state, evidence.tests)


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
