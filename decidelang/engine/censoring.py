"""Follow-up that ends early for some: those whose outcome is known are weighted to stand for the rest."""

from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import paragraph
from decidelang.core.vector import Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.rows import column_sums

FOLLOW_UP = paragraph(
    "Follow-up",
    "The outcome is the event by the stated time. Cases whose follow-up ended before then without it were censored, and"
    " the rest were weighted by the inverse of the Kaplan-Meier probability of not being censored, within the group"
    " that was judged. Censoring was taken to be unrelated to risk. Standard errors allow for the weights and, without"
    " clusters, for their having been estimated.",
    "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of prognostic classification"
    " schemes for survival data. Statistics in Medicine 18, 2529-2545.",
    "Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year survivors with censored regression"
    " models. Journal of the American Statistical Association 102, 527-537.",
)


class Censoring(NamedTuple):
    """How many of the times of censoring each cell `outlasted` (-1 if that is unknown), and whether it was then itself
    `censored`. For each such time, the weight that was `lost` and that was `at_risk`, among all who were followed."""

    outlasted: Array
    censored: Array
    lost: Array
    at_risk: Array

    @staticmethod
    def of(outlasted: Array, censored: Array, mass: Array) -> "Censoring":
        """An event comes before a censoring at the same time."""
        lost, everyone = (np.bincount(outlasted + 1, part, 2)[1:] for part in (mass * censored, mass))
        later = np.append(everyone[:0:-1].cumsum()[::-1], 0)
        if ((lost > 0) & (later == 0)).any():
            problem = "Nobody in these rows was followed to the time in `outcome`, so the risk by then is unknown."
            raise DecideError(problem, "Give an earlier time after `at`.")
        return Censoring(outlasted, censored, lost, lost + later)

    def take(self, cells: Array) -> "Censoring":
        return self._replace(outlasted=self.outlasted[cells], censored=self.censored[cells])

    @property
    def _hazard(self) -> Array:
        return np.nan_to_num(ratio(self.lost, self.at_risk))

    @property
    def weight(self) -> Array:
        followed = np.append(1, np.cumprod(1 - self._hazard))[self.outlasted.clip(0)]
        return np.where(self.censored, 1.0, 1 / followed)

    def _of_the_rest(self, totals: Array) -> Array:
        """(times, k): the totals of those who outlasted each time, for a unit of weight at risk."""
        each = column_sums(self.outlasted + 1, totals, len(self.lost) + 2)[2:]
        return np.nan_to_num(ratio(each[::-1].cumsum(0)[::-1], self.at_risk[:, None]), posinf=0, neginf=0)

    def saved(self, totals: Array) -> Array:
        """(k, k): what estimating the weights takes off the covariance of `totals` (Bang and Tsiatis 2000)."""
        rest = self._of_the_rest(totals)
        return (rest.T * self.lost) @ rest

    def influence(self, totals: Array) -> Array:
        """Of a unit of each cell's weight on the sum of `totals`, by way of the others' weights."""
        rest = self._of_the_rest(totals[:, None])[:, 0]
        exposed = np.append(0, (rest * self._hazard).cumsum())[(self.outlasted + self.censored).clip(0)]
        return self.censored * rest[self.outlasted] - exposed
