"""The forms of `test` that take a paper's or a manual's figures."""

from functools import partial

import numpy as np

from decidelang.accuracy.published import shares_of_ratios
from decidelang.core.errors import DecideError, located
from decidelang.core.notes import warning
from decidelang.core.scales import Scale
from decidelang.core.vector import Array, Vector, folded
from decidelang.core.words import counted, figure, listing
from decidelang.engine.grades import MAX_GRADES, Grades
from decidelang.engine.intervals import Limits
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Figure, Grid, Points, Swept, axes_of
from decidelang.session.invocation import Invocation
from decidelang.session.state import FigureTest, StatedTable, TableTest, ValidityTest
from decidelang.sources.declared_tables import PublishedTest
from decidelang.sources.grading import GradedTest
from decidelang.sources.score_tests import ScoreTest
from decidelang.syntax.nodes import Node

_MOST_PEOPLE = 100_000_000
_ROUNDING_A_SHARE = 0.005
_WIDEST_GAP, _LARGEST = 5, 1e12


def refuse_stray_uncertainty(call: Invocation, form: tuple[str, ...]) -> None:
    for word in ("cases", "controls", "sens_ci", "spec_ci"):
        if word in call.options and "sens" not in form and ("lr_pos" not in form or word.endswith("_ci")):
            remedy = "Write, say, `test A sens .9 spec .8 cases 120 controls 400`; four counts need nothing more."
            raise DecideError(f"`{word}` goes with `sens` and `spec`.", remedy, call.options[word].span)


def by_shares(call: Invocation) -> FigureTest | PublishedTest:
    if "sens" in call.options:
        sens, spec = (call.figure(call.options[word], word, 0, 1) for word in ("sens", "spec"))
    else:
        sens, spec = _from_ratios(call)
    cases, controls = _size(call, "sens", sens, "cases"), _size(call, "spec", spec, "controls")
    return FigureTest(sens, spec) if cases is None and controls is None else PublishedTest(sens, spec, cases, controls)


def _from_ratios(call: Invocation) -> tuple[Figure, Figure]:
    lr_pos, lr_neg = (call.figure(call.options[word], word, 0) for word in ("lr_pos", "lr_neg"))

    def side(which: int, points: Points) -> Vector:
        return Vector("number", shares_of_ratios(Grid(points).numbers(lr_pos), Grid(points).numbers(lr_neg))[which])

    if isinstance(lr_pos, Swept) or isinstance(lr_neg, Swept):
        return Swept(axes := axes_of([lr_pos, lr_neg]), partial(side, 0)), Swept(axes, partial(side, 1))
    sens, spec = (float(side(which, {}).values[0]) for which in (0, 1))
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


def _size(call: Invocation, side: str, estimate: Figure, people: str) -> Figure | Limits | None:
    word = f"{side}_ci"
    if word in call.options and people in call.options:
        remedy = "Keep one: the interval, if the paper allowed for more than the number of people."
        raise DecideError(f"`{word}` and `{people}` both say how sure `{side}` is.", remedy, call.options[word].span)
    if people in call.options:
        return call.figure(call.options[people], people, 1, _MOST_PEOPLE)
    if not (node := call.options.get(word)):
        return None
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


def by_counts(call: Invocation, name: str) -> TableTest:
    cells = np.array([call.whole(word, 0, 0, _MOST_PEOPLE) for word in ("tp", "fn", "fp", "tn")], float).reshape(2, 2)
    if not cells.sum(1).all():
        problem = "The counts need people both with and without the condition."
        raise DecideError(problem, "`tp + fn` and `fp + tn` must be above 0.")
    return TableTest(StatedTable((name,), cells, counted=True))


