"""Turns declared figures into numbers at the points of a sweep."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import MAX_LINKED, DeclaredTests
from decidelang.accuracy.dependence import Link, connected, within_phi
from decidelang.accuracy.published import Share, draw_of_shares
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, method
from decidelang.core.vector import Array
from decidelang.core.words import figure, listing, percent
from decidelang.engine.intervals import Limits
from decidelang.language.sweeps import Figure, Grid, Swept
from decidelang.session.state import Correlation, DeclaredTest, FigureTest, State, Stated, StatedTable, TableTest, Test
from decidelang.sources.score_tests import ScoreTest, weighing_costs

GROUPS = ("among people with the condition", "among people without the condition")
_MOST_TOLD = 6


def declared_base_rate(state: State) -> Figure:
    if state.base_rate is None:
        remedy = "Say what share of the people tested have the condition, as in `base_rate 10%`."
        raise DecideError("No base rate is declared, and what a result means depends on it.", remedy)
    return state.base_rate


def stated_with_links(state: State, tests: Sequence[str], at: Grid) -> dict[str, Stated]:
    """What is stated of the tests, and of any others that correlations link them to."""
    names = dict.fromkeys([*tests, *(test for linked in bearing_sets(state, tests) for test in linked)])
    known = weighing_costs(state)
    return {name: t.stated(name, known, at) for name in names if isinstance(t := known[name], DeclaredTest)}


def table_mates(state: State, name: str) -> tuple[str, ...]:
    """The tests whose results are stated in one table with this one's, itself included."""
    test = state.tests[name]
    return (
        test.stated(name, state.tests, state.start_of_sweep).block.tests if isinstance(test, DeclaredTest) else (name,)
    )


def declared_tests(state: State, tests: Sequence[str], at: Grid, base_rate: Figure) -> DeclaredTests:
    """The tests, with any others that correlations link them to."""
    blocks = {each.block.tests: each.block for each in stated_with_links(state, tests, at).values()}
    unlinked = DeclaredTests(at.numbers(base_rate), tuple(blocks.values()))
    stated = correlations_among(state, unlinked.tests)
    return replace(unlinked, links=tuple(_link(state, unlinked, pair, own, at) for pair, own in stated.items()))


def correlations_among(state: State, tests: Collection[str]) -> dict[tuple[str, str], Correlation]:
    """What is stated about pairs of these tests, each pair in the order of declaration."""
    place, found = {test: n for n, test in enumerate(state.tests) if test in tests}, {}
    for pair, stated in state.correlations.items():
        first, second = pair
        if first in place and second in place:
            found[(first, second) if place[first] < place[second] else (second, first)] = stated
    return found


def linked_sets(state: State, tests: Sequence[str]) -> list[list[str]]:
    """The sets of tests that correlations tie to any of `tests`, directly or through other tests and their tables."""
    if not state.correlations:
        return []
    declared = [name for name, test in state.tests.items() if isinstance(test, DeclaredTest)]
    pairs = list(correlations_among(state, declared))
    correlated = {test for pair in pairs for test in pair}
    tables = [table_mates(state, name) for name in correlated]
    return _in_order((members for members in connected([*tables, *pairs]) if not members.isdisjoint(tests)), declared)


def _in_order(sets: Iterable[Collection[str]], tests: Sequence[str]) -> list[list[str]]:
    """The sets with only these tests, and in their order."""
    kept = ([test for test in tests if test in members] for members in sets)
    return sorted(filter(None, kept), key=lambda members: tests.index(members[0]))


def bearing_sets(state: State, tests: Sequence[str]) -> list[list[str]]:
    """The linked sets, less the tests that have no bearing on these.

    Under the normal model, tests whose correlations are all stated owe nothing to the rest of their battery.
    """
    found = []
    for linked in linked_sets(state, tests):
        asked, stated = [test for test in linked if test in tests], correlations_among(state, linked)
        normal = len(linked) > MAX_LINKED or all(each.scores is not None for each in stated.values())
        alone = normal and all(len(table_mates(state, test)) == 1 for test in linked)
        found.append(asked if alone and all(pair in stated for pair in combinations(asked, 2)) else linked)
    return found


def turned(state: State, pair: Sequence[str], at: Grid) -> Array:
    """-1 where one of two scores is positive when high and the other when low, as their means tell; otherwise 1."""
    signs = [test.curves(at).sign for name in pair if isinstance(test := state.tests[name], ScoreTest)]
    return signs[0] * signs[1] if len(signs) == 2 else np.ones(len(at))


def _link(state: State, declared_set: DeclaredTests, pair: tuple[str, str], stated: Correlation, at: Grid) -> Link:
    if stated.scores is not None:
        r = at.numbers(stated.scores) * turned(state, pair, at)
        return Link(pair, (r, r), of_scores=True)
    if stated.overall is None or stated.at is None:
        present, absent = (None if phi is None else at.numbers(phi) for phi in (stated.present, stated.absent))
        return Link(pair, (present, absent))
    rate, (first, second) = at.numbers(stated.at), map(declared_set.positive, pair)
    within = within_phi(first, second, at.numbers(stated.overall), rate)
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


