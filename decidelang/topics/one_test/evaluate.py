from dataclasses import replace
from functools import partial

from decidelang.answers.incorporation import unless_circular
from decidelang.answers.rule_pictures import About
from decidelang.answers.scoreboard import scoreboard
from decidelang.core.notes import Method
from decidelang.core.result import Result
from decidelang.session.invocation import Invocation
from decidelang.session.models import is_alone
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.observed import Observed
from decidelang.topics.one_test.answer import quantities, verdict, views
from decidelang.topics.one_test.figures import IF_CALLED, levels, per_1000, worst_case
from decidelang.topics.one_test.groups import GroupBasis, between_groups
from decidelang.topics.one_test.named import named_rules
from decidelang.topics.one_test.people import people_tables
from decidelang.topics.one_test.pictures import of_evaluate

_EVALUATION = Method(
    "Diagnostic accuracy",
    "Sensitivity and specificity are among cases with both a result and an outcome. Cases with no result were also"
    " counted as all wrong and as all right. Predictive values follow from Bayes' theorem at the base rate. "
    "Numbers in 1,000 people take the base rate as given. The"
    " flow of participants follows STARD.",
    (
        "Bossuyt PM, Reitsma JB, Bruns DE, et al. (2015). STARD 2015: an updated list of essential items for reporting"
        " diagnostic accuracy studies. BMJ 351, h5527.",
    ),
)


@statement(
    syntax="evaluate [NAMES]",
    example='load "data/clinic.csv"\noutcome ill\ntest scan\nevaluate scan\nplot flow',
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """How accurate each test, combination or formula is, as a paper reports it. With no names, all of them, up to 100.

    Extra tables: `counts` is the cross-table; `flow` follows everyone who was loaded, and `plot flow` draws STARD's
    diagram; `per_1000` has the results in 1,000 people at each base rate; `worst_case` counts every case with no result
    as wrong, and as right; `levels` has a graded test's likelihood ratios. Under `by`, `groups` tests whether
    sensitivity and specificity differ.
    """
    rules = named_rules(call)
    evidence = evidence_for(call.state, rules)
    rows = [evidence.score(rule, also=("dor", *IF_CALLED)) for rule in rules]
    board = scoreboard(
        evidence,
        [replace(row, figures={n: x for n, x in row.figures.items() if not n.startswith(IF_CALLED)}) for row in rows],
    )
    extra = {
        **people_tables(call, evidence, rows),
        "per_1000": per_1000(evidence, rows),
        "worst_case": worst_case(evidence, rows),
        **levels(call.state, evidence, rows),
    }
    result = replace(
        board,
        extra={**board.extra, **extra},
        verdict=verdict(evidence, rows, extra),
        methods=[_EVALUATION, *board.methods[1:]],
        quantities=quantities(evidence.outcome),
        pictures=partial(of_evaluate, About.of(evidence, rows)),
    )
    result = replace(result, views=views(call, evidence, result, all(map(is_alone, rules))))
    if isinstance(evidence, Observed):
        call.compare_groups(partial(between_groups, call), GroupBasis.of(evidence.first, rules))
    return unless_circular(result, call.state, evidence.tests)
