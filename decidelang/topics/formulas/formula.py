import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.accuracy.study_size import SOUND_SLOPE, for_shrinkage
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import as_claimed, scoreboard
from decidelang.core.notes import hint
from decidelang.core.progress import tracked
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, Table
from decidelang.core.words import counted, fixed, percent
from decidelang.engine.discrimination import CHANCE, discrimination, measure_of
from decidelang.engine.estimate import Estimate, Family
from decidelang.engine.learner import Predictions, answered
from decidelang.language.sweeps import Grid
from decidelang.session.driver import check_fits, over_points, some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import Formula
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import outcome_name
from decidelang.sources.observed import Observed
from decidelang.sources.predictor_notes import gaps_table
from decidelang.sources.reading import predicts_number
from decidelang.sources.study import Study
from decidelang.stats.logistic import deviance, logit
from decidelang.topics.formulas import across_centres
from decidelang.topics.formulas.declaring import declared_formula
from decidelang.topics.formulas.numbers import scores
from decidelang.topics.formulas.pictures import of_figures, of_formula
from decidelang.topics.formulas.printed import Printed

Figures = Mapping[str, Estimate]
_EVENTS_A_TERM = 10
"""Peduzzi et al.'s (1996). With so many, a formula that is no better than chance does not lack cases."""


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
    values = len(state.dataset().fitting.table) * max(len(formula.tests), 4)
    check_fits(Grid.crossing(state.axes, formula.axes), values, call.questions)
    if predicts_number(state.dataset()):
        result = over_points(call, partial(_of_a_number, call, formula), formula.axes, formula.axes)
    else:
        result = _of_yes_no(call, formula)
    return unless_circular(result, state, formula.tests)


def _of_a_number(call: Invocation, formula: Formula, at: Grid) -> Result:
    study = Study(call.state, [formula], at=at)
    (result, (found,)), printed = scores(call, study, [formula]), Printed(study, formula)
    result = _about(printed, result, _tables(call, study, printed))
    return result if at.points else _in_words(call, study, printed, result, found, study.predictions(formula))


def _of_yes_no(call: Invocation, formula: Formula) -> Result:
    evidence = evidence_for(call.state, [formula])
    assert isinstance(evidence, Observed)
    printed = {point: Printed(evidence.study(point), formula) for point in evidence.points}
    board = scoreboard(evidence, [evidence.score(formula, also=["observed_expected"])])
    tables = {point: _tables(call, evidence.study(point), each) for point, each in printed.items()}

    def stacked(name: str) -> Table:
        made = {point: each[name] for point, each in tables.items()}
        return Table.stacked([evidence.grid.table(one.columns, np.full(len(one), at))[0] for at, one in made.items()])

    names = [name for name in tables[evidence.points[0]] if all(name in each for each in tables.values())]
    extra = Deferred(board.extra, **{name: partial(stacked, name) for name in names})
    result = replace(board, views=_views(evidence, formula, board, call.questions)).adding(notes=[evidence.cost_note()])
    result = _about(printed[evidence.points[0]], result, extra)
    if len(evidence.grid) > 1:
        return result
    found = evidence.scored(formula, 0)
    return _in_words(call, evidence.first, printed[0], result, found, found.predictions)


def _tables(call: Invocation, study: Study, printed: Printed) -> Deferred:
    """`lengths` takes a cross-validation for each length, so it is made only when it is asked for."""
    formula, tables = printed.formula, Deferred(printed.tables | gaps_table(study, printed.formula))
    if study.centres is not None:
        tables["centres"] = across_centres.table(call, study, formula)
    arguments = formula.method.check_arguments(*formula.settled(study.at)).arguments
    if (items := arguments.get("items")) and isinstance(items, int):
        tables["lengths"] = partial(_lengths, study, formula, **arguments)
    return tables


def _lengths(study: Study, formula: Formula, /, items: int, **others: Any) -> Table:
    everything, rows = len(formula.parts or formula.tests), []
    for length in tracked(sorted({*range(1, items + 1), everything}), "Trying each length"):
        other = replace(formula, arguments=(), keywords=others | ({"items": length} if length < items else {}))
        found = discrimination(study.predictions(formula if length == items else other))
        rows.append({"items": length, **found.columns(measure_of(study.cases), study.state.settings.level)})
    return Table.from_rows(rows)


def _about(printed: Printed, result: Result, extra: Deferred) -> Result:
    """With the extra tables, notes and methods of this formula."""
    hints = [hint("lengths", "`plot` shows how it does at each length, as does the extra table `lengths`.")]
    notes = [*printed.notes(), *result.notes, *(hints if "lengths" in extra else [])]
    methods = [*printed.methods, *result.methods, *([across_centres.POOLING] if "centres" in extra else [])]
    return replace(result, extra=extra, notes=notes, methods=methods, pictures=of_figures)


def _in_words(
    call: Invocation, study: Study, printed: Printed, result: Result, found: Figures, made: Predictions
) -> Result:
    """At one point: with the equation, the verdict and the pictures."""
    family, pictures = call.family(), partial(of_formula, answered(made)[0], outcome_name(study.state))
    verdict = [*_verdict(call, family, study, printed.formula, found)]
    views = [as_claimed(view, family) for view in result.shown]
    result = replace(result, views=views, blocks=printed.blocks, verdict=verdict, pictures=pictures)
    return (across_centres.shown(result) if "centres" in result.extra else result).adding(views=printed.views)


