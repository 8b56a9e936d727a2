"""Puts together everything that `design` gives back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.tree import Step, tests_in
from decidelang.answers.combining import frequencies
from decidelang.answers.rule_pictures import About
from decidelang.answers.scoreboard import NEW_SETTING, scoreboard
from decidelang.core.notes import Method, Note, assumption, hint, method, recipe, warning
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, Table
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import as_code, counted, listing, percent
from decidelang.engine.learner import CROSS_VALIDATED
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.observed import Observed
from decidelang.sources.study import Study
from decidelang.topics.design import wording
from decidelang.topics.design.along_sweep import DesignsFound
from decidelang.topics.design.as_rule import ANSWERS, expression
from decidelang.topics.design.chart import NO_RESULT, as_data, exits, flowchart
from decidelang.topics.design.pictures import of_design
from decidelang.topics.design.tradeoffs import Tradeoffs

_DESIGN = Method(
    "Design",
    "A design chooses each test in the light of earlier results. Without targets it has the least expected loss"
    " plus cost of tests; with targets it is the cheapest that meets them. It never chooses at random. A test"
    " with grades may lead a different way from each, and is paid for once.",
)
MOST_DRAWN = 6
_FOR_NEW_CASES = "Paste {} into a script about new cases. These cases chose it, so they cannot score it."
_UNSETTLED = 0.1


def report(call: Invocation, evidence: Evidence, made: Combination, row: Row) -> Result:
    """A design with cut-offs of its own is pasted with its tests; of several designs, each gets tests of its own."""
    result, designs = scoreboard(evidence, [replace(row, fitted=None)], made), DesignsFound(evidence, made, row)
    own_cuts = evidence.has_own_cuts(made)
    swept, goal, tests = len(evidence.grid) > 1, designs.parts[0].goal, row.model.tests
    taken = {*call.state.tests, *call.state.models, *call.session.rules}
    trees, blocks, notes = {}, [], design_notes(designs)
    for number, tree in enumerate(designs.trees[:MOST_DRAWN], 1):
        point, flow = designs.first_flow(number - 1)
        title = f"{row.name} {number}, at {evidence.grid.label(point)}" if swept else row.name
        cuts, tag = designs.cuts[number - 1], "_".join(filter(None, [call.group, str(number) * swept]))
        trees[title] = as_data(flow, 0, evidence.conditions | cuts)
        pasted = {test: _free_name(f"{test}_{tag}", taken) if tag else test for test in cuts if own_cuts or tag}
        lines = [_declaration(evidence, point, test, name, cuts[test]) for test, name in pasted.items()]
        name = _free_name(f"{row.name.partition('(')[0]}_{tag or 'rule'}", taken)
        lines.append(
            f"rule {as_code(name)} = {expression(tree, [pasted.get(test, test) for test in tests], designs.grades)}"
        )
        blocks.append(flowchart(trees[title], title))
        if row.scored == "cross-validated":
            notes += [
                recipe("for_new_cases", _FOR_NEW_CASES.format(name)),
                Note("design_rule", "recipe", "\n".join(lines), code=True),
            ]
        else:
            blocks.append("\n".join(lines))
    if len(designs.trees) > MOST_DRAWN:
        text = f"The first {MOST_DRAWN} of {len(designs.trees):,} designs are drawn; `designs` has them all."
        notes.append(warning("designs_not_drawn", text))

    status = {"meets_targets": designs.where(designs.meets_targets())} if goal.targets else {}
    status |= {"proven": designs.where([proof.proven for proof in designs.proofs])} if goal.constrained else {}
    extra: dict[str, Callable[[], Table]] = {name: partial(result.extra.__getitem__, name) for name in result.extra}
    extra["exits"] = designs.exits
    tradeoffs = Tradeoffs(designs, call.state)
    if len(evidence.grid) <= tradeoffs.most_points:
        extra |= {"frontier": tradeoffs.frontier, "worth": tradeoffs.worth}
    else:
        text = (
            f"With these tests, `frontier` and `worth` come only for up to {counted(tradeoffs.most_points, 'point')}."
        )
        notes.append(method("no_tradeoffs", text))
    if evidence.grid.points:
        extra |= {"designs": partial(_along_sweep, designs, status), "changes": designs.changes}
    told = frequencies(evidence, row, wording.subject(designs) if row.scored == "cross-validated" else "")
    return replace(
        result,
        table=result.table.with_columns(status),
        extra=Deferred(extra),
        views=_views(result, designs),
        blocks=blocks,
        verdict=wording.sweep_verdict(designs) if swept else [*wording.verdict(designs), *told],
        on_paper=told,
        notes=[*notes, *result.notes, *([] if goal.targets else [evidence.cost_note()])],
        methods=[result.methods[0], _DESIGN, *result.methods],
        pictures=partial(of_design, About.of(evidence, [row]), trees, bool(designs.parts[0].batch.costs.tests.any())),
    )


def _views(scored: Result, designs: DesignsFound) -> list[View]:
    """A screen gets one row a point, as the flowchart and the verdict say the rest."""
    table, title = some_points(scored.table, len(designs.grid))
    swept = len(designs.grid) > 1
    spent = ["loss", "cost" if (table["cost"] > 0).any() else "tests_used"] if swept or not designs.on_data else []
    figures = with_intervals(["sens", "spec", "ppv", "npv"])
    complete = [view for view in scored.shown_on("screen") if "sens_complete" in view.table]
    shown = table.select(
        [
            *scored.axes,
            *([] if swept else ["rule"]),
            *figures,
            *(["inconclusive"] if (table["inconclusive"] > 0).any() and not complete else []),
            *spent,
        ]
    )
    on_screen = [View(shown, title), *complete]
    lead = [*scored.axes, "rule"]
    spent = ["tests_used", "loss", *(["cost", "total"] if (table["cost"] > 0).any() else [])]
    numbered = {"design": np.where(designs.which < 0, np.nan, designs.which + 1)} if swept else {}
    table = some_points(
        scored.table.with_columns({"total": scored.table["loss"] + scored.table["cost"], **numbered}), len(designs.grid)
    )[0]
    columns = [
        *(scored.axes if swept else lead),
        *numbered,
        *figures,
        *(["inconclusive"] if (table["inconclusive"] > 0).any() else []),
        *spent,
    ]
    on_paper = [View(table.select(columns), title, "Accuracy and costs of the sequence of tests", "paper")]
    on_paper += [view._replace(only="paper") for view in scored.shown_on("paper") if view.caption == NEW_SETTING]
    return [*(view._replace(only="screen") for view in on_screen), *on_paper]


def _along_sweep(designs: DesignsFound, status: dict[str, Vector]) -> Table:
    def by_design(texts: list[str]) -> Vector:
        return Vector.of([*texts, None]).take(designs.which)

    written = by_design([expression(tree, designs.row.model.tests, designs.grades) for tree in designs.trees])
    columns = {"number": np.where(designs.which < 0, np.nan, designs.which + 1), **status, "design": written}
    if any(designs.cuts):
        columns["positive_when"] = by_design(["; ".join(cuts.values()) for cuts in designs.cuts])
    return designs.grid.table(columns, np.arange(len(designs.grid)))[0]


def _free_name(wanted: str, taken: set[str]) -> str:
    return next(name for number in count(1) if (name := wanted + (f"_{number}" if number > 1 else "")) not in taken)


def _declaration(evidence: Evidence, point: int, test: str, name: str, condition: str) -> str:
    cost = float(evidence.costs([test], evidence.grid.point(point)).tests[0, 0])
    return f"test {as_code(name)} = {condition}" + (f" cost {cell_text(cost)}" if cost else "")


def design_notes(designs: DesignsFound) -> list[Note]:
    goal, tests = designs.parts[0].goal, designs.row.model.tests
    given = {tests[test] for tree in designs.trees for test in tests_in(tree)}
    said = []
    if len(designs.trees) == 1 and not isinstance(tree := designs.trees[0], Step):
        said.append(warning("no_test", _no_test(designs, goal, ANSWERS[tree])))
    elif len(given) < len(tests):
        said.append(method("never_given", f"Never given: {listing(test for test in tests if test not in given)}."))
    return said + (_from_data(designs, goal) + _gaps(designs, goal) if designs.on_data else [])


def _from_data(designs: DesignsFound, goal: Goal) -> list[Note]:
    depth = counted(goal.deepest(len(designs.row.model.tests), True), "test")
    said = [
        method(
            "design_limits",
            f"The design gives a person up to {depth} (`depth`), and no exit rests on fewer than"
            f" {counted(goal.min_cases, 'case')} (`min_cases`).",
        ),
        method(
            "design_posteriors",
            "`cases` are those that the design was learned from. Each `posterior` is drawn towards the base rate by as"
            " much as the design does worse on unseen cases; `posterior_fitted` in `exits` is the plain share.",
        ),
    ]
    if thin := _thin(designs):
        text = (
            f"Too few cases are positive, or negative, for an exit to rest on {listing(thin, 'or')}. Lower `min_cases`"
            f" to let the design give {'it' if len(thin) == 1 else 'them'}."
        )
        said.append(warning("too_few_for_exit", text))
    if (unsettled := _unsettled(designs)) > _UNSETTLED:
        text = (
            f"The design is unsettled: learned on most of the cases, it calls {percent(unsettled, 0)} of the rest"
            " otherwise than this flowchart does. Check it on new cases before relying on it."
        )
        said.append(warning("unsettled", text))
    return said


def _unsettled(designs: DesignsFound) -> float:
    """The largest share, over any sweep, of held-out cases that their fold's design calls otherwise than the
    whole's."""
    evidence, made = designs.evidence, designs.made
    if not isinstance(evidence, Observed) or designs.row.scored != CROSS_VALIDATED:
        return 0.0

    def share(study: Study) -> float:
        held, counts = study.predictions(made), study.cases.plan.counts
        differs = held.call != study.fit(made).predict(held.cases).call[held.folds.cell]
        return float(counts @ held.by_cell(differs) / counts.sum())

    return max(share(evidence.study(point)) for point in evidence.points)


