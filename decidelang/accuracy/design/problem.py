"""What each move costs in each state of knowledge."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial, reduce
from hashlib import blake2b
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.lattice import lattice, runs_of, totals
from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import CALLS, Figures, figures
from decidelang.core.vector import MISSING, Array
from decidelang.stats.arithmetic import ratio, shares
from decidelang.stats.rows import distinct_rows

Kept = TypeVar("Kept")


class Memo(Generic[Kept]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, Kept] = {}

    def recall(self, label: Hashable, arrays: Iterable[Any], work_out: Callable[[], Kept]) -> Kept:
        parts = (None if part is None else np.ascontiguousarray(part) for part in arrays)
        key = label, *(None if part is None else (part.shape, blake2b(part.data).digest()) for part in parts)
        found = self._kept[key] = self._kept.pop(key) if key in self._kept else work_out()
        if len(self._kept) > self._size:
            del self._kept[next(iter(self._kept))]
        return found


STANDARD_ERRORS = 0.5
"""On data, what a test must gain to be given, in standard errors of the loss in each branch but its largest."""

EXITS = len(CALLS)
"""A move is a place in CALLS, or this plus one of a level's options."""
_TO_ERRORS = np.array([[[0, 1, -1]], [[1, 0, -1]]])
"""Moves inconclusive calls to negative in those with the target, and to positive in the rest."""
_SUMS_OF_CASES: Memo[list[Array]] = Memo(12)
"""A sweep of costs or base rates leaves the folds' tables as they are."""


class Proof(NamedTuple):
    """`shortfall` is the most by which a target is missed. Unless `proven`, a better design may exist, but none costs
    less than `bound`."""

    shortfall: float = 0.0
    proven: bool = True
    bound: float = math.nan


class Designs(NamedTuple):
    """A design for each point: `trees[which[point]]`.

    `calls` is (2, points, CALLS): the share of all people who get each call, with the target and without. `given` is
    (points, tests): the share given each test. Someone with a missing result counts as inconclusive from there on.
    """

    trees: list[Tree]
    which: Array
    calls: Array
    given: Array
    proofs: list[Proof]

    @staticmethod
    def joined(parts: "list[Designs]") -> "Designs":
        """The parts' points one after another, with each tree that some point has listed once."""
        places: dict[Tree, int] = {}
        which = []
        for part in parts:
            used, place = np.unique(part.which, return_inverse=True)
            which.append(np.array([places.setdefault(part.trees[tree], len(places)) for tree in used])[place])
        calls, given = np.hstack([part.calls for part in parts]), np.vstack([part.given for part in parts])
        return Designs([*places], np.hstack(which), calls, given, [proof for part in parts for proof in part.proofs])

    @property
    def first(self) -> Tree:
        return self.trees[self.which[0]]

    def figures(self, base_rate: Array, costs: Costs, gaps_are_errors: bool = False) -> Figures:
        calls = self.calls + _TO_ERRORS * self.calls[..., 2:] if gaps_are_errors else self.calls
        usage = {"tests_used": self.given.sum(-1), "cost": (self.given * costs.tests).sum(-1)}
        return figures(shares(calls[0]), shares(calls[1]), base_rate, costs) | usage

    def shrinkage(self, joint: Joint, costs: Costs, unseen: Array) -> Array:
        """The share of its Youden index on the table it came from that each keeps, given that on `unseen` cases."""
        return np.nan_to_num(ratio(unseen, self.figures(joint.base_rate, costs)["youden"]), nan=1).clip(0, 1)


