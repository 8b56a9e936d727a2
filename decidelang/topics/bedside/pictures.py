"""Pictures for `predict`, `calibrate` and `decision_curve`."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import MOST_PANELS, SHARE, Choices, interval_of, require_figures
from decidelang.render.pictures.shapes import Axis, Chart, Picture, Series
from decidelang.topics.bedside.judged import EVERYONE, NO_ONE

_MOST_BANDS, _MOST_STEPS, _MOST_NUMBERED = 2, 400, 20
Tenths = Mapping[str, Callable[[], tuple[Array, Array]]]


def of_predict(name: str, outcome: str, result: Result) -> Choices:
    return {"cases": partial(_cases, result, name, short(outcome))}


def of_calibrate(tenths: Tenths, outcome: str, result: Result) -> Choices:
    if result.axes:
        return {name: partial(sweeps.swept, result, "rule", [name]) for name in ("brier", "observed_expected")}
    return {"curve": partial(_calibration, result, tenths, short(outcome))}


def of_decision_curve(whole_range: bool, result: Result) -> Choices:
    return {"curve": partial(_decision_curves, result, whole_range)}


def _cases(result: Result, name: str, outcome: str) -> Picture:
    yes_no = "call" in result.table and "probability" in result.table
    values = result.table["probability" if yes_no else "expected"]
    require_figures(values)
    known = np.sort(values[~np.isnan(values)])
    kept = np.unique(np.linspace(0, len(known) - 1, _MOST_STEPS).round().astype(int))
    axis = Axis(f"Probability of {outcome}", SHARE) if yes_no else Axis(f"Expected {outcome}")
    ticks = [str(place + 1) for place in kept] if len(known) <= _MOST_NUMBERED else []
    cases = Axis("New cases, from the lowest to the highest", ticks=ticks)
    chart = Chart(cases, axis, [Series("", kept + (0.0 if ticks else 1.0), known[kept])])
    return Picture(f"Predictions of {short(name)}", [chart], result.verdict)


def _calibration(result: Result, tenths: Tenths, outcome: str) -> Picture:
    curves, charts = result.extra["curve"], []
    for name, dots in tenths.items():
        curve = curves.take(curves["rule"] == name)
        series = [Series("tenths of the cases", *dots())]
        if len(curve):
            band = curve["observed_low"], curve["observed_high"]
            series.insert(0, Series("smooth curve", curve["predicted"], curve["observed"], True, y_interval=band))
        limits = 0.0, min(1.0, 1.1 * max(max(one.x.max(), one.y.max()) for one in series))
        axes = Axis(f"Predicted risk of {outcome}", limits), Axis("Observed risk", limits)
        charts.append(Chart(*axes, series, diagonal="exact", title=short(name)))
    return Picture("Calibration", charts, result.verdict)


def _decision_curves(result: Result, whole_range: bool) -> Picture:
    table = result.table
    require_figures(table["net_benefit"])
    each = len(np.unique(table["threshold"])) * len(table.columns["rule"].levels)
    starts = np.linspace(0, len(table) // each - 1, min(len(table) // each, MOST_PANELS)).round().astype(int) * each
    charts = [_decision_chart(result, table.take(slice(start, start + each)), whole_range) for start in starts]
    return Picture("Decision curve", charts, result.verdict)


def _decision_chart(result: Result, table: Table, whole_range: bool) -> Chart:
    """Unless thresholds were given, it stops soon after the last at which anything is of use."""
    names, highest = list(dict.fromkeys(table["rule"])), max(float(np.nanmax(table["net_benefit"])), 1e-9)
    if whole_range:
        of_use = table["threshold"][table["net_benefit"] > highest / 10]
        table = table.take(table["threshold"] <= max(0.02, 1.15 * of_use.max(initial=0)))
    series = []
    for name in names:
        own = table.take(table["rule"] == name)
        banded = name not in (EVERYONE, NO_ONE) and len(names) <= _MOST_BANDS + 2
        band = interval_of(own, "net_benefit") if banded else None
        sunk = np.append(False, np.maximum(own["net_benefit"][1:], own["net_benefit"][:-1]) < -highest / 5)
        sunk &= np.append(sunk[1:], True)
        benefit = np.where(sunk, np.nan, own["net_benefit"])
        series.append(Series(short(name), own["threshold"], benefit, len(own) > 1, y_interval=band))
    top = max([highest, *(np.nanmax(one.y_interval[1]) for one in series if one.y_interval)])
    title = ", ".join(f"{axis} = {table[axis][0]:g}" for axis in result.axes)
    axes = Axis("Risk at which one would act"), Axis("Net benefit", (-highest / 5, top))
    return Chart(*axes, series, title=title)
