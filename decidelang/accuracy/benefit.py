"""Net benefit (Vickers and Elkin 2006): true positives a person, less false positives times the threshold's odds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from decidelang.core.vector import POSITIVE, TOLERANCE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.intervals import ANY, ByLevel, Exact, Interval, Limits, Widened, interval_method
from decidelang.engine.learner import Predictions, Training
from decidelang.engine.means import BaseRate
from decidelang.engine.tally import Tally
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.rows import distinct_rows, sum_by

Policy = Predictions | bool
"""Who is treated: those whose risk reaches the threshold, or else those called positive; or everyone, or no one."""
MOVER = interval_method(
    "Net benefit has an interval recovered from Wilson's for each share, and their correlations.",
    "Zou GY, Donner A (2008). Construction of confidence limits about effect measures: a general approach."
    " Statistics in Medicine 27, 1693-1702.",
)
_PRESENT, _ABSENT = [0, 1, 2], [3, 4, 5]


def odds(threshold: Array | float) -> Array:
    """NaN at 1, where no benefit can make up for one false positive."""
    return threshold / np.where(np.equal(threshold, 1), np.nan, np.subtract(1, threshold))


class NetBenefits:
    """Of policies on the same cases, at some rising thresholds."""

    def __init__(self, cases: Cases, thresholds: Array, rate: BaseRate | None) -> None:
        self._cases, self._thresholds, self._rate, self._size = cases, thresholds, rate, len(thresholds) + 1
        self._treated, self._refits = cache(partial(_treated, thresholds, len(cases))), dict[Policy, Array]()

    def gains(self, one: Policy, other: Policy, steps: Sequence[int]) -> list[Estimate]:
        """By how much one policy's net benefit exceeds the other's, at these places among the thresholds."""
        harms, plan = odds(self._thresholds).tolist(), self._cases.plan.coarsest[0]
        if one is other:
            return [UNKNOWN if math.isnan(harms[step]) else Estimate(0.0, (Exact(0.0),)) for step in steps]
        signs = [sign for sign, a, b in ((-1, other, one), (1, one, other)) if a is not False and b is not True]
        fixed = self._rate is not None and isinstance(one, bool) and isinstance(other, bool)
        refits = None
        if any(isinstance(each, Predictions) and each.refit for each in (one, other)):
            self._refits |= {each: self._replicated(each) for each in (one, other) if each not in self._refits}
            refits = np.array([a - b for a, b in zip(self._refits[one], self._refits[other])])
        cell, own, theirs, count = self._entries(one, other)

        def gain(step: int) -> Estimate:
            slot = 6 * cell + 3 * plan.group[cell] + 1 + (own > step) - (theirs > step)
            tally = plan.tally(np.bincount(slot, count, 6 * len(plan.counts)).reshape(-1, 6) / plan.counts[:, None])
            found = _gain(tally, signs, harms[step], self._rate, fixed)
            return replace(found, refits=None if refits is None else refits[:, step])

        return [UNKNOWN if math.isnan(harms[step]) else gain(step) for step in steps]

    def _entries(self, one: Policy, other: Policy) -> list[Array]:
        """Each distinct entry's cell in the coarsest plan, what `_treated` gives for the two, and its cases.

        Where their folds differ, the second's entries are paired with those of the first in the same cell and round.
        """
        (plan, place), whole = self._cases.plan.coarsest, Training.whole(self._cases).folds
        each = [policy.folds if isinstance(policy, Predictions) else whole for policy in (one, other)]
        folds = max(each, key=lambda own: (own.size, own is not whole))

        def aligned(policy: Policy, cell: Array) -> Array:
            entry = np.empty(len(self._cases), dtype=int)
            entry[cell] = np.arange(len(cell))
            return self._treated(policy)[:, slice(None) if np.array_equal(cell, folds.cell) else entry[folds.cell]]

        def merged(cell: Array, own: Array, theirs: Array, count: Array) -> list[Array]:
            first, kind = distinct_rows([(cell, len(plan.counts)), (own, self._size), (theirs, self._size)])
            return [cell[first], own[first], theirs[first], np.bincount(kind, count)]

        treated = aligned(one, each[0].cell), aligned(other, each[1].cell)
        cells = np.broadcast_to(place[folds.cell].astype(np.int64), folds.fold.shape)
        rounds = np.broadcast_arrays(cells, *treated, folds.counts / folds.rounds)
        return merged(*map(np.concatenate, zip(*map(merged, *rounds))))

    def _replicated(self, policy: Policy) -> Array:
        """(replicates, thresholds): a policy's net benefit."""
        plan, size = self._cases.plan, self._size

        def masses(treated: Array, present: Array, weight: Array) -> Array:
            return sum_by(treated + size * ~present, weight, 2 * size).reshape(-1, 2, size)

        if isinstance(policy, Predictions) and (again := policy.refits):
            treated_in = partial(_treated, self._thresholds, len(self._cases))
            mass = again.by_round(lambda some: masses(treated_in(some), some.present, some.weight))
        else:
            fixed = partial(masses, self._treated(policy)[0], self._cases.present)
            mass = np.concatenate([fixed(factors * plan.mass) for factors in plan.bootstrap_weights])
        treated = 1 - shares(mass).cumsum(2)[..., :-1]
        rates = shares(mass.sum(2))[:, :1] if self._rate is None else self._rate.value
        return rates * treated[:, 0] - (1 - rates) * treated[:, 1] * odds(self._thresholds)


