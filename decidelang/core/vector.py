"""A column of numbers, yes/no values or text, any of which may be missing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["number", "logical", "text"]
Cell = float | bool | str | None

POSITIVE, NEGATIVE, MISSING = 1, 0, -1
TOLERANCE = 1e-9
NO_RESULT_WORDS = frozenset({"", "na", "n/a", "indeterminate", "inconclusive", "equivocal", "invalid"})
UNKNOWN_WORDS = NO_RESULT_WORDS | {"?", "unknown", "missing", "pending", "not done", "not tested", "not performed"}
"""Also no result wherever text is compared or cut. They do not make a column yes/no, but are never its negative."""


def folded(text: str) -> str:
    """Text as it is matched when letter case and outer spaces do not count."""
    return text.strip().casefold()


@dataclass(frozen=True, eq=False)
class Vector:
    """`values` holds, by `kind`:

    - number: float64, NaN where missing. `labels` holds SPSS and Stata value labels.
    - logical: int8 codes POSITIVE, NEGATIVE and MISSING.
    - text: integer positions in `levels` (which are distinct), MISSING where missing.

    `doubt` is a message and a remedy for a text column that looks as if it were meant to hold numbers. It is raised
    when the column is used as anything but plain text, so a messy column that nobody uses stops nothing.
    """

    kind: Kind
    values: Array
    levels: tuple[str, ...] = ()
    labels: Mapping[float, str] = field(default_factory=dict)
    doubt: tuple[str, str] | None = None

    @staticmethod
    def of(content: Any) -> "Vector":
        """A vector from a scalar, a list or an array; None and NaN are missing."""
        if isinstance(content, Vector):
            return content
        array = np.ravel(content if isinstance(content, np.ndarray | np.generic) else np.array(content, dtype=object))
        if array.dtype.kind == "b":
            return Vector("logical", array.astype(np.int8))
        if array.dtype.kind in "iuf":
            return Vector("number", array.astype(np.float64, copy=False))
        cells = [None if cell != cell else cell for cell in array.tolist()]
        types = set(map(type, cells)) - {type(None)}
        if any(issubclass(kind, str) for kind in types):
            positions: dict[str, int] = {}
            codes = [MISSING if cell is None else positions.setdefault(str(cell), len(positions)) for cell in cells]
            return Vector("text", np.array(codes, dtype=np.int32), tuple(positions))
        if types and types <= {bool, np.bool_}:
            return Vector("logical", np.array([MISSING if cell is None else cell for cell in cells], dtype=np.int8))
        return Vector("number", np.array(cells, dtype=np.float64))

    @staticmethod
    def joined(parts: "list[Vector]") -> "Vector":
        """The parts end to end, as text if any is text, else as numbers if any is."""
        kinds = {part.kind for part in parts if len(part) and not part.missing.all()} or {p.kind for p in parts[:1]}
        if "text" in kinds:
            return Vector.of([cell for part in parts for cell in part.as_text()])
        numbers = np.concatenate([np.zeros(0), *(part.floats() for part in parts)])
        if kinds == {"logical"}:
            return Vector("logical", np.nan_to_num(numbers, nan=MISSING).astype(np.int8))
        return Vector("number", numbers)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> Array:
        return np.isnan(self.values) if self.kind == "number" else self.values == MISSING

    def take(self, rows: Array | slice) -> "Vector":
        return replace(self, values=self.values[rows])

    def floats(self) -> Array:
        """Numbers as they are, yes/no as 1 and 0, text as positions in `levels`; NaN where missing."""
        return self.values if self.kind == "number" else np.where(self.missing, np.nan, self.values)

    def array(self) -> Array:
        """Text as an object array with None for missing; anything else as `floats`."""
        return np.array([*self.levels, None], dtype=object)[self.values] if self.kind == "text" else self.floats()

    def cells(self) -> list[Cell]:
        if self.kind == "number":
            return [None if value != value else value for value in self.values.tolist()]
        if self.kind == "logical":
            return [None if value == MISSING else bool(value) for value in self.values.tolist()]
        return self.array().tolist()

    def as_text(self) -> list[str | None]:
        return [None if cell is None else cell_text(cell) for cell in self.cells()]


def cell_text(cell: Cell) -> str:
    """A cell as it would be typed, at full precision."""
    if cell is None:
        return "NA"
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    return cell if isinstance(cell, str) else repr(float(cell) + 0.0).removesuffix(".0").replace("inf", "Inf")
