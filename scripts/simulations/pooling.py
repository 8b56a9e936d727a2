"""How often `pool`'s intervals cover, and how often `by` and `over` find a difference that is not there.

python -m scripts.simulations.pooling [REVIEWS] [pooled|compared]
"""

import sys

import numpy as np

from decidelang.accuracy.pooling.covariates import Comparison, Regression
from decidelang.accuracy.pooling.summary import Pooled
from decidelang.engine.estimate import Estimate
from decidelang.stats.logistic import probability
from scripts.simulations.manual import publish

FULL_SIZE = 1000
LOGITS = np.array([2.0, 1.4])
SPREADS = {"not at all": (0, 0, 0), "moderately": (0.7, 0.5, -0.5), "widely": (1.5, 0.7, -0.8)}
POOLED = ("studies", "which differ", "failed", "sens", "spec", "lr_pos", "dor", "a new study")
COMPARED = (
    "studies",
    "design",
    "failed",
    "false alarms",
    "by `lr_p_value`",
    "covers the logit",
    "covers the difference",
)
DESIGNS = (
    "separate studies",
    "paired",
    "paired, the difference varies",
    "half paired, the difference varies",
    "`over`",
)
SD_OF_DIFFERENCE = 0.5


def logits(rng: np.random.Generator, shape: tuple[int, ...], differ: str = "moderately") -> np.ndarray:
    *sds, correlation = SPREADS[differ]
    return rng.multivariate_normal(LOGITS, np.outer(sds, sds) * [[1, correlation], [correlation, 1]], shape)


def people(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.integers([10, 30], [120, 400], (*shape, 2))


def counts(rng: np.random.Generator, total: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rng.binomial(total, probability(true)).astype(float), total.astype(float)


def within(ends: tuple[float, ...], value: float) -> bool:
    return ends[-2] <= value <= ends[-1]


def each_pooled(keys: np.ndarray, right: np.ndarray, total: np.ndarray) -> list[Pooled]:
    return [Pooled(keys, *review, 0.95) for review in zip(right, total)]


def covered(pooled: Pooled, new: np.ndarray) -> list[float]:
    true = probability(LOGITS)
    means = [within(pooled.interval(side), true[side]) for side in (0, 1)]
    elsewhere = np.mean([within(pooled.interval(side, True), new[side]) for side in (0, 1)])
    failed = not np.isfinite([*pooled.estimates, *pooled.interval(0), *pooled.interval(1), pooled.loglik]).all()
    ratios = pooled.ratios()
    lr_pos, dor = within(ratios["lr_pos"], true[0] / (1 - true[1])), within(ratios["dor"], np.exp(LOGITS.sum()))
    return [failed, *means, lr_pos, dor, elsewhere]


def pooled_row(reviews: int, studies: int, differ: str) -> list[str]:
    rng = np.random.default_rng([studies, len(differ), ord(differ[0])])
    true = logits(rng, (reviews, studies + 1), differ)
    pooled = each_pooled(np.arange(studies), *counts(rng, people(rng, (reviews, studies)), true[:, 1:]))
    failed, *shares = np.array(list(map(covered, pooled, probability(true[:, 0])))).sum(0)
    return [str(studies), differ, f"{failed:.0f}", *(f"{count / reviews:.1%}" for count in shares)]


def judged(found: list[tuple[Estimate, float]], true: list[float], covers: float) -> list[float]:
    """One review's estimates with their uncorrected p values. Each finding allows for all that it tests."""
    failed = not np.isfinite([estimate.limits(0.95) for estimate, _ in found]).all()
    nulls = [(estimate.p_value(), plain) for (estimate, plain), value in zip(found, true) if not value]
    alarms = (np.array(nulls) * len(nulls) < 0.05).any(0)
    return [failed, *alarms, np.mean([within(each[0].limits(0.95), value) for each, value in zip(found, true)]), covers]


def compared_row(reviews: int, studies: int, design: str) -> list[str]:
    """The groups are alike in one figure. In the other, the second is lower by .5 in logits. The figures take turns."""
    rng, shape, rows = np.random.default_rng([studies, len(design)]), (reviews, studies), []
    effects = np.resize([[0, -0.5], [-0.5, 0]], (reviews, 1, 2))
    first, total = logits(rng, shape), people(rng, shape)
    if design == "`over`":
        x = rng.normal(size=(*shape, 1))
        for *review, effect in zip(*counts(rng, total, first + x * effects), x, effects[:, 0]):
            model = Regression(np.arange(studies), *review)
            rows.append(judged([model.effect(side) for side in (0, 1)], effect, np.nan))
    else:
        shared = np.arange(studies) < {"s": 0, "p": studies, "h": studies / 2}[design[0]]
        second = np.where(shared[:, None], first, logits(rng, shape)) + effects
        second += rng.normal(0, SD_OF_DIFFERENCE * design.endswith("varies"), (*shape, 2))
        names = np.arange(studies), np.arange(studies) + studies * ~shared
        others = np.where(shared[:, None], total, people(rng, shape))
        groups = each_pooled(names[0], *counts(rng, total, first)), each_pooled(names[1], *counts(rng, others, second))
        for *pair, effect in zip(*groups, effects[:, 0]):
            found = Comparison(pair).contrasts
            gaps = probability(LOGITS + effect) - probability(LOGITS)
            covers = np.mean([within(each.difference.limits(0.95), gaps[each.side]) for each in found])
            estimates = [(each.logit_diff, each.lr_p_value) for each in found]
            rows.append(judged(estimates, [effect[each.side] for each in found], covers))
    failed, *shares = np.sum(rows, 0)
    return [str(studies), design, f"{failed:.0f}", *(f"{n / reviews:.1%}" if n == n else "" for n in shares)]


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else FULL_SIZE
    if "compared" not in sys.argv:
        publish(POOLED, [pooled_row(size, n, differ) for n in (5, 10, 30) for differ in SPREADS], size >= FULL_SIZE)
    if "pooled" not in sys.argv:
        publish(COMPARED, [compared_row(size, n, each) for n in (5, 10, 30) for each in DESIGNS], size >= FULL_SIZE)
