"""The formula, combination or design that a statement names, as it is applied to new cases."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from decidelang.accuracy.best_cuts import at_best_cuts
from decidelang.accuracy.calls import posteriors
from decidelang.accuracy.cuts import Cutoff
from decidelang.accuracy.design.tree import Step, Tree
from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.accuracy.formulas.weights import Weights
from decidelang.accuracy.joint import Joint, all_patterns, distinct_patterns, find_patterns
from decidelang.accuracy.pattern_risks import pattern_risks
from decidelang.accuracy.rule_learner import FittedRule
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.answers.combining import made_under
from decidelang.core.errors import DecideError, check_limit, unknown
from decidelang.core.notes import Note, assumption
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector, folded
from decidelang.core.words import as_code, counted, listing
from decidelang.data.dataset import DataTest, Sheet
from decidelang.engine.cases import Cases
from decidelang.engine.intervals import Percentiles
from decidelang.engine.learner import Predicted, Predictions
from decidelang.language.coding import without_no_results, yes_no
from decidelang.language.grouping import crossed, ranks
from decidelang.language.sweeps import Grid
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination, Formula, NamedModel, alone, is_alone
from decidelang.session.state import State
from decidelang.sources.choice import evidence_for
from decidelang.sources.declared import Declared
from decidelang.sources.evidence import outcome_name
from decidelang.sources.grading import grade_named
from decidelang.sources.notes import base_rate_notes
from decidelang.sources.predictor_notes import predictor_notes
from decidelang.sources.reading import Reading
from decidelang.sources.study import Study
from decidelang.stats.logistic import probability
from decidelang.stats.tails import t_quantile
from decidelang.syntax.nodes import Name, Node

MOST_PATTERNS, MAX_KINDS_OF_GAP = 4096, 2000
_MOST_CASES_RECUT = 3_000_000
"""Over all the ways in which results are missing, which is about a minute's worth."""


def kept_as(state: State, node: Node) -> NamedModel | None:
    """The formula, combination, design or single test of this name."""
    if found := state.models.get(node.span.text) or made_under(node, state.models):
        return found
    return alone(node.name) if isinstance(node, Name) and node.name in state.tests else None


def named(call: Invocation, node: Node) -> NamedModel:
    if found := kept_as(call.state, node):
        return found
    remedy = "Make it first, with `formula`, `combine` or `design`."
    raise unknown("formula, combination or design", node.span.text, call.state.models, node.span, remedy)


def finished(state: State, made: NamedModel) -> "list[Finished]":
    """The model as its own statement made it, whichever rows a question has chosen: one for each of its groups."""

    def finish(state: State) -> Finished:
        if len(grid := Grid.crossing(state.axes, state.axes_in_use | made.axes)) > 1:
            points = f"each of the {len(grid):,} points of the sweep"
            remedy = f"Declare again, with one value, whatever uses {listing(grid.points)}."
            raise DecideError(f"`{made.name}` may differ at {points}, and a new case needs just one.", remedy)
        return FinishedRule(state, made) if isinstance(made, Combination) else FinishedFormula(state, made, grid)

    if state.data is None:
        return [finish(state)]
    data, subset = state.data, made.subset
    sheets, tools = [sheet.all_kept() for sheet in data.sheets], []
    numbered = zip(sheets, subset.groups(sheets)[0])
    groups = [(sheet, np.where(subset.met(sheet) == POSITIVE, each, MISSING)) for sheet, each in numbered]
    for number in np.flatnonzero(np.bincount(groups[0][1] + 1)[1:]):
        kept = [replace(sheet, keep=each == number if subset else None) for sheet, each in groups if number in each]
        tools.append(finish(replace(state, data=data.with_sheets(kept), subset=subset)))
    return tools


class FinishedFormula:
    """A formula as learned from all its cases, ready for new ones."""

    def __init__(self, state: State, formula: NamedModel, at: Grid) -> None:
        assert isinstance(formula, Formula)
        self.made, self.state, self.outcome = formula, state, outcome_name(state)
        self.study = Study(_without_validation(state), [formula], at=at)
        self.fit: FormulaFit = self.study.fit(formula)
        self.cases, self.yes_no = self.fit.cases, self.study.cases.outcome.yes_no

    def assumptions(self) -> list[Note]:
        if self.made.given == "risk":
            return [assumption("learned_from", f"{self.made.name} is used as it was given.")]
        notes = [*predictor_notes(self.study, gaps=False), *base_rate_notes(self.study, of_risks=True)]
        return [_learned_from(self.state, self.made, self.cases), *notes]

    @property
    def read(self) -> list[str]:
        """The predictors that make a difference."""
        used = self.fit.equation.score.used
        return [name for name, own in self.fit.examples.predictors.items() if used is None or used[own].any()]

    def values(self, cases: Cases) -> Array:
        """The terms in each cell. A predictor that is not `read` need not be there."""
        values, columns = np.tile(self.fit.examples.values[0], (len(cases), 1)), self.fit.examples.predictors
        for each in self.fit.encoding.each:
            if each.name in cases.columns:
                values[:, columns[each.name]] = each.values(cases.columns[each.name])
        return values

    def limits(self, values: Array) -> tuple[Array, Array]:
        """Wald's, where the weights were estimated on the scale of the outcome; otherwise NaN."""
        equation, (linear, margin) = self.fit.equation, np.full((2, len(values)), np.nan)
        learned, known = equation.score, ~np.isnan(values).any(1)
        if learned.estimated and learned.scale != "any" and known.any() and (weights := Weights.of(self.fit)):
            errors = weights.errors_of_sums(learned.weighed(values[known]))
            margin[known] = t_quantile(self.state.settings.level, weights.df) * errors
            linear[known] = equation.linear(learned.of(values[known])) + self.fit.shift
        low, high = linear - margin, linear + margin
        return (probability(low), probability(high)) if self.yes_no else (low, high)


