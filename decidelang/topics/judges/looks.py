"""A verdict's level, which allows for every claim that it could make, and the intervals that it quotes."""

from typing import NamedTuple

from decidelang.core.notes import Note, method
from decidelang.core.words import fixed, percent
from decidelang.session.invocation import Invocation
from decidelang.stats.multiplicity import level_over_looks, p_over_looks
from decidelang.stats.paired import StudentEstimate


class Looks(NamedTuple):
    claims: int
    single_level: float
    digits: int

    @staticmethod
    def of(call: Invocation, claims: int = 1) -> "Looks":
        """For so many claims about each group that `by` asks of."""
        return Looks(max(claims, 1) * call.looks, call.state.settings.level, call.state.settings.digits)

    @property
    def level(self) -> float:
        return level_over_looks(self.single_level, self.claims)

    def adjusted(self, p_value: float) -> float:
        return float(p_over_looks(p_value, self.claims))

    def clear(self, p_value: float) -> bool:
        return self.adjusted(p_value) < 1 - self.single_level

    def direction(self, estimate: StudentEstimate) -> int:
        return estimate.direction(self.level)

    def figure(self, value: float) -> str:
        return fixed(value, self.digits)

    def quoted(self, estimate: StudentEstimate, sign: int = 1) -> str:
        """The figure, turned round if `sign` is -1, with its interval."""
        low, high = sorted(sign * end for end in estimate.interval(self.level))
        interval = f" ({self.figure(low)} to {self.figure(high)})" if estimate.testable else ""
        return self.figure(sign * estimate.value) + interval

    @property
    def notes(self) -> list[Note]:
        text = f"The verdict allows for its {self.claims:,} comparisons (Bonferroni), so that all hold together at"
        return [method("looks", f"{text} {percent(self.single_level)}; intervals in tables are for one.")] * (
            self.claims > 1
        )
