"""Says how loaded rows became tests, so that nothing about them is assumed in silence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.accuracy.selection import contrast
from decidelang.accuracy.study import Study
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector, cell_text
from decidelang.core.words import as_code, counted, listing, percent
from decidelang.language.sweeps import Swept
from decidelang.session.clusters import cluster_notes
from decidelang.session.dataset import Sheet
from decidelang.session.row_expression import RowExpression
from decidelang.session.samples import one_group_notes, positive_when, rows_used
from decidelang.session.state import DataTest, State
from decidelang.syntax.nodes import names_in


def rows_notes(state: State, samples: Sequence[Sample]) -> list[Any]:
    data = state.dataset()
    leads = ["Fitted on", "Scored on"] if data.validation else ["Used"]
    notes = [f"{lead} {rows_used(state, sheet, sample)}." for lead, sheet, sample in zip(leads, data.sheets, samples)]
    if data.validation and _same_cases(samples[0], samples[1]):
        notes.append(
            "The validation file holds the very cases that were fitted on, so it flatters whatever was learned."
        )
    if weighted := [f"`{sheet.sampling}` in {sheet.name}" for sheet in data.sheets if sheet.sampling]:
        notes.append(f"Cases are weighted by {listing(weighted)}; n, tp, fp, fn and tn are unweighted counts.")
    said = [
        note for sheet, sample in zip(data.sheets, samples) for note in cluster_notes(state, sheet, sample.verified)
    ]
    return [*notes, *said, *one_group_notes(state, samples[-1])]


def _same_cases(first: Sample, second: Sample) -> bool:
    return all(map(np.array_equal, *([one.counts, one.outcome, *one.codes.values()] for one in (first, second))))


def test_notes(tests: Mapping[str, DataTest], sheet: Sheet, studies: Sequence[Study]) -> list[str]:
    study = studies[0]
    fixed = [_positive_when(name, test, sheet) for name, test in tests.items() if not test.learns_cut]
    notes = [f"Taken as positive: {'; '.join(fixed)}."] if fixed else []
    if cuts := cuts_written(tests, studies):
        goal = "the least loss" if study.cut_by_loss else "the highest Youden index"
        goal = "the best design" if any(each.aim for each in studies) else goal
        notes.append(f"Taken as positive, for {goal} in {sheet.name}: {cuts}.")
        by_loss = [each for each in studies if each.cut_by_loss and not each.aim]
        if idle := [n for n, t in tests.items() if t.learns_cut and any(s.beaten_by_no_test(n) for s in by_loss)]:
            notes.append(
                f"Used alone, no cut-off of {listing(idle, 'or')} beats calling everyone the same at"
                f" {'these costs' if len(studies) == 1 else 'some points'}; the best that divides the cases is taken."
            )
    scored = study.scored
    lacking = study.results(scored, list(tests)) == MISSING
    gaps = dict(zip(tests, scored.counts @ lacking))
    if any(gaps.values()):
        counts = listing(f"{name} in {counted(count, 'case')}" for name, count in gaps.items() if count)
        notes.append(f"No result for {counts}. A missing result is never read as a negative.")
        notes += _uneven_gaps(list(tests), lacking, scored)
    return notes


def _uneven_gaps(tests: list[str], lacking: Array, sample: Sample) -> list[str]:
    """If one group lacks results more often, having a result is itself evidence."""
    groups = sample.outcome == POSITIVE, sample.outcome == NEGATIVE
    contrasts = (contrast((test, *groups), gaps, sample.counts, sample.cluster) for test, gaps in zip(tests, lacking.T))
    clear = [one for one in contrasts if one and abs(one.z) > 2.58 and abs(one.after - one.otherwise) > 0.05]
    return [
        f"{one.label} has no result in {percent(one.after, 0)} of cases with the target but"
        f" {percent(one.otherwise, 0)} of those without. Predictive values take that to hold in practice too; if it is"
        f" an accident of the study, state `base_rate` and add `where (!is.na({as_code(one.label)}))`."
        for one in clear[:3]
    ]


def cuts_written(tests: Mapping[str, DataTest], studies: Sequence[Study]) -> str:
    learned = {
        name: {each.cutoffs[name].written(test.expression.operand) for each in studies}
        for name, test in tests.items()
        if test.learns_cut
    }
    return "; ".join(
        min(cuts) if len(cuts) == 1 else f"{name} varies along the sweep" for name, cuts in learned.items()
    )


def _positive_when(name: str, test: DataTest, sheet: Sheet) -> str:
    condition = positive_when(test.expression, sheet) + _values_used(test.expression, sheet)
    return condition if condition.lstrip("`").startswith((f"{name} ", f"{name}`")) else f"{name} when {condition}"


def _values_used(expression: RowExpression, sheet: Sheet) -> str:
    """A variable may have changed since the test was declared."""
    scope = sheet.scope(expression.variables)
    used = {
        name.name: expression.variables.get(name.name)
        for name in names_in(expression.node)
        if not scope.column_named(name)
    }
    values = [
        f"{name} = {cell_text(v.cells()[0])}" for name, v in used.items() if isinstance(v, Vector) and len(v) == 1
    ]
    return f" ({listing(values)})" if values else ""


def base_rate_note(state: State, study: Study) -> str:
    own = percent(study.scored.base_rate)
    if state.base_rate is None:
        return (
            f"The base rate is the sample's, {own}; if cases were sampled by outcome, state the real one with"
            " `base_rate`."
        )
    stated = "as swept" if isinstance(state.base_rate, Swept) else f"{percent(state.base_rate, 4)}, as stated"
    if state.data is not None and state.data.fitting.keep is not None:
        return f"The base rate is {stated}, taken to hold for these rows by themselves; in the sample theirs is {own}."
    return f"The base rate is {stated}; the sample's is {own}."
