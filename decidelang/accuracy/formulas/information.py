"""How much each case tells a logistic regression, which its standard errors and intervals allow for."""

import math

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.core.vector import POSITIVE, Array


def variance_as_drawn(sample: Sample, present: Array, risk: Array) -> Array:
    """For each entry's `risk`, the binomial variance per unit of weight, where weights add up to the cases.

    Weights that make the target rare, as in a case-control study, take away none of the cases that were seen. So each
    group counts for as many as were drawn, at the risk that this implies (Prentice and Pyke).
    """
    cases, mass = (np.bincount(sample.outcome == POSITIVE, each, 2) for each in (sample.counts, sample.mass))
    without, within = cases / cases.sum() / (mass / mass.sum())
    drawn = risk * within / (risk * within + (1 - risk) * without)
    return np.where(present, within, without) * drawn * (1 - drawn)


def degrees_under_weights(sample: Sample, scores: Array) -> float:
    """How many cases a sandwich rests on, as a few heavy ones can make most of it: the median over the terms."""
    if sample.weight is None or not scores.size:
        return math.inf
    squares = (scores * sample.weight[:, None]) ** 2
    squares = squares / squares.max(0).clip(1e-300)
    cases = (sample.counts @ squares) ** 2 / (sample.counts @ squares**2).clip(1e-300)
    return max(1.0, float(np.median(cases)) / sample.copies)
