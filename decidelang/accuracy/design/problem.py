"""What a design is asked to do, and what each move costs in each state of knowledge."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design.lattice import Level, count_states, lattice, totals
from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import CALLS, Figures, figures
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import MISSING, Array
from decidelang.stats.arithmetic import shares

MAX_TESTS = 12
MAX_STATES = 3**MAX_TESTS
MAX_TESTS_WITH_TARGETS = 6
DEPTH_ON_DATA = 3
MIN_CASES = 10
STANDARD_ERRORS = 0.5
"""On data, what a test must gain to be given, in standard errors of the loss in its smaller branch."""

EXITS = len(CALLS)
"""A move is a place in CALLS, or this plus one of a level's options."""


class Goal(NamedTuple):
    """`targets` pairs sens, spec, ppv or npv with its least value; `inconclusive` caps the share with no answer.

    `without` leaves one test out. `thrift` puts its own weight on the cost of testing, to trace the frontier.
    """

    targets: tuple[tuple[str, float], ...] = ()
    inconclusive: float | None = None
    depth: int | None = None
    min_cases: int = MIN_CASES
    without: int | None = None
    thrift: float | None = None

    @property
    def constrained(self) -> bool:
        return bool(self.targets or self.inconclusive)

    @property
    def abstains(self) -> bool:
        return not self.targets if self.inconclusive is None else self.inconclusive > 0

    @property
    def gaps_are_errors(self) -> bool:
        """With targets and no word on inconclusive results, the targets must hold even if each missing one is wrong."""
        return bool(self.targets) and self.inconclusive is None

    def deepest(self, tests: int, on_data: bool) -> int:
        return min(tests, self.depth or (DEPTH_ON_DATA if on_data else tests))

    def check_size(self, tests: int, on_data: bool) -> None:
        if self.constrained and tests > MAX_TESTS_WITH_TARGETS:
            asked = "targets" if self.targets else "a cap on inconclusive results"
            raise NotApplicable(
                f"{tests} tests are past the limit of {MAX_TESTS_WITH_TARGETS} for a design with {asked}.",
                "Name fewer tests, or say what errors cost instead: `costs miss ... false_alarm ...`.",
            )
        depth = self.deepest(tests, on_data)
        if count_states(tests, depth) > MAX_STATES:
            fits = max(cap for cap in range(depth) if count_states(tests, cap) <= MAX_STATES)
            raise NotApplicable(
                f"{tests} tests are past the limit of {MAX_TESTS} for a design that may give a person {depth} of them.",
                f"Name fewer tests, or cap the tests that a person gets with `depth {fits}` or less.",
            )


class Plan(NamedTuple):
    """A design for each point: `trees[which[point]]`.

    `calls` is (2, points, CALLS): the share of all people who get each call, with the target and without. `given` is
    (points, tests): the share given each test. Someone with a missing result counts as inconclusive from there on.
    """

    trees: list[Tree]
    which: Array
    calls: Array
    given: Array

    @staticmethod
    def joined(plans: "list[Plan]") -> "Plan":
        """The plans' points one after another, with each tree that some point has listed once."""
        places: dict[Tree, int] = {}
        which = []
        for plan in plans:
            used, place = np.unique(plan.which, return_inverse=True)
            which.append(np.array([places.setdefault(plan.trees[tree], len(places)) for tree in used])[place])
        calls, given = np.concatenate([p.calls for p in plans], axis=1), np.concatenate([p.given for p in plans])
        return Plan(list(places), np.concatenate(which), calls, given)

    def with_gaps_as_errors(self) -> "Plan":
        moved = np.array([[[0, 1, -1]], [[1, 0, -1]]]) * self.calls[..., 2:]
        return self._replace(calls=self.calls + moved)

    def figures(self, base_rate: Array, costs: Costs) -> Figures:
        usage = {"tests_used": self.given.sum(-1), "cost": (self.given * costs.tests).sum(-1)}
        return figures(shares(self.calls[0]), shares(self.calls[1]), base_rate, costs) | usage


class Proof(NamedTuple):
    """`shortfall` is the most by which a target is missed. Unless `proven`, a better design may exist, but none costs
    less than `bound`."""

    shortfall: float = 0.0
    proven: bool = True
    bound: float = math.nan


