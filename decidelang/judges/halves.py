"""Correlations on held-out halves from sums of products, so that no prediction is ever written out."""

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.least_squares import Design, centred, products, quotient, transposed

_NOTHING = 1e-11


def held_out_correlations(terms: Array, ratings: Array, own: Array | None, train: Array) -> Array:
    """(groups, folds, judges): each judge's fit on a row of `train` positions, against the ratings of the other cases.

    `terms` is (groups, cases, terms). `ratings` and `own`, a further term for each judge, are (groups, cases, judges).
    """
    (groups, cases, judges), folds = ratings.shape, len(train)
    design, trained = Design(terms.take(train, 1)), np.zeros((folds, cases))
    np.put_along_axis(trained, train, 1, 1)
    halves = np.stack([trained, 1 - trained])[:, None]
    means = halves / halves.sum(-1, keepdims=True)
    basis = (terms[:, None] - design.mean) @ design.to_basis
    bases = transposed((basis - means[..., None, :] @ basis) * halves[..., None])

    def parts(values: Array) -> tuple[Array, Array, Array]:
        """Deviations, and in each half their mean and their products with the basis."""
        values = centred(values)[0]
        along = bases.reshape(2, groups, -1, cases) @ values
        return values, means @ values, along.reshape(2, groups, folds, -1, judges)

    def sums(first: Array, second: Array, first_mean: Array, second_mean: Array) -> Array:
        return halves @ (first * second) - first_mean * second_mean * halves.sum(-1, keepdims=True)

    y, y_mean, (weights, y_test) = parts(ratings)
    squares = sums(y, y, y_mean, y_mean)
    least, gram = _NOTHING * squares.sum(0), bases[1] @ transposed(bases[1])
    shared, spread = np.zeros((2, groups, folds, judges))
    if own is not None:
        x, x_mean, (x_train, x_test) = parts(own)
        x_squares, both = sums(x, x, x_mean, x_mean), sums(x, y, x_mean, y_mean)
        added = x_squares[0] - products(x_train, x_train)
        slope = quotient(both[0] - products(x_train, weights), added * (added > 10 * _NOTHING * x_squares.sum(0)), 0.0)
        weights = weights - slope[..., None, :] * x_train
        shared, spread = slope * both[1], slope * (slope * x_squares[1] + 2 * products(weights, x_test))
    shared, spread = shared + products(weights, y_test), spread + products(weights, gram @ weights)
    varies = (squares > least).all(0) & (spread > least)
    return np.clip(quotient(shared, np.sqrt(np.where(varies, spread * squares[1], 0))), -1, 1)
