"""Rules that weigh the evidence against the costs of errors."""

from collections.abc import Callable, Sequence

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint, find_patterns, if_independent, updated
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
from decidelang.builtin.counting import agreed
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.core.words import as_code, figure
from decidelang.plugin.rule import rule
from decidelang.stats.arithmetic import ratio
from decidelang.stats.least_squares import least_squares
from decidelang.stats.logistic import logit, probability, ridged

_RIDGE = 1e-10
_SEPARATED_LOG_ODDS = 12.0
# `optimal` falls back on `logistic`, so a bare `compare` asks for each fit twice running.
_last_solved: list[tuple[tuple[Array, ...], Array]] = []


def _threshold(costs: Costs, stated: float | None) -> Array:
    if stated is None:
        return costs.threshold[..., None]
    if isinstance(stated, bool) or not isinstance(stated, int | float) or not 0 <= stated <= 1:
        remedy = "Write it as `threshold = .2` or `threshold = 20%`."
        raise DecideError("A threshold is a probability, from 0 to 1.", remedy)
    return np.full((*costs.miss.shape, 1), float(stated))


def _complete(train: Joint, name: str) -> Joint:
    table = train.complete()
    if not (table.present.any() and table.absent.any()):
        problem = f"`{name}` learns from rows with no missing result, and one of the two groups has none."
        raise NotApplicable(problem, "Leave out the tests that are mostly missing.")
    return table


def _steps(patterns: Array, sizes: Sequence[int]) -> Array:
    """A column for each result of each test but its lowest: whether the result is that or higher. A gap is neither."""
    tests = np.repeat(np.arange(len(sizes)), np.subtract(sizes, 1)) if max(sizes) > 2 else slice(None)
    return (patterns[:, tests] >= np.concatenate([np.arange(1, size) for size in sizes])).view(np.int8)


def _scores(weights: Array, patterns: Array, sizes: Sequence[int]) -> Array:
    """From an intercept, and a weight for each of the `_steps`."""
    return weights[..., :1] + weights[..., 1:] @ _steps(patterns, sizes).T


