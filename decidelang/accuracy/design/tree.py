"""A design as a tree: a call, or a test with a tree for each of its results."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array


class Step(NamedTuple):
    """`test` is a column of the patterns, and a result from `cut` up is positive.

    Further cuts of a graded test, from the highest down, are further steps on the negative side. It is given once.
    """

    test: int
    positive: "Tree"
    negative: "Tree"
    cut: int = POSITIVE

    @staticmethod
    def of(test: int, cuts: int, branches: "Sequence[Tree]") -> "Step":
        """`cuts` has a bit for each; `branches` start from the highest. Neighbours that go on alike become one."""
        places = [cut for cut in reversed(range(cuts.bit_length())) if cuts >> cut & 1]
        kept = [at for at in range(len(places)) if branches[at] != branches[at + 1]] or [0]
        step = Step(test, branches[kept[-1]], branches[len(places)], places[kept[-1]])
        for at in reversed(kept[:-1]):
            step = Step(test, branches[at], step, places[at])
        return step

    def branches(self, size: int = 2) -> "list[tuple[int, int, Tree]]":
        """From the highest of a test's `size` results: the lowest and highest of each run, and what follows it."""
        lower = self.negative
        rest = isinstance(lower, Step) and lower.test == self.test and lower.branches(self.cut)
        return [(self.cut, size - 1, self.positive), *(rest or [(0, self.cut - 1, lower)])]


Tree = Step | int


def decide(tree: Tree, patterns: Array) -> Decisions:
    """Past a missing result both branches are followed, and the call stands only if every exit reached agrees."""
    reached = np.zeros((3, len(patterns)), dtype=bool)
    used = np.zeros(patterns.shape[::-1], dtype=bool)
    waiting = [(tree, np.arange(len(patterns)))]
    while waiting:
        node, rows = waiting.pop()
        if isinstance(node, Step):
            used[node.test][rows] = True
            results = patterns.T[node.test][rows]
            waiting.append((node.positive, rows[(results >= node.cut) | (results == MISSING)]))
            waiting.append((node.negative, rows[results < node.cut]))
        else:
            reached[node][rows] = True
    agreed = (reached[POSITIVE] != reached[NEGATIVE]) & ~reached[INCONCLUSIVE]
    return Decisions(np.where(agreed, reached[POSITIVE], np.int8(INCONCLUSIVE)), used.T)


def tests_in(tree: Tree) -> set[int]:
    return {tree.test} | tests_in(tree.positive) | tests_in(tree.negative) if isinstance(tree, Step) else set()
