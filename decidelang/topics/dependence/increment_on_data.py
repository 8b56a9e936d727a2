"""Incremental validity from cases: loaded rows, or a stated table of counts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.formulas.encoding import FEWER_TERMS, Encoding
from decidelang.accuracy.formulas.formula import FormulaLearner
from decidelang.accuracy.increment import Nested, gain, labelled, r_squared
from decidelang.accuracy.joint import updated
from decidelang.builtin.methods import logistic, regression
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.progress import chunks, tracked
from decidelang.core.result import Result, View
from decidelang.core.table import with_intervals
from decidelang.core.words import counted, fixed, listing, p_phrase, percent
from decidelang.data.checked_after import checked_selectively
from decidelang.data.dataset import DataTest
from decidelang.engine.cases import Cases
from decidelang.engine.discrimination import difference, discrimination, measure_of
from decidelang.engine.estimate import UNKNOWN, Estimate, Family
from decidelang.engine.learner import VALIDATED, Predictions, Training, answered, cross_validated
from decidelang.language.sweeps import Grid, Swept, axes_of
from decidelang.session.driver import check_fits, some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.session.state import Settings, StatedTable
from decidelang.sources.evidence import laid_out
from decidelang.sources.notes import study_notes
from decidelang.sources.predictor_notes import predictor_notes
from decidelang.sources.reading import cases_of_counts, predicts_number
from decidelang.sources.restriction import reasons_of
from decidelang.sources.study import FORMULAS, Study

_HeldOut = Callable[[Sequence[str]], Predictions]


class _Found(NamedTuple):
    """At one value of whatever the predictors follow. `gain` is the difference on unseen cases.

    A stated base rate of a half would be `from_half` in the chosen rows.
    """

    nested: Nested
    figures: dict[str, float]
    gain: Estimate
    notes: list[Note]
    from_half: float = 0.5


def _held_out(settings: Settings, cases: Cases, names: Sequence[str], judged: Cases | None = None) -> Predictions:
    """By a regression on some of the columns of the complete cases: cross-validated, unless others are `judged`."""
    procedure, complete = (logistic if cases.outcome.yes_no else regression).procedure(), cases.complete()
    learner = FormulaLearner("increment", dict(zip(names, names)), procedure, Costs.equal(1, len(names)))
    if judged is None:
        return cross_validated(learner, cases, complete, settings.folds, settings.repeats).among(complete)
    return Predictions.of(judged, learner.fit(Training.whole(cases.take(complete))).predict(judged), VALIDATED)


def from_counts(call: Invocation, table: StatedTable, added: Sequence[str], base: Sequence[str]) -> Result:
    cases = cases_of_counts(table, call.state.settings.seed)
    found = _found(call, cases, partial(_held_out, call.state.settings, cases), added, base)
    found.notes.insert(0, assumption("rows", f"From the counts of {counted(cases.size, 'case')}."))
    return _result(call, frozenset(), lambda _: found, added, base)


def from_rows(call: Invocation, tests: Mapping[str, DataTest], added: Sequence[str], base: Sequence[str]) -> Result:
    """Both regressions learn from, and are judged on, the chosen cases that have every predictor."""
    state, data = replace(call.state, base_rate=None, costs=None), call.state.dataset()
    predictors = {name: DataTest(test.expression, test.learns_cut) for name, test in tests.items()}
    if reasons_of(data):
        remedy = "Make a `formula regression` with and without the added tests, and `compare` the two."
        raise DecideError("`increment` does not correct for restriction of range.", remedy)
    kind, names, target = regression if predicts_number(data) else logistic, (*base, *added), data.target.text
    full = Formula(name="increment", tests=names, method=kind, predictors=predictors, data=data, subset=state.subset)
    fewer = replace(full, tests=tuple(base), predictors={name: predictors[name] for name in base})

    def at(point: Grid) -> _Found:
        study = Study(state, [full], at=point)
        study.by_design.refuse_learning(full)
        if study.by_design.bias:
            raise checked_selectively("which would bias the figures")
        loaded, judged = (each.only(study.readings_of(full)) for each in (study.chosen, study.cases))
        cases, judged = loaded.take(loaded.complete()), judged.take(judged.complete())
        for each, sheet in zip((cases, judged), data.sheets):
            if not (len(each) and np.ptp(each.outcome.codes)):
                among = f"Of the {counted(each.size, 'case')} of {sheet.name} with {target} and every predictor"
                raise DecideError(f"{among}, none differ in {target}.", "Leave out predictors that are mostly missing.")

        def held_out(names: Sequence[str]) -> Predictions:
            if names == base and len(cases) < len(loaded):
                return _held_out(state.settings, loaded, names, judged if study.validated else None)
            return study.predictions(fewer if names == base else full).among(study.cases.complete(study.readings))

        found = _found(call, cases, held_out, added, base)
        notes = [*study_notes(study), *predictor_notes(study, gaps=False)]
        if left_out := loaded.size - cases.size:
            notes.append(assumption("no_value", f"Left out for a missing value: {counted(left_out, 'case')}."))
        call.methods |= dict.fromkeys(each for each in study.methods() if each != FORMULAS)
        if call.state.base_rate is not None and cases.outcome.yes_no and (rate := study.in_chosen_rows(0.5, ())):
            found = found._replace(from_half=rate.value)
        return found._replace(notes=notes + found.notes)

    check_fits(Grid.crossing(state.axes, full.axes), len(data.fitting.table) * max(len(names), 4), call.questions)
    return _result(call, full.axes, at, added, base)


def _found(call: Invocation, cases: Cases, held_out: _HeldOut, added: Sequence[str], base: Sequence[str]) -> _Found:
    names, measure = [*base, *added], measure_of(cases)
    encoding = Encoding(cases, dict(zip(names, names)))
    if cases.size < len(terms := encoding.terms) + 2:
        problem = f"{counted(cases.size, 'complete case')} cannot test {counted(len(terms), 'weight')}"
        raise DecideError(f"{problem}: any would fit exactly.", FEWER_TERMS)
    nested = Nested(cases, encoding.values(cases.columns), sum(term.source in base for term in terms))
    try:
        before, after = answered(held_out(base), held_out(names))
        estimates = {"base": discrimination(before), "full": discrimination(after), "diff": difference(after, before)}
    except NotApplicable:
        estimates = dict.fromkeys(("base", "full", "diff"), UNKNOWN)
    figures = {**cases.size_columns, **nested.f_test(), **nested.likelihood_ratio()}
    figures |= call.columns_of({f"{measure}_{part}": each for part, each in estimates.items()})
    useful = {term.source for term, counts in zip(terms, nested.informative) if counts}
    notes = [method("fitted_r2", "R2 is fitted and scored on the same cases, so any predictor raises it a little.")]
    if idle := [name for name in names if name not in useful]:
        notes.append(warning("redundant", f"Constant, or fixed by the other predictors: {listing(idle)}."))
    return _Found(nested, figures, estimates["diff"].compact(), notes)


def _result(
    call: Invocation, axes: frozenset[str], at: Callable[[Grid], _Found], added: Sequence[str], base: Sequence[str]
) -> Result:
    """Only R2 depends on a stated base rate, so a sweep of that alone needs no more fitting."""
    state, own = call.state, Grid.crossing(call.state.axes, axes)
    each = [at(own.point(point)) for point in tracked(range(len(own)), "Sweeping")]
    first, stated = each[0], state.base_rate if each[0].nested.cases.outcome.yes_no else None
    grid, parts = Grid.crossing(state.axes, axes | axes_of([stated])), []
    for place, found in enumerate(each):
        here = np.all([np.ones(len(grid), bool), *(grid.points[axis] == own.points[axis][place] for axis in axes)], 0)
        points = np.flatnonzero(here)
        for part in chunks(len(points), (len(found.nested.informative) + 2) ** 2):
            some, rates = points[part], None
            if stated is not None:
                rates, half = grid[some].numbers(stated), found.from_half
                rates = updated(np.where((rates > 0) & (rates < 1), rates, np.nan), half, 1 - half)
            parts.append((some, gain(*r_squared(found.nested.moments(rates), found.nested.base)) | found.figures))
    table, lead = grid.table(labelled(laid_out(parts, len(grid))))
    notes = [note for note in first.notes if not (axes and note.key == "redundant")]
    if stated is not None:
        rate = "as swept" if isinstance(stated, Swept) else percent(stated, 4)
        rate += "" if first.from_half == 0.5 else ", as it moves in the chosen rows"
        notes.append(method("base_rate", f"R2 is at the stated base rate, {rate}; no other figure depends on it."))
    family, shown, measure = call.family(len(each)), table, measure_of(first.nested.cases)
    verdict = _verdict(family, each, own, listing(added), listing(base))
    if len(each) == 1:
        shown = table.with_columns(family.adjusted(first.gain).columns(f"{measure}_diff", family.level))
    columns = [*lead, f"{measure}_base", f"{measure}_full", *with_intervals([f"{measure}_diff"]), "lr_p_value"]
    views = [View(*some_points(shown.select(columns), len(grid)))]
    return Result(table, views=views, verdict=[verdict], notes=notes, axes=lead)


def _verdict(family: Family, each: list[_Found], grid: Grid, added: str, base: str) -> str:
    tests = [family.test("chi2", added, found.figures["lr_p_value"], found.figures["chi2"], base) for found in each]
    p_values, clear = np.array([test.p_value for test in tests]), np.array([test.clear for test in tests])
    if np.isnan(p_values).all():
        return f"Nothing can be gained by adding {added} to {base} in these cases."
    p = p_phrase(np.nanmin(p_values))
    allowing = f", allowing for {family.size:,.0f} comparisons" if family.size > 1 else ""
    if len(each) > 1:
        if not clear.any():
            return f"At no point is there a clear sign that adding {added} to {base} helps (least {p}{allowing})."
        some = listing((grid.label(int(point)) for point in np.flatnonzero(clear)), most=3)
        where = "at every point" if clear.all() else f"at {clear.sum():,} of the {len(grid):,} points: {some}"
        return f"Adding {added} to {base} tells more {where} (likelihood-ratio tests{allowing})."
    (found,), test = each, f"likelihood-ratio {p}{allowing}"
    measure = measure_of(found.nested.cases)
    before, after = (fixed(found.figures[f"{measure}_{part}"]) for part in ("base", "full"))
    moved = f" On unseen cases {'the AUC' if measure == 'auc' else 'the correlation'} goes from {before} to {after}"
    moved = "" if math.isnan(found.gain.value) else moved
    if not clear[0]:
        return f"There is no clear sign that adding {added} to {base} helps ({test}).{moved}{moved and '.'}"
    finding = f"Adding {added} to {base} tells more than chance would ({test}).{moved}"
    if not moved or math.isnan((change := family.claim(measure, added, found.gain, base)).low):
        return f"{finding}{moved and '.'}"
    unclear = "so these cases are too few to learn to use it" if change.clear else "no clear gain"
    size = "a clear gain" if change.low > 0 else unclear
    return f"{finding}, {size} (difference {fixed(change.low)} to {fixed(change.high)})."
