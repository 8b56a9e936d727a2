"""What each model learns from a study's cases, and what it makes of those that it has not seen."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from decidelang.accuracy.formulas.formula import FormulaFit, FormulaLearner
from decidelang.accuracy.formulas.imputation import IMPUTATION
from decidelang.accuracy.formulas.imputed import ImputingLearner, judged_with_gaps
from decidelang.accuracy.joint import Joint, distinct_patterns, find_patterns
from decidelang.accuracy.merging import Merging
from decidelang.accuracy.rule_learner import ResultsAsRead, RuleFit, RuleLearner, tabulated
from decidelang.core.errors import NotApplicable, check_limit
from decidelang.core.notes import Method, paragraph
from decidelang.core.vector import Array, Vector
from decidelang.core.words import listing
from decidelang.engine import learner as learning
from decidelang.engine.cases import Cases, Column
from decidelang.engine.learner import CROSS_VALIDATED, OBSERVED, VALIDATED, Learner, Predicted, Predictions, Training
from decidelang.language.sweeps import Grid
from decidelang.plugin.rule import Rule
from decidelang.session.models import Combination, Formula, NamedModel, formulas_among
from decidelang.sources.by_design import MissingByDesign, check_cases
from decidelang.sources.reading import Reading, with_further
from decidelang.sources.study_cases import Part, StudyCases, rate_in

MAX_TESTS = 60
_MANY_CELLS = 20_000
_SAME_AT_EVERY_POINT = ("loaded", "chosen_cells", "judged", "judged_among_loaded", "_is_large_and_plain")
FORMULAS = Method(
    "Formulas",
    "Every step of fitting was done without the cases that the model was scored on. Under cross-validation the area"
    " under the ROC curve sets each case only against those of its own fold.",
    ("Steyerberg EW (2019). Clinical Prediction Models, 2nd edition. Springer.",),
)
ACROSS_CENTRES = paragraph(
    "Internal-external cross-validation",
    "Each centre was left out in turn, and its cases were scored by what was learned from the other centres.",
    "Steyerberg EW, Harrell FE (2016). Prediction models need appropriate internal, internal-external, and external"
    " validation. Journal of Clinical Epidemiology 69, 245-247.",
)


class Study(StudyCases):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.scorings: set[str] = set()
        self._folding = self.state.settings.folds, self.state.settings.repeats
        self._fits: dict[NamedModel, list[tuple[Part, RuleFit | FormulaFit]]] = {}
        check_cases(self)

    def moved_to(self, at: Grid) -> "Study":
        """At another point of a sweep that changes no column and no model, and so needs no rows read again."""
        other = object.__new__(Study)
        read = {name: x for name, x in vars(self).items() if name in _SAME_AT_EVERY_POINT or not hasattr(Study, name)}
        vars(other).update(read, at=at, scorings=set(), _fits={})
        return other

    def _learning(self, model: NamedModel, part: Part) -> tuple[Learner, Cases, Array, Array]:
        """The learner, the cases that it needs, which of those it learns from, and which of the `loaded` they are."""
        own, costs, rate = self._of_loaded(part.own), self.costs(model.tests), self.stated_rate
        taught = self.fitting.everyone.reweighed_in(self.fitting.cells(part.own) | self._cuts(model))
        cases = taught.with_outcome.only(self.readings_of(model))
        learner: Learner
        if rate is not None and self.counts is None and self.subset_of(model):
            tests = None if isinstance(model, Formula) else self.readings
            rate = rate_in(self.state, self.fitting, part.own, [model.subset], rate, tests).value
        if isinstance(model, Formula):
            code = {name: test.expression.operand for name, test in model.predictors.items()}
            recipe = model.method, model.form, model.parts, model.given, repr((model.settled(self.at), model.spellings))
            gaps, is_given, imputations = own & ~cases.complete(), model.given == "risk", model.imputations or 0
            kind = ImputingLearner if imputations and gaps.any() and not is_given else FormulaLearner
            procedure = model.procedure(self.at)
            learner = kind(model.name, code, procedure, costs, rate, recipe, model.spellings, imputations, is_given)
            if kind is ImputingLearner:
                cases = with_further(self.state, model, cases, self.fitting, self.fitting.known)
            elif model.imputations == 0:
                own = own & ~gaps
        else:
            learner = self._rule_learner(model, rate)
        needed = own | self._cuts(model) | self._judged_in(part)
        return learner, cases.take(needed), own[needed], needed

    def _rule_learner(self, model: NamedModel, rate: float | None) -> RuleLearner:
        assert isinstance(model, Combination)
        check_limit(len(model.tests), MAX_TESTS, "tests from data at once", "Name fewer tests.")
        return RuleLearner(self._strategy(model), self.cutter, self.costs(model.tests), rate)

    def _judged_in(self, part: Part) -> Array:
        """Marks the `loaded` cases that a model answers for."""
        return self.judged_among_loaded & (self.validated or self._of_loaded(part.members))

    def _cuts(self, model: NamedModel) -> bool:
        """Whether any of its tests learns a cut-off, which it does from everyone."""
        return isinstance(model, Combination) and not self.cutoffs.keys().isdisjoint(model.tests)

    def fits(self, model: NamedModel) -> list[tuple[Part, RuleFit | FormulaFit]]:
        """What it learns from all its cases, in each of its groups that has a case to judge."""
        if model not in self._fits:
            self.by_design.refuse_learning(model)
            self._fits[model] = [(part, self._fit(model, part)) for part in self.parts(model)]
        return self._fits[model]

    def _fit(self, model: NamedModel, part: Part) -> Any:
        if self._shares_cuts(model) and self.merged:
            return self.merged.fit(self._rule_learner(model, self.stated_rate))
        learner, cases, own, _ = self._learning(model, part)
        if isinstance(learner, RuleLearner) and learner.learns(cases):
            learning.check_groups(learner, cases.take(own), 1)
        return self._kept(model, "fit", cases, own, partial(learner.fit, Training.whole(cases, own)))

    def fit(self, model: NamedModel) -> Any:
        """Of a model that is one for all the cases judged."""
        if len(found := self.fits(model)) > 1:
            problem = f"`{model.name}` is a model {model.subset._replace(where=None)}, and this needs just one."
            raise NotApplicable(problem, "Make it for one group, with `where`.")
        return found[0][1]

    def _kept(self, model: NamedModel, what: object, cases: Cases, own: Array, make: Callable[[], Any]) -> Any:
        """The same model on the same cases is learned once, for every group and question."""
        if self.at.points and what != "fit":
            return make()
        state, costs = self.state, self.costs(model.tests)
        how = (model.rule, model.name) if isinstance(model, Combination) else model
        conditions = repr((model.settled(self.at), costs, self.stated_rate, self.cutter.targets, self._folding))
        rows = model.subset, state.data and state.data.across, *cases.columns.values(), np.packbits(own).tobytes()
        values_a_cell = 8 if what == "fit" else 16 if cases.plan.is_large else 50
        return cases.plan.once((what, how, conditions, rows), make, len(cases) * values_a_cell)

    def predictions(
        self, model: NamedModel, step: Callable[[RuleFit], Any] | None = None, further: Sequence[str] = ()
    ) -> Predictions:
        """Of the judged cases, none by a fit that learned from it. A rule's fit may be taken a `step` further, which
        is given some `further` yes/no columns of the cases."""
        everyone, parts = self.cases.only(self.readings_of(model)), []
        for part, fit in self.fits(model):
            learner, cases, own, needed = self._learning(model, part)
            members = self.scored.cells(part.members)[self.judged]
            these = everyone.take(members)
            size = learner.cells_a_fit(cases) if isinstance(learner, RuleLearner) else 0
            if step and isinstance(learner, RuleLearner):
                learner = learner.then(step)
                cases = self.with_results(cases, further, self.loaded.take(needed))
                these = self.with_results(these, further, self.cases.take(members))
            here = self._judged_in(part)[needed]
            apart = len(self.parts(model)) == 1 and not cases.plan.shares_units(here, own)
            if learner.learns(cases) and not self.validated and (not apart or self._cuts(model)):
                imputed = own & ~cases.complete(model.tests) if isinstance(learner, ImputingLearner) else None
                centre = self._centre(cases, own, needed)
                held_out = partial(learning.cross_validated, learner, cases, own, *self._folding, centre, imputed, size)
                found = self._kept(model, (step, *further), cases, own, held_out).among(here)
                found = found.as_one_fold() if isinstance(model, Formula) and model.given else found
                parts.append((members, found.judged_as(these)))
            else:
                scored = VALIDATED if self.validated or learner.learns(cases) else OBSERVED
                found = self._with_gaps_filled(model, fit, these, members, scored)
                predict = (learner.fit(Training.whole(cases, own)) if step else fit).predict
                parts.append((members, found or Predictions.of(these, predict(these), scored)))
        self.scorings.add(parts[0][1].scored)
        return parts[0][1] if len(parts) == 1 else Predictions.joined(everyone, parts)

    @cached_property
    def _is_large_and_plain(self) -> bool:
        cases = self.cases.only(self.tests)
        whole = len(cases) > _MANY_CELLS and self.cases is self.fitting.everyone and self.centres is None
        return bool(whole and cases.plan.is_simple and cases.complete().all() and not cases.grades(self.tests))

    @cached_property
    def merged(self) -> Merging | None:
        """The cases by their results, if they are many and plain, and all models are rules that share the cut-offs."""
        if not (self._is_large_and_plain and all(map(self._shares_cuts, self.models))):
            return None
        cases, cuts = self.cases.only(self.tests), min(self.cases.sizes) > 1 and self.cutoffs
        return Merging.of(cases, Training.whole(cases).folds, self.cutter) if cuts else None

    def _shares_cuts(self, model: NamedModel) -> bool:
        return isinstance(model, Combination) and not model.subset and not self._strategy(model).searches

    def merged_folds(self) -> list[Merging]:
        """For cross-validation and its replicates, if both can be merged."""
        if not self.merged:
            return []
        cases, plan, own = self.cases.only(self.tests), self.cases.plan, np.ones(len(self.cases), dtype=bool)
        replicates = Merging.of(cases, plan.replicates(own, plan.group, True), self.cutter)
        first = replicates and Merging.of(cases, plan.folds(*self._folding, own, plan.group), self.cutter)
        return [first, replicates] if first and replicates else []

    def merged_predictions(self, model: NamedModel, mergings: Sequence[Merging]) -> Predictions:
        """As `predictions`, but for the cells of any `merged_folds`."""
        if not (mergings and self._shares_cuts(model)):
            return self.predictions(model)
        fit, (first, replicates) = self.fit(model), mergings
        if not fit.learner.learns(first.cases):
            return Predictions.of(first.cases, fit.predict(first.cases))
        self.scorings.add(CROSS_VALIDATED)
        return first.held_out(fit.learner, replicates)

    def marker(self, marker: Reading, rising: bool = True) -> Predictions:
        """A column as its own score, and as the value that it expects."""
        column = self.cases.columns[marker]
        scores = column.scores if self.cases.outcome.yes_no else column.numbers
        made = Predicted(score=scores if rising else -scores, expected=column.numbers)
        return Predictions.of(self.cases, made, VALIDATED if self.validated else OBSERVED)

    def table(self, tests: Sequence[str], cases: Cases, results: Array | None = None, graded: bool = True) -> Joint:
        """The joint table of some cases, as a batch of one: of these `results`, or else of the tests' own."""
        if cases is self.cases and results is None and self.merged:
            cases = self.merged.cases
            cases = replace(cases, columns={self.tests[name]: each for name, each in cases.columns.items()})
        patterns, place = distinct_patterns(self.results(cases, tests, graded) if results is None else results)
        plan, rate = cases.plan, self.rate.value if self.rate and cases is self.cases else self.stated_rate
        table = tabulated(tests, patterns, place, plan.group, plan.counts[None], plan.mass[None], rate)
        return replace(table, grades=cases.only(self.tests).grades(tests) if graded else {})

    def _with_gaps_filled(
        self, model: NamedModel, fit: RuleFit | FormulaFit, these: Cases, members: Array, scored: str
    ) -> Predictions | None:
        if not (isinstance(model, Formula) and model.imputations) or these.complete().all():
            return None
        assert isinstance(fit, FormulaFit)
        cases = with_further(self.state, model, self.cases.only(self.readings_of(model)), self.scored, self.judged)
        found = self._kept(model, scored, cases, members, partial(judged_with_gaps, fit, cases.take(members), scored))
        return found and replace(found, cases=these)

    def _centre(self, cases: Cases, own: Array, needed: Array) -> Array | None:
        """Each cell's centre, numbered from 0, if centres are the folds."""
        if self.centres is None:
            return None
        centre = np.unique(self.centres.codes[needed], return_inverse=True)[1]
        if not np.ptp(centre[own]):
            raise NotApplicable(
                "These cases are all from one centre, and `validate across` leaves out one centre at a time.",
                "Choose rows from two or more centres, or go back to folds with `validate across none`.",
            )
        for name, column in cases.columns.items():
            if isinstance(name, str) and not column.numeric and _divide_alike(column.codes, centre):
                problem = f"`{name}` names the centres, so nothing can be learned of it for a centre that is left out."
                raise NotApplicable(problem, "Leave it out, or go back to folds with `validate across none`.")
        return centre

    def with_results(self, cases: Cases, further: Sequence[str], of: Cases) -> Cases:
        """A model's view of some cases, with the results that further tests have in those same cases, `of`."""
        results = {name: Column.of(Vector("logical", self.by_design.results_in(of, name))) for name in further}
        return replace(cases, columns={**cases.columns, **results})

    def unseen(self, tests: Sequence[str], graded: Collection[str]) -> tuple[Joint, Predictions]:
        """The judged cases' table, with none read by a cut-off that was learned from it; and each one's place in it."""
        model = Combination(name=listing(tests), rule=_as_read(tuple(graded)), tests=tuple(tests))
        if min(self.loaded.plan.units_by_group) < 2:
            read = Predictions.of(self.cases, Predicted(values=self.results(self.cases, tests, bool(graded))))
        else:
            read = self.predictions(model, ResultsAsRead)
        weight = read.weight.ravel() / read.folds.rounds
        count = np.broadcast_to(read.folds.counts, read.weight.shape).ravel()
        patterns = distinct_patterns(read.values.reshape(-1, len(tests))[count > 0])[0]

        def placed(each: Predictions) -> Predicted:
            return Predicted(find_patterns(each.values.reshape(-1, len(tests)), patterns).reshape(each.weight.shape))

        read = read.changed(placed)
        group = np.tile(self.cases.plan.group[read.folds.cell], read.folds.rounds)
        amounts = count[None] / read.folds.rounds, weight[None]
        table = tabulated(tests, patterns, read.call.ravel().clip(0), group, *amounts, self.rate and self.rate.value)
        return replace(table, grades=self.cases.only(self.tests).grades(graded)), read

    @cached_property
    def by_design(self) -> MissingByDesign:
        return MissingByDesign(self)

    @property
    def imputed(self) -> list[Formula]:
        """The formulas that have gaps filled, in the cases that they learn from or are judged on."""
        filling, both = (each for each in formulas_among(self.models) if each.imputations), (self.loaded, self.cases)
        return [each for each in filling if not all(x.complete(self.readings_of(each).values()).all() for x in both)]

    def methods(self) -> list[Method]:
        """How the cases were sampled, and how what has been asked for so far was scored."""
        formulas = [FORMULAS] if any(each.given != "risk" for each in formulas_among(self.models)) else []
        known = {**learning.SCORING_METHODS, **({} if self.centres is None else {CROSS_VALIDATED: ACROSS_CENTRES})}
        scorings = [each for scored, each in known.items() if scored in self.scorings]
        formulas += [IMPUTATION] if self.imputed else []
        return [*self.cases.plan.methods, *scorings, *formulas]


def _divide_alike(one: Array, other: Array) -> bool:
    return len(np.unique([one, other], axis=1).T) == len(np.unique(one)) == len(np.unique(other))


@cache
def _as_read(graded: tuple[str, ...]) -> Rule:
    def results(train: Joint, costs: object) -> Callable[[Array], Array]:
        return lambda patterns: patterns[:, 0] > 0

    return Rule(results, "results", learns=False, batched=True, handles_missing=True, graded=graded)