def _gaps(designs: DesignsFound, goal: Goal) -> list[Note]:
    said = []
    if any(end.label == NO_RESULT for _, flow in designs.flows for _, end in exits(flow)):
        text = "Someone with no result is inconclusive, unless either result would have led to the same call."
        said.append(method("design_no_result", text))
    if (gappy := designs.gappy) and goal.gaps_are_errors:
        text = "The targets count a missing result as an error; `inconclusive 5%` would excuse up to that share."
        said.append(assumption("design_gaps", text))
    elif gappy and not goal.cap:
        text = (
            f"No inconclusive results are allowed, so {listing(gappy)} can be given only where no result is missing;"
            " `inconclusive 5%` would allow some."
        )
        said.append(hint("design_gaps", text))
    return said


def _thin(designs: DesignsFound) -> list[str]:
    """The tests that `min_cases` alone rules out."""
    if not designs.on_data:
        return []
    joint, fewest = designs.parts[0].batch.joint, designs.parts[0].goal.min_cases
    cases = joint.pattern_cases[0].sum(0)
    under = [(cases @ joint.shows(test)).cumsum() for test in joint.tests]
    rarer = [np.minimum(each, each[-1] - each).max().round() for each in under]
    learned = set(designs.cutoffs["test"]) if designs.cutoffs else set()
    return [test for test, count in zip(joint.tests, rarer) if 0 < count < fewest and test not in learned]


def _no_test(designs: DesignsFound, goal: Goal, answer: str) -> str:
    if goal.targets:
        remedy = "" if designs.proofs[0].shortfall else " Set targets on both sides, as in `sens .9 spec .8`."
        return f"It gives no test and calls everyone {answer}.{remedy}"
    why = "clearly lowers the loss" if designs.on_data else "lowers the loss by more than it costs"
    why = f"with enough cases {why}" if _thin(designs) else why
    remedy = "" if designs.evidence.stated_costs else " If a miss is worse than a false alarm, say so with `costs`."
    return f"No test {why}, so everyone is called {answer}.{remedy}"
