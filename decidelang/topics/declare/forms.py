"""The forms of `test`: a paper's or a manual's figures, or the loaded data."""

from collections.abc import Callable
from functools import partial

import numpy as np

from decidelang.accuracy.published import shares_of_ratios
from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.scales import Scale
from decidelang.core.vector import Array, Vector, cell_text, folded
from decidelang.core.words import as_code, code_listing, counted, figure, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import MAX_GRADES, Grades
from decidelang.engine.intervals import Limits
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Figure, Grid, Points, Swept, axes_of
from decidelang.language.weights import MAX_CASES
from decidelang.session.invocation import Invocation
from decidelang.session.state import FigureTest, NormedTest, StatedTable, TableTest, Test, ValidityTest
from decidelang.sources.declared_tables import PublishedTest
from decidelang.sources.grading import GradedTest
from decidelang.sources.score_tests import ScoreTest
from decidelang.syntax.nodes import Name, Node

_MOST_PEOPLE = 100_000_000
_ROUNDING_A_SHARE = 0.005
_WIDEST_GAP, _LARGEST = 5, 1e12
_LEAST_TARGET = 0.01
_ONE_CUT_OFF = "Give fixed values. One cut-off can follow a sweep, as in `test high = x >= s`."


def form_of(call: Invocation) -> tuple[str, ...]:
    """The options that say how the test is declared; none, if it is only a column or is only given a cost."""
    words = call.options.keys() - ({"sens", "spec"} if "cut" in call.options else set())
    words -= {"cut"} if words & {"mean", "sd"} else set()
    if "gap" in words and "validity" not in words:
        raise DecideError("`gap` goes with `validity`.", "Write, say, `test A validity .3 gap 1`.")
    if words - {"cost"} == {"spec"} and call.definition is None:
        return ("spec",)
    forms = [form for form in (*PUBLISHED, ("cut",)) if words.intersection(form) and form != ("spec",)]
    form = forms[0] if forms else ()
    if len(forms) > 1 or (form in PUBLISHED and call.definition is not None):
        remedy = "Give `sens` and `spec`, or the four counts, or `validity`, or a column of the data."
        raise DecideError("This declares a test in two ways at once.", remedy)
    if lacking := [word for word in form if word not in call.options]:
        raise DecideError(f"This test also needs {code_listing(lacking)}.", f"Give all of {listing(form)}.")
    for word in ("cases", "controls", "sens_ci", "spec_ci"):
        if word in call.options and "sens" not in form and ("lr_pos" not in form or word.endswith("_ci")):
            remedy = "Write, say, `test A sens .9 spec .8 cases 120 controls 400`; four counts need nothing more."
            raise DecideError(f"`{word}` goes with `sens` and `spec`.", remedy, call.options[word].span)
    return form


def _by_shares(call: Invocation, name: str) -> FigureTest | PublishedTest:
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
        call.warn("ratios_reversed", text)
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
    value = call.unswept(node, f"`{word}`", remedy := "Give the study's size instead, with `cases` and `controls`.")
    if isinstance(estimate, Swept):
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


def _by_norms(call: Invocation, name: str) -> NormedTest:
    spec = call.figure(call.options["spec"], "spec", 0, 1)
    if isinstance(spec, float) and spec < 0.5 and name == call.name(call.names[0]):
        positive = f"{percent(1 - spec)} of people without the condition are positive"
        call.warn("low_spec", f"`spec` is the share who pass, so {positive}.")
    return NormedTest(spec)


def _by_counts(call: Invocation, name: str) -> TableTest:
    cells = np.array([call.whole(word, 0, 0, _MOST_PEOPLE) for word in ("tp", "fn", "fp", "tn")], float).reshape(2, 2)
    if not cells.sum(1).all():
        problem = "The counts need people both with and without the condition."
        raise DecideError(problem, "`tp + fn` and `fp + tn` must be above 0.")
    return TableTest(StatedTable((name,), cells, counted=True))


def _by_levels(call: Invocation, name: str) -> GradedTest:
    """Counts give intervals. Shares are taken as exact."""
    node = call.options["levels"]
    levels = call.unswept(node, "A graded test", _ONE_CUT_OFF)
    words = [word or "" for word in levels.as_text()]
    if not 2 <= len(words) <= MAX_GRADES or len({*map(folded, words)} - {""}) < len(words):
        remedy = 'List them from lowest to highest: `levels c("low", "mid", "high")`.'
        raise DecideError(f"`levels` takes from 2 to {MAX_GRADES} results, each once.", remedy, node.span)
    cells = stated_cells(call, len(words), "levels", "Give one for each level, in `c(...)`.")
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


def stated_cells(call: Invocation, size: int, things: str, remedy: str) -> Array:
    """(2, size): the counts or shares of some levels or patterns, from `present` and `absent`."""
    cells = np.empty((2, size))
    for group, word in enumerate(("present", "absent")):
        if (node := call.options.get(word)) is None:
            raise DecideError(f"`{call.statement.verb}` also needs `{word}`.", call.statement.usage)
        with located(node.span):
            values = numbers(call.unswept(node, f"`{word}`", "Sweep `sens`, `spec` or a correlation instead."))
            if len(values) != size:
                raise DecideError(f"`{word}` has {counted(len(values), 'value')}, for {size:,} {things}.", remedy)
            if not ((values >= 0) & (values <= MAX_CASES)).all():
                problem = f"`{word}` has a value that is missing, negative or above {MAX_CASES:,}."
                raise DecideError(problem, "Write 0 for a result that never occurs.")
        cells[group] = values
    return cells


