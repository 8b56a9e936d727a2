"""Which rule wins, in words that claim no more than the figures do."""

import math
from collections.abc import Callable

import numpy as np

from decidelang.answers.standings import UNKNOWABLE, Standings, least, pinned
from decidelang.core.notes import Note, hint, method, warning
from decidelang.core.result import Claim
from decidelang.core.table import Table, with_intervals
from decidelang.core.vector import TOLERANCE
from decidelang.core.words import counted, crowd, figure, hundredths, listing, percent
from decidelang.session.models import rules_among
from decidelang.topics.scoring.comparison import Comparison

_MORE = {"sens": "sensitive", "spec": "specific"}
WORDS = {"sens": "sensitivity", "spec": "specificity"}
_MOST_NAMED = 5


class Verdict:
    """Rules are given by their places, the reference being 0. Amounts are those of the first point.

    `lead` is how a verdict begins. Tests that are only set side by side need no assumption about their dependence.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.rows, self.objective = comparison, comparison.rows, comparison.objective
        self.names, self.interval = [row.name for row in self.rows], f"{percent(comparison.level)} interval"
        self.scale = 1 if self.objective.errors_priced else crowd(float(comparison.evidence.base_rate[0]))
        proviso = comparison.evidence.proviso if any(len(model.tests) > 1 for model in comparison.models) else ""
        self.lead = "Had every test given a result, " if self.objective.fills_gaps else proviso
        self.loss, self.cost = (comparison.values(name)[0].tolist() for name in ("objective", "cost"))
        self.change = comparison.differences["objective"].value[0]
        known = [place for place in comparison.distinct[1:] if not math.isnan(self.change[place])]
        self.rivals = sorted(known, key=lambda place: (round(self.change[place], 9), round(self.cost[place], 9)))
        self.clear = [place for place in self.rivals if comparison.clear("objective")[0, place]]

    @property
    def reference_wins(self) -> bool:
        return bool(self.rivals) and all(place in self.clear and self.change[place] >= 0 for place in self.rivals)

    def sentences(self) -> list[str]:
        if len(self.comparison.distinct) == 1:
            chosen = [row.name for row in self.rows[:2] if row.scored == "corrected"]
            why = f" Only the figures of {chosen[0]} allow for its having been chosen." if len(chosen) == 1 else ""
            return [f"{listing(self.names[:2])} make the same calls.{why}", *self._on_areas()]
        found = self._on_loss() if self.rivals else self._on_one_figure()
        unknown = [self.names[n] for n in self.comparison.distinct[1:] if self.rivals and n not in self.rivals]
        left_out = [f"These data cannot show how {listing(unknown)} would do."] if unknown else []
        return [" ".join([*found, *left_out, *self._no_answers()]), *self._on_areas()]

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
        testing = [place for place in level if self.rows[place].figures["tests_used"][0]]
        closest = next((place for place in testing if self.comparison.trades[0, place]), level[0])
        trade_off = self._trade_off(closest)
        if not self.comparison.tested:
            return [self._tied(level), *trade_off]
        if trade_off and len(self.rivals) == 1:
            prices = "these costs" if self.objective.errors_priced else "equal costs"
            overall = f"At {prices} neither is clearly better: {self._against(closest, 0)}."
            return [self.lead + trade_off[0], *trade_off[1:], overall]
        return [self._unclear(level[0]), *(trade_off or self._one_figure_differs(level))]

    def _unweighed(self, better: int, worse: int) -> bool:
        """Whether the better rule is the dearer, with nothing to say if it is worth it."""
        return self.cost[better] > self.cost[worse] + TOLERANCE and not self.objective.names_winners

    def _won(self, winners: list[int], loser: int) -> str:
        winner, who, one = winners[0], self._named(winners), len(winners) == 1
        against, gain = self._against(winner, loser), self.loss[loser] - self.loss[winner]
        if self._unweighed(winner, loser):
            dearer = self.cost[winner] - self.cost[loser]
            return (
                f"{self.lead}{who} {'makes' if one else 'make'} fewer errors than {self.names[loser]}: {against}."
                f" But the tests cost {figure(dearer)} more a person, or {_rounded(dearer / gain, 4)} for each error"
                " avoided; `costs` says whether that is worth it."
            )
        beaten = self.names[loser]
        if loser and len(self.rivals) > 1:
            beaten = f"every other rule, the closest being {beaten}"
        more_open = self._unanswered(winner) - self._unanswered(loser)
        leaving = f", leaving {percent(self._unanswered(winner))} without an answer" if more_open > TOLERANCE else ""
        lead = self._lead_if_abstaining(more_open, gain)
        return f"{lead}{who} {'wins' if one else 'win'} over {beaten}: {against}{leaving}."

    def _unanswered(self, place: int) -> float:
        return 0.0 if self.objective.fills_gaps else float(self.rows[place].figures["inconclusive"][0])

    def _lead_if_abstaining(self, more_open: float, margin: float) -> str:
        """A win that comes only from the default price for giving no answer says so first."""
        costs, stated = self.comparison.evidence.all_costs, self.comparison.evidence.stated_costs
        price, dearest = float(costs.inconclusive[0]), float(max(costs.miss[0], costs.false_alarm[0]))
        if stated is None or stated.inconclusive is not None or more_open * (dearest - price) < margin:
            return self.lead
        cheap = f"giving no answer costs just {figure(price)} (`costs ... inconclusive` changes that), "
        return f"{self.lead.removesuffix(', ')} and {cheap}" if self.lead else f"Only if {cheap}"

    def _tied(self, level: list[int]) -> str:
        tied = [*level, 0]
        loss = f"{self._written(self.loss[0])} {self._unit(*tied)}"
        cheapest = [place for place in tied if not any(self._unweighed(place, other) for other in tied)]
        cheaper = f"; the tests cost least with {self._named(cheapest)}" if len(cheapest) < len(tied) else ""
        return f"{self.lead}{self._named(tied)} tie: {loss}{cheaper}{self._worse()}."

    def _unclear(self, closest: int) -> str:
        reference, rival = self.names[0], self.names[closest]
        if len(self.rivals) == 1:
            words = f"there is no clear difference between {rival} and {reference}"
        else:
            words = f"no rule is clearly better than {reference}; {rival} comes closest"
        return f"{self._opening(words)}: {self._against(closest, 0)}{self._worse()}."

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
            f"{self.names[sensitive]} is more sensitive ({self._shares('sens', sensitive, specific)}) and"
            f" {self.names[specific]} more specific ({self._shares('spec', specific, sensitive)})."
        ]
        figures = self.rows[rival].figures
        if not math.isnan(figures["break_even"][0]):
            tie, *ends = (_rounded(figures[name][0]) for name in with_intervals(["break_even"]) if name in figures)
            interval = f" ({self.interval} {ends[0]} to {ends[1]})" if ends else ""
            found.append(f"They break even where a miss costs {tie} false alarm{'s' if tie != '1' else ''}{interval}.")
        return found

    def _one_figure_differs(self, level: list[int]) -> list[str]:
        """A clear lead in one group can be lost in the noise of the other."""
        leads = ((name, n) for n in level for name in _MORE if self.comparison.clear_by_itself(name)[0, n])
        return [f"But {self._more(*lead)}."] if (lead := next(leads, None)) else []

    def _more(self, name: str, rival: int) -> str:
        self.comparison.speak_of(rival, name)
        ahead, behind = self._ahead_first(name, rival)
        shares = self._shares(name, ahead, behind, with_limits=True)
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
                return [f"{self._opening(unclear)}: {self._shares(name, best, 0, with_limits=True)}."]
        return [UNKNOWABLE]

    def on_margin(self, name: str, claims: list[Claim]) -> str:
        if not claims:
            return f"{name} cannot be judged against the margin, as it or the reference leaves cases undecided."
        margin, tested, parts = self.comparison.margin or 0, self.comparison.tested, []
        for claim in claims:
            worse = claim.high < -margin or not tested
            finding = "non-inferior" if claim.clear else "inferior" if worse else "not shown to be non-inferior"
            ends = f"; {self.interval} {hundredths(claim.low)} to {hundredths(claim.high)}" if tested else ""
            parts.append(f"is {finding} in {WORDS[claim.figure]} ({hundredths(claim.estimate)} points{ends})")
        opening = self._opening(f"against {self.names[0]}, at a margin of {figure(100 * margin)} points")
        return f"{opening}, {name} {', and '.join(parts)}."

    def standings(self, circular: bool) -> Standings:
        """With uncertain figures there is a winner only where the adjusted intervals support one."""
        comparison, losses = self.comparison, self.comparison.values("objective")
        places = [place for place in comparison.distinct if not (place and np.isnan(losses[:, place]).all())]
        losses, names = losses[:, places], [self.names[place] for place in places]
        winners = least(losses)
        if comparison.tested:
            clear = comparison.clear("objective")[:, places]
            contenders = clear & (losses < losses[:, :1])
            contenders[:, 0] = clear[:, 1:].all(1) & (len(places) > 1)
            winners = contenders & least(np.where(contenders, losses, np.inf))
        grid, crowned = comparison.evidence.grid, self.objective.names_winners
        return Standings(grid, names, losses, winners & (not circular), comparison.tested, crowned)

    def along_sweep(self, standings: Standings) -> tuple[str, Table]:
        """The verdict, and a table of the changes of winner."""
        evidence, models = self.comparison.evidence, [self.rows[place].model for place in self.comparison.distinct]
        exactly = None if standings.tested else pinned(evidence, models, standings.changes, self.objective)
        sentence, changes = standings.in_words(self.lead, exactly)
        return " ".join([sentence, *self._prices(), *self._trade_offs(), *self._no_answers()]), changes

    def _prices(self) -> list[str]:
        if self.objective.names_winners:
            return []
        prices = self.comparison.values("cost_per_error_avoided")[self.comparison.clear("objective")]
        if np.isnan(prices).all():
            return []
        span = " to ".join(dict.fromkeys(figure(end(prices), 1) for end in (np.nanmin, np.nanmax)))
        return [f"Each error avoided costs {span} in tests; `costs` says whether that is worth it."]

    def _trade_offs(self) -> list[str]:
        """Where nothing wins, a trade-off is still a finding."""
        hidden = self.comparison.trades & ~self.comparison.clear("objective")
        if not (self.comparison.tested and hidden.any()):
            return []
        rival = int(hidden.sum(0).argmax())
        self.comparison.speak_of(rival, "sens", "spec")
        rises = self.comparison.differences["sens"].value[:, rival] > 0
        usually = rises[hidden[:, rival]].mean() >= 0.5
        points = int((self.comparison.trades[:, rival] & (rises == usually)).sum())
        sensitive, specific = (self.names[place] for place in ((rival, 0) if usually else (0, rival)))
        at = "At every point" if points == len(rises) else f"At {counted(points, 'point')}"
        return [f"{at}, {sensitive} is more sensitive and {specific} more specific; `break_even` has where they tie."]

    def _no_answers(self) -> list[str]:
        """Beside a verdict that sets the gaps aside, how large they are."""
        rows, up_to = (self.rows[n] for n in self.comparison.distinct), "up to " if self.comparison.points > 1 else ""
        shares = {row.name: most for row in rows if (most := np.nanmax(row.figures["inconclusive"], initial=0))}
        if not (shares and self.objective.fills_gaps):
            return []
        if len(shares) > _MOST_NAMED:
            who = f"rules leave up to {percent(max(shares.values()))} unanswered (see `inconclusive`)"
        else:
            (first, share), *others = shares.items()
            rest = (f"{name} {up_to}{percent(share)}" for name, share in others)
            who = listing([f"{first} leaves {up_to}{percent(share)} unanswered", *rest])
        return [f"As it is, {who}; `costs ... inconclusive` would count that."]

    def cautions(self) -> list[Note]:
        """What a reader of the verdict should also know."""
        evidence, notes = self.comparison.evidence, []
        if self.lead and self.lead == evidence.proviso:
            advice = "`bounds` shows what holds whatever the dependence, and `correlate` states it"
            notes.append(hint("dependence_unknown", f"Real tests are often correlated: {advice}."))
        modal = any(made.rule.name == "modal" for made in rules_among(self.comparison.models))
        if self.comparison.points == 1 and not modal and not self.comparison.margin:
            costs, rate = evidence.all_costs, float(evidence.base_rate[0])
            blind = {"negative": rate * float(costs.miss[0]), "positive": (1 - rate) * float(costs.false_alarm[0])}
            call = min(blind, key=blind.__getitem__)
            if all(blind[call] < loss - TOLERANCE for loss in self.loss):
                amount = f"{self._written(blind[call])} {self._unit()}"
                notes.append(warning("beaten_by_no_test", f"Calling everyone {call} beats them all: {amount}."))
        return [*notes, *self._different_people(), evidence.cost_note()]

    def _different_people(self) -> list[Note]:
        """Why a difference in a share is not that of the two shares shown."""
        if not (abstaining := np.flatnonzero((self.comparison.values("inconclusive") > 0).any(0)).tolist()):
            return []
        text = f"With cases left undecided by {self._named(abstaining)}, differences in sens, spec and accuracy"
        if not self.comparison.evidence.with_gaps:
            return [method("different_people", f"{text} would be between different people, so they are NA.")]
        kind = warning if self.comparison.tested and not self.objective.fills_gaps else method
        return [kind("different_people", f"{text} are among those that both rules answer, or NA.")]

    def _written(self, loss: float, finer: int = 0) -> str:
        scale, loss = self.scale, round(loss, 12)
        if scale == 1:
            whole = len(str(int(abs(loss)))) * (abs(loss) >= 1)
            return figure(loss, max(1, self.comparison.evidence.settings.digits - whole) + finer)
        if not finer and (abs(loss) * scale >= 1.5 or loss == 0):
            return f"{round(loss, round(math.log10(scale))) * scale + 0.0:,.0f}"
        return figure(loss * scale, finer + 1)

    def _unit(self, *places: int) -> str:
        learned = ", by cross-validation" if any(self.rows[n].scored == "cross-validated" for n in places) else ""
        if self.objective.errors_priced:
            return f"in expected {self.objective.words} a person{learned}"
        wrong = "wrong or inconclusive" if any(map(self._unanswered, places)) else "wrong"
        return f"{wrong} calls in {self.scale:,} people{learned}"

    def _against(self, first: int, second: int) -> str:
        """One of the two is the reference."""
        one, other = self.loss[first], self.loss[second]
        differ = abs(one - other) > TOLERANCE
        finer = next((n for n in range(10) if differ and self._written(one, n) != self._written(other, n)), 0)
        text = f"{self._written(one, finer)} against {self._written(other, finer)} {self._unit(first, second)}"
        return f"{text} {self._limits('objective', first, second, self._written)}" if self.comparison.tested else text

    def _shares(self, name: str, first: int, second: int, with_limits: bool = False) -> str:
        """Sens or spec, to as many digits as tell the two apart."""
        one, other = self.comparison.values(name)[0, [first, second]].tolist()
        digits = next((digits for digits in range(1, 8) if percent(one, digits) != percent(other, digits)), 1)
        limits = self._limits(name, first, second, lambda end: percent(end).removesuffix("%"), " points")
        return f"{percent(one, digits)} against {percent(other, digits)}{f' {limits}' if with_limits else ''}"

    def _limits(self, name: str, first: int, second: int, written: Callable[[float], str], unit: str = "") -> str:
        found, rival = self.comparison.differences[name], max(first, second)
        low, high = float(found.low[0, rival]), float(found.high[0, rival])
        limits = " to ".join(map(written, (low, high) if first else (-high, -low)))
        allowing = f", allowing for {self.comparison.made:,} comparisons" if self.comparison.made > 1 else ""
        return f"({self.interval} for the difference {limits}{unit}{allowing})"


def _rounded(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= value < math.inf else f"{value:.{digits}g}"
