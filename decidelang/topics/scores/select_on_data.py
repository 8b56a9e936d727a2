"""`select` on loaded rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from decidelang.accuracy.hiring import WAYS
from decidelang.accuracy.hiring_cases import Gains, Rankings, scores_of, standardised
from decidelang.answers.incorporation import unless_circular
from decidelang.builtin.methods import regression
from decidelang.core.errors import DecideError, NotApplicable, check_limit
from decidelang.core.notes import Method, assumption, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE
from decidelang.core.words import amount, counted, fixed, listing, percent
from decidelang.engine.estimate import Estimate
from decidelang.engine.learner import VALIDATED, Predictions, Training, cross_validated
from decidelang.engine.means import BaseRate
from decidelang.engine.plan import REPLICATES
from decidelang.language.sweeps import Figure, Grid, axes_of
from decidelang.session.driver import check_points, over_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.sources.notes import base_rate_notes, study_notes
from decidelang.sources.reading import measured, predicts_number
from decidelang.sources.restriction import reasons_of
from decidelang.sources.study import FORMULAS, Study
from decidelang.sources.validities import MAX_BY_VALIDITY, turned_notes
from decidelang.topics.scores.pictures import of_select

_FEWEST_TAKEN = 5
_MOST_RANKED, _CASES_AN_ANSWER = 600_000_000, 800
"""Cases, times the rows of the table, times the rounds of cross-validation: about a minute's work. Each answer, for a
group at a point, takes as long again as so many cases."""
_WORDING: dict[str, tuple[Callable[[float], str], str]] = {
    "ppv": (percent, "{} succeed"),
    "mean_z": (fixed, "they perform {} sds above the mean"),
    "utility": (amount, "each is worth {} net of testing"),
}
_ON_CASES = Method(
    "Selection",
    "Cases were ranked by each test, by the sum of their standard scores, by least squares, by their lowest standard"
    " score (hurdles) and by the one that most tests reach (vote). The best share was taken, with ties divided. Each"
    " test's direction and the weights were learned without the cases that they ranked.",
)


def from_rows(call: Invocation, names: Sequence[str], figures: Mapping[str, Figure]) -> Result:
    state, data = call.state, call.state.dataset()
    if "minority" in figures:
        raise DecideError("`minority` goes with declared tests.", "Declare each as in `test A validity .3 gap 1`.")
    if "worth" in figures and not predicts_number(data):
        raise DecideError("`worth` needs performance as a number.", "Declare a `criterion`, and no `outcome`.")
    if reasons_of(data):
        remedy = "`formula regression COLUMN` gives a corrected validity; declare it, as in `test A validity .5`."
        raise DecideError("`select` cannot tell how those who were not chosen would have done.", remedy)
    check_limit(len(names), MAX_BY_VALIDITY, "tests at once", "Use fewer.")
    spans = [node.span for node in call.names[1:]] or [call.span] * len(names)
    predictors = {name: measured(state, name, span) for name, span in zip(names, spans)}
    model = Formula(
        name="select", tests=tuple(names), method=regression, predictors=predictors, data=data, subset=state.subset
    )
    telling = model.axes | axes_of([figures["taken"]])
    axes = telling | axes_of([*figures.values(), state.base_rate, *map(state.cost_of, names)])
    answer_at = partial(_answer, call, model, figures, Grid.crossing(state.axes, axes), call.questions)
    return unless_circular(over_points(call, answer_at, axes, telling), state, names)


def _ranked(study: Study, model: Formula, taken: float) -> Predictions:
    """The cases that have every score, each ranked by what was learned without it."""
    study.by_design.refuse_learning(model)
    study.by_design.refuse_bias("which would bias the figures")
    cases, judged = (each.only(study.readings_of(model)) for each in (study.chosen, study.cases))
    cases, judged = cases.take(cases.complete()), judged.take(judged.complete())
    for each in (cases, judged):
        if min(taken, 1 - taken) * each.size < _FEWEST_TAKEN or not np.ptp(each.outcome.codes):
            problem = f"The {counted(each.size, 'case')} with every score are too few, or do not differ in outcome."
            raise NotApplicable(problem, f"At least {_FEWEST_TAKEN} must be taken, and as many left.")
    for name, column in cases.columns.items():
        if not column.numeric or not np.ptp(column.codes):
            raise NotApplicable(f"`{name}` is text, or never varies, so it cannot rank anyone.", "Leave it out.")
    cases, judged, settings = standardised(cases, cases), standardised(judged, cases), study.state.settings
    if study.validated:
        return Predictions.of(judged, Rankings().fit(Training.whole(cases)).predict(judged), VALIDATED)
    return cross_validated(Rankings(), cases, np.ones(len(cases), dtype=bool), settings.folds, settings.repeats)


def _check_work(study: Study, rules: int, grid: Grid, groups: int) -> None:
    state, (sheet, everyone, _), cases = study.state, study.scored, len(study.cases)
    if groups > 1:
        cases = min(int((state.subset.met(sheet) == POSITIVE).sum()), groups * len(everyone))
    most = _MOST_RANKED // (rules * (state.settings.repeats + REPLICATES))
    check_limit(cases, most, "distinct cases", "Use fewer tests or repeats.", "here")
    check_points(grid, max(1, most // (cases + groups * _CASES_AN_ANSWER)))


def _answer(
    call: Invocation, model: Formula, figures: Mapping[str, Figure], grid: Grid, groups: int, at: Grid
) -> Result:
    state, tests, study = call.state, model.tests, Study(call.state, [model], at=at)
    rules = [*tests, *WAYS] if tests[1:] else tests
    _check_work(study, len(rules), grid, groups)
    taken, worth = (float(at.numbers(figures.get(word, 0.0))[0]) for word in ("taken", "worth"))
    ranked, costs, rate = _ranked(study, model, taken), study.costs(tests).tests[0], study.rate
    study.scorings.add(ranked.scored)
    cases, yes_no, notes = ranked.cases, ranked.cases.outcome.yes_no, [*study_notes(study), *base_rate_notes(study)]
    if not yes_no and state.base_rate is not None:
        rate = BaseRate(float(at.numbers(state.base_rate)[0]))
        notes.append(assumption("success", "To succeed is to be in the best share of the criterion: the base rate."))
    if left_out := study.cases.size - cases.size:
        notes.append(warning("no_value", f"Left out for lacking a score: {counted(left_out, 'case')}."))
    notes += turned_notes(tests, np.cov(cases.outcome.numbers, scores_of(cases).T, aweights=cases.plan.mass)[0, 1:])
    figure = "ppv" if yes_no else "utility" if worth and costs.any() else "mean_z"
    names = ["validity", *(("ppv", "sens", "spec") if yes_no or rate else ()), *(() if yes_no else ("mean_z",))]
    names += ["utility"] if "worth" in figures else []
    gains, rows, main = Gains(ranked, costs, taken, rate, worth), [], {}
    for rule in rules:
        found = gains.estimates(rule, names[1:] if rule in ("hurdles", "vote") else names)
        rows.append({"rule": rule, **call.columns_of(found)})
        main[rule] = found[figure]
    table = Table.from_rows(rows).with_columns({"scored": ranked.scored, **cases.size_columns})
    shown = table.figures("rule", "validity", "ppv", "mean_z", "utility", "cost" if costs.any() else "")
    share = "" if axes_of([figures["taken"]]) else f" {percent(taken)}"
    return Result(
        table,
        views=[View(shown, "", f"Ways of selecting{share}, on unseen cases")],
        verdict=_verdict(call, main, figure, taken, gains.succeed if yes_no else 0.0),
        notes=notes,
        methods=[_ON_CASES, *(each for each in study.methods() if each != FORMULAS)],
        pictures=of_select,
    )


def _verdict(call: Invocation, found: Mapping[str, Estimate], figure: str, taken: float, chance: float) -> list[str]:
    """Each way is set against regression, which was named beforehand: the best row would flatter."""
    base = "regression" if len(found) > 1 else next(iter(found))
    if math.isnan(found[base].value):
        return []
    claim = call.family().claim(figure, base, found[base], null=chance)
    written, does = _WORDING[figure]
    size = f"{written(claim.estimate)} ({written(claim.low)} to {written(claim.high)})"
    doubt = "" if claim.low > chance else ": not clearly better than chance"
    said = [f"Taking {percent(taken)} by {base}, {does.format(size)}{doubt}."]
    gaps = {rule: each - found[base] for rule, each in found.items() if rule != base}
    family = call.family(gaps.values())
    claims = [family.claim(figure, rule, gap, base) for rule, gap in gaps.items()]
    for side, word in ((1, "Clearly better"), (-1, "Clearly worse"), (0, "Not clearly different")):
        if rules := [each.rule for each in claims if each.side == side]:
            said.append(f"{word}: {listing(rules)}.")
    return [" ".join(said)]
