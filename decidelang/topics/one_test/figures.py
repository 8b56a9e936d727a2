"""What a paper reports beyond `combine`'s figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from decidelang.accuracy.derived import called, odds_ratio_interval, with_undecided
from decidelang.accuracy.score import shares_of_everyone
from decidelang.core.quantities import ENDS
from decidelang.core.table import Table
from decidelang.core.vector import NEGATIVE, POSITIVE, Array
from decidelang.session.answers.scoreboard import with_intervals
from decidelang.session.combination import is_alone, showing
from decidelang.session.evidence.base import Evidence, Row
from decidelang.session.evidence.observed import Observed
from decidelang.session.grading import GradedTest
from decidelang.session.state import State
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import percentile_interval
from decidelang.stats.multiplicity import Estimate
from decidelang.topics.one_test.tables import Line, at_point, tabulated

SIDES = {"sens": "inconclusive_present", "spec": "inconclusive_absent"}
WORDS = {"sens": "sensitivity", "spec": "specificity"}
CELLS = ("tp", "fp", "fn", "tn")
CROWD = 1000
_OF_A_LEVEL = {"lr": "lr_pos", "posterior": "ppv"}


def estimate(at: Line, name: str) -> Estimate:
    """An exact figure is its own interval."""
    return Estimate(at[name], at.get(f"{name}_low", at[name]), at.get(f"{name}_high", at[name]))


def with_odds_ratio(evidence: Evidence, row: Row) -> Row:
    found = {"dor": ratio(row.figures["lr_pos"], row.figures["lr_neg"])}
    if "sens_low" in row.figures:
        ends = np.full((2, len(evidence.grid)), np.nan)
        for point in np.flatnonzero(~np.isnan(found["dor"])).tolist():
            ends[:, point] = _odds_ratio_ends(evidence, row, point, float(found["dor"][point]))
        found |= {"dor_low": ends[0], "dor_high": ends[1]}
    return replace(row, figures=row.figures | found)


def _odds_ratio_ends(evidence: Evidence, row: Row, point: int, value: float) -> tuple[float, float]:
    at, drawn = at_point(row, point), {}
    counted = not math.isnan(at.get("n", math.nan))
    sample = evidence.studies[point][0].scored if isinstance(evidence, Observed) else None
    if not counted or (sample and (sample.clusters or sample.strata)):
        drawn = evidence.drawn(row.combination, point)
    odds = [ratio(drawn[side], 1 - drawn[side]) for side in SIDES if drawn]
    if counted:
        return odds_ratio_interval(estimate(at, "sens"), estimate(at, "spec"), odds)
    return percentile_interval(ratio(odds[0], ratio(1, odds[1])), value, evidence.settings.level)


def sizes_by_weight(evidence: Evidence) -> dict[str, float]:
    """Kish's effective size of the group behind each of SIDES; infinite without weights."""
    sample = evidence.first[0].scored if isinstance(evidence, Observed) else None
    if sample is None or sample.weight is None:
        return dict.fromkeys(SIDES, math.inf)
    masses = (sample.mass * (sample.outcome == group) for group in (POSITIVE, NEGATIVE))
    return {side: float(ratio(mass.sum() ** 2, mass @ sample.weight)) for side, mass in zip(SIDES, masses)}


def per_1000(evidence: Evidence, rows: Sequence[Row]) -> Table:
    """The intervals are those of sensitivity and specificity, at a base rate that is taken as given."""
    rates = evidence.base_rate

    def lines(row: Row, point: int) -> Iterator[Line]:
        at, rate = at_point(row, point), float(rates[point])
        line = {} if "base_rate" in evidence.grid.points else {"base_rate": rate}
        sizes = CROWD * rate, CROWD * (1 - rate)
        cells = {}
        for (side, gaps), size, names in zip(SIDES.items(), sizes, (("tp", "fn"), ("tn", "fp"))):
            for name, share in zip(names, with_undecided(estimate(at, side), estimate(at, gaps))):
                cells[name] = [size * each if not math.isnan(at["loss"]) else math.nan for each in share]
        for name in CELLS:
            line |= dict(zip(with_intervals([name]) if "sens_low" in at else [name], cells[name]))
        unanswered = CROWD * shares_of_everyone(at, rate)[:, 2].sum()
        yield line | {"no_result": math.nan if math.isnan(at["loss"]) else unanswered}

    return tabulated(evidence, rows, lines)


def worst_case(evidence: Evidence, rows: Sequence[Row]) -> Table:
    def lines(row: Row, point: int) -> Iterator[Line]:
        at = at_point(row, point)
        names = [name for name in with_intervals(list(SIDES)) if name in at]
        for way, rightly in (("wrongly", False), ("rightly", True)):
            has_gaps = any(at[gaps] > 0 for gaps in SIDES.values())
            found = _if_called(evidence, row, point, rightly) if has_gaps else at
            yield {"called": way, **{name: found[name] for name in names}}

    return tabulated(evidence, rows, lines)


def _if_called(evidence: Evidence, row: Row, point: int, rightly: bool) -> Line:
    if isinstance(evidence, Observed):
        scoring = evidence.scoring(row.combination, point)
        calls = scoring.calls
        if is_alone(row.combination):
            calls = scoring.by_design.among_those_given(row.combination.name, calls)[0]
        return scoring.estimator.of(called(calls, rightly))
    at, drawn, found = at_point(row, point), evidence.drawn(row.combination, point), {}
    for side, gaps in SIDES.items():
        found[side] = float(np.nan_to_num(at[side]) * (1 - at[gaps]) + rightly * at[gaps])
        if drawn:
            draws: Array = np.nan_to_num(drawn[side]) * (1 - drawn[gaps]) + rightly * drawn[gaps]
            found[f"{side}_low"], found[f"{side}_high"] = percentile_interval(
                draws, found[side], evidence.settings.level
            )
    return found


def levels(state: State, evidence: Evidence, rows: Sequence[Row]) -> dict[str, Table]:
    """`present` and `absent` are counts where there are any, and otherwise shares of each group."""

    @cache
    def scored(test: str, grade: int) -> Row:
        return evidence.score(showing({test: grade}))

    def lines(row: Row, point: int) -> Iterator[Line]:
        test, stated = row.combination.name, state.tests[row.combination.name]
        for grade, word in enumerate(evidence.grades[test].words):
            at = at_point(scored(test, grade), point)
            groups = stated.cells[:, grade] if isinstance(stated, GradedTest) else (at["tp"], at["fp"])
            found = {
                ours + end: at[theirs + end]
                for ours, theirs in _OF_A_LEVEL.items()
                for end in ENDS
                if theirs + end in at
            }
            yield {"level": word, "present": groups[0], "absent": groups[1], **found}

    graded = [row for row in rows if is_alone(row.combination) and row.combination.name in evidence.grades]
    return {"levels": tabulated(evidence, graded, lines)} if graded else {}
