import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from decidelang.accuracy import study_size
from decidelang.accuracy.calls import paired_table
from decidelang.accuracy.score import CALLS, settled
from decidelang.accuracy.study_size import whole
from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError
from decidelang.core.labels import capitalised
from decidelang.core.notes import Method, assumption, paragraph, warning
from decidelang.core.result import Result, View
from decidelang.core.table import free_name
from decidelang.core.vector import Array
from decidelang.core.words import figure, hundredths, percent
from decidelang.data.checked_after import checked_selectively
from decidelang.data.clusters import reader_column
from decidelang.engine.intervals import WILSON
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import rules_among
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.observed import Observed
from decidelang.stats.arithmetic import ratio, shares
from decidelang.topics.one_test import model_size
from decidelang.topics.one_test.evaluate import named_rules
from decidelang.topics.one_test.pictures import of_recruit
from decidelang.topics.one_test.reader_study import for_readers
from decidelang.topics.one_test.tables import SIDES, WORDS, Line

_RANGES = {"margin": (0.001, 0.4), "power": (0.5, 0.999)}
_MOST_SENTENCES = 2
_MARGIN = Method(
    "Study size",
    "The numbers with and without the condition are the fewest for which Wilson's interval, at the expected sensitivity"
    " and specificity, has at most the stated half-width. The number to recruit is expected to contain both at the base"
    " rate, allowing for any cases with no result. A larger number, by a normal approximation, meets both margins in"
    " nine studies of ten.",
    WILSON.sources,
)
_POWER = paragraph(
    "Study size for a comparison",
    "Sizes are by Connor's formula for McNemar's two-sided test, with everyone given both tests, for sensitivity and"
    " for specificity by itself. The share on whom the two differ follows from the joint table of the tests. The worst"
    " case keeps both figures and makes that share as large as they allow. The size for the exact test has a"
    " continuity correction.",
    "Connor RJ (1987). Sample size for testing differences in proportions for the paired-sample design."
    " Biometrics 43, 207-211.",
)


@statement(
    syntax="recruit NAMES margin SHARE\nrecruit NAME NAME power SHARE\nrecruit formula terms N auc SHARE",
    example="base_rate .1\ntest A sens .9 spec .85\ntest B sens .8 spec .9\nrecruit A margin .05\nrecruit A B power .8",
    options={
        "margin": "the widest half-width wanted for the intervals of sens and spec, from .001 to .4",
        "power": "the wanted chance of finding the difference between two tests or rules, from .5 to .999",
        "difference": "from a pilot with `readers`, the difference to be found, if not the pilot's own",
        **model_size.OPTIONS,
    },
    rest="combination",
    query=True,
)
def run_recruit(call: Invocation) -> Result:
    """How many people a study needs, if the tests are as declared or as they are in the loaded data.

    With `margin`, enough to estimate the sensitivity and specificity of each test or combination that closely. With
    `power`, enough to tell two apart when everyone gets both, by McNemar's test at the two-sided `set level`.
    People are recruited as they come, at the base rate. From a pilot with `readers`, `power` gives the cases needed
    for each number of readers, to tell apart two columns of ratings or two yes/no tests.

    `recruit formula` gives the people needed to develop a prediction model, by each of Riley's criteria.
    """
    if [each.span.text for each in call.names] == ["formula"] and "formula" not in call.state.tests:
        return model_size.for_a_formula(call)
    if stray := [option for option in model_size.OPTIONS if option in call.options]:
        raise DecideError(f"`{stray[0]}` is for sizing a prediction model.", "Write `recruit formula terms 11 auc .8`.")
    aim, wanted = _aim(call)
    if aim == "power" and (data := call.state.data) and reader_column(data, data.fitting):
        return for_readers(call, wanted)
    if "difference" in call.options:
        raise DecideError("`difference` is for sizing a study with several readers, from a pilot.", "Leave it out.")
    rules = named_rules(call)
    if aim == "power" and len(rules) != 2:
        raise DecideError("`power` is for comparing two tests or rules.", "Name them, as in `recruit A B power .8`.")
    evidence = evidence_for(call.state, rules)
    if evidence.is_biased:
        raise checked_selectively("which biases the figures")
    rows = evidence.scores(rules)
    result = (for_margin if aim == "margin" else for_power)(evidence, rows, wanted)
    notes = [note for note in evidence.assumptions() if note.key != "intervals"]
    if any("sens_low" in row.figures for row in rows):
        text = "The plan takes these estimates as the truth; try less hopeful figures too."
        notes.append(assumption("plan_from_estimates", text))
    if any("clusters" in row.figures for row in rows):
        notes.append(warning("plan_ignores_clusters", "These sizes are for one row a person; with several, more rows."))
    return unless_circular(result.adding(notes=notes), call.state, evidence.tests)


