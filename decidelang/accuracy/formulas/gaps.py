"""A formula's figures had no predictor been missing."""

import numpy as np

from decidelang.accuracy.complete import Completed
from decidelang.accuracy.formulas.measures import Measures
from decidelang.accuracy.learner import Calls
from decidelang.core.vector import NEGATIVE, POSITIVE, Array
from decidelang.stats.logistic import logistic, probability

_LEAST_CHANCE = 0.02


def completed(calls: Calls, measures: Measures) -> Completed | None:
    """Each complete case stands for those like it in outcome and in the predictors that have no gaps.

    None if a group has no complete case.
    """
    sample, values = calls.sample, measures.values(calls.sample)
    complete: Array = ~np.isnan(values.sum(1))
    whole = values[:, ~np.isnan(values).any(0)]
    groups, chance = [sample.outcome == group for group in (POSITIVE, NEGATIVE)], np.ones(len(complete))
    if not all(complete[group].any() for group in groups):
        return None
    for group in groups:
        if not complete[group].all():
            counts, known = sample.counts[group], complete[group]
            weights = logistic(whole[group], counts * known, counts * ~known).weights
            chance[group] = np.maximum(probability(weights[0] + whole[group] @ weights[1:]), _LEAST_CHANCE)

    def worth(made: Calls) -> Array:
        told = np.column_stack(
            [made.by_cell(part) for part in (made.call == POSITIVE, made.call == NEGATIVE, made.cost)]
        )
        for group in groups:
            stands_for, mass = (complete / chance)[group], sample.mass[group]
            stands_for *= mass.sum() / (mass @ stands_for)
            mean = np.average(told[group], axis=0, weights=mass * stands_for)
            told[group] = mean + stands_for[:, None] * (told[group] - mean)
        return told

    seen = np.array([*sample.take(complete).independent], dtype=float)
    return Completed(
        sample, worth(calls), None if calls.on_own_cases is None else worth(calls.on_own_cases), seen, np.ones(2)
    )
