"""The normal distribution on arrays, in one, two and three dimensions, and evenly spread draws from it in more."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from decidelang.core.vector import Array

_WORTH_IMPORTING_SCIPY = 100_000
_LEAST_SHARE = 1e-16
_MOST_STEPS = 60


def density(z: Array) -> Array:
    return np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi)


def below(z: Array) -> Array:
    """The share of a standard normal that lies below each value."""
    if np.size(z) < _WORTH_IMPORTING_SCIPY:
        return _each(math.erfc, z / -math.sqrt(2)) / 2
    from scipy.special import ndtr

    return ndtr(z)


def deviate(share: Array) -> Array:
    """The value that each share lies below. It is finite even for 0 and 1."""
    share = np.clip(share, _LEAST_SHARE, 1 - _LEAST_SHARE)
    if share.size < _WORTH_IMPORTING_SCIPY:
        from statistics import NormalDist

        return _each(NormalDist().inv_cdf, share)
    from scipy.special import ndtri

    return ndtri(share)


def _each(function: Callable[[float], float], values: Array) -> Array:
    return np.fromiter(map(function, np.ravel(values).tolist()), float, np.size(values)).reshape(np.shape(values))


@cache
def _rule() -> tuple[Array, Array]:
    """Gauss and Legendre's nodes and weights on 0 to 1, crowded towards 1, where the integrands here are steepest."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    return 1 - ((1 - nodes) / 2) ** 2, weights * (1 - nodes) / 2


def _by_angle(h: Array, k: Array, angle: Array) -> Array:
    """The derivative of the share below both `h` and `k` by the angle whose sine is the correlation."""
    sine = np.sin(angle)
    return np.exp((h * k * sine - (h * h + k * k) / 2) / np.maximum(1 - sine * sine, 1e-15)) / (2 * math.pi)


def covariance_below(h: Array, k: Array, r: Array) -> Array:
    """The share below both `h` and `k` at a correlation `r`, less that at none (Sheppard's integral)."""
    (nodes, weights), angle = _rule(), np.arcsin(np.clip(r, -1, 1))
    return angle * (_by_angle(h[..., None], k[..., None], angle[..., None] * nodes) @ weights)


def tetrachoric(h: Array, k: Array, covariance: Array) -> Array:
    """The correlation that gives each `covariance_below`, by Newton's method within a bracket."""
    angle, low, high = (np.full(covariance.shape, start) for start in (0.0, -math.pi / 2, math.pi / 2))
    going, excess = np.abs(covariance) > 0, -covariance
    for _ in range(_MOST_STEPS):
        if not going.any():
            break
        low, high = np.where(excess < 0, angle, low), np.where(excess > 0, angle, high)
        tried = angle - excess / np.maximum(_by_angle(h, k, angle), 1e-300)
        angle[going] = np.where((tried > low) & (tried < high), tried, (low + high) / 2)[going]
        excess[going] = covariance_below(h[going], k[going], np.sin(angle[going])) - covariance[going]
        going &= (np.abs(excess) > 1e-12 * np.abs(covariance)) & (high - low > 1e-6)
    return np.where(np.isnan(covariance), np.nan, np.sin(angle))


def all_three_below(z: Array, correlations: Array) -> Array:
    """From (points, 3) and (points, 3, 3), by Plackett's (1954) integral along a path from no correlation."""
    (nodes, weights), share = _rule(), below(z).prod(1)
    for i, j, other in ((0, 1, 2), (0, 2, 1), (1, 2, 0)):
        h, k, limit = (z[:, each, None] for each in (i, j, other))
        r, with_i, with_j = (correlations[:, a, b, None] * nodes for a, b in ((i, j), (i, other), (j, other)))
        on_i, on_j = (with_i - r * with_j) / (1 - r * r), (with_j - r * with_i) / (1 - r * r)
        left = np.sqrt(np.maximum(1 - on_i * with_i - on_j * with_j, 1e-15))
        slope = _by_angle(h, k, np.arcsin(r)) / np.sqrt(1 - r * r) * below((limit - on_i * h - on_j * k) / left)
        share += correlations[:, i, j] * (slope @ weights)
    return share


def even_draws(pairs: int, dimensions: int, batch: int = 0) -> Array:
    """(2 * pairs, dimensions): a batch of Richtmyer's sequence, with its mirror image. No seed changes it."""
    primes = [n for n in range(2, 320) if all(n % factor for factor in range(2, math.isqrt(n) + 1))]
    places = np.arange(batch * pairs, (batch + 1) * pairs)[:, None] + 0.5
    shares = places * np.sqrt(primes[:dimensions])
    draws = deviate(shares - np.floor(shares))
    return np.concatenate([draws, -draws])
