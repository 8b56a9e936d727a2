import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.benefit import NetBenefits, Policy, odds
from decidelang.accuracy.score import Figures, further_figures, settled
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.notes import Method, Note, assumption, paragraph, warning
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import ENDS, Table
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import figure, listing, percent
from decidelang.engine.estimate import Estimate
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Grid
from decidelang.session.driver import over_points
from decidelang.session.invocation import Invocation, statement
from decidelang.sources.declared import DRAWS, Declared
from decidelang.topics.bedside.judged import EVERYONE, NO_ONE, Judged
from decidelang.topics.bedside.pictures import of_decision_curve

MAX_THRESHOLDS, MAX_ROWS = 1000, 50_000
_ROUND = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10])
_USUAL = np.union1d(_ROUND, np.arange(1, 100) / 100)
_SHOWN, _MOST_SHOWN = 6, 10
_MEANING = "Net benefit is true positives a person, less false positives times the threshold's odds."
_DECISION_CURVES = paragraph(
    "Decision curves",
    "Net benefit is the share of people who are true positives, less the share who are false positives times"
    " the odds of the threshold; the cost of tests is not in it. A risk at or above the threshold is positive."
    " On data, every policy was scored on the same complete cases.",
    "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models."
    " Medical Decision Making 26, 565-574.",
)


@statement(
    syntax="decision_curve [NAMES] [thresholds VALUES]",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score as risk\ndecision_curve risk',
    options={"thresholds": "the risks at which one would act, such as c(.1, .2); from .001 to .99 unless given"},
    rest="combination",
    query=True,
)
def run_decision_curve(call: Invocation) -> Result:
    """Is it of use? The net benefit of formulas, columns of risks, tests, combinations and designs.

    A threshold is the risk at which one would act: at 10%, finding one case is worth nine false alarms. A formula or
    column acts on risks that reach it, and the others on their positive calls. Each is set beside acting on `everyone`
    and on `no one`, and `net_benefit_diff` is the paired difference from the first. With no name, every formula and
    combination is used. The limits are 20 names and 1,000 thresholds.
    """
    thresholds, judged = _thresholds(call), Judged(call, with_rules=True)
    evidence, points = judged.evidence, len(Grid.crossing(call.state.axes, judged.axes))
    check_limit(points * len(thresholds) * (len(judged.sources) + 2), MAX_ROWS, "rows", "Give fewer `thresholds`.")
    shown: list[int] = []

    def at(point: Grid) -> Result:
        found = _from_figures(judged, evidence, point, thresholds) if evidence else _on_cases(judged, point, thresholds)
        shown[:] = shown or _shown(thresholds, found.base_rate)
        return _answer(call, judged, found, thresholds, shown)

    result = over_points(call, at, judged.axes, judged.telling, True if evidence is None else evidence.possible)
    return unless_circular(result, call.state, judged.columns)


class _Benefits(NamedTuple):
    """`gain` gives by how much one policy's net benefit exceeds another's, at some places among the thresholds."""

    gain: Callable[[str, str, Sequence[int]], list[Estimate]]
    base_rate: float
    undecided: list[str]
    notes: list[Note]
    methods: list[Method]
    counts: dict[str, int]


def _on_cases(judged: Judged, at: Grid, thresholds: Array) -> _Benefits:
    study, each, notes = judged.on_cases(at)
    policies: dict[str, Policy] = {**each, EVERYONE: True, NO_ONE: False}
    cases, rate = next(iter(each.values())).cases, study.rate_of_risks
    benefits, base_rate = NetBenefits(cases, thresholds, rate), rate.value if rate else cases.base_rate

    def gain(name: str, other: str, steps: Sequence[int]) -> list[Estimate]:
        return benefits.gains(policies[name], policies[other], steps)

    undecided = [name for name, one in each.items() if not one.expects and (one.call == INCONCLUSIVE).any()]
    return _Benefits(gain, base_rate, undecided, notes, study.methods(), cases.size_columns)


def _from_figures(judged: Judged, evidence: Declared, at: Grid, thresholds: Array) -> _Benefits:
    """Each policy has true and false positives a person: its own figure first, and then any draws."""
    point, positives, candidates = at.place, {NO_ONE: np.zeros((2, 1))}, dict[str, float]()
    rates = evidence.base_rate[[point]]
    for made in judged.models:
        own = _positives({name: each[[point]] for name, each in evidence.figures(made).items()}, rates[:1])
        if evidence.uncertain:
            tables, chosen = evidence.drawn_tables(made.tests, point), evidence.chosen(made)[point]
            rates, candidates[made.name] = np.append(rates[0], tables.base_rate), chosen.candidates
            own = np.hstack([own, _positives(chosen.on(tables), rates[1:])])
        positives[made.name] = own
    positives[EVERYONE] = np.array([rates, 1 - rates])

    def gain(name: str, other: str, steps: Sequence[int]) -> list[Estimate]:
        true, false = positives[name] - positives[other]
        found = settled(true - false * odds(thresholds[steps])[:, None])
        if not evidence.uncertain:
            return [Estimate(row[0]) for row in found.tolist()]
        drawn = (Estimate.drawn(float(x[0]), x[1:] if len(x) > 1 else x.repeat(2), method=DRAWS) for x in found)
        return [replace(each, comparisons=math.prod(candidates.get(n, 1) for n in {name, other})) for each in drawn]

    undecided = [made.name for made in judged.models if evidence.figures(made)["inconclusive"][point] > 0]
    return _Benefits(gain, float(rates[0]), undecided, evidence.assumptions(), evidence.methods(), {})


