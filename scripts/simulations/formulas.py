"""Whether formulas score .5 on noise, and whether the intervals of their areas and paired differences cover.

    python -m scripts.simulations.formulas [noise | coverage] [--studies N]

The truth is the figure, in a large population, of the formula that was learned from the whole study. At the full
size the tables are rewritten in docs/simulations.md.
"""

import argparse
from itertools import product, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, on_every_core, session, with_truth

STUDIES, POPULATION = 200, 20_000
APART = np.array([0.9, 0.6, 0.4, 0.2, 0.0])
METHODS = ("logistic", "regression", "equal", "points", "best")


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
    """Five correlated predictors, one skewed and one yes or no. With clusters, four rows share a person's part."""

    def normal(*shape: int) -> np.ndarray:
        shared = np.repeat(rng.normal(size=(cases // 4, *shape)), 4, axis=0) * (feature == "clusters")
        return (rng.normal(size=(cases, *shape)) + shared) / np.sqrt(1 + (feature == "clusters"))

    aim = normal() / 2 if feature == "number" else normal() > 0.52
    values = 0.4 * normal(1) + 0.917 * normal(5) + strength * APART * aim[:, None]
    values[:, 2], values[:, 3] = np.exp(values[:, 2] / 2), values[:, 3] > 0
    return values, aim


def study(rng: np.random.Generator, cases: int, strength: float, feature: str = "") -> pd.DataFrame:
    values, aim = people(rng, cases, strength, feature)
    if feature == "gaps":
        values[:, :2][rng.random((cases, 2)) < 0.15] = np.nan
    design = {"sampling": {"w": rng.lognormal(0, 0.7, cases)}, "clusters": {"who": np.arange(cases) // 4}}
    return pd.DataFrame(values.round(4), columns=list("abcde")).assign(aim=aim, **design.get(feature, {}))


def formulas(methods: tuple[str, ...], repeats: int, feature: str = "") -> str:
    load = {"sampling": "sampling w", "clusters": "cluster who"}.get(feature, "")
    start = f"set repeats {repeats}; load data {load}; {'criterion' if feature == 'number' else 'outcome'} aim"
    return "; ".join([start, *(f"made <- formula {method} a to e" for method in methods)])


def in_noise(cases: int, studies: int) -> list[str]:
    rng, script = np.random.default_rng(cases), f"{formulas(METHODS, 1)}; roc {' '.join(METHODS)}"
    areas = [session().run(script, data=study(rng, cases, 0)).table["auc"] for _ in range(studies)]
    return [f"{cases:,}", f"{studies:,}", *(f"{mean:.3f}" for mean in np.mean(areas, axis=0))]


def noise(studies: int) -> list[list[str]]:
    header = ["cases of noise", "studies", *(f"`{name}`" for name in METHODS)]
    return [header, *on_every_core(in_noise, (100, 1000), (studies // 2, studies // 10))]


_TWO, _CLOSE = ("logistic", "equal"), ("logistic", "regression", "points")
SETTINGS = [
    Setting("100 cases", 100, 1, share_of_studies=0.6),
    Setting("100 cases, weak predictors", 100, 0.5),
    Setting("100 cases, noise", 100, 0),
    Setting("100 cases, close rivals", 100, 1, _CLOSE, share_of_studies=0.25, repeats=2),
    Setting("1,000 cases", 1000, 1, share_of_studies=3, repeats=2),
    Setting("1,000 cases, noise", 1000, 0, repeats=2),
    Setting("1,000 cases, close rivals", 1000, 1, _CLOSE, share_of_studies=1.5, repeats=1),
    Setting("200 cases, `sampling` weights", 200, 1, _TWO, "sampling"),
    Setting("200 cases in 50 clusters", 200, 1, _TWO, "clusters"),
    Setting("200 cases, 28% with a gap", 200, 1, _TWO, "gaps", 2.5),
    Setting("100 cases, `r` of a numeric aim", 100, 1, ("regression", "equal", "best"), "number", 0.6),
]


def covered(setting: Setting, studies: int) -> list[str]:
    rng, held = np.random.default_rng(SETTINGS.index(setting)), Coverage()
    number, count = setting.feature == "number", round(studies * setting.share_of_studies)
    population = study(rng, POPULATION, setting.strength, "number" if number else "")
    figures = (
        ["r", "rmse", "r_diff", "calibration_slope"] if number else ["auc", "brier", "auc_diff", "calibration_slope"]
    )
    script, question = formulas(setting.methods, setting.repeats, setting.feature), " ".join(setting.methods)
    for seed in range(count):
        cases = study(rng, setting.cases, setting.strength, setting.feature)
        if 100 * setting.cases > POPULATION:  # One population's own error would count against every study.
            population = study(rng, POPULATION, setting.strength)
        found, true = with_truth(f"set seed {seed}; {script}", f"compare {question}", cases, population)
        for place, name in product(range(len(found)), figures):
            if place == 0 if name == "calibration_slope" else place or "diff" not in name:
                held.add((place, name), found.iloc[place], name, true[name][place])
    return [setting.label, f"{count:,}", *(held.cell(*product(range(3), [name])) for name in figures)]


def coverage(studies: int) -> list[list[str]]:
    header = ["setting", "studies", "auc", "brier", "auc_diff", "calibration_slope"]
    return [header, *on_every_core(covered, SETTINGS, repeat(studies))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", choices=["noise", "coverage"])
    parser.add_argument("--studies", type=int, default=STUDIES)
    asked = parser.parse_args()
    for table in (noise, coverage):
        if asked.table in (None, table.__name__):
            header, *rows = table(asked.studies)
            publish(header, rows, asked.studies == STUDIES)


if __name__ == "__main__":
    main()
