"""How near predicted risks, or expected numbers, come to what happened: on the whole, in tenths, and along a curve."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.engine.cases import Cases
from decidelang.engine.discrimination import discrimination, measure_of
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.influence import Influence
from decidelang.engine.intervals import ANY, LOG, LOGIT, SHARE, ByLevel, Student, Widened, interval_method
from decidelang.engine.learner import Predictions, answered
from decidelang.engine.means import BaseRate, Means, overall
from decidelang.stats.arithmetic import ratio
from decidelang.stats.logistic import logistic, logit, probability

OF_YES_NO = ("auc", "brier", "calibration_intercept", "calibration_slope")
OF_NUMBERS = ("r", "rmse", "calibration_slope")
WALD = interval_method("Calibration intercepts and slopes have Wald intervals.")
SHRINKAGE = interval_method(
    "Cross-validation understates a calibration slope, so its interval also spans the slopes that models fitted in"
    " bootstrap replicates have in the original cases.",
    "Riley RD, Snell KIE, Martin GP, et al. (2021). Penalization and shrinkage methods produced unreliable clinical"
    " prediction models especially when sample size was small. Journal of Clinical Epidemiology 132, 88-96.",
)
_SUREST = 1e-15
_BINS, _CURVE_POINTS = 200, 41
_NEAREST_EDGE = 0.005

_Fitted = tuple[Array, Array, Array, Array]
"""Of each entry in a regression: its term, residual and variance, and the information that the model gives it."""


def performance(predictions: Predictions, rate: BaseRate | None) -> dict[str, Estimate]:
    """Each of OF_YES_NO and `observed_expected`, or of OF_NUMBERS, among the cases that have a score."""
    (predictions,), yes_no = answered(predictions), predictions.cases.outcome.yes_no
    found = dict.fromkeys((*OF_YES_NO, "observed_expected") if yes_no else OF_NUMBERS, UNKNOWN)
    if predictions.cases.size < 2 or (yes_no and not min(predictions.cases.sizes)):
        return found
    found[measure_of(predictions.cases)] = discrimination(predictions)
    if yes_no:
        found |= _some(errors(predictions, rate), "brier", "observed_expected")
        return found | recalibration(predictions, rate)
    return found | _some(errors(predictions, None), "rmse") | _linear_slope(predictions)


def _some(means: Means, *names: str) -> dict[str, Estimate]:
    return {name: means[name] for name in names}


def errors(predictions: Predictions, rate: BaseRate | None) -> Means:
    """`brier` and `rmse`, from the mean squared error, and `observed_expected`. Each is skewed, so is taken on logs."""

    def values(each: Predictions) -> list[Array]:
        outcome, expected = each.cases.outcome.numbers[each.folds.cell], each.expected
        off = expected - outcome
        return [np.where(np.abs(off) > 1e-12 * np.abs(outcome).max(), off**2, 0), expected]

    def function(means: Array, rates: Array) -> dict[str, Array]:
        squared, expected = overall(means, rates)
        return {"brier": squared, "rmse": np.sqrt(squared), "observed_expected": ratio(rates, expected)}

    return Means(predictions, values, function, rate, {"brier": LOGIT, "rmse": LOG, "observed_expected": LOG})


def observed_expected(everyone: Cases, risks: Array) -> Estimate:
    """Under follow-up: the Kaplan-Meier risk over the mean of the `risks` of everyone, censored or not."""
    plan, known, observed = everyone.plan, everyone.known, everyone.base_rate
    by_observed = Influence(*plan.uncensored(known * (everyone.present - observed) / (plan.mass @ known)))
    mass = by_observed.plan.mass
    expected = float(np.average(risks, weights=mass))
    by_expected = replace(by_observed, scores=(risks - expected) / mass.sum())
    influence = (by_observed + by_expected * (-observed / expected)) * (1 / expected)
    return Estimate.linearised(observed / expected, influence, LOG)


def recalibration(predictions: Predictions, rate: BaseRate | None) -> dict[str, Estimate]:
    """Cox's (1958) intercept, with the slope held at 1, and slope. Risks at a stated rate are moved to the sample's."""

    def log_odds(each: Predictions) -> Array:
        found = _log_odds(each)
        if rate is not None:
            found += np.log(ratio(each.weight @ each.present, each.weight @ ~each.present))[:, None] - logit(rate.value)
        return found

    def lines(each: Predictions, sloped: bool, pooled: bool = False) -> Array:
        """(rounds, 2), or one row for all the rounds: the intercept and the slope."""
        x, mass, present = log_odds(each), _counted(each, pooled), each.present
        if pooled:
            x, mass, present = x.reshape(1, -1), mass.astype(x.dtype).reshape(1, -1), np.tile(present, len(x))
        line = logistic(x[..., None][..., : int(sloped)], present, ~present, x, weight=mass)
        if not sloped:
            return np.insert(line.weights, 1, 1, axis=1)
        return np.where((line.kept[:, 1] & (np.ptp(x, axis=1) > 1e-9))[:, None], np.add(line.weights, (0, 1)), np.nan)

    def estimate(sloped: bool) -> Estimate:
        (line,) = lines(predictions, sloped, pooled=True)

        def fitted(some: Predictions) -> _Fitted:
            x = log_odds(some)
            risk = probability(line[0] + line[1] * x)
            return x, some.present - risk, risk * (1 - risk), variance_as_drawn(some.cases, some.present, risk)

        found = _last_weight(predictions, line[int(sloped)], fitted, sloped)
        return _refitted(predictions, found, lambda some: lines(some, sloped)[:, int(sloped)], sloped)

    intercept = estimate(sloped=False)
    if rate and rate.error:
        error, value = rate.error * LOGIT.slope(rate.value), intercept.value
        intercept = intercept.with_intervals(*(Widened(each, value, ANY, error) for each in intercept.intervals))
    return {"calibration_intercept": intercept, "calibration_slope": estimate(sloped=True)}


def _refitted(
    predictions: Predictions, found: Estimate, by_round: Callable[[Predictions], Array], is_slope: bool = True
) -> Estimate:
    """With its value in each replicate. A replicate's whole fit stands to the cases as the model does to new ones, so
    its slope in them predicts the model's."""
    if (again := predictions.refits) is None:
        return found
    found = replace(found, refits=again.by_round(by_round))
    if not (is_slope and predictions.whole_fits):
        return found
    batches = chunks(again.folds.rounds, 4 * len(again.cases))
    slopes = np.concatenate([predictions.whole_fits(rounds).by_round(by_round) for rounds in batches])
    if len(known := slopes[np.isfinite(slopes)]) < 2:
        return found
    predicted = Student(float(known.mean()), float(known.std(ddof=1)) * math.sqrt(1 + 1 / len(known)), len(known) - 1)

    def limits(level: float) -> tuple[float, float]:
        low, high = predicted.limits(level)
        return min(found.value, low), max(found.value, high)

    return found.with_intervals(*found.intervals, ByLevel(limits, SHRINKAGE))


