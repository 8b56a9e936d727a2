"""The one fold maker, and the training cases that its folds leave."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from decidelang.core.errors import check_limit
from decidelang.core.progress import chunks
from decidelang.core.vector import Array

if TYPE_CHECKING:
    from numpy.random import Generator

MAX_HELD_OUT = 200_000_000
_CASES_A_CELL_TO_SHUFFLE = 20
Deal = tuple[Array, Array, Array]
"""The `fold`, `cell` and `counts` of `Folds`."""


class Folds(NamedTuple):
    """Rounds of cross-validation, each with `size` folds in which every case is held out once.

    An entry is some cases of one `cell`. `fold`, `counts` and `weight` are (rounds, entries), or have one row that
    holds in every round: an entry's fold, its number of cases and their total weight. With a `size` of 0 none is held
    out.
    """

    size: int
    cell: Array
    fold: Array
    counts: Array
    weight: Array

    @staticmethod
    def none(counts: Array, mass: Array) -> Folds:
        return Folds(0, np.arange(len(counts)), np.zeros((1, len(counts)), dtype=np.int16), counts[None], mass[None])

    @property
    def rounds(self) -> int:
        return len(self.fold)

    @property
    def fits(self) -> int:
        return self.rounds * max(self.size, 1)

    @property
    def fit(self) -> Array:
        """(rounds, entries): the fit, numbered through the rounds, that each entry is held out of."""
        return self.fold + max(self.size, 1) * np.arange(self.rounds)[:, None]

    @property
    def nbytes(self) -> int:
        """The memory that they take. What is the same for every entry takes none."""
        return sum(each.nbytes for each in (self.cell, self.fold, self.counts, self.weight) if any(each.strides))

    def batches(self, cells_a_fit: int = 0) -> list[Folds]:
        """Whole rounds, as many at a time as memory suits; fewer if a fit takes more than its entries do."""
        cells_a_round = max(self.size, 1) * max(2 * len(self.cell), cells_a_fit)
        return [self.in_rounds(part) for part in chunks(self.rounds, cells_a_round)]

    def in_rounds(self, rounds: Array | slice) -> Folds:
        return Folds(self.size, self.cell, self.fold[rounds], *(x[rounds] if len(x) > 1 else x for x in self[3:]))

    def written_out(self, cells: Array) -> Folds:
        """With an entry for each case of the cells marked, so that each can be given a value of its own."""
        counts, split = np.broadcast_to(self.counts, self.fold.shape), cells[self.cell]
        if (counts[:, split] == 1).all():
            return self
        whole, parts = np.flatnonzero(~split), np.flatnonzero(split)[np.argsort(self.cell[split], kind="stable")]
        entry = np.array([np.append(whole, parts.repeat(own[parts].astype(int))) for own in counts])
        fold, counts, weight = (np.take_along_axis(np.broadcast_to(x, self.fold.shape), entry, 1) for x in self[2:])
        pieces = np.where(split[entry], counts, 1)
        return Folds(self.size, self.cell[entry[0]], fold, counts / pieces, weight / pieces)

    def by_centre(self, centre: Array) -> Folds:
        """The same rounds with each centre held out in turn, given each cell's."""
        fold = np.tile(centre[self.cell].astype(np.int16), (self.rounds, 1))
        return self._replace(size=int(centre.max()) + 1, fold=fold)

    def held_out(self, amounts: Array, kind: Array, kinds: int) -> Array:
        """(rounds, folds, kinds): the total of the entries' `amounts` in each fold, given each cell's kind."""
        kind, held = kind[self.cell], np.zeros((self.rounds, max(self.size, 1), kinds))
        amounts = np.broadcast_to(amounts.astype(float, copy=False), self.fold.shape)
        for totals, fold, own in zip(held, self.fold, amounts):
            np.add.at(totals.reshape(-1), fold * np.intp(kinds) + kind, own)
        return held

    def training(self, amounts: Array, kind: Array, kinds: int) -> Array:
        """(fits, kinds): likewise, in the cases that each fit learns from."""
        held = self.held_out(amounts, kind, kinds)
        return (np.subtract(held.sum(1, keepdims=True), held, out=held) if self.size else held).reshape(-1, kinds)


