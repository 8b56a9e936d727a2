"""The terms of a regression that is fitted many times over, with different weights on the same cases."""

from functools import cached_property

import numpy as np

from decidelang.core.progress import chunks
from decidelang.core.vector import Array

_MOST_PAIRED_VALUES = 1 << 24


class Terms:
    """`columns` is (cases, terms), or (batch, cases, terms) where each fit has its own. Values are (batch, cases)."""

    def __init__(self, columns: Array) -> None:
        self.columns = columns
        self.width = columns.shape[-1]

    @staticmethod
    def with_intercept(columns: Array) -> "Terms":
        return Terms(np.concatenate([np.ones((*columns.shape[:-1], 1)), columns], axis=-1))

    @staticmethod
    def standardised(columns: Array) -> "tuple[Terms, Array]":
        """With an intercept, centred and of modest size so that sums of products lose no digits.

        The matrix that comes with them turns their weights into those of the columns as given.
        """
        centre = np.median(columns[..., :: max(1, columns.shape[-2] // 1000), :], axis=-2, keepdims=True)
        deviations = columns - centre
        size = np.abs(deviations).max(-2, keepdims=True)
        scale = np.divide(1, size, out=np.zeros_like(size), where=size > 1e-13 * np.abs(centre))
        back = np.eye(columns.shape[-1] + 1) * np.concatenate([np.ones((*scale.shape[:-1], 1)), scale], axis=-1)
        back[..., :1, 1:] = -centre * scale
        deviations *= scale
        return Terms.with_intercept(deviations), back

    def of_fits(self, fits: Array) -> "Terms":
        return self if self.columns.ndim == 2 or len(fits) == len(self.columns) else Terms(self.columns[fits])

    def scores(self, weights: Array) -> Array:
        return weights @ self.columns.T if self.columns.ndim == 2 else (self.columns @ weights[..., None])[..., 0]

    def sums(self, values: Array) -> Array:
        return values @ self.columns if self.columns.ndim == 2 else (values[:, None] @ self.columns)[:, 0]

    def products(self, values: Array) -> Array:
        """(batch, terms, terms): the sums over cases of each product of two terms, times the values."""
        if self._pairs_pay(len(values)):
            first, second = np.triu_indices(self.width)
            products = np.empty((len(values), self.width, self.width))
            products[:, first, second] = products[:, second, first] = values @ self._pairs
            return products
        parts = [(x.swapaxes(-1, -2) * values[fits, None]) @ x for fits, x in self._chunks(len(values))]
        return np.concatenate(parts)

    def quadratic(self, matrices: Array) -> Array:
        """(batch, cases): x'Mx for each case's terms x, and each fit's symmetric matrix M."""
        if self._pairs_pay(len(matrices)):
            first, second = np.triu_indices(self.width)
            return (matrices[:, first, second] * np.where(first == second, 1, 2)) @ self._pairs.T
        parts = [np.einsum("...j,...j->...", x @ matrices[fits], x) for fits, x in self._chunks(len(matrices))]
        return np.concatenate(parts)

    def _pairs_pay(self, fits: int) -> bool:
        return self.columns.ndim == 2 and fits > 1 and self.columns.size * self.width <= 2 * _MOST_PAIRED_VALUES

    @cached_property
    def _pairs(self) -> Array:
        first, second = np.triu_indices(self.width)
        by_term = np.ascontiguousarray(self.columns.T)
        return (by_term[first] * by_term[second]).T

    def _chunks(self, fits: int) -> list[tuple[slice, Array]]:
        parts = chunks(fits, self.columns.shape[-2] * self.width)
        return [(part, self.columns if self.columns.ndim == 2 else self.columns[part]) for part in parts]


def covariances(products: Array) -> tuple[Array, Array]:
    """The means and covariances of the terms after the intercept. One that varies only by rounding has none."""
    moments = products / np.maximum(products[..., :1, :1], 1e-300)
    mean = moments[..., 0, 1:]
    covariance = moments[..., 1:, 1:] - mean[..., None] * mean[..., None, :]
    varies = np.einsum("...ii->...i", covariance) > 1e-13 * mean**2
    return mean, covariance * varies[..., None] * varies[..., None, :]
