"""Bayes' theorem by likelihood ratios."""

import numpy as np

from decidelang.core.vector import NEGATIVE, POSITIVE, Array
from decidelang.stats.arithmetic import ratio


def updated(base_rate: Array | float, present: Array | float, absent: Array | float) -> Array:
    """The probability after a finding that is this likely in each group; NaN if it cannot occur."""
    hits = np.multiply(base_rate, present)
    return ratio(hits, hits + np.multiply(1 - base_rate, absent))


def if_independent(positive: Array, patterns: Array) -> Array:
    """Each pattern's chance, from each test's chance of being `positive` (the last axis). A gap is skipped."""
    chance = np.ones((*positive.shape[:-1], len(patterns)))
    for test, results in enumerate(patterns.T):
        own = positive[..., test, None]
        chance *= np.where(results == POSITIVE, own, np.where(results == NEGATIVE, 1 - own, 1))
    return chance


def chained(base_rate: Array, sens: Array, spec: Array, patterns: Array) -> Array:
    """Each pattern's probability by chained Bayes, which treats the tests as independent within each group."""
    return updated(base_rate[..., None], if_independent(sens, patterns), if_independent(1 - spec, patterns))
