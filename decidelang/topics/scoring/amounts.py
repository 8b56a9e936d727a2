"""The figures of a comparison as they are written in its verdict."""

import math
from typing import NamedTuple

from decidelang.core.vector import TOLERANCE
from decidelang.core.words import crowd, figure, percent
from decidelang.topics.scoring.comparison import Comparison


class Amounts(NamedTuple):
    """At the first point. Rules are given by their places, the reference being 0."""

    comparison: Comparison

    def of(self, place: int, name: str = "stake") -> float:
        return float(self.comparison.values(name)[0, place])

    @property
    def _scale(self) -> int:
        priced = self.comparison.yardstick.errors_priced
        return 1 if priced else crowd(float(self.comparison.evidence.base_rate[0]))

    def written(self, stake: float, finer: int = 0) -> str:
        scale, stake = self._scale, round(stake, 12)
        if scale == 1:
            whole = len(str(int(abs(stake)))) * (abs(stake) >= 1)
            return figure(stake, max(1, self.comparison.evidence.settings.digits - whole) + finer)
        if not finer and (abs(stake) * scale >= 1.5 or stake == 0):
            return f"{round(stake, round(math.log10(scale))) * scale + 0.0:,.0f}"
        return figure(stake * scale, finer + 1)

    def unit(self, *places: int) -> str:
        stick, rows = self.comparison.yardstick, [self.comparison.rows[place] for place in places]
        learned = ", by cross-validation" * any(row.scored == "cross-validated" for row in rows)
        if stick.errors_priced:
            return f"in expected {stick.words} a person{learned}"
        undecided = not stick.fills_gaps and any(row.figures["inconclusive"][0] for row in rows)
        return f"{'wrong or inconclusive' if undecided else 'wrong'} calls in {self._scale:,} people{learned}"

    def against(self, first: int, second: int) -> str:
        """One of the two is the reference."""
        stakes = self.of(first), self.of(second)
        distinct = abs(stakes[0] - stakes[1]) > TOLERANCE
        finer = next((n for n in range(10) if len({self.written(stake, n) for stake in stakes}) > distinct), 0)
        text = f"{self.written(stakes[0], finer)} against {self.written(stakes[1], finer)} {self.unit(first, second)}"
        if not self.comparison.tested:
            return text
        low, high = self._ends("stake", first, second)
        return f"{text} ({self.interval} for the difference {self.written(low)} to {self.written(high)}{self._looks})"

    def shares(self, name: str, first: int, second: int) -> str:
        """Sens or spec, to as many digits as tell the two apart."""
        one, other = self.of(first, name), self.of(second, name)
        digits = next((digits for digits in range(1, 8) if percent(one, digits) != percent(other, digits)), 1)
        return f"{percent(one, digits)} against {percent(other, digits)}"

    def shares_with_interval(self, name: str, first: int, second: int) -> str:
        low, high = (percent(end).removesuffix("%") for end in self._ends(name, first, second))
        interval = f"{self.interval} for the difference {low} to {high} points{self._looks}"
        return f"{self.shares(name, first, second)} ({interval})"

    @property
    def interval(self) -> str:
        return f"{percent(self.comparison.level)} interval"

    def _ends(self, name: str, first: int, second: int) -> tuple[float, float]:
        found, rival = self.comparison.differences[name], max(first, second)
        low, high = float(found.low[0, rival]), float(found.high[0, rival])
        return (low, high) if first else (-high, -low)

    @property
    def _looks(self) -> str:
        looks = (len(self.comparison.distinct) - 1) * self.comparison.groups
        return f", allowing for {looks:,} comparisons" if looks > 1 else ""
