"""How accuracy differs between groups of studies, between tests given in the same studies, and along a covariate."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.pooling.fitting import ANGLE, MIDDLING_NODES, SDS, Fit
from decidelang.accuracy.pooling.summary import Pooled
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import SIGNED_SHARE, Limits, Student, by_inversion
from decidelang.stats.logistic import probability
from decidelang.stats.tails import SMALLEST_P, t_quantile, two_sided_p

_TINY = 1e-12
_ERRORS_AWAY = np.array([-4.0, -2, 2, 4])
"""Where a profile is found, in standard errors from its peak. Between them it is nearly straight."""


class Profile(NamedTuple):
    """A profile-likelihood interval, from the signed `roots` of the likelihood-ratio statistic at rising `values`."""

    peak: float
    values: Array
    roots: Array
    df: float
    method: None = None

    def limits(self, level: float) -> Limits:
        t, away = t_quantile(level, self.df), self.values - self.peak
        return self.peak + _along(-t, self.roots, away), self.peak + _along(t, self.roots, away)

    def p_value(self, null: float) -> float:
        return two_sided_p(_along(null - self.peak, self.values - self.peak, self.roots), self.df)


def _along(x: float, xs: Array, ys: Array) -> float:
    """By interpolation; past either end, along the line to it from the origin."""
    nearest = min(max(x, xs[0]), xs[-1])
    return float(np.interp(x, xs, ys) * (x / nearest if nearest else 1))


class Regression(Fit):
    """The bivariate model with covariates, from a row of counts and of `covariates` for each of the `studies`.

    Rows of one study share its random effects. Term 0 is the intercept.
    """

    def __init__(self, studies: Array, right: Array, total: Array, covariates: Array) -> None:
        study, row = np.unique(studies, return_inverse=True)[1], np.tril(studies[:, None] == studies, -1).sum(1)

        def by_study(values: Array) -> Array:
            laid_out = np.zeros((study.max() + 1, row.max() + 1, values.shape[1]))
            laid_out[study, row] = values
            return laid_out

        design = by_study(np.column_stack([np.ones(len(study)), covariates]))
        super().__init__(by_study(right), by_study(total), design, MIDDLING_NODES)
        self.terms = design.shape[2]

    def combined(self, side: int, weights: Array) -> tuple[float, float]:
        """A weighted sum of a side's coefficients, and its standard error."""
        variance = weights @ self.covariance[side::2, side::2] @ weights
        return float(weights @ self.parameters[side:-3:2]), math.sqrt(variance)

    def _statistics(self, side: int, values: Array) -> Array:
        """Of the likelihood ratio, with all of a side's covariates' coefficients held at each value in turn."""
        start, held = np.tile(self.parameters, (len(values), 1)), np.zeros(len(self.parameters), dtype=bool)
        held[2 + side : -3 : 2] = True
        start[:, side] += (start[:, held] - values[:, None]) @ self.design[self.total[..., side] > 0, 1:].mean(0)
        start[:, SDS], start[:, ANGLE] = start[:, SDS].clip(0.2), start[:, ANGLE].clip(0.2, np.pi - 0.2)
        start[:, held] = values[:, None]
        return 2 * np.maximum(self.height - self.climbed(start, MIDDLING_NODES, 1e-4, held).height, 0)

    def df(self, side: int) -> float:
        """Left between studies; infinite if each has every term, so that the covariates vary only within them."""
        rows = np.count_nonzero(self.total[self.seen[:, side], :, side], axis=1)
        return math.inf if (rows == self.terms).all() else max(len(rows) - self.terms, 1)

    def _corrected(self, side: int, statistics: Array) -> Array:
        """F times its first degrees of freedom, as it follows from the likelihood ratio in a normal linear model."""
        if math.isinf(df := self.df(side)):
            return statistics
        return np.asarray(df * np.expm1(np.minimum(statistics / self.studies[side], 500)))

    def effect(self, side: int, unit: float = 1) -> tuple[Estimate, float]:
        """Of the one covariate, if it was divided by this `unit`; and the likelihood ratio's uncorrected p value."""
        value, error = self.combined(side, np.array([0, 1]))
        values = np.append(0, value + min(error, 2) * _ERRORS_AWAY)
        statistics = self._statistics(side, values)
        roots = np.sign(values - value) * np.sqrt(self._corrected(side, statistics))
        values, order = np.unique(np.append(value, values), return_index=True)
        roots = np.maximum.accumulate(np.append(0, roots)[order]) + 1e-9 * (values - value)
        profile = Profile(value / unit, values / unit, roots, self.df(side))
        return Estimate(profile.peak, (profile,)), two_sided_p(math.sqrt(statistics[0]))

    def any_effect(self, side: int) -> tuple[float, float]:
        """The p value for all the covariates at once, with the correction and without."""
        from scipy.special import chdtrc, fdtrc

        statistic, count, df = self._statistics(side, np.zeros(1)), self.terms - 1, self.df(side)
        plain = max(float(chdtrc(count, statistic[0])), SMALLEST_P)
        corrected = float(fdtrc(count, df, self._corrected(side, statistic)[0] / count)) if df < math.inf else 0.0
        return max(corrected, plain), plain


