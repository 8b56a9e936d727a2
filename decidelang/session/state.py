"""Everything that a session has declared. It is never changed in place, so a failed statement leaves no trace."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from decidelang.accuracy.costs import MAX_COST, Costs
from decidelang.accuracy.declared_tests import Block, draw_of_counts
from decidelang.core.errors import DecideError, Span, unknown
from decidelang.core.labels import Label
from decidelang.core.notes import Method, Note
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import as_code, quoted
from decidelang.data.dataset import Dataset, DataTest, RowExpression
from decidelang.data.subset import Subset
from decidelang.language.expressions import UNCOUNTED, Scope
from decidelang.language.functions import FUNCTIONS
from decidelang.language.sweeps import Figure, Grid, Points, Swept, Value, axes_of
from decidelang.plugin.rule import Rule
from decidelang.session.models import NamedModel
from decidelang.stats.arithmetic import shares
from decidelang.syntax.nodes import Group, Literal, Node

if TYPE_CHECKING:
    from decidelang.accuracy.worlds import Worlds


class Settings(NamedTuple):
    seed: int = 1
    level: float = 0.95
    digits: int = 3
    folds: int = 10
    repeats: int = 10
    resamples: int = 2000
    split: str = "auto"


class StatedTable(NamedTuple):
    """A table from `joint` or from `tp fp fn tn`: shape (2, patterns), present then absent; counts or proportions."""

    tests: tuple[str, ...]
    cells: Array
    counted: bool

    def standing(self, tests: Mapping[str, "Test"]) -> "StatedTable":
        """The table without those of its tests that have since been declared anew."""
        kept = [getattr(tests.get(name), "table", None) is self for name in self.tests]
        cube = self.cells.reshape(2, *[2] * len(kept)).sum(tuple(1 + n for n, stands in enumerate(kept) if not stands))
        names = tuple(name for name, stands in zip(self.tests, kept) if stands)
        return StatedTable(names, cube.reshape(2, -1), self.counted)


class Stated(NamedTuple):
    """A declared test's table, which may hold other tests too, and what must be said wherever it is used."""

    block: Block
    notes: tuple[Note, ...] = ()
    methods: tuple[Method, ...] = ()


@runtime_checkable
class DeclaredTest(Protocol):
    """A named tuple that gives its own table and draws. Any field that is swept puts its axes in use."""

    @property
    def cost(self) -> Figure: ...

    def stated(self, name: str, tests: Mapping[str, "Test"], at: Grid) -> Stated:
        """At these points. `tests` are all that now stand."""

    def __iter__(self) -> Iterator[Any]: ...

    def _asdict(self) -> dict[str, Any]: ...

    def _replace(self, *, cost: Figure) -> Self: ...


class FigureTest(NamedTuple):
    sens: Figure
    spec: Figure
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, "Test"], at: Grid) -> Stated:
        figures = np.stack([at.numbers(self.sens), at.numbers(self.spec)])
        sens, spec = np.where(np.abs(figures - 0.5) <= 0.5 + 1e-12, figures.clip(0, 1), np.nan)
        return Stated(Block((name,), np.column_stack([sens, 1 - sens]), np.column_stack([1 - spec, spec])))


class NormedTest(NamedTuple):
    """A test known only among people without the condition. Their table stands in for the other group's too."""

    spec: Figure
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, "Test"], at: Grid) -> Stated:
        block = FigureTest(self.spec, self.spec).stated(name, tests, at).block
        return Stated(replace(block, present=block.absent))


class CopiedTest(NamedTuple):
    """A further test with the same figures as the `original` has now, and its cost unless it is given one."""

    original: str
    cost: Figure = math.nan

    def stated(self, name: str, tests: Mapping[str, "Test"], at: Grid) -> Stated:
        test = tests[self.original]
        block = test.stated(self.original, tests, at).block if isinstance(test, DeclaredTest) else None
        own = block.margin([self.original]) if block is not None and not isinstance(test, NormedTest) else None
        if own is None or own.present.shape[1] != 2:
            problem = f"`{name}` copied the sens and spec of `{self.original}`, which no longer has any."
            raise DecideError(problem, f"Declare it: `test {name} sens ... spec ...`.")
        return Stated(Block((name,), own.present, own.absent))


class TableTest(NamedTuple):
    table: StatedTable
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, "Test"], at: Grid) -> Stated:
        names, cells, counted = self.table.standing(tests)
        present, absent = np.broadcast_to(shares(cells)[:, None], (2, len(at), cells.shape[1]))
        return Stated(Block(names, present, absent, draw=draw_of_counts(cells) if counted else None))


class ValidityTest(NamedTuple):
    """A predictor known only by its correlation with the outcome. A minority's mean is `gap` sds below the others'."""

    validity: Figure
    cost: Figure = 0.0
    gap: Figure | None = None


class WorldTest(NamedTuple):
    """A test whose figures differ from one simulated world to the next."""

    cost: Figure = 0.0


Test = FigureTest | TableTest | DeclaredTest | ValidityTest | DataTest | WorldTest


