from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from decidelang.accuracy.joint import updated
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.engine.estimate import Estimate
from decidelang.plugin.rule import Rule
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import Combination
from decidelang.session.state import DeclaredTest, NormedTest
from decidelang.sources.choice import evidence_for
from decidelang.sources.correlations import MAX_CORRELATED, check_counting
from decidelang.sources.declared import DRAWS, Declared
from decidelang.sources.declared_tables import counted_table
from decidelang.sources.evidence import Evidence, laid_out
from decidelang.sources.grading import refuse_grades
from decidelang.stats.arithmetic import ratio
from decidelang.topics.scores.pictures import of_positives

_FIGURES = ("present", "absent", "lr", "posterior")
_UNUSUAL, _TOO_RARE_TO_SHOW = 0.05, 5e-4
_COUNTS = Method(
    "Counts of positive results",
    "Shares are of people with at least so many positive results. Likelihood ratios and probabilities are for exactly"
    " so many.",
)


@statement(
    syntax="positives [TESTS]",
    example="test A B C D E spec .85\ncorrelate A to E scores .31\npositives",
    rest="test",
    query=True,
)
def run_positives(call: Invocation) -> Result:
    """How many of a battery's tests are positive: the base rates of low scores, and what each count means.

    `present` and `absent` are the share of each group with at least `count` positives; `lr` and `posterior` are for
    exactly so many. Tests declared by `spec` alone give only `absent`, and `posterior` needs a base rate. On data, it
    counts the cases that have every result. There may be up to 60 tests.
    """
    tests, state = call.tests(call.names), call.state
    check_limit(len(tests), MAX_CORRELATED, "tests at once", "Name fewer tests.")
    refuse_grades(state, tests, "positives")
    if state.data and not (state.data.outcome or state.data.latent) and isinstance(state.tests[tests[0]], DataTest):
        remedy = "Declare one. If nobody has the condition, as in a norm sample, write `derive ill = 0; outcome ill`."
        raise DecideError("No outcome is declared.", remedy)
    normed = [test for test in tests if isinstance(state.tests[test], NormedTest)]
    published = all(isinstance(state.tests[test], DeclaredTest) for test in tests)
    has_rate = state.base_rate is not None or not published or counted_table(state, tests)
    # Only `posterior` needs a base rate, so without one any may stand in.
    with_rate = state if has_rate else replace(state, base_rate=0.5, costs=None)
    evidence = evidence_for(with_rate, tests=tests, needs_sens=False)
    names = ["absent"] if normed else _FIGURES if has_rate else _FIGURES[:-1]
    figures = _declared(evidence) if isinstance(evidence, Declared) else _on_cases(call, evidence)
    points, counts = len(evidence.grid), np.arange(len(tests) + 1)
    table, axes = evidence.grid.table({"count": np.tile(counts, points), **Table(figures).figures(*names).columns})
    notes = [note for note in evidence.assumptions() if "posterior" in names or note.key != "base_rate"]
    if 0 < len(normed) < len(tests):
        notes.append(warning("no_sens", f"With no sens for {listing(normed, 'or')}, only `absent` can be given."))
    commonest = figures["absent"] if normed else np.maximum(figures["present"], figures["absent"])
    too_rare = (commonest[evidence.possible] < _TOO_RARE_TO_SHOW).all(0) & (counts > 1)
    shown, part = some_points(table.take(np.tile(~too_rare, points)), points)
    title = "Share with at least so many" + ("" if normed else f"; {listing(names[2:])} for exactly so many")
    result = Result(
        table,
        evidence.cutoffs(),
        [View(shown, "; ".join(filter(None, [title, part])), f"Positive results among {counted(len(tests), 'test')}")],
        verdict=_verdict(table, evidence.outcome) if points == 1 else [],
        notes=notes,
        axes=axes,
        methods=[_COUNTS, *evidence.methods()],
        pictures=of_positives,
    )
    return unless_circular(result, state, tests)


