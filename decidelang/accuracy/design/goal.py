"""What a design is asked to do, and how large a search may be."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from decidelang.accuracy.design.lattice import count_moves, level_sizes, runs_of
from decidelang.core.errors import NotApplicable, check_limit

MAX_TESTS = 12
MAX_STATES = 3**MAX_TESTS
MAX_MOVES = 20_000_000
MAX_TESTS_WITH_TARGETS = 6
MAX_STATES_WITH_TARGETS, MAX_STATES_WITH_INCONCLUSIVE_EXITS = 2000, 1000
MAX_WORK = 500_000_000
"""Of all the searches for one answer, which is about a minute's worth."""
DEPTH_ON_DATA = 3
MIN_CASES = 10
_STATES_IN_ALL_DRAWS = 20_000_000
_DRAWS_WITH_TARGETS = {4: 200, 5: 40, 6: 20, 7: 20, 8: 10}
"""By the number of tests, to which inconclusive exits add two."""


class Goal(NamedTuple):
    """`targets` pairs sens, spec, ppv or npv with its least value; `inconclusive` caps the share with no answer.

    `without` leaves one test out. `thrift` puts its own weight on the cost of testing, to trace the frontier.
    """

    targets: tuple[tuple[str, float], ...] = ()
    inconclusive: float | None = None
    depth: int | None = None
    min_cases: int = MIN_CASES
    without: int | None = None
    thrift: float | None = None

    @property
    def constrained(self) -> bool:
        return bool(self.targets or self.inconclusive)

    @property
    def cap(self) -> float:
        """The largest share who may get no answer."""
        return float(not self.targets) if self.inconclusive is None else self.inconclusive

    @property
    def gaps_are_errors(self) -> bool:
        """With targets and no word on inconclusive results, the targets must hold even if each missing one is wrong."""
        return bool(self.targets) and self.inconclusive is None

    @property
    def relaxed(self) -> "Goal":
        """As the frontier takes it: with no targets, and no cap on inconclusive results but one of 0."""
        return self._replace(targets=(), inconclusive=0.0 if self.inconclusive == 0 else None)

    def deepest(self, tests: int, on_data: bool) -> int:
        return min(tests, self.depth or (DEPTH_ON_DATA if on_data else tests))

    def states(self, sizes: Sequence[int], on_data: bool) -> int:
        """How many there are to search, for tests with so many results each."""
        return sum(level_sizes([runs_of(size, on_data) for size in sizes], self.deepest(len(sizes), on_data)))

    def work(self, sizes: Sequence[int], cases: float) -> float:
        """Of one search, in states of a plain one. With no `cases`, the figures are declared."""
        tests, states = [runs_of(size, bool(cases)) for size in sizes], self.states(sizes, bool(cases))
        if not self.constrained:
            moves = count_moves(tests, self.deepest(len(sizes), bool(cases)))
            return states * (1 + min(cases, math.prod(sizes)) / 750) + moves / 20
        # Inconclusive exits make the lists of designs far longer. On data, many folds are listed at once.
        if not cases:
            return states * (40 * states if self.targets and self.cap else min(5 * states, 1000))
        return states**2 / 4 * (max(10, 180 * self.cap if self.targets else 0) if self.cap else 1)

    def most_draws(self, tests: int) -> int | None:
        """Of uncertain figures, to search again; None if there is no need of a limit."""
        if self.constrained:
            return _DRAWS_WITH_TARGETS[min(max(tests + 2 * bool(self.inconclusive), 4), 8)]
        most = _STATES_IN_ALL_DRAWS // self.states([2] * tests, False)
        return max(most, 1) if most < 2000 else None

    def check_size(self, sizes: Sequence[int], on_data: bool) -> None:
        tests, depth = [runs_of(size, on_data) for size in sizes], self.deepest(len(sizes), on_data)
        if self.constrained:
            where = f"for a design with {'targets' if self.targets else 'a cap on inconclusive results'}"
            remedy = "Name fewer tests, or say what errors cost instead: `costs miss ... false_alarm ...`."
            check_limit(len(tests), MAX_TESTS_WITH_TARGETS, "tests", remedy, where, NotApplicable)
        most = MAX_STATES_WITH_INCONCLUSIVE_EXITS if self.targets and self.cap else MAX_STATES_WITH_TARGETS
        most, fits = most if self.constrained else MAX_STATES, depth
        while fits > 1 and (count_moves(tests, fits) > MAX_MOVES or sum(level_sizes(tests, fits)) > most):
            fits -= 1
        if fits == depth:
            return
        design = f"for a design that may give a person {depth} of them."
        cap = f"or cap the tests that a person gets with `depth {fits}` or less."
        if max(sizes) > 2:
            remedy = f"Name fewer tests, merge grades as in `cut c(2, 5)`, {cap}"
            raise NotApplicable(f"These tests have too many grades {design}", remedy)
        problem = f"{len(tests)} tests are past the limit of {MAX_TESTS} {design}"
        raise NotApplicable(problem, f"Name fewer tests, {cap}")
