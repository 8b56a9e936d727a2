"""How often the 95% intervals hold the truth, in seeded simulated studies of 200 cases; and how noise scores.

Each study is drawn from a large simulated population. The truth for a rule that learns is how the rule fitted on that
study, the one a user would take away, does in the population.

    python scripts/coverage.py [STUDIES]
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd

import decidelang

CASES = 200
FIGURES = ["sens", "spec", "ppv", "npv", "accuracy", "lr_pos", "youden", "loss_diff"]
SETTINGS = {
    "clear best test": ((1.9, 1.3, 1.0), ""),
    "equal tests": ((1.3, 1.3, 1.3), ""),
    "stated base rate, unequal costs": ((1.7, 1.4, 1.2), "base_rate .1; costs miss 6 false_alarm 1"),
}
QUESTION = """
outcome ill; test A B C; test marker cut best
v <- combine vote A B C
a <- combine any marker as cut
l <- combine logistic A B C marker
t <- combine ttb A B C
compare A
"""


def population(separations: tuple[float, ...], rng: np.random.Generator, size: int = 2_000_000) -> pd.DataFrame:
    """Three yes/no tests and a marker, correlated within each group; a row for each kind of person, with a count."""
    ill, shared = rng.random(size) < 0.35, rng.normal(size=size)
    readings = [d * ill + 0.45 * shared + 0.89 * rng.normal(size=size) for d in (*separations, 1.3)]
    tests = {name: reading > d / 2 for name, reading, d in zip("ABC", readings, separations)}
    people = pd.DataFrame({"ill": ill, **tests, "marker": (readings[3] * 50).round() / 50})
    return people.value_counts().rename("n").reset_index()


def coverage(setting: str, studies: int) -> pd.DataFrame:
    separations, declarations = SETTINGS[setting]
    rng = np.random.default_rng(1)
    everyone = population(separations, rng)
    held = defaultdict(list)
    for seed in range(studies):
        study = everyone.sample(CASES, replace=True, weights="n", random_state=rng).drop(columns="n")
        session = decidelang.Session()
        found = session.run(f"set seed {seed}; {declarations}; {QUESTION}", data=study).table.set_index("rule")
        truth = session.run("validate everyone weights n; compare A", everyone=everyone).table.set_index("rule")
        for rule in found.index:
            for name in FIGURES[: -1 if rule == "A" else None]:
                low, high, true = found.at[rule, f"{name}_low"], found.at[rule, f"{name}_high"], truth.at[rule, name]
                if not np.isnan(low + true):
                    held[f"{rule} ({found.at[rule, 'scored']})", name].append(low <= true <= high)
    return pd.Series({key: 100 * np.mean(hits) for key, hits in held.items()}).unstack()[FIGURES]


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
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for label in SETTINGS:
        print(f"Coverage (%) in {count} simulated studies: {label}\n{coverage(label, count).round(1).to_string()}\n")
    for measure, mean in noise(count // 5).items():
        print(f"Noise, mean {measure}: {mean:.3f}")
