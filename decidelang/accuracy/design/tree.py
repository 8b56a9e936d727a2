"""A design as a tree: a call, or a test with a tree for each of its results."""

from typing import NamedTuple

import numpy as np

from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions
from decidelang.core.vector import NEGATIVE, POSITIVE, Array


class Step(NamedTuple):
    """`test` is a column of the patterns."""

    test: int
    positive: "Tree"
    negative: "Tree"


Tree = Step | int


def decide(tree: Tree, patterns: Array) -> Decisions:
    """Past a missing result both branches are followed, and the call stands only if every exit reached agrees."""
    reached = np.zeros((3, len(patterns)), dtype=bool)
    used = np.zeros(patterns.shape[::-1], dtype=bool)
    may_be_positive, may_be_negative = patterns.T != NEGATIVE, patterns.T != POSITIVE
    waiting = [(tree, np.arange(len(patterns)))]
    while waiting:
        node, rows = waiting.pop()
        if isinstance(node, Step):
            used[node.test][rows] = True
            waiting.append((node.positive, rows[may_be_positive[node.test][rows]]))
            waiting.append((node.negative, rows[may_be_negative[node.test][rows]]))
        else:
            reached[node][rows] = True
    agreed = (reached[POSITIVE] != reached[NEGATIVE]) & ~reached[INCONCLUSIVE]
    return Decisions(np.where(agreed, reached[POSITIVE], np.int8(INCONCLUSIVE)), used.T)


def tests_in(tree: Tree) -> set[int]:
    return {tree.test} | tests_in(tree.positive) | tests_in(tree.negative) if isinstance(tree, Step) else set()
