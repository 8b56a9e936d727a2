"""Says how loaded rows became tests, so that nothing about them is assumed in silence."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.accuracy.study import Study
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.vector import MISSING, TOLERANCE, Vector, cell_text
from decidelang.core.words import counted, listing, percent
from decidelang.language.sweeps import Swept
from decidelang.session.checked_after import checking_notes
from decidelang.session.clusters import cluster_notes
from decidelang.session.dataset import Sheet
from decidelang.session.evidence.base import Row
from decidelang.session.measured_checks import uneven_gaps
from decidelang.session.outcome_name import outcome_name
from decidelang.session.row_expression import RowExpression
from decidelang.session.samples import one_group_notes, outcome_expression, positive_when
from decidelang.session.state import DataTest, State
from decidelang.syntax.nodes import names_in


def cross_validation_note(study: Study) -> Note:
    folds = study.folds()
    text = f"What was learned is scored on unseen cases ({folds.total // folds.repeats}-fold cross-validation)."
    return assumption("cross_validated", text)


def rows_notes(state: State, samples: Sequence[Sample]) -> list[Note]:
    data, notes = state.dataset(), []
    leads = {"fitting_rows": "To learn from:", "rows": "Scored on"} if data.validation else {"rows": "Used"}
    for (key, lead), sheet, sample in zip(leads.items(), data.sheets, samples):
        unit, used = "row" if sheet.weights is None else "case", sum(sample.cases)
        outcome = positive_when(outcome_expression(state), sheet)
        text = f"{lead} {counted(used, unit)} of {sheet.name}; in {sample.cases[0]:,}, {outcome}."
        notes += [assumption(key, text), *cluster_notes(state, sheet, sample.verified)]
        notes += checking_notes(data, sample)
        if not sample.strata and (left_out := int(sample.counts.sum()) - used):
            notes.append(
                assumption("no_outcome", f"Left out of {sheet.name}: {counted(left_out, unit)} with no outcome.")
            )
        if sheet.shared_rows:
            shared = counted(sheet.shared_rows, "row")
            text = f"Left out of {sheet.name}: {shared} of cases that are in {data.fitting.name} too."
            notes.append(assumption("shared_cases", text))
    if weighted := dict.fromkeys(f"`{sheet.sampling}`" for sheet in data.sheets if sheet.sampling):
        notes.append(assumption("sampling", f"Cases are weighted by {listing(weighted)}; counts are unweighted."))
    return notes + one_group_notes(state, samples[-1])


def test_notes(
    state: State, tests: Mapping[str, DataTest], studies: Sequence[Study], yes_no: Sequence[str]
) -> list[Note]:
    """`yes_no` are the tests that were read so."""
    study, sheet, notes = studies[0], state.dataset().fitting, []
    if fixed := [_positive_when(name, test, sheet) for name, test in tests.items() if not test.learns_cut]:
        notes.append(assumption("positive", f"Positive: {'; '.join(fixed)}."))
    learned = {name: test for name, test in tests.items() if test.learns_cut and name in yes_no}
    notes += target_notes({name: test for name, test in learned.items() if test.target}, studies)
    learned = {name: test for name, test in learned.items() if not test.target}
    if cuts := cuts_written(learned, studies):
        goal = "the least loss" if study.cut_by_loss else "the highest Youden index"
        goal = "the best design" if any(each.aim for each in studies) else goal
        notes.append(assumption("cutoffs", f"Cut for {goal}: {cuts}."))
        by_loss = [each for each in studies if each.cut_by_loss and not each.aim]
        if idle := [name for name in learned if any(each.beaten_by_no_test(name) for each in by_loss)]:
            where = "these costs" if len(studies) == 1 else "some points"
            text = f"Alone, no cut-off of {listing(idle, 'or')} beats calling everyone the same at {where}."
            notes.append(warning("idle_cutoff", text))
    lacking = study.results(study.scored, list(tests)) == MISSING
    if counts := [f"{name} in {count:,}" for name, count in zip(tests, study.scored.counts @ lacking) if count]:
        notes.append(assumption("gaps", f"No result for {listing(counts)}; a gap is never read as negative."))
        notes += uneven_gaps(list(tests), lacking, study.scored, outcome_name(state), "ppv and npv")
    return notes


def target_notes(tests: Mapping[str, DataTest], studies: Sequence[Study]) -> list[Note]:
    """Where each of these tests was cut for its target, and whether that meets it in the cases learned from."""
    notes = []
    for name, test in tests.items():
        side, cut = test.target, cuts_written({name: test}, studies)
        least = "as swept" if isinstance(test.at_least, Swept) else f"of {percent(test.at_least)} or more"
        reached = np.array([getattr(study.table([name]), side)[0, 0] for study in studies])
        short = reached < np.array([getattr(study.targets[name], side) for study in studies]) - TOLERANCE
        if short.any():
            where, best = " at some points" * (not short.all()), percent(reached[short].max())
            nearest = f"{cut} comes nearest" if len(studies) == 1 else "the nearest is used"
            text = f"No cut-off of {name} reaches a {side} {least}{where}; {nearest}, with {best}."
            notes.append(warning("target_not_reached", text, f"No cut-off of {name} reaches its target."))
        else:
            other = "spec" if side == "sens" else "sens"
            notes.append(assumption(f"cutoff:{name}", f"Cut for the most {other} at a {side} {least}: {cut}."))
    return notes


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


def fitted_notes(rows: Iterable[Row], outcome: str) -> list[Note]:
    """Which rules could learn only from the cases that have every result."""
    fewer: dict[tuple[int, int], list[str]] = {}
    for row in rows:
        if np.any(row.figures.get("_unused", 0) > 0):
            fitted, present = (int(np.nanmin(row.figures[name])) for name in ("n_fitted", "_fitted_present"))
            fewer.setdefault((fitted, present), []).append(row.name)
    return [
        warning(
            "n_fitted",
            f"{listing(names)} learned from the {fitted:,} cases with every result, {present:,} with {outcome}.",
        )
        for (fitted, present), names in fewer.items()
    ]


def base_rate_notes(state: State, sample: Sample) -> list[Note]:
    if not min(sample.cases):
        return []
    own, some_rows = percent(sample.base_rate), state.data is not None and state.data.fitting.keep is not None
    if state.base_rate is None:
        whose = "that of the chosen rows" if some_rows else f"the sample's, {own}"
        return [assumption("base_rate", f"The base rate is {whose}; `base_rate` states another.")]
    stated = "as swept" if isinstance(state.base_rate, Swept) else percent(state.base_rate, 4)
    if state.moved_rate:
        return [method("sample_rate", f"The base rate of these rows in the sample is {own}.")]
    if some_rows:
        return [assumption("base_rate", f"The base rate is {stated}, taken to hold for the chosen rows by themselves.")]
    return [assumption("base_rate", f"The base rate is {stated}; the sample's is {own}.")]
