"""Cases that are each seen several times over: by the readers of a study, or in the copies of a multiple imputation."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method, paragraph
from decidelang.core.vector import Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.rows import column_sums

READERS = paragraph(
    "Readers",
    "Figures are means over the readers, and areas rank only the ratings of one reader against each other. Intervals"
    " and P values allow for new readers and new cases, by Obuchowski and Rockette's method with linearised jackknife"
    " covariances and Hillis' degrees of freedom. Proportions have score intervals at the sample size that this"
    " implies.",
    "Obuchowski NA, Rockette HE (1995). Hypothesis testing of diagnostic accuracy for multiple readers and multiple"
    " tests: an ANOVA approach with dependent observations. Communications in Statistics - Simulation and"
    " Computation 24, 285-308.",
    "Hillis SL (2007). A comparison of denominator degrees of freedom methods for multiple observer ROC analysis."
    " Statistics in Medicine 26, 596-619.",
)
IMPUTATIONS = Method(
    "Imputations",
    "Estimates are from the imputed copies of the data together, each case counting once. Standard errors add the"
    " variance between the copies to that within them, by Rubin's rules. Folds kept a case's copies together.",
    ("Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.",),
)


class Crossing(NamedTuple):
    """Each cell's reader or, if `imputed`, its copy: a place among the `names`."""

    of_cell: Array
    names: Array
    imputed: bool = False

    @property
    def size(self) -> int:
        return int(np.count_nonzero(np.bincount(self.of_cell)))

    def balance(self, mass: Array, group: Array) -> Array:
        """Factors for the cells' weights by which every reader counts equally within each group."""
        slot = 3 * self.of_cell + group
        each = np.bincount(slot, mass, 3 * len(self.names)).reshape(-1, 3)
        return ratio(ratio(each.sum(0), np.count_nonzero(each, 0)), each).ravel()[slot]

    def between(self, totals: Array) -> Array:
        """(k, k): what the differences between readers, or copies, add to the covariance of `totals` (cells, k)."""
        each, size = column_sums(self.of_cell, totals)[np.bincount(self.of_cell) > 0], self.size
        each -= each.mean(0)
        return each.T @ each * size / (size - 1) * (size + 1 if self.imputed else 1)

    def covariance(self, totals: Array, mass: Array, cluster: Array, group: Array) -> tuple[Array, float]:
        """Of the sums of `totals` (cells, k), with the degrees of freedom of its trace."""
        between, (own, shared) = self.between(totals), self.over_cases(totals, mass, cluster, group)
        both = between + (own if self.imputed else shared)
        share, cases = float(np.trace(between) / np.trace(both)), np.count_nonzero(np.bincount(cluster))
        return both, max(1.0, min((self.size - 1) / max(share**2, 1e-300), cases - 1.0))

    def over_cases(self, totals: Array, mass: Array, cluster: Array, group: Array) -> tuple[Array, Array]:
        """The mean covariance, over samples of cases, of one reader's figures; and between two readers', at least 0."""
        size, slot = self.size, 2 * self.of_cell + group
        own, common = (ratio(column_sums(by, totals), np.bincount(by, mass)[:, None])[by] for by in (slot, group))
        units = np.array([np.count_nonzero(np.bincount(cluster[cells])) for cells in (group == 0, group == 1, ...)])
        jackknife = (units / (units - 1).clip(1))[group] * math.sqrt(1 - 1 / max(units[2], 2))
        moved = (totals - mass[:, None] * (own - common)) * jackknife[:, None]
        reading = np.unique(cluster * np.int64(len(self.names)) + self.of_cell, return_inverse=True)[1]
        alone, together = column_sums(reading, moved), column_sums(cluster, moved)
        spread, axes = np.linalg.eigh((together.T @ together - alone.T @ alone) * size / (size - 1))
        return alone.T @ alone * size, axes * spread.clip(0) @ axes.T
