"""A formula or rule as learned from every loaded case, ready for new ones."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.cuts import results_by
from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.estimates import Estimator
from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.formulas.weights import Weights
from decidelang.accuracy.learner import check_both_groups
from decidelang.accuracy.pattern_risks import PatternRisks, pattern_risks
from decidelang.accuracy.patterns import all_patterns, distinct_patterns, find_patterns
from decidelang.accuracy.rule_learner import RuleLearner, RulePredictor
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.score import score
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Note, assumption
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_code, counted, listing
from decidelang.language.coding import without_no_results, yes_no
from decidelang.language.grouping import crossed, ranks
from decidelang.language.sweeps import Grid
from decidelang.session import measured
from decidelang.session.combination import Combination, alone
from decidelang.session.dataset import Sheet
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.evidence.data_notes import base_rate_notes
from decidelang.session.evidence.observed import Observed
from decidelang.session.evidence.of_numbers import OfNumbers
from decidelang.session.evidence.verification import Verification
from decidelang.session.evidence.with_formulas import WithFormulas
from decidelang.session.formula import KeptFormula
from decidelang.session.grading import grade_named, in_bands
from decidelang.session.invocation import Invocation
from decidelang.session.rules_compared import made_under
from decidelang.session.samples import test_values
from decidelang.session.state import DataTest, State
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import t_quantile
from decidelang.stats.logistic import probability
from decidelang.syntax.nodes import Name, Node

MOST_PATTERNS = 4096


def kept_as(state: State, node: Node) -> Combination | None:
    """The formula, combination, design or single test of this name."""
    by_name = state.combinations.get(node.span.text)
    if found := by_name or made_under(node, dict(state.combinations)):
        return found
    return alone(node.name) if isinstance(node, Name) and node.name in state.tests else None


def named(call: Invocation, node: Node) -> Combination:
    if found := kept_as(call.state, node):
        return found
    remedy = "Make it first, with `formula`, `combine` or `design`."
    raise unknown("formula, combination or design", node.span.text, call.state.combinations, node.span, remedy)


def _refuse_sweep(grid: Grid, name: str) -> None:
    if len(grid) > 1:
        raise DecideError(
            f"`{name}` may differ at each of the {len(grid):,} points of the sweep, and a new case needs just one.",
            f"Declare again, with one value, whatever uses {listing(grid.points)}.",
        )


def refuse_biased(checking: Verification) -> None:
    if checking.bias is not None:
        raise DecideError(
            "The outcome was checked mainly after certain results, so risks judged by these cases would be wrong.",
            "Say what the choice rested on, as in `outcome ill checked_after A B`, or `load` with `sampling` weights.",
        )


def _learned_from(state: State, made: Combination, sample: Sample) -> list[Note]:
    cases = f"{counted(sum(sample.cases), 'case')} of {state.dataset().fitting.name}"
    return [assumption("learned_from", f"{made.name} rests on {cases}.")]


class FinishedFormula:
    """`tests` has its predictors, by their names in a sample. Its terms' code calls each "NAME as measured"."""

    def __init__(self, state: State, formula: KeptFormula) -> None:
        self.made, self.yes_no = formula, not measured.aim_is_number(state)
        self.evidence = WithFormulas(state, [formula]) if self.yes_no else OfNumbers(state, [formula])
        evidence, predictors = self.evidence, self.evidence.predictors
        _refuse_sweep(evidence.grid, formula.name)
        learner = predictors.learner(formula, evidence.grid)
        code = {key: as_code(key.removesuffix(AS_MEASURED) + AS_MEASURED) for key in learner.predictors}
        learner = replace(learner, code=code)
        if isinstance(evidence, WithFormulas):
            study, by_design = evidence.studies[0]
            by_design.refuse_learning(replace(formula.strategy(evidence.grid), tests=learner.predictors))
            refuse_biased(by_design.fitting)
        else:
            study = evidence.study(0)
        self._measured = predictors.notes([study.sample])
        self.predictor, self.state, self.sample = learner.fit(study), predictors.state, study.sample
        tests = {key: self.state.tests[key] for key in learner.predictors}
        self.tests = {key: test for key, test in tests.items() if isinstance(test, DataTest)}

    def assumptions(self) -> list[Note]:
        notes = [*_learned_from(self.state, self.made, self.predictor.material.sample), *self._measured]
        return notes + base_rate_notes(self.state, self.sample) * self.yes_no

    @property
    def read(self) -> list[str]:
        """The predictors that make a difference."""
        used, measures = self.predictor.equation.score.used, self.predictor.measures
        owners = [measure.name for measure in measures.each for _ in measure.terms]
        return list(dict.fromkeys(name for term, name in enumerate(owners) if used is None or used[term]))

    def values(self, cases: Sample) -> Array:
        """The terms in each cell. A predictor that is not `read` need not be there."""
        measures, usual = self.predictor.measures.each, self.predictor.material.examples.values[:1]
        others = np.split(usual.repeat(len(cases.counts), 0), np.cumsum([len(m.terms) for m in measures])[:-1], 1)
        return np.hstack([m.values(cases) if m.name in cases.codes else other for m, other in zip(measures, others)])

    def interval(self, values: Array, scores: Array) -> tuple[Array, Array]:
        """Wald's, where the weights were estimated on the scale of the aim; otherwise NaN."""
        equation, reach = self.predictor.equation, np.full(len(scores), np.nan)
        learned, known = equation.score, ~np.isnan(scores)
        if learned.estimated and learned.scale != "any" and known.any() and (weights := Weights.of(self.predictor)):
            terms = learned.derived.of(values[known]) if learned.derived else values[known]
            reach[known] = t_quantile(self.state.settings.level, weights.df) * weights.errors_of_sums(terms * 1.0)
        low, high = (equation.linear(scores) + self.predictor.shift + sign * reach for sign in (-1, 1))
        return (probability(low), probability(high)) if self.yes_no else (low, high)


