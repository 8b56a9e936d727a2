"""How well each judge's scores follow a criterion, and how much each case moves that figure."""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.engine.discrimination import below, correlations, pairs
from decidelang.stats.arithmetic import ranked
from decidelang.stats.least_squares import centred, products, quotient
from decidelang.stats.rows import distinct_rows

FEWEST_CASES = 5


class Ratings(NamedTuple):
    """Scores that `judges` judges gave to cases, in order of judge."""

    judges: int
    judge: Array
    case: Array
    score: Array

    @staticmethod
    def by_one(scores: Array) -> "Ratings":
        """From a score a case, NaN where there is none."""
        case = np.flatnonzero(~np.isnan(scores))
        return Ratings(1, np.zeros_like(case), case, scores[case])

    def only(self, marked: Array) -> "Ratings":
        return Ratings(self.judges, self.judge[marked], self.case[marked], self.score[marked])

    def dealt_by(self, scores: Array) -> tuple[Array, Array, Array]:
        """Each judge's own answers, from 0 to 1, dealt out again in the order of other scores. Entries that tie share
        theirs: each has the lowest, the mean and the highest of them."""
        levels, rank = ranked(scores.round(9))
        tie = distinct_rows([(self.judge, self.judges), (rank, len(levels))])[1]
        rising = np.sort(2 * self.judge + self.score) - 2 * self.judge
        sizes = np.bincount(tie)
        starts = sizes.cumsum() - sizes
        return rising[starts][tie], (np.add.reduceat(rising, starts) / sizes)[tie], rising[starts + sizes - 1][tie]

    def per_judge(self, values: Array) -> Array:
        return np.bincount(self.judge, values, self.judges)

    def standardised(self, values: Array) -> Array:
        """Among each judge's own entries; 0 where they do not vary."""
        sizes = np.maximum(np.bincount(self.judge, minlength=self.judges), 1)
        means = self.per_judge(values) / sizes
        deviations = values - means[self.judge]
        variances = self.per_judge(deviations**2) / sizes
        return deviations * quotient(1.0, np.sqrt(variances * (variances > 1e-24 * means**2)), 0.0)[self.judge]


class Validities(NamedTuple):
    """A value a judge, NaN for one who has none. Each entry of `influence` is that of one `unit` (a case, or a group of
    cases) on the value of one `judge`, and their squares add up to its variance."""

    values: Array
    judge: Array
    unit: Array
    influence: Array
    units: int

    def mean(self, among: Array | None = None) -> Array:
        """The mean value of the judges marked, followed by each unit's influence on it; such arrays can be subtracted.

        One of those judges who has no value, as the scores do not vary, counts as 0.
        """
        among = ~np.isnan(self.values) if among is None else among
        by_unit = np.bincount(self.unit, self.influence * among[self.judge], self.units)
        return quotient(np.concatenate([[np.nansum(self.values[among])], by_unit]), among.sum())

    @property
    def variances(self) -> Array:
        return np.bincount(self.judge, self.influence**2, len(self.values))


class Criterion(NamedTuple):
    """`values` has one a case, NaN where it is not known. Validity is the AUC if it is `yes_no`, and otherwise r."""

    values: Array
    yes_no: bool

    @staticmethod
    def of(values: Array) -> "Criterion":
        return Criterion(values, bool(np.isin(values[~np.isnan(values)], (0, 1)).all()))

    @property
    def known(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def chance(self) -> float:
        return 0.5 * self.yes_no

    def __call__(self, ratings: Ratings, /) -> Validities:
        ratings = ratings.only(self.known[ratings.case])
        values, influence = self.figures(ratings, self.values[ratings.case], np.ones(len(ratings.case)))
        values[np.bincount(ratings.judge, minlength=ratings.judges) < FEWEST_CASES] = np.nan
        return Validities(values, ratings.judge, ratings.case, np.nan_to_num(influence), len(self.values))

    def of_calls(self, answers: Ratings, scores: Array) -> Validities:
        """Of the `answers` as dealt out by the scores, on average over the ways to break ties. Every case is known."""
        low, mean, high = answers.dealt_by(scores)
        up = quotient(mean - low, high - low, 0.0)
        split = np.flatnonzero(up)
        entry, weight = np.r_[: len(up), split], np.r_[1 - up, up[split]]
        both = Ratings(answers.judges, answers.judge[entry], answers.case[entry], np.r_[low, high[split]])
        values, influence = self.figures(both, self.values[both.case], weight)
        values[np.bincount(answers.judge, minlength=answers.judges) < FEWEST_CASES] = np.nan
        influence = np.bincount(entry, np.nan_to_num(influence) * weight)
        return Validities(values, answers.judge, answers.case, influence, len(self.values))

    def figures(self, ratings: Ratings, truth: Array, weight: Array) -> tuple[Array, Array]:
        """Each judge's validity, and each entry's influence on it, with the usual factor for a finite sample."""
        judge, sizes = ratings.judge, ratings.per_judge(weight)[ratings.judge]
        if not len(judge):
            return np.full(ratings.judges, np.nan), weight
        if not self.yes_no:
            r, influence = correlations(judge, ratings.score, truth, weight)
            influence *= np.sqrt(sizes / np.maximum(sizes - 3, 1))
            return np.append(r, np.full(ratings.judges - len(r), np.nan)), influence
        right, met = pairs(judge, ratings.score, truth == 1, weight)
        area = quotient(ratings.per_judge(weight * truth * right), ratings.per_judge(weight * truth * met))
        alike = sizes - met
        return area, quotient(quotient(right, met) - area[judge], np.sqrt(np.abs(alike * (alike - 1))), 0.0)

    def in_training(self, ratings: Ratings, train: Array) -> Array:
        """(fits, judges): how each judge's ratings, or for yes or no their ranks, correlate with the criterion under
        each row of weights."""
        ones = np.ones(len(ratings.score))
        score = next(below(ratings.judge, ratings.score, ones))[0] if self.yes_no else ratings.score
        x, y = ratings.standardised(score), ratings.standardised(np.nan_to_num(self.values)[ratings.case])
        n, sx, sy, xx, yy, xy = sums = np.zeros((6, len(train), ratings.judges))
        terms = np.array([ones, x, y, x * x, y * y, x * y])
        ends = np.searchsorted(ratings.judge, np.arange(ratings.judges + 1))
        for judge, own in enumerate(map(slice, ends[:-1], ends[1:])):
            sums[..., judge] = terms[:, own] @ train.T[ratings.case[own]]
        squares = (n * xx - sx**2) * (n * yy - sy**2)
        return quotient(n * xy - sx * sy, np.sqrt(squares * (squares > 1e-9)))


def correlation_influence(first: Array, second: Array) -> Array:
    """Column by column, each case's influence on the correlation. Their squares add up to its variance."""
    cases = first.shape[-2]
    (left, _, left_squares), (right, _, right_squares) = centred(first), centred(second)
    left *= quotient(1.0, np.sqrt(left_squares), 0.0)[..., None, :]
    right *= quotient(1.0, np.sqrt(right_squares), 0.0)[..., None, :]
    influence = left * right - products(left, right)[..., None, :] / 2 * (left**2 + right**2)
    return np.nan_to_num(influence, copy=False) * np.sqrt(cases / max(cases - 3, 1))
