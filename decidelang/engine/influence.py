"""How each case moves a figure, from which the plan gives its standard error."""

import math
from dataclasses import dataclass

import numpy as np

from decidelang.core.notes import Method
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.intervals import Interval, Scale, Student, interval_method
from decidelang.engine.plan import Plan

LINEARISATION = interval_method(
    "Means and their differences have standard errors by Taylor linearisation.",
    about=("brier", "loss", "total", "errors", "cost", "tests_used", "rmse", "mean", "observed"),
)


@dataclass(frozen=True, eq=False)
class Influence:
    """A figure's error is about the weighted total of `scores`, plus `by_rate` times a normal deviate that stands for
    the error of an estimated base rate. `method` names the standard error that follows."""

    plan: Plan
    scores: Array
    by_rate: float = 0.0
    method: Method = LINEARISATION

    def __add__(self, other: "Influence") -> "Influence":
        return Influence(self.plan, self.scores + other.scores, self.by_rate + other.by_rate, self.method)

    def __mul__(self, factor: float) -> "Influence":
        return Influence(self.plan, self.scores * factor, self.by_rate * factor, self.method)

    def less_other_rows(self, other: "Influence") -> "Influence":
        """Of the difference from a figure of other rows, which `shares_people`."""
        plan, place = self.plan.paired_with(other.plan)
        totals = np.append(self.scores * self.plan.mass, -other.scores * other.plan.mass)
        return Influence(plan, np.bincount(place, totals), math.hypot(self.by_rate, other.by_rate), self.method)

    @property
    def varies(self) -> bool:
        return bool(abs(self.by_rate) + np.abs(self.scores) @ self.plan.mass > TOLERANCE)

    def intervals(self, value: float, scale: Scale) -> tuple[Interval, ...]:
        errors = self.plan.standard_errors(self.scores)
        return tuple(Student(value, math.hypot(each, self.by_rate), df, scale, self.method) for each, df in errors)

    def replicated(self) -> Array:
        """How far the figure moves in each bootstrap replicate."""
        return (self.plan.bootstrap_weights - 1) @ (self.scores * self.plan.mass)
