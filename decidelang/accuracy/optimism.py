"""The optimism of a rule that is chosen from uncertain figures, such as the best of several studies."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.calls import SCALES
from decidelang.accuracy.costs import Costs
from decidelang.accuracy.declared_tests import distinct_values
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures, call_shares, further_figures, score
from decidelang.accuracy.strategy import Decisions, Strategy
from decidelang.core.notes import Method
from decidelang.core.vector import NEGATIVE, POSITIVE, Array
from decidelang.engine.estimate import Estimate, Family
from decidelang.engine.intervals import ANY
from decidelang.stats.arithmetic import ratio, shares

_PERTURBATION = 0.6
"""The share of each draw's error that is added, as Breiman recommends."""
_REFITS_ONE_BY_ONE = 200
_MOST_CANDIDATES = 200
_NEGLIGIBLE = 5e-4


class Chosen(NamedTuple):
    """A rule's decisions on a batch of one table. `table` is the stated one with any optimism taken out, so that every
    figure and flowchart read from it agree. The rule was one of so many independent `candidates`."""

    table: Joint
    decisions: Decisions
    costs: Costs
    corrected: bool = False
    candidates: float = 1.0

    def on(self, tables: Joint) -> Figures:
        found = score(tables, self.decisions, self.costs.repeated(len(tables)))
        return found | further_figures(found, tables.base_rate) | {"total": found["loss"] + found["cost"]}

    def estimates(self, drawn: Joint, method: Method) -> dict[str, Estimate]:
        stated, draws = self.on(self.table), self.on(drawn)
        found = {
            name: Estimate.drawn(stated[name].item(), draws[name], SCALES.get(name, ANY), method) for name in draws
        }
        return {name: replace(each, comparisons=self.candidates) for name, each in found.items()}

    def allowing_for_choice(self, strategy: Strategy, drawn: Joint, level: float) -> "Chosen":
        some, calls = drawn[: strategy.most_refits if strategy.batched else _REFITS_ONE_BY_ONE], self.decisions.calls
        stated, errors = self.table.groups, some.groups - some.groups.mean(1, keepdims=True)
        present, absent = stated + _PERTURBATION * (some.groups - stated)
        again = strategy.apply(replace(some, present=present, absent=absent), self.costs.repeated(len(some)))[0].calls
        optimism = (call_shares(errors, again) - call_shares(errors, calls)).mean(1) / _PERTURBATION
        chosen = self._replace(candidates=_candidates(np.vstack([calls, again]), drawn, level))
        table = _raked(self.table, calls, call_shares(stated, calls) - optimism[:, None])
        before, after = self.on(self.table), self.on(table)
        flatters = any(after[name] < before[name] for name in ("loss", "total"))
        negligible = np.abs(optimism).max() <= _NEGLIGIBLE
        return chosen if flatters or negligible else chosen._replace(table=table, corrected=True)


def _raked(table: Joint, calls: Array, wanted: Array) -> Joint:
    """With its patterns scaled so that the groups' shares of the calls are those `wanted` (2, tables, 3)."""
    groups, call = table.groups, np.broadcast_to(1 - calls, table.present.shape)
    factors = np.nan_to_num(ratio(np.maximum(wanted, 0), call_shares(groups, calls)), nan=1, posinf=1)
    present, absent = shares(groups * np.take_along_axis(factors, call[None], -1))
    return replace(table, present=present, absent=absent, counts=None if table.cases is None else table.pattern_cases)


def _candidates(calls: Array, drawn: Joint, level: float) -> float:
    """How many independent rules those with these calls amount to, going by their errors in the draws."""
    if len(distinct := calls[distinct_values(calls + 1)[0]]) < 2:
        return 1.0
    some = distinct[:: math.ceil(len(distinct) / _MOST_CANDIDATES)]
    wrong = drawn.with_target @ (some != POSITIVE).T + drawn.without_target @ (some != NEGATIVE).T
    return Family((Estimate.drawn(0.0, each) for each in wrong.T), level).size * len(distinct) / len(some)
