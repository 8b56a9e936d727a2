"""What a design is asked to do, and how large a search may be."""

from collections.abc import Sequence
from typing import NamedTuple

from decidelang.accuracy.design.lattice import count_moves, has_grades, level_sizes
from decidelang.accuracy.design.tree import Runs, runs_of
from decidelang.core.errors import NotApplicable

MAX_TESTS = 12
MAX_STATES = 3**MAX_TESTS
MAX_GRADED_MOVES = 20_000_000
MAX_TESTS_WITH_TARGETS = 6
MAX_STATES_WITH_TARGETS = 2000
DEPTH_ON_DATA = 3
MIN_CASES = 10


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
    def abstains(self) -> bool:
        return not self.targets if self.inconclusive is None else self.inconclusive > 0

    @property
    def gaps_are_errors(self) -> bool:
        """With targets and no word on inconclusive results, the targets must hold even if each missing one is wrong."""
        return bool(self.targets) and self.inconclusive is None

    def deepest(self, tests: int, on_data: bool) -> int:
        return min(tests, self.depth or (DEPTH_ON_DATA if on_data else tests))

    def states(self, sizes: Sequence[int], on_data: bool) -> int:
        """How many there are to search, for tests with so many results each."""
        return sum(level_sizes([runs_of(size, on_data) for size in sizes], self.deepest(len(sizes), on_data)))

    def check_size(self, sizes: Sequence[int], on_data: bool) -> None:
        tests = [runs_of(size, on_data) for size in sizes]
        if self.constrained and len(tests) > MAX_TESTS_WITH_TARGETS:
            asked = "targets" if self.targets else "a cap on inconclusive results"
            raise NotApplicable(
                f"{len(tests)} tests are past the limit of {MAX_TESTS_WITH_TARGETS} for a design with {asked}.",
                "Name fewer tests, or say what errors cost instead: `costs miss ... false_alarm ...`.",
            )
        if self._fits(tests, depth := self.deepest(len(tests), on_data)):
            return
        cap = f"cap the tests that a person gets with `depth {max(d for d in range(depth) if self._fits(tests, d))}`"
        if has_grades(tests):
            raise NotApplicable(
                f"These tests have too many grades for a design that may give a person {depth} of them.",
                f"Name fewer tests, merge grades as in `cut c(2, 5)`, or {cap} or less.",
            )
        raise NotApplicable(
            f"{len(tests)} tests are past the limit of {MAX_TESTS} for a design that may give a person {depth} of"
            " them.",
            f"Name fewer tests, or {cap} or less.",
        )

    def _fits(self, tests: Sequence[Runs], depth: int) -> bool:
        few_moves = not has_grades(tests) or count_moves(tests, depth) <= MAX_GRADED_MOVES
        most = MAX_STATES_WITH_TARGETS if self.constrained else MAX_STATES
        return depth <= 1 or (few_moves and sum(level_sizes(tests, depth)) <= most)
