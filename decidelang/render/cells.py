"""A table's cells as people read them, whatever the medium."""

import re
from typing import NamedTuple

import numpy as np

from decidelang.core.table import Table
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import figure, fixed

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LEADING_ZERO = re.compile(r"(?<![\d.])0(?=\.)")
_COUNTS = ("tp", "fp", "fn", "tn", "gained", "lost")


class Column(NamedTuple):
    """`intervals` has a text for each cell when the table had `_low` and `_high` columns for this one."""

    name: str
    cells: list[str]
    numeric: bool
    intervals: list[str] | None = None


def visible(text: str) -> str:
    """Text with control characters spelt out, so that a name or a value cannot act on the terminal."""
    return _UNPRINTABLE.sub(lambda match: " " if match.group() == "\t" else ascii(match.group())[1:-1], text)


def columns_of(table: Table, digits: int, exact: tuple[str, ...] = ()) -> list[Column]:
    """`exact` names columns, such as a sweep's axes, whose numbers are labels and are not padded with zeros."""
    numeric = {name for name, vector in table.columns.items() if vector.kind == "number"}
    paired = {name for name in numeric if {f"{name}_low", f"{name}_high"} <= numeric}
    ends = {f"{name}_{end}" for name in paired for end in ("low", "high")}
    columns = []
    for name, vector in table.columns.items():
        if name not in ends:
            intervals = _intervals(table, name, digits) if name in paired else None
            cells = _cells(name, vector, digits, name in exact, whole_ok=intervals is None)
            columns.append(Column(visible(name), cells, vector.kind == "number", intervals))
    return columns


def _cells(name: str, vector: Vector, digits: int, exact: bool, whole_ok: bool) -> list[str]:
    if vector.kind != "number":
        return [visible(cell_text(cell)).replace("\n", " ") for cell in vector.cells()]
    values = vector.values.tolist()
    finite = vector.values[np.isfinite(vector.values)]
    if exact:
        return [fixed(value) if not np.isfinite(value) else f"{value:.6g}" for value in values]
    if whole_ok and (finite == finite.round()).all():
        return [fixed(value, 0) for value in values]
    return [figure(value, 1) if name in _COUNTS else fixed(value, digits) for value in values]


def _intervals(table: Table, name: str, digits: int) -> list[str]:
    pairs = list(zip(table[f"{name}_low"].tolist(), table[f"{name}_high"].tolist()))
    dash = " to " if any(low < 0 for low, _ in pairs) else "-"
    texts = ["" if low != low else f"{fixed(low, digits)}{dash}{fixed(high, digits)}" for low, high in pairs]
    return [_LEADING_ZERO.sub("", text) for text in texts]
