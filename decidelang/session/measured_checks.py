"""What must be refused, or said, about predictors that are taken as they were measured."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from decidelang.accuracy.formulas.measures import AS_MEASURED, Measure
from decidelang.accuracy.sample import Marker, Sample
from decidelang.accuracy.selection import Selection, checked_more_after, contrast, only_after, run_more_after
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.core.words import as_code, counted, listing, percent
from decidelang.language.sweeps import Points
from decidelang.session.checked_after import SAY_WHAT_PROMPTED_IT
from decidelang.session.dataset import Sheet
from decidelang.session.measured import aim_of, aim_values, measured_sample
from decidelang.session.samples import first_point, test_values
from decidelang.session.state import DataTest, State

_PLAIN = ("a number", "yes or no")


def check_predictors(samples: Sequence[Sample], keys: Sequence[str]) -> list[Note]:
    """How each is taken. A second sample holds the cases that are scored."""
    fitting, notes, kinds = samples[0], [], {}
    for key in keys:
        measure, name = Measure.of(fitting, key, key), key.removesuffix(AS_MEASURED)
        if len(measure.categories) == fitting.counts @ (fitting.codes[key] != MISSING) > 2:
            problem = f"`{name}` is different text in every row."
            raise DecideError(problem, "An identifier predicts nothing; leave it out.")
        kinds[name] = _kind(measure, fitting.markers.get(key))
        notes += [note for other in samples[1:] for note in unseen_categories(measure, other)]
    unusual = {name: kind for name, kind in kinds.items() if kind not in _PLAIN}
    text = f"Taken as measured: {'; '.join(f'{name} {kind}' for name, kind in (unusual or kinds).items())}."
    return [*notes, (assumption if unusual else method)("measured", text)]


def _kind(measure: Measure, marker: Marker | None) -> str:
    if measure.categories:
        return f"in {counted(len(measure.categories), 'category', 'categories')}"
    if marker is not None and marker.scale:
        return {"titres": "in doublings", "date": "in days"}.get(marker.scale.name, "by its grade")
    return "yes or no" if marker is None or np.isin(marker.levels, (0, 1)).all() else "a number"


def unseen_categories(measure: Measure, cases: Sample) -> list[Note]:
    codes = cases.codes[measure.name]
    if not (unseen := np.isnan(measure.values(cases)[:, 0]) & (codes != MISSING)).any():
        return []
    levels, _, scale, _ = cases.markers[measure.name]
    found = levels[np.unique(codes[unseen])]
    words = np.array(scale.words)[scale.new_limits & np.isin(scale.scores, found)] if scale else found
    values = listing((f'"{word}"' for word in words), most=4)
    who = f"{counted(cases.counts @ unseen, 'case')} whose {measure.name.removesuffix(AS_MEASURED)}"
    return [warning("unseen_category", f"No answer for {who} was never seen in fitting: {values}.")]


def refuse_biased(aim: str, found: Selection) -> NoReturn:
    raise NotApplicable(
        f"`{aim}` was checked in {percent(found.after, 0)} of cases after {found.label} but in"
        f" {percent(found.otherwise, 0)} of the others, which would bias the figures.",
        SAY_WHAT_PROMPTED_IT,
    )


def refuse_selection(state: State, sheet: Sheet, columns: Mapping[str, Vector], point: Points) -> None:
    """Complete rows stand for everyone only if the gaps were not made by design."""
    if not (np.isnan(aim_values(state, sheet)).any() or any(column.missing.any() for column in columns.values())):
        return
    results = {
        name: test_values(name, test, sheet, {**first_point(test.expression, state), **point}).values
        for name, test in state.tests.items()
        if isinstance(test, DataTest) and not test.learns_cut
    }
    for name, column in columns.items():
        numbers = column.floats()
        known = numbers[~column.missing]
        high = numbers > min(np.median(known), np.nextafter(known.max(), -np.inf)) if len(known) else False
        results[name] = np.where(column.missing, MISSING, high if column.kind != "text" else False)
    sample = measured_sample(
        state, sheet, {name: Vector("logical", codes.astype(np.int8)) for name, codes in results.items()}
    )
    names, table, checked = (
        list(results),
        np.column_stack([sample.codes[name] for name in results]),
        sample.outcome != MISSING,
    )
    if found := next((found for found in checked_more_after(names, table, sample) if found.clear), None):
        refuse_biased(aim_of(state).text, found)
    for name in columns:
        if only := only_after(run_more_after(names.index(name), names, table[checked], sample.verified)):
            raise DecideError(
                f"`{name}` was run only after {only[0].label}, so what it adds in everyone else is unknown.",
                "Ask about those people alone, with `where`.",
            )


def uneven_gaps(tests: list[str], lacking: Array, sample: Sample, outcome: str, figures: str) -> list[Note]:
    """If one group lacks results more often, having a result is itself evidence, which the `figures` count on."""
    groups = sample.outcome == POSITIVE, sample.outcome == NEGATIVE
    contrasts = (contrast((test, *groups), gaps, sample.counts, sample.cluster) for test, gaps in zip(tests, lacking.T))
    clear = [one for one in contrasts if one and abs(one.z) > 2.58 and abs(one.after - one.otherwise) > 0.05]
    return [
        warning(
            "uneven_gaps",
            f"{one.label} has no result in {percent(one.after, 0)} of cases with {outcome} but"
            f" {percent(one.otherwise, 0)} of those without, and {figures} assume the same in practice. If it is not,"
            f" state `base_rate` and add `where (!is.na({as_code(one.label)}))`.",
        )
        for one in clear[:3]
    ]
