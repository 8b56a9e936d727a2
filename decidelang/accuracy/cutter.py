"""Learning each marker's cut-off, in every fit of a batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import LEAST_LOSS, YOUDEN, CutAim, Cutoff, NumberCuts, TextCuts, learn_cuts
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases, Column
from decidelang.engine.learner import Training
from decidelang.stats.arithmetic import ratio

_LEVELS_BEFORE_HULLS = 15_000
"""Once so many of a marker's levels have been tried in each fit, it pays to find the few that can be best."""


@dataclass
class _Kept:
    asked: object = None
    cuts: NumberCuts | TextCuts | None = None
    hulls: "Levels | None" = None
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

    def cuts(
        self, training: Training, test: str, aim: CutAim | None = None, rising: bool | None = None
    ) -> NumberCuts | TextCuts:
        """The last cuts of each marker are kept, and serve again while what they were learned for stays the same."""
        aim = self.targets.get(test) or aim or (LEAST_LOSS if self.costs.stated else YOUDEN)
        marker = training.cases.columns[test]
        prices = (self.costs.miss, self.costs.false_alarm, self.base_rate or 0) if np.any(aim.by_loss) else ()
        asked = rising, *(np.asarray(part, dtype=float).tobytes() for part in (*aim, *prices))
        kept = training.once(("cuts", marker), _Kept)
        if kept.cuts is None or kept.asked != asked:
            on_hull = marker.numeric and not np.any(aim.sens + aim.spec)
            parts = (Levels.of(training._replace(folds=batch), marker) for batch in training.folds.batches())
            if on_hull and not kept.hulls and kept.tried >= _LEVELS_BEFORE_HULLS:
                kept.hulls = Levels.hulls(parts)
            found = [self._learn(each, aim, rising) for each in ([kept.hulls] if on_hull and kept.hulls else parts)]
            kept.asked, kept.cuts = asked, type(found[0])(marker, *map(np.concatenate, zip(*(x[1:] for x in found))))
            kept.tried += len(marker.levels)
        return kept.cuts

    def _learn(self, levels: "Levels", aim: CutAim, rising: bool | None) -> NumberCuts | TextCuts:
        marker, present, absent, own_rate, ends = levels
        rate = own_rate if self.base_rate is None else np.full(len(own_rate), self.base_rate)
        weight = aim.weight_of_sens(rate * self.costs.miss, (1 - rate) * self.costs.false_alarm)
        cuts = learn_cuts(marker, present, absent, weight, rising, (aim.sens, aim.spec))
        if ends is None or isinstance(cuts, TextCuts):
            return cuts
        below, above = ends[:, np.arange(len(rate)), cuts.above]
        return cuts._replace(below=below, above=above)


class Levels(NamedTuple):
    """(fits, bins): the training weight of each group in each bin of a marker's values; and each fit's base rate.

    Each level is a bin, unless `ends` (2, fits, bins + 1) has the levels below and above each edge of the bins.
    """

    marker: Column
    present: Array
    absent: Array
    rate: Array
    ends: Array | None = None

    @staticmethod
    def of(training: Training, marker: Column) -> "Levels":
        size = len(marker.levels) + 1
        mass = training.mass(marker.codes + 1 + size * training.cases.plan.group.astype(int), 2 * size)
        return Levels(marker, mass[:, 1:size], mass[:, size + 1 :], ratio(mass[:, :size].sum(1), mass.sum(1)))

    @staticmethod
    def hulls(parts: "Iterable[Levels]") -> "Levels":
        """The least loss is always on the convex hull of a fit's ROC curve, so the values between can be merged."""
        fits, rates = list[tuple[Array, Array]](), []
        for part in parts:
            fits += map(_on_the_hull, part.present, part.absent)
            rates.append(part.rate)
        mass = np.zeros((2, len(fits), max(own.shape[1] for own, _ in fits)))
        ends = np.empty((2, len(fits), mass.shape[2] + 1), dtype=np.intp)
        for fit, (own, edges) in enumerate(fits):
            mass[:, fit, : own.shape[1]], ends[:, fit] = own, edges[:, -1:]
            ends[:, fit, : edges.shape[1]] = edges
        return Levels(part.marker, mass[0], mass[1], np.concatenate(rates), ends)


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
