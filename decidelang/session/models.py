"""What a name can stand for: a rule applied to particular tests, or a formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.strategy import INCONCLUSIVE, Fitted, Strategy
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.data.dataset import Dataset, DataTest
from decidelang.data.subset import Subset
from decidelang.language.coding import try_yes_no
from decidelang.language.sweeps import Grid, Swept, axes_of
from decidelang.plugin.rule import Rule, rule

if TYPE_CHECKING:
    from decidelang.accuracy.formulas.examples import Procedure
    from decidelang.judges.profiles import Specification
    from decidelang.plugin.method import FormulaMethod


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedModel:
    """Arguments are plain Python values, or follow a sweep. It learns from the rows of its `subset`, once for each
    group there, whichever rows a later question is about."""

    name: str
    tests: tuple[str, ...]
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    subset: Subset = field(default_factory=Subset)

    @property
    def axes(self) -> frozenset[str]:
        return axes_of([*self.arguments, *self.keywords.values()])

    def settled(self, at: Grid) -> tuple[list[Any], dict[str, Any]]:
        """The arguments as they are at the first of these points."""

        def value(given: Any) -> Any:
            return plain(given.at(at.point(0).points)) if isinstance(given, Swept) else given

        return [*map(value, self.arguments)], {name: value(given) for name, given in self.keywords.items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Combination(NamedModel):
    rule: Rule
    weighs_test_costs: bool = False

    def strategy(self, at: Grid) -> Strategy:
        return self.rule.strategy(self.name, self.tests, *self.settled(at))


@dataclass(frozen=True, eq=False, kw_only=True)
class Formula(NamedModel):
    """Its `tests` are the names of its `predictors`. `data` are as they stood when it was made.

    Gaps get so many `imputations`; with 0 their cases are left out, and with None they get no answer. One that is
    `given`, as a "risk" or a "score", has that as its only predictor. Where some of what it weighs are other formulas
    of the same cases, `parts` has those and the names of the rest, and its predictors include theirs.
    """

    method: "FormulaMethod"
    predictors: Mapping[str, DataTest]
    data: Dataset
    form: "Specification | None" = None
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    imputations: int | None = None
    given: Literal["", "risk", "score"] = ""
    parts: "tuple[Formula | str, ...]" = ()

    @property
    def axes(self) -> frozenset[str]:
        inner = (each.axes for each in self.parts if isinstance(each, Formula))
        return super().axes.union(*inner, *(each.expression.axes for each in self.predictors.values()))

    def procedure(self, at: Grid) -> "Procedure":
        from decidelang.accuracy.formulas.nesting import Part, on_parts

        own = self.method.procedure(*self.settled(at), self.form)
        if self.given == "score":
            return own._replace(fit=lambda train: own.fit(train)._replace(scale="any", is_total=True), fixed=True)
        parts = [Part(p, (p,)) if isinstance(p, str) else Part(p.name, p.tests, p.procedure(at)) for p in self.parts]
        return on_parts(own, parts) if parts else own

    def outdated_by(self, data: Dataset) -> str:
        """What it learned from that these data have changed, or nothing."""
        before, after = self.data.fitting.table, data.fitting.table
        said = [[each.text for each in (one.target, *one.checked_after)] for one in (self.data, data)]
        if said[0] != said[1]:
            return "the outcome"
        read = [self.data.target, *self.data.checked_after, *self.subset.expressions]
        for expression in (*read, *(each.expression for each in self.predictors.values())):
            for name in expression.columns_in(before):
                if name not in after or not before.columns[name].same_as(after.columns[name]):
                    return f"`{name}`"
                was, now = before.columns[name], after.columns[name]
                if was.labels != now.labels and name in self.predictors and try_yes_no(now) is None:
                    return f"the categories of `{name}`"
        return ""


@rule(name="test", learns=False, batched=True, handles_missing=True)
def _single_test(train: Joint, costs: Costs) -> Fitted:
    return Fitted(lambda patterns: patterns[:, 0])


def alone(test: str) -> Combination:
    """A test by itself."""
    return Combination(name=test, rule=_single_test, tests=(test,))


def is_alone(model: NamedModel) -> bool:
    return isinstance(model, Combination) and model.rule is _single_test


def showing(results: Mapping[str, bool | int]) -> Combination:
    """The rule that is positive on exactly these results, whose predictive value is therefore their posterior.

    A number is the place of a grade. For one test, the rule's `lr_pos` is that result's likelihood ratio.
    """

    def decide(patterns: Array) -> Array:
        shown = (patterns == np.array(list(results.values()), dtype=np.int8)).all(1)
        return np.where(patterns[:, 0] == MISSING, INCONCLUSIVE, shown) if len(results) == 1 else shown

    graded = tuple(test for test, result in results.items() if not isinstance(result, bool))
    fixed = replace(_single_test, function=lambda train, costs: decide, name="posterior", graded=graded)
    return Combination(name="posterior", rule=fixed, tests=tuple(results))


def plain(vector: Vector) -> Any:
    """A vector as a plugin receives it: one Python value (a whole number as an int), or a list of them."""
    cells = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in vector.cells()]
    return cells[0] if len(cells) == 1 else cells


def tests_of(models: Iterable[NamedModel]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test for model in models for test in model.tests))


def formulas_among(models: Iterable[NamedModel]) -> list[Formula]:
    return [each for each in models if isinstance(each, Formula)]


def rules_among(models: Iterable[NamedModel]) -> list[Combination]:
    return [each for each in models if isinstance(each, Combination)]
