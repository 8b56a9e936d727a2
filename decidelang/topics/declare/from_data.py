"""The forms of `test` that read the loaded data."""

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import as_code, listing
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import MAX_GRADES, Grades
from decidelang.session.invocation import Invocation
from decidelang.sources.reading import test_values
from decidelang.syntax.nodes import Name, Node
from decidelang.topics.declare.published import unswept

_LEAST_TARGET = 0.01


def from_data(call: Invocation, name: str, node: Node) -> DataTest:
    """As any `cut` asks: at the best cut-off, by each grade, or in bands."""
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
    edges = Vector.of([]) if is_unknown or word in call.state.axes else unswept(call, cut)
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
