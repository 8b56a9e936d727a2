"""The built-in methods of `formula` that give a weighted sum of the predictors."""

import numpy as np

from decidelang.accuracy.formulas.examples import Examples, Score, weighted_sum
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted
from decidelang.plugin.method import method
from decidelang.stats.least_squares import Basis, least_squares, quotient
from decidelang.stats.terms import Terms, covariances

CLINIC = 'load "data/clinic.csv"\noutcome ill\n'
_GIVEN = CLINIC + "formula given (plogis(-4 + .5 * marker)) as old"


def needs_spare_cases(train: Examples, name: str) -> None:
    if round(train.cases) < len(train.terms) + 2:
        short = f"{counted(train.cases, 'case')} to learn {counted(len(train.terms) + 1, 'weight')} from"
        remedy = "Use fewer predictors, or `formula equal` or `formula best`, which learn less."
        raise NotApplicable(f"`{name}` would have {short}, and any would fit exactly.", remedy)


@method(batched=True, counts=True, example=CLINIC + "formula logistic marker score")
def logistic(train: Examples) -> Score:
    """Logistic regression, by maximum likelihood; Firth's where the predictors separate the two groups."""
    if not train.yes_no:
        raise NotApplicable("`logistic` needs an aim that is yes or no.", "For a number, use `formula regression`.")
    needs_spare_cases(train, "logistic")
    weights, kept, separated = train.regression(train.values)
    return weighted_sum(weights, scale="log_odds", estimated=True, kept=kept, separated=separated)


@method(batched=True, counts=True, example=CLINIC + "formula regression marker score")
def regression(train: Examples) -> Score:
    """Least squares."""
    needs_spare_cases(train, "regression")
    weights, kept = least_squares(train.values, train.aim, train.weight)
    return weighted_sum(weights, scale="any" if train.yes_no else "expected", estimated=True, kept=kept)


@method(batched=True, counts=True, example=CLINIC + "formula equal marker score")
def equal(train: Examples) -> Score:
    """The sum of the predictors' standard scores, each turned to point the right way.

    A text predictor counts once: each of its values is scored by the mean aim of the cases that have it.
    """
    standard, mean, _ = _each_alone(train)
    return weighted_sum(np.insert(standard, 0, -(standard * mean).sum(-1), axis=-1))


@method(batched=True, counts=True, example=CLINIC + "formula best marker score")
def best(train: Examples) -> Score:
    """The one predictor that has the highest correlation with the aim, as it was measured."""
    standard, _, merit = _each_alone(train)
    owner = np.array([list(train.predictors).index(term.source) for term in train.terms])
    chosen = owner == np.argmax(merit >= merit.max(-1, keepdims=True) - TOLERANCE, axis=-1)[..., None]
    weights = np.insert(np.where(np.bincount(owner)[owner] > 1, standard, np.sign(standard)) * chosen, 0, 0, axis=-1)
    return weighted_sum(weights, used=chosen)


@method(batched=True, counts=True, example=_GIVEN)
def given(train: Examples) -> Score:
    """A published model, written in brackets as a risk from 0 to 1 or as a score, such as a sum of points.

    A risk is used as it is. Of a score, only the risk at each total is learned.
    """
    if len(train.terms) > 1:
        raise NotApplicable("`given` takes one expression.", "Write it as `formula given (plogis(-4 + .05 * age))`.")
    return weighted_sum(np.array([0.0, 1.0]), scale="log_odds" if train.yes_no else "expected")


@method(batched=True, counts=True, example=_GIVEN + "\nformula shift old")
def shift(train: Examples) -> Score:
    """Another formula, with its intercept moved so that its predictions are right on average."""
    if len(train.terms) > 1:
        raise NotApplicable("`shift` takes one formula.", "To add predictors to it, use `formula logistic`.")
    intercept, _, _ = train.regression(train.values[:, :0], offset=train.values[:, 0])
    weights, kept = np.insert(intercept, 1, 1, axis=-1), np.array([True, False])
    return weighted_sum(weights, scale="log_odds" if train.yes_no else "expected", estimated=True, kept=kept)


def _each_alone(train: Examples) -> tuple[Array, Array, Array]:
    """Each term's weight in its predictor's standard score, and its mean; and each predictor's adjusted R2."""
    (terms, back), weight = Terms.standardised(train.values), np.atleast_2d(train.weight)
    cases, scale = weight.sum(1, keepdims=True), np.diagonal(back)[1:]
    deviations = train.aim - quotient(weight @ train.aim[:, None], cases, 0.0)
    mean, covariance = covariances(terms.products(weight))
    with_aim, variance = terms.sums(weight * deviations)[:, 1:] / cases, (weight * deviations**2).sum(1) / cases[:, 0]
    standard, merits = np.zeros(mean.shape), []
    for own in train.predictors.values():
        basis = Basis(covariance[:, own][:, :, own])
        explained, used = (basis.coordinates(with_aim[:, own]) ** 2).sum(1), basis.kept.sum(1)
        sds = np.sqrt(explained * (explained > 1e-24 * variance) * quotient(cases, cases - 1, 1.0)[:, 0])
        standard[:, own] = basis.weights(with_aim[:, own]) * quotient(1.0, sds, 0.0)[:, None]
        left = quotient(variance - explained, variance, 1.0) * quotient(cases[:, 0] - 1, cases[:, 0] - 1 - used, 1e9)
        merits.append(np.where(used > 0, 1 - left, -np.inf))
    found = standard * scale, quotient(mean - back[0, 1:], scale, 0.0), np.stack(merits, axis=-1)
    return found if train.weight.ndim == 2 else (found[0][0], found[1][0], found[2][0])
