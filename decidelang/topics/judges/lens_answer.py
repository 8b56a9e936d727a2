"""The answer to `lens`."""

import math
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, fixed
from decidelang.judges.lens import FIGURES, Lens, jackknife_error, lens
from decidelang.judges.panel import Panel
from decidelang.judges.variance import sharing_p
from decidelang.session.state import Settings
from decidelang.stats.paired import SMALLEST_P, paired_test
from decidelang.topics.judges.named_panel import NONLINEAR_OR_A_CUE, NamedPanel, shortened

_SHORT = {"linear_accuracy": "linear", "residual_accuracy": "residual"}


def accuracy(study: NamedPanel, criterion: Array, settings: Settings) -> Result:
    known = ~np.isnan(criterion)
    if len(np.unique(criterion[known])) < 2:
        problem = "is the same in every case" if known.any() else "is missing in every case"
        raise DecideError(f"The criterion {problem}.", "Accuracy needs a criterion that varies; check `criterion`.")
    notes = [] if known.all() else [f"Left out for having no criterion: {counted((~known).sum(), 'case')}."]
    panel = study.panel.only(known[study.panel.case])
    judges, composite = lens(panel, criterion[known]), lens(panel.composite, criterion[known])
    among = ~np.isnan(judges.figures["achievement"])
    if not among.any():
        NamedPanel(panel, study.judges, study.layout, study.used[known]).needs_spare_cases()
        raise DecideError(
            "No judge has an accuracy: in each judge's cases the ratings or the criterion do not vary.",
            "Check the columns named in `judges` and `criterion` with `summary(data)`.",
        )
    if np.isnan(judges.mean("linear_accuracy")):
        raise DecideError("No judge's ratings vary with the cues.", "Check the columns named in `judges` and `cues`.")
    if not among.all():
        notes.append(
            "NA, and left out of the average, for too few cases or for ratings or a criterion that do not vary:"
            f" {study.named(~among)}."
        )
    table = study.table({**judges.figures, "n": panel.sizes}, {**composite.figures, "n": panel.composite.sizes}, among)
    if any(np.isnan(judges.figures[name][among]).any() for name in FIGURES):
        notes.append("A correlation is NA where the cues explain all, or none, of the ratings or of the criterion.")
    shared = lens(panel.as_one_judge(np.nan_to_num(panel.communal_residual)), criterion[known])
    comparisons = _comparisons(judges, composite, shared, settings.level)
    compared = Table.from_rows([{"comparison": name, **row} for name, row in comparisons.items()])
    compact = Table({_SHORT.get(name, name): table.columns[name] for name in ("judge", *FIGURES)})
    shown = ["comparison", "difference", "difference_low", "difference_high", "p_value", "higher"]
    notes.append(
        "Intervals and p values resample the cases (jackknife); `higher` counts judges. All figures describe the cases"
        " that the models were fitted to."
    )
    views = [View(shortened(compact, among), "The lens model, with linear and residual accuracy")]
    return Result(
        table,
        {"comparisons": compared},
        [*views, View(compared.select(shown))],
        verdict=_backwards(judges, settings) or _verdict(comparisons, panel, math.isnan(shared.mean("c")), settings),
        notes=notes,
    )


def _comparisons(judges: Lens, composite: Lens, shared: Lens, level: float) -> dict[str, dict[str, Any]]:
    def against(first: Lens, figure: str, second: Lens, other: str) -> dict[str, Any]:
        differences = first.figures[figure] - second.figures[other]
        differences = differences[~np.isnan(differences)]
        return {
            **_inference(first.mean(figure), second.mean(other), first.shifts[figure] - second.shifts[other], level),
            "higher": (differences > TOLERANCE).sum(),
            "judges": len(differences),
            "descriptive_t": paired_test(differences).t,
        }

    linear, residual = "linear_accuracy", "residual_accuracy"
    return {
        "model - judge": against(judges, linear, judges, "achievement"),
        "linear: composite - judges": against(composite, linear, judges, linear),
        "residual: composite - judges": against(composite, residual, judges, residual),
        "communal residual - 0": _inference(shared.mean(residual), 0.0, shared.shifts[residual], level),
    }


def _inference(first: float, second: float, shifts: Array, level: float) -> dict[str, Any]:
    from scipy.special import stdtr, stdtrit

    difference, error, df = first - second, jackknife_error(shifts), len(shifts) - 1
    difference = 0.0 if abs(difference) < TOLERANCE else difference
    error = error if error > TOLERANCE else np.nan
    margin = error * stdtrit(df, (1 + level) / 2)
    return {
        "first": first,
        "second": second,
        "difference": difference,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
        "p_value": np.maximum(2 * stdtr(df, -abs(difference / error)), SMALLEST_P),
    }


def _backwards(judges: Lens, settings: Settings) -> list[str]:
    """With a criterion that runs the other way, every comparison would come out upside down."""
    mean = judges.mean("achievement")
    tests = (
        _inference(judges.mean(f), 0, judges.shifts[f], settings.level) for f in ("achievement", "linear_accuracy")
    )
    if mean < 0 and any(test["difference_high"] < 0 for test in tests):
        return [
            f"Ratings fall as the criterion rises (r = {fixed(mean, settings.digits)}), so the judges are worse than"
            " chance or the two are coded in opposite directions.",
            "If it is the coding, turn the criterion round, as in `criterion -score` or `criterion !ill`.",
        ]
    return []


def _verdict(comparisons: dict[str, dict[str, Any]], panel: Panel, nothing_left: bool, settings: Settings) -> list[str]:
    def shown(value: float) -> str:
        return fixed(value, settings.digits)

    model, linear, residual, shared = comparisons.values()
    alone = model["judges"] == 1
    beats = f"beats the judge for {model['higher']:,} of {model['judges']:,} judges"
    if alone:
        beats = "beats the judge" if model["higher"] else "does not beat the judge"
    said = [
        f"The model of the judge {beats}: it"
        f" correlates {shown(model['first'])} with the criterion, against {shown(model['second'])}"
        f"{'' if alone else ', on average'}."
    ]
    if not alone and linear["judges"] and residual["judges"]:
        said.append(
            f"The composite beats {linear['higher']:,} of {linear['judges']:,} judges in linear accuracy"
            f" ({shown(linear['first'])} against {shown(linear['second'])}), and {residual['higher']:,} of"
            f" {residual['judges']:,} in residual accuracy ({shown(residual['first'])} against"
            f" {shown(residual['second'])})."
        )
    subject, caution = "What a judge adds to the cues", ""
    if panel.overlaps and sharing_p(panel) < 1 - settings.level:
        subject, caution = "What the judges share beyond their linear models", f" It {NONLINEAR_OR_A_CUE}."
    elif panel.overlaps:
        subject = "The judges' mean departure from their linear models"
        caution = " There is no clear sign that they share it: see each judge's residual accuracy."
    if nothing_left:
        said.append("The cues leave nothing of the criterion, or of the ratings, so no residual can be accurate.")
    elif shared["p_value"] < 1 - settings.level:
        claim = "predicts the criterion" if shared["first"] > 0 else "points away from the criterion"
        said.append(f"{subject} {claim} (r = {shown(shared['first'])}).{caution}")
    else:
        said.append(f"{subject} does not clearly predict the criterion (r = {shown(shared['first'])}).")
    return said
