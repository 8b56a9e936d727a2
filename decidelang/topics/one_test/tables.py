"""The extra tables of `evaluate`: what a paper reports beyond `combine`'s figures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from decidelang.accuracy.calls import WITHIN_A_GROUP, by_group
from decidelang.accuracy.score import CALLS
from decidelang.core.table import ENDS, Table, interval_columns
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.core.yes_no import MOST_ANSWERS, says_not_done
from decidelang.data.clusters import clusters_of
from decidelang.data.dataset import RowExpression
from decidelang.data.subset import conditions_in
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import SHARE
from decidelang.engine.learner import Predictions
from decidelang.language.coding import yes_no
from decidelang.session.invocation import Invocation
from decidelang.session.models import NamedModel, is_alone, showing
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.grading import GradedTest
from decidelang.sources.observed import Observed
from decidelang.sources.study import Study
from decidelang.syntax.nodes import Binary, Node, Unary

SIDES = {"sens": "inconclusive_present", "spec": "inconclusive_absent"}
WORDS = {"sens": "sensitivity", "spec": "specificity"}
CELLS = ("tp", "fp", "fn", "tn")
IF_CALLED = ("sens_wrongly", "spec_wrongly", "sens_rightly", "spec_rightly")
RESULTS, NOT_DONE, LEFT_OUT = ("positive", "negative", "no result"), "not done", "left out: "
OUTCOMES = ("present", "absent", "no_outcome")
CROWD = 1000
_OPPOSITE = {"==": "is not", "!=": "is", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

Line = Mapping[str, Any]
Parts = Iterator[tuple[str, Array | int, Line]]
"""Of one rule: a table's name, and columns for some of its rows, which are all at one point or one at each."""


def extra_tables(call: Invocation, evidence: Evidence, rows: Sequence[Row]) -> dict[str, Table]:
    """Each is led by the axes and `rule`. One with no rows is left out."""
    found: dict[str, list[Table]] = {name: [] for name in ("counts", "flow", "per_1000", "worst_case", "readers")}
    left_out = _left_out(call) if isinstance(evidence, Observed) and evidence.first.counts is None else {}
    for row in rows:
        parts = (make(evidence, row) for make in (_per_1000, _each_reader, _levels))
        for name, points, columns in chain(_everyone(evidence, row, left_out), *parts):
            found.setdefault(name, []).append(Table({"point": points, "rule": row.name, **columns}))
    tables = {}
    for name, table in ((name, Table.stacked(parts)) for name, parts in found.items() if parts):
        point = table["point"].astype(int)
        order = np.flatnonzero(evidence.possible[point])
        order = order[np.argsort(point[order], kind="stable")]
        tables[name] = evidence.grid.table(table.without("point").take(order).columns, point[order])[0]
    return tables


def _renamed(figures: Line, names: Mapping[str, str]) -> dict[str, Any]:
    """The figures that are the values of `names`, with any intervals, under its keys."""
    pairs = ((ours + end, theirs + end) for ours, theirs in names.items() for end in ENDS)
    return {ours: figures[theirs] for ours, theirs in pairs if theirs in figures}


def _shares(evidence: Evidence, cases: Cases, calls: Array, names: Iterable[str]) -> dict[str, float]:
    """Some figures, with their intervals, from the cells' `_calls`. Those not tested are left out."""
    tally = by_group(cases, calls[:, :3])
    found = {name: tally.proportion(*WITHIN_A_GROUP[name]) for name in names}
    return evidence.columns_of({name: Estimate(share.share, (share,), SHARE) for name, share in found.items()})


def _per_1000(evidence: Evidence, row: Row) -> Parts:
    """The intervals are those of each group's shares, at a base rate that is taken as given."""
    at, rate, cells = row.figures, evidence.base_rate, {}
    sizes = np.where(np.isnan(at["loss"]), np.nan, CROWD * np.array([rate, 1 - rate]))
    for side, size, (right, wrong) in zip(SIDES, sizes, (("tp", "fn"), ("tn", "fp"))):
        cells[right] = [size * at[name] for end in ENDS if (name := f"{side}_wrongly{end}") in at]
        cells[wrong] = [size * (1 - at[n]) for end in ("", "_high", "_low") if (n := f"{side}_rightly{end}") in at]
    columns = {} if "base_rate" in evidence.grid.points else {"base_rate": rate}
    for name in CELLS:
        columns |= interval_columns(name, cells[name])
    unanswered = (sizes * np.nan_to_num([at[name] for name in SIDES.values()])).sum(0)
    yield "per_1000", np.arange(len(rate)), columns | {"no_result": unanswered}


