"""A session that prints to the standard streams."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from decidelang.core import progress
from decidelang.core.errors import DecideError, Source
from decidelang.core.result import Remark, Result
from decidelang.render.formats import FORMATS
from decidelang.render.progress_bar import ProgressBar
from decidelang.session.interpreter import Interpreter


class Terminal:
    def __init__(
        self, output_format: str = "text", plugin_files: Iterable[Path] = (), installed_plugins: bool = True
    ) -> None:
        self.session = Interpreter(self._show, plugin_files, installed_plugins)
        self.format = FORMATS[output_format](sys.stdout, sys.stderr)
        self._bar = ProgressBar(sys.stderr)
        self._problems_told = 0
        self.last_error: DecideError | None = None
        self.listener: Callable[[Result | Remark], None] = lambda item: None
        """Is given all that is shown, for a report."""

    def run(self, source: Source) -> bool:
        """Run a script up to its first error, which is reported; say whether all of it ran."""
        self._bar.clear()
        token = progress.listener.set(self._bar)
        try:
            self.tell_plugin_problems()
            self.session.run(source)
        except DecideError as error:
            self.report(error)
            return False
        finally:
            self._bar.clear()
            progress.listener.reset(token)
            self.tell_plugin_problems()
        return True

    def report(self, error: DecideError) -> None:
        from decidelang.render.text import TextOutput

        self.last_error = error
        self._bar.clear()
        sys.stdout.flush()
        TextOutput(sys.stderr).error(error)

    def tell_plugin_problems(self) -> None:
        problems = self.session.registry.problems
        self.format.aside([f"warning: {problem}" for problem in problems[self._problems_told :]])
        self._problems_told = len(problems)

    def _show(self, item: Result | Remark) -> None:
        self._bar.clear()
        self.format.show(item, self.session.state.settings.digits)
        self.listener(item)
