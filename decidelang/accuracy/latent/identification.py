"""Whether results can tell two classes apart: by the design of the study, and by what was found."""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from decidelang.accuracy.latent.likelihood import FINE, ResultKinds
from decidelang.accuracy.patterns import all_patterns
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.stats.arithmetic import ratio

_MOST_AT_ONCE = 3
_STRAY_GAPS = 0.02
_ERROR_RATE = 0.05


def identified(cells: ResultKinds, counts: Array, with_loading: bool) -> bool:
    """Whether each parameter moves what the study can learn in a way of its own, at a point that is not special.

    A test may have been left out after certain results, so with gaps only the patterns that were seen count.
    """
    learnable = cells if has_gaps(cells, counts) else _small_sets(cells)
    free, rng = cells.parameters - (not with_loading), np.random.default_rng(0)
    at = np.r_[rng.uniform(0.2, 1.2, cells.tests), rng.uniform(-1.2, -0.2, cells.tests)]
    at = np.r_[at, np.linspace(-0.8, 0.6, cells.populations), 0.8 * with_loading]
    steps = 1e-5 * np.eye(cells.parameters)[:free]
    slopes = np.log(learnable.chances(at + steps, FINE) / learnable.chances(at - steps, FINE)) / 2e-5
    return bool(np.linalg.matrix_rank(slopes, tol=1e-6) == free)


def has_gaps(cells: ResultKinds, counts: Array) -> bool:
    """More than a stray few."""
    return bool(counts @ (cells.results == MISSING).any(1) > _STRAY_GAPS * counts.sum())


def _small_sets(cells: ResultKinds) -> ResultKinds:
    """In each population, a cell for each few tests, in which those are positive and the rest unknown."""
    sets = all_patterns(cells.tests)[:-1]
    sets = np.where(sets[sets.sum(1) <= _MOST_AT_ONCE], POSITIVE, MISSING)
    population = np.arange(cells.populations).repeat(len(sets))
    return ResultKinds(np.tile(sets, (cells.populations, 1)), population, cells.populations)


def shows_classes(cells: ResultKinds, counts: Array) -> bool:
    """Two classes need three signs of them that go together beyond chance. The population counts as one sign."""
    signs = [column[:, None] == [POSITIVE, NEGATIVE] for column in cells.results.T]
    signs += [cells.member] if cells.populations > 1 else []
    linked = np.zeros((len(signs), len(signs)), dtype=bool)
    for first, second in combinations(range(len(signs)), 2):
        table = (signs[first].T * counts) @ signs[second]
        expected = ratio(np.outer(table.sum(1), table.sum(0)), table.sum())
        chi2 = np.nansum(ratio((table - expected) ** 2, expected))
        linked[first, second] = chdtrc(table.shape[1] - 1, chi2) < _ERROR_RATE / max(len(signs) - 2, 1)
    return bool(((linked | linked.T).sum(1) >= 2).any())