def variance_as_drawn(cases: Cases, present: Array, risk: Array) -> Array:
    """For each entry's `risk`, the binomial variance per unit of weight, where weights add up to the cases.

    Weights that make the outcome rare, as in a case-control study, take away none of the cases that were seen. So each
    group counts for as many as were drawn, at the risk that this implies (Prentice and Pyke 1979).
    """
    if not cases.plan.is_weighted:
        return risk * (1 - risk)
    drawn_share = cases.sizes[0] / cases.size
    within, without = drawn_share / cases.base_rate, (1 - drawn_share) / (1 - cases.base_rate)
    drawn = risk * within / (risk * within + (1 - risk) * without)
    return np.where(present, within, without) * drawn * (1 - drawn)


def _counted(predictions: Predictions, pooled: bool = True) -> Array:
    """The entries' weights, adding up to the cases over all rounds or else in each."""
    plan, weight = predictions.cases.plan, predictions.weight
    scale = plan.counts.sum() / plan.copies / weight.sum(None if pooled else 1, keepdims=True)
    return np.broadcast_to(predictions.folds.weight * scale, weight.shape)


def _last_weight(
    predictions: Predictions, value: float, fitted: Callable[[Predictions], _Fitted], sloped: bool = True
) -> Estimate:
    """A regression's intercept, or the weight of its one term: by the model's own information and, under weights
    or clusters, by the sandwich too."""
    if math.isnan(value):
        return UNKNOWN
    plan = predictions.cases.plan
    centre = np.median(fitted(predictions.in_rounds(slice(1)))[0])

    def moments(some: Predictions) -> Iterator[Array]:
        """The residual and the two variances; then each times the term; and then the variances times its square."""
        term, *values = fitted(some)
        yield from values
        if sloped:
            yield from (each * (term - centre) for each in values)
            yield from (each * (term - centre) ** 2 for each in values[1:])

    means, cases = predictions.cell_means(moments), plan.counts.sum() / plan.copies
    scores, totals = means[0], np.array([each @ plan.mass for each in means]) * cases / plan.mass.sum()
    information = totals[1:3].clip(1e-300)
    if sloped:
        mean = totals[4:6] / information
        scores, information = means[3] - mean[0] * scores, (totals[6:] - mean * totals[4:6]).clip(1e-300)
    value, sandwich = round(float(value), 12) + 0.0, Influence(plan, scores * cases / plan.mass.sum() / information[0])
    model = Student(value, float(information[1]) ** -0.5, plan.df, method=WALD)
    return Estimate(value, (model, *(() if plan.is_simple else sandwich.intervals(value, ANY))), influence=sandwich)


