"""Settles the tokens whose meaning depends on their neighbours."""

import re
import unicodedata
from collections.abc import Container, Iterator

from lark import Token

from decidelang.core.errors import DecideError, IncompleteInput, Source
from decidelang.syntax.mistakes import check_name, check_neighbours, span_of, touching

MAX_NESTING = 100

_RESERVED = {"if": "IF", "else": "_ELSE", "TRUE": "CONSTANT", "FALSE": "CONSTANT", "NA": "CONSTANT", "Inf": "CONSTANT"}
_VERBS_OF_AN_EXPRESSION = {"outcome", "criterion"}
_VERBS_OF_A_SIGNED_VALUE = {*_VERBS_OF_AN_EXPRESSION, "base_rate"}
_VERBS_OF_RESULTS = {"posterior", "bounds"}
_OPERATORS = {"OR", "AND", "NOT", "COMPARE", "PLUS", "MINUS", "TIMES", "IN", "COLON", "POWER", "_DOLLAR"}
_AWAITING_MORE = _OPERATORS | {"_COMMA", "_EQUALS", "_IS", "_ARROW", "_ELSE"}
_CLOSERS = {"(": ")", "[": "]"}
_AFTER_A_VARIABLE = {"<-", "$", "[", "*", "/", "^", ":", "%in%", "&", "|", "<", ">", "==", "!="}


def is_variable(verb: str, after: str) -> bool:
    """Whether a verb's name, with this text right after it, is a variable: `lens[1]` is, and `criterion -x` is not."""
    following = re.match(r"\s*(<-|%in%|!=|==|.?)", after)
    assert following is not None
    if following[1] in ("+", "-"):
        return not (verb in _VERBS_OF_A_SIGNED_VALUE and re.match(r"\s+[-+]\S", after))
    return following[1] in _AFTER_A_VARIABLE


