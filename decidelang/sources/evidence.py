"""What every kind of evidence offers."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import AMONG_DECIDED, STATISTICS, UNANSWERED, Figures, further_figures
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.core.labels import OUTCOME, UNLABELLED
from decidelang.core.notes import Method, Note, assumption
from decidelang.core.progress import tracked
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Array, cell_text
from decidelang.core.words import figure
from decidelang.core.yes_no import meanings
from decidelang.data.dataset import Outcome, RowExpression
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.grades import Grades
from decidelang.engine.intervals import Exact
from decidelang.language.sweeps import Grid, Swept
from decidelang.session.driver import possible_points, sweep_notes
from decidelang.session.models import Combination, NamedModel
from decidelang.session.naming import naming_of
from decidelang.session.state import State
from decidelang.sources.grading import grades_among
from decidelang.syntax.nodes import Binary, Literal, Name

if TYPE_CHECKING:
    from decidelang.accuracy.rule_learner import FittedRule


COMPLETE = "_complete"
"""Ends the name of a figure as it would be had every test given a result."""
Line = dict[str, float]
_WITHOUT_GAPS = ("sens", "spec", "loss", "cost")


class Batch(NamedTuple):
    """The joint table and the costs at some points of a sweep: their positions in the whole grid, and their axes.

    On data, rules are not fitted on `joint`: `fitted` gives each as it was learned.
    """

    points: Array
    at: Grid
    joint: Joint
    costs: Costs
    fitted: "Callable[[Combination], FittedRule] | None" = None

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
        if self.fitted is not None:
            rule = self.fitted(combination)
            decisions, fitted = rule.decide(rule.as_read(train)), rule.fitted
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
    """A model's figures, with a value for each point of the grid. `fitted` is set when there is one point."""

    model: NamedModel
    name: str
    figures: Figures
    scored: str
    fitted: Fitted | None = None


class Conditions:
    """The points of a sweep at which some tests are asked about, and what things cost there."""

    with_gaps = False
    """Whether any result is missing, or any predictor that is not imputed."""

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        self.state, self.tests, self.grid = state, tuple(tests), Grid.crossing(state.axes, axes)
        self.settings, self.stated_costs, self.outcome = state.settings, state.costs, outcome_name(state)

    @cached_property
    def possible(self) -> Array:
        """The points at which the declarations can hold."""
        return possible_points(self.state, self.grid)

    @cached_property
    def points(self) -> list[int]:
        return np.flatnonzero(self.possible).tolist()

    def costs(self, tests: Sequence[str], at: Grid) -> Costs:
        return self.state.costs_at(tests, at)

    @cached_property
    def all_costs(self) -> Costs:
        return self.costs(self.tests, self.grid)

    def sweep_notes(self) -> list[Note]:
        return sweep_notes(self.state, self.grid, self.possible)

    def cost_note(self) -> Note:
        if (stated := self.stated_costs) is None:
            return assumption("costs", "A miss and a false alarm count the same; `costs` changes that.")
        miss, alarm, other = ("as swept" if isinstance(each, Swept) else figure(each or 0, 6) for each in stated)
        undecided = "" if stated.inconclusive is None else f", an inconclusive result {other}"
        return assumption("costs", f"A miss costs {miss}, a false alarm {alarm}{undecided}.")