def _levels(evidence: Evidence, row: Row) -> Parts:
    """`present` and `absent` are counts where there are any, and otherwise shares of each group."""
    grades = evidence.grades.get(row.model.name) if is_alone(row.model) else None
    for grade, word in enumerate(grades.words if grades else ()):
        at, stated = evidence.score(showing({row.model.name: grade})).figures, evidence.state.tests[row.model.name]
        present, absent = stated.cells[:, grade] if isinstance(stated, GradedTest) else (at["tp"], at["fp"])
        columns = {"level": word, "present": present, "absent": absent}
        yield "levels", np.arange(len(evidence.grid)), columns | _renamed(at, {"lr": "lr_pos", "posterior": "ppv"})


def _each_reader(evidence: Evidence, row: Row) -> Parts:
    if isinstance(evidence, Observed) and evidence.first.cases.plan.readers and not evidence.is_biased:
        for point in evidence.points:
            predictions = evidence.scored(row.model, point).predictions
            for reader, cells in predictions.cases.plan.each_reader().items():
                own = predictions.among(cells)
                found = _shares(evidence, own.cases, _calls(own, np.zeros(1)), SIDES)
                yield "readers", point, {"reader": reader, **found, "n": own.cases.size}


def _everyone(evidence: Evidence, row: Row, left_out: Mapping[str, float]) -> Parts:
    """The cross-table and the flow of participants, for a rule that rests on counted people; and the worst case, which
    leaves out those in whom a test was not done."""
    if_called = {name: values.copy() for name, values in row.figures.items() if name.startswith(IF_CALLED)}
    for point in evidence.points if "tp" in row.figures else ():
        cells, people = np.pad(np.reshape([row.figures[n][point] for n in CELLS], (2, 2)), ((0, 2), (0, 1))), {}
        if isinstance(evidence, Observed):
            study = evidence.study(point)
            not_done, known = _not_done(study, row.model), study.everyone.known
            untested = np.zeros(len(known))
            if abs(cells.sum() - study.everyone.plan.counts.sum()) > 1e-6:
                calls = _calls_of_everyone(study, row.model, not_done)
                cells, untested = _cross_table(study, calls), calls[:, -1]
                if row.figures["inconclusive"][point] > 0 and not_done[known].any():
                    for name, value in _shares(evidence, study.cases, calls[known], IF_CALLED).items():
                        if_called[name][point] = value
            people = _people(study, untested) if study.everyone.plan.clusters else {}
        results = [*RESULTS, NOT_DONE] if cells[-1].any() else [*RESULTS]
        yield "counts", point, {"result": results, **dict(zip(OUTCOMES, cells[: len(results)].T))}
        yield "flow", point, _flow(cells, left_out, people)
    for way in ("wrongly", "rightly"):
        columns = _renamed(if_called, {side: f"{side}_{way}" for side in SIDES})
        yield "worst_case", np.arange(len(evidence.grid)), {"called": way, **columns}


def _flow(cells: Array, left_out: Mapping[str, float], people: Mapping[str, float]) -> Line:
    """From RESULTS and then not done, by OUTCOMES."""
    tested, untested = round(cells[:-1].sum()), round(cells[-1].sum())
    aside = {**left_out, **({LEFT_OUT + NOT_DONE: untested} if untested else {})}
    steps = {"loaded": tested + sum(aside.values()), **aside, "tested": tested}
    for result, line in zip(RESULTS, cells):
        steps |= {result: line.sum(), **{f"{result}: {name}": n for name, n in zip(OUTCOMES, line)}}
    persons = {"people": [people.get(step) for step in steps]} if people else {}
    return {"step": [*steps], "n": [*steps.values()], **persons}


