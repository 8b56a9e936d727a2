"""Observed against predicted risk: on the whole, in tenths, and along a smooth curve."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.validity import mass_of
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.spread import Spread, spread_of
from decidelang.core.vector import POSITIVE, Array
from decidelang.stats.logistic import logistic, logit, probability

_BINS, _CURVE_POINTS = 200, 41
_NEAREST_EDGE = 0.005


class Curve(NamedTuple):
    predicted: Array
    observed: Array
    observed_low: Array
    observed_high: Array


def moved_in(risks: Array) -> Array:
    """A risk of 0 or 1 has no log odds. It is put half as far from that end as the nearest other, at most .005."""
    distance = np.minimum(risks, 1 - risks)
    edge = max(1e-15, min(_NEAREST_EDGE, distance[distance > 0].min(initial=1) / 2))
    return risks.clip(edge, 1 - edge)


def observed_expected(calls: Calls, base_rate: float | None, level: float) -> dict[str, float]:
    """The cases that occurred over those predicted, with an interval that is symmetric in its logarithm."""
    assert calls.probability is not None
    sample, risk = calls.sample, calls.by_cell(calls.probability)
    present, share = sample.outcome == POSITIVE, _to_population(calls, base_rate) / sample.mass.sum()
    observed, expected = float(share * sample.mass @ present), float(share * sample.mass @ risk)
    if not expected:
        return {"observed_expected": math.inf, "observed_expected_low": math.nan, "observed_expected_high": math.nan}
    influence = present / observed - risk / expected
    if base_rate is not None:
        influence -= (np.bincount(present, sample.mass * influence) / np.bincount(present, sample.mass))[present * 1]
    reach, found = spread_of(sample, influence * share).reach(level), observed / expected
    ends = found * np.exp(np.clip([-reach, reach], -300, 300))
    return {"observed_expected": found, "observed_expected_low": ends[0], "observed_expected_high": ends[1]}


def tenths(calls: Calls, base_rate: float | None) -> tuple[Array, Array]:
    """The mean predicted and observed risk in each tenth of the cases."""
    assert calls.probability is not None
    mass = mass_of(calls) * _to_population(calls, base_rate)[calls.cell]
    return _binned(calls.probability, calls.sample.outcome[calls.cell] == POSITIVE, mass, 10)[:2]


def smooth_curve(calls: Calls, base_rate: float | None, level: float) -> Curve:
    """Local logistic regression on the predicted log odds, over the middle 98% of them. None is 0 or 1."""
    assert calls.probability is not None
    sample, present = calls.sample, calls.sample.outcome == POSITIVE
    x, share, mass = _binned(logit(calls.probability), present[calls.cell], mass_of(calls), _BINS)
    if np.ptp(x) < 1e-9:
        return Curve(*np.zeros((4, 0)))
    cases, rarer = sample.counts.sum() / sample.copies, min(sample.cases) / sample.copies
    weight = mass * cases / mass.sum()
    width = 2 * math.sqrt(np.cov(x, aweights=weight, ddof=0)) * rarer**-0.2
    first, last = x[np.searchsorted(mass.cumsum() / mass.sum(), [0.01, 0.99])]
    at = np.linspace(first, last, _CURVE_POINTS)
    near = np.exp(-(((x - at[:, None]) / width) ** 2) / 2) + 1e-6
    line = logistic(x[:, None], near * weight * share, near * weight * (1 - share)).weights
    fitted = probability(line[:, :1] + line[:, 1:] * x)
    variance, terms = weight * fitted * (1 - fitted), np.stack([np.ones(near.shape), x - at[:, None]], axis=1)
    pull = np.linalg.pinv((terms * (near * variance)[:, None]) @ terms.transpose(0, 2, 1))[:, :1] @ terms
    residuals = calls.by_cell(present[calls.cell] - calls.probability)
    reach = np.sqrt(((pull[:, 0] * near) ** 2 * variance).sum(1)) * _inflation(calls, residuals, cases).reach(level)
    log_odds = line[:, 0] + line[:, 1] * at + (0 if base_rate is None else logit(base_rate) - logit(sample.base_rate))
    return Curve(*map(probability, (at, log_odds, log_odds - reach, log_odds + reach)))


def _inflation(calls: Calls, residuals: Array, cases: float) -> Spread:
    """How many times over weights and clusters raise the standard error of the mean residual."""
    mass = calls.sample.mass / calls.sample.mass.sum()
    deviations = residuals - mass @ residuals
    spread = spread_of(calls.sample, deviations / calls.sample.mass.sum())
    return spread._replace(error=max(1.0, spread.error / math.sqrt(max(mass @ deviations**2, 1e-300) / cases)))


def _to_population(calls: Calls, base_rate: float | None) -> Array:
    """What each cell's mass is multiplied by to give a stated base rate."""
    own = calls.sample.base_rate
    rate = own if base_rate is None else base_rate
    return np.where(calls.sample.outcome == POSITIVE, rate / own, (1 - rate) / (1 - own))


def _binned(values: Array, present: Array, mass: Array, bins: int) -> tuple[Array, Array, Array]:
    """Each bin's mean value, share with the target, and mass. The bins are about equal, and split no tie."""
    distinct, place = np.unique(values, return_inverse=True)
    tied = np.bincount(place, mass, len(distinct))
    middle = ((tied.cumsum() - tied / 2) / tied.sum()).round(9)
    place = np.unique((middle * bins).astype(int).clip(max=bins - 1), return_inverse=True)[1][place]
    total = np.bincount(place, mass)
    return np.bincount(place, mass * values) / total, (np.bincount(place, mass * present) / total).clip(0, 1), total