def _linear_slope(predictions: Predictions) -> dict[str, Estimate]:
    def line(each: Predictions, axis: int | None) -> tuple[Array, Array]:
        outcome = np.broadcast_to(each.cases.outcome.numbers[each.folds.cell], each.expected.shape)
        x, y = (v - np.average(v, axis, each.weight, keepdims=True) for v in (each.expected, outcome))
        slope = ratio(*((each.weight * x * other).sum(axis, keepdims=True) for other in (y, x)))
        return slope.ravel(), y - slope * x

    mass = _counted(predictions)
    if np.ptp(predictions.expected) <= 1e-9 * np.ptp(predictions.cases.outcome.numbers) or mass.sum() <= 2:
        return {}
    (slope,), residual = line(predictions, None)
    precision = (mass.sum() - 2) / max(float((mass * residual**2).sum()), 1e-200)

    def fitted(some: Predictions) -> _Fitted:
        ones = np.ones(some.expected.shape)
        return some.expected, some.values, ones, precision * ones

    found = _last_weight(replace(predictions, made=predictions.made._replace(values=residual)), slope, fitted)
    return {"calibration_slope": _refitted(predictions, found, lambda some: line(some, 1)[0])}


def moved_in(risks: Array) -> Array:
    """A risk of 0 or 1 has no log odds. It is put half as far from that end as the nearest other, at most .005."""
    distance = np.minimum(risks, 1 - risks)
    edge = max(1e-15, min(_NEAREST_EDGE, distance[distance > 0].min(initial=1) / 2))
    return risks.clip(edge, 1 - edge)


def tenths(predictions: Predictions, rate: BaseRate | None) -> tuple[Array, Array]:
    """The mean predicted and observed risk in each tenth of the cases."""
    own = predictions.cases.base_rate
    stated = own if rate is None else rate.value
    mass = predictions.weight * np.where(predictions.present, stated / own, (1 - stated) / (1 - own))
    return _binned(predictions.expected, predictions.present, mass, 10)[:2]


