from itertools import groupby

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.notes import assumption, warning
from decidelang.core.quantities import ENDS, Quantity, interval_columns
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import figure, listing, percent
from decidelang.language.coding import numbers
from decidelang.session.answers.scoreboard import some_points
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.stats.multiplicity import level_over_looks
from decidelang.topics.bedside.benefits import EVERYONE, NO_ONE, FromFigures, OnCases, at_each_point
from decidelang.topics.bedside.judged import Judged

MAX_THRESHOLDS, MAX_ROWS = 1000, 50_000
_ROUND = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10])
_USUAL = np.union1d(_ROUND, np.arange(1, 100) / 100)
_SHOWN, _MOST_SHOWN = 6, 10
_MEANING = "Net benefit is true positives a person, less false positives times the threshold's odds."


@statement(
    syntax="decision_curve [NAMES] [thresholds VALUES]",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score as risk\ndecision_curve risk',
    options={"thresholds": "the risks at which one would act, such as c(.1, .2); from .001 to .99 unless given"},
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """Is it worth using? The net benefit of formulas, columns of risks, tests, combinations and designs.

    A threshold is the risk at which one would act: at 10%, finding one case is worth nine false alarms. A formula or
    column acts on risks that reach it, and the others on their positive calls. Each is set beside acting on `everyone`
    and on `no one`, and `net_benefit_diff` is the paired difference from the first. With no name, every formula and
    combination is used. The limits are 20 names and 1,000 thresholds.
    """
    thresholds, judged = _thresholds(call), Judged(call, with_rules=True)
    evidence, level, names = judged.evidence, call.state.settings.level, [*judged.sources, EVERYONE, NO_ONE]
    points = np.flatnonzero(evidence.possible)
    if (rows := len(points) * len(thresholds) * len(names)) > MAX_ROWS:
        raise DecideError(f"{rows:,} rows are past the limit of {MAX_ROWS:,}.", "Give fewer `thresholds`.")
    parts = []
    for benefits in at_each_point(judged):
        parts.append(_table(benefits, names, thresholds, level))
    table = Table.stacked(parts)
    if benefits.exact:
        table = table.select(name for name in table.columns if not name.endswith(("_low", "_high")))
    table, axes = evidence.grid.table(table.columns, np.repeat(points, len(parts[0])))
    shown = _shown(thresholds, float(np.median(evidence.base_rate)))
    notes = [assumption("net_benefit", _MEANING), *judged.notes()]
    if benefits.undecided:
        notes.append(warning("undecided", f"Inconclusive calls of {listing(benefits.undecided)} count as not acting."))
    if thresholds[-1] == 1:
        notes.append(warning("threshold_of_one", "Net benefit is undefined at a threshold of 1, so it is NA."))
    verdict = []
    if len(evidence.grid) == 1 and (shown < 1).any():
        sentences = _verdict(benefits, names[:-2], shown[shown < 1], level, call.looks)
        verdict = [evidence.proviso + sentence for sentence in sentences]
    result = Result(
        table,
        views=[_view(table, axes, names[:-1], shown, len(points))],
        verdict=verdict,
        notes=notes,
        axes=axes,
        detail={"whole_range": "thresholds" not in call.options},
        methods=judged.methods(),
        quantities={name: Quantity(name) for name in names},
    )
    return unless_circular(result, call.state, judged.columns)


def _thresholds(call: Invocation) -> Array:
    if "thresholds" not in call.options:
        return _USUAL
    with located(call.options["thresholds"].span):
        given = numbers(call.scope.vector(call.options["thresholds"]), "`thresholds`")
        if not 0 < len(given) <= MAX_THRESHOLDS:
            raise DecideError(
                f"There are {len(given):,} thresholds.", f"Give from 1 to the limit of {MAX_THRESHOLDS:,}."
            )
        if len(wrong := given[~((given >= 0) & (given <= 1 + 1e-12))]):
            example = f"`{cell_text(wrong[0])}%` or `{figure(wrong[0] / 100, 6)}`" if 1 < wrong[0] <= 100 else "`.1`"
            raise DecideError("A threshold is a risk from 0 to 1.", f"Write it as {example}.")
    return np.unique(given.round(12))


def _table(benefits: OnCases | FromFigures, names: list[str], thresholds: Array, level: float) -> Table:
    columns = {"threshold": thresholds.repeat(len(names)), "rule": names * len(thresholds)}
    for figure_name, other in (("net_benefit", NO_ONE), ("net_benefit_diff", names[0])):
        found = np.stack([benefits.gain(name, other, thresholds, level) for name in names], axis=-1)
        columns |= interval_columns(figure_name, found.reshape(3, -1))
    if isinstance(benefits, OnCases):
        sample = benefits.sample
        columns |= {"n": sum(sample.cases), **({"clusters": sample.clusters} if sample.clusters else {})}
    return Table(columns)


def _shown(thresholds: Array, base_rate: float) -> Array:
    """The thresholds that are printed and that the verdict is about: round ones near the base rate, unless given."""
    if thresholds is _USUAL:
        start = np.clip(np.argmin(np.abs(_ROUND - base_rate)) - _SHOWN // 2, 0, len(_ROUND) - _SHOWN)
        return _ROUND[start : start + _SHOWN]
    return thresholds[np.linspace(0, len(thresholds) - 1, min(len(thresholds), _MOST_SHOWN)).round().astype(int)]


def _view(table: Table, axes: tuple[str, ...], names: list[str], shown: Array, points: int) -> View:
    """A row a threshold, and a column a policy."""
    table = table.take(np.isin(table["threshold"], shown))
    columns = dict(table.take(table["rule"] == EVERYONE).select([*axes, "threshold"]).columns)
    for name in names:
        own = table.take(table["rule"] == name)
        ends = [end for end in ENDS if f"net_benefit{end}" in own][: 1 if name == EVERYONE else 3]
        columns |= {name + end: own.columns[f"net_benefit{end}"] for end in ends}
    wide, title = some_points(Table(columns), points)
    return View(wide, f"Net benefit{title and ', at '}{title}", "Net benefit at each threshold")


def _verdict(benefits: OnCases | FromFigures, names: list[str], shown: Array, level: float, groups: int) -> list[str]:
    """Beating both defaults is one claim, as it needs both tests to pass."""
    level, sentences = level_over_looks(level, len(shown) * (2 * len(names) - 1) * groups), []
    for name in names:
        useful = np.all([benefits.gain(name, other, shown, level)[1] > 0 for other in (EVERYONE, NO_ONE)], axis=0)
        finding = f"beats acting on everyone and on no one {_where(shown, useful)}"
        if not useful.any():
            finding = "does not clearly beat both acting on everyone and on no one, at any threshold shown"
        if name != names[0]:
            _, low, high = benefits.gain(name, names[0], shown, level)
            sides = {"better": low > 0, "worse": high < 0}
            clear = [f"{side} than {names[0]} {_where(shown, at)}" for side, at in sides.items() if at.any()]
            finding += f"; it is {', and '.join(clear) or f'not clearly different from {names[0]}'}"
        sentences.append(f"{name} {finding}.")
    return sentences


def _where(thresholds: Array, marked: Array) -> str:
    runs = [[percent(value) for value, _ in run] for on, run in groupby(zip(thresholds, marked), lambda x: x[1]) if on]
    spans = listing(run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs)
    return f"at {'a threshold' if marked.sum() == 1 else 'thresholds'} of {spans}"
