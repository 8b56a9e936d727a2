"""The probability of the target for a case of which some results are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.goal import MIN_CASES
from decidelang.accuracy.joint import Joint, distinct_patterns, find_patterns
from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array
from decidelang.stats.logistic import logistic, logit, probability

MAX_KINDS_OF_GAP = 2000

Intervals = Callable[[tuple[str, ...], Array], Array]
"""From some tests and patterns of their results to (2, patterns), the ends of each one's interval."""


class PatternRisks(NamedTuple):
    """`cases` is how many showed each pattern. Where that is too few, the probability is `modelled`."""

    probability: Array
    low: Array
    high: Array
    cases: Array
    modelled: Array


def pattern_risks(joint: Joint, patterns: Array, intervals: Intervals | None, held: float) -> PatternRisks:
    """From a batch of one table. Each keeps the share `held` of its distance from the base rate.

    With no result at all there is no probability.
    """
    found = np.full((4, len(patterns)), np.nan)
    kinds, kind = distinct_patterns((patterns != MISSING).astype(np.int8))
    if len(kinds) > MAX_KINDS_OF_GAP:
        problem = f"The results are missing in {len(kinds):,} different ways, past the limit of {MAX_KINDS_OF_GAP:,}."
        raise DecideError(problem, "Use fewer tests.")
    for number, known in enumerate(tracked(list(kinds.astype(bool)), "Finding probabilities")):
        if tests := tuple(test for test, is_known in zip(joint.tests, known) if is_known):
            wanted, table = patterns[kind == number][:, known], joint.margin(tests)[0][0]
            ends = intervals(tests, wanted) if intervals else np.full((2, len(wanted)), np.nan)
            risk, cases = _of_complete(table, wanted)
            risk += (1 - held) * (table.base_rate - risk)
            found[:, kind == number] = risk, np.minimum(ends[0], risk), np.maximum(ends[1], risk), cases
    return PatternRisks(found[0], found[1], found[2], found[3], (found[3] < MIN_CASES) & ~np.isnan(found[0]))


def _of_complete(table: Joint, wanted: Array) -> tuple[Array, Array]:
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
