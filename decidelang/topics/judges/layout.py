"""Which judge and case each rating belongs to, and columns that hold one value a case."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.spelling import matching_in
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array, Vector, cell_text, folded
from decidelang.core.words import as_code, counted, listing
from decidelang.data.clusters import cluster_columns, clusters_of
from decidelang.data.dataset import Dataset, Judging, RowExpression, Sheet
from decidelang.engine.cases import Column
from decidelang.judges.variance import FEWEST_REPEATS
from decidelang.language.coding import level_meanings, numbers, occurring, try_yes_no, without_no_results, yes_no
from decidelang.language.grouping import ranks
from decidelang.session.invocation import Invocation
from decidelang.stats.rows import distinct_rows

MAX_LEVELS = 50
_SIMULATED = assumption("simulated", "These data are simulated.", "The data are simulated.")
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

    def usable(self) -> tuple[Array, list[Note]]:
        """Marks the entries that have a rating, a judge and a case, and were not sent twice; and tells of the rest."""
        judge, case = self.entries
        rated, identified = ~self.answers.missing, (judge != MISSING) & (case != MISSING)
        notes = [_SIMULATED] if self.judging.simulated else []
        if not rated.all():
            notes.append(method("no_rating", f"Left out for being missing: {counted((~rated).sum(), 'rating')}."))
        if lost := (rated & ~identified).sum():
            notes.append(assumption("no_id", f"Left out for having no judge or no case: {counted(lost, 'rating')}."))
        usable = rated & identified
        in_order = not self.judging.case or (np.diff(judge * len(self.cases.values) + case) > 0).all()
        if not in_order and (copies := _sent_twice(self) & usable).any():
            text = f"Counted once, for repeating an earlier row in every column: {counted(copies.sum(), 'rating')}."
            notes.append(warning("sent_twice", f"{text} If they are second looks, number them in a column.", text))
            usable &= ~copies
        if not usable.any():
            raise DecideError("No rating is left to use.", " ".join(note.text for note in notes))
        return usable, notes

    def clusters(self, data: Dataset, used: Array) -> Array | None:
        """Each `used` case's cluster, numbered from 0. Clusters of judges, or of one case's rows, are none."""
        if cluster_columns(data, data.fitting) in ((self.judging.judge,), (self.judging.case,)):
            return None
        if (column := clusters_of(data, data.fitting.all_kept())) is None:
            return None
        low, high = self.ranges(np.where(column.missing, np.nan, ids_of(column).codes))[:, used]
        alone = -1 - np.arange(len(used))
        return None if (low < high).any() else np.unique(np.where(np.isnan(low), alone, low), return_inverse=True)[1]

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
        values = whole.answers.floats()
        low, high = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)
        stated = self.judging.out_of > 1 or (low >= 0 and high <= 1 and (low, high) != (0, 1))
        return (low, high) if low < high and not stated and not ((values > low) & (values < high)).any() else None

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
        ordered = f'`derive {name} = ordered({name}, c("low", "middle", "high"))`'
        raise DecideError(problem, f"Give their order, with your own words from lowest to highest: {ordered}.")

    def _finite(self, name: str, values: Array) -> Array:
        if (wrong := np.abs(values) > 1e50).any():
            row = int(np.argmax(wrong))
            problem = f"`{name}` is {cell_text(values[row])} in {self.sheet.all_kept().place(row)}."
            raise DecideError(problem, "Correct it, or make it missing.")
        return values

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
            places = self.sheet.row_numbers[rows]
            both = listing(f"{cell_text(cell)} in row {place:,}" for cell, place in zip(cells, places))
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
        check_limit(len(spelt), MAX_LEVELS, f"values of `{name}`", "Leave it out, or group its values with `derive`.")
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


def declared_layout(call: Invocation) -> Layout:
    if call.state.data is None:
        remedy = 'Load a file, as in `load "ratings.csv"`, or try `simulate judges`.'
        raise DecideError("No ratings are loaded.", remedy)
    if not call.state.data.judging.ratings:
        long, wide = "`judges rating by rater of case` for a row a rating", "`judges J1 to J29` for a column a judge"
        raise DecideError("No judges are declared.", f"Write {long}, or {wide}.")
    return Layout(call.state.data.fitting, call.state.data.judging)


def places_among(among: Array, codes: Array) -> Array:
    """The place of each code in `among`, or -1."""
    if codes.max(initial=0) < len(among) and (among == np.arange(len(among))).all():
        return codes
    places = np.full(max(among.max(initial=0), codes.max(initial=0)) + 1, -1)
    places[among] = np.arange(len(among))
    return places[codes]


def _sent_twice(layout: Layout) -> Array:
    """Marks the entries whose rows repeat an earlier one in every column.

    A true replicate can do that by chance. So they are marked only if a column such as the time sets each of a judge's
    other rows apart, or if there are many and no repeat differs in anything.
    """
    table, judging = layout.sheet.table, layout.judging
    case = layout.cases.codes + 1, len(layout.cases.values) + 1
    judge = (layout.judges.codes + 1, len(layout.judges.values) + 1) if judging.judge else (0 * case[0], 1)
    rows, copies = np.flatnonzero(case[0]), np.zeros(len(table), dtype=bool)
    group = (judge[0] * case[1] + case[0])[rows]
    repeats = np.count_nonzero(np.diff(np.sort(group)) == 0)
    for column in table.columns.values():
        if not (repeats and len(rows)):
            return np.zeros(len(layout.entries[0]), dtype=bool)
        group = distinct_rows([(group, int(group.max()) + 1), Column.of(column.take(rows)).key])[1]
        alike = np.bincount(group)[group] > 1
        rows, group = rows[alike], group[alike]
    copies[np.delete(rows, np.unique(group, return_index=True)[1])] = True

    def is_stamp(name: str) -> bool:
        values, own = Column.of(table.columns[name].take(~copies)).key, int((~copies).sum())
        by_judge, by_case = (len(distinct_rows([(ids[~copies], size), values])[0]) for ids, size in (judge, case))
        return by_judge == own >= FEWEST_REPEATS * (judge[1] - 1) and by_case > case[1]

    others = (name for name in table.columns if name not in (*judging.ratings, judging.judge, judging.case))
    only_copies = copies.sum() == repeats and repeats * len(judging.ratings) >= FEWEST_REPEATS
    copies &= only_copies or any(map(is_stamp, others))
    return np.tile(copies if layout.sheet.keep is None else copies[layout.sheet.keep], len(judging.ratings))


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
        column = Vector.text(map(str.strip, column.levels)).looked_up(column.values)
        names = sorted((name for name in column.distinct().as_text() if name is not None), key=natural_order)
        return Ids(column.among(names).astype(int), Vector.text(names))
    codes = ranks(column)
    values = np.empty(codes.max(initial=MISSING) + 2, column.values.dtype)
    values[codes] = column.values
    return Ids(codes, Vector(column.kind, values[:-1]))
