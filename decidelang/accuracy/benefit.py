"""Net benefit: true positives a person, less false positives times the odds of the threshold."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.estimates import Estimates
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.patterns import distinct_rows
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.spread import Tally
from decidelang.core.vector import POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import wilson

Policy = Calls | bool
"""Who is treated: those whose probability reaches the threshold, or else those called positive; or everyone, or not."""

_PRESENT, _ABSENT = [0, 1, 2], [3, 4, 5]


def odds(threshold: Array | float) -> Array:
    """NaN at 1, where no benefit can make up for one false positive."""
    return threshold / np.where(np.equal(threshold, 1), np.nan, np.subtract(1, threshold))


class Gain(NamedTuple):
    """One policy against another at a threshold. In each group the slots hold the cases that only the other treats,
    that they agree on, and that only the one treats. `signs` has those of -1 and 1 that can occur."""

    tally: Tally
    threshold: float
    signs: tuple[int, ...]
    fixed: bool

    def estimates(self, base_rate: float | None, level: float) -> Estimates:
        """The interval is recovered from Wilson's for each share, and their correlations (Zou and Donner's MOVER)."""
        harm, whole = -float(odds(self.threshold)), _PRESENT + _ABSENT
        if math.isnan(harm):
            return dict.fromkeys(("gain", "gain_low", "gain_high"), math.nan)
        groups = [(1, whole, 1.0), (4, whole, harm)]
        if base_rate is not None:
            groups = [(1, _PRESENT, base_rate), (4, _ABSENT, harm * (1 - base_rate))]
        parts = [(middle + sign, among, worth * sign) for middle, among, worth in groups for sign in self.signs]
        gain, ends, influence = 0.0, np.zeros((len(parts), 2)), np.zeros((len(parts), 6))
        for row, (slot, among, worth) in enumerate(parts):
            share, size = self.tally.share([slot], among, level)
            gain += worth * share
            if base_rate is None or not self.fixed:
                ends[row] = sorted(worth * (end - share) for end in wilson(share, size, level))
                influence[row, among] = worth * (np.equal(among, slot) - share)
        gain = 0.0 if abs(gain) < 1e-14 else gain
        below, above = np.sqrt(
            np.max([(ends * (each @ ends)).sum(0) for each in self._correlations(influence)], 0).clip(0)
        )
        return {"gain": gain, "gain_low": gain - below, "gain_high": gain + above}

    def _correlations(self, influence: Array) -> list[Array]:
        """As if the cases were independent and, if they are not, by cluster."""
        found = []
        for products in (np.diag(self.tally.square), self.tally.products):
            if products is not None:
                covariance = influence @ products @ influence.T
                spread = np.sqrt(np.diagonal(covariance).clip(0))
                found.append(np.nan_to_num(ratio(covariance, np.outer(spread, spread)), posinf=0, neginf=0).clip(-1, 1))
                np.fill_diagonal(found[-1], 1)
        return found


def gains(sample: Sample, one: Policy, other: Policy, thresholds: Array) -> list[Gain]:
    """At each of some rising thresholds. Any calls are on `sample`, with no gaps in their probabilities."""
    signs = [sign for sign, (a, b) in ((-1, (other, one)), (1, (one, other))) if a is not False and b is not True]
    fixed, same = isinstance(one, bool) and isinstance(other, bool), one is other
    if isinstance(one, Calls) and isinstance(other, Calls):
        one, other = one.beside(other), other.beside(one)
    calls = next((each for each in (one, other) if isinstance(each, Calls)), None)
    cell, cases = (np.arange(len(sample.counts)), sample.counts) if calls is None else (calls.cell, calls.cases)
    absent = (sample.outcome != POSITIVE).astype(np.int32)
    reaches = [np.broadcast_to(_reach(each, thresholds), len(cell)) for each in (one, other)]
    alike = (absent[cell], 2) if sample.weight is None and sample.cluster is None else (cell, len(absent))
    first, kind = distinct_rows([alike, *((reach, len(thresholds) + 1) for reach in reaches)])
    cell, cases, own, theirs = cell[first], np.bincount(kind, cases), reaches[0][first], reaches[1][first]
    return [
        Gain(
            Tally.of(sample, 3 * absent[cell] + 1 + (own > step) - (theirs > step), 6, cell, cases),
            threshold,
            () if same else tuple(signs),
            fixed,
        )
        for step, threshold in enumerate(thresholds.tolist())
    ]


def _reach(policy: Policy, thresholds: Array) -> Array:
    """At how many of the thresholds each entry is treated."""
    if isinstance(policy, bool):
        return np.array(len(thresholds) * policy)
    if policy.probability is None:
        return len(thresholds) * (policy.call == POSITIVE)
    return np.searchsorted(thresholds * (1 - TOLERANCE), policy.probability, side="right")
