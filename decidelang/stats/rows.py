"""Grouping equal rows of whole numbers."""

from collections.abc import Iterable

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.arithmetic import sorting_order

_DENSE_KEYS = 1 << 22


def distinct_rows(columns: Iterable[tuple[Array, int]]) -> tuple[Array, Array]:
    """Group equal rows. Each column is whole numbers from 0 up to, but not including, the size given with it.

    Returns one row number for each group, with the groups in sorted order, and each row's group.
    """
    keys, size = np.zeros(1, dtype=np.int32), 1
    for codes, levels in columns:
        if size * levels >= 1 << 62:
            first, keys = _grouped(keys, size)
            if (size := len(first)) == len(keys):
                return first, keys
        size *= levels
        if size >= 1 << 31:
            keys = keys.astype(np.int64, copy=False)
        keys = keys * levels + codes
        if levels > len(keys) and len((grouped := _grouped(keys, size))[0]) == len(keys):
            return grouped
    return _grouped(keys, size)


def _grouped(keys: Array, size: int) -> tuple[Array, Array]:
    if size > min(_DENSE_KEYS, 16 * len(keys)):
        order = sorting_order(keys)
        group = keys[order].astype(np.int64, copy=False)
        group[order] = np.append(False, group[1:] != group[:-1]).cumsum(dtype=np.int32)
        first = np.empty(group.max(initial=-1) + 1, dtype=np.int64)
        first[group[::-1]] = np.arange(len(keys))[::-1]
        return first, group
    row_of_key = np.full(size, -1, dtype=np.int64)
    row_of_key[keys] = np.arange(len(keys))
    seen = row_of_key >= 0
    return row_of_key[seen], (np.cumsum(seen) - 1)[keys]


def column_sums(group: Array, values: Array, groups: int = 0) -> Array:
    """(groups, k), from `values` (rows, k)."""
    return np.column_stack([np.bincount(group, column, groups) for column in values.T])


def sum_by(group: Array, mass: Array, groups: int) -> Array:
    """Sum the last axis of `mass` into groups. `group` may be shared by the batch, or have its shape."""
    batch = mass.shape[:-1]
    tables = int(np.prod(batch))
    slots = np.arange(tables).reshape(*batch, 1) * groups + group
    return np.bincount(slots.ravel(), mass.ravel(), tables * groups).reshape(*batch, groups)
