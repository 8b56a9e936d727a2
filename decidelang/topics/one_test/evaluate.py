import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.accuracy.joint import updated
from decidelang.accuracy.score import shares_of_everyone
from decidelang.answers.combining import combination_of, made_under, name_called
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.rule_pictures import About
from decidelang.answers.scoreboard import NEW_SETTING, in_new_setting, scoreboard
from decidelang.core.errors import check_limit, unknown
from decidelang.core.notes import Method, paragraph
from decidelang.core.quantities import Quantity, declared_columns
from decidelang.core.result import Result, View
from decidelang.core.table import Table, with_intervals
from decidelang.core.words import counted, hundredths, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, distinct, statement
from decidelang.session.models import Formula, NamedModel, alone, is_alone
from decidelang.session.state import ValidityTest
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.observed import Observed
from decidelang.syntax.nodes import Node
from decidelang.topics.one_test.groups import GroupBasis, between_groups
from decidelang.topics.one_test.pictures import of_evaluate
from decidelang.topics.one_test.tables import CELLS, IF_CALLED, NOT_DONE, OUTCOMES, RESULTS, WORDS, Line, extra_tables

_EVALUATION = Method(
    "Diagnostic accuracy",
    "Sensitivity and specificity are among cases with both a result and an outcome. Predictive values follow from"
    " Bayes' theorem at the base rate.",
)
_NO_RESULT = Method(
    "Diagnostic accuracy",
    "Cases with no result, other than those said not to have been tested, were also counted as all wrong and as all"
    " right.",
    about=("inconclusive",),
)
_IN_PEOPLE = Method("Diagnostic accuracy", "Numbers in 1,000 people take the base rate as given.", about=("tp",))
_STARD = paragraph(
    "Flow of participants",
    "The flow of participants follows STARD.",
    "Bossuyt PM, Reitsma JB, Bruns DE, et al. (2015). STARD 2015: an updated list of essential items for reporting"
    " diagnostic accuracy studies. BMJ 351, h5527.",
)
MOST_NAMED = 100
_DECLARE = "Declare it first, with `test`, `combine` or `formula`."
_LABELS = {name: each.label for kind in declared_columns(__package__) for name, each in kind.quantities.items()}
_FEW_ROWS = 4
_MOST_SENTENCES = 2


@statement(
    syntax="evaluate [NAMES]",
    example='load "data/clinic.csv"\noutcome ill\ntest scan\nevaluate scan\nplot flow',
    rest="combination",
    query=True,
)
def run_evaluate(call: Invocation) -> Result:
    """How accurate each test, combination or formula is, as a paper reports it. With no names, all of them, up to 100.

    Extra tables: `counts` is the cross-table; `flow` follows everyone who was loaded, and `plot flow` draws STARD's
    diagram; `per_1000` has the results in 1,000 people at each base rate; `worst_case` counts every case with no result
    as wrong, and as right; `levels` has a graded test's likelihood ratios, and `readers` each reader's figures. Under
    `by`, `groups` tests whether sensitivity and specificity differ.
    """
    rules = named_rules(call)
    evidence = evidence_for(call.state, rules)
    rows = evidence.scores(rules, also=("dor", *IF_CALLED))
    board = scoreboard(evidence, rows)
    extra, headings = extra_tables(call, evidence, rows), _headings(evidence.outcome)
    flow = [_STARD] if "flow" in extra and len(rows) == 1 and evidence.state.data else []
    scoring = [each for each in board.methods if each.title != "Accuracy"]
    result = replace(
        board,
        table=board.table.without(*with_intervals(IF_CALLED)),
        extra={**board.extra, **extra},
        verdict=(said := _verdict(evidence, rows, extra)),
        on_paper=dict(zip(said, _verdict(evidence, rows, extra, paper=True))),
        methods=[_EVALUATION, _NO_RESULT, _IN_PEOPLE, *flow, *scoring],
        quantities={name: Quantity(name[0].upper() + name[1:], "count") for name in headings.values()},
        pictures=partial(of_evaluate, About.of(evidence, rows)),
    )
    result = replace(result, views=_views(call, evidence, result, all(map(is_alone, rules))))
    if isinstance(evidence, Observed):
        call.compare_groups(partial(between_groups, call), GroupBasis.of(evidence, rules))
    return unless_circular(result, call.state, evidence.tests)


