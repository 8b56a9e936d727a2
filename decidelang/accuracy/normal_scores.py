"""Yes/no tests as normal scores that are cut in two: their possible correlations, and the chances of results.

Given some common factors the scores are independent, so a pattern or a count is a sum over the factors. One is
integrated exactly, on a grid; several by quasi-Monte Carlo. `chances` are each test's chance of a positive result.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.intervals import bisected
from decidelang.stats.arithmetic import shares
from decidelang.stats.normal import all_three_below, below, covariance_below, density, deviate, even_draws

_PAIRS_A_BATCH, _BATCHES, _STANDARD_ERROR = 4096, 6, 3e-4
_BATCHES_COUNTED, _FEWEST_COUNTED = 200, 1000
_LEAST_VARIANCE = 1e-6
_MOST_PROJECTIONS, _MARGIN = 500, 1e-3
_WIDENING = 1.6
_EVENNESS = 10.0
kept_draws = lru_cache(_BATCHES)(even_draws)
"""The same at every point of a sweep, and so not to be changed in place."""


def definite(correlations: Array) -> Array:
    """Matrices shrunk towards independence by as little as makes them positive definite."""
    lacking = np.maximum(_LEAST_VARIANCE - np.linalg.eigvalsh(correlations)[..., :1, None], 0)
    return (correlations + lacking * np.eye(correlations.shape[-1])) / (1 + lacking)


def is_possible(correlations: Array) -> Array:
    """Whether each matrix is positive semidefinite."""
    known = np.isfinite(correlations).all((-2, -1))
    return known & (np.linalg.eigvalsh(np.nan_to_num(correlations))[..., 0] > -TOLERANCE)


def unrounded(matrix: Array) -> Array | None:
    """A possible matrix that rounds to this one, by alternating projections; None if none is found."""
    decimals = next((places for places in range(2, 9) if np.abs(matrix.round(places) - matrix).max() < 1e-12), 9)
    slack, found = 0.5 * 10.0**-decimals * (1 - np.eye(len(matrix))), matrix
    if np.linalg.eigvalsh(matrix)[0] < -slack.sum(1).max():
        return None
    for _ in range(_MOST_PROJECTIONS):
        if is_possible(found):
            return found
        sizes, axes = np.linalg.eigh(found)
        found = ((axes * np.maximum(sizes, _MARGIN)) @ axes.T).clip(matrix - slack, matrix + slack).clip(-1, 1)
    return None


def at_fault(matrix: Array, holds: Callable[[Array], object] = is_possible) -> list[int]:
    """Of an impossible matrix, some tests that are impossible by themselves, and of which none can be spared."""
    kept = list(range(len(matrix)))
    for place in np.argsort(np.abs(np.linalg.eigh(matrix)[1][:, 0])).tolist():
        rest = [other for other in kept if other != place]
        if not holds(matrix[np.ix_(rest, rest)]):
            kept = rest
    return kept


def mixture_quantile(weights: Array, means: Array, sds: Array | float, share: float) -> float:
    """The score below which this share of a mixture of normal distributions lies."""
    low, high = means.min() - 9 * np.max(sds), means.max() + 9 * np.max(sds)
    return bisected(lambda score: float(weights @ below((score - means) / sds)) < share, low, high)


def pattern_chances(chances: Array, correlations: Array) -> Array:
    """(points, patterns), in the order of `all_patterns`, from (points, tests) and (points, tests, tests)."""
    if chances.shape[1] == 3:
        return _of_three(chances, definite(correlations))
    tables, half = [], chances.shape[1] // 2
    for point in tracked(range(len(chances)), "Fitting the correlations"):
        weights, positive = next(_given_factors(chances[point], correlations[point]))
        tables.append((_if_independent(positive[:half]) * weights) @ _if_independent(positive[half:]).T)
    return np.reshape(tables, (len(chances), -1))


def _of_three(chances: Array, correlations: Array) -> Array:
    z, (a, b, c) = deviate(chances), chances.T
    ab, ac, bc = (
        chances[:, i] * chances[:, j] + covariance_below(z[:, i], z[:, j], correlations[:, i, j])
        for i, j in ((0, 1), (0, 2), (1, 2))
    )
    abc = all_three_below(z, correlations)
    cells = [abc, ab - abc, ac - abc, a - ab - ac + abc, bc - abc, b - ab - bc + abc, c - ac - bc + abc]
    return np.column_stack([*cells, 1 - sum(cells)]).clip(0)


def _if_independent(positive: Array) -> Array:
    """(patterns, nodes), from (tests, nodes)."""
    table = np.ones((1, positive.shape[1]))
    for own in positive[::-1]:
        table = np.concatenate([table * own, table * (1 - own)])
    return table


def count_chances(chances: Array, correlations: Array) -> Array:
    """The chance of 0, 1, 2... positives at one point. Many points of a sweep are often the same."""
    return _count_chances(tuple(chances.tolist()), correlations.tobytes())


@lru_cache(1024)
def _count_chances(each: tuple[float, ...], matrix: bytes) -> Array:
    """Scores with little variance of their own leave the sum over factors rough. Counting people is then quicker."""
    chances, correlations = np.array(each), np.frombuffer(matrix).reshape(len(each), -1)
    found = []
    for weights, positive in _given_factors(chances, correlations):
        counts = np.zeros((len(chances) + 1, len(weights)))
        counts[0] = 1
        for done, own in enumerate(positive, 1):
            moved = counts[:done] * own
            counts[:done] -= moved
            counts[1 : done + 1] += moved
        found.append(counts @ weights)
    if len(found) == 1 or np.cumsum(found, 1).var(0, ddof=1).max() < _BATCHES * _STANDARD_ERROR**2:
        return np.mean(found, 0)
    people = _counted(chances, correlations)
    return shares(np.where(people >= _FEWEST_COUNTED, shares(people), np.mean(found, 0)))


def _counted(chances: Array, correlations: Array) -> Array:
    """How many of a fixed set of simulated people, in mirrored pairs, have each count."""
    root, limits = np.linalg.cholesky(definite(correlations)).astype(np.float32), deviate(chances).astype(np.float32)
    rng, people = np.random.default_rng(0), np.zeros(len(chances) + 1)
    for _ in range(_BATCHES_COUNTED):
        scores = root @ rng.standard_normal((len(chances), _PAIRS_A_BATCH), np.float32)
        for positive in (scores < limits[:, None], scores > -limits[:, None]):
            people += np.bincount(positive.sum(0, np.uint8), minlength=len(people))
    return people


def _given_factors(chances: Array, correlations: Array) -> Iterator[tuple[Array, Array]]:
    """Batches of nodes: their weights, and (tests, nodes) the chance of a positive at each. One factor takes one."""
    limits = np.where(chances * (1 - chances) > 0, deviate(chances), np.where(chances > 0, np.inf, -np.inf))[:, None]
    if (loadings := one_factor(correlations)) is not None:
        own = np.sqrt(np.maximum(1 - loadings**2, _LEAST_VARIANCE))[:, None]
        nodes = np.arange(-9, 9, own.min() / 6 if own.min() > 0.01 else own.min())
        yield shares(density(nodes)), below((limits - loadings[:, None] * nodes) / own)
        return
    variances = _own_variances(correlations := definite(correlations))
    sizes, axes = np.linalg.eigh(correlations - np.diag(variances))
    loadings = (axes * np.sqrt(sizes.clip(0)))[:, ::-1]
    loadings[:, 0] *= _WIDENING  # The largest factor is drawn more widely, so that rare results are reached.
    for batch in range(_BATCHES):
        draws = kept_draws(_PAIRS_A_BATCH, len(chances), batch)
        weights = shares(density(_WIDENING * draws[:, 0]) / density(draws[:, 0]))
        yield weights, below((limits - loadings @ draws.T) / np.sqrt(variances)[:, None])


def one_factor(correlations: Array) -> Array | None:
    """The loadings whose products are the correlations, if there are any (Spearman's triads)."""
    between = correlations - np.eye(len(correlations))
    others = (between**2).sum() - 2 * (between**2).sum(1)
    triads = np.diagonal(between @ between @ between) / np.maximum(others, 1e-300)
    squares = np.where(others > 1e-14, triads, np.abs(between).max(1)).clip(0, 1)
    loadings = np.sqrt(squares) * np.sign(correlations[squares.argmax()])
    return loadings if np.abs(np.outer(loadings, loadings) - np.diag(squares) - between).max() < TOLERANCE else None


def _own_variances(correlations: Array) -> Array:
    """The part of each score's variance that no factor need carry. The larger, the smoother the sum over the factors.

    Damped Newton steps maximise the log determinant of what is left plus `_EVENNESS` times the sum of their logs.
    """
    own = np.full(len(correlations), np.linalg.eigvalsh(correlations)[0] / 2)
    for _ in range(200):
        inverse = np.linalg.inv(correlations - np.diag(own))
        slope = _EVENNESS - np.diagonal(inverse) * own
        step = np.linalg.solve(inverse**2 * np.outer(own, own) + _EVENNESS * np.eye(len(own)), slope)
        if (distance := np.sqrt(max(step @ slope, 0))) < 1e-3:
            break
        own *= 1 + step / (1 + distance)
    return own
