from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import as_claimed, scoreboard
from decidelang.core.notes import Method
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import percent
from decidelang.engine.estimate import Estimate
from decidelang.engine.learner import answered
from decidelang.language.sweeps import Grid
from decidelang.session.driver import over_points, some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import outcome_name
from decidelang.sources.observed import Observed
from decidelang.sources.reading import predicts_number
from decidelang.sources.study import Study
from decidelang.topics.formulas.declaring import declared_formula
from decidelang.topics.formulas.numbers import scores
from decidelang.topics.formulas.pictures import along_sweep, of_formula, of_numbers
from decidelang.topics.formulas.printed import Printed
from decidelang.topics.formulas.verdict import verdict_on

_FITTING = Method(
    "Fitting a formula",
    "`logistic` is maximum likelihood, or Firth's penalised likelihood where the cases separate; `regression`"
    " is least squares; `equal` sums standard scores, each turned to point the right way; `points` rounds the"
    " weights of a regression on bands of each predictor; `best` takes the predictor that correlates most with"
    " the aim. Weights have Wald intervals, with sandwich standard errors where those are larger for sampling"
    " weights, clusters, or least squares on a yes/no aim. The cases were called too few where the calibration"
    " slope was below .9, and either clearly below 1 or the cases fewer than Riley's first criterion asks.",
    (
        "Riley RD, Snell KIE, Ensor J, et al. (2019). Minimum sample size for developing a multivariable"
        " prediction model: part II. Statistics in Medicine 38, 1276-1296.",
        "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.",
        "Dawes RM (1979). The robust beauty of improper linear models in decision making. American Psychologist"
        " 34, 571-582.",
        "Sullivan LM, Massaro JM, D'Agostino RB (2004). Presentation of multivariate data for clinical use: the"
        " Framingham Study risk score functions. Statistics in Medicine 23, 1631-1660.",
    ),
)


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
    if predicts_number(state.dataset()):
        result = over_points(call, partial(_of_a_number, call, formula), formula.axes, formula.axes)
    else:
        result = _of_yes_no(call, formula)
    return unless_circular(replace(result, methods=[_FITTING, *result.methods]), state, formula.tests)


def _printed(study: Study, formula: Formula) -> Printed:
    return Printed(formula.name, study.fit(formula), study.state.settings.level)


def _in_words(
    call: Invocation, study: Study, formula: Formula, result: Result, found: Mapping[str, Estimate]
) -> Result:
    """At one point: with the equation, the verdict and the pictures."""
    printed, family = _printed(study, formula), call.family()
    verdict, (known,) = verdict_on(call, family, study, formula, found), answered(study.predictions(formula))
    views = [as_claimed(view, family) for view in result.shown]
    pictures = partial(of_formula, known, outcome_name(study.state))
    return replace(result, views=[*views, *printed.views], blocks=printed.blocks, verdict=verdict, pictures=pictures)


def _of_a_number(call: Invocation, formula: Formula, at: Grid) -> Result:
    study = Study(call.state, [formula], at=at)
    (result, (found,)), printed = scores(call, study, [formula]), _printed(study, formula)
    result = replace(result, extra=printed.tables, notes=[*printed.notes, *result.notes], pictures=of_numbers)
    return result if at.points else _in_words(call, study, formula, result, found)


def _of_yes_no(call: Invocation, formula: Formula) -> Result:
    evidence = evidence_for(call.state, [formula])
    assert isinstance(evidence, Observed)
    board = scoreboard(evidence, [evidence.score(formula)])
    printed = {point: _printed(evidence.study(point), formula) for point in evidence.points}
    first = printed[evidence.points[0]]
    extra = {
        name: Table.stacked([_at(evidence, point, each.tables[name]) for point, each in printed.items()])
        for name in first.tables
        if all(name in each.tables for each in printed.values())
    }
    notes, views = [*first.notes, *board.notes, evidence.cost_note()], _views(evidence, board, call.questions)
    result = replace(board, extra={**board.extra, **extra}, views=views, notes=notes, pictures=along_sweep)
    return (
        result
        if len(evidence.grid) > 1
        else _in_words(call, evidence.first, formula, result, evidence.estimates(formula, 0))
    )


def _at(evidence: Observed, point: int, table: Table) -> Table:
    return evidence.grid.table(table.columns, np.full(len(table), point))[0]


def _views(evidence: Observed, board: Result, groups: int) -> list[View]:
    (table, title), lead = some_points(board.table, len(evidence.grid)), [*board.axes, "rule"]
    fit = table.select([*lead, *with_intervals(["auc", "brier", "calibration_slope"])])
    gaps = ["inconclusive"] if (table["inconclusive"] > 0).any() else []
    calls = table.select([*lead, *with_intervals(["sens", "spec", *([] if gaps else ["ppv"])]), *gaps])
    threshold = evidence.costs(evidence.tests, evidence.grid).threshold
    above = percent(threshold[0]) if np.ptp(threshold) == 0 else "the costs' threshold"
    brier = ["brier"] if groups == 1 and not board.axes else []
    brief = table.select([*lead, *with_intervals(["auc", *brier, "calibration_slope", "sens", "spec"])])
    return [
        View(brief, "; ".join(filter(None, [f"Calling positive above {above}", title])), only="screen"),
        View(fit, title, "Discrimination and calibration of the formula", "paper"),
        View(calls, "", f"Accuracy when a probability above {above} is positive", "paper"),
    ]
