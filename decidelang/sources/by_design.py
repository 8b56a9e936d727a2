"""Checks on the cases: what must be refused, and what may be said when outcomes or results are missing by design."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.cuts import Cutoff
from decidelang.accuracy.selection import Condition, Selection, checked_more_after, only_after, run_more_after, uneven
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.notes import Note, warning
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.core.words import as_code, percent
from decidelang.data.checked_after import SAY_WHAT_PROMPTED_IT, checked_selectively
from decidelang.data.dataset import Outcome
from decidelang.data.shapes import refuse_scattered
from decidelang.engine.cases import Cases, Column
from decidelang.session.models import Formula, NamedModel
from decidelang.sources.reading import Rows, check_some_outcome, read_rows, sampling_of, target_values
from decidelang.sources.reasons import likely_reasons
from decidelang.sources.study_cases import StudyCases
from decidelang.stats.arithmetic import shares
from decidelang.stats.rows import sum_by
from decidelang.stats.tails import normal_quantile

_MOSTLY, _NEARLY_ALL = 0.5, 0.95
_MOST_CATEGORIES = 12
# A standardised difference that is taken as balance (Austin 2009), and how seldom chance may show one in any column.
_BALANCED, _BY_CHANCE = 0.1, 0.001
_USE_THE_SEQUENCE = (
    "Score the sequence that was really used, with `all`, `any` or a rule of your own, and compare against that."
)


def check_cases(study: StudyCases) -> None:
    if study.counts is not None:
        return
    data = study.state.dataset()
    if not study.fitting.known.all():
        for each in study.readings:
            tested = ~data.fitting.all_rows(each.test.expression, study.at.points).missing
            refuse_scattered(data, each.name, tested, ~target_values(data, data.fitting.all_kept()).missing)
    check_some_outcome(len(study.chosen), data.fitting)
    check_some_outcome(len(study.cases), data.sheets[-1])
    for each in study.readings:
        column, other, name = study.loaded.columns[each], study.cases.columns[each], f"`{each.name}`"
        if (column.codes == MISSING).all() and each.predictor:
            problem = f"{name} has no values in these rows, so nothing can be learned from it."
            raise NotApplicable(problem, "Leave it out.")
        if not len(column.levels):
            raise DecideError(f"{name} has no values, so no cut-off can be learned.", "Choose rows that have some.")
        if other.numeric != column.numeric and len(other.levels):
            raise DecideError(f"{name} holds numbers in one file and text in the other.", "Code it alike in both.")
        if each.predictor and not column.numeric:
            counts = np.bincount(column.codes + 1, study.loaded.plan.counts)[1:]
            if counts.max() == 1 and counts.sum() > 2:
                remedy = "An identifier predicts nothing; leave it out."
                raise DecideError(f"{name} is different text in every row.", remedy)
    _refuse_uneven_censoring(study)


def _refuse_uneven_censoring(study: StudyCases) -> None:
    """Those whose outcome is known must, once weighted, resemble everyone who was followed."""
    files = [study.everyone, *([study.fitting.everyone] if study.validated and study.models else [])]
    for reading in study.readings if any(each.plan.censoring for each in files) else ():
        columns = [(each, values) for each in files for values in _as_numbers(each.columns[reading])]
        if any(_imbalance(*each, len(study.readings) * len(columns)) > _BALANCED for each in columns):
            raise DecideError(
                f"Whether follow-up ended early goes with `{reading.name}`, so the rest cannot stand for the censored,"
                " and the figures would be biased.",
                f"Give an earlier time after `at`, or ask within groups that are alike in `{reading.name}`, with `by`.",
            )


def _as_numbers(column: Column) -> list[Array]:
    """Its ranks, or a column for each category; NaN for a gap."""
    codes = np.where(column.codes == MISSING, np.nan, column.codes)
    if column.numeric:
        return [codes]
    return [np.sign(np.abs(codes - level)) for level in range(min(len(column.levels), _MOST_CATEGORIES))]


def _imbalance(everyone: Cases, values: Array, comparisons: int) -> float:
    """The standardised difference between the weighted mean of the known and the mean of all; 0 unless it is clear."""
    plan, censoring = everyone.plan, everyone.plan.censoring
    if not censoring:
        return 0.0
    there = (censoring.outlasted >= 0) & ~np.isnan(values)
    followed, known = plan.mass / censoring.weight * there, plan.mass * (there & ~censoring.censored)
    if not known.any() or not np.ptp(values[there]):
        return 0.0
    centred = np.nan_to_num(values - np.average(values[there], weights=followed[there]))
    scores = centred * (known / known.sum() - followed / followed.sum()) / plan.mass
    gap, error = abs(float(scores @ plan.mass)), max(error for error, _ in plan.standard_errors(scores))
    clear = gap > normal_quantile(1 - _BY_CHANCE / comparisons) * error
    return gap / float(np.sqrt(np.average(centred**2, weights=followed))) if clear else 0.0


class MissingByDesign:
    """A marker counts as positive at its cut-off here, and a predictor in its upper half."""

    def __init__(self, study: StudyCases) -> None:
        self._study, self._found = study, dict[tuple[str, bool], list[Selection]]()
        readings = [each for each in study.fitting.everyone.columns if each in study.scored.everyone.columns]
        # Where a test and a predictor share a name, the test stands for both.
        readings.sort(key=lambda each: not getattr(each, "predictor", False))
        self._keys = {getattr(each, "name", each): each for each in readings}
        self._tests = list(self._keys)

    def results_in(self, cases: Cases, name: str) -> Array:
        study, key = self._study, self._keys[name]
        column, known = cases.columns[key], study.loaded.columns[key]
        if column.yes_no or not len(known.levels):
            return column.codes.clip(max=POSITIVE).astype(np.int8)
        if not key.predictor and cases.outcome.yes_no:
            return self._cutoff(name).results(column)
        values = known.numbers[known.codes != MISSING] if known.numeric else []
        high = column.numbers > min(np.median(values), np.nextafter(max(values), -np.inf)) if len(values) else False
        return np.where(column.codes == MISSING, MISSING, high).astype(np.int8)

    def _cutoff(self, name: str) -> Cutoff:
        return self._study.cutter.cutoff(self._study.loaded.only({name: self._keys[name]}), name)

    def _results(self, cases: Cases) -> Array:
        return np.column_stack([self.results_in(cases, name) for name in self._tests])

    def _checked_more_after(self, everyone: Cases) -> list[Selection]:
        has_gaps = MISSING in everyone.outcome.codes
        return checked_more_after(self._tests, self._results(everyone), everyone) if has_gaps else []

    def _bias(self, rows: Rows, everyone: Cases) -> Selection | None:
        """The result that prompted the checking. A subgroup too small to show it clearly goes by the whole file."""
        study, found, clear_in_all = self._study, self._checked_more_after(everyone), set()
        if found and (everyone is not rows.everyone or rows.sheet.keep is not None):
            sheet = replace(rows.sheet, keep=None, memo={})
            whole = read_rows(study.state, sheet, self._keys.values(), (), study.at.points, False).everyone
            clear_in_all = {each.label for each in self._checked_more_after(whole) if each.clear}
        return next((each for each in found if each.clear or each.label in clear_in_all), None)

    @cached_property
    def bias(self) -> Selection | None:
        """Among the cases that are judged."""
        return self._bias(self._study.scored, self._study.everyone)

    @cached_property
    def _bias_in_fitting(self) -> Selection | None:
        fitting = self._study.fitting
        return self.bias if fitting.everyone is self._study.everyone else self._bias(fitting, fitting.everyone)

    def refuse_bias(self, consequence: str) -> None:
        if self.bias or self._bias_in_fitting:
            raise checked_selectively(consequence)

    def _run_more_after(self, test: str, judged: bool = True) -> list[Selection]:
        cases = self._study.cases if judged else self._study.loaded
        if (test, judged) not in self._found and MISSING in cases.columns[self._keys[test]].codes:
            place = self._tests.index(test)
            self._found[test, judged] = run_more_after(place, self._tests, self._results(cases), cases.plan)
        return self._found.get((test, judged), [])

    def run_only_after(self, test: str, judged: bool = True) -> list[str]:
        """The results that a test was only run after, among the judged cases or else those learned from."""
        labels = [selection.label for selection in only_after(self._run_more_after(test, judged))]
        places = {name: place for place, name in enumerate(self._tests)}
        return sorted(labels, key=lambda label: places.get(label[:-1], len(places)))

    def _mostly_after(self, test: str) -> Selection | None:
        return next((found for found in self._run_more_after(test) if found.otherwise < _MOSTLY * found.after), None)

    def reasons_for_gaps(self, tests: Sequence[str]) -> tuple[list[str], Array]:
        """The other tests whose results prompted these to be run, and the cells in which one was never meant to be."""
        cases, found = self._study.cases, [each for test in tests for each in self._run_more_after(test)]
        prompting = [test for selection in found for test in selection.tests]
        untested = np.zeros(len(cases), dtype=bool)
        for test in tests:
            untested |= ~self.meant_for(test) & (cases.columns[self._keys[test]].codes == MISSING)
        return [test for test in dict.fromkeys(prompting) if test in self._tests and test not in tests], untested

    def label(self, test: str) -> str:
        if labels := self.run_only_after(test):
            return f"{test} among {' '.join(labels)}"
        return f"{test} mostly among {found.label}" if (found := self._mostly_after(test)) else test

    def refuse_learning(self, model: NamedModel) -> None:
        for test in model.tests if self._study.subset_of(model) is not None else ():
            if labels := self.run_only_after(test, judged=False):
                raise NotApplicable(
                    f"`{model.name}` cannot learn from `{test}`, which was run only after {' '.join(labels)}: "
                    "how it does in everyone else is unknown.",
                    "Ask about those people alone, with `where`." if isinstance(model, Formula) else _USE_THE_SEQUENCE,
                )
        if isinstance(model, Formula) and not self._restricted and (found := self._bias_in_fitting):
            aim, remedy = self._study.state.dataset().target.text, SAY_WHAT_PROMPTED_IT
            if not self._study.cases.outcome.yes_no:
                line = f"criterion {aim} checked_after {' '.join(map(as_code, found.tests))}"
                remedy = f"To correct for restriction of range, name every score that the choice rested on: `{line}`."
            raise NotApplicable(f"`{aim}` was checked in {_rates(found)}, which would bias the figures.", remedy)

    @property
    def _restricted(self) -> bool:
        """Whether a numeric criterion is declared to be known only for those chosen."""
        return not self._study.cases.outcome.yes_no and isinstance(self._study.state.dataset().target, Outcome)

    def refuse_comparing(self, test: str) -> None:
        if labels := self.run_only_after(test):
            problem = f"`{test}` was run only after {' '.join(labels)}, so it cannot be compared on everyone by itself."
            raise NotApplicable(problem, _USE_THE_SEQUENCE)

    def check_reached(self, test: str, earlier: Mapping[str, bool]) -> None:
        def holds(label: str) -> bool | None:
            """Whether the earlier results meet a condition, `A+` or `A != B`; None if they leave it open."""
            first, differs, second = label.partition(" != ")
            sides = earlier.get(first if differs else label[:-1]), earlier.get(second) if differs else label[-1] == "-"
            return None if None in sides else sides[0] != sides[1]

        only, mostly = self.run_only_after(test), self._mostly_after(test)
        if not all(map(holds, only)) or (not only and mostly and holds(mostly.label) is None):
            when = f"only after {' '.join(only)}" if only or not mostly else f"mostly after {mostly.label}"
            problem = f"`{test}` was run {when}, so what it means by itself, in anyone, is unknown."
            raise NotApplicable(problem, f"Give the earlier results before that of `{test}`.")

    def meant_for(self, test: str) -> Array:
        """Marks the judged cells in which a test was meant to be run."""
        selections = only_after(self._run_more_after(test))
        return np.all([np.ones(len(self._study.cases), dtype=bool), *(each.cells for each in selections)], axis=0)

    def sound(self, group: Array, groups: int) -> Array:
        """For each group of everyone's cells, whether its checked cases speak for all of it.

        They do if nearly all were checked, or if one result alone prompted the checking and the group shares it.
        """
        assert self.bias is not None
        everyone = self._study.everyone
        size, checked, prompted = (
            sum_by(group, everyone.plan.counts * part, groups) for part in (1.0, everyone.known, self.bias.cells)
        )
        sound = (checked >= _NEARLY_ALL * size) | (self._explained & ((prompted == 0) | (prompted == size)))
        return sound & (self._study.rate is None)

    @cached_property
    def _explained(self) -> bool:
        """Whether, given one fixed test's result, no column of the file has any further bearing on the checking."""
        assert self.bias is not None
        study, reading = self._study, self._keys.get(self.bias.label[:-1])
        if reading is None or reading.test.learns_cut:
            return False
        sheet = study.state.dataset().sheets[-1]
        results, outcome = reading.values(sheet, study.at.points), target_values(study.state.dataset(), sheet)
        sampling = sampling_of(study.state, sheet, outcome)
        for name in sheet.table.columns.keys() - {sheet.weights}:
            cases = Cases.of({"result": results, "column": sheet.column(name)}, outcome, sampling)[0]
            for result in (POSITIVE, NEGATIVE, MISSING):
                some = cases.take(cases.columns["result"].codes == result)
                splits = _splits(some.columns["column"], some.plan.counts) if len(some) else ()
                if any(each.clear for each in uneven(splits, some.known, some.plan)):
                    return False
        return True

    def checking_notes(self) -> list[Note]:
        everyone = self._study.everyone
        if self._restricted and MISSING in everyone.outcome.codes:
            return [warning("restricted_range", "These figures describe only those chosen, whose range is restricted.")]
        suspects = (each for each in self._checked_more_after(everyone) if each.suspect and not everyone.plan.checking)
        if (found := self.bias or next(suspects, None)) is None:
            return []
        key, effect = "selective_checking", "so the figures that this biases are NA"
        if not self.bias:
            key, effect = "uneven_checking", "which biases the figures unless it is chance"
        data = self._study.state.dataset()
        stated = [*(each.operand for each in data.checked_after), *map(self._as_reason, found.tests)]
        after = dict.fromkeys(likely_reasons(data, data.sheets[-1].all_kept()) or stated)
        line = f"outcome {data.target.text} checked_after {' '.join(after)}"
        remedy = f"If the choice rested on that, write `{line}`; for known weights, `load` with `sampling`."
        return [warning(key, f"The outcome was checked in {_rates(found)}, {effect}. {remedy}")]

    def _as_reason(self, name: str) -> str:
        """A test as `checked_after` takes it: one whose cut-off is learned, as that condition."""
        reading = self._keys[name]
        if reading.predictor or not reading.test.learns_cut:
            return as_code(name)
        return f"({self._cutoff(name).written(reading.test.expression.operand)})"

    def notes(self) -> Iterator[Note]:
        for test in (each.name for each in self._study.readings if not each.predictor):
            if labels := self.run_only_after(test):
                text = f"{test} was run only after {' '.join(labels)}, so its own figures describe those people alone."
                yield warning("run_only_after", text)
            elif found := self._mostly_after(test):
                text = f"{test} was run in {_rates(found)}, so its sens and spec describe a selected group."
                yield warning("run_mostly_after", text)
        yield from self.checking_notes()


def _rates(found: Selection) -> str:
    return f"{percent(found.after, 0)} of cases after {found.label} but in {percent(found.otherwise, 0)} of the others"


def _splits(column: Column, counts: Array) -> Iterator[Condition]:
    known, codes = column.codes != MISSING, column.codes
    if len(distinct := np.unique(codes[known])) <= _MOST_CATEGORIES:
        sides = [codes == code for code in distinct]
    else:
        under = shares(np.bincount(codes[known], counts[known])).cumsum()
        sides = [codes <= cut for cut in np.searchsorted(under, np.arange(1, 10) / 10) if column.numeric]
    for side in sides:
        yield "", known & side, known & ~side
        yield "", known & ~side, known & side
