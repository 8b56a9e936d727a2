import math
from functools import partial

import numpy as np

from decidelang.accuracy.calibration import errors, moved_in, observed_expected, recalibration, smooth_curve, tenths
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import as_claimed
from decidelang.core.notes import Note, assumption, paragraph, warning
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Deferred, Table, interval_columns, with_intervals
from decidelang.core.words import counted, figure
from decidelang.engine.discrimination import discrimination
from decidelang.engine.estimate import Estimate
from decidelang.engine.learner import CROSS_VALIDATED, Predicted, Predictions
from decidelang.engine.means import BaseRate
from decidelang.language.sweeps import Grid
from decidelang.session.driver import over_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import NamedModel
from decidelang.sources.evidence import outcome_name
from decidelang.sources.reading import Reading
from decidelang.sources.study import Study
from decidelang.topics.bedside.judged import Judged
from decidelang.topics.bedside.pictures import of_calibrate

_CLAIMED = ("observed_expected", "calibration_slope")
_CROSS_VALIDATED = "A formula is bound to be right on average in its own file; see `validate`."
_FIGURES = ("brier", "observed_expected", "calibration_intercept", "calibration_slope", "auc")
_CALIBRATION = paragraph(
    "Calibration",
    "Observed were divided by expected cases, with a delta-method interval on the logarithm. The calibration"
    " intercept (with the slope held at 1) and slope come from logistic regressions on the predicted log odds,"
    " and the curve from a local one with a Gaussian kernel. Risks of exactly 0 or 1 were kept, and for those"
    " regressions moved in by half the distance to the nearest other risk, at most .005.",
    "Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW (2019). Calibration: the Achilles"
    " heel of predictive analytics. BMC Medicine 17, 230.",
)


@statement(
    syntax="calibrate [NAMES]\ncalibrate judges",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score as risk\ncalibrate risk',
    rest="column",
    query=True,
)
def run_calibrate(call: Invocation) -> Result:
    """Are the risks right? Set those of formulas, or of columns made elsewhere, against what happened.

    A formula is judged on cases that it has not seen; with no name, every formula is. A column holds risks from 0 to
    1; for percentages write `(risk / 100)`. `observed_expected` is 1 when they are right on average, and
    `calibration_slope` when they are neither too extreme nor too timid. The extra table `curve` has the observed risk
    along the predicted ones, which `plot` draws. The limit is 20 names.

    `calibrate judges` gives each judge's `brier`, with Murphy's `reliability`, `resolution` and `uncertainty`.
    """
    state, first = call.state, call.names[0].span.text if call.names else ""
    if first == "judges" and first not in (*state.models, *state.dataset().fitting.table.columns):
        from decidelang.topics.judges.calibrate import calibrated_judges

        return calibrated_judges(call)
    state.dataset()
    judged = Judged(call, with_rules=False)
    result = over_points(call, partial(_at, call, judged), judged.axes, judged.telling)
    return unless_circular(result, call.state, judged.columns)


def _at(call: Invocation, judged: Judged, point: Grid) -> Result:
    study, each, notes = judged.on_cases(point)
    family, rate = call.family(2 * len(each)), study.rate_of_risks
    rows, curves, verdict, on_paper = [], [], [], {}
    for name, predictions in each.items():
        inside = predictions.changed(_moved_in)
        found = {**errors(predictions, rate), **recalibration(inside, rate), "auc": discrimination(predictions)}
        found |= _with_the_censored(study, judged.sources[name], predictions)
        figures = call.columns_of({figure: found[figure] for figure in _FIGURES})
        rows.append({"rule": name, **figures, **predictions.cases.size_columns, "scored": predictions.scored})
        curves.append(partial(_curve, name, inside, rate, call.level))
        ratio, slope = (family.claim(figure, name, found[figure], null=1) for figure in _CLAIMED)
        verdict.append(_verdict(ratio, slope))
        on_paper[_per_hundred(ratio)] = f"the ratio of observed to expected cases is {ratio.quoted(2)}"
        notes = [*_on_certainties(name, predictions, inside), *notes]
    if CROSS_VALIDATED in study.scorings and not call.state.subset and study.centres is None:
        notes.insert(0, assumption("own_file", _CROSS_VALIDATED))
    table = Table.from_rows(rows)
    views = [
        View(table.select(["rule", "brier", *with_intervals(_CLAIMED)]), only="screen"),
        View(table.figures("rule", "n", *_FIGURES[:-1]), "", "Calibration", "paper"),
    ]
    dots = {name: partial(tenths, predictions, rate) for name, predictions in each.items()}
    return Result(
        table,
        Deferred({"curve": lambda: Table.stacked([make() for make in curves])}),
        [as_claimed(view, family) for view in views],
        verdict=verdict,
        on_paper=on_paper,
        notes=notes,
        methods=[_CALIBRATION, *study.methods()],
        pictures=partial(of_calibrate, dots, outcome_name(call.state)),
    )


