"""Expressions over the loaded rows, as data that the page's script evaluates. No text of the user's is among it.

A `Code` is a number, a number's `Field`, `("pick", field, values)` for a choice, or `(operation, *operands)`. Whatever
depends on one choice alone is worked out here, by the language itself, so the page needs only arithmetic.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.scales import place_by_rule
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.data.clusters import clusters_of
from decidelang.data.dataset import Derivation, Lineage, RowExpression, Sheet
from decidelang.language.coding import numbers
from decidelang.language.functions import FUNCTIONS
from decidelang.language.functions.tables import standardised
from decidelang.language.grouping import ranks
from decidelang.language.operators import ARITHMETIC, COMPARISONS
from decidelang.session.state import State
from decidelang.syntax.nodes import Binary, Call, Conditional, Group, Literal, Name, Node, Unary
from decidelang.topics.bedside.calculator.fields import Field, field_of, is_somebodys, sole_choice

Code = Any
_OPERATORS = {*ARITHMETIC, *COMPARISONS, "&", "|"}
_FUNCTIONS = {"abs", "sqrt", "exp", "log", "log2", "log10", "floor", "ceiling", "round", "ifelse", "at_limit", "is.na"}
_FUNCTIONS |= {"pmin", "pmax", "row_sum", "row_mean", "plogis", "qlogis", "pnorm"}


class Unwritable(Exception):
    """The page cannot work this out."""


class Personal(float):
    """A constant that is worked out from one person's value, such as a maximum. It must not reach the page."""


