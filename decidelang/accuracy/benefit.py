"""Net benefit: true positives a person, less false positives times the odds of the threshold (Vickers and Elkin
2006)."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import POSITIVE, TOLERANCE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.intervals import ANY, Exact, Interval, Limits, Widened, Wilson, by_inversion, interval_method
from decidelang.engine.learner import Predictions, Training
from decidelang.engine.means import BaseRate
from decidelang.engine.plan import Tally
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


class _Recovered(NamedTuple):
    """A weighted sum of `shares`, whose `correlations` are by case and then, if any, by cluster."""

    value: float
    shares: list[Wilson]
    correlations: list[Array]
    method: Method = MOVER

    def limits(self, level: float) -> Limits:
        ends = np.sort([np.subtract(each.limits(level), each.share * each.unit) for each in self.shares]).reshape(-1, 2)
        below, above = np.sqrt(np.max([(ends * (each @ ends)).sum(0) for each in self.correlations], 0).clip(0))
        return self.value - below, self.value + above

    def p_value(self, null: float) -> float:
        return by_inversion(self, null)


def gains(cases: Cases, one: Policy, other: Policy, thresholds: Array, rate: BaseRate | None) -> list[Estimate]:
    """By how much one policy's net benefit exceeds the other's, at each of some rising thresholds."""
    signs = [sign for sign, (a, b) in ((-1, (other, one)), (1, (one, other))) if a is not False and b is not True]
    if one is other:
        return [Estimate(0.0, (Exact(0.0),)) if threshold < 1 else UNKNOWN for threshold in thresholds]
    (plan, place), size = cases.plan.coarsest, len(thresholds) + 1
    cell, count, own, theirs = _entries(cases, one, other, thresholds)
    first, kind = distinct_rows([(place[cell].astype(np.int64), len(plan.counts)), (own, size), (theirs, size)])
    cell, count, own, theirs = place[cell[first]].astype(np.int64), np.bincount(kind, count), own[first], theirs[first]
    refits: Iterable[Array | None] = [None] * len(thresholds)
    if any(isinstance(each, Predictions) and each.refit for each in (one, other)):
        replicates = [_replicated(cases, each, thresholds, rate) for each in (one, other)]
        refits = (replicates[0][: len(replicates[1])] - replicates[1][: len(replicates[0])]).T
    found = []
    for step, (harm, refitted) in enumerate(zip(odds(thresholds).tolist(), refits)):
        slot = 6 * cell + 3 * plan.group[cell] + 1 + (own > step) - (theirs > step)
        tally = plan.tally(np.bincount(slot, count, 6 * len(plan.counts)).reshape(-1, 6) / plan.counts[:, None])
        fixed = rate is not None and isinstance(one, bool) and isinstance(other, bool)
        found.append(UNKNOWN if math.isnan(harm) else replace(_gain(tally, signs, harm, rate, fixed), refits=refitted))
    return found


def _gain(tally: Tally, signs: list[int], harm: float, rate: BaseRate | None, fixed: bool) -> Estimate:
    """In each group the slots hold those whom only the other treats, those they agree on, and those only the one
    treats."""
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
    interval: Interval = Exact(value) if fixed else _Recovered(value, each, correlations)
    if rate and rate.error:
        slope = amounts.reshape(2, -1).sum(1) @ [1 / rate.value, -1 / (1 - rate.value)]
        interval = Widened(interval, value, ANY, abs(slope) * rate.error)
    return Estimate(value, (interval,))


def _treated_at(policy: Policy, thresholds: Array) -> Array:
    """(rounds, entries): at how many of the thresholds each is treated."""
    if isinstance(policy, bool):
        return np.full((1, 1), len(thresholds) * policy)
    if policy.made.expected is None:
        return len(thresholds) * (policy.call == POSITIVE)
    return np.searchsorted(thresholds * (1 - TOLERANCE), policy.expected, side="right")


def _entries(cases: Cases, one: Policy, other: Policy, thresholds: Array) -> list[Array]:
    """Each entry's cell, its cases, and what `_treated_at` gives for the two.

    Where their folds differ, the second's entries are paired with those of the first in the same cell and round.
    """
    each = [policy for policy in (one, other) if isinstance(policy, Predictions)]
    folds = max((policy.folds for policy in each), key=lambda f: f.size, default=Training.whole(cases).folds)

    def aligned(policy: Policy) -> Array:
        treated = _treated_at(policy, thresholds)
        if isinstance(policy, bool) or np.array_equal(policy.folds.cell, folds.cell):
            return treated
        entry = np.empty(len(cases), dtype=int)
        entry[policy.folds.cell] = np.arange(len(policy.folds.cell))
        return treated[:, entry[folds.cell]]

    parts = np.broadcast_arrays(folds.fold, folds.cell, folds.counts / folds.rounds, aligned(one), aligned(other))
    return [part.ravel() for part in parts[1:]]


def _replicated(cases: Cases, policy: Policy, thresholds: Array, rate: BaseRate | None) -> Array:
    """(replicates, thresholds): a policy's net benefit."""
    weight, absent, size = cases.plan.bootstrap_weights * cases.plan.mass, ~cases.present, len(thresholds) + 1
    if isinstance(policy, Predictions) and (again := policy.refits):
        policy, weight, absent = again, again.weight, ~again.present
    mass = sum_by(_treated_at(policy, thresholds) + size * absent, weight, 2 * size).reshape(-1, 2, size)
    treated = 1 - shares(mass).cumsum(2)[..., :-1]
    rates = shares(mass.sum(2))[:, :1] if rate is None else rate.value
    return rates * treated[:, 0] - (1 - rates) * treated[:, 1] * odds(thresholds)
