"""Equal tests, or with a real effect one that is better. All are correlated within each group."""

from collections.abc import Callable
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from scripts.simulations.false_alarms import Study, Trial

FINDS = r"(?i)\bwins?\b|is more (sensitive|specific)|\bdo(es)? worse|fewer errors"
RIGHT, BETTER = 0.75, 0.87


def study(rng: np.random.Generator, real: bool, people: int = 300, base_rate: float = 0.3) -> pd.DataFrame:
    """Each test is right in 75% of each group; with a real effect, B in 87%. `a` and `b` are A and B as measured."""
    ill, shared, columns = rng.random(people) < base_rate, rng.normal(size=people), {}
    for name in "ABCDE":
        apart = NormalDist().inv_cdf(BETTER if real and name == "B" else RIGHT)
        reading = np.where(ill, apart, -apart) + 0.45 * shared + 0.893 * rng.normal(size=people)
        columns |= {name: reading > 0, **({name.lower(): reading.round(2)} if name in "AB" else {})}
    return pd.DataFrame({"ill": ill, **columns, "site": np.arange(people) % 10})


def weighted(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    return study(rng, real, 600).assign(w=rng.lognormal(size=600))


def with_gaps(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    whole = study(rng, real, 400)
    return whole.assign(B=whole["B"].astype(float).mask(rng.random(400) < 0.4))


def counts(rng: np.random.Generator, real: bool) -> str:
    """Two separate studies of 100 cases and 100 controls."""
    right = {"A": rng.binomial(100, RIGHT, 2), "B": rng.binomial(100, BETTER if real else RIGHT, 2)}
    return "\n".join(f"test {name} tp {tp} fn {100 - tp} tn {tn} fp {100 - tn}" for name, (tp, tn) in right.items())


def _trial(setting: str, simulate: Callable[..., Study], script: str) -> Trial:
    return Trial("compare", setting, simulate, script, FINDS)


_QUICK = "set resamples 500"
_TWO = "outcome ill; test A B; compare A B"
_CUT_OFFS = "outcome ill; sweep s in seq(-1.2, 1.2, by = .2); test A = a > s; test B = b > s; compare A B"
_PRICED = "outcome ill; test A B cost 5; costs miss 100 false_alarm 20; compare A B"

TRIALS = [
    _trial("two tests, 300 people", study, _TWO),
    _trial("five tests", study, "outcome ill; test A B C D E; compare A B C D E"),
    _trial("`by` ten groups of 150, 500 resamples", partial(study, people=1500), f"{_QUICK}; {_TWO} by site"),
    _trial("a sweep of 13 cut-offs, 500 resamples", study, f"{_QUICK}; {_CUT_OFFS}"),
    _trial("learned cut-offs", study, "outcome ill; test a b cut best; compare a b"),
    _trial("costs of tests and of errors", study, _PRICED),
    _trial("lognormal `sampling` weights, 600 people", weighted, f"load data sampling w; {_TWO}"),
    _trial("gaps in 40% of one test, 400 people", with_gaps, f"costs miss 10 false_alarm 5; {_TWO}"),
    _trial("counts from separate studies of 200", counts, "base_rate .3; compare A B"),
    _trial(
        "a rare outcome (2% of 1,000) that is costly to miss",
        partial(study, people=1000, base_rate=0.02),
        f"costs miss 20 false_alarm 1; {_TWO}",
    ),
]