def _aim(call: Invocation) -> tuple[str, float]:
    aims = [aim for aim in _RANGES if aim in call.options]
    if len(aims) != 1:
        remedy = "Write `recruit A margin .05` to estimate a test's accuracy, or `recruit A B power .8` to compare two."
        raise DecideError("`recruit` needs one of `margin` and `power`.", remedy)
    node, (low, high) = call.options[aim := aims[0]], _RANGES[aim]
    if not isinstance(wanted := call.figure(node, aim, 0, 1), float):
        remedy = "Give one number; `plot` then shows the size at others."
        raise DecideError(f"`{aim}` cannot follow a sweep.", remedy, node.span)
    if not low <= wanted <= high:
        remedy = f"Give a share from {figure(low)} to {figure(high)}."
        raise DecideError(f"`{aim}` cannot be {node.span.text}.", remedy, node.span)
    return aim, wanted


def for_margin(evidence: Evidence, rows: Sequence[Row], margin: float) -> Result:
    level, rate = evidence.settings.level, evidence.base_rate[:, None]
    by_side = np.array([[row.figures[name] for row in rows] for name in (*SIDES, *SIDES.values())]).swapaxes(1, 2)
    share, gaps = by_side[:2], by_side[2:]
    if np.isnan(share).any(0).all():
        problem = "Planning needs both a sensitivity and a specificity, and here one is unknown."
        raise DecideError(problem, "Declare what you expect, as in `test A sens .9 spec .85`.")
    found = np.array([rate, 1 - rate]) * (1 - gaps)

    def needed(at: float) -> Array:
        return whole(study_size.for_margin(share, at, level))

    def people(at: float) -> Array:
        return whole(ratio(needed(at), found).max(0))

    columns = dict(zip((*SIDES, "cases", "controls"), (*share, *needed(margin))))
    columns |= {"n": people(margin), "n_sure": study_size.to_be_sure(share, found, margin, level)}
    points, names = len(evidence.grid), [row.name for row in rows]
    table, axes = evidence.grid.table_by("rule", names, columns)
    lines = table.rows() if points == 1 and len(rows) <= _MOST_SENTENCES else []
    asked = "Margin (half the width of the interval)", margin, np.linspace(margin / 2, min(2 * margin, 0.45), 31)
    return Result(
        table,
        views=[View(*some_points(table, points), f"People needed for a margin of {figure(100 * margin)} points")],
        verdict=[_sentence(evidence, line, margin) for line in lines if line["n"] is not None],
        axes=axes,
        pictures=partial(of_recruit, "rule", asked, lambda at: dict(zip(names, people(at)[0]))),
        methods=[_MARGIN],
        quantities=model_size.PEOPLE,
    )


def _sentence(evidence: Evidence, line: Line, margin: float) -> str:
    return capitalised(
        f"{evidence.proviso}to estimate the sensitivity and specificity of"
        f" {line['rule']} to within {figure(100 * margin)} points ({percent(evidence.settings.level)} intervals) takes"
        f" {line['cases']:,.0f} people with {evidence.outcome} and {line['controls']:,.0f} without: recruit"
        f" {line['n']:,.0f}. By chance half or more of such studies fall a little short; with"
        f" {line['n_sure']:,.0f}, about one in ten does."
    )


