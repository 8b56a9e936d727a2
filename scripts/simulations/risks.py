"""Whether the intervals of net benefit, of its paired differences and of observed over expected cover.

    python -m scripts.simulations.risks [--studies N]

The truth is the figure in a large population: of a column of risks, or of the formula learned from the whole study.
"""

import argparse
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.benefit import gains, odds
from decidelang.accuracy.calibration import smooth_curve
from decidelang.accuracy.costs import Costs
from decidelang.builtin.methods import logistic
from decidelang.core.vector import Vector
from decidelang.session.models import Formula
from decidelang.sources.study import Study
from decidelang.stats.logistic import logit, probability
from scripts.simulations.manual import publish

STUDIES, POPULATION, LEVEL, RATE = 1000, 200_000, 0.95, 0.3
THRESHOLDS = np.array([0.1, 0.2, 0.3, 0.5])
APART = np.array([1.0, 0.6, 0.0])
HEADER = ("setting", "net benefit", "its paired difference", "observed over expected", "the curve at .3")


class Setting(NamedTuple):
    label: str
    cases: int
    feature: str = ""
    base_rate: float | None = None


SETTINGS = [
    Setting("a column of risks, 100 cases", 100),
    Setting("a column of risks, 1,000 cases", 1000),
    Setting("a cross-validated formula, 100 cases", 100, "formula"),
    Setting("a cross-validated formula, 1,000 cases", 1000, "formula"),
    Setting("a stated base rate of 15%, 200 cases", 200, base_rate=0.15),
    Setting("`sampling` weights, 200 cases", 200, "sampling"),
    Setting("200 cases in 50 clusters", 200, "clusters"),
]


def people(
    rng: np.random.Generator, cases: int, together: int = 1, rate: float = RATE
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that are `together` share their outcome and half of their luck."""
    ill = (rng.random(cases // together) < rate).repeat(together)
    luck = rng.normal(size=(cases // together, 3)).repeat(together, 0) + rng.normal(size=(cases, 3))
    return luck / np.sqrt(2) + APART * ill[:, None], ill


def true_risks(values: np.ndarray, rate: float, predictors: int) -> np.ndarray:
    apart = APART[:predictors]
    return probability(logit(rate) + values[:, :predictors] @ apart - apart @ apart / 2)


def benefits(risks: np.ndarray, ill: np.ndarray) -> np.ndarray:
    true, false = (
        np.array([np.count_nonzero(group >= at) for at in THRESHOLDS]) for group in (risks[ill], risks[~ill])
    )
    return (true - false * odds(THRESHOLDS)) / len(ill)


def covered(rng: np.random.Generator, setting: Setting, population: tuple, truths: list[np.ndarray]) -> list[bool]:
    values, ill = people(rng, setting.cases, 4 if setting.feature == "clusters" else 1)
    weight = rng.lognormal(0, 0.7, len(ill)) if setting.feature == "sampling" else None
    cluster = Vector.of(np.arange(len(ill)) // 4) if setting.feature == "clusters" else None
    sample = Sample.of(dict(zip("abc", map(Vector.of, values.T))), ill.astype(np.int8), None, weight, cluster)
    cells, rate = np.column_stack([sample.markers[n].levels[sample.codes[n]] for n in "abc"]), setting.base_rate
    rows, nothing = np.arange(len(cells)), np.zeros(len(cells))
    one, other = (
        Calls(
            sample, "observed", rows, sample.counts * 1.0, *[nothing] * 4, true_risks(cells, rate or RATE, predictors)
        )
        for predictors in (3, 1)
    )
    curve, ratio = smooth_curve(one, rate, LEVEL), observed_expected(one, rate, LEVEL)
    low, high = (np.interp(0.3, curve.predicted, end) for end in curve[2:])
    rest = [ratio["observed_expected_low"] <= 1 <= ratio["observed_expected_high"], low <= 0.3 <= high]
    true = truths[0]
    if setting.feature == "formula":
        folds = cache(partial(make_folds, sample, 10, 10, int(rng.integers(1 << 30))))
        one, learned = Study(sample, Costs.equal(1, 3), folds).score(Formula("f", tuple("abc"), logistic.procedure()))
        true = benefits(learned.equation.expected(population[0]), population[1])
    found = [
        gain.estimates(rate, LEVEL) for against in (False, other) for gain in gains(sample, one, against, THRESHOLDS)
    ]
    return [at["gain_low"] <= truth <= at["gain_high"] for at, truth in zip(found, [*true, *true - truths[1]])] + rest


def row(number: int, setting: Setting, studies: int) -> list[str]:
    rng, rate = np.random.default_rng(number), setting.base_rate or RATE
    population = people(rng, POPULATION, rate=rate)
    truths = [benefits(true_risks(population[0], rate, predictors), population[1]) for predictors in (3, 1)]
    shares = np.mean([covered(rng, setting, population, truths) for _ in range(studies)], axis=0)
    spans = [f"{part.min():.1%} to {part.max():.1%}" for part in shares[:-2].reshape(2, -1)]
    return [setting.label, *spans, *("" if setting.feature == "formula" else f"{share:.1%}" for share in shares[-2:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=STUDIES)
    studies = parser.parse_args().studies
    publish(HEADER, [row(*each, studies) for each in enumerate(SETTINGS)], studies == STUDIES, page="bedside")


if __name__ == "__main__":
    main()
