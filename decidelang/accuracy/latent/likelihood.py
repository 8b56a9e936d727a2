"""The likelihood of two latent classes with a probit random effect (Qu, Tan and Kutner), for many tables at once.

A row of parameters is probits: each test's chance of being positive with the condition, the same without it, and each
population's base rate; and last the loading. With a person's standard normal z, a test whose probit is m is positive
with probit `m * sqrt(1 + loading ** 2) + loading * z`. A loading of 0 makes the tests independent within each class.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from decidelang.accuracy.joint import distinct_patterns
from decidelang.core.vector import NEGATIVE, POSITIVE, Array

INDEPENDENT, ROUGH, FINE = 1, 17, 41
"""Numbers of values of z. One is enough where the loading is 0."""
_YES_AND_NO = np.array([[1], [-1]])


@dataclass(frozen=True, eq=False)
class ResultKinds:
    """The kinds of people: each one's results, (cells, tests) with gaps, and population."""

    results: Array
    population: Array
    populations: int

    @property
    def tests(self) -> int:
        return self.results.shape[1]

    def work(self, nodes: int) -> int:
        """About how many values one table's `surface` takes."""
        return nodes * (len(self.results) + 4 * self.tests**2)

    @cached_property
    def _patterns(self) -> tuple[Array, Array]:
        """(patterns, 2 * tests): which results each shows as positive, then as negative. And each cell's pattern."""
        patterns, place = distinct_patterns(self.results)
        return np.hstack([patterns == POSITIVE, patterns == NEGATIVE]).astype(float), place

    @cached_property
    def _shown_together(self) -> Array:
        shown = self._patterns[0]
        return (shown[:, :, None] * shown[:, None]).reshape(len(shown), -1)

    @cached_property
    def member(self) -> Array:
        return np.eye(self.populations)[self.population]

    def base_rates(self, at: Array) -> Array:
        return ndtr(at[:, 2 * self.tests : -1])

    def oriented(self, at: Array) -> Array:
        """With the class in which tests are more often positive as the one that has the condition."""
        present, absent, rates, loading = np.split(at, [self.tests, 2 * self.tests, -1], 1)
        backwards = (ndtr(present) - ndtr(absent)).sum(1, keepdims=True) < 0
        return np.where(backwards, np.hstack([absent, present, -rates, loading]), at)

    def within_classes(self, at: Array, nodes: int) -> Array:
        """(tables, 2, cells): the chance of each cell's results, with the condition and without."""
        shown, place = self._patterns
        return (_grid(nodes)[1] @ np.exp(log_ndtr(self._probits(at, nodes)) @ shown.T)).clip(1e-300)[..., place]

    def chances(self, at: Array, nodes: int) -> Array:
        """(tables, cells): the chance of each cell's results in its population."""
        within, rate = self.within_classes(at, nodes), self.base_rates(at)[:, self.population]
        return rate * within[:, 0] + (1 - rate) * within[:, 1]

    def _probits(self, at: Array, nodes: int) -> Array:
        """(tables, 2, nodes, 2 * tests), of a positive result and then of a negative one."""
        loading = at[:, -1, None, None, None]
        overall = at[:, : 2 * self.tests].reshape(len(at), 2, 1, self.tests)
        positive = overall * np.sqrt(1 + loading**2) + loading * _grid(nodes)[0][:, None]
        return np.concatenate([positive, -positive], -1)

    def surface(self, at: Array, counts: Array, nodes: int) -> tuple[Array, Array, Array]:
        """The log-likelihood of each table of `counts`, with its gradient and Hessian.

        They are those expected were the classes known, with the variance of the scores added (Louis 1982).
        The work is laid out as (table, class, node or population, pattern).
        """
        (shown, place), tests, every = self._patterns, self.tests, np.eye(at.shape[1])
        table = np.zeros((len(at), self.populations, len(shown)))
        table[:, self.population, place] = counts
        log_chance, mills = _log_and_slope(probits := self._probits(at, nodes))
        log_rate, rate_mills = _log_and_slope(at[:, None, 2 * tests : -1] * _YES_AND_NO)
        at_node = np.exp(log_chance.reshape(-1, 2 * tests) @ shown.T).reshape(len(at), 2, nodes, -1)
        within = (_grid(nodes)[1] @ at_node).clip(1e-280)[:, :, None]
        joint = np.exp(log_rate)[..., None] * within
        chance = joint.sum(1)
        people = joint * (table / chance)[:, None]
        at_node *= _grid(nodes)[1][:, None] / within
        scores, bends = self._of_classes(at, probits, mills, at_node, people.sum(2, keepdims=True))
        _, rate_slope, rate_bend = probit_binomial(at[:, 2 * tests : -1], people.sum(3))

        own, rates = every[[[*range(tests), -1], [*range(tests, 2 * tests), -1]]], every[2 * tests : -1]
        slope = (people.sum(2, keepdims=True) @ scores @ own).sum((1, 2)) + rate_slope @ rates
        # Between the classes, the scores differ by one amount for the pattern and another for the population.
        by_pattern, by_rate = scores[:, 0] @ own[0] - scores[:, 1] @ own[1], rate_mills.sum(1)
        variance = people[:, 0] * joint[:, 1] / chance
        mixed = (rates.T * by_rate[:, None]) @ (variance @ by_pattern)
        curve = (own.swapaxes(1, 2) @ bends @ own).sum(1) + mixed + mixed.swapaxes(1, 2)
        curve += (by_pattern.swapaxes(1, 2) * variance.sum(1, keepdims=True)) @ by_pattern
        curve += (rates.T * (rate_bend + variance.sum(2) * by_rate**2)[:, None]) @ rates
        return (table * np.log(chance)).sum((1, 2)), slope, curve

    def _of_classes(self, at: Array, probits: Array, mills: Array, share: Array, people: Array) -> tuple[Array, Array]:
        """By each class's probits and then the loading: the gradient of each pattern's log chance, and the Hessian of
        their total over its `people`. Each node has its `share` of a pattern's chance."""
        shown, z, loading = self._patterns[0], _grid(probits.shape[2])[0], at[:, -1, None, None, None]
        stretch, overall = np.sqrt(1 + loading**2), at[:, : 2 * self.tests].reshape(len(at), 2, 1, -1)
        # How each result's log chance moves with its own probit, and how that probit moves with the loading.
        pull, by_loading = mills * np.repeat([1, -1], self.tests), np.tile(overall * loading / stretch + z[:, None], 2)
        of_probits = _folded(share.swapaxes(2, 3) @ pull * shown) * stretch
        of_loading = (share * (pull * by_loading @ shown.T)).sum(2)
        scores = np.concatenate([of_probits, of_loading[..., None]], -1)

        second = ((share * people).reshape(-1, len(shown)) @ self._shown_together).reshape(*pull.shape, -1)
        alone = np.einsum("...ii->...i", second).copy()
        second *= pull[..., None]
        second *= pull[..., None, :]
        np.einsum("...ii->...i", second)[:] = -alone * mills * probits
        first, mixed = _folded((alone * pull).sum(2, keepdims=True)), (second @ by_loading[..., None])[..., 0]
        pairs = _folded(_folded(second.sum(2)).swapaxes(2, 3)) * stretch**2
        edge = _folded(mixed.sum(2, keepdims=True)) * stretch + first * loading / stretch
        corner = sum(each.sum((2, 3), keepdims=True) for each in (mixed * by_loading, first * overall / stretch**3))
        bends = np.block([[pairs, edge.swapaxes(2, 3)], [edge, corner]])
        return scores, bends - (scores.swapaxes(2, 3) * people) @ scores


def probit_binomial(probits: Array, counts: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood of (tables, 2, probits) yeses and noes, with its gradient and its Hessian's diagonal."""
    signed = probits[:, None] * _YES_AND_NO
    log_chance, mills = _log_and_slope(signed)
    slope, bend = counts * mills * _YES_AND_NO, -counts * mills * (mills + signed)
    return (counts * log_chance).sum((1, 2)), slope.sum(1), bend.sum(1)


def _log_and_slope(probits: Array) -> tuple[Array, Array]:
    log_chance = log_ndtr(probits)
    return log_chance, np.exp(-(probits**2) / 2 - log_chance) / np.sqrt(2 * np.pi)


def _folded(by_result: Array) -> Array:
    """Each test's positive and negative results together."""
    tests = by_result.shape[-1] // 2
    return by_result[..., :tests] + by_result[..., tests:]


@cache
def _grid(nodes: int) -> tuple[Array, Array]:
    """Even steps, which follow a steep probit better than Gauss and Hermite's points do."""
    z = np.linspace(-1, 1, nodes) * min(6.0, 1.1 * np.sqrt(nodes - 1))
    return z, np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
