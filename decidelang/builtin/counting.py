"""Rules that count positive results or follow one test."""

from typing import Any

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint, check_validity
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
from decidelang.core.errors import DecideError, NotApplicable, unknown
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.core.words import as_code, counted
from decidelang.plugin.rule import rule

_TIES = {"positive": POSITIVE, "negative": NEGATIVE, "inconclusive": INCONCLUSIVE}


def by_validity(train: Joint, by: str) -> Array:
    """The tests' positions from most to least valid; equal validities go to the first named."""
    validity, order = train.validity(by).copy(), []
    for _ in train.tests:
        best = np.argmax(validity >= validity.max(-1, keepdims=True) - TOLERANCE, axis=-1)[..., None]
        np.put_along_axis(validity, best, -np.inf, axis=-1)
        order.append(best)
    return np.concatenate(order, axis=-1)


def agreed(one_way: Array, other_way: Array) -> Array:
    """The call where the missing results could not change it, and inconclusive where they could."""
    return np.where(one_way == other_way, one_way, np.int8(INCONCLUSIVE))


def _vote_learns(tests: int, tie: str = "best", **_: Any) -> bool:
    return tests % 2 == 0 and tie == "best"


@rule(learns=_vote_learns, batched=True, handles_missing=True, example="combine vote A B C")
def vote(train: Joint, costs: Costs, tie: str = "best", by: str = "phi") -> Fitted:
    """Positive when most tests are positive.

    A tie goes to the most valid test, or is called "positive", "negative" or "inconclusive" if `tie` says so.
    Validity is "phi", "accuracy" or "youden".
    """
    if tie not in ("best", *_TIES):
        raise unknown("way to settle a tie", str(tie), ["best", *_TIES])
    check_validity(by)
    tests = len(train.tests)
    best = by_validity(train, by)[..., 0] if _vote_learns(tests, tie) else None

    def count(results: Array) -> Array:
        twice = 2 * results.sum(1, dtype=np.int16)
        tied = _TIES.get(tie, NEGATIVE) if best is None else results.T[best]
        return np.where(twice == tests, tied, twice > tests).astype(np.int8)

    def decide(patterns: Array) -> Array:
        return agreed(count(patterns == POSITIVE), count(patterns != NEGATIVE))

    if best is None:
        return Fitted(decide)
    most = f"positive when most of the {tests} tests are"
    return Fitted(decide, lambda: f"{most}; a tie goes to {as_code(train.tests[int(best)])}")


@rule(learns=lambda tests, **_: tests > 1, batched=True, handles_missing=True, example="combine ttb A B C")
def ttb(train: Joint, costs: Costs, by: str = "phi") -> Fitted:
    """Take the best: positive when the most valid test is, and no other test is given.

    Validity is "phi" (the correlation with the outcome at the base rate), "accuracy" or "youden". Where the best test
    has no result, the next best is read.
    """
    order = by_validity(train, by)

    def decide(patterns: Array) -> Decisions:
        calls = np.full((*order.shape[:-1], len(patterns)), INCONCLUSIVE, dtype=np.int8)
        used = np.zeros((*calls.shape, len(train.tests)), dtype=bool)
        for test in np.moveaxis(order, -1, 0):
            waiting = calls == INCONCLUSIVE
            if not waiting.any():
                break
            used |= waiting[..., None] & (np.arange(len(train.tests)) == test[..., None, None])
            calls = np.where(waiting, patterns.T[test], calls)
        return Decisions(calls, used)

    def describe() -> str:
        names = [as_code(train.tests[test]) for test in order]
        if (train.patterns == MISSING).any() and len(names) > 1:
            return f"follow {names[0]}; where it has no result, {', then '.join(names[1:])}"
        return f"follow {names[0]}, the most valid test"

    return Fitted(decide, describe)


def _until_settled(patterns: Array, needed: int) -> Decisions:
    """Read the tests in order until `needed` are positive, or too few remain for that."""
    positives = (patterns == POSITIVE).cumsum(1, dtype=np.int8)
    negatives = (patterns == NEGATIVE).cumsum(1, dtype=np.int8)
    reached, lost = positives >= needed, negatives > patterns.shape[1] - needed
    used = np.ones(patterns.shape, dtype=bool)
    used[:, 1:] = ~(reached | lost)[:, :-1]
    return Decisions(agreed(reached[:, -1], ~lost[:, -1]), used)


@rule(name="any", learns=False, batched=True, handles_missing=True, example="combine any A B")
def any_positive(train: Joint, costs: Costs) -> Fitted:
    """Positive when any test is (testing in parallel); testing stops at the first positive."""
    return Fitted(lambda patterns: _until_settled(patterns, 1))


@rule(name="all", learns=False, batched=True, handles_missing=True, example="combine all A B")
def all_positive(train: Joint, costs: Costs) -> Fitted:
    """Positive when every test is (testing in series); testing stops at the first negative."""
    return Fitted(lambda patterns: _until_settled(patterns, len(train.tests)))


@rule(learns=False, batched=True, handles_missing=True, example="combine at_least(2) A B C")
def at_least(train: Joint, costs: Costs, k: int) -> Fitted:
    """Positive when at least k tests are; testing stops once the answer is fixed."""
    if type(k) is not int or k < 1:
        raise DecideError("`at_least` needs a whole number of tests, from 1 up.", "Write it as `at_least(2)`.")
    if k > len(train.tests):
        problem = f"`at_least({k})` could never be positive with {counted(len(train.tests), 'test')}."
        raise NotApplicable(problem, "Name more tests, or ask for fewer.")
    return Fitted(lambda patterns: _until_settled(patterns, k))


@rule(learns=False, batched=True, min_tests=3, max_tests=3, example="combine tiebreak A B C")
def tiebreak(train: Joint, costs: Costs) -> Fitted:
    """The first two tests decide when they agree; only when they disagree is the third given, and it decides."""

    def decide(patterns: Array) -> Decisions:
        first, second, third = patterns.T
        used = np.ones(patterns.shape, dtype=bool)
        used[:, 2] = first != second
        return Decisions(np.where(first == second, first, third), used)

    return Fitted(decide)
