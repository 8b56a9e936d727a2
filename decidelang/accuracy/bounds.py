"""Sharp bounds: how low and high a figure can be over every joint table that fits what was declared.

The tables of the two groups are the unknowns of a linear programme. Each figure is a ratio of linear functions of
them, which Dinkelbach's method turns into a short series of linear objectives over the same constraints.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decidelang.accuracy.declared_tests import Block, DeclaredTests
from decidelang.accuracy.dependence import cell_of
from decidelang.accuracy.score import settled
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.errors import DecideError
from decidelang.core.vector import NEGATIVE, POSITIVE, Array
from decidelang.stats.arithmetic import ratio

MOST_PATTERNS_AT_ONCE = 256
_PATTERNS_A_ROUND = 200
_GAIN = 1e-11
_PRECISE: Any = {"presolve": False, "primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


@dataclass(frozen=True, eq=False)
class FittingTables:
    """The tables that fit the declarations at each point. A table is (points, 2, patterns): present, then absent."""

    declared_set: DeclaredTests
    seen: Block | None = None
    """A table of all the tests to assume, in place of the one that was filled in."""

    @cached_property
    def assumed(self) -> Array:
        joint = self.seen or self.declared_set.joint(self.declared_set.tests)
        return np.stack([joint.present, joint.absent], axis=1)

    @property
    def mix(self) -> Array:
        """(points, 2, 1): the share of all people who are in each group."""
        return np.column_stack([self.declared_set.base_rate, 1 - self.declared_set.base_rate])[:, :, None]

    @property
    def tied(self) -> bool:
        return any(link.at is not None for link in self.declared_set.links)

    @cached_property
    def _features(self) -> Array:
        """(features, patterns): a row of ones, the cells of each stated table but its last, and each pair's ++."""
        tests = self.declared_set.tests
        rows = [np.ones((1, 2 ** len(tests)), dtype=bool)]
        rows += [cell_of(b.tests, tests) == np.arange(2 ** len(b.tests) - 1)[:, None] for b in self.declared_set.blocks]
        rows += [cell_of(link.tests, tests)[None] == 0 for link in self.declared_set.links]
        return np.vstack(rows).astype(float)

    @cached_property
    def _constraints(self) -> tuple[Array, Array]:
        """The feature that each constraint fixes, and (points, constraints, 2): the weight of each group in it.

        An overall correlation fixes only the mix of the two groups, so their phis are free to differ.
        """
        points, margins = len(self.declared_set.base_rate), len(self._features) - len(self.declared_set.links)
        one_group = np.tile(np.eye(2)[:, None], (1, points, 1))
        rows = [(feature, weights) for feature in range(margins) for weights in one_group]
        for feature, link in enumerate(self.declared_set.links, margins):
            if link.at is None:
                rows += [(feature, weights) for weights, phi in zip(one_group, link.phi) if phi is not None]
            else:
                rows.append((feature, np.column_stack([link.at, 1 - link.at])))
        return np.array([feature for feature, _ in rows]), np.stack([weights for _, weights in rows], axis=1)

    @cached_property
    def _means(self) -> Array:
        return (self.assumed @ self._features.T).swapaxes(1, 2)

    @cached_property
    def _pool(self) -> Array:
        """(2, patterns): those that the programme may use. With many, it starts from a few and takes on more."""
        pool = np.ones(self.assumed.shape[1:], dtype=bool)
        if len(pool[0]) > MOST_PATTERNS_AT_ONCE and not self.declared_set.links:
            pool[:] = False
            for group in (0, 1):
                pool[group, _in_step(self.declared_set.blocks, group)] = True
        return pool

    def greatest(self, gains: Array, points: Array) -> Array:
        """At some points, the table with the greatest sum of `gains`."""
        feature, weights = self._constraints
        while True:
            tables, prices = self._solved(gains, points)
            if self._pool.all():
                return tables
            by_feature = (prices[..., None] * weights[points]).swapaxes(1, 2) @ np.eye(len(self._features))[feature]
            promise = np.where(self._pool, 0, (gains + by_feature @ self._features).max(0))
            if promise.max() <= 100 * _GAIN:
                return tables
            for pool, reduced_cost in zip(self._pool, promise):
                candidates = np.flatnonzero(reduced_cost > 100 * _GAIN)
                if len(candidates) > _PATTERNS_A_ROUND:
                    unbiased = reduced_cost[candidates] * (1 + 1e-6 * np.random.default_rng(0).random(len(candidates)))
                    candidates = candidates[np.argpartition(-unbiased, _PATTERNS_A_ROUND)[:_PATTERNS_A_ROUND]]
                pool[candidates] = True

    def _solved(self, gains: Array, points: Array) -> tuple[Array, Array]:
        """The points are solved side by side, as one programme. Also gives each constraint's shadow price."""
        from scipy.optimize import linprog
        from scipy.sparse import coo_array

        (feature, weights), (group, pattern) = self._constraints, np.nonzero(self._pool)
        entries = self._features[:, pattern][feature] * weights[points][:, :, group]
        place, row, column = np.nonzero(entries)
        shape = len(points) * len(feature), len(points) * len(pattern)
        places = place * len(feature) + row, place * len(pattern) + column
        matrix = coo_array((entries[place, row, column], places), shape=shape)
        totals = (self._means[points][:, feature] * weights[points]).sum(-1)
        problem: Any = {"c": -gains[:, group, pattern].ravel(), "A_eq": matrix, "b_eq": totals.ravel()}
        if not ((answer := linprog(**problem, options=_PRECISE)).success or (answer := linprog(**problem)).success):
            problem = "The bounds could not be worked out: the declarations lie too near the edge of what is possible."
            raise DecideError(problem, "Move the most extreme figure or correlation in a little.")
        tables = np.zeros(gains.shape)
        tables[:, group, pattern] = np.where(answer.x > 1e-13, answer.x, 0).reshape(len(points), -1)
        return tables, answer.eqlin.marginals.reshape(len(points), -1)

    def extreme(self, wanted: Array, unwanted: Array) -> tuple[Array, Array]:
        """The two sums, in the table in which the `wanted` one is greatest as a share of both."""
        good, bad = _sum(wanted, self.assumed), _sum(unwanted, self.assumed)
        if len(self.declared_set.blocks) == 1:
            return good, bad
        whole = wanted + unwanted
        fixed_whole = (whole == whole[..., :1]).all((1, 2))
        points = np.flatnonzero(wanted.any((1, 2)) | (good + bad == 0))
        while len(points):
            best = np.nan_to_num(ratio(good, good + bad), nan=-1)[points]
            gains = wanted[points] - best[:, None, None] * whole[points]
            # Gains of a size that the solver can tell from 0. Groups that nothing ties are each scaled by themselves.
            size = np.abs(gains).max((1, 2) if self.tied else 2, keepdims=True)
            found = self.greatest(gains / np.where(size > 0, size, 1), points)
            more, less = _sum(wanted[points], found), _sum(unwanted[points], found)
            better = (ratio(more, more + less) > best + _GAIN) | (more * bad[points] > less * good[points] * (1 + 1e-9))
            points = points[better]
            good[points], bad[points] = more[better], less[better]
            points = points[~fixed_whole[points] & (bad[points] > 0)]
        return good, bad

    def share_range(self, wanted: Array, unwanted: Array, weights: Sequence[Array | float] = (1, 1)) -> Array:
        """(3, points): the least, assumed and greatest share of the wanted sum, once each sum has its weight."""
        wanted, unwanted, _ = np.broadcast_arrays(wanted, unwanted, self.assumed)
        least_bad, least_good = self.extreme(unwanted, wanted)
        most_good, most_bad = self.extreme(wanted, unwanted)
        good = weights[0] * np.array([least_good, _sum(wanted, self.assumed), most_good])
        bad = weights[1] * np.array([least_bad, _sum(unwanted, self.assumed), most_bad])
        return ratio(good, good + bad)