class Problem:
    """A batch of tables, whose `columns` are the tests that may be given. An array over states is (states, points)."""

    def __init__(self, joint: Joint, costs: Costs, goal: Goal) -> None:
        self.joint, self.costs, self.goal, sizes = joint, costs, goal, joint.sizes
        self.on_data, self.has_gaps = joint.cases is not None, bool((joint.patterns == MISSING).any())
        self.columns = np.array([test for test in range(len(sizes)) if test != goal.without], dtype=int)
        self.runs = tuple(runs_of(sizes[test], self.on_data) for test in self.columns)
        self.depth = goal.deepest(len(self.columns), self.on_data)
        self.levels = lattice(self.runs, self.depth)

    def __getitem__(self, points: slice) -> "Problem":
        return Problem(self.joint[points], self.costs[points], self.goal)

    @cached_property
    def amounts(self) -> list[Array]:
        """For each level, the share of all people in each state with the target and without; on data, the cases too."""
        joint = self.joint
        patterns = joint.patterns[:, self.columns]
        if joint.cases is None:
            return totals(patterns, np.stack([joint.with_target, joint.without_target]), self.runs, self.depth)
        kinds = np.stack([joint.present, joint.absent, *(() if joint.counts is None else joint.counts.swapaxes(0, 1))])
        summing = partial(totals, patterns, kinds, self.runs, self.depth)
        scale = [joint.base_rate, 1 - joint.base_rate, *(joint.cases if joint.counts is None else joint.cases**0).T]
        sums = _SUMS_OF_CASES.recall((self.runs, self.depth), (patterns, kinds), summing)
        return [level[[0, 1, -2, -1]] * np.array(scale)[:, None] for level in sums]

    @cached_property
    def people(self) -> list[Array]:
        return [amount[0] + amount[1] for amount in self.amounts]

    @cached_property
    def viable(self) -> list[Array]:
        """The states that a design may lead to: those that occur or, on data, that hold enough independent cases."""
        held, fewest = (slice(2, 4), self.goal.min_cases - 0.5) if self.on_data else (slice(2), 0)
        enough = [amount[held].sum(0) > fewest * self.joint.design_effect for amount in self.amounts]
        for level in enough:
            level[-1] = True
        return [np.ones_like(enough[0]), *enough[1:]]

    def exit_losses(self, present: Array, absent: Array, points: Array | slice = slice(None)) -> list[Array]:
        """The loss of making each of CALLS."""
        costs = self.costs[points]
        undecided = costs.inconclusive if self.goal.cap else costs.miss + costs.false_alarm
        return [absent * costs.false_alarm, present * costs.miss, (present + absent) * undecided]

    @cached_property
    def stopping(self) -> list[Array]:
        """The loss of the best call in each state; infinite where a design may not lead."""
        least = (reduce(np.minimum, self.exit_losses(amount[0], amount[1])) for amount in self.amounts)
        return [np.where(viable, loss, np.inf) for viable, loss in zip(self.viable, least)]

    def gaps(self, given: int) -> Array:
        """(2, options, states, points): the people with the target and without for whom a test has no result."""
        level, here, below = self.levels[given], self.amounts[given][:2], self.amounts[given + 1][:2]
        lost = reduce(np.subtract, (below[:, branch] for branch in level.onward), here[:, None])
        return np.where(lost > 1e-13 * here[:, None], lost, 0.0)

    def hurdles(self, given: int) -> Array:
        """On data, (options, states, points): the gain that a test must show, so that a design does not chase noise."""
        amounts, prices = self.amounts[given + 1], np.array([self.costs.miss, self.costs.false_alarm])[:, None]
        error = np.sqrt(((amounts[:2] * prices) ** 2 / np.maximum(amounts[2:], 1)).sum(0) * self.joint.design_effect)
        in_branches = error.take(self.levels[given].onward, 0)
        return STANDARD_ERRORS * (in_branches.sum(0) - in_branches.max(0))

    @cached_property
    def friction(self) -> list[Array] | None:
        """On data, what each option costs besides its price: its hurdle, and its missing results."""
        if not self.on_data:
            return None
        frictions = [self.hurdles(given) for given in range(self.depth)]
        for given, friction in enumerate(frictions) if self.has_gaps else ():
            undecided = self.gaps(given).sum(0)
            friction += undecided * self.costs.inconclusive if self.goal.cap else np.where(undecided, np.inf, 0)
        return frictions

    def follow(self, choose: Callable[[int, Array, Array], Array], proofs: list[Proof]) -> Designs:
        """The designs that make the move `choose(level, states, points)` in each state that they reach."""
        size = len(self.joint)
        calls, given = np.zeros((2, size, EXITS)), np.zeros((size, len(self.joint.tests)))
        states, points, route = np.zeros(size, dtype=int), np.arange(size), []
        for depth in range(self.depth + 1):
            moves = choose(depth, states, points)
            ends, here = moves < EXITS, self.amounts[depth][:2, states, points]
            np.add.at(calls, (np.arange(2)[:, None], points[ends], moves[ends]), here[:, ends])
            if ends.all():
                route.append((moves, moves[:0], moves[:0]))
                break
            level, options, states, points = self.levels[depth], moves[~ends] - EXITS, states[~ends], points[~ends]
            tests = self.columns[level.tests[options, level.sets[states]]]
            np.add.at(given, (points, tests), here[:, ~ends].sum(0))
            route.append((moves, tests, level.cuts[options, level.sets[states]]))
            states, points = level.onward[:, options, states].ravel(), np.tile(points, len(level.onward))
        if self.has_gaps:
            calls[..., 2] = (self.amounts[0][:2, 0] - calls[..., :2].sum(-1)).round(13).clip(0)
        return Designs(*_grown(route), calls, given, proofs)


def _grown(route: list[tuple[Array, Array, Array]]) -> tuple[list[Tree], Array]:
    """The distinct trees, built from the last level up, and which of them each point has."""
    trees: list[Tree] = []
    which = np.zeros(0, dtype=int)
    for moves, tests, cuts in reversed(route):
        below, steps, which_step = which.reshape(-1, max(1, len(tests))), [], tests
        if len(tests):
            first, which_step = distinct_rows((part, int(part.max()) + 1) for part in (tests, cuts, *below))
            parts = zip(tests[first].tolist(), cuts[first].tolist(), below.T[first].tolist())
            steps = [Step.of(test, own, [trees[tree] for tree in branches]) for test, own, branches in parts]
        trees, which = [*CALLS, *steps], moves.copy()
        which[moves >= EXITS] = EXITS + which_step
    return trees, which
