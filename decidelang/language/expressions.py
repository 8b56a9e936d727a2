"""Evaluates expressions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector
from decidelang.language import operators
from decidelang.language.coding import as_spelt_in, comparable_text, numbers, yes_no
from decidelang.language.function import Function
from decidelang.language.grouping import ranks
from decidelang.language.sweeps import Grid, Swept, Value, lifted
from decidelang.language.weights import COPY, COUNTS, Rule, once, row_for_row, unweighted, weighted
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node


class Counting(NamedTuple):
    """The columns that say how many cases each row is, how much each of those weighs, and its imputed copy."""

    counts: str | None = None
    sampling: str | None = None
    copies: str | None = None

    @property
    def columns(self) -> tuple[str | None, ...]:
        return self.counts, self.sampling, self.copies

    def carried_by(self, table: Table, names: Iterable[str] | None = None) -> Table:
        """A table's columns, or those named, with the weights of their rows."""
        wanted = table if names is None else table.select(names)
        if not (declared := [(name, place) for place, name in enumerate(self.columns) if name and name in table]):
            return wanted
        weights = once(len(table))
        for name, place in declared:
            weights[:, place] = as_weights(table.columns[name], name, place)
        return Table(
            {
                name: weighted(column, weights, [(name, place) in declared for place in range(3)])
                for name, column in wanted.columns.items()
            }
        )


def as_weights(column: Vector, name: str, place: int) -> Array:
    """A gap among sampling weights weighs nothing."""
    if place == COPY:
        return ranks(column) + 1
    stated = numbers(column, f"`{name}`")
    return stated if place == COUNTS else np.where(np.isnan(stated), 0, stated)


UNCOUNTED = Counting()
_BY_HAND: dict[str, Rule] = {"*": any, "ifelse": any, "/": itemgetter(0)}
"""`w * x` and `w / x` are weighted by hand; `x / w`, `x + w` and `pmin(x, w)` are values of cases like any other."""


@dataclass(frozen=True, eq=False)
class Scope:
    """Where names are looked up.

    With `by_row`, the expression is about the rows of `table`, whose columns come before variables. `fitted_on` is
    the table that summaries such as `median(x)` read when `table` is a validation file. With `by_point`, a summary of
    a swept value is taken at each point of the sweep and not across it. `weights` are of the table that
    summaries read. Values carry them if the scope `keeps_weights`, as it does inside any summary.
    """

    functions: Mapping[str, Function]
    variables: Mapping[str, Value]
    axes: Mapping[str, Array]
    table: Table | None = None
    by_row: bool = False
    by_point: bool = False
    fitted_on: Table | None = None
    weights: Counting = UNCOUNTED
    keeps_weights: bool = False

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

    def as_result(self, value: Value) -> Result:
        return value if isinstance(value, Result) else Result(Table({"value": self.settled(value)}))

    def whole(self, function: Callable[..., Vector], operands: Sequence[Vector | Swept]) -> Vector | Swept:
        """Apply a function that needs its operands whole, not an element at a time."""
        if self.by_point:
            return lifted(function, operands, elementwise=False)
        return function(*map(self.settled, operands))

    def for_summaries(self) -> "Scope":
        table = self.table if self.fitted_on is None else self.fitted_on
        return replace(self, table=table, fitted_on=None, keeps_weights=True)

    def has_rows_of(self, other: Table) -> bool:
        """Whether another table, such as one that `load` gave, has these weighted rows, as its weights show."""
        if self.table is None or not (names := [name for name in self.weights.columns if name]):
            return False
        return all(name in other and other.column(name).same_as(self.table.column(name)) for name in names)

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
        table = Table() if self.table is None else self.table
        if (column := self._column(name)) is not None:
            return (self.weights.carried_by(table, [column]) if self.keeps_weights else table).columns[column]
        if name in self.variables:
            return self.variables[name] if self.keeps_weights else unweighted(self.variables[name])
        if name == "data" and self.table is not None:
            return Result(self.weights.carried_by(table) if self.keeps_weights else table)
        if self.by_row:
            raise unknown("column", name, table.columns, otherwise=f'Text needs quotes: "{name}".')
        remedy = f'Give it a value with `{name} <- ...`; text needs quotes: "{name}".'
        raise unknown("variable", name, [*self.variables, *table.columns], otherwise=remedy)

    def _each(self, function: Callable[..., Vector], *operands: Vector | Swept, rule: Rule = any) -> Vector | Swept:
        """Apply a function to matching elements."""
        return lifted(row_for_row(function, rule) if self.keeps_weights else function, operands)

    def _truth(self, node: Node) -> Vector | Swept:
        def read(vector: Vector) -> Vector:
            with located(node.span):
                return Vector("logical", yes_no(vector, node.span.text))

        return self._each(read, self.operand(node))

    def _unary(self, node: nodes.Unary) -> Value:
        operand = self._truth(node.operand) if node.operator == "!" else self.operand(node.operand)
        return self._each(operators.UNARY[node.operator], operand)

    def _binary(self, node: nodes.Binary) -> Value:
        def apply(left: Vector, right: Vector) -> Vector:
            if node.operator in ("==", "!=", "%in%"):
                left, right = self._as_spelt(node.left, left, node.right, right)
            if node.operator in ("==", "!="):
                right, left = self._as_spelt(node.right, right, node.left, left)
            return operators.BINARY[node.operator](left, right)

        left, right = map(self._truth if node.operator in ("&", "|") else self.operand, (node.left, node.right))
        right = unweighted(right) if node.operator == "%in%" else right
        if node.operator == ":" or (node.operator == "%in%" and isinstance(right, Swept)):
            return self.whole(row_for_row(apply), [left, right])
        return self._each(apply, left, right, rule=_BY_HAND.get(node.operator, all))

    def _as_spelt(self, node: Node, column: Vector, other_node: Node, other: Vector) -> tuple[Vector, Vector]:
        if other.kind != "text" or (name := self.column_named(node)) is None:
            return column, other
        if self.column_named(other_node) is not None:
            return comparable_text(column, other), other
        elsewhere = self.fitted_on.column(name) if self.fitted_on is not None and self.fitted_on.find(name) else None
        with located(other_node.span):
            return as_spelt_in(column, name, other, elsewhere)

    def _conditional(self, node: nodes.Conditional) -> Value:
        condition = self._truth(node.condition)
        if isinstance(condition, Swept) or self.by_row:
            return self._each(operators.choose, condition, self.operand(node.then), self.operand(node.otherwise))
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
            if function.takes == "elements":
                operators.common_length(*values)
            with np.errstate(all="ignore"):
                return Vector.of(function.function(*bound.args, **bound.kwargs))

        scope = self.for_summaries() if function.takes == "summary" else self
        operands = [scope.operand(argument) for argument in (*node.arguments, *keywords.values())]
        if function.takes == "elements":
            return self._each(apply, *operands, rule=_BY_HAND.get(name, all))
        return self.whole(row_for_row(apply) if function.takes == "columns" else apply, operands)
