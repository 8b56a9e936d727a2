"""Which columns of the file the choice of whom to check seems to have rested on."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import MISSING, POSITIVE, Array, cell_text
from decidelang.core.words import as_code, listing
from decidelang.data.checked_after import MAX_STRATA, strata_of
from decidelang.data.clusters import clusters_of
from decidelang.data.dataset import Dataset, Sheet
from decidelang.engine.cases import Column
from decidelang.language.coding import comparable_text
from decidelang.sources.reading import target_values

_MOST_CATEGORIES, _MOST_CUTS = 12, 1000
_BEYOND_DOUBT, _CLEARLY = 1e-6, 1e-3


class _Reason(NamedTuple):
    """A column, or a cut of it, as `checked_after` takes it; and the strata that result from adding it."""

    column: str
    written: str
    stratum: Array
    gain: float


class _Checking:
    def __init__(self, data: Dataset, sheet: Sheet, excused: Collection[str] = ()) -> None:
        target, counts = target_values(data, sheet), sheet.counts()
        self.outcome = np.where(target.missing, MISSING, target.values > 0)
        self._checked = self.outcome != MISSING
        self._counts = np.ones(len(self.outcome)) if counts is None else counts
        people = clusters_of(data, sheet)
        self._rows_a_person = 1 if people is None else len(people) / len(np.unique(people.values))
        barred = {*data.columns_behind(data.target), *excused, sheet.weights}
        names = (name for name in data.lineage.as_loaded.columns if name in sheet.table and name not in barred)
        columns = {name: sheet.column(name) for name in names}
        self._plain = {name for name, each in columns.items() if each.kind == "number" and not each.scale}
        self._columns = {name: Column.of(comparable_text(each)) for name, each in columns.items() if not each.doubt}

    def further(self, stratum: Array) -> Iterator[_Reason]:
        """The reasons that explain more than these strata do, beyond doubt, each added to those before it."""
        while found := [each for name in self._columns if (each := self._reason(name, stratum))]:
            yield (best := max(found, key=lambda each: each.gain))
            stratum = best.stratum

    def _reason(self, name: str, stratum: Array) -> _Reason | None:
        """None too where it would leave a group with nobody checked, as what follows from checking does."""
        column, written = self._columns[name], as_code(name)
        side = column.codes + 1
        if len(column.levels) > _MOST_CATEGORIES:
            if name not in self._plain:
                return None
            cut = self._best_cut(column, stratum)
            side, written = (side > 0) * (1 + (column.codes > cut)), f"({written} > {cell_text(column.levels[cut])})"
        finer = np.unique(stratum * (side.max() + 1) + side, return_inverse=True)[1]
        everyone, checked = (np.bincount(finer, self._counts * rows) for rows in (True, self._checked))
        if len(everyone) > MAX_STRATA or (checked[everyone > 0] == 0).any():
            return None
        gain, p_value = self._test(stratum, finer, self._counts, self._checked)
        return _Reason(name, written, finer, gain) if p_value < _BEYOND_DOUBT else None

    def _best_cut(self, column: Column, stratum: Array) -> int:
        cuts = np.unique(np.linspace(0, len(column.levels) - 2, _MOST_CUTS).round().astype(int))
        known, shape = self._counts * (column.codes != MISSING), (stratum.max() + 1, len(cuts) + 1)
        slot = stratum * shape[1] + np.searchsorted(cuts, column.codes)
        size, done = (
            np.bincount(slot, known * rows, math.prod(shape)).reshape(shape).cumsum(1) for rows in (1, self._checked)
        )
        fit = _log_likelihood(done, size) + _log_likelihood(done[:, -1:] - done, size[:, -1:] - size)
        return int(cuts[fit.sum(0)[:-1].argmax()])

    def _test(self, coarse: Array, fine: Array, counts: Array, marked: Array) -> tuple[float, float]:
        """The likelihood-ratio statistic, less twice its degrees of freedom, and its p value. A person counts once."""
        from scipy.special import chdtrc

        tables = [(np.bincount(each, counts * marked), np.bincount(each, counts)) for each in (fine, coarse)]
        fits, groups = ([_log_likelihood(*each).sum() for each in tables], [np.count_nonzero(n) for _, n in tables])
        statistic, df = 2 * (fits[0] - fits[1]) / self._rows_a_person, groups[0] - groups[1]
        return statistic - 2 * df, float(chdtrc(df, max(statistic, 0))) if df else 1.0

    def bears_on_the_outcome(self, stratum: Array, reason: _Reason) -> bool:
        return self._test(stratum, reason.stratum, self._counts * self._checked, self.outcome == POSITIVE)[1] < _CLEARLY


def _log_likelihood(marked: Array, size: Array) -> Array:
    from scipy.special import xlogy

    return xlogy(marked, marked) + xlogy(size - marked, size - marked) - xlogy(size, size)


def likely_reasons(data: Dataset, sheet: Sheet) -> list[str]:
    """What best explains who was checked, as `checked_after` takes it."""
    checking = _Checking(data, sheet)
    return [each.written for each in checking.further(np.zeros(len(checking.outcome), dtype=int))]


def check_reasons(data: Dataset, sheet: Sheet, excused: Collection[str]) -> None:
    """Stop where another column goes with both the checking and the outcome, so that the correction would be wrong."""
    checking = _Checking(data, sheet, excused)
    if sheet.sampling or not len(checking.outcome) or (stratum := strata_of(data, sheet, checking.outcome)) is None:
        return
    if (more := [*checking.further(stratum)]) and checking.bears_on_the_outcome(stratum, more[-1]):
        stated, columns = [each.operand for each in data.checked_after], [*dict.fromkeys(each.column for each in more)]
        best = [each.written for each in checking.further(np.zeros_like(stratum))]
        line = f"outcome {data.target.text} checked_after"
        raise DecideError(
            f"Among cases alike in {listing(stated)}, who was checked still goes with {listing(map(as_code, columns))},"
            " and so does the outcome.",
            f"If the choice rested on that, write `{line} {' '.join(best)}`. If it could not have, write"
            f" `{line} {' '.join(stated)} not_after {' '.join(map(as_code, [*excused, *columns]))}`.",
        )