def _sum(weights: Array, tables: Array) -> Array:
    return np.einsum("bgp,bgp->b", weights, tables)


def _in_step(blocks: Sequence[Block], group: int) -> Array:
    """A few patterns on which the stated tables can all hold: those in which every block moves with the others."""
    found = []
    for point in range(len(blocks[0].present)):
        edges = [block.groups[group][point].cumsum() for block in blocks]
        cuts = np.unique(np.concatenate([[0], *edges]))
        cells = [np.searchsorted(edge, (cuts[1:] + cuts[:-1]) / 2).clip(max=len(edge) - 1) for edge in edges]
        found.append(np.ravel_multi_index(cells, [len(edge) for edge in edges]))
    return np.concatenate(found)


def _in_group(group: int, patterns: Array) -> Array:
    """(points, 2, patterns): 1 on the marked patterns in one group."""
    return patterns[..., None, :] * np.eye(2)[group][:, None]


def posterior_range(fitting: FittingTables, marked: Array, present: bool = True) -> Array:
    """The share who have the target (or who lack it) among people who show one of the `marked` patterns."""
    rate, group = fitting.declared_set.base_rate, int(not present)
    weights = (rate, 1 - rate) if present else (1 - rate, rate)
    return fitting.share_range(_in_group(group, marked), _in_group(1 - group, marked), weights)


