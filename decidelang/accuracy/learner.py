"""What every learner offers, and the one loop that scores it on cases it has not seen."""

from typing import NamedTuple, Protocol

import numpy as np

from decidelang.accuracy.fold_batch import FoldBatch
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.strategy import Fitted
from decidelang.accuracy.training import Training
from decidelang.core.errors import NotApplicable
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.core.words import counted


class Predictions(NamedTuple):
    """For each case: the call, how many tests it took, what they cost and, from a formula, a score and probability."""

    call: Array
    used: Array
    cost: Array
    score: Array | None = None
    probability: Array | None = None


class Predictor(Protocol):
    """Everything that was learned, cut-offs included."""

    @property
    def fitted(self) -> Fitted: ...

    def predict(self, cases: Sample) -> Predictions:
        """A prediction for each cell. The outcome is not read."""


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    def learns_from(self, sample: Sample) -> bool:
        """False if the calls are fixed in advance, so that the cases at hand score them fairly."""

    def fit(self, training: Training) -> Predictor:
        """Learn from every case."""

    def held_out(self, training: Training, batch: FoldBatch) -> Predictions:
        """For each entry of some folds, what `fit` would predict had it been given only that fold's training cases."""


class Calls(NamedTuple):
    """A learner's calls, as entries: `cases` cases of cell `cell` got `call`, from `used` tests costing `cost`.

    Under repeated cross-validation the entries are those of the folds: a case has several, whose counts add up to 1.
    """

    sample: Sample
    scored: str
    cell: Array
    cases: Array
    call: Array
    used: Array
    cost: Array
    score: Array | None = None
    probability: Array | None = None
    on_own_cases: "Calls | None" = None
    """Beside cross-validated calls, those of the predictor that was fitted on every case."""
    fold: Array | None = None
    repeats: int = 1

    @staticmethod
    def of(predictor: Predictor, sample: Sample, scored: str = "observed") -> "Calls":
        cells = np.arange(len(sample.counts))
        return Calls(sample, scored, cells, sample.counts.astype(float), *predictor.predict(sample))

    def _made(self, entries: Array) -> Predictions:
        scores = (None if part is None else part[entries] for part in (self.score, self.probability))
        return Predictions(self.call[entries], self.used[entries], self.cost[entries], *scores)

    def by_cell(self, values: Array) -> Array:
        """Each cell's mean of a value that its entries have."""
        return np.bincount(self.cell, self.cases * values, len(self.sample.counts)) / self.sample.counts

    def among(self, cells: Array) -> "Calls":
        entries = cells[self.cell]
        cell, own = (np.cumsum(cells) - 1)[self.cell[entries]], self.on_own_cases and self.on_own_cases.among(cells)
        made, fold = self._made(entries), None if self.fold is None else self.fold[entries]
        return Calls(self.sample.take(cells), self.scored, cell, self.cases[entries], *made, own, fold, self.repeats)

    def beside(self, other: "Calls") -> "Calls":
        """These calls on the entries of `other`, where that has more of them."""
        if self.scored == "cross-validated" or other.scored != "cross-validated":
            return self
        return Calls(self.sample, self.scored, other.cell, other.cases, *self._made(other.cell))


def check_both_groups(learner: Learner, sample: Sample) -> None:
    if learner.learns_from(sample) and not min(sample.cases):
        raise NotApplicable(
            f"`{learner.name}` learns from the data, and all {sum(sample.cases):,} cases have the same outcome.",
            "Use tests with fixed cut-offs, alone or with `any` or `all`.",
        )


def cross_validated(learner: Learner, training: Training) -> Calls:
    sample = training.sample
    if (fewest := min(sample.independent)) < 2:
        unit = "case" if sample.cluster is None else "cluster"
        raise NotApplicable(
            f"`{learner.name}` learns from the data, and one group has only {counted(fewest, unit)}.",
            "It takes two in each group to score it on a case it has not seen; use fixed tests with `any` or `all`.",
        )
    folds = training.folds()
    batches = tracked(FoldBatch.all_of(sample, folds), f"Cross-validating {learner.name}")
    parts = zip(*(learner.held_out(training, batch) for batch in batches))
    made = Predictions._make(None if part[0] is None else np.concatenate(part) for part in parts)
    cases = folds.cases / folds.repeats
    return Calls(sample, "cross-validated", folds.cell, cases, *made, None, folds.fold, folds.repeats)
