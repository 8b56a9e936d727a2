"""Evidence from cases, a loaded file or a stated table of counts: a study at each point of a sweep."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from decidelang.accuracy.calibration import OF_YES_NO, performance
from decidelang.accuracy.calls import Accuracy, Paired, posteriors
from decidelang.accuracy.complete import FIGURES, WITHOUT_GAPS, Completed, CompletingFit, among_answered
from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.accuracy.joint import Joint, distinct_patterns, find_patterns
from decidelang.accuracy.rule_learner import RuleFit
from decidelang.accuracy.score import AMONG_DECIDED, SHARES, Figures
from decidelang.accuracy.selection import rate_among
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, method, warning
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import listing, percent
from decidelang.data.dataset import DataTest
from decidelang.engine.cases import Column
from decidelang.engine.discrimination import difference
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.grades import sizes_of
from decidelang.engine.learner import Predictions
from decidelang.engine.means import BaseRate
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.driver import MAX_POINTS, check_points
from decidelang.session.models import Combination, Formula, NamedModel, formulas_among, is_alone, rules_among, tests_of
from decidelang.session.state import Settings, State
from decidelang.sources.evidence import COMPLETE, Batch, Evidence, Line, Row, from_itself, laid_out
from decidelang.sources.notes import base_rate_notes, cuts_written, study_notes, test_notes
from decidelang.sources.predictor_notes import predictor_notes
from decidelang.sources.reading import Reading, predicts_number
from decidelang.sources.study import MAX_TESTS, Study
from decidelang.syntax.nodes import Name

_ROWS_KEPT = 20_000_000
_ONE_TEST = ("test", "posterior")


class _ModelEstimates(Mapping[str, Estimate]):
    """A model's estimates on the cases of one study: of its calls, of those had there been no gaps, and of risks."""

    def __init__(self, study: Study, model: NamedModel, predictions: Predictions, compared: bool) -> None:
        self.study, self.model, self.predictions = study, model, predictions
        self._costs = study.costs(model.tests)
        if is_alone(model) and compared:
            study.by_design.refuse_comparing(model.name)
        meant = study.by_design.meant_for(model.name) if is_alone(model) and not compared else None
        self.accuracy = self._accuracy(meant)

    def _accuracy(self, cells: Array | None) -> Accuracy:
        """Among the cells marked, or else all."""
        study, model, predictions, rate = self.study, self.model, self.predictions, self.study.rate
        if cells is not None and not cells.all():
            predictions, rate = predictions.among(cells), rate and rate_among(study.cases, cells, rate.value)
        only_gaps = not isinstance(model, Combination) or (not model.tests[1:] and model.rule.name in _ONE_TEST)
        return Accuracy(predictions, self._costs, rate, study.state.settings.resamples, only_gaps)

    def __iter__(self) -> Iterator[str]:
        return iter(self.accuracy.means)

    def __len__(self) -> int:
        return len(self.accuracy.means)

    def __getitem__(self, name: str) -> Estimate:
        if self._biased(name):
            return UNKNOWN
        if name in (*OF_YES_NO, "observed_expected"):
            return self._of_risks[name]
        if name.endswith(COMPLETE) and self.has_gaps:
            return self._completed[name.removesuffix(COMPLETE)] if self._completed else UNKNOWN
        return self.accuracy[name.removesuffix(COMPLETE)]

    @property
    def values_alone(self) -> dict[str, float]:
        return {name: math.nan if self._biased(name) else value for name, value in self.accuracy.means.point.items()}

    def _biased(self, name: str) -> bool:
        return bool(self.study.by_design.bias) and name not in self._unbiased

    def as_judged(self, name: str) -> Estimate:
        """Where a design hides a figure without gaps, a model that answers for everyone has no need of it."""
        plain = name.removesuffix(COMPLETE)
        hidden = plain != name and self.has_gaps and not self._completed
        needless = plain == "cost" or not self.accuracy.means.point["inconclusive"]
        return self.accuracy.means[plain] if hidden and needless else self[name]

    def less(self, other: "_ModelEstimates") -> Callable[[str], Estimate]:
        """Each difference, on the same people. Where results are missing, a share's is on those whom both answer."""
        on_everyone, both = Paired(self.accuracy, other.accuracy), self.accuracy.decided & other.accuracy.decided
        on_answered = cache(lambda: Paired(self._accuracy(both), other._accuracy(both)))

        def of(name: str) -> Estimate:
            plain = name.removesuffix(COMPLETE)
            if name == "auc":
                return difference(self.predictions, other.predictions)
            if plain != name and (self.has_gaps or other.has_gaps):
                abstain = any(each.as_judged("inconclusive" + COMPLETE).value > 0 for each in (self, other))
                return UNKNOWN if abstain and plain in AMONG_DECIDED else self.as_judged(name) - other.as_judged(name)
            if plain in (*SHARES, *AMONG_DECIDED) and not both.all():
                # Youden's index is not shown; it checks a lead in loss, so it is needed whoever abstains.
                if self.has_gaps or other.has_gaps or name == "youden":
                    return on_answered()[plain] if both.any() else UNKNOWN
                if plain in AMONG_DECIDED:
                    return UNKNOWN
            return on_everyone[plain]

        return of

    def less_itself(self, name: str) -> Estimate:
        plain = self.accuracy.means.point | {"gained": 0, "lost": 0}
        return from_itself(plain[name] if name in plain else self.as_judged(name).value)

    @cached_property
    def _of_risks(self) -> dict[str, Estimate]:
        return performance(self.predictions, self.study.rate_of_risks)

    @cached_property
    def _unbiased(self) -> list[str]:
        """Selective checking biases everything but some predictive values."""
        study = self.study
        if study.subset_of(self.model) is not None:
            return []
        call = study.fit(self.model).predict(study.everyone.only(study.readings_of(self.model))).call
        return [name for name, stands in zip(("ppv", "npv"), study.by_design.sound(1 - call, 3)) if stands]

    @cached_property
    def has_gaps(self) -> bool:
        if isinstance(self.model, Formula):
            return bool(np.isnan(self.predictions.score).any())
        return bool((self.study.results(self.study.cases, self.model.tests) == MISSING).any())

    @cached_property
    def _completed(self) -> Completed | None:
        """None if the figures are unknowable."""
        study, model, fit = self.study, self.model, self.study.fits(self.model)[0][1]
        if isinstance(fit, FormulaFit):
            found = among_answered(self.predictions)
            return found and Completed(found[0], self._costs, study.rate, found[1])
        assert isinstance(fit, RuleFit)
        prompting, untested = study.by_design.reasons_for_gaps(model.tests)
        seen = CompletingFit(fit).seen(study.with_results(self.predictions.cases, prompting, study.cases), untested)
        if seen is None:
            return None
        return Completed(study.predictions(model, CompletingFit, prompting), self._costs, study.rate, seen)


