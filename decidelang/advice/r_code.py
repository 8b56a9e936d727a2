"""Reads just enough of R to recognise a call and its arguments."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

_TOKEN = re.compile(r"""`[^`\n]*`|"[^"\n]*"|'[^'\n]*'|#.*|%[^%\s]*%|\|>|<-|[=!<>]=|[\w.]+|[\s\S]""")
_CALL = re.compile(r"(?:[\w.]+::)?([\w.]+)\s*\((.*)\)", re.DOTALL)
_CONTINUING = ("%>%", "|>", "+", "<-", "=", "~")
SPELT_HERE = {"as.factor": "factor", "if_else": "ifelse", "T": "TRUE", "F": "FALSE", "NA_real_": "NA"}


class RCall(NamedTuple):
    name: str
    arguments: list[str]
    named: dict[str, str]


def _at_top(text: str) -> Iterator[re.Match[str]]:
    """The tokens outside all brackets, and the outermost brackets."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] in (")", "]", "}")
        if depth <= 0:
            yield token
        depth = max(depth, 0) + (token[0] in ("(", "[", "{"))


def split(text: str, *marks: str) -> list[str]:
    cuts = [0, *(end for token in _at_top(text) if token[0] in marks for end in token.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2])]


def statement_at(text: str, position: int) -> str:
    """On one line, without comments."""
    text, start, end, last = text.translate(str.maketrans("‘’“”", "''\"\"")), 0, len(text), ""
    for token in _at_top(text):
        if token[0] in ("\n", ";") and last not in _CONTINUING:
            if token.start() >= position:
                end = token.start()
                break
            start = token.end()
        last = last if token[0].isspace() or token[0].startswith("#") else token[0]
    tokens = [token for token in _TOKEN.findall(text[start:end]) if not token.startswith("#")]
    kept = [each for n, each in enumerate(tokens) if not "".join(tokens[n : n + 2]).isspace()]
    return "".join(" " if each.isspace() else each for each in kept).strip()


def call_of(text: str) -> RCall | None:
    """If the text is one call and no more."""
    found = _CALL.fullmatch(text.strip())
    if not found or [token[0] for token in _at_top(text)].count(")") != 1:
        return None
    parts = [split(part, "=") for part in split(found[2], ",") if part]
    named = {part[0].strip("`"): part[1] for part in parts if part[1:]}
    return RCall(found[1], [part[0] for part in parts if not part[1:]], named)


def strings_in(text: str) -> list[str]:
    return [token[1:-1] for token in _TOKEN.findall(text) if len(token) > 1 and token[0] in "\"'"]


def names_in(text: str) -> list[str]:
    return [token.strip("`") for token in _TOKEN.findall(text) if re.match(r"`|[^\W\d]", token)]


def on_columns(text: str, tables: Container[str] = ()) -> str:
    """An expression as it is written here, where the columns of these tables go by their own names."""
    tokens = [SPELT_HERE.get(token, token) for token in _TOKEN.findall(text)]
    starts = {n for n, token in enumerate(tokens) if token in tables and tokens[n + 1 : n + 2] == ["$"]}
    return "".join(token for n, token in enumerate(tokens) if n not in starts and n - 1 not in starts)
