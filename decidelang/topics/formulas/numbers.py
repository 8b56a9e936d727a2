"""Formulas that predict a number, by themselves and against one another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.calibration import OF_NUMBERS, performance
from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Method
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns, with_intervals
from decidelang.core.words import fixed, listing, percent
from decidelang.engine.discrimination import difference
from decidelang.engine.estimate import Estimate, Family
from decidelang.engine.intervals import ANY
from decidelang.engine.learner import answered
from decidelang.language.sweeps import Grid
from decidelang.session.driver import over_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula, formulas_among, tests_of
from decidelang.sources.evidence import outcome_name
from decidelang.sources.notes import study_notes
from decidelang.sources.predictor_notes import predictor_notes
from decidelang.sources.restriction import LAWLEY, corrected_figures, reasons_of
from decidelang.sources.study import Study
from decidelang.topics.formulas.pictures import of_figures

_COMPARISON = Method(
    "Comparison of formulas",
    "Each formula's correlation with the criterion was set against the first's on the same cases.",
)


def scores(call: Invocation, study: Study, formulas: Sequence[Formula]) -> tuple[Result, list[dict[str, Estimate]]]:
    """Several formulas are each set against the first. Each one's estimates come with the result."""
    level, each = call.level, [study.predictions(formula) for formula in formulas]
    notes, rows = [*study_notes(study), *predictor_notes(study)], list[dict[str, Any]]()
    if restricted := reasons_of(study.state.dataset()):
        found, said = corrected_figures(study, formulas)
        gaps = [replace(own["r"] - found[0]["r"], scale=ANY) for own in found] if each[1:] else []
        notes = [*said, *(note for note in notes if note.key != "restricted_range")]
    else:
        found = [performance(predictions, None) for predictions in each]
        gaps = [difference(predictions, each[0]) for predictions in each] if each[1:] else []
    for formula, predictions, estimates in zip(formulas, each, found):
        figures, sizes = call.columns_of(estimates), answered(predictions)[0].cases.size_columns
        fitted = sum(fit.learned_from[0].size for _, fit in study.fits(formula) if fit.learned_from)
        rows.append({"rule": formula.name, **figures, "scored": predictions.scored, **sizes, "n_fitted": fitted})
    family = call.family(gaps[1:])
    for row, gap in zip(rows, gaps):
        claim = family.claim("r", row["rule"], gap, formulas[0].name) if row is not rows[0] else None
        row |= gap.columns("r_diff", level) | {"p_value": gap.p_value() if claim else np.nan}
        row |= family.adjusted(gap).columns("adjusted_diff", level) | {"p_adjusted": claim.p_value if claim else np.nan}
    table, outcome = Table.from_rows(rows), outcome_name(study.state)
    shown = table.figures("rule", *OF_NUMBERS)
    if gaps:
        change = interval_columns("r_diff", table.figures("adjusted_diff").columns.values())
        shown = table.with_columns(change).select(["rule", *with_intervals(["r"]), "rmse", *change, "p_adjusted"])
    methods = [*study.methods(), *([LAWLEY] if restricted else [])]
    view, verdict = View(shown, "", f"Prediction of {outcome} in unseen cases"), _verdict(family, outcome)
    return Result(table, views=[view], verdict=verdict, notes=notes, methods=methods), found


def compared_on_a_number(call: Invocation) -> Result:
    made = {"".join(formula.name.split()): formula for formula in formulas_among(call.state.models.values())}
    named = {"".join(node.span.text.strip("`\"'").split()): node for node in call.names}
    for name, node in named.items():
        if name not in made:
            raise unknown("formula", name, made, node.span, "Only formulas predict a number; make one with `formula`.")
    formulas = [made[name] for name in dict.fromkeys([*named, *(made if len(named) < 2 else ())])]
    if len(formulas) < 2:
        raise DecideError(f"There is nothing to set against `{formulas[0].name}`.", "Make another `formula` first.")

    def at(point: Grid) -> Result:
        result = scores(call, Study(call.state, formulas, at=point), formulas)[0]
        return replace(result, methods=[_COMPARISON, *result.methods], pictures=of_figures)

    axes = frozenset().union(*(formula.axes for formula in formulas))
    return unless_circular(over_points(call, at, axes, axes), call.state, tests_of(formulas))


def _verdict(family: Family, outcome: str) -> list[str]:
    allowing = ", allowing for every comparison" if family.size > 1 else ""
    sentences = [
        f"{claim.rule} predicts {outcome} {'better' if claim.estimate > 0 else 'worse'} than {claim.against}: its"
        f" correlation differs by {fixed(claim.estimate)} ({percent(family.level)} interval {fixed(claim.low)} to"
        f" {fixed(claim.high)}{allowing})."
        for claim in family.claims
        if claim.clear
    ]
    if rest := [claim.rule for claim in family.claims if not claim.clear]:
        sentences.append(f"There is no clear difference between {family.claims[0].against} and {listing(rest, 'or')}.")
    return sentences
