"""Sites at which tests are equally accurate, or with a real effect one site at which `a` is less sensitive."""

from functools import partial

import numpy as np
import pandas as pd

from scripts.simulations.false_alarms import Trial


def study(
    rng: np.random.Generator, real: bool, size: int = 600, sites: int = 2, sens: float = 0.85, rows: int = 1
) -> pd.DataFrame:
    """Each person has so many `rows`, in which half of the results repeat."""
    patient = np.repeat(np.arange(size), rows)
    site, ill = patient % sites, (rng.random(size) < 0.3)[patient]

    def result(right: np.ndarray) -> np.ndarray:
        luck = np.where(rng.random(len(patient)) < 0.5, rng.random(size)[patient], rng.random(len(patient)))
        return ill == (luck < right)

    usual = np.where(ill, sens, 0.9)
    tests = {"a": result(usual - 0.25 * real * ill * (site == 0)), "b": result(usual), "c": result(usual)}
    return pd.DataFrame({"patient_id": patient, "site": site, "ill": ill, **tests})


def weighted(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    return study(rng, real, 1200).assign(w=rng.lognormal(size=1200))


_ONE = "set resamples 200; outcome ill; test a b c; evaluate a by site"

TRIALS = [
    Trial("evaluate", setting, simulate, script, "(?<!clearly) differs")
    for setting, simulate, script in [
        ("two sites, 600 people", study, _ONE),
        ("three tests at three sites", partial(study, sites=3), _ONE.replace("evaluate a", "evaluate")),
        ("four sites, a sensitivity of 97%", partial(study, sites=4, sens=0.97), _ONE),
        ("lognormal `sampling` weights, 1,200 people", weighted, f"load data sampling w; {_ONE}"),
        ("200 people with three rows each", partial(study, size=200, rows=3), _ONE),
    ]
]
