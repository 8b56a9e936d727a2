"""Evidence from latent classes: their fitted table in place of an outcome, and its refits as the draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Block
from decidelang.accuracy.joint import Joint
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import listing, percent
from decidelang.data.dataset import LatentModel, Sheet
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.models import NamedModel
from decidelang.session.state import State, Stated, Test
from decidelang.sources.declared import DECLARED, DRAWS, Declared
from decidelang.sources.evidence import Row
from decidelang.sources.latent_cases import LATENT_CLASSES, LatentStudy, latent_notes, latent_study, population_places


class _Fitted:
    """The table of the tests asked about. `sizes` mix the populations' base rates, unless one is stated."""

    def __init__(self, state: State, study: LatentStudy, tests: Sequence[str], sizes: Array) -> None:
        self.classes, self.tests, self.notes = study.classes, tuple(tests), tuple(latent_notes(state, study))
        self.sizes = sizes if state.base_rate is None else None
        self._places = [study.tests.index(test) for test in tests]
        self.table = self.classes.tables(self.classes.fit.at, self._places)

    @cached_property
    def drawn(self) -> Array:
        return self.classes.tables(self.classes.refits, self._places)


class _LatentTest(NamedTuple):
    fitted: _Fitted
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        fitted = self.fitted
        present, absent = np.broadcast_to(fitted.table, (2, len(at), fitted.table.shape[-1]))
        block = Block(fitted.tests, present, absent, draw=lambda draws, rng: fitted.drawn)
        return Stated(block, fitted.notes, (LATENT_CLASSES,))


class Latent(Declared):
    allows_for_choice = False
    """Refits are too skewed for that correction. Their intervals, and the share in which a choice is best, say it."""

    @staticmethod
    def of(state: State, model: LatentModel, tests: Sequence[str], axes: frozenset[str]) -> "Latent":
        if others := [test for test in tests if test not in model.tests]:
            problem = f"There is no outcome, and `latent` was fitted without {listing(others)}."
            raise DecideError(problem, "Name only its tests, or run `latent` again with all of them.")
        study, sizes = _study_for(state, model)
        fitted, classes = _Fitted(state, study, tests, sizes), study.classes
        declared = replace(
            state,
            tests={test: _LatentTest(fitted, state.cost_of(test)) for test in tests},
            base_rate=state.base_rate or float(classes.base_rate(classes.fit.at, sizes)[0]),
            settings=state.settings._replace(resamples=len(classes.refits)),
            correlations={},
        )
        return Latent(declared, tests, axes)

    @property
    def _fitted(self) -> _Fitted:
        test = self.state.tests[self.tests[0]]
        assert isinstance(test, _LatentTest)
        return test.fitted

    def drawn_tables(self, tests: Sequence[str], point: int, elsewhere: bool = False) -> Joint:
        tables, classes, sizes = super().drawn_tables(tests, point), self._fitted.classes, self._fitted.sizes
        return tables if sizes is None else replace(tables, base_rate=classes.base_rate(classes.refits, sizes))

    def score(self, model: NamedModel, compared: bool = False, also: Sequence[str] = ()) -> Row:
        return replace(super().score(model, compared, also), scored="latent")

    @property
    def assumes_independence(self) -> bool:
        return self._fitted.classes.model == "independent"

    @property
    def proviso(self) -> str:
        return "If the tests err independently, " if self.assumes_independence else ""

    def methods(self) -> list[Method]:
        return [each for each in super().methods() if each not in (DECLARED, DRAWS)]

    def assumptions(self, intervals: bool = True) -> list[Note]:
        notes = [note for note in super().assumptions(intervals) if note.key != "intervals"]
        if self._fitted.sizes is None:
            return notes
        fitted = assumption("base_rate", f"The base rate is the fitted one, {percent(self.base_rate[0])}.")
        return [fitted if note.key == "base_rate" else note for note in notes]


def _study_for(state: State, model: LatentModel) -> tuple[LatentStudy, Array]:
    """The kept rows' own classes; but if those rows are one whole population, everyone's, at its base rate."""
    sheet = state.dataset().fitting
    if (place := _one_population(sheet, model)) is None:
        study = latent_study(state, model, sheet)
        return study, study.sizes
    study = latent_study(state, model, sheet.all_kept())
    if place not in study.places:
        raise DecideError("Nobody in these rows has a result.", "Check them with `summary(data)`.")
    return study, study.sizes * (study.places == place)


def _one_population(sheet: Sheet, model: LatentModel) -> int | None:
    if sheet.keep is None or model.across is None:
        return None
    places = population_places(sheet.all_kept(), model.across)
    place = int(places[sheet.keep.argmax()])
    return place if place != MISSING and ((places == place) == sheet.keep).all() else None
