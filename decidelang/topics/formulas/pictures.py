"""Pictures for `formula`, and for `compare` where the aim is a number."""

from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.engine.discrimination import curve
from decidelang.engine.intervals import LOG
from decidelang.engine.learner import Predictions
from decidelang.render.pictures import parts, sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import Choices, interval_of, intervals_note, label_of
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series
from decidelang.topics.formulas.across_centres import FEWEST_TO_FORESEE, FIGURES

_MOST_CASES_DRAWN, _MOST_POINTS = 1000, 2000


def of_figures(result: Result) -> Choices:
    """Along a sweep, or of several formulas."""
    each = sweeps.each_figure(result, "rule", ("loss", "auc", "sens", "spec", "r", "rmse", "r_diff"))
    return {"sweep": next(iter(each.values())), **each} if sweeps.varying(result) else each


def of_formula(predictions: Predictions, outcome: str, result: Result) -> Choices:
    own = {"curve": partial(_curve, result, predictions)}
    if "auc" not in result.table:
        own = {"cases": partial(_cases, result, predictions, short(outcome))}
    first = {name: partial(draw, result) for name, draw in (("lengths", _lengths), ("centres", _centres))}
    every = first | own | {"weights": partial(_weights, result)}
    return {name: draw for name, draw in every.items() if name in own or name in result.extra}


def _centres(result: Result) -> Picture:
    table, panels = result.extra["centres"], []
    foreseen = len(table) - 2 >= FEWEST_TO_FORESEE
    table = table if foreseen else table.take(slice(-1))
    names = [short(name) for name in table["centre"]]
    for name, (scale, right) in FIGURES.items():
        if name in table:
            marks = [Mark("", table[name], interval_of(table, name))]
            axis = Axis(label_of(name, result.quantities), log=scale == LOG)
            panels.append(Ranges(axis, names, marks, reference=right))
    caption = [intervals_note(result, "Lines")]
    caption += ["The last is the range to expect in a new centre."] if foreseen else []
    return Picture("Performance in each centre", panels, caption)


def _lengths(result: Result) -> Picture:
    table = result.extra["lengths"]
    name, places = "auc" if "auc" in table else "r", np.arange(len(table), dtype=float)
    series = Series("", places, table[name], joined=True, y_interval=interval_of(table, name))
    axes = Axis("Items", ticks=[f"{items:.0f}" for items in table["items"]]), Axis(label_of(name, result.quantities))
    chart = Chart(*axes, [series])
    return Picture("Accuracy on unseen cases at each length", [chart], ["The last point is for all the items."])


def _curve(result: Result, predictions: Predictions) -> Picture:
    table, points = result.table, curve(predictions, predictions.score, _MOST_POINTS)
    parts.require_figures(table["auc"])
    series = [Series(short(table["rule"][0]), 1 - points["spec"][::-1], points["sens"][::-1], joined=True)]
    series.append(Series("at the costs' threshold", 1 - table["spec"], table["sens"]))
    return Picture("ROC curve on unseen cases", [parts.roc_chart(series)], result.verdict)


def _cases(result: Result, predictions: Predictions, aim: str) -> Picture:
    size = len(predictions.cases)
    cells = np.unique(np.linspace(0, size - 1, min(size, _MOST_CASES_DRAWN)).astype(int))
    both = np.array([predictions.by_cell(predictions.expected), predictions.cases.outcome.numbers])[:, cells]
    parts.require_figures(result.table["r"])
    limits = float(both.min() - np.ptp(both) / 30), float(both.max() + np.ptp(both) / 30)
    axes = Axis(f"Predicted {aim}", limits), Axis(f"Observed {aim}", limits)
    chart = Chart(*axes, [Series("", *both)], diagonal="exact")
    return Picture("Predictions for unseen cases", [chart], result.verdict)


def _weights(result: Result) -> Picture:
    terms, axis = result.extra["weights"].take(slice(1, None)), Axis("Weight for one unit")
    caption = ["Each term has its own unit, so sizes cannot be compared."]
    picture = parts.dot_picture(result, "term", "weight", table=terms, caption=caption, axis=axis, reference=0)
    return picture._replace(title="Coefficients of the model")