def rule_ranges(fitting: FittingTables, calls: Array, one_test: Array) -> dict[str, Array]:
    """Each figure's least, assumed and greatest value for fixed `calls` (points, patterns), among decided cases.

    `accuracy_diff` is their lead over those of `one_test`, whose accuracy on everyone is the same in every table.
    """
    found = _own_ranges(fitting, calls)
    right, test_is_right = (np.stack([each == POSITIVE, each == NEGATIVE], 1) * 1.0 for each in (calls, one_test))
    if "inconclusive" in found:
        decided, gain = (calls != INCONCLUSIVE)[:, None] * fitting.mix, right - test_is_right
        lead = 2 * fitting.share_range(decided * (1 + gain), decided * (1 - gain)) - 1
    else:
        lead = found["accuracy"] - (fitting.assumed * test_is_right * fitting.mix).sum((1, 2))
    return found | {"accuracy_diff": settled(lead)}


def _own_ranges(fitting: FittingTables, calls: Array) -> dict[str, Array]:
    positive, negative, rate = calls == POSITIVE, calls == NEGATIVE, fitting.declared_set.base_rate
    sens = fitting.share_range(_in_group(0, positive), _in_group(0, negative))
    spec = fitting.share_range(_in_group(1, negative), _in_group(1, positive))
    separate = (calls != INCONCLUSIVE).all() and not fitting.tied
    if separate and (ratio(sens, sens + 1 - spec) + ratio(spec, spec + 1 - sens) >= 0).all():
        tp, fn, tn, fp = rate * sens, rate * (1 - sens), (1 - rate) * spec, (1 - rate) * (1 - spec)
        return {"sens": sens, "spec": spec, "ppv": ratio(tp, tp + fp), "npv": ratio(tn, tn + fn), "accuracy": tp + tn}
    right, undecided = np.stack([positive, negative], axis=1), (calls == INCONCLUSIVE)[:, None]
    found = {"ppv": posterior_range(fitting, positive), "npv": posterior_range(fitting, negative, present=False)}
    found["accuracy"] = fitting.share_range(right * fitting.mix, right[:, ::-1] * fitting.mix)
    if undecided.any():
        found["inconclusive"] = fitting.share_range(undecided * fitting.mix, ~undecided * fitting.mix)
    return {"sens": sens, "spec": spec, **found}
