"""Net benefits at one point of a sweep: from cases, or from declared figures."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.benefit import Policy, gains, odds
from decidelang.accuracy.score import Figures, further_figures, settled
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.notes import Method, Note
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.language.sweeps import Grid
from decidelang.sources.declared import DRAWS, Declared
from decidelang.topics.bedside.judged import Judged

EVERYONE, NO_ONE = "everyone", "no one"


class Benefits(NamedTuple):
    """`gain` gives by how much one policy's net benefit exceeds another's, at each of some thresholds."""

    gain: Callable[[str, str, Array], list[Estimate]]
    base_rate: float
    undecided: list[str]
    notes: list[Note]
    methods: list[Method]
    counts: dict[str, int]


def on_cases(judged: Judged, at: Grid) -> Benefits:
    study, each, notes = judged.on_cases(at)
    policies: dict[str, Policy] = {**each, EVERYONE: True, NO_ONE: False}
    cases, rate = next(iter(each.values())).cases, study.rate_of_risks

    def gain(name: str, other: str, thresholds: Array) -> list[Estimate]:
        return gains(cases, policies[name], policies[other], thresholds, rate)

    undecided = [name for name, one in each.items() if one.made.expected is None and (one.call == INCONCLUSIVE).any()]
    return Benefits(
        gain, rate.value if rate else cases.base_rate, undecided, notes, study.methods(), cases.size_columns
    )


def from_figures(judged: Judged, evidence: Declared, at: Grid) -> Benefits:
    """Each policy has true and false positives a person: its own figure first, and then any draws."""
    point, positives = at.place, {NO_ONE: np.zeros((2, 1))}
    rates = evidence.base_rate[[point]]
    for made in judged.models:
        positives[made.name] = _positives(
            {name: each[[point]] for name, each in evidence.figures(made).items()}, rates[:1]
        )
        if evidence.uncertain:
            tables = evidence.drawn_tables(made.tests, point)
            rates = np.append(rates[0], tables.base_rate)
            positives[made.name] = np.hstack(
                [positives[made.name], _positives(evidence.chosen(made)[point].on(tables), rates[1:])]
            )
    positives[EVERYONE] = np.array([rates, 1 - rates])

    def gain(name: str, other: str, thresholds: Array) -> list[Estimate]:
        true, false = positives[name] - positives[other]
        found = settled(true - false * odds(thresholds)[:, None])
        if not evidence.uncertain:
            return [Estimate(row[0]) for row in found.tolist()]
        candidates = math.prod(
            evidence.chosen(made)[point].candidates for made in judged.models if made.name in (name, other)
        )
        drawn = (
            Estimate.drawn(float(row[0]), row[1:] if len(row) > 1 else row.repeat(2), method=DRAWS) for row in found
        )
        return [replace(each, comparisons=candidates) for each in drawn]

    undecided = [made.name for made in judged.models if evidence.figures(made)["inconclusive"][point] > 0]
    return Benefits(gain, float(rates[0]), undecided, evidence.assumptions(), evidence.methods(), {})


def _positives(figures: Figures, base_rate: Array) -> Array:
    """Where a group has no answer at all, it has no sens or spec, and no positives."""
    further = further_figures(figures, base_rate)
    return np.array([further["sens_wrongly"] * base_rate, further["false_alarms"]])
