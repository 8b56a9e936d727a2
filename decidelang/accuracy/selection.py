"""Recognising data that are missing by design."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.joint import updated
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.learner import Predicted, Predictions
from decidelang.engine.means import BaseRate, Means
from decidelang.engine.plan import Plan

_CLEAR_Z = 3.0
_SUSPECT_Z = 2.0
_UNEVEN_RATIO = 0.85
_STRAY_SHARE = 0.05
_MOST_TESTS_PAIRED = 8

Condition = tuple[str, Array, Array]


class Selection(NamedTuple):
    """Something was done for the share `after` of the cells marked `cells`, but only `otherwise` of the others."""

    label: str
    cells: Array
    after: float
    otherwise: float
    z: float

    @property
    def tests(self) -> list[str]:
        """Those that its condition reads."""
        return self.label.split(" != ") if " != " in self.label else [self.label[:-1]]

    @property
    def suspect(self) -> bool:
        return self.z > _SUSPECT_Z

    @property
    def clear(self) -> bool:
        """Beyond chance. An exact split, always against never, takes fewer cases to believe."""
        return self.z > _CLEAR_Z or (self.suspect and self.after == 1 and self.otherwise == 0)


def conditions(tests: Sequence[str], results: Array) -> Iterator[Condition]:
    """Each result, and each pair's disagreeing: a label, the cells where it holds, and those where it does not."""
    for test, column in zip(tests, results.T):
        yield f"{test}+", column == POSITIVE, column == NEGATIVE
        yield f"{test}-", column == NEGATIVE, column == POSITIVE
    for first, second in combinations(range(len(tests)), 2) if len(tests) <= _MOST_TESTS_PAIRED else ():
        known = (results[:, [first, second]] != MISSING).all(1)
        differ = results[:, first] != results[:, second]
        yield f"{tests[first]} != {tests[second]}", known & differ, known & ~differ


def uneven(splits: Iterable[Condition], done: Array, plan: Plan, stratum: Array | None = None) -> list[Selection]:
    """The conditions under which something was done markedly more often, the clearest first."""
    contrasts = (contrast(split, done, plan, stratum) for split in splits)
    found = [one for one in contrasts if one and one.otherwise < _UNEVEN_RATIO * one.after]
    return sorted(found, key=lambda selection: -selection.z)


def contrast(split: Condition, done: Array, plan: Plan, stratum: Array | None = None) -> Selection | None:
    """How often something was done on each side of a condition, among cases of the same stratum (Mantel and Haenszel
    1959). None if that cannot be told."""
    label, inside, outside = split
    counts, stratum = plan.counts * (inside | outside), np.zeros(len(done), int) if stratum is None else stratum
    size = np.maximum(np.bincount(stratum, counts), 1)
    usual, side = ((np.bincount(stratum, counts * marked) / size)[stratum] for marked in (done, inside))
    terms = (inside | outside) * (inside - side) * (done - usual)
    if (variance := float(counts @ ((inside - side) ** 2 * usual * (1 - usual)))) < TOLERANCE:
        return None
    if plan.clusters:
        variance = max(variance, float(plan.covariance((terms / plan.case_weight)[:, None])[0, 0]))
    weight = counts * np.where(inside, 1 - side, side)
    after, otherwise = (float(np.average(done, weights=weight * cells)) for cells in (inside, outside))
    return Selection(label, inside, after, otherwise, float(plan.counts @ terms) / math.sqrt(variance))


def checked_more_after(tests: Sequence[str], results: Array, cases: Cases) -> list[Selection]:
    """The results after which the outcome was checked more often, within any strata.

    Sampling weights are taken to undo that.
    """
    plan, checked = cases.plan, cases.known
    if checked.all() or (plan.is_weighted and not plan.checking):
        return []
    return uneven(conditions(tests, results), checked, plan, plan.checking and plan.checking.of_cell)


def run_more_after(test: int, tests: Sequence[str], results: Array, plan: Plan) -> list[Selection]:
    """The other results after which a test was clearly run more often."""
    others = [place for place in range(len(tests)) if place != test]
    splits = conditions([tests[place] for place in others], results[:, others])
    return [selection for selection in uneven(splits, results[:, test] != MISSING, plan) if selection.clear]


def only_after(selections: Sequence[Selection]) -> list[Selection]:
    """Those without which it was hardly ever done."""
    return [selection for selection in selections if selection.otherwise <= _STRAY_SHARE * selection.after]


def rate_among(cases: Cases, chosen: Array, rate: float) -> BaseRate:
    """A population's base rate as it is in the `chosen` cells, by Bayes' theorem; itself if they lack either group."""
    if chosen.all():
        return BaseRate(rate)
    means = Means(
        Predictions.of(cases, Predicted(chosen)),
        lambda each: [each.call],
        lambda shares, rates: {"rate": updated(rates, shares[:, 0, 0], shares[:, 1, 0])},
        BaseRate(rate),
    )
    return BaseRate(moved, means["rate"].student.error) if 0 < (moved := means.point["rate"]) < 1 else BaseRate(rate)
