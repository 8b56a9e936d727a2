"""`predict composite on ...`, or a judge's name: a linear policy applied to new cases."""

from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import Array
from decidelang.core.words import counted, fixed, percent
from decidelang.data.dataset import Judging, RowExpression
from decidelang.judges.crossval import left_out_scores
from decidelang.judges.policy import LOGISTIC_POLICIES, POLICY_APPLIED, applied
from decidelang.session.invocation import Invocation
from decidelang.sources.new_cases import AbsentColumn, NewCases
from decidelang.stats.least_squares import Design, correlation
from decidelang.syntax.nodes import Name
from decidelang.topics.judges.layout import Layout, declared_layout
from decidelang.topics.judges.named_panel import COMPOSITE, NamedPanel, cases_of, named_panel
from decidelang.topics.judges.pictures import of_predict
from decidelang.topics.judges.variance import divided

_ROWS_SHOWN = 10


def by_a_policy(call: Invocation) -> Result | None:
    """Of the judge who is named, or the composite, unless a formula, combination or test has the name."""
    who = node.name if isinstance(node := call.names[0], Name) else node.span.text.strip('"')
    if who in call.state.models or who in call.state.tests:
        return None
    if who != COMPOSITE and who not in declared_layout(call).judges.values.as_text():
        return None
    study, new = named_panel(call), NewCases(call)
    known, unseen = _cues(call, study, new)
    case, ratings = _ratings(study, who)
    design, rows = Design(known[case]) if len(case) else None, _chosen(call, new)
    if design is None or len(case) < design.parameters + 2 or not np.ptp(ratings):
        raise DecideError(
            f"There is no policy to apply: {who} has {counted(len(case), 'case')}, too few for these cues or all rated"
            " alike.",
            "Try `predict composite`, or declare fewer cues.",
        )
    if not rows.any():
        raise DecideError(f"None of these rows is in {new.given.name}.", "Leave out `where` or `by`.")
    found = applied(known[case], ratings, unseen[rows], call.level, study.panel.yes_no)
    answers = interval_columns("expected", found)
    table = new.answered(rows, answers)
    notes = [*new.notes, *new.outside(call.state, rows)]
    if lacking := np.isnan(found[0]).sum():
        text = f"No rating for {counted(lacking, 'row')}, where a cue is missing or has a value that was never rated."
        notes.insert(0, warning("no_value", text))
    (parts, shared), most = divided(call, study), max(2, _ROWS_SHOWN // call.questions)
    shown, whose = table.select([next(iter(table.columns)), *answers]), "the composite" if who == COMPOSITE else who
    held_out = left_out_scores(design, ratings[:, None])
    r = fixed(float(correlation(held_out, ratings[:, None])[0]), call.digits)
    follows = "gives the chance of a yes" if study.panel.yes_no else f"follows held-out ratings with R = {r}"
    title = f"The first {most} rows (the table has them all)" if len(table) > most else ""
    return Result(
        table,
        {"variance": parts.table},
        [View(shown.take(slice(most)), title, "Ratings expected of new cases")],
        verdict=[f"The policy of {whose} {follows}. {_missed(parts, shared)}"],
        notes=notes,
        methods=[LOGISTIC_POLICIES if study.panel.yes_no else POLICY_APPLIED],
        pictures=partial(of_predict, shown, f"The policy of {whose}, applied"),
    )


def _cues(call: Invocation, study: NamedPanel, new: NewCases) -> tuple[Array, Array]:
    """Of the panel's cases and of the new rows, coded alike."""
    loaded, columns = study.layout.sheet, {}
    for cue in study.layout.judging.cues:
        expression = RowExpression(Name(span=call.span, name=cue), {})
        columns[cue] = (both := new.under_loaded(expression)).all_rows(expression)
    terms = cases_of(Layout(replace(both, table=Table(columns)), Judging(cues=tuple(columns)))).cues
    by_case = study.layout.ranges(terms[: len(loaded.table)])[0]
    return by_case[study.used], terms[len(loaded.table) :]


def _ratings(study: NamedPanel, who: str) -> tuple[Array, Array]:
    """The cases rated and their mean ratings: a judge's are on the scale that the judge used."""
    if who == COMPOSITE:
        study.needs_one_direction()
        return study.panel.composite.case, study.panel.composite.rating
    own = study.as_rated.judge == (study.judges.index(who) if who in study.judges else -1)
    return study.as_rated.case[own], study.as_rated.rating[own]


def _chosen(call: Invocation, new: NewCases) -> Array:
    """Where `by` and `where` choose judges, by a column that new cases do not have, every new row is wanted."""
    try:
        return new.like(call.state, call.state.subset.expressions)
    except AbsentColumn:
        return np.ones(len(new.given.table), dtype=bool)


def _missed(parts: Result, shared: bool) -> str:
    share = parts.table["share"][parts.table["component"] == "communal"][0]
    if np.isnan(share):
        return "Without two judges of a case, what it misses cannot be told from noise."
    amount = f"{percent(share, 0)} of the variance of a rating"
    if shared:
        return f"It misses what the judges share beyond a weighted sum: {amount} (the communal share)."
    return f"There is no clear sign that it misses anything that the judges share (the communal share is {amount})."
