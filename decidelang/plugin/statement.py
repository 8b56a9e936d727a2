"""A statement: a function that answers a question, for one group of rows at one point of any sweep."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import ClassVar

from decidelang.core.quantities import Quantity
from decidelang.plugin.extension import Decorator, Extension


@dataclass(frozen=True, eq=False)
class Verb(Extension):
    """`@statement` makes one of `function(ask, *its_names, **its_options)`, which returns `ask.answer(...)`.

    `ask` is a `Question`. Parameters after a `*` are the options. One annotated `str` takes a name or text, and any
    other a number. Declare `options` and `columns` for their help, and `name` or `example` as needed.
    """

    kind: ClassVar[str] = "statement"

    topic: str = "Plugins"
    other_names: tuple[str, ...] = ()
    """What people may look for it by in `help`, where its heading is the `topic`."""
    options: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, Quantity] = field(default_factory=dict)
    module: str = ""
    """That of a built-in one, which is imported only when it is used."""

    @staticmethod
    def in_module(name: str, module: str, topic: str, *other_names: str) -> "Verb":
        def load() -> object:
            return getattr(import_module(module), f"run_{name}")

        return Verb(load, name, topic=topic, other_names=other_names, module=module)


statement = Decorator(Verb)
