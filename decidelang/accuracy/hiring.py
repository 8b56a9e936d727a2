"""Taking the best share of applicants, when their scores and their performance are multivariate normal.

Figures are within one group, as the correlations are. Only the impact ratio mixes the minority with the others.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decidelang.accuracy.normal_scores import kept_draws, mixture_quantile
from decidelang.core.vector import Array
from decidelang.stats.arithmetic import shares
from decidelang.stats.normal import below, covariance_below, density, deviate

WAYS = ("equal", "regression", "hurdles", "vote")
"""Of combining two or more tests."""
_PAIRS, _BINS = 2**14, 500
_RATIO_STEP, _WIDEST_GAP = 0.05, 5.0


def majority(tests: int) -> int:
    return tests // 2 + 1


@dataclass(frozen=True, eq=False)
class Applicants:
    """Each test is turned so that high is good. `rate` is the share who would succeed; it and `minority` may be NaN."""

    correlations: Array
    validities: Array
    gaps: Array
    costs: Array
    taken: float
    rate: float
    minority: float

    @cached_property
    def slopes(self) -> Array:
        return np.linalg.solve(self.correlations, self.validities)

    def rows(self) -> list[dict[str, float]]:
        """For each test alone and then, if there are several, each of the WAYS."""
        size = len(self.costs)
        rows = [self.by_sum(weights) | {"cost": cost} for weights, cost in zip(np.eye(size), self.costs.tolist())]
        if size == 1:
            return rows
        sums = (np.ones(size), self.slopes if self.slopes.any() else np.ones(size))
        rows += [self.by_sum(weights) | {"cost": float(self.costs.sum())} for weights in sums]
        passing = {needed: self.by_passing(needed) for needed in {size, majority(size)}}
        return [*rows, passing[size], passing[majority(size)] | {"cost": float(self.costs.sum())}]

    def by_sum(self, weights: Array) -> dict[str, float]:
        """Taylor and Russell's success ratio, and Naylor and Shine's mean performance."""
        weights = weights / math.sqrt(weights @ self.correlations @ weights)
        validity, cut = weights @ self.validities, deviate(np.array(self.taken))
        both = covariance_below(cut, deviate(np.array(self.rate)), validity)
        figures = self._figures(self.rate + float(both) / self.taken, float(validity * density(cut)) / self.taken)
        return {"validity": float(validity), **figures, "impact_ratio": self.impact_of(weights @ self.gaps)}

    def by_passing(self, needed: int) -> dict[str, float]:
        """Those who pass so many tests at one standard cut-off, and the cost of giving them as hurdles.

        The scores are split into a part that moves them all alike, which is integrated exactly, and the rest.
        """
        root = np.linalg.cholesky(self.correlations)
        along = np.linalg.solve(root, np.ones(len(root)))
        common, draws = 1 / math.sqrt(along @ along), kept_draws(_PAIRS, len(root))
        rest = draws @ root.T - (draws @ along)[:, None] * common**2
        deciding, of_minority = (np.sort(scores, axis=1)[:, -needed] for scores in (rest, rest - self.gaps))
        cut = _cut_for(deciding, np.ones(len(rest)), common, self.taken)
        margin = (deciding - cut) / common
        chosen, expected, slope = below(margin), rest @ self.slopes, common * self.slopes.sum()
        spread = math.sqrt(1 - self.slopes @ self.validities + slope**2)
        success = (expected + deviate(np.array(self.rate))) / spread
        both = chosen * below(success) + covariance_below(margin, success, np.array(slope / spread))
        mean_z = (expected * chosen + slope * density(margin)).sum() / chosen.sum()
        lowest_so_far = np.minimum.accumulate(rest, axis=1)[:, :-1]
        passed = below((lowest_so_far - cut) / common).mean(0) if self.costs.any() else 0
        return {
            "validity": math.nan,
            **self._figures(float(both.sum() / chosen.sum()), float(mean_z)),
            "impact_ratio": self._impact(deciding, of_minority, common),
            "cost": float(self.costs[0] + (self.costs[1:] * passed).sum()),
            "pass_rate": float(below(np.array(-cut))),
        }

    def _figures(self, ppv: float, mean_z: float) -> dict[str, float]:
        sens, spec = ppv * self.taken / self.rate, 1 - (1 - ppv) * self.taken / (1 - self.rate)
        return dict(zip(("ppv", "sens", "spec"), np.clip([ppv, sens, spec], 0, 1).tolist())) | {"mean_z": mean_z}

    def impact_of(self, gap: float | Array) -> float:
        return self._impact(np.zeros(1), np.array([-gap]), 1)

    def _impact(self, others: Array, minority: Array, sd: float) -> float:
        """The minority's chance of being taken over the others', each being a mixture of normals with these means."""
        if math.isnan(self.minority):
            return math.nan
        weights = np.repeat([1 - self.minority, self.minority], len(others))
        cut = _cut_for(np.append(others, minority), weights, sd, self.taken)
        return float(below((minority - cut) / sd).sum() / below((others - cut) / sd).sum())

    def frontier(self) -> list[Array]:
        """The weights, none negative, with the most validity at each impact ratio (De Corte, Lievens and Sackett 2007).

        They run from the most valid of all to the fairest, or to a ratio of 1.
        """
        singles = np.eye(len(self.gaps))
        found = [self._most_valid(math.inf, [singles[self.validities.argmax()]])]
        least = float(self.gaps.min()) if self.gaps.min() > 0 else 0.0
        most = float(found[0] @ self.gaps)
        first, last = self.impact_of(most), self.impact_of(least)

        gaps = [self._gap_for(x) for x in np.arange(0, 1, _RATIO_STEP).tolist() if first + 1e-6 < x < last - 1e-6]
        for gap in [*gaps, least] if first + 1e-6 < last else []:
            found.append(self._most_valid(gap, [found[-1], *singles[self.gaps <= gap]]))
        return found

    def most_valid_at(self, ratio: float) -> Array | None:
        """The frontier's weights for an impact ratio below 1; None if no weights reach it."""
        gap = self._gap_for(ratio)
        starts = np.eye(len(self.gaps))[self.gaps <= gap]
        return self._most_valid(gap, [*starts]) if len(starts) else None

    def _gap_for(self, ratio: float) -> float:
        others = self.taken / (1 - self.minority + self.minority * ratio)
        return float(deviate(np.array(others)) - deviate(np.array(others * ratio))) if others < 1 else _WIDEST_GAP

    def _most_valid(self, gap: float, starts: list[Array]) -> Array:
        """Of the sums with an sd of 1 and at most this gap. They are no convex set, so several starts are tried."""
        from scipy.optimize import minimize

        matrix, gap = self.correlations, min(gap, 1e3)
        limits = [
            {"type": "eq", "fun": lambda w: w @ matrix @ w - 1, "jac": lambda w: 2 * matrix @ w},
            {"type": "ineq", "fun": lambda w: gap - w @ self.gaps, "jac": lambda w: -self.gaps},
        ]
        how = {"jac": True, "method": "SLSQP", "bounds": [(0, None)] * len(matrix), "constraints": limits, "tol": 1e-12}
        tried = [minimize(lambda w: (-w @ self.validities, -self.validities), w, **how).x for w in starts]
        kept = [w for w in (*starts, *tried) if abs(w @ matrix @ w - 1) < 1e-7 and w @ self.gaps < gap + 1e-7]
        return max(kept, key=lambda w: w @ self.validities).round(9).clip(0)


def _cut_for(means: Array, weights: Array, sd: float, share: float) -> float:
    """The score that this share of a mixture of normals exceeds. Near means are merged, which moves nothing."""
    place = ((means - means.min()) * _BINS / (np.ptp(means) or 1)).astype(int)
    mass = np.bincount(place, weights)
    centres = np.bincount(place, weights * means)[mass > 0] / mass[mass > 0]
    return mixture_quantile(shares(mass[mass > 0]), centres, sd, 1 - share)
