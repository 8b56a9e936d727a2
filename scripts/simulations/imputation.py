"""Bias and coverage of a formula whose predictor has gaps.

python -m scripts.simulations.imputation [STUDIES]
"""

import sys
from itertools import repeat

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import rankdata

from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, on_every_core, session

STUDIES, CASES, WEIGHT = 200, 500, 0.8
CAUSES = ("the outcome", "the other predictor", "a column outside the formula")
_START, _FORMULA = "set repeats 2; set folds 5; outcome ill", "formula logistic x z"


def people(rng: np.random.Generator, cases: int, strength: float = 1) -> pd.DataFrame:
    """`why` goes with `x` and with the outcome, so the complete cases are biased where gaps follow it."""
    z = rng.normal(size=cases)
    x = rng.normal(0.4 * z, np.sqrt(0.84))
    ill = rng.random(cases) < expit(strength * (WEIGHT * x + 0.5 * z) - 0.6)
    return pd.DataFrame({"ill": ill, "x": x, "z": z, "why": rng.normal(0.7 * x + ill, 0.7)})


def with_gaps(rng: np.random.Generator, study: pd.DataFrame, cause: str) -> pd.DataFrame:
    values = study[dict(zip(CAUSES, ("ill", "z", "why")))[cause]].astype(float)
    gap = rng.random(len(study)) < expit((values - values.mean()) / values.std() - 0.5)
    return study.assign(x=study["x"].mask(gap)).drop(columns=[] if cause == CAUSES[2] else "why")


def area(score: pd.Series, ill: pd.Series) -> float:
    return (rankdata(score)[ill].mean() - (ill.sum() + 1) / 2) / (~ill).sum()


def row(cause: str, studies: int) -> list[str]:
    """A weight needs no cross-validation, which `validate` spares, so it has five times the studies."""
    rng, held, weights, areas = np.random.default_rng(CAUSES.index(cause)), Coverage(), [], []
    everyone = people(rng, 50_000)
    for number in range(5 * studies):
        study, first = people(rng, CASES), number < studies
        script = f"{_START}; {'' if first else 'validate others;'} {_FORMULA}"
        before, after = (
            session().run(script, data=data, others=everyone[:100]) for data in (study, with_gaps(rng, study, cause))
        )
        x, z = (after.extra["weights"].iloc[term] for term in (1, 2))
        weights.append(x["weight"] - before.extra["weights"]["weight"][1])
        held.add("weight", x, "weight", WEIGHT)
        if first:
            areas.append(after.table["auc"][0] - before.table["auc"][0])
            true = area(x["weight"] * everyone["x"] + z["weight"] * everyone["z"], everyone["ill"])
            held.add("auc", after.table.iloc[0], "auc", true)
    noise = (with_gaps(rng, people(rng, CASES, 0), cause) for _ in range(studies))
    chance = np.mean([session().run(f"{_START}; {_FORMULA}", data=data).table["auc"][0] for data in noise])
    shifts = (f"{np.mean(each):+.3f}" for each in (weights, areas))
    return [cause, *shifts, held.cell("weight"), held.cell("auc"), f"{chance:.3f}"]


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else STUDIES
    header = ["gaps follow", "weight", "auc", "weight covered", "auc covered", "auc in noise"]
    publish(header, on_every_core(row, CAUSES, repeat(size)), size == STUDIES)
