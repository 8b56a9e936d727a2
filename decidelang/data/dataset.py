"""Loaded data, expressions over its rows, and where its columns came from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector, cell_text
from decidelang.core.words import as_code, counted, figure, listing
from decidelang.engine.grades import Grades
from decidelang.language.coding import numbers, yes_no
from decidelang.language.expressions import UNCOUNTED, Counting, Scope
from decidelang.language.functions import FUNCTIONS
from decidelang.language.sweeps import Figure, Points, Swept, Value
from decidelang.language.weights import MAX_CASES
from decidelang.syntax.nodes import Call, Member, Name, Node

if TYPE_CHECKING:
    from decidelang.accuracy.latent.classes import Classes
    from decidelang.files.options import ReadOptions

_FEW_AT_THE_END = 0.05


@dataclass(frozen=True, eq=False)
class LatentModel:
    """What `latent` asked for. It is fitted to whichever rows a question is about, and remembers its fits."""

    tests: tuple[str, ...]
    across: str | None = None
    forced: str = ""
    fitted: "dict[object, Classes]" = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class RowExpression:
    """An expression over rows, with the variables as they stood when it was written."""

    node: Node
    variables: Mapping[str, Value]
    axes: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return as_code(self.node.name) if isinstance(self.node, Name) else " ".join(self.node.span.text.split())

    @property
    def operand(self) -> str:
        """The text as one side of a comparison."""
        return self.text if isinstance(self.node, Name | Call) else f"({self.text})"

    def columns_in(self, table: Table) -> list[str]:
        """Those of a table's columns that it looks up."""
        names = (name for name in names_read(self.node) if name in table or name not in self.variables)
        return list(dict.fromkeys(filter(None, map(table.find, names))))


def names_read(node: Node) -> Iterator[str]:
    """The names that an expression looks up, with `data$x` read as `x`."""
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Member):
        yield from names_read(node.column if node.target.span.text == "data" else node.target)
    else:
        for role, value in vars(node).items():
            for part in value if isinstance(value, tuple) else [value]:
                if isinstance(part, Node) and role != "function":
                    yield from names_read(part)


