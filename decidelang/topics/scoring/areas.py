"""The tables for `roc`."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from decidelang.accuracy import roc
from decidelang.accuracy.study import Study
from decidelang.core.result import Result, View
from decidelang.core.scales import Scale
from decidelang.core.table import Table
from decidelang.core.vector import Vector, cell_text
from decidelang.session.answers.scoreboard import some_points, with_intervals
from decidelang.session.evidence.observed import Observed
from decidelang.session.methods import CLUSTERS
from decidelang.stats.multiplicity import holm, p_over_looks
from decidelang.topics.scoring.area_words import Marker, notes_on, verdict_on

Rows = list[dict[str, Any]]
_UNBIASED = ("test", "against", "n", "clusters", "n_paired", "inconclusive", "scored")


def areas(evidence: Observed, groups: int, points: int) -> Result:
    """The question is asked in so many `groups`, and the markers differ at so many `points` of a sweep."""
    level, tests = evidence.settings.level, evidence.tests
    rows: dict[int, Rows] = {}
    pairs: dict[int, Rows] = {}
    markers: dict[int, list[Marker]] = {}
    for point, (study, by_design) in evidence.studies.items():
        validated = study.validation is not None
        markers[point] = [Marker(test, roc.directions(study.sample, test, level, validated)) for test in tests]
        rows[point] = [{"test": by_design.label(one.test), **_own(study, one, level)} for one in markers[point]]
        pairs[point] = [
            {"test": second.test, "against": first.test, **roc.paired(study.scored, second, first, level)}
            for first, second in combinations(markers[point], 2)
        ]
        over_pairs = holm([pair["p_value"] for pair in pairs[point]])
        for pair, adjusted in zip(pairs[point], p_over_looks(over_pairs, groups * points)):
            pair["p_adjusted"] = adjusted
        for row, pair in zip(rows[point][1:], pairs[point]):
            row |= {name: value for name, value in pair.items() if name not in ("test", "against")}
        if by_design.scored.bias:
            for row in (*rows[point], *pairs[point]):
                row |= {name: math.nan for name in row if name not in _UNBIASED}
    table, axes = _table(evidence, rows)
    first = next(iter(rows))
    scored = evidence.studies[first][0].scored
    curves = {
        one.test: Table(dict(zip(("sens", "spec"), roc.curve(roc.measured(scored, one.test), one.test, one.ways[0]))))
        for one in markers[first]
    }
    known = len(evidence.grid) == 1 and not all(math.isnan(row["auc"]) for row in rows[first])
    return Result(
        table,
        {"differences": _table(evidence, pairs)[0]} if len(tests) > 1 else {},
        _views(evidence, table, axes),
        verdict=verdict_on(evidence, markers[first], pairs[first], groups) if known else [],
        notes=[*(notes_on(rows[first]) if known else ()), *evidence.cases_used(), *evidence.sweep_notes()],
        axes=axes,
        methods=[CLUSTERS] if scored.clusters else [],
        detail={"curves": curves},
    )


def _own(study: Study, marker: Marker, level: float) -> dict[str, Any]:
    scored, rising = study.scored, marker.ways[0]
    area = roc.Area.of(roc.measured(scored, marker.test), marker.test, rising)
    cutoff = study.cutoff(marker.test, rising) if min(study.sample.cases) else None
    return {
        **dict(zip(("auc", "auc_low", "auc_high"), (area.estimate, *area.interval(level)))),
        "direction": cutoff and cutoff.direction,
        "cutoff": cutoff.value if cutoff else math.nan,
        "n": sum(area.sample.cases),
        **({} if scored.clusters is None else {"clusters": area.sample.clusters}),
        "inconclusive": 1 - sum(area.sample.cases) / sum(scored.cases),
        "scored": "validation" if study.validation else "observed",
    }


def _table(evidence: Observed, rows: dict[int, Rows]) -> tuple[Table, tuple[str, ...]]:
    points = np.array([point for point, some in rows.items() for _ in some])
    return evidence.grid.table(Table.from_rows([row for some in rows.values() for row in some]).columns, points)


def _views(evidence: Observed, table: Table, axes: tuple[str, ...]) -> list[View]:
    table, title = some_points(table, len(evidence.studies))
    first, markers = next(iter(evidence.studies.values()))[0].sample.markers, evidence.tests
    scales = [first[test].scale for test in markers] * (len(table) // len(markers))
    cuts = [_cut(row, scale) for row, scale in zip(table.rows(), scales)]
    own = [*axes, "test", *with_intervals(["auc"]), "best cut-off", "n", "clusters"]
    views = [View(table.with_columns({"best cut-off": Vector.of(cuts)}).select(own), title, "Area under each curve")]
    if "auc_diff" in table:
        others = table.take(~np.isnan(table["n_paired"]))
        adjusted = ["p_adjusted"] * bool((others["p_adjusted"] > others["p_value"]).any())
        fewer = ["n_paired"] * bool(table["inconclusive"].any())
        columns = [*axes, "test", *with_intervals(["auc_diff"]), "p_value", *adjusted, *fewer]
        views.append(View(others.select(columns), f"Against {markers[0]}", f"Differences in area from {markers[0]}"))
    return views


def _cut(row: dict[str, Any], scale: Scale | None) -> str | None:
    direction, value = row["direction"], row["cutoff"]
    if value is None or math.isinf(value):
        return None
    return scale.condition(direction, value) if scale else f"{direction} {cell_text(value)}"
