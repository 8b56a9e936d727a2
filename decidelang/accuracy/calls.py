"""The accuracy of a learner's calls on cases, and the paired differences between two learners'."""

import math
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import updated
from decidelang.accuracy.score import CALLS, COMPARED, Figures, figures, further_figures, settled
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.vector import POSITIVE, Array
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import (
    AMOUNT,
    CLOPPER_PEARSON,
    FISHER_Z,
    LOG,
    LOGIT,
    SHARE,
    SIGNED_SHARE,
    Exact,
    Interval,
    Koopman,
    McNemar,
    Newcombe,
    Percentiles,
    Scale,
    Student,
    Widened,
    Wilson,
    interval_method,
)
from decidelang.engine.learner import CROSS_VALIDATED, Predictions
from decidelang.engine.means import BaseRate, Function, Means, overall
from decidelang.engine.tally import Tally
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.rows import sum_by

TP, FN, OPEN_PRESENT, FP, TN, OPEN_ABSENT = range(6)
PRESENT, ABSENT = [TP, FN, OPEN_PRESENT], [FP, TN, OPEN_ABSENT]
JEFFREYS = interval_method(
    "Other figures, and their paired differences, have percentile intervals from tables drawn around the observed"
    " counts under Jeffreys' prior."
)
NEWCOMBE = interval_method(
    "Under clusters or weights, Youden's index has at least Newcombe's interval, at the effective sample sizes.",
    "Newcombe RG (1998). Interval estimation for the difference between independent proportions: comparison of eleven"
    " methods. Statistics in Medicine 17, 873-890.",
    about=("youden",),
)
WOOLF = interval_method(
    "The diagnostic odds ratio has Woolf's interval, with half a case added to each cell if one is empty.",
    about=("dor",),
)

WITHIN_A_GROUP = {
    "sens": ([TP], [TP, FN]),
    "spec": ([TN], [FP, TN]),
    "inconclusive_present": ([OPEN_PRESENT], PRESENT),
    "inconclusive_absent": ([OPEN_ABSENT], ABSENT),
    "sens_wrongly": ([TP], PRESENT),
    "spec_wrongly": ([TN], ABSENT),
    "sens_rightly": ([TP, OPEN_PRESENT], PRESENT),
    "spec_rightly": ([TN, OPEN_ABSENT], ABSENT),
}
_ACROSS_GROUPS = {
    "accuracy": ([TP, TN], [TP, TN, FP, FN]),
    "inconclusive": ([OPEN_PRESENT, OPEN_ABSENT], PRESENT + ABSENT),
    "ppv": ([TP], [TP, FP]),
    "npv": ([TN], [TN, FN]),
    "loss": ([FN, FP, OPEN_PRESENT, OPEN_ABSENT], PRESENT + ABSENT),
}
SCALES = {
    **dict.fromkeys([*WITHIN_A_GROUP, "accuracy", "inconclusive"], SHARE),
    **dict.fromkeys(["ppv", "npv"], LOGIT),
    **dict.fromkeys(["lr_pos", "lr_neg", "dor"], LOG),
    "youden": SIGNED_SHARE,
    "phi": FISHER_Z,
    **dict.fromkeys(["loss", "cost", "total", "tests_used"], AMOUNT),
}
_NEED_BOTH_GROUPS = ("ppv", "npv", "accuracy", "phi", "loss", "misses", "false_alarms")
_DECIDED = np.array([True, True, False])