class Postlexer:
    def __init__(self, source: Source, tokens: list[Token], verbs: Container[str]) -> None:
        self._source = source
        self._verbs = verbs
        self._tokens = [self._classified(token) for token in tokens]
        self._position = 0

    def statements(self) -> Iterator[Token]:
        """The tokens for the parser, with exactly one _END after each statement."""
        while self._position < len(self._tokens):
            statement = self._next_statement()
            if statement:
                yield from statement
                end = statement[-1].end_pos
                yield Token("_END", "", start_pos=end, end_pos=end)

    def _classified(self, token: Token) -> Token:
        if token.type != "NAME":
            return token
        check_name(token, self._source)
        return token.update(_RESERVED.get(token, "NAME"), unicodedata.normalize("NFC", token))

    def _error(self, token: Token, problem: str, remedy: str, kind: type[DecideError] = DecideError) -> DecideError:
        return kind(problem, remedy, span_of(token, self._source))

    def _peek(self, ahead: int = 0) -> Token:
        position = self._position + ahead
        return self._tokens[position] if position < len(self._tokens) else Token("_END", ";")

    def _next_statement(self) -> list[Token]:
        made: list[Token] = []
        brackets: list[tuple[Token, bool]] = []
        verb: Token | None = None
        among_values = after_condition = False
        while self._position < len(self._tokens):
            token = self._peek()
            self._position += 1
            previous = made[-1] if made else Token("_END", "")
            if token.type == "_END":
                if token == "\n" and (brackets or after_condition or self._continues_after(previous)):
                    continue
                if brackets:
                    raise self._unclosed(brackets[-1][0], DecideError)
                return made
            after_condition = False
            at_top_of_command = verb is not None and not brackets
            check_neighbours(previous, token, self._peek(), at_top_of_command, self._source)

            if (not made or (len(made) == 2 and previous.type == "_ARROW")) and self._is_verb(token):
                verb = token = token.update("VERB")
                among_values = verb not in _VERBS_OF_AN_EXPRESSION
                if not among_values and self._peek().type != "_END":
                    made.append(token)
                    token = token.update("_EQUALS")
            elif token.type in ("LPAR", "_LSQB"):
                if len(brackets) == MAX_NESTING:
                    problem = f"Brackets nest deeper than the limit of {MAX_NESTING}."
                    raise self._error(token, problem, "Give the inner parts names with `<-`.")
                brackets.append((token, previous.type == "IF"))
                if token == "(" and previous.type == "NAME" and (touching(previous, token) or not at_top_of_command):
                    token = token.update("_CALL")
            elif token.type in ("RPAR", "RSQB"):
                after_condition = self._close(brackets, token)
            elif brackets and token == "to" and previous.type == self._peek().type == "NAME":
                token = token.update("TO")
            elif at_top_of_command and among_values:
                if token.type == "_COMMA":
                    continue
                is_sign = token.type in ("PLUS", "MINUS") and (touching(previous, token) or verb in _VERBS_OF_RESULTS)
                if is_sign and previous.type == "NAME":
                    token = token.update("SIGN")
                elif token.type == "PLUS" and previous.type == "SIGN" and touching(previous, token):
                    remedy = f'Write the grade as in `{span_of(made[-2], self._source).text} = "++"`.'
                    raise self._error(token, "A result is one + or -, and a grade goes in quotes.", remedy)
                elif token in ("=", "==") and previous.type == "NAME" and verb in _VERBS_OF_RESULTS:
                    token = token.update("_IS")
                elif token.type == "_EQUALS" or (verb == "sweep" and token == "in" and previous.type == "NAME"):
                    token, among_values = token.update("_EQUALS"), False
                elif token.type in ("COMPARE", "IN") and verb == "test" and made[-2].type == "VERB":
                    made += [token.update("_EQUALS"), previous]
                    among_values = False
            made.append(token)
        if brackets:
            raise self._unclosed(brackets[-1][0], IncompleteInput)
        if made and (after_condition or made[-1].type in _AWAITING_MORE):
            problem = f"The statement stops after `{made[-1]}`."
            raise self._error(made[-1], problem, "Add what should follow it.", IncompleteInput)
        return made

    def _continues_after(self, previous: Token) -> bool:
        if previous.type in _AWAITING_MORE or self._tokens[self._position - 2].type == "_COMMA":
            return True
        while self._peek() == "\n" and self._peek(1) == "\n":
            self._position += 1
        return (self._peek(1) if self._peek() == "\n" else self._peek()).type == "_ELSE"

    def _is_verb(self, token: Token) -> bool:
        if token.type != "NAME" or token.startswith("`"):
            return False
        following = self._peek()
        if token not in self._verbs:
            return following.type in ("NAME", "NUMBER", "STRING")
        if token == "plot" and following == "(" and touching(token, following) and self._has_two_arguments():
            return False
        after = self._source.text[token.end_pos : (following.end_pos or 0) + 1]
        return following.type == "_END" or not is_variable(token, after)

    def _has_two_arguments(self) -> bool:
        """Of the bracket that comes next."""
        depth = 0
        for token in self._tokens[self._position :]:
            depth += (token.type in ("LPAR", "_LSQB")) - (token.type in ("RPAR", "RSQB"))
            if not depth or (depth == 1 and token.type == "_COMMA"):
                return bool(depth)
        return False

    def _close(self, brackets: list[tuple[Token, bool]], token: Token) -> bool:
        """Match a closing bracket, and say whether it ends the condition of an `if`."""
        if not brackets:
            raise self._error(token, f"This `{token}` closes nothing.", "Remove it, or add its opening bracket.")
        opener, is_condition = brackets.pop()
        if _CLOSERS[opener] != token:
            raise self._error(token, f"`{opener}` is closed by `{token}`.", f"Write `{_CLOSERS[opener]}` here.")
        return is_condition

    def _unclosed(self, opener: Token, kind: type[DecideError]) -> DecideError:
        return self._error(opener, f"This `{opener}` is never closed.", f"Add the `{_CLOSERS[opener]}`.", kind)
