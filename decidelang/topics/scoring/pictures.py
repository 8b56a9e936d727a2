"""Pictures for `posterior`, `patterns` and `roc`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from decidelang.answers.paired_groups import reader_lines
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import fixed, percent
from decidelang.render.pictures import parts, sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import MOST_ROWS, Choices, axis_of, interval_of, require_figures
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series

_TRUE, _NAIVE = "Posterior", "If the tests were independent"
_MOST_STEPS_LABELLED = 8
_MOST_CURVES = 12
_CURVE_STEPS = 1000


def of_posterior(base_rate: float, result: Result) -> Choices:
    if sweeps.varying(result):
        last = result.table["given"][-1:].tolist()
        posterior, naive = (partial(sweeps.swept, result, "given", [name], last) for name in ("posterior", "naive"))
        return {"sweep": posterior, "naive": naive}
    return {"steps": partial(_steps, result, base_rate)}


def _differs(table: Table) -> bool:
    return not np.allclose(table["naive"], table["posterior"], 1e-3, 1e-9, equal_nan=True)


def _steps(result: Result, rate: float) -> Picture:
    table = result.table
    require_figures(table["posterior"])
    given = table["given"].tolist()
    steps = ["Base rate", *(short(now[len(before) :].strip(", ")) for before, now in zip(["", *given], given))]
    xs, true, naive = np.arange(len(steps)), np.r_[rate, table["posterior"]], np.r_[rate, table["naive"]]
    ends = interval_of(table, "posterior")
    interval = (np.r_[np.nan, ends[0]], np.r_[np.nan, ends[1]]) if ends else None
    labels = [percent(true[x]) if x == xs[-1] or len(xs) <= _MOST_STEPS_LABELLED else "" for x in xs]
    series = [Series(_TRUE, xs, true, joined=True, y_interval=interval, labels=labels)]
    if _differs(table):
        others = [percent(value) if label not in ("", percent(value)) else "" for label, value in zip(labels, naive)]
        series.append(Series(_NAIVE, xs, naive, joined=True, labels=others))
    caption = parts.not_drawn(table["given"][np.isnan(table["posterior"])])
    chart = Chart(Axis("Results so far", ticks=steps), axis_of("posterior"), series)
    return Picture("The probability after each result", [chart], caption)


def of_patterns(result: Result) -> Choices:
    if sweeps.varying(result):
        return {"sweep": partial(sweeps.swept, result, "pattern", ["posterior"])}
    return {"posterior": partial(_patterns, result, True), "frequencies": partial(_patterns, result, False)}


def _patterns(result: Result, meaning: bool) -> Picture:
    table, caption = result.table, []
    if len(table) > MOST_ROWS:
        caption.append(f"Only the {MOST_ROWS} commonest of {len(table):,} patterns are drawn.")
        table = table.take(np.argsort(-(table["present"] + table["absent"]), kind="stable")[:MOST_ROWS])
    table = table.take(np.argsort(-table["posterior"].round(9), kind="stable"))
    rows = [short(name) for name in table["pattern"]]
    if not meaning:
        marks = [Mark("With the condition", table["present"]), Mark("Without it", table["absent"])]
        bars = Ranges(Axis("Share of the group"), rows, marks, True)
        return Picture("How often each pattern occurs", [bars], caption)
    require_figures(table["posterior"])
    marks = [Mark(_TRUE, table["posterior"], interval_of(table, "posterior"))]
    marks += [Mark(_NAIVE, table["naive"])] if _differs(table) else []
    caption += [parts.intervals_note(result, "Lines")] if marks[0].interval else []
    return Picture("What each pattern of results means", [Ranges(axis_of("posterior"), rows, marks)], caption)


def of_roc(curves: Sequence[Callable[[], Mapping[str, Array]]], result: Result) -> Choices:
    areas = sweeps.each_figure(result, "test", ["auc"])
    if sweeps.varying(result):
        return {"sweep": areas["auc"]}
    if "readers" not in result.extra:
        return {"curves": partial(_curves, result, result.table, curves), **areas}
    each = result.extra["readers"]
    names = [f"{short(row['test'])}, reader {cell_text(row['reader'])}" for row in each.rows()]
    curves_picture = partial(_curves, result, each.with_columns({"test": names}), curves)
    return {"readers": partial(reader_lines, each, "test", "auc"), "curves": curves_picture, **areas}


def _curves(result: Result, table: Table, curves: Sequence[Callable[[], Mapping[str, Array]]]) -> Picture:
    series = []
    for row, points in zip(table.rows()[:_MOST_CURVES], curves):
        if isinstance(row["auc"], float):
            curve = points()
            xs, ys = 1 - curve["spec"][::-1], curve["sens"][::-1]
            moves = np.diff(np.column_stack([xs, ys]) * _CURVE_STEPS // 1, axis=0).any(1)
            kept = np.r_[True, moves[:-1] | moves[1:], True]
            low, high = row.get("auc_low"), row.get("auc_high")
            interval = f" ({fixed(low)} to {fixed(high)})" if isinstance(low, float) and isinstance(high, float) else ""
            name = f"{short(row['test'])}: AUC {fixed(row['auc'])}{interval}"
            series.append(Series(name, xs[kept], ys[kept], joined=True))
    caption = [f"AUC is the area under the curve, with its {percent(result.level)} confidence interval."]
    caption += parts.not_drawn(table["test"][np.isnan(table["auc"])])
    if len(table) > _MOST_CURVES:
        caption.append(f"Only the first {_MOST_CURVES} markers are drawn; `plot auc` shows more.")
    return Picture("ROC curves" if len(series) > 1 else "ROC curve", [parts.roc_chart(series)], caption)
