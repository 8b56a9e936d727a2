"""False alarms and coverage with readers, follow-up, stacked imputations and a margin.

python -m scripts.simulations.designs [STUDIES]
"""

import sys
from contextlib import suppress
from itertools import repeat

import numpy as np
import pandas as pd

from decidelang import DecideError
from scripts.simulations.manual import publish
from scripts.simulations.studies import Coverage, on_every_core, session

STUDIES = 500
# Roe and Metz (1997), structures HH and LL: the variances of readers, of cases, of cases by treatment, and by reader.
HIGH, LOW = (0.03, 0.3, 0.3, 0.2), (0.0055, 0.1, 0.1, 0.2)


def roe_metz(rng: np.random.Generator, readers: int, cases: int, gain: float = 0, parts: tuple = HIGH) -> pd.DataFrame:
    ill, (by_reader, by_case, by_treatment, by_both) = np.arange(cases) < cases // 2, parts

    def normal(variance: float, *shape: int) -> np.ndarray:
        return rng.normal(0, np.sqrt(variance), shape)

    skill = (normal(by_reader, 1, readers, 2) + normal(by_reader, 2, readers, 2))[..., ill.astype(int)]
    rest = normal(by_case, 1, 1, cases) + normal(by_treatment, 2, 1, cases) + normal(by_both, 1, readers, cases)
    rest = rest + normal(1 - by_case - by_treatment - by_both, 2, readers, cases)
    unaided, aided = (skill + rest + ill * np.array([1.5, 1.5 + gain])[:, None, None]).reshape(2, -1)
    reader, case = np.divmod(np.arange(readers * cases), cases)
    columns = {"reader": reader + 1, "case": case + 1, "ill": ill[case].astype(int)}
    return pd.DataFrame(columns | {"unaided": unaided, "aided": aided})


def cohort(rng: np.random.Generator, cases: int, censoring: float) -> pd.DataFrame:
    """`risk` is the true risk at five years. People leave at the rate of `censoring` a year."""
    marker = rng.normal(size=cases)
    hazard = 0.06 * np.exp(0.8 * marker)
    event, left = rng.exponential(1 / hazard), np.minimum(rng.exponential(1 / censoring, cases), 10)
    columns = {"marker": marker, "risk": 1 - np.exp(-5 * hazard), "years": np.minimum(event, left)}
    return pd.DataFrame(columns | {"died": (event <= left).astype(int)})


def with_readers(readers: int, structure: str, seen: float, studies: int) -> list[str]:
    rng, parts = np.random.default_rng(readers), HIGH if structure == "HH" else LOW
    script = "outcome ill; test a = unaided > .75; test b = aided > .75; roc unaided aided"

    def found(gain: float) -> tuple[bool, bool]:
        one = session()
        areas = one.run(script, data=roe_metz(rng, readers, 100, gain, parts).sample(frac=seen, random_state=rng))
        return areas.claims["clear"].any(), one.run("compare a b").claims["clear"].any()

    rates = [100 * np.mean([found(gain) for _ in range(n)], 0) for gain, n in ((0, studies), (0.6, studies // 5))]
    return [f"{readers}, {structure}, {seen:.0%} read", *(f"{false:.1f} / {power:.0f}" for false, power in zip(*rates))]


_QUESTIONS = {
    "calibrate risk": ("observed_expected", "brier", "auc", "calibration_slope"),
    "evaluate high": ("sens", "spec", "ppv"),
    "decision_curve risk thresholds .3": ("net_benefit",),
}


def with_censoring(cases: int, studies: int) -> list[str]:
    rng, held, start = np.random.default_rng(cases), Coverage(), "outcome died time years at 5; test high = risk > .3"

    def answers(data: pd.DataFrame) -> dict[str, pd.Series]:
        one = session()
        one.run(start, data=data)
        return {question: one.run(question).table.iloc[0] for question in _QUESTIONS}

    true = answers(cohort(rng, 400_000, 1e-9))
    for _ in range(studies):
        with suppress(DecideError):  # One cohort in a thousand is refused, as its censoring looks uneven.
            found = answers(cohort(rng, cases, 0.225))
            for question, names in _QUESTIONS.items():
                for name in names:
                    held.add(name, found[question], name, true[question][name])
    return [f"{cases:,}", *(held.cell(name) for names in _QUESTIONS.values() for name in names)]


def at_the_margin(cases: int, lost: float, studies: int) -> list[str]:
    """The new test misses the share `lost` of cases that the old one finds, and finds five points fewer of the
    others."""
    rng, ill = np.random.default_rng(cases), np.arange(2 * cases) < cases

    def claimed(gained: float) -> np.ndarray:
        kind = rng.choice(4, 2 * cases, p=[0.7, lost, gained, 0.3 - lost - gained])
        data = pd.DataFrame({"ill": ill, "old": (kind < 2) == ill, "new": (kind % 2 == 0) == ill})
        table = (
            session().run("set resamples 200; outcome ill; test old new; compare old new margin .05", data=data).table
        )
        return table.iloc[1][["sens_noninferior", "spec_noninferior"]].to_numpy(float)

    rates = (
        np.mean([claimed(gained) for _ in range(n)]) for gained, n in ((lost - 0.05, studies), (lost, studies // 5))
    )
    return [f"{cases}, {lost:.0%} lost", *(f"{rate:.1%}" for rate in rates)]


def with_imputations(studies: int) -> list[str]:
    """Ten draws of a marker that 40% lack, from its normal model in each group."""
    rng, held = np.random.default_rng(1), Coverage()

    def copy(ill: np.ndarray, x: np.ndarray, gap: np.ndarray) -> np.ndarray:
        known = [x[~gap & (ill == group)] for group in (0, 1)]
        means = np.array([each.mean() + rng.normal() / np.sqrt(len(each)) for each in known])
        return np.where(gap, rng.normal(means[ill.astype(int)]), x)

    for _ in range(studies):
        ill = np.arange(200) < 80
        x, gap = rng.normal(ill), rng.random(200) < 0.4
        data = pd.concat(pd.DataFrame({"imputation": n, "ill": ill, "x": copy(ill, x, gap)}) for n in range(1, 11))
        one = session()
        held.add("auc", one.run("outcome ill; roc x", data=data).table.iloc[0], "auc", 0.76025)
        held.add("sens", one.run("test high = x > .5; evaluate high").table.iloc[0], "sens", 0.69146)
    return ["200 cases, 40% imputed", held.cell("auc"), held.cell("sens")]


def main(studies: int) -> None:
    full, each = studies == STUDIES, repeat(studies)
    settings = [(readers, structure, 1) for readers in (3, 5, 10) for structure in ("HH", "LL")] + [(5, "HH", 0.6)]
    publish(["readers", "`roc`", "`compare`"], on_every_core(with_readers, *zip(*settings), each), full)
    figures = [name for names in _QUESTIONS.values() for name in names]
    publish(["people followed", *figures], on_every_core(with_censoring, (300, 1500), each), full)
    publish(["stacked copies", "auc", "sens"], [with_imputations(studies)], full)
    rows = on_every_core(at_the_margin, (50, 200, 200), (0.06, 0.06, 0.14), each)
    publish(["pairs", "claimed at the margin", "with no difference"], rows, full)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else STUDIES)
