from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.accuracy.design.goal import MIN_CASES
from decidelang.accuracy.joint import distinct_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.answers.scoreboard import decision_words
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Method, assumption, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, free_name, interval_columns
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import counted, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.engine.cases import Cases
from decidelang.session.invocation import Invocation, statement
from decidelang.sources.evidence import outcome_name
from decidelang.sources.loading import FILE_OPTIONS
from decidelang.sources.new_cases import NewCases
from decidelang.sources.predictor_notes import unseen_categories
from decidelang.sources.reading import measured_values
from decidelang.topics.bedside.finished import FinishedFormula, FinishedRule, finished, named
from decidelang.topics.bedside.pictures import of_predict

MAX_ROWS = 5_000_000
_ROWS_SHOWN, _LETTERS_FOR_COLUMNS = 10, 32
_PREDICTIONS = Method(
    "Predictions",
    "The formula or rule was learned from all its cases and applied unchanged. A formula's probability"
    " has a Wald interval where it comes from logistic regression; a stated base rate shifts its log odds. For"
    " a rule it is the probability of the outcome given the results that the rule reads, which for a design are"
    " those on the way to its exit. Where fewer than 10 cases had those results, it comes from a logistic"
    " regression on them. A design's are drawn towards the base rate as in its flowchart.",
)


