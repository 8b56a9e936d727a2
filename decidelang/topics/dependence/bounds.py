from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from decidelang.accuracy.bounds import posterior_range, rule_ranges
from decidelang.accuracy.dependence import cell_of
from decidelang.accuracy.score import Figures, settled
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Note, method, warning
from decidelang.core.result import Result, View
from decidelang.core.vector import NEGATIVE, POSITIVE, TOLERANCE, Array, Vector
from decidelang.core.words import figure, percent
from decidelang.session.answers.scoreboard import some_points
from decidelang.session.combination import Combination
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.formula import rules_among
from decidelang.session.grading import refuse_grades
from decidelang.session.invocation import Invocation
from decidelang.session.outcome_name import outcome_name
from decidelang.session.statement import statement
from decidelang.syntax import nodes
from decidelang.topics.dependence.possible_tables import BoundedBatch, PossibleTables


@statement(
    syntax="bounds [COMBINATION]\nbounds TEST+ TEST- ...",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nbounds\nbounds A+ B+ C+",
    first="result",
    rest="result",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """What holds whatever the dependence between the tests: the lowest and highest that each figure can be.

    Alone it is about the last combination, with its decisions held fixed, and its lead in accuracy over `ttb`. With
    results it is about their posterior. The range covers every joint table that fits what was declared, and each end
    is reached by one of them. On data it keeps each test's sensitivity and specificity, and takes out what
    cross-validation shows to be luck.
    """
    state, combination = call.state, _combination(call)
    if combination is None:
        given = call.results(call.names)
        tables = PossibleTables(state, evidence_for(state, tests=list(given)), list(given), held_out=True)
        return _result(tables, partial(_of_pattern, given), partial(_pattern_in_words, given, outcome_name(state)), [])
    refuse_grades(state, combination.tests, "bounds")
    best = Combination("ttb", call.session.registry.rules["ttb"], combination.tests)
    tables = PossibleTables(state, evidence_for(state, [combination]).with_cuts_of(combination), combination.tests)
    fixed = f"The decisions of {combination.name} are held fixed; accuracy_diff is its lead over ttb, the best test."
    notes = [method("held_fixed", fixed)]
    if tables.evidence.on_cases and not tables.evidence.validated:
        notes.append(method("luck", "Each range is moved by as much as its figure changes under cross-validation."))
    return _result(tables, partial(_of_rule, combination, best), partial(_rule_in_words, combination.name), notes)


def _combination(call: Invocation) -> Combination | None:
    """The combination that is named, or else the last; None if results are given."""
    made = {each.name: each for each in rules_among(call.state.combinations.values())}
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
    if written in call.state.combinations:
        raise DecideError(f"`{written}` is a formula, and `bounds` is for rules on yes/no tests.", remedy, node.span)
    raise unknown("combination", written, made, node.span, remedy)


def _of_pattern(given: dict[str, bool], part: BoundedBatch) -> Figures:
    place = int("".join("0" if positive else "1" for positive in given.values()), 2)
    marked = cell_of(list(given), part.fitting.declared_set.tests) == place
    return {"posterior": posterior_range(part.fitting, np.tile(marked, (len(part.batch.points), 1)))}


def _of_rule(combination: Combination, best: Combination, part: BoundedBatch) -> Figures:
    """One test's accuracy is the same in every table, so the lead's range is the rule's own, shifted."""
    calls, table, rate = part.calls(combination), part.fitting.assumed, part.fitting.declared_set.base_rate
    ranges, theirs = rule_ranges(part.fitting, calls), part.calls(best)
    hits, rejections = ((table[:, group] * (theirs == call)).sum(1) for group, call in enumerate((POSITIVE, NEGATIVE)))
    right = rate * hits + (1 - rate) * rejections
    if part.study is not None:
        own, of_best = (part.study.luck(each.strategy(part.batch.at)) for each in (combination, best))
        ranges = {name: (ends - own[name]).clip(0, 1) for name, ends in ranges.items()}
        right = right - of_best["accuracy"]
    ranges["accuracy_diff"] = settled(ranges["accuracy"] - right)
    if (undecided := (calls != POSITIVE) & (calls != NEGATIVE)).any():
        mix = np.column_stack([rate, 1 - rate])[:, :, None]
        ranges["inconclusive"] = part.fitting.share_range(undecided[:, None] * mix, ~undecided[:, None] * mix)
    return ranges


def _result(
    tables: PossibleTables,
    ranges_of: Callable[[BoundedBatch], Figures],
    in_words: Callable[[Figures], str],
    notes: Sequence[Note],
) -> Result:
    evidence, points = tables.evidence, len(tables.evidence.grid)
    ranges: Figures = {}
    for part in tables.parts():
        for name, values in ranges_of(part).items():
            if name not in ranges:
                ranges[name] = np.tile(np.where(evidence.possible, 0.0, np.nan), (3, 1))
            ranges[name][:, part.batch.points] = _without_noise(values)
    low, assumed, high = np.stack(list(ranges.values()), axis=-1).reshape(3, -1)
    statistic = Vector.of(list(ranges)).take(np.tile(np.arange(len(ranges)), points))
    columns = {"statistic": statistic, "low": low, "assumed": assumed, "high": high}
    table, axes = evidence.grid.table(columns, np.repeat(np.arange(points), len(ranges)))
    notes = list(notes)
    if "inconclusive" in ranges:
        notes.append(warning("among_decided", "These figures are among decided cases, while ttb decides everyone."))
    if np.isnan(assumed.reshape(points, -1)[evidence.possible]).any():
        notes.append(
            warning("cannot_occur", "A figure about people who cannot occur is NA; its range is where they can.")
        )
    sentence = in_words({name: values[:, evidence.possible] for name, values in ranges.items()})
    everywhere = ", at any point of the sweep" if points > 1 else ""
    if tables.whole_table_is_stated:
        why = "the `joint` table fixes every figure" if len(tables.tests) > 1 else "there is only one test"
        verdict = f"No dependence is left open: {why}."
    else:
        stated = any(not pair.isdisjoint(tables.tests) for pair in tables.state.correlations)
        verdict = f"Whatever the {'rest of the ' if stated else ''}dependence{everywhere}, {sentence}."
        verdict = f"If the tests are as good as they seem here, w{verdict[1:]}" if evidence.on_cases else verdict
    views = [View(*some_points(table, points))]
    return Result(table, evidence.extra, views, verdict=[verdict], notes=[*notes, *tables.notes()], axes=axes)


def _without_noise(values: Array) -> Array:
    """The ends without the solver's rounding error, still holding the assumed figure between them."""
    low, assumed, high = values
    return np.array([np.fmin(low.round(12) + 0.0, assumed), assumed, np.fmax(high.round(12) + 0.0, assumed)])


def _ends(values: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(values[0])), float(np.fmax.reduce(values[2]))


def _pattern_in_words(given: dict[str, bool], outcome: str, ranges: Figures) -> str:
    low, high = _ends(ranges["posterior"])
    results = " ".join(f"{test}{'+' if positive else '-'}" for test, positive in given.items())
    if np.isnan(low):
        return f"the results {results} cannot occur together"
    size = percent(low) if high - low <= TOLERANCE else f"between {percent(low)} and {percent(high)}"
    return f"the probability of {outcome} after {results} is {size}"


def _rule_in_words(name: str, ranges: Figures) -> str:
    low, high = _ends(ranges["accuracy_diff"])
    if np.isnan(low):
        return f"{name} decides nobody"
    if low == high == 0:
        return f"{name} is exactly as accurate as ttb"
    least, most = (figure(100 * abs(end), 1) for end in (low, high))
    if low < 0 < high:
        told = f"at most {least} points worse and at most {most} points better than ttb in accuracy"
    elif least == most:
        told = f"{most} points {'better' if high > 0 else 'worse'} than ttb in accuracy"
    elif low >= 0:
        told = f"never worse than ttb in accuracy, and from {least} to {most} points better"
    else:
        told = f"never better than ttb in accuracy, and from {most} to {least} points worse"
    return f"{name} is {told}{', among the cases that it decides' if 'inconclusive' in ranges else ''}"