class Translator:
    """The columns named in `listed` are asked for as choices, even if they hold numbers."""

    def __init__(self, state: State, listed: frozenset[str] = frozenset()) -> None:
        self._sheet, self._listed, self.loaded = state.dataset().fitting, listed, state.dataset().lineage
        clusters = clusters_of(state.dataset(), self._sheet)
        self._people = np.arange(len(self._sheet.table)) if clusters is None else ranks(clusters) + 1
        self._columns: dict[tuple[str, int], tuple[frozenset[Field], Code]] = {}

    def code(self, expression: RowExpression, lineage: Lineage) -> Code:
        fields = self.fields(expression, lineage)
        if not fields:
            values = self._constants(expression, lineage)
            if not len(values) or (values != values[0]).any():
                raise Unwritable
            return (Personal if self._is_personal(expression, lineage) else float)(values[0])
        if choice := sole_choice(fields):
            return "pick", choice, _as_numbers(self._value(expression, lineage))[list(choice.rows)].tolist()
        node = expression.node
        if isinstance(node, Name):
            return self._column(lineage.table.name_of(node.name), lineage)[1]
        parts = _parts(expression)
        if isinstance(node, Call) and node.function.name == "scale":
            return self.code(RowExpression(standardised(parts[0].node), expression.variables), lineage)
        if isinstance(node, Group):
            return self.code(parts[0], lineage)
        if isinstance(node, Binary) and node.operator == "%in%" and not self.fields(parts[1], lineage):
            return "in", self.code(parts[0], lineage), *self._constants(parts[1], lineage).tolist()
        return _operation(node), *(self.code(part, lineage) for part in parts)

    def condition(self, where: RowExpression | None, asked: list[Field]) -> Code:
        """Whom a model was made for, if the page can tell that from what it asks anyway."""
        try:
            known = where and set() < self.fields(where, self.loaded) <= set(asked)
            return self.code(where, self.loaded) if where and known else None
        except (Unwritable, DecideError):
            return None

    def with_entered(self, tests: Mapping[str, RowExpression]) -> Lineage:
        """The loaded table with a column for each test or predictor, under its name as `entered`."""
        loaded, columns = self.loaded, {entered(name): each for name, each in tests.items()}
        table = loaded.table.with_columns({key: self._sheet.all_rows(each) for key, each in columns.items()})
        return Lineage(table, (*loaded.steps, *(Derivation(key, each, loaded.table) for key, each in columns.items())))

    def fields(self, expression: RowExpression, lineage: Lineage) -> frozenset[Field]:
        """The entries that an expression depends on."""
        node = expression.node
        if isinstance(node, Name):
            return frozenset().union(*(self._column(name, lineage)[0] for name in expression.columns_in(lineage.table)))
        if isinstance(node, Call) and FUNCTIONS[node.function.name].takes == "summary":
            return frozenset()
        return frozenset().union(*(self.fields(part, lineage) for part in _parts(expression)))

    def _is_personal(self, constant: RowExpression, lineage: Lineage) -> bool:
        """A summary is set against what it summarises, and a variable, whose origin is unknown, against each column."""
        node = constant.node
        if isinstance(node, Name) and (column := constant.columns_in(lineage.table)):
            origin = lineage.origin(column[0])
            return origin is not None and self._is_personal(*origin)
        if isinstance(node, Name):
            sources = list(lineage.table.columns.values())
        elif isinstance(node, Call) and FUNCTIONS[node.function.name].takes == "summary":
            sources = [self._value(RowExpression(part, constant.variables), lineage) for part in node.arguments]
        else:
            return any(self._is_personal(part, lineage) for part in _parts(constant))
        found = np.unique(self._value(constant, lineage).ranked().floats()).tolist()
        measured = [each.ranked().values for each in sources if each.ranked().kind == "number"]
        return any(is_somebodys(value, among) for among in measured for value in found)

    def _column(self, name: str, lineage: Lineage) -> tuple[frozenset[Field], Code]:
        origin = lineage.origin(name)
        if (key := (name, len(origin[1].steps) if origin else -1)) not in self._columns:
            self._columns[key] = (origin and self._derived(*origin)) or self._asked(name, lineage.table.columns[name])
        return self._columns[key]

    def _derived(self, expression: RowExpression, lineage: Lineage) -> tuple[frozenset[Field], Code] | None:
        """None if the page cannot work it out, and must ask for it."""
        try:
            fields = self.fields(expression, lineage)
            return fields, None if sole_choice(fields) or not fields else self.code(expression, lineage)
        except Unwritable:
            return None

    def _asked(self, name: str, column: Vector) -> tuple[frozenset[Field], Code]:
        label = re.sub(r"^factor\(`?([^`(),]+)`?(?:,.*)?\)$", r"\1", name.removesuffix(entered("")))
        column = column.looked_up(np.where(self._sheet.chosen, np.arange(len(column)), MISSING))
        field = field_of(label, column, self._people, self._sheet.all_kept().counts(), label in self._listed)
        field = field.labelled(column.label)
        if field.too_rare and not field.options:
            problem = f"Each value of `{label}` was seen in so few people that the page would point to them."
            raise DecideError(problem, "Leave it out, or group its values with `derive`.")
        return frozenset({field}), field

    def _value(self, expression: RowExpression, lineage: Lineage) -> Vector:
        sheet = Sheet("", lineage.table, self._sheet.row_numbers, self._sheet.weights)
        value = sheet.evaluate(expression)
        if not isinstance(value, Vector):
            raise Unwritable
        return value

    def _constants(self, expression: RowExpression, lineage: Lineage) -> Array:
        value = self._value(expression, lineage)
        if value.kind != "text":
            return value.floats()
        places = [text and (place_by_rule("date", text) or place_by_rule("limited", text)) for text in value.as_text()]
        if not all(place and not place.side for place in places):
            raise Unwritable
        return np.array([place.point for place in places if place])


def fields_in(code: Code) -> list[Field]:
    """Each once, in the order in which they come."""
    if isinstance(code, Field):
        return [code]
    return list(dict.fromkeys(field for part in code for field in fields_in(part))) if isinstance(code, tuple) else []


def _as_numbers(values: Vector) -> Array:
    try:
        return numbers(values)
    except DecideError:
        raise Unwritable from None


def _parts(expression: RowExpression) -> list[RowExpression]:
    """The operands or arguments."""
    match node := expression.node:
        case Call():
            parts = [*node.arguments, *(keyword.value for keyword in node.keywords)]
        case Literal() | Group() | Unary() | Binary() | Conditional():
            parts = [part for part in vars(node).values() if isinstance(part, Node)]
        case _:
            raise Unwritable
    return [RowExpression(part, expression.variables) for part in parts]


def _operation(node: Node) -> str:
    match node:
        case Unary():
            return {"!": "not", "-": "negative"}.get(node.operator, "row_sum")
        case Binary() if node.operator in _OPERATORS:
            return node.operator
        case Conditional():
            return "ifelse"
        case Call() if node.function.name in _FUNCTIONS:
            names = {keyword.name for keyword in node.keywords}
            if not names or (len(node.arguments) == 1 and names <= {"base", "digits"}):
                return node.function.name
    raise Unwritable


def entered(name: str) -> str:
    """The column that a test's or predictor's expression is derived as, so that it hides no loaded one."""
    return f"{name} as entered"
