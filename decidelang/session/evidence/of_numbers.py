"""Formulas for an aim that is a number. There are no calls, so no costs and no base rate."""

from collections.abc import Sequence
from functools import cache, partial

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.formulas.formula import FormulaPredictor
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.study import Study
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption
from decidelang.core.words import counted
from decidelang.language.sweeps import Grid
from decidelang.session import measured
from decidelang.session.clusters import cluster_notes
from decidelang.session.evidence.case_checks import check_points
from decidelang.session.evidence.data_notes import cross_validation_note
from decidelang.session.formula import KeptFormula
from decidelang.session.formula_notes import FORMULAS, gap_notes
from decidelang.session.measured_checks import refuse_selection
from decidelang.session.methods import VALIDATION
from decidelang.session.predictors import Predictors
from decidelang.session.state import DataTest, State


class OfNumbers:
    def __init__(self, state: State, formulas: Sequence[KeptFormula]) -> None:
        self.predictors = Predictors(state, formulas, {})
        self._state = state = self.predictors.state
        self.settings, self.outcome = state.settings, measured.aim_of(state).text
        tests = (state.tests[key] for key in self.predictors.keys.values())
        self._swept = frozenset().union(*(test.expression.axes for test in tests if isinstance(test, DataTest)))
        axes = self._swept.union(*(formula.axes for formula in formulas))
        self.grid = Grid.crossing(state.axes, axes)
        check_points(self.grid)
        self._last = 0, self._study(0)
        self._notes = self._described(self._last[1])

    def study(self, point: int) -> Study:
        if self._swept and self._last[0] != point:
            self._last = point, self._study(point)
        return self._last[1]

    def learned(self, formula: KeptFormula, point: int) -> tuple[Calls, FormulaPredictor]:
        """Its scores and, as `probability`, its expected numbers on unseen cases; and the formula from every case."""
        calls, predictor = self.study(point).score(self.predictors.learner(formula, self.grid.point(point)))
        assert isinstance(predictor, FormulaPredictor)
        return calls, predictor

    def assumptions(self) -> list[Note]:
        return self._notes

    def methods(self) -> list[Method]:
        return [FORMULAS, *[VALIDATION] * bool(self._last[1].validation)]

    def _study(self, point: int) -> Study:
        state, settings, at = self._state, self.settings, self.grid.point(point).points
        for sheet in state.dataset().sheets:
            refuse_selection(state, sheet, self.predictors.columns(sheet, at), at)
        sample, *validation = (self.predictors.sample(sheet, at).verified for sheet in state.dataset().sheets)
        if min(sample.independent) < 2:
            problem = f"`{self.outcome}` hardly varies in these {counted(sum(sample.cases), 'case')}."
            raise DecideError(problem, "A formula needs more cases that differ in it.")
        folds = cache(partial(make_folds, sample, settings.folds, settings.repeats, settings.seed))
        costs = Costs.equal(1, len(sample.codes))
        return Study(sample, costs, folds, validation=next(iter(validation), None))

    def _described(self, study: Study) -> list[Note]:
        notes, samples = [], [study.sample, *filter(None, [study.validation])]
        leads = {"fitting_rows": "Learned from", "rows": "Scored on"} if study.validation else {"rows": "Used"}
        for (key, lead), sheet, sample in zip(leads.items(), self._state.dataset().sheets, samples):
            cases = counted(sum(sample.cases), "case")
            notes += [assumption(key, f"{lead} {cases} of {sheet.name} that have a value of {self.outcome}.")]
            notes += cluster_notes(self._state, sheet, sample)
            notes += [assumption("sampling", f"Cases are weighted by `{sheet.sampling}`.")] if sheet.sampling else []
        if not study.validation:
            notes.append(cross_validation_note(study))
        keys = list(self.predictors.keys.values())
        return [*notes, *self.predictors.notes(samples), *gap_notes(study.scored, keys)]