def _by_score(weights: Array, sizes: Sequence[int], passes: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Decide by a score, where missing results could not change the call."""

    def decide(patterns: Array) -> Array:
        slopes, gaps = weights[..., 1:], (patterns == MISSING).T
        known = _scores(weights, patterns, sizes)
        if not gaps.any():
            return passes(known)
        by_test = [own.cumsum(-1) for own in np.split(slopes, np.subtract(sizes, 1).cumsum()[:-1], axis=-1)]
        least, most = (np.stack([end(own, axis=-1, initial=0) for own in by_test], -1) for end in (np.min, np.max))
        return agreed(passes(known + least @ gaps), passes(known + most @ gaps))

    return decide


def _formula(weights: Array, table: Joint) -> str:
    names = []
    for test in table.tests:
        name, grades = as_code(test), table.grades.get(test)
        names += [f"({name} {grades.at_least(grade)})" for grade in range(1, len(grades))] if grades else [name]
    terms = [f"{'-' if w < 0 else '+'} {figure(abs(w), 4)} * {name}" for w, name in zip(weights[1:].round(9), names)]
    return " ".join([figure(round(weights[0], 9), 4), *terms])


def _whatever(positive: bool) -> str:
    return f"{'positive' if positive else 'negative'} whatever the results"


@rule(batched=True, handles_missing=True, graded=True, example="combine bayes(threshold = .2) A B C")
def bayes(train: Joint, costs: Costs, threshold: float | None = None) -> Fitted:
    """Positive when chained Bayes, which treats the tests as independent, passes the threshold.

    The threshold is false_alarm / (false_alarm + miss) unless given. A missing result is skipped. On data, a rate of
    0 or 1 is moved in by half a case, so that no single test can overrule all the others. Each grade has its own ratio.
    """
    limit, chances = _threshold(costs, threshold), _result_chances(train)

    def decide(patterns: Array) -> Array:
        posterior = updated(train.base_rate[..., None], *if_independent(chances, patterns))
        return np.where((patterns == MISSING).all(1), np.int8(INCONCLUSIVE), posterior > limit + TOLERANCE)

    def describe() -> str:
        ratios = []
        for test, values in zip(train.tests, ratio(chances[:, 0], chances[:, 1]).T):
            name = as_code(test)
            if grades := train.grades.get(test):
                ratios += [f"{name} {grades.span(n, n)}: {figure(values[n])}" for n in range(len(grades))]
            else:
                ratios += [f"{name}+ {figure(values[POSITIVE])}", f"{name}- {figure(values[NEGATIVE])}"]
        odds = figure(float(train.base_rate / (1 - train.base_rate)), 4)
        how = f"multiply the odds {odds} by each result's likelihood ratio ({', '.join(ratios)})"
        return f"{how}; positive when odds / (1 + odds) is above {figure(limit.item(), 4)}"

    return Fitted(decide, describe)


def _result_chances(train: Joint) -> Array:
    """The table's `chances`, with half a case for a result that one group lacks. One that nobody had tells nothing."""
    chances, seen = train.chances, train.margins.any(1, keepdims=True)
    if train.cases is not None:
        tested = np.moveaxis(train.pattern_cases @ (train.patterns != MISSING), -2, 0)
        halves = ((chances == 0) & seen) * 0.5 / (tested + 1)
        chances = chances * (1 - halves.sum(0)) + halves
    return np.where(seen & ~np.isnan(chances).any(1, keepdims=True), chances, 1.0)


def _least_loss_cut(scores: Array, table: Joint, costs: Costs) -> tuple[Array, Array]:
    """The highest score to call negative and the lowest to call positive, among the patterns that occur.

    Either is infinite when nobody gets that call. Among equally good cuts the highest is taken.
    """
    threshold = costs.threshold[..., None]
    gain = table.with_target * (1 - threshold) - table.without_target * threshold
    scores = np.where(table.with_target + table.without_target > 0, scores, -np.inf)
    order = np.argsort(-scores, axis=-1, kind="stable")
    edge = np.ones((*gain.shape[:-1], 1))
    ranked = np.concatenate([edge * np.inf, np.take_along_axis(scores, order, -1), edge * -np.inf], axis=-1)
    gained = np.concatenate([edge * 0, np.take_along_axis(gain, order, -1).cumsum(-1)], axis=-1)
    gained[ranked[..., :-1] <= ranked[..., 1:] + TOLERANCE] = -np.inf
    slack = TOLERANCE / (costs.miss + costs.false_alarm)[..., None]
    best = np.argmax(gained >= gained.max(-1, keepdims=True) - np.maximum(slack, 1e-15), axis=-1)[..., None]
    return np.take_along_axis(ranked, best + 1, -1)[..., 0], np.take_along_axis(ranked, best, -1)[..., 0]


@rule(batched=True, handles_missing=True, example="combine tally A B C")
def tally(train: Joint, costs: Costs) -> Fitted:
    """Positive when the count of positive tests reaches the cut with the least expected loss."""
    table, tests = _complete(train, "tally"), len(train.tests)
    below, cut = _least_loss_cut(table.patterns.sum(1), table, costs)
    cut = np.where(np.isneginf(below), 0, cut)

    def describe() -> str:
        return f"positive when at least {cut:.0f} of the {tests} tests are" if 0 < cut <= tests else _whatever(not cut)

    decide = _by_score(np.minimum(np.arange(tests + 1.0), 1), table.sizes, lambda count: count >= cut[..., None])
    return Fitted(decide, describe, from_complete_cases=True)


@rule(batched=True, handles_missing=True, example="combine regression A B C")
def regression(train: Joint, costs: Costs) -> Fitted:
    """Positive when the least-squares score reaches the cut with the least expected loss."""
    table = _complete(train, "regression")
    everyone = table.with_target + table.without_target
    weights = least_squares(table.patterns.astype(float), np.nan_to_num(table.posterior), everyone)[0]
    below, above = _least_loss_cut(_scores(weights, table.patterns, table.sizes), table, costs)
    cut = np.where(np.isposinf(above), 0, below) / 2 + above / 2

    def describe() -> str:
        if not np.isfinite(cut):
            return _whatever(bool(cut < 0))
        return f"positive when {_formula(weights, train)} >= {figure(float(cut), 4)} (a positive test counts 1)"

    decide = _by_score(weights, table.sizes, lambda score: score >= cut[..., None])
    return Fitted(decide, describe, from_complete_cases=True)


def _logistic_weights(table: Joint) -> Array:
    """In log odds, with a ridge that keeps them finite."""
    rate = table.base_rate.reshape(-1, 1)
    yes, no = (mass.reshape(len(rate), -1) / (rate * (1 - rate)) for mass in (table.with_target, table.without_target))
    problem = _steps(table.patterns, table.sizes), yes, no
    weights = next((found for earlier, found in _last_solved if all(map(np.array_equal, problem, earlier))), None)
    if weights is None:
        weights = ridged(*problem, _RIDGE)
        _last_solved[:] = [(problem, weights)]
    return weights.reshape(*table.base_rate.shape, -1).copy()


def _separated(table: Joint, weights: Array) -> bool:
    """Whether some pattern occurs in one group only and the model has run off to certainty about it."""
    log_odds = _scores(weights, table.patterns, table.sizes) - logit(table.base_rate)[..., None]
    return bool((((table.present == 0) != (table.absent == 0)) & (np.abs(log_odds) > _SEPARATED_LOG_ODDS)).any())


@rule(batched=True, handles_missing=True, graded=True, example="combine logistic A B C")
def logistic(train: Joint, costs: Costs, threshold: float | None = None) -> Fitted:
    """Positive when the logistic model's probability passes the threshold.

    The threshold is false_alarm / (false_alarm + miss) unless given. A tiny fixed ridge keeps the weights finite.
    Each grade has its own weight.
    """
    limit, table = _threshold(costs, threshold), _complete(train, "logistic")
    weights, notes = _logistic_weights(table), []
    if weights.ndim == 1 and _separated(table, weights):
        met = "`logistic` met separation: some results occur in one group only"
        notes.append(f'{met}, so its weights for them mean only "very large". Its decisions still stand.')

    def describe() -> str:
        score = f"score = {_formula(weights, train)} (a positive test counts 1)"
        return f"{score}; positive when 1 / (1 + exp(-score)) is above {figure(limit.item(), 4)}"

    decide = _by_score(weights, table.sizes, lambda score: probability(score) > limit + TOLERANCE)
    return Fitted(decide, describe, notes, from_complete_cases=True)


@rule(batched=True, graded=True, example="combine optimal A B C")
def optimal(train: Joint, costs: Costs, threshold: float | None = None) -> Fitted:
    """Positive when the pattern's own posterior passes the threshold: with exact figures, no yes/no rule does better.

    On a pattern that it has never seen it follows `logistic`.
    """
    limit, seen = _threshold(costs, threshold), _complete(train, "optimal").posterior

    def decide(patterns: Array) -> Array:
        place = find_patterns(patterns, train.patterns)
        posterior = np.where(place < 0, np.nan, seen[..., place])
        unseen = np.isnan(posterior)
        if unseen.any():
            scores = _scores(_logistic_weights(train), patterns, train.sizes)
            posterior = np.where(unseen, probability(scores), posterior)
        return posterior > limit + TOLERANCE

    return Fitted(decide)


@rule(batched=True, handles_missing=True, example="combine modal")
def modal(train: Joint, costs: Costs) -> Fitted:
    """Bet the base rate: give no test, and call everyone positive or everyone negative, whichever costs less."""
    positive = train.base_rate > costs.threshold + TOLERANCE

    def decide(patterns: Array) -> Decisions:
        return Decisions(np.repeat(positive[..., None], len(patterns), -1), np.zeros(patterns.shape, dtype=bool))

    return Fitted(decide, lambda: f"{_whatever(bool(positive))}, so no test is given")
