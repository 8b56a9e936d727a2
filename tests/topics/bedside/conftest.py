import numpy as np
import pandas as pd
import pytest


def patients(seed, size):
    """Simulated, with a column of each kind."""
    rng = np.random.default_rng(seed)
    ill = rng.random(size) < 0.35
    return pd.DataFrame(
        {
            "ill": ill.astype(int),
            "crp": rng.lognormal(1 + 0.8 * ill, 0.7).round(1) + 0.1,
            "age": rng.integers(20, 70, size) + 10 * ill,
            "site": np.array(["east", "north", "west"])[(rng.random(size) * (2.4 + 0.6 * ill)).astype(int)],
            "rapid": np.where(rng.random(size) < 0.2 + 0.5 * ill, "pos", "neg"),
            "dip": np.array(["neg", "trace", "+", "++"])[rng.binomial(3, 0.3 + 0.3 * ill)],
            "grade": 1 + rng.binomial(3, 0.25 + 0.4 * ill),
            "seen": (np.datetime64("2023-03-01") + rng.integers(0, 300, size) + 60 * ill).astype(str),
        }
    )


@pytest.fixture
def study():
    return patients(1, 400)


@pytest.fixture
def new():
    return patients(2, 60)


@pytest.fixture
def loaded(study, saved):
    return f"set repeats 1; set folds 3; set resamples 200; load {saved(**study)}; outcome ill\n"
