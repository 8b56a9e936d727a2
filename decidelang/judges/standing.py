"""How each rival stands against the average judge, for new cases and new judges.

A figure is an array: its value, then each case's influence on it. The judges' part of its variance comes from leaving
out one group of judges at a time, less the part of that spread which is only the luck of the cases.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.judges.panel import Panel
from decidelang.judges.rivals import Rival, ratings_of
from decidelang.judges.validity import Scored, ValidityMeasure
from decidelang.stats.least_squares import defined_mean, quotient
from decidelang.stats.paired import StudentEstimate, over_cases_and_judges

_GROUPS = 20
_LUCK_OF_PICKING = 0.8
_SPREAD_OF_THE_BEST = 0.3


class Figures(NamedTuple):
    """A rival's figure on every case, and less the judges' on the cases that each saw: as it is, and then without each
    group of judges. `flattery` is how much better its own fit does on the cases that it was fitted to."""

    overall: Array
    ahead: Array
    flattery: float
    terms: int

    @property
    def validity(self) -> StudentEstimate:
        return _estimate(self.overall, self.flattery**2 / self.terms)

    @property
    def difference(self) -> StudentEstimate:
        return _estimate(self.ahead, self.flattery**2 / self.terms)

    def beyond(self, other: "Figures") -> StudentEstimate:
        terms = max(abs(self.terms - other.terms), 1)
        return _estimate(self.overall - other.overall, (self.flattery - other.flattery) ** 2 / terms)


class Standing:
    def __init__(self, panel: Panel, measure: ValidityMeasure) -> None:
        self.panel, self.measure, self.ratings = panel, measure, ratings_of(panel)
        each = measure(self.ratings)
        self.each = each._replace(values=np.where(panel.spreads > 0, each.values, np.nan))
        self.among = ~np.isnan(self.each.values)
        groups = min(int(self.among.sum()), _GROUPS)
        group = np.where(self.among, np.cumsum(self.among) % max(groups, 1), -1)
        self.kept = [group != each for each in range(groups)] * (groups > 1)

    @cached_property
    def _judges(self) -> Array:
        return np.array([self.each.mean(self.among & kept) for kept in (self.among, *self.kept)])

    @property
    def judges(self) -> StudentEstimate:
        return _estimate(self._judges)

    @cached_property
    def _composite_changes(self) -> list[Array]:
        panel, changes = self.panel, []
        for cells in (kept[panel.judge] for kept in self.kept):
            without = quotient(panel.per_case(panel.rating * cells), panel.per_case(cells))
            changes.append(np.nan_to_num(without - panel.composite.rating))
        return changes

    def figures(self, rival: Rival) -> Figures:
        """Where the rival follows the composite, the judges' part is worked out on the first repeat alone."""
        point = np.mean([self._measured(scores, [self.among])[0] for scores in rival.scores], axis=0)
        if rival.follows is None:
            without = self._measured(rival.scores[0], self.kept)
        else:
            moved = (rival.scores[0] + rival.follows(change) for change in self._composite_changes)
            without = [self._measured(scores, [kept])[0] for scores, kept in zip(moved, self.kept)]
        overall, on_own_cases = np.array([point, *without]).swapaxes(0, 1)
        flattery = 0.0 if rival.fitted is None else self._overall(rival.fitted)[0] - point[0, 0]
        return Figures(overall, on_own_cases - self._judges, float(np.nan_to_num(flattery)), rival.terms)

    def best(self, rival: Rival) -> tuple[StudentEstimate, StudentEstimate]:
        """The validity of the judge picked, and its difference from the average judge's.

        Among judges who are alike the pick is steady only when it is lucky, which widens the figure's spread beyond
        that of any one judge's. Among judges who differ, another panel has another best.
        """
        overall = defined_mean(np.array([self._overall(scores, np.nan) for scores in rival.scores]))
        values, mean = self.each.values[self.among], self._judges[0]
        count = len(values)
        if count < 2:
            return self.judges, StudentEstimate(0.0, np.nan, np.nan)
        noise = max(self.each.variances[self.among].mean() - mean[1:] @ mean[1:], 0) * count / (count - 1)
        unlike = max(values.var(ddof=1) - noise, 0)
        luck = _LUCK_OF_PICKING * np.sqrt(np.log(count)) * noise * float(np.sqrt(quotient(noise, noise + unlike, 0.0)))

        def estimate(figure: Array, share: float) -> StudentEstimate:
            own = _estimate(figure[None], luck)
            return over_cases_and_judges(
                own.value, own.error**2, own.df, share * (noise + unlike), share * noise, count - 1
            )

        return estimate(overall, _SPREAD_OF_THE_BEST + 1 / count), estimate(overall - mean, _SPREAD_OF_THE_BEST)

    def _overall(self, scores: Array, otherwise: float = 0.0) -> Array:
        found = self.measure(Scored.by_one(scores))
        return found.mean(np.ones(1, bool)) + (otherwise if np.isnan(found.values[0]) else 0)

    def _measured(self, scores: Array, judges: list[Array]) -> list[tuple[Array, Array]]:
        """For each set of judges, the figure on every case, and its mean over the cases that each of them saw."""
        overall = self._overall(scores)
        if self.panel.complete:
            return [(overall, overall)] * len(judges)
        own = self.measure(self.ratings._replace(score=scores[self.panel.case]))
        return [(overall, own.mean(self.among & marked)) for marked in judges]


def _estimate(figures: Array, by_chance: float = 0.0) -> StudentEstimate:
    value, influence, without = float(figures[0, 0]), figures[0, 1:], figures[1:]
    by_case, case_df = float(influence @ influence) + by_chance, max(int(np.count_nonzero(influence)) - 1, 1)
    if abs(value) < TOLERANCE and by_case < TOLERANCE**2:
        return StudentEstimate(0.0, np.nan, np.nan)
    spreads = (len(without) - 1) * without.var(0) if len(without) else np.zeros(1)
    return over_cases_and_judges(value, by_case, case_df, float(spreads[0]), float(spreads[1:].sum()), len(without) - 1)
