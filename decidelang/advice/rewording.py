"""Says what lies behind an error, where its line is R or has a name without its quotes."""

import re

from decidelang.advice.r_code import SPELT_HERE, on_columns, split, statement_at
from decidelang.advice.r_habits import habit_of
from decidelang.advice.r_line import NAME, Known
from decidelang.advice.r_slots import Slots
from decidelang.core.errors import DecideError, Span
from decidelang.core.words import as_code, listing
from decidelang.language.functions import FUNCTIONS

_CHANGING_FIGURES = ("weights", "offset", "levels", "direction", "smooth", "partial.auc", "skip", "na.strings")
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'|#.*"""
_BARE_FILE = re.compile(
    r"(?:.*;)?\s*(?:\S+ *<- *)?(load|validate|join|source|save|correlate|predict \S+ on) +"
    r"([^\"'`“‘(;][^\"'`;]*?\.(?i:csv|tsv|txt|xlsx?|sav|dta|sas7bdat|rds|rda|rdata|dcs))\b"
)


def advise(error: DecideError, span: Span, known: Known, verbs: set[str]) -> None:
    if reworded := _for_r(error, span, known, verbs) or _for_missing_quotes(span, known):
        error.message, error.remedy = reworded


def _for_r(error: DecideError, span: Span, known: Known, verbs: set[str]) -> tuple[str, str] | None:
    """If the statement at fault is R, what to write instead."""
    *targets, text = split(statement_at(span.source.text, span.start), "<-", "=")
    if targets[1:] or (targets and not re.fullmatch(rf"{NAME}(?:\${NAME}(?:\[.*\])?)?", targets[0])):
        return None
    if re.fullmatch(rf"(?:plot|roc)\({NAME}\)", text):
        return None  # It is ours too, so the error is about something else.
    if getattr(error, "name", "") in SPELT_HERE:
        return error.message, f"Here, write:\n{' <- '.join([*targets, on_columns(text)])}"
    line = Slots(known, targets[0] if targets else "", text)
    habit = habit_of(line.call.name)
    if reply := line.reply():
        lost = [f"`{name}`" for name in _CHANGING_FIGURES if name in line.call.named]
        lost += ["the rest of the pipe"] if line.drops_steps else []
        lost += ["`subset`"] if "subset" in line.call.named and " where (" not in reply else []
        message = f"This is R{f', and {listing(lost)} cannot be carried over' if lost else ''}."
        message += f" {habit.here}." if habit and reply.startswith("help") else ""
        return message, _asking(reply, line.either) if line.either else f"Here, write:\n{reply}"
    if habit and line.call.name not in (*FUNCTIONS, *verbs - {"roc"}):
        return f"`{line.call.name}(...)` is R.", f"Here: {habit.here}."
    return None


def _asking(reply: str, either: dict[str, str]) -> str:
    other = reply
    for one, instead in either.items():
        other = other.replace(one, instead)
    first, second = (listing(f"`{each}`" for each in side) for side in (either, either.values()))
    return f"Which value counts as positive? For {first}, write:\n{reply}\nFor {second}, write:\n{other}"


def _for_missing_quotes(span: Span, known: Known) -> tuple[str, str] | None:
    """If the error points into a name that needs them, the line as it should have been."""
    line, start = span.source.text.split("\n")[span.line - 1], span.column - 1
    if (file := _BARE_FILE.match(line)) and file.start(2) <= start < file.end(2) and file[2] not in known.variables:
        return "A file name needs quotes.", f'Write `{file[1]} "{file[2]}"`.'
    on_the_line = {name for name in (*known.tests, *known.models, *known.table.columns) if name in line}
    names = [name for name in on_the_line if re.search(r"[^\w.]", name) and re.search(r"[^\W\d]", name)]
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    bare = re.compile(rf"{_QUOTED}|(?<=[^\w.])({longest_first})(?![\w.])")
    if not (at_fault := [found[1] for found in bare.finditer(line) if found[1] and _explains(found, start)]):
        return None
    mended = bare.sub(lambda found: as_code(found[1]) if found[1] else found[0], line).strip()
    return f"The name `{at_fault[0]}` needs its backticks.", f"Tab completes a name with them. Write:\n{mended}"


def _explains(name: re.Match[str], error_at: int) -> bool:
    """A name with a space also spoils the rest of its statement, where `a-b` may have been meant as arithmetic."""
    spoils_rest = " " in name[1] and ";" not in name.string[name.end() : error_at]
    return name.start() <= error_at and (error_at < name.end() or spoils_rest)
