"""What every way in shares: a session that tells of its results, its progress and its broken plugins."""

import io
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import ModuleType

from decidelang.core import progress
from decidelang.core.errors import DecideError, Source
from decidelang.core.result import Remark, Result
from decidelang.render.pictures.lettering import line, wrapped
from decidelang.render.text import TextOutput
from decidelang.session.interpreter import Interpreter

CANCELLED = "Cancelled. Everything declared before this statement still stands."
_PATIENCE, _BETWEEN_UPDATES, _BAR = 0.7, 0.25, 20


class Shell(Interpreter):
    """Slow work has a line of progress, which is emptied when it ends. `progress` takes its text, its id, and whether
    it is there already."""

    def __init__(
        self,
        show: Callable[[Result | Remark], None],
        warn: Callable[[str], None],
        progress: Callable[[str, str, bool], None],
        plugins: Iterable[Path | ModuleType] = (),
        installed_plugins: bool = True,
    ) -> None:
        super().__init__(self.show, plugins, installed_plugins)
        self._show, self._warn, self._progress = show, warn, progress
        self._problems_told, self._line_id, self._due = 0, "", math.inf

    def run(self, source: Source) -> None:
        token = progress.listener.set(self._advance)
        try:
            self.start_afresh()
            super().run(source)
        finally:
            progress.listener.reset(token)
            self.start_afresh()

    def show(self, item: Result | Remark) -> None:
        self._empty_line()
        self._show(item)

    def _advance(self, doing: str, done: int, total: int) -> None:
        if time.monotonic() > self._due:
            is_there, self._line_id = bool(self._line_id), self._line_id or os.urandom(8).hex()
            bar = ("#" * (_BAR * done // total)).ljust(_BAR, ".")
            self._progress(f"{line(doing)} [{bar}] {done / total:.0%}", self._line_id, is_there)
            self._due = time.monotonic() + _BETWEEN_UPDATES

    def _empty_line(self) -> None:
        if self._line_id:
            self._progress("", self._line_id, True)
        self._line_id, self._due = "", time.monotonic() + _PATIENCE

    def start_afresh(self) -> None:
        """Empty any line of progress, and tell of plugins that have failed since the last time."""
        self._empty_line()
        for problem in self.registry.problems[self._problems_told :]:
            self._problems_told += 1
            self._warn(problem)


class Terminal(Shell):
    """One that prints to the standard streams."""

    def __init__(self, style: str = "text", plugins: Iterable[Path] = (), installed_plugins: bool = True) -> None:
        self.format = TextOutput(sys.stdout, sys.stderr)
        if style != "text":
            from decidelang.render.formats import FORMATS

            self.format = FORMATS[style](sys.stdout, sys.stderr)
        super().__init__(self.format.show, self.warn, _progress, plugins, installed_plugins)

    def attempt(self, sources: Sequence[Source]) -> DecideError | None:
        """Run scripts up to the first error, which is printed and given."""
        try:
            for source in sources:
                self.run(source)
        except DecideError as error:
            print_error(error)
            return error
        return None

    def warn(self, problem: str) -> None:
        self.format.aside([f"warning: {problem}"])

    def finish(self, scripts: Sequence[Source], failure: DecideError | None) -> None:
        self.format.finish()


def print_error(error: DecideError) -> None:
    sys.stdout.flush()
    TextOutput(sys.stderr).error(error)


def _progress(text: str, *_: object) -> None:
    if sys.stderr.isatty():
        width = max(2, shutil.get_terminal_size().columns - 1)
        print(" " * width, wrapped(text, width)[-1], sep="\r", end="\r", file=sys.stderr, flush=True)


def as_error(raised: BaseException) -> DecideError:
    """For a session that must outlive whatever goes wrong."""
    if isinstance(raised, DecideError):
        return raised
    if isinstance(raised, KeyboardInterrupt):
        return DecideError(CANCELLED)
    remedy = 'Your session is as it was, and `save "study.dcs"` keeps it. Please report what you typed.'
    return DecideError(f"decidelang met a fault of its own ({type(raised).__name__}: {raised}).", remedy)


def as_text(item: Result | Remark) -> str:
    TextOutput(out := io.StringIO()).show(item)
    return out.getvalue()
