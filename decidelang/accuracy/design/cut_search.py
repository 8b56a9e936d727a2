"""The cut-offs for a design. The one that suits a test used alone is often too extreme for a step in a sequence, and
too moderate for a demanding target."""

from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import LEAST_LOSS, YOUDEN, CutAim
from decidelang.accuracy.design.find import find
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.joint import Joint
from decidelang.core.vector import TOLERANCE, Array

_FOR_COSTS = [LEAST_LOSS, CutAim(by_loss=0.5), YOUDEN]
_TILTED = [CutAim(odds=odds**power) for odds in (2.0, 4.0, 16.0) for power in (1, -1)]
_SHARES_OF_THE_WORK = (1.0, 0.75, 0.5)
"""One test must meet a target alone; each of two independent ones may miss the square root of what it allows."""


class DesignCuts(NamedTuple):
    goal: Goal

    def aims(self, has_costs: bool) -> list[CutAim]:
        if not self.goal.targets:
            return _FOR_COSTS * has_costs
        sens, spec = (dict(self.goal.targets).get(name, 0.0) for name in ("sens", "spec"))
        floors = [1 - (1 - max(sens, spec)) ** share for share in _SHARES_OF_THE_WORK if sens or spec]
        return [YOUDEN, *(CutAim(sens=at) if sens >= spec else CutAim(spec=at) for at in floors), *_TILTED]

    def faults(self, train: Joint, costs: Costs) -> Array:
        """With targets, any design that meets them is better than any that does not; then the cheaper is. One
        that gives only the cheapest tests is good enough."""
        plan, proofs = find(train, costs, self.goal)
        figures = plan.figures(train.base_rate, costs)
        if not self.goal.targets:
            return figures["loss"] + figures["cost"]
        shortfalls = np.array([proof.shortfall for proof in proofs])
        avoidable = np.maximum(figures["cost"] - costs.tests.min(-1) * figures["tests_used"] - TOLERANCE, 0)
        price = figures["cost"] / np.maximum(costs.tests.sum(-1), TOLERANCE)
        return np.where(shortfalls > 0, 2 + shortfalls, price * (avoidable > 0))
