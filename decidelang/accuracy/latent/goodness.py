"""How well latent classes fit: G squared, against the model that leaves every pattern's chance free."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from decidelang.accuracy.joint import all_patterns
from decidelang.accuracy.latent.classes import Classes, Fit, refit
from decidelang.accuracy.latent.likelihood import ResultKinds
from decidelang.core.vector import MISSING, Array
from decidelang.stats.arithmetic import shares
from decidelang.stats.rows import distinct_rows

_SIMULATED = 100
_MOST_CELLS_SIMULATED = 1100
_MOST_ENTRIES_WITH_GAPS = 1_000_000
_FEW_EXPECTED, _SHARE_WITH_FEW = 5, 0.2
_MOST_STEPS = 500
_EXACT_FIT = 1e-3


class Goodness(NamedTuple):
    """NaN where there is nothing to test, or there are too many patterns to test it. Sparse ones are `simulated`."""

    g2: float
    df: int
    p_value: float
    simulated: bool = False


def goodness(classes: Classes, fit: Fit) -> Goodness:
    cells, counts, rng = classes.cells, classes.counts, np.random.default_rng(classes.seed)
    if classes.has_gaps and not _too_many(cells):
        learnable = sum(np.linalg.matrix_rank(np.insert(fits, 0, 1, 0)) - 1 for _, fits in _completions(cells))
    else:
        learnable = cells.populations * (2**cells.tests - 1)
    df = int(learnable) - fit.parameters
    g2 = float(2 * (_saturated(cells, counts[None])[0] - fit.loglik))
    g2 = 0.0 if g2 < _EXACT_FIT else g2
    if df < 1 or np.isnan(g2):
        return Goodness(g2, df, np.nan)
    given = cells.results != MISSING
    first, design = distinct_rows([(cells.population, cells.populations), *((column, 2) for column in given.T)])
    sizes = 2 ** given[first].sum(1)
    if sizes.sum() > max(_MOST_CELLS_SIMULATED, counts.sum() / _FEW_EXPECTED):
        return Goodness(g2, df, np.nan)
    possible = np.full((sizes.sum(), cells.tests), MISSING, dtype=np.int8)
    possible[given[first].repeat(sizes, 0)] = np.concatenate([all_patterns(row.sum()).ravel() for row in given[first]])
    every = ResultKinds(possible, cells.population[first].repeat(sizes), cells.populations)
    people = np.bincount(design, counts)
    chances = every.chances(fit.at, fit.nodes)[0]
    if (chances * people.repeat(sizes) < _FEW_EXPECTED).mean() <= _SHARE_WITH_FEW:
        return Goodness(g2, df, float(chdtrc(df, g2)))
    if sizes.sum() > _MOST_CELLS_SIMULATED:
        return Goodness(g2, df, np.nan)
    parts = zip(people.round().astype(int), np.split(chances, sizes.cumsum()[:-1]))
    tables = np.hstack([rng.multinomial(size, shares(own), _SIMULATED) for size, own in parts]).astype(float)
    simulated = 2 * (_saturated(every, tables) - refit(every, fit, tables).height)
    scale = max(simulated.var(ddof=1) / (2 * simulated.mean()), 1e-9)
    return Goodness(g2, df, float(chdtrc(simulated.mean() / scale, g2 / scale)), simulated=True)


def _too_many(cells: ResultKinds) -> bool:
    return bool(len(cells.results) * 2**cells.tests > _MOST_ENTRIES_WITH_GAPS)


def _completions(cells: ResultKinds) -> Iterator[tuple[Array, Array]]:
    """For each population, its cells, and (cells, patterns): the whole patterns that each could be."""
    for own in cells.member.T > 0:
        results = cells.results[own, None]
        yield own, ((results == all_patterns(cells.tests)) | (results == MISSING)).all(2).astype(float)


def _saturated(cells: ResultKinds, tables: Array) -> Array:
    """Each table's highest log-likelihood; by EM where results are missing, which takes them as missing at random."""
    if MISSING not in cells.results:
        return xlogy(tables, tables / (tables @ cells.member)[:, cells.population].clip(1e-300)).sum(1)
    if _too_many(cells):
        return np.full(len(tables), np.nan)
    heights = np.zeros(len(tables))
    for own, fits in _completions(cells):
        counts, chances, height = tables[:, own], shares(np.ones((len(tables), fits.shape[1]))), -np.inf
        for _ in range(_MOST_STEPS):
            seen = (chances @ fits.T).clip(1e-300)
            before, height = height, xlogy(counts, seen).sum(1)
            if np.mean(height - before) < 1e-7 * len(tables) ** 2:
                break
            chances = shares(chances * (counts / seen @ fits))
        heights += height
    return heights
