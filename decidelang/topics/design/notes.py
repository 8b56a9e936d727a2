"""What a reader of a design should also know."""

import numpy as np

from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.tree import Step, tests_in
from decidelang.core.notes import Note, assumption, hint, method, warning
from decidelang.core.words import counted, listing, percent
from decidelang.engine.learner import CROSS_VALIDATED
from decidelang.sources.observed import Observed
from decidelang.sources.study import Study
from decidelang.topics.design.along_sweep import DesignsFound
from decidelang.topics.design.as_rule import ANSWERS
from decidelang.topics.design.chart import NO_RESULT, exits

_UNSETTLED = 0.1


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
    elif gappy and not goal.abstains:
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
