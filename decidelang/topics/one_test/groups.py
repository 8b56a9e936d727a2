"""Whether sensitivity and specificity differ between the groups of `by`."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import hundredths, listing, p_phrase
from decidelang.session.invocation import Invocation
from decidelang.stats.multiplicity import Estimate, adjusted
from decidelang.stats.proportions import difference, p_of_equal_shares
from decidelang.topics.one_test.figures import SIDES, WORDS, estimate
from decidelang.topics.one_test.methods import GROUPS
from decidelang.topics.one_test.pictures import across_groups

_MOST_FINDINGS = 3
_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class _Contrast(NamedTuple):
    """One figure of one rule at one point, in each group that has it."""

    lead: dict[str, Any]
    shares: dict[str, Estimate]
    p_value: float

    @property
    def gap(self) -> Estimate:
        """The second group less the first."""
        return difference(*reversed(self.shares.values())) if len(self.shares) == 2 else _UNKNOWN


def with_differences(call: Invocation, result: Result) -> Result:
    level, notes = call.state.settings.level, list(result.notes)
    learned = list(dict.fromkeys(row["rule"] for row in result.table.rows() if row.get("n_fitted") is not None))
    if learned:
        text = f"Each group learned its own version of {listing(learned)}, so the groups are not compared on that."
        notes.append(warning("learned_in_groups", f"{text} Fix the cut-off or rule first."))
    contrasts = _contrasts(call, result, learned)
    tested = list({tuple(each.shares.items()): each for each in contrasts if not math.isnan(each.p_value)}.values())
    lines = []
    for each in contrasts:
        gap = (
            dict(zip(("difference", "difference_low", "difference_high"), each.gap)) if len(result.groups) == 2 else {}
        )
        lines.append({**each.lead, **gap, "p_value": each.p_value, "p_adjusted": _allowing(each, tested, level)[1]})
    table = Table.from_rows(lines)
    first, second, *_ = result.groups
    caption = "Differences between groups" + f": {second}, less {first}" * (len(result.groups) == 2)
    circular = any(note.key == "incorporation" for note in notes)
    named = table.with_columns({"figure": [WORDS[side].capitalize() for side in table["figure"]]})
    return replace(
        result,
        extra={**result.extra, "groups": table},
        views=[*map(_with_zeros, result.shown), *[View(named, caption=caption, only="paper")] * bool(tested)],
        verdict=[_verdict(tested, level)] if tested and not circular else [],
        notes=notes,
        methods=[*result.methods, GROUPS],
        pictures=across_groups,
    )


def _with_zeros(view: View) -> View:
    """A group's view leaves out a count of gaps that it does not have, which stacking would show as unknown."""
    counts = {name: np.nan_to_num(view.table[name]) for name in ("no_outcome", "no_result") if name in view.table}
    return view._replace(table=view.table.with_columns(counts))


def _contrasts(call: Invocation, result: Result, learned: list[Any]) -> list[_Contrast]:
    settings, axes = call.state.settings, next(iter(result.groups.values())).axes
    found: dict[tuple[Any, ...], dict[str, Estimate]] = {}
    for label, group in result.groups.items():
        for row in group.table.rows():
            for side in SIDES:
                shares = found.setdefault((*(row[axis] for axis in axes), row["rule"], side), {})
                if row[side] is not None and row["rule"] not in learned:
                    shares[label] = estimate(row, side)

    def p_value(side: str, shares: dict[str, Estimate]) -> float:
        most = [result.groups[label].detail["sizes_by_weight"][side] for label in shares]
        return p_of_equal_shares([*shares.values()], most, settings.level, settings.seed) if most[1:] else math.nan

    names = (*axes, "rule", "figure")
    return [_Contrast(dict(zip(names, key)), shares, p_value(key[-1], shares)) for key, shares in found.items()]


def _allowing(contrast: _Contrast, looks: list[_Contrast], level: float) -> tuple[Estimate, float]:
    """The difference and the p value, allowing for every rule, figure and point."""
    if len(contrast.shares) == 2:
        return adjusted(contrast.gap, contrast.p_value, len(looks), level)
    return _UNKNOWN, contrast.p_value if math.isnan(contrast.p_value) else 1 - (1 - contrast.p_value) ** len(looks)


def _verdict(tested: list[_Contrast], level: float) -> str:
    ranked = sorted(tested, key=lambda each: _allowing(each, tested, level)[1])
    clear = [each for each in ranked if _allowing(each, tested, level)[1] < 1 - level]
    if len(tested) <= len(SIDES):
        return " ".join(_sentence(each, tested, level) for each in tested)
    if not clear:
        smallest = p_phrase(_allowing(ranked[0], tested, level)[1])
        return f"No sensitivity or specificity clearly differs between the groups (smallest adjusted {smallest})."
    more = [f"{len(clear) - _MOST_FINDINGS:,} more differ; see `groups`."] * (len(clear) > _MOST_FINDINGS)
    return " ".join([*(_sentence(each, tested, level) for each in clear[:_MOST_FINDINGS]), *more])


def _sentence(contrast: _Contrast, tested: list[_Contrast], level: float) -> str:
    (gap, p_value), (*point, rule, side) = _allowing(contrast, tested, level), contrast.lead.items()
    lowest, *_, highest = sorted(contrast.shares.items(), key=lambda group: group[1].value)
    ends = [f"{hundredths(share.value)}% where {label}" for label, share in (highest, lowest)]
    where = f" at {', '.join(f'{axis} = {value:g}' for axis, value in point)}" if point else ""
    differs = "differs" if p_value < 1 - level else "does not clearly differ"
    size = "adjusted"
    if len(contrast.shares) == 2:
        low, high = sorted(math.copysign(100, gap.value) * end for end in gap[1:])
        size = f"{abs(100 * gap.value):.1f} points; adjusted interval {low:.1f} to {high:.1f},"
    span = " against ".join(ends) if len(contrast.shares) == 2 else f"from {ends[1]} to {ends[0]}"
    return f"The {WORDS[side[1]]} of {rule[1]}{where} {differs}: {span} ({size} {p_phrase(p_value)})."
