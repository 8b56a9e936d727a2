"""A session that prints to the standard streams."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from decidelang.core.errors import DecideError, Source
from decidelang.front.shell import Shell
from decidelang.render.pictures.lettering import wrapped
from decidelang.render.text import TextOutput


class Terminal(Shell):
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
