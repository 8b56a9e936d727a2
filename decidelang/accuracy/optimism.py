"""The optimism of a rule that is chosen from uncertain figures, such as the best of several studies."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.calls import SCALES
from decidelang.accuracy.costs import Costs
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
        found = score(tables, self.decisions, self.costs[np.zeros(len(tables), dtype=int)])
        return found | further_figures(found, tables.base_rate) | {"total": found["loss"] + found["cost"]}

    def estimates(self, drawn: Joint, method: Method) -> dict[str, Estimate]:
        draws = self.on(drawn)
        return {
            name: replace(
                Estimate.drawn(float(value[0]), draws[name], SCALES.get(name, ANY), method), comparisons=self.candidates
            )
            for name, value in self.on(self.table).items()
        }

    def allowing_for_choice(self, strategy: Strategy, drawn: Joint, level: float) -> "Chosen":
        some = drawn[: strategy.most_refits if strategy.batched else _REFITS_ONE_BY_ONE]
        stated, errors = _groups(self.table), _groups(some) - _groups(some).mean(1, keepdims=True)
        present, absent = stated + _PERTURBATION * (_groups(some) - stated)
        again = strategy.apply(replace(some, present=present, absent=absent), self.costs[np.zeros(len(some), int)])[
            0
        ].calls
        optimism = (call_shares(errors, again) - call_shares(errors, self.decisions.calls)).mean(1) / _PERTURBATION
        chosen = self._replace(candidates=_candidates(np.vstack([self.decisions.calls, again]), drawn, level))
        corrected = chosen._replace(
            table=raked(
                self.table, self.decisions.calls, call_shares(stated, self.decisions.calls) - optimism[:, None]
            ),
            corrected=True,
        )
        before, after = self.on(self.table), corrected.on(corrected.table)
        flatters = any(after[name] < before[name] for name in ("loss", "total"))
        return chosen if flatters or np.abs(optimism).max() <= _NEGLIGIBLE else corrected


def raked(table: Joint, calls: Array, wanted: Array) -> Joint:
    """With the patterns that get each call scaled so that the groups' shares of the calls are `wanted` (2, tables,
    3)."""
    groups, call = _groups(table), np.broadcast_to(1 - calls, table.present.shape)
    factors = np.nan_to_num(ratio(np.maximum(wanted, 0), call_shares(groups, calls)), nan=1, posinf=1)
    present, absent = shares(groups * np.take_along_axis(factors, call[None], -1))
    return replace(table, present=present, absent=absent, counts=None if table.cases is None else table.pattern_cases)


def _groups(tables: Joint) -> Array:
    return np.stack([tables.present, tables.absent])


def _candidates(calls: Array, drawn: Joint, level: float) -> float:
    """How many independent rules those with these calls amount to, going by their errors in the draws."""
    if len(distinct := np.unique(calls, axis=0)) < 2:
        return 1.0
    some = distinct[:: math.ceil(len(distinct) / _MOST_CANDIDATES)]
    wrong = drawn.with_target @ (some != POSITIVE).T + drawn.without_target @ (some != NEGATIVE).T
    return Family((Estimate.drawn(0.0, each) for each in wrong.T), level).size * len(distinct) / len(some)
