"""Which rule wins, in one sentence that claims no more than the figures do."""

import math
from collections.abc import Sequence

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import figure, listing, percent
from decidelang.session.answers.frequencies import crowd
from decidelang.session.evidence.base import Evidence, Row
from decidelang.session.state import DataTest


def adjust_for_many(rows: Sequence[Row]) -> None:
    """Give the rows after the reference Holm-adjusted p values, where the evidence is uncertain."""
    name = next((name for name in ("p_value", "_p") if name in rows[-1].figures), None)
    if name is None:
        return
    from decidelang.stats.multiplicity import holm

    raw = np.column_stack([row.figures[name] for row in rows])
    raw[:, 0] = np.nan
    for row, adjusted in zip(rows, np.array([holm(point) for point in raw]).T):
        row.figures["p_adjusted" if name == "p_value" else "_p_adjusted"] = adjusted


def clearly_differs(row: Row, level: float) -> Array:
    """The points at which a row's loss differs from the reference's by more than chance would explain."""
    figures = row.figures
    if "loss_diff_low" not in figures:
        return np.abs(figures["loss_diff"]) > 0
    adjusted = figures["p_adjusted" if "p_adjusted" in figures else "_p_adjusted"]
    return (adjusted < 1 - level) & ((figures["loss_diff_low"] > 0) | (figures["loss_diff_high"] < 0))


def verdict(evidence: Evidence, rows: Sequence[Row]) -> str:
    """For one point. The first row is the reference."""
    reference, others = rows[0], sorted(rows[1:], key=lambda row: round(_at(row, "loss"), 9))
    if math.isnan(_at(others[0], "loss_diff")):
        return "No rule can be called better: the way outcomes were checked biases the comparison."
    clear = [row for row in others if clearly_differs(row, evidence.state.settings.level)[0]]
    better = [row for row in clear if _at(row, "loss_diff") < 0]
    level = [row for row in others if row not in clear]
    lead = proviso(evidence, rows)
    if better:
        best = [row for row in better if _at(row, "loss") <= _at(better[0], "loss") + TOLERANCE]
        wins = f"{listing(row.name for row in best)} {'wins' if len(best) == 1 else 'win'} over {reference.name}"
        who = "" if _same_trade(best) else f" ({best[0].name})"
        return _won(evidence, lead, wins, best[0], reference, who)
    if not level:
        beaten = others[0].name if len(others) == 1 else f"every other rule, the closest being {others[0].name}"
        return _won(evidence, lead, f"{reference.name} wins over {beaten}", reference, others[0])
    worse = f"; {listing(row.name for row in clear)} {'does' if len(clear) == 1 else 'do'} worse" if clear else ""
    if "loss_diff_low" not in reference.figures:
        names = listing([*(row.name for row in level), reference.name])
        trade = _trade(level[0], reference, f" ({level[0].name})")
        return f"{lead}{names} tie: {_amount(evidence, _at(reference, 'loss'))} {_unit(evidence, rows)}{trade}{worse}."
    if len(others) == 1:
        unclear = f"there is no clear difference between {level[0].name} and {reference.name}"
    else:
        unclear = (
            f"no rule is clearly better than {reference.name}, allowing for {len(others)} comparisons; {level[0].name}"
            " comes closest"
        )
    sentence = f"{lead}{unclear}: {_losses(evidence, level[0], reference)}{worse}."
    return sentence[0].upper() + sentence[1:]


def proviso(evidence: Evidence, rows: Sequence[Row]) -> str:
    """Tests that are only set side by side, and not combined, need no assumption about their dependence."""
    return evidence.proviso if any(len(row.combination.tests) > 1 for row in rows) else ""


def _won(evidence: Evidence, lead: str, wins: str, winner: Row, loser: Row, who: str = "") -> str:
    """A win that comes only from a low default price for giving no answer says so first."""
    costs, stated = evidence.costs(evidence.tests, evidence.grid), evidence.state.costs
    price, dearest = float(costs.inconclusive[0]), float(max(costs.miss[0], costs.false_alarm[0]))
    at_risk = (_at(winner, "inconclusive") - _at(loser, "inconclusive")) * (dearest - price)
    if stated is not None and stated.inconclusive is None and at_risk >= _at(loser, "loss") - _at(winner, "loss"):
        cheap = f"giving no answer costs just {figure(price)} (`costs ... inconclusive` changes that), "
        lead = f"{lead.removesuffix(', ')} and {cheap}" if lead else f"Only if {cheap}"
    return f"{lead}{wins}: {_losses(evidence, winner, loser)}{_trade(winner, loser, who)}."


def _at(row: Row, name: str) -> float:
    return float(row.figures[name][0])


