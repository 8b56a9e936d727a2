"""Means, spreads and wins of figures that arrive a chunk of worlds at a time."""

import math
from dataclasses import dataclass, field

import numpy as np

from decidelang.core.vector import TOLERANCE, Array


@dataclass
class Moments:
    """Sums are taken about the first chunk's first value, so that a constant has a spread of exactly 0."""

    count: int = 0
    origin: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def add(self, values: Array) -> None:
        if len(values):
            self.origin = self.origin if self.count else float(values[0])
            shifted = values - self.origin
            self.count += len(values)
            self.total += float(shifted.sum())
            self.squares += float(np.einsum("i,i", shifted, shifted))

    @property
    def mean(self) -> float:
        return self.origin + self.total / self.count if self.count else math.nan

    @property
    def sd(self) -> float:
        if self.count < 2:
            return math.nan
        return math.sqrt(max(0.0, self.squares - self.total**2 / self.count) / (self.count - 1))


@dataclass
class Summary:
    """One statistic of one rule. Infinite and undefined values are counted and left out."""

    higher_is_better: bool = True
    values: Moments = field(default_factory=Moments)
    differences: Moments = field(default_factory=Moments)
    infinite: int = 0
    undefined: int = 0
    lower: int = 0
    higher: int = 0

    def add(self, values: Array, reference: Array | None = None) -> None:
        self.values.add(finite := _finite(values))
        if len(finite) < len(values):
            infinite = int(np.count_nonzero(np.isinf(values)))
            self.infinite += infinite
            self.undefined += len(values) - len(finite) - infinite
        if reference is values:
            self.differences.count += len(finite)
        elif reference is not None:
            with np.errstate(invalid="ignore"):
                difference = _finite(values - reference)
            self.differences.add(difference)
            self.lower += int(np.count_nonzero(difference < -TOLERANCE))
            self.higher += int(np.count_nonzero(difference > TOLERANCE))

    def row(self) -> dict[str, float]:
        compared = self.differences.count or math.nan
        worse, better = (self.lower, self.higher) if self.higher_is_better else (self.higher, self.lower)
        level = compared > 0 and not (worse or better)
        return {
            "worlds": self.values.count,
            "mean": self.values.mean,
            "sd": self.values.sd,
            "diff_mean": 0.0 if level else self.differences.mean,
            "diff_sd": 0.0 if level else self.differences.sd,
            "worse": worse / compared,
            "same": (compared - worse - better) / compared,
            "better": better / compared,
            "infinite": self.infinite,
            "undefined": self.undefined,
        }


def _finite(values: Array) -> Array:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]
