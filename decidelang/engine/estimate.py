"""A figure with its uncertainty, and the one adjustment for many comparisons."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from decidelang.core.notes import Method, paragraph
from decidelang.core.progress import chunks
from decidelang.core.result import Claim
from decidelang.core.table import interval_columns
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.intervals import (
    AMOUNT,
    ANY,
    LOG,
    SIGNED_SHARE,
    UNDEFINED,
    ByLevel,
    Exact,
    Fieller,
    Interval,
    Limits,
    Percentiles,
    Scale,
    Student,
    interval_method,
    p_value_of,
)
from decidelang.stats.tails import two_sided_p

if TYPE_CHECKING:
    from decidelang.engine.influence import Influence

_SIMULATED_STUDIES = 2000
REFITTING = interval_method(
    "To allow for what was learned, the whole cross-validation was run again, with five folds, in Bayesian bootstrap"
    " replicates of the cases; an interval reaches at least as far as Student's from their standard deviation.",
    "Cai B, Luo Y, Guo X, et al. (2025). Bootstrapping the cross-validation estimate. Annals of Applied Statistics 19.",
)
MANY_COMPARISONS = paragraph(
    "Many comparisons",
    "The intervals and P values that a finding rests on allow for every comparison made, by Bonferroni's method."
    " Comparisons on the same cases count as fewer, by the distribution of their largest standardised difference.",
    "Hothorn T, Bretz F, Westfall P (2008). Simultaneous inference in general parametric models. Biometrical"
    " Journal 50, 346-363.",
)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value and the `intervals` that apply to it, of which the widest holds. With none it is exact.

    Estimates from the same evidence add and subtract, through each case's `influence` on them or through `draws` of the
    same uncertain figures. One that rests on something learned has `refits`, its value in each bootstrap replicate of
    the learning. Its limits and p value allow for so many `comparisons`.
    """

    value: float
    intervals: tuple[Interval, ...] = ()
    scale: Scale = ANY
    influence: "Influence | None" = None
    draws: Array | None = None
    refits: Array | None = None
    comparisons: float = 1.0
    sketch: tuple[Array, int] | None = None
    """What `compact` keeps of its influence: as `Plan.sketched` gives it, and the plan's seed."""

    @staticmethod
    def linearised(value: float, influence: "Influence", scale: Scale = ANY, refits: Array | None = None) -> "Estimate":
        intervals = (Exact(value),) if not (value or influence.varies) else influence.intervals(value, scale)
        return Estimate(value, intervals, scale, influence, None, refits)

    @staticmethod
    def drawn(value: float, draws: Array, scale: Scale = ANY, method: Method | None = None) -> "Estimate":
        return Estimate(value, (Percentiles(draws, method),), scale, draws=draws)

    @staticmethod
    def with_error(value: float, error: float, df: float = math.inf, growth: float = 0.0) -> "Estimate":
        return Estimate(value, (Student(value, error, df, growth=growth),))

    @staticmethod
    def with_limits(value: float, limits: Callable[[float], Any], method: Method | None = None) -> "Estimate":
        """From a function that gives its two limits at any level."""
        return Estimate(value, (ByLevel(limits, method),))

    def with_intervals(self, *intervals: Interval) -> "Estimate":
        return replace(self, intervals=intervals)

    def allowing_for(self, comparisons: float) -> "Estimate":
        return self if comparisons == self.comparisons else replace(self, comparisons=comparisons)

    def spanning(self, *others: "Estimate") -> "Estimate":
        """With an interval that holds the others' too, so that it differs from 0 only if all do, on the same side."""
        values = [each.value for each in (self, *others)]
        opposed = [Exact(0.0)] if min(values) < 0 < max(values) else []
        return self.with_intervals(*self.intervals, *(one for each in others for one in each._applying), *opposed)

    def __add__(self, other: "Estimate") -> "Estimate":
        if math.isnan(value := self.value + other.value):
            return UNKNOWN if self.intervals or other.intervals else Estimate(value)
        value = 0.0 if abs(value) <= TOLERANCE else value
        if self.influence is not None and other.influence is not None:
            total = Estimate.linearised(value, self.influence + other.influence, refits=self._refits_plus(other))
        elif self.draws is None and other.draws is None:
            assert not (self.intervals and other.intervals), "estimates from different evidence"
            total = Estimate(value)
        else:
            draws = np.asarray(sum(each.value if each.draws is None else each.draws for each in (self, other)))
            method = next(interval.method for each in (self, other) for interval in each.intervals)
            total = Estimate.drawn(value, np.where(np.abs(draws) <= TOLERANCE, 0, draws), method=method)
        return total.allowing_for(self.comparisons * other.comparisons)

    def __mul__(self, factor: float) -> "Estimate":
        draws, refits = (None if part is None else part * factor for part in (self.draws, self.refits))
        if self.influence is not None:
            scaled = Estimate.linearised(self.value * factor, self.influence * factor, refits=refits)
        elif draws is not None:
            scaled = Estimate.drawn(self.value * factor, draws, method=self.intervals[0].method)
        else:
            scaled = Estimate(self.value * factor, self.intervals if math.isnan(self.value) else ())
        return scaled.allowing_for(self.comparisons)

    def __sub__(self, other: "Estimate") -> "Estimate":
        with np.errstate(invalid="ignore"):
            return self + other * -1

    def less_other_rows(self, other: "Estimate") -> "Estimate":
        """Its difference from the same figure in another group, which has some of the same people or readers."""
        if math.isnan(value := self.value - other.value) or self.influence is None or other.influence is None:
            return UNKNOWN
        refits = None
        if self.refits is not None and other.refits is not None:
            refits = self.refits[: len(other.refits)] - other.refits[: len(self.refits)]
        influence = self.influence.less_other_rows(other.influence)
        return Estimate.linearised(round(value, 12) + 0.0, influence, SIGNED_SHARE, refits)

    def over(self, other: "Estimate") -> "Estimate":
        """Its ratio to another estimate of the same sign."""
        if self.draws is not None or other.draws is not None:
            top, bottom = (np.sign(other.value) * (e.value if e.draws is None else e.draws) for e in (self, other))
            with np.errstate(divide="ignore", invalid="ignore"):
                ratios = np.maximum(top, 0) / np.maximum(bottom, 0)
            return Estimate(self.value / other.value, (Percentiles(ratios),), AMOUNT)
        own, theirs, both = self.student, other.student, (self + other).student
        variances, sign = (own.error**2, theirs.error**2), math.copysign(1, other.value)
        most = own.error * theirs.error
        covariance = min(max((both.error**2 - sum(variances)) / 2, -most), most)
        interval = Fieller(self.value * sign, other.value * sign, variances, covariance, min(own.df, theirs.df))
        return Estimate(self.value / other.value, (interval,), AMOUNT)

    def _refits_plus(self, other: "Estimate") -> Array | None:
        """A figure that learns nothing moves in each replicate as its influence says."""
        if self.refits is None and other.refits is None:
            return None
        assert self.influence is not None and other.influence is not None
        own = self.value + self.influence.replicated() if self.refits is None else self.refits
        theirs = other.value + other.influence.replicated() if other.refits is None else other.refits
        return own[: len(theirs)] + theirs[: len(own)]

    @cached_property
    def _applying(self) -> tuple[Interval, ...]:
        if self.refits is None or math.isnan(self.value):
            return self.intervals
        scale = self.scale
        if scale.transformed and scale != LOG:
            # A share that misses 1 only by rounding error is at the end of its scale.
            each = np.append(self.refits, self.value).round(12)
            scale = scale.plain if ((each <= scale.lowest) | (each >= scale.highest)).any() else scale
        moved = scale.forward(self.refits)
        if not (error := _spread(moved := moved[np.isfinite(moved)])) > TOLERANCE:
            return self.intervals
        df = min(len(moved) - 1, math.inf if self.influence is None else self.influence.plan.df)
        return *self.intervals, Student(self.value, error / scale.slope(self.value), df, scale, REFITTING)

    def limits(self, level: float) -> Limits:
        if not self.intervals or math.isnan(self.value):
            return self.value, self.value
        each = [interval.limits(1 - (1 - level) / self.comparisons) for interval in self._applying]
        ends = [end for pair in each for end in pair if not math.isnan(end)]
        if not ends:
            return UNDEFINED
        return max(min(self.value, *ends), self.scale.lowest), min(max(self.value, *ends), self.scale.highest)

    def p_value(self, null: float = 0.0) -> float:
        if math.isnan(self.value):
            return math.nan
        each = [p_value_of(interval, null) for interval in self._applying or (Exact(self.value),)]
        if not (known := [p for p in each if not math.isnan(p)]):
            return math.nan
        return 1.0 if abs(self.value - null) <= TOLERANCE else min(1.0, max(known) * self.comparisons)

    def side(self, level: float, null: float = 0.0) -> int:
        """1 or -1 if the interval lies on that side of `null`, else 0."""
        low, high = self.limits(level)
        return int(low > null) - int(high < null)

    def quantiles(self, count: int) -> Array:
        """So many values, evenly spaced in probability, of which the middle ones span its interval at any level."""
        levels = 1 - 2 * np.geomspace(0.5 / count, 0.499, 40)
        low, high = np.transpose([self.limits(level) for level in levels.tolist()])
        tails = np.concatenate([(1 - levels) / 2, (1 + levels[::-1]) / 2])
        return np.interp((np.arange(count) + 0.5) / count, tails, np.append(low, high[::-1]))

    def columns(self, name: str, level: float) -> dict[str, float]:
        return interval_columns(name, (self.value, *self.limits(level))) if self.intervals else {name: self.value}

    @property
    def student(self) -> Student:
        """The largest of its standard errors, with that one's degrees of freedom."""
        found = [each for each in self._applying if isinstance(each, Student)]
        if self.draws is not None and np.isfinite(self.draws).any():
            found.append(Student(self.value, float(self.draws[np.isfinite(self.draws)].std())))
        return max(found, key=lambda each: each.error if each.error > 0 else 0, default=Student(self.value, 0.0))

    @property
    def methods(self) -> list[Method]:
        """How its interval was found."""
        return [] if math.isnan(self.value) else [each.method for each in self._applying if each.method]

    def compact(self) -> "Estimate":
        """Without what grows with the cases. It can still be adjusted, but not subtracted."""
        if (influence := self.influence) is None:
            return self
        sketch = influence.plan.sketched(influence.scores), influence.plan.seed
        return Estimate(self.value, self._applying, self.scale, comparisons=self.comparisons, sketch=sketch)


