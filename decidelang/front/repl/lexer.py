"""Reads text that may be unfinished or wrong, to colour it and complete it. It never raises."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from lark import Token
from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from decidelang import topics
from decidelang.core.errors import DecideError, IncompleteInput, Source
from decidelang.core.words import RESERVED
from decidelang.plugin.registry import Registry
from decidelang.plugin.statement import Verb
from decidelang.session.statement import Statement, statement_of
from decidelang.syntax.mistakes import touching
from decidelang.syntax.parser import grammar, parse
from decidelang.syntax.postlex import is_variable

ANSWERS = ("positive", "negative", "inconclusive")
_BY_KIND = {"space": Whitespace, "comment": Comment.Single, "string": String, "name": Name, "number": Number}
_BY_TEXT = dict.fromkeys(RESERVED, Keyword.Constant) | dict.fromkeys(";,()[]", Punctuation)
_BY_TEXT |= {"if": Keyword, "else": Keyword, "\n": Whitespace}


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


def tokens(text: str) -> list[Token]:
    """Each is its text, with one of the pattern's kinds as its `type`."""
    found = _pattern().finditer(text)
    return [Token(str(match.lastgroup), match[0], match.start(), end_pos=match.end()) for match in found]


class Draft:
    """A statement as far as it is written, without its spaces and comments.

    `outer` has the tokens outside all brackets, where a bracket and its contents appear as the opening bracket alone.
    `open` has the places among `tokens` of the brackets that are still open.
    """

    def __init__(self, verbs: Mapping[str, Verb]) -> None:
        self.verbs, self.tokens, self.outer, self.open = verbs, list[Token](), list[Token](), list[int]()

    def add(self, token: Token) -> None:
        if not self.open:
            self.outer.append(token)
        if token.type == "open":
            self.open.append(len(self.tokens))
        elif token.type == "close" and self.open:
            self.open.pop()
        self.tokens.append(token)

    @property
    def assigned(self) -> str | None:
        return self.outer[0].strip("`") if self.outer[1:2] == ["<-"] else None

    @property
    def body(self) -> list[Token]:
        return self.outer if self.assigned is None else self.outer[2:]

    @property
    def statement(self) -> Statement | None:
        body = self.body[:3]
        after = "".join(token if touching(before, token) else f" {token}" for before, token in pairwise(body))
        if not body or body[0] not in self.verbs or is_variable(body[0], after):
            return None
        return statement_of(self.verbs[body[0]])

    @property
    def awaits_more(self) -> bool:
        if self.open or not self.tokens:
            return bool(self.open)
        last, statement = self.tokens[-1], self.statement
        if last in ("+", "-") and statement and touching(self.tokens[-2], last):
            return statement.defines
        return last.type == "operator" or last == "else"

    def options(self, statement: Statement) -> Iterator[Token]:
        """The words that stand as options."""
        is_value = bool(statement.first) and not statement.optional
        for previous, token in pairwise(self.body):
            is_operand = previous.type == "operator" and previous not in ",+-"
            is_value = token in statement.all_options and not (is_value or is_operand)
            if is_value:
                yield token


def drafts(scanned: list[Token], verbs: Mapping[str, Verb]) -> list[Draft]:
    """The statements among some tokens. The last is the one being written, and may be empty."""
    found = [Draft(verbs)]
    for token in scanned:
        if token == ";" or (token.type == "end" and not found[-1].awaits_more):
            found.append(Draft(verbs))
        elif token.type not in ("end", "space", "comment"):
            found[-1].add(token)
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

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[Any, Any, str]]:
        scanned, roles, variables = tokens(text), dict[int | None, Any](), set[str]()
        for draft in drafts(scanned, self.verbs):
            if len(draft.body) != 1 or draft.body[0] not in variables:  # A variable may have a verb's name.
                roles |= {token.start_pos: role for some, role in _roles(draft) for token in some}
            if draft.assigned and draft.statement and draft.statement.verb == draft.assigned:
                variables.discard(draft.assigned)
            elif draft.assigned:
                variables.add(draft.assigned)
        for token in scanned:
            role = _BY_TEXT.get(token) or roles.get(token.start_pos) or _BY_KIND.get(token.type, Operator)
            yield token.start_pos, role, token.value


def _roles(draft: Draft) -> Iterator[tuple[Iterable[Token], Any]]:
    """The names that their place makes special; a later role overrides an earlier one."""
    called = [token for token, following in pairwise(draft.tokens) if following == "(" and touching(token, following)]
    yield [token for token in called if token.type == "name"], Name.Function
    if statement := draft.statement:
        yield draft.options(statement), Name.Attribute
        if statement.first in ("rule", "word"):
            yield [token for token in draft.body[1:2] if token.type == "name"], Name.Function
        if statement.verb == "sweep":
            yield [token for token in draft.body[2:3] if token == "in"], Keyword
        if statement.verb == "rule":
            yield [token for token in draft.tokens if token in ANSWERS], Keyword.Constant
        yield draft.body[:1], Keyword
