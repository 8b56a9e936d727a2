"""What every kind of evidence offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import MAX_COST, Costs
from decidelang.accuracy.grades import Grades
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, warning
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import figure
from decidelang.language.sweeps import Figure, Grid, Swept
from decidelang.session.combination import Combination
from decidelang.session.grading import grades_among
from decidelang.session.outcome_name import outcome_name
from decidelang.session.state import ErrorCosts, State


class Batch(NamedTuple):
    """The joint table and the costs at some points of a sweep: their positions in the whole grid, and their axes.

    Rules are fitted on `joint` too, unless that is a validation file's; then `train` is the fitting file's.
    """

    points: Array
    at: Grid
    joint: Joint
    costs: Costs
    train: Joint | None = None

    def strategy(self, combination: Combination, points: slice = slice(None)) -> Strategy:
        """As at the first of some points. A rule that wants yes or no reads each graded test at its best cut."""
        strategy = combination.strategy(self.at[points])
        if not self.joint.grades:
            return strategy
        from decidelang.accuracy.best_cuts import at_best_cuts

        return at_best_cuts(strategy, self.joint)

    def fit(self, combination: Combination) -> tuple[Decisions, Fitted]:
        """A combination's decisions on this table's patterns, with a batch axis of this batch's length or 1."""
        train, went = self.joint.margin(combination.tests)
        costs = self.costs.of_tests([self.joint.tests.index(test) for test in combination.tests])
        if self.train is not None:
            fitting = self.train.margin(combination.tests)[0]
            decisions, fitted = self.strategy(combination).apply(fitting, costs, train.patterns)
        elif combination.axes:
            points = [slice(point, point + 1) for point in range(len(train))]
            fits = [self.strategy(combination, point).apply(train[point], costs[point]) for point in points]
            decisions, fitted = Decisions.stacked([made for made, _ in fits], len(train.tests)), fits[-1][1]
        else:
            decisions, fitted = self.strategy(combination).apply(train, costs)
        if train is not self.joint:
            decisions = Decisions(decisions.calls[:, went], None if decisions.used is None else decisions.used[:, went])
        return decisions, fitted

    def calls(self, combination: Combination) -> Array:
        return np.broadcast_to(self.fit(combination)[0].calls, self.joint.present.shape)


@dataclass(eq=False)
class Row:
    """A combination's figures, with a value for each point of the grid. `fitted` is set when there is one point."""

    combination: Combination
    name: str
    figures: Figures
    scored: str
    fitted: Fitted | None = None


