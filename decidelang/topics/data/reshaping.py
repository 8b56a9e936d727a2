"""Changing what a row is, and what then still stands: `pivot_longer`, `collapse` and `pivot_wider`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from decidelang.answers.combining import forget_tests
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.labels import Label
from decidelang.core.result import Result
from decidelang.core.table import Table, free_name
from decidelang.core.vector import MISSING, Array, Vector, cell_text
from decidelang.core.words import as_code, counted, listing
from decidelang.data.clusters import cluster_columns
from decidelang.data.dataset import DataTest, Judging, Reshaping, RowExpression, Sheet
from decidelang.data.shapes import NAMES_OCCASIONS, by_test, words_of
from decidelang.files.columns import retyped
from decidelang.files.options import ReadOptions
from decidelang.language.coding import labelled, numbers, occurring, try_yes_no, without_no_results
from decidelang.language.grouping import crossed, is_id, ranks
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.invocation import Invocation, statement

WAYS = ("mean", "max", "min", "first", "last")
_WITH = {"with": 'what to make of different values: "mean", "max", "min", "first" or "last"'}
_CHOOSE_A_WAY = "Add `with max` (among yes and no, any yes), `with min`, `with mean`, `with first` or `with last`."
MAX_COLUMNS = 10_000
_NAMES_UNITS = re.compile(r"((result|reference) ?)?units?( of measure)?|uom|lb(or|st)resu")
Change = Callable[[Sheet, list[str]], Sheet]
"""Makes the new sheet, and adds to the remarks."""


def _refuse_weights(sheet: Sheet, names: Sequence[str]) -> None:
    if name := next((name for name in names if name in (sheet.weights, sheet.sampling, sheet.cluster)), None):
        problem = f"`{name}` was named to `load` as weights or clusters, so it must stay as it is."
        raise DecideError(problem, "Leave it out.")


def _check_size(rows: float, columns: int) -> None:
    remedy = "Keep fewer columns first, with `load subset(data, select = c(...))`."
    check_limit(rows * columns, MAX_CELLS, f"cells, in {rows:,.0f} rows of {columns:,} columns,", remedy)


def _reshape(call: Invocation, change: Change, row_is: str, needs: Sequence[str]) -> Result | None:
    """Change the loaded table, and any later validation file that has the columns that the change `needs`."""
    data, verb = call.state.dataset(), call.statement.verb
    if data.validation:
        remedy = "Load the data again, and reshape before you validate; the second file is then reshaped too."
        raise DecideError(f"`{verb}` cannot follow `validate`.", remedy)
    before, remarks = data.fitting.table, list[str]()
    sheet = change(data.fitting, remarks)

    def stands(expression: RowExpression | None) -> bool:
        return expression is None or all(name in sheet.table for name in expression.columns_in(before))

    columns = listing(sheet.table.columns, most=20)
    call.remarks += [f"Now {counted(len(sheet.table), 'row')}, one for each {row_is}: {columns}.", *remarks]
    tests = call.state.tests.items()
    gone = [name for name, test in tests if isinstance(test, DataTest) and not stands(test.expression)]
    forget_tests(call, gone, "The columns have changed")
    if lapsed := ([] if stands(data.outcome) else ["`outcome`"]) + (["`judges`"] if data.judging != Judging() else []):
        call.remark(f"Declare {listing(lapsed)} again, for the new columns.")
    step = Reshaping(before, lambda other: change(other, []) if all(map(other.table.find, needs)) else other)
    outcome = data.outcome if stands(data.outcome) else None
    call.update(data=replace(data, fitting=sheet, outcome=outcome, derived=(*data.derived, step), judging=Judging()))
    return Result(sheet.table) if call.kept else None


@statement(
    syntax="pivot_longer FIRST to LAST [names NAME] [values NAME]",
    example='load "data/clinic.csv"\npivot_longer rapid scan names assay values result\nhead(data)',
    options={
        "names": "a name for what will hold the old columns' names; name unless stated",
        "values": "a name for what will hold their values; value unless stated",
    },
    first="column",
    rest="column",
)
def run_pivot_longer(call: Invocation) -> Result | None:
    """Stack some columns into one, as a survey export with a row a judge and a column a case needs.

    Each row becomes a row for each of those columns, and its other columns are repeated. The rows that came from one
    row count as one cluster. If no column tells the old rows apart, their numbers are added as `row`.
    """
    stacked, sheet = call.columns(call.names), call.state.dataset().fitting
    _refuse_weights(sheet, stacked)
    names = call.name(call.options["names"]) if "names" in call.options else "name"
    values = call.name(call.options["values"]) if "values" in call.options else "value"
    taken = [name.casefold() for name in sheet.table.columns if name not in stacked]
    for option, name in (("names", names), ("values", values)):
        if name.casefold() in taken:
            remedy = f"Choose another name, as in `{option} {as_code(f'{name}2')}`."
            raise DecideError(f"There would be two columns called `{name}`.", remedy)
        taken.append(name.casefold())
    return _reshape(call, partial(_longer, stacked, names, values), f"old row and {names}", stacked)


def _longer(stacked: list[str], names: str, values: str, sheet: Sheet, remarks: list[str]) -> Sheet:
    counts = sheet.counts()
    cases = len(sheet.table) if counts is None else counts.sum()
    _check_size(cases * len(stacked), len(sheet.table.columns) - len(stacked) + 2)
    if counts is not None and sheet.weights:
        remarks.append(f"Each case that `{sheet.weights}` counted now has rows of its own.")
        once = replace(sheet, table=sheet.table.with_columns({sheet.weights: 1.0}))
        sheet = once.take(np.repeat(np.arange(len(counts)), counts.astype(int)))
    table = sheet.table
    parts = [table.column(name) for name in stacked]
    others = table.without(*map(table.name_of, stacked)).columns
    source_row = sheet.source_row or next((name for name, column in others.items() if is_id(column)), None)
    if source_row not in others:
        source_row = free_name("row", [*others, names, values])
        others = {source_row: Vector.of(np.arange(1, len(table) + 1)), **others}
    row, part = np.divmod(np.arange(len(table) * len(parts)), len(parts))
    words = {name: each.label.text for name, each in zip(stacked, parts) if each.label.text}
    whose = replace(Vector.of(stacked), label=Label(values=words))
    new = {names: whose.take(part), values: _end_to_end(parts).take(part * len(table) + row)}
    longer = Table(others).take(row).with_columns(new)
    return replace(sheet, table=longer, row_numbers=sheet.row_numbers[row], source_row=source_row)


def _end_to_end(parts: list[Vector]) -> Vector:
    """Yes and no keep their meaning, however each column codes them."""
    if len({(part.kind, tuple(part.labels.items())) for part in parts if not part.missing.all()}) < 2:
        return Vector.joined(parts)
    results = [try_yes_no(part) for part in parts]
    if all(each is not None for each in results):
        return Vector("logical", np.concatenate(results))  # type: ignore[arg-type]
    return Vector.joined([part if each is None else labelled(part) for part, each in zip(parts, results)])


@dataclass(frozen=True, eq=False)
class Groups:
    """`of_row` is MISSING for a row with no key. Groups are in the order of `firsts`, their first rows."""

    sheet: Sheet
    keys: Sequence[str]
    of_row: Array
    firsts: Array

    @staticmethod
    def by(sheet: Sheet, keys: Sequence[str], remarks: list[str]) -> "Groups":
        groups, firsts = crossed([ranks(without_no_results(sheet.column(key))) for key in keys])
        if not len(firsts):
            raise DecideError(f"No row of {sheet.name} has {listing(keys)}.", "Check it with `summary(data)`.")
        if keyless := np.count_nonzero(groups == MISSING):
            remarks.append(f"Left out for having no {listing(keys, 'or')}: {counted(keyless, 'row')}.")
        order = np.argsort(firsts)
        return Groups(sheet, keys, np.append(np.argsort(order), MISSING)[groups], firsts[order])

    def within(self, rows: Array) -> "Groups":
        """The same groups, for a column that holds only these rows."""
        sheet = replace(self.sheet, row_numbers=self.sheet.row_numbers[rows])
        return replace(self, sheet=sheet, of_row=self.of_row[rows])

    def merged(self, column: Vector, way: str | None = None) -> Vector | None:
        """A value for each group, from those that are not missing.

        None if two of a group's differ and no `way` is given, or if values of this kind have no such thing.
        """
        codes, rows, differs = self._compared(column)
        if differs.any() and way not in ("first", "last"):
            unordered = column.kind == "text" and not column.scale and try_yes_no(column) is None
            if way is None or column.doubt or unordered:
                return None
            if way == "mean":
                return self._means(column, rows)
            rows = rows[np.argsort(codes[rows], kind="stable")]
        return column.looked_up(self._chosen(rows[::-1] if way in ("last", "max") else rows))

    def refusal(self, name: str, column: Vector, remedy: str) -> DecideError:
        """It quotes two rows of one group with different values."""
        _, rows, differs = self._compared(column)
        other = rows[differs.argmax()]
        group = self.of_row[other]
        pair = np.array([self._chosen(rows)[group], other])
        key = self.sheet.table.select(self.keys).take(self.firsts[[group]]).rows()[0]
        who = ", ".join(f"{label} {cell_text(value)}" for label, value in key.items())
        cells = zip(column.take(pair).as_text(), self.sheet.row_numbers[pair])
        places = listing(f"{value} in row {row:,}" for value, row in cells)
        return DecideError(f"For {who}, `{name}` is {places} of {self.sheet.name}.", remedy)

    def sheet_of(self, columns: dict[str, Vector]) -> Sheet:
        """A sheet of these merged columns. A weight belongs to a person, so it is never merged."""
        sheet = self.sheet
        for name in filter(None, (sheet.weights, sheet.sampling, sheet.cluster, sheet.imputations)):
            if self.merged(sheet.column(name)) is None:
                remedy = f"Rows with different weights or clusters cannot be merged. Add {as_code(name)} after `by`."
                raise self.refusal(name, sheet.column(name), remedy)
        source_row = sheet.source_row if sheet.source_row in columns else None
        return replace(sheet, table=Table(columns), row_numbers=sheet.row_numbers[self.firsts], source_row=source_row)

    def _compared(self, column: Vector) -> tuple[Array, Array, Array]:
        """Codes that rise with the values, no before yes; the rows that have one and a group; and whether each of
        those differs from the first in its group."""
        results = try_yes_no(column)
        codes = ranks(without_no_results(column)) if results is None else results
        rows = np.flatnonzero((codes != MISSING) & (self.of_row != MISSING))
        return codes, rows, codes[rows] != codes[self._chosen(rows)[self.of_row[rows]]]

    def _chosen(self, rows: Array) -> Array:
        """For each group, the earliest of these rows that is in it."""
        chosen = np.full(len(self.firsts), MISSING)
        chosen[self.of_row[rows[::-1]]] = rows[::-1]
        return chosen

    def _means(self, column: Vector, rows: Array) -> Vector | None:
        try:
            values = numbers(column)[rows]
        except DecideError:
            return None
        totals, counts = (np.bincount(self.of_row[rows], each, len(self.firsts)) for each in (values, None))
        return Vector.of(totals / np.where(counts, counts, np.nan))


def _way_to_merge(call: Invocation, keys: Sequence[str]) -> str | None:
    """What `with` says. An id that starts again at each site is refused, as it would merge different people."""
    person = cluster_columns(call.state.dataset(), call.state.dataset().fitting)
    if len(person) > 1 and list(keys) == [person[0]]:
        problem = f"`{person[0]}` starts again at each `{person[1]}`, so rows that share it are different people."
        raise DecideError(problem, f"Write `by {' '.join(map(as_code, person))}`.")
    return call.choice(call.options["with"], "way to merge values", WAYS) if "with" in call.options else None


@statement(
    syntax="collapse by COLUMNS [with mean|max|min|first|last]",
    example='load "data/ratings.csv"\ncollapse by applicant with mean\nhead(data)',
    options={"by": "the column, or columns, that say whose row each is", **_WITH},
    lists=("by",),
)
def run_collapse(call: Invocation) -> Result | None:
    """Make one row of each person's rows, as an export with a row a visit or an event needs.

    Each column gets the value that the person's rows have; gaps are passed over. Two different values are an error
    unless `with` says what to do. A column that only names the rows, such as the event or its date, is dropped.
    """
    if "by" not in call.lists:
        raise DecideError("`collapse` needs `by` and the column that says whose row each is.", call.statement.usage)
    keys = call.columns(call.lists["by"])
    way, pivot = _way_to_merge(call, keys), by_test(call.state.dataset())
    remedy = f"If each row is one test, write `{pivot}` instead." if pivot else _CHOOSE_A_WAY
    return _reshape(call, partial(_collapsed, keys, way, remedy), listing(keys), keys)


def _collapsed(keys: list[str], way: str | None, remedy: str, sheet: Sheet, remarks: list[str]) -> Sheet:
    groups, columns, dropped = Groups.by(sheet, keys, remarks), {}, []
    for name, column in sheet.table.columns.items():
        if merged := groups.merged(column, way):
            columns[name] = replace(merged, label=column.label)
        elif way or _names_rows(name, column, groups):
            dropped.append(name)
        else:
            raise groups.refusal(name, column, remedy)
    why = f"having no {way}" if way else "only naming the rows"
    remarks += [f"Dropped for {why}: {listing(dropped)}."] if dropped else []
    return groups.sheet_of(columns)


def _names_rows(name: str, column: Vector, groups: Groups) -> bool:
    """Whether a column says which occasion a row is: by its name, or as a date that every row has and none shares."""
    if try_yes_no(column) is not None and column.kind == "text":
        return False
    if NAMES_OCCASIONS.fullmatch(words_of(name)):
        return True
    rows = np.count_nonzero(groups.of_row != MISSING)
    return column.is_date and len(crossed([groups.of_row, ranks(column)])[1]) == rows


@statement(
    syntax="pivot_wider COLUMNS names COLUMN by COLUMNS [with mean|max|min|first|last]",
    example='load "data/ratings.csv"\npivot_wider rating names rater by applicant\nhead(data)',
    options={
        "names": "the column whose values become the names of the new columns",
        "by": "the column, or columns, that say whose row each is",
        **_WITH,
    },
    lists=("by",),
    first="column",
    rest="column",
)
def run_pivot_wider(call: Invocation) -> Result | None:
    """Give each test or judge a column of its own, as a laboratory export with a row a test needs.

    `pivot_wider result names assay by patient` makes a row a patient and a column for each assay, each read by itself
    as numbers, grades or yes and no. Two different results of one assay are an error unless `with` says what to do.
    Other columns are kept if they have one value for each patient.
    """
    if not {"names", "by"} <= call.lists.keys():
        raise DecideError("`pivot_wider` needs `names` and `by`.", call.statement.usage)
    named = call.columns([*call.names, call.options["names"], *call.lists["by"]])
    values, (names, *keys) = named[: len(call.names)], named[len(call.names) :]
    _refuse_weights(call.state.dataset().fitting, [*values, names])
    return _reshape(call, partial(_wider, values, names, keys, _way_to_merge(call, keys)), listing(keys), named)


def _wider(values: list[str], names: str, keys: list[str], way: str | None, sheet: Sheet, remarks: list[str]) -> Sheet:
    groups, kinds = Groups.by(sheet, keys, remarks), Groups.by(sheet, [names], remarks)
    remedy = "Give `names` the column that names the test, and `by` the one that names the person."
    check_limit(len(kinds.firsts) * len(values), MAX_COLUMNS, f"new columns for the values of `{names}`", remedy)
    _check_size(len(groups.firsts), len(kinds.firsts) * len(values))
    units = _units(sheet, kinds)
    spread = map(sheet.table.name_of, filter(None, [*values, names, units]))
    others = sheet.table.without(*spread).columns
    columns = {name: merged for name, one in others.items() if (merged := groups.merged(one))}
    kept, dropped = Table(columns), [name for name in others if name not in columns]
    labels = map(cell_text, labelled(sheet.column(names)).take(kinds.firsts).cells())
    order = np.argsort(kinds.of_row, kind="stable")
    ends = np.searchsorted(kinds.of_row[order], np.arange(MISSING, len(kinds.firsts)), "right")
    for label, rows in zip(labels, np.split(order, ends)[1:]):
        for value in values:
            name = f"{value}_{label}" if len(values) > 1 or kept.find(label) else label
            if name in columns:
                raise DecideError(f"Two columns would be called `{name}`.", "Rename one of them in the file.")
            part = _typed(sheet, value, name, rows, remarks)
            if units and units != value:
                part = _in_one_unit(name, part, sheet.column(units).take(rows))
            own, word = sheet.column(value).label, sheet.column(names).label.values.get(label, label)
            own = own._replace(text=own.text and f"{own.text}, {word}")
            columns[name] = replace(_one_column(name, part, groups.within(rows), way), label=own)
    remarks += [f"Dropped for having several values for one {listing(keys)}: {listing(dropped)}."] if dropped else []
    return groups.sheet_of(columns)


def _typed(sheet: Sheet, value: str, name: str, rows: Array, remarks: list[str]) -> Vector:
    """A column that mixes the results of many tests has no one kind, so each test's part is read afresh."""
    part = sheet.column(value).take(rows)
    if part.labels:
        return part
    loaded = retyped(Table({name: part}), sheet.name, sheet.missing_codes or ReadOptions(), sheet.row_numbers[rows])
    remarks += loaded.notes
    return loaded.table.columns[name]


def _units(sheet: Sheet, kinds: Groups) -> str | None:
    """The column of units of measurement. A ward may be called a unit too, but does not go with the test."""
    for name, column in sheet.table.columns.items():
        if column.kind == "text" and _NAMES_UNITS.fullmatch(words_of(name)):
            measures = any(set(level) & set("/%") for level in column.levels)
            if measures or kinds.merged(column):
                return name
    return None


def _in_one_unit(name: str, part: Vector, units: Vector) -> Vector:
    found = occurring(units.take(~part.missing))
    if len(found) < 2 or try_yes_no(part) is not None:
        return part
    remedy = "Give its rows one unit, in the file or with `derive` before `pivot_wider`."
    return replace(part, doubt=(f"`{name}` is in several units: {listing(found, most=4)}.", remedy), suspects=())


def _one_column(name: str, part: Vector, groups: Groups, way: str | None) -> Vector:
    if merged := groups.merged(part, way):
        return merged
    if way is None:
        raise groups.refusal(name, part, f"{_CHOOSE_A_WAY} Or name the visit too after `by`.")
    part.refuse_doubt()
    raise groups.refusal(name, part, f"Such values have no {way}; write `with first` or `with last`.")
