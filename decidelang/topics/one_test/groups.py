"""Whether sensitivity and specificity differ between the groups of `by`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.calls import NEWCOMBE
from decidelang.answers.paired_groups import PAIRED_GROUPS, are_paired, claim_among, paired_shares
from decidelang.core.notes import Method, warning
from decidelang.core.quantities import Quantity
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Table
from decidelang.core.words import hundredths, listing, p_phrase
from decidelang.data.subset import Subset
from decidelang.engine.estimate import Estimate, Family
from decidelang.engine.intervals import SIGNED_SHARE, Newcombe, Wilson
from decidelang.engine.plan import Plan
from decidelang.session.invocation import Invocation
from decidelang.session.models import NamedModel
from decidelang.sources.observed import Observed
from decidelang.stats.proportions import effective_size, p_of_equal_shares
from decidelang.topics.one_test.pictures import across_groups
from decidelang.topics.one_test.tables import SIDES, WORDS

_MOST_FINDINGS = 3
_GROUPS = Method(
    "Groups",
    "Sensitivity and specificity were compared between groups by Pearson's chi-squared test, or by Fisher's exact test"
    " where a cell expected fewer than five cases, at the effective sizes that any weights or clusters leave. A"
    " difference has Newcombe's interval, and is clear only where that and the test agree.",
    NEWCOMBE.sources,
)


class GroupBasis(NamedTuple):
    """Of one group: the rules that it learned by itself, and the most cases that its weights leave on each side.

    A group whose few errors are all light only seems to be precise. With clusters, `estimates` are by row of its table.
    """

    own: list[str]
    most: dict[str, float]
    plan: Plan
    estimates: dict[tuple[int, str], Estimate]

    @staticmethod
    def of(evidence: Observed, rules: Sequence[NamedModel]) -> "GroupBasis":
        study = evidence.first
        plan, own = study.cases.plan, [rule.name for rule in rules if (study.subset_of(rule) or Subset()).by]
        groups = zip(SIDES, (study.cases.present, ~study.cases.present))
        most = {side: plan.effective_size(group) for side, group in groups if plan.is_weighted and not plan.clusters}
        rows = product(evidence.points if plan.clusters else (), enumerate(rules), SIDES)
        estimates = {(at * len(rules) + n, side): evidence.estimates(rule, at)[side] for at, (n, rule), side in rows}
        return GroupBasis(own, most, plan, estimates)


@dataclass
class _Contrast:
    """One figure of one rule at one point, in each group that has it. Groups of the same people are `paired`."""

    lead: dict[str, Any]
    shares: dict[str, Wilson]
    paired: dict[str, Estimate]
    seed: int

    @cached_property
    def p_value(self) -> float:
        """Of its being the same in all."""
        values, sizes = np.reshape([each[:2] for each in self.shares.values()], (-1, 2)).T
        return p_of_equal_shares(values, sizes, self.seed) if len(values) > 1 else math.nan

    def claim(self, family: Family) -> Claim:
        """Of two groups, the second less the first. Where test and interval disagree, the cautious one holds."""
        names = self.lead["figure"], self.lead["rule"]
        if len(self.paired) > 1:
            return claim_among(family, *names, self.paired, partial(paired_shares, group=[*SIDES].index(names[0])))
        if len(self.shares) != 2:
            return family.test(*names, self.p_value)
        (first, second), level = self.shares.values(), family.each_level
        gap = Estimate(second.share - first.share, (Newcombe(second, first),), SIGNED_SHARE)
        (low, high), p_value = gap.limits(level), self.p_value
        if not p_value < 1 - level:
            low, high = min(low, 0.0), max(high, 0.0)
        elif not gap.side(level):
            p_value = gap.p_value()
        p_value = family.adjusted_p(p_value)
        family.claims.append(Claim(*names, "", gap.value, low, high, p_value, p_value < 1 - family.level))
        return family.claims[-1]


def between_groups(call: Invocation, result: Result, bases: Mapping[str, GroupBasis]) -> Result:
    level, notes = call.level, list(result.notes)
    if learned := list(dict.fromkeys(name for basis in bases.values() for name in basis.own)):
        text = f"Each group learned its own version of {listing(learned)}, so the groups are not compared on that."
        notes.append(warning("learned_in_groups", f"{text} Make one for everyone first, without `by`."))
    paired = are_paired(basis.plan for basis in bases.values())
    contrasts = _contrasts(call, result, bases, learned, paired)
    tested = list({tuple(each.shares.items()): each for each in contrasts if not math.isnan(each.p_value)}.values())
    family, lines, shown = call.family(len(tested)), list[dict[str, Any]](), list[dict[str, Any]]()
    first, second, *others = bases
    for each in contrasts:
        own, adjusted = each.claim(Family(1, level)), each.claim(Family(len(tested), level))
        gap = {} if others else own.columns("difference")
        lines.append({**each.lead, **gap, "p_value": own.p_value, "p_adjusted": adjusted.p_value})
        # As in the verdict, a paper's difference is the higher group less the lower.
        comparison = f"{first} minus {second}" if own.estimate < 0 else f"{second} minus {first}"
        lead = {} if others else {"comparison": comparison, **adjusted.columns("lead", own.estimate)}
        shown.append(each.lead | {"figure": WORDS[own.figure].capitalize(), **lead, "p_adjusted": adjusted.p_value})
    caption = "Differences between groups, allowing for every comparison"
    circular = any(note.key == "incorporation" for note in notes)
    claims = [(each, each.claim(family)) for each in tested if not circular]
    views, verdict = [*map(_with_zeros, result.shown)], [_verdict(claims)] if claims else []
    return replace(result, views=views, verdict=verdict, notes=notes, pictures=across_groups).adding(
        extra={"groups": Table.from_rows(lines)},
        views=[View(Table.from_rows(shown), "", caption, "paper", essential=True)] if tested else [],
        methods=[PAIRED_GROUPS if paired else _GROUPS],
        quantities={"lead": Quantity("Difference", "points")},
    )


def _with_zeros(view: View) -> View:
    """A group's view leaves out a count of gaps that it does not have, which stacking would show as unknown."""
    counts = {name: np.nan_to_num(view.table[name]) for name in ("no_outcome", "no_result") if name in view.table}
    return view._replace(table=view.table.with_columns(counts))