def _with_the_censored(study: Study, source: NamedModel | Reading, predictions: Predictions) -> dict[str, Estimate]:
    """Those whose follow-up ended early have risks too, unless those come from cross-validation."""
    everyone = study.everyone
    if not (censoring := everyone.plan.censoring) or predictions.scored == CROSS_VALIDATED or study.rate_of_risks:
        return {}
    if isinstance(source, Reading):
        risks = everyone.columns[source].numbers
    else:
        risks = np.full(len(everyone), np.nan)
        for part, fit in study.fits(source):
            members = study.among_everyone(part.members)
            risks[members] = fit.predict(everyone.only(study.readings_of(source)).take(members)).expected
    followed = (censoring.outlasted >= 0) & ~np.isnan(risks)
    if not risks[followed].any():
        return {}
    return {"observed_expected": observed_expected(everyone.subgroup(followed), risks[followed])}


def _moved_in(predictions: Predictions) -> Predicted:
    made, risks = predictions.made, predictions.expected
    return made if 0 < risks.min() <= risks.max() < 1 else made._replace(expected=moved_in(risks))


def _curve(name: str, predictions: Predictions, rate: BaseRate | None, level: float) -> Table:
    predicted, observed = smooth_curve(predictions, rate)
    figures = np.reshape([(each.value, *each.limits(level)) for each in observed], (-1, 3)).T
    return Table({"rule": name, "predicted": predicted, **interval_columns("observed", figures)})


def _on_certainties(name: str, predictions: Predictions, inside: Predictions) -> list[Note]:
    risks, counts = predictions.expected, predictions.cases.plan.counts
    if not (certain := (risks == 0) | (risks == 1)).any():
        return []
    wrongly = certain & (risks != predictions.present)
    cases, wrong = (float(counts @ predictions.by_cell(each)) for each in (certain, wrongly))
    text = f"{name} is exactly 0 or 1 in {counted(round(cases), 'case')}, wrongly in {wrong:,.0f}. For the intercept,"
    text += f" slope and curve those are moved in by {figure(np.abs(risks - inside.expected).max(), 6)}."
    return [warning("certain_risks", text)]


def _per_hundred(ratio: Claim) -> str:
    ends = f"adjusted interval {100 * ratio.low:,.0f} to {100 * ratio.high:,.0f}"
    return f"{100 * ratio.estimate:,.0f} cases occurred for every 100 predicted ({ends})"


def _verdict(ratio: Claim, slope: Claim) -> str:
    if math.isinf(ratio.estimate):
        return f"{ratio.rule} predicts no cases at all, so its risks are too low."
    sloping = f"the slope is {slope.quoted(2)}"
    if slope.high < 0:
        advice = "Check that they are of the outcome, not its absence."
        return f"The risks from {slope.rule} run backwards: {sloping}. {advice}"
    faults = {"low": ratio.low > 1, "high": ratio.high < 1, "extreme": slope.high < 1, "timid": slope.low > 1}
    finding = " and ".join(f"too {fault}" for fault, clear in faults.items() if clear) or "not clearly off"
    figures = _per_hundred(ratio) + ("" if math.isnan(slope.estimate) else f", and {sloping}")
    return f"The risks from {ratio.rule} are {finding}: {figures}."
