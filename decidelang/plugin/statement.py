"""A statement: a function that answers a question, for one group of rows at one point of any sweep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, overload

from decidelang.core.quantities import Quantity
from decidelang.plugin.extension import Extension


@dataclass(frozen=True, eq=False)
class Verb(Extension):
    """`topic` is its heading in `help`, and `other_names` are what people may look for it by.

    A built-in one is known by its `module`, which is imported only when it is used.
    """

    kind: ClassVar[str] = "statement"
    given_by_engine: ClassVar[int] = 1

    topic: str = "Plugins"
    other_names: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, Quantity] = field(default_factory=dict)
    module: str = ""

    @staticmethod
    def in_module(name: str, module: str, topic: str, *other_names: str) -> "Verb":
        def load() -> object:
            return getattr(import_module(module), f"run_{name}")

        return Verb(load, name, topic=topic, other_names=other_names, module=module)


@overload
def statement(function: Callable[..., Any], /) -> Verb: ...
@overload
def statement(**declared: Any) -> Callable[[Callable[..., Any]], Verb]: ...
def statement(function: Callable[..., Any] | None = None, /, **declared: Any) -> Any:
    """Make a statement of `function(ask, *its_names, **its_options)`, which returns `ask.answer(...)`.

    `ask` is a `Question`. Parameters after a `*` are the options. One annotated `str` takes a name or text, and any
    other a number. Declare `options` and `columns` for their help, and `name` or `example` as needed.
    """

    def make(function: Callable[..., Any]) -> Verb:
        return Verb(function, **{"name": function.__name__, **declared})

    return make if function is None else make(function)