def named_rules(call: Invocation) -> list[NamedModel]:
    """With no names, every test and all that has been made of them; beside data, only what comes from the data."""
    rules = [_named(call, node) for node in call.names] or _everything(call)
    distinct((rule.name, node) for rule, node in zip(rules, call.names))
    check_limit(len(rules), MOST_NAMED, "tests and rules", "Name fewer.")
    return rules


def _named(call: Invocation, node: Node) -> NamedModel:
    state = call.state
    if made := made_under(node, state.models):
        return made
    name = name_called(call, node)
    if name in call.session.rules and name not in state.tests:
        return combination_of(call, node, call.tests(()))
    if name not in state.tests and not state.table.find(name):
        raise unknown("test or combination", name, [*state.tests, *state.models], node.span, _DECLARE)
    return alone(call.tests([node])[0])


def _everything(call: Invocation) -> list[NamedModel]:
    state = call.state
    tests = state.tests if state.models else call.tests(())
    rules = [*map(alone, tests), *state.models.values()]

    def from_data(rule: NamedModel) -> bool:
        return isinstance(rule, Formula) or all(isinstance(state.tests[test], DataTest) for test in rule.tests)

    kept = [rule for rule in rules if from_data(rule)]
    kept = kept or [rule for rule in rules if not isinstance(state.tests.get(rule.name), ValidityTest)] or rules
    if others := [rule.name for rule in rules if rule not in kept]:
        call.warn("left_out", f"Left out for having another kind of evidence: {listing(others)}.")
    return kept


def _headings(outcome: str) -> dict[str, str]:
    return {"present": f"with {outcome}", "absent": f"without {outcome}"}


def _views(call: Invocation, evidence: Evidence, result: Result, only_tests: bool) -> list[View]:
    """A screen has the cross-table of a lone test, and less the more rows there are. A paper has everything."""
    points, extra, lead = len(evidence.grid), result.extra, [*result.axes, "rule"]
    table, title = some_points(result.table, points)
    lines = len(table) * call.questions
    lone, few = lines == 1, lines <= _FEW_ROWS
    by_rate = len(np.unique(evidence.base_rate)) > 1
    gaps = ["inconclusive"] if (table["inconclusive"] > 0).any() else []
    learned = ["scored"] if set(table["scored"]) - {"observed", "exact"} else []
    shares, ratios = with_intervals(["sens", "spec", "ppv", "npv"]), with_intervals(["lr_pos", "lr_neg"])
    main = table.select([*lead, *shares, *([] if few else ["n", *gaps])])
    further = [*ratios, *with_intervals(["dor"]), *(["n"] if few else []), "clusters", "readers", *gaps, *learned]
    in_brief = [*lead, *shares, "n", *(gaps if call.questions == 1 else [])]
    rate = {"base_rate": evidence.base_rate[0]} if points == 1 and not np.isnan(table["ppv"]).all() else {}
    found = [
        View(table.select([*result.axes, *shares, *ratios] if lone else in_brief), title, only="screen"),
        View(main, title, "Diagnostic accuracy", "paper"),
        View(table.select([*lead, *further]).with_columns(rate), only="paper"),
    ]
    if "levels" in extra and points == 1:
        levels = extra["levels"].renamed(_headings(evidence.outcome))
        found.append(View(levels, "", _LABELS["levels"], "paper", essential=True))
        found += [View(levels.without("rule"), only="screen")] if lone else []
    if "counts" in extra and points == 1:
        counts = _cross_table(extra["counts"]).renamed(_headings(evidence.outcome))
        means = " (means, where cross-validated)" if "cross-validated" in table["scored"] else ""
        found.append(View(counts, "", _LABELS["counts"] + means, "paper"))
        if lone and "levels" not in extra:
            found.append(View(counts.without("rule").renamed({"no_outcome": "no outcome"}), only="screen"))
    if gaps and "sens_complete" in table and not only_tests:
        complete = table.figures(*lead, "sens_complete", "spec_complete")
        found.append(View(complete, "", "Accuracy had every test given a result", "" if few else "paper"))
    found += [view for view in result.shown if view.caption == NEW_SETTING]
    if gaps and points == 1:
        worst = extra["worst_case"].take(np.repeat(table["inconclusive"] > 0, 2))
        found.append(View(worst, "", _LABELS["worst_case"], "paper"))
    if call.state.base_rate is not None:
        axes = [] if by_rate and len(result.axes) == 1 else result.axes
        cells = [*with_intervals(CELLS), *(["no_result"] if gaps else [])]
        crowd = some_points(extra["per_1000"], int(evidence.possible.sum()))[0]
        whole = {n: np.where(crowd[n] < 1, crowd[n].round(1), crowd[n].round()) for n in cells if n in crowd}
        crowd, seen = crowd.select([*axes, "rule", "base_rate"]).with_columns(whole), by_rate and lines <= 6
        found.append(View(crowd, "In 1,000 people", _LABELS["per_1000"], "" if seen else "paper", by_rate))
    return found


