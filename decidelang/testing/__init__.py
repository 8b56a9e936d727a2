"""Checks that a plugin keeps its side of the contract. Call them from any test; they raise `AssertionError`."""

from collections.abc import Callable, Mapping
from typing import Any

from decidelang import builtin
from decidelang.plugin.extension import BUILT_IN, Extension
from decidelang.plugin.registry import Plugin, Registry
from decidelang.testing.methods import check_method
from decidelang.testing.models import check_model
from decidelang.testing.rules import check_rule

__all__ = ["check_method", "check_model", "check_plugin", "check_rule"]
_CHECKS: dict[str, Callable[..., None]] = {"rule": check_rule, "model": check_model, "method": check_method}


def check_plugin(module: object, **arguments: Mapping[str, Any]) -> None:
    """Check a plugin module's hooks, and every rule, model and method that it offers.

    Give the arguments to try any of them with under its name, as in `check_plugin(module, at_least={"k": 2})`.
    """
    __tracebackhide__ = True
    registry, name = Registry(builtin, installed=False), getattr(module, "__name__", "plugin")
    registry.add(Plugin(name, name), lambda: module)
    registry.collect_all()
    if registry.problems:
        raise AssertionError(" ".join(registry.problems))
    everything: list[Extension] = [*registry.rules.values(), *registry.models.values(), *registry.methods.values()]
    offered = [extension for extension in everything if extension.origin != BUILT_IN]
    if not offered:
        raise AssertionError(f"The plugin `{name}` offers no rule, model or method.")
    if strays := sorted(arguments.keys() - {extension.name for extension in offered}):
        raise AssertionError(f"The plugin `{name}` offers nothing called `{strays[0]}`.")
    for extension in offered:
        _CHECKS[extension.kind](extension, **arguments.get(extension.name, {}))
