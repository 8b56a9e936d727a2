"""Each rule's differences from the reference, with one error rate for every rule, point and group."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.score import COMPARED, Figures, break_even, differences, further_figures, settled
from decidelang.core.notes import Method
from decidelang.core.progress import tracked
from decidelang.core.quantities import interval_columns
from decidelang.core.result import Claim
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array, Vector
from decidelang.engine.estimate import UNKNOWN, Estimate, Family
from decidelang.engine.intervals import McNemar, Tango
from decidelang.session.models import NamedModel, rules_among
from decidelang.sources.evidence import COMPLETE, Evidence, Line, Objective, laid_out
from decidelang.stats.arithmetic import ratio

_P_VALUES = {"loss": "p_value", "sens": "sens_p_value", "spec": "spec_p_value"}
_SECONDARY = 0.1
"""A finding beside the main one must meet this share of the error rate: .005 at 95% (Benjamin et al. 2018)."""
COMPARISON = Method(
    "Comparison",
    "Rules were compared with the first on expected loss, plus the cost of testing where errors and tests both had"
    " costs. On cases, differences are paired. A difference in sensitivity, specificity or area alone was reported only"
    " at a tenth of the significance level. Sensitivity and specificity were not compared between rules that learn a"
    " cut-off or leave cases undecided. Between rules with different cut-offs learned for Youden's index, a"
    " difference in errors had to hold at a base rate of a half too.",
    (
        "Benjamin DJ, Berger JO, Johannesson M, et al. (2018). Redefine statistical significance. Nature Human"
        " Behaviour 2, 6-10.",
    ),
)


class Differences(NamedTuple):
    """(points, rules): a figure's differences from the reference, with limits and p values that allow for them all."""

    value: Array
    low: Array
    high: Array
    p: Array
    clear: Array


