"""The one error users see, and the place in a script that it points to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from decidelang.core.words import as_code, listing, visible

_MOST_LISTED = 20


class Source(NamedTuple):
    """The text of a script, its name in messages, and the folder that its paths start from."""

    text: str
    name: str = "<input>"
    folder: Path = Path()


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def through(self, other: "Span") -> "Span":
        return Span(self.source, self.start, other.end)


class DecideError(Exception):
    """A fault in a script or its data: what is wrong, what to do about it and, once known, where."""

    def __init__(self, message: str, remedy: str = "", span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.span = span

    @property
    def place(self) -> str:
        return f"{self.span.source.name}:{self.span.line}:{self.span.column}" if self.span else ""

    def __str__(self) -> str:
        return visible(" ".join(filter(None, (self.place and f"{self.place}:", self.message, self.remedy))))


class IncompleteInput(DecideError):
    """The text stops inside a statement, so more lines could still make it whole."""


class UnknownName(DecideError):
    """No column, test or other thing of the kind wanted is called `name`."""

    name = ""


class NotApplicable(DecideError):
    """A rule cannot be used on these tests. A bare `compare` leaves such a rule out and says so."""


@contextmanager
def located(span: Span | None) -> Iterator[None]:
    """Give an error raised inside the block this place, unless it already has a closer one."""
    try:
        yield
    except DecideError as error:
        error.span = error.span or span
        raise


def check_limit(
    count: float, limit: int, things: str, remedy: str, where: str = "", error: type[DecideError] = DecideError
) -> None:
    """Refuse too many `things`, as in "21 tests are past the limit of 12 for `latent`", which ends with `where`."""
    if count > limit:
        raise error(f"{count:,.0f} {things} are past the limit of {limit:,} {where}".strip() + ".", remedy)


def closest(name: str, known: Iterable[str]) -> str | None:
    """A name that differs by a slip of the fingers, or by an ending. Mere likeness of letters is no help to anyone."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    typed = name.casefold()[:100]
    same_start = [word for word in by_folded if word[:1] == typed[:1] and len(typed) == len(word) == 3]
    same_stem = [word for word in by_folded if word.startswith(typed) or typed.startswith(word)]
    least = 0.75 if len(typed) > 3 else 0.8
    matches = get_close_matches(typed, by_folded, 1, least) or get_close_matches(typed, same_start + same_stem, 1, 0.6)
    return by_folded[matches[0]] if matches else None


def unknown(kind: str, name: str, known: Iterable[str], span: Span | None = None, otherwise: str = "") -> DecideError:
    """The error for a misspelt name: it suggests the closest one and lists the rest."""
    choices = list(known)
    match = closest(name, choices)
    remedy = [f"Did you mean `{match}`?"] if match else []
    if match and kind in ("column", "test") and as_code(match) != match:
        remedy.append("Type it with the backticks.")
    if choices and choices != [match] and not (match and len(choices) > _MOST_LISTED):
        remedy.append(f"The choices are {listing(choices, most=_MOST_LISTED)}.")
    if otherwise and not match:
        remedy.append(otherwise)
    error = UnknownName(f"There is no {kind} called `{name}`.", " ".join(remedy), span)
    error.name = name
    return error
