"""The formulas that `compare judges` sets against the judges."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.equation import Equation, in_folds
from decidelang.accuracy.formulas.examples import Examples, Procedure, Term
from decidelang.accuracy.formulas.measures import Measures
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.vector import Array
from decidelang.judges.cases import Cases
from decidelang.judges.rivals import RivalFormula
from decidelang.judges.validity import Criterion
from decidelang.language.sweeps import Grid
from decidelang.session.formula import KeptFormula, formulas_among
from decidelang.session.invocation import Invocation
from decidelang.session.predictors import Predictors
from decidelang.syntax.nodes import Name, Node
from decidelang.topics.judges.named_panel import NamedPanel
from decidelang.topics.judges.named_ratings import declared_layout


class NamedFormula(NamedTuple):
    """`columns` has its `terms` in every case of the file. Without them it takes the cues, and without a `procedure` it
    is the regression that suits the criterion."""

    name: str
    procedure: Procedure | None = None
    columns: Cases | None = None
    terms: tuple[Term, ...] = ()

    def as_rival(self, call: Invocation, study: NamedPanel, criterion: Criterion) -> RivalFormula:
        usual = call.session.registry.methods["logistic" if criterion.yes_no else "regression"]
        procedure, seed = self.procedure or usual.procedure(), call.state.settings.seed
        cases = self.columns.take(study.ratings.used) if self.columns else study.panel.cases
        examples = Examples.of(cases.cues, np.nan_to_num(criterion.values), cases.names, cases.sources)
        examples = replace(examples, terms=self.terms or examples.terms, weight=criterion.known * 1.0, seed=seed)

        def with_further(weights: Array, values: Array) -> Array:
            terms = (*examples.terms, Term("composite", " composite"))
            wider = replace(examples, values=np.column_stack([examples.values, values]), terms=terms)
            return in_folds(procedure, wider, weights).score

        weighs = Equation.learned(procedure, examples, criterion.known).score.weights is not None
        return RivalFormula(
            cases.cues, lambda weights: in_folds(procedure, examples, weights).score, None if weighs else with_further
        )


def named_formulas(call: Invocation) -> list[NamedFormula]:
    """Those named after `judges`: each is a formula that has been made, or a method to use on the cues."""
    found: dict[str, NamedFormula] = {}
    for node in call.names[1:]:
        with located(node.span):
            formula = _named(call, node)
            if found.setdefault(formula.name, formula) is not formula:
                raise DecideError(f"`{formula.name}` is named twice.", "Name each one once.")
    return list(found.values()) or [NamedFormula("formula")]


def _named(call: Invocation, node: Node) -> NamedFormula:
    made = {formula.name: formula for formula in formulas_among(call.state.combinations.values())}
    name, methods = node.name if isinstance(node, Name) else node.span.text, call.session.registry.methods
    if name in ("judges", "best judge", "composite", "model of composite", "formula + composite"):
        raise DecideError(f"`{name}` is already a row of the answer.", "Name only formulas after `compare judges`.")
    if name in made:
        return _of_kept(call, made[name])
    if name in methods:
        return NamedFormula(name, methods[name].procedure())
    if name == "formula":
        return NamedFormula(name)
    remedy = "Make it first, as in `formula logistic age score as risk`."
    raise unknown("formula or method", name, dict.fromkeys([*made, *methods]), node.span, remedy)


def _of_kept(call: Invocation, formula: KeptFormula) -> NamedFormula:
    if formula.axes:
        raise DecideError(f"`{formula.name}` follows a sweep, which judges cannot.", "Make it again with one value.")
    layout, predictors = declared_layout(call), Predictors(call.state, [formula], {})
    columns = predictors.columns(layout.sheet.all_kept(), {})
    sample = Sample.of(columns, np.zeros(len(layout.sheet.table), dtype=np.int8))
    learner = predictors.learner(formula, Grid())
    measures = Measures.of(sample, learner.predictors, learner.code)
    shown = [columns[measure.name] for measure in measures.each for _ in measure.terms]
    by_row = zip(measures.terms, measures.values(sample)[sample.cell_of_row].T, shown)
    values = np.column_stack([layout.by_case(term.source, column, typed) for term, column, typed in by_row])
    names, sources = zip(*(term[:2] for term in measures.terms))
    return NamedFormula(formula.name, learner.procedure, Cases(values, names, sources), measures.terms)
