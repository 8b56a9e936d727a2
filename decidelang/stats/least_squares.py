"""Many regressions at once. Arrays are (batch..., cases, columns), and every fit has an intercept."""

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.terms import Terms, covariances

_CONSTANT = 1e-24
_ALIASED = 1e-10


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def products(first: Array, second: Array) -> Array:
    """Each column's sum of products over the cases."""
    return np.einsum("...ij,...ij->...j", first, second)


def quotient(top: Array | float, bottom: Array | float, otherwise: float = np.nan) -> Array:
    """`top / bottom` where the bottom is positive."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    return np.divide(top, bottom, out=out, where=np.greater(bottom, 0))


def centred(columns: Array) -> tuple[Array, Array, Array]:
    """Deviations, means and sums of squares. A column that varies only by rounding error has exactly none."""
    count = columns.shape[-2]
    mean = np.full((1, count), 1 / count) @ columns
    deviations = columns - mean
    squares = products(deviations, deviations)
    constant = squares <= _CONSTANT * count * mean[..., 0, :] ** 2
    if constant.any():
        deviations *= ~constant[..., None, :]
        squares[constant] = 0
    return deviations, mean, squares


def correlation(first: Array, second: Array) -> Array:
    """Column by column; NaN where either is constant."""
    (left, _, left_squares), (right, _, right_squares) = centred(first), centred(second)
    return np.clip(quotient(products(left, right), np.sqrt(left_squares * right_squares)), -1, 1)


def defined_mean(values: Array, axis: int = 0) -> Array:
    """The mean of the values that are not NaN."""
    return quotient(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def unfitted(leverage: Array) -> Array:
    """1 less the leverage, and exactly 0 for a case that the fit passes through."""
    return np.where(leverage < 1 - 1e-6, 1 - leverage, 0)


class Basis:
    """An orthonormal basis for some terms, from their covariances or their sums of centred products.

    A term that earlier ones determine is not `kept`, as R's `lm` drops it.
    """

    def __init__(self, covariance: Array) -> None:
        scale = quotient(1.0, np.sqrt(np.maximum(np.einsum("...ii->...i", covariance), 0)), 0.0)
        self.correlations = covariance * scale[..., None, :] * scale[..., None]
        directions = _orthonormal_directions(self.correlations)
        self.kept = np.einsum("...ii->...i", directions) != 0
        self.to_basis = transposed(directions) * scale[..., None]

    def coordinates(self, with_target: Array) -> Array:
        """From the terms' covariances with a target. Each one's square is the variance that its term adds."""
        return np.einsum("...i,...ij->...j", with_target, self.to_basis)

    def weights(self, with_target: Array) -> Array:
        return np.einsum("...ij,...j->...i", self.to_basis, self.coordinates(with_target))

    @property
    def inverse(self) -> Array:
        """Of the covariances of the terms that are kept, with zeros for the rest."""
        return self.to_basis @ transposed(self.to_basis)


def least_squares(columns: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    """The intercept and weights when each case counts `weight` times, and which of them are kept.

    `columns` is (cases, terms). It, `target` and `weight` may have one batch axis in front.
    """
    (terms, back), batch, weight = Terms.standardised(columns), weight.shape[:-1], np.atleast_2d(weight)
    weight = quotient(weight, weight.sum(1, keepdims=True), 0.0)
    (mean, covariance), level = covariances(terms.products(weight)), (weight * target).sum(1, keepdims=True)
    basis = Basis(covariance)
    slopes = basis.weights(terms.sums(weight * (target - level))[:, 1:])
    weights = np.concatenate([level - (slopes * mean).sum(1, keepdims=True), slopes], axis=1)
    kept = np.insert(basis.kept, 0, True, axis=1)
    return (back @ weights[..., None]).reshape(*batch, -1), kept.reshape(*batch, -1)


class Design(Basis):
    """A basis with its value in each case, for regressions in which every case counts once."""

    def __init__(self, terms: Array) -> None:
        deviations, self.mean, self.squares = centred(terms)
        super().__init__(transposed(deviations) @ deviations)
        self.basis = deviations @ self.to_basis

    @property
    def parameters(self) -> Array:
        return self.kept.sum(-1) + 1

    @property
    def leverage(self) -> Array:
        return np.einsum("...ij,...ij->...i", self.basis, self.basis)[..., None] + 1 / self.basis.shape[-2]

    def slopes(self, targets: Array) -> Array:
        return self.to_basis @ (transposed(self.basis) @ centred(targets)[0])

    def residuals(self, targets: Array) -> Array:
        """Exactly zero for a target that the terms determine."""
        deviations, _, squares = centred(targets)
        residuals = deviations - self.basis @ (transposed(self.basis) @ deviations)
        return residuals * (products(residuals, residuals) > _ALIASED**1.5 * squares)[..., None, :]

    def own_term(self, term: Array) -> tuple[Array, Array, Array, Array]:
        """A further term: its deviations, mean and coordinates, and 1 over the sum of squares that it adds (or 0)."""
        deviations, mean, squares = centred(term)
        coordinates = transposed(self.basis) @ deviations
        added = squares - products(coordinates, coordinates)
        return deviations, mean, coordinates, quotient(1.0, added * (added > _ALIASED * squares), 0.0)[..., None, :]

    def predict(self, targets: Array, terms: Array, own: tuple[Array, Array] | None = None) -> Array:
        """Predictions for the cases with `terms`. `own` is a further term for each target: here, and in those cases."""
        deviations, mean, _ = centred(targets)
        weights, basis = transposed(self.basis) @ deviations, (terms - self.mean) @ self.to_basis
        if own is None:
            return basis @ weights + mean
        further, further_mean, coordinates, inverse = self.own_term(own[0])
        slope = (products(further, deviations) - products(coordinates, weights))[..., None, :] * inverse
        return basis @ (weights - slope * coordinates) + slope * own[1] + (mean - slope * further_mean)


def _orthonormal_directions(correlations: Array) -> Array:
    """Gram-Schmidt in order: row j holds the weights of the terms in direction j, or zeros if term j adds nothing."""
    directions = np.zeros_like(correlations)
    for j in range(correlations.shape[-1]):
        earlier = directions[..., :j, :j]
        overlap = earlier @ correlations[..., :j, j, None]
        left = correlations[..., j, j] - products(overlap, overlap)[..., 0]
        scale = (left > _ALIASED) / np.sqrt(np.maximum(left, _ALIASED))
        directions[..., j, :j] = -(transposed(overlap) @ earlier)[..., 0, :] * scale[..., None]
        directions[..., j, j] = scale
    return directions
