"""What every learner offers, and the one function that scores it on cases it has not seen."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from decidelang.core.errors import NotApplicable
from decidelang.core.notes import Method, paragraph
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.engine.cases import Cases
from decidelang.engine.folds import Folds
from decidelang.stats.logistic import probability

OBSERVED, CROSS_VALIDATED, VALIDATED = "observed", "cross-validated", "validation"
_IMPUTED_ROUNDS = 10
_ARRAYS_A_ROUND = 32
SCORING_METHODS = {
    CROSS_VALIDATED: paragraph(
        "Cross-validation",
        "Whatever was learned from the data, such as a cut-off, a weight or the best test, was learned anew in each"
        " fold and scored on the cases held out.",
        "Stone M (1974). Cross-validatory choice and assessment of statistical predictions. Journal of the Royal"
        " Statistical Society B 36, 111-147.",
    ),
    VALIDATED: Method("Validation", "What was learned was scored, unchanged, on cases that it was not learned from."),
}


class Predicted(NamedTuple):
    """For each case: a call, the number of tests it took and their cost; a score that ranks it; and a probability or,
    for a numeric outcome, the value expected. A learner gives those that it has. NaN marks a case with no score.

    `values` are any others, along a further axis. To save room, `log_odds` may stand for both score and probability.
    """

    call: Array | None = None
    used: Array | None = None
    cost: Array | None = None
    score: Array | None = None
    expected: Array | None = None
    values: Array | None = None
    log_odds: Array | None = None

    def mapped(self, change: Callable[[Array], Array]) -> "Predicted":
        return Predicted._make(None if part is None else change(part) for part in self)

    @staticmethod
    def joined(parts: "Sequence[Predicted]", axis: int) -> "Predicted":
        return Predicted._make(None if each[0] is None else np.concatenate(each, axis) for each in zip(*parts))

    @staticmethod
    def stacked(batches: "Iterable[Predicted]", rounds: int) -> "Predicted":
        """From some rounds at a time, which need not all be held at once. What never varies takes no memory."""
        whole, done = dict[str, Array](), 0
        for batch in batches:
            for name, part in ((name, part) for name, part in batch._asdict().items() if part is not None):
                if len(part) == rounds:
                    return batch
                so_far = whole.setdefault(name, np.broadcast_to(part.flat[0], (rounds, *part.shape[1:])))
                if any(so_far.strides) or (part != so_far.flat[0]).any():
                    whole[name] = np.ascontiguousarray(so_far, np.result_type(so_far, part))
                    whole[name][done : done + len(part)] = part
            done += len(part)
        return Predicted(**whole)


class Training(NamedTuple):
    """The cases that each fit of a batch learns from: those marked `own`, less the ones that its fold holds out."""

    cases: Cases
    folds: Folds
    own: Array

    @staticmethod
    def whole(cases: Cases, own: Array | None = None) -> "Training":
        """A batch of one fit, which holds nothing out."""
        folds = cases.plan.once("no folds", lambda: Folds.none(cases.plan.counts, cases.plan.mass))
        return Training(cases, folds, np.ones(len(cases), dtype=bool) if own is None else own)

    def counts(self, kind: Array, kinds: int) -> Array:
        """(fits, kinds): the number of cases learned from, given each cell's kind."""
        return self._total(self.folds.counts, kind, kinds)

    def mass(self, kind: Array, kinds: int) -> Array:
        """Likewise, their weight."""
        return self._total(self.folds.weight, kind, kinds)

    def _total(self, amounts: Array, kind: Array, kinds: int) -> Array:
        return self.folds.training(amounts if self.own.all() else amounts * self.own[self.folds.cell], kind, kinds)

    def once(self, key: Hashable, make: Callable[[], Any], size: int = 0) -> Any:
        """As `Plan.once`, for what depends on these folds too."""
        fold = self.folds.fold
        # The folds are known by their place in memory, which stays theirs while they are kept beside the value.
        key = fold.ctypes.data, fold.shape, self.own.all() or np.packbits(self.own).tobytes(), key
        return self.cases.plan.once(key, lambda: (make(), fold), size)[0]


class Fit(Protocol):
    """What was learned in each fit of a batch."""

    def held_out(self) -> Predicted:
        """(rounds, entries): each entry of the folds, as predicted by the fit that it was held out of."""

    def predict(self, cases: Cases) -> Predicted:
        """(cells,): any cases with the same columns, from a batch of one. Their outcome is not read."""


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def slow(self) -> bool:
        """Whether each fit takes a search or a call of its own, so that fewer replicates are made."""

    def learns(self, cases: Cases) -> bool:
        """False if its predictions are fixed in advance, so that the cases at hand score them fairly."""

    def fit(self, training: Training) -> Fit: ...