class Evidence(ABC):
    """Tables, draws, scores and assumptions, wherever they come from."""

    on_cases = False
    """Whether the tables count cases, so that what is learned from them must be scored on others."""
    validated = False
    tests_follow_sweep = False

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        self._state = state
        self.settings, self.stated_costs, self.outcome = state.settings, state.costs, outcome_name(state)
        self.tests = tuple(tests)
        self._as_yes_no: set[str] = set()
        self.grid = Grid.crossing(state.axes, axes)

    @cached_property
    def grades(self) -> dict[str, Grades]:
        return grades_among(self._state, self.tests)

    def used_by(self, combination: Combination) -> None:
        """A graded test's best cut is told only once a rule has taken it as yes or no."""
        graded = combination.rule.graded if self.grades else True
        self._as_yes_no.update(() if graded is True else set(combination.tests) - set(graded or ()))

    @abstractmethod
    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        """The joint table of some tests, with any grades, at every possible point. From data, of all cases."""

    def scored_batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        """As `batches`, but of the validation file if there is one."""
        return self.batches(tests)

    @abstractmethod
    def table_size(self, tests: Sequence[str]) -> float:
        """At most how many patterns, over all points, `batches` would give; infinite past the limit on tests."""

    @abstractmethod
    def score(self, combination: Combination, reference: Combination | None = None) -> Row:
        """A combination's figures, and its differences from the reference if there is one."""

    def drawn(self, combination: Combination, point: int) -> Figures:
        """A combination's figures in each resample, which is the same for every combination; none if they are exact."""
        return {}

    def along(self, axis: str, values: Array, combinations: Sequence[Combination]) -> "Evidence":
        """The evidence about some combinations at other values of one axis."""
        axes = self._state.axes_in_use.union(*(combination.axes for combination in combinations))
        return type(self)(replace(self._state, axes={**self._state.axes, axis: values}), self.tests, axes)

    def at_point(self, point: int, repeats: int) -> "Evidence":
        """The evidence at one point of the sweep, with another number of repeats of any cross-validation."""
        axes, settings = {**self._state.axes, **self.grid.point(point).points}, self.settings._replace(repeats=repeats)
        return type(self)(replace(self._state, axes=axes, settings=settings), self.tests, frozenset(self.grid.points))

    @property
    def conditions(self) -> dict[str, str]:
        """What counts as positive, for the tests from data that are more than a yes/no column."""
        return {}

    @abstractmethod
    def assumptions(self) -> list[Note]:
        """What the figures rest on."""

    @property
    @abstractmethod
    def base_rate(self) -> Array:
        """The base rate at each point."""

    @cached_property
    def possible(self) -> Array:
        """The points at which the declarations can hold."""
        possible = self._consistent() & self._sensible(self.grid)
        if not possible.any():
            raise DecideError("The declarations are impossible at every point of the sweep.", "Check them with `show`.")
        return possible

    def _consistent(self) -> Array:
        """The points at which the tests' own figures can hold together."""
        return np.ones(len(self.grid), dtype=bool)

    @property
    def assumes_independence(self) -> bool:
        return False

    @property
    def proviso(self) -> str:
        """How a verdict must begin, if it rests on an assumption."""
        return "If the tests are independent, " if self.assumes_independence else ""

    @property
    def extra(self) -> dict[str, Table]:
        return {}

    @property
    def biased(self) -> bool:
        """Whether the tables that `batches` gives are distorted by whose outcome was checked."""
        return False

    def with_cuts_of(self, combination: Combination) -> "Evidence":
        """The evidence with the cut-offs that a design chooses; this very one if they are the tests' own."""
        return self

    def check_reached(self, test: str, earlier: Mapping[str, bool | int]) -> None:
        """Refuse to read a test after these earlier results if who was given it depended on others."""
        return

    def unseen_batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        """As `scored_batches`, with no case read by a cut-off that was learned from it."""
        return self.scored_batches(tests)

    def meaning(self, batch: Batch) -> Figures:
        """How likely each pattern of an unseen batch is in each group, and what it says about the target."""
        joint = batch.joint
        return {"present": joint.present, "absent": joint.absent, "posterior": joint.posterior, "naive": joint.naive}

    def costs(self, tests: Sequence[str], at: Grid) -> Costs:
        stated = self._state.costs or ErrorCosts()
        miss, false_alarm = at.numbers(stated.miss), at.numbers(stated.false_alarm)
        inconclusive = np.minimum(miss, false_alarm) if stated.inconclusive is None else at.numbers(stated.inconclusive)
        prices = np.column_stack([at.numbers(self._state.tests[test].cost) for test in tests])
        return Costs(miss, false_alarm, inconclusive, prices, self.stated_costs is not None)

    def _sensible(self, at: Grid) -> Array:
        """The points at which the stated base rate and costs lie within their ranges."""
        costs = self.costs(self.tests, at)
        prices = np.column_stack([costs.miss, costs.false_alarm, costs.inconclusive, costs.tests])
        rate = at.numbers(0.5 if self._state.base_rate is None else self._state.base_rate)
        return ((prices >= 0) & (prices <= MAX_COST)).all(1) & (prices[:, :2] > 0).all(1) & (rate > 0) & (rate < 1)

    def methods(self) -> list[Method]:
        """How the figures scored so far were found."""
        return []

    def sweep_notes(self) -> list[Note]:
        impossible, variables = np.flatnonzero(~self.possible), self._state.variables
        notes = [
            warning("unused_axis", f"Nothing here uses the axis `{name}`.")
            for name in self._state.axes
            if name not in self.grid.points and isinstance(variables.get(name), Swept)
        ]
        if len(impossible):
            where = f"{len(impossible):,} of the {len(self.grid):,} points, first at {self.grid.label(impossible[0])}"
            notes.append(warning("impossible_points", f"The declarations are impossible at {where}; those are NA."))
        return notes

    def cost_note(self) -> Note:
        stated = self.stated_costs
        if stated is None:
            return assumption("costs", "A miss and a false alarm count the same; `costs` changes that.")
        undecided = "" if stated.inconclusive is None else f", an inconclusive result {_amount(stated.inconclusive)}"
        text = f"A miss costs {_amount(stated.miss)}, a false alarm {_amount(stated.false_alarm)}{undecided}."
        return assumption("costs", text)


def _amount(cost: Figure) -> str:
    return "as swept" if isinstance(cost, Swept) else figure(cost, 6)


def spread(parts: Sequence[tuple[Array, Figures]], points: int) -> Figures:
    """Figures found at some points, laid out over the whole grid with NaN elsewhere."""
    whole: Figures = {}
    for where, figures in parts:
        for name, values in figures.items():
            if name not in whole:
                whole[name] = np.full(points, np.nan)
            whole[name][where] = values
    return whole
