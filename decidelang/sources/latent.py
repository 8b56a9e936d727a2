"""Evidence from latent classes: their fitted table in place of an outcome, and its refits as the draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Block
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.score import Figures
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import listing, percent
from decidelang.data.dataset import LatentModel
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.models import NamedModel
from decidelang.session.state import State, Stated, Test
from decidelang.sources.declared import DECLARED, DRAWS, Declared
from decidelang.sources.evidence import Row
from decidelang.sources.latent_cases import LATENT_CLASSES, LatentStudy, latent_notes, latent_study, population_places


class _LatentTest(NamedTuple):
    """`fitted` is the table of all the tests asked about, at one point."""

    fitted: Stated
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        block = self.fitted.block
        present, absent = (np.broadcast_to(table, (len(at), table.size)) for table in block.groups)
        return self.fitted._replace(block=replace(block, present=present, absent=absent))


class Latent(Declared):
    allows_for_choice = False
    """Refits are too skewed for that correction. Their intervals, and the share in which a choice is best, say it."""

    def __init__(self, state: State, model: LatentModel, tests: Sequence[str], axes: frozenset[str]) -> None:
        if others := [test for test in tests if test not in model.tests]:
            problem = f"There is no outcome, and `latent` was fitted without {listing(others)}."
            raise DecideError(problem, "Name only its tests, or run `latent` again with all of them.")
        study, self._sizes = _study_for(state, model)
        self._classes, self._rate_is_fitted = study.classes, state.base_rate is None
        classes, places = study.classes, [study.tests.index(test) for test in tests]
        drawn = cache(lambda: classes.tables(classes.refits, places))
        block = Block(tuple(tests), *classes.tables(classes.fit.at, places), draw=lambda draws, rng: drawn())
        fitted = Stated(block, tuple(latent_notes(state, study)), (LATENT_CLASSES,))
        declared = replace(
            state,
            tests={test: _LatentTest(fitted, state.cost_of(test)) for test in tests},
            base_rate=state.base_rate or float(classes.base_rate(classes.fit.at, self._sizes)[0]),
            settings=state.settings._replace(resamples=len(classes.refits)),
            correlations={},
        )
        super().__init__(declared, tests, axes)

    def drawn_tables(self, tests: Sequence[str], point: int, elsewhere: bool = False) -> Joint:
        tables, rates = super().drawn_tables(tests, point), self._classes.base_rate(self._classes.refits, self._sizes)
        return replace(tables, base_rate=rates) if self._rate_is_fitted else tables

    def row(self, model: NamedModel, figures: Figures) -> Row:
        return replace(super().row(model, figures), scored="latent")

    @property
    def assumes_independence(self) -> bool:
        return self._classes.model == "independent"

    @property
    def proviso(self) -> str:
        return "If the tests err independently, " if self.assumes_independence else ""

    def methods(self) -> list[Method]:
        return [each for each in super().methods() if each not in (DECLARED, DRAWS)]

    def assumptions(self, intervals: bool = True) -> list[Note]:
        notes = [note for note in super().assumptions(intervals) if note.key != "intervals"]
        fitted = assumption("base_rate", f"The base rate is the fitted one, {percent(self.base_rate[0])}.")
        return [fitted if note.key == "base_rate" and self._rate_is_fitted else note for note in notes]


def _study_for(state: State, model: LatentModel) -> tuple[LatentStudy, Array]:
    """The kept rows' own classes, and how they mix the populations; but for one whole population, everyone's."""
    sheet = state.dataset().fitting
    if sheet.keep is not None and model.across:
        places = population_places(sheet.all_kept(), model.across)
        if (place := places[sheet.keep.argmax()]) != MISSING and ((places == place) == sheet.keep).all():
            study = latent_study(state, model, sheet.all_kept())
            if place not in study.places:
                raise DecideError("Nobody in these rows has a result.", "Check them with `summary(data)`.")
            return study, study.sizes * (study.places == place)
    study = latent_study(state, model, sheet)
    return study, study.sizes
