"""Fits latent classes from many starts, and again on resamples."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from decidelang.accuracy.latent.likelihood import FINE, INDEPENDENT, ROUGH, ResultKinds, imagined_people
from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.stats.climbing import Summit, climb

GREATEST_LOADING = 2.0
Loadings = tuple[float, float]
NO_LOADING, ANY_LOADING = (0.0, 0.0), (0.0, GREATEST_LOADING)
_GREATEST_PROBIT = 6.0
_AT_THE_EDGE = 4.5
_RANDOM_STARTS = 12
_LEAST_STARTING_LOADING = 0.3


class Fit(NamedTuple):
    """`at` is one row of parameters, (1, parameters)."""

    at: Array
    loglik: float
    loadings: Loadings

    @property
    def loading(self) -> float:
        return float(self.at[0, -1])

    @property
    def parameters(self) -> int:
        return self.at.shape[1] - (self.loadings[0] == self.loadings[1])

    @property
    def nodes(self) -> int:
        return FINE if self.loadings[1] else INDEPENDENT

    def bic(self, people: float) -> float:
        return float(self.parameters * np.log(people) - 2 * self.loglik)


def fit_independent(cells: ResultKinds, counts: Array) -> Fit:
    """Climbs from tests that all point one way, at several base rates, and from tests that point anywhere."""
    positive, negative = np.split(counts @ cells.shown + 0.5, 2)
    usual, rng = ndtri(positive / (positive + negative)), np.random.default_rng(0)
    plain = [
        np.r_[usual + 2 * (1 - rate), usual - 2 * rate, np.full(cells.populations, ndtri(rate)), 0]
        for rate in (0.05, 0.25, 0.5, 0.75, 0.95)
    ]
    centre = np.r_[usual, usual, np.zeros(cells.populations + 1)]
    return _best(cells, counts, np.vstack([plain, centre + rng.normal(size=(_RANDOM_STARTS, len(centre)))]), NO_LOADING)


def fit_correlated(cells: ResultKinds, counts: Array, independent: Fit, loadings: Loadings = ANY_LOADING) -> Fit:
    """Climbs from the independent fit, whose classes are the ones meant: far from it lie maxima at which the random
    effect plays the part of the condition, and a class is a handful of odd people."""
    starts = np.repeat(independent.at.clip(-2.5, 2.5), 4, 0)
    starts[:, -1] = 0.2, 0.5, 0.9, 1.4
    return _best(cells, counts, starts, loadings)


def refit(cells: ResultKinds, fit: Fit, tables: Array, imagined: Array | None = None) -> Summit:
    """The same model on each of some tables, with any `imagined_people`."""
    start = np.repeat(fit.at.clip(-2.5, 2.5), len(tables), 0)
    start[:, -1] = max(fit.loading, _LEAST_STARTING_LOADING)
    return _climbed(cells, tables, start, fit.loadings, min(fit.nodes, ROUGH), 2e-3, imagined)


def _best(cells: ResultKinds, counts: Array, starts: Array, loadings: Loadings) -> Fit:
    """The highest maximum, unless its loading ran to the bound and another's did not."""
    rough, fine = (ROUGH, FINE) if loadings[1] else (INDEPENDENT, INDEPENDENT)
    at, height = _climbed(cells, np.tile(counts, (len(starts), 1)), starts, loadings, rough, 1e-4)
    best = np.lexsort([-height.round(3), at[:, -1] >= GREATEST_LOADING])[:1]
    at, height = _climbed(cells, counts[None], at[best], loadings, fine, 1e-11)
    return Fit(np.where(np.abs(at) > _AT_THE_EDGE, np.sign(at) * 40, at), float(height[0]), loadings)


def _climbed(
    cells: ResultKinds,
    tables: Array,
    starts: Array,
    loadings: Loadings,
    nodes: int,
    tolerance: float,
    imagined: Array | None = None,
) -> Summit:
    shares = np.arange(cells.parameters - 1)

    def surface(at: Array, rows: Array) -> tuple[Array, Array, Array]:
        parts = chunks(len(rows), 60 * nodes * (len(cells.results) + 4 * cells.tests**2))
        found = [cells.surface(at[part], tables[rows[part]], nodes) for part in parts]
        height, slope, curve = map(np.concatenate, zip(*found))
        if imagined is not None:
            more, steeper, bend = imagined_people(at[:, :-1], imagined[rows])
            height += more
            slope[:, :-1] += steeper
            curve[:, shares, shares] += bend
        return height, slope, curve

    furthest = np.full(len(shares), _GREATEST_PROBIT)
    at, height = climb(surface, starts, np.r_[-furthest, loadings[0]], np.r_[furthest, loadings[1]], tolerance)
    return Summit(cells.oriented(at), height)
