"""Net benefits at one point of a sweep: from cases, or from declared figures."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from decidelang.accuracy.benefit import Policy, gains, odds
from decidelang.accuracy.score import Figures, settled
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.session.combination import Combination
from decidelang.session.evidence.declared import Declared
from decidelang.session.evidence.observed import Observed
from decidelang.stats.intervals import percentile_interval
from decidelang.topics.bedside.judged import Judged

EVERYONE, NO_ONE = "everyone", "no one"


class OnCases:
    exact = False

    def __init__(self, judged: Judged, point: int) -> None:
        calls = judged.calls(point)
        self._policies: dict[str, Policy] = {**calls, EVERYONE: True, NO_ONE: False}
        self._at_stated_rate = partial(judged.at_stated_rate, point)
        self.sample = next(iter(calls.values())).sample
        self.undecided = [name for name, each in calls.items() if (each.call < 0).any()]

    def gain(self, name: str, other: str, thresholds: Array, level: float) -> Array:
        """(3, thresholds): by how much one policy's net benefit exceeds another's, and the interval of that."""
        found = gains(self.sample, self._policies[name], self._policies[other], thresholds)
        estimates = [self._at_stated_rate(partial(each.estimates, level=level)) for each in found]
        return np.array([list(each.values()) for each in estimates]).T


class FromFigures:
    """Each policy's true and false positives a person: its own figure first, and then any draws."""

    def __init__(self, judged: Judged, point: int, scores: dict[str, Figures]) -> None:
        evidence = judged.evidence
        rate = float(evidence.base_rate[point])
        self._positives = {NO_ONE: np.zeros((2, 1))}
        rates = np.array([rate])
        for name, made in judged.sources.items():
            assert isinstance(made, Combination)
            own = {figure: values[point : point + 1] for figure, values in scores[name].items()}
            self._positives[name] = _positives(own, rates[:1])
            if isinstance(evidence, Declared) and (drawn := evidence.drawn(made, point)):
                rates = np.append(rate, evidence.drawn_tables(made.tests, point).base_rate)
                self._positives[name] = np.hstack([self._positives[name], _positives(drawn, rates[1:])])
        self._positives[EVERYONE] = np.array([rates, 1 - rates])
        self.exact = all(positives.shape[1] == 1 for positives in self._positives.values())
        self.undecided = [name for name, figures in scores.items() if figures["inconclusive"][point] > 0]

    def gain(self, name: str, other: str, thresholds: Array, level: float) -> Array:
        true, false = self._positives[name] - self._positives[other]
        found = settled(true - false * odds(thresholds)[:, None])
        ends = [percentile_interval(row[1:] if len(row) > 1 else row, row[0], level) for row in found]
        return np.vstack([found[:, 0], np.transpose(ends)])


def at_each_point(judged: Judged) -> Iterator[OnCases | FromFigures]:
    evidence = judged.evidence
    points = tracked(np.flatnonzero(evidence.possible).tolist(), "Sweeping")
    if isinstance(evidence, Observed):
        return (OnCases(judged, point) for point in points)
    rules = {name: made for name, made in judged.sources.items() if isinstance(made, Combination)}
    scores = {name: evidence.score(made).figures for name, made in rules.items()}
    return (FromFigures(judged, point, scores) for point in points)


def _positives(figures: Figures, base_rate: Array) -> Array:
    """Where a group has no answer at all, it has no sens or spec, and no positives."""
    true = figures["sens"] * (1 - figures["inconclusive_present"]) * base_rate
    return np.nan_to_num([true, (1 - figures["spec"]) * (1 - figures["inconclusive_absent"]) * (1 - base_rate)])
