"""How often the 95% intervals hold the truth, in seeded simulated studies of 200 cases; and how noise scores.

Each study is drawn from a large simulated population. The truth for a rule that learns is how the rule fitted on that
study, the one a user would take away, does in the population.

    python -m scripts.simulations.coverage [STUDIES]
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import decidelang
from scripts.simulations.clustered import people
from scripts.simulations.manual import publish

STUDIES = 1000
CASES = 200
FIGURES = ["sens", "spec", "ppv", "npv", "accuracy", "lr_pos", "youden", "loss_diff"]
RULES = {"A": "one test", "vote": "`vote`", "cut": "`cut best`", "logistic": "`logistic`", "ttb": "`ttb`"}
QUESTION = """
outcome ill; test A B C; test marker cut best
v <- combine vote A B C
a <- combine any marker as cut
l <- combine logistic A B C marker
t <- combine ttb A B C
compare A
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


def coverage(design: Design, declarations: str, studies: int) -> pd.DataFrame:
    """Percentages, with a row a rule and a column a figure."""
    (everyone, simulate), held = design, defaultdict(list)
    for seed in range(studies):
        session = decidelang.Session(installed_plugins=False)
        found = session.run(f"set seed {seed}; {declarations}; {QUESTION}", data=simulate()).table.set_index("rule")
        asked = "set resamples 200; validate everyone weights n; compare A"
        truth = session.run(asked, everyone=everyone).table.set_index("rule")
        for rule in RULES:
            for name in FIGURES[: -1 if rule == "A" else None]:
                low, high, true = found.at[rule, f"{name}_low"], found.at[rule, f"{name}_high"], truth.at[rule, name]
                if not np.isnan(low + true):
                    held[rule, name].append(low <= true <= high)
    return pd.Series({key: 100 * np.mean(hits) for key, hits in held.items()}).unstack()[FIGURES]


def span(percentages: pd.DataFrame | pd.Series) -> str:
    values = np.ravel(percentages)
    return "" if np.isnan(values).all() else " to ".join(dict.fromkeys(f"{v:.1f}" for v in (min(values), max(values))))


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
    found = [coverage(design(apart, np.random.default_rng(1)), stated, count) for design, apart, stated in SETTINGS]
    kinds = {"": pd.concat(found[:-1]), ", in 50 people with two to eight rows each": found[-1]}
    table = [
        [name + where, span(kind.loc[rule, FIGURES[:-1]]), span(kind.loc[rule, FIGURES[-1:]])]
        for where, kind in kinds.items()
        for rule, name in RULES.items()
    ]
    publish(["rule", "its figures", "`loss_diff` from test A"], table, count == STUDIES)
    means = [[measure, f"{mean:.3f}"] for measure, mean in noise(count // 5).items()]
    publish(["in noise", "mean"], means, count == STUDIES)
