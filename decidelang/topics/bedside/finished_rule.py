"""A combination or design as learned from every loaded case, or from declared figures, ready for new cases."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.best_cuts import at_best_cuts
from decidelang.accuracy.cuts import Cutoff, results_by
from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.learner import check_both_groups
from decidelang.accuracy.pattern_risks import PatternRisks, pattern_risks
from decidelang.accuracy.patterns import all_patterns, distinct_patterns, find_patterns
from decidelang.accuracy.rule_learner import RuleLearner, RulePredictor
from decidelang.accuracy.score import score
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.accuracy.study import Study
from decidelang.core.notes import Note, assumption
from decidelang.core.vector import MISSING, Array, Vector, folded
from decidelang.core.words import as_code
from decidelang.language.coding import without_no_results, yes_no
from decidelang.language.grouping import crossed, ranks
from decidelang.session.combination import Combination, is_alone
from decidelang.session.dataset import Sheet
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.evidence.data_notes import base_rate_notes
from decidelang.session.evidence.declared import Declared
from decidelang.session.evidence.observed import Observed
from decidelang.session.grading import grade_named, in_bands
from decidelang.session.samples import test_values
from decidelang.session.state import DataTest, State
from decidelang.stats.arithmetic import ratio
from decidelang.stats.intervals import percentile_interval
from decidelang.topics.bedside.finishing import as_sample, learned_from, refuse_sweep

MOST_PATTERNS = 4096


class FinishedRule:
    def __init__(self, state: State, made: Combination) -> None:
        self.made, self.state = made, state
        self.from_data = any(isinstance(state.tests[name], DataTest) for name in made.tests)
        self.evidence = evidence = evidence_for(state, [made])
        refuse_sweep(evidence.grid, made.name)
        strategy, self.sample = made.strategy(evidence.grid), None
        self._cuts: Mapping[str, Cutoff] = {}
        if isinstance(evidence, Observed):
            study, by_design = evidence.first
            by_design.refuse_learning(strategy)
            check_both_groups(RuleLearner(strategy), study.sample)
            if is_alone(made) and study.sample.grades(made.tests):
                strategy, self._cuts = at_best_cuts(strategy, study.table(made.tests, graded=made.tests)), study.cutoffs
            self.predictor, self.sample = RuleLearner(strategy).fit(study), study.sample
        else:
            batch = next(evidence.batches(made.tests))
            self.predictor = RulePredictor.of(batch.strategy(made), batch.joint, batch.costs, {})

    def assumptions(self) -> list[Note]:
        if self.sample is None or not self.from_data:
            return self.evidence.assumptions()
        notes = [assumption("conditions", text) for text in self.conditions()]
        if isinstance(self.evidence, Observed) and self.evidence.biased:
            notes += self.evidence.first[1].fitting.notes()
        return notes + learned_from(self.state, self.made, self.sample) + base_rate_notes(self.state, self.sample)

    def conditions(self, withheld: Collection[str] = ()) -> list[str]:
        """A sentence on what counts as positive, if any test is more than a yes/no column.

        A condition that names one of the `withheld` values is left out.
        """
        tests = {name: test for name in self.read if isinstance(test := self.state.tests[name], DataTest)}
        cutoffs, written = self._cuts or self.predictor.cutoffs, self.evidence.conditions
        each = [cutoffs[name].written(test.expression.operand) for name, test in tests.items() if name in cutoffs]
        each += [written[name] for name, test in tests.items() if name in written and not test.learns_cut]
        each = [text for text in each if not any(folded(word) in folded(text) for word in withheld)]
        return [f"Counted as positive: {'; '.join(each)}."] if each else []

    @cached_property
    def _cross_validated(self) -> Study | None:
        """Where its cut-offs would flatter the probabilities. A design's have `_held` for that."""
        if not (isinstance(self.evidence, Observed) and self.predictor.cutoffs and self.tree is None):
            return None
        return replace(self.evidence.first[0], validation=None)

    @cached_property
    def _table(self) -> Joint:
        study, own = self._cross_validated, self.predictor.table
        return study.held_out_table(own.tests, own.grades) if study else own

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

    @property
    def stepwise(self) -> bool:
        """Whether it gives one test at a time: a design, or a rule on tests that the study ran in sequence."""
        return self.tree is not None or any(self._in_order.values())

    @cached_property
    def _in_order(self) -> dict[str, int]:
        """The tests that it reads, by how many results the study waited for before it ran each."""
        if not isinstance(self.evidence, Observed):
            return dict.fromkeys(self.read, 0)
        waits = {name: len(self.evidence.first[1].run_only_after(name, scored=False)) for name in self.read}
        return dict(sorted(waits.items(), key=lambda each: each[1]))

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
        both_groups = self.sample is None or min(self.sample.cases)
        intervals = self._from_draws if self.sample is None else self._from_cases if both_groups else None
        risks = pattern_risks(self._table, np.where(counts, patterns, np.int8(MISSING)), intervals, self._held)
        if self.evidence.biased or not both_groups:
            unknowable = np.full(len(patterns), np.nan)
            risks = PatternRisks(unknowable, unknowable, unknowable, risks.cases, risks.modelled & False)
        return calls[0], risks

    def next_test(self, pattern: Array) -> str | None:
        """The first test on its way that has no result; None once a `stepwise` rule has its call."""
        node = self.tree
        if node is None:
            settled = self.stepwise and self.predictor.decide(pattern[None]).calls[0, 0] != INCONCLUSIVE
            unknown = (name for name in self._in_order if pattern[self.made.tests.index(name)] == MISSING)
            return None if settled else next(unknown, None)
        while isinstance(node, Step) and pattern[node.test] != MISSING:
            node = node.positive if pattern[node.test] >= node.cut else node.negative
        return self.made.tests[node.test] if isinstance(node, Step) else None

    def _from_draws(self, tests: tuple[str, ...], wanted: Array) -> Array:
        """NaN for figures that are exact."""
        if not (isinstance(self.evidence, Declared) and self.evidence.drawn(self.made, 0)):
            return np.full((2, len(wanted)), np.nan)
        tables, level = self.evidence.drawn_tables(tests, 0), self.state.settings.level
        draws = tables.posterior[:, find_patterns(wanted, tables.patterns)].T
        return np.transpose([percentile_interval(each, float(np.median(each)), level) for each in draws])

    def _from_cases(self, tests: tuple[str, ...], wanted: Array) -> Array:
        assert self.sample is not None and isinstance(self.evidence, Observed)
        estimator = self.evidence.estimator(self.evidence.first[0])
        sample, results = self.sample, results_by(self.predictor.readings, self.sample, tests)
        if self._cross_validated:
            sample, results = self._cross_validated.held_out(tests, self.predictor.table.grades)
        patterns, place = distinct_patterns(results)
        _, low, high = estimator.posteriors(sample, place)
        return np.array([np.append(low, 0), np.append(high, 1)])[:, find_patterns(wanted, patterns)]