@statement(
    syntax='predict NAME on "FILE"\npredict NAME on TABLE',
    example=(
        'load "data/clinic.csv"\noutcome ill\nformula logistic marker score as risk\n'
        'predict risk on "data/second_clinic.csv"'
    ),
    options={"on": "the file or table of new cases", **FILE_OPTIONS},
    first="combination",
    query=True,
)
def run_predict(call: Invocation) -> Result:
    """Apply a formula, combination or design to new cases, which need no outcome.

    You get their rows with `probability` and `call` or, for a numeric criterion, `expected`. A design also names the
    `next_test` where it lacks a result. A stated `base_rate` shifts the probabilities. `by` and `where` choose
    among the new rows, and never change the model. The limit is 5,000,000 rows.
    """
    if call.state.data and call.state.data.judging.ratings:
        from decidelang.topics.judges.predict import by_a_policy

        if (of_judge := by_a_policy(call)) is not None:
            return of_judge
    made = named(call, call.names[0])
    new = NewCases(call)
    check_limit(len(new.given.table), MAX_ROWS, f"rows of {new.given.name}", "Split it up.")
    chosen, parts = new.like(call.state, call.state.subset.expressions), []
    strays = chosen.copy()
    for tool in finished(call.state, made):
        if not (rows := chosen & new.like(tool.state, [each for _, each in made.subset.by])).any():
            continue
        if isinstance(tool, FinishedRule):
            columns = _by_rule(call, tool, new, rows)
        else:
            columns = _by_formula(call, tool, new, rows)
        parts.append((np.flatnonzero(rows), new.answered(rows, columns)))
        if (where := made.subset.where) and new.has(where) and (others := rows & ~new.like(tool.state, [where])).any():
            some = counted(others.sum(), "new row")
            call.warn("other_rows", f"{made.name} was learned where {where.text}, which is not so in {some}.")
        call.notes += [*new.notes, *new.outside(tool.state, rows), *tool.assumptions()]
        strays &= ~rows
    if not parts:
        raise DecideError(f"None of these rows is in {new.given.name}.", "Leave out `where` or `by`.")
    if strays.any() and not call.state.subset.by:
        blank = {name: parts[0][1].columns[name].looked_up(np.full(strays.sum(), MISSING)) for name in columns}
        call_made = {"call": "inconclusive"} if "call" in columns else {}
        parts.append((np.flatnonzero(strays), new.answered(strays, blank | call_made)))
        some = counted(strays.sum(), "new row")
        call.warn("no_new_group", f"No answer for {some} in no group that was learned from.")
    table = Table.stacked([part for _, part in parts]).take(np.argsort(np.concatenate([rows for rows, _ in parts])))
    call.compare_groups(lambda result, _: _with_strays(result, len(chosen)))
    read = [free_name(name, columns) for name in new.read if name not in new.groups]
    return Result(
        table,
        views=[_view(table, read, list(columns), max(2, _ROWS_SHOWN // call.questions))],
        verdict=_verdict(made.name, table.columns["call"], new) if "call" in columns else [],
        methods=[_PREDICTIONS],
        pictures=partial(of_predict, made.name, outcome_name(call.state)),
    )


def _by_formula(call: Invocation, tool: FinishedFormula, new: NewCases, rows: Array) -> dict[str, Any]:
    tests = {name: tool.made.predictors[name] for name in tool.read}
    columns = {n: new.own(measured_values(n, test, new.under_loaded(test.expression), {})) for n, test in tests.items()}
    cases, cell = Cases.of({name: values.take(rows) for name, values in columns.items()} or {"": Vector.of(rows[rows])})
    values, figure = tool.values(cases)[cell], "probability" if tool.yes_no else "expected"
    made = tool.fit.of_values(values)
    assert made.call is not None
    answers: dict[str, Any] = interval_columns(figure, (made.expected, *tool.limits(values)))
    _warn_of_gaps(call, columns, rows)
    for predictor in (each for each in tool.fit.encoding.each if each.name in tests):
        call.notes += unseen_categories(predictor, cases.columns[predictor.name], cases)
    if tool.yes_no:
        answers["call"] = decision_words(made.call)
        threshold = percent(tool.fit.threshold)
        call.note(assumption("threshold", f"The call is positive above {threshold}; `costs` changes that."))
    elif not np.isnan(answers["expected_low"]).all():
        call.note(assumption("of_the_mean", "An interval is of the mean of such cases; one case varies far more."))
    return answers


def _by_rule(call: Invocation, tool: FinishedRule, new: NewCases, rows: Array) -> dict[str, Any]:
    columns = {}
    for name in tool.made.tests:
        test = tool.state.tests[name]
        if isinstance(test, DataTest) and (name in tool.read or new.has(test.expression)):
            columns[name] = new.own(tool.values(name, new.under_loaded(test.expression)))
        elif name in tool.read or (not isinstance(test, DataTest) and new.given.table.find(name)):
            columns[name] = tool.declared_values(name, new.column(name))
    results = tool.results(columns, len(rows))[rows]
    patterns, place = distinct_patterns(results)
    calls, risks = tool.answers(patterns)
    risk, low, high, cases = risks[:, place]
    answers = {**interval_columns("probability", (risk, low, high)), "call": decision_words(calls[place])}
    if tool.stepwise:
        steps = [tool.next_test(pattern) if made == INCONCLUSIVE else None for pattern, made in zip(patterns, calls)]
        answers["next_test"] = Vector.of(steps).take(place)
    else:
        _warn_of_gaps(call, {name: columns[name] for name in tool.read}, rows)
    for name in tool.read:
        if unplaced := ((results[:, tool.made.tests.index(name)] == MISSING) & ~columns[name].missing[rows]).sum():
            text = "the value is a grade that was never seen, or a limit that reaches across a cut-off."
            call.warn("unplaced", f"No result for {name} in {counted(unplaced, 'row')}: {text}")
    if modelled := ((cases < MIN_CASES) & ~np.isnan(risk)).sum():
        text = f"results that fewer than {MIN_CASES} loaded cases had, so the probability is from logistic regression."
        call.warn("few_cases", f"In {counted(modelled, 'row')} are {text}")
    return answers


def _warn_of_gaps(call: Invocation, columns: dict[str, Vector], rows: Array) -> None:
    counts = {name: values.missing[rows].sum() for name, values in columns.items()}
    if lacking := [f"{name} in {counted(count, 'row')}" for name, count in counts.items() if count]:
        call.warn("no_value", f"No value for {listing(lacking, most=5)}.")


def _view(table: Table, read: list[str], answers: list[str], rows: int) -> View:
    """The first column, which often says whose row it is, and as many of those that were read as there is room for."""
    first, room = table.take(slice(rows)), _LETTERS_FOR_COLUMNS
    shown: list[str] = []
    for name in dict.fromkeys([next(iter(table.columns)), *read]):
        room -= 2 + max(len(name), *(len(text or "NA") for text in first.columns[name].as_text()))
        shown += [name] if room >= 0 or not shown else []
    answers = [name for name in answers if name == answers[0] or not table.columns[name].missing.all()]
    titles = [f"The first {rows} rows (the table has them all)"] if len(table) > rows else []
    if unshown := [name for name in read if name not in shown]:
        titles.append(f"Used, but with no room here: {listing(unshown, most=5)}")
    return View(first.select([*shown, *answers]), ". ".join(titles), "Predictions for new cases")


def _verdict(name: str, calls: Vector, new: NewCases) -> list[str]:
    each = "new row" if new.given.weights or new.given.imputations else "new case"
    positive, unanswered = (np.count_nonzero(calls.array() == call) for call in ("positive", "inconclusive"))
    sentence = f"{name} calls {positive:,} of {counted(len(calls), each)} positive"
    return [f"{sentence}, and has no answer for {unanswered:,}." if unanswered else f"{sentence}."]


def _with_strays(result: Result, rows: int) -> Result:
    text = f"Left out for being in no group that was learned from: {counted(rows - len(result.table), 'new row')}."
    return replace(result, notes=[warning("no_new_group", text), *result.notes]) if len(result.table) < rows else result
