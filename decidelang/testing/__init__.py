"""Checks that a plugin keeps its side of the contract. Call them from any test; they raise `AssertionError`."""

from collections.abc import Callable, Mapping
from typing import Any

from decidelang import topics
from decidelang.core.errors import Source
from decidelang.plugin.extension import BUILT_IN, Extension
from decidelang.plugin.registry import Plugin, Registry
from decidelang.session.interpreter import Interpreter
from decidelang.testing.methods import check_method
from decidelang.testing.models import check_model
from decidelang.testing.rules import check_rule
from decidelang.testing.verdicts import require, trying
from decidelang.topics.workbench.manual.examples import runnable_anywhere

__all__ = ["check_method", "check_model", "check_plugin", "check_rule"]
_CHECKS: dict[str, Callable[..., None]] = {"rule": check_rule, "model": check_model, "method": check_method}


def check_plugin(module: object, **arguments: Mapping[str, Any]) -> None:
    """Check a plugin module's hooks, and every rule, model, method and statement that it offers.

    Give the arguments to try any of them with under its name, as in `check_plugin(module, at_least={"k": 2})`.
    """
    __tracebackhide__ = True
    registry, name = Registry(topics, installed=False), getattr(module, "__name__", "plugin")
    registry.add(Plugin(name, name), lambda: module)
    registry.collect_all()
    if registry.problems:
        raise AssertionError(" ".join(registry.problems))
    everything: list[Extension] = [*registry.rules.values(), *registry.models.values(), *registry.methods.values()]
    everything += registry.verbs.values()
    offered = [extension for extension in everything if extension.origin != BUILT_IN]
    if not offered:
        raise AssertionError(f"The plugin `{name}` offers no rule, model, method or statement.")
    if strays := sorted(arguments.keys() - {extension.name for extension in offered}):
        raise AssertionError(f"The plugin `{name}` offers nothing called `{strays[0]}`.")
    for extension in offered:
        if extension.kind == "statement":
            _check_statement(extension, registry)
        else:
            _CHECKS[extension.kind](extension, **arguments.get(extension.name, {}))


def _check_statement(verb: Extension, registry: Registry) -> None:
    __tracebackhide__ = True
    require(verb.doc, verb, "has no docstring, which `help` shows to its users.")
    require(verb.example, verb, "has no `example`, which `help` shows to its users.")
    session = Interpreter(lambda shown: None, installed_plugins=False)
    session.registry = registry
    with trying("with its example"):
        session.run(Source(runnable_anywhere(verb.example), "example"))
