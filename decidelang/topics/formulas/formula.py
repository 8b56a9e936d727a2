from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import as_claimed, scoreboard
from decidelang.core.notes import hint
from decidelang.core.progress import tracked
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, Table
from decidelang.core.words import percent
from decidelang.engine.discrimination import discrimination, measure_of
from decidelang.engine.estimate import Estimate
from decidelang.engine.learner import Predictions, answered
from decidelang.language.sweeps import Grid
from decidelang.session.driver import over_points, some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import outcome_name
from decidelang.sources.observed import Observed
from decidelang.sources.predictor_notes import gaps_table
from decidelang.sources.reading import predicts_number
from decidelang.sources.study import Study
from decidelang.topics.formulas import across_centres
from decidelang.topics.formulas.declaring import declared_formula
from decidelang.topics.formulas.numbers import scores
from decidelang.topics.formulas.pictures import along_sweep, of_formula, of_numbers
from decidelang.topics.formulas.printed import Printed, verdict_on


@statement(
    syntax="formula METHOD [PREDICTORS] [form MODEL] [impute N] [as NAME]\nformula given (EXPRESSION) [as NAME]",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score sex',
    options={
        "form": "a model, such as spline or interactions, whose terms take the place of the predictors",
        "impute": "how many times to impute gaps in the predictors, 20 unless given; 0 takes the complete cases",
        "as": "a name for this formula",
    },
    first="method",
    rest="column",
    query=True,
)
def run_formula(call: Invocation) -> Result:
    """Learn a score from predictors as they were measured, and show how it does on cases that it has not seen.

    The methods are `logistic`, `regression`, `equal`, `points`, `short` and `best`; `given` and `shift`, for a
    published model; and any that plugins add. Predictors are columns, tests, calls such as `factor(site)`, or other
    formulas, which enter by their log odds. With none named they are a panel's cues. The aim is the `outcome` or, if
    there is none, the `criterion`, which may be a number. The formula is kept, under the method's name unless `as`
    gives another. There may be up to 200 terms, a text predictor having one for each of its values but the first.
    """
    formula, state = declared_formula(call), call.state
    if predicts_number(state.dataset()):
        result = over_points(call, partial(_of_a_number, call, formula), formula.axes, formula.axes)
    else:
        result = _of_yes_no(call, formula)
    return unless_circular(result, state, formula.tests)


def _printed(study: Study, formula: Formula) -> Printed:
    return Printed(formula, study.fit(formula), study.state.settings.level)


def _in_words(
    call: Invocation, study: Study, printed: Printed, result: Result, found: Mapping[str, Estimate], made: Predictions
) -> Result:
    """At one point: with the equation, the verdict and the pictures."""
    family = call.family()
    verdict, (known,) = verdict_on(call, family, study, printed.formula, found), answered(made)
    views = [as_claimed(view, family) for view in result.shown]
    verdict += across_centres.verdict(result.extra)
    views += across_centres.views(result.extra)
    pictures = partial(of_formula, known, outcome_name(study.state))
    return replace(result, views=[*views, *printed.views], blocks=printed.blocks, verdict=verdict, pictures=pictures)


def _tables(study: Study, formula: Formula, printed: Printed) -> dict[str, Callable[[], Table]]:
    """`lengths` takes a cross-validation for each length, so it is made only when it is asked for."""
    tables = printed.tables | gaps_table(study, formula) | across_centres.table(study, formula)
    made: dict[str, Callable[[], Table]] = {name: partial(tables.__getitem__, name) for name in tables}
    return made | ({"lengths": partial(_lengths, study, formula)} if _items(study, formula) else {})


def _items(study: Study, formula: Formula) -> int | None:
    """Of a method that chooses so many."""
    items = formula.method.check_arguments(*formula.settled(study.at)).arguments.get("items")
    return items if isinstance(items, int) else None