def _views(evidence: Observed, formula: Formula, board: Result, groups: int) -> list[View]:
    (table, title), lead = some_points(board.table, len(evidence.grid)), [*board.axes, "rule"]
    # A model that was made elsewhere is most often wrong on average.
    overall = "observed_expected" if formula.given == "risk" else "brier"
    fit = table.figures(*lead, "auc", overall, "calibration_slope")
    calls = table.figures(*lead, "sens", "spec", "ppv")
    if (table["inconclusive"] > 0).any():
        calls = table.figures(*lead, "sens", "spec").with_columns({"inconclusive": table["inconclusive"]})
    threshold = evidence.costs(evidence.tests, evidence.grid).threshold
    above = percent(threshold[0]) if np.ptp(threshold) == 0 else "the costs' threshold"
    brier = [overall] if groups == 1 and not board.axes else []
    brief = table.figures(*lead, "auc", *brier, "calibration_slope", "sens", "spec")
    return [
        View(brief, "; ".join(filter(None, [f"Calling positive above {above}", title])), only="screen"),
        View(fit, title, "Discrimination and calibration of the model", "paper"),
        View(calls, "", f"Accuracy when a probability above {above} is positive", "paper"),
    ]


def _verdict(call: Invocation, family: Family, study: Study, formula: Formula, found: Figures) -> Iterator[str]:
    measure, outcome, fit = measure_of(study.cases), outcome_name(study.state), study.fit(formula)
    if math.isnan(found[measure].value):
        return
    claim = family.claim(measure, formula.name, found[measure], null=CHANCE[measure])
    allowing = f", allowing for {call.questions} groups" if call.questions > 1 else ""
    value, low, high = ((percent if measure == "auc" else fixed)(x) for x in (claim.estimate, claim.low, claim.high))
    ranks = f"ranks a person with {outcome} ahead of one without {value} of the time"
    does, useful = ranks if measure == "auc" else f"correlates {value} with {outcome}", claim.low > CHANCE[measure]
    unseen = "On unseen cases" if study.centres is None else "In centres that it had not seen"
    ending = "" if useful else ": worse than chance" if claim.clear else ": not clearly better than chance"
    yield f"{'In these cases' if formula.given else unseen}, {formula.name} {does} ({low} to {high}{allowing}){ending}."
    if formula.given == "risk" and measure == "auc":
        ratio = call.family().claim("observed_expected", formula.name, found["observed_expected"], null=1)
        if ratio.clear:
            seen, low, high = (f"{100 * each:,.0f}" for each in (ratio.estimate, ratio.low, ratio.high))
            occurred = f"{seen} cases occurred for every 100 predicted ({low} to {high})"
            yield f"Its risks are too {'high' if ratio.estimate < 1 else 'low'}: {occurred}."
    ample = min(filter(None, fit.cases.plan.units_by_group)) >= _EVENTS_A_TERM * len(fit.encoding.terms)
    if found["calibration_slope"].value < SOUND_SLOPE and (useful or not ample):
        yield from _on_slope(call, study, formula, found["calibration_slope"])


def _on_slope(call: Invocation, study: Study, formula: Formula, slope: Estimate) -> list[str]:
    fit, clear = study.fit(formula), call.family().claim("calibration_slope", formula.name, slope, null=1).clear
    extreme = f"its predictions {'are' if clear else 'are likely to be'} too extreme"
    extreme += f" (calibration slope {fixed(slope.value, 2)}, where 1 is right)"
    few = f"{fit.cases.size:,} cases are too few for {counted(len(formula.tests), 'predictor')}"
    if formula.given == "risk" or formula.method.name == "shift":
        return [f"Here {extreme}."] if clear else []
    if study.centres is not None:
        return [f"In those centres {extreme}: {few}, or the centres differ."] if clear else []
    if study.validated:
        return [f"In the second file {extreme}: {few}, or the two files differ."] if clear else []
    if not fit.cases.size < (needed := _cases_needed(fit)) < math.inf:
        return [f"{few}: {extreme}."] if clear or needed == math.inf else []
    unit = 10 ** max(1, math.floor(math.log10(needed)) - 1)
    return [f"{few}: {extreme}. It would take about {math.ceil(needed / unit) * unit:,}."]


def _cases_needed(fit: FormulaFit) -> float:
    """For SOUND_SLOPE, from Cox and Snell's R2 after van Houwelingen's shrinkage; NaN but for a regression."""
    score, examples = fit.equation.score, fit.examples
    if not score.estimated or score.kept is None:
        return math.nan
    terms, outcome, weight, fitted = int(score.kept.sum()) - 1, examples.aim, examples.weight, score.of(examples.values)
    mean, cases = np.average(outcome, weights=weight), float(weight.sum())
    if score.scale == "log_odds":
        null, own = (deviance(x, weight * outcome, weight * (1 - outcome)) for x in (0 * fitted + logit(mean), fitted))
        chi2 = float(null - own)
    else:
        chi2 = cases * math.log(weight @ (outcome - mean) ** 2 / max(weight @ (outcome - fitted) ** 2, 1e-300))
    if chi2 <= terms:
        return math.inf
    return float(for_shrinkage(terms, (1 - terms / chi2) * -math.expm1(-chi2 / cases), SOUND_SLOPE))
