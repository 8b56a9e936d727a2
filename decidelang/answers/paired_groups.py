"""Differences between groups of `by` that hold the same people, or were read by the same readers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.result import Claim, Result
from decidelang.core.table import Table
from decidelang.core.vector import cell_text
from decidelang.engine.estimate import Estimate, Family
from decidelang.engine.intervals import McNemar
from decidelang.engine.plan import Plan
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import Choices, axis_of, require_figures
from decidelang.render.pictures.shapes import Axis, Chart, Picture, Series
from decidelang.stats.arithmetic import ratio

_MOST_READERS_NAMED = 7
PAIRED_GROUPS = Method(
    "Groups",
    "The groups hold the same people, so they were compared as paired: by McNemar's exact test where each person has"
    " one result in each, and otherwise by the variance of the difference between people. Three or more groups"
    " differ if any two do, by Bonferroni's method.",
)


def are_paired(plans: Iterable[Plan]) -> bool:
    return any(one.shares_people(other) for one, other in combinations(plans, 2))


def paired_shares(first: Estimate, second: Estimate, group: int) -> Estimate:
    """The second share less the first, both among those in one `group` of the outcome."""
    gap = second.less_other_rows(first)
    if gap.influence is None or gap.refits is not None or gap.influence.plan.readers:
        return gap
    scores = gap.influence.scores[gap.influence.plan.group == group]
    changes = scores * len(scores) + gap.value
    if np.abs(changes - changes.round().clip(-1, 1)).max() > 1e-4 or gap.influence.plan.imputations > 1:
        return gap
    return gap.with_intervals(McNemar(int((changes > 0.5).sum()), int((changes < -0.5).sum()), len(changes)))


def claim_among(
    family: Family, figure: str, rule: str, each: Mapping[str, Estimate], less: Callable[[Estimate, Estimate], Estimate]
) -> Claim:
    """Of two groups, the second less the first; of more, whether any two differ."""
    gaps = [less(first, second) for first, second in combinations(each.values(), 2)]
    if len(gaps) == 1:
        return family.claim(figure, rule, gaps[0])
    least = float(np.fmin.reduce([math.nan, *(gap.p_value() for gap in gaps)]))
    return family.test(figure, rule, float(np.minimum(1, least * len(gaps))))


def reader_lines(each: Table, across: str, *figures: str) -> Picture:
    """A panel for each figure, with a line for each reader over the values of the column `across`."""
    ticks, readers = list(dict.fromkeys(each[across].tolist())), list(dict.fromkeys(each["reader"].tolist()))
    place, panels = np.array([ticks.index(name) for name in each[across].tolist()]), []
    lines = [(_called(reader, len(readers)), each["reader"] == reader) for reader in readers]
    for figure in figures:
        require_figures(each[figure])
        series = [Series(name, place[own], each[figure][own], joined=True) for name, own in lines]
        known = ~np.isnan(each[figure])
        mean = ratio(*(np.bincount(place[known], part, len(ticks)) for part in (each[figure][known], None)))
        series.append(Series("Mean", np.arange(len(ticks)), mean, joined=True))
        across_axis = Axis("", ticks=[short(cell_text(name)) for name in ticks])
        panels.append(Chart(across_axis, axis_of(figure)._replace(limits=None), series))
    return Picture("Each reader", panels)


def _called(reader: Any, readers: int) -> str:
    name = short(cell_text(reader))
    return "Readers" if readers > _MOST_READERS_NAMED else f"Reader {name}" if name.isdigit() else name


def readers_in_groups(result: Result, name: str, figures: Sequence[str]) -> Choices:
    """That picture across the groups of `by`, and the values of the column `name`."""
    each = {label: group.extra["readers"] for label, group in result.groups.items() if "readers" in group.extra}
    if not each or any(group.axes for group in result.groups.values()):
        return {}
    several = len(set(result.table[name])) > 1
    parts = [
        own.with_columns({"across": [f"{rule}, {label}" if several else label for rule in own[name]]})
        for label, own in each.items()
    ]
    return {"readers": partial(reader_lines, Table.stacked(parts), "across", *figures)}
