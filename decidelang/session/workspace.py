"""What a session holds, and what a statement may ask of it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from types import ModuleType

from decidelang import builtin
from decidelang.core.errors import Source
from decidelang.core.result import Remark, Result
from decidelang.core.table import Table
from decidelang.plugin.registry import Registry
from decidelang.plugin.rule import Rule
from decidelang.session.state import State
from decidelang.syntax.nodes import Node

Output = Callable[[Result | Remark], None]


class Workspace(ABC):
    def __init__(
        self,
        output: Output,
        plugins: Iterable[Path | ModuleType] = (),
        installed_plugins: bool = True,
        dry_run: bool = False,
    ) -> None:
        """`output` receives whatever is shown. In a `dry_run`, statements write no files."""
        self.output = output
        self.dry_run = dry_run
        self.state = State()
        self.history: list[Node] = []
        """The statements that succeeded, apart from those inside a sourced script."""
        self.files_named: dict[Node, tuple[str, Path]] = {}
        """Each file name that a statement gave, and where it led."""
        self.files_read: set[Path] = set()
        self.sourcing: list[Path] = []
        self.unwritten: dict[Path, Table] = {}
        """The tables that a dry run would have written, so that later statements can still load them."""
        self.sourced: dict[Source, None] = {}
        """The scripts that `source` has run to their end."""
        self._plugins = list(plugins)
        self._installed_plugins = installed_plugins

    @cached_property
    def registry(self) -> Registry:
        return Registry(builtin, self._plugins, self._installed_plugins)

    @property
    def rules(self) -> dict[str, Rule]:
        return {**self.registry.rules, **self.state.rules}

    def protect(self, paths: Iterable[Path]) -> None:
        """Note that these files were opened, so that nothing is written over them, even if reading them then fails."""
        self.files_read |= {path.absolute() for path in paths if os.path.exists(path)}

    @abstractmethod
    def run(self, source: Source) -> None: ...

    @abstractmethod
    def execute(self, node: Node) -> None: ...
