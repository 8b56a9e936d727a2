"""The table and the words for `roc`."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from decidelang.accuracy import roc
from decidelang.accuracy.study import Study
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import listing, percent
from decidelang.session.answers.scoreboard import some_points, with_intervals
from decidelang.session.evidence.observed import Observed
from decidelang.stats.multiplicity import holm

Rows = list[dict[str, Any]]
_UNBIASED = ("test", "against", "n", "n_paired", "inconclusive", "scored")


def areas(evidence: Observed) -> Result:
    level, tests = evidence.state.settings.level, evidence.tests
    rows: dict[int, Rows] = {}
    pairs: dict[int, Rows] = {}
    curves: dict[str, Table] = {}
    for point, (study, by_design) in evidence.studies.items():
        ways = {test: roc.directions(study.sample, test, level, study.validation is not None) for test in tests}
        rising = {test: ways[test][0] for test in tests}
        scored = study.scored
        pairs[point] = [
            {
                "test": second,
                "against": first,
                **roc.paired(scored, (second, ways[second]), (first, ways[first]), level),
            }
            for first, second in combinations(tests, 2)
        ]
        for pair, adjusted in zip(pairs[point], holm([pair["p_value"] for pair in pairs[point]])):
            pair["p_adjusted"] = adjusted
        against_first = [
            {},
            *({k: v for k, v in pair.items() if k not in ("test", "against")} for pair in pairs[point]),
        ]
        rows[point] = [
            {"test": by_design.label(test), **_own(study, test, rising[test], level), **difference}
            for test, difference in zip(tests, against_first)
        ]
        if by_design.scored.bias:
            for row in (*rows[point], *pairs[point]):
                row |= {name: None for name in row if name not in _UNBIASED}
        elif not curves:
            for test in tests:
                curves[test] = Table(
                    dict(zip(("sens", "spec"), roc.curve(roc.measured(scored, test), test, rising[test])))
                )
    table, axes = _table(evidence, rows)
    first = next(iter(rows))
    known = len(evidence.grid) == 1 and rows[first][0]["auc"] is not None
    return Result(
        table,
        {"differences": _table(evidence, pairs)[0]} if len(tests) > 1 else {},
        _views(table, axes, len(rows), tests[0]),
        verdict=_verdict(rows[first], pairs[first], level) if known else [],
        notes=[*(_notes(rows[first]) if known else ()), *evidence.cases_used(), *evidence.sweep_notes()],
        axes=axes,
        detail={"curves": curves},
    )


def _own(study: Study, test: str, rising: bool, level: float) -> dict[str, Any]:
    scored = study.scored
    area, cutoff = roc.Area.of(roc.measured(scored, test), test, rising), study.cutoff(test, rising)
    low, high = area.interval(level)
    return {
        **{
            "auc": area.estimate,
            "auc_low": low,
            "auc_high": high,
            "direction": cutoff.direction,
            "cutoff": cutoff.value,
        },
        "n": sum(area.sample.cases),
        "inconclusive": 1 - sum(area.sample.cases) / sum(scored.cases),
        "scored": "validation" if study.validation else "observed",
    }


def _table(evidence: Observed, rows: dict[int, Rows]) -> tuple[Table, tuple[str, ...]]:
    points = np.array([point for point, some in rows.items() for _ in some])
    return evidence.grid.table(Table.from_rows([row for some in rows.values() for row in some]).columns, points)


def _views(table: Table, axes: tuple[str, ...], points: int, first: str) -> list[View]:
    gaps = ["inconclusive"] if table["inconclusive"].any() else []
    table, title = some_points(table, points)
    views = [View(table.select([*axes, "test", *with_intervals(["auc"]), "direction", "cutoff", "n", *gaps]), title)]
    if "auc_diff" in table:
        columns = [*axes, "test", *with_intervals(["auc_diff"]), "p_value", "p_adjusted", "n_paired"]
        others = table.take(~np.isnan(table["n_paired"]))
        views.append(
            View(others.select(c for c in columns if c != "p_adjusted" or len(others) > points), f"Against {first}")
        )
    return views


def _verdict(rows: Rows, pairs: Rows, level: float) -> list[str]:
    if len(rows) == 1:
        row = rows[0]
        if math.isnan(row["auc"]):
            return []
        interval = f"{percent(level)} interval {percent(row['auc_low'])} to {percent(row['auc_high'])}"
        return [
            f"{row['test']} ranks a case with the target ahead of one without it {percent(row['auc'])} of the time"
            f" ({interval})."
        ]
    clear = [pair for pair in pairs if pair["p_adjusted"] < 1 - level]
    allowing = f", allowing for {len(pairs)} comparisons" if len(pairs) > 1 else ""
    if not clear:
        return [f"No marker separates the groups clearly better than another{allowing}."]
    beaten: dict[str, list[str]] = {}
    for pair in clear:
        winner, loser = (pair["test"], pair["against"])[:: 1 if pair["auc_diff"] > 0 else -1]
        beaten.setdefault(winner, []).append(loser)
    claims = "; ".join(
        f"{winner} separates the groups better than {listing(losers)}" for winner, losers in beaten.items()
    )
    among = ", among the cases that have both" if any(row["inconclusive"] for row in rows) else ""
    return [f"{claims}{among}{allowing}."]


def _notes(rows: Rows) -> list[str]:
    notes = [
        f"{row['test']} has no value in {percent(row['inconclusive'])} of the cases; its area describes only the rest."
        for row in rows
        if row["inconclusive"]
    ]
    if unclear := [row["test"] for row in rows if row["auc_low"] <= 0.5 <= row["auc_high"]]:
        notes.append(f"Not clearly better than chance in either direction: {listing(unclear)}.")
    if leaning := [row["test"] for row in rows if row["auc"] < 0.5 and row["scored"] == "observed"]:
        notes.append(
            f"Lower values did better for {listing(leaning)}, but not clearly enough to turn the direction round. If "
            "you know beforehand that lower means positive, derive the negative of the marker and use that."
        )
    return [*notes, "For a cut-off's sensitivity and specificity on new cases, declare it with `test NAME cut best`."]
