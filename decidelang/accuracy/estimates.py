"""Figures, intervals and paired differences from a rule's calls on a sample."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.optimism import holding_chance, widened
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.score import Figures, differences, figures
from decidelang.accuracy.study import Calls
from decidelang.core.vector import POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.intervals import (
    UNDEFINED,
    Interval,
    mcnemar,
    normal_quantile,
    percentile_interval,
    ratio_interval,
    tail_p,
    wilson,
)

Estimates = dict[str, float]

TP, FN, OPEN_PRESENT, FP, TN, OPEN_ABSENT = range(6)
_PRESENT, _ABSENT = [TP, FN, OPEN_PRESENT], [FP, TN, OPEN_ABSENT]
_DECIDED = np.array([True, True, False])
_WITHIN_A_GROUP = {
    "sens": ([TP], [TP, FN]),
    "spec": ([TN], [FP, TN]),
    "inconclusive_present": ([OPEN_PRESENT], _PRESENT),
    "inconclusive_absent": ([OPEN_ABSENT], _ABSENT),
}
_ACROSS_GROUPS = {
    "accuracy": ([TP, TN], [TP, TN, FP, FN]),
    "inconclusive": ([OPEN_PRESENT, OPEN_ABSENT], _PRESENT + _ABSENT),
}


class _Cells(NamedTuple):
    """For each cell of a table of group by calls: its cases, their total weight, and their total squared weight."""

    cases: Array
    mass: Array
    square: Array
    heaviest: float

    @staticmethod
    def of(*rules: Calls) -> "_Cells":
        first = rules[0]
        slot = (first.sample.outcome != POSITIVE).astype(np.int8)[first.cell]
        for rule in rules:
            slot = slot * 3 + (1 - rule.call)
        size, weight = 2 * 3 ** len(rules), first.sample.weight
        cases = np.bincount(slot, first.cases, size).round(9)
        if weight is None:
            return _Cells(cases, cases, cases, 1.0)
        mass, square = (np.bincount(slot, first.cases * weight[first.cell] ** power, size) for power in (1, 2))
        return _Cells(cases, mass, square, float(weight.max()))

    def share(self, part: list[int], whole: list[int]) -> tuple[float, float]:
        """A share, and the number of unweighted cases that would estimate it as precisely."""
        total = float(self.mass[whole].sum())
        if total == 0:
            return math.nan, 0.0
        share = float(self.mass[part].sum()) / total
        if share in (0, 1):
            return share, total / self.heaviest
        rest = [cell for cell in whole if cell not in part]
        spread = self.square[part].sum() * (1 - share) ** 2 + self.square[rest].sum() * share**2
        return share, float(share * (1 - share) * total**2 / spread)

    def drawn(self, possible: Array, draws: int, seed: int) -> Array:
        """Tables that these cases leave plausible: half a case is added to each possible cell (Jeffreys' prior)."""
        unit = np.where(self.mass > 0, ratio(self.square, self.mass), self.heaviest)
        shape = self.mass / unit + np.where(possible, 0.5, 0.0)
        return np.random.default_rng(seed).gamma(shape, unit, size=(draws, len(shape)))


@dataclass(frozen=True)
class Estimator:
    """`costs` are at one point. Without `base_rate`, the sample's own is used and is uncertain too."""

    costs: Costs
    base_rate: float | None
    level: float
    resamples: int
    seed: int

    def of(self, calls: Calls, one_cut_off: bool = False) -> Estimates:
        cells = _Cells.of(calls)
        point = _first(self._figures(cells.mass[None]))
        possible = np.tile(_DECIDED | cells.cases[[OPEN_PRESENT, OPEN_ABSENT]].any(), 2)
        drawn = self._figures(cells.drawn(possible, self.resamples, self.seed))
        intervals = {name: percentile_interval(drawn[name], point[name], self.level) for name in point}
        intervals |= self._score_intervals(cells)
        for name, values in (("tests_used", calls.used), ("cost", calls.cost)):
            point[name], intervals[name] = self._mean(calls, values)
        counts = dict(zip(("n", "tp", "fp", "fn", "tn"), (sum(calls.sample.cases), *cells.cases[[TP, FP, FN, TN]])))
        own = {} if calls.on_own_cases is None else _first(self._figures(_Cells.of(calls.on_own_cases).mass[None]))
        estimates = widened(with_intervals(point, intervals) | counts, own, self.level)
        return holding_chance(estimates, own["youden"], self.level) if own and one_cut_off else estimates

    def paired(self, calls: Calls, reference: Calls) -> Estimates:
        """Differences from the reference on the same cases. `p_value` tests the difference in loss."""
        cells = _Cells.of(calls.beside(reference), reference.beside(calls))
        cube = cells.cases.reshape(2, 3, 3)
        possible = np.tile((cube.any(0) | np.outer(_DECIDED, _DECIDED)).ravel(), 2)
        point = _first(self._differences(cells.mass[None]))
        drawn = self._differences(cells.drawn(possible, self.resamples, self.seed))
        intervals = {name: percentile_interval(drawn[name], point[name], self.level) for name in point}

        loss = self._losses().reshape(2, 3)
        change = loss[:, :, None] - loss[:, None, :]
        gained, lost = cube * (change < 0), cube * (change > 0)
        sizes = np.abs(change[(gained + lost) > 0])
        unweighted = calls.sample.weight is None
        like_for_like = self.base_rate is None and unweighted and (not len(sizes) or np.ptp(sizes) <= TOLERANCE)
        tests = {"p_value": mcnemar(gained.sum(), lost.sum()) if like_for_like else tail_p(drawn["loss_diff"])}
        exact = unweighted and not (cube[:, 2].any() or cube[:, :, 2].any())
        for group, name in enumerate(("sens", "spec")):
            p = mcnemar(cube[group, 0, 1], cube[group, 1, 0]) if exact else tail_p(drawn[f"{name}_diff"])
            tests[f"{name}_p_value"] = math.nan if math.isnan(point[f"{name}_diff"]) else p
        estimates = with_intervals(point, intervals) | {"gained": gained.sum(), "lost": lost.sum()} | tests
        own = _Cells.of(calls.on_own_cases or calls, reference.on_own_cases or reference)
        return widened(estimates, _first(self._differences(own.mass[None])), self.level)

    def posteriors(self, sample: Sample, place: Array) -> tuple[Array, Array, Array]:
        """For each pattern, given each cell's `place` among them: its cases, and the interval of its posterior."""
        size, weight = int(place.max()) + 1, np.ones(len(place)) if sample.weight is None else sample.weight
        slot = place * 2 + (sample.outcome != POSITIVE)
        sums = np.array(
            [np.bincount(slot, sample.counts * weight**power, 2 * size).reshape(size, 2) for power in range(3)]
        )
        tables = np.zeros((size, 3, 6))
        tables[:, :, [TP, FP]] = sums.swapaxes(0, 1)
        tables[:, :, [FN, TN]] = sums.sum(1) - sums.swapaxes(0, 1)
        heaviest = float(weight.max())
        kinds, kind = np.unique(tables, axis=0, return_inverse=True)
        intervals = np.array(
            [self._predictive(_Cells(table[0], table[1], table[2], heaviest), TP, FP) for table in kinds]
        )[kind.ravel()]
        return sums[0].sum(1), intervals[:, 0], intervals[:, 1]

    def _predictive(self, cells: _Cells, right: int, wrong: int) -> Interval:
        """The interval of the share of a call that is right: ppv for TP and FP, npv for TN and FN."""
        if self.base_rate is None:
            return wilson(*cells.share([right], [right, wrong]), self.level)
        groups = (_PRESENT, _ABSENT) if right == TP else (_ABSENT, _PRESENT)
        odds = (self.base_rate / (1 - self.base_rate)) ** (1 if right == TP else -1)
        ratios = ratio_interval(*cells.share([right], groups[0]), *cells.share([wrong], groups[1]), self.level)
        low, high = (1.0 if math.isinf(bound) else odds * bound / (1 + odds * bound) for bound in ratios)
        return low, high

    def _losses(self) -> Array:
        miss, alarm, undecided = self.costs.miss[0], self.costs.false_alarm[0], self.costs.inconclusive[0]
        return np.array([0, miss, undecided, alarm, 0, undecided])

    def _figures(self, mass: Array) -> Figures:
        present, absent = mass[:, :3], mass[:, 3:]
        rate = present.sum(1) / mass.sum(1) if self.base_rate is None else np.full(len(mass), self.base_rate)
        return figures(shares(present), shares(absent), rate, self.costs)

    def _differences(self, mass: Array) -> Figures:
        cube = mass.reshape(-1, 2, 3, 3)
        return differences(self._figures(cube.sum(3).reshape(-1, 6)), self._figures(cube.sum(2).reshape(-1, 6)))

    def _score_intervals(self, cells: _Cells) -> dict[str, Interval]:
        def of_ratio(top: int, top_group: list[int], bottom: int, bottom_group: list[int]) -> Interval:
            return ratio_interval(*cells.share([top], top_group), *cells.share([bottom], bottom_group), self.level)

        shares_wanted = _WITHIN_A_GROUP | (_ACROSS_GROUPS if self.base_rate is None else {})
        found = {name: wilson(*cells.share(*parts), self.level) for name, parts in shares_wanted.items()}
        found["lr_pos"], found["lr_neg"] = of_ratio(TP, [TP, FN], FP, [FP, TN]), of_ratio(FN, [TP, FN], TN, [FP, TN])
        found["ppv"], found["npv"] = self._predictive(cells, TP, FP), self._predictive(cells, TN, FN)
        if self.base_rate is None and len(prices := set(self._losses()[[FN, FP, OPEN_PRESENT]].tolist())) == 1:
            price = prices.pop()
            low, high = wilson(*cells.share([FN, FP, OPEN_PRESENT, OPEN_ABSENT], _PRESENT + _ABSENT), self.level)
            found["loss"] = price * low, price * high
        return found

    def _mean(self, calls: Calls, values: Array) -> tuple[float, Interval]:
        """A mean over people, with a normal interval."""
        least, most = float(values.min()), float(values.max())
        if least == most:
            return least, (least, most)
        sample = calls.sample
        weight = np.ones(len(sample.counts)) if sample.weight is None else sample.weight
        present = sample.outcome == POSITIVE
        if self.base_rate is not None:
            weight = weight * np.where(
                present, self.base_rate / sample.base_rate, (1 - self.base_rate) / (1 - sample.base_rate)
            )
        weight = weight[calls.cell] / (weight @ sample.counts)
        mean = float((calls.cases * weight) @ values)
        half = normal_quantile(self.level) * math.sqrt((calls.cases * weight**2) @ (values - mean) ** 2)
        return mean, (max(least, mean - half), min(most, mean + half))


def _first(batch: Figures) -> Estimates:
    return {name: float(values[0]) for name, values in batch.items()}


def with_intervals(point: Estimates, intervals: dict[str, Interval]) -> Estimates:
    """Each figure followed by its `_low` and `_high`."""
    estimates: Estimates = {}
    for name, value in point.items():
        low, high = UNDEFINED if math.isnan(value) else intervals[name]
        estimates |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return estimates