class Judging(NamedTuple):
    """A long file has one column of `ratings` and a `judge` column; a wide one has a column of ratings a judge.

    `typed` is the statement that said so. Unless told not to `align` them, judges are put on one scale.
    """

    ratings: tuple[str, ...] = ()
    judge: str | None = None
    case: str | None = None
    cues: tuple[str, ...] = ()
    criterion: RowExpression | None = None
    simulated: bool = False
    align: bool | None = True
    typed: str = "judges rating by judge of case"
    out_of: float = 1.0

    def described(self) -> Iterator[str]:
        if self.judge:
            yield f"Judges: {self.ratings[0]} by {self.judge} of {self.case}."
        elif self.ratings:
            yield f"Judges: {counted(len(self.ratings), 'column')}, {listing(self.ratings, most=6)}."
        if self.cues:
            yield f"Cues: {listing(self.cues, most=20)}."
        if self.criterion:
            yield f"Criterion: {self.criterion.text}."


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table. `keep` marks the rows that `by` and `where` have left; `fitted_on` is set on a validation file,
    with the name of that table's weights."""

    name: str
    table: Table
    row_numbers: Array
    weights: str | None = None
    sampling: str | None = None
    keep: Array | None = None
    fitted_on: Table | None = None
    missing_codes: "ReadOptions | None" = None
    fitted_weights: Counting = UNCOUNTED
    cluster: str | None = None
    """The column that `cluster` named; "" after `cluster none`; None if the data are left to show it."""
    readers: str | None = None
    """Likewise for `readers`."""
    imputations: str | None = None
    """The column that numbers the imputed copies. The original is no longer among them."""
    source_row: str | None = None
    """After `pivot_longer`, the column that says which row of the file each row came from."""
    shared_rows: int = 0
    """How many rows a validation file has lost for being cases of the fitting file too."""
    told_apart_by: str | None = None
    """The column that names the case, once a panel is cut down to a row for each."""
    base_rate: float | None = None
    """A validation file's own."""
    memo: dict[object, Any] = field(default_factory=dict)
    """The cases that were last made of its rows, with what was learned from them."""
    _evaluated: dict[RowExpression, Vector | Swept] = field(default_factory=dict, init=False)

    @property
    def counting(self) -> Counting:
        return Counting(self.weights, self.sampling, self.imputations)

    @property
    def chosen(self) -> Array:
        """Marks the kept rows."""
        return np.ones(len(self.table), dtype=bool) if self.keep is None else self.keep

    @cached_property
    def kept_rows(self) -> Array | slice:
        """Quicker to take by than `chosen`."""
        return slice(None) if self.keep is None else np.flatnonzero(self.keep)

    def scope(self, variables: Mapping[str, Value]) -> Scope:
        first, weights = self.fitted_on, self.counting if self.fitted_on is None else self.fitted_weights
        return Scope(FUNCTIONS, variables, {}, self.table, by_row=True, by_point=True, fitted_on=first, weights=weights)

    def evaluate(self, expression: RowExpression) -> Vector | Swept:
        if expression not in self._evaluated:
            value = self.scope(expression.variables).operand(expression.node)
            if isinstance(expression, Outcome) and expression.follow_up and isinstance(value, Vector):
                value = expression.follow_up.outcome(self, expression.text, value)
            self._evaluated[expression] = value
        return self._evaluated[expression]

    def all_rows(self, expression: RowExpression, point: Points | None = None) -> Vector:
        """An expression's value in every row of the table, at one point of any sweep that it follows."""
        value = self.evaluate(expression)
        with located(expression.node.span):
            if isinstance(value, Swept) and point is None:
                raise DecideError("This cannot follow a sweep.", "Only a test's definition can: `test high = x > s`.")
            vector = value.at(point or {}) if isinstance(value, Swept) else value
            if len(vector) not in (1, len(self.table)):
                problem = f"This gives {len(vector):,} values, but {self.name} has {len(self.table):,} rows."
                raise DecideError(problem, "Write an expression of the columns, with one value a row.")
        return vector if len(vector) == len(self.table) else vector.take(np.zeros(len(self.table), dtype=int))

    def all_kept(self) -> "Sheet":
        return replace(self, keep=None)

    def take(self, rows: Array) -> "Sheet":
        return replace(self, table=self.table.take(rows), row_numbers=self.row_numbers[rows])

    def kept(self, vector: Vector) -> Vector:
        return vector if self.keep is None else vector.take(self.kept_rows)

    def values(self, expression: RowExpression, point: Points | None = None) -> Vector:
        return self.kept(self.all_rows(expression, point))

    def column(self, name: str) -> Vector:
        return self.kept(self.table.column(name))

    def place(self, kept_row: int | np.integer[Any]) -> str:
        """Where one of the kept rows is in the file."""
        return f"row {self.row_numbers[self.kept_rows][kept_row]:,} of {self.name}"

    def with_column(self, name: str, expression: RowExpression) -> "Sheet":
        """A column that only loses some values keeps its label."""
        new, old = self.all_rows(expression), self.table.columns.get(self.table.find(name) or "")
        if old is not None and old.kind == new.kind == "number" and (new.missing | (new.values == old.values)).all():
            new = replace(new, label=old.label, labels=old.labels)
        return replace(self, table=self.table.with_columns({self.table.find(name) or name: new}))

    def counts(self) -> Array | None:
        """How many cases each kept row stands for, if a `weights` column says."""
        if self.weights is None:
            return None
        counts = numbers(self.column(self.weights), f"`{self.weights}`")
        remedy = "`weights` holds counts: whole numbers, 0 or more. For inverse-probability weights use `sampling`."
        self.refuse(~(np.isfinite(counts) & (counts >= 0) & (counts == np.round(counts))), self.weights, remedy)
        check_limit(counts.sum(), MAX_CASES, "counted cases", remedy)
        return counts

    def refuse(self, wrong: Array, column: str, remedy: str) -> None:
        """Raise an error that names the first kept row marked `wrong`, if there is one."""
        if wrong.any():
            cell = self.column(column).take(np.flatnonzero(wrong)[:1]).cells()[0]
            raise DecideError(f"`{column}` is {cell_text(cell)} in {self.place(wrong.argmax())}.", remedy)


class DataTest(NamedTuple):
    """One that keeps `each_grade`, or has `bands`, learns a cut-off only for the rules that want yes or no.

    A cut-off with a `target`, "sens" or "spec", must give `at_least` that much of it.
    """

    expression: RowExpression
    learns_cut: bool
    cost: Figure = 0.0
    each_grade: bool = False
    bands: Grades | None = None
    target: str = ""
    at_least: Figure = 0.0


class Derivation(NamedTuple):
    """A derived column, under the name that it has in the table, with the fitting table as it stood before."""

    name: str
    expression: RowExpression
    before: Table

    def applied_to_validation(self, sheet: Sheet) -> Sheet:
        return replace(sheet, fitted_on=self.before).with_column(self.name, self.expression)


class Reshaping(NamedTuple):
    """A change in what a row is, with the fitting table as it stood before."""

    before: Table
    applied_to_validation: Callable[[Sheet], Sheet]


class Lineage(NamedTuple):
    """The table as it stood after some `steps`, so that the same can be taken for a new case."""

    table: Table
    steps: tuple[Derivation, ...] = ()

    @property
    def as_loaded(self) -> Table:
        return self.steps[0].before if self.steps else self.table

    def origin(self, column: str) -> "tuple[RowExpression, Lineage] | None":
        """What a column was derived by, and from; None if it was loaded."""
        for place, step in reversed(list(enumerate(self.steps))):
            if step.name == column:
                return step.expression, Lineage(step.before, self.steps[:place])
        return None


