"""Figures that follow from sensitivity, specificity and the share with no result."""

import math
from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.learner import Calls
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.vector import POSITIVE, Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import Interval
from decidelang.stats.multiplicity import Estimate


def odds_ratio_interval(sens: Estimate, spec: Estimate, drawn_odds: Sequence[Array] = ()) -> Interval:
    """Woolf's interval, with each variance read back from a Wilson interval, so that it allows for all that those do.

    `drawn_odds` show whether the two figures go together. With an empty cell, the two figures' limits are multiplied.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        logits = np.log(ratio(np.array([sens, spec]), 1 - np.array([sens, spec])))
        if not np.isfinite(logits).all():
            return float(np.exp(logits[:, 1].sum())), float(np.exp(logits[:, 2].sum()))
        draws = np.log(drawn_odds)
        together = np.corrcoef(draws[:, np.isfinite(draws).all(0)])[0, 1] if len(draws) else 0.0
    one, other = 2 * np.sinh(np.abs(logits[:, 1:] - logits[:, :1]) / 2)
    below, above = np.sqrt(one**2 + other**2 + 2 * (together if together > 0 else 0.0) * one * other)
    return float(np.exp(logits[:, 0].sum() - below)), float(np.exp(logits[:, 0].sum() + above))


def with_undecided(right: Estimate, undecided: Estimate) -> tuple[Estimate, Estimate]:
    """The shares of a whole group that are called rightly and wrongly, given the share of its decided who are right."""
    if undecided.value == 1:
        return Estimate(0, 0, 1 - undecided.low), Estimate(0, 0, 1 - undecided.low)
    decided = _rest(undecided) if undecided.value > 0 else Estimate(1, 1, 1)

    def of(share: Estimate) -> Estimate:
        value = share.value * decided.value
        below, above = (
            math.hypot(own * decided.value - value, share.value * other - value)
            for own, other in zip(share[1:], decided[1:])
        )
        return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))

    return of(right), of(_rest(right))


def _rest(share: Estimate) -> Estimate:
    return Estimate(1 - share.value, 1 - share.high, 1 - share.low)


def called(calls: Calls, rightly: bool) -> Calls:
    """With every inconclusive call made right, or else wrong."""
    answer = (calls.sample.outcome[calls.cell] == POSITIVE) == rightly
    own = calls.on_own_cases and called(calls.on_own_cases, rightly)
    return calls._replace(call=np.where(calls.call == INCONCLUSIVE, answer, calls.call), on_own_cases=own)
