"""What `roc` says of its areas."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from decidelang.core.notes import Note, hint, warning
from decidelang.core.words import fixed, listing, percent
from decidelang.session.evidence.observed import Observed
from decidelang.stats.multiplicity import level_over_looks
from decidelang.topics.scoring.rankings import Ranking

Rows = Sequence[Mapping[str, Any]]


def verdict_on(evidence: Observed, markers: list[Ranking], tested: Rows, groups: int) -> list[str]:
    """Whatever it claims, it claims from the interval that it quotes, which holds over every pair and group."""
    level, pairs = evidence.settings.level, math.comb(len(markers), 2)
    looks = [f"{count} {what}" for count, what in ((pairs, "comparisons"), (groups, "groups")) if count > 1]
    allowing = f", allowing for {listing(looks)}" if looks else ""
    clear = {frozenset((pair["test"], pair["against"])) for pair in tested if pair["p_adjusted"] < 1 - level}
    words, level = f"{percent(level)} interval", level_over_looks(level, max(1, pairs) * groups)
    if pairs:
        return _compared(markers, clear, level, words, allowing)
    test, outcome, (area, (low, high)) = markers[0].test, evidence.outcome, markers[0].area(level)
    ending = ": not clearly better than chance" if low <= 0.5 <= high else ": worse than chance" * (high < 0.5)
    return [
        f"{test} ranks a person with {outcome} ahead of one without {percent(area)} of the time"
        f" ({words} {percent(low)} to {percent(high)}{allowing}){ending}."
    ]


def _compared(markers: list[Ranking], clear: set[frozenset[str]], level: float, words: str, allowing: str) -> list[str]:
    """Each pair is turned so that the marker with the greater area comes first."""
    gaps, fewer = {}, set()
    for pair in combinations(markers, 2):
        found = pair[0].against(pair[1], level)
        if found["n_paired"] < sum(pair[0].sample.cases):
            fewer.add(frozenset(one.test for one in pair))
        gap = found["auc_diff"], found["auc_diff_low"], found["auc_diff_high"]
        if not math.isnan(gap[1]):
            ahead, behind = pair if gap[0] >= 0 else pair[::-1]
            gaps[ahead.test, behind.test] = gap if gap[0] >= 0 else (-gap[0], -gap[2], -gap[1])
    if not gaps:
        return ["The data cannot tell the markers' areas apart."]
    wins, sure = [pair for pair in gaps if frozenset(pair) in clear], [pair for pair in gaps if gaps[pair][1] > 0]
    leader = max((ahead for ahead, _ in sure), key=[ahead for ahead, _ in wins].count, default=None)
    beaten = [behind for ahead, behind in dict.fromkeys(wins + sure) if ahead == leader]
    if leader is None:
        quoted = max(gaps, key=lambda pair: gaps[pair][0])
        claim = f"No marker is clearly better than another: {quoted[0]}'s area is above {quoted[1]}'s by"
    else:
        quoted = min((pair for pair in sure if pair[0] == leader), key=lambda pair: gaps[pair][0])
        nearest = f"above {quoted[1]}'s" if len(beaten) > 1 else "greater"
        claim = f"{leader} separates the groups better than {listing(beaten)}: its area is {nearest} by"
    size, low, high = map(fixed, gaps[quoted])
    among = " among the cases that have both" if frozenset(quoted) in fewer else ""
    level_with = [one.test for one in markers if leader and one.test not in (leader, *beaten)]
    rest = [f"It is not clearly better than {listing(level_with, 'or')}."] if level_with else []
    return [" ".join([f"{claim} {size}{among} ({words} {low} to {high}{allowing}).", *rest])]


def notes_on(rows: Rows) -> list[Note]:
    notes = []
    if gaps := [f"{row['test']} in {percent(row['inconclusive'])}" for row in rows if row["inconclusive"]]:
        notes.append(warning("no_value", f"No value for {listing(gaps)} of the cases; areas describe the rest."))
    if len(rows) > 1 and (unclear := [row["test"] for row in rows if row["auc_low"] <= 0.5 <= row["auc_high"]]):
        notes.append(warning("chance", f"Not clearly better than chance: {listing(unclear)}."))
    if leaning := [row["test"] for row in rows if row["auc"] < 0.5 and row["scored"] == "observed"]:
        text = (
            f"Lower values did better for {listing(leaning)}, but not clearly enough to turn the direction round. If"
            " you know beforehand that lower means positive, derive the negative of the marker and use that."
        )
        notes.append(hint("direction", text))
    text = "For a cut-off's sensitivity and specificity on new cases, declare it with `test NAME cut best`."
    return [*notes, hint("cut_best", text)]