def _from_counts(exactly: Array, rate: Array) -> dict[str, Array]:
    """From (2, batch, counts)."""
    present, absent = np.cumsum(exactly[..., ::-1], -1)[..., ::-1].round(14).clip(max=1)
    return dict(zip(_FIGURES, (present, absent, ratio(*exactly), updated(rate[:, None], *exactly))))


def _declared(evidence: Declared) -> dict[str, Array]:
    """(points, counts) for each column."""
    tests = evidence.tests
    check_counting(evidence.state, tests, evidence.grid)
    exactly = np.concatenate([declared.counts(tests) for _, declared in evidence.declarations], 1)
    figures = _from_counts(np.where(evidence.possible[:, None], exactly, np.nan), evidence.base_rate)
    if not evidence.uncertain:
        return figures

    def at(point: int) -> list[dict[str, Estimate]]:
        redrawn = evidence.redrawn(point, len(tests))
        draws = _from_counts(redrawn.counts(tests), redrawn.base_rate)
        return [
            {name: Estimate.drawn(figures[name][point, n], draws[name][:, n], method=DRAWS) for name in _FIGURES}
            for n in range(len(tests) + 1)
        ]

    return _with_limits(evidence, at)


def _on_cases(call: Invocation, evidence: Evidence) -> dict[str, Array]:
    tests = evidence.tests
    for test in tests:
        evidence.check_reached(test, {})

    def scored(compare: Callable[[Array, int], Array], count: int, point: int) -> Mapping[str, Estimate]:
        def decide(patterns: Array) -> Array:
            return np.where((patterns == MISSING).any(1), INCONCLUSIVE, compare(patterns.sum(1), count))

        rule = Rule(lambda train, costs: decide, "positives", learns=False, batched=True, handles_missing=True)
        return evidence.estimates(Combination(name="positives", rule=rule, tests=tests), point)

    def at(point: int) -> list[dict[str, Estimate]]:
        rows = []
        for count in range(len(tests) + 1):
            least, fewer, exact = (scored(how, count, point) for how in (np.greater_equal, np.less, np.equal))
            shares = (least["sens"], fewer["spec"]) if count else (Estimate.with_error(1.0, 0.0),) * 2
            rows.append(dict(zip(_FIGURES, (*shares, exact["lr_pos"], exact["ppv"]))))
        if (gaps := least["inconclusive"].value) > 0 and not evidence.grid.points:
            call.warn("no_result", f"Left out for lacking a result: {percent(gaps)} of the cases.")
        return rows

    return _with_limits(evidence, at)


def _with_limits(evidence: Evidence, at: Callable[[int], list[dict[str, Estimate]]]) -> dict[str, Array]:
    size, points = len(evidence.tests) + 1, evidence.points
    lines = [(point * size + n, evidence.columns_of(row)) for point in points for n, row in enumerate(at(point))]
    return {name: values.reshape(-1, size) for name, values in laid_out(lines, len(evidence.grid) * size).items()}


def _verdict(table: Table, outcome: str) -> list[str]:
    absent, tests = table["absent"], len(table) - 1
    if np.isnan(absent[1]):
        return []
    shares = [f"{percent(absent[count])} at least {count}" for count in range(2, min(tests, 3) + 1)]
    first = f"{percent(absent[1])} have at least 1 positive of {tests}"
    said = [f"Of people without {outcome}, {listing([first, *shares])}."]
    if absent[-1] < _UNUSUAL:
        count = int(np.argmax(absent < _UNUSUAL))
        others = table["present"][count] if "present" in table else np.nan
        against = "" if np.isnan(others) else f", against {percent(others)} of those with it"
        share = f"{percent(absent[count])} have so many or more"
        said.append(f"It takes {count} to be rarer than 1 in 20: {share}{against}.")
        if "posterior" in table and not np.isnan(after := table["posterior"][count]):
            said.append(f"After exactly {count}, the probability of {outcome} is {percent(after)}.")
    return said
