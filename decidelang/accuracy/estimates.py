"""Figures, intervals and paired differences from a rule's calls on a sample."""

import math
from dataclasses import dataclass

import numpy as np

from decidelang.accuracy.call_table import ABSENT, FN, FP, OPEN_ABSENT, OPEN_PRESENT, PRESENT, TN, TP, CallTable
from decidelang.accuracy.costs import Costs
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.optimism import holding_chance, widened
from decidelang.accuracy.resampler import Resampler
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.score import Figures, differences, figures
from decidelang.accuracy.spread import Tally, pattern_tallies, spread_of
from decidelang.core.vector import POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.intervals import UNDEFINED, Interval, mcnemar, percentile_interval, tail_p, wilson

Estimates = dict[str, float]

_WITHIN_A_GROUP = {
    "sens": ([TP], [TP, FN]),
    "spec": ([TN], [FP, TN]),
    "inconclusive_present": ([OPEN_PRESENT], PRESENT),
    "inconclusive_absent": ([OPEN_ABSENT], ABSENT),
}
_ACROSS_GROUPS = {
    "accuracy": ([TP, TN], [TP, TN, FP, FN]),
    "inconclusive": ([OPEN_PRESENT, OPEN_ABSENT], PRESENT + ABSENT),
}
_NEED_BOTH_GROUPS = ("ppv", "npv", "accuracy", "phi", "loss")


