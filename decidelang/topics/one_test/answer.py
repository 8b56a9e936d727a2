"""What people are shown of `evaluate`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from decidelang.accuracy.bayes import updated
from decidelang.accuracy.score import shares_of_everyone
from decidelang.answers.combining import in_new_setting
from decidelang.answers.scoreboard import NEW_SETTING
from decidelang.core.quantities import Quantities, Quantity, declared_columns, with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import counted, hundredths, percent
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.sources.evidence import Evidence, Row
from decidelang.topics.one_test.tables import CELLS, NOT_DONE, OUTCOMES, RESULTS, WORDS, Line

_LABELS = {name: each.label for kind in declared_columns(__package__) for name, each in kind.quantities.items()}
_FEW_ROWS = 4
_MOST_SENTENCES = 2


def quantities(outcome: str) -> Quantities:
    return {heading: Quantity(heading[0].upper() + heading[1:], "count") for heading in _headings(outcome).values()}


def _headings(outcome: str) -> dict[str, str]:
    return {"present": f"with {outcome}", "absent": f"without {outcome}"}


def views(call: Invocation, evidence: Evidence, result: Result, only_tests: bool) -> list[View]:
    """A screen has the cross-table of a lone test, and less the more rows there are. A paper has everything."""
    points, extra, lead = len(evidence.grid), result.extra, [*result.axes, "rule"]
    table, title = some_points(result.table, points)
    lines = len(table) * call.questions
    lone, few = lines == 1, lines <= _FEW_ROWS
    by_rate = len(np.unique(evidence.base_rate)) > 1

    def any_of(name: str) -> list[str]:
        return [name] if name in table and (table[name] > 0).any() else []

    gaps, learned = any_of("inconclusive"), ["scored"] if set(table["scored"]) - {"observed", "exact"} else []
    shares, ratios = with_intervals(["sens", "spec", "ppv", "npv"]), with_intervals(["lr_pos", "lr_neg"])
    main = table.select([*lead, *shares, *([] if few else ["n", *gaps])])
    further = [*ratios, *with_intervals(["dor"]), *(["n"] if few else []), "clusters", "readers", *gaps, *learned]
    on_screen = [*shares, *ratios] if lone else [*lead, *shares, "n", *gaps * (call.questions == 1)]
    rate = {"base_rate": evidence.base_rate[0]} if points == 1 and not np.isnan(table["ppv"]).all() else {}
    found = [
        View(table.select([*result.axes * lone, *on_screen]), title, only="screen"),
        View(main, title, "Diagnostic accuracy", "paper"),
        View(table.select([*lead, *further]).with_columns(rate), only="paper"),
    ]
    if "levels" in extra and points == 1:
        levels = _headed(extra["levels"], evidence.outcome)
        found.append(View(levels, "", _LABELS["levels"], "paper", essential=True))
        found += [View(_of_one(levels), only="screen")] if lone else []
    if "counts" in extra and points == 1:
        counts = _cross_table(extra["counts"], evidence.outcome)
        means = " (means, where cross-validated)" if "cross-validated" in table["scored"] else ""
        found.append(View(counts, "", _LABELS["counts"] + means, "paper"))
        found += [View(_of_one(counts), only="screen")] if lone and "levels" not in extra else []
    if gaps and "sens_complete" in table and not only_tests:
        complete = table.select([*lead, *with_intervals(["sens_complete", "spec_complete"])])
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


def _of_one(table: Table) -> Table:
    """For a screen on which the finding names the only test."""
    headings = {"no_outcome": "no outcome"}
    return Table({headings.get(name, name): column for name, column in table.columns.items() if name != "rule"})


def _cross_table(counts: Table, outcome: str) -> Table:
    """Under the outcome's name, and without a row or column for gaps that nobody has."""
    totals = sum(counts[name] for name in OUTCOMES)
    counts = counts.with_columns({"everyone": totals}).take((counts["result"] != RESULTS[-1]) | (totals > 0))
    names = [name for name in counts.columns if name != "no_outcome" or counts[name].any()]
    return _headed(counts.select(names), outcome)


def _headed(table: Table, outcome: str) -> Table:
    return Table({_headings(outcome).get(name, name): column for name, column in table.columns.items()})


def verdict(evidence: Evidence, rows: Sequence[Row], extra: Mapping[str, Table], paper: bool = False) -> list[str]:
    if len(evidence.grid) > 1 or len(rows) > _MOST_SENTENCES:
        return []
    worst = extra["worst_case"].rows()[::2]
    counts: list[Line] = [*extra["counts"].rows()] if "counts" in extra else []
    untested = round(sum(line["present"] + line["absent"] for line in counts if line["result"] == NOT_DONE))
    said = (_sentences(evidence, row, wrongly, len(rows) == 1, untested, paper) for row, wrongly in zip(rows, worst))
    return [text for text in said if text]


def _sentences(evidence: Evidence, row: Row, worst: Line, in_full: bool, untested: int, paper: bool) -> str:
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
    if in_full and not math.isnan(at["ppv"] + at["npv"]):
        rate = f"At a base rate of {_base_rate(at, float(evidence.base_rate[0]))}" if halves else f"With {who}"
        if paper:
            parts.append(f"{rate}, the positive predictive value is {stated('ppv')} and the negative {stated('npv')}.")
        else:
            after = f"{stated('ppv')} after a positive result and {stated('npv', 1 - at['npv'])} after a negative one"
            parts.append(f"{rate}, the chance of {outcome} is {after}.")
    if in_full and at["inconclusive"] > 0 and len(halves) == 2:
        lacking = round(at["n"] - sum(at[cell] for cell in CELLS)) - untested if "n" in at else 0
        many = counted(lacking, "case") if lacking else percent(at["inconclusive"])
        figures = f"sensitivity is {hundredths(worst['sens'])}% and specificity {hundredths(worst['spec'])}%"
        left_out = [f"the {counted(untested, 'case')} not tested"] if untested else []
        if lacking or not untested:
            wrong = f"if {'the latter' if untested else 'those'} count as wrong"
            left_out.append(f"the {many} with no result; {wrong}, {figures}")
        parts.append(f"That leaves out {', and '.join(left_out)}.")
    return " ".join(parts) + in_new_setting(at, evidence.settings.level)


def _base_rate(at: Mapping[str, float], rate: float) -> str:
    """From which the predictive values follow by Bayes' theorem. A rule that abstains changes it among the rest."""
    if math.isclose(at["ppv"], updated(rate, np.array(at["sens"]), np.array(1 - at["spec"])), abs_tol=5e-4):
        return percent(rate)
    decided = shares_of_everyone(at, rate)[:, :2].sum(1)
    return f"{percent(rate)} ({percent(decided[0] / decided.sum())} among those with an answer)"
