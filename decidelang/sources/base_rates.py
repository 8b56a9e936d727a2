"""A stated base rate is the population's, so choosing rows moves it by Bayes' theorem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidelang.accuracy.selection import rate_among
from decidelang.core.errors import DecideError
from decidelang.core.vector import POSITIVE, Array, Vector
from decidelang.data.dataset import DataTest, Sheet
from decidelang.data.lineage import columns_behind
from decidelang.data.subset import Subset, conditions_in
from decidelang.engine.cases import Cases
from decidelang.engine.means import BaseRate
from decidelang.language.grouping import ranks
from decidelang.language.operators import comparable_text
from decidelang.session.state import State
from decidelang.sources.reading import Reading, Rows, sampling_of, target_values
from decidelang.syntax.nodes import Call, Group, Node, Unary


def rate_in(
    state: State,
    rows: Rows,
    chosen: Array,
    subsets: Sequence[Subset],
    stated: float,
    tests: Sequence[Reading] | None = None,
) -> BaseRate:
    """The rate in the rows of a sheet that some `subsets` have `chosen`. Asking for a value to be there never moves it.

    Given the `tests`, only conditions on a test's result move it, and it is taken to hold for any other group as it is.
    Without, the whole file is reweighed to it.
    """
    if chosen.all() or (tests is not None and not any(subsets)):
        return BaseRate(stated)
    sheet = rows.sheet.all_kept()
    if ((population := _population(state, sheet, subsets, chosen, tests)) == chosen).all():
        return BaseRate(stated)
    sheet, chosen = replace(sheet, keep=population), chosen[population]
    outcome = target_values(state.dataset(), sheet)
    sampling = sampling_of(state, sheet, outcome)
    if sampling.weight is None and sampling.stratum is None and outcome.missing.any():
        if outcome.missing[~chosen].all():
            problem = (
                "Only the chosen rows have an outcome, so the data cannot say how choosing them moves the base rate."
            )
            raise DecideError(problem, "Write `base_rate NA` to use theirs.")
        sampling = sampling._replace(stratum=chosen.astype(int))
    cases = Cases.of({"chosen": Vector.of(chosen)}, outcome, sampling)[0].with_outcome
    return rate_among(cases, cases.columns["chosen"].codes == POSITIVE, stated)


def _population(
    state: State, sheet: Sheet, subsets: Sequence[Subset], chosen: Array, tests: Sequence[Reading] | None
) -> Array:
    """The rows that would have been kept but for the conditions that move the rate."""
    data, rows = state.dataset(), np.ones(len(sheet.table), dtype=bool)
    declared = [*state.tests.values(), *(each.test for each in tests or () if not each.predictor)]
    results = frozenset().union(
        *(columns_behind(data, each.expression) for each in declared if isinstance(each, DataTest))
    )
    conditions = [
        replace(each.where, node=node) for each in subsets if each.where for node in conditions_in(each.where.node)
    ]
    for expression in (*conditions, *(column for each in subsets for _, column in each.by)):
        if _asks_if_missing(expression.node) or (
            tests is not None and columns_behind(data, expression).isdisjoint(results)
        ):
            groups = ranks(comparable_text(sheet.all_rows(expression)))
            rows &= np.isin(groups, groups[chosen])
    return rows


def _asks_if_missing(node: Node) -> bool:
    if isinstance(node, Group | Unary):
        return _asks_if_missing(node.inner if isinstance(node, Group) else node.operand)
    return isinstance(node, Call) and node.function.name == "is.na"
