"""The Pygments lexer, which the prompt also uses."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any

from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from decidelang.core.words import RESERVED
from decidelang.front.repl.scanning import Draft, drafts, pieces
from decidelang.plugin.registry import Registry
from decidelang.plugin.statement import Verb
from decidelang.session.invocation import BUILT_INS

ANSWERS = ("positive", "negative", "inconclusive")
_BY_KIND = {"space": Whitespace, "comment": Comment.Single, "string": String, "name": Name, "number": Number}
_BY_TEXT = dict.fromkeys(RESERVED, Keyword.Constant) | dict.fromkeys(";,()[]", Punctuation)
_BY_TEXT |= {"if": Keyword, "else": Keyword, "\n": Whitespace}


class DecideLexer(Lexer):
    """Scripts in decidelang, a language for combining imperfect tests and modelling expert judgment."""

    name = "decidelang"
    aliases = ("decidelang", "dcs")
    filenames = ("*.dcs",)
    mimetypes = ("text/x-decidelang",)

    @cached_property
    def verbs(self) -> Mapping[str, Verb]:
        """Those that are built in or installed."""
        return Registry(import_module(BUILT_INS)).verbs

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        scanned = pieces(text)
        roles = {start: role for draft in _not_variables(drafts(scanned, self.verbs)) for start, role in _roles(draft)}
        for kind, word, start in scanned:
            yield start, _BY_TEXT.get(word) or roles.get(start) or _BY_KIND.get(kind, Operator), word


def _not_variables(statements: list[Draft]) -> Iterator[Draft]:
    """All but those that only name a variable made above, which may have a verb's name."""
    variables: set[str] = set()
    for draft in statements:
        if len(draft.body) != 1 or draft.body[0].text not in variables:
            yield draft
        if draft.assigned and draft.statement and draft.statement.verb == draft.assigned:
            variables.discard(draft.assigned)
        elif draft.assigned:
            variables.add(draft.assigned)


def _roles(draft: Draft) -> Iterator[tuple[int, Any]]:
    """The names that their place makes special; a later role overrides an earlier one."""
    for piece, following in zip(draft.pieces, draft.pieces[1:]):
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
