"""Whether the posteriors in a design's flowchart hold for new cases. All the data are simulated."""

import numpy as np
import pandas as pd

import decidelang

STUDIES, CASES, BASE_RATE = 200, 100, 0.4
TESTS = {
    "six useless tests": [0.5] * 6,
    "six weak tests": [0.65] * 6,
    "two good tests among six": [0.85] * 2 + [0.5] * 4,
}
SCRIPT = "set repeats 2; outcome ill; test A B C D E F; design"


def truth(path: str, accuracy: list[float]) -> float:
    """Bayes' theorem for independent tests whose sensitivity and specificity are both `accuracy`."""
    odds = BASE_RATE / (1 - BASE_RATE)
    for step in path.replace("no test", "").split():
        right = accuracy["ABCDEF".index(step[0])]
        odds *= (right / (1 - right)) ** (1 if step[1] == "+" else -1)
    return odds / (1 + odds)


def study(rng: np.random.Generator, accuracy: list[float]) -> np.ndarray:
    ill = rng.random(CASES) < BASE_RATE
    results = {name: (rng.random(CASES) < right) == ill for name, right in zip("ABCDEF", accuracy)}
    session = decidelang.Session(installed_plugins=False)
    session.run(SCRIPT.replace("design", "r <- design"), data=pd.DataFrame({"ill": ill, **results}))
    exits = session.run("r$exits").table.query("decision == 'positive'")
    if exits.empty:
        return np.full(3, np.nan)
    true = [truth(path, accuracy) for path in exits["path"]]
    return np.average([true, exits["posterior"], exits["posterior_fitted"]], axis=1, weights=exits["share"])


if __name__ == "__main__":
    print("| tests | true share who have it | `posterior` | `posterior_fitted` |\n|---|---|---|---|")
    for name, accuracy in TESTS.items():
        rng = np.random.default_rng(1)
        means = np.nanmean([study(rng, accuracy) for _ in range(STUDIES)], axis=0)
        print(f"| {name} | {' | '.join(f'{mean:.2f}' for mean in means)} |")
