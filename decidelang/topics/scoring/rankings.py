"""What `roc` sets side by side: markers as they were measured, and formulas on cases that they have not seen."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.accuracy import roc
from decidelang.accuracy.formulas import validity
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.sample import Sample
from decidelang.core.vector import POSITIVE, Array
from decidelang.stats.arithmetic import ranked
from decidelang.stats.intervals import Interval


class Ranking(NamedTuple):
    """A marker is the `column` of `sample`, and `ways` are its `roc.directions`. A formula has `calls` instead."""

    test: str
    sample: Sample
    column: str = ""
    ways: tuple[bool, ...] = (True,)
    calls: Calls | None = None

    @property
    def measured(self) -> Sample:
        """The cases that it ranks."""
        return validity.answered(self.calls)[0].sample if self.calls else roc.measured(self.sample, self.column)

    def area(self, level: float) -> tuple[float, Interval]:
        found: roc.Area | validity.Validity
        if self.calls:
            found = validity.Validity.of(validity.answered(self.calls)[0])
        else:
            found = roc.Area.of(self.measured, self.column, self.ways[0])
        return found.estimate, found.interval(level)

    def curve(self) -> tuple[Array, Array]:
        if self.calls:
            return validity.curve(validity.answered(self.calls)[0])
        return roc.curve(self.measured, self.column, self.ways[0])

    def points(self, most: int) -> dict[str, Array]:
        """A formula's cut-offs are probabilities."""
        if self.calls:
            calls = validity.answered(self.calls)[0]
            assert calls.probability is not None
            present = calls.sample.outcome[calls.cell] == POSITIVE
            return roc.points(*ranked(calls.probability), present, validity.mass_of(calls), True, most)
        sample = self.measured
        levels, rank = sample.markers[self.column].levels, sample.codes[self.column]
        return roc.points(levels, rank, sample.outcome == POSITIVE, sample.mass, self.ways[0], most)

    def against(self, other: "Ranking", level: float) -> dict[str, float]:
        """Its area less the other's, on the cases that both rank, whichever of a marker's directions is right."""
        if not (self.calls or other.calls):
            return roc.paired(self.sample, (self.column, list(self.ways)), (other.column, list(other.ways)), level)
        found = []
        for pair in ((own, theirs) for own in self._each_way() for theirs in other._each_way()):
            first, second = map(validity.Validity.of, validity.answered(*pair))
            found.append(list(first.against(second, level).values()))
        gaps, lows, highs, p_values = np.array(found).T
        p = 1.0 if gaps.min() < 0 < gaps.max() else p_values.max()
        ends = {"auc_diff_low": lows.min(), "auc_diff_high": highs.max()}
        return {"auc_diff": gaps[0], **ends, "p_value": p, "n_paired": sum(first.sample.cases)}

    def _each_way(self) -> list[Calls]:
        if self.calls:
            return [self.calls]
        sample, cells = self.sample, np.arange(len(self.sample.counts))
        values = np.append(sample.markers[self.column].levels, math.nan)[sample.codes[self.column]]
        scores = (values if rising else -values for rising in self.ways)
        return [Calls(sample, "observed", cells, sample.counts * 1.0, cells, cells, cells, each) for each in scores]
