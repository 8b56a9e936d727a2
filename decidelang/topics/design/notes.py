"""What a reader of a design should also know."""

import numpy as np

from decidelang.accuracy.design.problem import Goal
from decidelang.accuracy.design.tree import Step, tests_in
from decidelang.core.vector import NEGATIVE, POSITIVE
from decidelang.core.words import counted, listing, percent
from decidelang.topics.design.along_sweep import DesignsFound
from decidelang.topics.design.as_rule import ANSWERS
from decidelang.topics.design.chart import NO_RESULT, exits

_UNSETTLED = 0.1


def design_notes(swept_designs: DesignsFound) -> list[str]:
    part, tests = swept_designs.parts[0], swept_designs.row.combination.tests
    given = {tests[test] for tree in swept_designs.trees for test in tests_in(tree)}
    said = []
    if len(swept_designs.trees) == 1 and not isinstance(tree := swept_designs.trees[0], Step):
        said.append(_no_test(swept_designs, part.goal, ANSWERS[tree]))
    elif len(given) < len(tests):
        said.append(f"Never given: {listing(test for test in tests if test not in given)}.")
    if swept_designs.on_data:
        said.append(
            f"The design gives a person up to {counted(part.goal.deepest(len(tests), True), 'test')} (`depth`), and no"
            f" exit rests on fewer than {counted(part.goal.min_cases, 'case')} (`min_cases`). The flowchart counts the"
            " cases it was fitted to, which flatter it; the figures above it do not."
        )
    if thin := _thin(swept_designs):
        said.append(
            f"Too few cases are positive, or negative, for an exit to rest on {listing(thin, 'or')}. Lower `min_cases`"
            f" to let the design give {'it' if len(thin) == 1 else 'them'}."
        )
    if (unsettled := np.nan_to_num(swept_designs.row.figures.get("_unsettled", 0)).max()) > _UNSETTLED:
        said.append(
            f"The design is unsettled: learned on most of the cases, it calls {percent(unsettled, 0)} of the rest"
            " otherwise than this flowchart does. Check it on new cases before relying on it."
        )
    if swept_designs.row.scored == "cross-validated":
        said.append(
            "Pasted back as a `rule`, it is scored on the cases that chose it, so it will look better than it is."
        )
    if any(end.label == NO_RESULT for _, flow in swept_designs.flows for _, end in exits(flow)):
        said.append("Someone with no result is inconclusive, unless either result would have led to the same call.")
    if (gappy := swept_designs.gappy) and part.goal.gaps_are_errors:
        said.append("The search counts a missing result as an error; `inconclusive 5%` would excuse up to that share.")
    elif gappy and not part.goal.abstains:
        said.append(
            f"No inconclusive results are allowed, so {listing(gappy)} can be given only where no result is missing;"
            " `inconclusive 5%` would allow some."
        )
    return said


def _thin(swept_designs: DesignsFound) -> list[str]:
    """The tests that `min_cases` alone rules out."""
    if not swept_designs.on_data:
        return []
    joint, fewest = swept_designs.parts[0].batch.joint, swept_designs.parts[0].goal.min_cases
    cases = joint.pattern_cases[0].sum(0)
    rarer = np.minimum(*(cases @ (joint.patterns == result) for result in (POSITIVE, NEGATIVE))).round()
    learned = set(cutoffs["test"]) if (cutoffs := swept_designs.evidence.extra.get("cutoffs")) else set()
    return [test for test, count in zip(joint.tests, rarer) if 0 < count < fewest and test not in learned]


def _no_test(swept_designs: DesignsFound, goal: Goal, answer: str) -> str:
    if goal.targets:
        hint = " Set targets on both sides, as in `sens .9 spec .8`." * (not swept_designs.proofs[0].shortfall)
        return f"It gives no test and calls everyone {answer}.{hint}"
    why = "clearly lowers the loss" if swept_designs.on_data else "lowers the loss by more than it costs"
    why = f"with enough cases {why}" if _thin(swept_designs) else why
    hint = "" if swept_designs.evidence.state.costs else " If a miss is worse than a false alarm, say so with `costs`."
    return f"No test {why}, so everyone is called {answer}.{hint}"