class Contrast(NamedTuple):
    """One side in the `second` group less that in the `first`, from so many `studies`. It is `direct` if all have both.

    `middle` is the point between the two logits whose error is unrelated to their difference's. It lies `share` of the
    way from the first. It is `uneven` if the groups' own fits give a difference that the shared model rules out.
    """

    side: int
    first: int
    second: int
    direct: bool
    studies: int
    logit_diff: Estimate
    se: float
    lr_p_value: float
    middle: Student
    share: float
    uneven: bool
    method: None = None

    def _both(self, middle: float, gap: float) -> Array:
        return probability(middle + gap * np.array([-self.share, 1 - self.share]))

    def _at(self, middle: float, gap: float) -> float:
        return np.diff(self._both(middle, gap)).item()

    @property
    def fitted(self) -> dict[str, float]:
        """The two groups' figures, in the model that they share."""
        return dict(zip(("first", "second"), self._both(self.middle.value, self.logit_diff.value).tolist()))

    @property
    def difference(self) -> Estimate:
        """In sensitivity or specificity itself. The contrast is its interval."""
        return Estimate(self._at(self.middle.value, self.logit_diff.value), (self,), SIGNED_SHARE)

    def limits(self, level: float) -> Limits:
        """Recovered from those of its two parts (Zou and Donner 2008); on the log scale where they lie towards 0, so
        that they hold 0 just when the logits' do."""
        middle, gap, found = self.middle.value, self.logit_diff.value, []
        value = self._at(middle, gap)
        ends = self.middle.limits(level)
        widest = min(max(gap * (self.share - 0.5), ends[0]), ends[1])
        moved = [value, *(self._at(each, gap) for each in (*ends, widest))]
        for sign, end, other in zip((-1, 1), self.logit_diff.limits(level), (min(moved), max(moved))):
            own = self._at(middle, end)
            if sign * value < 0 and own * value > 0:
                shrunk = math.hypot(math.log(own / value), math.log(max(other / value, _TINY)))
                found.append(value * math.exp(-shrunk))
            else:
                found.append(value + sign * math.hypot(own - value, other - value))
        return found[0], found[1]

    def p_value(self, null: float) -> float:
        return by_inversion(self, null) if null else self.logit_diff.p_value()


