"""A rule applied to particular tests with particular arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.strategy import INCONCLUSIVE, Fitted, Strategy
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.language.sweeps import Grid, Swept, axes_of
from decidelang.plugin.rule import Rule, rule


@dataclass(frozen=True, eq=False)
class Combination:
    """Arguments are plain Python values, or follow a sweep."""

    name: str
    rule: Rule
    tests: tuple[str, ...]
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    weighs_test_costs: bool = False
    shown_for_some_rows: bool = False
    """Whether it was made under `by` or `where`, which later questions do not inherit."""

    @property
    def axes(self) -> frozenset[str]:
        return axes_of([*self.arguments, *self.keywords.values()])

    def settled(self, at: Grid) -> tuple[list[Any], dict[str, Any]]:
        """The arguments as they are at the first of these points."""

        def value(given: Any) -> Any:
            return plain(given.at(at.point(0).points)) if isinstance(given, Swept) else given

        return [*map(value, self.arguments)], {name: value(given) for name, given in self.keywords.items()}

    def strategy(self, at: Grid) -> Strategy:
        return self.rule.strategy(self.name, self.tests, *self.settled(at))


@rule(name="test", learns=False, batched=True, handles_missing=True)
def _single_test(train: Joint, costs: Costs) -> Fitted:
    return Fitted(lambda patterns: patterns[:, 0])


def alone(test: str) -> Combination:
    """A test by itself."""
    return Combination(test, _single_test, (test,))


def showing(results: Mapping[str, bool | int]) -> Combination:
    """The rule that is positive on exactly these results, whose predictive value is therefore their posterior.

    A number is the place of a grade. For one test, the rule's `lr_pos` is that result's likelihood ratio.
    """

    def decide(patterns: Array) -> Array:
        shown = (patterns == np.array(list(results.values()), dtype=np.int8)).all(1)
        return np.where(patterns[:, 0] == MISSING, INCONCLUSIVE, shown) if graded and len(results) == 1 else shown

    graded = tuple(test for test, result in results.items() if not isinstance(result, bool))
    declared: dict[str, Any] = {"learns": False, "batched": True, "handles_missing": True, "graded": graded}
    return Combination("posterior", Rule(lambda train, costs: decide, "posterior", **declared), tuple(results))


def is_alone(combination: Combination) -> bool:
    return combination.rule is _single_test


def plain(vector: Vector) -> Any:
    """A vector as a plugin receives it: one Python value (a whole number as an int), or a list of them."""
    cells = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in vector.cells()]
    return cells[0] if len(cells) == 1 else cells


def tests_of(combinations: Sequence[Combination]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test for combination in combinations for test in combination.tests))
