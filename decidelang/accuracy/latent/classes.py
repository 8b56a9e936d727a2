"""Fits one study's latent classes from many starts, chooses a model, and fits that again on resamples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from decidelang.accuracy.joint import all_patterns
from decidelang.accuracy.latent.likelihood import FINE, INDEPENDENT, ROUGH, ResultKinds, probit_binomial
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.stats.arithmetic import ratio
from decidelang.stats.climbing import Summit, climb

MODELS = ("independent", "correlated")
MODEST_LOADING, GREATEST_LOADING = 0.5, 2.0
_LEAST_STARTING_LOADING = 0.3
_FURTHEST_START, _AT_THE_EDGE, _GREATEST_PROBIT = 2.5, 4.5, 6.0
_RANDOM_STARTS = 12
_CLEAR_DEVIANCE = 3.84
_REFITS_A_STEP, _FEWEST_REFITS, _WORK_FOR_REFITS = 50, 200, 10_000_000
_STRAY_GAPS = 0.02
_ERROR_RATE = 0.05
Loadings = tuple[float, float]
"""The least and the greatest that a model allows."""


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


@dataclass(frozen=True, eq=False)
class Classes:
    """`counts` are people in each cell, or as many independent ones as they are worth. `resampled` gives so many
    tables like it. Unless a `forced` model is named, the one with the lower BIC is chosen."""

    cells: ResultKinds
    counts: Array
    resampled: Callable[[int], Array]
    resamples: int
    seed: int
    forced: str = ""

    @property
    def has_gaps(self) -> bool:
        """More than a stray few."""
        return bool(self.counts @ (self.cells.results == MISSING).any(1) > _STRAY_GAPS * self.counts.sum())

    def identified(self, with_loading: bool) -> bool:
        """It takes three signs of the classes, and a fourth for a loading. The population counts as one.

        A test may have been left out after certain results, so with gaps each parameter must move the patterns that
        were seen in a way of its own, at a point that is not special.
        """
        cells, rng = self.cells, np.random.default_rng(0)
        if not self.has_gaps:
            return cells.tests + (cells.populations > 1) >= 3 + with_loading
        present, absent = rng.uniform(0.2, 1.2, cells.tests), rng.uniform(-1.2, -0.2, cells.tests)
        at = np.r_[present, absent, np.linspace(-0.8, 0.6, cells.populations), 0.8 * with_loading]
        steps = 1e-5 * np.eye(len(at))[: None if with_loading else -1]
        slopes = np.log(cells.chances(at + steps, FINE) / cells.chances(at - steps, FINE)) / 2e-5
        return bool(np.linalg.matrix_rank(slopes, tol=1e-6) == len(steps))

    def signs_agree(self) -> bool:
        """Whether any sign of the classes goes with two others beyond chance."""
        signs = [column[:, None] == [POSITIVE, NEGATIVE] for column in self.cells.results.T]
        signs += [self.cells.member] if self.cells.populations > 1 else []
        links = np.zeros(len(signs))
        for first, second in combinations(range(len(signs)), 2):
            table = (signs[first].T * self.counts) @ signs[second]
            expected = ratio(np.outer(table.sum(1), table.sum(0)), table.sum())
            chi2 = np.nansum(ratio((table - expected) ** 2, expected))
            links[[first, second]] += chdtrc(table.shape[1] - 1, chi2) < _ERROR_RATE / max(len(signs) - 2, 1)
        return bool(links.max() >= 2)

    @cached_property
    def fits(self) -> dict[str, Fit]:
        fits = {"independent": self._independent()}
        if self.identified(with_loading=True):
            fits["correlated"] = self._correlated(fits["independent"], (0.0, GREATEST_LOADING))
        return fits

    def _independent(self) -> Fit:
        """Climbs from tests that all point one way, at several base rates, and from tests that point anywhere."""
        positive, negative = (self.counts @ (self.cells.results == result) + 0.5 for result in (POSITIVE, NEGATIVE))
        usual, populations = ndtri(positive / (positive + negative)), self.cells.populations
        plain = [
            np.r_[usual + 2 * (1 - rate), usual - 2 * rate, np.full(populations, ndtri(rate)), 0]
            for rate in (0.05, 0.25, 0.5, 0.75, 0.95)
        ]
        centre = np.r_[usual, usual, np.zeros(populations + 1)]
        random = centre + np.random.default_rng(0).normal(size=(_RANDOM_STARTS, len(centre)))
        return self._best(np.vstack([plain, random]), (0.0, 0.0))

    def _correlated(self, independent: Fit, loadings: Loadings) -> Fit:
        """Climbs from the independent fit, whose classes are the ones meant: far from it lie maxima at which the
        random effect plays the part of the condition, and a class is a handful of odd people."""
        return self._best(_near(independent, [0.2, 0.5, 0.9, 1.4]), loadings)

    def _best(self, starts: Array, loadings: Loadings) -> Fit:
        """The highest maximum, unless its loading ran to the bound and another's did not."""
        rough, fine = (ROUGH, FINE) if loadings[1] else (INDEPENDENT, INDEPENDENT)
        at, height = _climbed(self.cells, np.tile(self.counts, (len(starts), 1)), starts, loadings, rough, 1e-4)
        best = np.lexsort([-height.round(3), at[:, -1] >= GREATEST_LOADING])[:1]
        at, height = _climbed(self.cells, self.counts[None], at[best], loadings, fine, 1e-11)
        return Fit(np.where(np.abs(at) > _AT_THE_EDGE, np.sign(at) * 40, at), float(height[0]), loadings)

    def bic(self, model: str) -> float:
        return float(self.fits[model].parameters * np.log(self.counts.sum()) - 2 * self.fits[model].loglik)

    @property
    def favoured(self) -> str:
        return min(self.fits, key=self.bic)

    @property
    def model(self) -> str:
        return self.forced or self.favoured

    @property
    def fit(self) -> Fit:
        return self.fits[self.model]

    @cached_property
    def if_dependent(self) -> Fit | None:
        """Where independence is taken and the data cannot rule out a modest dependence: the fit under that."""
        if self.model != "independent":
            return None
        modest = self._correlated(self.fit, (MODEST_LOADING, MODEST_LOADING))
        ruled_out = "correlated" in self.fits and 2 * (self.fit.loglik - modest.loglik) > _CLEAR_DEVIANCE
        return None if ruled_out else modest

    @cached_property
    def refits(self) -> Array:
        """(refits, parameters). There are fewer than `resamples` where each is slow.

        Half a person, of random weight, is imagined on each side of every share. Were the classes known, refits would
        then be draws under Jeffreys' prior; and a share estimated at 0 or 1 does not stay there.
        """
        count = min(self.resamples, max(_FEWEST_REFITS, _WORK_FOR_REFITS // self.cells.work(self.fit.nodes)))
        tables, size = self.resampled(count), max(_REFITS_A_STEP, count // 10)
        imagined = np.random.default_rng([self.seed, 1]).standard_gamma(0.5, (count, 2, self.fit.at.size - 1))
        steps = tracked([slice(start, start + size) for start in range(0, count, size)], "Refitting")
        return np.vstack([refit(self.cells, self.fit, tables[step], imagined[step]).at for step in steps])

    def figures(self, at: Array) -> dict[str, Array]:
        """(rows of `at`, tests)."""
        present, absent = np.hsplit(ndtr(at[:, : 2 * self.cells.tests]), 2)
        return {"sens": present, "spec": 1 - absent}

    def base_rate(self, at: Array, people: Array) -> Array:
        """Among so many people of each population."""
        return self.cells.base_rates(at) @ (people / people.sum())

    def tables(self, at: Array, tests: Sequence[int]) -> Array:
        """(2, rows of `at`, patterns) for some of the tests, with the condition and without."""
        results = np.full((2 ** len(tests), self.cells.tests), MISSING)
        results[:, tests] = all_patterns(len(tests))
        cells, nodes = ResultKinds(results, np.zeros(len(results), dtype=int), self.cells.populations), self.fit.nodes
        parts = [cells.within_classes(at[part], nodes) for part in chunks(len(at), 2 * nodes * len(results))]
        return np.concatenate(parts).swapaxes(0, 1)


def refit(cells: ResultKinds, fit: Fit, tables: Array, imagined: Array | None = None) -> Summit:
    """The same model on each of some tables, with any (tables, 2, shares) imagined yeses and noes."""
    starts = _near(fit, [max(fit.loading, _LEAST_STARTING_LOADING)] * len(tables))
    return _climbed(cells, tables, starts, fit.loadings, min(fit.nodes, ROUGH), 2e-3, imagined)


def _near(fit: Fit, loadings: Sequence[float]) -> Array:
    """A start at each loading."""
    return np.column_stack([fit.at[:, :-1].clip(-_FURTHEST_START, _FURTHEST_START).repeat(len(loadings), 0), loadings])


def _climbed(
    cells: ResultKinds,
    tables: Array,
    starts: Array,
    loadings: Loadings,
    nodes: int,
    tolerance: float,
    imagined: Array | None = None,
) -> Summit:
    shares = np.arange(starts.shape[1] - 1)

    def surface(at: Array, rows: Array) -> tuple[Array, Array, Array]:
        parts = chunks(len(rows), 60 * cells.work(nodes))
        found = [cells.surface(at[part], tables[rows[part]], nodes) for part in parts]
        height, slope, curve = map(np.concatenate, zip(*found))
        if imagined is not None:
            more, steeper, bend = probit_binomial(at[:, :-1], imagined[rows])
            height += more
            slope[:, :-1] += steeper
            curve[:, shares, shares] += bend
        return height, slope, curve

    furthest = np.full(len(shares), _GREATEST_PROBIT)
    at, height = climb(surface, starts, np.r_[-furthest, loadings[0]], np.r_[furthest, loadings[1]], tolerance)
    return Summit(cells.oriented(at), height)