def _cross_table(counts: Table) -> Table:
    """With totals, and without a row or column for gaps that nobody has."""
    totals = sum(counts[name] for name in OUTCOMES)
    counts = counts.with_columns({"everyone": totals}).take((counts["result"] != RESULTS[-1]) | (totals > 0))
    return counts if counts["no_outcome"].any() else counts.without("no_outcome")


def _verdict(evidence: Evidence, rows: Sequence[Row], extra: Mapping[str, Table], paper: bool = False) -> list[str]:
    if len(evidence.grid) > 1 or len(rows) > _MOST_SENTENCES:
        return []
    said = (_sentences(evidence, row, extra if len(rows) == 1 else None, paper) for row in rows)
    return [text for text in said if text]


def _sentences(evidence: Evidence, row: Row, extra: Mapping[str, Table] | None, paper: bool) -> str:
    """A lone rule, which comes with its `extra` tables, is told in full."""
    at, outcome = {name: float(values[0]) for name, values in row.figures.items()}, evidence.outcome
    who = f"{row.name}, learned this way," if row.scored == "cross-validated" else row.name
    opening = f"{percent(evidence.settings.level)} CI "

    def stated(name: str, value: float | None = None) -> str:
        nonlocal opening
        ends = [at.get(f"{name}_{end}", math.nan) for end in ("low", "high")]
        ends = ends if value is None else [1 - end for end in reversed(ends)]
        text = f"{hundredths(at[name] if value is None else value)}%"
        if ends[0] < ends[1]:
            text, opening = f"{text} ({opening}{hundredths(ends[0])} to {hundredths(ends[1])})", ""
        return text

    halves = [f"a {word} of {stated(side)}" for side, word in WORDS.items() if not math.isnan(at[side])]
    parts = [f"For {outcome}, {who} has {' and '.join(halves)}."] if halves else []
    if extra and not math.isnan(at["ppv"] + at["npv"]):
        rate = f"At a base rate of {_base_rate(at, float(evidence.base_rate[0]))}" if halves else f"With {who}"
        if paper:
            parts.append(f"{rate}, the positive predictive value is {stated('ppv')} and the negative {stated('npv')}.")
        else:
            after = f"{stated('ppv')} after a positive result and {stated('npv', 1 - at['npv'])} after a negative one"
            parts.append(f"{rate}, the chance of {outcome} is {after}.")
    if extra and at["inconclusive"] > 0 and len(halves) == 2:
        parts.append(f"That leaves out {', and '.join(_left_out(at, extra))}.")
    return " ".join(parts) + in_new_setting(at, evidence.settings.level)


def _left_out(at: Mapping[str, float], extra: Mapping[str, Table]) -> Iterator[str]:
    counts: list[Line] = [*extra["counts"].rows()] if "counts" in extra else []
    if untested := round(sum(line["present"] + line["absent"] for line in counts if line["result"] == NOT_DONE)):
        yield f"the {counted(untested, 'case')} not tested"
    lacking = round(at["n"] - sum(at[cell] for cell in CELLS)) - untested if "n" in at else 0
    if lacking or not untested:
        many = counted(lacking, "case") if lacking else percent(at["inconclusive"])
        sens, spec = (hundredths(extra["worst_case"][side][0]) for side in WORDS)
        wrong = f"if {'the latter' if untested else 'those'} count as wrong"
        yield f"the {many} with no result; {wrong}, sensitivity is {sens}% and specificity {spec}%"


def _base_rate(at: Mapping[str, float], rate: float) -> str:
    """From which the predictive values follow by Bayes' theorem. A rule that abstains changes it among the rest."""
    if math.isclose(at["ppv"], updated(rate, np.array(at["sens"]), np.array(1 - at["spec"])), abs_tol=5e-4):
        return percent(rate)
    decided = shares_of_everyone(at, rate)[:, :2].sum(1)
    return f"{percent(rate)} ({percent(decided[0] / decided.sum())} among those with an answer)"
