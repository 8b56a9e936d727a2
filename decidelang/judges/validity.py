"""How well each judge's scores follow a criterion, and how much each case moves that figure."""

from typing import NamedTuple, Protocol

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.least_squares import centred, products, quotient

FEWEST_CASES = 5


class Scored(NamedTuple):
    """Scores that `judges` judges gave to cases, in order of judge."""

    judges: int
    judge: Array
    case: Array
    score: Array

    @staticmethod
    def by_one(scores: Array) -> "Scored":
        """From a score a case, NaN where there is none."""
        case = np.flatnonzero(~np.isnan(scores))
        return Scored(1, np.zeros_like(case), case, scores[case])

    def only(self, marked: Array) -> "Scored":
        return Scored(self.judges, self.judge[marked], self.case[marked], self.score[marked])

    def per_judge(self, values: Array) -> Array:
        """Sums along the last axis."""
        if values.ndim == 1:
            return np.bincount(self.judge, values, self.judges)
        starts, sums = np.flatnonzero(np.diff(self.judge, prepend=-1)), np.zeros((*values.shape[:-1], self.judges))
        sums[..., self.judge[starts]] = np.add.reduceat(values, starts, -1)
        return sums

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


class ValidityMeasure(Protocol):
    def __call__(self, scored: Scored, /) -> Validities: ...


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

    def __call__(self, scored: Scored, /) -> Validities:
        scored = scored.only(self.known[scored.case])
        if not len(scored.case):
            return Validities(np.full(scored.judges, np.nan), scored.judge, scored.case, scored.score, len(self.values))
        sizes = np.bincount(scored.judge, minlength=scored.judges)
        values, influence = (_areas if self.yes_no else _correlations)(scored, self.values[scored.case], sizes)
        values[sizes < FEWEST_CASES] = np.nan
        return Validities(values, scored.judge, scored.case, np.nan_to_num(influence), len(self.values))

    def in_training(self, scored: Scored, train: Array) -> Array:
        """(folds, judges): each judge's validity on the cases marked in each row of `train`, which are all known."""
        weights, truth = train[:, scored.case] * 1.0, np.nan_to_num(self.values)[scored.case]
        if self.yes_no:
            ill, well = weights * truth, weights * (1 - truth)
            pairs = scored.per_judge(ill) * scored.per_judge(well)
            return quotient(scored.per_judge(ill * _below(scored, well)), pairs)
        x, y = scored.standardised(scored.score), scored.standardised(truth)
        n, sx, sy, xx, yy, xy = (scored.per_judge(weights * each) for each in (1, x, y, x * x, y * y, x * y))
        spreads = (n * xx - sx**2) * (n * yy - sy**2)
        return quotient(n * xy - sx * sy, np.sqrt(spreads * (spreads > 1e-9)))


def _correlations(scored: Scored, truth: Array, sizes: Array) -> tuple[Array, Array]:
    x, y = scored.standardised(scored.score), scored.standardised(truth)
    r = np.clip(quotient(scored.per_judge(x * y), np.sqrt(scored.per_judge(x * x) * scored.per_judge(y * y))), -1, 1)
    scale = quotient(1.0, np.sqrt(sizes * np.maximum(sizes - 3, 1)))
    return r, (x * y - r[scored.judge] / 2 * (x * x + y * y)) * scale[scored.judge]


def _areas(scored: Scored, truth: Array, sizes: Array) -> tuple[Array, Array]:
    """With DeLong's placements."""
    ill = scored.per_judge(truth)
    well, (ill_below, well_below) = sizes - ill, _below(scored, np.stack([truth, 1 - truth]))
    area = quotient(scored.per_judge(truth * well_below), ill * well)
    ill, well = ill[scored.judge], well[scored.judge]
    placement = np.where(truth, quotient(well_below, well), 1 - quotient(ill_below, ill))
    alike = np.where(truth, ill, well)
    return area, quotient(placement - area[scored.judge], np.sqrt(alike * (alike - 1)), 0.0)


def _below(scored: Scored, weights: Array) -> Array:
    """For each entry, the weight of its judge's entries with a lower score, and half of that with the same."""
    order = np.lexsort((scored.score, scored.judge))
    judge, score = scored.judge[order], scored.score[order]
    new_judge = np.diff(judge, prepend=-1) > 0
    new = new_judge | (np.diff(score, prepend=score[0]) > 1e-12 * np.abs(score).max())
    tied = np.add.reduceat(weights[:, order], np.flatnonzero(new), 1)
    before, first = np.cumsum(tied, 1) - tied, new_judge[new]
    below = np.empty_like(weights)
    below[:, order] = (before + tied / 2 - before[:, first][:, np.cumsum(first) - 1])[:, np.cumsum(new) - 1]
    return below


def correlation_influence(first: Array, second: Array) -> Array:
    """Column by column, each case's influence on the correlation. Their squares add up to its variance."""
    cases = first.shape[-2]
    (left, _, left_squares), (right, _, right_squares) = centred(first), centred(second)
    left *= quotient(1.0, np.sqrt(left_squares), 0.0)[..., None, :]
    right *= quotient(1.0, np.sqrt(right_squares), 0.0)[..., None, :]
    influence = left * right - products(left, right)[..., None, :] / 2 * (left**2 + right**2)
    return np.nan_to_num(influence, copy=False) * np.sqrt(cases / max(cases - 3, 1))