class Comparison:
    """The first model is the reference. Their `rows` have the columns of a comparison that is made in so many `groups`.

    `distinct` are the places of the rows that count: not those that repeat an earlier one.
    """

    def __init__(self, evidence: Evidence, models: Sequence[NamedModel], groups: int, margin: float | None) -> None:
        self.evidence, self.models, self.groups, self.margin = evidence, models, groups, margin
        self.level, self.tested, self.methods = evidence.settings.level, evidence.uncertain, [COMPARISON]
        self.objective = objective = Objective.of(evidence, compared=True)
        self._costs, stated, self.points = evidence.all_costs, evidence.stated_costs, len(evidence.grid)
        priced = stated and stated.inconclusive is not None
        self._unanswered_price = ratio(self._costs.inconclusive, self._costs.false_alarm) if priced else None
        self.columns = {"objective": objective.name, "auc": "auc"} | {n: objective.column(n) for n in ("sens", "spec")}
        self._totals = list(dict.fromkeys([objective.column("total"), "total"])) if objective.errors_priced else []
        self._estimates: dict[str, dict[tuple[int, int], Estimate]] = {name: {} for name in self.columns}
        self._sizes: dict[str, float] = {}
        self._calls: list[list[bytes]] = [[] for _ in models]
        self._decides_all = np.zeros((self.points, len(models)), dtype=bool)
        # A point at a time, as what was learned at every point of a sweep would not fit in memory.
        points, places = evidence.points if self.tested else [], range(len(models))
        lines = [[self._line(place, point) for place in places] for point in tracked(points, "Comparing")]
        self.rows = rows = [evidence.score(model, compared=True) for model in models]
        self._judged = [objective.read(row.figures, row.figures["inconclusive"] == 0) for row in rows]
        self._decides_all |= np.column_stack([row.figures["inconclusive"] == 0 for row in rows])
        self._add_figures()
        for row, own in zip(rows, zip(*lines)):
            row.figures |= laid_out(list(zip(points, own)), self.points)
        self.distinct = self._distinct()
        self.differences = {name: self._differences(name) for name in self.columns}
        self._spoken_of = {"objective": np.isin(places, self.distinct[1:])}
        for place, row in enumerate(rows if self.tested else ()):
            *ends, p, _ = (part[:, place] for part in self.differences["objective"])
            row.figures |= ({"p_adjusted": p} if evidence.on_cases else {}) | interval_columns("adjusted_diff", ends)

    def values(self, name: str) -> Array:
        """(points, rules): a figure as it is judged."""
        lacking = np.full(self.points, np.nan)
        return np.column_stack([(row.figures | own).get(name, lacking) for row, own in zip(self.rows, self._judged)])

    @property
    def made(self) -> int:
        """How many comparisons, at each point."""
        return (len(self.distinct) - 1) * self.groups

    def clear(self, name: str) -> Array:
        """(points, rules): where a figure differs from the reference's by more than chance would explain."""
        clear = self.differences[name].clear
        return clear & self._comparable if name in ("sens", "spec") else clear

    def clear_by_itself(self, name: str) -> Array:
        """A second chance to find something is held to a stricter standard."""
        return self.clear(name) & ~(self.differences[name].p >= (1 - self.level) * _SECONDARY)

    @property
    def trades(self) -> Array:
        """(points, rules): where one of the two is clearly more sensitive and the other clearly more specific."""
        opposed = self.differences["sens"].value * self.differences["spec"].value < 0
        return opposed & self.clear("sens") & self.clear("spec")

    @cached_property
    def _comparable(self) -> Array:
        """Where a cut-off happens to fall trades sens for spec, and leaving cases undecided flatters both."""
        fixed = [not (self.evidence.on_cases and self.evidence.learned_cuts(row.model)) for row in self.rows]
        usable = self._decides_all & fixed
        return usable & usable[:, :1]

    def no_worse(self, side: str) -> Differences:
        """With the p value of the margin, and `clear` where the interval rules it out. Both must decide everyone."""
        found, margin = self.differences[side], -(self.margin or 0)
        p, usable = found.p * np.nan, self._decides_all & self._decides_all[:, :1]
        for at, estimate in self._estimates[side].items():
            p[at] = min(1.0, estimate.p_value(margin) * self._sizes[side]) if estimate.value > margin else 1.0
        return Differences._make([*np.where(usable, [*found[:3], p], np.nan), usable & (found.low > margin)])

    def speak_of(self, place: int, *names: str) -> None:
        """The verdict rests on these figures of a rule too."""
        for name in names:
            self._spoken_of.setdefault(name, np.zeros(len(self.rows), dtype=bool))[place] = True

    @property
    def claims(self) -> Table:
        parts = [self.claims_of(self.columns[n], self.differences[n], at) for n, at in self._spoken_of.items()]
        return Table.stacked(list(filter(len, parts)) or [Claim.table([])])

    def claims_of(self, figure: str, found: Differences, wanted: Array) -> Table:
        """Those differences that are known, of the rules or (points, rules) that are `wanted`."""
        point, place = np.nonzero(~np.isnan(found.value) & wanted)
        names = figure, Vector.of([row.name for row in self.rows]).take(place), self.rows[0].name
        columns = dict(zip(Claim._fields, (*names, *(part[point, place] for part in found))))
        return self.evidence.grid.table(columns, point)[0]

    def _add_figures(self) -> None:
        reference, theirs = self._judged[0], self._errors(self._judged[0])
        for row, judged in zip(self.rows, self._judged):
            if not self.tested:
                row.figures |= differences(row.figures, self.rows[0].figures)
                for column in self._totals:
                    row.figures[column] = judged["total"]
                    row.figures[f"{column}_diff"] = settled(judged["total"] - reference["total"])
            more = {name: own - theirs[name] for name, own in self._errors(judged).items()}
            row.figures["break_even"] = break_even(more, self._unanswered_price)
            if not self.objective.names_winners:
                price = ratio(*(settled(judged[name] - reference[name]) for name in ("cost", "loss")))
                row.figures["cost_per_error_avoided"] = np.where((price < 0) & np.isfinite(price), -price, np.nan)

    def _errors(self, judged: Figures) -> Figures:
        """A person's share of each kind of wrong call, and what is spent on tests in false alarms."""
        rate = self.evidence.base_rate
        unanswered = rate * judged["inconclusive_present"] + (1 - rate) * judged["inconclusive_absent"]
        spends = ratio(judged["cost"], self._costs.false_alarm) * self.objective.counts_tests
        return further_figures(judged, rate) | {"inconclusive": unanswered, "spends": spends}

    def _line(self, place: int, point: int) -> Line:
        """A row's further columns at one point."""
        evidence, objective, model, reference = self.evidence, self.objective, self.models[place], self.models[0]
        evidence.line(model, point, compared=True)
        own, less = evidence.estimates(model, point, True), evidence.differences(model, reference, point)
        less = cache(partial(_by_tango, less) if self.margin else less)
        completed = [name + COMPLETE for name in ("sens", "spec", "loss") if objective.fills_gaps]
        names = [*COMPARED, *completed, *self._totals, *(["auc"] if not rules_among([model, reference]) else [])]
        line = evidence.columns_of({name: own[name] for name in self._totals} | {f"{n}_diff": less(n) for n in names})
        if evidence.on_cases:
            line |= {name: less(name).value for name in ("gained", "lost")}
            line |= {column: less(name).p_value() if place else np.nan for name, column in _P_VALUES.items()}
            if math.isnan(line["loss_diff"]):
                line["p_value"] = float(np.fmin(line["sens_p_value"], line["spec_p_value"]))
        self._calls[place].append(evidence.calls_key(model, point))
        self._decides_all[point, place] = objective.fills_gaps and not own["inconclusive" + COMPLETE].value
        for name, column in self.columns.items():
            if place and column in names:
                also = [less("youden") * -0.5] if name == "objective" and self._cut_apart(model) else []
                self._estimates[name][point, place] = less(column).compact().spanning(*also)
        return line | evidence.columns("break_even", self._break_even(point, less) if place else UNKNOWN)

    def _cut_apart(self, model: NamedModel) -> bool:
        """Whether it and the reference each have a cut-off of their own, learned for Youden's index.

        Where such a cut-off falls moves the errors at any base rate but a half, so a lead must hold at a half too.
        """
        if not self.evidence.on_cases or self.objective.errors_priced:
            return False
        own, theirs = map(self.evidence.learned_cuts, (model, self.models[0]))
        return bool(own - theirs and theirs - own)

    def _break_even(self, point: int, less: Callable[[str], Estimate]) -> Estimate:
        more = {name: less(self.objective.column(name)) for name in ("misses", "false_alarms", "inconclusive", "cost")}
        more["spends"] = more.pop("cost") * (self.objective.counts_tests / self._costs.false_alarm[point])
        price = None if self._unanswered_price is None else self._unanswered_price[point]
        if not math.isfinite(tie := float(break_even({name: np.array(x.value) for name, x in more.items()}, price))):
            return UNKNOWN
        misses, rest = more["misses"], more["false_alarms"] + more["spends"]
        if price is None and tie < 1:
            misses += more["inconclusive"]
        else:
            rest += more["inconclusive"] * (1.0 if price is None else price)
        return replace((rest * -1).over(misses) if rest.value * misses.value < 0 else UNKNOWN, value=tie)

    def _distinct(self) -> list[int]:
        def same(first: int, second: int) -> bool:
            if not (self.tested or _repeats(self.rows[first].model, self.rows[second].model)):
                return False
            one, other = self._judged[first], self._judged[second]
            equal = (np.allclose(one[name], other[name], 0, TOLERANCE, equal_nan=True) for name in one)
            from_draws = self.tested and not self.evidence.on_cases
            return self._calls[first] == self._calls[second] and (from_draws or all(equal))

        return [place for place in range(len(self.rows)) if not any(same(earlier, place) for earlier in range(place))]

    def _differences(self, name: str) -> Differences:
        values, estimates = self.values(name), self._estimates[name]
        value = settled(values - values[:, :1])
        if not self.tested:
            return Differences(value, value, value, value * np.nan, np.abs(value) > 0)
        members = [each for (_, place), each in estimates.items() if place in self.distinct or name == "auc"]
        family = Family(members, self.level, self.groups)
        found = Differences(value, value * np.nan, value * np.nan, value * np.nan, np.zeros(value.shape, dtype=bool))
        for at, estimate in estimates.items():
            for part, figure in zip(found, family.claim(name, "", estimate)[3:]):
                part[at] = figure
        self.methods += family.methods
        self._sizes[name] = family.size
        return found


def _by_tango(less: Callable[[str], Estimate], name: str) -> Estimate:
    """An exact test of no difference says nothing of a margin."""
    found, share = less(name), name.removesuffix(COMPLETE) in ("sens", "spec")
    return found.with_intervals(*(Tango(*x[:3]) if share and isinstance(x, McNemar) else x for x in found.intervals))


def _repeats(one: NamedModel, other: NamedModel) -> bool:
    first, second = rules_among([one, other])
    same_arguments = (one.arguments, one.keywords) == (other.arguments, other.keywords)
    return first.rule is second.rule and set(one.tests) == set(other.tests) and same_arguments