def _by_validity(call: Invocation, name: str) -> ValidityTest:
    gap = call.figure(call.options["gap"], "gap", -_WIDEST_GAP, _WIDEST_GAP) if "gap" in call.options else None
    return ValidityTest(call.figure(call.options["validity"], "validity", -1, 1), gap=gap)


def _by_means(call: Invocation, name: str) -> ScoreTest:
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
        given = numbers(value.at(call.state.start_of_sweep.points) if isinstance(value, Swept) else value)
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


PUBLISHED: dict[tuple[str, ...], Callable[[Invocation, str], Test]] = {
    ("sens", "spec"): _by_shares,
    ("spec",): _by_norms,
    ("lr_pos", "lr_neg"): _by_shares,
    ("levels", "present", "absent"): _by_levels,
    ("mean", "sd"): _by_means,
    ("validity",): _by_validity,
    ("tp", "fp", "fn", "tn"): _by_counts,
}


def from_data(call: Invocation, name: str, node: Node) -> DataTest:
    """As any `cut` asks: at the best cut-off, by each grade, or in bands."""
    from decidelang.sources.reading import test_values

    if call.state.data is None:
        remedy = f'Give its figures, `test {as_code(name)} sens .9 spec .8`, or first `load "study.csv"`.'
        raise DecideError(f"`{name}` has no figures, and no data are loaded.", remedy, node.span)
    test, cut = DataTest(call.state.row_expression(node), "cut" in call.options), call.options.get("cut")
    expression, columns = test.expression, []
    for sheet in call.state.dataset().sheets:
        with located(node.span):
            columns.append(test_values(name, test, sheet, call.state.first_point(expression)))
            if columns[-1].missing.all():
                problem = f"`{name}` has no result in any row of {sheet.name}."
                raise DecideError(problem, "Check the column with `summary(data)`.")
    if cut is None:
        return test
    if (word := cut.span.text.strip("\"'")) == "each" and expression.axes:
        remedy = "Make bands instead, as in `cut c(5, 10)`."
        raise DecideError("The grades of `cut each` cannot follow a sweep.", remedy, cut.span)
    if sides := [side for side in ("sens", "spec") if side in call.options]:
        with located((target := call.options[sides[-1]]).span):
            if word != "best" or len(sides) > 1:
                example = f"`test {as_code(name)} cut best spec .95`"
                remedy = f"Write, say, {example}; the other figure is made as high as it can be."
                raise DecideError("A target goes with `cut best`, and is for one of `sens` and `spec`.", remedy)
            _refuse_unordered(columns[0], expression.text)
        return test._replace(target=sides[0], at_least=call.figure(target, sides[0], _LEAST_TARGET, 1))
    if word in ("best", "each"):
        return test._replace(each_grade=word == "each")
    is_unknown = isinstance(cut, Name) and cut.name not in call.state.variables
    edges = Vector.of([]) if is_unknown or word in call.state.axes else call.unswept(cut, "A graded test", _ONE_CUT_OFF)
    if len(edges) < 2:
        value = cut.span.text if len(edges) or word in call.state.axes else "5"
        remedy = "Write `cut best`, `cut each` or `cut c(5, 10)`, or state one cut-off with its direction:"
        remedy += f" `test {as_code(name)} = {expression.operand} >= {value}`."
        raise DecideError("`cut` learns a cut-off, keeps each grade, or makes bands.", remedy, cut.span)
    with located(cut.span):
        return test._replace(bands=_bands(columns[0], expression.text, edges))


def _refuse_unordered(column: Vector, written: str) -> None:
    if column.kind == "text":
        remedy = f'Give their order first, as in `ordered({written}, c("low", "mid", "high"))`.'
        raise DecideError(f"`{written}` holds words whose order is unknown.", remedy)


def _bands(column: Vector, written: str, edges: Vector) -> Grades:
    _refuse_unordered(column, written)
    scale = column.scale
    in_words = scale is not None and scale.name != "limited"
    check_limit(len(edges) + 1, MAX_GRADES, "bands", "Use fewer cut-offs.")
    points: dict[str, float] = {}
    for edge in edges.cells():
        place = scale.place(edge) if scale and in_words and isinstance(edge, str) else None
        if place and not place.side:
            points[f'"{edge}"'] = place.point
        elif isinstance(edge, float) and np.isfinite(edge) and not in_words:
            points[cell_text(edge)] = edge
        else:
            kind = f"its words, such as {listing(scale.words[1:3])}, in quotes" if scale and in_words else "numbers"
            raise DecideError(f"`{written}` cannot be cut at {cell_text(edge)}.", f"Cut it at {kind}.")
    if len(set(points.values())) < len(edges):
        raise DecideError("A cut-off is given twice.", "Give each once.")
    return Grades.of_bands(dict(sorted(points.items(), key=lambda edge: edge[1])), scale)
