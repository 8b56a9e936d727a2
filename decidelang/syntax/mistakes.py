"""What to say about text that does not parse."""

import re
import unicodedata
from functools import partial

from lark import Token

from decidelang.core.errors import DecideError, IncompleteInput, Source, Span

_LOOKALIKES = {
    **dict.fromkeys("“”„«»‘’", '"'),
    **dict.fromkeys("−–—", "-"),
    **{"≥": ">=", "≤": "<=", "≠": "!=", "×": "*", "÷": "/", "←": "<-"},
}
_IN_WORDS = {"and": "&", "or": "|", "in": "%in%"}
_JOINERS = "\u200c\u200d"
_BRACKET_IT = "Put the whole expression in brackets, as in `base_rate (1 / 1000)` or `where (age > 50)`."


def span_of(token: Token, source: Source) -> Span:
    return Span(source, token.start_pos or 0, token.end_pos or 0)


def touching(left: Token, right: Token) -> bool:
    return left.end_pos == right.start_pos


def stray_character(source: Source, position: int) -> DecideError:
    character = source.text[position]
    error = partial(DecideError, span=Span(source, position, position + 1))
    if character in "\"'`":
        return error(f"This {character} is never closed.", f"Add the closing {character} on the same line.")
    if character in _LOOKALIKES:
        return error(f"`{character}` is a word processor's symbol.", f"Type {_LOOKALIKES[character]} instead.")
    if character in "{}":
        return error("The language has no braces, loops or functions.", "Group with `(` and `)`.")
    if character == "%":
        return error("`%` belongs right after a number, or in `%in%`.", "Write a percentage as `70%`.")
    shown = f"`{character}`" if character.isprintable() else f"The invisible character U+{ord(character):04X}"
    return error(f"{shown} has no meaning here.", "Remove it; if it is part of a name, put the name in backticks.")


def check_name(token: Token, source: Source) -> None:
    if token == "``":
        raise DecideError("A name cannot be empty.", "Put the name between the backticks.", span_of(token, source))
    if not token.isascii() and not token.startswith("`"):
        for offset, character in enumerate(token):
            if not (character.isascii() or unicodedata.category(character)[0] in "LMN" or character in _JOINERS):
                raise stray_character(source, (token.start_pos or 0) + offset)


def check_neighbours(previous: Token, token: Token, following: Token, among_values: bool, source: Source) -> None:
    """Refuse runs of tokens that would parse, but never as the writer meant."""
    if not touching(previous, token):
        return
    span = span_of(previous, source).through(span_of(token, source))
    if previous.type == "NUMBER" and token.type == "NUMBER":
        raise DecideError(f"`{span.text}` is not a number.", "Write a decimal as `1.5` and a range as `1:5`.", span)
    if previous.type == "NUMBER" and token.type == "NAME":
        remedy = f"Put a space or `*` after the number; if it is a name, write it in backticks: `{span.text}`."
        raise DecideError(f"`{span.text}` is neither a number nor a name.", remedy, span)
    if not among_values or following.type != "NUMBER" or not touching(token, following):
        return
    span = span.through(span_of(following, source))
    if previous.type == "NUMBER" and token.type == "_COMMA":
        remedy = f"Write `{previous}.{following}` for a decimal"
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", span.text):
            remedy += f", or `{previous}{following}` for a whole number"
        raise DecideError("A number cannot have a comma in it.", f"{remedy}.", span)


def unexpected(token: Token, statement: list[Token], expected: set[str], source: Source) -> DecideError:
    """The error for `token`, which cannot follow the tokens of `statement`."""
    span = span_of(token, source)
    previous = statement[-1] if statement else None
    in_command = any(earlier.type == "VERB" for earlier in statement)
    if token.type == "_ARROW" and previous is not None:
        number = re.match(r"[0-9.]+", source.text[span.end :])
        if number and previous.type == "NAME":
            meant = f"{previous} < -{number.group()}"
            return DecideError("`<-` assigns, which it cannot do here.", f"To compare, write `{meant}`.", span)
        remedy = "To compare with a negative number, write `z < -1`; to add a column, use `derive`."
        return DecideError("`<-` assigns, and only to a name at the start of a statement.", remedy, span)
    if "_ELSE" in expected and token.type in ("_END", "RPAR", "_COMMA"):
        kind = DecideError if source.text[span.start :].strip() else IncompleteInput
        return kind("This `if` has no `else`.", "Say what holds otherwise: `if (c) a else b`.", span)
    if token.type == "_END":
        return DecideError("The statement stops too early.", f"Add what should follow `{previous}`.", span)
    if token.type == "_EQUALS" and previous is not None and previous.type == "STRING":
        return DecideError("A name goes in backticks, not quotes.", f"Write `{previous[1:-1]}` = ...", span)
    if token.type == "_EQUALS" and len(statement) == 1:
        return DecideError("`=` does not assign.", f"Write `{previous} <- ...` to assign, or `==` to compare.", span)
    if token.type == "_EQUALS" and in_command and "COMPARE" not in expected:
        return DecideError("An option takes its value without `=`.", "Write it as in `sens .7 spec .8`.", span)
    if token.type == "_EQUALS":
        return DecideError("`=` cannot stand here.", "Write `==` to compare.", span)
    if token.type == "COMPARE" and any(earlier.type == "COMPARE" for earlier in statement) and "AND" in expected:
        return DecideError("Comparisons cannot be chained.", "Join two of them with `&`: `1 < x & x < 5`.", span)
    if in_command and "_EQUALS" in expected and token.type in ("AND", "OR") and "combine" in statement:
        remedy = "Give it a name first: `rule both = A & B`, then `combine both`."
        return DecideError("`combine` takes the name of a rule, not an expression.", remedy, span)
    if in_command and "_EQUALS" in expected and token.type in ("TIMES", "COLON", "POWER", "COMPARE", "IN", "AND", "OR"):
        return DecideError(f"`{token}` cannot stand among a statement's values.", _BRACKET_IT, span)
    if in_command and previous is not None and previous.type in ("PLUS", "MINUS") and expected == {"NUMBER"}:
        remedy = f"{_BRACKET_IT} A result's sign touches its test: `A+`."
        return DecideError(f"`{previous}` cannot stand among a statement's values.", remedy, span_of(previous, source))
    if token.type == "TO":
        return DecideError("A run of columns cannot stand here.", "Give it to a function: `row_sum(Q1 to Q9)`.", span)
    if token.casefold() in _IN_WORDS:
        return DecideError(f"The language has no word `{token}`.", f"Write `{_IN_WORDS[token.casefold()]}`.", span)
    if token.type == "_COMMA":
        return DecideError("A comma cannot stand here.", "Write decimals with a point, and lists as `c(1, 2)`.", span)
    if previous is None:
        return DecideError(f"A statement cannot start with `{token}`.", "Type `help` to see the statements.", span)
    remedy = "Check for a missing operator, comma, bracket or `;` before it."
    return DecideError(f"`{token}` cannot follow `{previous}`.", remedy, span)
