"""What rules are judged by."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.score import Figures
from decidelang.core.vector import Array
from decidelang.sources.evidence import Evidence

_WITHOUT_GAPS = ("sens", "spec", "loss", "cost")
_UNANSWERED = ("inconclusive_present", "inconclusive_absent")


class Objective(NamedTuple):
    """Loss; plus the cost of tests where errors have a price too; as if there were no gaps, unless those have one."""

    errors_priced: bool
    tests_priced: bool
    fills_gaps: bool = False

    @staticmethod
    def of(evidence: Evidence, compared: bool = False) -> "Objective":
        stated = evidence.stated_costs
        gaps_priced = stated is not None and stated.inconclusive is not None
        tests_priced = bool((evidence.costs(evidence.tests, evidence.grid).tests > 0).any())
        return Objective(stated is not None, tests_priced, compared and evidence.with_gaps and not gaps_priced)

    @property
    def counts_tests(self) -> bool:
        return self.errors_priced and self.tests_priced

    @property
    def names_winners(self) -> bool:
        """Where only the tests have a price, fewer errors may not be worth it."""
        return self.errors_priced or not self.tests_priced

    @property
    def name(self) -> str:
        """The column that the verdict rests on."""
        return self.column("total" if self.counts_tests else "loss")

    @property
    def words(self) -> str:
        return "loss plus cost of tests" if self.counts_tests else "loss"

    def column(self, figure: str) -> str:
        return f"{figure}_complete" if self.fills_gaps else figure

    def read(self, figures: Mapping[str, Array], answers_all: Array | bool = False) -> Figures:
        """A rule's figures as they are judged, with the deciding one as `objective`.

        Where a design leaves the figures without gaps unknowable, a rule that `answers_all` has no need of them.
        """
        judged = {name: figures[name] for name in (*_WITHOUT_GAPS, *_UNANSWERED) if name in figures}
        if self.fills_gaps:
            for name in _WITHOUT_GAPS:
                complete = figures.get(f"{name}_complete", np.nan)
                judged[name] = np.where(np.isnan(complete) & (answers_all | (name == "cost")), figures[name], complete)
            judged |= dict.fromkeys(_UNANSWERED, np.zeros_like(judged["loss"]))
        total = judged["loss"] + judged["cost"]
        return judged | {"total": total, "objective": total if self.counts_tests else judged["loss"]}
