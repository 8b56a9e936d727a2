"""What is said beside a table, by kind, so that each can be printed when it is needed and no oftener."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal["warning", "assumption", "method", "hint", "recipe"]


class Note(NamedTuple):
    """`key` names the subject, whatever the wording. `caption` is what a picture must still say when seen alone.

    A note that is `code` is lines to paste, and is never wrapped.
    """

    key: str
    kind: Kind
    text: str
    caption: str = ""
    code: bool = False


class Method(NamedTuple):
    """A paragraph for the methods section of a paper, with the works that it cites.

    One that is `about` certain figures, named by how their columns start, is left out of a report that shows
    none of them.
    """

    title: str
    text: str
    sources: tuple[str, ...] = ()
    about: tuple[str, ...] = ()


def paragraph(title: str, text: str, *sources: str, about: tuple[str, ...] = ()) -> Method:
    """A method that cites some works."""
    return Method(title, text, sources, about)


def warning(key: str, text: str, caption: str = "") -> Note:
    """Changes what a figure means, and is always printed."""
    return Note(key, "warning", text, caption)


def assumption(key: str, text: str, caption: str = "") -> Note:
    """Printed when it first applies, and when it changes."""
    return Note(key, "assumption", text, caption)


def method(key: str, text: str, caption: str = "") -> Note:
    """How this result was worked out. Printed by `why`."""
    return Note(key, "method", text, caption)


def hint(key: str, text: str) -> Note:
    """What could be asked next. Printed by `why`."""
    return Note(key, "hint", text)


def recipe(key: str, text: str) -> Note:
    """How to apply a fitted rule by hand. Printed by `why`."""
    return Note(key, "recipe", text)


def paragraphs(methods: Iterable[Method]) -> list[Method]:
    """Each once, with those of one title run together."""
    by_title: dict[str, list[Method]] = {}
    for each in dict.fromkeys(methods):
        by_title.setdefault(each.title, []).append(each)
    return [
        Method(title, " ".join(one.text for one in some), tuple(dict.fromkeys(s for one in some for s in one.sources)))
        for title, some in by_title.items()
    ]
