"""Finds plugins and keeps what they offer. One that fails is reported by name, and the rest keep working."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pluggy

from decidelang.core.words import as_code, listing
from decidelang.plugin import hooks
from decidelang.plugin.extension import BUILT_IN
from decidelang.plugin.rule import Rule
from decidelang.plugin.statement import Verb

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from decidelang.plugin.method import FormulaMethod
    from decidelang.plugin.model import Model

_HOOKS = ("decidelang_rules", "decidelang_models", "decidelang_methods", "decidelang_statements")


@dataclass
class Plugin:
    name: str
    origin: str
    problems: list[str] = field(default_factory=list)
    offers: dict[str, list[str]] = field(default_factory=dict)
    """The names of its rules, models, methods and statements, once those have been collected."""


class Registry:
    def __init__(self, built_in: object, given: Iterable[Path | ModuleType] = (), installed: bool = True) -> None:
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        self.plugins: list[Plugin] = []
        self.add(Plugin("decidelang", BUILT_IN), lambda: built_in)
        for entry in _installed() if installed else ():
            origin = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
            self.add(Plugin(entry.name, origin), entry.load)
        for one in given:
            if isinstance(one, Path):
                self.add(Plugin(one.stem, str(one)), partial(_import_file, one))
            elif not self._manager.is_registered(one):
                self._add_module(one)

    def _add_module(self, module: ModuleType) -> None:
        self.add(Plugin(module.__name__, f"module {module.__name__}"), lambda: module)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        return self._collect("decidelang_rules", Rule)

    @cached_property
    def models(self) -> "dict[str, Model]":
        from decidelang.plugin.model import Model

        return self._collect("decidelang_models", Model)

    @cached_property
    def methods(self) -> "dict[str, FormulaMethod]":
        from decidelang.plugin.method import FormulaMethod

        return self._collect("decidelang_methods", FormulaMethod)

    @cached_property
    def verbs(self) -> dict[str, Verb]:
        return self._collect("decidelang_statements", Verb)

    def collect_all(self) -> None:
        """Call every hook now, so that `problems` and each plugin's `offers` are whole."""
        _ = self.rules, self.models, self.methods, self.verbs

    @property
    def problems(self) -> list[str]:
        return [f"The plugin `{p.name}` ({p.origin}) {problem}" for p in self.plugins for problem in p.problems]

    def add(self, plugin: Plugin, load: Callable[[], object]) -> None:
        self.plugins.append(plugin)
        try:
            with redirect_stdout(sys.stderr):
                module = load()
        except (Exception, SystemExit) as error:
            plugin.problems.append(f"failed to import: {_described(error)}.")
            return
        marked = [name for name in dir(module) if self._manager.parse_hookimpl_opts(module, name) is not None]
        if strays := [name for name in marked if name not in _HOOKS]:
            plugin.problems.append(f"has no such hook as {listing(strays, 'or')}; the hooks are {listing(_HOOKS)}.")
        elif not marked:
            plugin.problems.append(f"has no function marked @hookimpl; the hooks are {listing(_HOOKS)}.")
        elif unmarked := [name for name in _HOOKS if hasattr(module, name) and name not in marked]:
            plugin.problems.append(f"has {listing(unmarked)}, but it is not marked @hookimpl.")
        try:
            self._manager.register(module, name=str(len(self.plugins) - 1))
        except (pluggy.PluginValidationError, ValueError) as error:
            plugin.problems.append(f"could not be registered: {str(error).splitlines()[0]}.")

    def _collect(self, hook: str, kind: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        for implementation in sorted(implementations, key=lambda each: int(each.plugin_name)):
            plugin = self.plugins[int(implementation.plugin_name)]
            try:
                with redirect_stdout(sys.stderr):
                    returned = implementation.function() or ()
                    offered = list(returned) if isinstance(returned, Iterable) else [returned]
            except (Exception, SystemExit) as error:
                plugin.problems.append(f"failed in {hook}: {_described(error)}.")
                continue
            for item in offered:
                if not isinstance(item, kind):
                    named = getattr(item, "name", None) or getattr(item, "__name__", None) or repr(item)
                    plugin.problems.append(f"offers `{named}` in {hook}, but it is not decorated with @{kind.kind}.")
                elif not isinstance(item.name, str) or as_code(item.name) != item.name:
                    plugin.problems.append(f"offers a {kind.kind} called `{item.name}`, which is not a plain name.")
                elif item.name in found:
                    owner = found[item.name].origin
                    plugin.problems.append(f"offers the {kind.kind} `{item.name}`, a name already in use ({owner}).")
                else:
                    found[item.name] = replace(item, origin=plugin.origin)
                    plugin.offers.setdefault(kind.kind, []).append(item.name)
        return found


def _installed() -> "list[EntryPoint]":
    """importlib.metadata takes a tenth of a short run, so it is not asked where plain folders show no plugin."""
    lists = (path for folder in sys.path for path in Path(folder).glob("*-[iI][nN][fF][oO]/entry_points.txt"))
    mentioned = any(f"[{hooks.GROUP}]".encode() in path.read_bytes() for path in lists if os.access(path, os.R_OK))
    if not mentioned and not any(map(os.path.isfile, sys.path)):
        return []
    from importlib.metadata import entry_points

    return sorted(entry_points(group=hooks.GROUP), key=lambda entry: entry.name)


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".rstrip(".")


def _import_file(path: Path) -> object:
    spec = util.spec_from_file_location(f"decidelang_plugin_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError("a plugin file's name ends in .py")
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
