"""What a statement gives back: a tidy table, and the words that go with it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from decidelang.core.labels import Naming
from decidelang.core.notes import Method, Note, paragraphs
from decidelang.core.quantities import Quantities
from decidelang.core.table import Table, interval_columns
from decidelang.core.words import fixed, steadied


class Claim(NamedTuple):
    """Something that a verdict asserts, if it is `clear`, or else declines to: that a `figure` of a `rule` differs from
    that of the one it is set `against`, or from what chance gives. The limits and p value allow for every
    comparison."""

    figure: str
    rule: str
    against: str
    estimate: float
    low: float
    high: float
    p_value: float
    clear: bool

    @staticmethod
    def table(claims: "Sequence[Claim]") -> Table:
        if not claims:
            return Table(dict.fromkeys(Claim._fields, np.zeros(0)))
        return Table.from_rows([each._asdict() | {"against": each.against or None} for each in claims])

    @property
    def side(self) -> int:
        """Of a difference: 1 or -1 if it is clearly on that side of 0, else 0."""
        return 0 if not self.clear else 1 if self.estimate > 0 else -1

    def quoted(self, digits: int, sign: float = 1) -> str:
        """The estimate and any interval, as `turned`."""
        turned = self.turned(sign)
        estimate, low, high = (fixed(each + 0.0, digits) for each in (steadied(*turned), *turned[1:]))
        return f"{estimate} ({low} to {high})" if self.low < self.high else estimate

    def columns(self, name: str, sign: float = 1) -> dict[str, float]:
        """The estimate and its limits, as `turned`, under a figure's name."""
        return interval_columns(name, self.turned(sign))

    def turned(self, sign: float) -> tuple[float, float, float]:
        """The estimate and its limits; seen from the other side if `sign` is negative."""
        return (self.estimate, self.low, self.high) if sign >= 0 else (-self.estimate, -self.high, -self.low)


class View(NamedTuple):
    """A table cut down for people to read. Columns `x_low` and `x_high` are shown as the interval of `x`.

    `title` is printed above it; `caption` says what it is in a paper. `only` keeps it for one of the two.
    A report has a result's first view, those that its findings quote, and those that are `essential`.
    """

    table: Table
    title: str = ""
    caption: str = ""
    only: Literal["", "screen", "paper"] = ""
    essential: bool = False


class Drawing(NamedTuple):
    """Which of a result's pictures to draw, and what `plot` asked of it. `width` is in centimetres."""

    name: str = ""
    title: str = ""
    width: float | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """
    - `table` and `extra` hold every figure at full precision. `axes` are the leading columns of a sweep or `by`.
    - People are shown `views` (the whole table when that is None), then `blocks` (text whose layout matters, such as a
      flowchart), then `verdict`, then `printed_notes`. One that `is_explanation` is shown as its notes and `methods`.
    - `remarks` follow the tables of a statement that lists things and asks no question.
    - `quantities` says what the columns are, beyond what the topic declares.
    - `pictures` gives each picture by name, and `drawing` chooses one.
    - `claims` has a row for each `Claim` that the verdict is worded from. `details` gives a row for each simulated
      world.
    - `on_paper` has a journal's wording for passages of the verdict.
    - `groups` has each group's own answer under `by`. `drawn` is the result that a `plot` shows.
    - The session fills in the confidence `level`, `digits`, `command`, `line`, `statement`, the labels in `naming`, and
      `told`, the assumptions that the reader has already been shown.
    """

    table: Table
    extra: Mapping[str, Table] = field(default_factory=dict)
    views: Sequence[View] | None = None
    blocks: Sequence[str] = ()
    verdict: Sequence[str] = ()
    notes: Sequence[Note] = ()
    axes: tuple[str, ...] = ()
    claims: Table = field(default_factory=lambda: Claim.table([]))
    details: Callable[[], Table] | None = None
    pictures: "Callable[[Result], Mapping[str, Callable[[], Any]]] | None" = None
    methods: Sequence[Method] = ()
    on_paper: Mapping[str, str] = field(default_factory=dict)
    quantities: Quantities = field(default_factory=dict)
    groups: "Mapping[str, Result]" = field(default_factory=dict)
    drawn: "Result | None" = None
    drawing: Drawing = field(default_factory=Drawing)
    remarks: Sequence[str] = ()
    is_explanation: bool = False
    level: float = 0.95
    digits: int = 3
    told: frozenset[Note] = frozenset()
    naming: Naming = field(default_factory=Naming)
    command: str = ""
    line: int = 0
    statement: str = ""

    def adding(self, **parts: Any) -> "Result":
        """With more `views`, `verdict`, `notes`, `methods`, `extra` or `quantities`, after those that it has."""
        had: dict[str, Any] = {name: self.shown if name == "views" else getattr(self, name) for name in parts}
        for name, more in parts.items():
            had[name] = {**had[name], **more} if isinstance(more, Mapping) else [*had[name], *more]
        return replace(self, **had)

    @property
    def printed_notes(self) -> list[Note]:
        warnings = [note for note in self.notes if note.kind == "warning"]
        return warnings + [note for note in self.notes if note.kind == "assumption" and note not in self.told]

    @property
    def shown(self) -> Sequence[View]:
        return [View(self.table)] if self.views is None else self.views

    def shown_on(self, medium: Literal["screen", "paper"]) -> list[View]:
        return [view for view in self.shown if view.table.columns and view.only in ("", medium)]

    def of_extra(self, name: str) -> "Result":
        """An extra table as a result of its own. Its caption is the label that `quantities` has for its name."""
        table, caption = self.extra[name], self.quantities[name].label if name in self.quantities else ""
        axes = tuple(axis for axis in self.axes if axis in table)
        return Result(table, views=[View(table, "", caption)], axes=axes, quantities=self.quantities, level=self.level)

    @property
    def is_value(self) -> bool:
        """Whether this is a vector that an expression gave."""
        return self.command == "print" and list(self.table.columns) == ["value"]

    @property
    def note_texts(self) -> list[str]:
        methods = [f"{each.title}. {each.text}" for each in paragraphs(self.methods) if self.is_explanation]
        return [*self.blocks, *self.remarks, *(note.text for note in self.notes), *methods]

    @property
    def sentences(self) -> list[str]:
        return [*self.verdict, *self.note_texts]


class Remark(NamedTuple):
    """Something said by a statement that has no table to give, such as how a file was read."""

    text: str
