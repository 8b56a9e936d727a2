"""Formulas on noise, formulas that are equally good, and studies with cases enough; or, for real, the opposite."""

from functools import partial

import numpy as np
import pandas as pd

from scripts.simulations.false_alarms import Trial

BEATS_CHANCE = r"of the time \([^)]*\)\."
DIFFERS = r"wins? over|do(es)? worse|ranks? cases|is more (sensitive|specific)"


def markers(rng: np.random.Generator, real: bool, people: int = 100) -> pd.DataFrame:
    """Five markers of noise; with a real effect, A and B are 0.9 higher in the ill."""
    ill = rng.permutation(people) < 0.35 * people
    values = rng.normal(size=(5, people)) + np.outer([0.9, 0.9, 0, 0, 0], ill * real)
    return pd.DataFrame({"ill": ill, **dict(zip("ABCDE", values)), "site": np.arange(people) % 3})


def twins(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    """A and B are as good as C and D, or with a real effect better."""
    ill = rng.random(200) < 0.35
    values = rng.normal(size=(4, 200)) + np.outer([0.8 + 0.5 * real] * 2 + [0.8 - 0.2 * real] * 2, ill)
    return pd.DataFrame({"ill": ill, **dict(zip("ABCD", values))})


def ample(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    """With 400 people the slope in new cases is about .95, and with 80 about .75."""
    return markers(rng, True, 80 if real else 400)


_START = "outcome ill; set repeats 1; set resamples 200; "

TRIALS = [
    Trial("formula", "the `best` of five markers, 100 people", markers, f"{_START}formula best A to E", BEATS_CHANCE),
    Trial(
        "formula",
        "`equal`, `by` three groups of 40",
        partial(markers, people=120),
        f"{_START}formula equal A to E by site",
        BEATS_CHANCE,
    ),
    Trial("formula", "too few cases: 400 people, or really 80", ample, f"{_START}formula logistic A to E", "too few"),
    Trial(
        "compare",
        "two formulas, 200 people",
        twins,
        f"{_START}formula equal A B as first; formula equal C D; compare first equal",
        DIFFERS,
    ),
]