class Accuracy:
    """Every figure of some calls. `costs` are at one point, and without a `rate` the cases' own is used.

    Where having no answer is only `missing` data, it says nothing of the outcome: predictive values then follow from
    sens, spec and the base rate alone.
    """

    def __init__(
        self, predictions: Predictions, costs: Costs, rate: BaseRate | None, resamples: int, missing: bool = False
    ) -> None:
        self.predictions, self.costs, self.resamples = predictions, costs, resamples
        self._cases, self._missing = predictions.cases, missing and bool((predictions.call == INCONCLUSIVE).any())
        # Not a method: in a cycle, the predictions at each point of a sweep would wait for the garbage collector.
        self._figures = partial(_figures, costs, self._missing, not min(self._cases.sizes))
        self.means = Means(predictions, _values, partial(_with_usage, self._figures), rate, SCALES)
        self.rate, self.tally = self.means.rate, by_group(self._cases, self.means.by_cell[:, :3])

    def __getitem__(self, name: str) -> Estimate:
        linearised = self.means[name]
        if name in ("tests_used", "cost"):
            values = self.predictions.usage[name == "cost"]
            if np.ptp(values):
                return replace(linearised, scale=Scale(float(values.min()), float(values.max())))
            return replace(linearised, value=float(values.flat[0]), intervals=(Exact(float(values.flat[0])),))
        if name == "dor" and not math.isnan(linearised.value):
            return self._woolf(linearised)
        if isinstance(interval := self._from_table(name), Wilson):
            learned = name in ("sens", "spec") and self.predictions.scored == CROSS_VALIDATED
            exact = [interval._replace(method=CLOPPER_PEARSON)] if learned else []
            return linearised.with_intervals(interval, *exact)
        if name == "youden" and not self._cases.plan.is_simple:
            rates = self.tally.proportion([TP], [TP, FN]), self.tally.proportion([FP], [FP, TN])
            return linearised.with_intervals(interval, Newcombe(*rates, NEWCOMBE), *linearised.intervals)
        return self.with_design(linearised, interval)

    def _woolf(self, linearised: Estimate) -> Estimate:
        sides = (self.tally.proportion(*WITHIN_A_GROUP[side]) for side in ("sens", "spec"))
        cells = np.array([(side.size * side.share, side.size * (1 - side.share)) for side in sides])
        cells += 0.5 * (cells == 0).any()
        odds_ratio, error = float(np.prod(cells[:, 0] / cells[:, 1])), math.sqrt((1 / cells).sum())
        return self.with_design(linearised, Student(odds_ratio, error * odds_ratio, scale=LOG, method=WOOLF))

    def with_design(self, linearised: Estimate, interval: Interval) -> Estimate:
        """An interval that suits a small table of independent cases; and, for any other design, the linearised one."""
        plain = self._cases.plan.is_simple and not (self.rate and self.rate.error)
        return linearised.with_intervals(interval, *(() if plain else linearised.intervals))

    @property
    def counts(self) -> dict[str, float]:
        return {**self._cases.size_columns, **dict(zip(("tp", "fp", "fn", "tn"), self.tally.cases[[TP, FP, FN, TN]]))}

    @property
    def decided(self) -> Array:
        """Marks the cells whose cases always get an answer."""
        return self.means.by_cell[:, CALLS.index(INCONCLUSIVE)] == 0

    @property
    def prices(self) -> Array:
        """What a case in each slot loses."""
        miss, alarm, undecided = self.costs.miss[0], self.costs.false_alarm[0], self.costs.inconclusive[0]
        return np.array([0, miss, undecided, alarm, 0, undecided])

    def _from_table(self, name: str) -> Interval:
        tally, predictive = self.tally, name in ("ppv", "npv")
        if name in WITHIN_A_GROUP:
            return tally.proportion(*WITHIN_A_GROUP[name])
        if name in _ACROSS_GROUPS and self.rate is None and not (predictive and self._missing):
            share = tally.proportion(*_ACROSS_GROUPS[name])
            if name != "loss" or np.ptp(self.prices[[FN, FP, OPEN_PRESENT]]) == 0:
                return share._replace(unit=float(self.prices[FN])) if name == "loss" else share
        present, absent = ([TP, FN], [FP, TN]) if self._missing or not predictive else (PRESENT, ABSENT)
        if name in ("lr_pos", "lr_neg") or (predictive and self.rate is not None):
            top, bottom = (TP, FP) if name in ("lr_pos", "ppv") else (FN, TN)
            shares = tally.proportion([top], present), tally.proportion([bottom], absent)
            if not predictive or self.rate is None:
                return Koopman(*shares)
            odds = self.rate.value / (1 - self.rate.value)
            return Koopman(*shares, odds) if name == "ppv" else Koopman(*shares[::-1], 1 / odds)
        draws = self._drawn["loss"] + self.means.point["cost"] if name == "total" else self._drawn[name]
        return Percentiles(draws, JEFFREYS)

    @cached_property
    def _drawn(self) -> Figures:
        return self.of_tables(self.tally.drawn(_DECIDED, self.resamples, self._cases.plan.seed).reshape(-1, 2, 3))

    def of_tables(self, mass: Array) -> Figures:
        """From (tables, 2, 3)."""
        rate = shares(mass.sum(2))[:, 0] if self.rate is None else np.full(len(mass), self.rate.value)
        return self._figures(shares(mass), rate)


