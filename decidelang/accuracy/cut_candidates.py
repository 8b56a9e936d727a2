"""A marker's values in each fold, and the few of them at which any costs could put the cut-off."""

from typing import NamedTuple

import numpy as np

from decidelang.accuracy.cuts import NumberCuts, TextCuts, learn_cuts
from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.sample import Marker
from decidelang.core.vector import POSITIVE, Array

_WORTH_THINNING = 1 << 19


class Levels(NamedTuple):
    """(folds, 1 + bins): the training weight in each group, first of the gaps and then of each bin of values.

    Once thinned, `edges` has the first level of each bin, and then the number of levels. Before, each level is a bin.
    """

    marker: Marker
    present: Array
    absent: Array
    edges: Array | None = None

    @staticmethod
    def of(batch: FoldBatch, test: str) -> "Levels":
        sample, marker = batch.sample, batch.sample.markers[test]
        size = len(marker.levels) + 1
        mass = batch.training(sample.codes[test] + 1 + size * (sample.outcome != POSITIVE), 2 * size)[1]
        return Levels(marker, mass[:, :size], mass[:, size:])

    def cuts(
        self, stake: Array, rising: bool | None, floors: tuple[Array | float, Array | float]
    ) -> NumberCuts | TextCuts:
        cuts = learn_cuts(self.marker, self.present[:, 1:], self.absent[:, 1:], stake, rising, floors)
        if self.edges is None or isinstance(cuts, TextCuts):
            return cuts
        return cuts._replace(below=self.edges[cuts.below + 1] - 1, above=self.edges[cuts.above])

    @property
    def worth_thinning(self) -> bool:
        return self.marker.numeric and self.present.size >= _WORTH_THINNING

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