def by_levels(call: Invocation) -> GradedTest:
    """Counts give intervals. Shares are taken as exact."""
    node = call.options["levels"]
    levels = unswept(call, node)
    words = [word or "" for word in levels.as_text()]
    if not 2 <= len(words) <= MAX_GRADES or len({*map(folded, words)} - {""}) < len(words):
        remedy = 'List them from lowest to highest: `levels c("low", "mid", "high")`.'
        raise DecideError(f"`levels` takes from 2 to {MAX_GRADES} results, each once.", remedy, node.span)
    cells = np.array([_amounts(call, word, len(words)) for word in ("present", "absent")])
    are_shares = np.abs(cells.sum(1) - 1) <= _ROUNDING_A_SHARE * len(words)
    is_counted = bool((cells == cells.round()).all() and cells.sum(1).all())
    if not (is_counted or are_shares.all()):
        remedy = "Give the numbers of people, with some in each group; or else each group's shares, which add up to 1."
        raise DecideError("`present` and `absent` are neither counts nor shares.", remedy, call.options["present"].span)
    if empty := [words[level] for level in np.flatnonzero(cells.sum(0) == 0)]:
        problem = f"Nobody had the level {listing(empty, 'or')}, so what it means is unknown."
        raise DecideError(problem, "Leave it out, or merge it with the next.", node.span)
    if levels.kind != "number":
        return GradedTest(Grades.of_scale(Scale.stated(words)), cells, is_counted)
    order = np.argsort(levels.values)
    return GradedTest(Grades.of_numbers(levels.values[order].tolist()), cells[:, order], is_counted)


def unswept(call: Invocation, node: Node) -> Vector:
    if isinstance(value := call.state.scope(by_point=True).operand(node), Swept):
        remedy = "Give fixed values. One cut-off can follow a sweep, as in `test high = x >= s`."
        raise DecideError("A graded test cannot follow a sweep here.", remedy, node.span)
    return value


def _amounts(call: Invocation, word: str, levels: int) -> Array:
    node = call.options[word]
    amounts = unswept(call, node)
    if len(amounts) != levels:
        problem = f"`{word}` has {counted(len(amounts), 'value')}, and there are {levels} levels."
        raise DecideError(problem, "Give one for each level, in `c(...)`.", node.span)
    if amounts.kind != "number" or not ((amounts.values >= 0) & (amounts.values <= _MOST_PEOPLE)).all():
        raise DecideError(f"`{word}` takes counts, from 0 to {_MOST_PEOPLE:,}.", "Give one for each level.", node.span)
    return amounts.values


def by_validity(call: Invocation) -> ValidityTest:
    gap = call.figure(call.options["gap"], "gap", -_WIDEST_GAP, _WIDEST_GAP) if "gap" in call.options else None
    return ValidityTest(call.figure(call.options["validity"], "validity", -1, 1), gap=gap)


def by_means(call: Invocation) -> ScoreTest:
    cut = call.options.get("cut")
    if call.options.keys() & {"sens", "spec"} or (cut and cut.span.text == "each"):
        remedy = "Write `cut 25.5`, or leave it out for the best. For a specificity, use `qnorm` in brackets."
        raise DecideError("A score known by its means takes one cut-off.", remedy)
    stated = None if cut is None or cut.span.text.strip("\"'") == "best" else call.figure(cut, "cut")
    return ScoreTest(*_in_each_group(call, "mean"), *_in_each_group(call, "sd"), stated)


def _in_each_group(call: Invocation, word: str) -> tuple[Figure, Figure]:
    node = call.options[word]
    value = call.state.scope(by_point=True).operand(node)
    with located(node.span):
        first = {axis: values[:1] for axis, values in call.state.axes.items()}
        given = numbers(value.at(first) if isinstance(value, Swept) else value)
        if len(given) not in ((2,) if word == "mean" else (1, 2)) or not (np.abs(given) < _LARGEST).all():
            remedy = "Give it with the condition and then without: `mean c(21, 27) sd c(4, 2)`."
            remedy += " With norms alone, give the share who pass: `spec .84` for a cut-off one sd below the mean."
            raise DecideError(f"`{word}` takes a number for each of the two groups.", remedy)
        if isinstance(value, Swept):
            return _entry(value, 0), _entry(value, len(given) - 1)
        if word == "sd" and given.min() < 1 / _LARGEST:
            raise DecideError("A standard deviation must be above 0.", "Check the figures.")
    return float(given[0]), float(given[-1])


def _entry(value: Swept, place: int) -> Swept:
    return Swept(value.axes, lambda points: Vector("number", value.at(points).floats()[[place]]), vectorised=False)
