"""The design at every point of a sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.design.find import find
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.problem import Designs, Problem, Proof
from decidelang.accuracy.design.tree import Tree, tests_in
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, TOLERANCE, Array, Vector
from decidelang.engine.learner import CROSS_VALIDATED
from decidelang.session.models import Combination
from decidelang.sources.declared import Declared
from decidelang.sources.evidence import Batch, Evidence, Row
from decidelang.topics.design.as_rule import expression, goal_at
from decidelang.topics.design.chart import Flow, exits, flow_of


class DesignedBatch(NamedTuple):
    """Some points that share a goal, and the designs found there."""

    batch: Batch
    goal: Goal
    found: Designs

    def problem(self, place: int) -> Problem:
        return Problem(self.batch.joint[place : place + 1], self.batch.costs[place : place + 1], self.goal)


class DesignsFound:
    """`trees` are the distinct designs in order of appearance; `which` is each point's, or -1 if it is impossible.

    `cuts` has, for each design, the learned cut-offs of the tests that it gives. One tree at other cut-offs is another
    design. `goal` and `joint` are the first point's, and `gappy` the tests that some cases have no result for.
    """

    def __init__(self, evidence: Evidence, made: Combination, row: Row) -> None:
        self.evidence, self.made, self.row, self.grid = evidence, made, row, evidence.grid
        self.cutoffs, self.parts = evidence.cutoffs(made).get("cutoffs"), list(self._parts())
        first, self.goal, _ = self.parts[0]
        self.joint, self.priced = first.joint, bool(first.costs.tests.any())
        self.gappy = [test for test, results in zip(self.joint.tests, self.joint.patterns.T) if MISSING in results]
        self.on_data, self.refitted = self.joint.cases is not None, row.scored == CROSS_VALIDATED
        self.which, self.proofs = np.full(len(self.grid), -1), [Proof()] * len(self.grid)
        self.flows: list[tuple[Array, Flow]] = []
        numbers: dict[tuple[Tree, tuple[tuple[str, str], ...]], int] = {}
        learned, tests = self._learned_cuts(), self.joint.tests
        for batch, _, found in self.parts:
            shown, here = self._without_optimism(batch), learned.get(batch.points[0], {})
            shrinkage = found.shrinkage(batch.joint, batch.costs, row.figures["youden"][batch.points])
            for number in dict.fromkeys(found.which.tolist()):
                tree, places = found.trees[number], np.flatnonzero(found.which == number)
                cuts = tuple((tests[n], here[tests[n]]) for n in sorted(tests_in(tree)) if tests[n] in here)
                self.which[batch.points[places]] = numbers.setdefault((tree, cuts), len(numbers))
                flow = flow_of(tree, shown[places], shrinkage[places], evidence.conditions | dict(cuts))
                self.flows.append((batch.points[places], flow))
            for point, proof in zip(batch.points.tolist(), found.proofs):
                self.proofs[point] = proof
        self.trees, self.cuts = [tree for tree, _ in numbers], [dict(cuts) for _, cuts in numbers]
        self.numbers = np.where(self.which < 0, np.nan, self.which + 1)

    def _parts(self) -> Iterator[DesignedBatch]:
        for whole in self.evidence.learned_from(self.made):
            fitted = whole.fitted(self.made).fitted if whole.fitted else self.row.fitted
            for some in [slice(n, n + 1) for n in range(len(whole.points))] if self.made.axes else [slice(None)]:
                batch = Batch(whole.points[some], whole.at[some], whole.joint[some], whole.costs[some])
                goal = goal_at(self.made, batch.at)
                yield DesignedBatch(batch, goal, fitted.search if fitted else find(batch.joint, batch.costs, goal))

    def _learned_cuts(self) -> dict[int, dict[str, str]]:
        """At each possible point, when each test with a learned cut-off is positive."""
        if not self.cutoffs:
            return {}
        points = self.evidence.points
        tests, conditions = (self.cutoffs[name].reshape(len(points), -1).tolist() for name in ("test", "positive_when"))
        return {point: dict(zip(*pair)) for point, *pair in zip(points, tests, conditions)}

    def _without_optimism(self, batch: Batch) -> Joint:
        """The tables that a design from uncertain figures is scored on."""
        chosen = self.evidence.chosen(self.made) if isinstance(self.evidence, Declared) else {}
        if not any(each.corrected for each in chosen.values()):
            return batch.joint
        tables = (chosen[point].table for point in batch.points.tolist())
        present, absent = np.hstack([[table.present, table.absent] for table in tables])
        return replace(batch.joint, present=present, absent=absent)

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

    def as_table(self, status: dict[str, Vector]) -> Table:
        def by_design(texts: list[str]) -> Vector:
            return Vector.of([*texts, None]).take(self.which)

        written = by_design([expression(tree, self.made.tests, self.joint.grades) for tree in self.trees])
        cuts = {"positive_when": by_design(["; ".join(each.values()) for each in self.cuts])} if any(self.cuts) else {}
        columns = {"number": self.numbers, **status, "design": written, **cuts}
        return self.grid.table(columns)[0]

    def changes(self) -> Table:
        """A row for each pair of neighbouring points whose designs differ, as in `compare`."""
        grid, tables = self.grid, []
        for axis, values in grid.points.items():
            left, right = grid.neighbours(axis, self.which >= 0)
            differ = self.which[left] != self.which[right]
            left, right = left[differ], right[differ]
            held = {name: other[left] for name, other in grid.points.items() if name != axis}
            sides = {"from": self.which[left] + 1, "to": self.which[right] + 1}
            tables.append(Table({"axis": axis, **held, **sides, "after": values[left], "before": values[right]}))
        return Table.stacked(tables)


def missed_targets(goal: Goal, figures: Figures, point: int) -> dict[str, float]:
    """The figures that fall short of what was asked."""
    at = {name: float(figures[name][point]) for name in (*dict(goal.targets), "inconclusive")}
    missed = {name: at[name] for name, least in goal.targets if not at[name] >= least - TOLERANCE}
    too_many = goal.inconclusive is not None and at["inconclusive"] > goal.inconclusive + TOLERANCE
    return missed | ({"inconclusive": at["inconclusive"]} if too_many else {})