def _same_trade(rows: Sequence[Row]) -> bool:
    return all(abs(_at(row, name) - _at(rows[0], name)) <= TOLERANCE for row in rows for name in ("sens", "spec"))


def _scale(evidence: Evidence) -> int:
    return crowd(float(evidence.base_rate[0])) if evidence.state.costs is None else 1


def _amount(evidence: Evidence, loss: float, finer: int = 0) -> str:
    scale = _scale(evidence)
    loss = round(loss, 12)
    if scale == 1:
        return figure(loss, evidence.state.settings.digits + finer)
    return (
        f"{round(loss, round(math.log10(scale))) * scale:,.0f}"
        if not finer and (abs(loss) * scale >= 1.5 or loss == 0)
        else figure(loss * scale, finer + 1)
    )


def _unit(evidence: Evidence, rows: Sequence[Row]) -> str:
    if evidence.state.costs is not None:
        return "in expected loss a person"
    undecided = any(_at(row, "inconclusive") for row in rows)
    return f"{'wrong or inconclusive' if undecided else 'wrong'} calls in {_scale(evidence):,} people"


def _losses(evidence: Evidence, first: Row, second: Row) -> str:
    losses = _at(first, "loss"), _at(second, "loss")
    distinct = abs(losses[0] - losses[1]) > TOLERANCE
    finer = next((n for n in range(10) if len({_amount(evidence, loss, n) for loss in losses}) > distinct), 0)
    text = (
        f"{_amount(evidence, losses[0], finer)} against {_amount(evidence, losses[1], finer)}"
        f" {_unit(evidence, [first, second])}"
    )
    if "loss_diff_low" not in first.figures:
        return text
    low, high = (_at(first, f"loss_diff_{end}") for end in ("low", "high"))
    if low == high == 0:
        low, high = -_at(second, "loss_diff_high"), -_at(second, "loss_diff_low")
    interval = f"{percent(evidence.state.settings.level)} interval for the difference"
    return f"{text} ({interval} {_amount(evidence, low)} to {_amount(evidence, high)})"


def _told_apart(first: float, second: float) -> str:
    digits = next((digits for digits in range(1, 8) if percent(first, digits) != percent(second, digits)), 8)
    return f"{percent(first, digits)} against {percent(second, digits)}"


def _trade(winner: Row, loser: Row, who: str = "") -> str:
    """What the winner gives up, in accuracy or in the cost of testing."""
    changes = {name: _at(winner, name) - _at(loser, name) for name in ("sens", "spec")}
    words = {"sens": "sensitivity", "spec": "specificity"}
    parts = []
    if min(changes.values()) < -TOLERANCE < TOLERANCE < max(changes.values()):
        down, up = (
            f"{words[n]} ({_told_apart(_at(winner, n), _at(loser, n))})"
            for n in sorted(changes, key=changes.__getitem__)
        )
        parts.append(f"trading {down} for {up}")
    if _at(winner, "inconclusive") > _at(loser, "inconclusive") + TOLERANCE:
        parts.append(f"leaving {percent(_at(winner, 'inconclusive'))} without an answer")
    dearer = _at(winner, "cost") - _at(loser, "cost")
    if dearer > TOLERANCE:
        parts.append(f"with tests that cost {figure(dearer)} more a person")
    return f", {', '.join(parts)}{who}" if parts else ""


def cautions(evidence: Evidence, rows: Sequence[Row]) -> list[str]:
    """What a reader of the verdict should also know."""
    notes = []
    if proviso(evidence, rows):
        notes.append(
            "Real tests are often correlated: `bounds` shows what holds whatever the dependence, and `correlate`"
            " states it."
        )
    if len(evidence.grid) == 1 and not any(row.combination.rule.name == "modal" for row in rows):
        costs, rate = evidence.costs(evidence.tests, evidence.grid), float(evidence.base_rate[0])
        blind = {"negative": rate * float(costs.miss[0]), "positive": (1 - rate) * float(costs.false_alarm[0])}
        call = min(blind, key=blind.__getitem__)
        if blind[call] < min(_at(row, "loss") for row in rows) - TOLERANCE:
            notes.append(
                f"Calling everyone {call}, with no test, would beat them all: {_amount(evidence, blind[call])}"
                f" {_unit(evidence, [])}."
            )
    if len(evidence.grid) > 1 and any(
        isinstance(t, DataTest) and t.expression.axes for t in map(evidence.state.tests.get, evidence.tests)
    ):
        notes.append(
            f"Each of the {len(evidence.grid):,} points is tested by itself, so a few wins can be chance, and the best"
            " point is flattered. `cut best` scores the choice of a cut-off on unseen cases."
        )
    return [*notes, evidence.cost_note()]
