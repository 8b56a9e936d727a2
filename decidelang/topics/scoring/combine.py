from dataclasses import replace

import numpy as np

from decidelang.answers.combining import declared_combination
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import frequencies, scoreboard
from decidelang.core.result import Result
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import alone
from decidelang.sources.choice import evidence_for

_WEIGH_COSTS = ("bayes", "tally", "regression", "logistic", "optimal", "modal")


@statement(
    syntax="combine RULE [TESTS] [as NAME]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote A B C",
    options={"as": "a name for this combination"},
    first="rule",
    rest="test",
    query=True,
)
def run_combine(call: Invocation) -> Result:
    """Combine tests by a rule, and show how each test does alone and how the rule does.

    With no tests named it uses all of them. `rules` lists the rules. The combination is kept for `compare`,
    `patterns` and `bounds`.
    """
    combination = declared_combination(call)
    if call.state.worlds is not None:
        from decidelang.answers.in_worlds import combined_in_worlds

        return combined_in_worlds(call, combination)
    evidence = evidence_for(call.state, [combination])
    rule_row, *test_rows = evidence.scores([combination, *map(alone, combination.tests)])
    result = scoreboard(evidence, [*test_rows, rule_row])
    weighs_costs = call.state.costs is not None or combination.rule.name in _WEIGH_COSTS
    notes = [*result.notes, evidence.cost_note()] if weighs_costs else result.notes
    told = frequencies(evidence, rule_row)
    result = replace(result, verdict=[*told], on_paper=told, notes=notes)
    if _is_its_test(result):
        same = f"The rule {combination.name} makes the same calls as {combination.tests[0]}."
        views = [x._replace(table=x.table.take(x.table["rule"] != combination.name)) for x in result.shown]
        result = replace(result, views=views, verdict=[same, *result.verdict])
    return unless_circular(result, call.state, combination.tests)


def _is_its_test(result: Result) -> bool:
    """Whether the rule has one test, and makes the same calls as that."""
    table = result.table
    figures = (table[name] for name in ("sens", "spec", "inconclusive"))
    return len(table.columns["rule"].levels) == 2 and all(np.allclose(x[::2], x[1::2], equal_nan=True) for x in figures)
