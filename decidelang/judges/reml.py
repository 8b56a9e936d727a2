"""Variances of cases, judges and the rest in a panel with gaps, by restricted maximum likelihood."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array
from decidelang.judges.panel import Panel

MAX_CROSSED = 1500
_DENSE_UP_TO = 1_000_000
_STEP, _CLOSE_ENOUGH, _MOST_STEPS, _FURTHEST = 1e-3, 1e-6, 60, 12.0
# Ratings with no noise, such as copied rows, would send the ratios to infinity. They are given this share of it.
_TRACE = 1e-7


class Crossed:
    """The larger of the two factors is eliminated in closed form, which leaves a system the size of the smaller."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.swapped = panel, panel.judges > len(panel.cases)
        self.many, self.few = (panel.judge, panel.case) if self.swapped else (panel.case, panel.judge)
        self.shape = max(panel.judges, len(panel.cases)), min(panel.judges, len(panel.cases))
        if self.shape[1] > MAX_CROSSED:
            raise DecideError(
                f"There are {panel.judges:,} judges and {len(panel.cases):,} cases; with gaps, the limit on the"
                f" smaller of the two is {MAX_CROSSED:,}.",
                'Keep fewer with `where`, or add `scale "grades"`.',
            )
        self.rating = panel.rating - panel.rating.mean()

    @property
    def islands(self) -> int:
        """How many sets of judges have no case in common with the rest."""
        system = self._reduced(np.ones(len(self.many)), 1 / np.bincount(self.many))
        return int((np.linalg.eigvalsh(system) < 1e-9 * max(system.max(), 1)).sum())

    def variances(self) -> Array:
        """Of cases, of judges, of their interplay (0 without replicates), and of the rest."""
        repeated = self.panel.replicates.max() > 1
        ratios = _least(lambda ratios: self._deviance(*ratios)[0], 2 + int(repeated))
        many, few, *interplay = ratios
        crossed = [few, many] if self.swapped else [many, few]
        found = np.array([*crossed, sum(interplay), 1]) * self._deviance(*ratios)[1]
        return found * (found > 10 * _TRACE * found.sum())

    def _reduced(self, weight: Array, shrink: Array) -> Array:
        entries: Any = weight * np.sqrt(shrink)[self.many]
        if self.shape[0] * self.shape[1] <= max(_DENSE_UP_TO, 10 * len(weight)):
            table = np.zeros(self.shape)
            table[self.many, self.few] = entries
            return np.diag(np.bincount(self.few, weight)) - table.T @ table
        from scipy.sparse import csr_array

        sparse = csr_array((entries, (self.many, self.few)), self.shape)
        return np.diag(np.bincount(self.few, weight)) - (sparse.T @ sparse).toarray()

    def _deviance(self, many: float, few: float, interplay: float = 0.0) -> tuple[float, float]:
        """With the variance of the rest, at these ratios of the other variances to it."""
        weight = 1 / (interplay + 1 / self.panel.replicates)
        totals = np.bincount(self.many, weight)
        shrink = many / (1 + many * totals)
        columns = [np.ones(len(weight)), self.rating]
        rests = [weight * (each - (shrink * np.bincount(self.many, weight * each))[self.many]) for each in columns]
        sums = np.column_stack([np.bincount(self.few, rest) for rest in rests])
        system = np.eye(self.shape[1]) + few * self._reduced(weight, shrink)
        products = np.array([[column @ rest for rest in rests] for column in columns])
        # One factorisation of the bordered system gives both determinants and the residual sum of squares.
        bordered = np.block([[system, np.sqrt(few) * sums], [np.sqrt(few) * sums.T, products]])
        bordered[-1, -1] += self.panel.within.sum() + _TRACE * (self.rating @ self.rating)
        try:
            *pivots, squares = np.diag(np.linalg.cholesky(bordered)) ** 2
        except np.linalg.LinAlgError:
            return np.inf, np.nan
        df = self.panel.replicates.sum() - 1
        log_determinant = np.log(pivots).sum() + np.log1p(many * totals).sum() - np.log(weight).sum()
        return float(log_determinant + df * np.log(squares)), float(squares / df)


def one_way(panel: Panel) -> Array:
    """The variances between and within cases, where no account is taken of who rated."""
    sizes = np.bincount(panel.case)
    means = panel.per_case(panel.rating) / sizes
    within = ((panel.rating - means[panel.case]) ** 2).sum()

    def deviance(ratio: float) -> tuple[float, float]:
        weight = sizes / (1 + ratio * sizes)
        squares = within + weight @ (means - np.average(means, weights=weight)) ** 2
        df = len(panel.rating) - 1
        return np.log1p(ratio * sizes).sum() + np.log(weight.sum()) + df * np.log(squares), squares / df

    (ratio,) = _least(lambda ratios: deviance(*ratios)[0], 1)
    return np.array([ratio, 1]) * deviance(ratio)[1]


def _least(deviance: Callable[[Array], float], count: int) -> Array:
    """The ratios that make it least, by Newton's method. Each is a squared sinh, which passes smoothly through 0."""

    def at(point: Array) -> float:
        return deviance(np.sinh(point) ** 2)

    point, nudges = np.full(count, 0.7), np.eye(count) * _STEP
    here = at(point)
    for _ in range(_MOST_STEPS):
        up, down = (np.array([at(point + sign * nudge) for nudge in nudges]) for sign in (1, -1))
        curvature = np.diag(up + down - 2 * here)
        for one, other in combinations(range(count), 2):
            both = at(point + nudges[one] + nudges[other]) - up[one] - up[other] + here
            curvature[one, other] = curvature[other, one] = both
        if not np.isfinite(curvature).all():
            break
        sizes, axes = np.linalg.eigh(curvature)
        step = -axes @ (axes.T @ (up - down) / 2 / np.maximum(np.abs(sizes), 1e-12)) * _STEP
        step = np.clip(point + step / max(np.abs(step).max(), 1), -_FURTHEST, _FURTHEST) - point
        while np.abs(step).max() > _CLOSE_ENOUGH and not (there := at(point + step)) < here:
            step /= 2
        if np.abs(step).max() <= _CLOSE_ENOUGH:
            break
        point, here = point + step, there
    return np.sinh(point * (np.abs(point) > 10 * _CLOSE_ENOUGH)) ** 2
