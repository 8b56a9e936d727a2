from dataclasses import replace

from decidelang.core.result import Result
from decidelang.session.answers.scoreboard import scoreboard
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.rules_compared import rules_compared
from decidelang.session.statement import statement
from decidelang.topics.scoring.disagreements import disagreements
from decidelang.topics.scoring.sweep_verdict import standings_of, sweep_verdict
from decidelang.topics.scoring.verdict import adjust_for_many, cautions, verdict


@statement(
    syntax="compare [REFERENCE] [RULES]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote A B C\ncompare ttb",
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """Set every combination made so far, and any further rules named, against the first one named.

    That may be a rule, a combination or a single test. Alone, `compare` sets every rule that applies against `ttb`.
    The verdict rests on `loss`; on data it calls a difference only when its interval supports it, allowing for the
    number of rules compared. The extra table `disagree` lists the patterns on which the rules differ, and under a
    sweep `changes` lists where the winner changes.
    """
    compared = rules_compared(call)
    evidence = evidence_for(call.state, compared.contenders)
    rows = compared.scored(call, lambda contender: evidence.score(contender, compared.contenders[0]))
    adjust_for_many(rows)
    result = scoreboard(evidence, rows)
    disagree, too_long = disagreements(evidence, [row.combination for row in rows])
    extra = {**result.extra, "disagree": disagree}
    if evidence.grid.points:
        standings = standings_of(evidence, rows)
        sentence, extra["changes"] = sweep_verdict(evidence, rows, standings)
        result = replace(result, detail={**result.detail, "winners": standings.winner_names})
    if len(evidence.grid) == 1:
        sentence = verdict(evidence, rows)
    result = replace(
        result, extra=extra, verdict=[sentence], notes=[*result.notes, *cautions(evidence, rows), *too_long]
    )
    return unless_circular(result, call.state, evidence.tests)
