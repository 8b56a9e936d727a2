"""What the predictors of some formulas are in the data as they now stand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from decidelang.accuracy.formulas.formula import Formula
from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError, NotApplicable, Span, located
from decidelang.core.notes import Note, assumption
from decidelang.core.vector import MISSING, Vector
from decidelang.core.words import listing
from decidelang.language import coding
from decidelang.language.sweeps import Grid, Points
from decidelang.session import measured
from decidelang.session.dataset import Sheet
from decidelang.session.formula import KeptFormula
from decidelang.session.grading import grades_among, in_bands
from decidelang.session.measured_checks import check_predictors, uneven_gaps
from decidelang.session.outcome_name import outcome_name
from decidelang.session.samples import row_expression, test_values
from decidelang.session.state import DataTest, State
from decidelang.syntax.nodes import Name


class Predictors:
    """`state` has the aim as its outcome, a row a case, and each predictor among its tests, under its key.

    A column is taken as it was measured even where a test of its name cuts it. Its key then differs from its name, so
    that the formula and rules on that test can be scored side by side. Any `markers` come last, where they least
    change the folds.
    """

    def __init__(self, state: State, formulas: Sequence[KeptFormula], markers: Mapping[str, DataTest]) -> None:
        state = measured.with_aim(state)
        spans = {name: span for formula in formulas for name, span in zip(formula.tests, formula.spans)}
        self._tests = {name: _predictor(state, name, spans[name]) for name in sorted(spans)}
        declared = {name: test for name, test in state.tests.items() if isinstance(test, DataTest)}
        self.keys = {
            name: name + AS_MEASURED * (name in declared and (test is not declared[name] or test.learns_cut))
            for name, test in self._tests.items()
        }
        self._uncut = [name for name, test in self._tests.items() if name in declared and declared[name] is not test]
        self.marker_keys = {name: name + AS_MEASURED * (1 + (name in spans)) for name in markers}
        further = {self.keys[name]: test for name, test in self._tests.items()}
        further |= {self.marker_keys[name]: test for name, test in markers.items()}
        others = {name: test for name, test in state.tests.items() if name in declared or name not in further}
        state = replace(state, tests={**others, **further})
        self.state = measured.with_a_row_a_case(state, [t for t in state.tests.values() if isinstance(t, DataTest)])
        self._learners: dict[tuple[KeptFormula, str], Formula] = {}

    def learner(self, formula: KeptFormula, at: Grid) -> Formula:
        """The same object wherever the arguments are the same, so that what it learns is kept along a sweep."""
        if (key := (formula, repr(formula.settled(at)))) not in self._learners:
            code = {self.keys[name]: self._tests[name].expression.operand for name in formula.tests}
            self._learners[key] = Formula(
                formula.name, tuple(code), formula.procedure(at), self.state.settings.seed, code
            )
        return self._learners[key]

    def columns(self, sheet: Sheet, point: Points) -> dict[str, Vector]:
        return {self.keys[name]: _values(name, test, sheet, point) for name, test in self._tests.items()}

    def sample(self, sheet: Sheet, point: Points) -> Sample:
        """Of the predictors and, for a yes/no aim, every test from the data."""
        own, yes_no = self.columns(sheet, point), not measured.aim_is_number(self.state)
        tests = {
            name: own[name] if name in own else test_values(name, test, sheet, point)
            for name, test in self.state.tests.items()
            if isinstance(test, DataTest) and (yes_no or name in own)
        }
        by_rules = [name for name in tests if name not in own and name not in self.marker_keys.values()]
        tests |= in_bands(self.state, by_rules, sheet, point)
        return measured.measured_sample(self.state, sheet, tests).with_grades(grades_among(self.state, by_rules))

    def notes(self, samples: Sequence[Sample]) -> list[Note]:
        """A second sample holds the cases that are scored."""
        notes = check_predictors(samples, list(self.keys.values()))
        if not measured.aim_is_number(self.state):
            lacking = np.column_stack([samples[0].codes[key] == MISSING for key in self.keys.values()])
            notes += uneven_gaps(list(self.keys), lacking, samples[0], outcome_name(self.state), "a formula's risks")
        if self._uncut:
            notes.append(assumption("uncut", f"A formula takes {listing(self._uncut)} as measured, not as the test."))
        return notes


def _predictor(state: State, name: str, span: Span) -> DataTest:
    table, declared = state.dataset().fitting.table, state.tests.get(name)
    if isinstance(declared, DataTest):
        node = declared.expression.node
        if declared.learns_cut or not table.find(name) or isinstance(node, Name):
            return declared
    elif declared is not None and not table.find(name):
        raise DecideError(
            f"`{name}` is declared by its figures, and a formula learns from cases.", "Use `combine`.", span
        )
    with located(span):
        table.name_of(name)
        expression = row_expression(Name(span=span, name=name), state)
        column = state.dataset().fitting.all_rows(expression)
    in_words = column.kind != "number" and not column.scale and coding.try_yes_no(column) is not None
    return DataTest(expression, not in_words, state.cost_of(name))


def _values(name: str, test: DataTest, sheet: Sheet, point: Points) -> Vector:
    node = test.expression.node
    if (
        isinstance(node, Name)
        and sheet.fitted_on
        and sheet.fitted_on.find(node.name)
        and not sheet.table.find(node.name)
    ):
        raise DecideError(f"{sheet.name} has no column `{node.name}`.", "It needs every predictor of the formula.")
    values = measured.measured_values(name, test, sheet, point)
    if not sheet.fitted_on and values.missing.all():
        raise NotApplicable(
            f"`{name}` has no values in these rows, so nothing can be learned from it.", "Leave it out."
        )
    return values
