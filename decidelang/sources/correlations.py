"""Checks that the stated correlations can hold, and works out what they imply."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from decidelang.accuracy.declared_tests import MAX_LINKED, DeclaredTests
from decidelang.accuracy.dependence import (
    Link,
    both_range,
    mixed,
    overall_phi,
    phi_of,
    phi_of_scores,
    phi_range,
    product_of_sds,
)
from decidelang.accuracy.normal_scores import at_fault, is_possible, one_factor
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, warning
from decidelang.core.progress import chunks
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import as_code, figure, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Grid, axes_of, check_size
from decidelang.session.invocation import Invocation
from decidelang.session.state import Correlation, NormedTest, State, ValidityTest
from decidelang.sources.declared_tables import GROUPS, correlations_among, declared_tests, linked_sets, table_mates
from decidelang.sources.score_tests import weighing_costs

MAX_CORRELATED = 60
MAX_LINKED_TABLE = 8
_ANY_BASE_RATE = 0.5
_MOST_COUNTED, _BY_SIMULATION = 100_000, 55
"""Tests times sweep points in about a minute, and how many times as long each takes with more than one factor."""
_MILLISECONDS = 60_000
_MILLISECONDS_A_TEST, _MILLISECONDS_A_PATTERN = (0.08, 2.5), (0.0025, 0.012)
"""That all the tables of a sweep may take, and what each takes with one factor and with more."""


def recheck_correlations(call: Invocation, tests: Sequence[str]) -> None:
    """After tests are declared anew: their correlations stay, so they must still be possible."""
    state = call.state
    measured = [name for name in tests if isinstance(state.tests[name], DataTest)]
    kept = {pair: stated for pair, stated in state.correlations.items() if pair.isdisjoint(measured)}
    if len(kept) < len(state.correlations):
        call.warn("correlations_replaced", "The data replace the correlations declared for these tests.")
        call.update(correlations=kept)
    touched = [pair for pair in correlations_among(call.state, state.tests) if not set(pair).isdisjoint(tests)]
    try:
        check_correlations(call.state, tests)
    except DecideError as error:
        names = " ".join(as_code(name) for name in state.tests if any(name in pair for pair in touched))
        raise DecideError(
            f"A test keeps its correlations when it is declared again, and these no longer hold. {error.message}",
            f"Withdraw them first with `correlate {names} within NA`, and state them again afterwards.",
        ) from None


def check_correlations(state: State, tests: Sequence[str]) -> None:
    """Under a sweep it is enough that they can hold at some point."""
    for pair, stated in correlations_among(state, state.tests).items():
        _check_kind(state, pair, stated)
    for linked in linked_sets(state, tests):
        check_limit(len(linked), MAX_CORRELATED, "tests linked by correlations", "Link fewer tests.")
        largest_table = max(len(table_mates(state, name)) for name in linked)
        remedy = "Put all the tests in one table, or use a smaller one."
        check_limit(largest_table, MAX_LINKED_TABLE, "tests", remedy, "for a `joint` table correlated with other tests")
        grid = _grid(state, linked)
        check_size(len(grid), cells := 2 ** min(len(linked), MAX_LINKED))
        if declared_tests(state, linked, _probes(grid), _ANY_BASE_RATE).possible.any():
            continue
        parts = chunks(len(grid), cells) if len(grid) > 1 else []
        check_tabling(state, linked, grid, len(parts), only_counting=True)
        if not any(declared_tests(state, linked, grid[part], _ANY_BASE_RATE).possible.any() for part in parts):
            error = _why_not(state, declared_tests(state, linked, grid.point(0), _ANY_BASE_RATE), grid.point(0))
            lead = f"This is impossible at every point of the sweep. Take {grid.label(0)}. " if grid.points else ""
            raise DecideError(lead + error.message, error.remedy)


def check_counting(state: State, tests: Sequence[str], grid: Grid) -> None:
    """Refuses a sweep along which counting the positives among correlated tests would take too long."""
    work = 1.0
    for part in declared_tests(state, tests, _probes(grid), _ANY_BASE_RATE).parts if grid.points else ():
        if part.needs_normal_model and len(part.tests) > 3:
            work += len(part.tests) * (len(grid) + _BY_SIMULATION * _simulated(part) * len(_grid(state, part.tests)))
    _check_work(grid, work / _MOST_COUNTED)


def check_tabling(state: State, tests: Sequence[str], grid: Grid, batches: int, only_counting: bool) -> None:
    """Likewise for making their tables: one for each point that differs, in each batch of the grid."""
    work = 1.0
    for part in declared_tests(state, tests, _probes(grid), _ANY_BASE_RATE).parts if grid.points else ():
        if (
            part.links
            and 3 < (size := len(part.tests)) <= MAX_LINKED
            and not (only_counting and part.needs_normal_model)
        ):
            each = np.multiply(size, _MILLISECONDS_A_TEST) + np.multiply(2**size, _MILLISECONDS_A_PATTERN)
            tables = min(len(grid), batches * len(_grid(state, part.tests)))
            work += tables * np.interp(_simulated(part), (0, 1), each)
    _check_work(grid, work / _MILLISECONDS)


def _simulated(part: DeclaredTests) -> float:
    """The share of its matrices that have more than one factor."""
    return float(np.mean([one_factor(matrix) is None for matrix in np.concatenate(part.scores)]))


def _check_work(grid: Grid, minutes: float) -> None:
    most = max(1, int(len(grid) / minutes))
    check_limit(len(grid), most, "sweep points", "Use a coarser sweep, or fewer tests.", "for these correlated tests")


def _probes(grid: Grid) -> Grid:
    return grid[:: max(1, len(grid) // 16)]


def _grid(state: State, tests: Sequence[str]) -> Grid:
    known = weighing_costs(state)
    stated = [*(known[test]._replace(cost=0.0) for test in tests), *correlations_among(state, tests).values()]
    return Grid.crossing(state.axes, axes_of(value for declaration in stated for value in declaration))


def _check_kind(state: State, pair: tuple[str, str], stated: Correlation) -> None:
    by_validity = [name for name in pair if isinstance(state.tests[name], ValidityTest)]
    if by_validity and stated.overall is None and (stated.scores is None or len(by_validity) < 2):
        raise DecideError(
            f"`{by_validity[0]}` is known only by its validity, so it has no correlation within the groups.",
            "Give the correlation over the whole sample, with `overall`; or, if both have validities, with `scores`.",
        )
    if stated.overall is not None and (normed := [name for name in pair if isinstance(state.tests[name], NormedTest)]):
        problem = f"`{normed[0]}` is known only by its spec, so it has no correlation over both groups."
        raise DecideError(problem, "Give the manual's r, with `scores`.")
    if not by_validity and stated.overall is not None and stated.at is None:
        problem = f"The overall correlation of {listing(pair)} needs the base rate of the sample that it came from."
        raise DecideError(problem, "Add it, as in `overall .45 at .3`.")


def _why_not(state: State, declared_set: DeclaredTests, at: Grid) -> DecideError:
    stated = correlations_among(state, declared_set.tests)
    for link in declared_set.links:
        a, b = map(declared_set.positive, link.tests)
        if np.isnan(a + b).any():
            return DecideError("A sensitivity or specificity lies outside 0 to 1.", "Check the values of the sweep.")
        if error := not link.of_scores and _out_of_range(link, stated[link.tests], a, b, at):
            return error
    (part,) = declared_set.parts
    if part.needs_normal_model:
        return not_definite(part.tests, part.scores[np.argmin(is_possible(part.scores)), 0])
    failed = [where for where, table in zip(GROUPS, part.table.groups) if np.isnan(table).any()]
    equal = " (taking each overall correlation to come from the same phi in both groups)"
    return DecideError(
        f"The correlations among {listing(declared_set.tests, most=MAX_LINKED)} cannot all hold together"
        f" {failed[0] if len(failed) == 1 else 'in either group'}"
        f"{equal if any(link.at is not None for link in declared_set.links) else ''}, though each is possible alone.",
        "Two tests that both follow a third closely must agree with each other too, and three tests cannot all"
        " disagree. Weaken a correlation, or state the weaker ones first; `within NA` withdraws one.",
    )


def not_definite(names: Sequence[str], matrix: Array, holds: Callable[[Array], object] = is_possible) -> DecideError:
    """Names as few as are impossible by themselves. A matrix that could not be completed is NaN."""
    known = np.isfinite(matrix).all()
    places = at_fault(matrix, holds) if known else list(range(len(names)))
    pairs = [f"{names[i]} with {names[j]} {figure(matrix[i, j])}" for i, j in combinations(places, 2)]
    return DecideError(
        f"The correlations among {listing(names[place] for place in places)} cannot all hold together"
        f"{f' ({listing(pairs)})' if known and len(places) == 3 else ''}: their matrix is not positive definite.",
        "Look for a mistyped figure, a lost minus sign, or figures from different samples. Two scores that both follow"
        " a third closely must agree with each other too.",
    )


def _out_of_range(link: Link, stated: Correlation, a: Array, b: Array, at: Grid) -> DecideError | None:
    lows, highs = phi_range(a, b)
    wrong = [
        (group, float(phi[0]))
        for group, phi in enumerate(link.phi)
        if phi is not None and not lows[group, 0] - TOLERANCE <= phi[0] <= highs[group, 0] + TOLERANCE
    ]
    if not wrong:
        return None
    pair = listing(link.tests)
    if stated.overall is not None and link.at is not None:
        equal = _range(*(overall_phi(a, b, end, link.at) for end in (lows.max(0), highs.min(0))))
        free = _range(*(phi_of(mixed(a, link.at), mixed(b, link.at), mixed(end, link.at)) for end in both_range(a, b)))
        unequal = f" With a different phi in each group (`present` and `absent`) it can run {free}."
        return DecideError(
            f"{pair} cannot have an overall correlation of {figure(at.numbers(stated.overall)[0], 6)} at a base rate of"
            f" {percent(link.at[0], 4)}: assuming the same phi in both groups, it can run {equal}.",
            f"Check the correlation, and the base rate of its sample (`at`).{unequal if free != equal else ''}",
        )
    (group, stated_phi), within = wrong[0], stated.present == stated.absent
    possible = _range(lows.max(0), highs.min(0)) if within else _range(lows[group], highs[group])
    return DecideError(
        f"{pair} cannot have a correlation of {figure(stated_phi, 6)}"
        f" {'within each group' if within else GROUPS[group]}: with their figures it can run {possible}.",
        "Tests that are positive at different rates cannot agree on everyone. Give a value in that range; for a"
        " manual's r between scores use `scores`, and for phi over a whole sample `overall`.",
    )


def _range(low: Array, high: Array) -> str:
    """Rounded inwards, so that either end can be typed back in."""
    if not high[0] - low[0] > 1e-3:
        return f"from {figure(low[0], 10)} to {figure(high[0], 10)}"
    ends = math.ceil(low[0] * 1e4 - 1e-6) / 1e4, math.floor(high[0] * 1e4 + 1e-6) / 1e4
    return f"from {figure(ends[0], 4)} to {figure(ends[1], 4)}"


def _unswept(state: State, tests: Sequence[str]) -> Iterator[tuple[Sequence[str], DeclaredTests]]:
    """The linked sets of these tests that follow no sweep, and their tables."""
    for linked in linked_sets(state, tests):
        if not _grid(state, linked).points:
            yield linked, declared_tests(state, linked, Grid(), _ANY_BASE_RATE)


def idle_notes(state: State, tests: Sequence[str]) -> list[Note]:
    return [
        warning("idle_correlation", f"{test} never varies {where}, so a correlation there has no effect.")
        for linked, declared_set in _unswept(state, tests)
        for test in linked
        for where, (positive,) in zip(GROUPS, declared_set.positive(test))
        if test in tests and not product_of_sds(positive, positive)
    ]


def implied_correlations(state: State) -> Table:
    """Each linked pair's phi within the groups and, given a base rate, overall. Swept sets are left out."""
    rows = []
    for linked, declared_set in _unswept(state, list(state.tests)):
        (part,), stated = declared_set.parts, correlations_among(state, linked)
        for pair in combinations(linked, 2):
            a, b = map(declared_set.positive, pair)
            if part.needs_normal_model:
                r = part.scores[:, :, part.tests.index(pair[0]), part.tests.index(pair[1])]
                both = a * b + phi_of_scores(a, b, r) * product_of_sds(a, b)
            else:
                both = np.stack(part.table.margin(pair).groups)[..., 0]
            if any(isinstance(state.tests[name], NormedTest) for name in pair):
                both[0] = np.nan
            present, absent = phi_of(a, b, both)[:, 0].round(12)
            row = {"pair": " ".join(pair), "present": present, "absent": absent}
            if isinstance(state.base_rate, float):
                rate = np.array(state.base_rate)
                row["overall"] = phi_of(mixed(a, rate), mixed(b, rate), mixed(both, rate))[0].round(12)
            rows.append(row | {"phi": "stated" if pair in stated else "implied"})
    return Table.from_rows(rows)
