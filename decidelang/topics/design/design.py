from dataclasses import replace
from typing import Any

from decidelang.accuracy.design.find import DesignCuts
from decidelang.accuracy.design.goal import DEPTH_ON_DATA, MAX_WORK, MIN_CASES, Goal
from decidelang.answers.combining import remember
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.sureness import with_best_design
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.result import Result
from decidelang.core.words import listing
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import sizes_of
from decidelang.engine.plan import FOLDS_IN_A_REPLICATE, REPLICATES_IF_SLOW
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import Combination
from decidelang.sources.choice import evidence_for
from decidelang.sources.declared import TARGETS
from decidelang.sources.evidence import Evidence
from decidelang.topics.design.as_rule import design, goal_at
from decidelang.topics.design.report import report

MAX_WITH_TARGETS = 1000
_LARGEST = {"depth": 60, "min_cases": 100_000_000}
_REFITS = REPLICATES_IF_SLOW * FOLDS_IN_A_REPLICATE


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
        "min_cases": f"on data, the fewest independent cases that an exit may rest on ({MIN_CASES} unless given)",
        "as": "a name for this design",
    },
    rest="test",
    query=True,
)
def run_design(call: Invocation) -> Result:
    """Find the best sequence of tests: which to give first, which after each result, and when to stop.

    It has the least loss plus cost or, with targets, is the cheapest that meets them; where none does, it is the
    nearest. You get its figures, a flowchart and a `rule` line to paste, and it is kept for `compare`, `patterns`
    and `bounds`. On data it is scored on cases it has not seen, and `why` has that line. A graded test is paid for
    once, and may rule out on one grade, rule in on another and lead to more testing between.

    The extra tables are `exits`, `frontier` (the least loss at each cost of testing), `worth` (what dropping each test
    would lose) and, under a sweep, `designs` and `changes`.
    """
    tests, shares = call.tests(call.names), [word for word in (*TARGETS, "inconclusive") if word in call.options]
    asked: dict[str, Any] = {word: call.figure(call.options[word], word, 0, 1) for word in shares}
    asked |= {word: call.whole(word, 0, 1, most) for word, most in _LARGEST.items() if word in call.options}
    made = Combination(name="design", rule=design, tests=tests, keywords=asked)
    combination = remember(call, replace(made, weighs_test_costs=not asked.keys() & TARGETS))
    evidence = evidence_for(call.state, [combination])
    most_undecided = int(evidence.grid.numbers(asked.get("inconclusive", 0.0)).argmax())
    _check(call, evidence, goal_at(combination, evidence.grid.point(most_undecided)))
    row = evidence.score(combination)
    return unless_circular(with_best_design(report(call, evidence, combination, row), evidence, row), call.state, tests)


def _check(call: Invocation, evidence: Evidence, goal: Goal) -> None:
    state, tests, points, on_data = call.state, evidence.tests, len(evidence.grid), evidence.on_cases
    if (node := call.options.get("min_cases")) and not on_data:
        problem = "`min_cases` counts cases, and these tests are declared from figures."
        raise DecideError(problem, "Leave it out.", node.span)
    goal.check_size(sizes := sizes_of(tests, evidence.grades), on_data)
    refitted = on_data and not (state.data and state.data.validation)
    each = state.settings.folds * state.settings.repeats if refitted else 1
    if goal.constrained:
        searches = f"searches, one for each {'fold at each ' if refitted else ''}point,"
        remedy = "Use `set repeats 1`, or a coarser sweep." if refitted else "Use a coarser sweep, or fewer tests."
        check_limit(points * each, MAX_WITH_TARGETS, searches, remedy, "for such a design")
    each += _REFITS if refitted else 0
    if evidence.uncertain and not on_data:
        each += 2 * min(goal.most_draws(len(tests)) or state.settings.resamples, state.settings.resamples)
    if any(isinstance(t := state.tests[name], DataTest) and t.learns_cut for name in {*tests} - {*evidence.grades}):
        each *= 1 + len(DesignCuts(goal).aims(state.costs is not None))
    most = MAX_WORK // goal.work(sizes, evidence.table_size(tests) / points if on_data else 0)
    if points * each > most:
        why = "fold and set of cut-offs" if on_data else "draw and point" if evidence.uncertain else "point"
        ways = ["a coarser sweep"] if each <= most else ["`validate` with a second file"] if refitted else []
        ways += ["a lower `inconclusive`"] if on_data and goal.targets and goal.cap else []
        ways += ["fewer tests", f"`depth {max(1, goal.deepest(len(tests), on_data) - 1)}`"]
        problem = f"This takes {points * each:,} searches, one for each {why}; at this size the limit is {most:,.0f}."
        raise DecideError(problem, f"Use {listing(ways, 'or')}.")
    evidence.refuse_bias("so a design learned from these cases would be wrong")
