"""A formula as a session keeps it: among the combinations, with its predictors for tests."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.formulas.examples import Procedure
from decidelang.accuracy.joint import Joint
from decidelang.core.errors import NotApplicable, Span
from decidelang.judges.cases import Specification
from decidelang.language.sweeps import Grid
from decidelang.plugin.method import FormulaMethod, with_form
from decidelang.plugin.rule import Rule
from decidelang.session.combination import Combination


@dataclass(frozen=True, eq=False, kw_only=True)
class KeptFormula(Combination):
    """It is learned afresh for each question, from that question's rows and aim. `spans` are its predictors'."""

    method: FormulaMethod
    form: Specification | None
    spans: tuple[Span, ...]

    def procedure(self, at: Grid) -> Procedure:
        procedure = self.method.procedure(*self.settled(at))
        return procedure if self.form is None else with_form(procedure, self.form)


def in_place_of_a_rule(method: FormulaMethod) -> Rule:
    def refuse(train: Joint, costs: Costs, *arguments: Any, **keywords: Any) -> None:
        raise NotApplicable(
            f"`formula {method.name}` weighs predictors as measured, so it has no decision for a pattern of results.",
            "Ask this of a combination, made with `combine`.",
        )

    return Rule(refuse, f"formula {method.name}")


def formulas_among(combinations: Iterable[Combination]) -> list[KeptFormula]:
    return [each for each in combinations if isinstance(each, KeptFormula)]


def rules_among(combinations: Iterable[Combination]) -> list[Combination]:
    return [each for each in combinations if not isinstance(each, KeptFormula)]
