"""Cross-validating rules on a large study, as on the small one whose cells are the cases that no fit tells apart."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from operator import is_
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.cuts import Cuts
from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.rule_learner import RuleFit, RuleLearner
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases
from decidelang.engine.folds import Folds
from decidelang.engine.learner import CROSS_VALIDATED, Predictions, Training
from decidelang.engine.plan import Plan
from decidelang.stats.rows import distinct_rows, sum_by

_MOST_ENTRIES = 10_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class _MergedPlan(Plan):
    """It has the random draws of its `source`, whose cells have each a `place` in it, so that estimates from
    different mergings of one study still go together."""

    source: Plan
    place: Array

    def sketched(self, scores: Array) -> Array:
        return self.source.sketched(scores.take(self.place)) if self._sketches is None else self._sketches @ scores

    @cached_property
    def _sketches(self) -> Array | None:
        return self.source.sketches(self.place, len(self.counts))

    @cached_property
    def bootstrap_weights(self) -> Array:
        return sum_by(self.place, self.source.bootstrap_weights * self.source.mass, len(self.counts)) / self.mass


class _Kinds(NamedTuple):
    """Cells are of one kind if every column has them in the same band of its levels.

    For each column, `middle` takes a level to the middle one of its band, and `codes` has that for each kind. `place`
    is each cell's kind, and `held_out` (1 or 2, rounds, folds, kinds) has the number of cases and any other weight.
    """

    middle: list[Array]
    codes: list[Array]
    place: Array
    held_out: Array

    @staticmethod
    def of(codes: list[Array], bands: list[Array], folds: Folds) -> "_Kinds | None":
        middle, (first, place) = [*map(_middle, bands)], _by_bands(codes, bands)
        if _too_many(len(first), folds):
            return None
        amounts = [folds.counts] if folds.weight is folds.counts else [folds.counts, folds.weight]
        held_out = np.array([folds.held_out(each, place, len(first)) for each in amounts])
        return _Kinds(middle, [each[own[first]] for each, own in zip(middle, codes)], place, held_out)

    def moved_to(self, codes: list[Array], bands: list[Array], folds: Folds) -> "_Kinds | None":
        """The same in other bands. From one point of a sweep to the next, most cells stay with the same others: so each
        kind goes where its middle levels go, and only the cells that go elsewhere are counted again."""
        middle, moved = [*map(_middle, bands)], np.zeros(len(self.place), dtype=bool)
        for own, old, new in zip(codes, self.middle, middle):
            if (strays := new[old] != new).any():
                moved |= strays.take(own)
        cells, entries = np.flatnonzero(moved), np.flatnonzero(moved.take(folds.cell))
        codes = [np.append(old, own[cells]) for old, own in zip(self.codes, codes)]
        first, kind = _by_bands(codes, bands)
        if _too_many(len(first), folds):
            return None
        went, arrived = np.split(kind, [len(self.codes[0])])
        place = went.take(self.place)
        left = place[folds.cell[entries]]
        place[cells] = arrived
        # Each of their entries stands twice: to be taken from the kind that it left, and added to its own.
        twice = Folds(folds.size, np.arange(2 * len(entries)), *(np.tile(x[:, entries], 2) for x in folds[2:]))
        sign, ends = np.repeat([-1, 1], len(entries)), np.append(left, place[folds.cell[entries]])
        held_out = sum_by(went, self.held_out, len(first))
        for totals, amounts in zip(held_out, (twice.counts, twice.weight)):
            totals += twice.held_out(sign * amounts, ends, len(first))
        if not (occurs := held_out[0, 0].any(0)).all():
            first, place, held_out = first[occurs], (occurs.cumsum() - 1).take(place), held_out.compress(occurs, -1)
        return _Kinds(middle, [each[own[first]] for each, own in zip(middle, codes)], place, held_out)


def _too_many(kinds: int, folds: Folds) -> bool:
    """Merging must at least halve the entries, and all rounds must fit in memory."""
    return 2 * kinds * folds.size > len(folds.cell) or kinds * folds.fits > _MOST_ENTRIES


def _middle(band: Array) -> Array:
    sizes = np.bincount(band)
    return (sizes.cumsum() - (sizes + 1) // 2).repeat(sizes)


def _by_bands(codes: list[Array], bands: list[Array]) -> tuple[Array, Array]:
    return distinct_rows((band.take(own), int(band[-1]) + 1) for own, band in zip(codes, bands))


class Merging:
    """Of independent cases of equal weight, in some rounds of folds. The cut-offs are learned before they merge."""

    @staticmethod
    def of(cases: Cases, folds: Folds, cutter: Cutter) -> "Merging | None":
        """None if too many kinds of case are left. The last one serves again while every fit learns the same cuts."""
        whole, columns = Training(cases, folds, np.ones(len(cases), dtype=bool)), cases.columns
        cuts = {test: cutter.cuts(whole, test) for test, each in columns.items() if not each.yes_no}
        last = whole.once(tuple(columns.items()), list)
        if not (last and all(map(is_, cuts.values(), last[0].cuts.values()))):
            codes = [cases.outcome.codes, *(each.codes for each in columns.values())]
            levels = {test: np.arange(len(each.levels)) for test, each in columns.items()}
            bands = [np.arange(2), *(cuts[test].bands(own)[0] if test in cuts else own for test, own in levels.items())]
            if not (kinds := (last[1].moved_to if last else _Kinds.of)(codes, bands, folds)):
                return None
            last[:] = Merging(cases, folds, cuts, kinds), kinds
        return last[0]

    def __init__(self, cases: Cases, folds: Folds, cuts: Mapping[str, Cuts], kinds: _Kinds) -> None:
        (outcome, *codes), amounts = kinds.codes, kinds.held_out.reshape(-1, folds.rounds, kinds.held_out[0, 0].size)
        sizes, group, source = kinds.held_out[0, 0].sum(0).astype(np.int64), (1 - outcome).astype(np.int8), cases.plan
        plan = _MergedPlan(sizes, group, seed=source.seed, source=source, place=kinds.place)
        columns = {test: replace(each, codes=own) for (test, each), own in zip(cases.columns.items(), codes)}
        # The fit to everyone is kept for every point of a sweep, so it does without each cell's place.
        self.cases = Cases(columns, replace(cases.outcome, codes=outcome), plan if folds.size else Plan(sizes, group))
        fold, cell = np.divmod(np.arange(amounts.shape[2]), len(sizes))
        counts = amounts[0]
        weight = counts if len(amounts) == 1 else amounts[1] * (counts > 0)
        merged = Folds(folds.size, cell, np.broadcast_to(fold, counts.shape), counts, weight)
        self.cuts, self._training = cuts, Training(self.cases, merged, np.ones(len(sizes), dtype=bool))
        self._fits: dict[tuple[str, ...], RuleFit] = {}

    def fit(self, learner: RuleLearner) -> RuleFit:
        """Rules of the same tests share their tables."""
        tests = learner.strategy.tests
        if tests not in self._fits or self._fits[tests].learner.base_rate != learner.base_rate:
            cuts = {test: self.cuts[test] for test in learner.markers(self.cases)}
            self._fits[tests] = RuleFit(learner, self._training, cuts)
        fit = copy(self._fits[tests])
        fit.learner = learner
        return fit

    def held_out(self, learner: RuleLearner, replicates: "Merging | None" = None) -> Predictions:
        """The cells of its refits are those of the `replicates`."""
        refit = (lambda: replicates.held_out(learner)) if replicates else None
        return Predictions(self.cases, self._training.folds, self.fit(learner).held_out(), CROSS_VALIDATED, refit)
