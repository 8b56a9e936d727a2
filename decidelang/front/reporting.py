"""`--report`: a terminal that keeps what it shows, and writes it as a document at the end of the run."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from decidelang.core.errors import DecideError, Source
from decidelang.core.result import Remark, Result
from decidelang.files.saving import is_sealed, refuse_overwriting, save_file
from decidelang.front.terminal import Terminal
from decidelang.render.document import Figure, Part
from decidelang.render.markdown import figure_file, markdown
from decidelang.render.report import ReportedRun, Shown, report
from decidelang.session.naming import naming_of
from decidelang.syntax.nodes import Node

_SECTION = re.compile(r"^[ \t]*##[ \t]+(\S.*?)(?:[ \t]+[-#=]+)?[ \t\r]*$", re.MULTILINE)


class Reporter(Terminal):
    def __init__(self, path: Path, scripts: list[Path], style: str, plugins: list[Path], installed: bool) -> None:
        """A path that cannot be written is refused here, before any work is done."""
        super().__init__(style, plugins, installed)
        self._path, self._failure, self._shown = path.expanduser(), "", list[tuple[Shown, int]]()
        refuse_overwriting(self._path, [*scripts, *plugins])
        _refuse_unwritable(self._path)

    def show(self, item: Result | Remark, digits: int) -> None:
        """It is kept with its statement's place in the history, which a running `source` has yet to take."""
        super().show(item, digits)
        place = len(self.session.history) - (not self.session.sourcing)
        self._shown.append((Shown(item, self.session.state.settings._asdict()), place))

    def fail(self, error: DecideError) -> None:
        super().fail(error)
        self._failure = f"Line {error.span.line}: {error.message}" if error.span else error.message

    def finish(self, scripts: Sequence[Source], succeeded: bool) -> bool:
        """Write the report or, after a failure, what was finished."""
        super().finish(scripts, succeeded)
        partial = self._path.with_suffix(f".partial{self._path.suffix}")
        unwritten = f"No report was written{'; the earlier one is unchanged' if self._path.exists() else ''}."
        try:
            if succeeded:
                said = [f"Wrote the report to {self._path}.", *self._write(self._path, scripts)]
                with suppress(OSError):  # What an earlier failure left is out of date, unless somebody has edited it.
                    if partial.is_file() and is_sealed(partial.read_bytes(), partial.suffix.lower()):
                        partial.unlink()
            elif any(isinstance(entry.item, Result) for entry, _ in self._shown):
                said = [
                    f"{unwritten} What was finished is in {partial}.",
                    *self._write(partial, scripts, self._failure),
                ]
            else:
                said = [unwritten]
        except DecideError as error:
            self.fail(error)
            return False
        self.format.aside(said)
        return succeeded

    def _write(self, path: Path, scripts: Sequence[Source], failure: str = "") -> list[str]:
        state, read, sections = self.session.state, self.session.files_read, _sections(self.session.history)
        entries = [entry._replace(section=sections[place]) for entry, place in self._shown]
        settings, names = state.settings._asdict(), [each.name for each in read]
        parts = report(ReportedRun(self._listings(scripts), entries, settings, names, failure, naming_of(state)))
        files, said = _files(path, parts)
        for each in files:
            refuse_overwriting(each, read)
        return [copied for each, data in files.items() for copied in save_file(each, data, remade=True)] + said

    def _listings(self, scripts: Sequence[Source]) -> list[tuple[str, str]]:
        """Whole scripts, comments and all; of anything else, such as what was typed, the statements that succeeded."""
        runs = groupby(self.session.history, lambda node: node.span.source if node.span.source in scripts else None)
        sources = [script or Source("\n".join(node.span.text for node in nodes)) for script, nodes in runs]
        sources += self.session.sourced
        return [("" if each.name.startswith("<") else Path(each.name).name, each.text) for each in sources]


def _files(path: Path, parts: Sequence[Part]) -> tuple[dict[Path, bytes], list[str]]:
    """The content of each, and what to say of letters that cannot be drawn."""
    if path.suffix.lower() in (".html", ".htm"):
        from decidelang.render.html import page

        return {path: page(parts).encode()}, []
    said, figures = [], [part for part in parts if isinstance(part, Figure)]
    if figures:
        from decidelang.render.pictures.paint.figure import painted, undrawable

        if boxes := undrawable(*(each.picture for each in figures)):
            said.append(f"{boxes} An .html report keeps them as text.")
    if path.suffix.lower() == ".docx":
        from decidelang.render.word import word

        return {path: word(parts)}, said
    images = {path.with_name(figure_file(each, path.stem)): painted(each.picture, "png", bare=True) for each in figures}
    return {**images, path: markdown(parts, path.stem).encode()}, said


def _sections(history: Sequence[Node]) -> list[str]:
    """The latest `## Title` before each statement, and before one more that may have failed."""
    sections, before = [""], None
    for span in (node.span for node in history):
        start = before.end if before and before.source is span.source else 0
        sections.append([sections[-1], *_SECTION.findall(span.source.text, start, span.start)][-1])
        before = span
    return [*sections[1:], sections[-1]]


def _refuse_unwritable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    try:
        if target.exists():
            os.close(os.open(target, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0)))
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        remedy = "Name a file in a folder that exists and that you may write to."
        if isinstance(error, PermissionError) and os.path.isfile(target):
            remedy = "If it is open in Word or another program, close it; or choose another name."
        raise DecideError(f'The report cannot be written to "{path}": {str(error.strerror).lower()}.', remedy) from None
