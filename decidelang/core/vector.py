"""A column of numbers, yes/no values or text, any of which may be missing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.labels import UNLABELLED, Label
from decidelang.core.scales import Place, Scale, date_words, number_text

Array = np.ndarray[Any, np.dtype[Any]]
Kind = Literal["number", "logical", "text"]
Cell = float | bool | str | None

POSITIVE, NEGATIVE, MISSING = 1, 0, -1
TOLERANCE = 1e-9


def folded(text: str) -> str:
    """Text as it is matched when letter case and outer spaces do not count."""
    return text.strip().casefold()


def firsts_and_places(values: Array) -> tuple[Array, Array]:
    """The first row that has each distinct value, lowest value first; and each row's place among those values."""
    are_codes = len(values) and MISSING <= values.min() <= values.max() <= len(values)
    if are_codes and ((codes := values.astype(int)) == values).all():  # These need no sorting.
        places = (np.cumsum(np.bincount(codes + 1) > 0) - 1)[codes + 1]
    else:
        places = np.unique(values, return_inverse=True)[1]
    firsts = np.full(places.max(initial=-1) + 1, len(values))
    np.minimum.at(firsts, places, np.arange(len(values)))
    return firsts, places


@dataclass(frozen=True, eq=False)
class Vector:
    """`values` holds, by `kind`:

    - number: float64, NaN where missing. `labels` holds SPSS and Stata value labels.
    - logical: int8 codes POSITIVE, NEGATIVE and MISSING.
    - text: integer positions in `levels` (which are distinct), MISSING where missing.

    Grades, numbers past a limit and dates are text with a `scale`, whose words are the `levels`, in rising order. So
    they print, group and are saved as their words, and nothing takes them for plain numbers by accident.

    `doubt` is a message and a remedy for a column that could be read in two ways. It is raised when the column is used,
    so a messy column that nobody uses stops nothing. Among numbers it is about `suspects`, which look like codes for
    missing. `real` holds the words that the user has declared to be ordinary values. `cased` says that letter
    case tells the values apart. Text that `is_factor` has its `levels` in a stated order, the reference first.
    """

    kind: Kind
    values: Array
    levels: tuple[str, ...] = ()
    labels: Mapping[float, str] = field(default_factory=dict)
    doubt: tuple[str, str] | None = None
    scale: Scale | None = None
    suspects: tuple[float, ...] = ()
    real: frozenset[str] = frozenset()
    cased: bool = False
    is_factor: bool = False
    label: Label = UNLABELLED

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
            return Vector.text(None if cell is None else str(cell) for cell in cells)
        if types and types <= {bool, np.bool_}:
            return Vector("logical", np.array([MISSING if cell is None else cell for cell in cells], dtype=np.int8))
        return Vector("number", np.array(cells, dtype=np.float64))

    @staticmethod
    def text(words: Iterable[str | None]) -> "Vector":
        positions: dict[str, int] = {}
        codes = [MISSING if word is None else positions.setdefault(word, len(positions)) for word in words]
        return Vector("text", np.array(codes, dtype=np.int32), tuple(positions))

    @staticmethod
    def dates(days: Array) -> "Vector":
        """From days since 1970, with NaN for missing."""
        known = (days >= -719_162) & (days < 2_932_897)
        points, positions = np.unique(np.round(days[known] * 86_400) / 86_400, return_inverse=True)
        codes = np.full(len(days), MISSING, dtype=np.int32)
        codes[known] = positions
        scale = Scale("date", tuple(date_words(points)), points, np.zeros(len(points), dtype=np.int8))
        return Vector("text", codes, scale.words, scale=scale)

    @staticmethod
    def joined(parts: "list[Vector]") -> "Vector":
        """The parts end to end, as text if any is text, else as numbers if any is. What they share is kept."""
        filled = [part for part in parts if not part.missing.all()] or parts[:1]
        kinds = {part.kind for part in filled}
        doubt = next((part.doubt for part in filled if part.doubt), None)
        label = Label.shared([part.label for part in filled])
        if "text" in kinds:
            text = _joined_text(parts)
            scale = _common_scale(filled, text.levels)
            real = frozenset().union(*(part.real for part in filled))
            text = text.on(scale) if scale and text.levels else text
            return replace(text, doubt=doubt, real=real, cased=any(part.cased for part in filled), label=label)
        numbers = np.concatenate([np.zeros(0), *(part.floats() for part in parts)])
        if kinds == {"logical"}:
            return Vector("logical", np.nan_to_num(numbers, nan=MISSING).astype(np.int8), label=label)
        labels = filled[0].labels if filled and all(part.labels == filled[0].labels for part in filled) else {}
        suspects = tuple(code for part in filled for code in part.suspects)
        return Vector("number", numbers, labels=labels, doubt=doubt, suspects=suspects, label=label)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> Array:
        return np.isnan(self.values) if self.kind == "number" else self.values == MISSING

    @property
    def is_date(self) -> bool:
        return self.scale is not None and self.scale.name == "date"

    def same_as(self, other: "Vector") -> bool:
        alike = self.levels == other.levels and self.labels == other.labels
        return self is other or (alike and np.array_equal(self.values, other.values, True))

    def take(self, rows: Array | slice) -> "Vector":
        return replace(self, values=self.values[rows])

    def looked_up(self, rows: Array) -> "Vector":
        """As `take`, with a gap where the row is MISSING."""
        gap = np.array(np.nan if self.kind == "number" else MISSING, dtype=self.values.dtype)
        return replace(self, values=np.append(self.values, gap)[rows])

    def distinct(self) -> "Vector":
        """Each value that occurs, in the order of `values`."""
        return self.take(firsts_and_places(self.values)[0])

    def worded(self, words: Mapping[Any, str] | None = None) -> "Vector":
        """As plain text, with a level for each value that occurs: as it would be typed, unless `words` has it."""
        firsts, places = firsts_and_places(self.values)
        cells = self.take(firsts).cells()
        return Vector.text(None if c is None else (words or {}).get(c, cell_text(c)) for c in cells).take(places)

    def among(self, words: Iterable[str]) -> Array:
        """For text, each row's position among these words; MISSING where it is none of them."""
        position = {word: at for at, word in enumerate(words)}
        return np.array([*(position.get(level, MISSING) for level in self.levels), MISSING], np.int32)[self.values]

    def on(self, scale: Scale) -> "Vector":
        """Text on a scale. A value that is not one of the scale's words becomes missing."""
        return Vector("text", self.among(scale.words), scale.words, scale=scale, label=self.label)

    def by_level(self, numbers: Array) -> Array:
        """For text, each row's number, given one for each level; NaN where missing."""
        return np.append(numbers, np.nan)[self.values]

    def ranked(self) -> "Vector":
        """Text on a scale as numbers that are fit only for ranking and cutting. `scale` stays, to word the cut."""
        if self.scale is None or self.kind != "text":
            return self
        return Vector("number", self.by_level(self.scale.scores), scale=self.scale)

    @property
    def has_named_codes(self) -> bool:
        """Whether these are numbers that all have words, from their file or from `label`."""
        codes = [*self.labels, *map(float, self.label.values)] if self.kind == "number" else []
        return bool(codes) and bool(np.isin(self.values[~self.missing], codes).all())

    def refuse_doubt(self) -> None:
        if self.doubt:
            raise DecideError(*self.doubt)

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