def _contrasts(
    call: Invocation, result: Result, bases: Mapping[str, GroupBasis], learned: list[str], paired: bool
) -> list[_Contrast]:
    settings, axes = call.state.settings, next(iter(result.groups.values())).axes
    found: dict[tuple[Any, ...], _Contrast] = {}
    for label, group in result.groups.items():
        rows: list[dict[str, Any]] = group.table.rows()
        for (place, row), side in product(enumerate(rows), SIDES):
            lead = {name: row[name] for name in (*axes, "rule")} | {"figure": side}
            contrast = found.setdefault(tuple(lead.values()), _Contrast(lead, {}, {}, settings.seed))
            if row[side] is not None and row["rule"] not in learned:
                size = effective_size(row[side], row[f"{side}_low"], row[f"{side}_high"], settings.level)
                contrast.shares[label] = Wilson(row[side], round(min(size, bases[label].most.get(side, size)), 6))
                contrast.paired.update({label: bases[label].estimates[place, side]} if paired else {})
    return [*found.values()]


def _verdict(claims: list[tuple[_Contrast, Claim]]) -> str:
    if len(claims) <= len(SIDES):
        return " ".join(_sentence(*each) for each in claims)
    ranked = sorted(claims, key=lambda each: each[1].p_value)
    if not (clear := [each for each in ranked if each[1].clear]):
        smallest = p_phrase(ranked[0][1].p_value)
        return f"No sensitivity or specificity clearly differs between the groups (smallest adjusted {smallest})."
    more = [f"{len(clear) - _MOST_FINDINGS:,} more differ; see `groups`."] if clear[_MOST_FINDINGS:] else []
    return " ".join([*(_sentence(*each) for each in clear[:_MOST_FINDINGS]), *more])


def _sentence(contrast: _Contrast, claim: Claim) -> str:
    point = list(contrast.lead.items())[:-2]
    lowest, *_, highest = sorted(contrast.shares.items(), key=lambda group: group[1].share)
    ends = [f"{hundredths(share.share)}% where {label}" for label, share in (highest, lowest)]
    where = f" at {', '.join(f'{axis} = {value:g}' for axis, value in point)}" if point else ""
    span, size = f"from {ends[1]} to {ends[0]}", "adjusted"
    if len(contrast.shares) == 2:
        gap, low, high = (100 * each for each in claim.turned(claim.estimate))
        span, size = " against ".join(ends), f"{gap:.1f} points; adjusted interval {low + 0.0:.1f} to {high:.1f},"
    differs = "differs" if claim.clear else "does not clearly differ"
    return f"The {WORDS[claim.figure]} of {claim.rule}{where} {differs}: {span} ({size} {p_phrase(claim.p_value)})."
