"""Cross-validating rules on a large study, as on the small one whose cells are the cases that no fit tells apart."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.rule_learner import RuleFit, RuleLearner
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases
from decidelang.engine.folds import Folds
from decidelang.engine.learner import CROSS_VALIDATED, Predictions, Training
from decidelang.engine.plan import Plan
from decidelang.stats.rows import distinct_rows, sum_by

_SAMPLED = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class _MergedPlan(Plan):
    """It has the random draws of its `source`, whose cells have each a `place` in it, so that estimates from
    different mergings of one study still go together."""

    source: Plan
    place: Array

    def simulated(self, scores: Array) -> Array:
        return self.source.simulated(scores[self.place])

    @cached_property
    def bootstrap_weights(self) -> Array:
        return sum_by(self.place, self.source.bootstrap_weights * self.source.mass, len(self.counts)) / self.mass


class Merging:
    """Of independent cases of equal weight, in some rounds of folds. The cut-offs are learned before they merge."""

    def __init__(self, cases: Cases, folds: Folds, cutter: Cutter) -> None:
        self._whole, plan = Training(cases, folds, np.ones(len(cases), dtype=bool)), cases.plan
        self._cuts = {test: cutter.cuts(self._whole, test) for test, each in cases.columns.items() if not each.yes_no}
        bands = (self._cuts[t].bands(x.codes) if t in self._cuts else x.key for t, x in cases.columns.items())
        first, kind = distinct_rows([(plan.group, 2), *bands])
        counts = np.bincount(kind, plan.counts).astype(np.int64)
        self._kind = kind if folds.size else kind.astype(np.min_scalar_type(len(first)))
        merged = _MergedPlan(counts, plan.group[first], seed=plan.seed, source=plan, place=self._kind)
        columns = {test: column.take(first) for test, column in cases.columns.items()}
        self.cases = Cases(columns, cases.outcome.take(first), merged)
        self._fits: dict[tuple[str, ...], RuleFit] = {}

    def fit(self, learner: RuleLearner) -> RuleFit:
        """Rules of the same tests share their tables."""
        if (tests := learner.strategy.tests) not in self._fits:
            cuts = {test: self._cuts[test] for test in learner.markers(self.cases)}
            self._fits[tests] = RuleFit(learner, self._training, cuts)
        fit = copy(self._fits[tests])
        fit.learner = learner
        return fit

    def held_out(self, learner: RuleLearner, replicates: "Merging | None" = None) -> Predictions:
        """The cells of its refits are those of the `replicates`."""
        refit = (lambda: replicates.held_out(learner)) if replicates else None
        return Predictions(self.cases, self._training.folds, self.fit(learner).held_out(), CROSS_VALIDATED, refit)

    @cached_property
    def _training(self) -> Training:
        if not self._whole.folds.size:
            return Training.whole(self.cases)
        size, rounds, kinds = self._whole.folds.size, self._whole.folds.rounds, len(self.cases)
        fold, cell = np.divmod(np.arange(size * kinds), kinds)
        counts, weight = self._totals().reshape(2, rounds, -1)
        folds = Folds(size, cell, np.tile(fold.astype(np.int16), (rounds, 1)), counts, weight * (counts > 0))
        return Training(self.cases, folds, np.ones(kinds, dtype=bool))

    def _totals(self) -> Array:
        """(2, fits, kinds): the number and weight of the cases held out.

        From one point of a sweep to the next, most cells stay with the same others. So each of the last totals goes
        where a random one of its cells went, and only the cells that went elsewhere are counted again.
        """
        folds, kind, kinds, last = self._whole.folds, self._kind, len(self.cases), self._whole.once("totals", list)
        if last:
            went = np.empty(last[1].shape[-1], dtype=int)
            for cells in (slice(None), np.random.default_rng(0).integers(len(kind), size=_SAMPLED)):
                went[last[0][cells]] = kind[cells]
            entries = np.flatnonzero(((carried := went[last[0]]) != kind)[folds.cell])
            moved = Folds(folds.size, folds.cell[entries], *(each[:, entries] for each in folds[2:]))
            totals = sum_by(went, last[1], kinds) + _held_out(moved, kind, kinds) - _held_out(moved, carried, kinds)
        else:
            totals = _held_out(folds, kind, kinds)
        last[:] = kind, totals
        return totals


def _held_out(folds: Folds, kind: Array, kinds: int) -> Array:
    kind, rounds = kind[folds.cell], zip(*np.broadcast_arrays(*folds[2:]))
    slots = ((fold * np.intp(kinds) + kind, amounts) for fold, *amounts in rounds)
    totals = [[np.bincount(slot, each, folds.size * kinds) for each in amounts] for slot, amounts in slots]
    return np.swapaxes(totals, 0, 1).reshape(2, -1, kinds)
