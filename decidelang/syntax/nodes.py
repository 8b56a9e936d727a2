"""The syntax tree. Every node knows the text it came from."""

from collections.abc import Iterator
from dataclasses import dataclass

from decidelang.core.errors import Span


@dataclass(eq=False, repr=False)
class Node:
    span: Span


@dataclass(eq=False, repr=False)
class Literal(Node):
    """A number, a string, TRUE, FALSE, or None for NA."""

    value: float | str | bool | None


@dataclass(eq=False, repr=False)
class Name(Node):
    name: str
    quoted: bool = False


@dataclass(eq=False, repr=False)
class SignedName(Node):
    """A test's result, `A+` or `B-`."""

    name: str
    positive: bool


@dataclass(eq=False, repr=False)
class GradedName(Node):
    """A graded test's result, `wells = "high"`."""

    name: str
    grade: Node


@dataclass(eq=False, repr=False)
class Group(Node):
    inner: Node


@dataclass(eq=False, repr=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(eq=False, repr=False)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(eq=False, repr=False)
class Conditional(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass(eq=False, repr=False)
class Keyword(Node):
    name: str
    value: Node


@dataclass(eq=False, repr=False)
class Run(Node):
    """`first to last`, with the span of the word `to`. The session writes it out before anything is evaluated."""

    first: Name
    last: Name


@dataclass(eq=False, repr=False)
class Call(Node):
    function: Name
    arguments: tuple[Node, ...]
    keywords: tuple[Keyword, ...]


@dataclass(eq=False, repr=False)
class Index(Node):
    target: Node
    index: Node


@dataclass(eq=False, repr=False)
class Member(Node):
    target: Node
    column: Name


@dataclass(eq=False, repr=False)
class Command(Node):
    """`verb items... = definition trailing...`; the interpreter sorts `items` and `trailing` into names and options."""

    verb: Name
    items: tuple[Node, ...]
    definition: Node | None = None
    trailing: tuple[Node, ...] = ()


@dataclass(eq=False, repr=False)
class Assignment(Node):
    target: Name
    value: Node


def names_in(node: Node) -> Iterator[Name]:
    """The names that an expression looks up."""
    if isinstance(node, Name):
        yield node
    for role, value in vars(node).items():
        for part in value if isinstance(value, tuple) else [value]:
            if isinstance(part, Node) and role not in ("function", "column"):
                yield from names_in(part)
