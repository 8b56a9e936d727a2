"""The correlations among tests that are known by their validity, and with the outcome."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from decidelang.accuracy.dependence import connected
from decidelang.accuracy.increment import completed, table_moments
from decidelang.accuracy.normal_scores import is_possible
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.core.words import listing
from decidelang.language.sweeps import Grid, check_size
from decidelang.session.state import State, ValidityTest
from decidelang.sources.correlations import not_definite
from decidelang.sources.declared import Declared
from decidelang.sources.declared_tables import correlations_among
from decidelang.stats.arithmetic import ratio

MAX_BY_VALIDITY = 40


def turned_notes(tests: Sequence[str], validities: Array) -> list[Note]:
    turned = listing(test for test, validity in zip(tests, validities) if validity < 0)
    return [warning("turned", f"Low scores are preferred on {turned}, for a negative validity.")] if turned else []


def validity_matrices(state: State, named: Sequence[str], grid: Grid) -> tuple[Array, list[Note]]:
    """(points, tests + 1, tests + 1), the outcome last; NaN where impossible. Linked tests constrain them too."""
    linked = {test for members in connected(state.correlations) if not members.isdisjoint(named) for test in members}
    tests = [*named, *(test for test in state.tests if test in linked and test not in named)]
    check_limit(len(tests), MAX_BY_VALIDITY, "tests at once", "Use fewer.")
    check_size(len(grid), (len(tests) + 1) ** 2)
    matrix, stated, notes = _stated_matrix(state, tests, grid)
    wanted = [*range(len(named)), len(tests)]
    parts = [completed(matrix[part], stated) for part in chunks(len(grid), int(stated.sum()) ** 2)]
    matrices = np.concatenate(parts)[:, wanted][:, :, wanted]
    impossible = np.flatnonzero(np.isnan(matrices).any((1, 2)))
    if len(impossible) == len(grid) == 1 and stated.all() and not is_possible(matrix[0]):
        raise not_definite([*tests, "the outcome"], matrix[0])
    if len(impossible) == len(grid):
        raise DecideError(
            f"The correlation matrix of {listing([*tests, 'the outcome'])} is not positive definite"
            f"{' at any point of the sweep' if grid.points else ''}: these figures cannot all come from one sample,"
            " unless one variable is an exact combination of the others.",
            "Check the validities and correlations. Two tests that agree closely must have similar validities, and two"
            " very valid tests must agree.",
        )
    if len(impossible):
        where = f"{len(impossible):,} of the {len(grid):,} points, first at {grid.label(int(impossible[0]))}"
        notes.append(warning("impossible_points", f"These figures cannot hold together at {where}; those are NA."))
    unstated = [f"{named[a]} with {named[b]}" for a, b in combinations(range(len(named)), 2) if not stated[a, b]]
    if unstated:
        lacking = f"No correlation is stated for {listing(unstated, 'or', most=6)}"
        text = f"{lacking}. Real tests usually agree, and so add less: state it with `correlate A B scores .3`."
        notes.insert(0, warning("unstated_correlation", text, f"{lacking}."))
    return matrices, notes


def _stated_matrix(state: State, tests: list[str], grid: Grid) -> tuple[Array, Array, list[Note]]:
    """The correlations of the tests and the outcome, which of them are known, and what that rests on."""
    size = len(tests) + 1
    matrix, stated = np.tile(np.eye(size), (len(grid), 1, 1)), np.eye(size, dtype=bool)
    notes = [assumption("one_sample", "The validities and correlations are taken to come from one sample.")]

    def put(row: int, column: int, values: Array) -> None:
        matrix[:, row, column] = matrix[:, column, row] = values
        stated[row, column] = stated[column, row] = True

    for place, name in enumerate(tests):
        if isinstance(test := state.tests[name], ValidityTest):
            put(place, -1, grid.numbers(test.validity))
    for (first, second), correlation in correlations_among(state, tests).items():
        if (r := correlation.overall if correlation.scores is None else correlation.scores) is not None:
            put(tests.index(first), tests.index(second), grid.numbers(r))
    if by_figures := [name for name in tests if not isinstance(state.tests[name], ValidityTest)]:
        evidence, places = Declared(state, by_figures, frozenset(grid.points)), [*map(tests.index, by_figures), -1]
        implied = np.full((len(grid), len(places), len(places)), np.nan)
        for batch in evidence.batches(by_figures):
            moments = table_moments(batch.joint, by_figures)
            deviations = np.sqrt(np.diagonal(moments, axis1=1, axis2=2))
            implied[batch.points] = ratio(moments, deviations[:, :, None] * deviations[:, None, :])
        for a, b in combinations(range(len(places)), 2):
            put(places[a], places[b], implied[:, a, b])
        notes += evidence.assumptions(intervals=False)
    return matrix, stated, notes
