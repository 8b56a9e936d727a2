import math
from functools import partial

import numpy as np

from decidelang.accuracy.bounds import posterior_range, rule_ranges
from decidelang.accuracy.calls import Accuracy, paired_table
from decidelang.accuracy.dependence import cell_of
from decidelang.accuracy.score import Figures, settled
from decidelang.answers.combining import made_under
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Method, method, paragraph
from decidelang.core.result import Claim, Result, View
from decidelang.core.vector import MISSING, TOLERANCE
from decidelang.core.words import figure, fixed, percent
from decidelang.engine.means import BaseRate
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import Combination, rules_among
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import Evidence, outcome_name
from decidelang.sources.grading import refuse_grades, results_named
from decidelang.sources.observed import Observed
from decidelang.stats.arithmetic import ratio, shares
from decidelang.syntax import nodes
from decidelang.topics.dependence.pictures import of_bounds
from decidelang.topics.dependence.possible_tables import BoundedBatch, PossibleTables

_BOUNDS = Method(
    "Bounds",
    "Each range is the least and the greatest value over all joint tables that fit the declarations, found by linear"
    " programming. It shows what is not known about dependence between the tests.",
)
_SAMPLING = paragraph(
    "Bounds",
    "To include sampling error, it runs from a low percentile of the least value to a high one of the greatest, in"
    " tables drawn around the counts under Jeffreys' prior.",
    "Horowitz JL, Manski CF (2000). Nonparametric analysis of randomized experiments with missing covariate and"
    " outcome data. Journal of the American Statistical Association 95, 77-84.",
)


@statement(
    syntax="bounds [COMBINATION]\nbounds TEST+ TEST- ...",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nbounds\nbounds A+ B+ C+",
    rest="result",
    query=True,
)
def run_bounds(call: Invocation) -> Result:
    """What holds whatever the dependence between the tests: the lowest and highest that each figure can be.

    Alone it is about the last combination, with its decisions held fixed, and its lead in accuracy over `ttb`. With
    results it is about their posterior. The range covers every joint table that fits what was declared, and each end
    is reached by one of them. From counts or data it keeps each test's sensitivity and specificity, and is widened by
    their sampling error.
    """
    state, rule = call.state, _combination(call)
    if rule is None:
        given = results_named(call, call.names)
        tables = PossibleTables(state, evidence_for(state, tests=list(given)), list(given))
        ranges = tables.ranges(partial(_of_pattern, given))
        return _result(call, tables, ranges, _pattern_in_words(given, outcome_name(state), ranges))
    refuse_grades(state, rule.tests, "bounds")
    subset = rule.subset if state.subset.by else rule.subset._replace(by=())
    best = Combination(name="ttb", rule=call.session.registry.rules["ttb"], tests=rule.tests, subset=subset)
    tables = PossibleTables(state, evidence_for(state, [rule, best]), rule.tests, rule)
    ranges = tables.ranges(partial(_of_rule, tables.evidence, rule, best))
    return _result(call, tables, ranges, _rule_in_words(rule.name, ranges))


def _combination(call: Invocation) -> Combination | None:
    """The combination that is named, or else the last; None if results are given."""
    made = {each.name: each for each in rules_among(call.state.models.values())}
    remedy = "Make one first, as in `combine vote`, or give results: `bounds A+ B+`."
    if not call.names:
        if not made:
            raise DecideError("There is no combination to find bounds for.", remedy)
        return [*made.values()][-1]
    node = call.names[0]
    if len(call.names) > 1 or not isinstance(node, nodes.Name | nodes.Call) or node.span.text in call.state.tests:
        return None
    found = made.get(node.span.text) or made_under(node, call.state.models)
    if found is None:
        raise unknown("combination", node.span.text.strip("`"), made, node.span, remedy)
    if not isinstance(found, Combination):
        raise DecideError(f"`{found.name}` is a formula, and `bounds` is for rules on yes/no tests.", remedy, node.span)
    return found


def _of_pattern(given: dict[str, bool], part: BoundedBatch) -> Figures:
    place = int("".join("0" if positive else "1" for positive in given.values()), 2)
    marked = cell_of(list(given), part.fitting.declared_set.tests) == place
    return part.widened(lambda each: {"posterior": posterior_range(each, marked)})