class Comparison:
    """Of groups that each have two studies or more. A difference must stand in two analyses to be clear.

    In the first, the groups share one model. The second takes each group's own fit, and so lets the groups vary by
    different amounts, and a difference vary from study to study.
    """

    def __init__(self, arms: Sequence[Pooled]) -> None:
        self.arms, self.keys = arms, np.concatenate([arm.keys for arm in arms])
        self.rows_a_study = np.unique(self.keys, return_counts=True)[1]

    @cached_property
    def _model(self) -> Regression:
        groups = np.repeat(np.eye(len(self.arms)), [len(arm.keys) for arm in self.arms], 0)
        right, total = np.concatenate([(arm.right[:, 0], arm.total[:, 0]) for arm in self.arms], 1)
        return Regression(self.keys, right, total, groups[:, 1:])

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """For each pair: from the studies that give a side for both, if two or more do; and from all, if others do."""
        found = []
        for first, second in combinations(range(len(self.arms)), 2):
            pair = self.arms[first], self.arms[second]
            both = [np.intersect1d(*(arm.keys[arm.seen[:, side]] for arm in pair)) for side in (0, 1)]
            if max(map(len, both)) > 1 and all(map(len, both)):
                paired = tuple(arm.among(both) for arm in pair)
                direct = self if paired == tuple(self.arms) else Comparison(paired)
                found += [each._replace(first=first, second=second) for each in direct._between(0, 1, True)]
                if paired == pair:
                    continue
            found += self._between(first, second, False)
        return found

    def overall(self, side: int) -> tuple[float, float]:
        """The p value that all the groups are alike, and the likelihood ratio's own. Where studies have several of the
        groups, the pairs must show it too by Simes' test, as they allow for differences that vary."""
        of_all_studies = {(each.first, each.second): each for each in self.contrasts if each.side == side}
        pairs = sorted(each.logit_diff.p_value() for each in of_all_studies.values())
        if not pairs or not self._model.modelled[side]:
            return (1.0, 1.0) if pairs else (math.nan, math.nan)
        p_value, plain = self._model.any_effect(side)
        simes = min(len(pairs) * own / rank for rank, own in enumerate(pairs, 1))
        return max(p_value, simes if self.rows_a_study.max() > 1 else 0), plain

    def _between(self, first: int, second: int, direct: bool) -> Iterator[Contrast]:
        one, other = self.arms[first], self.arms[second]
        for side in (0, 1):
            if min(one.studies[side], other.studies[side]) < 2 or one.scattered[side] or other.scattered[side]:
                continue
            studies = len(np.union1d(one.keys[one.seen[:, side]], other.keys[other.seen[:, side]]))
            apart, middle, share = self._apart(one, other, side, studies)
            gap, error, lr_p_value = apart, apart.student.error, math.nan
            if len(self.arms) == 2 and self._model.modelled[side]:
                shared, lr_p_value = self._model.effect(side)
            if one.modelled[side] and other.modelled[side]:
                rows = np.eye(len(self.arms))[[first, second]]
                rows[:, 0] = 1
                value, error = self._model.combined(side, rows[1] - rows[0])
                if len(self.arms) > 2:
                    shared = Estimate.with_error(value, error, self._model.df(side))
                gap = shared.spanning(apart)
                middle = middle._replace(value=self._model.combined(side, [1 - share, share] @ rows)[0])
            uneven = two_sided_p((gap.value - apart.value) / error) < 1 - one.level
            yield Contrast(side, first, second, direct, studies, gap, error, lr_p_value, middle, share, uneven)

    def _apart(self, one: Pooled, other: Pooled, side: int, studies: int) -> tuple[Estimate, Student, float]:
        """Welch's test on two groups' own logits; and a contrast's `middle` and `share`.

        Shared studies correlate the two, as their influences do (Pipper et al. 2012). A few studies may agree by
        chance, so unless all are shared no group is taken to vary less than the groups do on average.
        """
        logits = [arm.logit(side) for arm in (one, other)]
        sizes = np.array([arm.studies[side] for arm in self.arms])
        usual = sizes @ [arm.sd[side] ** 2 for arm in self.arms] / (sizes - 1).sum()
        paired = all(logit.df == studies - 1 for logit in logits)
        a, b = (max(logit.error**2, 0 if paired else usual / (logit.df + 1)) for logit in logits)
        _, here, there = np.intersect1d(one.keys, other.keys, return_indices=True)
        own, theirs = (arm.influence[:, side] * arm.modelled[side] for arm in (one, other))
        both = own[here] @ theirs[there] * math.sqrt(a * b / max((own @ own) * (theirs @ theirs), 1e-30))
        variance = max(a + b - 2 * both, _TINY)
        df = min((a + b) ** 2 / (a * a / logits[0].df + b * b / logits[1].df), studies - 1)
        differ = one.estimates[side] != other.estimates[side]
        gap, share = float(differ) * (logits[1].value - logits[0].value), min(max((a - both) / variance, 0), 1)
        error = math.sqrt(max((1 - share) ** 2 * a + share**2 * b + 2 * share * (1 - share) * both, _TINY))
        middle = Student(logits[0].value + share * gap, error, df)
        return Estimate.with_error(gap, math.sqrt(variance), df), middle, share
