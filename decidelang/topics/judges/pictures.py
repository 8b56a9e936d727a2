"""Pictures of the answers about judges."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.core.table import ENDS, Table
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.render.pictures import parts, sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import MOST_ROWS, SHARE, Choices
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series

_ACCURACIES = {
    "achievement": "The judge",
    "linear_accuracy": "The linear model of the judge",
    "residual_accuracy": "The judge's residuals",
}
_MOST_SOURCES = 6
_Draw = Callable[[], Picture]
_MEASURES = {
    "kappa": "Cohen's kappa",
    "fleiss": "Fleiss's kappa",
    "ac1": "Gwet's AC1",
    "alpha": "Krippendorff's alpha",
    "cronbach": "Cronbach's alpha",
}


def of_agree(result: Result) -> Choices:
    if result.axes:
        return {"measures": partial(sweeps.swept, result, "measure", ["estimate"])}
    table = result.table.with_columns({"measure": [_in_full(name) for name in result.table["measure"]]})
    choices = {"measures": _intervals(result, table, "estimate", "Agreement", Axis("Agreement (1 is perfect)"))}
    if "noise" in result.extra:
        sd = Axis("Standard deviation, in the rating's units")
        reliability = Axis("Reliability of their mean rating", SHARE)
        choices["noise"] = _intervals(result, result.extra["noise"], "sd", "Sources of noise", sd)
        choices["needed"] = partial(_needed, result.extra["needed"], "reliability", reliability)
    return choices


def _in_full(measure: str) -> str:
    if measure.startswith("icc"):
        return f"ICC({measure[3]},{measure[4:] or 1})"
    return _MEASURES.get(measure, measure.replace("_", " ").capitalize())


def of_fit(figure: str, result: Result) -> Choices:
    models, label = result.table.columns["model"].levels, "Cross-validated R" if figure == "cv_r" else "Hit rate"
    scores = result.table[figure].reshape(len(models), -1)
    choices: Choices = {"best": partial(_best_models, result.extra)} if "best" in result.extra else {}
    title = "How well each model predicts the judges"
    each = {"models": partial(_over_judges, title, Axis(label), models, scores, None)}
    choices = choices | each if figure == "hit_rate" else each | choices
    return choices | ({"judges": partial(_gains, models, scores, label)} if len(models) > 1 else {})


def _best_models(extra: Mapping[str, Table]) -> Picture:
    counts, judges = extra["best"]["judges"], extra["gain"]["judges"][0]
    names, counts = [*map(short, extra["best"]["model"]), "none clearly"], np.append(counts, judges - counts.sum())
    rows = [f"{name} ({count:,.0f})" for name, count in zip(names, counts)]
    bars = Ranges(Axis("Share of the judges", SHARE), rows, [Mark("", counts / judges)], True)
    return Picture("The model that clearly describes a judge best", [bars])


def of_calibrate(result: Result) -> Choices:
    curve, names = result.extra["curve"], ("brier", "reliability", "resolution", "uncertainty")
    axes = Axis("Probability stated", SHARE), Axis("Share that happened", SHARE)
    line = Series("all judges", curve["predicted"], curve["observed"], True)
    chart = Chart(*axes, [line, line._replace(joined=False)], diagonal="right on average")
    caption = ["All judges together, by the nearest tenth."]
    figures = np.array([result.table[name] for name in names])
    return {
        "curve": lambda: Picture("The judges' probabilities", [chart], caption),
        "judges": partial(_over_judges, "The Brier score and its parts", Axis("Mean squared error"), names, figures),
    }


def of_policy(result: Result) -> Choices:
    cues = result.table.columns["cue"].levels
    weight, importance = (result.table[name].reshape(-1, len(cues)).T for name in ("weight", "importance"))
    share = Axis("Share of what the cues explain")
    return {
        "weights": partial(_over_judges, "How the judges weigh the cues", Axis("Standardised weight"), cues, weight),
        "importance": partial(_over_judges, "The relative importance of the cues", share, cues, importance),
    }


def of_lens(result: Result) -> Choices:
    figures = np.array([result.table[_best(result.table, name)] for name in _ACCURACIES])
    axis, gap = Axis("Correlation with the criterion"), Axis("Difference in correlation with the criterion")
    rows, table = tuple(_ACCURACIES.values()), result.extra["comparisons"]
    return {
        "accuracy": partial(_over_judges, "Where the judges' accuracy lies", axis, rows, figures),
        "judges": partial(_model_against_judge, figures),
        "comparisons": _intervals(result, table, "difference", "Differences in accuracy", gap),
    }


def of_compare(figure: str, as_calls: bool, each: Array, result: Result) -> Choices:
    rivals, axis = result.table.take(slice(1, None)), Axis(f"Difference in {figure}")
    choices: Choices = {"validity": partial(_validities, result, figure, as_calls, each)}
    choices["differences"] = _intervals(result, rivals, "validity_diff", "Validity less the average judge's", axis)
    if "crowd" in result.extra:
        axis = Axis(f"Validity of their mean rating ({figure})")
        choices["crowd"] = partial(_needed, result.extra["crowd"], "validity", axis)
    return choices


def of_predict(shown: Table, title: str, result: Result) -> Choices:
    return {"ratings": _intervals(result, shown, "expected", title, Axis("Expected rating"), zero=None)}


def of_explain(result: Result) -> Choices:
    axis = Axis("Partial correlation with the communal residual", (-1, 1))
    sources = _intervals(result, result.table, "partial_r", "Sources of what the judges share", axis)
    return {"sources": sources, "cases": partial(_cases, result)}


def of_variance(result: Result) -> Choices:
    table = result.table
    bars = Ranges(Axis("Share of the variance", SHARE), table["component"].tolist(), [Mark("", table["share"])], True)
    return {"shares": lambda: Picture("The variance of a single rating", [bars])}


def _intervals(result: Result, table: Table, column: str, title: str, axis: Axis, zero: int | None = 0) -> _Draw:
    """Of one figure, in rows that the first column names."""
    key, best = next(iter(table.columns)), _best(table, column)
    return partial(parts.dot_picture, result, key, best, table=table, title=title, axis=axis, reference=zero)


def _needed(table: Table, column: str, axis: Axis) -> Picture:
    line = Series(column, table["judges"], table[column], True, y_interval=parts.interval_of(table, column))
    counts = Axis("Judges", ticks=[str(count) for count in range(len(table) + 1)])
    return Picture("How many judges are needed", [Chart(counts, axis, [line])])


def _best(table: Table, name: str) -> str:
    """The column corrected for range, if there is one."""
    return f"{name}_corrected" if f"{name}_corrected" in table else name


def _over_judges(title: str, axis: Axis, rows: Sequence[str], figures: Array, reference: float | None = 0) -> Picture:
    """`figures` has a row for each of `rows`: every judge, then their average, then the composite."""
    caption = []
    if len(rows) > MOST_ROWS:
        caption.append(f"Only the {MOST_ROWS} of {len(rows):,} with the largest averages are drawn.")
    kept = np.sort(np.argsort(-np.abs(figures[:, -2]), kind="stable")[:MOST_ROWS])
    names, figures = [short(rows[row]) for row in kept], figures[kept]
    judges = int(np.isfinite(figures[:, :-2]).any(0).sum())
    if judges == 1:
        return Picture(title, [Ranges(axis, names, [Mark("", figures[:, -2])], reference=reference)], caption)
    marks = [Mark("Average judge", figures[:, -2]), Mark("Composite (the mean rating)", figures[:, -1])]
    panel = Ranges(axis, names, marks, clouds=list(figures[:, :-2]), reference=reference)
    return Picture(title, [panel], [f"Behind each row is the spread of {counted(judges, 'judge')}.", *caption])


def _against(x_label: str, y_label: str, figures: Array, row: int) -> Chart:
    """A point for each judge, of one `row` against the first, on equal scales that hold every row."""
    parts.require_figures(figures[0] + figures[row])
    low, high, (xs, ys) = np.nanmin(figures), np.nanmax(figures), figures[[0, row]]
    limits = (float(np.floor(low * 20 - 0.2) / 20), float(np.ceil(high * 20 + 0.2) / 20))
    return Chart(Axis(x_label, limits), Axis(y_label, limits), [Series("a judge", xs, ys)], diagonal="no difference")


def _gains(models: tuple[str, ...], scores: Array, label: str) -> Picture:
    judges, figure = scores[:, :-2], label.removeprefix("Cross-validated ")
    first = f"{figure} of {short(models[0])}"
    panels = [_against(first, f"{figure} of {short(models[at])}", judges, at) for at in range(1, len(models))]
    caption = [f"Each point is a judge. Above the line, the model does better than {short(models[0])}."]
    return Picture(f"{label}, judge by judge", panels, caption)


def _model_against_judge(figures: Array) -> Picture:
    chart = _against("Accuracy of the judge", "Accuracy of the judge's linear model", figures[:2, :-2], 1)
    caption = "Each point is a judge. Above the line, the model correlates more with the criterion than the judge does."
    return Picture("The model of the judge against the judge", [chart], [caption])


def _validities(result: Result, figure: str, as_calls: bool, each: Array) -> Picture:
    table, name = result.table, _best(result.table, "validity")
    label = "Area under the ROC curve" if figure == "AUC" else "Correlation with the criterion"
    values, low, high = (np.r_[np.nan if end else np.nanmedian(each), table[name + end]] for end in ENDS)
    rows, clouds = ["each judge", *map(short, table["rule"])], [each[~np.isnan(each)], *[each[:0]] * len(table)]
    panel = Ranges(Axis(label), rows, [Mark("", values, (low, high))], clouds=clouds)
    caption = ["The first row has a point for each judge, and their median.", parts.intervals_note(result, "Lines")]
    caption += ["Every row is of yes/no calls, made as often as each judge said yes."] if as_calls else []
    return Picture("The judges against a formula", [panel], caption)


def _cases(result: Result) -> Picture:
    table = result.extra["cases"]
    sources = list(table.columns)[2:]
    panels = [
        Chart(Axis(short(name)), Axis("Communal residual"), [Series("a case", table[name], table["residual"])])
        for name in sources[:_MOST_SOURCES]
    ]
    caption = ["Each point is a case."]
    if len(panels) < len(sources):
        caption.append(f"Only the first {len(panels)} of {len(sources):,} sources are drawn.")
    return Picture("The communal residual against each source", panels, caption)
