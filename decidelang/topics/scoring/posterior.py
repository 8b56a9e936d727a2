"""`posterior` and `patterns`: what each pattern of results means."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from decidelang.accuracy.joint import updated
from decidelang.accuracy.score import Figures
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import decision_words, rough_range
from decidelang.core.errors import check_limit
from decidelang.core.notes import Method, assumption, method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, free_name, with_intervals
from decidelang.core.vector import Vector
from decidelang.core.words import counted, crowd, listing, people, percent, significant
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import alone, rules_among, showing
from decidelang.sources.choice import evidence_for
from decidelang.sources.declared_tables import linked_sets
from decidelang.sources.evidence import Evidence
from decidelang.sources.grading import results_named
from decidelang.sources.score_results import doubts, likelihood_ratio
from decidelang.topics.scoring.pictures import of_patterns, of_posterior

POSTERIOR = Method(
    "Posterior probability",
    "The posterior is the share with the condition among people with the given results, read from the joint table of"
    " the tests. Chained Bayes multiplies the tests' likelihood ratios, which is right only if the tests are"
    " independent within each group.",
)
MAX_ROWS = 2**21


@statement(
    syntax="posterior TEST+ TEST- TEST = GRADE ...",
    example="base_rate .1\ntest A B C sens .7 spec .7\nposterior A+ B- C+",
    first="result",
    rest="result",
    query=True,
)
def run_posterior(call: Invocation) -> Result:
    """The probability of the outcome after each result in turn.

    `posterior` is the true value. `naive` is chained Bayes, which treats the tests as independent, and so overstates
    what correlated tests add. From data, `n` is the number of cases that show the results. Give a graded
    test's result as `wells = "high"`; `wells+` reads it at its best cut. A score known by its means takes a number:
    `moca = 24`.
    """
    given = results_named(call, call.names, grades=True)
    evidence = evidence_for(call.state, tests=list(given))
    scores = {test: result for test, result in given.items() if isinstance(result, float)}
    normal = {*scores, *(test for linked in linked_sets(call.state, list(scores)) for test in linked)}
    steps, singles = _steps(evidence, given, normal)
    written = [_written(evidence, test, result) for test, result in given.items()]
    between = " " if all(isinstance(result, bool) for result in given.values()) else ", "
    labels, points = [between.join(written[:count]) for count in range(1, len(given) + 1)], len(evidence.grid)
    figures = {name: np.column_stack([step.get(name, step["posterior"]) for step in steps]) for name in steps[-1]}
    table, axes = evidence.grid.table_by("given", labels, figures)
    notes = [*evidence.assumptions(), *doubts(call.state, scores, evidence.grid)]
    if scores and evidence.uncertain and (linked := [test for test in given if test in normal - {*scores}]):
        notes.append(assumption("linked_exact", f"Beside a correlated score, {listing(linked)} is taken as exact."))
    unknowable = evidence.is_biased or (singles and np.isnan(singles[-1]["youden"]).all())
    if not unknowable and np.isnan(steps[-1]["posterior"][evidence.possible]).any():
        never = "were never seen" if evidence.on_cases else "cannot occur"
        notes.append(warning("no_posterior", f"The posterior is NA for results that {never} together."))
    verdict = _in_words(evidence, labels[-1], steps[-1], singles) if points == 1 else []
    had_it = {"with_condition": table["with_condition"].round()} if "n" in figures else {}
    paper = View(*some_points(table.with_columns(had_it), points), "Probability after each result", "paper")
    result = Result(
        table.without(*had_it),
        evidence.cutoffs(),
        [View(*some_points(table.without(*had_it), points), only="screen"), paper],
        verdict=verdict,
        on_paper=dict.fromkeys(re.findall(r": of [\d,]+ such people, .*? have it", " ".join(verdict)), ""),
        notes=notes,
        axes=axes,
        methods=[POSTERIOR, *evidence.methods()],
        pictures=partial(of_posterior, float(evidence.base_rate[0])),
    )
    return unless_circular(result, call.state, given)


def _steps(evidence: Evidence, given: Mapping[str, Any], normal: set[str]) -> tuple[list[Figures], list[Figures]]:
    """The probabilities after each result in turn; and each test's own figures, unless it is one of the `normal`."""
    steps, singles, chances = [], [], np.ones((2, 1))
    step, by_table, by_curves = {"naive": evidence.base_rate, "posterior": evidence.base_rate}, dict[str, Any](), {}
    for test, result in given.items():
        if test in normal:
            by_curves[test] = result
        else:
            evidence.check_reached(test, by_table)
            by_table[test] = result
            own = evidence.figures(alone(test) if isinstance(result, bool) else showing({test: result}))
            singles.append(own)
            if_positive = np.array([own["sens"], 1 - own["spec"]])
            chances = chances * (1 - if_positive if result is False else if_positive)
            found = evidence.score(showing(dict(by_table))).figures
            step = {"naive": updated(evidence.base_rate, *chances)}
            step |= {f"posterior{x}": found[f"ppv{x}"] for x in with_intervals(["", "_next"]) if f"ppv{x}" in found}
            if "tp" in found and not normal:
                step |= {"n": (found["tp"] + found["fp"]).round(), "with_condition": found["tp"]}
        steps.append(_with_scores(evidence, step, by_curves))
    return steps, singles


