"""Listing, matching and naming patterns of test results."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from decidelang.core.vector import MISSING, Array

_DENSE_KEYS = 1 << 22


def all_patterns(tests: int | Sequence[int]) -> Array:
    """Every complete pattern of so many yes/no tests, or of tests with so many results each, from the highest to the
    lowest: ++ +- -+ --."""
    sizes = tests if isinstance(tests, Sequence) else [2] * tests
    patterns = np.empty((math.prod(sizes), len(sizes)), dtype=np.int8, order="F")
    for test, size in enumerate(sizes):
        results = np.arange(size, dtype=np.int8)[::-1]
        patterns[:, test] = np.tile(np.repeat(results, math.prod(sizes[test + 1 :])), math.prod(sizes[:test]))
    return patterns


def distinct_rows(columns: Iterable[tuple[Array, int]]) -> tuple[Array, Array]:
    """Group equal rows. Each column is whole numbers from 0 up to, but not including, the size given with it.

    Returns one row number for each group, with the groups in sorted order, and each row's group.
    """
    keys, size = np.zeros(1, dtype=np.int32), 1
    for codes, levels in columns:
        if size * levels >= 1 << 62:
            first, keys = _grouped(keys, size)
            size = len(first)
        size *= levels
        if size >= 1 << 31:
            keys = keys.astype(np.int64, copy=False)
        keys = keys * levels + codes
    return _grouped(keys, size)


def _grouped(keys: Array, size: int) -> tuple[Array, Array]:
    if size > min(_DENSE_KEYS, 16 * len(keys)):
        distinct, group = np.unique(keys, return_inverse=True)
        first = np.empty(len(distinct), dtype=np.int64)
        first[group[::-1]] = np.arange(len(keys))[::-1]
        return first, group
    row_of_key = np.full(size, -1, dtype=np.int64)
    row_of_key[keys] = np.arange(len(keys))
    seen = row_of_key >= 0
    return row_of_key[seen], (np.cumsum(seen) - 1)[keys]


def distinct_patterns(results: Array) -> tuple[Array, Array]:
    """The distinct rows of `results`, in the order of `all_patterns` with missing last, and each row's place there."""
    top = int(results.max(initial=1))
    first, place = distinct_rows((top - column, top + 2) for column in results.T)
    return results[first], place


def find_patterns(wanted: Array, among: Array) -> Array:
    """Where each wanted pattern is among the others, or -1."""
    if wanted is among:
        return np.arange(len(among))
    patterns, place = distinct_patterns(np.concatenate([among, wanted]))
    row = np.full(len(patterns), -1)
    row[place[: len(among)]] = np.arange(len(among))
    return row[place[len(among) :]]


def sum_by(group: Array, mass: Array, groups: int) -> Array:
    """Sum the last axis of `mass` into groups. `group` may be shared by the batch, or have its shape."""
    batch = mass.shape[:-1]
    tables = int(np.prod(batch))
    slots = np.arange(tables).reshape(*batch, 1) * groups + group
    return np.bincount(slots.ravel(), mass.ravel(), tables * groups).reshape(*batch, groups)


def pattern_names(patterns: Array) -> list[str]:
    """`+-+`, with `?` for a missing result."""
    signs = np.where(patterns == MISSING, ord("?"), np.where(patterns, ord("+"), ord("-"))).astype(np.uint32)
    return np.ascontiguousarray(signs).view(f"U{patterns.shape[1]}").ravel().tolist()