def _lengths(study: Study, formula: Formula) -> Table:
    arguments, rows = formula.method.check_arguments(*formula.settled(study.at)).arguments, []
    longest, everything = arguments["items"], len(formula.parts or formula.tests)
    for items in tracked(sorted({*range(1, longest + 1), everything}), "Trying each length"):
        others = {name: value for name, value in arguments.items() if name != "items"}
        other = replace(formula, arguments=(), keywords=others | ({"items": items} if items < longest else {}))
        found = discrimination(study.predictions(formula if items == longest else other))
        rows.append({"items": items, **found.columns(measure_of(study.cases), study.state.settings.level)})
    return Table.from_rows(rows)


def _about(study: Study, formula: Formula, printed: Printed, result: Result) -> Result:
    """With the notes and methods of this formula."""
    hints = [hint("lengths", "`plot` shows how it does at each length, as does the extra table `lengths`.")]
    notes = [*printed.notes, *result.notes, *(hints if _items(study, formula) else [])]
    centres = [across_centres.POOLING] if "centres" in result.extra else []
    return replace(result, notes=notes, methods=[*printed.methods, *result.methods, *centres])


def _of_a_number(call: Invocation, formula: Formula, at: Grid) -> Result:
    study = Study(call.state, [formula], at=at)
    (result, (found,)), printed = scores(call, study, [formula]), _printed(study, formula)
    result = replace(result, extra=Deferred(_tables(study, formula, printed)), pictures=of_numbers)
    result = _about(study, formula, printed, result)
    return result if at.points else _in_words(call, study, printed, result, found, study.predictions(formula))


def _of_yes_no(call: Invocation, formula: Formula) -> Result:
    evidence = evidence_for(call.state, [formula])
    assert isinstance(evidence, Observed)
    printed = {point: _printed(evidence.study(point), formula) for point in evidence.points}
    board = scoreboard(evidence, [evidence.score(formula, also=["observed_expected"])])
    tables = {point: _tables(evidence.study(point), formula, each) for point, each in printed.items()}

    def stacked(name: str) -> Table:
        return Table.stacked([_at(evidence, point, each[name]()) for point, each in tables.items()])

    names = [name for name in tables[evidence.points[0]] if all(name in each for each in tables.values())]
    extra = {name: partial(board.extra.__getitem__, name) for name in board.extra}
    extra |= {name: partial(stacked, name) for name in names}
    notes, views = [*board.notes, evidence.cost_note()], _views(evidence, formula, board, call.questions)
    result = replace(board, extra=Deferred(extra), views=views, notes=notes, pictures=along_sweep)
    result = _about(evidence.first, formula, printed[evidence.points[0]], result)
    if len(evidence.grid) > 1:
        return result
    found = evidence.scored(formula, 0)
    return _in_words(call, evidence.first, printed[0], result, found, found.predictions)


def _at(evidence: Observed, point: int, table: Table) -> Table:
    return evidence.grid.table(table.columns, np.full(len(table), point))[0]


def _views(evidence: Observed, formula: Formula, board: Result, groups: int) -> list[View]:
    (table, title), lead = some_points(board.table, len(evidence.grid)), [*board.axes, "rule"]
    # A model that was made elsewhere is most often wrong on average.
    overall = "observed_expected" if formula.given == "risk" else "brier"
    fit = table.select([*lead, *with_intervals(["auc", overall, "calibration_slope"])])
    gaps = ["inconclusive"] if (table["inconclusive"] > 0).any() else []
    calls = table.select([*lead, *with_intervals(["sens", "spec", *([] if gaps else ["ppv"])]), *gaps])
    threshold = evidence.costs(evidence.tests, evidence.grid).threshold
    above = percent(threshold[0]) if np.ptp(threshold) == 0 else "the costs' threshold"
    brier = [overall] if groups == 1 and not board.axes else []
    brief = table.select([*lead, *with_intervals(["auc", *brier, "calibration_slope", "sens", "spec"])])
    return [
        View(brief, "; ".join(filter(None, [f"Calling positive above {above}", title])), only="screen"),
        View(fit, title, "Discrimination and calibration of the model", "paper"),
        View(calls, "", f"Accuracy when a probability above {above} is positive", "paper"),
    ]
