"""Says which tests are correlated, what maximum entropy filled in, and what rests on independence."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from decidelang.accuracy.declared_tests import DeclaredTests
from decidelang.accuracy.dependence import Link, connected
from decidelang.core.notes import Note, assumption, method
from decidelang.core.words import figure, listing, percent
from decidelang.language.sweeps import Figure, Swept
from decidelang.session.state import Correlation, State
from decidelang.sources.declared_tables import correlations_among

GROUPS = ("among people with the condition", "among people without the condition")
_MOST_TOLD = 6


def _tied(declared_set: DeclaredTests, group: int) -> list[tuple[str, ...]]:
    pairs = [link.tests for link in declared_set.links if link.phi[group] is not None]
    return [*(block.tests for block in declared_set.blocks), *pairs]


def independent_sets(declared_set: DeclaredTests, tests: Sequence[str], group: int) -> list[list[str]]:
    """The tests in sets that are independent of one another in one group."""
    sets = [[test for test in tests if test in members] for members in connected(_tied(declared_set, group))]
    return sorted(filter(None, sets), key=lambda members: tests.index(members[0]))


def dependence_notes(state: State, declared_set: DeclaredTests, tests: Sequence[str]) -> list[Note]:
    if len(tests) < 2:
        return []
    return [*stated_notes(state, declared_set), *_filled_in(declared_set, tests), *_independence(declared_set, tests)]


def stated_notes(state: State, declared_set: DeclaredTests, equal_phi: bool = True) -> list[Note]:
    """The correlations, with pairs that were given the same one told together."""
    stated = correlations_among(state, declared_set.tests)
    alike: dict[str, list[tuple[str, str]]] = {}
    for link in declared_set.links:
        alike.setdefault(_described(stated[link.tests], link if equal_phi else None), []).append(link.tests)
    told = [f"{_pairs(pairs)}, {words}" for words, pairs in alike.items()]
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


def _filled_in(declared_set: DeclaredTests, tests: Sequence[str]) -> list[Note]:
    pairs: dict[tuple[str, str], None] = {}
    beyond_pairs = False
    for group in (0, 1):
        tied = [set(members) for members in _tied(declared_set, group)]
        for members in independent_sets(declared_set, tests, group):
            pairs |= {pair: None for pair in combinations(members, 2) if not any(set(pair) <= own for own in tied)}
            beyond_pairs |= len(members) > 2 and not any(set(members) <= own for own in tied)
    parts = [f"the correlation of {_pairs(list(pairs))}"] if pairs else []
    parts += ["how three or more tests go together"] if beyond_pairs else []
    if not parts:
        return []
    text = f"Maximum entropy filled in {', and '.join(parts)}."
    return [(assumption if pairs else method)("filled_in", text)]


def _independence(declared_set: DeclaredTests, tests: Sequence[str]) -> list[Note]:
    present, absent = (independent_sets(declared_set, tests, group) for group in (0, 1))
    cases = [(present, "within each group")] if present == absent else zip((present, absent), GROUPS)
    return [
        assumption(
            "independence",
            f"{listing(members[0] if len(members) == 1 else '(' + ', '.join(members) + ')' for members in sets)} are"
            f" assumed independent {where}.",
            "Tests with no stated link are assumed to be independent within each group.",
        )
        for sets, where in cases
        if len(sets) > 1
    ]
