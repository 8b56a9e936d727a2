"""Listing, matching and naming patterns of test results."""

import math
from collections.abc import Sequence

import numpy as np

from decidelang.core.vector import MISSING, Array
from decidelang.stats.rows import distinct_rows


def all_patterns(tests: int | Sequence[int]) -> Array:
    """Every complete pattern of so many yes/no tests, or of tests with so many results each, from the highest to the
    lowest: ++ +- -+ --."""
    sizes = tests if isinstance(tests, Sequence) else [2] * tests
    patterns = np.empty((math.prod(sizes), len(sizes)), dtype=np.int8, order="F")
    for test, size in enumerate(sizes):
        results = np.arange(size, dtype=np.int8)[::-1]
        patterns[:, test] = np.tile(np.repeat(results, math.prod(sizes[test + 1 :])), math.prod(sizes[:test]))
    return patterns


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


def pattern_names(patterns: Array) -> list[str]:
    """`+-+`, with `?` for a missing result."""
    signs = np.where(patterns == MISSING, ord("?"), np.where(patterns, ord("+"), ord("-"))).astype(np.uint32)
    return np.ascontiguousarray(signs).view(f"U{patterns.shape[1]}").ravel().tolist()
