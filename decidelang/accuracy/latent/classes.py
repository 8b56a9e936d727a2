"""One study's latent classes: the models that it can fit, the one it favours, and that one's refits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decidelang.accuracy.latent.fitting import Fit, fit_correlated, fit_independent, jeffreys_people, refit
from decidelang.accuracy.latent.identification import identified
from decidelang.accuracy.latent.likelihood import ResultKinds
from decidelang.accuracy.patterns import all_patterns
from decidelang.core.chunks import chunks
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array

MODELS = ("independent", "correlated")
MODEST_LOADING = 0.5
_CLEAR_DEVIANCE = 3.84
_REFITS_A_STEP = 50
_FEWEST_REFITS, _WORK_FOR_REFITS = 200, 10_000_000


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
        """(refits, parameters). There are fewer than `resamples` where each is slow."""
        work = self.fit.nodes * (len(self.counts) + 4 * self.cells.tests**2)
        count = min(self.resamples, max(_FEWEST_REFITS, _WORK_FOR_REFITS // work))
        tables = self.resampled(count)
        imagined = jeffreys_people(self.cells, len(tables), np.random.default_rng([self.seed, 1]))
        size = max(_REFITS_A_STEP, len(tables) // 10)
        steps = [slice(start, start + size) for start in range(0, len(tables), size)]
        found = [refit(self.cells, self.fit, tables[step], imagined[step]).at for step in tracked(steps, "Refitting")]
        return np.vstack(found)

    def figures(self, at: Array) -> dict[str, Array]:
        """(rows of `at`, tests)."""
        present, absent = self.cells.positive(at).swapaxes(0, 1)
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
