"""How often the 95% intervals hold the truth, in seeded simulated studies of 200 cases; and how noise scores.

Each study is drawn from a large simulated population. The truth for a rule that learns is how the rule fitted on that
study, the one a user would take away, does in the population. Rules that learn nothing are quick, and have more
studies.

    python -m scripts.simulations.coverage [STUDIES]
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product, repeat

import numpy as np
import pandas as pd

import decidelang
from scripts.simulations.clustered import people
from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, on_every_core, session, with_truth

STUDIES, TIMES_IF_FIXED = 400, 4
CASES = 200
FIGURES = ["sens", "spec", "ppv", "npv", "accuracy", "lr_pos", "youden", "loss_diff"]
RULES = {"A": "one test", "vote": "`vote`", "cut": "`cut best`", "logistic": "`logistic`", "ttb": "`ttb`"}
MODELS = """
outcome ill; test A B C; test marker cut best
v <- combine vote A B C
a <- combine any marker as cut
l <- combine logistic A B C marker
t <- combine ttb A B C
"""
Design = tuple[pd.DataFrame, Callable[[], pd.DataFrame]]


def population(separations: tuple[float, ...], rng: np.random.Generator, size: int = 2_000_000) -> pd.DataFrame:
    """Three yes/no tests and a marker, correlated within each group; a row for each kind of person, with a count."""
    ill, shared = rng.random(size) < 0.35, rng.normal(size=size)
    readings = [d * ill + 0.45 * shared + 0.89 * rng.normal(size=size) for d in (*separations, 1.3)]
    tests = {name: reading > d / 2 for name, reading, d in zip("ABC", readings, separations)}
    people = pd.DataFrame({"ill": ill, **tests, "marker": (readings[3] * 50).round() / 50})
    return people.value_counts().rename("n").reset_index()


def independent(separations: tuple[float, ...], rng: np.random.Generator) -> Design:
    everyone = population(separations, rng)
    return everyone, lambda: everyone.sample(CASES, replace=True, weights="n", random_state=rng).drop(columns="n")


def clustered(separations: tuple[float, ...], rng: np.random.Generator) -> Design:
    def study(count: int) -> pd.DataFrame:
        rows = pd.DataFrame(people(rng, count, apart=(*separations, 1.3)))
        tests = {name.upper(): rows[name] > 0 for name in "abc"}
        return rows[["patient", "ill"]].assign(**tests, marker=(rows["d"] * 50).round() / 50)

    return study(400_000).drop(columns="patient").value_counts().rename("n").reset_index(), partial(study, 50)


SETTINGS = [
    (independent, (1.9, 1.3, 1.0), ""),
    (independent, (1.3, 1.3, 1.3), ""),
    (independent, (1.7, 1.4, 1.2), "base_rate .1; costs miss 6 false_alarm 1"),
    (clustered, (1.7, 1.4, 1.2), ""),
]


def coverage(setting: int, studies: int) -> Coverage:
    (design, apart, declarations), held = SETTINGS[setting], Coverage()
    everyone, simulate = design(apart, np.random.default_rng(1))
    for seed in range(studies):
        tables = with_truth(f"set seed {seed}; {declarations}; {MODELS}", "compare A", simulate(), everyone)
        found, truth = (table.set_index("rule") for table in tables)
        for rule, name in product(RULES, FIGURES):
            held.add((rule, name), found.loc[rule], name, truth.at[rule, name])
    for seed in range(studies, TIMES_IF_FIXED * studies):
        script = f"set seed {seed}; {declarations}; outcome ill; test A B C; compare A vote"
        found = session().run(script, data=simulate()).table.set_index("rule")
        for rule, name in product(("A", "vote"), FIGURES):
            held.add((rule, name), found.loc[rule], name, truth.at[rule, name])
    return held


def noise(studies: int) -> dict[str, float]:
    """Twelve markers that have nothing to do with the outcome."""
    rng, names, scores = np.random.default_rng(2), [f"m{n}" for n in range(12)], defaultdict(list)
    for _ in range(studies):
        study = pd.DataFrame({"ill": rng.random(CASES) < 0.5, **dict(zip(names, rng.normal(size=(12, CASES))))})
        script = f"outcome ill; test {' '.join(names)} cut best; combine ttb; combine logistic; roc"
        best, weighted, areas = (result.table for result in decidelang.run(script, data=study))
        scores["Youden index of each marker (chance: 0)"].append(best["youden"].iloc[:-1].mean())
        scores["Youden index of the best of the twelve (chance: 0)"].append(best["youden"].iloc[-1])
        scores["Youden index of a logistic model of all twelve (chance: 0)"].append(weighted["youden"].iloc[-1])
        scores["share of markers whose Youden interval lies above 0 (nominal: .025)"].append(
            (best["youden_low"].iloc[:-1] > 0).mean()
        )
        scores["area under each marker's curve (chance: .5)"].append(areas["auc"].mean())
    return {name: float(np.mean(values)) for name, values in scores.items()}


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES
    found = list(on_every_core(coverage, range(len(SETTINGS)), repeat(count)))
    table = [[name, *(each.cell(*product([rule], FIGURES)) for each in found)] for rule, name in RULES.items()]
    publish(["rule", "one test best", "equal tests", "costs and a base rate", "clusters"], table, count == STUDIES)
    means = [[measure, f"{mean:.3f}"] for measure, mean in noise(count // 5).items()]
    publish(["in noise", "mean"], means, count == STUDIES)