def _figures(costs: Costs, missing: bool, one_group: bool, calls: Array, rate: Array) -> Figures:
    found = figures(calls[:, 0], calls[:, 1], rate, costs)
    found |= further_figures(found, rate)
    if missing:
        sens, spec = found["sens"], found["spec"]
        found |= {"ppv": updated(rate, sens, 1 - spec), "npv": updated(1 - rate, spec, 1 - sens)}
    return found | {name: np.full(len(rate), np.nan) for name in _NEED_BOTH_GROUPS if one_group}


def _with_usage(of_calls: Function, means: Array, rate: Array) -> Figures:
    found, (used, cost) = of_calls(means[..., :3], rate), overall(means[..., 3:], rate)
    return {**found, "tests_used": used, "cost": cost, "total": found["loss"] + cost}


def _values(predictions: Predictions) -> list[Array]:
    return [*(predictions.call == call for call in CALLS), *predictions.usage]


def by_group(cases: Cases, slots: Array) -> Tally:
    """From each cell's shares in some slots: the table of those with the outcome, and then of the rest."""
    return cases.plan.tally(np.hstack([slots * cases.present[:, None], slots * ~cases.present[:, None]]))


def paired_table(first: Predictions, second: Predictions) -> Tally:
    """By group, the first's call and the second's. Calls from different folds are taken as unrelated within a cell."""
    own, theirs = POSITIVE - first.call, POSITIVE - second.call
    if all(map(np.array_equal, first.folds[1:4], second.folds[1:4])):
        return by_group(first.cases, _by_cell(first, 3 * own + theirs, 9))
    both = _by_cell(first, own, 3)[:, :, None] * _by_cell(second, theirs, 3)[:, None]
    return by_group(first.cases, both.reshape(-1, 9))


def _by_cell(predictions: Predictions, slot: Array, slots: int) -> Array:
    """(cells, slots): the share of each cell's cases that is in each slot, given each entry's."""
    folds, counts = predictions.folds, predictions.cases.plan.counts
    totals, start = np.zeros((len(counts), slots)), folds.cell * np.intp(slots)
    for own, cases in zip(slot, np.broadcast_to(folds.counts.astype(float, copy=False), slot.shape)):
        np.add.at(totals.reshape(-1), start + own, cases)
    return totals / (folds.rounds * counts[:, None])


