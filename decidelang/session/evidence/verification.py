"""Whether the outcome was checked mainly after certain results, and which figures survive that."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from decidelang.accuracy import selection
from decidelang.accuracy.patterns import sum_by
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.study import Study
from decidelang.core.notes import Note, warning
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_code, percent
from decidelang.language.sweeps import Points
from decidelang.session.dataset import Sheet
from decidelang.session.samples import outcome_codes, outcome_expression, sample_of, test_values
from decidelang.session.state import DataTest, State

_NEARLY_ALL = 0.95
_MOST_VALUES_SPLIT = 12


class Verification:
    """`sample` is that of `sheet` at `point`, with the cases that have no outcome; a table of counts has no sheet."""

    def __init__(self, study: Study, sample: Sample, state: State, sheet: Sheet | None, point: Points) -> None:
        self.sample = sample
        self._study, self._state, self._sheet, self._point = study, state, sheet, point

    def _uneven(self, sample: Sample) -> list[selection.Selection]:
        tests = list(sample.codes)
        if MISSING not in sample.outcome:
            return []
        return selection.checked_more_after(tests, self._study.results(sample, tests), sample)

    @cached_property
    def _selections(self) -> list[selection.Selection]:
        return self._uneven(self.sample)

    @cached_property
    def bias(self) -> selection.Selection | None:
        """The result that prompted the checking. A subgroup too small to show it clearly goes by the whole file."""
        known: set[str] = set()
        if self._selections and self._sheet is not None and self._sheet.keep is not None:
            whole = sample_of(self._state, self._sheet.all_kept(), self._point)
            known = {found.label for found in self._uneven(whole) if found.clear}
        return next((found for found in self._selections if found.clear or found.label in known), None)

    def sound(self, group: Array, groups: int) -> Array:
        """For each group of the sample's cells, whether its checked cases speak for all of it.

        They do if nearly all were checked, or if one result alone prompted the checking and the group shares it.
        """
        assert self.bias is not None
        counts = self.sample.counts.astype(float)
        size, checked, prompted = (
            sum_by(group, counts * part, groups) for part in (1, self.sample.outcome != MISSING, self.bias.cells)
        )
        return (checked >= _NEARLY_ALL * size) | (self._explained & ((prompted == 0) | (prompted == size)))

    @cached_property
    def _explained(self) -> bool:
        """Whether, given one fixed test's result, no column of the file has any further bearing on the checking."""
        assert self.bias is not None and self._sheet is not None
        sheet, name = self._sheet, self.bias.label[:-1]
        test = self._state.tests.get(name)
        if not isinstance(test, DataTest) or test.learns_cut:
            return False
        results = test_values(name, test, sheet, self._point).values
        checked, counts = outcome_codes(outcome_expression(self._state), sheet) != MISSING, sheet.counts()
        counts = np.ones(len(checked)) if counts is None else counts
        people = None if self.sample.cluster is None else self.sample.cluster[self.sample.cell_of_row]
        for column in (sheet.column(name) for name in sheet.table.columns if name != sheet.weights):
            for rows in (results == result for result in np.unique(results)):
                cluster = None if people is None else people[rows]
                uneven = selection.uneven(_splits(column.take(rows)), checked[rows], counts[rows], cluster)
                if any(found.clear for found in uneven):
                    return False
        return True

    def notes(self) -> list[Note]:
        suspects = (found for found in self._selections if found.suspect and not self.sample.strata)
        found = self.bias or next(suspects, None)
        if found is None:
            return []
        rates = (
            f"{percent(found.after, 0)} of cases after {found.label} but in {percent(found.otherwise, 0)} of the others"
        )
        effect = (
            "so the figures that this biases are NA" if self.bias else "which biases the figures unless it is chance"
        )
        data = self._state.dataset()
        after = dict.fromkeys([*(each.operand for each in data.checked_after), *map(self._as_reason, found.tests)])
        outcome = outcome_expression(self._state).text
        line = f"outcome {outcome} checked_after {' '.join(after)}"
        remedy = f"If the choice rested on that, write `{line}`; for known weights, `load` with `sampling`."
        key = "selective_checking" if self.bias else "uneven_checking"
        return [warning(key, f"The outcome was checked in {rates}, {effect}. {remedy}")]

    def _as_reason(self, name: str) -> str:
        """A test as `checked_after` takes it: one whose cut-off is learned, as that condition."""
        test = self._state.tests.get(name)
        if isinstance(test, DataTest) and name in self._study.cutoffs:
            return f"({self._study.cutoffs[name].written(test.expression.operand)})"
        return as_code(name) if test else "COLUMN"


def _splits(column: Vector) -> Iterator[selection.Condition]:
    known, values = ~column.missing, column.values
    distinct = np.unique(values[known])
    if len(distinct) <= _MOST_VALUES_SPLIT:
        sides = [values == value for value in distinct]
    else:
        cuts = np.quantile(values[known], np.linspace(0.1, 0.9, 9), method="lower") if column.kind == "number" else ()
        sides = [values <= cut for cut in cuts]
    for side in sides:
        yield "", known & side, known & ~side
        yield "", known & ~side, known & side
