"""What a statement gives back: a tidy table, and the words that go with it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from decidelang.core.table import Table


class View(NamedTuple):
    """A table cut down for people to read. Columns `x_low` and `x_high` are shown as the interval of `x`."""

    table: Table
    title: str = ""


@dataclass(frozen=True, eq=False)
class Result:
    """
    `table` and `extra` hold every figure at full precision. People are shown `views` (the whole table when that is
    None), then `blocks` (text whose layout matters, such as a flowchart), then `verdict`, then `notes` (what was
    assumed). `axes` names the leading columns that a sweep or `by` added. `detail` holds what only `details()` and
    pictures need. The session fills in `command`, `line` and `statement`.
    """

    table: Table
    extra: Mapping[str, Table] = field(default_factory=dict)
    views: Sequence[View] | None = None
    blocks: Sequence[str] = ()
    verdict: Sequence[str] = ()
    notes: Sequence[str] = ()
    axes: tuple[str, ...] = ()
    detail: Mapping[str, Any] = field(default_factory=dict)
    pictures: "Callable[[Result], Mapping[str, Callable[[], Any]]] | None" = None
    command: str = ""
    line: int = 0
    statement: str = ""

    @property
    def shown(self) -> Sequence[View]:
        return [View(self.table)] if self.views is None else self.views

    @property
    def sentences(self) -> list[str]:
        return [*self.verdict, *self.blocks, *self.notes]


class Remark(NamedTuple):
    """Something said by a statement that has no table to give, such as how a file was read."""

    text: str
