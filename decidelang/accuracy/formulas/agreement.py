"""How near a formula's probabilities, or expected numbers, come to what happened in cases it had not learned from."""

import math

import numpy as np

from decidelang.accuracy.estimates import Estimates
from decidelang.accuracy.formulas.formula import AIM
from decidelang.accuracy.formulas.information import degrees_under_weights, variance_as_drawn
from decidelang.accuracy.formulas.validity import Validity, answered, instability, mass_of
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.spread import Spread, covariance_of, degrees_of, spread_of
from decidelang.core.quantities import ENDS
from decidelang.core.vector import POSITIVE, Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.least_squares import least_squares
from decidelang.stats.logistic import logistic, logit, probability

OF_YES_NO = ("auc", "brier", "calibration_intercept", "calibration_slope")
OF_NUMBERS = ("r", "rmse", "calibration_slope")
_SUREST = 1e-15


def performance(calls: Calls, base_rate: float | None, level: float) -> Estimates:
    """Each of OF_YES_NO, or of OF_NUMBERS, with its interval, among the cases that have a score."""
    (calls,), numeric = answered(calls), AIM in calls.sample.codes
    found = {name + end: math.nan for name in (OF_NUMBERS if numeric else OF_YES_NO) for end in ENDS}
    if sum(calls.sample.cases) < 2 or not (numeric or min(calls.sample.cases)):
        return found
    validity = Validity.of(calls)
    found |= _named(validity.name, validity.estimate, *validity.interval(level))
    if numeric:
        return found | _of_numbers(calls, level)
    return found | _named("brier", *_brier(calls, base_rate, level)) | calibration(calls, base_rate, level)


def calibration(calls: Calls, base_rate: float | None, level: float) -> Estimates:
    """The intercept, with the slope held at 1, and the slope. Every case has a probability, and both groups occur.

    Probabilities at a stated base rate are first moved to the sample's. For the slope, each fold's are moved to one.
    """
    assert calls.probability is not None
    aim, mass = (calls.sample.outcome[calls.cell] == POSITIVE) * 1.0, _counted(calls)
    log_odds = logit(calls.probability.clip(_SUREST, 1 - _SUREST))
    if base_rate is not None:
        levelled = log_odds = log_odds + logit(calls.sample.base_rate) - logit(base_rate)
    else:
        levelled = log_odds + logit(calls.sample.base_rate) - logit(_training_means(calls, aim).clip(1e-9, 1 - 1e-9))
    found: Estimates = {}
    for name, columns, offset in (("intercept", log_odds[:, None][:, :0], log_odds), ("slope", levelled[:, None], 0.0)):
        fit = logistic(columns, mass * aim, mass * (1 - aim), offset)
        fitted = probability(offset + fit.weights[0] + columns @ fit.weights[1:])
        if fit.kept[-1] and (name == "intercept" or np.ptp(levelled) > 1e-9):
            as_drawn = variance_as_drawn(calls.sample, aim > 0, fitted)
            spread = _last_weight(calls, columns, aim - fitted, fitted * (1 - fitted), as_drawn)
            reach = _slope_reach(calls, fit.weights[1], spread, level) if name == "slope" else spread.reach(level)
            found |= _named(f"calibration_{name}", *(fit.weights[-1] + np.array([0, -reach, reach])).round(12))
    return found


def _slope_reach(calls: Calls, slope: float, spread: Spread, level: float) -> float:
    """On the cases that a formula learned from, its slope is 1."""
    share = 0.0 if calls.fold is None else instability(1.0, slope, spread.error, spread.error)
    return spread.reach(level) * math.sqrt(1 + share)


def _named(name: str, *values: float) -> Estimates:
    return {name + end: float(value) + 0.0 for end, value in zip(ENDS, values)}


def _counted(calls: Calls) -> Array:
    mass = mass_of(calls)
    return mass * calls.cases.sum() / mass.sum()


