"""Fast-and-frugal trees as a rule for decidelang."""

from itertools import product
from typing import NamedTuple

import numpy as np

from decidelang import NEGATIVE, POSITIVE, Costs, DecideError, Decisions, Fitted, Joint, hookimpl, rule

MAX_LEVELS = 8
_DECIMALS = 9
_WORDS = {POSITIVE: "positive", NEGATIVE: "negative"}


class Tree(NamedTuple):
    """The tests in order and, for each but the last, the result that ends the testing. The last result is the call."""

    tests: list[int]
    exits: tuple[int, ...]

    def decide(self, patterns: np.ndarray) -> Decisions:
        calls, used = np.zeros(len(patterns), dtype=np.int8), np.zeros(patterns.shape, dtype=bool)
        waiting = np.ones(len(patterns), dtype=bool)
        for level, test in enumerate(self.tests):
            used[:, test], calls[waiting] = waiting, patterns[waiting, test]
            if level < len(self.exits):
                waiting &= calls != self.exits[level]
        return Decisions(calls, used)

    def written(self, names: tuple[str, ...]) -> str:
        steps = [f"if {names[test]} is {_WORDS[end]}, stop and say so" for test, end in zip(self.tests, self.exits)]
        return "; otherwise, ".join([*steps, f"follow {names[self.tests[-1]]}"])


@rule(example="combine frugal A B C")
def frugal(train: Joint, costs: Costs, levels: int = 4) -> Fitted:
    """A fast-and-frugal tree: up to `levels` tests in a fixed order, with a way out after each.

    Tests are ranked by Youden's index. Of every length and every choice of exits, the tree with the least loss is
    kept; ties go to fewer tests.
    """
    if type(levels) is not int or not 1 <= levels <= MAX_LEVELS:
        raise DecideError(
            f"`frugal` needs a whole number of levels, from 1 to {MAX_LEVELS}.", "Write it as `frugal(levels = 3)`."
        )
    ranked = np.argsort(-train.validity("youden").round(_DECIMALS), kind="stable")[:levels].tolist()
    seen = train.present + train.absent > 0
    patterns, present, absent = train.patterns[seen], train.with_target[seen], train.without_target[seen]

    def loss_and_tests(tree: Tree) -> tuple[float, float]:
        calls, used = tree.decide(patterns)
        loss = np.where(calls == POSITIVE, absent * costs.false_alarm, present * costs.miss).sum()
        return round(float(loss), _DECIMALS), round(float(((present + absent) @ used).sum()), _DECIMALS)

    trees = [
        Tree(ranked[: early + 1], exits)
        for early in range(len(ranked))
        for exits in product((NEGATIVE, POSITIVE), repeat=early)
    ]
    best = min(trees, key=loss_and_tests)
    return Fitted(best.decide, lambda: best.written(train.tests))


@hookimpl
def decidelang_rules() -> list[object]:
    return [frugal]
