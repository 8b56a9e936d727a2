"""Turns an expression over tests into a rule that reads them left to right and stops when the answer is fixed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.grades import Grades, sizes_of
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import all_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.vector import NEGATIVE, POSITIVE, Array, Vector
from decidelang.language import operators
from decidelang.plugin.rule import Rule
from decidelang.session.grading import grades_among, grades_of, grades_where
from decidelang.session.state import State
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

OWN = "your own"
_ANSWERS = {"positive": POSITIVE, "negative": NEGATIVE, "inconclusive": INCONCLUSIVE}
_MOST_TESTS_ENUMERATED = 14


@dataclass
class _Reading:
    """How often each test has been read on each pattern."""

    patterns: Array
    reads: Array
    grades: Mapping[str, Grades]


class _Part(NamedTuple):
    """`value` gives the part's value on some rows of the patterns: decision codes, or numbers if `numeric`."""

    value: Callable[[_Reading, Array], Array]
    numeric: bool = False

    def numbers(self, reading: _Reading, rows: Array) -> Array:
        values = self.value(reading, rows)
        return values if self.numeric else Vector("logical", values).floats()


def own_rule(name: str, definition: Node, state: State) -> tuple[Rule, list[str]]:
    """The rule, and the tests that it can read twice on one path."""
    compiler = _Compiler(state)
    whole, tests = compiler.decision(definition), tuple(compiler.tests)
    if not tests and not (isinstance(definition, nodes.Name) and definition.name in _ANSWERS):
        raise DecideError(
            "This rule reads no test.", "Build it from declared tests, as in `A & (B | C)`.", definition.span
        )

    if both := [test for test in tests if test in compiler.graded and test in compiler.yes_no]:
        problem = f"This rule reads `{both[0]}` both by its grades and as yes or no."
        raise DecideError(problem, "Compare it with a grade wherever it is read.", definition.span)

    def read(patterns: Array, grades: Mapping[str, Grades]) -> tuple[Array, Array]:
        reading = _Reading(patterns, np.zeros(patterns.shape, dtype=np.int16), grades)
        return whole.value(reading, np.arange(len(patterns))), reading.reads

    def fit(train: Joint | _Reading, costs: Costs | None) -> Fitted:
        def decide(patterns: Array) -> Decisions:
            calls, reads = read(patterns, train.grades)
            return Decisions(calls, reads > 0)

        return Fitted(decide)

    fit.__doc__ = " ".join(definition.span.text.split())
    if len(tests) <= _MOST_TESTS_ENUMERATED:
        probes = all_patterns(len(tests))
    else:
        probes = np.random.default_rng(0).integers(0, 2, (2**_MOST_TESTS_ENUMERATED, len(tests)), dtype=np.int8)
    grades = grades_among(state, compiler.graded)
    reads = read(probes * (np.array(sizes_of(tests, grades), dtype=np.int8) - 1), grades)[1]
    repeated = [test for test, times in zip(tests, reads.T) if times.max() > 1 and test not in grades]
    graded = tuple(compiler.graded)
    own = Rule(fit, name, f"combine {name}", OWN, learns=False, batched=True, tests=tests or None, graded=graded)
    return own, repeated


def _constant(value: float, numeric: bool = False) -> _Part:
    return _Part(lambda reading, rows: np.full(len(rows), value, dtype=float if numeric else np.int8), numeric)