def _without_validation(state: State) -> State:
    return replace(state, data=replace(state.data, validation=None)) if state.data else state


def _learned_from(state: State, made: NamedModel, cases: Cases) -> Note:
    which = f" {made.subset}" if made.subset.where else " in one of its groups" if made.subset else ""
    rows = f"{counted(cases.size, 'case')} of {state.dataset().fitting.name}{which}"
    having = f", with and without {outcome_name(state)}" if cases.outcome.yes_no and min(cases.sizes) else ""
    return assumption("learned_from", f"{made.name} rests on {rows}{having}.")


class FinishedRule:
    """`study` and `cases` are None for declared figures. `evidence` has any validation file too."""

    def __init__(self, state: State, made: Combination) -> None:
        self.made, self.state, self.outcome = made, state, outcome_name(state)
        self.from_data = any(isinstance(state.tests[name], DataTest) for name in made.tests)
        self.evidence = evidence = evidence_for(state, [made])
        self.study = Study(_without_validation(state), [made], at=evidence.grid) if evidence.on_cases else None
        self.cases, self._cuts = self.study.cases if self.study else None, dict[str, Cutoff]()
        if self.study is None:
            batch = next(evidence.batches(made.tests))
            self.rule = FittedRule(batch.strategy(made), batch.joint, batch.costs)
        elif is_alone(made) and evidence.grades:
            table, self._cuts = self.study.table(made.tests, self.study.cases), self.study.cutoffs
            strategy = at_best_cuts(made.strategy(evidence.grid), table)
            self.rule = FittedRule(strategy, table, self.study.fit(made).rule.costs)
        else:
            self.rule = self.study.fit(made).rule

    def assumptions(self) -> list[Note]:
        if self.study is None or not self.from_data:
            return self.evidence.assumptions()
        notes = [assumption("conditions", text) for text in self.conditions()]
        notes += self.study.by_design.checking_notes() if self.study.by_design.bias else []
        return [*notes, _learned_from(self.state, self.made, self.study.cases), *base_rate_notes(self.study)]

    def conditions(self, withheld: Collection[str] = ()) -> list[str]:
        """A sentence on what counts as positive, if any test is more than a yes/no column.

        A condition that names one of the `withheld` values is left out.
        """
        tests = {name: test for name in self.read if isinstance(test := self.state.tests[name], DataTest)}
        cutoffs, written = self._cuts or self.rule.cutoffs, self.evidence.conditions
        each = [cutoffs[name].written(test.expression.operand) for name, test in tests.items() if name in cutoffs]
        each += [written[name] for name, test in tests.items() if name in written and not test.learns_cut]
        each = [text for text in each if not any(folded(word) in folded(text) for word in withheld)]
        return [f"Counted as positive: {'; '.join(each)}."] if each else []

    @cached_property
    def tree(self) -> Tree | None:
        """A design's."""
        found = self.rule.fitted.search
        return found and found.first

    @cached_property
    def read(self) -> list[str]:
        """The tests that it may look at when none is missing."""
        tests, table = self.made.tests, self.rule.table
        patterns = all_patterns(table.sizes) if math.prod(table.sizes) <= MOST_PATTERNS else table.patterns
        used = self.rule.decide(np.maximum(patterns, 0)).used
        return [test for column, test in enumerate(tests) if used is None or used[0, :, column].any()]

    @property
    def stepwise(self) -> bool:
        """Whether it gives one test at a time: a design, or a rule on tests that the study ran in sequence."""
        return self.tree is not None or any(self._in_order.values())

    @cached_property
    def _in_order(self) -> dict[str, int]:
        """The tests that it reads, by how many results the study waited for before it ran each."""
        waits = {name: len(self.study.by_design.run_only_after(name)) if self.study else 0 for name in self.read}
        return dict(sorted(waits.items(), key=lambda each: each[1]))

    def values(self, name: str, sheet: Sheet) -> Vector:
        """Of a test from the data, as its cases have them."""
        return Reading.of_test(self.state, name).values(sheet, {})

    def declared_values(self, name: str, column: Vector) -> Vector:
        """Of a test that is known by its figures, from a column of its results."""
        if (grades := self.rule.table.grades.get(name)) is None:
            return Vector("logical", yes_no(column, as_code(name), "Code it as positive and negative, or as 1 and 0."))
        column = without_no_results(column) if column.kind == "text" else column
        kinds, firsts = crossed([ranks(column)])
        points = [grades.points[grade_named(name, grades, cell)] for cell in column.take(firsts).cells()]
        return Vector("number", np.append(points, np.nan)[kinds])

    def results(self, columns: Mapping[str, Vector], rows: int) -> Array:
        """(rows, tests), from the values of those tests that have any."""
        results = np.full((rows, len(self.made.tests)), MISSING, dtype=np.int8)
        if columns:
            (cases, cell), places = Cases.of(columns), [self.made.tests.index(test) for test in columns]
            results[:, places] = self.rule.results(cases, list(columns))[cell]
        return results

    def next_test(self, pattern: Array) -> str | None:
        """The first test on its way that has no result; None once a `stepwise` rule has its call."""
        node = self.tree
        if node is None:
            settled = self.stepwise and self.rule.decide(pattern[None]).calls[0, 0] != INCONCLUSIVE
            unknown = (name for name in self._in_order if pattern[self.made.tests.index(name)] == MISSING)
            return None if settled else next(unknown, None)
        while isinstance(node, Step) and pattern[node.test] != MISSING:
            node = node.positive if pattern[node.test] >= node.cut else node.negative
        return self.made.tests[node.test] if isinstance(node, Step) else None

    def answers(self, patterns: Array) -> tuple[Array, Array]:
        """The calls; and (4, patterns), each one's probability, its limits, and the cases that it rests on.

        The probability is given the results that are read or, by a design, those on the way. With none it is NaN.
        """
        (calls, used), risks = self.rule.decide(patterns), np.full((4, len(patterns)), np.nan)
        if self.study and (self.study.by_design.bias or not min(self.study.cases.sizes)):
            return calls[0], risks
        counts = np.isin(self.made.tests, self.read if self.tree is None else []) | (True if used is None else used[0])
        kinds, kind = distinct_patterns((counts & (patterns != MISSING)).astype(np.int8))
        recut = len(self.study.cases) if self.study and self._is_recut else 1
        most = min(MAX_KINDS_OF_GAP, math.ceil(_MOST_CASES_RECUT / recut))
        check_limit(len(kinds), most, "ways in which results are missing", "Use fewer tests, or fewer rows at a time.")
        for number, known in enumerate(tracked(list(kinds.astype(bool)), "Finding probabilities")):
            if tests := tuple(compress(self.made.tests, known)):
                wanted = patterns[kind == number][:, known]
                table, (low, high) = self._from_cases(tests, wanted) if self.study else self._declared(tests, wanted)
                risk, cases = pattern_risks(table[0], wanted)
                risk += (1 - self._shrinkage) * (table.base_rate - risk)
                risks[:, kind == number] = risk, np.minimum(low, risk), np.maximum(high, risk), cases
        return calls[0], risks

    @property
    def _is_recut(self) -> bool:
        """Cut-offs flatter the cases that chose them, so those are read by others'. A design has `_shrinkage`."""
        return bool(self.rule.cutoffs) and self.tree is None and not self.rule.strategy.searches

    @cached_property
    def _shrinkage(self) -> float:
        """As in its flowchart, the share of their distance from the base rate that a design's probabilities keep."""
        if self.tree is None or self.study is None:
            return 1.0
        unseen = self.evidence.figures(self.made)["youden"]
        return float(self.rule.fitted.search.shrinkage(self.rule.table, self.rule.costs, unseen)[0])

    def _declared(self, tests: tuple[str, ...], wanted: Array) -> tuple[Joint, Array]:
        """The table of some tests, and the limits of some patterns' probabilities; NaN if the figures are exact."""
        table = self.rule.table.margin(tests)[0]
        if not (isinstance(self.evidence, Declared) and self.evidence.uncertain):
            return table, np.full((2, len(wanted)), np.nan)
        drawn = self.evidence.drawn_tables(tests, 0)
        draws = drawn.posterior[:, find_patterns(wanted, drawn.patterns)]
        return table, np.transpose([Percentiles(each).limits(self.state.settings.level) for each in draws.T])

    def _from_cases(self, tests: tuple[str, ...], wanted: Array) -> tuple[Joint, Array]:
        """Likewise. A pattern that nobody showed may have any probability."""
        study = self.study
        assert study is not None
        if self._is_recut:
            table, read = study.unseen(tests, [test for test in tests if test in self.rule.table.grades])
        else:
            results = self.rule.results(study.cases.only(study.readings_of(self.made)), tests)
            table = study.table(tests, study.cases, results)
            read = Predictions.of(study.cases, Predicted(find_patterns(results, table.patterns)))
        found, level = posteriors(read, len(table.patterns), study.rate), self.state.settings.level
        places = find_patterns(wanted, table.patterns).tolist()
        return table, np.transpose([(0, 1) if place < 0 else found[place].limits(level) for place in places])


Finished = FinishedFormula | FinishedRule
