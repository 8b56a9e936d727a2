"""A name with spaces that is typed bare falls into pieces, and the error that follows is about one of them."""

import re

from decidelang.core.errors import DecideError, IncompleteInput
from decidelang.core.words import as_code
from decidelang.session.state import State

_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'|#.*"""
_BARE_FILE = re.compile(r"\s*(load|validate|join|source) +([^\"'`(;]+ [^\"'`;]*?\.(?:csv|tsv|txt|xlsx?|sav|dta|dcs))\b")


def blame_missing_quotes(error: DecideError, state: State) -> None:
    """If the error points into such a name, say that instead, with the line as it should have been."""
    if error.span is None or isinstance(error, IncompleteInput):
        return
    line, start = error.span.source.text.split("\n")[error.span.line - 1], error.span.column - 1
    if (file := _BARE_FILE.match(line)) and file.start(2) <= start < file.end(2):
        error.message, error.remedy = "A file name needs quotes.", f'Write `{file[1]} "{file[2]}"`.'
        return
    known = {*state.tests, *state.models, *(state.data.fitting.table.columns if state.data else ())}
    names = [name for name in known if name in line and re.search(r"[^\w.]", name) and re.search(r"[^\W\d]", name)]
    if not names:
        return
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    bare = re.compile(rf"{_QUOTED}|(?<=[^\w.])({longest_first})(?![\w.])")
    if at_fault := [found[1] for found in bare.finditer(line) if found[1] and _explains(found, start)]:
        mended = bare.sub(lambda found: as_code(found[1]) if found[1] else found[0], line).strip()
        error.message = f"The name `{at_fault[0]}` needs its backticks."
        error.remedy = f"Tab completes a name with them. Write:\n{mended}"


def _explains(name: re.Match[str], error_at: int) -> bool:
    """A name with a space also spoils the rest of its statement, where `a-b` may have been meant as arithmetic."""
    spoils_rest = " " in name[1] and ";" not in name.string[name.end() : error_at]
    return name.start() <= error_at and (error_at < name.end() or spoils_rest)
