"""The design at every point of a sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.find import find
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.problem import Found, Plan, Problem, Proof
from decidelang.accuracy.design.tree import Tree, tests_in
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, TOLERANCE, Array, Vector
from decidelang.session.models import Combination
from decidelang.sources.declared import Declared
from decidelang.sources.evidence import Batch, Evidence, Row
from decidelang.stats.arithmetic import ratio
from decidelang.topics.design.as_rule import goal_at
from decidelang.topics.design.chart import Flow, exits, flow_of


class DesignedBatch(NamedTuple):
    """Some points that share a goal, and the designs found there."""

    batch: Batch
    goal: Goal
    found: Found

    def problem(self, place: int) -> Problem:
        return Problem(self.batch.joint[place : place + 1], self.batch.costs[place : place + 1], self.goal)


class DesignsFound:
    """`trees` are the distinct designs in order of appearance; `which` is each point's, or -1 if it is impossible.

    `cuts` has, for each design, the learned cut-offs of the tests that it gives. One tree at other cut-offs is another
    design.
    """

    def __init__(self, evidence: Evidence, made: Combination, row: Row) -> None:
        self.made, self.cutoffs = made, evidence.cutoffs(made).get("cutoffs")
        self.evidence, self.row, self.grid = evidence, row, evidence.grid
        self.parts = list(self._parts())
        self.grades = self.parts[0].batch.joint.grades
        self.which = np.full(len(self.grid), -1)
        self.proofs = [Proof()] * len(self.grid)
        self.flows: list[tuple[Array, Flow]] = []
        numbers: dict[tuple[Tree, tuple[tuple[str, str], ...]], int] = {}
        learned = _learned_cuts(evidence, self.cutoffs)
        for batch, _, (plan, proofs) in self.parts:
            held, shown = self._held(plan, batch), self._without_optimism(batch)
            for tree in dict.fromkeys(plan.which.tolist()):
                places = np.flatnonzero(plan.which == tree)
                here, tests = learned.get(int(batch.points[0]), {}), batch.joint.tests
                cuts = tuple((tests[n], here[tests[n]]) for n in sorted(tests_in(plan.trees[tree])) if tests[n] in here)
                self.which[batch.points[places]] = numbers.setdefault((plan.trees[tree], cuts), len(numbers))
                self.flows.append((batch.points[places], flow_of(plan.trees[tree], shown[places], held[places])))
            for point, proof in zip(batch.points.tolist(), proofs):
                self.proofs[point] = proof
        self.trees, self.cuts = [tree for tree, _ in numbers], [dict(cuts) for _, cuts in numbers]

    def _parts(self) -> Iterator[DesignedBatch]:
        combination = self.made
        for whole in self.evidence.learned_from(combination):
            fitted = whole.fitted(combination).fitted if whole.fitted else self.row.fitted
            for which in [slice(n, n + 1) for n in range(len(whole.points))] if combination.axes else [slice(None)]:
                batch = Batch(whole.points[which], whole.at[which], whole.joint[which], whole.costs[which])
                goal = goal_at(combination, batch.at)
                yield DesignedBatch(batch, goal, fitted.search if fitted else find(batch.joint, batch.costs, goal))

    def _without_optimism(self, batch: Batch) -> Joint:
        """The tables that a design from uncertain figures is scored on."""
        chosen = self.evidence.chosen(self.made) if isinstance(self.evidence, Declared) else {}
        if not any(each.corrected for each in chosen.values()):
            return batch.joint
        tables = [chosen[point].table for point in batch.points.tolist()]
        return replace(
            batch.joint, present=np.vstack([t.present for t in tables]), absent=np.vstack([t.absent for t in tables])
        )

    def _held(self, plan: Plan, batch: Batch) -> Array:
        """At each point, the share of the design's Youden index on its own cases that it keeps on unseen ones."""
        if not self.on_data:
            return np.ones(len(batch.points))
        fitted = plan.figures(batch.joint.base_rate, batch.costs)["youden"]
        return np.nan_to_num(ratio(self.row.figures["youden"][batch.points], fitted), nan=1).clip(0, 1)

    @property
    def on_data(self) -> bool:
        return self.parts[0].batch.joint.cases is not None

    @property
    def gappy(self) -> list[str]:
        """The tests that some cases have no result for."""
        joint = self.parts[0].batch.joint
        return [test for test, column in zip(joint.tests, joint.patterns.T) if (column == MISSING).any()]

    def meets_targets(self) -> list[bool]:
        """At each point. On data they must also hold on unseen cases."""
        met = [not proof.shortfall for proof in self.proofs]
        for part in self.parts if self.on_data else ():
            for point in part.batch.points.tolist():
                met[point] &= not missed_targets(part.goal, self.row.figures, point)
        return met

    def where(self, truths: Sequence[bool]) -> Vector:
        """A column that is NA at the impossible points."""
        return Vector("logical", np.where(self.which < 0, np.int8(MISSING), np.array(truths, dtype=np.int8)))

    def first_flow(self, design: int) -> tuple[int, Flow]:
        """The first point that has a design, and the flow whose first place is that point."""
        return next((int(points[0]), flow) for points, flow in self.flows if self.which[points[0]] == design)

    def exits(self) -> Table:
        ends = [(points, path, end) for points, flow in self.flows for path, end in exits(flow)]
        end_of_row = np.repeat(np.arange(len(ends)), [len(points) for points, _, _ in ends])
        columns = {
            "path": Vector.of([path for _, path, _ in ends]).take(end_of_row),
            "decision": Vector.of([end.label for _, _, end in ends]).take(end_of_row),
            **{name: np.concatenate([end.figures[name] for _, _, end in ends]) for name in ends[0][2].figures},
        }
        points = np.concatenate([points for points, _, _ in ends])
        return self.grid.table(columns, points)[0].take(np.argsort(points, kind="stable"))

    def changes(self) -> Table:
        """A row for each pair of neighbouring points whose designs differ, as in `compare`."""
        grid, tables = self.grid, []
        for axis, values in grid.points.items():
            left, right = grid.neighbours(axis, self.which >= 0)
            differ = self.which[left] != self.which[right]
            left, right = left[differ], right[differ]
            held = {name: other[left] for name, other in grid.points.items() if name != axis}
            sides = {"from": self.which[left] + 1, "to": self.which[right] + 1}
            axes = Vector.of([axis]).take(np.zeros(len(left), dtype=int))
            tables.append(Table({"axis": axes, **held, **sides, "after": values[left], "before": values[right]}))
        return Table.stacked(tables)


def missed_targets(goal: Goal, figures: Figures, point: int) -> dict[str, float]:
    """The figures that fall short of what was asked."""
    at = {name: float(figures[name][point]) for name in (*dict(goal.targets), "inconclusive")}
    missed = {name: at[name] for name, least in goal.targets if not at[name] >= least - TOLERANCE}
    too_many = goal.inconclusive is not None and at["inconclusive"] > goal.inconclusive + TOLERANCE
    return missed | ({"inconclusive": at["inconclusive"]} if too_many else {})


def _learned_cuts(evidence: Evidence, cutoffs: Table | None) -> dict[int, dict[str, str]]:
    """At each possible point, when each test with a learned cut-off is positive."""
    if not cutoffs:
        return {}
    points = np.flatnonzero(evidence.possible).tolist()
    tests, conditions = (cutoffs[name].reshape(len(points), -1).tolist() for name in ("test", "positive_when"))
    return {point: dict(zip(*pair)) for point, *pair in zip(points, tests, conditions)}
