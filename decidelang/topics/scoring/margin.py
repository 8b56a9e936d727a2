"""Whether a rule is no worse than the reference, by a stated margin."""

from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Method
from decidelang.core.quantities import interval_columns
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Vector
from decidelang.core.words import figure, hundredths, percent
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.verdict import WORDS, proviso

_NON_INFERIORITY = Method(
    "Non-inferiority",
    "A rule was non-inferior in sensitivity, or in specificity, if the lower limit of the two-sided interval of its"
    " difference from the reference lay above minus the margin.",
)


def margin_of(call: Invocation) -> float | None:
    if (node := call.options.get("margin")) is None:
        return None
    if not isinstance(margin := call.figure(node, "margin", 0, 1), float) or not 0 < margin <= 0.5:
        problem = "The margin must be one share, above 0 and at most .5."
        raise DecideError(problem, "For five points, `margin .05`.", node.span)
    return margin


def non_inferiority(comparison: Comparison, result: Result) -> Result:
    reference, *rivals = (row.name for row in comparison.rows)
    is_rival, answers, shown, parts = np.arange(len(comparison.rows)) > 0, {}, dict[str, object](), []
    for side in WORDS:
        found = comparison.no_worse(side)
        known, name = is_rival & ~np.isnan(found.low), f"{side}_noninferior"
        answers[name] = Vector("logical", np.where(known, found.clear, MISSING).astype(np.int8).ravel())
        shown |= interval_columns(f"{side}_diff", found[: 3 if comparison.tested else 1]) | {name: answers[name]}
        parts.append(comparison.claims_of(side, found, known))
    table = result.table.select([*result.axes, "rule"]).with_columns(shown)
    table, title = some_points(table.take(np.tile(is_rival, comparison.points)), comparison.points)
    against = f"Against {reference}, with a margin of {figure(100 * (comparison.margin or 0))} points"
    view = View(table, "; ".join(filter(None, [against, title])), against, essential=True)
    claims, verdict = Table.stacked(parts), []
    if comparison.points == 1:
        each = [Claim._make(row.values()) for row in claims.select(Claim._fields).rows()]
        verdict = [_verdict(comparison, name, [claim for claim in each if claim.rule == name]) for name in rivals]
    views = [result.shown_on("screen")[0], result.shown_on("paper")[0], view]
    result = replace(result, table=result.table.with_columns(answers), views=views, verdict=verdict, claims=claims)
    return replace(result, methods=[*result.methods, _NON_INFERIORITY])


def _verdict(comparison: Comparison, name: str, claims: list[Claim]) -> str:
    if not claims:
        return f"{name} cannot be judged against the margin, as it or the reference leaves cases undecided."
    margin, parts = comparison.margin or 0, []
    for claim in claims:
        worse = claim.high < -margin or not comparison.tested
        finding = "non-inferior" if claim.clear else "inferior" if worse else "not shown to be non-inferior"
        ends = f"; {percent(comparison.level)} interval {hundredths(claim.low)} to {hundredths(claim.high)}"
        points = f"{hundredths(claim.estimate)} points{ends if comparison.tested else ''}"
        parts.append(f"is {finding} in {WORDS[claim.figure]} ({points})")
    opening = f"{proviso(comparison)}against" if proviso(comparison) else "Against"
    findings = f"{name} {', and '.join(parts)}"
    return f"{opening} {claims[0].against}, at a margin of {figure(100 * margin)} points, {findings}."
