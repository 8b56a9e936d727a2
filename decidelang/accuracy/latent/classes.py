"""One study's latent classes: the models that it can fit, the one it favours, and that one's refits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, ndtr

from decidelang.accuracy.latent.fitting import Fit, fit_correlated, fit_independent, refit
from decidelang.accuracy.latent.likelihood import FINE, ResultKinds
from decidelang.accuracy.patterns import all_patterns
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.stats.arithmetic import ratio

MODELS = ("independent", "correlated")
MODEST_LOADING = 0.5
_CLEAR_DEVIANCE = 3.84
_REFITS_A_STEP = 50
_FEWEST_REFITS, _WORK_FOR_REFITS = 200, 10_000_000
_MOST_AT_ONCE = 3
_STRAY_GAPS = 0.02
_ERROR_RATE = 0.05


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

    @cached_property
    def fits(self) -> dict[str, Fit]:
        independent = fit_independent(self.cells, self.counts)
        if not identified(self.cells, self.counts, with_loading=True):
            return {"independent": independent}
        return {"independent": independent, "correlated": fit_correlated(self.cells, self.counts, independent)}

    @cached_property
    def favoured(self) -> str:
        return min(self.fits, key=lambda name: self.fits[name].bic(self.counts.sum()))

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
        modest = fit_correlated(self.cells, self.counts, self.fit, (MODEST_LOADING, MODEST_LOADING))
        ruled_out = "correlated" in self.fits and 2 * (self.fit.loglik - modest.loglik) > _CLEAR_DEVIANCE
        return None if ruled_out else modest

    @cached_property
    def refits(self) -> Array:
        """(refits, parameters). There are fewer than `resamples` where each is slow.

        Half a person, of random weight, is imagined on each side of every share. Were the classes known, refits would
        then be draws under Jeffreys' prior; and a share estimated at 0 or 1 does not stay there.
        """
        work = self.fit.nodes * (len(self.counts) + 4 * self.cells.tests**2)
        count = min(self.resamples, max(_FEWEST_REFITS, _WORK_FOR_REFITS // work))
        tables = self.resampled(count)
        imagined = np.random.default_rng([self.seed, 1]).standard_gamma(0.5, (len(tables), 2, self.fit.at.size - 1))
        size = max(_REFITS_A_STEP, len(tables) // 10)
        steps = [slice(start, start + size) for start in range(0, len(tables), size)]
        found = [refit(self.cells, self.fit, tables[step], imagined[step]).at for step in tracked(steps, "Refitting")]
        return np.vstack(found)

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
