"""Evaluates expressions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector
from decidelang.language import operators
from decidelang.language.coding import numbers, yes_no
from decidelang.language.function import Function
from decidelang.language.sweeps import MAX_CELLS, Grid, Swept, Value, lifted
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node


class Counting(NamedTuple):
    """The columns that say how many cases each row is, and how much each of those weighs."""

    counts: str | None = None
    sampling: str | None = None


UNCOUNTED = Counting()
_ROW_FOR_ROW = ("ordered", "factor", "grade", "scale", "fill_down")
"""Functions of whole vectors that give a value for each of their rows."""


@dataclass(frozen=True, eq=False)
class Scope:
    """Where names are looked up.

    With `by_row`, the expression is about the rows of `table`, whose columns come before variables. `fitted_on` is
    the table that summaries such as `median(x)` read when `table` is a validation file. With `by_point`, a summary of
    a swept value is taken at each point of the sweep and not across it. `weights` are of the table that
    summaries read; `by_case`, each row is looked up as many times as its count.
    """

    functions: Mapping[str, Function]
    variables: Mapping[str, Value]
    axes: Mapping[str, Array]
    table: Table | None = None
    by_row: bool = False
    by_point: bool = False
    fitted_on: Table | None = None
    weights: Counting = UNCOUNTED
    by_case: bool = False

    def value(self, node: Node) -> Value:
        with located(node.span):
            match node:
                case nodes.Literal(value=None):
                    return Vector("logical", np.array([MISSING], dtype=np.int8))
                case nodes.Literal():
                    return Vector.of(node.value)
                case nodes.Name():
                    return self._look_up(node.name)
                case nodes.Group():
                    return self.value(node.inner)
                case nodes.Unary():
                    return self._unary(node)
                case nodes.Binary():
                    return self._binary(node)
                case nodes.Conditional():
                    return self._conditional(node)
                case nodes.Index():
                    return self.whole(operators.index, [self.operand(node.target), self.operand(node.index)])
                case nodes.Member():
                    return self._member(node)
                case nodes.Call():
                    return self._call(node)
            name = getattr(node, "name", "")
            raise DecideError(
                f"`{node.span.text}` reads as a test's result, which does not belong here.",
                f"Put arithmetic in brackets, as in `({name} - 1)`, and a name with a hyphen in backticks: `PHQ-9`.",
            )

    def operand(self, node: Node) -> Vector | Swept:
        value = self.value(node)
        if isinstance(value, Result):
            column = next(reversed(value.table.columns), "column")
            raise DecideError("This is a whole table.", f"Pick a column, as in `{node.span.text}${column}`.", node.span)
        return value

    def vector(self, node: Node) -> Vector:
        with located(node.span):
            return self.settled(self.operand(node))

    def result(self, node: Node) -> Result:
        value = self.value(node)
        if not isinstance(value, Result):
            raise DecideError(f"`{node.span.text}` is not a table.", "Keep one first, as in `r <- compare`.", node.span)
        return value

    def settled(self, value: Vector | Swept) -> Vector:
        """A swept value as a plain vector, with one element a point."""
        if isinstance(value, Vector):
            return value
        grid = Grid.crossing(self.axes, value.axes)
        return value.at(grid.points) if value.vectorised else Vector.of(grid.numbers(value))

    def whole(self, function: Callable[..., Vector], operands: Sequence[Vector | Swept]) -> Vector | Swept:
        """Apply a function that needs its operands whole, not an element at a time."""
        if self.by_point:
            return lifted(function, operands, elementwise=False)
        return function(*map(self.settled, operands))

    def for_summaries(self, of_cases: Node | None) -> "Scope":
        """A summary `of_cases` counts a row as often as its weight says, unless it is of the weights themselves."""
        scope = self if self.fitted_on is None else replace(self, table=self.fitted_on, fitted_on=None)
        by_case = self.by_case or (of_cases is not None and scope.column_named(of_cases) != self.weights.counts)
        return replace(scope, by_case=by_case and self.weights.counts is not None)

    def reads_data(self, node: Node) -> bool:
        return any(name.name == "data" or self.column_named(name) for name in nodes.names_in(node))

    def weights_of(self, node: Node, column: str | None) -> Vector | Swept | None:
        """A column's weight for each of an expression's values, if those are of loaded rows. A gap weighs nothing."""
        if column is None or self.column_named(node) == column or (twin := self._of_same_rows(node, column)) is None:
            return None
        return lifted(lambda weights: Vector.of(np.nan_to_num(numbers(weights)).clip(0)), [self.operand(twin)])

    def row_weights(self, node: Node, column: str | None, of_table: bool = False) -> Array | None:
        """As `weights_of`, as numbers; or those of the rows of a table."""
        any_column = nodes.Member(node.span, node, nodes.Name(node.span, ""))
        weights = self.weights_of(any_column if of_table else node, column)
        return None if weights is None else self.settled(weights).values

    def _of_same_rows(self, node: Node, column: str) -> Node | None:
        """The expression that gives a column's values in the rows that this one's come from."""
        parts = [part for role, part in vars(node).items() if isinstance(part, Node) and role != "function"]
        match node:
            case nodes.Name() if self._column(node.name):
                return nodes.Member(node.span, nodes.Name(node.span, "data"), nodes.Name(node.span, column))
            case nodes.Member():
                of_data = any(name.name == "data" for name in nodes.names_in(node)) and node.column.name != column
                found = of_data and column in self.result(node.target).table
                return replace(node, column=nodes.Name(node.span, column)) if found else None
            case nodes.Binary(operator="%in%"):
                parts = [node.left]
            case nodes.Conditional() if not self.by_row and isinstance(met := self._truth(node.condition), Vector):
                parts = [node.then if met.values[0] == POSITIVE else node.otherwise]
            case nodes.Index():
                return (target := self._of_same_rows(node.target, column)) and replace(node, target=target)
            case nodes.Call(function=nodes.Name(name="subset" | "head" | "tail"), arguments=(first, *rest)):
                return (twin := self._of_same_rows(first, column)) and replace(node, arguments=(twin, *rest))
            case nodes.Call(function=nodes.Name(name=name)) if name in self.functions:
                is_copy = name == "c" and len(node.arguments) == 1
                by_row = self.functions[name].takes == "elements" or name in _ROW_FOR_ROW or is_copy
                parts = [*node.arguments, *(keyword.value for keyword in node.keywords)] if by_row else []
        return next(filter(None, (self._of_same_rows(part, column) for part in parts)), None)

    def _cases_of(self, table: Table) -> Table:
        if not self.by_case:
            return table
        column = self.weights.counts
        assert self.table is not None and column is not None
        counts = numbers(self.table.column(column)).astype(int)
        if counts.sum() * len(table.columns) > MAX_CELLS:
            raise DecideError(
                f"`{column}` counts {counts.sum():,} cases; a summary has a limit of {MAX_CELLS:,} values.",
                "Load the file without `weights` to summarise its rows.",
            )
        cases = table.take(np.repeat(np.arange(len(counts)), counts))
        return cases.with_columns({column: np.ones(len(cases))}) if column in cases else cases

    def column_named(self, node: Node) -> str | None:
        """The column that a node stands for, if it is just the name of one."""
        while isinstance(node, nodes.Group):
            node = node.inner
        return self._column(node.name) if isinstance(node, nodes.Name) else None

    def _column(self, name: str) -> str | None:
        if self.table is None or (name in self.variables and not (self.by_row and name in self.table)):
            return None
        return self.table.find(name)

    def _look_up(self, name: str) -> Value:
        column = self._column(name)
        if self.table is not None and column is not None:
            return self._cases_of(self.table.select([column])).columns[column]
        if name in self.variables:
            return self.variables[name]
        if name == "data" and self.table is not None:
            return Result(self._cases_of(self.table))
        if self.by_row and self.table is not None:
            raise unknown("column", name, self.table.columns, otherwise=f'Text needs quotes: "{name}".')
        known = [*self.variables, *(self.table.columns if self.table is not None else ())]
        raise unknown(
            "variable", name, known, otherwise=f'Give it a value with `{name} <- ...`; text needs quotes: "{name}".'
        )

    def _truth(self, node: Node) -> Vector | Swept:
        def read(vector: Vector) -> Vector:
            with located(node.span):
                return Vector("logical", yes_no(vector, node.span.text))

        return lifted(read, [self.operand(node)])

    def _unary(self, node: nodes.Unary) -> Value:
        if node.operator == "!":
            return lifted(lambda truth: Vector("logical", operators.negated(truth.values)), [self._truth(node.operand)])
        sign = -1.0 if node.operator == "-" else 1.0
        return lifted(lambda vector: Vector("number", sign * numbers(vector)), [self.operand(node.operand)])

    def _binary(self, node: nodes.Binary) -> Value:
        operator = node.operator
        left, right = map(self._truth if operator in ("&", "|") else self.operand, (node.left, node.right))
        if operator in ("==", "!=", "%in%"):
            left, right = self._as_spelt(node.left, left, node.right, right)
        if operator in ("==", "!="):
            right, left = self._as_spelt(node.right, right, node.left, left)
        if operator == ":" or (operator == "%in%" and isinstance(right, Swept)):
            return self.whole(operators.BINARY[operator], [left, right])
        return lifted(operators.BINARY[operator], [left, right])

    def _as_spelt(
        self, node: Node, column: Vector | Swept, other_node: Node, other: Vector | Swept
    ) -> tuple[Vector | Swept, Vector | Swept]:
        name = self.column_named(node)
        if name is None or not isinstance(column, Vector) or not isinstance(other, Vector) or other.kind != "text":
            return column, other
        if self.column_named(other_node) is not None:
            return operators.comparable_text(column, other), other
        elsewhere = self.fitted_on.column(name) if self.fitted_on is not None and self.fitted_on.find(name) else None
        with located(other_node.span):
            return operators.as_spelt_in(column, name, other, elsewhere)

    def _conditional(self, node: nodes.Conditional) -> Value:
        condition = self._truth(node.condition)
        if isinstance(condition, Swept) or self.by_row:
            return lifted(operators.choose, [condition, self.operand(node.then), self.operand(node.otherwise)])
        if len(condition) != 1 or condition.missing[0]:
            found = "NA" if len(condition) == 1 else f"{len(condition):,} values"
            remedy = "For a vector, use `ifelse(condition, a, b)`."
            raise DecideError(f"`if` needs one TRUE or FALSE, not {found}.", remedy, node.condition.span)
        return self.value(node.then if condition.values[0] == POSITIVE else node.otherwise)

    def _member(self, node: nodes.Member) -> Value:
        result, name = self.result(node.target), node.column.name
        if name in result.extra and name not in result.axes:
            return result.of_extra(name)
        if name == "claims" and name not in result.table:
            return Result(result.claims, axes=tuple(axis for axis in result.axes if axis in result.claims))
        if result.table.find(name) is None:
            raise unknown("column", name, [*result.table.columns, *result.extra], node.column.span)
        return result.table.column(name)

    def _call(self, node: nodes.Call) -> Value:
        name = node.function.name
        if name not in self.functions:
            raise unknown("function", name, self.functions, node.function.span)
        function, keywords = self.functions[name], {keyword.name: keyword.value for keyword in node.keywords}
        if function.of_table and len(node.arguments) == 1 and "y" not in keywords:
            function = function.of_table
        bound = function.check_arguments(node.arguments, keywords)
        if function.takes == "syntax":
            return function.function(self, *bound.args, **bound.kwargs)

        def apply(*values: Vector) -> Vector:
            given, named = values[: len(node.arguments)], values[len(node.arguments) :]
            bound = function.check_arguments(given, dict(zip(keywords, named)))
            weights = {"weights": numbers(named[-1])} if len(named) > len(keywords) else {}
            if function.takes == "elements":
                operators.common_length(*values)
            with np.errstate(all="ignore"):
                return Vector.of(function.function(*bound.args, **bound.kwargs, **weights))

        arguments = [*node.arguments, *keywords.values()]
        scope = self.for_summaries(next(iter(arguments), None)) if function.takes == "summary" else self
        operands = [scope.operand(argument) for argument in arguments]
        weights = scope.weights_of(bound.arguments["x"], scope.weights.sampling) if function.is_weighted else None
        operands += [] if weights is None else [weights]
        return lifted(apply, operands) if function.takes == "elements" else scope.whole(apply, operands)
