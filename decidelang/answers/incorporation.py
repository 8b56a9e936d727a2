"""Tests that are part of their own reference standard, so that agreeing with it shows nothing."""

from collections.abc import Iterable
from dataclasses import replace

from decidelang.core.notes import warning
from decidelang.core.result import Claim, Result
from decidelang.core.words import listing
from decidelang.data.dataset import DataTest, RowExpression
from decidelang.session.models import formulas_among
from decidelang.session.state import State
from decidelang.syntax.nodes import Name


def unless_circular(result: Result, state: State, names: Iterable[str]) -> Result:
    """The result about these tests or columns; with a warning for its verdict, if the outcome is built from one."""
    if not (circular := incorporated(state, names)):
        return result
    it = "it" if len(circular) == 1 else "them"
    shared = f"The outcome and {listing(circular)} are computed from the same data"
    text = f"{shared}, which flatters {it}, so there is no verdict. Use an outcome that was established without {it}."
    notes = [warning("incorporation", text, f"{shared}."), *result.notes]
    return replace(result, verdict=[], claims=Claim.table([]), notes=notes)


def incorporated(state: State, names: Iterable[str]) -> list[str]:
    """Those of the tests or columns that share a column of the file with the outcome, through any chain of `derive`."""
    data = state.data
    if data is None or not (data.outcome or data.judging.criterion):
        return []
    predictors = {name: x for each in formulas_among(state.models.values()) for name, x in each.predictors.items()}

    def sources(name: str) -> frozenset[str]:
        column = DataTest(RowExpression(Name(data.target.node.span, name), {}), False)
        test = state.tests.get(name, predictors.get(name, column))
        return data.columns_behind(test.expression) if isinstance(test, DataTest) else frozenset()

    return [name for name in dict.fromkeys(names) if sources(name) & data.columns_behind(data.target)]