def _training_means(calls: Calls, aim: Array) -> Array:
    """For each entry, the mean aim in the cases that its formula learned from; without folds, in these cases."""
    mass = mass_of(calls)
    if calls.fold is None:
        return np.full(len(aim), np.average(aim, weights=mass))
    held, total = (np.bincount(calls.fold, part) * calls.repeats for part in (mass, mass * aim))
    return ratio(mass @ aim - total, np.maximum(mass.sum() - held, 1e-300))[calls.fold]


def _last_weight(calls: Calls, columns: Array, residual: Array, variance: Array | float, own: Array | float) -> Spread:
    """The standard error of a regression's last weight: by the model's `own` information, or the sandwich if larger."""
    sample, mass = calls.sample, _counted(calls)
    error, df = math.sqrt(sample.copies / _information(columns, mass * own)[1]), degrees_of(sample)
    if sample.weight is not None or sample.cluster is not None:
        term, information = _information(columns, mass * variance)
        scores = calls.by_cell(term * residual) * sample.counts.sum() / sample.mass.sum()
        error = max(error, math.sqrt(covariance_of(sample, scores[:, None])[0, 0]) / information)
        df = min(df, degrees_under_weights(sample, scores[:, None]))
    return Spread(error, df)


def _information(columns: Array, variance: Array) -> tuple[Array, float]:
    """The last term, centred unless it is the intercept, and how much the cases say of its weight."""
    term = np.ones(len(variance))
    if columns.shape[1]:
        term = columns[:, 0] - np.average(columns[:, 0], weights=variance + 1e-300)
    return term, max(float(variance @ term**2), 1e-300)


def _brier(calls: Calls, base_rate: float | None, level: float) -> tuple[float, float, float]:
    sample, present = calls.sample, calls.sample.outcome == POSITIVE
    errors = calls.by_cell((calls.probability - present[calls.cell]) ** 2)
    if base_rate is None:
        return _mean(calls, errors, level)
    totals = np.bincount(present, sample.mass)
    means, shares = np.bincount(present, sample.mass * errors) / totals, np.array([1 - base_rate, base_rate])
    reach = spread_of(sample, (errors - means[present * 1]) * (shares / totals)[present * 1]).reach(level)
    return _positive(float(means @ shares), reach, 1.0)


def _mean(calls: Calls, errors: Array, level: float, most: float = 1.0) -> tuple[float, float, float]:
    mass = calls.sample.mass
    mean = float(np.average(errors, weights=mass))
    return _positive(mean, spread_of(calls.sample, (errors - mean) / mass.sum()).reach(level), most)


def _positive(mean: float, reach: float, most: float) -> tuple[float, float, float]:
    """A mean of squares is skewed, so its interval is symmetric in its logarithm."""
    factor = math.exp(reach / mean) if mean else 1.0
    return mean, mean / factor, min(most, mean * factor)


def _of_numbers(calls: Calls, level: float) -> Estimates:
    assert calls.probability is not None
    sample, mass = calls.sample, _counted(calls)
    aim = sample.markers[AIM].levels[sample.codes[AIM]][calls.cell]
    errors = np.where(np.abs(calls.probability - aim) > 1e-12 * np.abs(aim).max(), calls.probability - aim, 0)
    found = _named("rmse", *np.sqrt(_mean(calls, calls.by_cell(errors**2), level, math.inf)))
    levelled = (calls.probability - _training_means(calls, aim))[:, None]
    weights, kept = least_squares(levelled, aim, mass)
    if kept[1] and np.ptp(levelled) > 1e-9 * np.ptp(aim) and mass.sum() > 2:
        residual = aim - weights[0] - levelled @ weights[1:]
        spread = _last_weight(calls, levelled, residual, 1.0, (mass.sum() - 2) / max(mass @ residual**2, 1e-200))
        reach = _slope_reach(calls, weights[1], spread, level)
        found |= _named("calibration_slope", *(weights[1] + np.array([0, -reach, reach])).round(12))
    return found
