"""Tests that keep their grades: what those are, and which of them a statement names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Block, draw_of_counts
from decidelang.core.errors import DecideError, NotApplicable, located
from decidelang.core.vector import MISSING, Array, Cell, Vector, cell_text, folded
from decidelang.core.words import as_code, listing, quoted
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import MAX_GRADES, Grades
from decidelang.language import coding, operators
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.invocation import Invocation
from decidelang.session.state import State, Stated, Test
from decidelang.sources.score_tests import ScoreTest
from decidelang.stats.arithmetic import ranked, shares
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node


class GradedTest(NamedTuple):
    """A published table: `cells` is (2, grades), with the target and without, from the lowest grade."""

    grades: Grades
    cells: Array
    counted: bool
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        cells = self.cells[:, ::-1]
        present, absent = np.broadcast_to(shares(cells)[:, None], (2, len(at), len(self.grades)))
        draw = draw_of_counts(cells) if self.counted else None
        return Stated(Block((name,), present, absent, draw=draw, grades={name: self.grades}))


def grades_of(state: State, name: str) -> Grades | None:
    """None for a test that is yes or no. A column's grades are those of every row of every file."""
    test = state.tests.get(name)
    if isinstance(test, DataTest):
        return _each_grade(state, name, test) if test.each_grade else test.bands
    return test.grades if isinstance(test, GradedTest) else None


def grades_among(state: State, tests: Iterable[str]) -> dict[str, Grades]:
    return {name: grades for name in tests if (grades := grades_of(state, name))}


def refuse_grades(state: State, tests: Iterable[str], verb: str) -> None:
    for name, grades in grades_among(state, tests).items():
        test, code = state.tests[name], as_code(name)
        remedy = f"Declare it at one cut-off, by its counts: `test {code} tp ... fp ... fn ... tn ...`."
        if isinstance(test, DataTest):
            condition = f"{test.expression.operand} {grades.at_least(len(grades) // 2)}"
            remedy = f"Declare it at one cut-off, as in `test {code} = {condition}`, or with `cut best`."
        raise NotApplicable(f"`{verb}` takes tests that are yes or no, and `{name}` has grades.", remedy)


def _each_grade(state: State, name: str, test: DataTest) -> Grades:
    columns = [sheet.all_rows(test.expression).ranked() for sheet in state.dataset().sheets]
    code, written, span = as_code(name), test.expression.text, test.expression.node.span
    if columns[0].kind != "number" and coding.try_yes_no(columns[0]) is not None:
        raise DecideError(f"`{written}` is already yes or no.", "Leave `cut each` out.", span)
    if text := next((column for column in columns if column.kind != "number"), None):
        words = ", ".join(coding.occurring(coding.without_no_results(text))[:MAX_GRADES])
        remedy = f"List them from lowest to highest, as in `test {code} = ordered({written}, c({words})) cut each`."
        raise DecideError(f"`{written}` holds words whose order is unknown.", remedy, span)
    if all(column.scale for column in columns):
        words_of = (Vector.of(list(scale.words)).on(scale) for column in columns if (scale := column.scale))
        if not (scale := Vector.joined(list(words_of)).scale):
            raise DecideError(f"`{written}` has other grades in each file.", "Code it alike in both.", span)
        grades = Grades.of_scale(scale)
    else:
        numbers = ranked(np.concatenate([column.values[~column.missing] for column in columns]))[0]
        grades = Grades.of_numbers(numbers[: MAX_GRADES + 1].tolist(), columns[0].labels)
    if not 2 <= len(grades) <= MAX_GRADES:
        problem = "only one value" if len(grades) < 2 else f"more values than the limit of {MAX_GRADES} grades"
        remedy = f"Make bands, as in `test {code} cut c(5, 10)`, or learn one cut-off with `cut best`."
        raise DecideError(f"`{written}` has {problem}.", remedy if len(grades) > 1 else "Check the column.", span)
    return grades


def banded(column: Vector, bands: Grades) -> Vector:
    """Each value as its band's lower edge. One past a limit that reaches across an edge has no band."""
    edges = zip(bands.edges, bands.points[1:])
    past = [operators.compare(">=", column, Vector.of(text[1:-1] if text[0] == '"' else at)) for text, at in edges]
    reached = np.array([each.values for each in past])
    return Vector("number", np.where((reached == MISSING).any(0), np.nan, np.take(bands.points, (reached > 0).sum(0))))