UNKNOWN = Estimate.with_error(math.nan, math.nan)
"""A figure that these cases cannot give."""


class Family:
    """Comparisons that share one error rate. The whole set is made `times` over, as in each group of `by`.

    `size` is how many independent comparisons they amount to. The claims made through it are gathered in `claims`.
    """

    def __init__(self, members: Iterable[Estimate] | int, level: float, times: float = 1) -> None:
        self.level, self.claims = level, list[Claim]()
        self.size = times * (max(members, 1) if isinstance(members, int) else _independent(list(members), level))

    @property
    def each_level(self) -> float:
        """The level of intervals that all hold together at the family's."""
        return 1 - (1 - self.level) / self.size

    def adjusted(self, estimate: Estimate) -> Estimate:
        return estimate.allowing_for(estimate.comparisons * self.size)

    def adjusted_p(self, p_value: float) -> float:
        return p_value if math.isnan(p_value) else min(1.0, p_value * self.size)

    def claim(self, figure: str, rule: str, estimate: Estimate, against: str = "", null: float = 0.0) -> Claim:
        """Whether a figure differs from `null`."""
        adjusted = self.adjusted(estimate)
        (low, high), p_value = adjusted.limits(self.level), adjusted.p_value(null)
        p_value = p_value if estimate.intervals else math.nan
        self.claims.append(Claim(figure, rule, against, estimate.value, low, high, p_value, low > null or high < null))
        return self.claims[-1]

    def test(self, figure: str, rule: str, p_value: float, value: float = math.nan, against: str = "") -> Claim:
        """A claim that rests on a test with no interval."""
        p_value = self.adjusted_p(p_value)
        self.claims.append(Claim(figure, rule, against, value, math.nan, math.nan, p_value, p_value < 1 - self.level))
        return self.claims[-1]

    @property
    def methods(self) -> list[Method]:
        return [MANY_COMPARISONS] if self.size > 1 else []


