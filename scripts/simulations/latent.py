"""How often `latent`'s intervals cover, and how far its figures are from the truth.

python -m scripts.simulations.latent [STUDIES]
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from decidelang.core.errors import DecideError, Source
from decidelang.data.dataset import LatentModel
from decidelang.engine.estimate import Estimate
from decidelang.session.interpreter import Interpreter
from decidelang.sources.latent_cases import latent_study
from scripts.simulations.manual import publish

FULL_SIZE = 150
SENS, SPEC = np.array([0.8, 0.7, 0.6, 0.75, 0.65]), np.array([0.85, 0.95, 0.9, 0.8, 0.93])
RATES = np.array([0.1, 0.5])
HEADER = ("tests", "people", "refused", "sens", "spec", "base rate", "bias (if independent)", "error (if independent)")


class Scenario(NamedTuple):
    words: str
    tests: int
    sizes: tuple[int, ...] = (300, 3000)
    loading: float = 0.0
    gaps: float = 0.0
    across: str | None = None
    rows_each: int = 1
    informative: bool = True


SCENARIOS = [
    Scenario("3", 3),
    Scenario("2, in two populations", 2, across="place"),
    Scenario("5", 5),
    Scenario("5, correlated", 5, loading=0.8),
    Scenario("4, a fifth of results missing", 4, (300,), gaps=0.2),
    Scenario("4, with two rows a person", 4, (300,), rows_each=2),
    Scenario("4 of pure noise", 4, (300,), informative=False),
]


def study(rng: np.random.Generator, scenario: Scenario, people: int) -> pd.DataFrame:
    place = np.arange(people) % 2 if scenario.across else rng.integers(2, size=people)
    ill = (rng.random(people) < RATES[place]) & scenario.informative
    probits = ndtri(np.where(ill[:, None], SENS, 1 - SPEC))[:, : scenario.tests] * np.hypot(1, scenario.loading)
    person = np.arange(people).repeat(scenario.rows_each)
    readings = (probits + scenario.loading * rng.normal(size=(people, 1)))[person]
    table = pd.DataFrame(1 * (readings + rng.normal(size=readings.shape) > 0), columns=list("ABCDE"[: scenario.tests]))
    return table.mask(rng.random(table.shape) < scenario.gaps).assign(place=place[person], person=person)


def figures(path: Path, scenario: Scenario, seed: int) -> list[float]:
    """Coverage of sens, spec and the base rate; then each figure's error by the default, and by independence."""
    session, tests = Interpreter(lambda shown: None, installed_plugins=False), tuple("ABCDE"[: scenario.tests])
    session.run(Source(f'set seed {seed}; set resamples 200; load "{path}"; test {" ".join(tests)}', "", path.parent))
    try:
        study = latent_study(session.state, LatentModel(tests, scenario.across), session.state.dataset().fitting)
    except DecideError:
        return [np.nan] * (3 + 4 * len(tests))
    classes, true = study.classes, np.r_[SENS[: len(tests)], SPEC[: len(tests)], RATES.mean()]
    at = np.vstack([classes.fit.at, classes.fits["independent"].at, classes.refits])
    found = np.column_stack([*classes.figures(at).values(), classes.base_rate(at, study.sizes)])
    low, high = np.array([Estimate.drawn(own[0], own[2:]).limits(0.95) for own in found.T]).T
    covered = np.split((low <= true) & (true <= high), [len(tests), -1])
    return [*map(np.mean, covered), *(found[:2] - true)[:, :-1].ravel()]


def row(studies: int, scenario: Scenario, people: int, path: Path) -> list[str]:
    rng, found = np.random.default_rng([SCENARIOS.index(scenario), people]), []
    for seed in range(1, studies + 1):
        study(rng, scenario, people).to_csv(path, index=False)
        found.append(figures(path, scenario, seed))
    lead = [scenario.words, f"{people:,}", f"{np.isnan(found)[:, 0].mean():.1%}"]
    if not scenario.informative:
        return [*lead, *[""] * 5]
    covered, errors = np.nanmean(found, 0)[:3], 100 * np.array(found)[:, 3:].reshape(studies, 2, -1)
    bias, error = np.abs(np.nanmean(errors, 0)).mean(1), np.nanmean(np.abs(errors), (0, 2))
    return [
        *lead,
        *(f"{share:.1%}" for share in covered),
        *(f"{own:.1f} ({plain:.1f})" for own, plain in (bias, error)),
    ]


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else FULL_SIZE
    with tempfile.TemporaryDirectory() as folder:
        rows = [row(size, each, people, Path(folder) / "study.csv") for each in SCENARIOS for people in each.sizes]
    publish(HEADER, rows, size >= FULL_SIZE)
