"""Incremental validity from cases: loaded rows, or a stated table of counts."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.formulas.formula import AIM, Formula
from decidelang.accuracy.formulas.measures import FEWER_TERMS
from decidelang.accuracy.formulas.validity import Validity, answered
from decidelang.accuracy.increment import gain, r_squared
from decidelang.accuracy.increment_cases import Nested
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.score import Figures
from decidelang.accuracy.study import Study
from decidelang.builtin.methods import logistic, regression
from decidelang.core.chunks import chunks
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.progress import tracked
from decidelang.core.quantities import ENDS
from decidelang.core.vector import MISSING
from decidelang.core.words import counted, listing, percent
from decidelang.language.sweeps import Grid, Points, Swept, axes_of
from decidelang.session import measured, samples
from decidelang.session.checked_after import checking_notes
from decidelang.session.clusters import cluster_notes
from decidelang.session.evidence.base import spread
from decidelang.session.evidence.case_checks import check_points
from decidelang.session.measured_checks import check_predictors, refuse_selection
from decidelang.session.state import DataTest, State, StatedTable
from decidelang.stats.multiplicity import level_over_looks
from decidelang.topics.dependence.increment_declared import Increment

_MOST_VALUES_HELD_OUT = 1_000_000


def from_counts(state: State, table: StatedTable, added: Sequence[str], base: Sequence[str], looks: int) -> Increment:
    grid, sample = _grid(state, frozenset(), True), samples.sample_of_counts(table)
    figures, notes = _of_sample(state, [sample], added, base, grid, looks)
    return Increment(
        grid, figures, [assumption("rows", f"From the counts of {counted(sum(sample.cases), 'case')}."), *notes]
    )


def from_rows(
    state: State, tests: Mapping[str, DataTest], added: Sequence[str], base: Sequence[str], looks: int
) -> Increment:
    state = measured.with_a_row_a_case(measured.with_aim(state), list(tests.values()))
    axes = frozenset().union(*(test.expression.axes for test in tests.values()))
    grid = _grid(state, axes, not measured.aim_is_number(state))
    if axes:
        check_points(grid)
    looks *= math.prod(len(state.axes[axis]) for axis in axes)
    parts = []
    notes: list[Note] = []
    for points in tracked([slice(n, n + 1) for n in range(len(grid))] if axes else [slice(None)], "Sweeping"):
        complete, used = _complete(state, tests, grid[points].point(0).points)
        figures, said = _of_sample(state, complete, added, base, grid[points], looks)
        parts.append((np.arange(len(grid))[points], figures))
        notes = notes or [*used, *(note for note in said if not (axes and note.key == "redundant"))]
    return Increment(grid, spread(parts, len(grid)), notes, looks=looks)


def _grid(state: State, axes: frozenset[str], yes_no: bool) -> Grid:
    axes |= axes_of([state.base_rate] if yes_no else [])
    return Grid.crossing(state.axes, axes)


def _complete(state: State, tests: Mapping[str, DataTest], point: Points) -> tuple[list[Sample], list[Note]]:
    """For each file, the cases that have the aim and every predictor; and the notes that say so."""
    found: list[Sample] = []
    notes, aim = [], measured.aim_of(state)
    for sheet, key in zip(state.dataset().sheets, ("rows", "scored_rows")):
        columns = {name: measured.measured_values(name, test, sheet, point) for name, test in tests.items()}
        whole = measured.measured_sample(state, sheet, columns)
        refuse_selection(state, sheet, columns, point)
        sample = whole.take(np.all([codes != MISSING for codes in (whole.outcome, *whole.codes.values())], axis=0))
        (present, absent), unit = sample.cases, "row" if sheet.weights is None else "case"
        if not (present and absent):
            problem = f"Of the {counted(present + absent, unit)} of {sheet.name} with {aim.text} and every predictor"
            raise DecideError(f"{problem}, none differ in {aim.text}.", "Leave out predictors that are mostly missing.")
        left_out = int(whole.counts.sum()) - present - absent
        text = f"{'Scored on' if found else 'Used'} {counted(present + absent, unit)} of {sheet.name}"
        text += "" if AIM in sample.codes else f"; in {present:,}, {samples.positive_when(aim, sheet)}"
        gaps = f" Left out for a missing value: {left_out:,}." if left_out else ""
        notes += [assumption(key, f"{text}.{gaps}"), *cluster_notes(state, sheet, sample)]
        notes += [assumption("sampling", f"Cases are weighted by `{sheet.sampling}`.")] if sheet.sampling else []
        notes += checking_notes(state.dataset(), whole)
        found.append(sample)
    return found, notes + check_predictors(found, list(tests))


def _of_sample(
    state: State, complete: Sequence[Sample], added: Sequence[str], base: Sequence[str], at: Grid, looks: int
) -> tuple[Figures, list[Note]]:
    """A second sample is a validation file's."""
    (sample, *validation), settings, names = complete, state.settings, (*base, *added)
    procedure = (regression if AIM in sample.codes else logistic).procedure()
    formulas = Formula("increment", tuple(base), procedure), Formula("increment", names, procedure)
    material = formulas[1].material_of(sample)
    terms = material.measures.terms
    if (cases := sum(sample.cases)) < len(terms) + 2:
        problem = (
            f"{counted(cases, 'complete case')} cannot test {counted(len(terms), 'weight')}: any would fit exactly."
        )
        raise DecideError(problem, FEWER_TERMS)
    nested = Nested(sample, material.examples, sum(term.source in base for term in terms))
    repeats = min(settings.repeats, max(1, _MOST_VALUES_HELD_OUT // material.examples.values.size))
    folds = cache(partial(make_folds, sample, settings.folds, repeats, settings.seed))
    study = Study(sample, Costs.equal(1, len(sample.codes)), folds, validation=next(iter(validation), None))
    tests = {"n": cases, **({"clusters": sample.clusters} if sample.clusters else {}), **nested.f_test()}
    tests |= nested.likelihood_ratio() | _out_of_sample(study, formulas, settings.level, looks)
    figures = _gains(state, nested, at) | {name: np.full(len(at), float(value)) for name, value in tests.items()}
    useful = {term.source for term, counts in zip(terms, nested.informative) if counts}
    notes = [method("fitted_r2", "R2 is fitted and scored on the same cases, so any predictor raises it a little.")]
    if idle := [name for name in names if name not in useful]:
        notes.append(warning("redundant", f"Constant, or fixed by the other predictors: {listing(idle)}."))
    if state.base_rate is not None and AIM not in sample.codes:
        stated = "as swept" if isinstance(state.base_rate, Swept) else percent(state.base_rate, 4)
        notes.append(method("base_rate", f"R2 is at the stated base rate, {stated}; no other figure depends on it."))
    return figures, notes


def _gains(state: State, nested: Nested, at: Grid) -> Figures:
    if state.base_rate is None or not nested.examples.yes_no:
        return {name: np.repeat(one, len(at)) for name, one in gain(*r_squared(nested.moments(), nested.base)).items()}
    rates = at.numbers(state.base_rate)
    rates = np.where((rates > 0) & (rates < 1), rates, np.nan)
    parts = [
        (np.arange(part.start, part.stop), gain(*r_squared(nested.moments(rates[part]), nested.base)))
        for part in chunks(len(rates), (len(nested.informative) + 2) ** 2)
    ]
    return spread(parts, len(at))


def _out_of_sample(study: Study, formulas: Sequence[Formula], level: float, looks: int) -> dict[str, float]:
    """NA if there are too few cases to hold some out. `_low` and `_high` are the ends that allow for every look."""
    name = "r" if AIM in study.sample.codes else "auc"
    columns = [f"{name}_{part}{end}" for part in ("base", "full", "diff") for end in ENDS]
    try:
        before, after = map(Validity.of, answered(*(study.score(formula)[0] for formula in formulas)))
    except NotApplicable:
        return dict.fromkeys([*columns, "_low", "_high"], math.nan)
    gap, allowing = (list(after.against(before, each).values())[:3] for each in (level, level_over_looks(level, looks)))
    values = [before.estimate, *before.interval(level), after.estimate, *after.interval(level), *gap, *allowing[1:]]
    return dict(zip([*columns, "_low", "_high"], values))