@dataclass(frozen=True, eq=False)
class Problem:
    """A batch of tables. An array over states is (states, points)."""

    joint: Joint
    costs: Costs
    goal: Goal
    whole: "Problem | None" = None
    """The same problem with no test left out, whose sums can be reused."""

    @cached_property
    def columns(self) -> Array:
        """The tests that may be given."""
        return np.array([test for test in range(len(self.joint.tests)) if test != self.goal.without], dtype=int)

    @property
    def on_data(self) -> bool:
        return self.joint.cases is not None

    @property
    def depth(self) -> int:
        return self.goal.deepest(len(self.columns), self.on_data)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return lattice(len(self.columns), self.depth)

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.joint.patterns == MISSING).any())

    @cached_property
    def amounts(self) -> list[Array]:
        """For each level, the share of all people in each state with the target and without; on data, the cases too."""
        if self.whole is not None and self.depth < self.whole.depth:
            return [*map(self._without_the_test, self.whole.amounts[: self.depth + 1], range(self.depth + 1))]
        joint = self.joint
        kinds = [joint.with_target, joint.without_target]
        if self.on_data:
            kinds += [*joint.pattern_cases.swapaxes(0, 1)]
        return totals(joint.patterns[:, self.columns], np.stack(kinds), self.depth)

    def _without_the_test(self, amounts: Array, given: int) -> Array:
        assert self.whole is not None
        lacking = (self.whole.levels[given].tests == self.goal.without).any(0)
        by_set = amounts.reshape(len(amounts), -1, 2**given * len(self.joint))
        return by_set.compress(lacking, axis=1).reshape(len(amounts), -1, len(self.joint))

    @cached_property
    def people(self) -> list[Array]:
        return [amount[0] + amount[1] for amount in self.amounts]

    @cached_property
    def viable(self) -> list[Array]:
        """The states that a design may lead to: those that occur or, on data, that hold enough cases."""
        enough = [
            amount[2] + amount[3] > self.goal.min_cases - 0.5 if self.on_data else people > 0
            for amount, people in zip(self.amounts, self.people)
        ]
        return [np.ones_like(enough[0]), *enough[1:]]

    def exit_losses(self, present: Array, absent: Array, points: Array | slice = slice(None)) -> list[Array]:
        """The loss of making each of CALLS."""
        costs = self.costs[points]
        undecided = costs.inconclusive if self.goal.abstains else costs.miss + costs.false_alarm
        return [absent * costs.false_alarm, present * costs.miss, (present + absent) * undecided]

    @cached_property
    def stopping(self) -> list[Array]:
        """The loss of the best call in each state; infinite where a design may not lead."""
        losses = []
        for amount, viable in zip(self.amounts, self.viable):
            least, *others = self.exit_losses(amount[0], amount[1])
            for other in others:
                np.minimum(least, other, out=least)
            least[~viable] = np.inf
            losses.append(least)
        return losses

    def gaps(self, given: int) -> Array:
        """(2, options, states, points): the people with the target and without for whom a test has no result."""
        level, here, below = self.levels[given], self.amounts[given][:2], self.amounts[given + 1][:2]
        lost = here[:, None] - below[:, level.positive] - below[:, level.negative]
        return np.where(lost > 1e-13 * here[:, None], lost, 0.0)

    def hurdles(self, given: int) -> Array:
        """On data, (options, states, points): the gain that a test must show, so that a design does not chase noise."""
        level, (present, absent, cases_present, cases_absent) = self.levels[given], self.amounts[given + 1]
        error = np.sqrt(
            (present * self.costs.miss) ** 2 / np.maximum(cases_present, 1)
            + (absent * self.costs.false_alarm) ** 2 / np.maximum(cases_absent, 1)
        )
        error *= np.sqrt(self.joint.design_effect)
        return STANDARD_ERRORS * np.minimum(error[level.positive], error[level.negative])

    @cached_property
    def friction(self) -> list[Array] | None:
        """On data, what each option costs besides its price: its hurdle, and its missing results."""
        if not self.on_data:
            return None
        frictions = [self.hurdles(given) for given in range(self.depth)]
        for given, friction in enumerate(frictions) if self.has_gaps else ():
            undecided = self.gaps(given).sum(0)
            friction += undecided * self.costs.inconclusive if self.goal.abstains else np.where(undecided, np.inf, 0)
        return frictions

    def follow(self, choose: Callable[[int, Array, Array], Array]) -> Plan:
        """The designs that make the move `choose(level, states, points)` in each state that they reach."""
        size = len(self.joint)
        calls, given = np.zeros((2, size, EXITS)), np.zeros((size, len(self.joint.tests)))
        states, points, route = np.zeros(size, dtype=int), np.arange(size), []
        for depth in range(self.depth + 1):
            moves = choose(depth, states, points)
            ends, here = moves < EXITS, self.amounts[depth][:2, states, points]
            for group in range(2):
                np.add.at(calls[group], (points[ends], moves[ends]), here[group, ends])
            if ends.all():
                route.append((moves, moves[:0]))
                break
            level, options, states, points = self.levels[depth], moves[~ends] - EXITS, states[~ends], points[~ends]
            tests = self.columns[level.tests[options, states >> depth]]
            np.add.at(given, (points, tests), here[:, ~ends].sum(0))
            route.append((moves, tests))
            states = np.concatenate([level.positive[options, states], level.negative[options, states]])
            points = np.tile(points, 2)
        if self.has_gaps:
            calls[..., 2] = (self.amounts[0][:2, 0] - calls[..., :2].sum(-1)).round(13).clip(0)
        return Plan(*_grown(route), calls, given)


def _grown(route: list[tuple[Array, Array]]) -> tuple[list[Tree], Array]:
    """The distinct trees, built from the last level up, and which of them each point has."""
    trees: list[Tree] = []
    which = np.zeros(0, dtype=int)
    for moves, tests in reversed(route):
        size = max(1, len(trees))
        keys, which_step = np.unique((tests * size + which[: len(tests)]) * size + which[len(tests) :], True, True)[::2]
        steps = [Step(key // size**2, trees[key // size % size], trees[key % size]) for key in keys.tolist()]
        trees, which = [*CALLS, *steps], moves.copy()
        which[moves >= EXITS] = EXITS + which_step
    return trees, which
