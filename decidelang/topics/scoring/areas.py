"""The tables for `roc`."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from decidelang.accuracy import roc
from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.study import Study
from decidelang.core.result import Result, View
from decidelang.core.scales import Scale
from decidelang.core.table import Deferred, Table
from decidelang.core.vector import Vector, cell_text
from decidelang.session.answers.scoreboard import some_points, with_intervals
from decidelang.session.evidence.observed import Observed
from decidelang.session.formula import KeptFormula
from decidelang.session.formula_notes import FORMULAS
from decidelang.session.methods import CLUSTERS
from decidelang.stats.multiplicity import holm, p_over_looks
from decidelang.topics.scoring.area_words import notes_on, verdict_on
from decidelang.topics.scoring.rankings import Ranking

Rows = list[dict[str, Any]]
_FEWEST_POINTS, _MOST_POINTS = 20, 10_000
_UNBIASED = ("test", "against", "n", "clusters", "n_paired", "inconclusive", "scored")


def areas(evidence: Observed, sources: Mapping[str, str | KeptFormula], groups: int, points: int) -> Result:
    """`sources` has each marker's column in the sample, or its formula.

    The question is asked in so many `groups`, and the markers differ at so many `points` of a sweep.
    """
    level = evidence.settings.level
    rows: dict[int, Rows] = {}
    pairs: dict[int, Rows] = {}
    markers: dict[int, list[Ranking]] = {}
    for point, (study, by_design) in evidence.studies.items():
        markers[point] = [_ranking(evidence, point, name, source) for name, source in sources.items()]
        labels = [
            by_design.label(one.column).replace(AS_MEASURED, "") if one.column else one.test for one in markers[point]
        ]
        rows[point] = [{"test": label, **_own(study, one, level)} for label, one in zip(labels, markers[point])]
        pairs[point] = [
            {"test": second.test, "against": first.test, **second.against(first, level)}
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
    curves = {one.test: Table(dict(zip(("sens", "spec"), one.curve()))) for one in markers[first]}
    known = len(evidence.grid) == 1 and not all(math.isnan(row["auc"]) for row in rows[first])
    extra = {"differences": lambda: _table(evidence, pairs)[0]} if len(sources) > 1 else {}
    return Result(
        table,
        Deferred({**extra, "points": lambda: _points(evidence, markers)}),
        _views(evidence, markers[first], table, axes),
        verdict=verdict_on(evidence, markers[first], pairs[first], groups) if known else [],
        notes=[*(notes_on(rows[first]) if known else ()), *evidence.cases_used(), *evidence.sweep_notes()],
        axes=axes,
        methods=[*[CLUSTERS] * bool(scored.clusters), *[FORMULAS] * any(one.calls for one in markers[first])],
        detail={"curves": curves},
    )


def _ranking(evidence: Observed, point: int, name: str, source: str | KeptFormula) -> Ranking:
    study = evidence.studies[point][0]
    if isinstance(source, KeptFormula):
        return Ranking(name, study.scored, calls=evidence.scoring(source, point).calls)
    ways = roc.directions(study.sample, source, evidence.settings.level, study.validation is not None)
    return Ranking(name, study.scored, source, tuple(ways))


def _own(study: Study, marker: Ranking, level: float) -> dict[str, Any]:
    scored, measured, (area, ends) = study.scored, marker.measured, marker.area(level)
    cutoff = study.cutoff(marker.column, marker.ways[0]) if marker.column and min(study.sample.cases) else None
    return {
        **dict(zip(("auc", "auc_low", "auc_high"), (area, *ends))),
        "direction": cutoff and cutoff.direction,
        "cutoff": cutoff.value if cutoff else math.nan,
        "n": sum(measured.cases),
        **({} if scored.clusters is None else {"clusters": measured.clusters}),
        "inconclusive": 1 - sum(measured.cases) / sum(scored.cases),
        "scored": marker.calls.scored if marker.calls else "validation" if study.validation else "observed",
    }


def _table(evidence: Observed, rows: dict[int, Rows]) -> tuple[Table, tuple[str, ...]]:
    points = np.array([point for point, some in rows.items() for _ in some])
    return evidence.grid.table(Table.from_rows([row for some in rows.values() for row in some]).columns, points)


def _points(evidence: Observed, markers: dict[int, list[Ranking]]) -> Table:
    tables, most = [], max(_FEWEST_POINTS, _MOST_POINTS // len(markers))
    for point, some in markers.items():
        unless_biased = np.nan if evidence.studies[point][1].scored.bias else 1
        for one in some:
            found = one.points(most)
            found |= {side: found[side] * unless_biased for side in ("sens", "spec")}
            columns = {"marker": one.test, **found, "direction": ">=" if one.ways[0] else "<="}
            tables.append(evidence.grid.table(columns, np.full(len(found["cutoff"]), point))[0])
    return Table.stacked(tables)


def _views(evidence: Observed, markers: list[Ranking], table: Table, axes: tuple[str, ...]) -> list[View]:
    table, title = some_points(table, len(evidence.studies))
    first, name = evidence.first[0].sample.markers, markers[0].test
    scales = [first[one.column].scale if one.column else None for one in markers] * (len(table) // len(markers))
    cuts = [_cut(row, scale) for row, scale in zip(table.rows(), scales)]
    own = [*axes, "test", *with_intervals(["auc"]), *["best cut-off"] * any(cuts), "n", "clusters"]
    own += ["scored"] * any(one.calls for one in markers)
    views = [View(table.with_columns({"best cut-off": Vector.of(cuts)}).select(own), title, "Area under each curve")]
    if "auc_diff" in table:
        others = table.take(~np.isnan(table["n_paired"]))
        adjusted = ["p_adjusted"] * bool((others["p_adjusted"] > others["p_value"]).any())
        fewer = ["n_paired"] * bool(table["inconclusive"].any())
        columns = [*axes, "test", *with_intervals(["auc_diff"]), "p_value", *adjusted, *fewer]
        views.append(View(others.select(columns), f"Against {name}", f"Differences in area from {name}"))
    return views


def _cut(row: dict[str, Any], scale: Scale | None) -> str | None:
    direction, value = row["direction"], row["cutoff"]
    if value is None or math.isinf(value):
        return None
    return scale.condition(direction, value) if scale else f"{direction} {cell_text(value)}"
