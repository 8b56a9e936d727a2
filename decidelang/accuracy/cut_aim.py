"""What a cut-off is learned for, and how a rule can choose that for itself."""

from typing import NamedTuple, Protocol

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.core.vector import Array


class CutAim(NamedTuple):
    """Sensitivity counts `odds` times as much as specificity, times what the loss makes it to the power `by_loss`.

    A number's cut-off may instead be asked for the highest spec at a least `sens`, or the other way round.
    """

    by_loss: Array | float = 0.0
    odds: Array | float = 1.0
    sens: Array | float = 0.0
    spec: Array | float = 0.0

    def stake(self, missed: Array, alarmed: Array) -> Array:
        """Sensitivity's share of the weight, given the loss of calling everyone negative and everyone positive."""
        weight = self.odds * missed**self.by_loss
        return weight / (weight + alarmed**self.by_loss)


YOUDEN, LEAST_LOSS = CutAim(), CutAim(by_loss=1.0)


class CutSearch(Protocol):
    def aims(self, has_costs: bool) -> list[CutAim]:
        """Those to try, in order of preference; none to keep the cut-offs that the tests have by themselves."""

    def faults(self, train: Joint, costs: Costs) -> Array:
        """How badly the rule does on each table of a batch. At 0 the search stops."""
