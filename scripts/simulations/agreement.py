"""How often the intervals of `agree` hold the truth, in studies of 30 cases.

    python -m scripts.simulations.agreement [STUDIES]

At the full size it writes the tables of docs/simulations.md. The truth is worked out from the chances or the variances
that the studies are drawn from.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy import stats

from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.plan import Plan
from decidelang.judges import intraclass
from decidelang.judges.kappas import Codes, Kappas
from decidelang.judges.panel import Panel
from decidelang.judges.profiles import Profiles
from scripts.simulations.manual import publish
from scripts.simulations.panels import sparse

STUDIES, CASES, LEVEL = 1000, 30, 0.95


def plan_of(eyes: int) -> Plan:
    return Plan.of(np.ones(CASES * eyes, dtype=int), None, np.arange(CASES * eyes) // eyes if eyes > 1 else None)


class Coded(NamedTuple):
    """Cases fall in the categories by `shares`. A judge is `right` so often, and otherwise guesses by those shares or,
    with grades, errs by a step. `kept` judges rate each case, and `eyes` cases in one category make a cluster."""

    label: str
    shares: tuple[float, ...]
    right: float
    judges: int = 2
    kept: int = 0
    graded: bool = False
    eyes: int = 1

    @property
    def chances(self) -> np.ndarray:
        same = np.eye(len(self.shares))
        steps = np.arange(len(same))
        wrong = (same[np.maximum(steps - 1, 0)] + same[np.minimum(steps + 1, steps[-1])]) / 2
        return self.right * same + (1 - self.right) * (wrong if self.graded else np.array(self.shares))

    @property
    def truth(self) -> list[float]:
        both = self.chances.T @ (self.chances * np.array(self.shares)[:, None])
        each, steps = both.sum(0), np.arange(len(both))

        def kappa(places: np.ndarray) -> float:
            distance = (places[:, None] - places) ** 2 if self.graded else 1 - np.eye(len(both))
            return 1 - (both * distance).sum() / (each @ distance @ each)

        by_chance = each @ (1 - each) / steps[-1]
        return [
            both.trace(),
            kappa(steps),
            (both.trace() - by_chance) / (1 - by_chance),
            kappa(each.cumsum() - each / 2),
        ]

    def figures(self, rng: np.random.Generator) -> list[Estimate]:
        kinds = rng.choice(len(self.shares), CASES, p=self.shares).repeat(self.eyes)
        case, judge = np.nonzero(sparse(rng, len(kinds), self.judges, self.kept or self.judges))
        code = (rng.random(len(case))[:, None] > self.chances.cumsum(1)[kinds[case], :-1]).sum(1)
        plan = plan_of(self.eyes)
        kappas = Kappas(Codes(case, judge, code, np.arange(len(self.shares)), plan), plan, self.graded, False)
        kappa = "weighted_kappa" if self.graded else "kappa" if self.judges == 2 else "fleiss"
        return [kappas.figure(name) for name in ("agreement", kappa, "ac1", "alpha")]


class Measured(NamedTuple):
    """`variances` are those of cases, level, pattern and occasion. Each study has new judges."""

    label: str
    variances: tuple[float, float, float, float]
    judges: int = 2
    kept: int = 0
    repeats: int = 1
    eyes: int = 1

    @property
    def truth(self) -> list[float]:
        cases, level, pattern, _ = self.variances
        total = sum(self.variances)
        return [cases / total, cases / (total - level), level**0.5, pattern**0.5, cases / total]

    def figures(self, rng: np.random.Generator) -> list[Estimate]:
        cases, sd = CASES * self.eyes, np.sqrt(self.variances)
        case, judge = np.nonzero(sparse(rng, cases, self.judges, self.kept or self.judges))
        present, judge = np.unique(judge, return_inverse=True)
        rating = rng.normal(0, sd[0], CASES)[case // self.eyes] + rng.normal(0, sd[1], self.judges)[judge]
        rating = (rating + rng.normal(0, sd[2], len(case))).repeat(self.repeats)
        rating += rng.normal(0, sd[3], len(rating))
        blank = Profiles(np.zeros((cases, 0)), (), ())
        panel = Panel.of(len(present), blank, judge.repeat(self.repeats), case.repeat(self.repeats), rating)
        found = intraclass.crossed(panel, plan_of(self.eyes))
        assert found is not None
        noise = (found.deviation(found.noise[source]) for source in ("level", "pattern"))
        plain = panel.complete and self.repeats == self.eyes == 1
        usual = usual_interval(*found.squares.values[:3], self.judges) if plain else UNKNOWN
        return [found.reliability(), found.reliability(overlooked="level"), *noise, usual]


def usual_interval(cases: float, judges: float, rest: float, k: int) -> Estimate:
    """Shrout and Fleiss's for icc2, from the three mean squares."""
    n = CASES
    r = (cases - rest) / (cases + (k - 1) * rest + k * (judges - rest) / n)
    a, b = k * r * judges, (n * (1 + (k - 1) * r) - k * r) * rest
    df = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
    f = stats.f.ppf([(1 + LEVEL) / 2, (1 - LEVEL) / 2], n - 1, df)
    return Estimate.with_limits(
        r, lambda _: n * (cases - f * rest) / (f * (k * judges + (k * n - k - n) * rest) + n * cases)
    )


