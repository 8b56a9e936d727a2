"""The likelihood of two latent classes with a probit random effect (Qu, Tan and Kutner), for many tables at once.

A row of parameters is probits: each test's chance of being positive with the condition, the same without it, and each
population's base rate; and last the loading. With a person's standard normal z, a test whose probit is m is positive
with probit `m * sqrt(1 + loading ** 2) + loading * z`. A loading of 0 makes the tests independent within each class.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from decidelang.core.vector import NEGATIVE, POSITIVE, Array

INDEPENDENT, ROUGH, FINE = 1, 17, 41
"""Numbers of values of z. One is enough where the loading is 0."""


@dataclass(frozen=True, eq=False)
class ResultKinds:
    """The kinds of people: each one's results, (cells, tests) with gaps, and population."""

    results: Array
    population: Array
    populations: int

    @property
    def tests(self) -> int:
        return self.results.shape[1]

    @property
    def parameters(self) -> int:
        return 2 * self.tests + self.populations + 1

    @cached_property
    def shown(self) -> Array:
        """(cells, 2 * tests): which results are positive, then which are negative."""
        return np.hstack([self.results == POSITIVE, self.results == NEGATIVE]).astype(float)

    @cached_property
    def shown_together(self) -> Array:
        return (self.shown[:, :, None] * self.shown[:, None]).reshape(len(self.shown), -1)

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
        return (_grid(nodes)[1] @ np.exp(log_ndtr(self._probits(at, nodes)) @ self.shown.T)).clip(1e-300)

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
        """The log-likelihood of each table of `counts`, with its gradient and Hessian."""
        tables, tests, (z, weight) = len(at), self.tests, _grid(nodes)
        probits, rate_probits = self._probits(at, nodes), at[:, None, 2 * tests : -1] * [[1], [-1]]
        log_chance, mills = _log_and_slope(probits)
        log_rate, rate_mills = _log_and_slope(rate_probits)
        share = np.exp(log_chance.reshape(-1, 2 * tests) @ self.shown.T).reshape(tables, 2, nodes, -1)
        share *= weight[:, None] * np.exp(log_rate)[:, :, None, self.population]
        chance = share.sum((1, 2)).clip(1e-300)
        share /= chance[:, None, None]

        # How each result's log chance moves with its own probit, and how that probit moves with the loading.
        loading = at[:, -1, None, None, None]
        stretch, overall = np.sqrt(1 + loading**2), at[:, : 2 * tests].reshape(tables, 2, 1, tests)
        pull, rate_pull = mills * np.repeat([1, -1], tests), rate_mills * [[1], [-1]]
        by_loading = np.tile(overall * loading / stretch + z[:, None], 2)
        own = _folded(share.swapaxes(2, 3) @ pull * self.shown) * stretch
        of_loading = (share * (pull * by_loading @ self.shown.T)).sum(2)
        of_rate = share.sum(2) * rate_pull[:, :, self.population]
        scores = np.concatenate(
            [own[:, 0], own[:, 1], of_rate.sum(1)[..., None] * self.member, of_loading.sum(1)[..., None]], -1
        )
        slope = (counts[:, None] @ scores)[:, 0]

        people = (share * counts[:, None, None]).reshape(-1, len(self.shown))
        second = (people @ self.shown_together).reshape(tables, 2, nodes, 2 * tests, 2 * tests)
        diagonal = np.arange(2 * tests)
        alone = second[..., diagonal, diagonal]
        second *= pull[..., None]
        second *= pull[..., None, :]
        second[..., diagonal, diagonal] = -alone * mills * probits
        mixed = (second @ by_loading[..., None])[..., 0]
        first = _folded((alone * pull).sum(2, keepdims=True))
        pairs = _folded(_folded(second.sum(2)).swapaxes(2, 3)) * stretch**2
        with_loading = _folded(mixed.sum(2, keepdims=True)) * stretch + first * loading / stretch
        weighed = self.member.T * (counts[:, None] * rate_pull[:, :, self.population])[:, :, None]
        with_rate = weighed @ own

        upper, rates = np.zeros((tables, self.parameters, self.parameters)), np.arange(2 * tests, self.parameters - 1)
        for group, part in enumerate((slice(0, tests), slice(tests, 2 * tests))):
            upper[:, part, part] = pairs[:, group] / 2
            upper[:, part, 2 * tests : -1] = with_rate[:, group].swapaxes(1, 2)
            upper[:, part, -1] = with_loading[:, group, 0]
        upper[:, rates, rates] = -slope[:, rates] * at[:, rates] / 2
        upper[:, rates, -1] = (weighed @ of_loading[..., None]).sum((1, 3))
        upper[:, -1, -1] = ((mixed * by_loading).sum((1, 2, 3)) + (first * overall / stretch**3).sum((1, 2, 3))) / 2
        curve = upper + upper.swapaxes(1, 2) - (scores.swapaxes(1, 2) * counts[:, None]) @ scores
        return (counts * np.log(chance)).sum(1), slope, curve


def imagined_people(probits: Array, counts: Array) -> tuple[Array, Array, Array]:
    """What (tables, 2, probits) imagined yeses and noes add to the log-likelihood, its gradient and its diagonal."""
    signed = probits[:, None] * [[1], [-1]]
    log_chance, mills = _log_and_slope(signed)
    slope, bend = counts * mills * [[1], [-1]], -counts * mills * (mills + signed)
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
