"""`--report`: keeps what a terminal shows, and writes it as one page when the run has succeeded."""

import os
import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from decidelang.core.errors import DecideError, Source
from decidelang.files.saving import refuse_overwriting, save_file
from decidelang.front.terminal import Terminal
from decidelang.render.report import Entry, Listing, report_html


class Reporter:
    def __init__(self, terminal: Terminal, path: Path, files_given: Sequence[Path]) -> None:
        """A path that cannot be written is refused here, before any work is done."""
        self._terminal, self._path = terminal, path.expanduser()
        refuse_overwriting(self._path, files_given)
        _refuse_unwritable(self._path)
        terminal.shown = []

    def finish(self, scripts: Sequence[Source], succeeded: bool) -> bool:
        """Write the report if the run succeeded, and say whether all went well. `scripts` ran to their end."""
        terminal, state = self._terminal, self._terminal.session.state
        if not succeeded:
            kept = "; the earlier one is unchanged" if self._path.exists() else ""
            terminal.format.aside([f"No report was written{kept}."])
            return False
        entries = [Entry(item, settings._asdict()) for item, settings in terminal.shown or ()]
        try:
            refuse_overwriting(self._path, terminal.session.files_read)
            page = report_html(self._listings(scripts), entries, state.settings._asdict(), terminal.session.files_read)
            copied = save_file(self._path, page.encode(), remade=True)
        except DecideError as error:
            terminal.report(error)
            return False
        terminal.format.aside([f"Wrote the report to {self._path}.", *copied])
        return True

    def _listings(self, scripts: Sequence[Source]) -> list[Listing]:
        """Whole scripts, comments and all; of anything else, such as what was typed, the statements that succeeded."""
        session, listings = self._terminal.session, []
        for source, nodes in groupby(session.history, lambda n: n.span.source if n.span.source in scripts else None):
            text = source.text if source else "\n".join(node.span.text for node in nodes)
            listings.append(Listing("" if not source or source.name.startswith("<") else Path(source.name).name, text))
        return listings + [Listing(Path(source.name).name, source.text) for source in session.sourced]


def _refuse_unwritable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    try:
        if target.exists():
            os.close(os.open(target, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0)))
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise DecideError(
            f'The report cannot be written to "{path}": {str(error.strerror).lower()}.',
            "Name a file in a folder that exists and that you may write to.",
        ) from None
