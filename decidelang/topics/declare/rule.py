"""`rule`: a rule of the user's own, written as an expression of tests."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint, all_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.vector import NEGATIVE, POSITIVE, TOLERANCE, Array, Vector
from decidelang.core.words import as_code, listing
from decidelang.data.dataset import DataTest
from decidelang.engine.grades import Grades, sizes_of
from decidelang.language import operators
from decidelang.plugin.rule import Rule
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import rules_among
from decidelang.session.state import State
from decidelang.sources.grading import grades_among, grades_of, grades_where
from decidelang.sources.score_tests import ScoreTest
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

OWN = "your own"
_ANSWERS = {"positive": POSITIVE, "negative": NEGATIVE, "inconclusive": INCONCLUSIVE}
_MOST_TESTS_ENUMERATED = 14
_NO_ROWS = np.zeros(0, dtype=int)
GradesOf = Callable[[str], Grades | None]


@statement(
    syntax="rule NAME = EXPRESSION",
    example="base_rate .1\ntest A B C sens .9 spec .9\n"
    "rule who = if (!A) negative else if (B & C) positive else inconclusive\ncombine who",
    first="new",
    defines=True,
)
def run_rule(call: Invocation) -> None:
    """A rule of your own: an expression over tests, read left to right, that stops as soon as the answer is fixed.

    It may use `!`, `&`, `|`, `if ... else`, sums such as `A + B + C >= 2`, other rules of your own, and the answers
    positive, negative and inconclusive. A graded test is compared with its grades, as in `wells >= "mid"`.
    """
    node, state = call.names[0], call.state
    name = call.name(node)
    if call.definition is None:
        raise DecideError(f"The rule `{name}` needs a definition.", f"Write it as `rule {name} = A & (B | C)`.")
    if name in state.tests or name in call.session.registry.rules:
        holder = "a test" if name in state.tests else "a built-in or plugin rule"
        raise DecideError(f"`{name}` is already the name of {holder}.", "Choose another name.", node.span)
    rule, repeated = own_rule(name, call.definition, state)
    if repeated:
        text = f"`{name}` can read {listing(repeated)} twice, and gets the same result both times."
        remedy = "A real repeat is a test of its own: declare it, and `correlate` it with the first."
        call.warn("read_twice", f"{text} {remedy}")
    earlier, models = state.rules.get(name), dict(state.models)
    for made in rules_among(state.models.values()):
        if made.rule is earlier:
            models[made.name] = replace(made, rule=rule, tests=rule.tests or made.tests)
    call.update(rules={**state.rules, name: rule}, models=models)


def own_rule(name: str, definition: Node, state: State) -> tuple[Rule, list[str]]:
    """The rule, and the tests that it can read twice on one path. Reading it on no patterns finds its tests."""
    declared = cache(partial(grades_of, state))
    first = _Reading(state, declared, defaultdict(lambda: np.zeros(0, dtype=np.int8)))
    first.calls(definition, _NO_ROWS)
    tests, graded = tuple(first.results), tuple(first.graded)
    if not tests and not (isinstance(definition, nodes.Name) and definition.name in _ANSWERS):
        remedy = "Build it from declared tests, as in `A & (B | C)`."
        raise DecideError("This rule reads no test.", remedy, definition.span)
    if both := [test for test in tests if test in graded and test in first.yes_no]:
        problem = f"This rule reads `{both[0]}` both by its grades and as yes or no."
        raise DecideError(problem, "Compare it with a grade wherever it is read.", definition.span)

    def read(patterns: Array, grades: Mapping[str, Grades]) -> tuple[Array, Array]:
        reading = _Reading(state, declared, dict(zip(tests, patterns.T)), grades)
        calls, reads = reading.calls(definition, np.arange(len(patterns))), np.zeros(patterns.shape, dtype=np.int16)
        for test, rows in reading.reads:
            reads[rows, tests.index(test)] += 1
        return calls, reads

    def fit(train: Joint, costs: Costs | None) -> Fitted:
        def decide(patterns: Array) -> Decisions:
            calls, reads = read(patterns, train.grades)
            return Decisions(calls, reads > 0)

        return Fitted(decide)

    fit.__doc__ = " ".join(definition.span.text.split())
    if len(tests) <= _MOST_TESTS_ENUMERATED:
        probes = all_patterns(len(tests))
    else:
        probes = np.random.default_rng(0).integers(0, 2, (2**_MOST_TESTS_ENUMERATED, len(tests)), dtype=np.int8)
    grades = grades_among(state, graded)
    reads = read(probes * (np.array(sizes_of(tests, grades), dtype=np.int8) - 1), grades)[1]
    repeated = [test for test, times in zip(tests, reads.T) if times.max() > 1 and test not in grades]
    own = Rule(fit, name, f"combine {name}", OWN, learns=False, batched=True, tests=tests or None, graded=graded)
    return own, repeated


class _Part(NamedTuple):
    """A part of a rule on some rows: decision codes or else floats, and the least and most that it could be."""

    values: Array
    span: Sequence[float] = (0.0, 1.0)


class _Reading:
    """A rule as read on rows of its tests' `results`, with a record of the `reads`.

    Names mean what they did in `state`, where a test had the grades `declared`. It may since have been given other
    `grades`; there are none on the first reading, which checks the rule.
    """

    def __init__(
        self, state: State, declared: GradesOf, results: Mapping[str, Array], grades: Mapping[str, Grades] | None = None
    ) -> None:
        self._state, self._declared, self.results, self._grades = state, declared, results, grades
        self.reads: list[tuple[str, Array]] = []
        self.graded, self.yes_no, self._named = set[str](), set[str](), list[str]()

    def calls(self, node: Node, rows: Array) -> Array:
        if (values := self._part(node, rows).values).dtype == float:
            remedy = "Compare it, as in `A + B + C >= 2`."
            raise DecideError("This is a number, where a decision is needed.", remedy, node.span)
        return values

    def _part(self, node: Node, rows: Array) -> _Part:
        match node:
            case nodes.Group():
                return self._part(node.inner, rows)
            case nodes.Literal(value=float() | bool() | None as value):
                return _constant(INCONCLUSIVE if value is None else value, rows)
            case nodes.Name():
                return self._name(node, rows)
            case nodes.Unary(operator="!"):
                return _Part(operators.negated(self.calls(node.operand, rows)))
            case nodes.Unary():
                return _arithmetic(node.operator, _constant(0.0, rows), self._number(node.operand, rows))
            case nodes.Binary(operator="&" | "|"):
                calls = self.calls(node.left, rows)
                left = calls != (NEGATIVE if node.operator == "&" else POSITIVE)
                calls[left] = operators.connective(node.operator, calls[left], self.calls(node.right, rows[left]))
                return _Part(calls)
            case nodes.Binary() if node.operator in operators.COMPARISONS:
                if isinstance(node.left, nodes.Name) and self._declared(node.left.name):
                    return _Part(self._by_grade(node.left.name, node, rows))
                return _Part(self._running_total(node, rows))
            case nodes.Binary() if node.operator in operators.ARITHMETIC:
                return _arithmetic(node.operator, self._number(node.left, rows), self._number(node.right, rows))
            case nodes.Conditional():
                calls = self.calls(node.condition, rows)
                for branch, taken in ((node.then, calls == POSITIVE), (node.otherwise, calls == NEGATIVE)):
                    calls[taken] = self.calls(branch, rows[taken])
                return _Part(calls)
        remedy = "A rule is made of tests, `!`, `&`, `|`, `if ... else`, sums, and positive, negative or inconclusive."
        raise DecideError(f"`{node.span.text}` cannot be part of a rule.", remedy, node.span)

    def _number(self, node: Node, rows: Array) -> _Part:
        """In arithmetic, a test whose grades are numbers has its value, and any other counts 1 if it is positive."""
        if isinstance(node, nodes.Group):
            return self._number(node.inner, rows)
        if isinstance(node, nodes.Name) and (own := self._declared(node.name)) and not (own.scale or own.edges):
            points = self._grades_of(node.name, node).points
            return _Part(np.append(points, np.nan)[self._read(node.name, rows)], (points[0], points[-1]))
        values, span = self._part(node, rows)
        return _Part(values if values.dtype == float else Vector("logical", values).floats(), span)

    def _name(self, node: nodes.Name, rows: Array) -> _Part:
        name, state = node.name, self._state
        if name in _ANSWERS and not (node.quoted and name in state.tests):
            return _constant(_ANSWERS[name], rows)
        if name in state.tests:
            self.yes_no.add(name)
            self._named.append(name)
            return _Part(self._read(name, rows))
        if name in state.rules:
            return _Part(self._other_rule(state.rules[name], node, rows))
        if name in state.variables:
            with located(node.span):
                return _constant(operators.one_number(state.scope().vector(node), f"`{name}`"), rows)
        if state.data and state.data.fitting.table.find(name):
            state.test(name, node.span)
        raise unknown("test", name, [*state.tests, *_ANSWERS], node.span)

    def _read(self, test: str, rows: Array) -> Array:
        self.reads.append((test, rows))
        return self.results[test][rows]

    def _grades_of(self, test: str, node: Node) -> Grades:
        self.graded.add(test)
        if not (grades := self._declared(test) if self._grades is None else self._grades.get(test)):
            raise DecideError(f"`{test}` no longer has grades.", "Declare the test or the rule again.", node.span)
        return grades

    def _by_grade(self, test: str, node: nodes.Binary, rows: Array) -> Array:
        if len(cells := self._state.scope().vector(node.right).cells()) != 1:
            raise DecideError(f"`{test}` is compared with one grade at a time.", "Join them with `|`.", node.span)
        with located(node.span):
            holds = grades_where(test, self._grades_of(test, node), node.operator, cells[0])
        return holds.astype(np.int8)[self._read(test, rows)]

    def _other_rule(self, other: Rule, node: Node, rows: Array) -> Array:
        tests, graded = other.tests or (), other.graded if isinstance(other.graded, tuple) else ()
        self.yes_no |= {*tests} - {*graded}
        patterns = np.array([self.results[test][rows] for test in tests], np.int8).reshape(len(tests), len(rows)).T
        train = SimpleNamespace(grades={test: self._grades_of(test, node) for test in graded})
        calls, used = other.function(train, None).decide(patterns)
        self.reads += [(test, rows[marks]) for test, marks in zip(tests, used.T)]
        return calls

    @np.errstate(invalid="ignore")
    def _running_total(self, node: nodes.Binary, rows: Array) -> Array:
        """The difference of the two sides, set against 0. It stops once no value of the addends still to come, or of
        any that are missing, could change that."""
        addends, before = [*_addends(node.left, 1), *_addends(node.right, -1)], len(self._named)
        spans = np.sort([np.multiply(sign, self._number(part, _NO_ROWS).span) for sign, part in addends])
        if self._grades is None:
            self._refuse_scores(node, self._named[before:], *spans.sum(0))
        so_far, calls, left = np.zeros((2, len(rows))), np.full(len(rows), INCONCLUSIVE, np.int8), np.arange(len(rows))
        for done, (sign, part) in enumerate(addends if len(rows) else (), 1):
            numbers = sign * self._number(part, rows[left]).values
            so_far[:, left] += np.where(np.isnan(numbers), spans[done - 1, :, None], numbers)
            ends = so_far[:, left] + spans[done:].sum(0)[:, None]
            low, high = operators.compare_numbers(node.operator, ends, np.zeros(1))
            may_be_equal = (node.operator in ("==", "!=")) & (ends[0] < -TOLERANCE) & (ends[1] > TOLERANCE)
            calls[left] = np.where((low != high) | may_be_equal | np.isnan(ends).any(0), INCONCLUSIVE, low)
            left = left[calls[left] == INCONCLUSIVE]
        return calls

    def _refuse_scores(self, node: nodes.Binary, named: list[str], least: float, most: float) -> None:
        """A score that has been cut counts 0 or 1, so comparing it as a score is refused."""
        alone = len(named) == 1 and not self.graded and node.operator not in ("==", "!=")
        for name in named if alone or least > 0 or most < 0 else ():
            test, code = self._state.tests[name], as_code(name)
            if isinstance(test, ScoreTest) or (isinstance(test, DataTest) and test.learns_cut):
                how = f"{code} mean ... sd ... cut 5" if isinstance(test, ScoreTest) else f"low = {code} < 5"
                problem = f"In a rule, `{name}` is positive or negative at its cut-off, and is not the score itself."
                remedy = f"Give the cut-off where the test is declared, as in `test {how}`."
                raise DecideError(problem, remedy, node.span)


def _constant(value: float, rows: Array) -> _Part:
    """A float is a number, and anything else a decision."""
    values = np.full(len(rows), value, dtype=float if isinstance(value, float) else np.int8)
    return _Part(values, (value, value)) if isinstance(value, float) or value >= 0 else _Part(values)


def _addends(node: Node, sign: int) -> list[tuple[int, Node]]:
    if isinstance(node, nodes.Group):
        return _addends(node.inner, sign)
    if isinstance(node, nodes.Binary) and node.operator in "+-":
        return [*_addends(node.left, sign), *_addends(node.right, sign if node.operator == "+" else -sign)]
    return [(sign, node)]


def _arithmetic(operator: str, left: _Part, right: _Part) -> _Part:
    with np.errstate(all="ignore"):
        apply = operators.ARITHMETIC[operator]
        values, ends = apply(left.values, right.values), apply(np.reshape(left.span, (2, 1)) + 0.0, right.span)
    bounded = operator in ("+", "-", "*") or (operator == "/" and np.prod(right.span) > 0)
    return _Part(values, (ends.min(), ends.max()) if bounded and not np.isnan(ends).any() else (-np.inf, np.inf))
