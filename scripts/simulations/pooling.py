"""How often `pool`'s intervals cover, and how often `by` finds a difference that is not there.

python -m scripts.simulations.pooling [REVIEWS]
"""

import sys

import numpy as np

from decidelang.accuracy.pooling.fitting import Fits, Reviews, fit
from decidelang.accuracy.pooling.summary import Pooled, contrasts
from decidelang.stats.logistic import probability
from scripts.simulations.manual import publish

FULL_SIZE = 1000
LOGITS = np.array([2.0, 1.4])
SPREADS = {"not at all": (0, 0, 0), "moderately": (0.7, 0.5, -0.5), "widely": (1.5, 0.7, -0.8)}
HEADER = ("studies", "which differ", "failed", "sens", "spec", "lr_pos", "dor", "a new study", "false alarms of `by`")


def simulated(rng: np.random.Generator, reviews: int, studies: int, spread: tuple[float, ...]) -> tuple:
    """The reviews, and the true sens and spec of one more study for each."""
    *sds, correlation = spread
    covariance = np.outer(sds, sds) * [[1, correlation], [correlation, 1]]
    true = probability(rng.multivariate_normal(LOGITS, covariance, (reviews, studies + 1)))
    total = rng.integers([10, 30], [120, 400], (reviews, studies, 2))
    return Reviews(rng.binomial(total, true[:, 1:]).astype(float), total.astype(float)), true[:, 0]


def covered(pooled: Pooled, new: np.ndarray) -> list[float]:
    true = probability(LOGITS)

    def within(ends: tuple[float, ...], value: float) -> bool:
        return ends[-2] <= value <= ends[-1]

    means = [within(pooled.interval(side), true[side]) for side in (0, 1)]
    elsewhere = np.mean([within(pooled.interval(side, True), new[side]) for side in (0, 1)])
    failed = not np.isfinite([*pooled.estimates, *pooled.interval(0), *pooled.interval(1), pooled.loglik]).all()
    ratios = pooled.ratios()
    lr_pos, dor = within(ratios["lr_pos"], true[0] / (1 - true[1])), within(ratios["dor"], np.exp(LOGITS.sum()))
    return [failed, *means, lr_pos, dor, elsewhere]


def each_pooled(reviews: Reviews, fits: Fits, level: float) -> list[Pooled]:
    rows = [slice(place, place + 1) for place in range(len(reviews.right))]
    return [Pooled(Reviews(*(a[row] for a in reviews)), Fits(*(a[row] for a in fits)), level) for row in rows]


def row(reviews: int, studies: int, differ: str) -> list[str]:
    made, new = simulated(
        np.random.default_rng([studies, len(differ), ord(differ[0])]), reviews, studies, SPREADS[differ]
    )
    pooled = each_pooled(made, fit(made), 0.95)
    failed, *shares = np.array(list(map(covered, pooled, new))).sum(0)
    pairs = [contrasts([pooled[place - 1], pooled[place]]) for place in range(reviews)]
    alarms = sum(min(2 * each.difference.p_value() for each in pair) < 0.05 for pair in pairs)
    return [str(studies), differ, f"{failed:.0f}", *(f"{count / reviews:.1%}" for count in (*shares, alarms))]


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else FULL_SIZE
    rows = [row(size, studies, differ) for studies in (5, 10, 30) for differ in SPREADS]
    publish(HEADER, rows, size >= FULL_SIZE)
