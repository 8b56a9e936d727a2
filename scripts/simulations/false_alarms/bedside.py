"""Risks that are right, or with a real effect too high; and risks that are useless or alike, or one that is better."""

from functools import partial

import numpy as np
import pandas as pd

from decidelang.stats.logistic import logit, probability
from scripts.simulations.false_alarms import Trial
from scripts.simulations.risks import RATE, people, true_risks

_OFF, _USEFUL, _DIFFERENT = "are too", " beats ", "better than|worse than"


def calibrated(rng: np.random.Generator, real: bool, size: int = 300, together: int = 1) -> pd.DataFrame:
    """With a real effect, the odds of `p` are twice what they should be."""
    values, ill = people(rng, size, together)
    risks = {"p": probability(logit(true_risks(values, RATE, 3)) + 0.7 * real), "q": true_risks(values, RATE, 1)}
    groups = {"site": np.arange(size) % 3, "who": np.arange(size) // together, "w": rng.lognormal(0, 0.7, size)}
    return pd.DataFrame({"ill": ill, **risks, **groups})


def noise(rng: np.random.Generator, real: bool, size: int = 300, together: int = 1) -> pd.DataFrame:
    """`p` is unrelated to the outcome, unless the effect is real. `a` and `b` are equally good, unless it is."""
    (values, ill), other = people(rng, size, together), rng.normal(size=(2, size))
    shifts = {"p": values[:, 2] + ill * real, "a": other[0] + ill, "b": other[1] + ill * (1 + real)}
    risks = {name: probability(logit(RATE) + shift - 0.5) for name, shift in shifts.items()}
    return pd.DataFrame({"ill": ill, **risks, "site": np.arange(size) % 3, "who": np.arange(size) // together})


_CURVE = "outcome ill; decision_curve {} thresholds c(.1, .2, .3, .4)"

TRIALS = [
    Trial("calibrate", "two columns of risks, 300 people", calibrated, "outcome ill; calibrate p q", _OFF),
    Trial("calibrate", "`by` three groups of 100", calibrated, "outcome ill; calibrate p by site", _OFF),
    Trial("calibrate", "`sampling` weights", calibrated, "load data sampling w; outcome ill; calibrate p", _OFF),
    Trial(
        "calibrate",
        "75 people with four rows",
        partial(calibrated, together=4),
        "load data cluster who; outcome ill; calibrate p",
        _OFF,
    ),
    Trial("decision_curve", "a useless column of risks, 300 people", noise, _CURVE.format("p"), _USEFUL),
    Trial("decision_curve", "two equally good columns", noise, _CURVE.format("a b"), _DIFFERENT),
    Trial(
        "decision_curve",
        "75 people with four rows",
        partial(noise, together=4),
        "load data cluster who; " + _CURVE.format("p"),
        _USEFUL,
    ),
    Trial(
        "decision_curve",
        "a formula learned from noise",
        noise,
        "set repeats 2; set resamples 200; outcome ill; formula logistic p site; " + _CURVE.format(""),
        _USEFUL,
    ),
]
