"""Learning each marker's cut-off, in every fit of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cuts import LEAST_LOSS, YOUDEN, CutAim, Cutoff, NumberCuts, TextCuts, learn_cuts
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases, Column
from decidelang.engine.learner import Training
from decidelang.stats.arithmetic import ratio

_MANY_LEVELS = 5000
_CUTS_BEFORE_THINNING = 3


@dataclass
class _Kept:
    asked: object = None
    cuts: NumberCuts | TextCuts | None = None
    thinned: "Levels | None" = None
    times: int = 0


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
        if kept.asked != asked:
            floored = np.any(aim.sens + aim.spec)
            levels = kept.thinned if kept.thinned and not floored else Levels.of(training, marker)
            if kept.times >= _CUTS_BEFORE_THINNING and levels.is_large and not floored:
                levels = kept.thinned = levels.thinned()
            own = ratio(levels.present.sum(1), levels.present.sum(1) + levels.absent.sum(1))
            rate = own if self.base_rate is None else np.full(len(own), self.base_rate)
            weight = aim.weight_of_sens(rate * self.costs.miss, (1 - rate) * self.costs.false_alarm)
            kept.asked, kept.cuts = asked, levels.cuts(weight, rising, (aim.sens, aim.spec))
            kept.times += 1
        assert kept.cuts is not None
        return kept.cuts


class Levels(NamedTuple):
    """(fits, 1 + bins): the training weight in each group, first of the gaps and then of each bin of values.

    Once thinned, `edges` has the first level of each bin, and then the number of levels. Before, each level is a bin.
    """

    marker: Column
    present: Array
    absent: Array
    edges: Array | None = None

    @staticmethod
    def of(training: Training, marker: Column) -> "Levels":
        size = len(marker.levels) + 1
        mass = training.mass(marker.codes + 1 + size * training.cases.plan.group.astype(int), 2 * size)
        return Levels(marker, mass[:, :size], mass[:, size:])

    def cuts(
        self, weight: Array, rising: bool | None, floors: tuple[Array | float, Array | float]
    ) -> NumberCuts | TextCuts:
        cuts = learn_cuts(self.marker, self.present[:, 1:], self.absent[:, 1:], weight, rising, floors)
        if self.edges is None or isinstance(cuts, TextCuts):
            return cuts
        return cuts._replace(below=self.edges[cuts.below + 1] - 1, above=self.edges[cuts.above])

    @property
    def is_large(self) -> bool:
        return self.edges is None and self.marker.numeric and self.present.shape[1] >= _MANY_LEVELS

    def thinned(self) -> "Levels":
        """The least loss is always on the convex hull of a fold's ROC curve, so the values between can be merged."""
        beside = np.concatenate([_beside_the_hull(*fold) for fold in zip(self.present[:, 1:], self.absent[:, 1:])])
        edges = np.unique(np.concatenate([beside, beside + 1, [0, len(self.marker.levels)]]))
        starts = np.concatenate([[0], edges[:-1] + 1])
        present, absent = (np.add.reduceat(group, starts, axis=1) for group in (self.present, self.absent))
        return Levels(self.marker, present, absent, edges)


def _beside_the_hull(present: Array, absent: Array) -> Array:
    """The levels on either side of each cut on the hull, both ways, of the cuts that divide the cases."""
    from scipy.optimize import isotonic_regression

    seen = np.flatnonzero(present + absent > 0)
    if len(seen) < 4:
        return seen
    weight = (present + absent)[seen[1:-1]]
    share = present[seen[1:-1]] / weight
    on_hull = np.zeros(len(share), dtype=bool)
    for increasing in (True, False):
        slope = isotonic_regression(share, weights=weight, increasing=increasing).x
        touches = np.abs(np.cumsum(weight * (share - slope))) <= 1e-9 * weight.sum()
        on_hull[:-1] |= touches[:-1] & ((slope[:-1] != slope[1:]) | (slope[1:] % 1 > 0))
    cut = np.flatnonzero(on_hull)
    return np.concatenate([seen[:2], seen[cut + 1], seen[cut + 2], seen[-2:]])
