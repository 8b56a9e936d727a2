"""Turns declared figures into numbers at the points of a sweep."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from decidelang.accuracy.declared_tests import Block, DeclaredTests
from decidelang.accuracy.dependence import Link, connected, within_phi
from decidelang.core.errors import DecideError
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.state import Correlation, FigureTest, State, StatedTable, TableTest
from decidelang.stats.arithmetic import shares


def declared_base_rate(state: State) -> Figure:
    if state.base_rate is None:
        remedy = "Say what share of the people tested have the target, as in `base_rate 10%`."
        raise DecideError("No base rate is declared, and what a result means depends on it.", remedy)
    return state.base_rate


def declared_tests(state: State, tests: Sequence[str], at: Grid, base_rate: Figure) -> DeclaredTests:
    """The tests, with any others that correlations link them to."""
    blocks: dict[tuple[str, ...], Block] = {}
    for name in dict.fromkeys([*tests, *(test for linked in linked_sets(state, tests) for test in linked)]):
        test = state.tests[name]
        if isinstance(test, FigureTest):
            blocks[(name,)] = _from_figures(name, test, at)
        elif isinstance(test, TableTest):
            table = standing_part(state, test.table)
            present, absent = np.broadcast_to(shares(table.cells)[:, None], (2, len(at), table.cells.shape[1]))
            blocks[table.tests] = Block(table.tests, present, absent, table.cells if table.counted else None)
    unlinked = DeclaredTests(at.numbers(base_rate), tuple(blocks.values()))
    links = [_link(unlinked, pair, stated, at) for pair, stated in correlations_among(state, unlinked.tests).items()]
    return replace(unlinked, links=tuple(links))


def correlations_among(state: State, tests: Collection[str]) -> dict[tuple[str, str], Correlation]:
    """What is stated about pairs of these tests, each pair in the order of declaration."""
    found = {}
    for pair, stated in state.correlations.items():
        if all(test in tests for test in pair):
            first, second = (test for test in state.tests if test in pair)
            found[first, second] = stated
    return found


def linked_sets(state: State, tests: Sequence[str]) -> list[list[str]]:
    """The sets of tests that correlations tie to any of `tests`, directly or through other tests and their tables."""
    if not state.correlations:
        return []
    declared = [name for name, test in state.tests.items() if isinstance(test, FigureTest | TableTest)]
    pairs = list(correlations_among(state, declared))
    correlated = {test for pair in pairs for test in pair}
    tables = [standing_part(state, t.table).tests for n in correlated if isinstance(t := state.tests[n], TableTest)]
    sets = [members for members in connected([*tables, *pairs]) if not members.isdisjoint(tests)]
    return sorted(
        ([name for name in declared if name in members] for members in sets), key=lambda s: declared.index(s[0])
    )


def _link(declared_set: DeclaredTests, pair: tuple[str, str], stated: Correlation, at: Grid) -> Link:
    if stated.overall is None or stated.at is None:
        present, absent = (None if phi is None else at.numbers(phi) for phi in (stated.present, stated.absent))
        return Link(pair, (present, absent))
    rate = at.numbers(stated.at)
    within = within_phi(
        declared_set.positive(pair[0]), declared_set.positive(pair[1]), at.numbers(stated.overall), rate
    )
    return Link(pair, (within, within), rate)


def standing_part(state: State, table: StatedTable) -> StatedTable:
    """A stated table without those of its tests that have since been declared anew."""
    standing = [getattr(state.tests.get(name), "table", None) is table for name in table.tests]
    cube = table.cells.reshape(2, *[2] * len(standing)).sum(
        tuple(1 + place for place, kept in enumerate(standing) if not kept)
    )
    return StatedTable(
        tuple(name for name, kept in zip(table.tests, standing) if kept), cube.reshape(2, -1), table.counted
    )


def _from_figures(name: str, test: FigureTest, at: Grid) -> Block:
    figures = np.stack([at.numbers(test.sens), at.numbers(test.spec)])
    sens, spec = np.where(np.abs(figures - 0.5) <= 0.5 + 1e-12, figures.clip(0, 1), np.nan)
    return Block((name,), np.column_stack([sens, 1 - sens]), np.column_stack([1 - spec, spec]))


def counted_table(state: State, tests: Sequence[str]) -> StatedTable | None:
    """The one table of counts that holds all these tests, if there is one."""
    first = state.tests[tests[0]]
    if isinstance(first, TableTest) and first.table.counted:
        table = standing_part(state, first.table)
        return table if set(tests) <= set(table.tests) else None
    return None
