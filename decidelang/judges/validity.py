"""How well scores follow a criterion, and how much each case moves that figure."""

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.least_squares import centred, products, quotient


def correlation_influence(first: Array, second: Array) -> Array:
    """Column by column, each case's influence on the correlation. Their squares add up to its variance."""
    cases = first.shape[-2]
    (left, _, left_squares), (right, _, right_squares) = centred(first), centred(second)
    left *= quotient(1.0, np.sqrt(left_squares), 0.0)[..., None, :]
    right = right * quotient(1.0, np.sqrt(right_squares), 0.0)[..., None, :]
    influence = left * right - products(left, right)[..., None, :] / 2 * (left**2 + right**2)
    return np.nan_to_num(influence) * np.sqrt(cases / max(cases - 3, 1))
