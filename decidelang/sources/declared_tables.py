"""Turns declared figures into numbers at the points of a sweep."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import DeclaredTests
from decidelang.accuracy.dependence import Link, connected, within_phi
from decidelang.accuracy.published import Share, draw_of_shares
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, assumption
from decidelang.engine.intervals import Limits
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.state import Correlation, DeclaredTest, FigureTest, State, Stated, StatedTable, TableTest, Test


def declared_base_rate(state: State) -> Figure:
    if state.base_rate is None:
        remedy = "Say what share of the people tested have the condition, as in `base_rate 10%`."
        raise DecideError("No base rate is declared, and what a result means depends on it.", remedy)
    return state.base_rate


def stated_with_links(state: State, tests: Sequence[str], at: Grid) -> dict[str, Stated]:
    """What is stated of the tests, and of any others that correlations link them to."""
    names = dict.fromkeys([*tests, *(test for linked in linked_sets(state, tests) for test in linked)])
    declared = {name: state.tests[name] for name in names}
    return {name: t.stated(name, state.tests, at) for name, t in declared.items() if isinstance(t, DeclaredTest)}


def table_mates(state: State, name: str) -> tuple[str, ...]:
    """The tests whose results are stated in one table with this one's, itself included."""
    test = state.tests[name]
    first = Grid({axis: values[:1] for axis, values in state.axes.items()})
    return test.stated(name, state.tests, first).block.tests if isinstance(test, DeclaredTest) else (name,)


def declared_tests(state: State, tests: Sequence[str], at: Grid, base_rate: Figure) -> DeclaredTests:
    """The tests, with any others that correlations link them to."""
    blocks = {each.block.tests: each.block for each in stated_with_links(state, tests, at).values()}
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
    declared = [name for name, test in state.tests.items() if isinstance(test, DeclaredTest)]
    pairs = list(correlations_among(state, declared))
    correlated = {test for pair in pairs for test in pair}
    tables = [table_mates(state, name) for name in correlated]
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


def counted_table(state: State, tests: Sequence[str]) -> StatedTable | None:
    """The one table of counts that holds all these tests, if there is one."""
    first = state.tests[tests[0]]
    if isinstance(first, TableTest) and first.table.counted:
        table = first.table.standing(state.tests)
        return table if set(tests) <= set(table.tests) else None
    return None


PUBLISHED = Method(
    "Published uncertainty",
    "Each published sensitivity and specificity was drawn many times, independently, from the distribution whose"
    " quantiles are the ends of Wilson's interval. Its size was that of the study or else, on each side of the"
    " estimate, the size that gives back the published 95% interval. Every figure was worked out in each draw, and has"
    " a percentile interval.",
)


class PublishedTest(NamedTuple):
    """`cases` and `controls` are each a number of people, the interval of that side's figure, or None if exact."""

    sens: Figure
    spec: Figure
    cases: Figure | Limits | None
    controls: Figure | Limits | None
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        block = FigureTest(self.sens, self.spec).stated(name, tests, at).block
        present, absent, shares, notes = block.present, block.absent, [], []
        for word, estimate, size in (("sens", present[0, 0], self.cases), ("spec", absent[0, 1], self.controls)):
            if isinstance(size, tuple):
                shares.append(Share.within(estimate, *size))
                continue
            people = at.numbers(np.inf if size is None else size)
            present = np.where(people[:, None] >= 1, present, np.nan)
            shares.append(Share(estimate, people[0], people[0]))
            if size is None:
                notes.append(assumption(f"half_exact:{name}", f"The {word} of {name} is taken as exact."))
        return Stated(replace(block, present=present, draw=draw_of_shares(*shares)), tuple(notes), (PUBLISHED,))
