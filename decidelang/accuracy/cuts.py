"""Learning where to cut a marker, in every fold at once."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decidelang.core.scales import Scale
from decidelang.core.spelling import matching
from decidelang.core.vector import MISSING, TOLERANCE, Array, cell_text
from decidelang.engine.cases import Cases, Column
from decidelang.engine.grades import Grades
from decidelang.stats.arithmetic import equal

Floors = tuple[Array | float, Array | float]


class Cutoff(NamedTuple):
    """A cut-off as it is printed and used: `direction` is ">=" or "<=", or "%in%" with `positives` out of `known`.

    Between bands it is ">=" or "<" an edge, and `typed` has it in the user's words.
    """

    direction: str
    value: float = math.nan
    positives: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    scale: Scale | None = None
    typed: str = ""

    def results(self, marker: Column) -> Array:
        """Each cell's result. A text value that was never seen in fitting has none."""
        levels = marker.levels
        if self.direction == "%in%":
            key = matching([*self.known, *levels])
            known = {key(level): level in self.positives for level in self.known}
            by_level: Array = np.array([known.get(key(level), MISSING) for level in levels])
        elif self.direction == "<":
            by_level = levels < self.value
        else:
            by_level = levels >= self.value if self.direction == ">=" else levels <= self.value
            if marker.scale:
                across = marker.scale.undecided(self.direction, self.value)
                by_level = np.where(equal(levels[:, None], np.unique(across)).any(1), MISSING, by_level)
        return np.append(by_level, MISSING).astype(np.int8)[marker.codes]

    def written(self, column: str) -> str:
        if self.typed:
            return f"{column} {self.typed}"
        if self.scale:
            return f"{column} {self.scale.condition(self.direction, self.value)}"
        if self.direction != "%in%":
            return f"{column} {self.direction} {cell_text(self.value)}"
        quoted = [f'"{level}"' for level in self.positives]
        return f"{column} == {quoted[0]}" if len(quoted) == 1 else f"{column} %in% c({', '.join(quoted)})"


def graded_column(codes: Array, grades: Grades) -> Column:
    """Places among some grades, as a marker that can be cut."""
    return Column(codes, np.array(grades.points), False, grades.scale, grades)


def results_by(readings: Mapping[str, Cutoff | Grades], cases: Cases, tests: Sequence[str]) -> Array:
    """(cells, tests): the results of some cases, with each marker at its cut-off or by its grades."""
    columns = ((test, cases.columns[test]) for test in tests)
    return np.column_stack([each.codes if each.yes_no else readings[test].results(each) for test, each in columns])


class CutAim(NamedTuple):
    """Sensitivity counts `odds` times as much as specificity, times what the loss makes it to the power `by_loss`.

    A number's cut-off may instead be asked for the highest spec at a least `sens`, or the other way round.
    """

    by_loss: Array | float = 0.0
    odds: Array | float = 1.0
    sens: Array | float = 0.0
    spec: Array | float = 0.0

    def weight_of_sens(self, missed: Array, alarmed: Array) -> Array:
        """Sensitivity's share of the weight, given the loss of calling everyone negative and everyone positive."""
        weight = self.odds * missed**self.by_loss
        return weight / (weight + alarmed**self.by_loss)


YOUDEN, LEAST_LOSS = CutAim(), CutAim(by_loss=1.0)


class NumberCuts(NamedTuple):
    """For each fold: the levels on either side of the cut (out of range at an end), which side is positive, and the
    first level past the cut."""

    marker: Column
    below: Array
    above: Array
    rising: Array
    boundary: Array

    @staticmethod
    def between(marker: Column, below: Array, above: Array, rising: Array) -> "NumberCuts":
        """A value between two training values goes with the nearer."""
        levels = marker.levels
        with np.errstate(invalid="ignore"):
            middle = levels[below] / 2 + levels.take(above, mode="clip") / 2
        nearer = np.minimum(np.maximum(levels.searchsorted(middle), below + 1), above)
        boundary = np.where(below < 0, 0, np.where(above == len(levels), above, nearer))
        return NumberCuts(marker, below, above, rising, boundary)

    def bands(self, codes: Array) -> tuple[Array, int]:
        """A number for each cell, shared by those that no fold tells apart, and how many numbers there can be."""
        starts = np.zeros(len(self.marker.levels) + 1, dtype=np.int32)
        starts[self.boundary] = starts[0] = 1
        band = starts.cumsum(dtype=np.int32)
        size, band[-1] = int(band[-1]) + 1, 0
        return band.take(codes), size

    def results(self, codes: Array) -> Array:
        """(folds, cells)."""
        results = ((codes >= self.boundary[:, None]) == self.rising[:, None]).view(np.int8)
        results[:, codes == MISSING] = MISSING
        return results

    def cutoff(self) -> Cutoff:
        levels, below, above, rising = self.marker.levels, int(self.below[0]), int(self.above[0]), bool(self.rising[0])
        if below < 0 or above == len(levels):
            everyone = rising == (below < 0)
            return Cutoff(">=", -math.inf if everyone else math.inf)
        low, high, scale = float(levels[below]), float(levels[above]), self.marker.scale
        if (grades := self.marker.grades) and grades.edges:
            edge = grades.points.index(high) if rising else grades.points.index(low) + 1
            typed = grades.at_least(edge) if rising else grades.at_most(edge - 1)
            return Cutoff(">=" if rising else "<", grades.points[edge], typed=typed)
        on_a_word = grades is not None or (scale is not None and scale.name != "limited")
        value = (high if rising else low) if on_a_word else _roundest(low, high, rising)
        return Cutoff(">=" if rising else "<=", value, scale=scale)


