import math
from functools import partial

import numpy as np

from decidelang.accuracy.bounds import FittingTables, posterior_range, rule_ranges
from decidelang.accuracy.calls import Accuracy, paired_table
from decidelang.accuracy.dependence import cell_of
from decidelang.accuracy.score import Figures, settled
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Method, method, paragraph, warning
from decidelang.core.result import Claim, Result, View
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Vector
from decidelang.core.words import figure, fixed, percent
from decidelang.engine.means import BaseRate
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import Combination, rules_among
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import Evidence, outcome_name
from decidelang.sources.grading import refuse_grades, results_named
from decidelang.sources.observed import Observed
from decidelang.sources.study import Study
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
    first="result",
    rest="result",
    optional=True,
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
    written = "".join(node.span.text.strip("`").split())
    for name, combination in made.items():
        if "".join(name.split()) == written:
            return combination
    if written in call.state.models:
        raise DecideError(f"`{written}` is a formula, and `bounds` is for rules on yes/no tests.", remedy, node.span)
    raise unknown("combination", written, made, node.span, remedy)


def _of_pattern(given: dict[str, bool], part: BoundedBatch) -> Figures:
    place = int("".join("0" if positive else "1" for positive in given.values()), 2)
    marked = cell_of(list(given), part.fitting.declared_set.tests) == place
    return part.widened(lambda each: {"posterior": posterior_range(each, np.tile(marked, (len(each.assumed), 1)))})


def _of_rule(evidence: Evidence, rule: Combination, best: Combination, part: BoundedBatch) -> Figures:
    """One test's accuracy on everyone is the same in every table, so a lead over that has the rule's range, shifted."""
    own, theirs = part.calls(rule), part.calls(best)
    right, best_is_right = (np.stack([calls == POSITIVE, calls == NEGATIVE], 1) * 1.0 for calls in (own, theirs))

    def ranges(fitting: FittingTables) -> Figures:
        found = rule_ranges(fitting, np.broadcast_to(own, fitting.assumed[:, 0].shape))
        if "inconclusive" in found:
            decided, gain = (own != INCONCLUSIVE)[:, None] * fitting.mix, right - best_is_right
            lead = 2 * fitting.share_range(decided * (1 + gain), decided * (1 - gain)) - 1
        else:
            lead = found["accuracy"] - (fitting.assumed * best_is_right * fitting.mix).sum((1, 2))
        return found | {"accuracy_diff": settled(lead)}

    found = part.widened(ranges)
    if not isinstance(evidence, Observed) or evidence.validated:
        return found
    unseen = _on_unseen_cases(evidence.study(int(part.batch.points[0])), rule, best)
    return {name: ends + settled(np.nan_to_num(unseen[name] - ends[1])) for name, ends in found.items()}


def _on_unseen_cases(study: Study, rule: Combination, best: Combination) -> dict[str, float]:
    """Among those that have every result."""
    complete = (study.results(study.cases, rule.tests) != MISSING).all(1)
    own, theirs = (study.predictions(each).among(complete) for each in (rule, best))
    rate = study.rate or BaseRate(study.cases.base_rate)
    found = dict(Accuracy(own, study.state.costs_at(rule.tests, study.at), rate, 0).means.point)
    both = shares(paired_table(own, theirs).mass.reshape(2, 9)) * [[rate.value], [1 - rate.value]]
    decided = both.reshape(2, 3, 3)[:, :2].sum(1)
    return found | {"accuracy_diff": found["accuracy"] - float(ratio(np.trace(decided), decided.sum()))}


def _result(call: Invocation, tables: PossibleTables, ranges: Figures, sentence: str) -> Result:
    evidence, rule, points, family = tables.evidence, tables.rule, len(tables.evidence.grid), call.family(1)
    names, notes, on_paper = sorted(ranges, key=lambda name: name == "inconclusive"), [], {}
    low, assumed, high = np.stack([ranges[name] for name in names], axis=-1).reshape(3, -1)
    statistic = Vector.of(names).take(np.tile(np.arange(len(names)), points))
    columns = {"statistic": statistic, "low": low, "assumed": assumed, "high": high}
    table, axes = evidence.grid.table(columns, np.repeat(np.arange(points), len(names)))
    if rule:
        text = f"The decisions of {rule.name} are held fixed; accuracy_diff is its lead over ttb, the best test."
        notes.append(method("held_fixed", text))
    if rule and evidence.on_cases and not (call.state.data and call.state.data.validation):
        notes.append(method("optimism", "Each range is moved by as much as its figure changes under cross-validation."))
    if "inconclusive" in ranges:
        notes.append(warning("among_decided", "These figures, and the lead over ttb, are among decided cases."))
    if np.isnan(assumed.reshape(points, -1)[evidence.possible]).any():
        text = "A figure about people who cannot occur is NA; its range is where they can."
        notes.append(warning("cannot_occur", text))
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
    family.size, sampled = 1, [_SAMPLING] if evidence.uncertain else []
    return Result(
        table,
        evidence.cutoffs(rule),
        [View(*some_points(table, points), "What holds whatever the dependence between the tests")],
        verdict=[verdict],
        notes=[*notes, *tables.notes()],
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