class Paired:
    """A rule's figures less the reference's, on the same cases; and how many of those it has `gained` and `lost`.

    Sens, spec and accuracy are to be asked for only if both decide every case.
    """

    def __init__(self, rule: Accuracy, reference: Accuracy) -> None:
        self._rule, self._reference = rule, reference
        self._tally = paired_table(rule.predictions, reference.predictions)
        self._cube, prices = self._tally.cases.reshape(2, 3, 3), rule.prices.reshape(2, 3)
        change = prices[:, :, None] - prices[:, None, :]
        self._counts = {"gained": float(self._cube[change < 0].sum()), "lost": float(self._cube[change > 0].sum())}

    def __getitem__(self, name: str) -> Estimate:
        if name in self._counts:
            return Estimate(self._counts[name])
        linearised = self._rule.means[name] - self._reference.means[name]
        if name not in (*COMPARED, "total") or math.isnan(linearised.value):
            return linearised
        cost, name = (self["cost"], "loss") if name == "total" else (Estimate(0.0), name)
        if cost.value and cost.influence and cost.influence.varies:
            draws = Percentiles(self._drawn[name] + cost.value, JEFFREYS)
            return linearised.with_intervals(draws, *linearised.intervals)
        interval = self._exact(name, cost.value) or Percentiles(self._drawn[name] + cost.value, JEFFREYS)
        return self._rule.with_design(linearised, interval)

    @cached_property
    def _drawn(self) -> Figures:
        plan, decided = self._rule.predictions.cases.plan, np.outer(_DECIDED, _DECIDED).ravel()
        cubes = self._tally.drawn(decided, self._rule.resamples, plan.seed).reshape(-1, 2, 3, 3)
        own, theirs = self._rule.of_tables(cubes.sum(3)), self._reference.of_tables(cubes.sum(2))
        return {name: settled(own[name] - theirs[name]) for name in COMPARED}

    def _exact(self, name: str, shift: float) -> McNemar | None:
        """Where the figure counts cases that weigh the same, by calls that were fixed before they were seen."""
        rule, cube, plan = self._rule, self._cube, self._rule.predictions.cases.plan
        learned = CROSS_VALIDATED in (rule.predictions.scored, self._reference.predictions.scored)
        if learned or plan.is_weighted or plan.imputations > 1:
            return None
        decided = not (cube[:, 2].any() or cube[:, :, 2].any())
        prices = set(rule.prices[[FN, FP] if decided else [FN, FP, OPEN_PRESENT]].tolist())
        by_side = {
            "sens": (cube[0, 0, 1], cube[0, 1, 0], cube[0].sum()),
            "spec": (cube[1, 1, 0], cube[1, 0, 1], cube[1].sum()),
        }
        if name in by_side:
            counts, unit = np.array(by_side[name]), 1.0
        elif name == "accuracy" and rule.rate is None:
            counts, unit = np.sum([*by_side.values()], 0), 1.0
        elif name == "loss" and len(prices) == 1 and rule.rate is None:
            counts, unit = np.array([*self._counts.values(), cube.sum()]), -prices.pop()
        else:
            return None
        gained, lost, cases = (round(count / self._tally.copies) for count in counts.tolist())
        return McNemar(gained, lost, cases, unit, shift)


def posteriors(patterns: Predictions, size: int, rate: BaseRate | None) -> list[Estimate]:
    """The probability of the outcome given each of so many patterns, from each entry's pattern (or -1) as its
    `call`."""
    (plan, place), folds, cases = patterns.cases.plan.coarsest, patterns.folds, patterns.cases
    cell = np.broadcast_to(place[folds.cell], patterns.call.shape).ravel()
    count = np.broadcast_to(folds.counts / folds.rounds, patterns.call.shape).ravel()
    order = np.argsort(patterns.call.ravel())
    entries = np.split(order, np.bincount(patterns.call.ravel() + 1, minlength=size + 1).cumsum()[:-1])[1:]
    rate, groups = rate if min(cases.sizes) else None, np.eye(2)[plan.group]

    def risks(made: Predictions, weight: Array) -> Array:
        mass = sum_by(made.call + 1 + (size + 1) * ~made.present, weight, 2 * size + 2).reshape(-1, 2, size + 1)
        mass = mass if made is not patterns else mass.sum(0, keepdims=True)
        present, absent = (mass if rate is None else shares(mass))[..., 1:].swapaxes(0, 1)
        return updated(0.5 if rate is None else rate.value, present, absent)

    @cache
    def interval(key: bytes, value: float) -> Interval:
        own = np.frombuffer(key)[:, None]
        tally = plan.tally(np.hstack([own * groups, (1 - own) * groups]))
        if rate is None:
            return tally.proportion([0], [0, 1])
        ratio = Koopman(tally.proportion([0], [0, 2]), tally.proportion([1], [1, 3]), rate.value / (1 - rate.value))
        return Widened(ratio, value, LOGIT, rate.error * LOGIT.slope(rate.value)) if rate.error else ratio

    values, again = risks(patterns, patterns.weight)[0].tolist(), patterns.refits
    refits = [None] * size if again is None else risks(again, again.weight).T
    own = (
        np.nan_to_num(ratio(np.bincount(cell[some], count[some], len(plan.counts)), plan.counts)) for some in entries
    )
    find = interval if plan.is_simple else interval.__wrapped__
    return [
        Estimate(value, (find(share.tobytes(), value),), LOGIT, refits=each)
        for value, share, each in zip(values, own, refits)
    ]
