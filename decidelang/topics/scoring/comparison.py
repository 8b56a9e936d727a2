"""Each rule's differences from the reference, with one error rate for every rule, point and group."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.score import COMPARED, Figures, break_even, further_figures, like_for_like, settled
from decidelang.answers.combining import RulesCompared
from decidelang.core.notes import paragraph
from decidelang.core.result import Claim
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import TOLERANCE, Array, Vector
from decidelang.engine.estimate import UNKNOWN, Estimate, Family
from decidelang.engine.intervals import McNemar, Tango
from decidelang.session.invocation import Invocation
from decidelang.session.models import NamedModel, rules_among
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import COMPLETE, Line, Objective
from decidelang.stats.arithmetic import ratio

_P_VALUES = {"loss": "p_value", "sens": "sens_p_value", "spec": "spec_p_value"}
_SECONDARY = 0.1
"""A finding beside the main one must meet this share of the error rate: .005 at 95% (Benjamin et al. 2018)."""
COMPARISON = paragraph(
    "Comparison",
    "Rules were compared with the first on expected loss, plus the cost of testing where errors and tests both had"
    " costs. On cases, differences are paired. A difference in sensitivity, specificity or area alone was reported only"
    " at a tenth of the significance level. Sensitivity and specificity were not compared between rules that learn a"
    " cut-off or leave cases undecided. Between rules with different cut-offs learned for Youden's index, a"
    " difference in errors had to hold at a base rate of a half too.",
    "Benjamin DJ, Berger JO, Johannesson M, et al. (2018). Redefine statistical significance. Nature Human"
    " Behaviour 2, 6-10.",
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

    def __init__(self, call: Invocation, compared: RulesCompared, margin: float | None) -> None:
        self.evidence = evidence = evidence_for(call.state, compared.contenders)
        self.groups, self.margin, self.points = call.questions, margin, len(evidence.grid)
        self.level, self.tested, self.methods = call.level, evidence.uncertain, [COMPARISON]
        self.objective = objective = Objective.of(evidence, compared=True)
        self._costs, stated = evidence.all_costs, evidence.stated_costs
        priced = stated and stated.inconclusive is not None
        self._unanswered_price = ratio(self._costs.inconclusive, self._costs.false_alarm) if priced else None
        self.columns = {"objective": objective.name, "auc": "auc"} | {n: objective.column(n) for n in ("sens", "spec")}
        self._totals = list(dict.fromkeys([objective.column("total"), "total"])) if objective.errors_priced else []
        self._estimates: dict[tuple[str, NamedModel], dict[int, Estimate]] = defaultdict(dict)
        self._calls: dict[NamedModel, list[bytes]] = defaultdict(list)
        self.models, self._scoring = compared.contenders, compared.scoring
        if not self.tested:
            for model in list(self.models):
                with self._scoring(model):
                    evidence.figures(model)
        self.rows = rows = evidence.scores(self.models, line=self._line_if_it_applies)
        self._judged = [objective.read(row.figures, row.figures["inconclusive"] == 0) for row in rows]
        if not self.tested:
            self._add_exact_differences()
        for row, judged in zip(rows, self._judged) if not objective.names_winners else ():
            price = ratio(*(settled(judged[name] - self._judged[0][name]) for name in ("cost", "loss")))
            row.figures["cost_per_error_avoided"] = np.where((price < 0) & np.isfinite(price), -price, np.nan)
        answer_all = (self.values("inconclusive") == 0) | objective.fills_gaps
        self._both_answer_all = answer_all & answer_all[:, :1]
        self.distinct = self._distinct()
        self.differences = {name: self._differences(name) for name in self.columns}
        self._spoken_of = {"objective": np.isin(range(len(rows)), self.distinct[1:])}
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
        fixed = [not self.evidence.learned_cuts(model) for model in self.models]
        return self._both_answer_all & fixed & fixed[0]

    def no_worse(self, side: str) -> Differences:
        """With the p value of the margin, and `clear` where the interval rules it out. Both must decide everyone."""
        least, usable = -(self.margin or 0), self._both_answer_all
        value, low, high, p, _ = self._differences(side, least)
        p = np.maximum(p, value <= least)
        return Differences._make([*np.where(usable, [value, low, high, p], np.nan), usable & (low > least)])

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

    def _add_exact_differences(self) -> None:
        """At every point at once."""
        reference, total, errors = self.rows[0].figures, self._judged[0]["total"], self._errors(self._judged[0])
        for row, judged in zip(self.rows, self._judged):
            own = row.figures
            own |= {f"{name}_diff": settled(own[name] - like_for_like(name, own, reference)) for name in COMPARED}
            for column in self._totals:
                own |= {column: judged["total"], f"{column}_diff": settled(judged["total"] - total)}
            more = {name: each - errors[name] for name, each in self._errors(judged).items()}
            own["break_even"] = break_even(more, self._unanswered_price)

    def _errors(self, judged: Figures) -> Figures:
        """A person's share of each kind of wrong call, and what is spent on tests in false alarms."""
        rate = self.evidence.base_rate
        unanswered = rate * judged["inconclusive_present"] + (1 - rate) * judged["inconclusive_absent"]
        spends = ratio(judged["cost"], self._costs.false_alarm) * self.objective.counts_tests
        return further_figures(judged, rate) | {"inconclusive": unanswered, "spends": spends}

    def _line_if_it_applies(self, model: NamedModel, point: int) -> Line | None:
        with self._scoring(model):
            return self._line(model, point)
        return None

    def _line(self, model: NamedModel, point: int) -> Line:
        """A row at one point. The differences that a verdict may rest on are kept, to be adjusted together."""
        evidence, objective, reference = self.evidence, self.objective, self.models[0]
        line, is_rival = evidence.line(model, point, compared=True), model is not reference
        own, less = evidence.estimates(model, point, True), evidence.differences(model, reference, point)
        less = cache(partial(_by_tango, less) if self.margin else less)
        completed = [name + COMPLETE for name in ("sens", "spec", "loss") if objective.fills_gaps]
        names = [*COMPARED, *completed, *self._totals, *(["auc"] if not rules_among([model, reference]) else [])]
        line |= evidence.columns_of({name: own[name] for name in self._totals} | {f"{n}_diff": less(n) for n in names})
        if evidence.on_cases:
            line |= {name: less(name).value for name in ("gained", "lost")}
            line |= {column: less(name).p_value() if is_rival else np.nan for name, column in _P_VALUES.items()}
            if math.isnan(line["loss_diff"]):
                line["p_value"] = float(np.fmin(line["sens_p_value"], line["spec_p_value"]))
        self._calls[model].append(evidence.calls_key(model, point))
        for name, column in self.columns.items():
            if is_rival and column in names:
                also = [less("youden") * -0.5] if name == "objective" and self._cut_apart(model) else []
                self._estimates[name, model][point] = less(column).compact().spanning(*also)
        return line | evidence.columns("break_even", self._break_even(point, less) if is_rival else UNKNOWN)

    def _cut_apart(self, model: NamedModel) -> bool:
        """Whether it and the reference each have a cut-off of their own, learned for Youden's index.

        Where such a cut-off falls moves the errors at any base rate but a half, so a lead must hold at a half too.
        """
        own, theirs = map(self.evidence.learned_cuts, (model, self.models[0]))
        return bool(own - theirs and theirs - own) and not self.objective.errors_priced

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
            models = self.models[first], self.models[second]
            if not (self.tested or _repeats(*models)):
                return False
            one, other = self._judged[first], self._judged[second]
            equal = (np.allclose(one[name], other[name], 0, TOLERANCE, equal_nan=True) for name in one)
            from_draws = self.tested and not self.evidence.on_cases
            return self._calls[models[0]] == self._calls[models[1]] and (from_draws or all(equal))

        return [place for place in range(len(self.rows)) if not any(same(earlier, place) for earlier in range(place))]

    def _differences(self, name: str, null: float = 0.0) -> Differences:
        lacking = np.full(self.points, np.nan)
        value = np.column_stack([row.figures.get(f"{self.columns[name]}_diff", lacking) for row in self.rows])
        if not self.tested:
            return Differences(value, value, value, value * np.nan, np.abs(value) > 0)
        by_place = enumerate(self._estimates[name, model] for model in self.models)
        estimates = {(point, place): each for place, own in by_place for point, each in own.items()}
        members = [each for (_, place), each in estimates.items() if place in self.distinct or name == "auc"]
        family = Family(members, self.level, self.groups)
        found = Differences(value, value * np.nan, value * np.nan, value * np.nan, np.zeros(value.shape, dtype=bool))
        for at, estimate in estimates.items():
            for part, figure in zip(found, family.claim(name, "", estimate, null=null)[3:]):
                part[at] = figure
        self.methods += family.methods
        return found


def _by_tango(less: Callable[[str], Estimate], name: str) -> Estimate:
    """An exact test of no difference says nothing of a margin."""
    found, share = less(name), name.removesuffix(COMPLETE) in ("sens", "spec")
    return found.with_intervals(*(Tango(*x[:3]) if share and isinstance(x, McNemar) else x for x in found.intervals))


def _repeats(one: NamedModel, other: NamedModel) -> bool:
    first, second = rules_among([one, other])
    same_arguments = (one.arguments, one.keywords) == (other.arguments, other.keywords)
    return first.rule is second.rule and set(one.tests) == set(other.tests) and same_arguments
