"""Which judge and case each rating belongs to, and columns that hold one value a case."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.spelling import matching_in
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array, Vector, cell_text, folded
from decidelang.core.words import as_code, listing
from decidelang.data.dataset import Judging, RowExpression, Sheet
from decidelang.language.coding import level_meanings, numbers, occurring, try_yes_no, without_no_results, yes_no
from decidelang.language.grouping import ranks

MAX_LEVELS = 50
_MIDDLE = re.compile(r"indetermin\w+|inconclusi\w+|equivocal|undetermined|unclear|uncertain|unsure|not sure")
_DIGITS = re.compile(r"([0-9]+)")


class Layout:
    """Ids and the values of cases are read from every row of the sheet, whatever `by` or `where` has kept."""

    def __init__(self, sheet: Sheet, judging: Judging) -> None:
        if judging.ratings and (sheet.weights or sheet.sampling):
            remedy = "Load the file without `weights` or `sampling`, with a row a rating."
            raise DecideError("Ratings cannot be weighted.", remedy)
        if judging.ratings and sheet.imputations:
            raise DecideError("Ratings cannot be imputed copies.", "Load the original rows alone; gaps do no harm.")
        self.sheet, self.judging = sheet, judging
        self.notes: list[str] = []
        rows = np.arange(len(sheet.table))
        self.cases = ids_of(sheet.table.column(judging.case)) if judging.case else Ids(rows, Vector.of(rows + 1))
        by_column = Ids(rows[:0], Vector.of(list(judging.ratings)))
        self.judges = ids_of(sheet.table.column(judging.judge)) if judging.judge else by_column
        self.rated = {name: sheet.table.column(name) for name in judging.ratings}

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        """The judge and the case of each entry in the kept rows, with any gaps."""
        keep = slice(None) if self.sheet.keep is None else self.sheet.keep
        cases, columns = self.cases.codes[keep], len(self.judging.ratings)
        if self.judging.judge is not None:
            return self.judges.codes[keep], cases
        return np.repeat(np.arange(columns), len(cases)), np.tile(cases, columns)

    @cached_property
    def answers(self) -> Vector:
        """The rating of each entry: numbers, yes/no, grades or words."""
        columns = self.rated
        if worded := [name for name, column in columns.items() if _may_be_words(column) and try_yes_no(column) is None]:
            if plain := [name for name, c in columns.items() if c.kind == "number" and not c.missing.all()]:
                words = listing(occurring(columns[worded[0]]), most=4)
                raise DecideError(
                    f"`{worded[0]}` is text ({words}), but `{plain[0]}` holds numbers.",
                    "Name only the columns of ratings, or put them all on one scale.",
                )
            parts = [without_no_results(column) if column.kind == "text" else column for column in columns.values()]
        else:
            parts = [Vector.of(self._finite(name, numbers(column, f"`{name}`"))) for name, column in columns.items()]
            if not any(column.kind == "number" and not column.labels for column in columns.values()):
                parts = [part if (said := try_yes_no(part)) is None else Vector("logical", said) for part in parts]
        kept = [self.sheet.kept(part) for part in parts]
        return kept[0] if len(kept) == 1 else Vector.joined(kept)

    def as_chosen(self, codes: bool) -> "Layout":
        """With a middle answer such as "indeterminate" as a category. As `codes`, 4a need not be a number."""
        columns = self.rated.values()
        words = [each for each in columns if each.kind == "text" and not each.scale]
        middle = frozenset(folded(word) for each in words for word in each.levels if _MIDDLE.fullmatch(folded(word)))
        mixed = codes and words and any(c.doubt or (c.kind == "number" and try_yes_no(c) is None) for c in columns)
        if not mixed and (not middle or any(each.doubt for each in words)):
            return self
        plain = {name: replace(_as_words(column, middle), real=middle) for name, column in self.rated.items()}
        return Layout(replace(self.sheet, table=self.sheet.table.with_columns(plain)), self.judging)

    @property
    def graded(self) -> bool:
        return bool(self.answers.scale and self.answers.scale.graded)

    @cached_property
    def _two_values(self) -> tuple[float, float] | None:
        """Of ratings that take just two in the whole file, whichever rows are kept, unless they are probabilities."""
        whole = self if self.sheet.keep is None else Layout(self.sheet.all_kept(), self.judging)
        values = whole.answers.floats()[~whole.answers.missing]
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        stated = self.judging.out_of > 1 or (low >= 0 and high <= 1 and (low, high) != (0, 1))
        return (low, high) if low < high and not stated and ((values == low) | (values == high)).all() else None

    @property
    def yes_no(self) -> bool:
        return self.answers.kind == "logical" or self._two_values is not None

    @cached_property
    def numbers(self) -> Array:
        """The rating of each entry as a number. Of two values, the higher is 1 and the lower 0."""
        if self.answers.kind != "text" or self.graded:
            given, two = self.answers.floats(), self._two_values
            return (given - two[0]) / (two[1] - two[0]) if two else given + self.graded
        name, values = as_code(self.judging.ratings[0]), occurring(self.answers)
        problem = f"The ratings are words ({listing(values, most=4)}), but this needs numbers, yes/no or grades."
        if len(values) == 2:
            raise DecideError(problem, f"Say which counts as yes, as in `derive {name} = {name} == {values[0]}`.")
        raise DecideError(
            problem,
            f'Give their order, with your own words from lowest to highest: `derive {name} = ordered({name}, c("low",'
            ' "middle", "high"))`.',
        )

    def _finite(self, name: str, values: Array) -> Array:
        if (wrong := np.abs(values) > 1e50).any():
            row = int(np.argmax(wrong))
            problem = f"`{name}` is {cell_text(values[row])} in {self._row(row)} of {self.sheet.name}."
            raise DecideError(problem, "Correct it, or make it missing.")
        return values

    def _row(self, row: int) -> str:
        return f"row {self.sheet.row_numbers[row]:,}"

    def ranges(self, values: Array) -> Array:
        """The lowest and the highest value among each case's rows."""
        ends = np.full((2, len(self.cases.values) + 1, *values.shape[1:]), np.nan)
        np.fmin.at(ends[0], self.cases.codes, values)
        np.fmax.at(ends[1], self.cases.codes, values)
        return ends[:, :-1]

    def by_case(self, name: str, values: Array, shown: Vector) -> Array:
        """One value a case. A gap is filled from the case's other rows, and two different values are an error."""
        values, codes = self._finite(name, values), self.cases.codes
        low, high = self.ranges(values)
        differs = high - low > TOLERANCE * np.maximum(np.abs(low), np.abs(high))
        if differs.any():
            case = int(np.argmax(differs))
            rows = sorted(int(np.argmax((codes == case) & (values == end[case]))) for end in (low, high))
            cells = shown.take(np.array(rows)).cells()
            both = listing(f"{cell_text(cell)} in {self._row(row)}" for row, cell in zip(rows, cells))
            raise DecideError(
                f"`{name}` differs within {self.judging.case} {self.cases.name(case)}: it is {both} of"
                f" {self.sheet.name}.",
                f"It must describe the case, and so be the same for every judge. Correct the file, or check that"
                f" `{self.judging.case}` tells the cases apart. If it truly differs by judge, make each row a case of"
                " its own, and `load` with `cluster none`.",
            )
        return low

    def columns(self, name: str) -> dict[str, Array]:
        """A cue's value in each case. Text gets a 0/1 column for each value but the first."""
        column = self.sheet.table.column(name)
        if column.missing.all():
            raise DecideError(f"`{name}` has no values.", "Leave it out.")
        if not _may_be_words(column) or _only_yes_or_no(column):
            return {name: self.by_case(name, numbers(column, f"`{name}`"), column)}
        spelt: dict[str, str] = {}
        key = matching_in(column)
        levels = [column.levels[code] for code in np.unique(column.values) if code != MISSING]
        for level in levels if column.scale else sorted(levels, key=natural_order):
            spelt.setdefault(key(level), level.strip())
        if len(spelt) > MAX_LEVELS:
            problem = f"`{name}` is text with {len(spelt):,} values, more than the limit of {MAX_LEVELS}."
            raise DecideError(problem, "Leave it out, or group its values with `derive`.")
        places = {value: place for place, value in enumerate(spelt)}
        codes = column.by_level(np.array([places.get(key(level), np.nan) for level in column.levels]))
        codes = self.by_case(name, codes, column)
        first, *rest = spelt.values()
        if not rest:
            return {name: codes}
        self.notes.append(f"`{name}` is text: {listing(rest, most=6)} against {first}.")
        return {f"{name}: {v}": np.where(np.isnan(codes), np.nan, codes == n) for n, v in enumerate(rest, 1)}

    def criterion(self, expression: RowExpression) -> Array:
        with located(expression.node.span):
            column = coded = self.sheet.all_rows(expression)
            if column.kind == "text":
                remedy = "Say which value counts as high, for example `criterion {}`."
                coded = Vector("logical", yes_no(column, expression.text, remedy))
            return self.by_case(expression.text, numbers(coded, f"`{expression.text}`"), column)