@dataclass(frozen=True, eq=False)
class Predictions:
    """What was `made` of each entry of the `folds`, in arrays of (rounds, entries).

    Cross-validated ones can be made again in bootstrap replicates, which are then the rounds of their `refits`. For
    some of those replicates, `whole_fits` gives what a fit to all of each makes of the cases as they are.
    """

    cases: Cases
    folds: Folds
    made: Predicted
    scored: str = OBSERVED
    refit: "Callable[[], Predictions] | None" = None
    whole_fits: "Callable[[slice], Predictions] | None" = None

    @staticmethod
    def of(cases: Cases, made: Predicted, scored: str = OBSERVED) -> "Predictions":
        """From a prediction for each cell."""
        return Predictions(cases, Training.whole(cases).folds, made.mapped(lambda part: part[None]), scored)

    @cached_property
    def refits(self) -> "Predictions | None":
        return self.refit and self.refit()

    def _part(self, name: str) -> Array:
        values = getattr(self.made, name)
        assert values is not None, f"these predictions have no {name}"
        return values

    @property
    def call(self) -> Array:
        return self._part("call")

    @property
    def score(self) -> Array:
        return self._part("log_odds" if self.made.score is None else "score")

    @property
    def expects(self) -> bool:
        """Whether these have probabilities, or expected numbers, and not calls alone."""
        return self.made.expected is not None or self.made.log_odds is not None

    @property
    def expected(self) -> Array:
        if self.made.expected is None:
            return probability(self._part("log_odds").astype(float))
        return self.made.expected.astype(float, copy=False)

    @property
    def values(self) -> Array:
        return self._part("values")

    @property
    def usage(self) -> tuple[Array, Array]:
        """The number of tests given, and their cost."""
        return self._part("used"), self._part("cost")

    @property
    def present(self) -> Array:
        """Marks the entries that have the outcome."""
        return self.cases.present[self.folds.cell]

    @property
    def weight(self) -> Array:
        return np.broadcast_to(self.folds.weight.astype(float, copy=False), self.folds.fold.shape)

    def by_cell(self, values: Array) -> Array:
        """Each cell's mean, over its cases and the rounds, of a value that the entries have."""
        totals = (values * self.folds.counts).mean(0)
        return np.bincount(self.folds.cell, totals, len(self.cases)) / self.cases.plan.counts

    @property
    def batches(self) -> list[slice]:
        """Of its rounds, so few at a time that the arrays made from them stay small."""
        return chunks(self.folds.rounds, _ARRAYS_A_ROUND * len(self.folds.cell))

    def by_round(self, figures: "Callable[[Predictions], Array]") -> Array:
        """Figures that have a row for each round."""
        return np.concatenate([figures(self.in_rounds(rounds)) for rounds in self.batches])

    def cell_means(self, values: "Callable[[Predictions], Iterable[Array]]") -> list[Array]:
        """`by_cell`, of each of some values."""
        totals = defaultdict[int, Array](lambda: np.zeros(len(self.cases)))
        for some in map(self.in_rounds, self.batches):
            for place, each in enumerate(values(some)):
                np.add.at(totals[place], self.folds.cell, (each * some.folds.counts).sum(0, dtype=float))
        times = self.cases.plan.counts * self.folds.rounds
        return [np.divide(each, times, out=each) for each in totals.values()]

    def in_rounds(self, rounds: Array | slice) -> "Predictions":
        return Predictions(self.cases, self.folds.in_rounds(rounds), self.made.mapped(lambda x: x[rounds]), self.scored)

    def _throughout(self, change: "Callable[[Predictions], Predictions]") -> "Predictions":
        """With the same change here and in every replicate."""
        return replace(
            change(self),
            refit=self.refit and (lambda: change(self.refits)),  # type: ignore[arg-type]
            whole_fits=self.whole_fits and (lambda rounds: change(self.whole_fits(rounds))),  # type: ignore[misc]
        )

    def changed(self, change: "Callable[[Predictions], Predicted]") -> "Predictions":
        """With something else made of each entry."""
        return self._throughout(lambda each: replace(each, made=change(each)))

    def among(self, cells: Array) -> "Predictions":
        def taken(each: Predictions) -> Predictions:
            folds, entries = each.folds, cells[each.folds.cell]
            cell = (np.cumsum(cells) - 1)[folds.cell[entries]]
            folds = Folds(folds.size, cell, *(part[:, entries] for part in folds[2:]))
            return Predictions(each.cases.take(cells), folds, each.made.mapped(lambda x: x[:, entries]), self.scored)

        return self if cells.all() else self._throughout(taken)

    def judged_as(self, cases: Cases) -> "Predictions":
        """For the same cells, under the weights that these cases give them."""

        def reweighed(each: Predictions) -> Predictions:
            factor = (cases.plan.case_weight / each.cases.plan.case_weight)[each.folds.cell]
            return replace(each, cases=cases, folds=each.folds._replace(weight=each.folds.weight * factor))

        same = np.array_equal(cases.plan.case_weight, self.cases.plan.case_weight)
        return self._throughout((lambda each: replace(each, cases=cases)) if same else reweighed)

    def as_one_fold(self) -> "Predictions":
        """For scores that are the same in every fold, so that any two cases can be set against each other."""
        return self._throughout(lambda each: replace(each, folds=each.folds._replace(fold=0 * each.folds.fold)))

    @staticmethod
    def joined(cases: Cases, parts: "Sequence[tuple[Array, Predictions]]") -> "Predictions":
        """From those of each part of the cells. Parts have models of their own, so their cases rank by `expected`."""
        cells, each = zip(*parts)

        def side_by_side(some: Sequence[Predictions], rounds: int) -> Predictions:
            some = [part.in_rounds(np.arange(rounds) % part.folds.rounds) for part in some]
            cell = np.concatenate([np.flatnonzero(own)[part.folds.cell] for own, part in zip(cells, some)])
            shaped = [[np.broadcast_to(x, part.folds.fold.shape) for x in part.folds[2:]] for part in some]
            folds = Folds(some[0].folds.size, cell, *map(np.hstack, zip(*shaped)))
            risks = (part.expected if part.expects else None for part in some)
            made = [part.made._replace(score=own, expected=own, log_odds=None) for part, own in zip(some, risks)]
            return Predictions(cases, folds, Predicted.joined(made, 1), some[0].scored)

        def refit() -> Predictions:
            again = [part.refits or part._reweighed(slice(None)) for part in each]
            return side_by_side(again, min(part.folds.rounds for part in again))

        def whole_fits(rounds: slice) -> Predictions:
            return side_by_side(
                [(part.whole_fits or part._reweighed)(rounds) for part in each], rounds.stop - rounds.start
            )

        return replace(
            side_by_side(each, max(part.folds.rounds for part in each)),
            refit=refit if any(part.refit for part in each) else None,
            whole_fits=whole_fits if any(part.whole_fits for part in each) else None,
        )

    def _reweighed(self, rounds: slice) -> "Predictions":
        """The refits of predictions that would be the same in any replicate."""
        folds = self.cases.plan.whole_replicates(False, rounds)
        return replace(self.in_rounds(np.arange(folds.rounds) % self.folds.rounds), folds=folds)


