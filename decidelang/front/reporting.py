"""`--report`: a terminal that keeps what it shows, and writes it as a document at the end of the run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from decidelang.core.errors import DecideError, Source
from decidelang.core.result import Remark, Result
from decidelang.files.saving import is_sealed, refuse_overwriting, refuse_unwritable, save_file
from decidelang.front.shell import Terminal
from decidelang.render.document import Figure, Part
from decidelang.render.markdown import figure_file, markdown
from decidelang.render.report import Shown, report
from decidelang.session.naming import naming_of
from decidelang.syntax.nodes import Node

_SECTION = re.compile(r"^[ \t]*##[ \t]+(\S.*?)(?:[ \t]+[-#=]+)?[ \t\r]*$", re.MULTILINE)


class Reporter(Terminal):
    def __init__(self, path: Path, scripts: list[Path], style: str, plugins: list[Path], installed: bool) -> None:
        """A path that cannot be written is refused here, before any work is done."""
        super().__init__(style, plugins, installed)
        self._path, self._section = path.expanduser(), "Results"
        self._entries, self._remarks = list[Shown](), list[str]()
        refuse_overwriting(self._path, [*scripts, *plugins])
        refuse_unwritable(self._path)

    def execute(self, node: Node) -> None:
        """A line `## Title` since the last statement starts a section, unless it is in a sourced script."""
        source = node.span.source
        start = self.history[-1].span.end if self.history and self.history[-1].span.source is source else 0
        if not self.sourcing and (titles := _SECTION.findall(source.text, start, node.span.start)):
            self._section = titles[-1]
        super().execute(node)

    def show(self, item: Result | Remark) -> None:
        super().show(item)
        if isinstance(item, Remark):
            self._remarks.append(item.text)
        else:
            self._entries.append(Shown(item, self.state.settings._asdict(), self._section))

    def finish(self, scripts: Sequence[Source], failure: DecideError | None) -> None:
        """Write the report or, after a failure, what was finished."""
        super().finish(scripts, failure)
        partial = self._path.with_suffix(f".partial{self._path.suffix}")
        unwritten = f"No report was written{'; the earlier one is unchanged' if self._path.exists() else ''}."
        if failure is None:
            self._write(self._path, scripts, f"Wrote the report to {self._path}.")
            with suppress(OSError):  # What an earlier failure left is out of date, unless somebody has edited it.
                if partial.is_file() and is_sealed(partial.read_bytes(), partial.suffix.lower()):
                    partial.unlink()
        elif self._entries:
            cause = f"Line {failure.span.line}: {failure.message}" if failure.span else failure.message
            self._write(partial, scripts, f"{unwritten} What was finished is in {partial}.", cause)
        else:
            self.format.aside([unwritten])

    def _write(self, path: Path, scripts: Sequence[Source], done: str, failure: str = "") -> None:
        """It lists whole scripts, comments and all; and of anything else, the statements that succeeded."""
        runs = groupby(self.history, lambda node: node.span.source if node.span.source in scripts else None)
        listed = [script or Source("\n".join(node.span.text for node in nodes)) for script, nodes in runs]
        listed += self.sourced
        parts = report(self._entries, naming_of(self.state), listed, self._remarks, self.files_read, failure)
        files, said = _files(path, parts)
        for each in files:
            refuse_overwriting(each, self.files_read)
        copied = [text for each, data in files.items() for text in save_file(each, data, remade=True)]
        self.format.aside([done, *copied, *said])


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
