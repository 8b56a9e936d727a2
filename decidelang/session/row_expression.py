"""An expression over the rows of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

from decidelang.core.words import as_code
from decidelang.language.sweeps import Value
from decidelang.syntax.nodes import Call, Name, Node


@dataclass(frozen=True, eq=False)
class RowExpression:
    """An expression over rows, with the variables as they stood when it was written."""

    node: Node
    variables: Mapping[str, Value]
    axes: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return as_code(self.node.name) if isinstance(self.node, Name) else " ".join(self.node.span.text.split())

    @property
    def operand(self) -> str:
        """The text as one side of a comparison."""
        return self.text if isinstance(self.node, Name | Call) else f"({self.text})"
