from dataclasses import replace

import numpy as np

from decidelang.accuracy.formulas.validity import answered, curve
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import percent
from decidelang.session import measured
from decidelang.session.answers.scoreboard import scoreboard, some_points, with_intervals
from decidelang.session.evidence.of_numbers import OfNumbers
from decidelang.session.evidence.with_formulas import WithFormulas
from decidelang.session.formula import KeptFormula
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.stats.multiplicity import level_over_looks
from decidelang.topics.formulas.declaring import declared_formula
from decidelang.topics.formulas.numbers import against_aim, scores
from decidelang.topics.formulas.printed import Printed
from decidelang.topics.formulas.verdict import verdict_on


@statement(
    syntax="formula METHOD [PREDICTORS] [form MODEL] [as NAME]",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score sex',
    options={
        "form": "a model, such as spline or interactions, whose terms take the place of the predictors",
        "as": "a name for this formula",
    },
    first="method",
    rest="column",
    query=True,
)
def run(call: Invocation) -> Result:
    """Learn a score from predictors as they were measured, and show how it does on cases that it has not seen.

    The methods are `logistic`, `regression`, `equal`, `points` and `best`, and any that plugins add. Predictors are
    columns or tests; with none named they are a panel's cues. The aim is the `outcome` or, if there is none, the
    `criterion`, which may be a number. The formula is kept, under the method's name unless `as` gives another, for
    `compare` and `roc`. The extra table `weights` has its terms. There may be up to 200, a text predictor having one
    for each of its values but the first.
    """
    formula, state = declared_formula(call), call.state
    evidence: OfNumbers | WithFormulas
    if measured.aim_is_number(state):
        evidence = OfNumbers(state, [formula])
        result, points = scores(evidence, [formula]), list(range(len(evidence.grid)))
    else:
        evidence = WithFormulas(state, [formula])
        result, points = _of_yes_no(evidence, formula, call.looks), list(evidence.studies)
    printed = [Printed(formula.name, evidence.learned(formula, point)[1], state.settings.level) for point in points]
    extra = {
        name: Table.stacked([_at(evidence, point, each.tables[name]) for point, each in zip(points, printed)])
        for name in printed[0].tables
        if all(name in each.tables for each in printed)
    }
    result = replace(result, extra={**result.extra, **extra}, notes=[*printed[0].notes, *result.notes])
    if len(evidence.grid) == 1:
        calls, predictor = evidence.learned(formula, 0)
        level = level_over_looks(state.settings.level, call.looks)
        known = answered(calls)[0]
        drawn = {"curve": curve(known)} if predictor.equation.yes_no else {"cases": against_aim(known)}
        result = replace(
            result,
            views=[*result.shown, *printed[0].views],
            blocks=printed[0].blocks,
            verdict=verdict_on(result.table.rows()[0], known, predictor, evidence.outcome, level, call.looks),
            detail={**result.detail, **drawn, "outcome": evidence.outcome},
        )
    return unless_circular(result, measured.with_aim(state), formula.tests)


def _at(evidence: OfNumbers | WithFormulas, point: int, table: Table) -> Table:
    return evidence.grid.table(table.columns, np.full(len(table), point))[0]


def _of_yes_no(evidence: WithFormulas, formula: KeptFormula, groups: int) -> Result:
    board = scoreboard(evidence, [evidence.score(formula)])
    (table, title), lead = some_points(board.table, len(evidence.grid)), [*board.axes, "rule"]
    fit = table.select([*lead, *with_intervals(["auc", "brier", "calibration_slope"])])
    gaps = ["inconclusive"] * bool((table["inconclusive"] > 0).any())
    calls = table.select([*lead, *with_intervals(["sens", "spec", *["ppv"] * (not gaps)]), *gaps])
    threshold = evidence.costs(evidence.tests, evidence.grid).threshold
    above = percent(threshold[0]) if np.ptp(threshold) == 0 else "the costs' threshold"
    brier = ["brier"] * (groups == 1 and not board.axes)
    brief = table.select([*lead, *with_intervals(["auc", *brier, "calibration_slope", "sens", "spec"])])
    views = [
        View(brief, "; ".join(filter(None, [f"Calling positive above {above}", title])), only="screen"),
        View(fit, title, "Discrimination and calibration of the formula", "paper"),
        View(calls, "", f"Accuracy when a probability above {above} is positive", "paper"),
    ]
    return replace(board, views=views, notes=[*board.notes, evidence.cost_note()])
