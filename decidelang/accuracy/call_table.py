"""The table of group by calls, for one rule or a pair, and the tables that the cases leave plausible."""

import numpy as np

from decidelang.accuracy.learner import Calls
from decidelang.accuracy.resampler import Resampler
from decidelang.accuracy.spread import Tally
from decidelang.core.vector import POSITIVE, Array
from decidelang.stats.arithmetic import ratio

TP, FN, OPEN_PRESENT, FP, TN, OPEN_ABSENT = range(6)
PRESENT, ABSENT = [TP, FN, OPEN_PRESENT], [FP, TN, OPEN_ABSENT]
_DECIDED = np.array([True, True, False])
_AS_POSITIVE = np.array([1, -1, 0])


class CallTable:
    """The rules' calls are on the same entries. Slots run by group, then by each rule's call: +, - and none."""

    def __init__(self, *rules: Calls) -> None:
        self._calls, self._rules = rules[0], len(rules)
        self._slot = (self._calls.sample.outcome != POSITIVE).astype(np.int8)[self._calls.cell]
        for rule in rules:
            self._slot = self._slot * 3 + (1 - rule.call)
        self.tally = Tally.of(self._calls.sample, self._slot, 2 * 3 ** len(rules), self._calls.cell, self._calls.cases)

    def drawn(self, draws: int, seed: int) -> Array:
        """(draws, slots), as if the cases were independent, with half a case in each possible slot (Jeffreys)."""
        half = self._half_case()
        mass, square = self.tally.mass + half / 2, self.tally.square + half**2 / 2
        unit = np.where(mass > 0, ratio(square, mass), 1.0)
        return np.random.default_rng(seed).gamma(mass / unit, unit, size=(draws, len(mass)))

    def resampled(self, draws: int, seed: int) -> Array:
        """Likewise, but from the sample's common resamples, which keep clusters whole."""
        used = np.flatnonzero(self.tally.mass).tolist()
        totals = Resampler(self._calls.sample, draws, seed).totals(map(self._share_in, used))
        tables = np.zeros((len(totals), len(self.tally.mass)))
        tables[:, used] = np.maximum(totals, 0)
        half = self._half_case() * self._clumping()
        return tables + np.random.default_rng([seed, 1]).standard_gamma(0.5, tables.shape) * half

    def _clumping(self) -> Array | float:
        """How many cases come together, so that the half case is half of what one cluster brings.

        Where two rules differ, that is what their differences show; an empty slot goes by the whole table.
        """
        tally = self.tally
        if tally.products is None:
            return 1.0
        if self._rules == 1:
            return np.where(tally.mass > 0, 1.0, tally.design_effect())
        signs = np.kron(np.eye(2), np.sign(np.subtract.outer(_AS_POSITIVE, _AS_POSITIVE)).ravel())
        alone = signs**2 @ tally.square
        together = np.where(alone > 0, ratio(np.diag(signs @ tally.products @ signs.T), alone), tally.design_effect())
        return np.repeat(np.maximum(together, 1.0), 9)

    def _share_in(self, slot: int) -> Array:
        """Of each cell's cases."""
        calls, entries = self._calls, self._slot == slot
        return np.bincount(calls.cell[entries], calls.cases[entries], len(calls.sample.counts)) / calls.sample.counts

    def _half_case(self) -> Array:
        """The weight of the case that half is added of; 0 for a slot that cannot occur.

        A slot's few cases may all be light by luck, so it weighs at least what is usual in the group.
        """
        mass, square = self.tally.mass.reshape(2, -1), self.tally.square.reshape(2, -1)
        usual = ratio(square.sum(1), mass.sum(1))[:, None]
        weight = np.where(mass > 0, np.maximum(ratio(square, mass), usual), self.tally.heaviest)
        decided = _DECIDED if self._rules == 1 else np.outer(_DECIDED, _DECIDED).ravel()
        return (weight * (decided | mass.any(0)) * mass.any(1, keepdims=True)).ravel()
