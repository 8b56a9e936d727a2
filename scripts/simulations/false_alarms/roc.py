"""Markers that separate the groups equally well, or with a real effect one that does it better."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from scripts.simulations.clustered import people
from scripts.simulations.false_alarms import Trial
from scripts.simulations.false_alarms.compare import FINDS

_BETTER = "separates the groups better"
_NOT_CHANCE = r"\)\.|worse than chance"


def study(rng: np.random.Generator, real: bool, size: int = 300, base_rate: float = 0.3) -> pd.DataFrame:
    """The areas are .76; with a real effect, that of `b` is .88. `noise` has .5, or with a real effect .64."""
    ill, shared = rng.random(size) < base_rate, rng.normal(size=size)
    apart = {"a": 1.0, "b": 1.66 if real else 1.0, "c": 1.0, "d": 1.0, "noise": 0.5 * real}
    columns = {name: (d * ill + 0.6 * shared + 0.8 * rng.normal(size=size)).round(2) for name, d in apart.items()}
    return pd.DataFrame({"ill": ill, **columns, "site": np.arange(size) % 5})


def weighted(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    return study(rng, real, 600).assign(w=rng.lognormal(size=600))


def with_gaps(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    whole = study(rng, real, 400)
    return whole.assign(b=whole["b"].mask(rng.random(400) < 0.4))


def counted(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    return study(rng, real)[["ill", "a", "b"]].round().value_counts().rename("n").reset_index()


def clustered(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    return pd.DataFrame(people(rng, 50, apart=(1.0, 2.0 if real else 1.0)))


def _trial(setting: str, simulate: Callable[..., pd.DataFrame], script: str) -> Trial:
    return Trial("roc", setting, simulate, script, _BETTER)


_TWO = "outcome ill; roc a b"

TRIALS = [
    Trial(
        "compare",
        "50 people with several rows",
        clustered,
        "outcome ill; test A = a > 0; test B = b > 0; compare A B",
        FINDS,
    ),
    Trial("roc", "one marker against chance, 300 people", study, "outcome ill; roc noise", _NOT_CHANCE),
    _trial("two markers", study, _TWO),
    _trial("four markers", study, "outcome ill; roc a b c d"),
    _trial("`by` five groups of 150", partial(study, size=750), f"{_TWO} by site"),
    _trial("lognormal `sampling` weights, 600 people", weighted, f"load data sampling w; {_TWO}"),
    _trial("gaps in 40% of one marker, 400 people", with_gaps, _TWO),
    _trial("rows of counts", counted, f"load data weights n; {_TWO}"),
    _trial("a rare outcome (2% of 1,000)", partial(study, size=1000, base_rate=0.02), _TWO),
    _trial("50 people with several rows", clustered, _TWO),
]