class FinishedRule:
    def __init__(self, state: State, made: Combination) -> None:
        self.made, self.state = made, state
        self.from_data = any(isinstance(state.tests[name], DataTest) for name in made.tests)
        self.evidence = evidence = evidence_for(state, [made])
        _refuse_sweep(evidence.grid, made.name)
        strategy, self.sample = made.strategy(evidence.grid), None
        if isinstance(evidence, Observed):
            study, by_design = evidence.studies[0]
            by_design.refuse_learning(strategy)
            check_both_groups(RuleLearner(strategy), study.sample)
            self.predictor, self.sample = RuleLearner(strategy).fit(study), study.sample
        else:
            batch = next(evidence.batches(made.tests))
            self.predictor = RulePredictor.of(batch.strategy(made), batch.joint, batch.costs, {})

    def assumptions(self) -> list[Note]:
        if self.sample is None or not self.from_data:
            return self.evidence.assumptions()
        text = "The cut-offs were learned on the cases that the probabilities come from, which flatters them."
        notes = [assumption("in_sample", text)] * (bool(self.predictor.cutoffs) and self.tree is None)
        notes += [assumption("conditions", text) for text in self.conditions]
        if isinstance(self.evidence, Observed) and self.evidence.biased:
            notes += self.evidence.studies[0][1].fitting.notes()
        return notes + _learned_from(self.state, self.made, self.sample) + base_rate_notes(self.state, self.sample)

    @property
    def conditions(self) -> list[str]:
        """A sentence on what counts as positive, if any test is more than a yes/no column."""
        tests = {name: test for name in self.read if isinstance(test := self.state.tests[name], DataTest)}
        cutoffs, written = self.predictor.cutoffs, self.evidence.conditions
        each = [cutoffs[name].written(test.expression.operand) for name, test in tests.items() if name in cutoffs]
        each += [written[name] for name, test in tests.items() if name in written and not test.learns_cut]
        return [f"Counted as positive: {'; '.join(each)}."] if each else []

    @cached_property
    def _held(self) -> float:
        """As in its flowchart, the share of a design's Youden index that it keeps on unseen cases."""
        table, costs = self.predictor.table, self.predictor.costs
        if self.tree is None or table.cases is None:
            return 1.0
        unseen = self.evidence.with_cuts_of(self.made).score(self.made).figures["youden"]
        own = score(table, self.predictor.decide(table.patterns), costs)["youden"]
        return float(np.nan_to_num(ratio(unseen, own), nan=1).clip(0, 1)[0])

    @cached_property
    def tree(self) -> Tree | None:
        """A design's."""
        found = self.predictor.fitted.detail.get("found")
        return found and found.plan.trees[found.plan.which[0]]

    @cached_property
    def read(self) -> list[str]:
        """The tests that it may look at when none is missing."""
        tests, patterns = self.made.tests, self.predictor.table.patterns
        sizes = self.predictor.table.sizes
        patterns = all_patterns(sizes) if math.prod(sizes) <= MOST_PATTERNS else patterns
        used = self.predictor.decide(np.maximum(patterns, 0)).used
        return [test for column, test in enumerate(tests) if used is None or used[0, :, column].any()]

    def values(self, name: str, sheet: Sheet) -> Vector:
        """Of a test from the data, as a sample takes them."""
        test = self.state.tests[name]
        assert isinstance(test, DataTest)
        return in_bands(self.state, [name], sheet, {}).get(name) or test_values(name, test, sheet, {})

    def declared_values(self, name: str, column: Vector) -> Vector:
        """Of a test that is known by its figures, from a column of its results."""
        if (grades := self.predictor.table.grades.get(name)) is None:
            return Vector("logical", yes_no(column, as_code(name), "Code it as positive and negative, or as 1 and 0."))
        column = without_no_results(column) if column.kind == "text" else column
        kinds, firsts = crossed([ranks(column)])
        points = [grades.points[grade_named(name, grades, cell)] for cell in column.take(firsts).cells()]
        return Vector("number", np.append(points, np.nan)[kinds])

    def results(self, columns: Mapping[str, Vector], rows: int) -> Array:
        """(rows, tests), from the values of those tests that have any."""
        results = np.full((rows, len(self.made.tests)), MISSING, dtype=np.int8)
        if columns:
            cases, places = as_sample(columns, rows), [self.made.tests.index(test) for test in columns]
            results[:, places] = results_by(self.predictor.readings, cases, list(columns))[cases.cell_of_row]
        return results

    def answers(self, patterns: Array) -> tuple[Array, PatternRisks]:
        """The calls, and the probabilities given the results that are read; by a design, those on the way."""
        calls, used = self.predictor.decide(patterns)
        counts = np.isin(self.made.tests, self.read) * (self.tree is None) | (True if used is None else used[0])
        intervals = self._intervals if self.sample and min(self.sample.cases) else None
        risks = pattern_risks(self.predictor.table, np.where(counts, patterns, np.int8(MISSING)), intervals, self._held)
        if self.evidence.biased or (self.sample and not intervals):
            unknowable = np.full(len(patterns), np.nan)
            risks = PatternRisks(unknowable, unknowable, unknowable, risks.cases, risks.modelled & False)
        return calls[0], risks

    def next_test(self, pattern: Array) -> str | None:
        """The first test on a design's way that has no result."""
        node = self.tree
        while isinstance(node, Step) and pattern[node.test] != MISSING:
            node = node.positive if pattern[node.test] >= node.cut else node.negative
        return self.made.tests[node.test] if isinstance(node, Step) else None

    def _intervals(self, tests: tuple[str, ...], wanted: Array) -> Array:
        assert self.sample is not None and isinstance(self.evidence, Observed)
        settings, study = self.state.settings, self.evidence.studies[0][0]
        estimator = Estimator(study.costs, study.base_rate, settings.level, settings.resamples, settings.seed)
        patterns, place = distinct_patterns(results_by(self.predictor.readings, self.sample, tests))
        _, low, high = estimator.posteriors(self.sample, place)
        return np.array([np.append(low, 0), np.append(high, 1)])[:, find_patterns(wanted, patterns)]


def as_sample(columns: Mapping[str, Vector], rows: int) -> Sample:
    return Sample.of(columns or {"": Vector.of(np.ones(rows))}, np.full(rows, MISSING, dtype=np.int8))


def finished(state: State, made: Combination) -> FinishedFormula | FinishedRule:
    return FinishedFormula(state, made) if isinstance(made, KeptFormula) else FinishedRule(state, made)