def smooth_curve(predictions: Predictions, rate: BaseRate | None) -> tuple[Array, list[Estimate]]:
    """Some predicted risks over the middle 98%, none 0 or 1, and the observed risk at each: by local logistic
    regression on the predicted log odds, with a Gaussian kernel."""
    cases, plan = predictions.cases, predictions.cases.plan
    x, share, mass = _in_bins(predictions)
    if np.ptp(x) < 1e-9:
        return np.zeros(0), []
    width = 2 * math.sqrt(np.cov(x, aweights=mass, ddof=0)) * (min(cases.sizes) / plan.copies) ** -0.2
    low, high = x[np.searchsorted(mass.cumsum() / mass.sum(), [0.01, 0.99])]
    at = np.linspace(low, high, _CURVE_POINTS)

    def local(x: Array, share: Array, mass: Array) -> tuple[Array, Array]:
        """The observed log odds at each point, and their standard errors."""
        near = np.exp(-(((x - at[:, None]) / width) ** 2) / 2) + 1e-6
        line = logistic(x[:, None], near * mass * share, near * mass * (1 - share)).weights
        fitted = probability(line[:, :1] + line[:, 1:] * x)
        variance, terms = mass * fitted * (1 - fitted), np.stack([np.ones(near.shape), x - at[:, None]], axis=1)
        pull = np.linalg.pinv((terms * (near * variance)[:, None]) @ terms.transpose(0, 2, 1))[:, :1] @ terms
        shift = 0 if rate is None else logit(rate.value) - logit(mass @ share / mass.sum())
        return line[:, 0] + line[:, 1] * at + shift, np.sqrt(((pull[:, 0] * near) ** 2 * variance).sum(1))

    log_odds, standard_errors = local(x, share, mass)
    residuals = predictions.by_cell(predictions.present - predictions.expected)
    standard_errors *= math.sqrt(plan.design_effect(residuals[:, None]) / plan.copies)
    refits: Iterable[Array | None] = [None] * len(at)
    if again := predictions.refits:
        each = (again.in_rounds(slice(turn, turn + 1)) for turn in range(again.folds.rounds))
        refits = probability(np.transpose([local(*_in_bins(one))[0] for one in each]))
    observed = [
        Estimate(risk, (Student(risk, error / LOGIT.slope(risk), plan.df, LOGIT),), SHARE, refits=each)
        for risk, error, each in zip(probability(log_odds).tolist(), standard_errors.tolist(), refits)
    ]
    return probability(at), observed


def _in_bins(predictions: Predictions) -> tuple[Array, Array, Array]:
    return _binned(_log_odds(predictions), predictions.present, _counted(predictions), _BINS)


def _log_odds(predictions: Predictions) -> Array:
    if predictions.made.expected is None:
        return predictions.score.clip(*logit(np.array([_SUREST, 1 - _SUREST])).tolist())
    found = np.empty_like(predictions.made.expected)
    for rounds in predictions.batches:
        risks = predictions.in_rounds(rounds).expected.clip(_SUREST, 1 - _SUREST)
        found[rounds] = np.log(risks / (1 - risks))
    return found


def _binned(values: Array, present: Array, mass: Array, bins: int) -> tuple[Array, Array, Array]:
    """Each bin's mean value, share with the outcome, and mass. The bins are about equal, and split no tie."""
    values, present, mass = (each.ravel() for each in np.broadcast_arrays(values, present, mass))
    values, present, mass = values[mass > 0], present[mass > 0], mass[mass > 0]
    distinct, place = np.unique(values, return_inverse=True)
    tied = np.bincount(place, mass, len(distinct))
    middle = ((tied.cumsum() - tied / 2) / tied.sum()).round(9)
    place = np.unique((middle * bins).astype(int).clip(max=bins - 1), return_inverse=True)[1][place]
    total = np.bincount(place, mass)
    return np.bincount(place, mass * values) / total, (np.bincount(place, mass * present) / total).clip(0, 1), total
