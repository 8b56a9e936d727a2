"""The forms of `test` that keep more than yes and no."""

from collections.abc import Sequence

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.scales import Scale
from decidelang.core.vector import Array, Vector, cell_text, folded
from decidelang.core.words import as_code, counted, listing
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import MAX_GRADES, Grades
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation
from decidelang.sources.grading import GradedTest
from decidelang.syntax import nodes

FORM = ("levels", "present", "absent")
OPTIONS = {
    "levels": f"a graded test's results from lowest to highest, up to {MAX_GRADES} of them",
    "present": "a study's count at each level, among people with the condition",
    "absent": "a study's count at each level, among people without the condition",
}
_MOST_COUNTED = 100_000_000
_ROUNDING_A_SHARE = 0.005
_LEAST_TARGET = 0.01


def published_test(call: Invocation) -> GradedTest:
    """Counts give intervals. Shares are taken as exact."""
    node = call.options["levels"]
    levels = _fixed(call, node)
    words = [word or "" for word in levels.as_text()]
    if not 2 <= len(words) <= MAX_GRADES or len({*map(folded, words)} - {""}) < len(words):
        remedy = 'List them from lowest to highest: `levels c("low", "mid", "high")`.'
        raise DecideError(f"`levels` takes from 2 to {MAX_GRADES} results, each once.", remedy, node.span)
    cells = np.array([_amounts(call, word, len(words)) for word in FORM[1:]])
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


def _fixed(call: Invocation, node: nodes.Node) -> Vector:
    if isinstance(value := call.state.scope(by_point=True).operand(node), Swept):
        remedy = "Give fixed values. One cut-off can follow a sweep, as in `test high = x >= s`."
        raise DecideError("A graded test cannot follow a sweep here.", remedy, node.span)
    return value


def _amounts(call: Invocation, word: str, levels: int) -> Array:
    node = call.options[word]
    amounts = _fixed(call, node)
    if len(amounts) != levels:
        problem = f"`{word}` has {counted(len(amounts), 'value')}, and there are {levels} levels."
        raise DecideError(problem, "Give one for each level, in `c(...)`.", node.span)
    if amounts.kind != "number" or not ((amounts.values >= 0) & (amounts.values <= _MOST_COUNTED)).all():
        raise DecideError(f"`{word}` takes counts, from 0 to {_MOST_COUNTED:,}.", "Give one for each level.", node.span)
    return amounts.values


def with_cut(call: Invocation, name: str, test: DataTest) -> DataTest:
    """The test as its `cut` asks: at the best cut-off, by each grade, or in bands."""
    cut, expression = call.options["cut"], test.expression
    word = cut.span.text.strip("\"'")
    if word == "each" and expression.axes:
        remedy = "Make bands instead, as in `cut c(5, 10)`."
        raise DecideError("The grades of `cut each` cannot follow a sweep.", remedy, cut.span)
    if sides := [side for side in ("sens", "spec") if side in call.options]:
        return _with_target(call, name, test, sides, word)
    if word in ("best", "each"):
        return test._replace(each_grade=word == "each")
    is_unknown = isinstance(cut, nodes.Name) and cut.name not in call.state.variables
    edges = Vector.of([]) if is_unknown or word in call.state.axes else _fixed(call, cut)
    if len(edges) < 2:
        value = cut.span.text if len(edges) or word in call.state.axes else "5"
        remedy = (
            "Write `cut best`, `cut each` or `cut c(5, 10)`, or state one cut-off with its direction:"
            f" `test {as_code(name)} = {expression.operand} >= {value}`."
        )
        raise DecideError("`cut` learns a cut-off, keeps each grade, or makes bands.", remedy, cut.span)
    with located(cut.span):
        return test._replace(bands=_bands(call, name, test, edges))


def _with_target(call: Invocation, name: str, test: DataTest, sides: Sequence[str], cut: str) -> DataTest:
    from decidelang.sources.reading import test_values

    side, node = sides[-1], call.options[sides[-1]]
    if cut != "best" or len(sides) > 1:
        remedy = f"Write, say, `test {as_code(name)} cut best spec .95`; the other figure is made as high as it can be."
        raise DecideError("A target goes with `cut best`, and is for one of `sens` and `spec`.", remedy, node.span)
    if test_values(name, test, call.state.dataset().fitting, call.state.first_point(test.expression)).kind == "text":
        remedy = f'Give their order first, as in `ordered({test.expression.text}, c("low", "mid", "high"))`.'
        raise DecideError(f"`{test.expression.text}` holds words whose order is unknown.", remedy, node.span)
    return test._replace(target=side, at_least=call.figure(node, side, _LEAST_TARGET, 1))


def _bands(call: Invocation, name: str, test: DataTest, edges: Vector) -> Grades:
    from decidelang.sources.reading import test_values

    column = test_values(name, test, call.state.dataset().fitting, call.state.first_point(test.expression))
    scale, written = column.scale, test.expression.text
    in_words = scale is not None and scale.name != "limited"
    if column.kind == "text":
        remedy = f'Give their order first, as in `ordered({written}, c("low", "mid", "high"))`.'
        raise DecideError(f"`{written}` holds words whose order is unknown.", remedy)
    if len(edges) >= MAX_GRADES:
        raise DecideError(f"{len(edges) + 1:,} bands are past the limit of {MAX_GRADES}.", "Use fewer cut-offs.")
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
