"""Reads text that may be unfinished or wrong, as the prompt and the kernel must. It never raises."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from decidelang.core.errors import DecideError, IncompleteInput, Source
from decidelang.plugin.statement import Verb
from decidelang.session.statement import Statement, statement_of
from decidelang.syntax.parser import grammar, parse
from decidelang.syntax.postlex import is_variable

FAREWELLS = ("quit", "exit")


class Piece(NamedTuple):
    """`kind` is space, comment, end, string, name, number, open, close or operator."""

    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def name(self) -> str:
        return self.text.strip("`")

    @property
    def unclosed(self) -> bool:
        return self.text[0] in "\"'`" and self.text.count(self.text[0]) == 1


@cache
def _pattern() -> re.Pattern[str]:
    name, number = (grammar().get_terminal(terminal).pattern.to_regexp() for terminal in ("NAME", "NUMBER"))
    kinds = {
        "end": r"[\n;]",
        "space": r"[^\S\n]+",
        "comment": r"#[^\n]*",
        "string": r""""[^"\n]*"?|'[^'\n]*'?""",
        "name": rf"`[^`\n]*`?|{name}",
        "number": number,
        "open": r"[(\[]",
        "close": r"[)\]]",
        "operator": r"<-|%in%|[<>=!]=|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))


def pieces(text: str) -> list[Piece]:
    return [Piece(match.lastgroup or "", match.group(), match.start()) for match in _pattern().finditer(text)]


@dataclass
class Draft:
    """A statement as far as it is written, without its spaces and comments."""

    verbs: Mapping[str, Verb]
    pieces: list[Piece] = field(default_factory=list)
    outer: list[Piece] = field(default_factory=list)
    """The pieces outside all brackets; a bracket and its contents appear as the opening bracket alone."""
    open: list[int] = field(default_factory=list)
    """Where the brackets that are still open are, among `pieces`."""

    def add(self, piece: Piece) -> None:
        if not self.open:
            self.outer.append(piece)
        if piece.kind == "open":
            self.open.append(len(self.pieces))
        elif piece.kind == "close" and self.open:
            self.open.pop()
        self.pieces.append(piece)

    @property
    def assigned(self) -> str | None:
        return self.outer[0].name if len(self.outer) > 1 and self.outer[1].text == "<-" else None

    @property
    def body(self) -> list[Piece]:
        return self.outer if self.assigned is None else self.outer[2:]

    @property
    def statement(self) -> Statement | None:
        body = self.body[:3]
        after = "".join((" " if piece.start > before.end else "") + piece.text for before, piece in pairwise(body))
        if not body or body[0].text not in self.verbs or is_variable(body[0].text, after):
            return None
        return statement_of(self.verbs[body[0].text])

    @property
    def awaits_more(self) -> bool:
        if self.open or not self.pieces:
            return bool(self.open)
        last, statement = self.pieces[-1], self.statement
        if last.text in ("+", "-") and statement and self.pieces[-2].end == last.start:
            return statement.defines
        return last.kind == "operator" or last.text == "else"

    def options(self) -> Iterator[Piece]:
        """The words that stand as options of the statement."""
        statement, body = self.statement, self.body
        if statement is None:
            return
        is_value = bool(statement.first) and not statement.optional
        for previous, piece in pairwise(body):
            is_operand = previous.kind == "operator" and previous.text not in ",+-"
            is_value = piece.text in statement.all_options and not (is_value or is_operand)
            if is_value:
                yield piece


def drafts(scanned: list[Piece], verbs: Mapping[str, Verb]) -> list[Draft]:
    """The statements among some pieces. The last is the one being written, and may be empty."""
    found = [Draft(verbs)]
    for piece in scanned:
        if piece.text == ";" or (piece.kind == "end" and not found[-1].awaits_more):
            found.append(Draft(verbs))
        elif piece.kind not in ("end", "space", "comment"):
            found[-1].add(piece)
    return found


def is_complete(text: str, verbs: Mapping[str, Verb]) -> bool:
    """Whether Enter should run the text. Wrong text is complete, and an empty last line ends unfinished text."""
    _, newline, last_line = text.rpartition("\n")
    if newline and not last_line.strip():
        return True
    try:
        parse(Source(as_script(text)), verbs)
    except DecideError as error:
        return not isinstance(error, IncompleteInput)
    return True


def as_script(text: str) -> str:
    """The text without the prompts of a pasted transcript, with R's `?name` as `help name`, and `help if` quoted."""
    if text.startswith("> "):
        text = re.sub(r"(?m)^[>+] ", "", text)
    text = re.sub(r"\A\s*\?\s*", "help ", text)
    return re.sub(r"\A\s*help +(if|else|%in%|[-<>=!&|$:^*/+]+)\s*\Z", r'help "\1"', text)
