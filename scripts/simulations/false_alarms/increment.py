"""A second test that tells nothing beyond the first, or with a real effect one that does."""

from functools import partial

import numpy as np
import pandas as pd

from scripts.simulations.false_alarms import Trial

FINDS = r"tells more"


def echo(rng: np.random.Generator, real: bool, people: int = 1000, base_rate: float = 0.05) -> pd.DataFrame:
    """A has sens .9 and spec .95. B copies it, flipped in 20% of A+ and 1% of A-; a real B is more often right."""
    ill = rng.random(people) < base_rate
    first = rng.random(people) < np.where(ill, 0.9, 0.05)
    flips = np.where(first, 0.2, 0.01) * (np.where(first == ill, 0.4, 2.2) if real else 1)
    return pd.DataFrame({"ill": ill, "A": first, "B": first != (rng.random(people) < flips)})


def markers(rng: np.random.Generator, real: bool, people: int = 300, base_rate: float = 0.3) -> pd.DataFrame:
    """B is A with noise, and with a real effect is also 0.6 higher in the ill. C to F are noise."""
    ill = rng.random(people) < base_rate
    first = rng.normal(ill)
    second = 0.6 * first + rng.normal(0.6 * ill * real, size=people)
    noise = dict(zip("CDEF", rng.normal(size=(4, people))))
    return pd.DataFrame({"ill": ill, "A": first, "B": second, **noise, "site": np.arange(people) % 5})


def rare_test(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    """About two of those whom B calls positive are expected to be ill, and often none is."""
    study = markers(rng, False, 1000, 0.05)
    return study.assign(B=rng.random(1000) < np.where(study["ill"] & real, 0.2, 0.045))


def separated(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    ill = rng.random(60) < 0.4
    return pd.DataFrame({"ill": ill, "A": ill & (rng.random(60) < 0.5), "B": rng.normal(1.0 * ill * real)})


def weighted(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    return echo(rng, real, 2000).assign(w=rng.lognormal(size=2000))


def clustered(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    """Six rows each of 40 people, in whom both the outcome and B go together."""
    person = np.repeat(np.arange(40), 6)
    ill = (rng.normal(size=40)[person] + 0.6 * rng.normal(size=240)) > 0.4
    second = rng.normal(size=40)[person] + rng.normal(1.0 * ill * real, 0.5)
    return pd.DataFrame({"ill": ill, "A": rng.normal(ill), "B": second, "patient": person})


def with_gaps(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    study = markers(rng, real)
    return study.assign(B=study["B"].mask(rng.random(300) < 0.3))


def counts(rng: np.random.Generator, real: bool) -> str:
    study = echo(rng, real)
    pattern = 2 * ~study["A"] + ~study["B"]
    present, absent = (np.bincount(pattern[study["ill"] == ill], minlength=4).tolist() for ill in (True, False))
    return f"joint A B present c{tuple(present)} absent c{tuple(absent)}"


def number(rng: np.random.Generator, real: bool) -> pd.DataFrame:
    """The criterion varies most where A is positive, and so does B."""
    study = echo(rng, False, 600, 0.1)
    return study.assign(days=rng.normal(study["A"] + 2.0 * study["B"] * real, np.where(study["A"], 3, 1)))


_ASK = "set repeats 1; increment B over A"
_PLAIN = f"outcome ill; {_ASK}"
_SWEPT = "outcome ill; sweep s in seq(-1, 2, by = .5); test high = B > s; set repeats 1; increment high over A"

TRIALS = [
    Trial("increment", setting, study, script, FINDS)
    for setting, study, script in [
        ("two markers, 300 people", markers, _PLAIN),
        ("a test that echoes the first, 5% ill of 1,000", echo, _PLAIN),
        ("the same as counts", counts, _ASK),
        ("the same with lognormal `sampling` weights, 2,000 people", weighted, f"load data sampling w; {_PLAIN}"),
        ("a rare test, 5% ill of 1,000", rare_test, _PLAIN),
        (
            "five markers added, 3% ill of 500",
            partial(markers, people=500, base_rate=0.03),
            _PLAIN.replace("B", "B C D E F"),
        ),
        ("a first test that separates, 60 people", separated, _PLAIN),
        ("40 clusters of six rows", clustered, _PLAIN),
        ("gaps in 30% of the added marker", with_gaps, _PLAIN),
        ("`by` five groups of 200", partial(markers, people=1000), f"{_PLAIN} by site"),
        ("a sweep of seven cut-offs", markers, _SWEPT),
        ("a numeric criterion of uneven spread", number, f"criterion days; {_ASK}"),
    ]
]