@dataclass(frozen=True)
class Estimator:
    """`costs` are at one point. Without `base_rate`, the sample's own is used and is uncertain too."""

    costs: Costs
    base_rate: float | None
    level: float
    resamples: int
    seed: int

    def of(self, calls: Calls, looks: float = 0) -> Estimates:
        """With `looks`, as `holding_chance` counts them, intervals reach chance where noise could do as well."""
        table = CallTable(calls)
        point = _first(self._figures(table.tally.mass[None]))
        intervals = self._percentiles(point, [self._figures(drawn) for drawn in self._plausible(table)])
        intervals |= self._score_intervals(table.tally)
        for name, values in (("tests_used", calls.used), ("cost", calls.cost)):
            point[name], intervals[name] = self._mean(calls, values)
        counts = (sum(calls.sample.cases), *table.tally.cases[[TP, FP, FN, TN]])
        own = calls.on_own_cases and _first(self._figures(CallTable(calls.on_own_cases).tally.mass[None]))
        estimates = with_intervals(point, intervals) | dict(zip(("n", "tp", "fp", "fn", "tn"), counts))
        if calls.sample.clusters is not None:
            estimates["clusters"] = calls.sample.clusters
        if not own:
            return estimates
        estimates = widened(estimates, own, self.level)
        if looks:
            sizes = [table.tally.share([hit], [hit, miss], self.level)[1] for hit, miss in ((TP, FN), (TN, FP))]
            return holding_chance(estimates, own["youden"], sizes, self.level, looks)
        return estimates

    def paired(self, calls: Calls, reference: Calls) -> Estimates:
        """Differences from the reference on the same cases.

        `p_value` tests the difference in loss or, in a study of one group, that in the one figure it can give.
        """
        table, sample = CallTable(calls.beside(reference), reference.beside(calls)), calls.sample
        point = _first(self._differences(table.tally.mass[None]))
        drawn = [self._differences(tables) for tables in self._plausible(table)]

        def p_value(name: str, exact: bool, gained: float, lost: float) -> float:
            if math.isnan(point[name]):
                return math.nan
            found = [tail_p(each[name]) for each in drawn]
            if exact and sample.weight is None:
                found[0] = mcnemar(gained / sample.copies, lost / sample.copies)
            return max(found)

        cube, loss = table.tally.cases.reshape(2, 3, 3), self._losses().reshape(2, 3)
        change = loss[:, :, None] - loss[:, None, :]
        gained, lost = cube * (change < 0), cube * (change > 0)
        sizes = np.abs(change[(gained + lost) > 0])
        like_for_like = self.base_rate is None and (not len(sizes) or np.ptp(sizes) <= TOLERANCE)
        tests = {"p_value": p_value("loss_diff", like_for_like, gained.sum(), lost.sum())}
        decided = not (cube[:, 2].any() or cube[:, :, 2].any())
        for group, name in enumerate(("sens", "spec")):
            tests[f"{name}_p_value"] = p_value(f"{name}_diff", decided, cube[group, 0, 1], cube[group, 1, 0])
            if not sample.cases[1 - group]:
                tests["p_value"] = tests[f"{name}_p_value"]
        estimates = with_intervals(point, self._percentiles(point, drawn))
        estimates |= {"gained": gained.sum(), "lost": lost.sum()} | tests
        if not (calls.on_own_cases or reference.on_own_cases):
            return estimates
        own = CallTable(calls.on_own_cases or calls, reference.on_own_cases or reference)
        return widened(estimates, _first(self._differences(own.tally.mass[None])), self.level)

    def draws(self, calls: Calls) -> Figures:
        """The figures, `cost` and `total` in each of the sample's common resamples."""
        drawn = self._figures(CallTable(calls).resampled(self.resamples, self.seed))
        cost = self._cost_draws(calls)
        return drawn | {"cost": cost, "total": drawn["loss"] + cost}

    def posteriors(self, sample: Sample, place: Array) -> tuple[Array, Array, Array]:
        """For each pattern, given each cell's `place` among them: its cases, and the interval of its posterior."""
        tallies, kind = pattern_tallies(sample, place, (TP, FP, FN, TN), 6)
        intervals = np.array([self._predictive(tally, TP, FP) for tally in tallies])[kind]
        return np.bincount(place, sample.counts), intervals[:, 0], intervals[:, 1]

    def _plausible(self, table: CallTable) -> list[Array]:
        """Tables drawn as if the cases were independent and then, if they are not, by cluster; or else by stratum."""
        ways = [table.drawn] if table.tally.products is None else [table.drawn, table.resampled]
        ways = ways if table.tally.saved is None else [table.resampled]
        return [way(self.resamples, self.seed) for way in ways]

    def _percentiles(self, point: Estimates, drawn: list[Figures]) -> dict[str, Interval]:
        """Intervals that hold those of each way of drawing, so that clusters narrow none."""
        ends = {name: [percentile_interval(each[name], point[name], self.level) for each in drawn] for name in point}
        return {name: (min(low for low, _ in found), max(high for _, high in found)) for name, found in ends.items()}

    def _predictive(self, tally: Tally, right: int, wrong: int) -> Interval:
        """The interval of the share of a call that is right: ppv for TP and FP, npv for TN and FN."""
        if self.base_rate is None:
            return wilson(*tally.share([right], [right, wrong], self.level), self.level)
        groups = (PRESENT, ABSENT) if right == TP else (ABSENT, PRESENT)
        odds = (self.base_rate / (1 - self.base_rate)) ** (1 if right == TP else -1)
        ratios = tally.ratio_interval(([right], groups[0]), ([wrong], groups[1]), self.level)
        low, high = (1.0 if math.isinf(bound) else odds * bound / (1 + odds * bound) for bound in ratios)
        return low, high

    def _losses(self) -> Array:
        miss, alarm, undecided = self.costs.miss[0], self.costs.false_alarm[0], self.costs.inconclusive[0]
        return np.array([0, miss, undecided, alarm, 0, undecided])

    def _figures(self, mass: Array) -> Figures:
        present, absent = mass[:, :3], mass[:, 3:]
        one_group = not (present.any() and absent.any())
        own_rate = self.base_rate is None or one_group
        rate = ratio(present.sum(1), mass.sum(1)) if own_rate else np.full(len(mass), self.base_rate)
        found = figures(shares(present), shares(absent), rate, self.costs)
        return found | {name: np.full(len(mass), np.nan) for name in _NEED_BOTH_GROUPS if one_group}

    def _differences(self, mass: Array) -> Figures:
        cube = mass.reshape(-1, 2, 3, 3)
        return differences(self._figures(cube.sum(3).reshape(-1, 6)), self._figures(cube.sum(2).reshape(-1, 6)))

    def _score_intervals(self, tally: Tally) -> dict[str, Interval]:
        level, wanted = self.level, _WITHIN_A_GROUP | (_ACROSS_GROUPS if self.base_rate is None else {})
        found = {name: wilson(*tally.share(*parts, level), level) for name, parts in wanted.items()}
        found["lr_pos"] = tally.ratio_interval(([TP], [TP, FN]), ([FP], [FP, TN]), level)
        found["lr_neg"] = tally.ratio_interval(([FN], [TP, FN]), ([TN], [FP, TN]), level)
        found["ppv"], found["npv"] = self._predictive(tally, TP, FP), self._predictive(tally, TN, FN)
        if self.base_rate is None and len(prices := set(self._losses()[[FN, FP, OPEN_PRESENT]].tolist())) == 1:
            price = prices.pop()
            low, high = wilson(*tally.share([FN, FP, OPEN_PRESENT, OPEN_ABSENT], PRESENT + ABSENT, level), level)
            found["loss"] = price * low, price * high
        return found

    def _mean(self, calls: Calls, values: Array) -> tuple[float, Interval]:
        """A mean over people, with a normal interval, or Student's over clusters."""
        least, most = float(values.min()), float(values.max())
        if least == most:
            return least, (least, most)
        sample = calls.sample
        share = np.full(len(sample.counts), 1 / sample.mass.sum())
        if self.base_rate is not None and min(sample.cases):
            rates = self.base_rate / sample.base_rate, (1 - self.base_rate) / (1 - sample.base_rate)
            share *= np.where(sample.outcome == POSITIVE, *rates)
        of_cell = calls.by_cell(values)
        mean = float((share * sample.mass) @ of_cell)
        spread = spread_of(sample, share * (of_cell - mean))
        within = (share * sample.mass) ** 2 / sample.counts @ calls.by_cell((values - of_cell[calls.cell]) ** 2)
        half = spread._replace(error=math.sqrt(spread.error**2 + within * sample.copies)).reach(self.level)
        return mean, (max(least, mean - half), min(most, mean + half))

    def _cost_draws(self, calls: Calls) -> Array:
        cost, present = calls.by_cell(calls.cost), calls.sample.outcome == POSITIVE
        resampler = Resampler(calls.sample, self.resamples, self.seed)
        paid, mass = np.split(resampler.totals([cost * present, cost * ~present, present, ~present]), 2, axis=1)
        if self.base_rate is None or not min(calls.sample.cases):
            return ratio(paid.sum(1), mass.sum(1))
        return ratio(paid, mass) @ np.array([self.base_rate, 1 - self.base_rate])


def _first(batch: Figures) -> Estimates:
    return {name: float(values[0]) for name, values in batch.items()}


def with_intervals(point: Estimates, intervals: dict[str, Interval]) -> Estimates:
    """Each figure followed by its `_low` and `_high`."""
    estimates: Estimates = {}
    for name, value in point.items():
        low, high = UNDEFINED if math.isnan(value) else intervals[name]
        estimates |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return estimates
