"""A test's figures as a paper gives them: shares or likelihood ratios, with the study's size or with intervals."""

from collections.abc import Callable

import numpy as np

from decidelang.accuracy.published import shares_of_ratios
from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.core.vector import Array, Vector
from decidelang.core.words import figure
from decidelang.engine.intervals import Limits
from decidelang.language.sweeps import Figure, Grid, Swept, axes_of
from decidelang.session.invocation import Invocation
from decidelang.session.state import FigureTest
from decidelang.sources.declared_tables import PublishedTest

OPTIONS = {
    "lr_pos": "the likelihood ratio of a positive result, in place of `sens` and `spec`",
    "lr_neg": "the likelihood ratio of a negative result",
    "cases": "how many people with the condition the figures came from",
    "controls": "how many people without the condition the figures came from",
    "sens_ci": "the published 95% interval of `sens`, as in `c(.78, .91)`",
    "spec_ci": "the published 95% interval of `spec`",
}
_MOST_PEOPLE = 100_000_000


def refuse_stray_uncertainty(call: Invocation, form: tuple[str, ...]) -> None:
    for word in ("cases", "controls", "sens_ci", "spec_ci"):
        if word in call.options and "sens" not in form and ("lr_pos" not in form or word.endswith("_ci")):
            remedy = "Write, say, `test A sens .9 spec .8 cases 120 controls 400`; four counts need nothing more."
            raise DecideError(f"`{word}` goes with `sens` and `spec`.", remedy, call.options[word].span)


def published_test(call: Invocation) -> FigureTest | PublishedTest:
    if "sens" in call.options:
        sens, spec = (call.figure(call.options[word], word, 0, 1) for word in ("sens", "spec"))
    else:
        sens, spec = _from_ratios(call)
    cases, controls = _size(call, "sens", sens, "cases"), _size(call, "spec", spec, "controls")
    return FigureTest(sens, spec) if cases is None and controls is None else PublishedTest(sens, spec, cases, controls)


def _from_ratios(call: Invocation) -> tuple[Figure, Figure]:
    lr_pos, lr_neg = (call.figure(call.options[word], word, 0) for word in ("lr_pos", "lr_neg"))

    def side(which: int) -> Callable[[Grid], Array]:
        return lambda at: shares_of_ratios(at.numbers(lr_pos), at.numbers(lr_neg))[which]

    if isinstance(lr_pos, Swept) or isinstance(lr_neg, Swept):
        axes = axes_of([lr_pos, lr_neg])
        return _swept(axes, side(0)), _swept(axes, side(1))
    sens, spec = (float(side(which)(Grid())[0]) for which in (0, 1))
    if lr_pos == lr_neg == 1:
        raise DecideError("Likelihood ratios of 1 fit any useless test.", "Give its `sens` and `spec` instead.")
    if np.isnan(sens):
        raise DecideError(
            f"Likelihood ratios of {figure(lr_pos, 6)} and {figure(lr_neg, 6)} are impossible together: if one result"
            " raises the odds, the other must lower them.",
            "`lr_pos` is usually above 1 and `lr_neg` below 1. Check that both are for the same cut-off.",
            call.options["lr_neg" if lr_neg >= 1 else "lr_pos"].span,
        )
    if lr_pos < 1:
        text = "With these ratios a positive result speaks against the condition. Are `lr_pos` and `lr_neg` swapped?"
        call.note(warning("ratios_reversed", text))
    return sens, spec


def _swept(axes: frozenset[str], numbers: Callable[[Grid], Array]) -> Swept:
    return Swept(axes, lambda points: Vector("number", numbers(Grid(points))))


def _size(call: Invocation, side: str, estimate: Figure, people: str) -> Figure | Limits | None:
    word = f"{side}_ci"
    if word in call.options and people in call.options:
        remedy = "Keep one: the interval, if the paper allowed for more than the number of people."
        raise DecideError(f"`{word}` and `{people}` both say how sure `{side}` is.", remedy, call.options[word].span)
    if people in call.options:
        return call.figure(call.options[people], people, 1, _MOST_PEOPLE)
    return _interval(call, word, side, estimate) if word in call.options else None


def _interval(call: Invocation, word: str, side: str, estimate: Figure) -> Limits:
    node = call.options[word]
    value = call.state.scope(by_point=True).operand(node)
    if isinstance(estimate, Swept) or isinstance(value, Swept):
        remedy = "Give the study's size instead, with `cases` and `controls`."
        raise DecideError(f"`{word}` cannot follow a sweep.", remedy, node.span)
    if len(value) != 2 or value.kind != "number" or value.missing.any():
        raise DecideError(f"`{word}` takes the two ends of an interval.", f"Write `{word} c(.78, .91)`.", node.span)
    low, high = sorted(value.floats().tolist())
    ends = f"{figure(low, 6)} to {figure(high, 6)}"
    if low < 0 or high > 1:
        raise DecideError(f"`{word}` cannot run from {ends}.", "Write shares as `.78` or `78%`.", node.span)
    if not low <= estimate <= high:
        problem = f"The interval {ends} does not hold its estimate, a `{side}` of {figure(estimate, 6)}."
        raise DecideError(problem, "Check the three figures against the paper.", node.span)
    if {low, high} <= {0, 1}:
        remedy = "Give more digits, or the study's size with `cases` and `controls`."
        raise DecideError(f"An interval of {ends} does not say how sure `{side}` is.", remedy, node.span)
    return low, high
