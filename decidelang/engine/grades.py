"""The results of a test that has more than yes and no."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np

from decidelang.core.scales import Scale
from decidelang.core.vector import MISSING, Array, cell_text
from decidelang.stats.arithmetic import equal

MAX_GRADES = 30


class _Column(Protocol):
    @property
    def levels(self) -> Array: ...

    @property
    def codes(self) -> Array: ...


@dataclass(frozen=True)
class Grades:
    """From lowest to highest. In a pattern a grade is its place here, from 0.

    `points` are the grades' values as numbers, or on their `scale`. A band's point is its lower edge, and `edges` has
    those as they are typed, from the second band on.
    """

    words: tuple[str, ...]
    points: tuple[float, ...]
    scale: Scale | None = field(default=None, compare=False)
    edges: tuple[str, ...] = ()

    @staticmethod
    def of_numbers(numbers: Sequence[float], labels: Mapping[float, str] | None = None) -> "Grades":
        return Grades(tuple((labels or {}).get(number, cell_text(number)) for number in numbers), tuple(numbers))

    @staticmethod
    def of_scale(scale: Scale) -> "Grades":
        """Words that rank alike are one grade, named by the limit that holds them all, or else by the first."""
        points = np.unique(scale.scores[~np.isnan(scale.scores)]).tolist()
        alike = [np.flatnonzero(scale.scores == point).tolist() for point in points]
        named = [min(some, key=lambda at: (not scale.sides[at], np.sign(scale.sides[at]) * at)) for some in alike]
        return Grades(tuple(scale.words[at] for at in named), tuple(points), scale)

    @staticmethod
    def of_bands(edges: Mapping[str, float], scale: Scale | None = None) -> "Grades":
        """A value on an edge is in the band above it."""
        plain = [edge.strip('"') for edge in edges]
        words = (f"<{plain[0]}", *(f"{low} to <{high}" for low, high in pairwise(plain)), f">={plain[-1]}")
        return Grades(words, (-np.inf, *edges.values()), scale, tuple(edges))

    def __len__(self) -> int:
        return len(self.words)

    def places(self, values: Array) -> Array:
        """The grade of each value; MISSING for one that is none of them."""
        same = equal(values[:, None], np.array(self.points))
        otherwise = np.searchsorted(self.points, values, "right") - 1 if self.edges else MISSING
        return np.where(same.any(1), same.argmax(1), otherwise)

    def results(self, marker: _Column) -> Array:
        """Each cell's grade, as a `Cutoff` gives each cell's yes or no."""
        return np.append(self.places(marker.levels), MISSING).astype(np.int8)[marker.codes]

    def at_least(self, grade: int) -> str:
        """This grade or a higher one, as it is typed after the test's name."""
        if self.edges:
            return f">= {self.edges[grade - 1]}"
        return self.scale.condition(">=", self.points[grade]) if self.scale else f">= {self._number(grade)}"

    def at_most(self, grade: int) -> str:
        if self.edges:
            return f"< {self.edges[grade]}"
        return self.scale.condition("<=", self.points[grade]) if self.scale else f"<= {self._number(grade)}"

    def _number(self, grade: int) -> str:
        return cell_text(self.points[grade])

    def span(self, lowest: int, highest: int) -> str:
        """A run of grades, as it is read after the test's name: `= mid`, `2 to 4`, `>= 500`."""
        if lowest == highest and not self.edges:
            return self.words[lowest] if self.words[lowest].startswith(("<", ">")) else f"= {self.words[lowest]}"
        if (lowest == 0) != (highest == len(self) - 1):
            return (self.at_least(lowest) if lowest else self.at_most(highest)).replace('"', "")
        if self.edges and lowest:
            return f"{self.edges[lowest - 1]} to <{self.edges[highest]}".replace('"', "")
        return f"{self.words[lowest]} to {self.words[highest]}"


def sizes_of(tests: Sequence[str], grades: Mapping[str, Grades]) -> tuple[int, ...]:
    """How many results each test can have."""
    return tuple(len(grades[test]) if test in grades else 2 for test in tests)
