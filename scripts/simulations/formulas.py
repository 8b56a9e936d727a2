"""Whether formulas score .5 on noise, and whether the intervals of their areas and paired differences cover.

    python -m scripts.simulations.formulas [noise | coverage] [--studies N]

The truth is the figure, in a large population, of the formula that was learned from the whole study.
"""

import argparse
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.formulas.formula import AIM, Formula
from decidelang.accuracy.formulas.validity import Validity, answered
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.study import Study
from decidelang.builtin import decidelang_methods
from decidelang.core.vector import Vector

STUDIES, POPULATION, LEVEL = 1000, 30_000, 0.95
NAMES = ("a", "b", "c", "d", "e")
APART = np.array([0.9, 0.6, 0.4, 0.2, 0.0])
METHODS = {method.name: method.procedure() for method in decidelang_methods()}


class Setting(NamedTuple):
    """`strength` scales how far apart the groups lie. The first method is the reference."""

    label: str
    cases: int
    strength: float
    methods: tuple[str, ...] = ("logistic", "equal", "best")
    feature: str = ""
    share_of_studies: float = 1.0


def people(rng: np.random.Generator, cases: int, strength: float, feature: str) -> tuple[np.ndarray, np.ndarray]:
    """Five correlated predictors, one skewed and one yes or no. With clusters, four rows share a person's luck."""

    def normal(*shape: int) -> np.ndarray:
        shared = np.repeat(rng.normal(size=(cases // 4, *shape)), 4, axis=0) * (feature == "clusters")
        return (rng.normal(size=(cases, *shape)) + shared) / np.sqrt(1 + (feature == "clusters"))

    aim = normal() / 2 if feature == "number" else normal() > 0.52
    values = 0.4 * normal(1) + 0.917 * normal(5) + strength * APART * aim[:, None]
    values[:, 2], values[:, 3] = np.exp(values[:, 2] / 2), values[:, 3] > 0
    return values, aim


def study(rng: np.random.Generator, setting: Setting, repeats: int) -> Study:
    values, aim = people(rng, setting.cases, setting.strength, setting.feature)
    if setting.feature == "gaps":
        values[:, :2][rng.random((setting.cases, 2)) < 0.15] = np.nan
    columns = {name: Vector.of(column) for name, column in zip(NAMES, values.T)}
    if setting.feature == "number":
        columns[AIM], aim = Vector.of(aim), aim > np.median(aim)
    weight = rng.lognormal(0, 0.7, setting.cases) if setting.feature == "sampling" else None
    cluster = Vector.of(np.arange(setting.cases) // 4) if setting.feature == "clusters" else None
    sample = Sample.of(columns, aim.astype(np.int8), None, weight, cluster)
    folds = cache(partial(make_folds, sample, 10, repeats, int(rng.integers(1 << 30))))
    return Study(sample, Costs.equal(1, len(columns)), folds)


def truth(scores: np.ndarray, aim: np.ndarray) -> float:
    if aim.dtype != bool:
        return float(np.corrcoef(scores, aim)[0, 1]) if np.ptp(scores) else 0.0
    absent, present = np.sort(scores[~aim]), np.sort(scores[aim])
    return sum(np.searchsorted(absent, present, side).mean() for side in ("left", "right")) / 2 / len(absent)


def noise(studies: int) -> Iterator[str]:
    yield "| cases | " + " | ".join(f"`{name}`" for name in METHODS) + " |"
    yield "|---" * (len(METHODS) + 1) + "|"
    for setting in (Setting("100", 100, 0), Setting("200, in 50 clusters", 200, 0, feature="clusters")):
        rng = np.random.default_rng(setting.cases)
        each = (study(rng, setting, 1) for _ in range(studies))
        areas = [[Validity.of(one.score(Formula(*pair))[0]).estimate for pair in _formulas(METHODS)] for one in each]
        yield f"| {setting.label} | " + " | ".join(f"{mean:.3f}" for mean in np.mean(areas, axis=0)) + " |"


def _formulas(methods: object) -> list[tuple]:
    return [(name, NAMES, METHODS[name]) for name in methods]


SETTINGS = [
    Setting("100 cases", 100, 1),
    Setting("100 cases, weak predictors", 100, 0.5),
    Setting("100 cases, noise", 100, 0),
    Setting("100 cases, strong predictors", 100, 1.8),
    Setting("1,000 cases", 1000, 1, share_of_studies=0.6),
    Setting("1,000 cases, noise", 1000, 0, ("logistic", "equal"), share_of_studies=0.4),
    Setting("100 cases, two repeats", 100, 1, ("points", "regression"), "two repeats", 0.5),
    Setting("200 cases, `sampling` weights", 200, 1, ("logistic", "equal"), "sampling", 0.5),
    Setting("200 cases in 50 clusters", 200, 1, ("logistic", "equal"), "clusters", 0.5),
    Setting("200 cases, 28% with a gap", 200, 1, ("logistic", "equal"), "gaps", 0.5),
    Setting("100 cases, `r` of a numeric aim", 100, 1, ("regression", "equal", "best"), "number"),
]


def coverage(studies: int) -> Iterator[str]:
    yield "| setting | studies | each formula | difference from the first |"
    yield "|---|---|---|---|"
    for number, setting in enumerate(SETTINGS):
        rng, count = np.random.default_rng(number), round(studies * setting.share_of_studies)
        values, aim = people(rng, POPULATION, setting.strength, setting.feature.replace("clusters", ""))
        chance = 0.0 if setting.feature == "number" else 0.5
        covered = []
        for _ in range(count):
            one = study(rng, setting, 2 if setting.feature == "two repeats" else 10)
            calls, predictors = zip(*(one.score(Formula(*each)) for each in _formulas(setting.methods)))
            found = [Validity.of(each) for each in answered(*calls)]
            true = [
                truth(p.equation.linear(p.equation.score.of(values)), aim) if setting.strength else chance
                for p in predictors
            ]
            ends = [each.interval(LEVEL) for each in found]
            ends += [list(each.against(found[0], LEVEL).values())[1:3] for each in found[1:]]
            true += [each - true[0] for each in true[1:]]
            covered.append([low <= each <= high for each, (low, high) in zip(true, ends)])
        shares = [
            f"{name} {share:.1%}" for name, share in zip(setting.methods + setting.methods[1:], np.mean(covered, 0))
        ]
        own, gaps = ", ".join(shares[: len(setting.methods)]), ", ".join(shares[len(setting.methods) :])
        yield f"| {setting.label} | {count:,} | {own} | {gaps} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", choices=["noise", "coverage"])
    parser.add_argument("--studies", type=int, default=STUDIES)
    asked = parser.parse_args()
    for table in (noise, coverage):
        if asked.table in (None, table.__name__):
            for line in table(asked.studies):
                print(line, flush=True)


if __name__ == "__main__":
    main()
