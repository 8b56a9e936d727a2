"""Documents and errors for a terminal. Users' text is never read as markup."""

import os
import re
import shutil
from collections.abc import Sequence
from itertools import zip_longest
from textwrap import TextWrapper
from typing import IO

from decidelang.core.errors import DecideError, Span
from decidelang.core.result import Remark, Result
from decidelang.core.words import visible
from decidelang.render.cells import Column, in_pieces
from decidelang.render.document import Heading, Notes, Paragraph, Room, Tabulation, Verbatim, answer
from decidelang.render.pictures.lettering import widest, width_of, wrapped

_WIDTH, _WIDEST = 80, 100
_GAP, _WIDEST_LABEL = 2, 24
_ROOM = Room(rows=80, at_each_end=15)
_STYLES = {"bold": "1", "finding": "1", "aside": "2", "title": "3", "alarm": "1;31"}
_ABOUT_WHY = Paragraph("After any answer, `why` says how it was worked out and how to apply it.", "aside")


class TextOutput:
    """For people. What is said of the run itself goes to `messages`."""

    def __init__(self, stream: IO[str], messages: IO[str] | None = None) -> None:
        self.stream, self._messages, self._watched = stream, messages or stream, stream.isatty()
        self._width = min(_WIDEST, max(40, shutil.get_terminal_size().columns)) if self._watched else _WIDTH
        able = os.environ.get("TERM") != "dumb" and (os.name != "nt" or "WT_SESSION" in os.environ)
        self._styles = _STYLES if self._watched and able and not os.environ.get("NO_COLOR") else {}
        self._knows_why = not self._watched

    def show(self, item: Result | Remark) -> None:
        parts, lines = answer(item, _ROOM), list[str]()
        if isinstance(item, Result) and item.methods and not self._knows_why:
            parts += [] if item.is_explanation else [_ABOUT_WHY]
            self._knows_why = True
        for part in parts:
            match part:
                case Heading(text):
                    lines = _spaced(lines) + self._wrapped(text, "bold")
                case Paragraph(text, role):
                    lines += self._wrapped(text, role)
                case Notes(items, aside):
                    lines += [line for text in items for line in self._wrapped(text, "aside" if aside else "", "- ")]
                case Verbatim(text):
                    lines += [visible(text), ""]
                case Tabulation(columns, title, gap):
                    lines = _spaced(lines) + (self._wrapped(title, "title") if title else [])
                    lines += [line for piece in _pieces(columns, self._width) for line in self._table(piece, gap)]
        self._write(_spaced(lines) if isinstance(item, Result) and not item.is_value else lines)

    def aside(self, sentences: list[str]) -> None:
        self._messages.writelines(f"{visible(sentence)}\n" for sentence in sentences)

    def finish(self) -> None:
        self.stream.flush()

    def error(self, error: DecideError) -> None:
        place = visible(f"{error.place}: ") if error.span else ""
        headline = f"{place}error: {visible(error.message)}"
        lines = self._wrapped(headline) if self._watched else [headline]
        lines[0] = lines[0].replace(f"{place}error:", self._styled(place, "bold") + self._styled("error:", "alarm"), 1)
        if error.span:
            source, carets = _excerpt(error.span)
            lines += [f"    {source}", self._styled(f"    {carets}", "alarm")]
        self._write(lines + (self._wrapped(error.remedy) if error.remedy else []))

    def _table(self, columns: Sequence[Column], gap: int | None) -> list[str]:
        widths = _widths(columns, self._width)

        def row(cells: Sequence[str], style: str = "") -> list[str]:
            folded = zip_longest(*map(wrapped, cells, widths), fillvalue="")
            lines = (map(_padded, line, widths, columns) for line in folded)
            return [self._styled((" " * _GAP).join(line).rstrip(), style) for line in lines]

        lines = [*row([column.name for column in columns], "bold"), self._styled("-" * _span(widths), "aside")]
        for n in range(len(columns[0].cells)):
            lines += (["..."] if n == gap else []) + row([column.cells[n] for column in columns])
            if any(intervals := [column.intervals[n] if column.intervals else "" for column in columns]):
                lines += row(intervals, "aside")
        return [*lines, ""]

    def _wrapped(self, text: str, style: str = "", bullet: str = "") -> list[str]:
        """To the width, but never inside a short piece of code."""
        text = re.sub("`[^`]+`", lambda code: code[0].replace(" ", "\0" if len(code[0]) < 60 else " "), visible(text))
        wrapper = TextWrapper(self._width, bullet, " " * len(bullet), break_long_words=False, break_on_hyphens=False)
        lines = [line for paragraph in text.split("\n") for line in wrapper.wrap(paragraph) or [""]]
        return [self._styled(line.replace("\0", " "), style) for line in lines]

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{self._styles[style]}m{text}\x1b[0m" if text and style in self._styles else text

    def _write(self, lines: list[str]) -> None:
        print("".join(f"{line}\n" for line in lines), end="", file=self.stream, flush=True)


def _spaced(lines: list[str]) -> list[str]:
    return [*lines, ""] if lines and lines[-1] else lines


def _pieces(columns: Sequence[Column], width: int) -> list[list[Column]]:
    """Intervals stand beside their estimates where all then fits, and else under them. Wide tables are split."""

    def least(some: list[Column]) -> int:
        return _span([_widest(column) if column.numeric else min(_widest(column), _WIDEST_LABEL) for column in some])

    beside = [_with_intervals_beside(column) if any(column.intervals or ()) else column for column in columns]
    if _span([*map(_widest, beside)]) <= width:
        return [beside]
    lead = [column for column in columns if column.label]
    return in_pieces(columns, lead if least(lead) + _GAP < width * 2 // 3 else [], lambda some: least(some) <= width)


def _with_intervals_beside(column: Column) -> Column:
    """The estimates stay in line with one another, under the column's name."""
    room = widest(column.cells)
    joined = column._replace(cells=[cell.rjust(room) for cell in column.cells]).on_one_line()
    width = _widest(joined)
    return joined._replace(name=joined.name.rjust(room).ljust(width), cells=[c.ljust(width) for c in joined.cells])


def _widest(column: Column) -> int:
    return widest([column.name, *column.cells, *(column.intervals or ())])


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _widths(columns: Sequence[Column], width: int) -> list[int]:
    """The widest columns of words give way until the table fits."""
    widths = [_widest(column) if column.numeric else min(_widest(column), width) for column in columns]
    words = [n for n, column in enumerate(columns) if not column.numeric]
    while _span(widths) > width and words and widths[n := max(words, key=widths.__getitem__)] > _WIDEST_LABEL // 2:
        widths[n] -= 1
    return widths


def _padded(text: str, room: int, column: Column) -> str:
    spaces = " " * (room - width_of(text))
    return spaces + text if column.numeric else text + spaces


def _excerpt(span: Span) -> tuple[str, str]:
    """The line (or the part of a long line around the cause), and carets to go under the cause."""
    line, start = span.source.text.split("\n")[span.line - 1], span.column - 1
    before, cause, after = line[:start], line[start:][: len(span.text)], line[start + len(span.text) :]
    if len(line) > _WIDEST:
        room = _WIDEST // 3
        before = before if len(before) <= room else f"...{before[-room:]}"
        cause, after = (cause, after) if len(cause) <= room else (cause[:room], "...")
        after = after if len(after) <= room else f"{after[:room]}..."
    before, cause, after = map(visible, (before, cause, after))
    return (before + cause + after).rstrip(), " " * width_of(before) + "^" * max(1, width_of(cause))
