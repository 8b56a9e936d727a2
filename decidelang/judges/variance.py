"""The variance of a single rating, divided into level, linear, communal, idiosyncratic and error parts."""

from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import TOLERANCE, Array
from decidelang.judges.logistic_policy import LATENT_VARIANCE, MCKELVEY
from decidelang.judges.panel import Panel
from decidelang.stats.least_squares import Design, quotient
from decidelang.stats.logistic import probability
from decidelang.stats.normal import density, deviate

EXACT_UP_TO = 128
_PROBES = 32
FEWEST_REPEATS = 10
_TETRACHORIC_TERMS = 60
COMPONENTS = Method(
    "Variance components",
    "The variance of one rating is divided among judges' levels, their linear use of the cues, a departure"
    " that they share, and the rest. The shared part is the mean covariance of different judges' residuals,"
    " corrected for the fitted parameters. Only replicates separate a judge's own stable departures from"
    " error.",
)
LATENT_COMPONENTS = Method(
    "Variance components",
    "The variance divided is that of the latent variable behind a yes/no answer: each judge's fitted log odds,"
    " and logistic noise. The part of that noise which judges share, or which a judge repeats, is the"
    " tetrachoric correlation of the answers given the cues.",
    (MCKELVEY,),
)


class Components(NamedTuple):
    """Estimates by the method of moments, so any may fall below zero; NaN where the design cannot tell.

    `residual` is all that the linear model leaves apart from `error`.
    """

    level: float
    linear: float
    communal: float
    residual: float
    error: float


def components(panel: Panel, moved: Array | None = None) -> Components:
    """Every judge must have more cases than parameters. A few stray repeats give no estimate of error.

    Judges who were `moved` to the others' scale have no level of their own.
    """
    residuals, leverage, spare = panel.linear
    repeats = int((panel.replicates - 1).sum())
    error = float(panel.within.sum() / repeats) if repeats >= min(FEWEST_REPEATS, len(residuals) / 2) else np.nan
    if panel.yes_no:
        return _on_log_odds(panel, not np.isnan(error))
    noise = np.nan_to_num(error) / panel.replicates
    residual = (residuals @ residuals - noise @ (1 - leverage)) / spare.sum()

    stable = (panel.deviations**2).sum() - noise @ (1 - 1 / panel.sizes[panel.judge])
    linear = stable / (len(residuals) - panel.judges) - residual

    communal = float(quotient(_shared_products(panel), _shared_degrees(panel)))

    common = float(np.clip(np.nan_to_num(communal), 0, max(residual, 0)))
    by_chance = (residual + panel.judge_means(noise)) / panel.sizes - common / len(panel.cases)
    own = np.ones(panel.judges, bool) if moved is None else ~moved
    means = _on_equal_cases(panel, panel.means, panel.deviations)[own]
    level = means.var(ddof=1) - by_chance[own].mean() if own.sum() > 1 else np.nan
    return Components(float(level), float(linear), communal, float(residual), error)


def _on_log_odds(panel: Panel, replicated: bool) -> Components:
    """Of the leaning behind a yes or no, whose noise has the logistic variance (McKelvey and Zavoina 1975).

    Tetrachoric correlations say how much of that noise judges share, and how much a judge repeats.
    """
    log_odds, noise = panel.of_logistic("log_odds"), panel.of_logistic("noise")
    means = panel.judge_means(log_odds)
    deviations, chance = log_odds - means[panel.judge], probability(log_odds)
    by_chance = 1 / panel.per_judge(panel.replicates * chance * (1 - chance))
    level = _on_equal_cases(panel, means, deviations).var(ddof=1) - by_chance.mean() if panel.judges > 1 else np.nan
    linear = np.mean(deviations**2 - noise + by_chance[panel.judge])

    residual, repeats = panel.linear.residual, panel.replicates * (panel.replicates - 1.0)
    z, left = deviate(chance.clip(1e-12, 1 - 1e-12)), np.sqrt((1 - panel.of_logistic("leverage")).clip(0))
    earlier, term = 0 * z, density(z) * left * (residual != 0)
    series = np.zeros((2, _TETRACHORIC_TERMS + 1))
    for power in range(1, _TETRACHORIC_TERMS + 1):
        series[:, power] = np.array([(panel.per_case(term) ** 2).sum() - term @ term, repeats @ term**2]) / power
        earlier, term = term, (z * term - np.sqrt(power - 1) * earlier) / np.sqrt(power)
    seen = _shared_products(panel), repeats @ residual**2 - panel.within.sum()
    tried = np.linspace(-0.5, 1, 301)
    shared, stable = (
        np.interp(products, np.maximum.accumulate(np.polynomial.polynomial.polyval(tried, each)), tried)
        * (each[1] > TOLERANCE)
        for products, each in zip(seen, series)
    )
    error = LATENT_VARIANCE * (1 - stable) * (panel.within.sum() > 0) if replicated else np.nan
    communal = LATENT_VARIANCE * shared if panel.overlaps else np.nan
    return Components(float(level), float(linear), communal, LATENT_VARIANCE - float(np.nan_to_num(error)), error)


def _shared_products(panel: Panel) -> float:
    residuals = panel.linear.residual
    return float((panel.per_case(residuals) ** 2).sum() - residuals @ residuals)


def _shared_degrees(panel: Panel) -> float:
    """What the products of different judges' residuals would add up to if the communal variance were 1.

    It is found by putting a departure that all judges share through their fits: one case at a time, or in a large
    incomplete design a fixed set of random signs, which is right to a small fraction of a percent.
    """
    cases = len(panel.cases)
    if panel.complete:
        return float(panel.linear.spare[0]) * panel.judges * (panel.judges - 1)
    exact = cases <= EXACT_UP_TO
    probes = np.eye(cases) if exact else np.random.default_rng(0).choice([-1.0, 1.0], (cases, _PROBES)) / _PROBES**0.5
    summed, own = np.zeros(probes.size), 0.0
    for block in panel.blocks:
        left, judges = panel.design(block).residuals(probes[block.cases]), block.judges.shape[1]
        places = block.cases[..., None] * probes.shape[1] + np.arange(probes.shape[1])
        np.add.at(summed, places.ravel(), judges * left.ravel())
        own += judges * float((left**2).sum())
    degrees = float(summed @ summed) - own
    return degrees if degrees > 1e-6 * own else 0.0


def sharing_p(panel: Panel) -> float:
    """The p value for no communal part: the squared sum of a case's residuals, added over cases, against the
    chi-square with its mean and variance. Each judge's ratings are first put on one scale; yes and no are on one."""
    from scipy.special import chdtrc

    residuals, _, spare = panel.linear
    if not panel.yes_no:
        residuals = residuals * np.sqrt(quotient(spare, panel.per_judge(residuals**2), 0.0))[panel.judge]
    squares = panel.per_case(residuals**2)
    pairs, total = (squares**2 - panel.per_case(residuals**4)).sum(), squares.sum()
    if pairs <= TOLERANCE * total:
        return 1.0
    degrees = total**2 / pairs * spare.sum() / panel.informative.sum()
    return float(chdtrc(degrees, degrees * (panel.per_case(residuals) ** 2).sum() / total))


def _on_equal_cases(panel: Panel, means: Array, deviations: Array) -> Array:
    """Judges' mean ratings, less what the pooled linear policy makes of their having seen different cases."""
    if panel.complete:
        return means
    cues = panel.cases.cues - panel.cases.cues.mean(0)
    seen = panel.judge_means(cues[panel.case])
    slopes = Design(cues[panel.case] - seen[panel.judge]).slopes(deviations[:, None])
    return means - seen @ slopes[:, 0]
