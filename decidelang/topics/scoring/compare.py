from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.combining import rules_compared
from decidelang.answers.incorporation import incorporated, unless_circular
from decidelang.answers.rule_pictures import About, of_compare
from decidelang.answers.scoreboard import scoreboard
from decidelang.answers.sureness import with_best_rule
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Deferred, Table, interval_columns
from decidelang.core.vector import MISSING, Vector
from decidelang.core.words import figure
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import formulas_among
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.tables import disagreements, screen_views, with_paper_views
from decidelang.topics.scoring.verdict import WORDS, Verdict

_NON_INFERIORITY = Method(
    "Non-inferiority",
    "A rule was non-inferior in sensitivity, or in specificity, if the lower limit of the two-sided interval of its"
    " difference from the reference lay above minus the margin.",
)


@statement(
    syntax="compare [REFERENCE] [RULES] [margin SHARE]",
    options={"margin": "by how much a rule's sens or spec may fall short of the reference's, for non-inferiority"},
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote A B C\ncompare ttb",
    rest="combination",
    query=True,
)
def run_compare(call: Invocation) -> Result:
    """Set the rules, combinations or single tests named against the first one named.

    With one name, every combination made so far is set against it; with more, those made of the same tests as a named
    rule. Alone, `compare` sets every rule that applies against `ttb`. The verdict rests on `loss` or, when tests and
    errors both have costs, on `total`. On data it calls a difference only when its interval supports it, allowing for
    every rule, group and sweep point. The extra table `disagree` lists the patterns on which the rules differ, and
    under a sweep `changes` lists where the winner changes.

    With `margin`, the verdict is whether each rule is no worse than the first by that much, in `sens` and in `spec`.
    """
    margin = _margin(call)
    if (other := _of_another_kind(call)) is not None:
        if margin:
            raise DecideError("`margin` is for tests and rules with a yes/no outcome.", "Leave it out.")
        return other
    comparison = Comparison(call, rules_compared(call), margin)
    evidence, rows, verdict = comparison.evidence, comparison.rows, Verdict(comparison)
    board, winners = scoreboard(evidence, rows), None
    extra = Deferred({**board.extra, "disagree": disagreements(call, comparison)})
    if evidence.grid.points:
        standings = verdict.standings(circular=bool(incorporated(call.state, evidence.tests)))
        (sentence, extra["changes"]), winners = verdict.along_sweep(standings), standings.winner_names
    result = replace(
        board,
        extra=extra,
        views=screen_views(comparison, board),
        verdict=verdict.sentences() if comparison.points == 1 else [sentence],
        claims=comparison.claims,
        notes=[*board.notes, *verdict.cautions()],
        methods=[board.methods[0], *comparison.methods, *board.methods],
        pictures=partial(of_compare, About.of(evidence, rows), comparison.objective.name, winners),
    )
    result = with_paper_views(verdict, result)
    result = (
        _non_inferiority(verdict, result) if margin else with_best_rule(result, evidence, rows, comparison.distinct)
    )
    return unless_circular(result, call.state, evidence.tests)


def _of_another_kind(call: Invocation) -> Result | None:
    """Judges, formulas for a number, and rules in simulated worlds are not compared by their calls on cases."""
    state, first = call.state, call.names[0].span.text if call.names else ""
    if first == "judges" and first not in (*state.tests, *state.models, *state.rules):
        from decidelang.topics.judges.compare import compared_with_judges

        return compared_with_judges(call)
    if state.worlds is not None:
        from decidelang.answers.in_worlds import compared_in_worlds

        return compared_in_worlds(call, rules_compared(call))
    if state.data and not state.data.outcome and formulas_among(state.models.values()) and first not in state.tests:
        from decidelang.sources.reading import predicts_number
        from decidelang.topics.formulas.numbers import compared_on_a_number

        return compared_on_a_number(call) if predicts_number(state.data) else None
    return None


def _margin(call: Invocation) -> float | None:
    if (node := call.options.get("margin")) is None:
        return None
    if not isinstance(margin := call.figure(node, "margin", 0, 1), float) or not 0 < margin <= 0.5:
        problem = "The margin must be one share, above 0 and at most .5."
        raise DecideError(problem, "For five points, `margin .05`.", node.span)
    return margin


def _non_inferiority(verdict: Verdict, result: Result) -> Result:
    """Whether each rule is no worse than the reference, by the margin."""
    comparison, (reference, *rivals) = verdict.comparison, verdict.names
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
    claims, said = Table.stacked(parts), []
    if comparison.points == 1:
        each = [Claim._make(row.values()) for row in claims.select(Claim._fields).rows()]
        said = [verdict.on_margin(name, [claim for claim in each if claim.rule == name]) for name in rivals]
    views = [result.shown_on("screen")[0], result.shown_on("paper")[0], view]
    result = replace(result, table=result.table.with_columns(answers), views=views, verdict=said, claims=claims)
    return result.adding(methods=[_NON_INFERIORITY])
