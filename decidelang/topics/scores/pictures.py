"""Pictures for `positives`, `select`, and `roc` of scores known by their means."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.core.words import significant
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import SHARE, Choices, interval_of
from decidelang.render.pictures.shapes import Axis, Chart, Guide, Picture, Series
from decidelang.sources.score_tests import Curves
from decidelang.stats.normal import density

_GROUPS = {"present": "With the condition", "absent": "Without it"}
_COUNT = Axis("Positive results")


def of_positives(result: Result) -> Choices:
    if sweeps.varying(result):
        named = result.table.with_columns({"count": [f"{count:.0f} positive" for count in result.table["count"]]})
        return sweeps.each_figure(replace(result, table=named), "count", ("posterior", "absent", "present"))
    meaning: Choices = {"posterior": partial(_meaning, result)} if "posterior" in result.table else {}
    return {"counts": partial(_counts, result), **meaning}


def _counts(result: Result) -> Picture:
    table = result.table
    exactly = {label: -np.diff(table[name], append=0) for name, label in _GROUPS.items() if name in table}
    series = [Series(label, table["count"], shares, joined=True) for label, shares in exactly.items()]
    chart = Chart(_COUNT, Axis("Share with exactly so many"), series, baseline=0)
    return Picture("How many results are positive", [chart])


def _meaning(result: Result) -> Picture:
    table = result.table
    series = Series("", table["count"], table["posterior"], True, y_interval=interval_of(table, "posterior"))
    return Picture("What each count means", [Chart(_COUNT, Axis("Probability", SHARE), [series])])


def of_select(result: Result) -> Choices:
    each = sweeps.each_figure(result, "rule", ("ppv", "mean_z", "utility", "impact_ratio", "validity"))
    with_frontier = "frontier" in result.extra and not sweeps.varying(result)
    return {"frontier": partial(_frontier, result), **each} if with_frontier else each


def _frontier(result: Result) -> Picture:
    sums, best = result.table.take(np.isfinite(result.table["validity"])), result.extra["frontier"]
    series = [
        Series("The best weights at each ratio", best["impact_ratio"], best["validity"], joined=True),
        Series("Ways of selecting", sums["impact_ratio"], sums["validity"], labels=[*map(short, sums["rule"])]),
    ]
    chart = Chart(Axis("Impact ratio"), Axis("Validity"), series, [Guide(0.8, "four-fifths")])
    caption = ["The curve allows no negative weight.", "Hurdles and votes have no validity, and are not drawn."]
    return Picture("Validity against impact ratio", [chart], caption)


def of_groups(scores: Mapping[str, tuple[Curves, float]]) -> Picture:
    """Each score's two curves, with its cut-off."""
    charts = []
    for name, ((means, sds), cut) in scores.items():
        xs = np.sort((means + sds * np.linspace(-4, 4, 161)).ravel())
        series = [Series(label, xs, ys, True) for label, ys in zip(_GROUPS.values(), density((xs - means) / sds) / sds)]
        guides = [Guide(cut, f"cut-off {significant(cut, 4)}")] if np.isfinite(cut) else []
        charts.append(Chart(Axis(short(name)), Axis("Density"), series, guides, baseline=0))
    return Picture("Scores in the two groups", charts)
