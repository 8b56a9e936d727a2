"""Reads text that may be unfinished or wrong, to colour it and complete it. It never raises."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from decidelang import topics
from decidelang.core.errors import DecideError, IncompleteInput, Source
from decidelang.core.words import RESERVED
from decidelang.plugin.registry import Registry
from decidelang.plugin.statement import Verb
from decidelang.session.statement import Statement, statement_of
from decidelang.syntax.parser import grammar, parse
from decidelang.syntax.postlex import is_variable

ANSWERS = ("positive", "negative", "inconclusive")
_BY_KIND = {"space": Whitespace, "comment": Comment.Single, "string": String, "name": Name, "number": Number}
_BY_TEXT = dict.fromkeys(RESERVED, Keyword.Constant) | dict.fromkeys(";,()[]", Punctuation)
_BY_TEXT |= {"if": Keyword, "else": Keyword, "\n": Whitespace}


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


class Draft:
    """A statement as far as it is written, without its spaces and comments.

    `outer` has the pieces outside all brackets, where a bracket and its contents appear as the opening bracket alone.
    `open` has the places among `pieces` of the brackets that are still open.
    """

    def __init__(self, verbs: Mapping[str, Verb]) -> None:
        self.verbs, self.pieces, self.outer, self.open = verbs, list[Piece](), list[Piece](), list[int]()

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


class DecideLexer(Lexer):
    """Scripts in decidelang, a language for combining imperfect tests and modelling expert judgment."""

    name = "decidelang"
    aliases = ("decidelang", "dcs")
    filenames = ("*.dcs",)
    mimetypes = ("text/x-decidelang",)

    @cached_property
    def verbs(self) -> Mapping[str, Verb]:
        """Those that are built in or installed."""
        return Registry(topics).verbs

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        scanned = pieces(text)
        roles, variables = dict[int, Any](), set[str]()
        for draft in drafts(scanned, self.verbs):
            if len(draft.body) != 1 or draft.body[0].text not in variables:  # A variable may have a verb's name.
                roles.update(_roles(draft))
            if draft.assigned and draft.statement and draft.statement.verb == draft.assigned:
                variables.discard(draft.assigned)
            elif draft.assigned:
                variables.add(draft.assigned)
        for kind, word, start in scanned:
            yield start, _BY_TEXT.get(word) or roles.get(start) or _BY_KIND.get(kind, Operator), word


def _roles(draft: Draft) -> Iterator[tuple[int, Any]]:
    """The names that their place makes special; a later role overrides an earlier one."""
    for piece, following in pairwise(draft.pieces):
        if piece.kind == "name" and following.text == "(" and piece.end == following.start:
            yield piece.start, Name.Function
    if statement := draft.statement:
        yield from ((option.start, Name.Attribute) for option in draft.options())
        if statement.first in ("rule", "word"):
            yield from ((piece.start, Name.Function) for piece in draft.body[1:2] if piece.kind == "name")
        if statement.verb == "sweep":
            yield from ((piece.start, Keyword) for piece in draft.body[2:3] if piece.text == "in")
        if statement.verb == "rule":
            yield from ((piece.start, Keyword.Constant) for piece in draft.pieces if piece.text in ANSWERS)
        yield draft.body[0].start, Keyword