class Evidence(Conditions, ABC):
    """Tables, estimates and assumptions at every point of a sweep, wherever they come from."""

    on_cases = False
    """Whether the tables count cases, so that what is learned from them must be scored on others."""
    uncertain = False
    """Whether the figures have intervals."""
    is_biased = False
    """Whether the tables are distorted by whose outcome was checked."""

    def __init__(self, state: State, tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tests, axes)
        self.conditions: dict[str, str] = {}
        """What counts as positive, for the tests from data that are more than a yes/no column."""
        self._as_yes_no: set[str] = set()
        self._methods: dict[Method, None] = {}

    @cached_property
    def grades(self) -> dict[str, Grades]:
        return grades_among(self.state, self.tests)

    def used_by(self, combination: NamedModel) -> None:
        """A graded test's best cut is told only once a rule has taken it as yes or no."""
        graded = combination.rule.graded if self.grades and isinstance(combination, Combination) else True
        self._as_yes_no.update(() if graded is True else set(combination.tests) - set(graded or ()))

    @abstractmethod
    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        """The joint table of some tests, with any grades, at every possible point. From data, of those judged."""

    @abstractmethod
    def table_size(self, tests: Sequence[str]) -> float:
        """At most how many patterns, over all points, `batches` would give; infinite past the limit on tests."""

    def score(self, model: NamedModel, *, also: Sequence[str] = ()) -> Row:
        return self.scores([model], also)[0]

    def scores(
        self,
        models: Sequence[NamedModel],
        also: Sequence[str] = (),
        line: Callable[[NamedModel, int], Line | None] | None = None,
    ) -> list[Row]:
        """Each model's figures and any intervals, with `also` some of the `further_figures`.

        Uncertain ones are found a point at a time, as what is learned along a whole sweep would not fit in memory.
        Another `line` may stand in for the usual one; a model for which it gives None is left out.
        """
        if not self.uncertain:
            return [self.row(model, self._exact(model, also)) for model in models]
        line = line or partial(self.line, also=also)
        lines: dict[NamedModel, list[tuple[int, Line]]] = {model: [] for model in models}
        for point in tracked(self.points, "Sweeping"):
            for model in list(lines):
                if (found := line(model, point)) is None:
                    del lines[model]
                else:
                    lines[model].append((point, found))
        return [self.row(model, laid_out(lines[model], len(self.grid))) for model in lines]

    def _exact(self, model: NamedModel, also: Sequence[str]) -> Figures:
        figures = self.figures(model)
        further = further_figures(figures, self.base_rate) if also else {}
        return figures | {name: further[name] for name in also}

    def line(self, model: NamedModel, point: int, compared: bool = False, also: Sequence[str] = ()) -> Line:
        """A model's row of the table at one point. Unless `compared`, a test is scored on those it was meant for."""
        found, line = self.estimates(model, point, compared), Line()
        for name in (*STATISTICS, *also):
            line |= self.columns(name, found[name])
        return line

    @abstractmethod
    def row(self, model: NamedModel, figures: Figures) -> Row:
        """Its figures, with how they were scored."""

    @abstractmethod
    def figures(self, model: NamedModel) -> Figures:
        """At every point, with no need of intervals."""

    @abstractmethod
    def estimates(self, model: NamedModel, point: int, compared: bool = False) -> Mapping[str, Estimate]:
        """At one point, with the `further_figures`."""

    def differences(self, model: NamedModel, reference: NamedModel, point: int) -> Callable[[str], Estimate]:
        """By its name, each of a model's estimates less the reference's; unknown if they are among different people."""
        own, theirs = (self.estimates(each, point, True) for each in (model, reference))
        if model is reference:
            return lambda name: from_itself(own[name].value)
        abstain = own["inconclusive"].value + theirs["inconclusive"].value > 0
        return lambda name: UNKNOWN if abstain and name in AMONG_DECIDED else own[name] - theirs[name]

    def columns(self, name: str, estimate: Estimate) -> Line:
        """A figure and its limits, for a table. The methods then say how those were found."""
        self._methods |= dict.fromkeys(estimate.methods)
        return estimate.columns(name, self.settings.level)

    def columns_of(self, estimates: Mapping[str, Estimate]) -> Line:
        return {column: x for name, each in estimates.items() for column, x in self.columns(name, each).items()}

    @abstractmethod
    def calls_key(self, model: NamedModel, point: int) -> bytes:
        """The same for models that make the same calls at the same cost."""

    @abstractmethod
    def assumptions(self) -> list[Note]:
        """What the figures rest on."""

    @property
    @abstractmethod
    def base_rate(self) -> Array:
        """The base rate at each point."""

    @property
    def assumes_independence(self) -> bool:
        return False

    @property
    def proviso(self) -> str:
        """How a verdict must begin, if it rests on an assumption."""
        return "If the tests are independent, " if self.assumes_independence else ""

    def refuse_bias(self, consequence: str) -> None:
        return

    def learned_from(self, combination: Combination) -> Iterator[Batch]:
        """The tables that a rule is fitted on, at any cut-offs of its own."""
        return self.batches(combination.tests)

    def learned_cuts(self, model: NamedModel) -> set[str]:
        """The tests that it reads at a cut-off that was learned from cases."""
        return set()

    def has_own_cuts(self, combination: Combination) -> bool:
        """Whether it reads any test otherwise than the test's own cut-off does, or differs from group to group."""
        return False

    def cutoffs(self, combination: Combination | None = None) -> dict[str, Table]:
        """The table `cutoffs`, if any are learned: the tests' own, or a rule's."""
        return {}

    def check_reached(self, test: str, earlier: Mapping[str, bool | int]) -> None:
        """Refuse to read a test after these earlier results if who was given it depended on others."""
        return

    @abstractmethod
    def meanings(self, tests: Sequence[str]) -> Iterator[tuple[Batch, Figures]]:
        """Tables in which no case is read by a cut-off that was learned from it; and for each pattern, how likely it is
        in each group and what it says of the outcome."""

    def methods(self) -> list[Method]:
        """How the figures scored so far were found."""
        return list(self._methods)