class FollowUp(NamedTuple):
    """Each row's `time` of the event or else of being last seen, and the time `at` which the outcome is judged."""

    time: RowExpression
    at: float

    @property
    def written(self) -> str:
        """As "5 years", or else "futime 1826"."""
        name, at = self.time.operand, figure(self.at, 6)
        return f"{at} {name}" if name.casefold() in ("days", "weeks", "months", "years") else f"{name} {at}"

    def times(self, sheet: Sheet) -> Array:
        with located(self.time.node.span):
            column = sheet.all_rows(self.time)
            if column.is_date:
                raise DecideError(f"`{self.time.text}` holds dates.", "Give a length of time: `time (ended - began)`.")
            times = numbers(column, f"`{self.time.text}`")
            if (times < 0).any():
                where = sheet.all_kept().place(np.argmax(times < 0))
                raise DecideError(f"`{self.time.text}` is below 0 in {where}.", "A length of follow-up cannot be.")
        return times

    def outcome(self, sheet: Sheet, text: str, events: Vector) -> Vector:
        """No takes being followed past the time or, where follow-up was planned to end then, up to it."""
        remedy = "Say which value means that the event happened, for example `outcome {} time ...`."
        event, times = yes_no(events, text, remedy), self.times(sheet)
        past, ended = times > self.at, (times == self.at) & (event == NEGATIVE)
        past |= ended & (ended.sum() > _FEW_AT_THE_END * past.sum())
        early = np.where((event == POSITIVE) & (times <= self.at), POSITIVE, MISSING)
        return Vector("logical", np.where(past & (event != MISSING), NEGATIVE, early).astype(np.int8))

    def outlasted(self, sheet: Sheet, outcome: RowExpression) -> Array:
        """How many times of censoring each kept row was followed past; -1 if its event or time is unknown."""
        times, events = self.times(sheet), sheet.all_rows(RowExpression(outcome.node, outcome.variables))
        known = ~np.isnan(times) & (yes_no(events, "") != MISSING)
        steps = np.searchsorted(np.unique(times[known & sheet.all_rows(outcome).missing]), times)
        return np.where(known, steps, -1)[sheet.kept_rows]


@dataclass(frozen=True, eq=False)
class Outcome(RowExpression):
    """With what the choice of whom to check rested on, or any follow-up."""

    checked_after: tuple[RowExpression, ...] = ()
    follow_up: FollowUp | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    fitting: Sheet
    validation: Sheet | None = None
    outcome: RowExpression | None = None
    derived: tuple[Derivation | Reshaping, ...] = ()
    judging: Judging = field(default_factory=Judging)
    latent: LatentModel | None = None
    across: RowExpression | None = None
    """The centres that `validate across` leaves out in turn."""
    clusters_are_centres: bool = False
    """Then, while centres are left out, each is a study of independent rows."""

    @property
    def checked_after(self) -> tuple[RowExpression, ...]:
        return self.outcome.checked_after if isinstance(self.outcome, Outcome) else ()

    @property
    def follow_up(self) -> FollowUp | None:
        return self.outcome.follow_up if isinstance(self.outcome, Outcome) else None

    @property
    def target(self) -> RowExpression:
        """What a formula predicts: the outcome or, if there is none, the criterion."""
        if target := self.outcome or self.judging.criterion:
            return target
        ways = "`outcome diagnosis` for yes or no, or `criterion grade` for a number"
        raise DecideError("No outcome is declared.", f"Say which column holds the truth: {ways}.")

    @property
    def sheets(self) -> list[Sheet]:
        return [self.fitting] if self.validation is None else [self.fitting, self.validation]

    @property
    def lineage(self) -> Lineage:
        """Of the fitting table, since its rows last changed."""
        steps: list[Derivation] = []
        for step in self.derived:
            steps = [*steps, step] if isinstance(step, Derivation) else []
        return Lineage(self.fitting.table, tuple(steps))

    def columns_behind(self, *expressions: RowExpression) -> frozenset[str]:
        """The columns of the file that some expressions are computed from."""
        derived: dict[str, frozenset[str]] = {}

        def behind(expression: RowExpression, table: Table) -> frozenset[str]:
            return frozenset().union(*(derived.get(column, {column}) for column in expression.columns_in(table)))

        for step in (step for step in self.derived if isinstance(step, Derivation)):
            derived[step.name] = behind(step.expression, step.before)
        times = [each.follow_up.time for each in expressions if isinstance(each, Outcome) and each.follow_up]
        return frozenset().union(*(behind(each, self.fitting.table) for each in (*expressions, *times)))

    def with_column(self, name: str, expression: RowExpression) -> "Dataset":
        step = Derivation(self.fitting.table.find(name) or name, expression, self.fitting.table)
        fitting = self.fitting.with_column(name, expression)
        validation = self.validation and replace(step.applied_to_validation(self.validation), fitted_on=fitting.table)
        return replace(self, fitting=fitting, validation=validation, derived=(*self.derived, step))

    def with_sheets(self, sheets: list[Sheet]) -> "Dataset":
        return replace(self, fitting=sheets[0], validation=sheets[1] if len(sheets) > 1 else None)
