"""The logistic regression of each judge's yes/no answers on the cues."""

from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import Array
from decidelang.stats.least_squares import Design, quotient, transposed
from decidelang.stats.logistic import logistic, probability
from decidelang.stats.terms import Terms

LATENT_VARIANCE = np.pi**2 / 3
"""Of the logistic noise that turns a judge's log odds into an answer."""
_NO_RESIDUAL, _RIDGE = 1e-6, 1e-10
MCKELVEY = (
    "McKelvey RD, Zavoina W (1975). A statistical model for the analysis of ordinal level dependent variables. Journal"
    " of Mathematical Sociology 4, 103-120."
)
LOGISTIC_RESIDUALS = Method(
    "Residuals of yes/no answers",
    "A judge's model is a logistic regression, and a residual is the answer less its fitted probability. One"
    " coefficient for the panel took out the part that comes from the tails of the logistic curve being too"
    " light or too heavy.",
    ("Stukel TA (1988). Generalized logistic models. Journal of the American Statistical Association 83, 426-431.",),
)


class LogisticFits(NamedTuple):
    """Fits by maximum likelihood or, where the cues have `separated` the answers, by Firth's method.

    The first five have a value for each judge and case, laid out as the answers are. `noise` is the variance of the
    fitted log odds. A `residual` is always that of maximum likelihood, since a penalty leaves all judges with residuals
    that lean the same way. `bend` is how the residuals would move if the true curve had heavier tails than the logistic
    (Stukel 1988). The rest have a row a cue: `bias` is that of the slopes (Cordeiro and McCullagh 1991).
    """

    log_odds: Array
    noise: Array
    leverage: Array
    residual: Array
    bend: Array
    slopes: Array
    errors: Array
    robust_errors: Array
    bias: Array
    separated: Array


def logistic_fits(design: Design, share: Array, count: Array) -> LogisticFits:
    """`share` is (groups, cases, judges): of `count` answers, those that were yes. Each group has its own design."""
    groups, cases, judges = share.shape
    share, count = (transposed(each).reshape(-1, cases) for each in (share.clip(0, 1), count))
    basis, to_basis = (each[0] if groups == 1 else each.repeat(judges, 0) for each in (design.basis, design.to_basis))
    terms = Terms(basis)

    def inverse(log_odds: Array) -> tuple[Array, Array]:
        variances = count * probability(log_odds) * probability(-log_odds)
        return variances, np.linalg.inv(terms.products(variances) + _RIDGE * np.eye(terms.width))

    def solved(covariance: Array, values: Array) -> Array:
        return np.vecdot(covariance, terms.sums(values)[:, None])

    def of_slopes(covariance: Array) -> Array:
        return np.sqrt(((to_basis @ covariance[:, 1:, 1:]) * to_basis).sum(-1).clip(0))

    weights, _, separated = logistic(basis, count * share, count * (1 - share))
    log_odds = unpenalised = terms.scores(weights)
    if separated.any():
        unpenalised = terms.scores(logistic(basis, count * share, count * (1 - share), firth=False).weights)
    residual = share - probability(unpenalised)
    residual *= (np.abs(residual).max(1) > _NO_RESIDUAL)[:, None]
    variances, covariance = inverse(unpenalised)
    tails = unpenalised * np.abs(unpenalised)
    tails -= terms.scores(solved(covariance, variances * tails))
    bend = variances / count * tails * residual.any(1, keepdims=True)
    variances, covariance = inverse(log_odds)
    noise = terms.quadratic(covariance)
    bias = solved(covariance, variances * noise * (probability(log_odds) - 0.5)) * ~separated[:, None]
    errors, squares = of_slopes(covariance), quotient((count * residual) ** 2, 1 - variances * noise, 0.0)
    robust = np.where(separated[:, None], errors, of_slopes(covariance @ terms.products(squares) @ covariance))
    slopes, bias = ((to_basis @ each[:, 1:, None])[..., 0] for each in (weights, bias))
    found = log_odds, noise, variances * noise, residual, bend, slopes, errors, robust, bias, separated[:, None]
    return LogisticFits(*(transposed(each.reshape(groups, judges, -1)) for each in found))
