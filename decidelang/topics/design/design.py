from typing import Any

from decidelang.accuracy.design.goal import DEPTH_ON_DATA, MIN_CASES, Goal
from decidelang.answers.combining import remember
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.sureness import with_best_design
from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.engine.grades import sizes_of
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.declared import TARGETS
from decidelang.sources.evidence import Evidence
from decidelang.topics.design.as_rule import design, goal_at
from decidelang.topics.design.report import report

MAX_SEARCHES_WITH_TARGETS = 1000


@statement(
    syntax="design [TESTS] [sens SHARE] [spec SHARE] [ppv SHARE] [npv SHARE] [inconclusive SHARE] [depth N] [as NAME]",
    example=(
        "base_rate .1\ntest A sens .9 spec .7 cost 1\ntest B sens .8 spec .85 cost 5\n"
        "test C sens .95 spec .98 cost 60\ncosts miss 1000 false_alarm 200\ndesign"
    ),
    options={
        "sens": "the least sensitivity that will do",
        "spec": "the least specificity that will do",
        "ppv": "the least positive predictive value that will do",
        "npv": "the least negative predictive value that will do",
        "inconclusive": "the largest share of people who may get no answer",
        "depth": f"the most tests that one person gets ({DEPTH_ON_DATA} on data unless given)",
        "min_cases": f"on data, the fewest cases that an exit may rest on ({MIN_CASES} unless given)",
        "as": "a name for this design",
    },
    first="test",
    rest="test",
    optional=True,
    query=True,
)
def run_design(call: Invocation) -> Result:
    """Find the best sequence of tests: which to give first, which after each result, and when to stop.

    It has the least loss plus cost or, with targets, is the cheapest that meets them; where none does, it is the
    nearest. You get its figures, a flowchart and a `rule` line to paste, and it is kept for `compare`, `patterns`
    and `bounds`. On data it is scored on cases it has not seen, and `why` has that line. A graded test is paid for
    once, and may rule out on one grade, rule in on another and lead to more testing between.

    The extra tables are `exits`, `frontier` (the least
    loss at each cost of testing), `worth` (what dropping each test would lose) and, under a sweep, `designs` and
    `changes`.
    """
    tests, asked = call.tests(call.names), _asked(call)
    weighs_costs = not asked.keys() & TARGETS
    combination = remember(
        call, Combination(name="design", rule=design, tests=tests, keywords=asked, weighs_test_costs=weighs_costs)
    )
    evidence = evidence_for(call.state, [combination])
    _check(call, evidence, goal_at(combination, evidence.grid))
    row = evidence.score(combination)
    return unless_circular(with_best_design(report(call, evidence, combination, row), evidence, row), call.state, tests)


def _asked(call: Invocation) -> dict[str, Any]:
    shares = [word for word in (*TARGETS, "inconclusive") if word in call.options]
    asked: dict[str, Any] = {word: call.figure(call.options[word], word, 0, 1) for word in shares}
    most = {"depth": 60, "min_cases": 100_000_000}
    return asked | {word: call.whole(word, 0, 1, limit) for word, limit in most.items() if word in call.options}


def _check(call: Invocation, evidence: Evidence, goal: Goal) -> None:
    state, tests, points = call.state, evidence.tests, len(evidence.grid)
    on_data = evidence.on_cases
    if "min_cases" in call.options and not on_data:
        raise DecideError(
            "`min_cases` counts cases, and these tests are declared from figures.",
            "Leave it out.",
            call.options["min_cases"].span,
        )
    sizes = sizes_of(tests, evidence.grades)
    goal.check_size(sizes, on_data)
    folds = (
        state.settings.folds * state.settings.repeats if on_data and not (state.data and state.data.validation) else 1
    )
    most = MAX_SEARCHES_WITH_TARGETS if goal.constrained else MAX_CELLS // goal.states(sizes, on_data)
    if points * folds > most:
        raise DecideError(
            f"This takes {points * folds:,} searches, one for each {'fold at each ' if folds > 1 else ''}point,"
            " and the limit"
            f" for such a design is {most:,}.",
            "Use `set repeats 1`, or a coarser sweep." if folds > 1 else "Use a coarser sweep, or fewer tests.",
        )
    evidence.refuse_bias("so a design learned from these cases would be wrong")