def _written(evidence: Evidence, test: str, result: float) -> str:
    if isinstance(result, bool):
        return test + "-+"[result]
    if isinstance(result, int):
        return f"{test} {evidence.grades[test].span(result, result)}"
    return f"{test} = {significant(result)}"


def _with_scores(evidence: Evidence, step: Figures, given: Mapping[str, float | bool]) -> Figures:
    """Probabilities updated by exact scores and the tests correlated with those, which are independent of the rest."""
    if not given:
        return step
    together = likelihood_ratio(evidence.state, given, evidence.grid)
    apart = np.prod([likelihood_ratio(evidence.state, {test: given[test]}, evidence.grid) for test in given], 0)
    return {name: updated(values, apart if name == "naive" else together, 1) for name, values in step.items()}


def _in_words(evidence: Evidence, given: str, step: Figures, singles: list[Figures]) -> list[str]:
    at = {name: float(values[0]) for name, values in step.items()}
    if np.isnan(after := at["posterior"]):
        return []
    change = "is" if evidence.is_biased else f"goes from {percent(evidence.base_rate[0])} to"
    sentence = f"After {given} the probability of {evidence.outcome} {change} {percent(after)}"
    if "posterior_low" in at:
        sentence += f" ({percent(evidence.settings.level)} interval {percent(at['posterior_low'])} to"
        sentence += f" {percent(at['posterior_high'])})"
    if "n" in at:
        unseen = ", by cut-offs learned without them," if evidence.cutoffs() else ""
        sentence += ": " if np.isclose(at["with_condition"], after * at["n"], atol=0.5) else "; in the sample, "
        sentence += f"{at['with_condition']:,.0f} of {counted(at['n'], 'case')} with these results{unseen} had it."
    else:
        size = 100 if min(after, 1 - after) >= 0.1 or after in (0, 1) else crowd(after)
        sentence += f": of {size:,} such people, {people(size * after)} have it."
    if "posterior_next" in at:
        elsewhere = rough_range(at["posterior_next_low"], at["posterior_next_high"])
        sentence += f" That is on average; in a new setting, expect {elsewhere}."
    within = at.get("posterior_low", after - 5e-4) <= at["naive"] <= at.get("posterior_high", after + 5e-4)
    if within or np.isnan(at["naive"]):
        return [sentence]
    with_gaps = any(own["inconclusive"][0] > 0 for own in singles)
    shortcut = "Chained Bayes, from sens and spec alone," if with_gaps else "Treating the tests as independent"
    return [f"{sentence} {shortcut} would say {percent(at['naive'])}."]


@statement(
    syntax="patterns [TESTS]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\npatterns",
    rest="test",
    query=True,
)
def run_patterns(call: Invocation) -> Result:
    """Every pattern of results: how likely it is in each group, what it means, and what each combination decides.

    `posterior` is the probability of the outcome given the pattern, and `naive` what chained Bayes would say. In a
    pattern, `?` is a missing result, and a graded test shows its grade.
    """
    tests = call.tests(call.names)
    combinations = [made for made in rules_among(call.state.models.values()) if set(made.tests) <= set(tests)]
    evidence = evidence_for(call.state, combinations, tests)
    if (rows := evidence.table_size(tests)) < np.inf:
        check_limit(rows, MAX_ROWS, "rows", "Name fewer tests, or sweep fewer points.")
    if apart := [made for made in combinations if evidence.has_own_cuts(made)]:
        which = listing(made.name for made in apart)
        call.warn("left_out", f"Left out for having cut-offs or groups of its own: {which}.")
    combinations = [made for made in combinations if made not in apart]
    for made in combinations:
        evidence.used_by(made)
    parts, point_of_row = [], []
    for batch, meanings in evidence.meanings(tests):
        points, patterns = batch.joint.present.shape
        names = Vector("text", np.tile(np.arange(patterns), points), tuple(batch.joint.names))
        columns: dict[str, object] = {"pattern": names, **meanings}
        for made in combinations:
            columns[free_name(made.name, columns)] = decision_words(batch.calls(made))
        parts.append(Table(columns))
        point_of_row.append(np.repeat(batch.points, patterns))
    if len(impossible := np.flatnonzero(~evidence.possible)):
        parts.append(parts[-1].select(["pattern"]).take(np.tile(np.arange(patterns), len(impossible))))
        point_of_row.append(np.repeat(impossible, patterns))
    order = np.argsort(np.concatenate(point_of_row), kind="stable")
    table, axes = evidence.grid.table(Table.stacked(parts).take(order).columns, np.concatenate(point_of_row)[order])
    order_told = f"Results are in the order {' '.join(tests)}."
    notes = [warning("pattern_order", order_told, order_told), *evidence.assumptions()]
    if (table["present"] + table["absent"] == 0).any():
        notes.append(method("impossible_pattern", "A pattern that cannot occur has no posterior, so it is NA."))
    if (cutoffs := evidence.cutoffs()) and not call.state.dataset().validation:
        notes.append(assumption("unseen_cuts", "Each case is read by cut-offs that were learned without it."))
    methods = [POSTERIOR, *evidence.methods()]
    return Result(table, cutoffs, notes=notes, axes=axes, pictures=of_patterns, methods=methods)
