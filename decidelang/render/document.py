"""A document as plain data, and an answer as one. The terminal, Markdown, HTML and Word each draw these parts."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from decidelang.core.notes import Note, method, paragraphs
from decidelang.core.result import Remark, Result
from decidelang.core.table import Table
from decidelang.core.words import significant
from decidelang.render.cells import Column, columns_of, words_of
from decidelang.render.pictures.shapes import Picture

_MOST_VALUES = 200
_HEADINGS = {
    "warning": "Take care",
    "assumption": "What is assumed",
    "recipe": "How to apply it",
    "method": "How it was worked out",
    "hint": "What to try next",
}


class Heading(NamedTuple):
    """Level 1 is a document's title."""

    text: str
    level: int


class Paragraph(NamedTuple):
    """What it has in backticks is code. `lead` opens it, in bold."""

    text: str
    role: Literal["plain", "finding", "aside"] = "plain"
    lead: str = ""


class Notes(NamedTuple):
    """A list, in small print if it is an `aside`."""

    items: Sequence[str]
    aside: bool = True


class Verbatim(NamedTuple):
    """Text whose layout matters."""

    text: str


class Tabulation(NamedTuple):
    """`gap` is the row before which others are left out, and `hidden` says how much is. `lead` numbers the table."""

    columns: Sequence[Column]
    title: str = ""
    gap: int | None = None
    hidden: str = ""
    lead: str = ""

    def rows(self, cells: Callable[[Column], Sequence[str]]) -> list[Sequence[str]]:
        """Each column's `cells` set side by side, with dots at the gap."""
        rows: list[Sequence[str]] = [*zip(*map(cells, self.columns))]
        return rows if self.gap is None else [*rows[: self.gap], ["..."] * len(self.columns), *rows[self.gap :]]


class Figure(NamedTuple):
    picture: Picture
    number: int

    @property
    def lead(self) -> str:
        return f"Figure {self.number}."

    @property
    def caption(self) -> str:
        return f"{self.picture.title.removesuffix('.')}. {self.picture.legend}".strip()


Part = Heading | Paragraph | Notes | Verbatim | Tabulation | Figure


class Room(NamedTuple):
    """A table of more than `rows` rows is shown by this many at each end."""

    rows: float = np.inf
    at_each_end: int = 25
    columns: int | None = None

    def fitted(self, whole: Table, written: Callable[[Table], list[Column]], title: str) -> Tabulation:
        """As much of a table as there is room for."""
        gap = self.at_each_end if len(whole) > self.rows else None
        table = whole.take(np.r_[:gap, -gap:0]) if gap else whole
        columns = written(table)
        counts = {"rows": (len(table), len(whole)), "columns": (len(columns[: self.columns]), len(columns))}
        hidden = [f"{total - shown:,} of {total:,} {what}" for what, (shown, total) in counts.items() if shown < total]
        return Tabulation(columns[: self.columns], title, gap, " and ".join(hidden))


PAGE_ROOM = Room(rows=200, columns=60)


def answer(item: Result | Remark, room: Room = PAGE_ROOM, every_note: bool = False) -> list[Part]:
    if isinstance(item, Remark):
        return [Paragraph(item.text, "aside")]
    if item.is_value:
        return [Paragraph(values_text(item))]
    if item.is_explanation:
        return explanation(item, item.notes)
    parts: list[Part] = []
    for view in item.shown_on("screen"):
        parts.append(table := room.fitted(view.table, lambda rows: columns_of(rows, item), view.title))
        if table.hidden:
            parts.append(Paragraph(f'{table.hidden} are not shown; `write "table.csv"` saves them all.', "aside"))
    parts += [*map(Verbatim, item.blocks), *(Paragraph(sentence, "finding") for sentence in item.verdict)]
    return [*parts, *map(Paragraph, item.remarks), *listed(item.notes if every_note else item.printed_notes)]


def listed(notes: Sequence[Note], aside: bool = True) -> list[Part]:
    runs = ((code, [note.text for note in run]) for code, run in groupby(notes, lambda note: note.code))
    return [Verbatim("\n".join(texts)) if code else Notes(texts, aside) for code, texts in runs]


def section(title: str, parts: Sequence[Part], level: int = 2) -> list[Part]:
    return [Heading(title, level), *parts] if parts else []


def explanation(result: Result, notes: Sequence[Note]) -> list[Part]:
    """These notes under their kinds, with the result's methods."""
    notes = [*notes, *(method(each.title, f"{each.title}. {each.text}") for each in paragraphs(result.methods))]
    said = {title: [note for note in notes if note.kind == kind] for kind, title in _HEADINGS.items()}
    return [part for title in said for part in section(title, listed(said[title], aside=False), 3)]


def values_text(result: Result) -> str:
    vector, digits = result.table.columns["value"], max(result.digits, 7)
    first = vector.take(slice(_MOST_VALUES))
    words = [significant(one, digits) for one in first.values.tolist()] if vector.kind == "number" else words_of(first)
    more = [f"... ({len(vector):,} values)"] if len(vector) > _MOST_VALUES else []
    return (", " if vector.kind == "text" else " ").join(words + more) if words else "(no values)"
