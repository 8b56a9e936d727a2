"""The Bayesian bootstrap of a study's independent units, at a cost that does not grow with their number."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array

MOST_DRAWS = 10_000
_MOST_COLUMNS = 1000
_LEAST_CONCENTRATION = 0.25


@dataclass(frozen=True, eq=False)
class Units:
    """`sizes` counts the identical, independent cases of each unit. A cluster is a unit of size 1, and `groups`
    (2, clusters) then holds its mass with and without the target."""

    sizes: Array
    groups: Array | None = None


class DrawnWeights(NamedTuple):
    """In draw d, unit u weighs `1 + loading[u] * shifts[d, column[u]]`."""

    shifts: Array
    column: Array
    loading: Array


def effective_count(sizes: Array) -> float:
    """Kish's: how many units of equal size would say as much as these."""
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if sizes.any() else 0.0


@lru_cache(maxsize=2)
def weights_of(units: Units, draws: int, seed: int) -> DrawnWeights:
    """Past `_MOST_COLUMNS`, units share a draw, each with a random sign, which keeps every variance unbiased."""
    rng, draws, count = np.random.default_rng(seed), min(draws, MOST_DRAWS), len(units.sizes)
    sizes = np.where(units.sizes > 0, units.sizes, 1.0)
    if count <= _MOST_COLUMNS:
        shape = sizes if units.groups is None else _cluster_shapes(units.groups, draws, rng)
        return DrawnWeights(rng.standard_gamma(shape, (draws, count)) / shape - 1, np.arange(count), np.ones(count))
    column = np.empty(count, dtype=np.int32)
    column[np.lexsort([rng.random(count), -sizes])] = np.arange(count) % _MOST_COLUMNS
    loading = rng.choice([-1.0, 1.0], count) / np.sqrt(sizes)
    if units.groups is not None:
        # The clusters of a rare group are dealt first, so that each has a draw of its own.
        rare = units.groups[np.argmin(np.count_nonzero(units.groups, axis=1))] > 0
        column[np.lexsort([column, ~rare])] = np.arange(count) % _MOST_COLUMNS
        loading[rare] = 1.0 if rare.sum() <= _MOST_COLUMNS else loading[rare]
    return DrawnWeights(rng.standard_exponential((draws, _MOST_COLUMNS)) - 1, column, loading)


def _cluster_shapes(groups: Array, draws: int, rng: "np.random.Generator") -> Array:
    """With K clusters, a mean under gamma weights of shape a has a variance of s^2 (K - 1) / K / (K a + 1).

    Making K a + 1 a chi-square with mean K - 1 gives it the tails of Student's t, which few clusters need. K is that
    of the group with fewer clusters, for a cluster with cases in it; the degrees of freedom are at most twice that.
    """
    counts = np.maximum([effective_count(group) for group in groups], 2.0)
    fewer = int(np.argmin(np.where(groups.any(1), counts, np.inf)))
    df = max(1.0, min(effective_count(groups.sum(0)) - 1, 2 * counts[fewer]))
    shapes = np.maximum((counts - 1) * rng.chisquare(df, (draws, 1)) / df - 1, _LEAST_CONCENTRATION) / counts
    return shapes[:, np.where(groups[fewer] > 0, fewer, 1 - fewer)]


def copies_within(cluster: Array, *columns: Array, counts: Array | None = None) -> int:
    """How many times over every case stands in its cluster. Such copies tell nothing new."""
    kind = np.unique(np.column_stack([cluster, *columns]).round(12), axis=0, return_inverse=True)[1]
    return int(np.gcd.reduce(np.bincount(kind.ravel(), counts).astype(np.int64)))
