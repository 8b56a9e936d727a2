"""Whether rules on graded tests find nothing in noise, and whether their intervals cover. All the data are simulated.

`python -m scripts.simulations.grades [STUDIES]`; at full size it rewrites the table in docs/simulations.md.
"""

import sys
from itertools import product, repeat

import numpy as np
import pandas as pd

from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, on_every_core, with_truth

STUDIES, CASES, MISSING_SHARE = 300, 200, 0.15
SIZES = {"A": 5, "B": 4, "C": 3}
PATTERNS = np.array(list(product(*map(range, SIZES.values()))))
RULES = {"design": "design", **{rule: f"combine {rule}" for rule in ("bayes", "logistic", "optimal")}}


def truth(strength: float) -> np.ndarray:
    """(2, patterns). Higher grades speak for the condition by `strength`, and the tests go together."""
    centred = PATTERNS / (np.array(list(SIZES.values())) - 1) - 0.5
    groups = np.exp([sign * strength * centred.sum(1) + 0.5 * centred.sum(1) ** 2 for sign in (1, -1)])
    return groups / groups.sum(1, keepdims=True)


def study(rng: np.random.Generator, groups: np.ndarray, missing: float) -> pd.DataFrame:
    ill = rng.random(CASES) < 0.5
    drawn = [rng.choice(len(PATTERNS), CASES, p=group) for group in groups]
    results = np.where(rng.random((CASES, len(SIZES))) < missing, np.nan, PATTERNS[np.where(ill, *drawn)])
    return pd.DataFrame(results, columns=list(SIZES)).assign(ill=ill)


def row(rule: str, studies: int) -> list[str]:
    rng, held, in_noise = np.random.default_rng(1), Coverage(), []
    script = f"set repeats 3; outcome ill; test A B C cut each; made <- {RULES[rule]} as one"
    for strength, missing in ((0, 0), (0.8, 0), (0.8, MISSING_SHARE)):
        groups = truth(strength)
        population = pd.DataFrame(np.tile(PATTERNS, (2, 1)), columns=list(SIZES))
        population = population.assign(ill=np.repeat([True, False], len(PATTERNS)), n=(1e6 * groups).round().ravel())
        for seed in range(studies):
            tables = with_truth(f"set seed {seed}; {script}", "compare one A", study(rng, groups, missing), population)
            found, true = (table.iloc[0] for table in tables)
            in_noise += [] if strength else [(found["youden"], found["youden_low"] > 0)]
            for name in ("sens", "spec"):
                held.add((strength, missing, name), found, f"{name}_complete" if missing else name, true[name])
    youden, above = np.mean(in_noise, axis=0)
    cells = (held.cell(*product([0.8], [missing], ("sens", "spec"))) for missing in (0, MISSING_SHARE))
    return [f"`{rule}`", f"{youden:+.3f}", f"{above:.1%}", *cells]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES
    header = ["rule", "Youden in noise", "interval above 0 in noise", "sens, spec", "with gaps"]
    publish(header, list(on_every_core(row, RULES, repeat(count))), count == STUDIES)