def orders(size: int, rounds: int, rng: Generator) -> Array:
    """(rounds, size): random orders in which to deal so many things."""
    return rng.permuted(np.tile(np.arange(size), (rounds, 1)), axis=1)


def dealt(
    counts: Array, group: Array, cluster: Array | None, own: Array, folds: int, rounds: int, rng: Generator
) -> Deal:
    """Each group is dealt evenly, and a cluster whole. The `own` cells are dealt first and by themselves."""
    entries = len(counts) if cluster is not None else min(int(counts.sum()), len(counts) * folds)
    remedy = "Use fewer repeats, as in `set repeats 1`: a large sample does not need them."
    check_limit(entries * rounds, MAX_HELD_OUT, f"held-out cases in {rounds:,} repeats", remedy)
    if cluster is not None:
        return _of_clusters(group, cluster, own, folds, rounds, rng)[:, cluster], np.arange(len(counts)), counts[None]
    parts = []
    for cells in filter(np.any, (own, ~own)):
        groups = [np.flatnonzero(cells & (group == each)) for each in (0, 1)]
        few = counts[cells].sum() <= _CASES_A_CELL_TO_SHUFFLE * np.count_nonzero(cells)
        parts.append((_of_cases if few else _of_counts)(groups, counts, folds, rounds, rng))
    if len(parts) == 1:
        return parts[0]
    fold, cell, count = zip(*parts)
    return np.hstack(fold), np.hstack(cell), np.hstack([np.broadcast_to(x, f.shape) for x, f in zip(count, fold)])


def _in_turn(sizes: list[int], folds: int, rounds: int, rng: Generator) -> Array:
    """(rounds, things): the fold of each thing, where runs of these sizes are each shuffled and dealt in turn."""
    fold = np.tile((np.arange(sum(sizes)) % folds).astype(np.min_scalar_type(-folds)), (rounds, 1))
    for run in np.split(fold, np.cumsum(sizes)[:-1], axis=1):
        rng.permuted(run, axis=1, out=run)
    return fold


def _of_cases(groups: list[Array], counts: Array, folds: int, rounds: int, rng: Generator) -> Deal:
    cases = [np.repeat(cells, counts[cells]) for cells in groups]
    fold = _in_turn([len(each) for each in cases], folds, rounds, rng)
    return fold, np.concatenate(cases, dtype=np.int32), np.broadcast_to(1.0, (1, fold.shape[1]))


def _of_counts(groups: list[Array], counts: Array, folds: int, rounds: int, rng: Generator) -> Deal:
    """The same deal by hypergeometric draws, whose time does not grow with the number of cases."""
    held = np.zeros((rounds, folds, len(counts)))
    for hands in held:
        start = 0
        for cells in filter(len, groups):
            left = counts[cells]
            size = int(left.sum())
            for turn, hand in enumerate(hands):
                share = len(range((turn - start) % folds, size, folds))
                hand[cells] = drawn = rng.multivariate_hypergeometric(left, share)
                left = left - drawn
            start += size
    cells = np.concatenate(groups)
    fold = np.tile(np.repeat(np.arange(folds, dtype=np.int16), len(cells)), (rounds, 1))
    return fold, np.tile(cells, folds), held[..., cells].reshape(rounds, -1)


def _of_clusters(group: Array, cluster: Array, own: Array, folds: int, rounds: int, rng: Generator) -> Array:
    """(rounds, clusters). They go from those with only the outcome to those without it, so each group's are a run."""
    size = int(cluster.max()) + 1
    present, absent = (np.bincount(cluster[own & (group == each)], minlength=size) > 0 for each in (0, 1))
    kinds = present & ~absent, present & absent, absent & ~present, ~present & ~absent
    runs = [np.flatnonzero(kind) for kind in kinds]
    fold = np.empty((rounds, size), dtype=np.int16)
    fold[:, np.concatenate(runs)] = _in_turn([len(run) for run in runs], folds, rounds, rng)
    return fold
