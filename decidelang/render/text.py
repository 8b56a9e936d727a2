"""Documents and errors for a terminal. Users' text is never read as markup."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from textwrap import TextWrapper
from typing import IO

from decidelang.core.errors import DecideError, Span
from decidelang.core.result import Remark, Result
from decidelang.core.words import visible
from decidelang.render.answer import Room, answer
from decidelang.render.cells import width_of
from decidelang.render.document import Heading, Notes, Paragraph, Part, Tabulation, Verbatim
from decidelang.render.text_tables import Line, table_lines

WIDTH = 80
_ROOM = Room(rows=80, at_each_end=15)
_CODE = re.compile("`[^`]+`")
_STYLES = {"bold": "1", "dim": "2", "italic": "3", "alarm": "1;31"}
_ROLES = {"plain": "", "finding": "bold", "aside": "dim"}
_ABOUT_WHY = Paragraph("After any answer, `why` says how it was worked out and how to apply it.", "aside")
_WIDEST = 100


class TextOutput:
    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._watched = stream, stream.isatty()
        self._width = min(100, max(40, shutil.get_terminal_size().columns)) if self._watched else WIDTH
        able = os.environ.get("TERM") != "dumb" and (os.name != "nt" or "WT_SESSION" in os.environ)
        self._styled = self._watched and able and not os.environ.get("NO_COLOR")
        self._knows_why = not self._watched

    def show(self, item: Result | Remark, digits: int) -> None:
        parts = answer(item, digits, _ROOM)
        if isinstance(item, Result) and item.methods and not self._knows_why:
            parts += [] if item.is_explanation else [_ABOUT_WHY]
            self._knows_why = True
        lines = self._lines(parts)
        stands_apart = isinstance(item, Result) and not item.is_value and lines and lines[-1].text
        self._write([*lines, *([Line("")] if stands_apart else [])])

    def error(self, error: DecideError) -> None:
        place = visible(f"{error.place}: ") if error.span else ""
        headline = f"{place}error: {visible(error.message)}"
        first, *rest = self._wrapped(headline) if self._watched else [Line(headline)]
        opening = self._in_style(place, "bold") + self._in_style("error:", "alarm")
        lines = [Line(first.text.replace(f"{place}error:", opening, 1)), *rest]
        if error.span:
            source, carets = excerpt(error.span)
            lines += [Line(f"    {source}"), Line(f"    {carets}", "alarm")]
        self._write(lines + (self._wrapped(error.remedy) if error.remedy else []))

    def _lines(self, parts: Sequence[Part]) -> list[Line]:
        lines: list[Line] = []
        for part in parts:
            match part:
                case Heading(text):
                    lines += ([Line("")] if lines and lines[-1].text else []) + self._wrapped(text, "bold")
                case Paragraph(text, role, lead):
                    lines += self._wrapped(f"{lead} {text}" if lead else text, _ROLES[role])
                case Notes(items, aside):
                    lines += [line for text in items for line in self._wrapped(text, "dim" if aside else "", "- ")]
                case Verbatim(text):
                    lines += [Line(visible(text)), Line("")]
                case Tabulation(title=title):
                    lines += [Line("")] if lines and lines[-1].text else []
                    lines += (self._wrapped(title, "italic") if title else []) + table_lines(part, self._width)
        return lines

    def _wrapped(self, text: str, style: str = "", bullet: str = "") -> list[Line]:
        """To the width, but never inside a short piece of code."""
        joined = _CODE.sub(lambda code: code[0].replace(" ", "\0") if len(code[0]) < 60 else code[0], visible(text))
        wrapper = TextWrapper(self._width, bullet, " " * len(bullet), break_long_words=False, break_on_hyphens=False)
        lines = [line for paragraph in joined.split("\n") for line in wrapper.wrap(paragraph) or [""]]
        return [Line(line.replace("\0", " "), style) for line in lines]

    def _in_style(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._styled and style and text else text

    def _write(self, lines: Iterable[Line]) -> None:
        self._stream.write("".join(f"{self._in_style(*line)}\n" for line in lines))
        self._stream.flush()


def excerpt(span: Span) -> tuple[str, str]:
    """The line (or the part of a long line around the cause), and carets to go under the cause."""
    text, start = span.source.text, span.start
    line_start, line_end = start - span.column + 1, (text + "\n").index("\n", start)
    before = text[line_start:start]
    cause = text[start : min(span.end, line_end)]
    after = text[min(span.end, line_end) : line_end]
    if line_end - line_start > _WIDEST:
        room = _WIDEST // 3
        before = before if len(before) <= room else f"...{before[-room:]}"
        cause, after = (cause, after) if len(cause) <= room else (cause[:room], "...")
        after = after if len(after) <= room else f"{after[:room]}..."
    before, cause, after = map(visible, (before, cause, after))
    return (before + cause + after).rstrip(), " " * width_of(before) + "^" * max(1, width_of(cause))
