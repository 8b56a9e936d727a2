"""A test known by the mean and sd of its score in each group, which are taken to be normal."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Block
from decidelang.core.notes import Method, assumption
from decidelang.core.vector import Array, Vector
from decidelang.core.words import as_code, listing, significant
from decidelang.language.sweeps import Figure, Grid, Points, Swept, axes_of
from decidelang.session.state import State, Stated, Test
from decidelang.stats.arithmetic import ratio
from decidelang.stats.normal import below

_MOST_TOLD_APART = 3
BINORMAL = Method(
    "Scores known by means and standard deviations",
    "Each such score was taken to be normal in each group. The likelihood ratio of a score is the ratio of the two"
    " densities there.",
)


class Curves(NamedTuple):
    """`means` and `sds` are (2, points), with the condition and without."""

    means: Array
    sds: Array

    @property
    def sign(self) -> Array:
        """1 where high scores are positive, and -1 where low ones are."""
        return np.where(self.means[0] < self.means[1], -1.0, 1.0)

    @property
    def area(self) -> Array:
        return below(np.abs(self.means[0] - self.means[1]) / np.hypot(*self.sds))

    def deviates(self, score: Array) -> Array:
        """Of a score in each group, turned so that the share below is the share more positive."""
        return self.sign * (self.means - score) / self.sds

    def best_cut(self, weight: Array) -> Array:
        """That with the most `weight` times sens plus the rest times spec: where the weighted densities cross."""
        shift, spread = np.abs(self.means[0] - self.means[1]) / self.sds[1], self.sds[0] / self.sds[1]
        a, b = (1 - spread**-2) / 2, shift / spread**2
        c = np.log(weight / (1 - weight) / spread) - shift * b / 2
        root = ratio(-2 * c, b + np.sqrt(np.maximum(b * b - 4 * a * c, 0)))
        candidates = np.broadcast_arrays(np.where(np.isnan(root), 0, root), np.inf, -np.inf)
        cuts = self.means[1] + self.sign * self.sds[1] * np.stack(candidates)
        merits = [weight * hits - (1 - weight) * alarms for hits, alarms in map(below, map(self.deviates, cuts))]
        return np.choose(np.argmax(merits, 0), cuts)


class ScoreTest(NamedTuple):
    """Without a `cut` it takes its best: by Youden's index, unless costs give sens a `weight`."""

    mean_present: Figure
    mean_absent: Figure
    sd_present: Figure
    sd_absent: Figure
    cut: Figure | None = None
    cost: Figure = 0.0
    weight: Figure | None = None

    def curves(self, at: Grid) -> Curves:
        means, sds = np.reshape([at.numbers(each) for each in self[:4] if each is not None], (2, 2, -1))
        return Curves(means, np.where(sds > 0, sds, np.nan))

    def cutoff(self, at: Grid) -> Array:
        if self.cut is not None:
            return at.numbers(self.cut)
        weight = at.numbers(0.5 if self.weight is None else self.weight)
        return self.curves(at).best_cut(np.where((weight > 0) & (weight < 1), weight, np.nan))

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        curves, cut = self.curves(at), self.cutoff(at)
        present, absent = below(np.stack([curves.deviates(cut), -curves.deviates(cut)], -1))
        alike = [other for other, test in tests.items() if isinstance(test, ScoreTest) and test[:5] == self[:5]]
        who, code = f"Each of {listing(alike, most=_MOST_TOLD_APART)}", "a score"
        if len(alike) <= _MOST_TOLD_APART:
            who, code, alike = name, as_code(name), [name]
        where = f"{code} {'>=' if curves.sign[0] > 0 else '<'} {significant(float(cut[0]), 5)}"
        where = "a cut-off that varies along the sweep" if axes_of(self._replace(cost=0.0)) else where
        goal = "the highest Youden index" if self.weight is None else "the least loss"
        text = f"{who} is normal in each group, and positive at {where}"
        text += f", for {goal}." if self.cut is None else "."
        return Stated(Block((name,), present, absent), (assumption(f"score:{alike[0]}", text),), (BINORMAL,))


def weighing_costs(state: State) -> Mapping[str, Test]:
    """The tests, with any declared costs of errors put to the scores that choose their own cut-off."""
    rate, costs = state.base_rate, state.costs
    if rate is None or costs is None:
        return state.tests

    def of_sens(points: Points) -> Vector:
        share, miss, false_alarm = map(Grid(points).numbers, (rate, costs.miss, costs.false_alarm))
        return Vector("number", ratio(share * miss, share * miss + (1 - share) * false_alarm))

    weight = Swept(axes, of_sens) if (axes := axes_of([rate, *costs[:2]])) else float(of_sens({}).values[0])
    return {
        name: test._replace(weight=weight) if isinstance(test, ScoreTest) and test.cut is None else test
        for name, test in state.tests.items()
    }
