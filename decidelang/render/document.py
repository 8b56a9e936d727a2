"""A document as plain data. The terminal, Markdown, HTML and Word each draw these parts, and know nothing else."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from decidelang.render.cells import Column

if TYPE_CHECKING:
    from decidelang.render.pictures.shapes import Picture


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
    """`gap` is the row before which others are left out. `lead` numbers the table."""

    columns: Sequence[Column]
    title: str = ""
    gap: int | None = None
    lead: str = ""

    @property
    def rows(self) -> int:
        return len(self.columns[0].cells)


class Figure(NamedTuple):
    picture: "Picture"
    number: int

    @property
    def lead(self) -> str:
        return f"Figure {self.number}."

    @property
    def caption(self) -> str:
        return f"{self.picture.title.removesuffix('.')}. {self.picture.legend}".strip()


Part = Heading | Paragraph | Notes | Verbatim | Tabulation | Figure
