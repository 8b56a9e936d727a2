"""Tests that are part of their own reference standard, so that agreeing with it shows nothing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from decidelang.core.notes import warning
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import listing
from decidelang.session.dataset import Dataset, Derivation
from decidelang.session.row_expression import RowExpression
from decidelang.session.state import DataTest, State
from decidelang.syntax.nodes import Member, Name, Node

Sources = Mapping[str, frozenset[str]]


def unless_circular(result: Result, state: State, names: Iterable[str]) -> Result:
    """The result about these tests or columns; with a warning for its verdict, if the outcome is built from one."""
    circular = incorporated(state, names)
    if not circular:
        return result
    it = "it" if len(circular) == 1 else "them"
    shared = f"The outcome and {listing(circular)} are computed from the same data"
    text = f"{shared}, which flatters {it}, so there is no verdict. Use an outcome that was established without {it}."
    return replace(result, verdict=[], notes=[warning("incorporation", text, f"{shared}."), *result.notes])


def incorporated(state: State, names: Iterable[str]) -> list[str]:
    """Those of the tests or columns that share a column of the file with the outcome, through any chain of `derive`."""
    data = state.data
    if data is None or data.outcome is None:
        return []
    table, derived = data.fitting.table, _derived_from(data)

    def sources(name: str) -> frozenset[str]:
        if name not in state.tests:
            column = table.find(name) or name
            return derived.get(column, frozenset({column}))
        test = state.tests[name]
        return _sources(test.expression, table, derived) if isinstance(test, DataTest) else frozenset()

    of_outcome = _sources(data.outcome, table, derived)
    return [name for name in dict.fromkeys(names) if sources(name) & of_outcome]


def columns_behind(data: Dataset, expression: RowExpression) -> frozenset[str]:
    """The columns of the file that an expression is computed from."""
    return _sources(expression, data.fitting.table, _derived_from(data))


def _derived_from(data: Dataset) -> Sources:
    """For each derived column, the columns of the file that it comes from."""
    derived: dict[str, frozenset[str]] = {}
    for step in (step for step in data.derived if isinstance(step, Derivation)):
        column = step.before.find(step.name) or step.name
        derived[column] = _sources(step.expression, step.before, derived)
    return derived


def _sources(expression: RowExpression, table: Table, derived: Sources) -> frozenset[str]:
    used = names_read(expression.node)
    columns = (table.find(name) for name in used if name in table or name not in expression.variables)
    return frozenset().union(*(derived.get(column, {column}) for column in columns if column is not None))


def names_read(node: Node) -> Iterator[str]:
    """The names that an expression looks up, with `data$x` read as `x`."""
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Member):
        yield from names_read(node.column if node.target.span.text == "data" else node.target)
    else:
        for role, value in vars(node).items():
            for part in value if isinstance(value, tuple) else [value]:
                if isinstance(part, Node) and role != "function":
                    yield from names_read(part)
