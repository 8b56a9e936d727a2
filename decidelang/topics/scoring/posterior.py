import numpy as np

from decidelang.accuracy.strategy import Fitted
from decidelang.core.result import Result, View
from decidelang.core.vector import Vector
from decidelang.core.words import crowd, people, percent
from decidelang.plugin.rule import Rule
from decidelang.session.answers.scoreboard import some_points
from decidelang.session.combination import Combination, alone
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.stats.arithmetic import ratio


@statement(
    syntax="posterior TEST+ TEST- ...",
    example="base_rate .1\ntest A B C sens .7 spec .7\nposterior A+ B- C+",
    first="result",
    rest="result",
    query=True,
)
def run(call: Invocation) -> Result:
    """The probability of the target after each result in turn.

    `posterior` is the true value. `naive` is chained Bayes, which treats the tests as independent, and so overstates
    what correlated tests add.
    """
    given = call.results(call.names)
    evidence = evidence_for(call.state, tests=list(given))
    with_gaps = False
    steps, odds = [], evidence.base_rate / (1 - evidence.base_rate)
    for count, (test, positive) in enumerate(given.items(), 1):
        evidence.check_reached(test, dict(list(given.items())[: count - 1]))
        own = evidence.score(alone(test)).figures
        with_gaps |= bool((own["inconclusive"] > 0).any())
        with np.errstate(invalid="ignore"):
            odds = odds * own["lr_pos" if positive else "lr_neg"]
        seen = evidence.score(_showing(dict(list(given.items())[:count]))).figures
        true = {f"posterior{end}": seen[f"ppv{end}"] for end in ("", "_low", "_high") if f"ppv{end}" in seen}
        steps.append({"naive": ratio(1, 1 + ratio(1, odds)), **true})
    signed = [f"{test}{'+' if positive else '-'}" for test, positive in given.items()]
    labels, points = [" ".join(signed[:count]) for count in range(1, len(given) + 1)], len(evidence.grid)
    figures = {name: np.column_stack([step[name] for step in steps]).ravel() for name in steps[0]}
    columns = {"given": Vector.of(labels).take(np.tile(np.arange(len(labels)), points)), **figures}
    table, axes = evidence.grid.table(columns, np.repeat(np.arange(points), len(labels)))
    notes = evidence.assumptions()
    if (
        not evidence.biased
        and not np.isnan(own["youden"]).all()
        and np.isnan(steps[-1]["posterior"][evidence.possible]).any()
    ):
        notes.insert(0, "Where results cannot occur together, or were never seen together, the posterior is NA.")
    before = np.full(points, np.nan) if evidence.biased else evidence.base_rate
    last = {name: float(values[0]) for name, values in steps[-1].items()}
    verdict = _in_words(labels[-1], float(before[0]), last, with_gaps) if points == 1 else []
    views = [View(*some_points(table, points))]
    result = Result(
        table,
        evidence.extra,
        views,
        verdict=verdict,
        notes=notes,
        axes=axes,
        methods=evidence.methods(),
        detail={"base_rate": evidence.base_rate},
    )
    return unless_circular(result, call.state, given)


def _showing(results: dict[str, bool]) -> Combination:
    """The rule that is positive on exactly these results, whose predictive value is therefore their posterior."""
    fitted = Fitted(lambda patterns: (patterns == np.array(list(results.values()), dtype=np.int8)).all(1))
    rule = Rule(lambda train, costs: fitted, "posterior", learns=False, batched=True, handles_missing=True)
    return Combination("posterior", rule, tuple(results))


def _in_words(given: str, before: float, at: dict[str, float], with_gaps: bool) -> list[str]:
    after = at["posterior"]
    if np.isnan(after):
        return []
    size = 100 if min(after, 1 - after) >= 0.1 or after in (0, 1) else crowd(after)
    interval = (
        f" (interval {percent(at['posterior_low'])} to {percent(at['posterior_high'])})"
        if "posterior_low" in at
        else ""
    )
    shortcut = "chained Bayes, from sens and spec alone," if with_gaps else "treating the tests as independent"
    naive = f"; {shortcut} would say {percent(at['naive'])}" if abs(at["naive"] - after) > 5e-4 else ""
    change = "is" if np.isnan(before) else f"goes from {percent(before, 2)} to"
    return [
        f"Of {size:,} people with {given}, {people(size * after)} have it: the probability {change}"
        f" {percent(after)}{interval}{naive}."
    ]
