"""Pictures for `formula`, and for `compare` where the aim is a number."""

from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import line, short
from decidelang.render.pictures.parts import MOST_ROWS, SHARE, Choices, dot_picture, interval_of, require_figures
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series
from decidelang.session.answers.rule_pictures import FALSE_ALARMS, HITS


def of_formula(result: Result) -> Choices:
    figures = [name for name in ("loss", "auc", "r", "sens", "spec") if name in result.table]
    if sweeps.varying(result):
        each = {name: partial(sweeps.swept, result, "rule", [name]) for name in figures}
        return {"sweep": each[figures[0]], **each}
    if "curve" not in result.detail and "cases" not in result.detail:
        return {figures[0]: partial(dot_picture, result, "rule", figures[0])}
    own = {"curve": partial(_curve, result)} if "auc" in result.table else {"cases": partial(_cases, result)}
    return own | ({"weights": partial(_weights, result)} if "weights" in result.extra else {})


def of_compare(result: Result) -> Choices:
    if sweeps.varying(result):
        return {"sweep": partial(sweeps.swept, result, "rule", ["r"])}
    return {name: partial(dot_picture, result, "rule", name) for name in ("r", "rmse", "r_diff")}


def _curve(result: Result) -> Picture:
    table, (sens, spec) = result.table, result.detail["curve"]
    require_figures(table["auc"])
    series = [Series(short(table["rule"][0]), 1 - spec, sens, joined=True)]
    series.append(Series("at the costs' threshold", 1 - table["spec"], table["sens"]))
    chart = Chart(Axis(FALSE_ALARMS, SHARE), Axis(HITS, SHARE), series, diagonal="chance")
    return Picture("ROC curve on unseen cases", [chart], [*map(line, result.verdict)])


def _cases(result: Result) -> Picture:
    cases, aim = result.detail["cases"], short(result.detail["outcome"])
    require_figures(result.table["r"])
    both = np.concatenate([cases["predicted"], cases["observed"]])
    limits = float(both.min() - np.ptp(both) / 30), float(both.max() + np.ptp(both) / 30)
    axes = Axis(f"Predicted {aim}", limits), Axis(f"Observed {aim}", limits)
    chart = Chart(*axes, [Series("", cases["predicted"], cases["observed"])], diagonal="exact")
    return Picture("Predictions for unseen cases", [chart], [*map(line, result.verdict)])


def _weights(result: Result) -> Picture:
    table = result.extra["weights"].take(slice(1, MOST_ROWS + 1))
    require_figures(table["weight"])
    marks = [Mark("", table["weight"], interval_of(table, "weight"))]
    ranges = Ranges(Axis("Weight for one unit"), [short(term) for term in table["term"]], marks, reference=0)
    return Picture("Weights of the formula", [ranges], ["Each term has its own unit, so sizes cannot be compared."])
