from dataclasses import replace

from decidelang.core.result import Result
from decidelang.session.answers.scoreboard import scoreboard
from decidelang.session.answers.sureness import with_best_rule
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.incorporation import incorporated, unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.rules_compared import rules_compared
from decidelang.session.statement import statement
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
    compared = rules_compared(call)
    evidence = evidence_for(call.state, compared.contenders)
    rows = compared.scored(call, lambda contender: evidence.score(contender, compared.contenders[0]))
    comparison, board = Comparison(evidence, rows, call.looks), scoreboard(evidence, rows)
    disagree, too_long = disagreements(evidence, [row.combination for row in rows])
    extra, detail = {**board.extra, "disagree": disagree}, {**board.detail, "stake": comparison.yardstick.name}
    if evidence.grid.points:
        standings = standings_of(comparison)
        if incorporated(call.state, evidence.tests):
            standings = standings._replace(winners=standings.winners & False)
        sentence, extra["changes"] = sweep_verdict(comparison, standings)
        detail["winners"] = standings.winner_names
    verdict = Verdict(comparison).sentences() if len(evidence.grid) == 1 else [sentence]
    notes = [*board.notes, *cautions(comparison), *too_long]
    result = replace(board, extra=extra, views=views(comparison, board), verdict=verdict, notes=notes, detail=detail)
    return unless_circular(with_best_rule(result, evidence, rows), call.state, evidence.tests)
