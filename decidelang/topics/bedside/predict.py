from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.design.goal import MIN_CASES
from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.patterns import distinct_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.quantities import interval_columns
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import counted, listing, percent
from decidelang.language.sweeps import free_name
from decidelang.session.answers.scoreboard import with_intervals
from decidelang.session.invocation import Invocation
from decidelang.session.loading import FILE_OPTIONS
from decidelang.session.measured import measured_values
from decidelang.session.measured_checks import unseen_categories
from decidelang.session.new_cases import NewCases
from decidelang.session.state import DataTest
from decidelang.session.statement import statement
from decidelang.topics.bedside.finished import finished, named, on_rows_learned_from
from decidelang.topics.bedside.finished_formula import FinishedFormula
from decidelang.topics.bedside.finished_rule import FinishedRule
from decidelang.topics.bedside.finishing import as_sample

MAX_ROWS = 5_000_000
CALLS = ("positive", "negative", "inconclusive")
_ROWS_SHOWN, _LETTERS_FOR_COLUMNS = 10, 32

Answers = tuple[dict[str, Any], list[Note]]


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
def run(call: Invocation) -> Result:
    """Apply a formula, combination or design to new cases, which need no outcome.

    You get their rows with `probability` and `call` or, for a numeric criterion, `expected`. A design also names the
    `next_test` where it lacks a result. It is learned from all the loaded cases, and a stated `base_rate` shifts the
    probabilities. `by` and `where` choose both the rows learned from and the new ones. The limit is 5,000,000 rows.
    """
    made = named(call, call.names[0])
    new = NewCases(call)
    if len(new.given.table) > MAX_ROWS:
        raise DecideError(f"{new.given.name} is past the limit of {MAX_ROWS:,} rows.", "Split it up.")
    tool, rows = finished(call.state, made), new.chosen()
    if not rows.any():
        raise DecideError(f"None of these rows is in {new.given.name}.", "Leave out `where` or `by`.")
    call.between_groups = lambda _, result: _with_strays(result, len(rows))
    columns, notes = _by_formula(tool, new, rows) if isinstance(tool, FinishedFormula) else _by_rule(tool, new, rows)
    table = new.answered(rows, columns)
    read = [free_name(name, columns) for name in new.read if name not in new.groups]
    return Result(
        table,
        views=[_view(table, read, list(columns), max(2, _ROWS_SHOWN // call.looks))],
        verdict=_verdict(made.name, columns),
        notes=[*on_rows_learned_from(call, made), *notes, *new.notes, *new.outside(rows), *tool.assumptions()],
        detail={"outcome": tool.evidence.outcome, "name": made.name},
    )


def _by_formula(tool: FinishedFormula, new: NewCases, rows: Array) -> Answers:
    tests = {key: tool.tests[key] for key in tool.read}
    columns = {
        key: new.own(measured_values(key.removesuffix(AS_MEASURED), test, new.under_loaded(test.expression), {}))
        for key, test in tests.items()
    }
    cases = as_sample({key: values.take(rows) for key, values in columns.items()}, int(rows.sum()))
    values = tool.values(cases)[cases.cell_of_row]
    made, figure = tool.predictor.of_values(values), "probability" if tool.yes_no else "expected"
    assert made.score is not None
    answers = interval_columns(figure, (made.probability, *tool.interval(values, made.score)))
    measures = [measure for measure in tool.predictor.measures.each if measure.name in tests]
    notes = [*_gaps(columns, rows), *(note for measure in measures for note in unseen_categories(measure, cases))]
    if tool.yes_no:
        answers["call"] = Vector("text", 1 - made.call, CALLS)
        text = f"The call is positive above {percent(tool.predictor.threshold)}; `costs` changes that."
        notes.append(assumption("threshold", text))
    elif not np.isnan(answers["expected_low"]).all():
        notes.append(assumption("of_the_mean", "An interval is of the mean of such cases; one case varies far more."))
    return answers, notes


def _by_rule(tool: FinishedRule, new: NewCases, rows: Array) -> Answers:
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
    answers: dict[str, Any] = {name: part[place] for name, part in zip(with_intervals(["probability"]), risks)}
    answers["call"] = Vector("text", 1 - calls[place], CALLS)
    if tool.stepwise:
        steps = [tool.next_test(pattern) if made == INCONCLUSIVE else None for pattern, made in zip(patterns, calls)]
        answers["next_test"] = Vector.of(steps).take(place)
    notes = [] if tool.stepwise else _gaps({name: columns[name] for name in tool.read}, rows)
    for name in tool.read:
        if unplaced := ((results[:, tool.made.tests.index(name)] == MISSING) & ~columns[name].missing[rows]).sum():
            text = "the value is a grade that was never seen, or a limit that reaches across a cut-off."
            notes.append(warning("unplaced", f"No result for {name} in {counted(unplaced, 'row')}: {text}"))
    if modelled := risks.modelled[place].sum():
        text = f"results that fewer than {MIN_CASES} loaded cases had, so the probability is from logistic regression."
        notes.append(warning("few_cases", f"In {counted(modelled, 'row')} are {text}"))
    return answers, notes


def _gaps(columns: dict[str, Vector], rows: Array) -> list[Note]:
    counts = {name.removesuffix(AS_MEASURED): values.missing[rows].sum() for name, values in columns.items()}
    lacking = [f"{name} in {counted(count, 'row')}" for name, count in counts.items() if count]
    return [warning("no_value", f"No value for {listing(lacking, most=5)}.")] if lacking else []


def _view(table: Table, read: list[str], answers: list[str], rows: int) -> View:
    """The first column, which often says whose row it is, and as many of those that were read as there is room for."""
    first, room = table.take(slice(rows)), _LETTERS_FOR_COLUMNS
    shown: list[str] = []
    for name in dict.fromkeys([next(iter(table.columns)), *read]):
        room -= 2 + max(len(name), *(len(text or "NA") for text in first.columns[name].as_text()))
        shown += [name] * (room >= 0 or not shown)
    answers = [name for name in answers if name == answers[0] or not table.columns[name].missing.all()]
    title = f"The first {rows} rows (the table has them all)" * (len(table) > rows)
    return View(first.select([*shown, *answers]), title, "Predictions for new cases")


def _verdict(name: str, answers: dict[str, Any]) -> list[str]:
    if "call" not in answers:
        return []
    positive, _, unanswered = np.bincount(answers["call"].values, minlength=len(CALLS))
    sentence = f"{name} calls {positive:,} of {counted(len(answers['call']), 'new case')} positive"
    return [f"{sentence}, and has no answer for {unanswered:,}." if unanswered else f"{sentence}."]


def _with_strays(result: Result, rows: int) -> Result:
    text = f"Left out for being in no group that was learned from: {counted(rows - len(result.table), 'new row')}."
    return replace(result, notes=[*[warning("no_new_group", text)] * (len(result.table) < rows), *result.notes])
