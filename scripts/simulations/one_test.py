"""Whether `checked_after` and cut-offs at a target cover, and whether studies sized by `recruit` do what was planned.

python -m scripts.simulations.one_test checking|target|recruit [STUDIES]
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, session

FULL_SIZE = 1000
RATE, APART, CUT, OTHER = 0.25, 1.8, 0.9, 0.75
CHECKING = {"300 people; 90% and 30% checked": (300, 0.9, 0.3), "2,000 people; 100% and 10%": (2000, 1.0, 0.1)}


def answer(script: str, **values: Any) -> pd.DataFrame:
    return session().run(f"set resamples 600\n{script}", **values).table


def holds(row: Any, name: str, true: float) -> bool:
    return bool(row[f"{name}_low"] <= true <= row[f"{name}_high"])


def checking_row(setting: str, studies: int) -> list[str]:
    """The outcome is checked after `a`, which is the marker at a fixed cut-off; `b` is another test."""
    (size, *chances), rng, held = CHECKING[setting], np.random.default_rng(len(setting)), Coverage()
    sens, spec = special.ndtr([APART - CUT, CUT])
    true = {"sens": sens, "spec": spec, "lr_pos": sens / (1 - spec), "dor": sens * spec / (1 - sens) / (1 - spec)}
    true |= {"sens_diff": sens - OTHER, "auc": special.ndtr(APART / 2**0.5)}
    for _ in range(studies):
        ill = rng.random(size) < RATE
        marker = APART * ill + rng.normal(size=size)
        checked = rng.random(size) < np.where(marker > CUT, *chances)
        tests = {"m": marker, "a": marker > CUT, "b": ill ^ (rng.random(size) > OTHER)}
        script = "set resamples 600; test a b; outcome ill checked_after a; evaluate a; compare b a; roc m"
        own, paired, area = session().run(script, data=pd.DataFrame({"ill": np.where(checked, ill, np.nan), **tests}))
        for name, value in true.items():
            held.add(name, {"sens_diff": paired, "auc": area}.get(name, own).table.iloc[-1], name, value)
    return [setting, *map(held.cell, true)]


def target_row(size: int, studies: int) -> list[str]:
    """The truth is how the printed cut-off does in the population."""
    rng, found = np.random.default_rng(size), []
    for _ in range(studies):
        ill = rng.random(size) < RATE
        data = pd.DataFrame({"ill": ill, "m": APART * ill + rng.normal(size=size)})
        script = "outcome ill; test m cut best spec .95; evaluate"
        result = session().run(f"set resamples 200; {script}", data=data)
        row, cut = result.table.iloc[0], result.extra["cutoffs"]["cutoff"][0]
        sens, spec = special.ndtr([APART - cut, cut])
        found.append([spec, row["spec"], holds(row, "sens", sens), holds(row, "spec", spec)])
    return [str(size), *(f"{share:.1%}" for share in np.mean(found, 0))]


def margin_row(sens: float, spec: float, rate: float, margin: float, studies: int) -> list[str]:
    plan = answer(f"base_rate {rate}; test A sens {sens} spec {spec}; recruit A margin {margin}").iloc[0]
    rng, z = np.random.default_rng(1), stats.norm.isf(0.025)

    def widest(people: int) -> np.ndarray:
        cases = rng.binomial(people, rate, studies)
        sizes = np.array([cases, people - cases])
        right = rng.binomial(sizes, [[sens], [spec]])
        return (z * np.sqrt(right * (sizes - right) / sizes + z * z / 4) / (sizes + z * z)).max(0)

    planned, sure = widest(int(plan["n"])), widest(int(plan["n_sure"]))
    setting = f"sens {sens}, spec {spec}, base rate {rate}, margin {margin}"
    return [setting, f"{np.median(planned):.4f}", f"{np.mean(planned <= margin):.0%}", f"{np.mean(sure <= margin):.0%}"]


def power_row(setting: str, tests: str, names: str, studies: int) -> list[str]:
    plan, rng = answer(f"base_rate .2; {tests}; recruit {names} power .8").iloc[0], np.random.default_rng(2)
    gap, differ = abs(plan["first"] - plan["second"]), plan["discordant"]

    def discordant(people: float) -> tuple[np.ndarray, np.ndarray]:
        total = rng.binomial(int(people), 0.2 * differ, studies)
        return total, rng.binomial(total, (differ - gap) / 2 / differ)

    total, lost = discordant(plan["n"])
    plain = np.mean((total - 2 * lost) ** 2 > stats.chi2.isf(0.05, 1) * total)
    exact = [np.mean(stats.binom.cdf(b, a, 0.5) < 0.025) for a, b in map(discordant, plan[["n", "n_exact"]])]
    return [setting, *(f"{share:.0%}" for share in (plain, *exact))]


def checking(studies: int) -> None:
    header = ("checked after a positive, and a negative", "sens", "spec", "lr_pos", "dor", "sens_diff", "auc")
    publish(header, [checking_row(setting, studies) for setting in CHECKING], studies >= FULL_SIZE)


def target(studies: int) -> None:
    header = ("people", "true spec of the cut-off", "reported spec", "sens covered", "spec covered")
    publish(header, [target_row(size, studies) for size in (150, 600)], studies >= FULL_SIZE)


def recruit(studies: int) -> None:
    many, full = 20 * studies, studies >= FULL_SIZE
    plans = [(0.9, 0.85, 0.1, 0.05), (0.7, 0.7, 0.5, 0.1), (0.98, 0.9, 0.3, 0.03)]
    header = ("plan", "median half-width at `n`", "within the margin at `n`", "at `n_sure`")
    publish(header, [margin_row(*plan, many) for plan in plans], full)
    two = "test A sens .9 spec .8; test B sens .8 spec .8"
    pairs = [
        ("sens .9 against .8", two, "A B"),
        ("the same, correlated", f"{two}; correlate A B within .25", "A B"),
        ("a vote of three against one", "test A B C sens .75 spec .75", "vote A"),
    ]
    header = ("planned for a power of 80%", "chi-squared test at `n`", "exact test at `n`", "exact test at `n_exact`")
    publish(header, [power_row(*pair, many) for pair in pairs], full)


if __name__ == "__main__":
    {"checking": checking, "target": target, "recruit": recruit}[sys.argv[1]](int([*sys.argv, FULL_SIZE][2]))