def point_of(name: str, grades: Grades, value: Cell) -> float:
    """Where a grade that is typed lies among the test's `points`."""
    written, scale = cell_text(value), grades.scale
    for same in (str.__eq__, lambda word, other: folded(word) == folded(other)):
        if found := [point for word, point in zip(grades.words, grades.points) if same(word, written)]:
            return found[0]
    if isinstance(value, float) and (scale is None or scale.name == "limited"):
        return value
    if isinstance(value, str) and scale and (place := scale.place(value)) and not place.side:
        return place.point
    raise _no_such_grade(name, grades, value)


def grade_named(name: str, grades: Grades, value: Cell) -> int:
    """Of bands, any value names the one that holds it."""
    grade = int(grades.places(np.array([point_of(name, grades, value)]))[0])
    if grade == MISSING:
        raise _no_such_grade(name, grades, value)
    return grade


def grades_where(name: str, grades: Grades, operator: str, value: Cell) -> Array:
    """Whether each grade meets a comparison. Bands can be told apart only at their edges."""
    point = point_of(name, grades, value)
    at_an_edge = cell_text(value) in grades.words or (operator in (">=", "<") and point in grades.points)
    if grades.edges and not at_an_edge:
        ways = listing((f"`{as_code(name)} >= {edge}`" for edge in grades.edges), "or", most=4)
        raise DecideError(f"This would split one of the bands of `{name}`.", f"Write {ways}, or the same with `<`.")
    return operators.compare_numbers(operator, np.array(grades.points), np.array([point]))


def _no_such_grade(name: str, grades: Grades, value: Cell) -> DecideError:
    quote = '"' if grades.scale or grades.edges else ""
    words = listing((f"{quote}{word}{quote}" for word in grades.words), most=12)
    return DecideError(f"`{name}` has no grade {cell_text(value)}.", f"Its grades are {words}.")


def results_named(call: Invocation, items: Sequence[Node], grades: bool = False) -> dict[str, Any]:
    """Tests with their results, `A+ B-`: whether each was positive or, with `grades`, its grade or score."""
    given: dict[str, bool | int | float] = {}
    for node in items:
        if not isinstance(node, nodes.SignedName | nodes.GradedName):
            name = call.name(node, "a test's result")
            own = grades_of(call.state, name) if grades else None
            graded = own and quoted(f'{as_code(name)} = "{own.words[-1]}"')
            ways = graded or f"{_either_result(name)}, with no space"
            raise DecideError(f"`{name}` needs its result.", f"Write {ways}.", node.span)
        call.state.test(node.name, node.span)
        if node.name in given:
            remedy = "A repeat is a test of its own: declare it, and `correlate` it with the first."
            raise DecideError(f"`{node.name}` is given twice.", remedy, node.span)
        if not grades:
            refuse_grades(call.state, [node.name], call.statement.verb)
            if isinstance(node, nodes.GradedName) and isinstance(call.state.tests[node.name], ScoreTest):
                problem = f"`{call.statement.verb}` takes results that are yes or no."
                raise DecideError(problem, f"Write {_either_result(node.name)}.", node.span)
        given[node.name] = node.positive if isinstance(node, nodes.SignedName) else _grade(call, node)
    return given


def _grade(call: Invocation, node: nodes.GradedName) -> int | float:
    name, value = node.name, node.grade
    if isinstance(call.state.tests[name], ScoreTest):
        return float(call.number(value, "A score"))
    if not (grades := grades_of(call.state, name)):
        declare = quoted(f"test {as_code(name)} cut each")
        remedy = f"Write {_either_result(name)}. To keep a column's grades, declare {declare}."
        raise DecideError(f"`{name}` is a yes/no test.", remedy, node.span)
    is_bare = isinstance(value, nodes.Name) and value.name not in call.state.variables
    is_word = is_bare or isinstance(value, nodes.SignedName)
    cells = [value.span.text] if is_word else call.scope.vector(value).cells()
    if len(cells) != 1:
        raise DecideError("A result is one grade.", "`patterns` lists them all.", value.span)
    with located(value.span):
        return grade_named(name, grades, cells[0])


def _either_result(test: str) -> str:
    return " or ".join(quoted(as_code(test) + sign) for sign in "+-")
