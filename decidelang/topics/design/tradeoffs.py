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
from decidelang.accuracy.design.problem import Designs, Problem
from decidelang.accuracy.score import Figures, settled
from decidelang.core.progress import tracked
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.session.models import Combination
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import Evidence
from decidelang.topics.design.along_sweep import DesignedBatch, DesignsFound, missed_targets
from decidelang.topics.design.as_rule import expression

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
        made, here = self._designs.made, slice(place, place + 1)
        problem = Problem(part.batch.joint[here], part.batch.costs[here], part.goal.relaxed)
        if cases or self._states > MOST_STATES_FOR_EVERY_STEP or not (steps := every_step(problem)):
            most = 0 if cases else min(_MOST_CORNERS, _STATES_FOR_CORNERS // self._states)
            found = corners(problem, max(most, _FEWEST_CORNERS))
            steps = Designs.joined([corner.design for corner in found])
        if cases:
            figures = _joined([cases.figures(_asking(made, thrift=corner.thrift)) for corner in found])
        else:
            figures = _figures(steps, problem)
        rules = [expression(steps.trees[tree], self._tests, self._designs.joint.grades) for tree in steps.which]
        return {**figures, "scored": None, "design": rules}

    def _worth(self, part: DesignedBatch, place: int, cases: Evidence | None) -> dict[str, Any]:
        problem, made, proof = part.problem(place), self._designs.made, part.found.proofs[place]
        own = part.found._replace(calls=part.found.calls[:, [place]], given=part.found.given[[place]], proofs=[proof])
        whole, rows, proofs = cases.figures(made) if cases else _figures(own, problem), [], []
        for test, is_given in enumerate(tracked((own.given[0] > 0).tolist(), "Dropping each test")):
            lacking, without = _asking(made, without=test), own
            if is_given:
                joint = next(cases.learned_from(lacking)).joint if cases and self._designs.cutoffs else problem.joint
                without = find(joint, problem.costs, part.goal._replace(without=test))
            if cases:
                rows.append(cases.figures(lacking) if is_given or self._designs.refitted else whole)
            else:
                rows.append(_figures(without, problem))
            proofs += without.proofs
        figures = _joined(rows)
        aim = ["cost" if problem.costs.tests.any() else "tests_used"] if problem.goal.targets else ["loss", "cost"]
        worth = settled(np.sum([figures[name] - whole[name] for name in aim], 0))
        columns = {"test": list(self._tests), "given": _tidied(own.given[0]), "worth": worth, **figures}
        if problem.goal.targets:
            met = np.array([not each.shortfall for each in proofs])
            columns["worth"] = np.where(met, worth, math.nan if proof.shortfall else math.inf)
            columns["meets_targets"] = met & [not (cases and missed_targets(problem.goal, row, 0)) for row in rows]
        if problem.goal.constrained:
            columns["proven"] = np.array([each.proven for each in proofs])
        return columns


def _asking(made: Combination, **more: float) -> Combination:
    return replace(made, keywords={**made.keywords, **more})


def _figures(designs: Designs, problem: Problem) -> Figures:
    figures = designs.figures(problem.joint.base_rate, problem.costs)
    return {name: _tidied(figures[name]) for name in _SHOWN}


def _tidied(values: Array) -> Array:
    """Without the last-place error of a long sum."""
    return np.array([float(f"{value:.14g}") for value in values.tolist()])


def _joined(rows: list[Figures]) -> Figures:
    return {name: np.concatenate([row[name] for row in rows]) for name in _SHOWN}
