"""What the page asks for. No field shows a value, a name or an extreme that only a few people had."""

import math
from dataclasses import dataclass, replace

import numpy as np

from decidelang.core.labels import UNLABELLED, Label, capitalised
from decidelang.core.scales import date_words, number_text
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.language.coding import comparable_text, labelled, try_yes_no
from decidelang.language.grouping import ranks
from decidelang.stats.rows import distinct_rows

FEWEST_PEOPLE = 5
_MOST_STEPS = 12


@dataclass(frozen=True, eq=False)
class Field:
    """A choice has `options`, and for each a row of the table that holds it. A number has the range `low` to `high`.

    One `in_steps` had a few whole numbers, as a grade does. Readers see the `label` in place of the `name`.
    """

    name: str
    options: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    too_rare: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    is_date: bool = False
    never_negative: bool = False
    in_steps: bool = False
    label: Label = UNLABELLED

    def labelled(self, label: Label) -> "Field":
        options = tuple(label.values.get(option, option) for option in self.options)
        never_negative = self.never_negative if label.range is None else label.range[0] >= 0
        return replace(self, options=options, never_negative=never_negative, label=label)

    @property
    def heading(self) -> str:
        return self.label._replace(text=capitalised(self.label.text)).heading(self.name)

    @property
    def plausible(self) -> tuple[float, float]:
        """Past these an entry is a slip or in another unit: the range's width beyond it, or half its lower end."""
        if self.label.range:
            return self.label.range
        width = (self.high - self.low) or abs(self.high)
        floor = self.low / 2 if self.never_negative and not self.is_date else -math.inf
        return max(self.low - width, floor), math.inf if self.is_date else self.high + width

    @property
    def hint(self) -> str:
        if self.options:
            return "Values that were rare in the study are not listed." if self.too_rare else ""
        ends = date_words([self.low, self.high]) if self.is_date else map(number_text, (self.low, self.high))
        seen = f"Values in the study ran from about {' to '.join(ends)} {self.label.unit}".rstrip() + "."
        whole = "a whole number of " if self.in_steps else ""
        return seen if self.label.range is None else f"Enter {whole}{self._limits}. {seen}"

    @property
    def _limits(self) -> str:
        ends = [(word, number_text(end)) for word, end in zip(("least", "most"), self.plausible) if math.isfinite(end)]
        return f"{' and '.join(f'at {word} {end}' for word, end in ends)} {self.label.unit}".rstrip()

    @property
    def refusal(self) -> str:
        """What is said of an entry that is not `plausible`."""
        fault = f"must be {self._limits}" if self.label.range else "is far outside the range of the study"
        return f"This {fault}. Check the value and its units."


def field_of(label: str, column: Vector, people: Array, counts: Array | None, listed: bool) -> Field:
    """`people` numbers each row's person, and `counts` says how many a row stands for. Numbers may be `listed`."""
    if column.kind == "number" and column.label.values and not column.labels:
        column = replace(column, labels={float(code): word for code, word in column.label.values.items()})
    words, results = labelled(column), try_yes_no(column)
    if results is not None:
        by_code = column.kind == "number" and not column.labels
        plain = ("no (0)", "yes (1)") if by_code else ("no", "yes") if column.kind == "logical" else None
        plain = None if column.kind == "logical" and column.label.values else plain
        rows = _firsts(results)
        return Field(label, tuple(plain[results[row]] for row in rows) if plain else _words(words, rows), rows)
    if column.scale and not (column.scale.graded or listed):
        return _number(label, column.by_level(column.scale.points), column.scale.name == "date")
    if column.scale or (column.kind == "number" and listed):
        return Field(label, _words(words, rows := _firsts(ranks(column))), rows)
    if column.kind == "number" and not np.isin(column.values[~column.missing], list(column.labels)).all():
        return _number(label, column.values, False)
    codes = ranks(comparable_text(words))
    first = distinct_rows([(codes + 1, int(codes.max()) + 2), (people, int(people.max()) + 1)])[0]
    sizes = np.bincount(codes[first] + 1, None if counts is None else counts[first])[1:]
    rows = tuple(row for row in _firsts(codes) if sizes[codes[row]] >= FEWEST_PEOPLE)
    return Field(label, _words(words, rows), rows, _words(words, tuple(set(_firsts(codes)) - set(rows))))


def sole_choice(fields: frozenset[Field]) -> Field | None:
    return next(iter(fields)) if len(fields) == 1 and all(field.options for field in fields) else None


def is_somebodys(value: float, among: Array) -> bool:
    """Whether a number is one of these, with fewer than `FEWEST_PEOPLE` at or beyond it."""
    return value in among and min((among <= value).sum(), (among >= value).sum()) < FEWEST_PEOPLE


def _firsts(codes: Array) -> tuple[int, ...]:
    values, rows = np.unique(codes, return_index=True)
    return tuple(rows[values != MISSING].tolist())


def _words(column: Vector, rows: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(map(str, column.take(np.array(rows, dtype=int)).as_text()))


def _number(label: str, values: Array, is_date: bool) -> Field:
    """The least and greatest values are somebody's, so the range is widened to round numbers, or to whole years."""
    values = values[np.isfinite(values)]
    low, high = float(values.min()), float(values.max())
    if is_date:
        years = np.array([low, high]).astype("datetime64[D]").astype("datetime64[Y]") + np.array([0, 1])
        first, last = (years.astype("datetime64[D]").astype(float) - [0, 1]).tolist()
        return Field(label, low=first, high=last, is_date=True)
    in_steps = high - low <= _MOST_STEPS and not (values % 1).any()
    digits = 1 - math.floor(math.log10((high - low) or abs(high) or 1))
    step = 10.0**-digits * (5 if (high - low) * 10.0**digits >= 20 else 2)
    ends = round(math.floor(low / step + 1e-9) * step, digits), round(math.ceil(high / step - 1e-9) * step, digits)
    if ends[0] == 0 < low:
        ends = float(f"1e{math.floor(math.log10(low))}"), ends[1]
    return Field(label, low=ends[0] + 0.0, high=ends[1] + 0.0, never_negative=low >= 0, in_steps=in_steps)
