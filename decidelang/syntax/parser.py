"""Parses a script into statements."""

import unicodedata
from collections.abc import Container
from functools import cache
from importlib.util import cache_from_source
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken, lexer

from decidelang.core.bundled import bundled
from decidelang.core.errors import DecideError, Source
from decidelang.syntax import nodes
from decidelang.syntax.mistakes import span_of, stray_character, unexpected
from decidelang.syntax.nodes import Node
from decidelang.syntax.postlex import Postlexer

_CONSTANTS = {"TRUE": True, "FALSE": False, "NA": None, "Inf": float("inf")}


@cache
def grammar(strict: bool = False) -> Lark:
    text = (bundled("grammar") / "decidelang.lark").read_text(encoding="utf-8")
    # Building the parser is a fifth of a short run, so lark keeps it beside this file's bytecode, where it can.
    kept = not strict and f"{cache_from_source(__file__)}.lark"
    # Wherever interegular is installed lark searches for colliding tokens, which doubles the time of a short script.
    installed, lexer.has_interegular = lexer.has_interegular, lexer.has_interegular and strict
    try:
        return Lark(text, parser="lalr", lexer="basic", strict=strict, maybe_placeholders=False, cache=kept)
    finally:
        lexer.has_interegular = installed


def parse(source: Source, verbs: Container[str]) -> list[Node]:
    parser = grammar().parse_interactive(source.text)
    try:
        tokens = list(parser.lexer_thread.lex(parser.parser_state))
    except UnexpectedCharacters as error:
        raise stray_character(source, error.pos_in_stream or 0) from None
    statement: list[Token] = []
    for token in Postlexer(source, tokens, verbs).statements():
        try:
            parser.feed_token(token)
        except UnexpectedToken as error:
            raise unexpected(token, statement, set(error.expected), source) from None
        statement.append(token)
        if token.type == "_END":
            statement.clear()
    tree: Tree[Token] = parser.feed_eof()
    built: dict[int, Any] = {}
    for each in tree.iter_subtrees():  # The innermost come first.
        built[id(each)] = _node(each.data, [built.get(id(part), part) for part in each.children], source)
    return built[id(tree)]


def _number(text: str) -> float:
    if not text.endswith("%"):
        return float(text)
    mantissa, _, exponent = text[:-1].lower().partition("e")
    return float(f"{mantissa}e{int(exponent[:20] or 0) - 2}")


def _node(rule: str, parts: list[Any], source: Source) -> Node | list[Node]:
    """What a rule of the grammar makes of its tokens and of the nodes inside it."""
    if rule in ("start", "definition"):
        return parts
    defined = parts.pop() if isinstance(parts[-1], list) else []
    first, last = (span_of(p, source) if isinstance(p, Token) else p.span for p in (parts[0], (defined or parts)[-1]))
    span = first.through(last)

    def name(token: Token) -> nodes.Name:
        return nodes.Name(span_of(token, source), token.strip("`"), token.startswith("`"))

    matched: list[Any] = [rule, *parts]
    match matched:
        case "name", token:
            return name(token)
        case "number" | "signed_number", *tokens:
            return nodes.Literal(span, _number("".join(tokens)))
        case "string", text:
            return nodes.Literal(span, unicodedata.normalize("NFC", text[1:-1].replace(2 * text[0], text[0])))
        case "constant", word:
            return nodes.Literal(span, _CONSTANTS[word])
        case "signed_name", test, sign:
            return nodes.SignedName(span, test.strip("`"), sign == "+")
        case "graded_name", test, grade:
            return nodes.GradedName(span, test.strip("`"), grade)
        case "group", _, inner, _:
            return nodes.Group(span, inner)
        case "unary", operator, operand:
            return nodes.Unary(span, str(operator), operand)
        case "binary", left, operator, right:
            return nodes.Binary(span, {"&&": "&", "||": "|"}.get(operator, str(operator)), left, right)
        case "conditional", _, _, condition, _, then, otherwise:
            return nodes.Conditional(span, condition, then, otherwise)
        case "index", target, index, _:
            return nodes.Index(span, target, index)
        case "member", target, column:
            return nodes.Member(span, target, name(column))
        case "keyword", word, value:
            return nodes.Keyword(span, word.strip("`"), value)
        case "run", start, to, end:
            return nodes.Run(span_of(to, source), name(start), name(end))
        case "call", function, *inside, _:
            arguments = tuple(part for part in inside if not isinstance(part, nodes.Keyword))
            return nodes.Call(span, name(function), arguments, _keywords(inside))
        case "command", verb, *items:
            return nodes.Command(span, name(verb), tuple(items), next(iter(defined), None), tuple(defined[1:]))
    return nodes.Assignment(span, name(parts[0]), parts[1])


def _keywords(arguments: list[Node]) -> tuple[nodes.Keyword, ...]:
    keywords: dict[str, nodes.Keyword] = {}
    for each in arguments:
        if isinstance(each, nodes.Keyword) and keywords.setdefault(each.name, each) is not each:
            raise DecideError(f"The argument `{each.name}` is given twice.", "Remove one.", each.span)
    return tuple(keywords.values())