CODED = [
    Coded("yes/no, 2 judges, kappa .36", (0.5, 0.5), 0.6),
    Coded("yes/no, 2 judges, kappa .64", (0.7, 0.3), 0.8),
    Coded("the same, two eyes a person", (0.7, 0.3), 0.8, eyes=2),
    Coded("yes/no, 2 judges, kappa .81", (0.5, 0.5), 0.9),
    Coded("yes in 15%, 2 judges, kappa .49", (0.85, 0.15), 0.7),
    Coded("yes/no, 5 judges, kappa .49", (0.7, 0.3), 0.7, 5),
    Coded("3 categories, 2 judges, kappa .49", (0.5, 0.3, 0.2), 0.7),
    Coded("5 categories, 6 judges, kappa .42", (0.15, 0.15, 0.15, 0.3, 0.25), 0.65, 6),
    Coded("the same, 3 of 50 judges a case", (0.15, 0.15, 0.15, 0.3, 0.25), 0.65, 50, 3),
    Coded("5 grades, 2 judges", (0.1, 0.25, 0.3, 0.25, 0.1), 0.6, graded=True),
    Coded("5 grades, 5 judges", (0.1, 0.25, 0.3, 0.25, 0.1), 0.6, 5, graded=True),
]
MEASURED = [
    Measured("2 judges, ICC .77", (1, 0.05, 0.25, 0)),
    Measured("4 judges, ICC .59", (1, 0.2, 0.5, 0), 4),
    Measured("the same, two eyes a person", (1, 0.2, 0.5, 0), 4, eyes=2),
    Measured("4 judges far apart in level, ICC .29", (2.5, 5, 1, 0), 4),
    Measured("4 judges, each case twice", (1, 0.2, 0.3, 0.2), 4, repeats=2),
    Measured("3 of 5 judges a case", (1, 0.2, 0.5, 0), 5, 3),
    Measured("7 of 50 judges a case", (1, 0.2, 0.5, 0), 50, 7),
]


def coverage(setting: Coded | Measured, studies: int) -> list[str]:
    rng = np.random.default_rng(list(setting.label.encode()))
    low, high = np.moveaxis([[each.limits(LEVEL) for each in setting.figures(rng)] for _ in range(studies)], -1, 0)
    held = ((low <= setting.truth) & (high >= setting.truth)).mean(0)
    return [setting.label, *(f"{share:.1%}" if share else "" for share in held)]


def main(studies: int) -> None:
    tables = {
        ("ratings", "agreement", "kappa", "ac1", "alpha"): CODED,
        ("numbers", "icc2", "icc3", "level", "pattern", "icc2, usual interval"): MEASURED,
    }
    for header, settings in tables.items():
        publish(header, [coverage(setting, studies) for setting in settings], studies == STUDIES)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES)
