"""Whether formulas score .5 on noise, and whether the intervals of their areas and paired differences cover.

    python -m scripts.simulations.formulas [noise | coverage] [--studies N]

The truth is the figure, in a large population, of the formula that was learned from the whole study. At the full
size the tables are rewritten in docs/risk-score.md.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.calibration import performance
from decidelang.accuracy.costs import Costs
from decidelang.builtin import decidelang_methods
from decidelang.core.vector import Vector
from decidelang.engine.learner import answered
from decidelang.session.models import Formula
from decidelang.sources.study import Study
from decidelang.stats.logistic import logistic
from scripts.simulations.manual import publish

STUDIES, POPULATION, LEVEL = 1000, 20_000, 0.95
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
    share_of_studies: float = 0.4
    repeats: int = 5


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


def true_slope(linear: np.ndarray, aim: np.ndarray) -> float:
    if aim.dtype != bool:
        return float(np.polyfit(linear, aim, 1)[0])
    return float(logistic(linear[:, None], aim * 1.0, 1.0 - aim).weights[1])


def scored(one: Study, methods: Sequence[str]) -> list[tuple[Calls, FormulaPredictor]]:
    return [one.score(Formula(name, NAMES, METHODS[name])) for name in methods]


def noise(studies: int) -> Iterator[list[str]]:
    yield ["cases of noise", "studies", *(f"`{name}`" for name in METHODS)]
    for cases, count in ((100, studies), (1000, studies // 5)):
        rng = np.random.default_rng(cases)
        each = (study(rng, Setting("", cases, 0), 1) for _ in range(count))
        areas = [[Validity.of(calls).estimate for calls, _ in scored(one, list(METHODS))] for one in each]
        yield [f"{cases:,}", f"{count:,}", *(f"{mean:.3f}" for mean in np.mean(areas, axis=0))]


_TWO, _CLOSE = ("logistic", "equal"), ("logistic", "regression", "points")
SETTINGS = [
    Setting("100 cases", 100, 1, share_of_studies=0.6),
    Setting("100 cases, weak predictors", 100, 0.5),
    Setting("100 cases, noise", 100, 0),
    Setting("100 cases, close rivals", 100, 1, _CLOSE, share_of_studies=0.25, repeats=2),
    Setting("1,000 cases", 1000, 1, share_of_studies=0.6, repeats=2),
    Setting("1,000 cases, noise", 1000, 0, repeats=2),
    Setting("1,000 cases, close rivals", 1000, 1, _CLOSE, share_of_studies=0.25, repeats=1),
    Setting("200 cases, `sampling` weights", 200, 1, _TWO, "sampling"),
    Setting("200 cases in 50 clusters", 200, 1, _TWO, "clusters"),
    Setting("200 cases, 28% with a gap", 200, 1, _TWO, "gaps"),
    Setting("100 cases, `r` of a numeric aim", 100, 1, ("regression", "equal", "best"), "number", 0.6),
]


def coverage(studies: int) -> Iterator[list[str]]:
    yield ["setting", "studies", "each formula's `auc`", "its difference from the first", "the first's slope"]
    for number, setting in enumerate(SETTINGS):
        rng, count = np.random.default_rng(number), round(studies * setting.share_of_studies)
        population = people(rng, POPULATION, setting.strength, setting.feature.replace("clusters", ""))
        *shares, slope = np.mean([covered(rng, setting, *population) for _ in range(count)], axis=0)
        words = [f"{name} {share:.0%}" for name, share in zip(setting.methods + setting.methods[1:], shares)]
        own, gaps = words[: len(setting.methods)], words[len(setting.methods) :]
        yield [setting.label, f"{count:,}", ", ".join(own), ", ".join(gaps), f"{slope:.0%}"]


def covered(rng: np.random.Generator, setting: Setting, values: np.ndarray, aim: np.ndarray) -> list[bool]:
    """In one study: each formula's interval, each difference's, and that of the first's calibration slope."""
    calls, predictors = zip(*scored(study(rng, setting, setting.repeats), setting.methods))
    found = [Validity.of(each) for each in answered(*calls)]
    linear = [each.equation.linear(each.equation.score.of(values)) for each in predictors]
    true = [truth(each, aim) if setting.strength else 0.5 for each in linear]
    ends = [each.interval(LEVEL) for each in found]
    ends += [list(each.against(found[0], LEVEL).values())[1:3] for each in found[1:]]
    true += [each - true[0] for each in true[1:]]
    row = performance(calls[0], None, LEVEL)
    ends += [(row["calibration_slope_low"], row["calibration_slope_high"])]
    true += [true_slope(linear[0], aim) if setting.strength else 0.0]
    return [low <= each <= high for each, (low, high) in zip(true, ends)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", choices=["noise", "coverage"])
    parser.add_argument("--studies", type=int, default=STUDIES)
    asked = parser.parse_args()
    for table in (noise, coverage):
        if asked.table in (None, table.__name__):
            header, *rows = table(asked.studies)
            publish(header, rows, asked.studies == STUDIES, page="risk-score")


if __name__ == "__main__":
    main()
