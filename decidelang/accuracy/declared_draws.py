"""Scoring a rule on declared tests whose figures are uncertain, with the luck of its choices taken out.

A rule that picks the best of some studies picks partly the luckiest. So each draw's departure from the stated table is
split in two (data fission; Leiner, Duan, Wasserman and Ramdas): the rule is chosen again on the table moved part way
towards the draw, and scored on the table moved far the other way. The errors of those two are uncorrelated, as those
of a training and a test sample are.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures, call_shares, figures, score
from decidelang.accuracy.strategy import Decisions, Strategy
from decidelang.core.vector import Array
from decidelang.stats.arithmetic import shares

_TOWARDS_THE_DRAW = 0.6
_REFITS_ONE_BY_ONE = 200
_LEAST_LUCK = 5e-4


class Chosen(NamedTuple):
    """A rule's decisions on a batch of one table. `luck` is (2, 3): how far each group's share of each call is off."""

    table: Joint
    decisions: Decisions
    costs: Costs
    luck: Array

    @staticmethod
    def of(strategy: Strategy, table: Joint, decisions: Decisions, costs: Costs, drawn: Joint) -> "Chosen":
        luck = _luck(strategy, table, decisions.calls, costs, drawn) if strategy.learns else np.zeros((2, 3))
        return Chosen(table, decisions, costs, luck * (np.abs(luck).max() > _LEAST_LUCK))

    @property
    def figures(self) -> Figures:
        return self._on(self.table, np.ones(1))

    @property
    def same_as_test(self) -> str | None:
        """The test whose results are the calls, if that owes nothing to luck."""
        same = (self.decisions.calls == self.table.patterns.T).all(1)
        return self.table.tests[same.argmax()] if same.any() and not self.luck.any() else None

    def draws(self, drawn: Joint, seed: int) -> Figures:
        """The luck is itself uncertain, by about its own size."""
        return self._on(drawn, np.random.default_rng(seed).normal(1, 1, len(drawn)).clip(0))

    def _on(self, tables: Joint, part: Array) -> Figures:
        costs = self.costs[np.zeros(len(tables), dtype=int)]
        found = score(tables, self.decisions, costs)
        if not self.luck.any():
            return found
        apparent = call_shares(_groups(tables), self.decisions.calls)
        present, absent = shares(np.maximum(apparent - part[:, None] * self.luck[:, None], 0))
        return found | figures(present, absent, tables.base_rate, costs)


def _groups(tables: Joint) -> Array:
    return np.stack([tables.present, tables.absent])


def _luck(strategy: Strategy, table: Joint, calls: Array, costs: Costs, drawn: Joint) -> Array:
    drawn = drawn[: strategy.most_refits if strategy.batched else _REFITS_ONE_BY_ONE]
    stated, groups = _groups(table), _groups(drawn)
    present, absent = stated + _TOWARDS_THE_DRAW * (groups - stated)
    training = replace(drawn, present=present, absent=absent)
    rechosen = strategy.apply(training, costs[np.zeros(len(drawn), dtype=int)])[0].calls
    held_out = stated - (groups - groups.mean(1, keepdims=True)) / _TOWARDS_THE_DRAW
    return (call_shares(held_out, calls) - call_shares(held_out, rechosen)).mean(1)
