"""Restriction of range: `criterion ... checked_after`, and the formulas' figures that it corrects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, NotApplicable, check_limit, located
from decidelang.core.notes import Note, assumption, paragraph, warning
from decidelang.core.words import counted, listing
from decidelang.data.dataset import Dataset, DataTest, Outcome, RowExpression
from decidelang.engine.estimate import Estimate
from decidelang.language import coding
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.sources.reading import Reading, predicts_number
from decidelang.sources.study import Study
from decidelang.syntax.nodes import Group

MAX_REASONS = 20
OPTIONS = {"checked_after": "the scores on which people were chosen, where only those chosen have the criterion"}
LAWLEY = paragraph(
    "Restriction of range",
    "The criterion was known only for those chosen. Figures were corrected to all applicants by Lawley's formulas,"
    " which take its regression on the scores behind the choice to be linear, with constant variance.",
    "Lawley DN (1943). A note on Karl Pearson's selection formulae. Proceedings of the Royal Society of Edinburgh A"
    " 62, 28-30.",
)
_FEWEST_SPARE = 5


def with_reasons(call: Invocation, criterion: RowExpression) -> RowExpression:
    """The criterion with the scores that its statement says the choice rested on, if it names any."""
    if not (named := call.lists.get("checked_after")):
        return criterion
    data, reasons = call.state.dataset(), []
    if not predicts_number(replace(data, outcome=None, judging=data.judging._replace(criterion=criterion))):
        remedy = f"Write `outcome {criterion.text} checked_after ...`."
        raise DecideError("Restriction of range is corrected in a number, and this is not one.", remedy)
    check_limit(len(named), MAX_REASONS, "scores", "Name their total instead.")
    for node in named:
        reasons.append(reason := call.state.row_expression(node.inner if isinstance(node, Group) else node))
        with located(node.span):
            if reason.axes or data.columns_behind(reason) & data.columns_behind(criterion):
                problem = "The choice cannot have rested on the criterion, or on a sweep."
                raise DecideError(problem, "Name what was known when the choice was made.")
            values = coding.numbers(data.fitting.all_rows(reason), f"`{reason.text}`")
            if np.isnan(values[unchosen := data.fitting.all_rows(criterion).missing]).all():
                lacking = f"`{reason.text}`" if unchosen.any() else "a row"
                problem = f"Nobody without `{criterion.text}` has {lacking}, so nothing says how applicants vary."
                raise DecideError(problem, "Load a row for every applicant, with the criterion blank if not chosen.")
    return Outcome(criterion.node, criterion.variables, criterion.axes, tuple(reasons))


def reasons_of(data: Dataset) -> tuple[RowExpression, ...]:
    """The scores that chose who has the number to be predicted; none unless they are declared."""
    criterion = data.judging.criterion
    return criterion.checked_after if data.outcome is None and isinstance(criterion, Outcome) else ()


def corrected_figures(study: Study, formulas: Sequence[Formula]) -> tuple[list[dict[str, Estimate]], list[Note]]:
    """Each formula's figures among all applicants, from the cases that all of them answer for."""
    from decidelang.accuracy.restriction import corrected

    data = study.state.dataset()
    readings = [Reading(each.text, DataTest(each, True), True) for each in reasons_of(data)]
    study, names = Study(study.state, formulas, at=study.at, markers=readings), [each.name for each in readings]
    everyone, each = study.everyone.take(study.everyone.complete(readings)), [*map(study.predictions, formulas)]
    used = study.cases.complete(readings)
    for made in each:
        used[made.folds.cell[np.isnan(made.score).any(0)]] = False
    place = np.flatnonzero(everyone.known)[used[study.cases.complete(readings)]]
    reasons, chosen = np.column_stack([everyone.columns[one].numbers for one in readings]), study.cases.take(used)
    observed = np.column_stack([reasons[place], chosen.outcome.codes])
    if chosen.size < len(names) + _FEWEST_SPARE or not np.ptp(observed, axis=0).all():
        raise NotApplicable(
            f"The {counted(chosen.size, 'case')} with `{data.target.text}` are too few, or vary too little, to correct"
            " for restriction of range.",
            "After `checked_after`, name the scores themselves, not whether they passed.",
        )
    found = [corrected(made.among(used), place, everyone.plan, reasons) for made in each]
    text = (
        f"Corrected for restriction of range: {chosen.size:,} of {everyone.plan.counts.sum():,} have"
        f" {data.target.text}, and are taken to have been chosen on {listing(names)} alone."
    )
    notes = [assumption("restricted_range", text, "Corrected for restriction of range.")]
    if partial := [formula.name for formula in formulas if not set(names) <= set(formula.tests)]:
        text = f"The weights of {listing(partial)} were learned among those chosen, without {listing(names, 'or')}"
        notes.append(warning("restricted_weights", f"{text}; only the figures are corrected."))
    return found, notes
