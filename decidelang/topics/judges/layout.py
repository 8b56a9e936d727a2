"""Which judge and case each rating belongs to, and columns that hold one value a case."""

from functools import cached_property

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.spelling import matching
from decidelang.core.vector import MISSING, TOLERANCE, Array, Vector, cell_text
from decidelang.core.words import as_code, listing
from decidelang.language.coding import labelled, numbers, occurring, try_yes_no, yes_no
from decidelang.session.dataset import Sheet
from decidelang.session.judging import Judging
from decidelang.session.row_expression import RowExpression
from decidelang.topics.judges.ids import Ids, ids_of, natural_order

MAX_LEVELS = 50


class Layout:
    """Ids and the values of cases are read from every row of the sheet, whatever `by` or `where` has kept."""

    def __init__(self, sheet: Sheet, judging: Judging) -> None:
        if sheet.weights or sheet.sampling:
            raise DecideError(
                "Ratings cannot be weighted.", "Load the file without `weights` or `sampling`, with a row a rating."
            )
        self.sheet, self.judging = sheet, judging
        self.notes: list[str] = []
        rows = np.arange(len(sheet.table))
        self.cases = ids_of(sheet.table.column(judging.case)) if judging.case else Ids(rows, Vector.of(rows + 1))
        self.judges = (
            ids_of(sheet.table.column(judging.judge))
            if judging.judge
            else Ids(rows[:0], Vector.of(list(judging.ratings)))
        )

    @cached_property
    def ratings(self) -> tuple[Array, Array, Array]:
        """The judge, case and rating of each entry in the kept rows, with any gaps."""
        keep = slice(None) if self.sheet.keep is None else self.sheet.keep
        columns = [self._rating(name)[keep] for name in self.judging.ratings]
        if self.judging.judge is not None:
            return self.judges.codes[keep], self.cases.codes[keep], columns[0]
        judge = np.repeat(np.arange(len(columns)), len(columns[0]))
        return judge, np.tile(self.cases.codes[keep], len(columns)), np.concatenate(columns)

    def _rating(self, name: str) -> Array:
        column = self.sheet.table.column(name)
        if column.kind == "text" and not column.doubt and try_yes_no(column) is None:
            values = occurring(column)
            raise DecideError(
                f"`{name}` is text ({listing(values, most=4)}), but ratings must be numbers or yes/no.",
                f"Score it first, as in `derive score = ifelse({as_code(name)} == {values[0]}, 1, 0)`.",
            )
        return self._finite(name, _as_numbers(column, name))

    def _finite(self, name: str, values: Array) -> Array:
        if (wrong := np.abs(values) > 1e50).any():
            row = int(np.argmax(wrong))
            problem = f"`{name}` is {cell_text(values[row])} in {self._row(row)} of {self.sheet.name}."
            raise DecideError(problem, "Correct it, or make it missing.")
        return values

    def _row(self, row: int) -> str:
        return f"row {self.sheet.row_numbers[row]:,}"

    def by_case(self, name: str, values: Array, shown: Vector) -> Array:
        """One value a case. A gap is filled from the case's other rows, and two different values are an error."""
        values, codes = self._finite(name, values), self.cases.codes
        low, high = np.full((2, len(self.cases.values) + 1), np.nan)
        np.fmin.at(low, codes, values)
        np.fmax.at(high, codes, values)
        differs = (high - low > TOLERANCE * np.maximum(np.abs(low), np.abs(high)))[:-1]
        if differs.any():
            case = int(np.argmax(differs))
            rows = sorted(int(np.argmax((codes == case) & (values == end[case]))) for end in (low, high))
            both = (
                f"{cell_text(cell)} in {self._row(row)}" for row, cell in zip(rows, shown.take(np.array(rows)).cells())
            )
            raise DecideError(
                f"`{name}` differs within {self.judging.case} {self.cases.name(case)}: it is {listing(both)} of"
                f" {self.sheet.name}.",
                f"It must describe the case, and so be the same for every judge. Correct the file, or check that"
                f" `{self.judging.case}` tells the cases apart.",
            )
        return low[:-1]

    def columns(self, name: str) -> dict[str, Array]:
        """A cue's value in each case. Text gets a 0/1 column for each value but the first."""
        column = self.sheet.table.column(name)
        if column.missing.all():
            raise DecideError(f"`{name}` has no values.", "Leave it out.")
        if column.kind != "text" or column.doubt or _only_yes_or_no(column):
            return {name: self.by_case(name, _as_numbers(column, name), column)}
        spelt: dict[str, str] = {}
        key = matching(column.levels)
        for level in sorted((column.levels[c] for c in np.unique(column.values) if c != MISSING), key=natural_order):
            spelt.setdefault(key(level), level.strip())
        if len(spelt) > MAX_LEVELS:
            problem = f"`{name}` is text with {len(spelt):,} values, more than the limit of {MAX_LEVELS}."
            raise DecideError(problem, "Leave it out, or group its values with `derive`.")
        places = {value: place for place, value in enumerate(spelt)}
        codes = np.array([*(places.get(key(level), np.nan) for level in column.levels), np.nan])[column.values]
        codes = self.by_case(name, codes, column)
        first, *rest = spelt.values()
        if not rest:
            return {name: codes}
        self.notes.append(f"`{name}` is text: {listing((f'{value}' for value in rest), most=6)} against {first}.")
        return {f"{name}: {v}": np.where(np.isnan(codes), np.nan, codes == n) for n, v in enumerate(rest, 1)}

    def criterion(self, expression: RowExpression) -> Array:
        with located(expression.node.span):
            column = self.sheet.all_rows(expression)
            return self.by_case(expression.text, _criterion_values(column, expression.text), column)


def _only_yes_or_no(column: Vector) -> bool:
    """A word such as "equivocal" is no result for a test, but as a cue it is something that the judges saw."""
    results = try_yes_no(column)
    return results is not None and bool(((results == MISSING) == column.missing).all())


def _criterion_values(column: Vector, name: str) -> Array:
    if column.kind == "text":
        return Vector("logical", yes_no(column, name, "Say which value counts as high: `criterion {}`.")).floats()
    return _as_numbers(column, name)


def _as_numbers(column: Vector, name: str) -> Array:
    """Value labels that say yes and no outrank the numbers behind them."""
    answers = try_yes_no(labelled(column)) if column.labels else None
    return numbers(column, f"`{name}`") if answers is None else Vector("logical", answers).floats()
