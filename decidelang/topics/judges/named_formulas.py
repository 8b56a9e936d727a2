"""The formulas that `compare judges` sets against the judges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.encoding import Encoding
from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Procedure, Term
from decidelang.core.errors import DecideError, located, unknown
from decidelang.data.dataset import DataTest
from decidelang.engine.cases import Cases
from decidelang.judges.profiles import Profiles
from decidelang.judges.rivals import Rival, Rivals, Scorer
from decidelang.judges.validity import Criterion
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Grid
from decidelang.session.invocation import Invocation, distinct
from decidelang.session.models import Formula, formulas_among
from decidelang.sources.reading import Reading, measured_values, target_values
from decidelang.sources.study import Study
from decidelang.syntax.nodes import Name, Node
from decidelang.topics.judges.layout import declared_layout
from decidelang.topics.judges.named_panel import NamedPanel


class NamedFormula(NamedTuple):
    """`columns` has its `terms` in every case of the file. Without them it takes the cues, and without a `procedure` it
    is the regression that suits the criterion. One that is `fixed` is a column of scores, made elsewhere."""

    name: str
    procedure: Procedure | None = None
    columns: Profiles | None = None
    terms: tuple[Term, ...] = ()
    kept: Formula | None = None
    fixed: bool = False

    @property
    def called(self) -> str:
        return self.name if self.fixed else "the formula" if self.name == "formula" else f"the formula {self.name}"


def named_formulas(call: Invocation, nodes: Sequence[Node], rows: Sequence[str]) -> list[NamedFormula]:
    """Those named after `judges`: each is a formula that has been made, a method to use on the cues, or a column.
    None may have the name of one of the answer's other `rows`."""
    found: list[NamedFormula] = []
    for node in nodes:
        with located(node.span):
            found.append(_named(call, node, rows))
    distinct((formula.name, node) for formula, node in zip(found, nodes))
    return found or [NamedFormula("formula")]


def _named(call: Invocation, node: Node, rows: Sequence[str]) -> NamedFormula:
    made = {formula.name: formula for formula in formulas_among(call.state.models.values())}
    name, methods = node.name if isinstance(node, Name) else node.span.text, call.session.registry.methods
    if name in rows:
        raise DecideError(f"`{name}` is already a row of the answer.", "Name only formulas after `compare judges`.")
    if name in made:
        return _of_kept(call, made[name])
    if name in methods or name == "formula":
        return NamedFormula(name, methods[name].procedure() if name in methods else None)
    layout = declared_layout(call)
    if (column := layout.sheet.table.find(name)) is None:
        remedy = "Make it first, as in `formula logistic age score as risk`."
        known = dict.fromkeys([*made, *methods, "pools", *layout.sheet.table.columns])
        raise unknown("formula, method or column", name, known, node.span, remedy)
    if layout.judging.criterion and column == layout.judging.criterion.text.strip("`"):
        raise DecideError(f"`{column}` is the criterion itself.", "Name a column that predicts it.")
    scores = layout.sheet.table.column(column)
    values = scores.floats() if scores.scale and scores.scale.graded else numbers(scores, f"`{column}`")
    columns = Profiles(layout.by_case(column, values, scores)[:, None], (column,), (column,))
    return NamedFormula(column, columns=columns, fixed=True)


def _of_kept(call: Invocation, formula: Formula) -> NamedFormula:
    if formula.axes:
        raise DecideError(f"`{formula.name}` follows a sweep, which judges cannot.", "Make it again with one value.")
    layout, data = declared_layout(call), call.state.dataset()
    sheet, outcome, criterion = layout.sheet.all_kept(), data.outcome, data.judging.criterion
    judged = replace(data, outcome=None)
    if outcome and criterion and not target_values(data, sheet).same_as(target_values(judged, sheet)):
        problem = f"`{formula.name}` predicts the outcome, {outcome.text}, and judges are scored on {criterion.text}."
        raise DecideError(problem, "Make the two the same, or name a method, as in `compare judges logistic`.")
    columns = {name: measured_values(name, test, sheet, {}) for name, test in formula.predictors.items()}
    cases, cell = Cases.of(columns)
    encoding = Encoding(cases, {name: test.expression.operand for name, test in formula.predictors.items()})
    by_row = zip(encoding.terms, encoding.values(cases.columns)[cell].T)
    values = np.column_stack([layout.by_case(term.source, column, columns[term.source]) for term, column in by_row])
    terms = Profiles(values, *zip(*(term[:2] for term in encoding.terms)))
    return NamedFormula(formula.name, formula.procedure(Grid()), terms, encoding.terms, formula)


class FormulaRivals:
    """A formula that has been made is the same model, on the same held-out cases, as in any other question."""

    def __init__(self, call: Invocation, panel: NamedPanel, truth: Criterion, named: Sequence[NamedFormula]) -> None:
        data, settings = replace(call.state.dataset(), outcome=None, validation=None), call.state.settings
        state, kept = replace(call.state, data=data, base_rate=None, costs=None), [f.kept for f in named if f.kept]
        study = Study(state, kept, markers=[Reading("criterion", DataTest(data.target, True), True)], every_case=True)
        of_rows, of_cases = np.full(len(study.scored.everyone) + 1, -1), np.full(len(panel.layout.cases.values) + 1, -1)
        of_rows[np.flatnonzero(study.judged)] = np.arange(len(study.cases))
        np.maximum.at(of_cases, panel.layout.cases.codes, of_rows[study.scored.cell])
        cases, cell = study.cases.only({}), of_cases[panel.used]
        self.rivals = Rivals(panel.panel, truth, cases, cell, settings.folds, settings.repeats)
        usual = call.session.registry.methods["logistic" if truth.yes_no else "regression"]
        self._panel, self._study, self._usual, self._seed = panel, study, usual.procedure(), settings.seed

    def alone(self, formula: NamedFormula) -> Rival:
        examples, procedure = self._examples(formula), formula.procedure or self._usual
        if made := formula.kept:
            predictions = self._study.predictions(made)
            return self.rivals.predicted(predictions, lambda: self._study.fit(made).of_values(examples.values).score)
        if formula.fixed:
            return Rival(examples.values.T)
        return self.rivals.learned(formula.name, _scorer(procedure, examples), not procedure.batched)

    def with_composite(self, formula: NamedFormula) -> Rival:
        examples, procedure = self._examples(formula), formula.procedure or self._usual
        terms, slow = examples.values, not procedure.batched
        if formula.fixed:
            return self.rivals.with_composite(terms, lambda weights: terms.T.repeat(len(weights), 0), False)
        if Equation.learned(procedure, examples, self.rivals.criterion.known).score.weights is not None:
            return self.rivals.with_composite(terms, _scorer(procedure, examples), slow)
        values = np.column_stack([terms, self.rivals.panel.composite.rating])
        wider = replace(examples, values=values, terms=(*examples.terms, Term("composite", " composite")))
        return self.rivals.with_composite(terms, None, slow, _scorer(procedure, wider))

    def _examples(self, formula: NamedFormula) -> Examples:
        cases = formula.columns.take(self._panel.used) if formula.columns else self.rivals.panel.cases
        examples = Examples.of(cases.cues, np.nan_to_num(self.rivals.criterion.values), cases.names, cases.sources)
        weight = self.rivals.criterion.known * 1.0
        return replace(examples, terms=formula.terms or examples.terms, weight=weight, seed=self._seed)


def _scorer(procedure: Procedure, examples: Examples) -> Scorer:
    return lambda weights: in_folds(procedure, examples, weights).score
