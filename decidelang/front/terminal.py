"""A session that prints to the standard streams."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from decidelang.core.errors import DecideError, Source
from decidelang.core.result import Remark, Result
from decidelang.front.shell import Shell
from decidelang.render.formats import FORMATS
from decidelang.render.pictures.lettering import wrapped
from decidelang.render.text import TextOutput


class Terminal:
    def __init__(self, style: str = "text", plugins: Iterable[Path] = (), installed_plugins: bool = True) -> None:
        self.format = FORMATS[style](sys.stdout, sys.stderr)
        self.session = Shell(self.show, self._warn, _progress, plugins, installed_plugins)

    def run(self, source: Source) -> bool:
        """Run a script up to its first error, which is reported; say whether all of it ran."""
        try:
            self.session.run(source)
        except DecideError as error:
            self.fail(error)
            return False
        return True

    def show(self, item: Result | Remark, digits: int) -> None:
        self.format.show(item, digits)

    def fail(self, error: DecideError) -> None:
        sys.stdout.flush()
        TextOutput(sys.stderr).error(error)

    def finish(self, scripts: Sequence[Source], succeeded: bool) -> bool:
        """Say whether all went well."""
        self.format.finish()
        return succeeded

    def _warn(self, problem: str) -> None:
        self.format.aside([f"warning: {problem}"])


def _progress(text: str, *_: object) -> None:
    if sys.stderr.isatty():
        width = max(2, shutil.get_terminal_size().columns - 1)
        print(" " * width, wrapped(text, width)[-1], sep="\r", end="\r", file=sys.stderr, flush=True)
