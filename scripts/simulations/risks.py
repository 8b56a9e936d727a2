"""Whether the intervals of net benefit, of its paired differences and of observed over expected cover.

    python -m scripts.simulations.risks [--studies N]

The truth is the figure in a large population: of a column of risks, or of the formula learned from the whole study.
"""

import argparse
from itertools import product, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, on_every_core, session

STUDIES, POPULATION, RATE = 1000, 200_000, 0.3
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
    """Rows that are `together` share their outcome and half of their noise."""
    ill = (rng.random(cases // together) < rate).repeat(together)
    noise = rng.normal(size=(cases // together, 3)).repeat(together, 0) + rng.normal(size=(cases, 3))
    return noise / np.sqrt(2) + APART * ill[:, None], ill


def true_risks(values: np.ndarray, rate: float, predictors: int) -> np.ndarray:
    apart = APART[:predictors]
    return expit(logit(rate) + values[:, :predictors] @ apart - apart @ apart / 2)


def benefits(risks: np.ndarray, ill: np.ndarray) -> np.ndarray:
    true, false = (
        np.array([np.count_nonzero(group >= at) for at in THRESHOLDS]) for group in (risks[ill], risks[~ill])
    )
    return (true - false * THRESHOLDS / (1 - THRESHOLDS)) / len(ill)


def row(setting: Setting, studies: int) -> list[str]:
    rng, rate, held = np.random.default_rng(SETTINGS.index(setting)), setting.base_rate or RATE, Coverage()
    everyone, has_it = people(rng, POPULATION, rate=rate)
    true, rival = (benefits(true_risks(everyone, rate, predictors), has_it) for predictors in (3, 1))
    load = {"sampling": "sampling w", "clusters": "cluster who"}.get(setting.feature, "")
    declared = f"load data {load}; outcome ill; " + (f"base_rate {rate}; " if setting.base_rate else "")
    first = "formula logistic a b c as f" if setting.feature == "formula" else "calibrate p"
    asked = f"decision_curve q {'f' if setting.feature == 'formula' else 'p'} thresholds c{tuple(THRESHOLDS.tolist())}"
    for seed in range(studies):
        values, ill = people(rng, setting.cases, 4 if setting.feature == "clusters" else 1)
        study = pd.DataFrame(values, columns=list("abc")).assign(ill=ill, w=rng.lognormal(0, 0.7, len(ill)))
        study = study.assign(p=true_risks(values, rate, 3), q=true_risks(values, rate, 1))
        study = study.assign(who=np.arange(len(ill)) // 4) if setting.feature == "clusters" else study
        model, curve = session().run(f"set seed {seed}; {declared}{first}; {asked}", data=study)
        if setting.feature == "formula":
            weights = model.extra["weights"]["weight"].to_numpy()
            true = benefits(expit(weights[0] + everyone @ weights[1:]), has_it)
        else:
            smooth = model.extra["curve"].drop(columns="rule").set_index("predicted")
            held.add("curve", smooth.apply(lambda column: np.interp(0.3, column.index, column)), "observed", 0.3)
            held.add("ratio", model.table.iloc[0], "observed_expected", 1)
        for place, (_, found) in enumerate(curve.table[curve.table["rule"].isin(["f", "p"])].iterrows()):
            held.add(("own", place), found, "net_benefit", true[place])
            held.add(("paired", place), found, "net_benefit_diff", true[place] - rival[place])
    cells = (held.cell(*product([kind], range(len(THRESHOLDS)))) for kind in ("own", "paired"))
    return [setting.label, *cells, held.cell("ratio"), held.cell("curve")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=STUDIES)
    studies = parser.parse_args().studies
    publish(HEADER, list(on_every_core(row, SETTINGS, repeat(studies))), studies == STUDIES)


if __name__ == "__main__":
    main()
