"""Puts together everything that `design` gives back."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from decidelang.accuracy.design.tree import Step, tests_in
from decidelang.answers.rule_pictures import About
from decidelang.answers.scoreboard import NEW_SETTING, frequencies, occurring, scoreboard
from decidelang.core.notes import Method, Note, assumption, hint, method, recipe, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, with_intervals
from decidelang.core.vector import cell_text
from decidelang.core.words import as_code, counted, listing, percent
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.observed import Observed
from decidelang.sources.study import Study
from decidelang.topics.design import wording
from decidelang.topics.design.along_sweep import DesignsFound
from decidelang.topics.design.as_rule import ANSWERS, expression
from decidelang.topics.design.chart import NO_RESULT, exits, flowchart
from decidelang.topics.design.pictures import of_design
from decidelang.topics.design.tradeoffs import Tradeoffs

_DESIGN = Method(
    "Design",
    "A design chooses each test in the light of earlier results. Without targets it has the least expected loss"
    " plus cost of tests; with targets it is the cheapest that meets them. It never chooses at random. A test"
    " with grades may lead a different way from each, and is paid for once.",
)
_POSTERIORS = (
    "`cases` are those that the design was learned from. Each `posterior` is drawn towards the base rate by as much as"
    " the design does worse on unseen cases; `posterior_fitted` in `exits` is the plain share."
)
MOST_DRAWN = 6
_UNSETTLED = 0.1


def report(call: Invocation, evidence: Evidence, made: Combination, row: Row) -> Result:
    result, designs = scoreboard(evidence, [replace(row, fitted=None)], made), DesignsFound(evidence, made, row)
    swept, goal = len(evidence.grid) > 1, designs.goal
    trees, blocks, notes = {}, [], [*_notes(designs)]
    for number in range(min(len(designs.trees), MOST_DRAWN)):
        point, flow = next((int(at[0]), flow) for at, flow in designs.flows if designs.which[at[0]] == number)
        title = f"{row.name} {number + 1}, at {evidence.grid.label(point)}" if swept else row.name
        trees[title], (name, lines) = flow, _to_paste(call, designs, number, point)
        blocks += [flowchart(flow, title), *([] if designs.refitted else [lines])]
        if designs.refitted:
            text = f"Paste {name} into a script about new cases. These cases chose it, so they cannot score it."
            notes += [recipe("for_new_cases", text), Note("design_rule", "recipe", lines, code=True)]
    if len(designs.trees) > MOST_DRAWN:
        text = f"The first {MOST_DRAWN} of {len(designs.trees):,} designs are drawn; `designs` has them all."
        notes.append(warning("designs_not_drawn", text))

    status = {"meets_targets": designs.where(designs.meets_targets())} if goal.targets else {}
    status |= {"proven": designs.where([proof.proven for proof in designs.proofs])} if goal.constrained else {}
    extra, tradeoffs = Deferred({**result.extra, "exits": designs.exits}), Tradeoffs(designs)
    if len(evidence.grid) > tradeoffs.most_points:
        most = counted(tradeoffs.most_points, "point")
        notes.append(method("no_tradeoffs", f"With these tests, `frontier` and `worth` come only for up to {most}."))
    else:
        extra |= tradeoffs.tables
        text = "There is no `worth`: these tests are too many to drop one by one."
        notes += [] if "worth" in extra else [method("no_tradeoffs", text)]
    if evidence.grid.points:
        extra |= {"designs": partial(designs.as_table, status), "changes": designs.changes}
    told = frequencies(evidence, row, wording.subject(designs) if designs.refitted else "")
    return replace(
        result,
        table=result.table.with_columns(status),
        extra=extra,
        views=_views(result, designs),
        blocks=blocks,
        verdict=wording.sweep_verdict(designs) if swept else [*wording.verdict(designs), *told],
        on_paper=told,
        notes=[*notes, *result.notes, *([] if goal.targets else [evidence.cost_note()])],
        methods=[result.methods[0], _DESIGN, *result.methods],
        pictures=partial(of_design, About.of(evidence, [row]), trees, designs.priced),
    )


def _views(scored: Result, designs: DesignsFound) -> list[View]:
    """A screen gets one row a point, as the flowchart and the verdict say the rest."""
    more = {"total": scored.table["loss"] + scored.table["cost"], "design": designs.numbers}
    (table, title), swept = some_points(scored.table.with_columns(more), len(designs.grid)), len(designs.grid) > 1
    figures, priced = with_intervals(["sens", "spec", "ppv", "npv"]), "cost" in occurring(table)
    undecided = ["inconclusive"] if "inconclusive" in occurring(table) else []
    complete = [view._replace(only="screen") for view in scored.shown_on("screen") if "sens_complete" in view.table]
    spent = ["loss", "cost" if priced else "tests_used"] if swept or not designs.on_data else []
    screen = [*scored.axes, *([] if swept else ["rule"]), *figures, *([] if complete else undecided), *spent]
    spent = ["tests_used", "loss", *(["cost", "total"] if priced else [])]
    paper = [*scored.axes, "design" if swept else "rule", *figures, *undecided, *spent]
    return [
        View(table.select(screen), title, only="screen"),
        *complete,
        View(table.select(paper), title, "Accuracy and costs of the sequence of tests", "paper"),
        *(view._replace(only="paper") for view in scored.shown_on("paper") if view.caption == NEW_SETTING),
    ]


def _to_paste(call: Invocation, designs: DesignsFound, number: int, point: int) -> tuple[str, str]:
    """A design's name as a rule, and the lines that declare it. One with cut-offs of its own comes with its tests; of
    several designs, each gets tests of its own."""
    evidence, taken = designs.evidence, {*call.state.tests, *call.state.models, *call.session.rules}

    def free(wanted: str) -> str:
        return next(name for n in count(1) if (name := wanted + (f"_{n}" if n > 1 else "")) not in taken)

    tag = "_".join(filter(None, [call.group, str(number + 1) if len(designs.grid) > 1 else ""]))
    cuts, lines = designs.cuts[number] if tag or evidence.has_own_cuts(designs.made) else {}, []
    names = {test: free(f"{test}_{tag}") if tag and test in cuts else test for test in designs.made.tests}
    for test, condition in cuts.items():
        cost = float(evidence.costs([test], evidence.grid.point(point)).tests[0, 0])
        lines.append(f"test {as_code(names[test])} = {condition}" + (f" cost {cell_text(cost)}" if cost else ""))
    name = free(f"{designs.row.name.partition('(')[0]}_{tag or 'rule'}")
    lines.append(f"rule {as_code(name)} = {expression(designs.trees[number], [*names.values()], designs.joint.grades)}")
    return name, "\n".join(lines)


def _notes(designs: DesignsFound) -> Iterator[Note]:
    goal, tests, thin = designs.goal, designs.made.tests, _thin(designs) if designs.on_data else []
    given = {tests[test] for tree in designs.trees for test in tests_in(tree)}
    if len(designs.trees) == 1 and not isinstance(tree := designs.trees[0], Step):
        yield warning("no_test", _no_test(designs, ANSWERS[tree], bool(thin)))
    elif len(given) < len(tests):
        yield method("never_given", f"Never given: {listing(test for test in tests if test not in given)}.")
    if not designs.on_data:
        return
    depth, fewest = counted(goal.deepest(len(tests), True), "test"), counted(goal.min_cases, "case")
    text = f"The design gives a person up to {depth} (`depth`), and no exit rests on fewer than {fewest} (`min_cases`)."
    yield from (method("design_limits", text), method("design_posteriors", _POSTERIORS))
    if thin:
        text = f"Too few cases are positive, or negative, for an exit to rest on {listing(thin, 'or')}."
        them = "it" if len(thin) == 1 else "them"
        yield warning("too_few_for_exit", f"{text} Lower `min_cases` to let the design give {them}.")
    if (unsettled := _unsettled(designs)) > _UNSETTLED:
        text = f"The design is unsettled: learned on most of the cases, it calls {percent(unsettled, 0)} of the rest"
        advice = "Check it on new cases before relying on it."
        yield warning("unsettled", f"{text} otherwise than this flowchart does. {advice}")
    if any(end.label == NO_RESULT for _, flow in designs.flows for _, end in exits(flow)):
        text = "Someone with no result is inconclusive, unless either result would have led to the same call."
        yield method("design_no_result", text)
    if (gappy := listing(designs.gappy)) and goal.gaps_are_errors:
        text = "The targets count a missing result as an error; `inconclusive 5%` would excuse up to that share."
        yield assumption("design_gaps", text)
    elif gappy and not goal.cap:
        text = f"No inconclusive results are allowed, so {gappy} can be given only where no result is missing;"
        yield hint("design_gaps", f"{text} `inconclusive 5%` would allow some.")


def _unsettled(designs: DesignsFound) -> float:
    """The largest share, at any point, of held-out cases that their fold's design calls otherwise than the whole's."""
    evidence, made = designs.evidence, designs.made
    if not isinstance(evidence, Observed) or not designs.refitted:
        return 0.0

    def share(study: Study) -> float:
        held, counts = study.predictions(made), study.cases.plan.counts
        differs = held.call != study.fit(made).predict(held.cases).call[held.folds.cell]
        return float(counts @ held.by_cell(differs) / counts.sum())

    return max(share(evidence.study(point)) for point in evidence.points)


def _thin(designs: DesignsFound) -> list[str]:
    """The tests that `min_cases` alone rules out."""
    joint, fewest = designs.joint, designs.goal.min_cases
    cases = joint.pattern_cases[0].sum(0) / joint.design_effect
    under = [(cases @ joint.shows(test)).cumsum() for test in joint.tests]
    rarer = [np.minimum(each, each[-1] - each).max().round() for each in under]
    learned = set(designs.cutoffs["test"]) if designs.cutoffs else set()
    return [test for test, count in zip(joint.tests, rarer) if 0 < count < fewest and test not in learned]


def _no_test(designs: DesignsFound, answer: str, some_are_thin: bool) -> str:
    if designs.goal.targets:
        remedy = "" if designs.proofs[0].shortfall else " Set targets on both sides, as in `sens .9 spec .8`."
        return f"It gives no test and calls everyone {answer}.{remedy}"
    why = "clearly lowers the loss" if designs.on_data else "lowers the loss by more than it costs"
    why = f"with enough cases {why}" if some_are_thin else why
    remedy = "" if designs.evidence.stated_costs else " If a miss is worse than a false alarm, say so with `costs`."
    return f"No test {why}, so everyone is called {answer}.{remedy}"