def _joined_text(parts: list[Vector]) -> Vector:
    """The levels are joined, not the rows' words. Each part's are followed by a gap, where MISSING then leads."""
    texts = [part if 0 < len(part.levels) <= len(part) else part.worded() for part in parts]
    levels = Vector.text(word for text in texts for word in (*text.levels, None))
    starts = np.cumsum([0, *(len(text.levels) + 1 for text in texts)])
    return levels.take(np.concatenate([text.values + start for text, start in zip(texts, starts)])).worded()


def _common_scale(parts: list[Vector], words: tuple[str, ...]) -> Scale | None:
    """A scale for all these words, if the parts that have one agree and the other words have a place on it."""
    scales = [part.scale for part in parts if part.scale]
    if len({scale.name for scale in scales}) != 1:
        return None
    places: dict[str, Place] = {}
    for scale in scales:
        if any(places.setdefault(word, place) != place for word, place in scale.places.items()):
            return None
    for word in words:
        if (found := places.get(word) or scales[0].place(word)) is None:
            return None
        places[word] = found
    return Scale.of(scales[0].name, places)


def cell_text(cell: Cell) -> str:
    """A cell as it would be typed, at full precision."""
    if cell is None:
        return "NA"
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    return cell if isinstance(cell, str) else number_text(cell)