class Correlation(NamedTuple):
    """A pair's phi within each group (None: unstated), or over a whole sample whose base rate was `at`; or
    Pearson's r between their `scores`."""

    present: Figure | None = None
    absent: Figure | None = None
    overall: Figure | None = None
    at: Figure | None = None
    scores: Figure | None = None


class ErrorCosts(NamedTuple):
    miss: Figure = 1.0
    false_alarm: Figure = 1.0
    inconclusive: Figure | None = None


@dataclass(frozen=True, eq=False)
class State:
    settings: Settings = field(default_factory=Settings)
    variables: Mapping[str, Value] = field(default_factory=dict)
    axes: Mapping[str, Array] = field(default_factory=dict)
    base_rate: Figure | None = None
    costs: ErrorCosts | None = None
    tests: Mapping[str, Test] = field(default_factory=dict)
    correlations: Mapping[frozenset[str], Correlation] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    models: Mapping[str, NamedModel] = field(default_factory=dict)
    data: Dataset | None = None
    subset: Subset = field(default_factory=Subset)
    """What chose the rows that the data keep, while a question with `where` or `by` is answered."""
    labels: Mapping[str, Label] = field(default_factory=dict)
    """Those of tests, models and the `outcome`. A column carries its own."""
    worlds: "Worlds | None" = None
    last: Result | None = None
    told: frozenset[Note] = frozenset()

    @property
    def table(self) -> Table:
        """The loaded table, or an empty one."""
        return self.data.fitting.table if self.data else Table()

    def test(self, name: str, span: Span | None = None) -> Test:
        if name in self.tests:
            return self.tests[name]
        if self.table.find(name) is not None and not any(test.casefold() == name.casefold() for test in self.tests):
            remedy = f"Declare it first: {quoted(f'test {as_code(name)}')}."
            raise DecideError(f"`{name}` is a column, but not yet a test.", remedy, span)
        raise unknown("test", name, self.tests, span, f"Declare it first, as in `test {name} sens .9 spec .8`.")

    def cost_of(self, test: str) -> Figure:
        """What a test costs so far, which it keeps when it is declared again."""
        if isinstance(known := self.tests.get(test), CopiedTest) and known.cost is math.nan:
            known = self.tests.get(known.original)
        return known.cost if known else 0.0

    def scope(self, by_point: bool = False) -> Scope:
        table, weights = (self.data.fitting.table, self.data.fitting.counting) if self.data else (None, UNCOUNTED)
        return Scope(FUNCTIONS, self.variables, self.axes, table, by_point=by_point, weights=weights)

    def dataset(self) -> Dataset:
        if self.data is None:
            raise DecideError("No data are loaded.", 'Load a file first: `load "study.csv"`.')
        return self.data

    def row_expression(self, node: Node) -> RowExpression:
        """An expression over the loaded rows, checked by evaluating it."""
        sheet, expression = self.dataset().fitting, RowExpression(node, self.variables)
        if isinstance(node, Literal) and isinstance(node.value, str):
            problem = "This is text in quotes, where a column is needed."
            raise DecideError(problem, f"Write the name without them: {as_code(node.value)}", node.span)
        value = sheet.evaluate(expression)
        return replace(expression, axes=value.axes) if isinstance(value, Swept) else expression

    def bracketed(self, node: Node) -> RowExpression:
        """As `row_expression`, without the brackets that it needs among a statement's values."""
        return self.row_expression(node.inner if isinstance(node, Group) else node)

    @property
    def start_of_sweep(self) -> Grid:
        """The point at which every axis has its first value."""
        return Grid({axis: values[:1] for axis, values in self.axes.items()})

    def first_point(self, expression: RowExpression) -> Points:
        return {axis: self.axes[axis][:1] for axis in expression.axes}

    def costs_at(self, tests: Sequence[str], at: Grid) -> Costs:
        stated = self.costs or ErrorCosts()
        miss, false_alarm = at.numbers(stated.miss), at.numbers(stated.false_alarm)
        inconclusive = np.minimum(miss, false_alarm) if stated.inconclusive is None else at.numbers(stated.inconclusive)
        prices = np.array([at.numbers(self.cost_of(test)) for test in tests]).reshape(len(tests), len(at)).T
        return Costs(miss, false_alarm, inconclusive, prices, self.costs is not None)

    def sensible(self, at: Grid) -> Array:
        """The points at which the stated base rate and costs lie within their ranges."""
        costs = self.costs_at([name for name in self.tests if axes_of([self.cost_of(name)]) <= {*at.points}], at)
        prices = np.column_stack([costs.miss, costs.false_alarm, costs.inconclusive, costs.tests])
        rate = at.numbers(0.5 if self.base_rate is None else self.base_rate)
        return ((prices >= 0) & (prices <= MAX_COST)).all(1) & (prices[:, :2] > 0).all(1) & (rate > 0) & (rate < 1)

    @property
    def axes_in_use(self) -> frozenset[str]:
        """The axes that some declaration varies along."""
        declarations = [*self.tests.values(), *self.correlations.values(), self.costs or (), (self.base_rate,)]
        expressions = [test.expression for test in self.tests.values() if isinstance(test, DataTest)]
        figures = axes_of(figure for declaration in declarations for figure in declaration)
        return figures.union(*(expression.axes for expression in expressions))
