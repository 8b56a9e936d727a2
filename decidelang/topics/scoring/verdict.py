"""Which rule wins, in words that claim no more than the figures do."""

import math
from typing import NamedTuple

import numpy as np

from decidelang.answers.standings import UNKNOWABLE
from decidelang.core.notes import Note, hint, warning
from decidelang.core.quantities import with_intervals
from decidelang.core.vector import TOLERANCE
from decidelang.core.words import crowd, figure, listing, percent
from decidelang.session.models import rules_among
from decidelang.topics.scoring.comparison import Comparison

_MORE = {"sens": "sensitive", "spec": "specific"}
WORDS = {"sens": "sensitivity", "spec": "specificity"}
_MOST_NAMED = 5


class Amounts(NamedTuple):
    """At the first point. Rules are given by their places, the reference being 0."""

    comparison: Comparison

    def of(self, place: int, name: str = "objective") -> float:
        return float(self.comparison.values(name)[0, place])

    @property
    def scale(self) -> int:
        priced = self.comparison.objective.errors_priced
        return 1 if priced else crowd(float(self.comparison.evidence.base_rate[0]))

    def written(self, loss: float, finer: int = 0) -> str:
        scale, loss = self.scale, round(loss, 12)
        if scale == 1:
            whole = len(str(int(abs(loss)))) * (abs(loss) >= 1)
            return figure(loss, max(1, self.comparison.evidence.settings.digits - whole) + finer)
        if not finer and (abs(loss) * scale >= 1.5 or loss == 0):
            return f"{round(loss, round(math.log10(scale))) * scale + 0.0:,.0f}"
        return figure(loss * scale, finer + 1)

    def unit(self, *places: int) -> str:
        objective, rows = self.comparison.objective, [self.comparison.rows[place] for place in places]
        learned = ", by cross-validation" if any(row.scored == "cross-validated" for row in rows) else ""
        if objective.errors_priced:
            return f"in expected {objective.words} a person{learned}"
        undecided = not objective.fills_gaps and any(row.figures["inconclusive"][0] for row in rows)
        return f"{'wrong or inconclusive' if undecided else 'wrong'} calls in {self.scale:,} people{learned}"

    def against(self, first: int, second: int) -> str:
        """One of the two is the reference."""
        losses = self.of(first), self.of(second)
        distinct = abs(losses[0] - losses[1]) > TOLERANCE
        finer = next((n for n in range(10) if len({self.written(loss, n) for loss in losses}) > distinct), 0)
        text = f"{self.written(losses[0], finer)} against {self.written(losses[1], finer)} {self.unit(first, second)}"
        if not self.comparison.tested:
            return text
        low, high = self._ends("objective", first, second)
        return f"{text} ({self._difference(f'{self.written(low)} to {self.written(high)}')})"

    def shares(self, name: str, first: int, second: int) -> str:
        """Sens or spec, to as many digits as tell the two apart."""
        one, other = self.of(first, name), self.of(second, name)
        digits = next((digits for digits in range(1, 8) if percent(one, digits) != percent(other, digits)), 1)
        return f"{percent(one, digits)} against {percent(other, digits)}"

    def shares_with_interval(self, name: str, first: int, second: int) -> str:
        low, high = (percent(end).removesuffix("%") for end in self._ends(name, first, second))
        return f"{self.shares(name, first, second)} ({self._difference(f'{low} to {high} points')})"

    @property
    def interval(self) -> str:
        return f"{percent(self.comparison.level)} interval"

    def _ends(self, name: str, first: int, second: int) -> tuple[float, float]:
        found, rival = self.comparison.differences[name], max(first, second)
        low, high = float(found.low[0, rival]), float(found.high[0, rival])
        return (low, high) if first else (-high, -low)

    def _difference(self, limits: str) -> str:
        allowing = f", allowing for {self.comparison.made:,} comparisons" if self.comparison.made > 1 else ""
        return f"{self.interval} for the difference {limits}{allowing}"