def _cross_table(study: Study, calls: Array) -> Array:
    known = study.everyone.known
    unchecked = np.zeros(4) if known.all() else study.everyone.take(~known).plan.tally(calls[~known]).cases
    return np.column_stack([*by_group(study.cases, calls[known]).cases.reshape(2, 4), unchecked])


def _calls_of_everyone(study: Study, model: NamedModel, not_done: Array) -> Array:
    """A case with no outcome was in no fold, so the whole fit calls it."""
    everyone, known = study.everyone.only(study.readings_of(model)), study.everyone.known
    calls = np.zeros((len(known), 4))
    calls[known] = _calls(study.predictions(model), not_done[known])
    for part, fit in () if known.all() else study.fits(model):
        if len(others := everyone.take(cells := ~known & study.among_everyone(part.members))):
            calls[cells] = _calls(Predictions.of(others, fit.predict(others)), not_done[cells])
    return calls


def _calls(predictions: Predictions, untested: Array) -> Array:
    """(cells, 4): each cell's shares in RESULTS and in not done."""
    *decided, undecided = (predictions.by_cell(predictions.call == call) for call in CALLS)
    return np.column_stack([*decided, undecided * (1 - untested), undecided * untested])


def _not_done(study: Study, model: NamedModel) -> Array:
    """For each cell of everyone, the share in which the file says that one of the model's tests was not done."""
    if study.counts is not None:
        return np.zeros(len(study.everyone))
    data, (sheet, everyone, cell) = study.state.dataset(), study.scored
    names = (name for each in study.readings_of(model).values() for name in data.columns_behind(each.test.expression))
    marked = np.zeros(len(rows := np.flatnonzero(cell >= 0)), dtype=bool)
    for column in (sheet.table.column(name) for name in set(names) if sheet.table.find(name)):
        if column.kind == "text" and len(column.levels) <= MOST_ANSWERS:
            marked |= np.array([*map(says_not_done, column.levels), False])[column.values[rows]]
    counts = sheet.all_kept().counts() if marked.any() else None
    each = np.bincount(cell[rows[marked]], None if counts is None else counts[rows[marked]], len(everyone))
    return (each / everyone.plan.counts)[study.chosen_cells]


def _people(study: Study, untested: Array) -> dict[str, float]:
    """Where a person has several rows, how many were loaded and tested."""
    loaded = clusters_of(data := study.state.dataset(), data.sheets[-1].all_kept())
    assert loaded is not None
    everyone = len(np.unique(loaded.values[~loaded.missing])) + int(loaded.missing.sum())
    return {"loaded": everyone, "tested": study.everyone.plan.units(untested < 1 - TOLERANCE)}


def _left_out(call: Invocation) -> dict[str, float]:
    """How many cases each reason removed. Each of the conditions in `where` applies to those still left."""
    sheet = call.state.dataset().sheets[-1]
    counts, left = sheet.all_kept().counts(), np.ones(len(sheet.table), dtype=bool)
    counts = np.ones(len(left)) if counts is None else counts
    reasons = {"in the fitting file too": float(sheet.shared_rows)}
    for node in conditions_in(call.options["where"]) if "where" in call.options else ():
        expression = RowExpression(node, call.state.variables)
        met = yes_no(sheet.all_rows(expression), expression.text)
        for code, reason in ((NEGATIVE, _denied(node)), (MISSING, f"unknown whether {expression.text}")):
            reasons[reason] = reasons.get(reason, 0.0) + counts[left & (met == code)].sum()
        left &= met == POSITIVE
    if sheet.keep is not None:
        reasons["not in this group"] = counts[left & ~sheet.keep].sum()
    return {LEFT_OUT + reason: count for reason, count in reasons.items() if count}


def _denied(node: Node) -> str:
    if isinstance(node, Binary) and node.operator in _OPPOSITE:
        return f"{node.left.span.text} {_OPPOSITE[node.operator]} {node.right.span.text}"
    if isinstance(node, Unary) and node.operator == "!":
        return node.operand.span.text
    return f"not ({node.span.text})" if isinstance(node, Binary) else f"not {node.span.text}"
