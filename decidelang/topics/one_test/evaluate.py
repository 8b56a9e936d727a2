from dataclasses import replace

from decidelang.core.result import Result
from decidelang.session.answers.scoreboard import scoreboard
from decidelang.session.combination import is_alone
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.methods import WITHOUT_GAPS
from decidelang.session.statement import statement
from decidelang.topics.one_test.answer import quantities, verdict, views
from decidelang.topics.one_test.figures import levels, per_1000, sizes_by_weight, with_odds_ratio, worst_case
from decidelang.topics.one_test.groups import with_differences
from decidelang.topics.one_test.named import named_rules
from decidelang.topics.one_test.people import people_tables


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
    rows = [with_odds_ratio(evidence, evidence.score(rule)) for rule in rules]
    board = scoreboard(evidence, rows)
    extra = {
        **people_tables(call, evidence, rows),
        "per_1000": per_1000(evidence, rows),
        "worst_case": worst_case(evidence, rows),
        **levels(call.state, evidence, rows),
    }
    detail = {**board.detail, "sizes_by_weight": sizes_by_weight(evidence)}
    result = replace(board, extra={**board.extra, **extra}, detail=detail, verdict=verdict(evidence, rows, extra))
    result = replace(result, views=views(call, evidence, result), quantities=quantities(evidence.outcome))
    if all(map(is_alone, rules)):
        result = replace(result, methods=[each for each in result.methods if each != WITHOUT_GAPS])
    call.between_groups = with_differences
    return unless_circular(result, call.state, evidence.tests)
