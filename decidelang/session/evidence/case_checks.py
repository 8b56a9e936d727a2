"""What is refused before anything is scored on cases."""

from collections.abc import Sequence

from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError
from decidelang.language.sweeps import Grid

MAX_TESTS = 60
MAX_POINTS = 2000


def check_points(grid: Grid, limit: int = MAX_POINTS) -> None:
    if len(grid) > limit:
        problem = f"{len(grid):,} sweep points are past the limit of {limit:,} on these data."
        raise DecideError(problem, "Use a coarser sweep.")


def check_tests(tests: Sequence[str]) -> None:
    if len(tests) > MAX_TESTS:
        raise DecideError(
            f"{len(tests)} tests from data at once are past the limit of {MAX_TESTS}.", "Name fewer tests."
        )


def check_same_kinds(fitting: Sample, validation: list[Sample]) -> None:
    for name, marker in fitting.markers.items():
        if not len(marker.levels):
            raise DecideError(
                f"`{name}` has no values, so no cut-off can be learned.",
                "Choose rows that have some.",
            )
        if any(other.markers[name].numeric != marker.numeric for other in validation):
            raise DecideError(f"`{name}` holds numbers in one file and text in the other.", "Code it alike in both.")
