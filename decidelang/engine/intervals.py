"""Published confidence intervals. Each gives its limits at any level; `p_value_of` gives the test that agrees."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.tails import SMALLEST_P, beta_quantiles, normal_quantile, t_quantile, two_sided_p

Limits = tuple[float, float]
UNDEFINED: Limits = (math.nan, math.nan)


def interval_method(text: str, *sources: str, about: tuple[str, ...] = ()) -> Method:
    """A sentence of the one paragraph on intervals."""
    return Method("Intervals", text, sources, about)


KORN_GRAUBARD = (
    "Korn EL, Graubard BI (1998). Confidence intervals for proportions with small expected number of positive counts"
    " estimated from survey data. Survey Methodology 24, 193-201."
)
CLOPPER_PEARSON = interval_method(
    "Proportions under unequal sampling weights, those completed for missing results, and cross-validated"
    " sensitivities and specificities have Clopper and Pearson's intervals, at the effective sample size (Korn and"
    " Graubard).",
    "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits illustrated in the case of the binomial."
    " Biometrika 26, 404-413.",
    KORN_GRAUBARD,
)
WILSON = interval_method(
    "Proportions have Wilson score intervals.",
    "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the"
    " American Statistical Association 22, 209-212.",
)
KOOPMAN = interval_method(
    "Likelihood ratios have Koopman's score intervals, as do predictive values at a stated base rate, by Bayes'"
    " theorem.",
    "Koopman PAR (1984). Confidence intervals for the ratio of two binomial proportions. Biometrics 40, 513-517.",
    about=("lr_pos", "lr_neg", "lr", "ppv", "npv", "posterior"),
)
MCNEMAR = interval_method(
    "Paired differences in the share of right calls have McNemar's exact test, and the interval that agrees with it.",
    "McNemar Q (1947). Note on the sampling error of the difference between correlated proportions or percentages."
    " Psychometrika 12, 153-157.",
    "Fay MP, Lumbard K (2021). Confidence intervals for difference in proportions for matched pairs compatible with"
    " exact McNemar's or sign tests. Statistics in Medicine 40, 1147-1159.",
)
TANGO = interval_method(
    "Paired differences in sensitivity and specificity have Tango's score intervals.",
    "Tango T (1998). Equivalence test and confidence interval for the difference in proportions for the paired-sample"
    " design. Statistics in Medicine 17, 891-908.",
)
FIELLER = interval_method(
    "The cost at which two rules break even has Fieller's interval.",
    "Fieller EC (1954). Some problems in interval estimation. Journal of the Royal Statistical Society B 16, 175-185.",
    about=("break_even",),
)


class Interval(Protocol):
    @property
    def method(self) -> Method | None: ...

    def limits(self, level: float) -> Limits: ...


class Scale(NamedTuple):
    """The range of a figure, and the scale on which its interval is symmetric."""

    lowest: float = -math.inf
    highest: float = math.inf
    transformed: bool = False
    """By the logarithm or, with a highest value, by the logit over the range: for a correlation, Fisher's z."""

    def forward(self, value: Array | float) -> Array:
        if not self.transformed:
            return np.asarray(value, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            below_top = np.log(np.subtract(self.highest, value)) if math.isfinite(self.highest) else 0.0
            return np.log(np.subtract(value, self.lowest)) - below_top

    def back(self, value: float) -> float:
        if not self.transformed:
            return min(max(value, self.lowest), self.highest)
        odds = math.exp(min(value, 700))
        return self.lowest + (odds if math.isinf(self.highest) else (self.highest - self.lowest) * odds / (1 + odds))

    def slope(self, value: float) -> float:
        """The derivative of `forward`; infinite at an end of the range."""
        if not self.transformed:
            return 1.0
        return (
            1 / (value - self.lowest) + 1 / (self.highest - value) if self.lowest < value < self.highest else math.inf
        )

    @property
    def plain(self) -> "Scale":
        return Scale(self.lowest, self.highest)


ANY, AMOUNT, SHARE, SIGNED_SHARE = Scale(), Scale(0), Scale(0, 1), Scale(-1, 1)
LOG, LOGIT, FISHER_Z = Scale(0, math.inf, True), Scale(0, 1, True), Scale(-1, 1, True)


class Exact(NamedTuple):
    """A figure that is the same in any sample."""

    value: float
    method: None = None

    def limits(self, level: float) -> Limits:
        return self.value, self.value

    def p_value(self, null: float) -> float:
        return float(abs(self.value - null) <= TOLERANCE)


class ByLevel(NamedTuple):
    """Any interval, as a function of its level."""

    at: Callable[[float], Iterable[float]]
    method: Method | None = None

    def limits(self, level: float) -> Limits:
        low, high = self.at(level)
        return float(low), float(high)


class Student(NamedTuple):
    """Student's interval from a standard error; undefined without one.

    Where the variance rises with the true value, by `growth` for each unit, it is taken at the value tried, as in
    Wilson's interval.
    """

    value: float
    error: float
    df: float = math.inf
    scale: Scale = ANY
    method: Method | None = None
    growth: float = 0.0

    @property
    def _error(self) -> float:
        """On the scale of the interval; NaN if there is none to speak of."""
        usable = self.error > TOLERANCE * min(abs(self.value), 1) and self.df >= 1 and math.isfinite(self.value)
        error = self.error * self.scale.slope(self.value) if usable else math.nan
        return error if math.isfinite(error) else math.nan

    def limits(self, level: float) -> Limits:
        if math.isnan(error := self._error):
            return UNDEFINED
        t = t_quantile(level, self.df)
        shift = t * t * self.growth / 2
        centre, margin = float(self.scale.forward(self.value)) + shift, math.hypot(t * error, shift)
        return self.scale.back(centre - margin), self.scale.back(centre + margin)

    def p_value(self, null: float) -> float:
        if math.isnan(error := self._error):
            return math.nan
        distance = float(self.scale.forward(self.value) - self.scale.forward(null))
        return two_sided_p(distance / math.sqrt(max(error**2 - self.growth * distance, SMALLEST_P)), self.df)


class Wilson(NamedTuple):
    """A share of so many independent cases, each counting one `unit`.

    A `size` that was itself estimated, with `df`, is cut by (z / t)^2 (Korn and Graubard 1998), and kept `between` two
    others. The `method` may be Clopper and Pearson's instead, which is also that of the share beyond a sample's
    quantile (Wilks 1941).
    """

    share: float
    size: float
    df: float = math.inf
    between: Limits = (0.0, math.inf)
    unit: float = 1.0
    method: Method = WILSON

    def cases(self, level: float) -> float:
        size = self.size * (normal_quantile(level) / t_quantile(level, self.df)) ** 2
        return min(max(size, self.between[0]), self.between[1])

    def limits(self, level: float) -> Limits:
        if not (cases := self.cases(level)) > 0:
            return UNDEFINED
        share, z = self.share, normal_quantile(level)
        if self.method is CLOPPER_PEARSON:
            counts = (max(round(some * cases, 2), 0) for some in (share, 1 - share))
            low, short = (float(beta_quantiles(some, cases - some + 1, np.array([-z]))[0]) for some in counts)
            return low * self.unit, (1 - short) * self.unit
        pull = z**2 / cases
        centre, half = share + pull / 2, math.sqrt(pull * max(share * (1 - share) + pull / 4, 0))
        low, high = 0.0 if share <= 0 else centre - half, 1 + pull if share >= 1 else centre + half
        return low / (1 + pull) * self.unit, high / (1 + pull) * self.unit


class Koopman(NamedTuple):
    """The ratio of two independent shares, finite at one end where either is 0.

    With `odds`, it is the probability that follows when the ratio multiplies them.
    """

    top: Wilson
    bottom: Wilson
    odds: float | None = None
    method: Method = KOOPMAN

    def limits(self, level: float) -> Limits:
        top, bottom, top_cases, bottom_cases = self.top.share, self.bottom.share, *(s.cases(level) for s in self[:2])
        if not (top_cases > 0 and bottom_cases > 0 and top + bottom > 0):
            return UNDEFINED
        events, z = top * top_cases + bottom * bottom_cases, normal_quantile(level)

        def score(log_ratio: float) -> float:
            ratio = math.exp(log_ratio)
            linear = ratio * (top_cases + bottom * bottom_cases) + top * top_cases + bottom_cases
            root = math.sqrt(max(0.0, linear**2 - 4 * (top_cases + bottom_cases) * ratio * events))
            under = 2 * events / (linear + root)
            variance = ratio * under * (1 - ratio * under) / top_cases + ratio**2 * under * (1 - under) / bottom_cases
            return (top - ratio * bottom) / math.sqrt(max(variance, SMALLEST_P))

        low = math.exp(bisected(lambda at: score(at) > z, -50, 50, 40)) if top else 0.0
        high = math.exp(bisected(lambda at: score(at) > -z, -50, 50, 40)) if bottom else math.inf
        if (odds := self.odds) is None:
            return low, high
        return odds * low / (1 + odds * low), odds * high / (1 + odds * high) if bottom else 1.0


class Newcombe(NamedTuple):
    """The first of two independent shares less the second (Newcombe 1998, method 10)."""

    first: Wilson
    second: Wilson
    method: Method | None = None

    def limits(self, level: float) -> Limits:
        one, other = (self.first.share, self.second.share)
        (low, high), (under, over) = (s.limits(level) for s in self[:2])
        return one - other - math.hypot(one - low, over - other), one - other + math.hypot(high - one, other - under)


class Widened(NamedTuple):
    """An interval with a further, independent standard `error` on some scale (Zou and Donner's 2008 MOVER)."""

    interval: Interval
    value: float
    scale: Scale
    error: float

    @property
    def method(self) -> Method | None:
        return self.interval.method

    def limits(self, level: float) -> Limits:
        limits = self.interval.limits(level)
        centre, low, high = self.scale.forward(np.array([self.value, *limits])).tolist()
        if not math.isfinite(centre):
            return limits
        below, above = (math.hypot(end - centre, normal_quantile(level) * self.error) for end in (low, high))
        return self.scale.back(centre - below), self.scale.back(centre + above)


class Fieller(NamedTuple):
    """The ratio of two estimates that are above 0, from their variances and covariance."""

    top: float
    bottom: float
    variances: tuple[float, float]
    covariance: float
    df: float
    method: Method = FIELLER

    def limits(self, level: float) -> Limits:
        t2 = t_quantile(level, self.df) ** 2
        a, c = self.bottom**2 - t2 * self.variances[1], self.top**2 - t2 * self.variances[0]
        b = self.top * self.bottom - t2 * self.covariance
        root = math.sqrt(max(b * b - a * c, 0))
        return c / (b + root) if c > 0 else 0.0, (b + root) / a if a > 0 else math.inf


class Percentiles:
    """The middle of a figure's draws. Past the outermost draw, a tail is continued as a normal one."""

    def __init__(self, draws: Array, method: Method | None = None) -> None:
        self._draws, self.method = draws, method

    @cached_property
    def _sorted(self) -> Array:
        self._draws = np.sort(self._draws[~np.isnan(self._draws)])
        return self._draws

    @property
    def _outermost(self) -> float:
        """The normal deviate at which the outermost draws stand."""
        return normal_quantile(1 - 2 / (len(self._sorted) + 1))

    def limits(self, level: float) -> Limits:
        if len(draws := self._sorted) < 2:
            return UNDEFINED
        if (rank := math.ceil((1 - level) / 2 * (len(draws) + 1)) - 1) >= 1:
            return float(draws[rank - 1]), float(draws[-rank])
        middle, stretch = float(draws[len(draws) // 2]), normal_quantile(level) / self._outermost
        low, high = (end if end == middle else middle + (end - middle) * stretch for end in draws[[0, -1]].tolist())
        return low, high

    def p_value(self, null: float) -> float:
        if len(draws := self._sorted) < 2:
            return math.nan
        beyond = min(np.searchsorted(draws, null, "right"), len(draws) - np.searchsorted(draws, null, "left"))
        if beyond:
            return min(1.0, 2 * (int(beyond) + 1) / (len(draws) + 1))
        middle, nearest = float(draws[len(draws) // 2]), float(draws[0 if null < draws[0] else -1])
        return 0.0 if nearest == middle else two_sided_p(self._outermost * (null - middle) / (nearest - middle))


class McNemar(NamedTuple):
    """The paired difference (gained - lost) / cases, in some `unit` and plus a known `shift`: the exact test, and the
    melded interval."""

    gained: int
    lost: int
    cases: int
    unit: float = 1.0
    shift: float = 0.0
    method: Method = MCNEMAR

    def limits(self, level: float) -> Limits:
        clear = self.p_value(self.shift) < 1 - level
        low = _melded_limit(self.gained, self.lost, self.cases, level, clear and self.gained > self.lost)
        high = -_melded_limit(self.lost, self.gained, self.cases, level, clear and self.lost > self.gained)
        low, high = sorted(end * self.unit + self.shift for end in (low, high))
        return low, high

    def p_value(self, null: float) -> float:
        if null != self.shift:
            return by_inversion(self, null)
        fewer, more = sorted((self.gained, self.lost))
        if fewer == more:
            return 1.0
        total = fewer + more
        log_last = math.lgamma(total + 1) - math.lgamma(fewer + 1) - math.lgamma(more + 1) - total * math.log(2)
        steps = np.arange(min(fewer, 40 + 20 * math.isqrt(total)))
        return min(1.0, 2 * math.exp(log_last) * (1 + float(np.cumprod((fewer - steps) / (more + 1 + steps)).sum())))


@lru_cache(256)
def _melded_limit(gained: int, lost: int, cases: int, level: float, positive: bool) -> float:
    """The lower quantile of T (2 B - 1), for the discordant share T and the share B of those that are gains.

    Both have Clopper and Pearson's beta distributions, which are taken on a grid of normal deviates.
    """
    deviates, discordant = np.linspace(-6, 6, 81), gained + lost
    shares = beta_quantiles(discordant + (not positive), cases - discordant + positive, deviates)
    products = np.outer(shares, 2 * beta_quantiles(gained, lost + 1, deviates) - 1).ravel()
    distinct, place = np.unique(products, return_inverse=True)
    mass = np.bincount(place, np.exp(-np.add.outer(deviates**2, deviates**2) / 2).ravel())
    limit = float(np.interp((1 - level) / 2, (mass.cumsum() - mass / 2) / mass.sum(), distinct))
    return max(limit, TOLERANCE) if positive else min(limit, 0.0)


class Tango(NamedTuple):
    """The paired difference (gained - lost) / cases, by the score test at each value tried."""

    gained: int
    lost: int
    cases: int
    method: Method = TANGO

    def _score(self, tried: float) -> float:
        gained, lost, cases = self[:3]
        linear = (2 * cases - gained + lost) * tried - gained - lost
        loses = (math.sqrt(max(linear**2 + 8 * cases * lost * tried * (1 - tried), 0)) - linear) / (4 * cases)
        return (gained - lost - cases * tried) / math.sqrt(max(cases * (2 * loses + tried * (1 - tried)), SMALLEST_P))

    def limits(self, level: float) -> Limits:
        z, value = normal_quantile(level), (self.gained - self.lost) / self.cases
        low, high = (bisected(lambda tried: abs(self._score(tried)) <= z, value, far) for far in (-1, 1))
        return low, high

    def p_value(self, null: float) -> float:
        return two_sided_p(self._score(null))


def bisected(holds: Callable[[float], bool], low: float, high: float, halvings: int = 56) -> float:
    """The last point from `low` towards `high` at which something holds."""
    for _ in range(halvings):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def by_inversion(interval: Interval, null: float) -> float:
    """One less the level at which an interval just reaches `null`."""

    def leaves_out(deviate: float) -> bool:
        low, high = interval.limits(1 - two_sided_p(deviate))
        return null < low or null > high

    return math.nan if math.isnan(interval.limits(0.5)[0]) else two_sided_p(bisected(leaves_out, 1e-6, 7, 36))


def p_value_of(interval: Interval, null: float) -> float:
    """Two-sided: below 1 - level just when the limits leave `null` out. Some intervals have it in closed form."""
    return interval.p_value(null) if hasattr(interval, "p_value") else by_inversion(interval, null)
