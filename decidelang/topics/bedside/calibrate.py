import math
from functools import partial
from typing import Any

import numpy as np

from decidelang.accuracy.estimates import Estimates
from decidelang.accuracy.formulas.agreement import calibration, performance
from decidelang.accuracy.formulas.calibration_curve import moved_in, observed_expected, smooth_curve, tenths
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.spread import degrees_of
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE
from decidelang.core.words import counted, figure, fixed
from decidelang.session.answers.scoreboard import some_points, with_intervals
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.measured import with_aim
from decidelang.session.statement import statement
from decidelang.stats.multiplicity import level_over_looks
from decidelang.stats.tails import t_quantile
from decidelang.topics.bedside.judged import Judged

_SHOWN = with_intervals(["observed_expected", "calibration_slope"])
_CROSS_VALIDATED = "A formula is bound to be right on average in its own file; see `validate`."


@statement(
    syntax="calibrate [NAMES]",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score as risk\ncalibrate risk',
    first="column",
    rest="column",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """Are the risks right? Set those of formulas, or of columns made elsewhere, against what happened.

    A formula is judged on cases that it has not seen; with no name, every formula is. A column holds risks from 0 to
    1; for percentages write `(risk / 100)`. `observed_expected` is 1 when they are right on average, and
    `calibration_slope` when they are neither too extreme nor too timid. The extra table `curve` has the observed risk
    along the predicted ones, which `plot` draws. The limit is 20 names.
    """
    call.state.dataset()
    judged = Judged(call, with_rules=False)
    evidence, level = judged.observed, call.state.settings.level
    rows, curves, dots, notes, verdict = [], [], {}, [], []
    for point, (study, _) in evidence.studies.items():
        for name, calls in judged.calls(point).items():
            assert calls.probability is not None
            inside = calls._replace(probability=moved_in(calls.probability))
            found = judged.at_stated_rate(point, partial(_figures, calls, inside, level=level))
            counts = {"n": sum(calls.sample.cases), **({"clusters": k} if (k := calls.sample.clusters) else {})}
            rows.append((point, {"rule": name, **found, **counts, "scored": calls.scored}))
            curve = smooth_curve(inside, study.base_rate, level)
            curves.append(
                evidence.grid.table({"rule": name, **curve._asdict()}, np.full(len(curve.predicted), point))[0]
            )
            if len(evidence.grid) == 1:
                dots[name] = tenths(calls, study.base_rate)
                looks = 2 * len(judged.sources) * call.looks
                verdict.append(_verdict(name, found, _stretch(calls, level, looks)))
            notes += _on_certainties(name, calls, inside) * (len(rows) <= len(judged.sources))
            notes += [assumption("own_file", _CROSS_VALIDATED)] * (calls.scored == "cross-validated")
    columns = Table.from_rows([row for _, row in rows]).columns
    table, axes = evidence.grid.table(columns, np.array([point for point, _ in rows]))
    shown, title = some_points(table, len(evidence.studies))
    paper = with_intervals(["brier", "observed_expected", "calibration_intercept", "calibration_slope"])
    views = [
        View(shown.select([*axes, "rule", "brier", *_SHOWN]), title, only="screen"),
        View(shown.select([*axes, "rule", "n", *paper]), title, "Calibration", "paper"),
    ]
    notes += [method("looks", "The adjusted intervals allow for every figure judged.")] * bool(verdict)
    notes = [*notes, *judged.notes()]
    detail = {"tenths": dots, "outcome": evidence.outcome}
    result = Result(
        table, {"curve": Table.stacked(curves)}, views, (), verdict, notes, axes, detail, methods=judged.methods()
    )
    return unless_circular(result, with_aim(call.state), judged.columns)


def _figures(calls: Calls, inside: Calls, base_rate: float | None, level: float) -> Estimates:
    found = performance(calls, base_rate, level) | observed_expected(calls, base_rate, level)
    if not np.array_equal(np.asarray(calls.probability), np.asarray(inside.probability)):
        found |= calibration(inside, base_rate, level)
    order = ["brier", "observed_expected", "calibration_intercept", "calibration_slope", "auc"]
    return {name: found[name] for name in with_intervals(order)}


def _on_certainties(name: str, calls: Calls, inside: Calls) -> list[Note]:
    assert calls.probability is not None and inside.probability is not None
    if not (certain := calls.probability % 1 == 0).any():
        return []
    wrong = calls.cases @ (certain & (calls.probability != (calls.sample.outcome[calls.cell] == POSITIVE)))
    edge = np.abs(calls.probability - inside.probability).max()
    text = (
        f"{name} is exactly 0 or 1 in {counted(round(calls.cases @ certain), 'case')}, wrongly in {wrong:,.0f}. For the"
        f" intercept, slope and curve those are moved in by {figure(edge, 6)}."
    )
    return [warning("certain_risks", text)]


def _stretch(calls: Calls, level: float, looks: int) -> float:
    """How much wider an interval must be to allow for so many looks."""
    df = degrees_of(calls.sample)
    return t_quantile(level_over_looks(level, looks), df) / t_quantile(level, df)


def _verdict(name: str, found: dict[str, Any], stretch: float) -> str:
    ratio, slope = found["observed_expected"], found["calibration_slope"]
    if math.isinf(ratio):
        return f"{name} predicts no cases at all, so its risks are too low."
    low, high = (ratio * (found[f"observed_expected_{end}"] / ratio) ** stretch for end in ("low", "high"))
    least, most = (slope + (found[f"calibration_slope_{end}"] - slope) * stretch for end in ("low", "high"))
    ends = f"adjusted interval {100 * low:,.0f} to {100 * high:,.0f}"
    level = f"{100 * ratio:,.0f} cases occurred for every 100 predicted ({ends})"
    spread = f"the slope is {fixed(slope, 2)} ({fixed(least, 2)} to {fixed(most, 2)})"
    faults = {"too low": low > 1, "too high": high < 1, "too extreme": most < 1, "too timid": least > 1}
    if most < 0:
        return f"The risks from {name} run backwards: {spread}. Check that they are of the outcome, not its absence."
    finding = " and ".join(fault for fault, clear in faults.items() if clear) or "not clearly off"
    return f"The risks from {name} are {finding}: {level}{'' if math.isnan(slope) else f', and {spread}'}."
