"""`recruit ... margin`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from decidelang.accuracy import study_size
from decidelang.accuracy.study_size import whole
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.vector import Array
from decidelang.core.words import figure, percent
from decidelang.engine.intervals import WILSON
from decidelang.session.driver import some_points
from decidelang.sources.evidence import Evidence, Row
from decidelang.stats.arithmetic import ratio
from decidelang.topics.one_test.figures import SIDES, Line
from decidelang.topics.one_test.pictures import Sizes, of_recruit

_MOST_SENTENCES = 2
PEOPLE = {"n": Quantity("People to recruit", "count")}


_MARGIN = Method(
    "Study size",
    "The numbers with and without the condition are the fewest for which Wilson's interval, at the expected sensitivity"
    " and specificity, has at most the stated half-width. The number to recruit is expected to contain both at the base"
    " rate, allowing for any cases with no result. A larger number, by a normal approximation, meets both margins in"
    " nine studies of ten.",
    WILSON.sources,
)


def for_margin(evidence: Evidence, rows: Sequence[Row], margin: float) -> Result:
    level, rate = evidence.settings.level, evidence.base_rate[:, None]
    share, gaps = (
        np.array([np.column_stack([row.figures[name] for row in rows]) for name in names])
        for names in (SIDES, SIDES.values())
    )
    if np.isnan(share).any(0).all():
        problem = "Planning needs both a sensitivity and a specificity, and here one is unknown."
        raise DecideError(problem, "Declare what you expect, as in `test A sens .9 spec .85`.")
    found = np.array([rate, 1 - rate]) * (1 - gaps)

    def needed(at: float) -> Array:
        return whole(study_size.for_margin(share, at, level))

    def people(at: float) -> Array:
        return whole(ratio(needed(at), found).max(0))

    columns = {
        **dict(zip(SIDES, share)),
        **dict(zip(("cases", "controls"), needed(margin))),
        "n": people(margin),
        "n_sure": study_size.to_be_sure(share, found, margin, level),
    }
    points, names = len(evidence.grid), [row.name for row in rows]
    flat = {"rule": names * points, **{name: values.ravel() for name, values in columns.items()}}
    table, axes = evidence.grid.table(flat, np.repeat(np.arange(points), len(rows)))
    lines = table.rows() if points == 1 and len(rows) <= _MOST_SENTENCES else []
    margins = np.linspace(margin / 2, min(2 * margin, 0.45), 31)
    curves = dict(zip(names, np.array([people(at)[0] for at in margins]).T))
    return Result(
        table,
        views=[View(*some_points(table, points), f"People needed for a margin of {figure(100 * margin)} points")],
        verdict=[_sentence(evidence, line, margin) for line in lines if line["n"] is not None],
        axes=axes,
        pictures=partial(of_recruit, Sizes("rule", "Margin (half the width of the interval)", margin, margins, curves)),
        methods=[_MARGIN],
        quantities=PEOPLE,
    )


def _sentence(evidence: Evidence, line: Line, margin: float) -> str:
    return (
        f"{evidence.proviso}{'to' if evidence.proviso else 'To'} estimate the sensitivity and specificity of"
        f" {line['rule']} to within {figure(100 * margin)} points ({percent(evidence.settings.level)} intervals) takes"
        f" {line['cases']:,.0f} people with {evidence.outcome} and {line['controls']:,.0f} without: recruit"
        f" {line['n']:,.0f}. By chance half or more of such studies fall a little short; with"
        f" {line['n_sure']:,.0f}, about one in ten does."
    )
