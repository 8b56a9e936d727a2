"""`test` and `joint`: declaring tests."""

import numpy as np

from decidelang.accuracy.costs import MAX_COST
from decidelang.answers.combining import leave_worlds, refuse_name_of_rule
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.words import figure, listing
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import MAX_GRADES
from decidelang.language.weights import MAX_CASES
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import rules_among
from decidelang.session.state import NormedTest, StatedTable, TableTest
from decidelang.sources.correlations import recheck_correlations
from decidelang.sources.declared import MAX_TESTS
from decidelang.sources.grading import grades_among
from decidelang.topics.declare.forms import PUBLISHED, form_of, from_data, stated_cells

_ROUNDING = 1e-6


@statement(
    syntax=(
        "test NAMES sens SHARE spec SHARE [cases N controls N] [cost COST]\n"
        "test NAME sens SHARE sens_ci c(LOW, HIGH) spec SHARE spec_ci c(LOW, HIGH)\n"
        "test NAME lr_pos RATIO lr_neg RATIO\ntest NAME tp N fp N fn N tn N\ntest NAME validity R [gap SDS]\n"
        "test NAME mean c(WITH, WITHOUT) sd c(WITH, WITHOUT) [cut SCORE]\ntest NAMES spec SHARE\n"
        "test NAME levels c(...) present c(...) absent c(...)\n"
        "test COLUMNS [cut best|each|c(...)]\ntest NAME = EXPRESSION [cut best|each|c(...)]\n"
        "test COLUMNS cut best sens|spec SHARE"
    ),
    example="base_rate 10%\ntest A sens .9 spec .8 cost 12\ntest D tp 670 fp 202 fn 74 tn 640\ncombine all A D",
    options={
        "sens": "the share of people with the condition who test positive; after `cut best`, the least wanted",
        "spec": "the share of people without the condition who test negative; after `cut best`, the least wanted",
        "cost": "what giving the test costs",
        "lr_pos": "the likelihood ratio of a positive result, in place of `sens` and `spec`",
        "lr_neg": "the likelihood ratio of a negative result",
        "cases": "how many people with the condition the figures came from",
        "controls": "how many people without the condition the figures came from",
        "sens_ci": "the published 95% interval of `sens`, as in `c(.78, .91)`",
        "spec_ci": "the published 95% interval of `spec`",
        "tp": "a study's count of true positives",
        "fp": "a study's count of false positives",
        "fn": "a study's count of false negatives",
        "tn": "a study's count of true negatives",
        "levels": f"a graded test's results from lowest to highest, up to {MAX_GRADES} of them",
        "present": "a study's count at each level, among people with the condition",
        "absent": "a study's count at each level, among people without the condition",
        "mean": "a score's mean with the condition and without, as in `c(21, 27)`",
        "sd": "its standard deviation in those two groups, or one for both",
        "validity": "the test's correlation with the outcome, for `increment` and `select`",
        "gap": "with `validity`, by how many sds a minority's mean score is below the others'",
        "cut": "`best`, to learn the direction and cut-off from the data; `each`, to keep every grade; or bands' edges",
    },
    first="new",
    rest="new",
    defines=True,
)
def run_test(call: Invocation) -> None:
    """Declare one or more tests: from published figures, from a study's counts, or from the loaded data.

    Published figures are taken as exact unless they come with the study's size or with their intervals. Then every
    answer that uses them has an interval. A score with a `mean` and `sd` in each group is positive on the side of the
    first mean, past its `cut` or else its best cut. A `spec` alone serves `positives`.

    From data, a test is a yes/no column, a condition, or a column with `cut best`, which learns the cut-off with the
    highest Youden index (or the least loss, once `costs` is declared). `cut best spec .95` learns the most sensitive
    one with that specificity, and `cut best sens .95` the reverse. Declaring a name again replaces it, but
    keeps its cost; `test A cost 5` alone changes only that.

    `cut each`, `cut c(500, 1000)` and `levels` make a graded test; a value on an edge is in the band above.
    `posterior`, `patterns`, `design`, `bayes`, `logistic` and `optimal` use the grades; other rules get the best cut.
    """
    names, form = call.distinct_names(call.names, "the name of a test"), form_of(call)
    cost = call.figure(call.options["cost"], "cost", 0, MAX_COST) if "cost" in call.options else None
    if call.definition is not None and len(names) > 1:
        raise DecideError("`=` defines one test at a time.", "Write a `test` statement for each.", call.names[1].span)
    only_cost = not form and call.definition is None and cost is not None
    if not (only_cost and call.state.tests.keys() >= set(names)):
        leave_worlds(call)
    for name, node in zip(names, call.names):
        refuse_name_of_rule(call, name, node)
        earlier = call.state.tests.get(name)
        if only_cost and earlier:
            test = earlier
        else:
            test = PUBLISHED[form](call, name) if form in PUBLISHED else from_data(call, name, call.definition or node)
        if earlier and isinstance(test, NormedTest) and not isinstance(earlier, NormedTest):
            call.warn("test_replaced", f"This replaces {name}, which now has a spec and no sens.")
        test = test._replace(cost=call.state.cost_of(name) if cost is None else cost)
        call.update(tests={**call.state.tests, name: test})
    correlated = {test for pair in call.state.correlations for test in pair}
    for name in grades_among(call.state, names):
        if name in correlated and not isinstance(call.state.tests[name], DataTest):
            remedy = f"Withdraw its correlations first: `correlate {' '.join(sorted(correlated))} within NA`."
            raise DecideError(f"`{name}` is correlated with another test, which a graded test cannot be.", remedy)
    recheck_correlations(call, names)
    if isinstance(call.state.tests[names[0]], DataTest):
        _drop_published_combinations(call)