def _may_be_words(column: Vector) -> bool:
    return column.kind == "text" and not column.doubt and (column.scale is None or column.scale.graded)


def _as_words(column: Vector, middle: frozenset[str]) -> Vector:
    """With one spelling of yes, of no and of each `middle` answer."""
    if column.kind != "text":
        column.refuse_doubt()
    column = column if column.kind == "text" else Vector.of(column.as_text())
    answers = {POSITIVE: "yes", NEGATIVE: "no"} if middle else {}
    words = [
        folded(word) if folded(word) in middle else answers.get(meaning, word)
        for word, meaning in zip(column.levels, level_meanings(column))
    ]
    return Vector.of(words).looked_up(column.values)


def _only_yes_or_no(column: Vector) -> bool:
    """A word such as "equivocal" is no result for a test, but as a cue it is something that the judges saw."""
    results = try_yes_no(column)
    return results is not None and bool(((results == MISSING) == column.missing).all())


class Ids(NamedTuple):
    """`codes` has each row's position in `values`, or MISSING."""

    codes: Array
    values: Vector

    def name(self, code: int) -> str:
        return cell_text(self.values.take(slice(code, code + 1)).cells()[0])


def natural_order(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sorting key that puts "case 2" before "case 10"."""
    parts = _DIGITS.split(folded(text))
    return [(len(part.lstrip("0")), part.lstrip("0")) if n % 2 else part for n, part in enumerate(parts)], text


@lru_cache(3)
def ids_of(column: Vector) -> Ids:
    """Kept, as every declaration, question and group asks for the same judges, cases and clusters."""
    if column.kind == "text":
        used = (column.levels[code].strip() for code in np.unique(column.values).tolist() if code != MISSING)
        places = {text: place for place, text in enumerate(sorted(set(used), key=natural_order))}
        codes = np.array([*(places.get(level.strip(), MISSING) for level in column.levels), MISSING])[column.values]
        return Ids(codes, Vector("text", np.arange(len(places)), tuple(places)))
    codes = ranks(column)
    values = np.empty(codes.max(initial=MISSING) + 2, column.values.dtype)
    values[codes] = column.values
    return Ids(codes, Vector(column.kind, values[:-1]))
