"""What errors, inconclusive results and tests cost."""

from dataclasses import dataclass, replace

import numpy as np

from decidelang.core.vector import Array

MAX_COST = 1e12


@dataclass(frozen=True, eq=False)
class Costs:
    """Each field has the batch shape of the table it goes with; `tests` has one more axis, a value a test.

    Unless the errors' costs are `stated`, they are only the default.
    """

    miss: Array
    false_alarm: Array
    inconclusive: Array
    tests: Array
    stated: bool = False

    @staticmethod
    def equal(points: int, tests: int) -> "Costs":
        one = np.ones(points)
        return Costs(one, one, one, np.zeros((points, tests)))

    def __getitem__(self, points: int | slice | Array) -> "Costs":
        parts = self.miss, self.false_alarm, self.inconclusive, self.tests
        miss, false_alarm, inconclusive, tests = (np.asarray(part[points]) for part in parts)
        return Costs(miss, false_alarm, inconclusive, tests, self.stated)

    def repeated(self, times: int) -> "Costs":
        """Those of the first point, for a batch of so many tables."""
        return self[np.zeros(times, dtype=int)]

    def of_tests(self, columns: list[int]) -> "Costs":
        return replace(self, tests=self.tests[..., columns])

    @property
    def threshold(self) -> Array:
        """The probability of the target that must be exceeded for a positive call to cost less than a negative one."""
        return np.asarray(self.false_alarm / (self.false_alarm + self.miss))
