"""What `calibrate` and `decision_curve` judge: formulas, rules and columns of risks, all on the same cases."""

import numpy as np

from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.errors import DecideError, check_limit, located, unknown
from decidelang.core.notes import Note, warning
from decidelang.core.words import counted, listing, percent, quoted, significant
from decidelang.data.checked_after import checked_selectively
from decidelang.data.dataset import DataTest, names_read
from decidelang.engine.cases import Cases
from decidelang.engine.learner import Predictions
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Grid
from decidelang.session.driver import check_fits
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination, Formula, NamedModel, formulas_among, is_alone, rules_among, tests_of
from decidelang.session.state import State
from decidelang.sources.choice import evidence_for
from decidelang.sources.declared import Declared
from decidelang.sources.evidence import outcome_name
from decidelang.sources.notes import base_rate_notes, study_notes, test_notes
from decidelang.sources.observed import Observed
from decidelang.sources.predictor_notes import predictor_notes
from decidelang.sources.reading import Reading, outcome_expression
from decidelang.sources.study import Study
from decidelang.syntax.nodes import Name, Node
from decidelang.topics.bedside.finished import kept_as

MAX_NAMES = 20
EVERYONE, NO_ONE = "everyone", "no one"


class Judged:
    """`sources` has, by name, each formula or rule, or column of risks. `evidence` is set for declared figures."""

    def __init__(self, call: Invocation, with_rules: bool) -> None:
        self.state = state = call.state
        self.sources = _named(call, with_rules)
        self.models = [each for each in self.sources.values() if isinstance(each, NamedModel)]
        self._risks = [each for each in self.sources.values() if isinstance(each, Reading)]
        evidence = evidence_for(state, self.models) if self.models else None
        self.evidence = evidence if isinstance(evidence, Declared) else None
        from_data = isinstance(evidence, Observed) and evidence.first.counts is None
        if self._risks and rules_among(self.models) and not from_data:
            tests = listing(tests_of(self.models))
            problem = f"A column of risks cannot be set against {tests}, which did not come from the data."
            raise DecideError(problem, "Name things of one kind.")
        if not self.models:
            outcome_expression(state)
        risks = [each.test.expression for each in self._risks]
        self.telling = frozenset().union(*(each.axes for each in self.models), *(each.axes for each in risks))
        self.axes = state.axes_in_use | self.telling
        self.columns = [*tests_of(self.models), *(name for each in risks for name in names_read(each.node))]
        if state.data and self.evidence is None:
            # A formula costs at least as much as one of four predictors, and anything else as a single one.
            terms = (max(len(each.tests), 4) if isinstance(each, Formula) else 1 for each in self.sources.values())
            check_fits(Grid.crossing(state.axes, self.axes), len(state.data.fitting.table) * sum(terms), call.questions)

    def on_cases(self, at: Grid) -> tuple[Study, dict[str, Predictions], list[Note]]:
        """Among the cases that have everything which any of them needs."""
        study = Study(self.state, self.models, (), at, self._risks)
        if study.by_design.bias:
            raise checked_selectively("so risks judged by these cases would be wrong")
        found, whole = {}, np.ones(len(study.cases), dtype=bool)
        for name, source in self.sources.items():
            found[name] = each = study.marker(source) if isinstance(source, Reading) else study.predictions(source)
            if not isinstance(source, Combination):
                whole[each.folds.cell[np.isnan(each.expected).any(0)]] = False
                continue
            if is_alone(source):
                study.by_design.refuse_comparing(name)
            answers = each.by_cell(each.call == INCONCLUSIVE) == 0
            for test in source.tests:
                whole &= each.cases.complete([test]) | (answers & bool(study.by_design.run_only_after(test)))
        notes = self._on_gaps(study, study.cases.take(whole))
        notes += [*study_notes(study), *base_rate_notes(study, of_risks=True)]
        if cut := [each.name for each in self.models if is_alone(each) and each.name in study.cutoffs]:
            notes += test_notes([study], cut, cut)
        notes += predictor_notes(study, gaps=False)
        return study, {name: each.among(whole) for name, each in found.items()}, notes

    def _on_gaps(self, study: Study, kept: Cases) -> list[Note]:
        outcome = outcome_name(self.state)
        if not min(kept.sizes):
            cases = f"{counted(kept.size, 'case')} that {listing(self.sources)} can be judged on"
            remedy = "It takes some with the outcome and some without."
            raise DecideError(f"Of the {cases}, {kept.sizes[0]:,} have {outcome}.", remedy)
        text = f"Left out for a missing value: {counted(lost := study.cases.size - kept.size, 'case')}."
        rest = f"In the rest, {percent(kept.base_rate)} have {outcome}."
        return [warning("incomplete", f"{text} {rest}", "Complete cases only.")] if lost else []


def _named(call: Invocation, with_rules: bool) -> dict[str, NamedModel | Reading]:
    state = call.state
    named: dict[str, NamedModel | Reading] = {}
    for node in call.names:
        made, text = kept_as(state, node), node.span.text
        source = made if made and (with_rules or not is_alone(made)) else _risks(state, node)
        if isinstance(source, Combination) and not with_rules:
            remedy = f"`patterns` has the risk after each pattern of results; `decision_curve {text}` its use."
            raise DecideError(f"`{source.name}` makes calls, not risks.", remedy, node.span)
        if (name := source.name) in named or name in (EVERYONE, NO_ONE, "threshold"):
            raise DecideError(f"`{name}` would name two things in the table.", "Give each its own name.", node.span)
        named[name] = source
    kept = list(state.models.values())
    named = named or {made.name: made for made in (kept if with_rules else formulas_among(kept))}
    if not named:
        problem = f"`{call.statement.verb}` needs something to judge."
        raise DecideError(problem, "Learn a `formula` first, or name a column of risks from 0 to 1.")
    check_limit(len(named), MAX_NAMES, "at once", "Name fewer.")
    return named


def _risks(state: State, node: Node) -> Reading:
    columns = state.data.fitting.table if state.data else None
    if isinstance(node, Name) and not (columns and columns.find(node.name)):
        known = [*state.models, *(columns.columns if columns else state.tests)]
        raise unknown("formula or column of risks", node.name, known, node.span)
    with located(node.span):
        expression = state.bracketed(node)
        text = expression.text
        for sheet in state.dataset().sheets:
            risks = numbers(sheet.all_rows(expression, state.first_point(expression)), quoted(text))
            low, high = np.fmin.reduce(risks), np.fmax.reduce(risks)
            if low < 0 or high > 1:
                remedy = "`formula logistic` turns a score into a risk."
                if low >= 0 and high <= 100:
                    remedy = f"If these are percentages, write `({expression.operand} / 100)`. {remedy}"
                span = f"from {significant(low)} to {significant(high)} in {sheet.name}"
                raise DecideError(f"{quoted(text)} runs {span}, and a risk is from 0 to 1.", remedy)
    return Reading(text.strip("`"), DataTest(expression, learns_cut=True), predictor=True)
