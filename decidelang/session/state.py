"""Everything that a session has declared. It is never changed in place, so a failed statement leaves no trace."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from decidelang.accuracy.declared_tests import Block, draw_of_counts
from decidelang.accuracy.grades import Grades
from decidelang.core.errors import DecideError, Span, unknown
from decidelang.core.notes import Method, Note
from decidelang.core.result import Result
from decidelang.core.vector import Array
from decidelang.core.words import as_code, quoted
from decidelang.language.expressions import Scope
from decidelang.language.functions import FUNCTIONS
from decidelang.language.sweeps import Figure, Grid, Value, axes_of
from decidelang.plugin.rule import Rule
from decidelang.session.combination import Combination
from decidelang.session.dataset import Dataset
from decidelang.session.row_expression import RowExpression
from decidelang.stats.arithmetic import shares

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


class TableTest(NamedTuple):
    table: StatedTable
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, "Test"], at: Grid) -> Stated:
        names, cells, counted = self.table.standing(tests)
        present, absent = np.broadcast_to(shares(cells)[:, None], (2, len(at), cells.shape[1]))
        return Stated(Block(names, present, absent, draw=draw_of_counts(cells) if counted else None))


class ValidityTest(NamedTuple):
    """A predictor known only by its correlation with the outcome."""

    validity: Figure
    cost: Figure = 0.0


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


class WorldTest(NamedTuple):
    """A test whose figures differ from one simulated world to the next."""

    cost: Figure = 0.0


Test = FigureTest | TableTest | DeclaredTest | ValidityTest | DataTest | WorldTest


class Correlation(NamedTuple):
    """A pair's phi within each group (None: unstated), or over a whole sample whose base rate was `at`."""

    present: Figure | None = None
    absent: Figure | None = None
    overall: Figure | None = None
    at: Figure | None = None


class MovedRate(NamedTuple):
    """The population's base rate, and the likelihood ratio of being among the chosen rows, with its interval."""

    stated: Figure
    ratio: float
    low: float
    high: float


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
    moved_rate: MovedRate | None = None
    """Set while `base_rate` is that of the rows which `where` or `by` chose by a test's result."""
    costs: ErrorCosts | None = None
    tests: Mapping[str, Test] = field(default_factory=dict)
    correlations: Mapping[frozenset[str], Correlation] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    combinations: Mapping[str, Combination] = field(default_factory=dict)
    data: Dataset | None = None
    worlds: "Worlds | None" = None
    last: Result | None = None
    told: frozenset[Note] = frozenset()

    def test(self, name: str, span: Span | None = None) -> Test:
        if name in self.tests:
            return self.tests[name]
        column = self.data.fitting.table.find(name) if self.data else None
        if column is not None and not any(test.casefold() == name.casefold() for test in self.tests):
            remedy = f"Declare it first: {quoted(f'test {as_code(name)}')}."
            raise DecideError(f"`{name}` is a column, but not yet a test.", remedy, span)
        raise unknown("test", name, self.tests, span, f"Declare it first, as in `test {name} sens .9 spec .8`.")

    def cost_of(self, test: str) -> Figure:
        """What a test costs so far, which it keeps when it is declared again."""
        return self.tests[test].cost if test in self.tests else 0.0

    def scope(self, by_point: bool = False) -> Scope:
        table, weights = (self.data.fitting.table, self.data.fitting.weights) if self.data else (None, None)
        return Scope(FUNCTIONS, self.variables, self.axes, table, by_point=by_point, weights=weights)

    def dataset(self) -> Dataset:
        if self.data is None:
            raise DecideError("No data are loaded.", 'Load a file first: `load "study.csv"`.')
        return self.data

    @property
    def axes_in_use(self) -> frozenset[str]:
        """The axes that some declaration varies along."""
        declarations = [*self.tests.values(), *self.correlations.values(), self.costs or (), (self.base_rate,)]
        expressions = [test.expression for test in self.tests.values() if isinstance(test, DataTest)]
        figures = axes_of(figure for declaration in declarations for figure in declaration)
        return figures.union(*(expression.axes for expression in expressions))
