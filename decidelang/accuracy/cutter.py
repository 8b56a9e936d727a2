"""Learning each marker's cut-off, in every fit of a batch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import LEAST_LOSS, YOUDEN, CutAim, Cutoff, Cuts, Levels, learn_cuts
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases, Column
from decidelang.engine.learner import Training
from decidelang.stats.arithmetic import ratio, shares

_LEVELS_BEFORE_HULLS = 15_000
"""Once so many of a marker's levels have been tried in each fit, it pays to find the few that can be best."""


@dataclass
class _Kept:
    asked: object = None
    cuts: Cuts | None = None
    hulls: tuple[Levels, Array] | None = None
    tried: int = 0


class Cutter(NamedTuple):
    """A marker is cut for its target, if it has one; else for the least loss if costs are stated, or Youden's index.

    `costs` are at one point. Without `base_rate` the cases' own holds.
    """

    costs: Costs
    base_rate: float | None = None
    targets: Mapping[str, CutAim] = {}

    def cutoff(self, cases: Cases, test: str, rising: bool | None = None) -> Cutoff:
        """As learned from every case."""
        return self.cuts(Training.whole(cases), test, None, rising).cutoff()

    def cuts(self, training: Training, test: str, aim: CutAim | None = None, rising: bool | None = None) -> Cuts:
        """The last cuts of each marker are kept, and serve again if they are asked for, or come out, the same."""
        aim = self.targets.get(test) or aim or (LEAST_LOSS if self.costs.stated else YOUDEN)
        marker = training.cases.columns[test]
        prices = (self.costs.miss, self.costs.false_alarm, self.base_rate or 0) if np.count_nonzero(aim.by_loss) else ()
        asked = rising, *(np.asarray(part, dtype=float).tobytes() for part in (*aim, *prices))
        kept = training.once(("cuts", marker), _Kept)
        if kept.cuts is None or kept.asked != asked:
            on_hull = (
                marker.numeric and kept.tried >= _LEVELS_BEFORE_HULLS and not np.count_nonzero(aim.sens + aim.spec)
            )
            if on_hull and not kept.hulls:
                kept.hulls = _hulls(_levels(training, marker))
            parts = [kept.hulls] if on_hull else _levels(training, marker)
            found = [self._learn(levels, rates, aim, rising) for levels, rates in parts]
            cuts = type(found[0])(marker, *map(np.concatenate, zip(*(each[1:] for each in found))))
            if kept.cuts is None or not all(map(np.array_equal, cuts[1:], kept.cuts[1:])):
                kept.cuts = cuts
            kept.asked, kept.tried = asked, kept.tried + len(marker.levels)
        return kept.cuts

    def _learn(self, levels: Levels, own_rate: Array, aim: CutAim, rising: bool | None) -> Cuts:
        rate = own_rate if self.base_rate is None else np.full(len(own_rate), self.base_rate)
        weight = aim.weight_of_sens(rate * self.costs.miss, (1 - rate) * self.costs.false_alarm)
        return learn_cuts(levels, weight, rising, (aim.sens, aim.spec))


def _levels(training: Training, marker: Column) -> Iterator[tuple[Levels, Array]]:
    """For some fits at a time: their training cases by the marker's levels, and their base rates."""
    size = len(marker.levels) + 1
    slot = marker.codes + 1 + size * training.cases.plan.group.astype(int)
    for batch in training.folds.batches():
        mass = training._replace(folds=batch).mass(slot, 2 * size)
        present, absent = shares(mass[:, 1:size]), shares(mass[:, size + 1 :])
        yield Levels(marker, present, absent), ratio(mass[:, :size].sum(1), mass.sum(1))


def _hulls(parts: Iterable[tuple[Levels, Array]]) -> tuple[Levels, Array]:
    """The least loss is always on the convex hull of a fit's ROC curve, so the values between can be merged."""
    fits, rates = list[tuple[Array, Array]](), []
    for levels, own_rates in parts:
        fits += map(_on_the_hull, levels.present, levels.absent)
        rates.append(own_rates)
    mass = np.zeros((2, len(fits), max(own.shape[1] for own, _ in fits)))
    ends = np.empty((2, len(fits), mass.shape[2] + 1), dtype=np.intp)
    for fit, (own, edges) in enumerate(fits):
        mass[:, fit, : own.shape[1]], ends[:, fit] = own, edges[:, -1:]
        ends[:, fit, : edges.shape[1]] = edges
    return Levels(levels.marker, mass[0], mass[1], ends), np.concatenate(rates)


def _on_the_hull(present: Array, absent: Array) -> tuple[Array, Array]:
    """One fit's weights and `ends`, with an edge at each cut on the hull, both ways, of those that divide the cases."""
    from scipy.optimize import isotonic_regression

    seen = np.flatnonzero(present + absent > 0)
    mass, starts = np.array([present[seen], absent[seen]]), np.ones(len(seen), dtype=bool)
    if len(seen) > 3:
        weight, starts[2:-1] = mass[:, 1:-1].sum(0), False
        share = mass[0, 1:-1] / weight
        for increasing in (True, False):
            slope = isotonic_regression(share, weights=weight, increasing=increasing).x
            touches = np.abs(np.cumsum(weight * (share - slope))) <= 1e-9 * weight.sum()
            starts[2:-1] |= touches[:-1] & ((slope[:-1] != slope[1:]) | (slope[1:] % 1 > 0))
    edges, levels = np.flatnonzero(np.append(starts, True)), np.concatenate([[-1], seen, [len(present)]])
    return np.add.reduceat(mass, edges[:-1], axis=1), levels[[edges, edges + 1]]
