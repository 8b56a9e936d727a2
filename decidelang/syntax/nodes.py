"""The syntax tree. Every node knows the text it came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import dataclass_transform

from decidelang.core.errors import Span


@dataclass_transform(eq_default=False)
class _Fields:
    def __init_subclass__(cls) -> None:
        dataclass(eq=False, repr=False)(cls)


class Node(_Fields):
    """Each kind is a dataclass, equal only to itself."""

    span: Span


class Literal(Node):
    """A number, a string, TRUE, FALSE, or None for NA."""

    value: float | str | bool | None


class Name(Node):
    name: str
    quoted: bool = False


class SignedName(Node):
    """A test's result, `A+` or `B-`."""

    name: str
    positive: bool


class GradedName(Node):
    """A graded test's result, `wells = "high"`."""

    name: str
    grade: Node


class Group(Node):
    inner: Node


class Unary(Node):
    operator: str
    operand: Node


class Binary(Node):
    operator: str
    left: Node
    right: Node


class Conditional(Node):
    condition: Node
    then: Node
    otherwise: Node


class Keyword(Node):
    name: str
    value: Node


class Run(Node):
    """`first to last`, with the span of the word `to`. The session writes it out before anything is evaluated."""

    first: Name
    last: Name


class Call(Node):
    function: Name
    arguments: tuple[Node, ...]
    keywords: tuple[Keyword, ...]


class Index(Node):
    target: Node
    index: Node


class Member(Node):
    target: Node
    column: Name


class Command(Node):
    """`verb items... = definition trailing...`; the interpreter sorts `items` and `trailing` into names and options."""

    verb: Name
    items: tuple[Node, ...]
    definition: Node | None = None
    trailing: tuple[Node, ...] = ()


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
