"""The probability of the target after a pattern of results, which few cases or none may have shown."""

import numpy as np

from decidelang.accuracy.design.goal import MIN_CASES
from decidelang.accuracy.joint import Joint, find_patterns
from decidelang.core.vector import Array
from decidelang.stats.logistic import logistic, logit, probability


def pattern_risks(table: Joint, wanted: Array) -> tuple[Array, Array]:
    """From one table: each pattern's probability, and how many cases showed it (NaN for declared figures)."""
    place = find_patterns(wanted, table.patterns)
    risk = np.append(table.posterior, np.nan)[place]
    if table.cases is None:
        return risk, risk * np.nan
    cases = np.append(table.pattern_cases.sum(0), 0)[place].round()
    if (few := cases < MIN_CASES).any():
        risk[few] = _by_regression(table.complete(), wanted[few])
    return risk, cases


def _by_regression(table: Joint, wanted: Array) -> Array:
    """Logistic, with a term for each result; NaN for a result that nobody had."""
    assert table.cases is not None
    if not table.cases.all():
        return np.full(len(wanted), np.nan)
    occurring = [np.unique(results) for results in table.patterns.T]

    def terms(patterns: Array) -> Array:
        return np.hstack([results[:, None] == own[1:] for results, own in zip(patterns.T, occurring)]) * 1.0

    weights = logistic(terms(table.patterns), table.present * table.cases[0], table.absent * table.cases[1]).weights
    shift = logit(table.base_rate) - logit(table.cases[0] / table.cases.sum())
    seen = np.all([np.isin(results, own) for results, own in zip(wanted.T, occurring)], axis=0)
    return np.where(seen, probability(weights[0] + terms(wanted) @ weights[1:] + shift), np.nan)