class Objective(NamedTuple):
    """Loss; plus the cost of tests where errors have a price too; as if there were no gaps, unless those have one."""

    errors_priced: bool
    tests_priced: bool
    fills_gaps: bool = False

    @staticmethod
    def of(evidence: Conditions, compared: bool = False) -> "Objective":
        stated = evidence.stated_costs
        gaps_priced = stated is not None and stated.inconclusive is not None
        tests_priced = bool((evidence.all_costs.tests > 0).any())
        return Objective(stated is not None, tests_priced, compared and evidence.with_gaps and not gaps_priced)

    @property
    def counts_tests(self) -> bool:
        return self.errors_priced and self.tests_priced

    @property
    def names_winners(self) -> bool:
        """Where only the tests have a price, fewer errors may not be worth it."""
        return self.errors_priced or not self.tests_priced

    @property
    def name(self) -> str:
        """The column that the verdict rests on."""
        return self.column("total" if self.counts_tests else "loss")

    @property
    def words(self) -> str:
        return "loss plus cost of tests" if self.counts_tests else "loss"

    def column(self, figure: str) -> str:
        return f"{figure}_complete" if self.fills_gaps else figure

    def read(self, figures: Mapping[str, Array], answers_all: Array | bool = False) -> Figures:
        """A rule's figures as they are judged, with the deciding one as `objective`.

        Where a design leaves the figures without gaps unknowable, a rule that `answers_all` has no need of them.
        """
        judged = {name: figures[name] for name in (*_WITHOUT_GAPS, *UNANSWERED) if name in figures}
        if self.fills_gaps:
            for name in _WITHOUT_GAPS:
                complete = figures.get(f"{name}_complete", np.nan)
                judged[name] = np.where(np.isnan(complete) & (answers_all | (name == "cost")), figures[name], complete)
            judged |= dict.fromkeys(UNANSWERED, np.zeros_like(judged["loss"]))
        total = judged["loss"] + judged["cost"]
        return judged | {"total": total, "objective": total if self.counts_tests else judged["loss"]}


def from_itself(value: float) -> Estimate:
    """The difference of a figure from itself."""
    return Estimate(0.0, (Exact(0.0),)) if math.isfinite(value) else UNKNOWN


def laid_out(parts: Sequence[tuple[Array | int, Mapping[str, Any]]], points: int) -> Figures:
    """Figures found at some points, laid out over the whole grid with NaN elsewhere."""
    whole: Figures = {}
    for where, figures in parts:
        for name, values in figures.items():
            if name not in whole:
                whole[name] = np.full(points, np.nan)
            whole[name][where] = values
    return whole


_RESULT_OF = re.compile(r"(?:(.+?)[ _.])?results?", re.IGNORECASE)


def outcome_name(state: State) -> str:
    """Words that can follow "with" and "without": `sepsis` for both `sepsis == 1` and `diagnosis == "sepsis"`."""
    outcome = (state.data.outcome or state.data.judging.criterion) if state.data else None
    if label := state.labels.get(OUTCOME, UNLABELLED).text:
        return label
    if isinstance(outcome, Outcome) and (follow_up := outcome.follow_up):
        return f"{_event_name(state, outcome)} by {follow_up.written}"
    return "the condition" if outcome is None else _event_name(state, outcome)


def _event_name(state: State, outcome: RowExpression) -> str:
    node = outcome.node
    if isinstance(node, Name):
        return _of_column(node.name)
    if isinstance(node, Binary) and node.operator == "==" and isinstance(node.left, Name):
        value = node.right.value if isinstance(node.right, Literal) else None
        value = naming_of(state).labels.get(node.left.name, UNLABELLED).values.get(cell_text(value), value)
        if value == 1 or (isinstance(value, str) and meanings([value]) == [POSITIVE]):
            return _of_column(node.left.name)
        if isinstance(value, str) and len(value) > 2:
            return value
    return outcome.text


def _of_column(name: str) -> str:
    """People "without PCR result" would be those who were never tested."""
    named = _RESULT_OF.fullmatch(name)
    return name if named is None else f"a positive {named[1]}" if named[1] else "the condition"
