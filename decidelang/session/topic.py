"""How a topic offers its verbs. Only each topic's `__init__` is read at start-up; the rest is imported when used."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple

_PACKAGE = "decidelang.topics"


class Topic(NamedTuple):
    """`title` and `rank` place the topic in `help`. Each of its `verbs` is a module of that name in its folder.

    `answers_when` maps another topic's verb to a test of the call. Where that holds, the `run` in this folder's module
    of that name answers instead. `other_names` maps what people may look for to the verb that does it.
    """

    package: str
    title: str
    rank: int
    verbs: tuple[str, ...]
    answers_when: Mapping[str, Callable[[Any], bool]] = {}
    other_names: Mapping[str, str] = {}

    def module(self, name: str) -> ModuleType:
        return import_module(f"{self.package}.{name}")

    def offers(self, module: str, name: str, otherwise: Any = None) -> Any:
        """A name from one of the modules that a topic may have: `columns`, `methods` or `pictures`."""
        return getattr(self.module(module), name, otherwise) if find_spec(f"{self.package}.{module}") else otherwise


@cache
def topics() -> tuple[Topic, ...]:
    folders = pkgutil.iter_modules(import_module(_PACKAGE).__path__)
    return tuple(sorted((import_module(f"{_PACKAGE}.{folder.name}").TOPIC for folder in folders), key=lambda t: t.rank))


@cache
def verbs() -> tuple[str, ...]:
    return tuple(sorted(verb for topic in topics() for verb in topic.verbs))


def other_names() -> dict[str, str]:
    return {name: verb for topic in topics() for name, verb in topic.other_names.items()}


def owner(verb: str) -> Topic:
    return next(topic for topic in topics() if verb in topic.verbs)