def for_power(evidence: Evidence, rows: Sequence[Row], power: float) -> Result:
    level, points, rate = evidence.settings.level, len(evidence.grid), evidence.base_rate
    calls = _paired_calls(evidence, rows)
    # (groups, points, 2, 2): among those whom both decide, each rule's being right and then wrong.
    decided = np.array([calls[:, 0, :2, :2], calls[:, 1, 1::-1, 1::-1]])
    both_decide, groups = decided.sum((2, 3)), np.array([rate, 1 - rate])
    (both, only_first), (only_second, _) = ratio(decided.transpose(2, 3, 0, 1), both_decide)
    first, second, differ = both + only_first, both + only_second, only_first + only_second
    gap, most_discordant = np.abs(settled(first - second)), 1 - np.abs(1 - first - second)

    def people(size: Array) -> Array:
        return whole(ratio(whole(size), groups * both_decide))

    def at_power(wanted: float) -> dict[str, float]:
        return dict(zip(WORDS.values(), people(study_size.for_power(differ, gap, wanted, level))[:, 0]))

    size, worst = (study_size.for_power(each, gap, power, level) for each in (differ, most_discordant))
    columns = {"first": first, "second": second, "discordant": differ, "needed": whole(size), "n": people(size)}
    columns |= {"n_exact": people(study_size.for_exact_test(size, gap)), "n_worst": people(worst)}
    table, axes = evidence.grid.table_by("figure", [*SIDES], {name: values.T for name, values in columns.items()})
    names, asked = [row.name for row in rows], ("Power", power, np.linspace(0.5, max(power, 0.99), 50))
    shown, title = some_points(table, points)
    caption = f"People needed for a power of {percent(power)} to tell {names[0]} (first) from {names[1]} (second)"
    in_words = shown.with_columns({"figure": [WORDS[side].capitalize() for side in shown["figure"]]})
    among = "Only those whom both decide are compared, so the figures differ from each one's own."
    notes = [warning("both_decide", among)] if (both_decide < 1 - 1e-9).any() else []
    if evidence.assumes_independence and any(len(row.model.tests) > 1 for row in rows):
        text = "`n_worst` keeps the rules' figures, which dependence between the tests would move too; try `correlate`."
        notes.append(warning("worst_keeps_figures", text))
    headings = {"first": free_name(names[0], shown.columns), "second": free_name(names[1], shown.columns)}
    named = shown.without("discordant").renamed(headings)
    return Result(
        table,
        views=[View(named, title, only="screen"), View(in_words, title, caption, "paper")],
        verdict=[_verdict(evidence, table.rows(), names, power)] if points == 1 else [],
        notes=notes,
        axes=axes,
        pictures=partial(of_recruit, "figure", asked, at_power),
        methods=[_POWER],
        quantities=model_size.PEOPLE,
    )


def _paired_calls(evidence: Evidence, rows: Sequence[Row]) -> Array:
    """(points, 2, 3, 3): the share of each group that gets each of CALLS from the first rule and from the second."""
    calls, rules = np.full((len(evidence.grid), 2, 3, 3), np.nan), [row.model for row in rows]
    if isinstance(evidence, Observed):
        for point in evidence.points:
            mass = paired_table(*(evidence.scored(rule, point, True).predictions for rule in rules)).mass
            calls[point] = shares(mass.reshape(2, 9)).reshape(2, 3, 3)
        return calls
    for batch in evidence.batches(evidence.tests):
        one, other = (batch.calls(rule)[..., None] == np.array(CALLS) for rule in rules_among(rules))
        groups = np.stack([batch.joint.present, batch.joint.absent], 1)
        calls[batch.points] = np.einsum("bgp,bpi,bpj->bgij", groups, one, other)
    return calls


def _verdict(evidence: Evidence, lines: Sequence[Line], names: Sequence[str], power: float) -> str:
    parts, exact, equal = [], [], []
    for line, group in zip(lines, ("with", "without")):
        word = WORDS[line["figure"]]
        if line["n"] is not None and math.isinf(line["n"]):
            equal.append(word)
        elif line["n"] is not None:
            exact.append(f"{line['n_exact']:,.0f}")
            figures = f"{hundredths(line['first'])}% against {hundredths(line['second'])}%"
            parts.append(f"{line['n']:,.0f} for {word} ({figures}; {line['needed']:,.0f} {group} {evidence.outcome})")
    pair = " and ".join(names)
    if not parts:
        return f"{pair} have the same {' and '.join(equal)}, so no study could tell them apart." if equal else ""
    text = capitalised(f"{evidence.proviso}to tell {pair} apart with a power of {percent(power)}, recruit ")
    text += f"{' and '.join(parts)}. For McNemar's exact test, which `compare` uses, recruit {' and '.join(exact)}."
    return text + "".join(f" They have the same {word}." for word in equal)
