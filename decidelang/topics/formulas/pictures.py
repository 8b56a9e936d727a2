"""Pictures for `formula`, and for `compare` where the aim is a number."""

from functools import partial

import numpy as np

from decidelang.answers.rule_pictures import FALSE_ALARMS, HITS
from decidelang.core.result import Result
from decidelang.engine.discrimination import curve
from decidelang.engine.learner import Predictions
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import line, short
from decidelang.render.pictures.parts import MOST_ROWS, SHARE, Choices, dot_picture, interval_of, require_figures
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series

_MOST_CASES_DRAWN, _MOST_POINTS = 1000, 2000


def along_sweep(result: Result) -> Choices:
    each = {name: partial(sweeps.swept, result, "rule", [name]) for name in ("loss", "auc", "sens", "spec")}
    return {"sweep": each["loss"], **each}


def of_formula(predictions: Predictions, outcome: str, result: Result) -> Choices:
    own = (
        {"curve": partial(_curve, result, predictions)}
        if "auc" in result.table
        else {"cases": partial(_cases, result, predictions, short(outcome))}
    )
    return own | ({"weights": partial(_weights, result)} if "weights" in result.extra else {})


def of_numbers(result: Result) -> Choices:
    if sweeps.varying(result):
        return {name: partial(sweeps.swept, result, "rule", ["r"]) for name in ("sweep", "r")}
    return {
        name: partial(dot_picture, result, "rule", name) for name in ("r", "rmse", "r_diff") if name in result.table
    }


def _curve(result: Result, predictions: Predictions) -> Picture:
    table, points = result.table, curve(predictions, predictions.score, _MOST_POINTS)
    sens, spec = points["sens"][::-1], points["spec"][::-1]
    require_figures(table["auc"])
    series = [Series(short(table["rule"][0]), 1 - spec, sens, joined=True)]
    series.append(Series("at the costs' threshold", 1 - table["spec"], table["sens"]))
    chart = Chart(Axis(FALSE_ALARMS, SHARE), Axis(HITS, SHARE), series, diagonal="chance")
    return Picture("ROC curve on unseen cases", [chart], [*map(line, result.verdict)])


def _cases(result: Result, predictions: Predictions, aim: str) -> Picture:
    size = len(predictions.cases)
    cells = np.unique(np.linspace(0, size - 1, min(size, _MOST_CASES_DRAWN)).astype(int))
    cases = {
        "predicted": predictions.by_cell(predictions.expected)[cells],
        "observed": predictions.cases.outcome.numbers[cells],
    }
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