def _treated(thresholds: Array, cells: int, policy: Policy) -> Array:
    """(rounds, entries): at how many of the thresholds each is treated."""
    if isinstance(policy, bool):
        return np.full((1, cells), len(thresholds) * policy)
    if not policy.expects:
        return len(thresholds) * (policy.call == POSITIVE)
    reached = thresholds * (1 - TOLERANCE)
    return policy.by_round(lambda some: np.searchsorted(reached, some.expected, side="right").astype(np.int16))


def _gain(tally: Tally, signs: list[int], harm: float, rate: BaseRate | None, fixed: bool) -> Estimate:
    """Each group's slots hold those whom only the other treats, those agreed on, and those whom only the one treats."""
    groups = [(1, _PRESENT + _ABSENT, 1.0), (4, _PRESENT + _ABSENT, -harm)]
    if rate is not None:
        groups = [(1, _PRESENT, rate.value), (4, _ABSENT, -harm * (1 - rate.value))]
    parts = [([middle + sign], among, unit * sign) for middle, among, unit in groups for sign in signs]
    each = [tally.proportion(slot, among)._replace(unit=unit) for slot, among, unit in parts]
    influence = np.array([unit * tally.influence(slot, among) for slot, among, unit in parts])
    correlations = []
    for covariance in (influence @ products @ influence.T for products in tally.covariances):
        sds = np.sqrt(np.diagonal(covariance).clip(0))
        correlations.append(np.nan_to_num(ratio(covariance, np.outer(sds, sds)), posinf=0, neginf=0).clip(-1, 1))
        np.fill_diagonal(correlations[-1], 1)
    amounts = np.array([share.share * share.unit for share in each])
    value = float(amounts.sum()) if abs(amounts.sum()) >= 1e-14 else 0.0

    def recovered(level: float) -> Limits:
        """The wider of those from the correlations by case and by any cluster."""
        ends = np.sort(np.reshape([share.limits(level) for share in each], (-1, 2)) - amounts[:, None])
        below, above = np.sqrt(np.max([(ends * (among @ ends)).sum(0) for among in correlations], 0).clip(0))
        return value - below, value + above

    interval: Interval = Exact(value) if fixed else ByLevel(recovered, MOVER)
    if rate and rate.error:
        slope = amounts.reshape(2, -1).sum(1) @ [1 / rate.value, -1 / (1 - rate.value)]
        interval = Widened(interval, value, ANY, abs(slope) * rate.error)
    return Estimate(value, (interval,))