def proviso(comparison: Comparison) -> str:
    """How a verdict begins. Tests that are only set side by side need no assumption about their dependence."""
    if comparison.objective.fills_gaps:
        return "Had every test given a result, "
    return comparison.evidence.proviso if any(len(row.model.tests) > 1 for row in comparison.rows) else ""


def no_answers(comparison: Comparison) -> list[str]:
    """Beside a verdict that sets the gaps aside, how large they are."""
    rows, up_to = (comparison.rows[n] for n in comparison.distinct), "up to " if comparison.points > 1 else ""
    shares = {row.name: most for row in rows if (most := np.nanmax(row.figures["inconclusive"], initial=0))}
    if not (shares and comparison.objective.fills_gaps):
        return []
    if len(shares) > _MOST_NAMED:
        who = f"rules leave up to {percent(max(shares.values()))} unanswered (see `inconclusive`)"
    else:
        (first, share), *others = shares.items()
        rest = (f"{name} {up_to}{percent(share)}" for name, share in others)
        who = listing([f"{first} leaves {up_to}{percent(share)} unanswered", *rest])
    return [f"As it is, {who}; `costs ... inconclusive` would count that."]


class Verdict:
    """At one point. Rules are given by their places, the reference being 0."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.amounts = comparison, Amounts(comparison)
        self.names = [row.name for row in comparison.rows]
        self.change, self.lead = comparison.differences["objective"].value[0], proviso(comparison)
        known = [place for place in comparison.distinct[1:] if not math.isnan(self.change[place])]
        self.rivals = sorted(known, key=lambda n: (round(self.change[n], 9), round(self.amounts.of(n, "cost"), 9)))
        self.clear = [place for place in self.rivals if comparison.clear("objective")[0, place]]

    @property
    def reference_wins(self) -> bool:
        return bool(self.rivals) and all(place in self.clear and self.change[place] >= 0 for place in self.rivals)

    def sentences(self) -> list[str]:
        if len(self.comparison.distinct) == 1:
            chosen = [row.name for row in self.comparison.rows[:2] if row.scored == "corrected"]
            why = f" Only the figures of {chosen[0]} allow for its having been chosen." if len(chosen) == 1 else ""
            return [f"{listing(self.names[:2])} make the same calls.{why}", *self._on_areas()]
        found = self._on_loss() if self.rivals else self._on_one_figure()
        unknown = [self.names[n] for n in self.comparison.distinct[1:] if self.rivals and n not in self.rivals]
        left_out = [f"These data cannot show how {listing(unknown)} would do."] if unknown else []
        return [" ".join([*found, *left_out, *no_answers(self.comparison)]), *self._on_areas()]

    def _on_areas(self) -> list[str]:
        """Formulas that make the same calls at one threshold may still rank the cases differently."""
        gaps, clear = self.comparison.differences["auc"].value[0], self.comparison.clear_by_itself("auc")[0]
        places = np.flatnonzero(clear).tolist()
        for place in places:
            self.comparison.speak_of(place, "auc")
        sides = {"better": [n for n in places if gaps[n] > 0], "worse": [n for n in places if gaps[n] < 0]}
        return [
            f"Over all thresholds, {self._named(places)} rank{'s' if len(places) == 1 else ''} cases {side} than"
            f" {self.names[0]}."
            for side, places in sides.items()
            if places
        ]

    def _on_loss(self) -> list[str]:
        better = [place for place in self.clear if self.change[place] < 0]
        level = [place for place in self.rivals if place not in self.clear]
        if better:
            best = [place for place in better if self.change[place] <= self.change[better[0]] + TOLERANCE]
            best = [place for place in best if not self._unweighed(place, best[0])]
            ahead = [place for place in level if self.change[place] < self.change[best[0]] - TOLERANCE]
            unsure = [f"{self._named(ahead[:1])} scores better still, but its lead is less certain."] if ahead else []
            return [self._won(best, 0), *self._trade_off(best[0]), *unsure]
        if not level:
            cheaper = [place for place in self.rivals if self._unweighed(0, place)]
            closest = (cheaper or self.rivals)[0]
            return [self._won([0], closest), *self._trade_off(closest)]
        testing = [place for place in level if self.comparison.rows[place].figures["tests_used"][0]]
        closest = next((place for place in testing if self.comparison.trades[0, place]), level[0])
        trade_off = self._trade_off(closest)
        if not self.comparison.tested:
            return [self._tied(level), *trade_off]
        if trade_off and len(self.rivals) == 1:
            prices = "these costs" if self.comparison.objective.errors_priced else "equal costs"
            overall = f"At {prices} neither is clearly better: {self.amounts.against(closest, 0)}."
            return [self.lead + trade_off[0], *trade_off[1:], overall]
        return [self._unclear(level[0]), *(trade_off or self._one_figure_differs(level))]

    def _unweighed(self, better: int, worse: int) -> bool:
        """Whether the better rule is the dearer, with nothing to say if it is worth it."""
        dearer = self.amounts.of(better, "cost") > self.amounts.of(worse, "cost") + TOLERANCE
        return dearer and not self.comparison.objective.names_winners

    def _won(self, winners: list[int], loser: int) -> str:
        winner, who, one = winners[0], self._named(winners), len(winners) == 1
        against = self.amounts.against(winner, loser)
        if self._unweighed(winner, loser):
            dearer = self.amounts.of(winner, "cost") - self.amounts.of(loser, "cost")
            price = dearer / (self.amounts.of(loser) - self.amounts.of(winner))
            return (
                f"{self.lead}{who} {'makes' if one else 'make'} fewer errors than {self.names[loser]}: {against}."
                f" But the tests cost {figure(dearer)} more a person, or {_rounded(price, 4)} for each error avoided;"
                " `costs` says whether that is worth it."
            )
        beaten = self.names[loser]
        if loser and len(self.rivals) > 1:
            beaten = f"every other rule, the closest being {beaten}"
        more_open = self._unanswered(winner) - self._unanswered(loser)
        leaving = f", leaving {percent(self._unanswered(winner))} without an answer" if more_open > TOLERANCE else ""
        lead = self._lead_if_abstaining(more_open, self.amounts.of(loser) - self.amounts.of(winner))
        return f"{lead}{who} {'wins' if one else 'win'} over {beaten}: {against}{leaving}."

    def _unanswered(self, place: int) -> float:
        filled = self.comparison.objective.fills_gaps
        return 0.0 if filled else float(self.comparison.rows[place].figures["inconclusive"][0])

    def _lead_if_abstaining(self, more_open: float, margin: float) -> str:
        """A win that comes only from the default price for giving no answer says so first."""
        costs, stated = self.comparison.evidence.all_costs, self.comparison.evidence.stated_costs
        price, dearest = float(costs.inconclusive[0]), float(max(costs.miss[0], costs.false_alarm[0]))
        if stated is None or stated.inconclusive is not None or more_open * (dearest - price) < margin:
            return self.lead
        cheap = f"giving no answer costs just {figure(price)} (`costs ... inconclusive` changes that), "
        return f"{self.lead.removesuffix(', ')} and {cheap}" if self.lead else f"Only if {cheap}"

    def _tied(self, level: list[int]) -> str:
        amounts, tied = self.amounts, [*level, 0]
        loss = f"{amounts.written(amounts.of(0))} {amounts.unit(*tied)}"
        cheapest = [place for place in tied if not any(self._unweighed(place, other) for other in tied)]
        cheaper = f"; the tests cost least with {self._named(cheapest)}" if len(cheapest) < len(tied) else ""
        return f"{self.lead}{self._named(tied)} tie: {loss}{cheaper}{self._worse()}."

    def _unclear(self, closest: int) -> str:
        reference, rival = self.names[0], self.names[closest]
        if len(self.rivals) == 1:
            words = f"there is no clear difference between {rival} and {reference}"
        else:
            words = f"no rule is clearly better than {reference}; {rival} comes closest"
        return f"{self._opening(words)}: {self.amounts.against(closest, 0)}{self._worse()}."

    def _opening(self, words: str) -> str:
        return self.lead + words if self.lead else words[0].upper() + words[1:]

    def _worse(self) -> str:
        worse = [place for place in self.clear if not self._unweighed(0, place)]
        return f"; {self._named(worse)} {'does' if len(worse) == 1 else 'do'} worse" if worse else ""

    def _named(self, places: list[int]) -> str:
        return listing((self.names[place] for place in places), most=_MOST_NAMED)

    def _ahead_first(self, name: str, rival: int) -> tuple[int, int]:
        return (rival, 0) if self.comparison.differences[name].value[0, rival] > 0 else (0, rival)

    def _trade_off(self, rival: int) -> list[str]:
        if not self.comparison.trades[0, rival]:
            return []
        self.comparison.speak_of(rival, "sens", "spec")
        sensitive, specific = self._ahead_first("sens", rival)
        found = [
            f"{self.names[sensitive]} is more sensitive ({self.amounts.shares('sens', sensitive, specific)}) and"
            f" {self.names[specific]} more specific ({self.amounts.shares('spec', specific, sensitive)})."
        ]
        figures = self.comparison.rows[rival].figures
        if not math.isnan(figures["break_even"][0]):
            tie, *ends = (_rounded(figures[name][0]) for name in with_intervals(["break_even"]) if name in figures)
            interval = f" ({self.amounts.interval} {ends[0]} to {ends[1]})" if ends else ""
            found.append(f"They break even where a miss costs {tie} false alarm{'s' if tie != '1' else ''}{interval}.")
        return found

    def _one_figure_differs(self, level: list[int]) -> list[str]:
        """A clear lead in one group can be lost in the noise of the other."""
        leads = ((name, n) for n in level for name in _MORE if self.comparison.clear_by_itself(name)[0, n])
        return [f"But {self._more(*lead)}." for lead in list(leads)[:1]]

    def _more(self, name: str, rival: int) -> str:
        self.comparison.speak_of(rival, name)
        ahead, behind = self._ahead_first(name, rival)
        shares = self.amounts.shares_with_interval(name, ahead, behind)
        return f"{self.names[ahead]} is more {_MORE[name]} than {self.names[behind]}: {shares}"

    def _on_one_figure(self) -> list[str]:
        """A study of one group has no loss, but has sens or spec."""
        for name, words in WORDS.items():
            found = self.comparison.differences[name]
            if known := [place for place in self.comparison.distinct[1:] if not math.isnan(found.p[0, place])]:
                clear = [place for place in known if found.clear[0, place]]
                best = max(clear or known, key=lambda place: found.value[0, place])
                if clear:
                    return [f"{self.lead}{self._more(name, best)}."]
                self.comparison.speak_of(best, name)
                unclear = f"there is no clear difference in {words} between {self.names[best]} and {self.names[0]}"
                return [f"{self._opening(unclear)}: {self.amounts.shares_with_interval(name, best, 0)}."]
        return [UNKNOWABLE]


def _rounded(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= value < math.inf else f"{value:.{digits}g}"


def cautions(comparison: Comparison) -> list[Note]:
    """What a reader of the verdict should also know."""
    evidence, notes = comparison.evidence, []
    if evidence.proviso and proviso(comparison) == evidence.proviso:
        advice = "`bounds` shows what holds whatever the dependence, and `correlate` states it"
        notes.append(hint("dependence_unknown", f"Real tests are often correlated: {advice}."))
    modal = any(made.rule.name == "modal" for made in rules_among(row.model for row in comparison.rows))
    if comparison.points == 1 and not modal and not comparison.margin:
        costs, rate = evidence.all_costs, float(evidence.base_rate[0])
        blind = {"negative": rate * float(costs.miss[0]), "positive": (1 - rate) * float(costs.false_alarm[0])}
        call, amounts = min(blind, key=blind.__getitem__), Amounts(comparison)
        if (blind[call] < comparison.values("objective") - TOLERANCE).all():
            loss = f"{amounts.written(blind[call])} {amounts.unit()}"
            notes.append(warning("beaten_by_no_test", f"Calling everyone {call} beats them all: {loss}."))
    return [*notes, evidence.cost_note()]
