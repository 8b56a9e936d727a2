"""Who got which result and outcome, and what became of everyone else."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from decidelang.accuracy.calls import by_group
from decidelang.accuracy.score import CALLS
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.data.dataset import RowExpression
from decidelang.data.subset import conditions_in
from decidelang.language.coding import yes_no
from decidelang.session.invocation import Invocation
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.observed import Observed
from decidelang.syntax.nodes import Binary, Node, Unary
from decidelang.topics.one_test.figures import Line, at_point, by_rule

RESULTS = ("positive", "negative", "no result")
OUTCOMES = ("present", "absent", "no_outcome")
LEFT_OUT = "left out: "
_OPPOSITE = {"==": "is not", "!=": "is", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def people_tables(call: Invocation, evidence: Evidence, rows: Sequence[Row]) -> dict[str, Table]:
    """`counts` and `flow`, for the rows that rest on counted people."""

    @cache
    def crossed(row: Row, point: int) -> Array | None:
        return _cross_table(evidence, row, point)

    def counts(row: Row, point: int) -> Iterator[Line]:
        if (cells := crossed(row, point)) is not None:
            yield from ({"result": result, **dict(zip(OUTCOMES, line))} for result, line in zip(RESULTS, cells))

    def flow(row: Row, point: int) -> Iterator[Line]:
        if (cells := crossed(row, point)) is not None:
            tested = round(cells.sum())
            steps = {"loaded": tested + sum(left_out.values()), **left_out, "tested": tested}
            for result, line in zip(RESULTS, cells):
                steps |= {result: line.sum(), **{f"{result}: {name}": n for name, n in zip(OUTCOMES, line)}}
            yield from ({"step": step, "n": float(n)} for step, n in steps.items())

    left_out = _left_out(call) if isinstance(evidence, Observed) and evidence.first.counts is None else {}
    tables = {"counts": by_rule(evidence, rows, counts), "flow": by_rule(evidence, rows, flow)}
    return {name: table for name, table in tables.items() if table.columns}


def _cross_table(evidence: Evidence, row: Row, point: int) -> Array | None:
    """RESULTS by OUTCOMES. A case with no outcome was in no fold, so it gets the call of the rule as printed."""
    if not isinstance(evidence, Observed):
        tp, fp, fn, tn = (at_point(row, point).get(name, math.nan) for name in ("tp", "fp", "fn", "tn"))
        return None if math.isnan(tp) else np.array([[tp, fp, 0], [fn, tn, 0], [0, 0, 0]])
    study, unchecked = evidence.study(point), np.zeros(3)
    predictions, lacking = study.predictions(row.model), study.everyone.outcome.codes == MISSING
    everyone = study.everyone.only(study.readings_of(row.model))
    for part, fit in study.fits(row.model) if lacking.any() else ():
        if len(others := everyone.take(lacking & study.among_everyone(part.members))):
            unchecked += np.bincount(1 - np.asarray(fit.predict(others).call), others.plan.counts, 3)
    calls = np.column_stack([predictions.by_cell(predictions.call == call) for call in CALLS])
    return np.column_stack([*by_group(study.cases, calls).cases.reshape(2, 3), unchecked])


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
