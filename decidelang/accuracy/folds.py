"""Stratified, repeated cross-validation folds over a sample's cells."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError
from decidelang.core.vector import NEGATIVE, POSITIVE, Array

MAX_HELD_OUT = 200_000_000
_CASES_A_CELL_TO_SHUFFLE = 20


class Folds(NamedTuple):
    """The held-out cases as entries sorted by fold: `cases` cases of cell `cell` are held out of fold `fold`."""

    fold: Array
    cell: Array
    cases: Array
    total: int
    repeats: int

    def entries(self, folds: slice) -> slice:
        return slice(*np.searchsorted(self.fold, np.array([folds.start, folds.stop], dtype=self.fold.dtype)))


def make_folds(sample: Sample, folds: int, repeats: int, seed: int) -> Folds:
    """Each group is dealt evenly over the folds, so every training set has some of both if each has two cases.

    A cluster is held out whole, and it is then clusters that each group needs two of.
    """
    rng, cases, cells = np.random.default_rng(seed), int(sample.counts.sum()), len(sample.counts)
    folds = min(folds, sample.clusters or cases)
    if (cells if sample.clusters else min(cases, cells * folds)) * repeats > MAX_HELD_OUT:
        raise DecideError(
            f"{repeats:,} repeats of {cases:,} cases are past the limit of {MAX_HELD_OUT:,} held-out cases.",
            "Use fewer, as in `set repeats 1`: a large sample does not need them.",
        )
    groups = [np.flatnonzero(sample.outcome == outcome) for outcome in (POSITIVE, NEGATIVE)]
    deal: Callable[..., tuple[Array, Array, Array]]
    deal = _shuffled if cases <= _CASES_A_CELL_TO_SHUFFLE * cells else _drawn
    if sample.cluster is not None:
        deal = partial(_whole_clusters, sample.cluster)
    parts = []
    for repeat in range(repeats):
        fold, cell, count = deal(groups, sample.counts, folds, rng)
        parts.append([(fold + repeat * folds).astype(np.int32), cell.astype(np.int32), count.astype(np.int32)])
    fold, cell, count = map(np.concatenate, zip(*parts))
    return Folds(fold, cell, count, folds * repeats, repeats)


def _shuffled(groups: list[Array], counts: Array, folds: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
    order = np.concatenate([rng.permutation(np.repeat(group, counts[group])) for group in groups])
    hands = [order[fold::folds] for fold in range(folds)]
    return np.repeat(np.arange(folds), [len(hand) for hand in hands]), np.concatenate(hands), np.ones(len(order))


def _drawn(groups: list[Array], counts: Array, folds: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
    held, dealt = np.zeros((folds, len(counts)), dtype=np.int64), 0
    for group in groups:
        left = counts[group]
        size = int(left.sum())
        for fold in range(folds):
            hand = len(range((fold - dealt) % folds, size, folds))
            held[fold, group] = rng.multivariate_hypergeometric(left, hand)
            left = left - held[fold, group]
        dealt += size
    fold_of, cell = np.nonzero(held)
    return fold_of, cell, held[fold_of, cell]


def _whole_clusters(
    cluster: Array, groups: list[Array], counts: Array, folds: int, rng: "np.random.Generator"
) -> tuple[Array, Array, Array]:
    """Dealt from those with only the target to those with none of it, so that each group's clusters come in a run."""
    size = int(cluster.max()) + 1
    present, absent = (np.bincount(cluster[group], minlength=size) > 0 for group in groups)
    kinds = (present & ~absent, present & absent, absent & ~present)
    order = np.concatenate([rng.permutation(np.flatnonzero(kind)) for kind in kinds])
    fold = np.zeros(size, dtype=np.int32)
    fold[order] = np.arange(len(order)) % folds
    cell = np.argsort(fold[cluster], kind="stable")
    return fold[cluster[cell]], cell, counts[cell]
