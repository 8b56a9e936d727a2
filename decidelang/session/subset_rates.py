"""A stated base rate is the population's, so choosing rows by a test's result moves it by Bayes' theorem."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from decidelang.accuracy.bayes import updated
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.selection import likelihood_ratio
from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector
from decidelang.core.words import percent
from decidelang.language.coding import yes_no
from decidelang.language.grouping import ranks
from decidelang.language.operators import comparable_text
from decidelang.language.sweeps import Figure, Swept
from decidelang.session.clusters import clusters_of
from decidelang.session.dataset import Sheet
from decidelang.session.incorporation import columns_behind
from decidelang.session.invocation import Invocation
from decidelang.session.row_expression import RowExpression
from decidelang.session.samples import outcome_codes, outcome_expression, sampling_weights, weighted_sample
from decidelang.session.state import DataTest, MovedRate, State
from decidelang.syntax.nodes import Binary, Call, GradedName, Group, Name, Node, SignedName, Unary


@contextmanager
def rate_of_chosen_rows(call: Invocation) -> Iterator[None]:
    """Within this, the state's base rate is that of the rows which `where` and `by` have kept."""
    stated = call.state.base_rate
    if stated is not None and (moved := _moved(call, stated)):
        rate = _times(stated, moved.ratio)
        change = "swept base rate is moved to these rows"
        if not isinstance(stated, Swept) and not isinstance(rate, Swept):
            change = f"base rate of {percent(stated, 4)} becomes {percent(rate)} in these rows"
        call.note(assumption("base_rate", f"The {change}, by Bayes' theorem."))
        call.update(base_rate=rate, moved_rate=moved)
    try:
        yield
    finally:
        call.update(base_rate=stated, moved_rate=None)


def _times(rate: Figure, ratio: float) -> Figure:
    if isinstance(rate, Swept):
        return replace(rate, at=lambda points: Vector("number", updated(rate.at(points).floats(), ratio, 1)))
    return float(updated(rate, ratio, 1))


def _moved(call: Invocation, stated: Figure) -> MovedRate | None:
    state, data = call.state, call.state.dataset()
    chosen = data.sheets[-1].keep
    if data.outcome is None or chosen is None:
        return None
    population = _population(call, data.sheets[-1])
    if (population == chosen).all():
        return None
    sample = _sample(state, replace(data.sheets[-1], keep=population), chosen[population])
    found = likelihood_ratio(sample, sample.codes["chosen"] == POSITIVE, state.settings.level)
    return MovedRate(stated, *found) if 0 < found[0] < np.inf else None


def _population(call: Invocation, sheet: Sheet) -> Array:
    """The rows that would have been kept but for the conditions on tests' results."""
    state, rows = call.state, np.ones(len(sheet.table), dtype=bool)
    named = [Name(node.span, node.name) for node in call.names if isinstance(node, Name | SignedName | GradedName)]
    tests = [test.expression for test in state.tests.values() if isinstance(test, DataTest)]
    tests += [RowExpression(node, {}) for node in named if node.name not in state.tests]
    results = frozenset().union(*(columns_behind(state.dataset(), test) for test in tests))
    for word, parts in (("where", conditions_in), ("by", _columns_in)):
        for node in (part for item in call.lists.get(word, ()) for part in parts(item)):
            expression = RowExpression(node, state.variables if word == "where" or not isinstance(node, Name) else {})
            if columns_behind(state.dataset(), expression) & results and not _asks_if_missing(node):
                continue
            values = sheet.all_rows(expression)
            if word == "where":
                rows &= yes_no(values, expression.text) == POSITIVE
            else:
                groups = ranks(comparable_text(values))
                rows &= np.isin(groups, groups[sheet.keep])
    return rows


def conditions_in(node: Node) -> list[Node]:
    """Those that must all hold."""
    if isinstance(node, Group):
        return conditions_in(node.inner)
    if isinstance(node, Binary) and node.operator in ("&", "&&"):
        return [*conditions_in(node.left), *conditions_in(node.right)]
    return [node]


def _columns_in(node: Node) -> list[Node]:
    return list(node.arguments) if isinstance(node, Call) and node.function.name == "c" else [node]


def _asks_if_missing(node: Node) -> bool:
    if isinstance(node, Group | Unary):
        return _asks_if_missing(node.inner if isinstance(node, Group) else node.operand)
    return isinstance(node, Call) and node.function.name == "is.na"


def _sample(state: State, sheet: Sheet, chosen: Array) -> Sample:
    """Where outcomes are missing, the checked rows on each side of the choice stand for all on that side."""
    outcome, counts = outcome_codes(outcome_expression(state), sheet), sheet.counts()
    if state.dataset().checked_after:
        return weighted_sample(state, sheet, {"chosen": Vector.of(chosen)}, outcome).verified
    weight = sampling_weights(sheet, outcome)
    if weight is None and MISSING in outcome:
        everyone, checked = (
            np.bincount(chosen, rows * (1 if counts is None else counts), 2)
            for rows in (np.ones(len(chosen)), outcome != MISSING)
        )
        if everyone[0] and not checked[0]:
            raise DecideError(
                "Only the chosen rows have an outcome, so the data cannot say how choosing them moves the base rate.",
                "Write `base_rate NA` to use theirs.",
            )
        weight = (everyone / np.maximum(checked, 1))[chosen.astype(int)]
    return Sample.of({"chosen": Vector.of(chosen)}, outcome, counts, weight, clusters_of(state, sheet)).verified
