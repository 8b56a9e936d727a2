from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.incorporation import incorporated, unless_circular
from decidelang.answers.rule_pictures import About, of_compare
from decidelang.answers.rules_compared import rules_compared
from decidelang.answers.scoreboard import scoreboard
from decidelang.answers.standings import Standings, least, pinned
from decidelang.answers.sureness import with_best_rule
from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import counted, figure
from decidelang.session.invocation import Invocation
from decidelang.session.models import formulas_among
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.margin import margin_of, non_inferiority
from decidelang.topics.scoring.tables import disagreements, screen_views, with_paper_views
from decidelang.topics.scoring.verdict import Verdict, cautions, no_answers, proviso


@statement(
    syntax="compare [REFERENCE] [RULES] [margin SHARE]",
    options={"margin": "by how much a rule's sens or spec may fall short of the reference's, for non-inferiority"},
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote A B C\ncompare ttb",
    first="combination",
    rest="combination",
    optional=True,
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
    margin = margin_of(call)
    if (other := _of_another_kind(call)) is not None:
        if margin:
            raise DecideError("`margin` is for tests and rules with a yes/no outcome.", "Leave it out.")
        return other
    compared = rules_compared(call)
    evidence = evidence_for(call.state, compared.contenders)
    comparison = Comparison(evidence, compared.applicable(call, evidence), call.questions, margin)
    rows, circular = comparison.rows, incorporated(call.state, evidence.tests)
    board, winners = scoreboard(evidence, rows), None
    disagree, too_long = disagreements(evidence, comparison.models)
    extra = {**board.extra, "disagree": disagree}
    if evidence.grid.points:
        standings = standings_of(comparison)
        standings = standings._replace(winners=standings.winners & (not circular))
        (sentence, extra["changes"]), winners = sweep_verdict(comparison, standings), standings.winner_names
    result = replace(
        board,
        extra=extra,
        views=screen_views(comparison, board),
        verdict=Verdict(comparison).sentences() if comparison.points == 1 else [sentence],
        claims=comparison.claims,
        notes=[*board.notes, *cautions(comparison), *too_long],
        methods=[board.methods[0], *comparison.methods, *board.methods],
        pictures=partial(of_compare, About.of(evidence, rows), comparison.objective.name, winners),
    )
    result = with_paper_views(comparison, result)
    if margin:
        return unless_circular(non_inferiority(comparison, result), call.state, evidence.tests)
    return unless_circular(with_best_rule(result, evidence, rows, comparison.distinct), call.state, evidence.tests)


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


def sweep_verdict(comparison: Comparison, standings: Standings) -> tuple[str, Table]:
    exactly = None
    if not standings.tested:
        combinations = [comparison.models[place] for place in comparison.distinct]
        exactly = pinned(comparison.evidence, combinations, standings.changes, comparison.objective)
    sentence, changes = standings.in_words(proviso(comparison), exactly)
    return " ".join([sentence, *_prices(comparison), *_trade_offs(comparison), *no_answers(comparison)]), changes


def standings_of(comparison: Comparison) -> Standings:
    """With uncertain figures there is a winner only where the adjusted intervals support one."""
    losses = comparison.values("objective")
    places = [place for place in comparison.distinct if not (place and np.isnan(losses[:, place]).all())]
    losses, names = losses[:, places], [comparison.rows[place].name for place in places]
    winners = least(losses)
    if comparison.tested:
        clear = comparison.clear("objective")[:, places]
        contenders = clear & (losses < losses[:, :1])
        contenders[:, 0] = clear[:, 1:].all(1) & (len(places) > 1)
        winners = contenders & least(np.where(contenders, losses, np.inf))
    grid, crowned = comparison.evidence.grid, comparison.objective.names_winners
    return Standings(grid, names, losses, winners, comparison.tested, crowned)


def _prices(comparison: Comparison) -> list[str]:
    if comparison.objective.names_winners:
        return []
    prices = np.column_stack([row.figures["cost_per_error_avoided"] for row in comparison.rows])
    prices = prices[comparison.clear("objective") & ~np.isnan(prices)]
    if not len(prices):
        return []
    span = " to ".join(dict.fromkeys(figure(price, 1) for price in (prices.min(), prices.max())))
    return [f"Each error avoided costs {span} in tests; `costs` says whether that is worth it."]


def _trade_offs(comparison: Comparison) -> list[str]:
    """Where nothing wins, a trade-off is still a finding."""
    hidden = comparison.trades & ~comparison.clear("objective")
    if not (comparison.tested and hidden.any()):
        return []
    rival = int(hidden.sum(0).argmax())
    comparison.speak_of(rival, "sens", "spec")
    rises = comparison.differences["sens"].value[:, rival] > 0
    usually = rises[hidden[:, rival]].mean() >= 0.5
    points = int((comparison.trades[:, rival] & (rises == usually)).sum())
    sensitive, specific = (comparison.rows[place].name for place in ((rival, 0) if usually else (0, rival)))
    where = "every point" if points == len(rises) else counted(points, "point")
    return [f"At {where}, {sensitive} is more sensitive and {specific} more specific; `break_even` has where they tie."]
