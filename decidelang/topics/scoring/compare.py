from dataclasses import replace
from functools import partial

from decidelang.answers import rule_pictures
from decidelang.answers.incorporation import incorporated, unless_circular
from decidelang.answers.rule_pictures import About
from decidelang.answers.rules_compared import rules_compared
from decidelang.answers.scoreboard import scoreboard
from decidelang.answers.sureness import with_best_rule
from decidelang.core.result import Result
from decidelang.session.invocation import Invocation
from decidelang.session.models import formulas_among
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.topics.scoring.compare_views import views
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.disagreements import disagreements
from decidelang.topics.scoring.sweep_verdict import standings_of, sweep_verdict
from decidelang.topics.scoring.verdict import Verdict, cautions


@statement(
    syntax="compare [REFERENCE] [RULES]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote A B C\ncompare ttb",
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """Set the rules, combinations or single tests named against the first one named.

    With one name, every combination made so far is set against it; with more, those made of the same tests as a named
    rule. Alone, `compare` sets every rule that applies against `ttb`. The verdict rests on `loss` or, when tests and
    errors both have costs, on `total`. On data it calls a difference only when its interval supports it, allowing for
    every rule, group and sweep point. The extra table `disagree` lists the patterns on which the rules differ, and
    under a sweep `changes` lists where the winner changes.
    """
    if (other := _of_another_kind(call)) is not None:
        return other
    compared = rules_compared(call)
    evidence = evidence_for(call.state, compared.contenders)
    rows = compared.scored(call, lambda model: evidence.score(model, compared=True))
    comparison = Comparison(evidence, rows, call.questions)
    board, winners = scoreboard(evidence, rows), None
    disagree, too_long = disagreements(evidence, [row.model for row in rows])
    extra = {**board.extra, "disagree": disagree}
    if evidence.grid.points:
        standings = standings_of(comparison)
        if incorporated(call.state, evidence.tests):
            standings = standings._replace(winners=standings.winners & False)
        (sentence, extra["changes"]), winners = sweep_verdict(comparison, standings), standings.winner_names
    result = replace(
        board,
        extra=extra,
        views=views(comparison, board),
        verdict=Verdict(comparison).sentences() if len(evidence.grid) == 1 else [sentence],
        claims=comparison.claims,
        notes=[*board.notes, *cautions(comparison), *too_long],
        methods=[board.methods[0], *comparison.methods, *board.methods],
        pictures=partial(rule_pictures.of_compare, About.of(evidence, rows), comparison.objective.name, winners),
    )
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
