"""Expected values are numpy's own."""

import numpy as np
import pytest

from decidelang.stats.arithmetic import sorting_order
from decidelang.stats.rows import distinct_rows


@pytest.mark.parametrize("odd", [[], [np.inf, -np.inf, 0.0, -0.0, np.nan, -np.nan], 1 + np.arange(99)[::-1] * 1e-15])
def test_many_values_are_sorted_to_their_last_bit(odd):
    values = np.append(np.random.default_rng(1).normal(size=60_000), odd)
    order = sorting_order(values)
    np.testing.assert_array_equal(np.sort(order), np.arange(len(values)))
    np.testing.assert_array_equal(values[order], np.sort(values))


def test_many_rows_that_are_nearly_all_distinct():
    rng = np.random.default_rng(2)
    rows = np.column_stack([rng.integers(0, 50_000, 60_000), rng.integers(0, 5, 60_000)])
    first, group = distinct_rows([(rows[:, 0], 50_000), (rows[:, 1], 1 << 40)])
    _, expected_first, expected_group = np.unique(rows, return_index=True, return_inverse=True, axis=0)
    np.testing.assert_array_equal(first, expected_first)
    np.testing.assert_array_equal(group, expected_group.ravel())