def _tied(declared_set: DeclaredTests, group: int) -> list[set[str]]:
    """The tests of each stated table, and each pair with a stated correlation in one group."""
    pairs = [link for link in declared_set.links if link.phi[group] is not None]
    return [set(each.tests) for each in declared_set.blocks] + [set(each.tests) for each in pairs]


def independent_sets(declared_set: DeclaredTests, tests: Sequence[str]) -> list[list[list[str]]]:
    """For each group, the tests in sets that are independent of one another."""
    return [_in_order(connected(_tied(declared_set, group)), tests) for group in (0, 1)]


def dependence_notes(state: State, declared_set: DeclaredTests, tests: Sequence[str]) -> Iterator[Note]:
    """What is stated, what is filled in, and what is taken to be independent."""
    if len(tests) < 2:
        return
    yield from stated_notes(state, declared_set)
    present, absent = independent_sets(declared_set, tests)
    unstated, beyond_pairs = dict[tuple[str, str], None](), False
    for group, sets in enumerate((present, absent)):
        tied = _tied(declared_set, group)
        known = {frozenset(pair) for own in tied for pair in combinations(own, 2)}
        for members in sets:
            unstated |= {pair: None for pair in combinations(members, 2) if frozenset(pair) not in known}
            beyond_pairs |= len(members) > 2 and not any(own.issuperset(members) for own in tied)
    filled = [f"the correlation of {_pairs(list(unstated))}"] if unstated else []
    filled += ["how three or more tests go together"] if beyond_pairs else []
    if filled:
        kind = assumption if unstated else method
        yield kind("filled_in", f"A model of normal scores filled in {', and '.join(filled)}.")
    caption = "Tests with no stated link are assumed to be independent within each group."
    for sets, where in [(present, "within each group")] if present == absent else zip((present, absent), GROUPS):
        if len(sets) > 1:
            who = listing(members[0] if len(members) == 1 else f"({', '.join(members)})" for members in sets)
            yield assumption("independence", f"{who} are assumed independent {where}.", caption)


def stated_notes(state: State, declared_set: DeclaredTests, equal_phi: bool = True) -> list[Note]:
    """The correlations, with pairs that were given the same one told together."""
    stated = correlations_among(state, declared_set.tests)
    alike: dict[str, list[tuple[str, str]]] = {}
    for link in declared_set.links:
        alike.setdefault(_described(stated[link.tests], link if equal_phi else None), []).append(link.tests)
    told = [f"{_pairs(pairs)}, {words}" for words, pairs in alike.items()]
    if len(told) > 3 and all(isinstance(each.scores, float) for each in stated.values()):
        low, *_, high = sorted(each.scores for each in stated.values() if isinstance(each.scores, float))
        told = [f"{_pairs(list(stated))}, r from {_phi(low)} to {_phi(high)} between scores within each group"]
    more = [f"and {len(told) - _MOST_TOLD} more, which `show` lists"] if len(told) > _MOST_TOLD else []
    return [assumption("correlated", f"Correlated: {'; '.join(told[:_MOST_TOLD] + more)}.")] if told else []


def _pairs(pairs: Sequence[tuple[str, str]]) -> str:
    tests = list(dict.fromkeys(test for pair in pairs for test in pair))
    if len(pairs) == len(tests) * (len(tests) - 1) // 2 > 1:
        return f"each pair of {listing(tests, most=16)}"
    return listing((f"{first} with {second}" for first, second in pairs), most=_MOST_TOLD)


def _phi(value: Figure) -> str:
    return "as swept" if isinstance(value, Swept) else figure(value, 4)


def _described(stated: Correlation, link: Link | None) -> str:
    if stated.scores is not None:
        return f"r {_phi(stated.scores)} between scores within each group"
    if stated.overall is not None and stated.at is not None:
        rate = "the swept base rate" if isinstance(stated.at, Swept) else f"a base rate of {percent(stated.at, 4)}"
        overall = f"overall phi {_phi(stated.overall)} at {rate}"
        if link is None or (within := link.phi[0]) is None:
            return overall
        met = figure(round(float(within[0]), 12)) if (within == within[0]).all() and np.isfinite(within[0]) else ""
        return f"{overall}, assumed to come from the same phi in both groups{met and f' ({met})'}"
    if stated.present is not None and stated.present == stated.absent:
        return f"phi {_phi(stated.present)} within each group"
    sides = zip((stated.present, stated.absent), ("with the condition", "without the condition"))
    return "phi " + " and ".join(f"{_phi(phi)} {side}" for phi, side in sides if phi is not None)