class Observed(Evidence):
    on_cases = uncertain = True

    def __init__(self, state: State, models: Sequence[NamedModel], tests: Sequence[str], axes: frozenset[str]) -> None:
        super().__init__(state, tuple(dict.fromkeys([*tests, *tests_of(formulas_among(models))])), axes)
        if formulas_among(models) and predicts_number(data := state.dataset()):
            problem = f"`{data.target.text}` is a number, so `{formulas_among(models)[0].name}` makes no yes/no call."
            raise DecideError(problem, "Declare an `outcome` that is yes or no.")
        self._rule_tests, self._rows, self._how_scored = list(tests), dict[NamedModel, Row](), dict[NamedModel, str]()
        rows = max(len(state.data.fitting.table) if state.data else 1, 1)
        swept = {name for name, test in state.tests.items() if isinstance(test, DataTest) and test.expression.axes}
        check_points(self.grid, MAX_POINTS if swept.isdisjoint(tests) else min(MAX_POINTS, MAX_CELLS // rows))
        self.first = first = Study(state, models, tests, self.grid.point(self.points[0]))
        same_rows = not (swept or any(model.axes for model in models))

        @lru_cache(None if same_rows and first.merged else max(1, _ROWS_KEPT // rows))
        def study(point: int) -> Study:
            if point == first.at.place:
                return first
            at = self.grid.point(point)
            return first.moved_to(at) if same_rows else Study(state, models, tests, at)

        written = {each.name: each.test.expression for each in first.readings if not each.predictor}
        self.conditions = {name: each.text for name, each in written.items() if not isinstance(each.node, Name)}
        self.validated, self.is_biased = first.validated, first.by_design.bias is not None
        self.study, self._mergings = study, lru_cache(1)(lambda point: study(point).merged_folds())
        self._scored = lru_cache(int(np.clip(_ROWS_KEPT // (5 * len(self.first.cases) + 1), 12, 400)))(self._score)

    def _score(self, model: NamedModel, point: int, compared: bool) -> _ModelEstimates:
        study = self.study(point)
        return _ModelEstimates(study, model, study.merged_predictions(model, self._mergings(point)), compared)

    def _along(self) -> Iterator[tuple[int, Study]]:
        return ((point, self.study(point)) for point in self.points)

    @cached_property
    def base_rate(self) -> Array:
        rates = [(point, {"": (study.rate or BaseRate(study.cases.base_rate)).value}) for point, study in self._along()]
        return laid_out(rates, len(self.grid))[""]

    def table_size(self, tests: Sequence[str]) -> float:
        cells = min(math.prod(size + 1.0 for size in sizes_of(tests, self.grades)), len(self.first.cases))
        return len(self.grid) * cells if len(tests) <= MAX_TESTS else np.inf

    def _batch(self, point: int, joint: Joint) -> Batch:
        study = self.study(point)
        return Batch(np.array([point]), study.at, joint, study.costs(joint.tests), lambda made: study.fit(made).rule)

    def batches(self, tests: Sequence[str]) -> Iterator[Batch]:
        return (self._batch(point, study.table(tests, study.cases)) for point, study in self._along())

    def learned_from(self, combination: Combination) -> Iterator[Batch]:
        return (self._batch(point, study.fit(combination).rule.table) for point, study in self._along())

    def learned_cuts(self, model: NamedModel) -> set[str]:
        return {test for _, fit in self.first.fits(model) if isinstance(fit, RuleFit) for test in fit.rule.cutoffs}

    def has_own_cuts(self, combination: Combination) -> bool:
        if len(self.first.parts(combination)) > 1:
            return True
        own = ((study.fit(combination).rule.cutoffs, study.cutoffs) for _, study in self._along())
        return combination.strategy(self.first.at).searches and any(a[test] != b[test] for a, b in own for test in a)

    def refuse_bias(self, consequence: str) -> None:
        self.first.by_design.refuse_bias(consequence)

    def check_reached(self, test: str, earlier: Mapping[str, bool | int]) -> None:
        def sign(name: str, grade: int) -> bool:
            return bool(self.first.cutoffs[name].results(Column(np.array(grade), np.array(self.grades[name].points))))

        signs = {name: result if isinstance(result, bool) else sign(name, result) for name, result in earlier.items()}
        self.first.by_design.check_reached(test, signs)

    def meanings(self, tests: Sequence[str]) -> Iterator[tuple[Batch, Figures]]:
        for point, study in self._along():
            (joint, read), cases = study.unseen(tests, tests), study.cases
            lines = [self.columns("posterior", each) for each in posteriors(read, len(joint.patterns), study.rate)]
            figures = {"present": joint.present[0], "absent": joint.absent[0]}
            figures |= {name: np.array([line[name] for line in lines]) for name in lines[0]} | {"naive": joint.naive[0]}
            if not min(cases.sizes):
                unknown = ("posterior", "naive", "absent" if cases.sizes[0] else "present")
                figures |= {name: figures[name] * np.nan for name in figures if name.startswith(unknown)}
            if study.by_design.bias:
                everyones, place = distinct_patterns(study.results(study.everyone, tests, True))
                sound = study.by_design.sound(place, len(everyones))[find_patterns(joint.patterns, everyones)]
                figures = {n: np.where(n.startswith("posterior") & sound, x, np.nan) for n, x in figures.items()}
            figures["n"] = joint.pattern_cases[0].sum(0).round(9)
            if cases.plan.clusters:
                having = (read.by_cell(read.call == place) > 0 for place in range(len(joint.patterns)))
                figures["clusters"] = np.array([cases.plan.units(cells) for cells in having])
            yield self._batch(point, joint), figures

    def scored(self, model: NamedModel, point: int, compared: bool = False) -> _ModelEstimates:
        return self._scored(model, point, compared and is_alone(model))

    def estimates(self, model: NamedModel, point: int, compared: bool = False) -> Mapping[str, Estimate]:
        return self.scored(model, point, compared)

    def figures(self, model: NamedModel) -> Figures:
        return laid_out([(point, self.scored(model, point).values_alone) for point in self.points], len(self.grid))

    def line(self, model: NamedModel, point: int, compared: bool = False, also: Sequence[str] = ()) -> Line:
        risks = OF_YES_NO if isinstance(model, Formula) else ()
        complete = [name + COMPLETE for name in FIGURES if self.with_gaps]
        line = super().line(model, point, compared, [*also, *risks, *complete])
        fits = [fit.learned_from for _, fit in self.study(point).fits(model)]
        fitted = {"n_fitted": sum(each[0].size for each in fits if each)} if fits[0] else {}
        self._how_scored[model] = (scored := self.scored(model, point, compared)).predictions.scored
        return line | scored.accuracy.counts | fitted

    def row(self, model: NamedModel, figures: Figures) -> Row:
        self.used_by(model)
        fits, name = self.first.fits(model), self.first.by_design.label(model.name) if is_alone(model) else model.name
        fitted = fits[0][1].described if len(self.grid) == len(fits) == 1 else None
        self._rows[model] = Row(model, name, figures, self._how_scored[model], fitted)
        return self._rows[model]

    def differences(self, model: NamedModel, reference: NamedModel, point: int) -> Callable[[str], Estimate]:
        own = self.scored(model, point, True)
        if own.study.by_design.bias:
            return lambda name: UNKNOWN
        return own.less_itself if model is reference else own.less(self.scored(reference, point, True))

    def calls_key(self, model: NamedModel, point: int) -> bytes:
        by_cell = self.scored(model, point, True).accuracy.means.by_cell[:, [0, 1, 4]]
        return zlib.crc32(by_cell.round(9).tobytes()).to_bytes(4)

    @cached_property
    def with_gaps(self) -> bool:  # type: ignore[override]
        study, tests = self.first, self._rule_tests
        imputed = (model for model in study.imputed if not self.scored(model, self.points[0]).has_gaps)
        filled = {each for model in imputed for each in study.readings_of(model).values()}
        complete = study.cases.complete({*(study.readings or study.tests)} - filled).all()
        return not complete or bool(tests and (study.results(study.cases, tests) == MISSING).any())

    @property
    def _cut_or_fixed(self) -> list[str]:
        """The tests, but for those that have been read only by their grades."""
        return [test for test in self._rule_tests if test not in self.grades or test in self._as_yes_no]

    def cutoffs(self, combination: Combination | None = None) -> dict[str, Table]:
        points, rows = [], []
        for point, study in self._along():
            cutoffs = {**study.cutoffs, **(study.fit(combination).rule.cutoffs if combination else {})}
            for test in (test for test in self._cut_or_fixed if test in cutoffs):
                cut, operand = cutoffs[test], Reading.of_test(self.state, test).test.expression.operand
                row = {"test": test, "direction": cut.direction, "cutoff": cut.value}
                rows.append(row | {"positive_when": cut.written(operand)})
                points.append(point)
        return {"cutoffs": self.grid.table(Table.from_rows(rows).columns, np.array(points))[0]} if rows else {}

    def methods(self) -> list[Method]:
        complete = [WITHOUT_GAPS] if self.with_gaps and not all(map(is_alone, rules_among(self._rows))) else []
        return [*super().methods(), *self.first.methods(), *complete]

    def assumptions(self) -> list[Note]:
        study, level, notes = self.first, self.settings.level, study_notes(self.first)
        if study.counts is None and self._rule_tests:
            notes += test_notes([each for _, each in self._along()], self._rule_tests, self._cut_or_fixed)
        fewer: dict[tuple[int, int], list[str]] = {}
        for model, row in self._rows.items():
            fits = [fit for _, fit in study.fits(model)]
            if isinstance(model, Combination) and len(fits) == 1 and self.has_own_cuts(model):
                cutoffs = [each.fit(model).rule.cutoffs for _, each in self._along()]
                cuts = cuts_written(self.state, cutoffs[0], cutoffs)
                notes.append(warning("own_cutoffs", f"{model.name} has cut-offs of its own: {cuts}."))
            if len(fits) == 1 and (learned := fits[0].learned_from) and learned[1]:
                fewer.setdefault((learned[0].size, learned[0].sizes[0]), []).append(row.name)
        for (fitted, present), names in fewer.items():
            text = f"learned from the {fitted:,} cases with every result, {present:,} with {self.outcome}."
            notes.append(warning("n_fitted", f"{listing(names)} {text}"))
        notes += [*base_rate_notes(study), *predictor_notes(study)]
        if self._rows:
            kind = method if level == Settings().level else assumption
            notes.append(kind("intervals", f"Intervals are {percent(level)}."))
        return notes + self.sweep_notes()