def _positives(figures: Figures, base_rate: Array) -> Array:
    """Where a group has no answer at all, it has no sens or spec, and no positives."""
    further = further_figures(figures, base_rate)
    return np.array([further["sens_wrongly"] * base_rate, further["false_alarms"]])


def _answer(call: Invocation, judged: Judged, benefits: _Benefits, thresholds: Array, shown: list[int]) -> Result:
    names, steps = [*judged.sources, EVERYONE, NO_ONE], range(len(thresholds))
    own, leads = ({name: benefits.gain(name, other, steps) for name in names} for other in (NO_ONE, names[0]))
    lines = []
    for step, name in product(steps, names):
        figures = call.columns_of({"net_benefit": own[name][step], "net_benefit_diff": leads[name][step]})
        lines.append({"threshold": thresholds[step], "rule": name, **figures, **benefits.counts})
    table = Table.from_rows(lines)
    notes = [assumption("net_benefit", _MEANING), *benefits.notes]
    if benefits.undecided:
        notes.append(warning("undecided", f"Inconclusive calls of {listing(benefits.undecided)} count as not acting."))
    if thresholds[-1] == 1:
        notes.append(warning("threshold_of_one", "Net benefit is undefined at a threshold of 1, so it is NA."))
    proviso = judged.evidence.proviso if judged.evidence else ""
    defined = [step for step in shown if thresholds[step] < 1]
    sentences = _verdict(call, benefits, names[:-2], defined, thresholds[defined]) if defined else []
    return Result(
        table,
        views=[_view(table, names[:-1], thresholds[shown])],
        verdict=[proviso + sentence for sentence in sentences],
        notes=notes,
        methods=[_DECISION_CURVES, *benefits.methods],
        quantities={name: Quantity(name) for name in names} | {EVERYONE: Quantity("Acting on everyone")},
        pictures=partial(of_decision_curve, thresholds is _USUAL),
    )


def _thresholds(call: Invocation) -> Array:
    if "thresholds" not in call.options:
        return _USUAL
    with located(call.options["thresholds"].span):
        given = numbers(call.scope.vector(call.options["thresholds"]), "`thresholds`")
        if not 0 < (count := len(given)) <= MAX_THRESHOLDS:
            raise DecideError(f"There are {count:,} thresholds.", f"Give from 1 to the limit of {MAX_THRESHOLDS:,}.")
        if len(wrong := given[~((given >= 0) & (given <= 1 + 1e-12))]):
            example = f"`{cell_text(wrong[0])}%` or `{figure(wrong[0] / 100, 6)}`" if 1 < wrong[0] <= 100 else "`.1`"
            raise DecideError("A threshold is a risk from 0 to 1.", f"Write it as {example}.")
    return np.unique(given.round(12))


def _shown(thresholds: Array, base_rate: float) -> list[int]:
    """The places of the thresholds that are printed and judged: round ones near the base rate, unless given."""
    if thresholds is _USUAL:
        start = np.clip(np.argmin(np.abs(_ROUND - base_rate)) - _SHOWN // 2, 0, len(_ROUND) - _SHOWN)
        return np.searchsorted(thresholds, _ROUND[start : start + _SHOWN]).tolist()
    return np.linspace(0, len(thresholds) - 1, min(len(thresholds), _MOST_SHOWN)).round().astype(int).tolist()


def _view(table: Table, names: list[str], shown: Array) -> View:
    """A row a threshold, and a column a policy."""
    table = table.take(np.isin(table["threshold"], shown))
    columns = dict(table.take(table["rule"] == EVERYONE).select(["threshold"]).columns)
    for name in names:
        own = table.take(table["rule"] == name)
        ends = [end for end in ENDS if f"net_benefit{end}" in own][: 1 if name == EVERYONE else 3]
        columns |= {name + end: own.columns[f"net_benefit{end}"] for end in ends}
    return View(Table(columns), "Net benefit", "Net benefit at each threshold")


def _verdict(call: Invocation, benefits: _Benefits, names: list[str], steps: list[int], shown: Array) -> list[str]:
    """Beating both defaults is one claim, as it needs both tests to pass."""
    family, sentences = call.family(len(shown) * (2 * len(names) - 1)), []

    def limits(name: str, other: str) -> Array:
        each = zip(map(percent, shown.tolist()), benefits.gain(name, other, steps))
        claims = [family.claim(f"net_benefit at {at}", name, gain, other) for at, gain in each]
        return np.transpose([(claim.low, claim.high) for claim in claims])

    for name in names:
        useful = np.all([limits(name, other)[0] > 0 for other in (EVERYONE, NO_ONE)], axis=0)
        finding = f"beats acting on everyone and on no one {_where(shown, useful)}"
        if not useful.any():
            finding = "does not clearly beat both acting on everyone and on no one, at any threshold shown"
        if name != names[0]:
            low, high = limits(name, names[0])
            sides = {"better": low > 0, "worse": high < 0}
            clear = [f"{side} than {names[0]} {_where(shown, at)}" for side, at in sides.items() if at.any()]
            finding += f"; it is {', and '.join(clear) or f'not clearly different from {names[0]}'}"
        sentences.append(f"{name} {finding}.")
    return sentences


def _where(thresholds: Array, marked: Array) -> str:
    runs = [[percent(value) for value, _ in run] for on, run in groupby(zip(thresholds, marked), lambda x: x[1]) if on]
    spans = listing(run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs)
    return f"at {'a threshold' if marked.sum() == 1 else 'thresholds'} of {spans}"
