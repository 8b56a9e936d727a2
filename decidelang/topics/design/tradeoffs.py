"""The frontier, and what each test is worth."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.design.find import find_without
from decidelang.accuracy.design.frontier import MOST_STATES_FOR_EVERY_STEP, corners, every_step
from decidelang.accuracy.design.lattice import count_states
from decidelang.accuracy.design.problem import Plan, Problem
from decidelang.accuracy.score import Figures, settled
from decidelang.core.progress import tracked
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.session.combination import Combination
from decidelang.topics.design.along_sweep import DesignsFound, Part
from decidelang.topics.design.as_rule import TARGETS, design_at_given_cuts, expression

TRAINING = "training cases"
_SHOWN = ("cost", "tests_used", "loss", "sens", "spec", "inconclusive")
_MOST_STATES_SWEPT = 6000
_MOST_STATES_SWEPT_WITH_TARGETS = 500
_MOST_WORK_OUT_OF_SAMPLE = 1e9
_FEWEST_CORNERS, _MOST_CORNERS, _STATES_FOR_CORNERS = 8, 200, 2_000_000


class Tradeoffs:
    """On data each alternative is scored as the design itself is, unless that would take long.

    The frontier keeps the design's cut-offs, in each fold those of that fold's design. Without a test, they are chosen
    anew.
    """

    def __init__(self, swept_designs: DesignsFound) -> None:
        self._survey, self._tests = swept_designs, swept_designs.row.combination.tests
        goal, settings = swept_designs.parts[0].goal, swept_designs.evidence.state.settings
        self._states = count_states(len(self._tests), goal.deepest(len(self._tests), swept_designs.on_data))
        self._limit = _MOST_STATES_SWEPT_WITH_TARGETS if goal.constrained else _MOST_STATES_SWEPT
        fits = settings.folds * settings.repeats if swept_designs.row.scored == "cross-validated" else 1
        work = fits * max(self._states, 3000) * swept_designs.row.figures.get("n", [0])[0]
        quick = len(swept_designs.grid) == 1 and (
            fits == 1 or (work <= _MOST_WORK_OUT_OF_SAMPLE and not goal.constrained)
        )
        self._rescored = swept_designs.on_data and quick
        self.scored = TRAINING if swept_designs.on_data and not quick else swept_designs.row.scored
        self._without = [self._asking(without=test) for test in range(len(self._tests))]

    def _asking(self, dropped: tuple[str, ...] = (), **asked: Any) -> Combination:
        combination = self._survey.row.combination
        kept = {name: value for name, value in combination.keywords.items() if name not in dropped}
        return replace(combination, keywords=kept | asked)

    @property
    def most_points(self) -> int:
        return max(1, self._limit // max(self._states, 27))

    def tables(self) -> dict[str, Table]:
        places = [(part, place) for part in self._survey.parts for place in range(len(part.batch.points))]
        tables: dict[str, list[Table]] = {"frontier": [], "worth": []}
        for part, place in tracked(places, "Weighing the alternatives"):
            problem = part.problem(place)
            found = {"frontier": self._frontier(problem), "worth": self._worth(part, place)}
            for name, columns in found.items():
                points = np.full(len(columns["loss"]), part.batch.points[place])
                tables[name].append(self._survey.grid.table(columns, points)[0])
        return {name: Table.stacked(parts) for name, parts in tables.items()}

    def _frontier(self, problem: Problem) -> dict[str, Any]:
        """Targets, and any cap on inconclusive results but 0, play no part in it."""
        cap = 0.0 if problem.goal.inconclusive == 0 else None
        if problem.goal.constrained:
            problem = replace(problem, goal=problem.goal._replace(targets=(), inconclusive=cap))
        if not problem.on_data and self._states <= MOST_STATES_FOR_EVERY_STEP:
            plan = every_step(problem)
            figures = _figures(plan, problem)
        else:
            most = 0 if self._rescored else min(_MOST_CORNERS, _STATES_FOR_CORNERS // self._states)
            found = corners(problem, max(most, _FEWEST_CORNERS))
            plan = Plan.joined([corner.plan for corner in found])
            plain = self._asking(TARGETS if cap == 0 else (*TARGETS, "inconclusive"))
            plain = plain if self.scored == "cross-validated" else replace(plain, rule=design_at_given_cuts)
            asked = (replace(plain, keywords={**plain.keywords, "thrift": one.thrift}) for one in found)
            figures = _joined([self._scored(one.plan, problem, each) for one, each in zip(found, asked)])
        rules = [expression(plan.trees[tree], self._tests) for tree in plan.which]
        return {**{name: figures[name] for name in _SHOWN}, "scored": self.scored, "design": rules}

    def _worth(self, part: Part, place: int) -> dict[str, Any]:
        problem, (plan, proofs) = part.problem(place), part.found
        own = Plan(plan.trees, plan.which[[place]], plan.calls[:, [place]], plan.given[[place]])
        refitted = self.scored == "cross-validated"
        whole = self._survey.row.figures if self._rescored else _figures(own, problem)
        rows, evidence = [], []
        for test, share in enumerate(tracked(own.given[0].tolist(), "Dropping each test")):
            recut = self._recut(problem, int(part.batch.points[place]), test) if share else problem
            without, (proof,) = find_without(recut, test) if share else (own, [proofs[place]])
            rows.append(self._scored(without, recut, self._without[test]) if share or refitted else whole)
            evidence.append(proof)
        figures = _joined(rows)
        worth = settled(_aim(figures, problem) - _aim(whole, problem))
        columns = {"test": list(self._tests), "given": _tidied(own.given[0]), "worth": worth}
        columns |= {name: figures[name] for name in _SHOWN}
        if problem.goal.targets:
            met = np.array([not proof.shortfall for proof in evidence])
            columns["worth"] = np.where(met, worth, math.nan if proofs[place].shortfall else math.inf)
            columns["meets_targets"] = met
        if problem.goal.constrained:
            columns["proven"] = np.array([proof.proven for proof in evidence])
        return columns | {"scored": self.scored}

    def _recut(self, problem: Problem, point: int, without: int) -> Problem:
        """The problem at the cut-offs that a design would choose if it lacked a test."""
        evidence = self._survey.evidence.with_cuts_of(self._without[without])
        if evidence is self._survey.evidence:
            return problem
        joint = next(batch.joint for batch in evidence.batches(self._tests) if batch.points[0] == point)
        return Problem(joint, problem.costs, problem.goal)

    def _scored(self, plan: Plan, problem: Problem, asked: Combination) -> Figures:
        return self._survey.evidence.score(asked).figures if self._rescored else _figures(plan, problem)


def _figures(plan: Plan, problem: Problem) -> Figures:
    figures = plan.figures(problem.joint.base_rate, problem.costs)
    return {name: _tidied(figures[name]) for name in _SHOWN}


def _tidied(values: Array) -> Array:
    """Without the last-place error of a long sum."""
    return np.array([float(f"{value:.14g}") for value in values.tolist()])


def _joined(rows: list[Figures]) -> Figures:
    return {name: np.concatenate([row[name] for row in rows]) for name in _SHOWN}


def _aim(figures: Figures, problem: Problem) -> Array:
    """What the design makes least."""
    if not problem.goal.targets:
        return figures["loss"] + figures["cost"]
    return figures["cost" if problem.costs.tests.any() else "tests_used"]