def _of_rule(evidence: Evidence, rule: Combination, best: Combination, part: BoundedBatch) -> Figures:
    """On data, moved by as much as each figure changes on unseen cases that have every result."""
    found = part.widened(partial(rule_ranges, calls=part.calls(rule), one_test=part.calls(best)))
    if not isinstance(evidence, Observed) or evidence.validated:
        return found
    study = evidence.study(int(part.batch.points[0]))
    complete = (study.results(study.cases, rule.tests) != MISSING).all(1)
    own, theirs = (study.predictions(each).among(complete) for each in (rule, best))
    rate = study.rate or BaseRate(study.cases.base_rate)
    unseen = dict(Accuracy(own, study.costs(rule.tests), rate, 0).means.point)
    both = shares(paired_table(own, theirs).mass.reshape(2, 9)) * [[rate.value], [1 - rate.value]]
    decided = both.reshape(2, 3, 3)[:, :2].sum(1)
    unseen["accuracy_diff"] = unseen["accuracy"] - float(ratio(np.trace(decided), decided.sum()))
    return {name: ends + settled(np.nan_to_num(unseen[name] - ends[1])) for name, ends in found.items()}


def _result(call: Invocation, tables: PossibleTables, ranges: Figures, sentence: str) -> Result:
    evidence, rule, points, family = tables.evidence, tables.rule, len(tables.evidence.grid), call.family(1)
    names, on_paper = sorted(ranges, key=lambda name: name == "inconclusive"), {}
    low, assumed, high = np.stack([ranges[name] for name in names], axis=-1).reshape(3, -1)
    table, axes = evidence.grid.table_by("statistic", names, {"low": low, "assumed": assumed, "high": high})
    if rule:
        text = f"The decisions of {rule.name} are held fixed; accuracy_diff is its lead over ttb, the best test."
        call.note(method("held_fixed", text))
    if rule and isinstance(evidence, Observed) and not evidence.validated:
        call.note(method("optimism", "Each range is moved by as much as its figure changes under cross-validation."))
    if "inconclusive" in ranges:
        call.warn("among_decided", "These figures, and the lead over ttb, are among decided cases.")
    if np.isnan(assumed.reshape(points, -1)[evidence.possible]).any():
        call.warn("cannot_occur", "A figure about people who cannot occur is NA; its range is where they can.")
    if tables.whole_table_is_stated:
        why = "the `joint` table fixes every figure" if len(tables.tests) > 1 else "there is only one test"
        verdict = f"No dependence is left open: {why}."
    else:
        stated = any(not pair.isdisjoint(tables.tests) for pair in tables.state.correlations)
        everywhere = ", at any point of the sweep" if points > 1 else ""
        sampling = f" ({percent(family.level)} confidence)" if evidence.uncertain else ""
        verdict = f"Whatever the {'rest of the ' if stated else ''}dependence{everywhere}, {sentence}{sampling}."
    if rule and points == 1:
        least, lead, most = ranges["accuracy_diff"][:, 0].tolist()
        family.claims.append(Claim("accuracy", rule.name, "ttb", lead, least, most, math.nan, least > 0 or most < 0))
        if least < most and not tables.whole_table_is_stated:
            text = f"{rule.name} differs from ttb in accuracy by between {fixed(least)} and {fixed(most)}"
            on_paper[sentence.partition(", among")[0]] = text
    family.size = 1  # The ranges make no allowance for other groups.
    sampled = [_SAMPLING] if evidence.uncertain else []
    return Result(
        table,
        evidence.cutoffs(rule),
        [View(*some_points(table, points), "What holds whatever the dependence between the tests")],
        verdict=[verdict],
        notes=tables.notes(),
        axes=axes,
        pictures=of_bounds,
        methods=[_BOUNDS, *sampled, *(evidence.methods() if evidence.on_cases else [])],
        on_paper=on_paper,
    )


def _pattern_in_words(given: dict[str, bool], outcome: str, ranges: Figures) -> str:
    low, high = np.fmin.reduce(ranges["posterior"][0]), np.fmax.reduce(ranges["posterior"][2])
    results = " ".join(f"{test}{'+' if positive else '-'}" for test, positive in given.items())
    if np.isnan(low):
        return f"the results {results} cannot occur together"
    size = percent(low) if high - low <= TOLERANCE else f"between {percent(low)} and {percent(high)}"
    return f"the probability of {outcome} after {results} is {size}"


def _rule_in_words(name: str, ranges: Figures) -> str:
    low, high = np.fmin.reduce(ranges["accuracy_diff"][0]), np.fmax.reduce(ranges["accuracy_diff"][2])
    if np.isnan(low):
        return f"{name} decides nobody"
    least, most = (figure(100 * abs(end), 1) for end in (low, high))
    if low == high == 0:
        told = "exactly as accurate as ttb"
    elif low < 0 < high:
        told = f"at most {least} points worse and at most {most} points better than ttb in accuracy"
    elif least == most:
        told = f"{most} points {'better' if high > 0 else 'worse'} than ttb in accuracy"
    elif low >= 0:
        told = f"never worse than ttb in accuracy, and from {least} to {most} points better"
    else:
        told = f"never better than ttb in accuracy, and from {most} to {least} points worse"
    return f"{name} is {told}{', among the cases that it decides' if 'inconclusive' in ranges else ''}"
