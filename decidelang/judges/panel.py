"""Ratings of cases by judges, held sparsely so that an incomplete design costs only what it holds."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.judges.logistic_policy import LogisticFits, logistic_fits
from decidelang.judges.profiles import Profiles
from decidelang.judges.validity import Ratings
from decidelang.stats.least_squares import Design, quotient

BLOCK_SIZE = 200_000
_MOST_PASSES = 1000
_Items = TypeVar("_Items", list, Array)
GANZACH = (
    "Ganzach Y (2001). Nonlinear models of clinical judgment: communal nonlinearity and nonlinear accuracy."
    " Psychological Science 12, 403-407."
)


def batches(items: _Items, most: int) -> list[_Items]:
    """Of at least one item each."""
    return [items[first : first + max(most, 1)] for first in range(0, len(items), max(most, 1))]


class JudgesAlike(NamedTuple):
    """Groups of judges, where a group rated the same cases and so shares one design.

    `cases` is (groups, n), `judges` is (groups, m), and `cells` (groups, n, m) has positions in the panel's ratings.
    """

    cases: Array
    judges: Array
    cells: Array


@dataclass(frozen=True, eq=False)
class Panel:
    """A cell is one judge's mean `rating` of one case; cells are in order of judge, then case.

    `replicates` counts a cell's ratings and `within` is their sum of squares. Every case has at least one cell.
    If the ratings are `yes_no`, a cell's is its share of yeses, and "linear" means linear in the log odds.
    """

    judges: int
    cases: Profiles
    judge: Array
    case: Array
    rating: Array
    replicates: Array
    within: Array
    yes_no: bool = False

    @staticmethod
    def of(judges: int, cases: Profiles, judge: Array, case: Array, rating: Array) -> "Panel":
        """From single ratings in any order, with judges and cases numbered from 0."""
        key = judge.astype(np.int64) * len(cases) + case
        mean, replicates, within = rating, np.ones(len(key), dtype=int), np.zeros(len(key))
        if not (key[1:] > key[:-1]).all():
            order = np.argsort(key)
            starts = np.flatnonzero(np.diff(key[order], prepend=-1))
            if len(starts) < len(key):  # Replicates are added up in an order that the rows' does not change.
                order = np.lexsort((rating, key))
            judge, case, rating = judge[order[starts]], case[order[starts]], rating[order]
            replicates = np.diff(starts, append=len(key))
            mean = np.add.reduceat(rating, starts) / replicates
            within = np.add.reduceat((rating - np.repeat(mean, replicates)) ** 2, starts)
        composite = np.bincount(case, mean) / np.bincount(case)
        return Panel(judges, replace(cases, composite=composite), judge, case, mean, replicates, within)

    def only(self, cells: Array) -> "Panel":
        """The cells that are marked. Judges keep their numbers; cases are numbered anew, and keep their composite."""
        if cells.all():
            return self
        wanted = self.per_case(cells) > 0
        kept = {name: getattr(self, name)[cells] for name in ("judge", "rating", "replicates", "within")}
        case = (np.cumsum(wanted) - 1)[self.case[cells]]
        return replace(self, cases=self.cases.take(wanted, with_composite=True), case=case, **kept)

    def transformed(self, factor: Array, offset: Array) -> "Panel":
        """Each judge's ratings times that judge's `factor`, plus `offset`, and the composite of those."""
        rating = self.rating * factor[self.judge] + offset[self.judge]
        return replace(self._pooled_from(rating), rating=rating, within=self.within * factor[self.judge] ** 2)

    @cached_property
    def composite(self) -> "Panel":
        """The mean rating of each case, as a panel of one judge."""
        assert self.cases.composite is not None
        return replace(self.as_one_judge(self.cases.composite), yes_no=self.yes_no)

    def as_one_judge(self, ratings: Array) -> "Panel":
        every = np.arange(len(self.cases))
        return Panel.of(1, self.cases, np.zeros_like(every), every, ratings)

    @cached_property
    def sizes(self) -> Array:
        """How many cases each judge rated."""
        return np.diff(np.searchsorted(self.judge, np.arange(self.judges + 1)))

    @cached_property
    def means(self) -> Array:
        return self.judge_means(self.rating)

    @cached_property
    def deviations(self) -> Array:
        """Each rating less its judge's mean."""
        return self.rating - self.means.repeat(self.sizes)

    @property
    def ratings(self) -> Ratings:
        return Ratings(self.judges, self.judge, self.case, self.rating)

    @cached_property
    def levelled(self) -> Array:
        """Each rating less its judge's level, which matters only where judges saw different cases.

        Levels are those of the least-squares fit of judges and cases, by backfitting, unless they are mostly noise.
        Between judges whom no case links they stay as they start: the judges' means, shrunk by their reliability. A
        judge of one case has none.
        """
        sizes = self.sizes[self.sizes > 0]
        if self.complete or len(sizes) < 2 or sizes.max() < 2:
            return self.rating
        within = (self.deviations**2).sum() / (sizes - 1).sum()
        between = max(self.means[self.sizes > 0].var(ddof=1) - within * np.mean(1 / sizes), 0)
        reliability = quotient(between, between + quotient(within, self.sizes)) * (self.sizes > 1)
        level = np.nan_to_num((self.means - self.rating.mean()) * reliability)
        raters = np.bincount(self.case)[self.case]
        linked, spread = self.per_judge(raters > 1) * (self.sizes > 1), self.rating.std()
        for _ in range(_MOST_PASSES):
            left = self.rating - level[self.judge]
            left -= self.per_case(left)[self.case] / raters
            level += (step := quotient(self.per_judge(left), linked, 0.0))
            if np.abs(step).max() <= TOLERANCE * spread:
                break
        if (df := len(left) - len(self.cases) - np.count_nonzero(linked) + 1) > 0 and linked.any():
            noise = left @ left / df * np.mean(1 / self.per_judge(1 - 1 / raters)[linked > 0])
            level *= level[self.sizes > 0].var(ddof=1) > 2 * noise
        return self.rating - level[self.judge] + level[self.judge].mean()

    def with_levels_out(self) -> "Panel":
        """Of the composite, so that it does not reflect who happened to rate a case."""
        return self if self.complete else self._pooled_from(self.levelled)

    def _pooled_from(self, ratings: Array) -> "Panel":
        return replace(self, cases=replace(self.cases, composite=self.per_case(ratings) / np.bincount(self.case)))

    @property
    def complete(self) -> bool:
        return len(self.rating) == self.judges * len(self.cases)

    def per_judge(self, values: Array) -> Array:
        sums, some = np.zeros((self.judges, *values.shape[1:])), self.sizes > 0
        sums[some] = np.add.reduceat(values, (self.sizes.cumsum() - self.sizes)[some], dtype=float)
        return sums

    def judge_means(self, values: Array) -> Array:
        return quotient(self.per_judge(values).T, self.sizes).T

    def per_case(self, values: Array) -> Array:
        return np.bincount(self.case, values, len(self.cases))

    @cached_property
    def blocks(self) -> list[JudgesAlike]:
        """Each is small enough to work on quickly, and has judges enough to repay the setting up of a design."""
        starts, cues = np.cumsum(self.sizes) - self.sizes, len(self.cases.names)
        alike, shapes, blocks = defaultdict(list), defaultdict(list), []
        for judge, (start, size) in enumerate(zip(starts.tolist(), self.sizes.tolist())):
            if size:
                alike[size, self.case[start : start + size].tobytes()].append(judge)
        for (size, _), judges in alike.items():
            for group in batches(judges, max(BLOCK_SIZE // size, 3 * cues)):
                shapes[size, len(group)].append(group)
        for (size, width), groups in shapes.items():
            for members in batches(np.array(groups), BLOCK_SIZE // (max(size, cues) * (width + cues))):
                cells = starts[members][:, None, :] + np.arange(size)[:, None]
                blocks.append(JudgesAlike(self.case[cells[..., 0]], members, cells))
        return blocks

    def design(self, block: JudgesAlike) -> Design:
        return Design(self.cases.cues[block.cases])

    @cached_property
    def logistic(self) -> list[LogisticFits]:
        """For each of the `blocks`."""
        return [logistic_fits(self.design(b), self.rating[b.cells], self.replicates[b.cells]) for b in self.blocks]

    def of_logistic(self, figure: str) -> Array:
        """One of its figures that each cell has."""
        values = np.zeros(len(self.rating))
        for block, fits in zip(self.blocks, self.logistic):
            values[block.cells] = getattr(fits, figure)
        return values

    @cached_property
    def linear(self) -> "LinearFits":
        """Each judge's linear model, fitted on all of that judge's cases."""
        residual, leverage, spare = np.zeros(len(self.rating)), np.ones(len(self.rating)), np.zeros(self.judges)
        for block in self.blocks:
            design = self.design(block)
            free = block.cases.shape[1] - design.parameters[:, None]
            residual[block.cells] = design.residuals(self.rating[block.cells]) * (free > 0)[..., None]
            leverage[block.cells], spare[block.judges] = design.leverage, free
        if self.yes_no:
            # Judges who sometimes slip all miss the logistic curve alike, though they only add. That much is taken out.
            residual, bend = self.of_logistic("residual"), self.of_logistic("bend")
            by_case = self.per_case(bend)
            residual -= bend * quotient(by_case @ self.per_case(residual), by_case @ by_case - TOLERANCE, 0.0)
        return LinearFits(residual, leverage, spare)

    @cached_property
    def informative(self) -> Array:
        """The cells of judges with more cases than parameters; the residuals of the rest are zero by force."""
        return self.linear.spare[self.judge] > 0

    @cached_property
    def describable(self) -> Array:
        """The judges with cases enough for a policy. One who stopped early, with few to spare beside the parameters and
        beside the other judges, has weights so wild that they would swamp the average."""
        spare = self.linear.spare
        usual = np.median(spare[spare > 0]) if spare.any() else 0
        return (spare > 0) & ((2 * spare >= self.sizes) | (2 * spare >= usual))

    @cached_property
    def sds(self) -> Array:
        """The standard deviation of each judge's ratings of cases; 0 if they vary only by rounding error."""
        variances = self.judge_means(self.deviations**2)
        return np.sqrt(np.where(variances > 1e-24 * self.means**2, variances, 0))

    def of_judges(self, marked: Array) -> "Panel":
        """The judges who are marked, numbered anew."""
        if marked.all():
            return self
        kept = self.only(marked[self.judge])
        return replace(kept, judges=int(marked.sum()), judge=(np.cumsum(marked) - 1)[kept.judge])

    @property
    def overlaps(self) -> bool:
        """Whether any case has residuals from two judges."""
        return bool(self.per_case(self.informative).max() > 1)

    @property
    def communal_residual(self) -> Array:
        """The judges' mean residual on each case."""
        return self._without_rounding(quotient(self.per_case(self.linear.residual), self.per_case(self.informative)))

    @cached_property
    def others_residual(self) -> Array:
        """For each cell, the mean residual of the other judges on that case; 0 where there are none."""
        residual = self.linear.residual
        others = self.per_case(self.informative)[self.case] - self.informative
        return self._without_rounding(quotient(self.per_case(residual)[self.case] - residual, others, 0.0))

    def reference_residual(self, judge: Array, case: Array) -> Array:
        """This panel's mean residual on each `case`, less that of `judge`; either is -1 for one that it lacks."""
        keys, wanted = self.judge * len(self.cases) + self.case, judge * len(self.cases) + case
        cell = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        total, raters = self.per_case(self.linear.residual)[case], self.per_case(self.informative)[case]
        means = np.where(keys[cell] == wanted, self.others_residual[cell], quotient(total, raters, 0.0))
        return self._without_rounding(means * (case >= 0))

    def _without_rounding(self, means: Array) -> Array:
        """Residuals that cancel leave rounding error, which a regression would take for a cue."""
        return means * ~(np.abs(means) <= TOLERANCE * np.abs(self.linear.residual).mean())


class LinearFits(NamedTuple):
    """A residual and a leverage for each cell, and each judge's residual degrees of freedom."""

    residual: Array
    leverage: Array
    spare: Array
