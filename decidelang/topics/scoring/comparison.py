"""Each rule's differences from the reference, with one error rate for every rule, point and group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.contrasts import break_even, by_analogy
from decidelang.accuracy.score import Figures, settled
from decidelang.core.progress import tracked
from decidelang.core.quantities import ENDS
from decidelang.core.vector import TOLERANCE, Array
from decidelang.session.answers.yardstick import Yardstick
from decidelang.session.combination import Combination
from decidelang.session.evidence.base import Evidence, Row
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import percentile_interval
from decidelang.stats.multiplicity import CorrelatedLooks, Estimate, adjusted

_TESTED = {"stake": "p_value", "sens": "sens_p_value", "spec": "spec_p_value"}
SHARE_OF_ERROR_RATE_FOR_ONE_FIGURE = 0.1
_LOOKS_WITHOUT_AN_EXACT_TEST = 1.25


class Differences(NamedTuple):
    """(points, rules): a figure's differences from the reference, their adjusted intervals and p values."""

    value: Array
    low: Array
    high: Array
    p: Array


class Comparison:
    """The first row is the reference. The rows gain the columns of a comparison.

    `distinct` are the places of the rows that count: not those that repeat an earlier one.
    """

    def __init__(self, evidence: Evidence, rows: Sequence[Row], groups: int) -> None:
        self.evidence, self.rows, self.groups = evidence, rows, groups
        self.level = evidence.settings.level
        self.yardstick = Yardstick.of(evidence, [row.figures for row in rows])
        self.tested = "loss_diff_low" in rows[0].figures
        self._costs = evidence.costs(evidence.tests, evidence.grid)
        self._judged = [self.yardstick.read(row.figures, row.figures["inconclusive"] == 0) for row in rows]
        self._looks = {name: CorrelatedLooks() for name in _TESTED}
        self._calls: list[list[bytes]] = [[] for _ in rows]
        self._add_figures()
        if self.tested:
            for point in tracked(np.flatnonzero(evidence.possible).tolist(), "Comparing"):
                self._resample(point)
        self.distinct = self._distinct()
        self.differences = {name: self._differences(name) for name in _TESTED}
        if self.tested:
            self._add_adjusted()

    def values(self, name: str) -> Array:
        """(points, rules): a figure as it is judged."""
        return np.column_stack([judged[name] for judged in self._judged])

    def clear(self, name: str, share_of_error_rate: float = 1.0) -> Array:
        """(points, rules): where a figure differs from the reference's by more than chance would explain."""
        return self.differences[name].p < (1 - self.level) * share_of_error_rate

    def clear_by_itself(self, name: str) -> Array:
        """For sens or spec without the other: a second chance to find something, so held to a stricter standard."""
        return self.clear(name, SHARE_OF_ERROR_RATE_FOR_ONE_FIGURE)

    @property
    def trades(self) -> Array:
        """(points, rules): where one of the two is clearly more sensitive and the other clearly more specific."""
        opposed = self.differences["sens"].value * self.differences["spec"].value < 0
        return opposed & self.clear("sens") & self.clear("spec")

    @property
    def _built(self) -> dict[str, str]:
        """The judged figures that the evidence does not compare, by their columns."""
        stick = self.yardstick
        names = [*["sens", "spec", "loss"] * stick.fills_gaps, *["total"] * stick.errors_priced]
        return {stick.column(name): name for name in names}

    def _add_figures(self) -> None:
        reference, stick = self._judged[0], self.yardstick
        for row, judged in zip(self.rows, self._judged):
            built = {column: (judged[name], reference[name]) for column, name in self._built.items()}
            if stick.errors_priced and stick.fills_gaps:
                own, theirs = (each.figures["loss"] + each.figures["cost"] for each in (row, self.rows[0]))
                built["total"] = own, theirs
            for column, (own, theirs) in built.items():
                self._put(row, column, row.figures.get(column, own))
                self._put(row, f"{column}_diff", settled(own - theirs))
            more = self._more(judged, reference, slice(None))
            self._put(row, "break_even", break_even(more, self._unanswered_price(slice(None))))
            if not stick.names_winners:
                price = ratio(*(settled(judged[name] - reference[name]) for name in ("cost", "loss")))
                row.figures["cost_per_error_avoided"] = np.where((price < 0) & np.isfinite(price), -price, np.nan)

    def _put(self, row: Row, column: str, values: Array) -> None:
        row.figures[column] = values
        for end in ("low", "high") if self.tested else ():
            row.figures.setdefault(f"{column}_{end}", np.full(len(values), np.nan))

    def _more(self, rule: Figures, reference: Figures, at: slice, rate: Array | None = None) -> Figures:
        """How many more of each kind of wrong call a rule makes, a person."""
        base_rate = self.evidence.base_rate[at] if rate is None else rate

        def tally(figures: Figures) -> Figures:
            open_present, open_absent = figures["inconclusive_present"], figures["inconclusive_absent"]
            return {
                "misses": base_rate * (1 - open_present) * (1 - figures["sens"]),
                "false_alarms": (1 - base_rate) * (1 - open_absent) * (1 - figures["spec"]),
                "unanswered": base_rate * open_present + (1 - base_rate) * open_absent,
                "spends": ratio(figures["cost"], self._costs.false_alarm[at]) * self.yardstick.counts_tests,
            }

        theirs = tally(reference)
        return {name: own - theirs[name] for name, own in tally(rule).items()}

    def _unanswered_price(self, at: slice) -> Array | None:
        stated = self.evidence.stated_costs
        if stated is None or stated.inconclusive is None:
            return None
        return ratio(self._costs.inconclusive[at], self._costs.false_alarm[at])

    def _resample(self, point: int) -> None:
        """Draws take much room, so all that is wanted of those at a point is done at once."""
        at, first = slice(point, point + 1), None
        for place, row in enumerate(self.rows):
            drawn = self.evidence.drawn(row.combination, point)
            here = {name: values[at] for name, values in self._judged[place].items()}
            judged = here | self.yardstick.read(drawn, row.figures["inconclusive"][point] == 0)
            plain = drawn | {"total": drawn["loss"] + drawn["cost"]}
            their_here, their_judged, their_plain = first = first or (here, judged, plain)
            self._calls[place].append(np.round([judged[name][:8] for name in ("sens", "spec", "cost")], 9).tobytes())
            for name, looks in self._looks.items():
                looks.add(judged[name] - their_judged[name])
            sources = {column: (name, judged, their_judged) for column, name in self._built.items()}
            if "total" in row.figures:
                sources.setdefault("total", ("total", plain, their_plain))
            for column, (name, own, theirs) in sources.items():
                like = "loss" if name == "total" else name
                if np.isnan(row.figures[f"{column}_low"][point]):
                    self._bound(row, point, column, own[name], like, plain[like])
                differences = own[name] - theirs[name], plain[like] - their_plain[like]
                self._bound(row, point, f"{column}_diff", differences[0], f"{like}_diff", differences[1])
            if np.isfinite(tie := row.figures["break_even"][point]):
                lean = np.sign(self._more(here, their_here, at)["misses"])
                more = self._more(judged, their_judged, at, drawn.get("base_rate"))
                ends = percentile_interval(break_even(more, self._unanswered_price(at), lean), tie, self.level)
                row.figures["break_even_low"][point], row.figures["break_even_high"][point] = ends

    def _bound(self, row: Row, point: int, column: str, draws: Array, like: str, draws_like: Array) -> None:
        found = by_analogy(row.figures[column][point], draws, _estimate(row, like, point), draws_like, self.level)
        low = found.low if column.endswith("_diff") else np.maximum(found.low, 0)
        row.figures[f"{column}_low"][point], row.figures[f"{column}_high"][point] = low, found.high

    def _distinct(self) -> list[int]:
        def same(first: int, second: int) -> bool:
            if not (self.tested or _repeats(self.rows[first].combination, self.rows[second].combination)):
                return False
            one, other = self._judged[first], self._judged[second]
            equal = (np.allclose(one[name], other[name], 0, TOLERANCE, equal_nan=True) for name in one)
            return self._calls[first] == self._calls[second] and all(equal)

        return [place for place in range(len(self.rows)) if not any(same(earlier, place) for earlier in range(place))]

    def _differences(self, name: str) -> Differences:
        values = self.values(name)
        value = settled(values - values[:, :1])
        if not self.tested:
            return Differences(value, value, value, np.where(np.isnan(value), np.nan, value == 0))
        column = self.yardstick.name if name == "stake" else self.yardstick.column(name)
        looks = self._looks[name].independent(self.level) * self.groups
        looks *= 1 if self.evidence.on_cases else _LOOKS_WITHOUT_AN_EXACT_TEST
        found = Differences(value, *np.full((3, *value.shape), np.nan))
        for point, place in zip(*np.nonzero(~np.isnan(value))):
            if place:
                row = self.rows[place]
                estimate = _estimate(row, f"{column}_diff", point)
                own = row.figures.get(_TESTED[name]) if column in ("loss", "sens", "spec") else None
                p_value = self._p_value(estimate, np.nan if own is None else own[point])
                if (wander := self._wander(name, row, point)) > TOLERANCE:
                    estimate = estimate.widened(wander, self.level)
                    p_value = max(p_value, estimate.p_value(self.level))
                (_, low, high), p_value = adjusted(estimate, p_value, looks, self.level)
                found.low[point, place], found.high[point, place], found.p[point, place] = low, high, p_value
        return found

    def _wander(self, name: str, row: Row, point: int) -> float:
        """Where a marker's cut-off happens to fall trades sens for spec, which says nothing about the marker.

        That moves the loss too, unless the cut-off was chosen for the least loss.
        """
        each = [one.figures["_wander"][point] for one in (row, self.rows[0]) if "_wander" in one.figures]
        loss_a_point = 0 if self.evidence.stated_costs else abs(1 - 2 * self.evidence.base_rate[point])
        return float(np.linalg.norm(np.nan_to_num(each)) * (loss_a_point if name == "stake" else 1))

    def _p_value(self, estimate: Estimate, own: float) -> float:
        """A p value from draws can go no lower than one draw's share; past that, and without one, the interval says."""
        implied = estimate.p_value(self.level)
        if np.isclose(own, 2 / (self.evidence.settings.resamples + 1), 1e-9, 0):
            return min(own, implied)
        return implied if np.isnan(own) else own

    def _add_adjusted(self) -> None:
        found = self.differences["stake"]
        for place, row in enumerate(self.rows):
            if "p_value" in row.figures:
                row.figures["p_adjusted"] = found.p[:, place]
            ends = {"": found.value, "_low": found.low, "_high": found.high}
            row.figures |= {f"adjusted_diff{end}": values[:, place] for end, values in ends.items()}


def _estimate(row: Row, column: str, point: int) -> Estimate:
    return Estimate(*(float(row.figures[f"{column}{end}"][point]) for end in ENDS))


def _repeats(one: Combination, other: Combination) -> bool:
    same_arguments = (one.arguments, one.keywords) == (other.arguments, other.keywords)
    return one.rule is other.rule and set(one.tests) == set(other.tests) and same_arguments
