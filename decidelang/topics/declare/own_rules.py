"""Turns an expression over tests into a rule that reads them left to right and stops when the answer is fixed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import all_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.vector import NEGATIVE, POSITIVE, Array, Vector
from decidelang.language import operators
from decidelang.plugin.rule import Rule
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

    def read(patterns: Array) -> tuple[Array, Array]:
        reading = _Reading(patterns, np.zeros(patterns.shape, dtype=np.int16))
        return whole.value(reading, np.arange(len(patterns))), reading.reads

    def decide(patterns: Array) -> Decisions:
        calls, reads = read(patterns)
        return Decisions(calls, reads > 0)

    def fit(train: Joint, costs: Costs) -> Fitted:
        return Fitted(decide)

    fit.__doc__ = " ".join(definition.span.text.split())
    if len(tests) <= _MOST_TESTS_ENUMERATED:
        probes = all_patterns(len(tests))
    else:
        probes = np.random.default_rng(0).integers(0, 2, (2**_MOST_TESTS_ENUMERATED, len(tests)), dtype=np.int8)
    repeated = [test for test, reads in zip(tests, read(probes)[1].T) if reads.max() > 1]
    return Rule(fit, name, f"combine {name}", OWN, learns=False, batched=True, tests=tests or None), repeated


def _constant(value: float, numeric: bool = False) -> _Part:
    return _Part(lambda reading, rows: np.full(len(rows), value, dtype=float if numeric else np.int8), numeric)


class _Compiler:
    def __init__(self, state: State) -> None:
        self._state = state
        self.tests: dict[str, int] = {}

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

    def _other_rule(self, other: Rule) -> _Part:
        columns = np.array([self.tests.setdefault(test, len(self.tests)) for test in other.tests or ()], dtype=int)
        decide = other.function(None, None).decide

        def read(reading: _Reading, rows: Array) -> Array:
            calls, used = decide(reading.patterns[np.ix_(rows, columns)])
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
