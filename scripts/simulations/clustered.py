"""How often the 95% intervals hold the truth where people have several rows, or rows have sampling weights.

python -m scripts.simulations.clustered [STUDIES]
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.core.vector import Array, Vector
from scripts.simulations.manual import publish

STUDIES = 1000
FIGURES = ["sens", "spec", "ppv", "accuracy", "lr_pos", "youden", "sens_diff", "loss_diff", "auc", "auc_diff"]
Rows = dict[str, Array]


def people(rng: np.random.Generator, count: int, varies: bool = False, apart: tuple[float, ...] = (1.2, 1.5)) -> Rows:
    """Two to eight rows each, and readings that owe half their variance to the person.

    The outcome is the person's or, if it `varies`, the row's, with a chance that is the person's.
    """
    person = np.repeat(np.arange(count), rng.integers(2, 9, count))
    chance = rng.beta(0.9, 1.1, count) if varies else rng.random(count) < 0.45
    rows = {"patient": person, "ill": rng.random(len(person)) < chance[person]}
    shared = rng.normal(size=count)
    for name, distance in zip("abcd", apart):
        noise = (0.5 * shared + 0.5 * rng.normal(size=count))[person] + 0.707 * rng.normal(size=len(person))
        rows[name] = (distance * (rows["ill"] - 0.5) + noise).round(2)
    return rows


def weighted(rng: np.random.Generator, count: int) -> Rows:
    rows = people(rng, count)
    first = np.unique(rows.pop("patient"), return_index=True)[1]
    return {name: values[first] for name, values in rows.items()} | {"weight": rng.lognormal(size=count)}


def estimates(rows: Rows, seed: int) -> dict[str, float]:
    """Of the second reading, cut at 0, and its differences from the first."""
    cluster = Vector.of(rows["patient"]) if "patient" in rows else None
    made = partial(Sample.of, outcome=rows["ill"].astype(np.int8), weight=rows.get("weight"), cluster=cluster)
    sample = made({name: Vector.of(rows[name] > 0) for name in "ab"})
    cells, free = np.arange(len(sample.counts)), np.zeros(len(sample.counts))
    a, b = (Calls(sample, "observed", cells, sample.counts * 1.0, sample.codes[name], free, free) for name in "ab")
    estimator = Estimator(Costs(*np.ones((3, 1)), np.zeros((1, 2))), None, 0.95, 2000, seed)
    measured = made({name: Vector.of(rows[name]) for name in "ab"})
    area = roc.Area.of(measured, "b", rising=True)
    areas = dict(zip(("auc", "auc_low", "auc_high"), (area.estimate, *area.interval(0.95))))
    return estimator.of(b) | estimator.paired(b, a) | areas | roc.paired(measured, ("b", [True]), ("a", [True]), 0.95)


def coverage(simulate: Callable[..., Rows], count: int, studies: int) -> list[str]:
    rng, held = np.random.default_rng(count), defaultdict(list)
    everyone = simulate(rng, 100_000)
    truth = estimates({name: everyone[name] for name in ("ill", "a", "b")}, 0)
    for seed in range(studies):
        found = estimates(simulate(rng, count), seed)
        for name in FIGURES:
            if not np.isnan(found[f"{name}_low"]):
                held[name].append(found[f"{name}_low"] <= truth[name] <= found[f"{name}_high"])
    return [f"{100 * np.mean(held[name]):.1f}" for name in FIGURES]


SETTINGS = {
    **{f"{count} people, one outcome each": (people, count) for count in (15, 50, 200)},
    **{f"{count} people, outcome by row": (partial(people, varies=True), count) for count in (15, 50, 200)},
    "300 rows, lognormal weights": (weighted, 300),
}

if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES
    table = [[label, *coverage(*setting, size)] for label, setting in SETTINGS.items()]
    publish(["study", *(f"`{name}`" for name in FIGURES)], table, size == STUDIES)