def _drop_published_combinations(call: Invocation) -> None:
    """Otherwise `compare` would go on answering about published tests after the user has turned to data."""
    made, tests = call.state.models, call.state.tests
    rules = rules_among(made.values())
    stale = [rule.name for rule in rules if not all(isinstance(tests[test], DataTest) for test in rule.tests)]
    if stale:
        call.update(models={name: made[name] for name in made if name not in stale})
        text = f"From here on `compare` leaves out {listing(stale)}, built on published figures."
        call.warn("combinations_forgotten", text)


@statement(
    syntax="joint TESTS present c(...) absent c(...)",
    example="joint exercise pain present c(473, 29, 81, 25) absent c(22, 46, 44, 151)\ncombine all",
    options={
        "present": "each pattern's count or share among people with the condition",
        "absent": "each pattern's count or share among people without it",
    },
    first="new",
    rest="new",
)
def run_joint(call: Invocation) -> None:
    """Declare tests by their whole table of result patterns, in the order ++ +- -+ -- (the last test changes fastest).

    Shares must sum to 1 in each group. Counts behave as loaded data do: figures get intervals, what is learned is
    cross-validated, and the base rate is the sample's unless one is declared.
    """
    names = tuple(call.distinct_names(call.names, "the name of a test"))
    check_limit(len(names), MAX_TESTS, "tests in one table", "Load them as data instead.")
    cells = stated_cells(call, 2 ** len(names), "patterns", "List them from all positive to all negative: ++ +- -+ --.")
    totals = cells.sum(1).round(12)
    proportions = bool((np.abs(totals - 1) <= _ROUNDING).all())
    if not proportions and not ((cells == cells.round()).all() and totals.all() and totals.sum() <= MAX_CASES):
        problem = f"`present` sums to {figure(totals[0], 6)} and `absent` to {figure(totals[1], 6)}."
        counts = f"whole counts (some in each group, up to {MAX_CASES:,} in all)"
        raise DecideError(problem, f"Give shares that sum to 1 in each group, or {counts}.")
    leave_worlds(call)
    table = StatedTable(names, cells, counted=not proportions)
    unlinked = {pair: phi for pair, phi in call.state.correlations.items() if not pair <= set(names)}
    if len(unlinked) < len(call.state.correlations):
        call.warn("correlations_replaced", "The table replaces the correlations declared among these tests.")
    declared = {name: TableTest(table, call.state.cost_of(name)) for name in names}
    call.update(tests={**call.state.tests, **declared}, correlations=unlinked)
    recheck_correlations(call, names)