def answered(*each: Predictions) -> list[Predictions]:
    """Predictions for the same cells, among those to which all of them give a score."""
    cells = np.ones(len(each[0].cases), dtype=bool)
    for predictions in each:
        cells[predictions.folds.cell[np.isnan(predictions.score.max(0))]] = False
    return [predictions.among(cells) for predictions in each]


def check_groups(learner: Learner, cases: Cases, fewest: int) -> None:
    """Learning takes both groups, and cross-validation two independent units of each."""
    groups, learns = cases.balanced_on(np.ones(len(cases), dtype=bool)), f"`{learner.name}` learns from the data"
    if not np.ptp(groups):
        remedy = "Use tests with fixed cut-offs, alone or with `any` or `all`."
        raise NotApplicable(f"{learns}, and all {cases.size:,} cases have the same outcome.", remedy)
    if (units := min(cases.plan.units(groups == each) for each in (0, 1))) < fewest:
        few = counted(units, "cluster" if cases.plan.clusters else "case")
        remedy = (
            "It takes two in each group to score it on a case it has not seen; use fixed tests with `any` or `all`."
        )
        raise NotApplicable(f"{learns}, and one group has only {few}.", remedy)


def cross_validated(
    learner: Learner,
    cases: Cases,
    own: Array,
    folds: int,
    repeats: int,
    centre: Array | None = None,
    imputed: Array | None = None,
    cells_a_fit: int = 0,
) -> Predictions:
    """Of every cell, by what is learned from the `own` cells of the other folds or, given each cell's `centre`, of the
    other centres. The cases of the cells that are `imputed` are predicted one by one."""
    check_groups(learner, cases.take(own), 2)
    plan, groups = cases.plan, cases.balanced_on(own)

    def held_out(dealt: Folds, doing: str) -> Predictions:
        if imputed is not None:
            dealt = Training(cases, dealt, imputed).once(
                "by case", partial(dealt.written_out, imputed), dealt.fold.size
            )
        batches = tracked(dealt.batches(cells_a_fit), f"{doing} {learner.name}")
        each = (learner.fit(Training(cases, batch, own)).held_out() for batch in batches)
        if dealt.weight.dtype == np.float32 and cases.outcome.yes_no:
            # A large study's replicates are kept in single precision.
            each = (one.mapped(lambda x: x.astype(np.float32) if x.dtype == float else x) for one in each)
        return Predictions(cases, dealt, Predicted.stacked(each, dealt.rounds), CROSS_VALIDATED)

    def whole_fits(rounds: slice) -> Predictions:
        found = held_out(plan.whole_replicates(learner.slow, rounds), "Refitting")
        weight = found.folds.counts[:1] * plan.case_weight[found.folds.cell]
        return replace(found, folds=found.folds._replace(weight=weight))

    def refit() -> Predictions:
        if centre is None:
            return held_out(plan.replicates(own, groups, learner.slow), "Refitting")
        return held_out(plan.whole_replicates(learner.slow).by_centre(centre), "Refitting")

    if centre is None:
        first = plan.folds(folds, repeats, own, groups)
    else:
        first = Folds.none(plan.counts, plan.mass)
        first = first._replace(fold=first.fold.repeat(1 if imputed is None else _IMPUTED_ROUNDS, 0)).by_centre(centre)
    return replace(held_out(first, "Cross-validating"), refit=cache(refit), whole_fits=whole_fits)