class TextCuts(NamedTuple):
    """For each fold, the result of each level."""

    marker: Column
    by_level: Array

    def bands(self, codes: Array) -> tuple[Array, int]:
        return codes + 1, len(self.marker.levels) + 1

    def results(self, codes: Array) -> Array:
        return np.pad(self.by_level, ((0, 0), (0, 1)), constant_values=MISSING)[:, codes]

    def cutoff(self) -> Cutoff:
        levels, results = self.marker.levels, self.by_level[0]
        return Cutoff("%in%", positives=tuple(levels[results == 1]), known=tuple(levels[results != MISSING]))


Cuts = NumberCuts | TextCuts


class Levels(NamedTuple):
    """(folds, bins): the share of each group that is in each bin of a marker's values.

    Each level is a bin, unless `ends` (2, folds, bins + 1) has the levels below and above each edge of the bins.
    """

    marker: Column
    present: Array
    absent: Array
    ends: Array | None = None


def learn_cuts(levels: Levels, weight: Array, rising: bool | None = None, floors: Floors = (0, 0)) -> Cuts:
    """The cut that maximises `weight * sens + (1 - weight) * spec`.

    Of several equally good cuts the middle one is taken, and higher values count as positive unless lower do better.
    Where it would be best to call everyone the same, that is no test and would spoil any combination: the best cut that
    does divide the cases is taken, in the direction that Youden's index favours. With one of `floors`, the least sens
    and spec, the other figure is made as high as it can be.
    """
    (marker, present, absent, ends), weight = levels, np.reshape(weight, (-1, 1))
    seen, gain = present + absent > 0, weight * present - (1 - weight) * absent
    if not marker.numeric:
        return TextCuts(marker, np.where(seen, _dividing(gain > TOLERANCE, present, absent), MISSING).astype(np.int8))
    folds, under = len(gain), _under_each_cut(gain)
    total, low, high = under[:, -1], under.min(1), under.max(1)
    upward = total - low >= high - TOLERANCE if rising is None else np.full(folds, rising)
    undivided = np.where(upward, total - low, high) <= np.maximum(total, 0) + TOLERANCE
    if (undivided := undivided & (weight[:, 0] != 0.5)).any():
        undivided &= seen.sum(1) > 1
    if rising is None and undivided.any():
        lead = _under_each_cut(present[undivided] - absent[undivided])
        upward[undivided] = -lead.min(1) >= lead.max(1) - TOLERANCE
    under *= np.where(upward, -1.0, 1.0)[:, None]
    if (floored := np.add(*floors) > np.zeros(folds)).any():
        under[floored] = _merit_at_floors(present, absent, upward, floors)[floored]
        undivided |= floored & (seen.sum(1) > 1)
    if undivided.any():
        under[undivided, -1] = under[undivided, seen[undivided].argmax(1)] = -np.inf
        under[:, :-1][undivided[:, None] & ~seen] = -np.inf
    best = under >= under.max(1, keepdims=True) - TOLERANCE
    best[:, :-1] &= seen
    above = best.argmax(1)
    if np.count_nonzero(best) > np.count_nonzero(best.any(1)):
        ties = best.cumsum(1, dtype=np.int32)
        above = np.argmax(ties > ties[:, -1:] // 2, axis=1)
    if ends is not None:
        below, above = ends[:, np.arange(folds), above]
    else:
        earlier = seen & (np.arange(seen.shape[1]) < above[:, None])
        below = np.where(earlier.any(1), seen.shape[1] - 1 - np.argmax(earlier[:, ::-1], axis=1), -1)
    return NumberCuts.between(marker, below, above, upward)


def _under_each_cut(values: Array) -> Array:
    under = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, out=under[:, 1:])
    return under


def _merit_at_floors(present: Array, absent: Array, upward: Array, floors: Floors) -> Array:
    """Cuts that reach the floor come first, by the other figure; the rest follow by how near they come."""
    missed, cleared = _under_each_cut(present), _under_each_cut(absent)
    sens, spec = np.where(upward[:, None], [1 - missed, cleared], [missed, 1 - cleared])
    least_sens, least_spec = (np.reshape(floor, (-1, 1)) for floor in floors)
    floored, other = np.where(least_sens > 0, [sens, spec], [spec, sens])
    short = least_sens + least_spec - floored
    return np.where(short > TOLERANCE, -short - 1, other) + 1e-4 * np.where(short > TOLERANCE, other, floored)


def _dividing(positive: Array, present: Array, absent: Array) -> Array:
    """Where all values are on one side, the one that speaks most for the other side crosses over."""
    seen = present + absent > 0
    evidence = np.divide(present, present + absent, out=np.full(seen.shape, np.nan), where=seen)
    low, high = (extreme.reduce(evidence, axis=1, keepdims=True, initial=np.nan) for extreme in (np.fmin, np.fmax))
    differ = high - low > TOLERANCE
    every, none = ((side | ~seen).all(1, keepdims=True) & differ for side in (positive, ~positive))
    return np.where(every, evidence > low + TOLERANCE, np.where(none, evidence > high - TOLERANCE, positive))


def _roundest(low: float, high: float, rising: bool) -> float:
    """The shortest number that separates `low` from `high`; it may equal whichever of them is called positive."""
    if math.isinf(low) or math.isinf(high):
        return high if rising else low
    middle = low / 2 + high / 2
    for digits in range(300):
        unit = 10.0**-digits
        for candidate in (round(middle, digits), round(middle + unit / 2, digits), round(middle - unit / 2, digits)):
            if low < candidate < high or candidate == (high if rising else low):
                return candidate
    return high if rising else low
