"""Pictures for `pool` and `latent`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from decidelang.accuracy.pooling.summary import SIDES, Pooled
from decidelang.core.result import Result
from decidelang.core.table import ENDS, Table
from decidelang.core.vector import Array
from decidelang.core.words import percent
from decidelang.data.extraction import COUNTS
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import Choices, dot_picture, intervals_note, label_of, roc_chart
from decidelang.render.pictures.shapes import Forest, ForestRow, Picture, Role, Series
from decidelang.stats.arithmetic import ratio
from decidelang.stats.logistic import probability
from decidelang.topics.literature.studies import Studies

_MOST_WITH_PREDICTION = 2
_REGIONS: tuple[Role, ...] = ("confidence", "prediction")


def of_pool(groups: Sequence[Studies], result: Result) -> Choices:
    return {"forest": partial(_forest, result, groups), "roc": partial(_summary_roc, result, groups)}


def of_latent(result: Result) -> Choices:
    rates, accuracy = result.extra["base_rates"], "Accuracy with no reference standard"
    return {
        "accuracy": partial(dot_picture, result, "test", "sens", "spec", title=accuracy),
        "base_rates": partial(dot_picture, result, "group", "base_rate", table=rates),
    }


def _forest(result: Result, groups: Sequence[Studies]) -> Picture:
    def figures(table: Table, kind: str = "") -> Array:
        return np.transpose([[table[side + kind + end] for end in ENDS] for side in SIDES], (2, 0, 1))

    rows = []
    for group, (label, own) in zip(groups, (result.groups or {"": result}).items()):
        studies = own.extra["each_study"]
        counts = np.column_stack([studies[word] for word in COUNTS])
        rows += [ForestRow(short(label), "heading")] if label else []
        for name, cells, values in zip(studies["study"], counts, figures(studies)):
            rows.append(ForestRow(short(name), "study", [f"{cell:.0f}" for cell in cells], values))
        rows.append(ForestRow("Pooled", "pooled", (), figures(own.table)[0]))
        if group.pooled.modelled.any():
            rows.append(ForestRow("A new study", "prediction", (), figures(own.table, "_next")[0]))
    caption = [intervals_note(result, "Lines and diamonds")]
    caption += ["That of a new study is a prediction interval."] if rows[-1].role == "prediction" else []
    caption.append("TP, FP, FN and TN are true and false positives, and false and true negatives.")
    forest = Forest([word.upper() for word in COUNTS], [label_of(side) for side in SIDES], rows)
    return Picture("Accuracy in each study", [forest], caption)


def _summary_roc(result: Result, groups: Sequence[Studies]) -> Picture:
    series, places = [], dict[str, list[Array]]()
    largest = max(group.total.sum(1).max() for group in groups)
    for studies in groups:
        name, pooled, (sens, spec) = short(studies.group), studies.pooled, ratio(studies.right, studies.total).T
        series.append(Series(name, 1 - spec, sens, role="study", sizes=studies.total.sum(1) / largest))
        for key, place in zip(studies.keys.tolist(), np.column_stack([1 - spec, sens])):
            places.setdefault(key, []).append(place)
        if pooled.sd.all() and len(curve := _summary_curve(pooled, sens, spec)):
            series.append(Series(name, 1 - curve[:, 1], curve[:, 0], True, role="curve"))
        for role in _REGIONS:
            if pooled.modelled.all() and (role == "confidence" or len(groups) <= _MOST_WITH_PREDICTION):
                around = pooled.region(role == "prediction")
                series.append(Series(name, 1 - around[1], around[0], True, role=role))
        if not pooled.scattered.any():
            series.append(Series(name, 1 - pooled.estimates[1:], pooled.estimates[:1], role="pooled"))
    if links := [point for own in places.values() if len(own) > 1 for point in (*own, np.full(2, np.nan))]:
        series.append(Series("", np.array(links)[:, 0], np.array(links)[:, 1], True, role="link"))
    level, roles = percent(result.level), {one.role for one in series}
    said = {
        "confidence": f"The {level} confidence region is for the pooled point.",
        "prediction": f"The {level} prediction region is for a new study.",
        "curve": "A summary curve is drawn only within the range of its studies.",
    }
    caption = [text for role, text in said.items() if role in roles]
    caption += ["Prediction regions are left out, as they would overlap."] if groups[_MOST_WITH_PREDICTION:] else []
    return Picture("Summary ROC", [roc_chart(series)], caption)


def _summary_curve(pooled: Pooled, sens: Array, spec: Array) -> Array:
    """(points, 2) of Rutter and Gatsonis' curve, which follows from the bivariate model (Harbord et al. 2007)."""
    points = probability(pooled.mean + np.linspace(-8, 8, 801)[:, None] * pooled.sd / pooled.sd.max() * [1, -1])
    low, high = np.nanmin([sens, spec], 1), np.nanmax([sens, spec], 1)
    return np.asarray(points[((points >= low) & (points <= high)).all(1)])
