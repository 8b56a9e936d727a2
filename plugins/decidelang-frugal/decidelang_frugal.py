"""Fast-and-frugal trees as a rule for decidelang."""

from itertools import product

import numpy as np

from decidelang import NEGATIVE, POSITIVE, Costs, DecideError, Decisions, Fitted, Joint, hookimpl, rule

MAX_LEVELS = 8
_DECIMALS = 9
_WORDS = {POSITIVE: "positive", NEGATIVE: "negative"}
_EITHER = 2
"""The exit of a tree's last test, whose result is the call."""


def _walk(results: np.ndarray, exits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calls, and whether each level is reached. Levels are the first axis; an exit ends the testing."""
    calls, reached = results[0], [np.ones(results[0].shape, dtype=bool)]
    for result, end in zip(results[1:], exits):
        reached.append(reached[-1] & (calls != end) & (end != _EITHER))
        calls = np.where(reached[-1], result, calls)
    return calls, np.array(reached)


@rule(batched=True, example="combine frugal A B C")
def frugal(train: Joint, costs: Costs, levels: int = 4) -> Fitted:
    """A fast-and-frugal tree: up to `levels` tests in a fixed order, with a way out after each.

    Tests are ranked by Youden's index. Of every length and every choice of exits, the tree with the least loss is
    kept; ties go to fewer tests.
    """
    if type(levels) is not int or not 1 <= levels <= MAX_LEVELS:
        raise DecideError(
            f"`frugal` needs a whole number of levels, from 1 to {MAX_LEVELS}.", "Write it as `frugal(levels = 3)`."
        )
    ranked = np.argsort(-train.validity("youden").round(_DECIMALS), axis=-1, kind="stable")
    ranked = np.moveaxis(ranked, -1, 0)[:levels]
    results, everyone = train.patterns.T.astype(np.int8)[ranked], train.with_target + train.without_target
    missed, alarmed = train.with_target * costs.miss[..., None], train.without_target * costs.false_alarm[..., None]

    def tests_and_loss(exits: list[int]) -> tuple[np.ndarray, np.ndarray]:
        calls, reached = _walk(results, np.array(exits))
        return (everyone * reached.sum(0)).sum(-1), np.where(calls == POSITIVE, alarmed, missed).sum(-1)

    trees = [
        [*exits, *[_EITHER] * (len(ranked) - early)]
        for early in range(len(ranked))
        for exits in product((NEGATIVE, POSITIVE), repeat=early)
    ]
    faults = np.stack([*map(tests_and_loss, trees)], axis=-1).round(_DECIMALS)
    best = np.transpose(trees)[:, np.lexsort(faults)[..., 0]]

    def decide(patterns: np.ndarray) -> Decisions:
        calls, reached = _walk(patterns.T.astype(np.int8)[ranked], best[..., None])
        used = [(reached & (ranked == test)[..., None]).any(0) for test in range(len(train.tests))]
        return Decisions(calls, np.stack(used, axis=-1))

    def describe() -> str:
        names, ends = [train.tests[test] for test in ranked], best[best != _EITHER]
        steps = [f"if {name} is {_WORDS[end]}, stop and say so" for name, end in zip(names, ends)]
        return "; otherwise, ".join([*steps, f"follow {names[len(ends)]}"])

    return Fitted(decide, describe)


@hookimpl
def decidelang_rules() -> list[object]:
    return [frugal]