def _independent(estimates: list[Estimate], level: float) -> float:
    """How many independent comparisons would need as large a statistic as the largest of these (single-step max-t)."""
    estimates = [each for each in estimates if each.intervals and not math.isnan(each.value)]
    if len(estimates) < 2:
        return 1.0
    largest: Array | float = 0.0
    distinct, unrelated = set(), len(estimates)
    for errors in _errors([each.compact() for each in estimates]):
        known = np.isfinite(errors)
        unrelated -= int(known.sum() > 1)
        if (spread := _spread(errors[known], ddof=0)) > TOLERANCE:
            deviates = np.where(known, np.abs(errors - errors[known].mean()) / spread, 0).astype(np.float32)
            largest = np.maximum(largest, deviates)
            distinct.add(deviates[:16].round(4).tobytes())
    related = float(len(distinct))
    if related > 1:
        related = min(max((1 - level) / max(two_sided_p(float(np.quantile(largest, level))), 1e-300), 1), related)
    return max(1.0, related + unrelated)


def _errors(estimates: list[Estimate]) -> Iterator[Array]:
    """Each one's errors in simulated studies that are common to all estimates from its evidence, if it has any."""
    yield from (each.draws for each in estimates if each.draws is not None)
    sketches = [each.sketch for each in estimates if each.sketch]
    for some in chunks(len(sketches), _SIMULATED_STUDIES):
        weights, seeds = zip(*sketches[some])
        yield from np.array(weights, dtype=np.float32) @ _normal_draws(seeds[0], len(weights[0])).T


@lru_cache(maxsize=1)
def _normal_draws(seed: int, columns: int) -> Array:
    return np.random.default_rng([seed, 4]).standard_normal((_SIMULATED_STUDIES, columns), dtype=np.float32)


def _spread(values: Array, ddof: int = 1) -> float:
    """The standard deviation; 0 of fewer than two. For a few values, numpy's takes several times as long."""
    if len(values) < 2:
        return 0.0
    deviations = values - values.sum() / len(values)
    return math.sqrt(deviations @ deviations / (len(values) - ddof))
