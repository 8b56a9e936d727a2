"""The frontier, and what each test is worth."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.accuracy.design.find import DesignCuts, find
from decidelang.accuracy.design.frontier import MOST_STATES_FOR_EVERY_STEP, corners, every_step
from decidelang.accuracy.design.goal import MAX_WORK
from decidelang.accuracy.design.problem import Plan, Problem
from decidelang.accuracy.score import Figures, settled
from decidelang.core.progress import tracked
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import Evidence
from decidelang.topics.design.along_sweep import DesignedBatch, DesignsFound, missed_targets
from decidelang.topics.design.as_rule import design_at_given_cuts, expression

_SHOWN = ("cost", "tests_used", "loss", "sens", "spec", "inconclusive")
_MOST_STATES_SWEPT = 6000
_MOST_STATES_SWEPT_WITH_TARGETS = 500
_MOST_WORK_WITH_REPEATS = 1e9
_FEWEST_CORNERS, _MOST_CORNERS, _STATES_FOR_CORNERS = 8, 200, 2_000_000


class Tradeoffs:
    """On data each alternative is scored on unseen cases, as the design is; where that is slow, with one repeat.

    The frontier keeps the design's cut-offs, in each fold those of that fold's design. Without a test, they are chosen
    anew.
    """

    def __init__(self, designs: DesignsFound) -> None:
        self._designs, self._tests, state = designs, designs.made.tests, designs.evidence.state
        self._states = designs.goal.states(designs.joint.sizes, designs.on_data)
        limit = _MOST_STATES_SWEPT_WITH_TARGETS if designs.goal.constrained else _MOST_STATES_SWEPT
        self.most_points = max(1, limit // max(self._states, 27))
        cut_sets = 1 + len(DesignCuts(designs.goal).aims(state.costs is not None)) if designs.cutoffs else 1
        fits = len(self._tests) * state.settings.folds * cut_sets if designs.refitted else 0
        self.tables = {"frontier": partial(self._at_each_point, self._frontier)}
        if fits * designs.goal.work(designs.joint.sizes, len(designs.joint.patterns)) <= MAX_WORK:
            self.tables["worth"] = partial(self._at_each_point, self._worth)

    def _at_each_point(self, columns_at: Callable[[DesignedBatch, int, Evidence | None], dict[str, Any]]) -> Table:
        places = [(part, place) for part in self._designs.parts for place in range(len(part.batch.points))]
        tables = []
        for part, place in tracked(places, "Weighing the alternatives"):
            point = int(part.batch.points[place])
            columns = columns_at(part, place, self._cases_at(point)) | {"scored": self._designs.row.scored}
            tables.append(self._designs.grid.table(columns, np.full(len(columns["loss"]), point))[0])
        return Table.stacked(tables)

    def _cases_at(self, point: int) -> Evidence | None:
        """What scores the alternatives at one point of a sweep; nothing where the figures are declared."""
        designs, state = self._designs, self._designs.evidence.state
        if not designs.on_data:
            return None
        work = state.settings.folds * state.settings.repeats * max(self._states, 3000) * designs.row.figures["n"][point]
        slow = designs.refitted and (work > _MOST_WORK_WITH_REPEATS or designs.goal.constrained)
        if len(designs.grid) == 1 and not slow:
            return designs.evidence
        there = {name: values[[point]] for name, values in designs.grid.points.items()}
        state = replace(state, axes={**state.axes, **there}, settings=state.settings._replace(repeats=1))
        return evidence_for(state, [designs.made])

    def _frontier(self, part: DesignedBatch, place: int, cases: Evidence | None) -> dict[str, Any]:
        """Targets, and any cap on inconclusive results but 0, play no part in it."""
        problem, made = part.problem(place), self._designs.made
        cap = 0.0 if problem.goal.inconclusive == 0 else None
        problem = Problem(problem.joint, problem.costs, problem.goal._replace(targets=(), inconclusive=cap))
        if cases or self._states > MOST_STATES_FOR_EVERY_STEP or not (plan := every_step(problem)):
            most = 0 if cases else min(_MOST_CORNERS, _STATES_FOR_CORNERS // self._states)
            found = corners(problem, max(most, _FEWEST_CORNERS))
            plan = Plan.joined([corner.plan for corner in found])
        if cases:
            asked: dict[str, Any] = {"depth": problem.goal.depth, "min_cases": problem.goal.min_cases}
            asked |= {} if cap is None else {"inconclusive": cap}
            made = made if self._designs.refitted else replace(made, rule=design_at_given_cuts)
            figures = _joined([cases.figures(replace(made, keywords=asked | {"thrift": one.thrift})) for one in found])
        else:
            figures = _figures(plan, problem)
        rules = [expression(plan.trees[tree], self._tests, self._designs.joint.grades) for tree in plan.which]
        return {**{name: figures[name] for name in _SHOWN}, "scored": None, "design": rules}

    def _worth(self, part: DesignedBatch, place: int, cases: Evidence | None) -> dict[str, Any]:
        problem, (plan, proofs), made = part.problem(place), part.found, self._designs.made
        own = Plan(plan.trees, plan.which[[place]], plan.calls[:, [place]], plan.given[[place]])
        whole, rows, their_proofs = cases.figures(made) if cases else _figures(own, problem), [], []
        for test, share in enumerate(tracked(own.given[0].tolist(), "Dropping each test")):
            lacking, goal = replace(made, keywords={**made.keywords, "without": test}), part.goal._replace(without=test)
            recut = share and cases and self._designs.cutoffs and next(cases.learned_from(lacking))
            joint = recut.joint if recut else problem.joint
            without, (proof,) = find(joint, problem.costs, goal) if share else (own, [proofs[place]])
            moves = share or self._designs.refitted
            rows.append(whole if not moves else cases.figures(lacking) if cases else _figures(without, problem))
            their_proofs.append(proof)
        figures = _joined(rows)
        aim = ["cost" if problem.costs.tests.any() else "tests_used"] if problem.goal.targets else ["loss", "cost"]
        worth = settled(np.sum([figures[name] - whole[name] for name in aim], 0))
        columns = {"test": list(self._tests), "given": _tidied(own.given[0]), "worth": worth, **figures}
        if problem.goal.targets:
            met = np.array([not proof.shortfall for proof in their_proofs])
            columns["worth"] = np.where(met, worth, math.nan if proofs[place].shortfall else math.inf)
            columns["meets_targets"] = met & [not (cases and missed_targets(problem.goal, row, 0)) for row in rows]
        if problem.goal.constrained:
            columns["proven"] = np.array([proof.proven for proof in their_proofs])
        return columns


def _figures(plan: Plan, problem: Problem) -> Figures:
    figures = plan.figures(problem.joint.base_rate, problem.costs)
    return {name: _tidied(figures[name]) for name in _SHOWN}


def _tidied(values: Array) -> Array:
    """Without the last-place error of a long sum."""
    return np.array([float(f"{value:.14g}") for value in values.tolist()])


def _joined(rows: list[Figures]) -> Figures:
    return {name: np.concatenate([row[name] for row in rows]) for name in _SHOWN}
