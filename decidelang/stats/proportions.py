"""Whether a share differs between independent groups."""

import math
from collections.abc import Sequence

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.stats.multiplicity import Estimate
from decidelang.stats.tails import normal_quantile

_LEAST_EXPECTED = 5
_TABLES_DRAWN = 20_000


def effective_size(share: Estimate, level: float) -> float:
    """The number of independent cases whose Wilson interval would be as wide as this one."""
    sides = [end * (1 - end) / (share.value - end) ** 2 for end in share[1:] if end != share.value]
    return normal_quantile(level) ** 2 * min(sides)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval, from the two shares' own."""
    value = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def p_of_equal_shares(shares: Sequence[Estimate], most: Sequence[float], level: float, seed: int) -> float:
    """Pearson's test at the effective sizes, or Fisher's where a cell expects fewer than five.

    Those are at `most` what the weights alone imply: a group whose few errors are all light only seems to be precise.
    """
    from scipy.special import chdtrc

    values, sizes = np.array([(each.value, effective_size(each, level)) for each in shares]).T
    sizes = np.minimum(sizes, most)
    overall = float(values @ sizes / sizes.sum())
    if min(overall, 1 - overall) * sizes.min() < _LEAST_EXPECTED - 1e-6:
        whole = sizes.round().astype(int)
        return _fisher((whole * (values if overall < 0.5 else 1 - values)).round().astype(int), whole, seed)
    return float(chdtrc(len(shares) - 1, sizes @ (values - overall) ** 2 / (overall * (1 - overall))))


def _fisher(events: Array, sizes: Array, seed: int) -> float:
    """Over every table with these margins for two groups, and over drawn ones for more."""
    from scipy.special import gammaln

    def log_chance(tables: Array) -> Array:
        return -(gammaln(tables + 1) + gammaln(sizes - tables + 1)).sum(-1)

    total, seen = int(events.sum()), log_chance(events) + 1e3 * TOLERANCE
    if len(sizes) > 2:
        drawn = np.random.default_rng(seed).multivariate_hypergeometric(sizes, total, _TABLES_DRAWN)
        return (np.count_nonzero(log_chance(drawn) <= seen) + 1) / (_TABLES_DRAWN + 1)
    first = np.arange(max(0, total - sizes[1]), min(total, sizes[0]) + 1)
    logs = log_chance(np.column_stack([first, total - first]))
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= seen].sum() / chances.sum())