class _Compiler:
    def __init__(self, state: State) -> None:
        self._state = state
        self.tests: dict[str, int] = {}
        self.graded: set[str] = set()
        self.yes_no: set[str] = set()

    def decision(self, node: Node) -> _Part:
        part = self._part(node)
        if part.numeric:
            raise DecideError(
                "This is a number, where a decision is needed.", "Compare it, as in `A + B + C >= 2`.", node.span
            )
        return part

    def _part(self, node: Node) -> _Part:
        match node:
            case nodes.Group():
                return self._part(node.inner)
            case nodes.Literal(value=float() as number):
                return _constant(number, numeric=True)
            case nodes.Literal(value=bool() | None as truth):
                return _constant(INCONCLUSIVE if truth is None else truth)
            case nodes.Name():
                return self._name(node)
            case nodes.Unary(operator="!"):
                inner = self.decision(node.operand)
                return _Part(lambda reading, rows: operators.negated(inner.value(reading, rows)))
            case nodes.Unary():
                return self._on_numbers(node.operator, _constant(0, numeric=True), self._part(node.operand))
            case nodes.Binary(operator="&" | "|"):
                return self._connective(node)
            case nodes.Binary(left=nodes.Name(name=name)) if node.operator in operators.COMPARISONS and grades_of(
                self._state, name
            ):
                return self._by_grade(name, node)
            case nodes.Binary() if node.operator in (*operators.ARITHMETIC, *operators.COMPARISONS):
                return self._on_numbers(node.operator, self._part(node.left), self._part(node.right))
            case nodes.Conditional():
                return self._conditional(node)
        remedy = "A rule is made of tests, `!`, `&`, `|`, `if ... else`, sums, and positive, negative or inconclusive."
        raise DecideError(f"`{node.span.text}` cannot be part of a rule.", remedy, node.span)

    def _name(self, node: nodes.Name) -> _Part:
        name, state = node.name, self._state
        if name in _ANSWERS and not (node.quoted and name in state.tests):
            return _constant(_ANSWERS[name])
        if name in state.tests:
            self.yes_no.add(name)
            return self._test(self.tests.setdefault(name, len(self.tests)))
        if name in state.rules:
            return self._other_rule(state.rules[name])
        if name in state.variables:
            with located(node.span):
                return _constant(operators.one_number(state.scope().vector(node), f"`{name}`"), numeric=True)
        if state.data and state.data.fitting.table.find(name):
            state.test(name, node.span)
        raise unknown("test", name, [*state.tests, *_ANSWERS], node.span)

    def _test(self, column: int) -> _Part:
        def read(reading: _Reading, rows: Array) -> Array:
            reading.reads[rows, column] += 1
            return reading.patterns[rows, column]

        return _Part(read)

    def _by_grade(self, name: str, node: nodes.Binary) -> _Part:
        """The grades are looked up when the rule is used, as the test may have been declared again."""
        cells = self._state.scope().vector(node.right).cells()
        if len(cells) != 1:
            raise DecideError(f"`{name}` is compared with one grade at a time.", "Join them with `|`.", node.span)
        self.graded.add(name)
        grade = self._test(self.tests.setdefault(name, len(self.tests)))

        def value(reading: _Reading, rows: Array) -> Array:
            with located(node.span):
                if name not in reading.grades:
                    raise DecideError(f"`{name}` no longer has grades.", "Declare the test or the rule again.")
                holds = grades_where(name, reading.grades[name], node.operator, cells[0])
            return holds.astype(np.int8)[grade.value(reading, rows)]

        return _Part(value)

    def _other_rule(self, other: Rule) -> _Part:
        columns = np.array([self.tests.setdefault(test, len(self.tests)) for test in other.tests or ()], dtype=int)
        graded = set(other.graded) if isinstance(other.graded, tuple) else set()
        self.graded |= graded
        self.yes_no |= set(other.tests or ()) - graded

        def read(reading: _Reading, rows: Array) -> Array:
            calls, used = other.function(reading, None).decide(reading.patterns[np.ix_(rows, columns)])
            reading.reads[np.ix_(rows, columns)] += used
            return calls

        return _Part(read)

    def _on_numbers(self, operator: str, left: _Part, right: _Part) -> _Part:
        def value(reading: _Reading, rows: Array) -> Array:
            sides = (Vector("number", side.numbers(reading, rows)) for side in (left, right))
            return operators.BINARY[operator](*sides).values

        return _Part(value, operator in operators.ARITHMETIC)

    def _connective(self, node: nodes.Binary) -> _Part:
        left, right = self.decision(node.left), self.decision(node.right)

        def value(reading: _Reading, rows: Array) -> Array:
            calls = left.value(reading, rows)
            unsettled = calls != (NEGATIVE if node.operator == "&" else POSITIVE)
            calls[unsettled] = operators.connective(
                node.operator, calls[unsettled], right.value(reading, rows[unsettled])
            )
            return calls

        return _Part(value)

    def _conditional(self, node: nodes.Conditional) -> _Part:
        condition, then, otherwise = map(self.decision, (node.condition, node.then, node.otherwise))

        def value(reading: _Reading, rows: Array) -> Array:
            calls = condition.value(reading, rows)
            for branch, taken in ((then, calls == POSITIVE), (otherwise, calls == NEGATIVE)):
                calls[taken] = branch.value(reading, rows[taken])
            return calls

        return _Part(value)
