"""The terms of a regression that is fitted many times over, with different weights on the same cases."""

from collections.abc import Iterator
from functools import cache, cached_property, reduce

import numpy as np

from decidelang.core.progress import chunks
from decidelang.core.vector import Array

_MOST_PAIRED_VALUES = 1 << 24
_VALUES_A_BLOCK, _FEWEST_IN_A_BLOCK, _MOST_IN_A_BLOCK = 1 << 15, 1 << 10, 1 << 14


class Terms:
    """An intercept, and the `given` columns less a `centre` and times a `scale`.

    The columns are (cases, terms), or (batch, cases, terms) where each fit has its own. Values are (batch, cases).
    """

    def __init__(self, given: Array, centre: Array | float = 0.0, scale: Array | float = 1.0) -> None:
        self._given, self._centre, self._scale = given, np.asarray(centre), np.asarray(scale)
        self.cases, self.width, self.shared = given.shape[-2], given.shape[-1] + 1, given.ndim == 2

    @staticmethod
    def standardised(columns: Array) -> "tuple[Terms, Array]":
        """Centred and of modest size, so that sums of products lose no digits.

        The matrix that comes with them turns their weights into those of the columns as given.
        """
        centre = np.median(columns[..., :: max(1, columns.shape[-2] // 1000), :], axis=-2, keepdims=True)
        size = np.maximum(columns.max(-2, keepdims=True) - centre, centre - columns.min(-2, keepdims=True))
        scale = np.divide(1, size, out=np.zeros_like(size), where=size > 1e-13 * np.abs(centre))
        back = np.eye(columns.shape[-1] + 1) * np.concatenate([np.ones((*scale.shape[:-1], 1)), scale], axis=-1)
        back[..., :1, 1:] = -centre * scale
        return Terms(columns, centre, scale), back

    @cached_property
    def columns(self) -> Array:
        columns = np.empty((*self._given.shape[:-2], self.width, self.cases)).swapaxes(-1, -2)
        columns[..., 0] = 1
        np.subtract(self._given, self._centre, out=columns[..., 1:])
        columns[..., 1:] *= self._scale
        return columns

    def of_fits(self, fits: Array) -> "Terms":
        return self if self.shared else Terms(self._given[fits], self._centre[fits], self._scale[fits])

    def of_cases(self, cases: slice) -> "Terms":
        return Terms(self._given[..., cases, :], self._centre, self._scale)

    def blocks(self, fits: int) -> "Iterator[tuple[slice, Terms]]":
        """So few cases at a time that the work on them stays in the processor's cache."""
        size = min(max(_VALUES_A_BLOCK // fits, _FEWEST_IN_A_BLOCK), _MOST_IN_A_BLOCK)
        for start in range(0, self.cases, size):
            cases = slice(start, start + size)
            yield cases, self if size >= self.cases else self.of_cases(cases)

    def scores(self, weights: Array) -> Array:
        return weights @ self.columns.T if self.shared else (self.columns @ weights[..., None])[..., 0]

    def sums(self, values: Array) -> Array:
        return values @ self.columns if self.shared else (values[:, None] @ self.columns)[:, 0]

    def products(self, values: Array) -> Array:
        """(batch, terms, terms): the sums over cases of each product of two terms, times the values."""
        return reduce(np.add, (terms._products(values[:, cases]) for cases, terms in self.blocks(len(values))))

    def _products(self, values: Array) -> Array:
        if self._pairs_pay(len(values)):
            first, second = _upper_triangle(self.width)
            products = np.empty((len(values), self.width, self.width))
            products[:, first, second] = products[:, second, first] = values @ self._pairs.T
            return products
        parts = [(x.swapaxes(-1, -2) * values[fits, None]) @ x for fits, x in self._chunks(len(values))]
        return np.concatenate(parts)

    def quadratic(self, matrices: Array) -> Array:
        """(batch, cases): x'Mx for each case's terms x, and each fit's symmetric matrix M."""
        if self._pairs_pay(len(matrices)):
            first, second = _upper_triangle(self.width)
            return (matrices[:, first, second] * np.where(first == second, 1, 2)) @ self._pairs
        return np.concatenate([np.vecdot(x @ matrices[fits], x) for fits, x in self._chunks(len(matrices))])

    def _pairs_pay(self, fits: int) -> bool:
        return self.shared and 4 * fits > max(4, self.width) and self.cases * self.width**2 <= 2 * _MOST_PAIRED_VALUES

    @cached_property
    def _pairs(self) -> Array:
        """(pairs, cases)."""
        by_term, pairs = self.columns.T, np.empty((self.width * (self.width + 1) // 2, self.cases))
        end = 0
        for term in range(self.width):
            end += self.width - term
            np.multiply(by_term[term], by_term[term:], out=pairs[end - self.width + term : end])
        return pairs

    def _chunks(self, fits: int) -> list[tuple[slice, Array]]:
        parts = chunks(fits, self.cases * self.width)
        return [(part, self.columns if self.shared else self.columns[part]) for part in parts]


_upper_triangle = cache(np.triu_indices)


def covariances(products: Array) -> tuple[Array, Array]:
    """The means and covariances of the terms after the intercept. One that varies only by rounding has none."""
    moments = products / np.maximum(products[..., :1, :1], 1e-300)
    mean = moments[..., 0, 1:]
    covariance = moments[..., 1:, 1:] - mean[..., None] * mean[..., None, :]
    varies = np.einsum("...ii->...i", covariance) > 1e-13 * mean**2
    return mean, covariance * varies[..., None] * varies[..., None, :]
