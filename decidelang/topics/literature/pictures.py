"""Pictures for `pool` and `latent`."""

from functools import partial

import numpy as np

from decidelang.accuracy.pooling.summary import Pooled
from decidelang.answers.rule_pictures import FALSE_ALARMS, HITS
from decidelang.core.quantities import ENDS
from decidelang.core.result import Result
from decidelang.core.words import percent
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import SHARE, Choices, axis_of, dots, first_rows, intervals_note
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series


def of_pool(pooled: Pooled, result: Result) -> Choices:
    return {"forest": partial(_forest, result, pooled), "roc": partial(_summary_roc, result, pooled)}


def of_latent(result: Result) -> Choices:
    return {"accuracy": partial(_accuracy, result), "base_rates": partial(_base_rates, result)}


def _accuracy(result: Result) -> Picture:
    panels = [dots(result.table, "test", side) for side in ("sens", "spec")]
    return Picture("Accuracy with no reference standard", panels, [intervals_note(result, "Lines")])


def _base_rates(result: Result) -> Picture:
    panel = dots(result.extra["base_rates"], "group", "base_rate")
    return Picture("Base rate in each population", [panel], [intervals_note(result, "Lines")])


def _forest(result: Result, pooled: Pooled) -> Picture:
    studies, caption = first_rows(result.extra["each_study"], "studies")
    summaries = {"Pooled": ""} | ({"A new study": "_next"} if pooled.modelled.any() else {})
    panels = []
    for side in ("sens", "spec"):
        values, low, high = (
            np.concatenate([studies[side + end], *(result.table[side + kind + end] for kind in summaries.values())])
            for end in ENDS
        )
        rows = [*map(short, studies["study"]), *summaries]
        marks = [Mark("", values, (low, high))]
        panels.append(Ranges(axis_of(side), rows, marks, reference=result.table[side][0], summaries=len(summaries)))
    caption.append(intervals_note(result, "Lines"))
    caption += ["That of a new study is a prediction interval."] if len(summaries) > 1 else []
    return Picture("Accuracy in each study", panels, caption)


def _summary_roc(result: Result, pooled: Pooled) -> Picture:
    studies, level = result.extra["each_study"], percent(result.level)
    series = [Series("studies", 1 - studies["spec"], studies["sens"])]
    caption = []
    if pooled.modelled.all():
        for name, elsewhere in ((f"{level} confidence region", False), (f"{level} prediction region", True)):
            sens, spec = pooled.region(elsewhere)
            series.append(Series(name, 1 - spec, sens, joined=True))
        caption.append("The confidence region is for the pooled point, and the prediction region for a new study.")
    series.append(Series("pooled", 1 - result.table["spec"], result.table["sens"]))
    chart = Chart(Axis(FALSE_ALARMS, SHARE), Axis(HITS, SHARE), series, diagonal="chance")
    return Picture("Summary ROC", [chart], caption)
